"""Rules in the board file, from their text to the pin of a simulated unit."""

import sys
from importlib import import_module
from types import SimpleNamespace

import pytest

from nidor.core.errors import NidorError
from nidor.device.link import Link
from nidor.simulation.board.air import RecordedAir
from nidor.simulation.board.port import serve
from nidor.simulation.board.simulated import SimulatedBoard
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_codegen.board import board_path, load_board
from nidor_codegen.board.diagram import wiring_svg
from nidor_codegen.board.file import board_toml
from nidor_codegen.board.parts_list import parts_list
from nidor_codegen.bundle import build_bundle
from nidor_codegen.parts.relay import Relay
from tests.firmware.test_app import CYCLE_S, WARM_UP_S
from tests.support.field import events, exhaust_air, installed_unit
from tests.support.trained import SIX, exhaust_model, short_exhaust

FLAP = "relays.flap"


@pytest.fixture
def read(tmp_path):
    def board(rule, name="esp32-devkit", heading="[relays.fan]"):
        path = tmp_path / "mine.toml"
        path.write_text(f"{board_path(name).read_text()}\n{heading}\n{rule}\n", encoding="utf-8")
        return load_board(path)

    return board


def switched(sim, name):
    return [(time_s, on) for time_s, output, on in sim.switches if output == name]


def test_the_example_closes_the_flap_in_exhaust_and_opens_it_after_the_hold():
    timing = {"rate_hz": 10, "exposure_s": 60}
    model = fit(short_exhaust(**timing), Recipe(must_keep=SIX))
    air = RecordedAir(short_exhaust(seed=1, adc=None, days=1, repeats=8, **timing))
    air.present("gasoline")
    board = load_board("cabin-flap").fit(model).with_circuits_of(load_board("lab-rig"))
    with SimulatedBoard(board, air) as sim:
        sim.install(build_bundle(model, board, sim.interpreter.arch))
        sim.run_for(200)
        assert not sim.switches
        sim.held_to_sample = True
        said = events(sim.run_for(90))
        sim.held_to_sample = False
        said += events(sim.run_for(300))
        (closed_s, _), (opened_s, _) = switched(sim, FLAP)
    (early,) = (event for event in said if event["event"] == "early")
    assert [event["label"] for event in said if event["event"] == "verdict"] == ["gasoline"]
    assert early["label"] == "gasoline"
    assert closed_s == pytest.approx(200 + early["seconds"], abs=2)
    assert 290 + 120 < opened_s < 290 + 120 + 90
    assert [event["on"] for event in said if event["event"] == "relay"] == [True, False]


@pytest.mark.parametrize("active_low", [False, True])
def test_a_fault_a_reset_and_a_host_each_bring_the_safe_state(active_low):
    air = RecordedAir(exhaust_air())
    air.present("gasoline")
    relays = {
        "flap": Relay(pin=18, when="gasoline", hold_s=3600, active_low=active_low),
        "vent": Relay(pin=19, amount="co_ppm", below=150, safe="on", active_low=active_low),
    }
    safe, working = {FLAP: False, "relays.vent": True}, {FLAP: True, "relays.vent": False}

    def states():
        return {name: sim.outputs[name] for name in safe}

    with installed_unit(air=air, relays=relays) as sim:
        sim.run_for(WARM_UP_S + 10)
        assert [name for _, name, _ in sim.switches if name in safe] == []
        sim.run_for(40)
        assert states() == working
        sim.sensor_faults.update(dict.fromkeys(exhaust_model().sensors, "open"))
        sim.run_for(CYCLE_S)
        assert states() == safe
        sim.sensor_faults.clear()
        sim.run_for(CYCLE_S)
        assert states() == working
        sim.send(b"\x03")
        sim.run_for(1)
        assert states() == safe
        with serve(sim, 100) as port, Link(port.name) as link:
            link.run("import machine")
            levels = link.evaluate("[machine.Pin(n).value() for n in (18, 19)]")
        assert levels == [active_low, not active_low]


def test_with_no_valve_sensors_that_fail_in_a_smell_bring_the_safe_state():
    air = RecordedAir(exhaust_air())
    air.present("gasoline")
    relays = {"flap": Relay(pin=18, when="gasoline", hold_s=3600)}
    with installed_unit(air=air, relays=relays, valve=None) as sim:
        sim.run_for(200)
        sim.held_to_sample = True
        sim.run_for(45)
        sim.sensor_faults[SIX[0]] = "saturated"
        sim.run_for(120)
        assert sim.outputs[FLAP]
        sim.sensor_faults.update(dict.fromkeys(SIX, "open"))
        sim.run_for(120)
        assert not sim.outputs[FLAP]


def test_with_no_valve_an_array_that_freezes_is_not_taken_for_clean_air():
    air = RecordedAir(exhaust_air())
    relays = {"flap": Relay(pin=18, when="gasoline", safe="on")}
    with installed_unit(air=air, relays=relays, valve=None) as sim:
        sim.run_for(250)
        assert not sim.outputs[FLAP]
        sim.sensor_faults.update(dict.fromkeys(SIX, "stuck"))
        sim.run_for(180)
        assert sim.outputs[FLAP]


def test_a_monitor_that_comes_late_is_told_how_each_relay_stands(cli):
    relays = {
        "flap": Relay(pin=18, when="gasoline"),
        "fan": Relay(pin=19, when="gasoline", safe="on"),
    }
    with installed_unit(relays=relays) as sim:
        sim.run_for(10)
        with serve(sim, 100) as port:
            lines = cli("monitor", "--port", port.name, "--stream", "--seconds", 1).stdout
    assert {e["name"]: e["on"] for e in events(lines, "relay")} == {"flap": False, "fan": True}


def test_a_recorder_keeps_the_safe_state():
    relays = {"flap": Relay(pin=18, when="gasoline", safe="on")}
    with installed_unit(model=False, relays=relays, valve=None) as sim:
        assert events(sim.run_for(WARM_UP_S + 70), "ambient")
        assert sim.outputs[FLAP]
        assert not switched(sim, FLAP)


class Unit:
    """The sink alone, on a clock that the test moves."""

    def __init__(self, monkeypatch, mode="timed", **keys):
        self.now_ms, self.on, self.latest = 0, None, None
        clock = SimpleNamespace(ticks_ms=lambda: self.now_ms, ticks_diff=lambda a, b: a - b)
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "time", clock)
            names = vars(import_module("nidor_fw.sinks.relay"))
        for module in ("nidor_fw.sinks", "nidor_fw.sinks.relay"):
            del sys.modules[module]
        part = Relay(pin=18, **keys)
        self.on = safe = part.safe == "on"
        switch = SimpleNamespace(set=lambda away: setattr(self, "on", away != safe))
        self.sink = eval(part.sink("_relays_fan")[1], names | {"_relays_fan": lambda: switch})
        self.sink.events = SimpleNamespace(emit=lambda *_, **__: 0, judgement=lambda: self.latest)
        self.hears("boot", model="hash", mode=mode)

    def hears(self, kind, **facts):
        self.sink.handle({"event": kind} | facts)
        return self.on

    def judges(self, label, co=None, **bound):
        self.latest = {"label": label, "air_type": None, "amounts": {"co": co}}
        self.latest["bounds"] = {"co": bound} if bound else {}
        return self.hears("verdict", **self.latest)

    def waits(self, seconds):
        self.now_ms += 1000 * seconds
        self.sink.tick()
        self.sink.work()
        return self.on


@pytest.mark.parametrize(
    ("limits", "found", "holds"),
    [
        ({"above": 100}, {"co": 101}, True),
        ({"above": 100}, {"co": 99}, False),
        ({"above": 100}, {"at_least": 800}, True),
        ({"above": 100}, {"at_most": 50}, False),
        ({"above": 100}, {"at_least": 50}, None),
        ({"above": 100}, {"at_most": 800}, None),
        ({"above": 100}, {}, None),
        ({"below": 0}, {"co": -1}, True),
        ({"below": 100}, {"at_most": 50}, True),
        ({"below": 100}, {"at_least": 800}, False),
        ({"above": 10, "below": 100}, {"co": 50}, True),
        ({"above": 10, "below": 100}, {"at_least": 50}, None),
        ({"above": 10, "when": "tea"}, {"co": 50}, False),
    ],
)
def test_an_amount_decides_only_where_it_is_known_to(monkeypatch, limits, found, holds):
    for safe in ("off", "on"):
        unit = Unit(monkeypatch, amount="co", safe=safe, **limits)
        assert unit.judges("coffee", **found) == (safe == "on" if holds is None else holds)


def test_the_hold_runs_from_when_the_rule_stops_holding_and_trouble_ends_it(monkeypatch):
    unit = Unit(monkeypatch, when=["tea"], hold_s=60)
    assert not unit.hears("early", label="tea")
    assert [unit.judges("tea"), unit.waits(1000)] == [True, True]
    assert [unit.judges("unknown"), unit.waits(59), unit.judges("air")] == [True] * 3
    assert not unit.waits(1)
    assert [unit.judges("tea"), unit.judges("air"), unit.judges("tea"), unit.waits(99)] == [1] * 4
    assert not unit.judges("fault")
    assert [unit.judges("tea"), unit.hears("error"), unit.waits(1)] == [True, False, False]


def test_a_steady_models_amount_is_followed_between_verdicts(monkeypatch):
    unit = Unit(monkeypatch, "steady", amount="co", above=100)
    assert [unit.waits(5), unit.judges("smoke", 50)] == [False, False]
    unit.latest["amounts"]["co"] = 150
    assert unit.waits(1)
    assert [unit.hears("error"), unit.waits(5)] == [False, False]


def test_with_no_valve_quiet_air_counts_only_while_the_unit_is_well(monkeypatch):
    unit = Unit(monkeypatch, "ambient", when=["traffic"], safe="on")
    quiet = {"air_type": None, "smelling": False, "alarms": ["recalibrate"]}
    assert not unit.hears("ambient", **quiet)
    assert unit.hears("ambient", **quiet | {"alarms": ["no dynamics"]})
    for air_type, on in (("depot", False), ("traffic", True), ("depot", False), ("unknown", True)):
        assert unit.hears("ambient", **quiet | {"air_type": air_type}) == on


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('when = ["petrol"]', "no class called petrol. Choose from: diesel-104Nm, .*gasoline"),
        ('amount = "co"\nabove = 1', "no amount called co. Choose from: .*co_ppm"),
        ('amount = "co_ppm"\nabove = 1e6', "could never hold.* co_ppm only from"),
    ],
)
def test_a_rule_that_the_model_cannot_serve_is_refused(read, cli, tmp_path, rule, message):
    board = read(f"pin = 18\n{rule}")
    with pytest.raises(NidorError, match=rf"\[relays.fan\] of esp32-devkit: .*{message}"):
        build_bundle(exhaust_model(), board)
    (model := tmp_path / "model.json").write_text(exhaust_model().to_json())
    refusal = cli("flash", model, "--board", tmp_path / "mine.toml", "--port", tmp_path / "none")
    assert "[relays.fan]" in refusal.error


def test_a_name_is_found_as_it_was_typed_in_the_data(read):
    """The readers of tables keep neither a superscript nor how an accent was keyed."""
    model = exhaust_model()
    first, *others = model.targets
    targets = (first.model_copy(update={"name": "CO \u03bcg/m3"}), *others)
    model = model.replace(targets=targets, classes=(*model.classes[:-1], "caf\u00e9"))
    board = read('pin = 18\nwhen = "cafe\u0301 "\namount = "CO \u00b5g/m\u00b3"\nabove = 250')
    relay = board.fit(model).relays["fan"]
    assert (relay.when, relay.amount) == (("caf\u00e9",), "CO \u03bcg/m3")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("pin = 18", "there is no rule"),
        ("pin = 18\nabove = 3", "need an amount"),
        ('pin = 18\namount = "co"', "no limit for co"),
        ('pin = 18\namount = "co"\nabove = 5\nbelow = 2', "no amount is both"),
        ('pin = 18\namount = "co"\nabove = 5\nearly = true', "early verdict has no amounts"),
        ('pin = 18\nwhen = "unknown"', 'set safe = "on"'),
        ("pin = 18\nwhen = 3", "list of names"),
        ('pin = 18\nwhen = "tea"\nhold = 3', r"\[relays.fan\] has an unknown key.*hold_s"),
        ('pin = 18\nwhen = "tea"\nsafe = true', "'off' or 'on'"),
        ('pin = 15\nwhen = "tea"', "strapping pin"),
        ('pin = 26\nwhen = "tea"', r"taken by \[valve\]"),
        ('pin = 37\nwhen = "tea"', "input-only"),
        ('pin = 14\nwhen = "tea"', "pulled up by the chip.*: 4, 13, 16,"),
        ('pin = 14\nwhen = "tea"\nactive_low = true\nsafe = "on"', "pulled up by the chip"),
        ('pin = 4\nwhen = "tea"\nactive_low = true', "pulled down by the chip.*: 14, 16,"),
    ],
)
def test_a_relay_that_could_not_work_is_refused(read, rule, message):
    with pytest.raises(NidorError, match=message):
        read(rule)


def test_a_relay_needs_a_name(read):
    with pytest.raises(NidorError, match=r"\[relays.My-fan\] has a name .* a to z"):
        read('pin = 18\nwhen = "tea"', heading="[relays.My-fan]")
    with pytest.raises(NidorError, match=r"such as \[relays.flap\]"):
        read('pin = 18\nwhen = ["tea"]', heading="[relays]")


def test_a_relay_is_drawn_priced_and_written_back(read, tmp_path):
    board = read('pin = 14\nactive_low = true\nwhen = "柴油\\")"\namount = "co"\nbelow = 0')
    assert "fan: Relay" in wiring_svg(board)
    assert "10k from IN to 3.3 V" in wiring_svg(board)
    assert parts_list(board)[Relay.item] == 1
    (copy := tmp_path / "copy.toml").write_text(board_toml(board), encoding="utf-8")
    assert load_board(copy) == board
    assert ascii('柴油")') in build_bundle(None, board).sources["nidor_board.py"]

"""The application, booted by the loader on the simulated board."""

import pytest

from nidor.signal.projection import quantize
from nidor.simulation.board.air import RecordedAir
from nidor_codegen.bundle import build_bundle
from nidor_codegen.firmware import _constants, board_text
from nidor_codegen.model.sections import Map
from tests.support.boards import EVERY_OPTION
from tests.support.field import events, exhaust_air, installed_unit, store_of, vehicle_board
from tests.support.trained import exhaust_model

WARM_UP_S = 95
CYCLE_S = 107
# Run by the board before the loader. It reports what the driver is shown.
SPY = """
import sys
sys.path.insert(0, "/nidor/a")
import json, nidor_board
DISPLAY
class Spy(Display):
    def show(self, state, *lines):
        print(json.dumps({"event": "shown", "state": STATE_NAMES.get(state), "lines": lines}))
    def work(self):
        pass
nidor_board.open_sinks = lambda: [Spy(None)]
""".replace("DISPLAY", board_text("nidor_fw/sinks/display.py")).replace(
    "STATE_NAMES",
    repr({_constants("nidor_fw.sinks.indicator")[n]: n for n in ("FAULT", "LOG_FULL")}),
)


def test_timed_cycles_name_the_smell_and_log_it_with_its_context(tmp_path):
    air = RecordedAir(exhaust_air())
    parts = type(vehicle_board())(**vehicle_board().model_dump() | EVERY_OPTION)
    with installed_unit(air=air, **{name: getattr(parts, name) for name in EVERY_OPTION}) as sim:
        sim.world.update(latitude=48.1173, longitude=-11.5167, rpm=1760, load_pct=40, supply_v=4.9)
        said = events(sim.run_for(WARM_UP_S + 3 * CYCLE_S))
        records = store_of(sim, tmp_path).records()
    kinds = [event["event"] for event in said if event["event"] not in ("early", "parts")]
    assert kinds == ["boot", "warming", "warming", "ready", "verdict", "verdict", "verdict"]
    assert list(records["best"]) == [recording.label for recording in air.played]
    assert list(records["verdict"]) == [e["label"] for e in said if e["event"] == "verdict"]
    last = records.iloc[-1]
    assert last["estimate_co_ppm"] == pytest.approx(said[-1]["estimates"]["co_ppm"], rel=1e-5)
    assert (last["latitude"], last["longitude"]) == pytest.approx((48.1173, -11.5167), abs=2e-5)
    assert (last["rpm"], last["load_pct"], last["time_source"]) == (1760, 40, "gps")
    assert last["supply_v"] == pytest.approx(4.9, abs=0.1)
    assert (last["model"], last["late_ticks"], last["trainable"]) == (exhaust_model().hash, 0, True)


def test_nothing_is_written_or_allocated_in_an_exposure():
    lock = """
import sys, micropython
sys.path.insert(0, "/nidor/a")
from nidor_fw.sampler import Sampler
feed = Sampler.feed
def locked(self, loop):
    if not loop.cycle.exposing:
        return feed(self, loop)
    micropython.heap_lock()
    news = feed(self, loop)
    micropython.heap_unlock()
    return news
Sampler.feed = locked
"""
    with installed_unit() as sim:
        if not sim.interpreter.is_micropython:
            pytest.skip("only MicroPython can lock its heap")
        sim.write_files({"/boot.py": lock})
        sim.run_for(WARM_UP_S + 6)
        writes = sim.flash_writes
        sim.run_for(25)
        assert sim.outputs["valve"]
        assert sim.flash_writes == writes
        assert len(events(sim.run_for(10), "verdict")) == 1


def test_with_no_valve_a_smell_starts_its_own_exposure(tmp_path):
    air = RecordedAir(exhaust_air())
    air.present("gasoline")
    with installed_unit(air=air, valve=None) as sim:
        assert not events(sim.run_for(400), "verdict")
        sim.held_to_sample = True
        sim.run_for(31)
        sim.held_to_sample = False
        sim.run_for(300)
        sim.held_to_sample = True
        sim.run_for(15)
        sim.held_to_sample = False
        sim.run_for(30)
        records = store_of(sim, tmp_path).records()
    cycle, brief = records[records["kind"] != "ambient"].itertuples()
    assert (cycle.verdict, cycle.uptime_s) == ("gasoline", pytest.approx(400, abs=2))
    assert (cycle.kind, cycle.trainable) == ("cycle", True)
    assert (brief.kind, brief.trainable, brief.alarms) == ("cut", False, "")
    assert (records["kind"] == "ambient").sum() == 11


def test_a_recorder_logs_traces_with_no_verdict(tmp_path):
    with installed_unit(model=False) as sim:
        sim.run_for(WARM_UP_S + 105)
        (record,) = store_of(sim, tmp_path).records().to_dict("records")
    assert record["trainable"]
    assert not isinstance(record["verdict"], str)
    assert abs(record["response_GPIO32"]) > 0.1


def test_a_map_alone_names_the_type_of_ambient_air(tmp_path):
    with installed_unit(valve=None) as sim:
        levels = events(sim.run_for(WARM_UP_S + 60), "ambient")[0]["levels"]
    air_map = Map(
        source="levels",
        inputs=quantize([1, 0, 0, 0, 0, 0], [level // 2 for level in levels], 2000),
        shape=(1, 2),
        codebook=((2040,), (2000,)),
        air_types=("traffic", "depot"),
        unit_types=(0, 1),
    )
    old = exhaust_model()
    model = type(old)(sensors=old.sensors, trace=old.trace, map=air_map)
    with installed_unit(model, valve=None) as sim:
        sim.run_for(WARM_UP_S + 60)
        assert list(store_of(sim, tmp_path).records()["air_type"]) == ["depot"]


def test_a_dead_pump_is_remembered_over_short_trips_and_shown():
    with installed_unit() as sim:
        sim.write_files({"/boot.py": SPY})
        sim.pump_dead = True
        for _ in range(3):
            sim.cut_power()
            said = events(sim.run_for(WARM_UP_S + 2 * CYCLE_S - 10))
    verdict, shown = ([e for e in said if e["event"] == k][-1] for k in ("verdict", "shown"))
    assert (verdict["label"], "dead pump" in verdict["alarms"]) == ("fault", True)
    assert (shown["state"], shown["lines"][2]) == ("FAULT", "dead pump")


def test_missing_optional_parts_do_not_stop_the_nose(tmp_path):
    with installed_unit() as sim:
        sim.unplugged = {0x44, 0x68}
        sim.run_for(WARM_UP_S + CYCLE_S)
        store = store_of(sim, tmp_path)
    assert store.records()[["time", "temperature_c"]].isna().to_numpy().tolist() == [[True, True]]
    assert "not answering: climate, clock" in set(store.notes()["text"])


def test_as_space_runs_out_records_are_shortened_and_then_counted(tmp_path):
    with installed_unit() as sim:
        sim.write_files({"/boot.py": SPY})
        sim.run_for(1)
        room = "import sys;sys.path.append('/nidor/a');import nidor_fw.log as l;"
        room += "print(l.FieldLog().room_blocks())"
        sim.write_files({"/ballast": bytes((int(sim.execute(room)) - 2) * 4088)})
        sim.run_for(WARM_UP_S + CYCLE_S)
        sim.write_files({"/more": bytes(8000)})
        said = events(sim.run_for(WARM_UP_S + 2 * CYCLE_S - 10))
        records = store_of(sim, tmp_path).records()
    assert records[["kind", "trainable"]].to_numpy().tolist() == [["short", False]]
    assert [e["logged"] for e in said if e["event"] == "verdict"] == [False, False]
    shown = [event for event in said if event["event"] == "shown"][-1]
    assert (shown["state"], shown["lines"][3]) == ("LOG_FULL", "Full: 2 lost")


def break_the_exposure(sim, statement):
    hook = f"""
import sys, time
sys.path.insert(0, "/nidor/a")
from nidor_fw.trace import Trace
def broken(self, levels, add=Trace.add):
    {statement}
Trace.add = broken
"""
    sim.write_files({"/boot.py": hook})


def test_an_error_leaves_the_outputs_safe_is_logged_and_restarts_the_unit(tmp_path):
    with installed_unit() as sim:
        break_the_exposure(sim, "1 // 0")
        assert events(sim.run_for(WARM_UP_S + 4.5), "error")
        assert sim.outputs == {"valve": False, "pump": False}
        assert [e["boot"] for e in events(sim.run_for(10), "boot")] == [2]
        notes = store_of(sim, tmp_path).notes()
    assert "ZeroDivisionError" in notes["text"][notes["note"] == "error"].item()


def test_the_watchdog_ends_a_hang(tmp_path):
    with installed_unit() as sim:
        break_the_exposure(sim, "time.sleep(3600)")
        sim.run_for(WARM_UP_S + 30)
        assert not sim.outputs["valve"]
        assert list(store_of(sim, tmp_path).trips()["cause"]) == ["power", "watchdog"]


def test_an_interrupt_leaves_the_outputs_safe():
    with installed_unit() as sim:
        sim.run_for(WARM_UP_S + 10)
        assert sim.outputs == {"valve": True, "pump": True}
        sim.send(b"\x03")
        sim.run_for(60)
        assert sim.outputs == {"valve": False, "pump": False}
        assert sim.resets == ["power"]


def test_an_interrupt_just_after_a_write_does_not_reuse_its_number(tmp_path):
    hook = """
import sys
sys.path.insert(0, "/nidor/a")
import nidor_fw.log
commit = nidor_fw.log._commit
def interrupted(path, mode, content):
    done = commit(path, mode, content)
    if content[0] >> 4 == 0xC:
        raise KeyboardInterrupt
    return done
nidor_fw.log._commit = interrupted
"""
    with installed_unit() as sim:
        sim.write_files({"/boot.py": hook})
        for _ in range(2):
            sim.cut_power()
            sim.run_for(WARM_UP_S + CYCLE_S)
        assert list(store_of(sim, tmp_path).records()["number"]) == [0, 1]


def test_nothing_in_a_bundle_can_turn_the_radio_on():
    sources = build_bundle(None, vehicle_board()).sources
    assert "nidor_fw/app.py" in sources
    for radio in ("network", "bluetooth", "espnow"):
        assert not any(f"import {radio}" in s or f"from {radio}" in s for s in sources.values())

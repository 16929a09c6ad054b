"""A simulated unit against a real broker."""

import json
import struct
from dataclasses import fields

import pandas as pd
import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from nidor.signal.verdicts import Verdict
from nidor_codegen.app import App
from nidor_codegen.bundle import build_bundle
from nidor_codegen.parts import Gps
from nidor_codegen.parts.home_assistant import UNIT_MARK, discovery
from nidor_fw.drivers.resolver import address_in
from tests.firmware.test_app import break_the_exposure
from tests.host.training import test_steady as steady
from tests.support.field import (
    LogWriter,
    events,
    installed_unit,
    segments_on,
    store_of,
    vehicle_board,
)
from tests.support.mqtt import UNIT, mosquitto, needs_mosquitto
from tests.support.trained import exhaust_model

pytestmark = needs_mosquitto
WARM_UP_S, CYCLE_S = 92, 107  # A verdict comes 37 s into its cycle.


@pytest.fixture
def broker():
    with mosquitto() as running:
        yield running


def troubles(printed):
    return [event["trouble"] for event in events(printed, "network")]


def assert_broker_holds_the_log(broker, sim, folder):
    (sent, collected), logged = broker.pull(folder / "sent"), store_of(sim, folder)
    assert not collected.warnings
    pd.testing.assert_frame_equal(sent.records(), logged.records())
    pd.testing.assert_frame_equal(sent.notes(), logged.notes())
    return logged.records()


def test_verdicts_made_out_of_range_follow_in_order_and_are_no_news(broker, tmp_path):
    with installed_unit(**broker.sections(host="depot.local")) as sim:
        sim.world["hosts"] = {"depot.local": "127.0.0.1"}
        printed = sim.run_for(WARM_UP_S + CYCLE_S)
        sim.world["in_wifi_range"] = False
        printed += sim.run_for(4 * CYCLE_S)
        (first,) = broker.verdicts
        assert broker.messages("availability")[-1] == b"offline"
        broker.heard.clear()
        sim.cut_power()
        sim.world["in_wifi_range"] = True
        printed += sim.run_for(WARM_UP_S + 60)
        records = assert_broker_holds_the_log(broker, sim, tmp_path)
    assert troubles(printed) == [None, "no broker", "no network", None]
    assert not records["late_ticks"].any()

    # The power failed before the first was noted as sent, so it comes again, from the log.
    again, *_ = verdicts = broker.verdicts
    assert [v["recording"] for v in verdicts] == records["record"].tolist()
    assert [v["label"] for v in verdicts] == records["verdict"].tolist()
    assert [v["late"] for v in verdicts] == [True] * 5 + [False]
    assert {field.name for field in fields(Verdict)} <= first.keys() == again.keys()
    assert again.pop("amounts") == pytest.approx(first.pop("amounts"))
    assert len(first["features"]) > 6
    assert again | {"late": False} == first | {"features": None}
    assert [v["unix_s"] for v in verdicts] == [time.timestamp() for time in records["time"]]

    labels = [json.loads(state)["label"] for state in broker.messages("state")]
    assert labels == [None] * (len(labels) - 1) + [verdicts[-1]["label"]]
    order = [topic.rpartition("/")[2] for topic, word in broker.heard if word != b"offline"]
    assert order.index("state") < order.index("availability")
    assert not broker.retained(f"nidor/{UNIT}/verdict")


def test_a_broker_that_crashes_or_forgets_is_sent_the_log_again(broker, tmp_path):
    with installed_unit(**broker.sections()) as sim:
        sim.run_for(WARM_UP_S + CYCLE_S)
        for _ in range(2):  # After damage, a boot starts a new segment.
            sim.write_files({segment_path(sim): segments_on(sim)[-1] + b"\1"})
            sim.run_for(WARM_UP_S + CYCLE_S)
        broker.stop()
        broker.start()
        sim.run_for(3 * CYCLE_S)
        for forgets in (False, True):
            broker.stop(crash=True)
            if forgets:
                broker.database.unlink()
            printed = sim.run_for(CYCLE_S)
            broker.start()
            told = len(broker.verdicts)
            printed += sim.run_for(2 * CYCLE_S)
            assert troubles(printed) == ["no broker", None]
            assert len(broker.verdicts) == told + 3
            records = broker.pull(tmp_path / str(forgets))[0].records()
            assert (
                records["record"].tolist() == store_of(sim, tmp_path).records()["record"].tolist()
            )
        assert len(segments_on(sim)) == 3


def segment_path(sim):
    return max(path for path in sim.files() if path.endswith(".log"))


@pytest.mark.parametrize(
    ("world", "trouble"),
    [
        ({"in_wifi_range": False}, "no network"),
        ({"wifi_password": "another one"}, "not joined"),
        ({"hosts": {"depot.example": None}}, "unknown host"),
        ({"broker_silent": True}, "no broker"),
    ],
)
def test_each_trouble_is_named_and_the_nose_goes_on(broker, tmp_path, world, trouble):
    sound = {"in_wifi_range": True, "wifi_password": None, "broker_silent": False}
    sound["hosts"] = {"depot.example": "127.0.0.1"}
    with installed_unit(**broker.sections(host="depot.example"), valve=None) as sim:
        sim.world |= sound | world
        assert troubles(sim.run_for(400)) == [trouble]
        sim.world |= sound
        assert troubles(sim.run_for(140)) == [None]
        records = assert_broker_holds_the_log(broker, sim, tmp_path)
        assert sim.resets == ["power"]
    assert records["uptime_s"].diff().dropna().between(59, 61).tolist() == [True] * 6


_WATCH_FILES = """import sys
sys.path.insert(0, "/nidor/a")
from nidor_fw import log, segment
from nidor_fw.drivers import broker
from nidor_fw.sinks.mqtt import Mqtt
work, working = Mqtt.work, []
def watched_work(self):
    working.append(1)
    work(self)
    working.pop()
def watched_open(*arguments):
    print("opened in a step" if working else "opened at a record")
    return open(*arguments)
Mqtt.work = watched_work
log.open = segment.open = broker.open = watched_open
"""


def test_a_unit_that_never_stops_reading_opens_no_file_between_readings(broker, tmp_path):
    writer = LogWriter(unit=UNIT)
    writer.start()
    for _ in range(4):
        for uptime_s in range(5):
            writer.cycle(uptime_s)
        writer.rotate()
    # The first thousand have been freed.
    log = {f"/log/{1001 + at:06}.log": bytes(data) for at, data in enumerate(writer.segments[:-1])}
    log["/log/state"] = json.dumps({"log": 0xBEEF, "boot": 1})
    with installed_unit(**broker.sections(), valve=None) as sim:
        sim.write_files(log | {"/boot.py": _WATCH_FILES})
        printed = sim.run_for(180)
        assert_broker_holds_the_log(broker, sim, tmp_path)
    assert "opened at a record" in printed
    assert "opened in a step" not in printed
    assert [verdict["recording"] for verdict in broker.verdicts] == [
        f"0000beef-{n}" for n in range(20)
    ]


def test_a_steady_unit_tells_each_change_and_only_its_records_have_ids(broker, tmp_path):
    air = steady.ChangingAir(steady.room(repeats=1))
    with installed_unit(steady.model(), air, **broker.sections(), valve=None) as sim:
        said = events(sim.run_for(530), "verdict")
        records = assert_broker_holds_the_log(broker, sim, tmp_path)
    verdicts = broker.verdicts
    assert [v["label"] for v in verdicts] == [event["label"] for event in said]
    assert [v["recording"] for v in verdicts if v["recording"]] == records["record"].tolist()
    assert len(verdicts) > len(records) > 0
    assert not any(v["late"] for v in verdicts)
    assert not records["late_ticks"].any()


def test_the_board_publishes_from_cpython_too(broker, tmp_path, monkeypatch):
    monkeypatch.setenv("NIDOR_MICROPYTHON", "none")
    with installed_unit(**broker.sections(host="localhost")) as sim:
        sim.run_for(WARM_UP_S + CYCLE_S)
        assert len(assert_broker_holds_the_log(broker, sim, tmp_path)) == len(broker.verdicts) == 1


def test_a_refused_login_is_tried_less_and_less_often():
    with (
        mosquitto(login=("nose", "right")) as broker,
        installed_unit(**broker.sections(user="nose"), valve=None) as sim,
    ):
        assert troubles(sim.run_for(600)) == ["login refused"]
        broker.stop()
        # After 4, 8, 16 and 32 s, and then once a minute.
        assert broker.log.read_text().count("not authorised") == 13


def test_what_a_broker_refuses_to_keep_is_not_taken_for_sent():
    acl = f"topic readwrite nidor/{UNIT}/availability\ntopic nidor/{UNIT}/state\ntopic $settle\n"
    with mosquitto(acl=acl) as broker, installed_unit(**broker.sections()) as sim:
        assert troubles(sim.run_for(WARM_UP_S + 3 * CYCLE_S)) == ["message refused"]
        assert "/log/sent" not in sim.files()


@pytest.mark.parametrize("position", [False, True])
def test_position_leaves_the_unit_only_if_the_board_says_so(broker, tmp_path, position):
    sections = broker.sections(position=position)
    with installed_unit(**sections, gps=Gps(rx=18, tx=13)) as sim:
        sim.world["in_wifi_range"] = False
        sim.run_for(WARM_UP_S + 2 * CYCLE_S)
        # A damaged record still holds its position.
        (segment,) = segments_on(sim)
        place = segment[-10:-4]
        sim.write_files({segment_path(sim): segment[:-20] + b"?" + segment[-19:]})
        sim.world["in_wifi_range"] = True
        sim.run_for(WARM_UP_S + CYCLE_S)
        store, _ = broker.pull(tmp_path / "field")
        assert store.records()["latitude"].notna().tolist() == [position] * 2
        assert any(place in payload for _, payload in broker.heard) == position
        for verdict in broker.verdicts:
            assert verdict.get("latitude") == (pytest.approx(45.65) if position else None)
        assert store_of(sim, tmp_path).records()["latitude"].notna().tolist() == [True] * 2


@pytest.mark.parametrize(
    ("sections", "world", "frees"),
    [
        ({}, {}, True),
        ({}, {"in_wifi_range": False}, False),
        ({"gps": Gps(rx=18, tx=13)}, {}, False),
    ],
    ids=["sent", "not sent", "position withheld"],
)
def test_a_full_unit_frees_only_what_the_broker_has_all_of(broker, sections, world, frees):
    with installed_unit(**broker.sections(), **sections) as sim:
        sim.world |= world
        sim.run_for(WARM_UP_S + CYCLE_S)
        (start,) = segments_on(sim)
        sim.write_files({"/log/000002.log": start})
        sim.run_for(WARM_UP_S + CYCLE_S)
        assert sim.read_file("/log/000001.log") == start
        script = "import sys; sys.path.insert(0, '/nidor/a'); import nidor_fw.log as log\n"
        sim.execute(script + "log.FieldLog().make_room(1 << 21)")
        assert ("/log/000001.log" not in sim.files()) == frees
        assert "/log/000002.log" in sim.files()


def test_a_software_error_is_a_problem_and_ends_the_present_verdict(broker):
    with installed_unit(**broker.sections()) as sim:
        break_the_exposure(
            sim,
            f"assert time.ticks_ms() < {1000 * (WARM_UP_S + CYCLE_S)}; return add(self, levels)",
        )
        sim.run_for(WARM_UP_S + CYCLE_S + 10)
    states = list(map(json.loads, broker.messages("state")))
    at = [state["failing"] for state in states].index(["software"])
    assert states[at - 1]["label"]
    assert states[at - 1]["bounds"] is not None
    assert (states[at]["label"], states[at]["ready"]) == (None, False)


def test_what_an_app_does_to_its_verdict_stays_with_it(broker):
    app = App("mine.py", "def on_verdict(v): v['amounts'].clear(); v['alarms'].append(print)")
    with installed_unit(**broker.sections()) as sim:
        sim.install(build_bundle(exhaust_model(), sim.board, sim.interpreter.arch, app))
        assert troubles(sim.run_for(WARM_UP_S + 50)) == [None]
    assert len(broker.verdicts[0]["amounts"]) == len(exhaust_model().targets)


def test_names_stay_text_in_home_assistants_templates():
    model = exhaust_model()
    names = ["'}}{{ 7*7 }}\\", "items", f"NO₂ {UNIT_MARK}\n🙂"]
    targets = [t.model_copy(update={"name": n}) for t, n in zip(model.targets, names, strict=True)]
    state = {
        "label": "{{ 1 }}",
        "confidence": 0.876,
        "amounts": dict(zip(names, (0, None, None), strict=True)),
        "bounds": {"items": {"at_least": 2}},
    }
    state |= {"ready": True, "alarms": [], "failing": [], "faults": {}, "log": "ok"}
    values = []
    for line in discovery(vehicle_board(), model.replace(targets=tuple(targets))):
        config = json.loads(line.replace(UNIT_MARK, UNIT).split(" ", 1)[1])
        template = ImmutableSandboxedEnvironment().from_string(config["value_template"])
        values.append(template.render(value_json=state))
        assert UNIT not in config["name"]
    assert values == ["{{ 1 }}", "88.0", "0", "2", "None", "ON", "OFF"]


def test_an_address_is_found_behind_an_alias():
    def record(name, kind, data):
        return name + struct.pack(">HHIH", kind, 1, 60, len(data)) + data

    question = b"\4mqtt\7example\0\0\1\0\1"
    alias = record(b"\xc0\x0c", 5, b"\3box\xc0\x11")
    address = record(b"\3box\xc0\x11", 1, bytes((10, 0, 0, 7)))
    reply = b"id\x81\x80\0\1\0\2\0\0\0\0" + question + alias + address
    assert address_in(reply) == "10.0.0.7"
    for cut in range(len(reply)):
        with pytest.raises(IndexError):
            address_in(reply[:cut])

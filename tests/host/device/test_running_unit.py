"""What commands cost a unit at work, and what it says of its channels."""

import numpy as np
import pytest
import serial

from nidor import api
from nidor.device.doctor import examine
from nidor.device.listener import Listener
from nidor_fw import wire
from nidor_fw.bench_frames import DESCRIBE, REQUEST_MARK, WATCH
from tests.support.console import awaiting
from tests.support.device import served
from tests.support.field import events, installed_unit, store_of

WARM_UP_S = 95
CYCLE_S = 107


def request(kind, number):
    return f"{REQUEST_MARK}{wire.encode(kind, number.to_bytes(4, 'little'))}\n".encode()


def interrupt(sim, port):
    at_prompt = awaiting(port, b">>> ")
    sim.send(b"\x03")
    assert at_prompt.wait(10)


def test_a_request_in_an_exposure_leaves_the_verdict_alone_and_dates_the_boot(tmp_path):
    said = []
    for typed in (
        b"",
        b"noise#@1Qdamaged\n" + request(WATCH, 20) + request(DESCRIBE, 2**31 - 9999),
    ):
        with installed_unit() as sim:
            sim.run_for(WARM_UP_S + 10)
            sim.send(typed)
            writes = sim.flash_writes
            printed = sim.run_for(20)
            assert sim.outputs["valve"]
            assert sim.flash_writes == writes
            said.append(events(printed + sim.run_for(2 * CYCLE_S), "verdict"))
            records = store_of(sim, tmp_path / str(len(typed))).records()
    assert printed.count("@1T") == 20  # A host that has gone asks for no more.
    assert records["time_source"].tolist() == ["host"] * 2
    alone, asked = ([(v["uptime_s"], v["label"]) for v in verdicts] for verdicts in said)
    assert alone == asked
    # The names of a module stay for good.
    assert said[0][-1]["free_heap"] - said[1][-1]["free_heap"] < 2500


def test_a_watch_gets_every_reading_of_twelve_channels_and_nothing_restarts():
    with served("lab-rig", speed=100, install=True) as (sim, port):
        status = api.status(port=port.name).unit
        with api.monitor(port=port.name, seconds=220) as watch:
            times_s = [watch.time_s for event in watch if event is None]
        assert api.status(port=port.name).unit["records"] >= 1
        assert sim.resets == ["power"]
    assert (status["board"], status["boot"], len(status["wiring"])) == ("lab-rig", 1, 12)
    assert len(watch.readings()) == 12
    assert watch.phase == "clean air"
    assert np.median(np.diff(times_s)) == pytest.approx(0.1)
    assert len(times_s) == pytest.approx(2200, abs=5)  # In the warm-up, a cycle and the purge.


def test_a_stopped_unit_gives_the_same_status_and_a_watch_starts_it():
    with served(speed=20, install=True) as (sim, port):
        running = api.status(port=port.name).unit
        interrupt(sim, port)
        stopped = api.status(port=port.name).unit
        assert sim.resets[-1] == "soft"
        api.status(port=port.name)  # It has started again.
        interrupt(sim, port)
        with api.monitor(port=port.name, seconds=1) as watch:
            assert None in list(watch)
    assert stopped | {"log_bytes": 0} == running | {"log_bytes": 0}


def test_opening_and_closing_a_port_never_pulls_the_reset_line(monkeypatch):
    """EN goes low while RTS is asserted alone. A POSIX kernel asserts both on opening."""
    lines, seen = {"dtr": True, "rts": True}, []

    def setter(name):
        def update(self):
            lines[name] = getattr(self, name)
            seen.append((lines["dtr"], lines["rts"]))

        return update

    for name in lines:
        monkeypatch.setattr(serial.Serial, f"_update_{name}_state", setter(name))
    with served() as (_, port), Listener(port.name):
        pass
    assert seen[-1] == (False, False)
    assert (False, True) not in seen


@pytest.mark.parametrize(
    ("stopped_s", "cut", "ready_s"),
    [
        (WARM_UP_S + 10, False, 70 + 13),  # In an exposure, whose smell must be purged.
        (WARM_UP_S + 90, False, 13 + 13),
        (WARM_UP_S + 90, True, 91),
        (40, False, 91),
    ],
)
def test_a_stopped_unit_takes_up_its_work_if_it_was_warm_and_kept_its_power(
    stopped_s, cut, ready_s
):
    with installed_unit() as sim:
        sim.run_for(stopped_s)
        sim.send(b"\x03")
        sim.run_for(5)
        sim.cut_power() if cut else sim.send(b"\x04")
        said = events(sim.run_for(WARM_UP_S + 40))
    (ready,) = (event for event in said if event["event"] == "ready")
    assert ready["uptime_s"] == pytest.approx(ready_s, abs=3)
    assert "verdict" in [event["event"] for event in said]


def test_doctor_and_the_running_unit_name_each_channel_alike():
    kinds = ("open", "shorted", "saturated", "noisy", "stuck")
    broken = dict(zip(("GSBT11", "MP135", "MP901", "WSP1110", "TGS2600"), kinds, strict=True))
    with served("lab-rig", speed=1000, install=True) as (sim, port):
        sim.sensor_faults |= broken
        sim.unplugged.add(0x4A)
        with api.monitor(port=port.name, verdicts=2) as watch:
            list(watch)
        status = api.status(port=port.name)
        findings = examine(port.name, seconds=2)
    assert status.unit["faults"] == watch.faults
    assert "MP135 is shorted" in status.warnings[0]
    named = {f.subject.split(" on ")[0]: f.state for f in findings if f.severity == "fault"}
    assert named == watch.faults
    assert named.items() > (broken | {"TGS2620": "no reply"}).items()

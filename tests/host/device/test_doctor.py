import json
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from nidor import api
from nidor.data.folder import DatasetFolder
from nidor.device.doctor import ChannelLimits, channel_faults, diagnose, examine
from nidor.device.flash import flash
from nidor.device.link import Link
from nidor.signal.levels import to_levels
from nidor.simulation.board.port import serve
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen.board import load_board
from nidor_codegen.bundle import build_bundle
from tests.support.device import BOARD, device_port, served  # noqa: F401

LIMITS = ChannelLimits(floor_v=0.15, ceiling_v=2.2, supply_v=2.3, divider_ratio=2, load_ohm=10_000)
TIME_S = np.arange(500) / 50


def states(findings):
    return {finding.subject.split(" on ")[0]: finding.state for finding in findings}


def reading(rest_v=0.8, noise_v=0.012, slope_v_s=0.0, spikes=0, seed=0):
    """As rough as a classic ESP32's own converter."""
    random = np.random.default_rng(seed)
    volts = rest_v + slope_v_s * TIME_S + noise_v * random.standard_normal(len(TIME_S))
    volts[random.choice(len(volts), spikes)] += 0.9
    return to_levels(2 * volts, "volts")


def state_of(levels, beside):
    fault, _ = channel_faults(np.c_[levels, beside], [LIMITS] * 2, [800_000] * 2)
    return diagnose(TIME_S, levels, LIMITS, fault)[0]


@pytest.mark.parametrize(
    ("levels", "state"),
    [
        (reading(spikes=10), "ok"),
        (reading(noise_v=0.06), "noisy"),
        (reading(slope_v_s=-0.003), "warming"),
        (reading(noise_v=0), "stuck"),
        (reading(rest_v=1.9), "near ceiling"),
        (reading(rest_v=0.18, noise_v=0.002), "near floor"),
        (np.where(np.arange(500) % 10, reading(), 0), "intermittent"),
    ],
)
def test_each_state_of_a_channel(levels, state):
    assert state_of(levels, beside=reading()) == state


def test_a_channel_is_stuck_only_if_its_converter_is_too_noisy_to_stand_still():
    on_the_edge_of_a_code = reading(noise_v=0) + np.random.default_rng(0).integers(2, size=500)
    assert state_of(reading(noise_v=0), beside=on_the_edge_of_a_code.astype(np.uint16)) == "flat"


def test_noise_is_not_taken_for_warming():
    found = {state_of(reading(0.3, seed=s), reading()) for s in range(200)}
    assert found == {"ok"}


def test_a_recorder_on_any_port_has_every_channel_checked(device_port):  # noqa: F811
    board = load_board(BOARD)
    flash(None, board, device_port)
    found = states(examine(device_port, seconds=1))
    assert found["port"] == found["firmware"] == "ok"
    assert set(board.sensors) <= set(found)


def test_every_broken_part_is_named_with_its_cure(cli):
    broken = {
        "GSBT11": "open",
        "MP135": "shorted",
        "MP901": "saturated",
        "WSP1110": "noisy",
        "WSP2110": "warming",
        "TGS2600": "stuck",
    }
    with served("lab-rig", speed=1000, install=True) as (sim, port):
        sim.sensor_faults |= broken
        sim.unplugged |= {0x4A, 0x44}
        outcome = cli("doctor", "--port", port.name, "--seconds", 2)
    assert outcome.code == 1
    rows = [" ".join(line.split()) for line in outcome.stdout.splitlines()]
    expected = broken | {"TGS2602": "ok", "TGS2620": "no reply", "climate": "no reply"}
    for subject, state in expected.items():
        assert any(row.startswith(subject) and f" {state} " in row for row in rows), subject
    assert "100 nF" in outcome.stdout


def test_a_damaged_file_is_found():
    with served(install=True) as (_, port):
        with Link(port.name) as link:
            victim = max(link.manifest()["files"])
            link.run(f"with open('/nidor/a/{victim}', 'ab') as f: f.write(b'x')")
        (_, firmware) = examine(port.name)
    assert (firmware.state, firmware.severity) == ("damaged", "fault")
    assert firmware.detail == victim


def slow_i2c(call_us):
    return f"""import machine, time
take = machine.I2C._take
def slower(bus, size):
    take(bus, size)
    time.sleep_us({call_us})
machine.I2C._take = slower
"""


@contextmanager
def unit(board, files):
    with SimulatedBoard(board) as sim:
        sim.install(build_bundle(None, board, sim.interpreter.arch))
        sim.write_files(files)
        with serve(sim, speed=1000) as port:
            yield port.name


@pytest.mark.parametrize(("call_us", "state"), [(0, "ok"), (600, "slow")])
def test_the_pace_is_measured_and_record_keeps_to_it(tmp_path, call_us, state):
    with unit(load_board("lab-rig"), {"/boot.py": slow_i2c(call_us)}) as port:
        found = states(examine(port, seconds=1))
        short = {"baseline": 1, "exposure": 1, "recovery": 0, "warm_up": 0, "stop_after": 1}
        api.record(["a"], output=tmp_path, port=port, yes=True, keep_flawed=True, **short)
    assert (found["pace"], found["sampling"]) == (state, "ok")
    (recording,) = DatasetFolder(tmp_path).load().recordings
    assert (recording.step_s > 0.021) == (state == "slow")


def test_an_i2c_driver_that_gives_its_own_error_numbers_is_survived():
    """The driver of MicroPython 1.29 passes on ESP-IDF's, such as 264 for a bad response."""
    refusing = "import machine\ndef take(*_): raise OSError(264)\nmachine.I2C._take = take"
    with unit(load_board("lab-rig"), {"/boot.py": refusing}) as port:
        found = states(examine(port, seconds=1))
    assert found["TGS2600"] == found["climate"] == "no reply"
    assert "pace" not in found  # It would be that of the time-outs.


def test_a_report_has_the_figures_and_nothing_of_its_owners(cli, tmp_path):
    devkit, file = load_board("esp32-devkit"), tmp_path / "report.json"
    named = devkit.channels[0].model_copy(update={"name": "secret", "suggested": None})
    board = devkit.model_copy(update={"name": "secret", "channels": (named, *devkit.channels[1:])})
    with unit(board, {}) as port:
        assert "secret" in cli("doctor", "--port", port, "--seconds", 1, "--report", file).stdout
    text = file.read_text()
    assert not any(word in text for word in ("secret", port, b"nidor0".hex(), str(Path.home())))
    report = json.loads(text)
    assert report["findings"]["channel 1"] == report["findings"]["log"] == "ok"
    assert report["resources"]["block_write_us"] >= 70_000  # The simulated erase.
    assert report["sampling"]["read_times_us"] == pytest.approx([600] * 20, abs=5)  # Six inputs.
    assert [channel["input"] for channel in report["channels"]] == list(board.wiring.values())
    assert all(0 < channel["noise_pct"] < 5 for channel in report["channels"])

    assert "no port" in cli("doctor", "--port", tmp_path / "absent", "--report", file).error
    assert json.loads(file.read_text())["failure"] == "NidorError"
    file.write_text("My notes")
    assert "would replace" in cli("doctor", "--port", port, "--report", file).error


def test_a_bare_chip_is_told_to_be_flashed():
    with api.sim() as unit:
        assert api.doctor(port=unit.port).document()["findings"][-1]["state"] == "not installed"

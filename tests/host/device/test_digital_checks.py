import json

import numpy as np
import pytest

from nidor.device.digital_checks import Chip, diagnose_digital
from nidor.device.doctor import examine
from nidor.device.report import Report
from nidor.signal.levels import to_levels
from nidor.simulation.board.port import serve
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen.board.file import board_toml
from nidor_codegen.bundle import build_bundle
from nidor_codegen.layout import BOARD_COPY
from tests.support.boards import digital_board

TIME_S = np.arange(500) / 50


def held(round_s, noise=0.002, drift_a_second=0.0, seed=0):
    rounds = (TIME_S // round_s).astype(int)
    scatter = np.random.default_rng(seed).normal(0, noise, rounds[-1] + 1)[rounds]
    return to_levels(1e5 * np.exp(scatter + drift_a_second * round_s * rounds), "ohms")


def state(levels, round_s, in_volts=False):
    return diagnose_digital(TIME_S, levels, Chip(0x77, 1000 * round_s, ""), in_volts, False, [])[0]


@pytest.mark.parametrize("round_s", [0.1, 1, 2.8])
def test_each_state_of_a_held_reading(round_s):
    assert {state(held(round_s, seed=seed), round_s) for seed in range(50)} == {"ok"}
    assert state(held(round_s, drift_a_second=0.01), round_s) == "warming"
    assert state(held(round_s, noise=0.3), round_s) == "noisy"
    assert state(held(round_s, noise=0), round_s) == "stuck"


def test_one_value_is_no_fault_of_a_slow_profile_or_a_coarse_converter():
    assert state(held(11, noise=0), 11) == state(held(0.1, noise=0), 0.1, in_volts=True) == "ok"


def test_doctor_says_where_a_chip_answers_and_what_it_is():
    steps = {"profile": [[320, 280]]}
    wired = digital_board(
        a={"kind": "bme680"} | steps, sgp="sgp40", grove={"kind": "grove-multichannel"}
    )
    described = digital_board(
        climate={"kind": "bme280"},
        a={"kind": "bme688"} | steps,
        sgp="sgp40",
        grove={"kind": "grove-multichannel", "address": 0x55},
    )
    with SimulatedBoard(wired) as sim:
        sim.install(build_bundle(None, described, sim.interpreter.arch))
        with serve(sim, 1000) as port:
            found = {f.subject.partition("-")[0]: f for f in examine(port.name, seconds=2)}
    assert (found["a.S1"].severity, found["a.S1"].detail) == ("fault", "it is a BME680")
    assert found["grove.GM102B"].detail == "nothing is at 0x55; I2C has parts at 0x08, 0x59, 0x77"
    assert found["sgp.SRAW_VOC"].state == "ok"
    assert "0x77" in found["climate"].detail


def test_a_bus_on_which_every_address_answers_is_called_shorted():
    chip, scan = Chip(0x77, 1000, ""), range(0x08, 0x78)
    assert "SDA is shorted" in diagnose_digital(TIME_S, held(1), chip, False, True, scan)[1]


def test_a_report_says_which_chip_a_channel_is_and_gives_its_ohms():
    board, report = digital_board(secret="sgp40"), Report()
    with SimulatedBoard(board) as sim:
        bundle = build_bundle(None, board, sim.interpreter.arch)
        bundle.files[BOARD_COPY] = board_toml(board).encode()
        sim.install(bundle)
        with serve(sim, speed=100) as port:
            (found,) = [each for each in examine(port.name, 3, report) if "secret" in each.subject]
    (channel,) = json.loads(report.text())["channels"]
    assert (channel["converter"], channel["input"]) == ("sgp40", "SRAW_VOC")
    assert channel["rest_ohm"] == pytest.approx(1000 * float(found.detail.split()[0]), rel=0.02)
    assert "secret" not in report.text()

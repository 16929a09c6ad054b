"""A board to run device tests against: the one on NIDOR_TEST_PORT, or else a simulated one.

Import the fixture into a test module: `from tests.support.device import device_port`.
"""

import os
from contextlib import contextmanager

import pytest

from nidor.simulation.board.port import serve
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen.board import load_board
from nidor_codegen.bundle import build_bundle

REAL_PORT = os.environ.get("NIDOR_TEST_PORT")
BOARD = os.environ.get("NIDOR_TEST_BOARD", "esp32-devkit")


@contextmanager
def served(board="esp32-devkit", air=None, speed=100, use_socket=False, install=False, model=None):
    """Yield a simulated board and its port; with `install`, as a recorder or with `model`."""
    board = load_board(board) if isinstance(board, str) else board
    with SimulatedBoard(board, air) as sim:
        if install or model:
            sim.install(build_bundle(model, board, sim.interpreter.arch))
        with serve(sim, speed, use_socket) as port:
            yield sim, port


@pytest.fixture
def device_port():
    """The name of a port with MicroPython behind it, wired as BOARD. Its files may be anything."""
    if REAL_PORT:
        yield REAL_PORT
    else:
        with served(BOARD) as (_, port):
            yield port.name


def smelt(cli, sim, port, label):
    """The commonest verdict while jars of `label` drift by."""
    with sim.changing_air():
        sim.air.wafts = [recording for recording in sim.air.played if recording.label == label]
    cli("monitor", "--seconds", 200, "--port", port.name)  # The last jar may still be judged.
    seen = cli("monitor", "--seconds", 3000, "--port", port.name, "--json").json
    said = [verdict["label"] for verdict in seen["verdicts"]]
    assert set(said) <= {label, "unknown", "clean-air"}
    return max(said, key=said.count)

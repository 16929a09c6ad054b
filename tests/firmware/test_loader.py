import json

import pytest

from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen import layout

GOOD = """
import machine, time
def main(confirm):
    confirm()
    watchdog = machine.WDT(timeout=5000)
    while True:
        watchdog.feed()
        time.sleep(1)
"""
BAD = {
    "ValueError": "def main(confirm):\n    raise ValueError('no')",
    "SyntaxError": "def main(",
    "ended": "def main(confirm):\n    pass",
    "hung": "import time\ndef main(confirm):\n    while True:\n        time.sleep(1)",
}


@pytest.fixture
def sim():
    with SimulatedBoard() as board:
        yield board


def install(sim, old, new=None):
    apps = {"/nidor/a/nidor_fw/app.py": old, "/nidor/b/nidor_fw/app.py": new or ""}
    packages = {f"/nidor/{slot}/nidor_fw/__init__.py": "" for slot in "ab"}
    state = layout.state_file("a", "b" if new else None)
    loader = {layout.LOADER: layout.loader_file(), layout.MAIN: layout.MAIN_FILE}
    sim.write_files(apps | packages | loader | {layout.STATE: state})


def state(sim):
    return json.loads(sim.read_file(layout.STATE))


def test_a_bundle_that_confirms_becomes_the_active_one(sim):
    install(sim, GOOD, GOOD)
    assert "running b" in sim.run_for(2)
    assert state(sim) == {"format": 1, "active": "b"}


@pytest.mark.parametrize("failure", BAD)
def test_a_bundle_that_does_not_start_is_rolled_back(sim, failure):
    install(sim, GOOD, BAD[failure])
    assert sim.run_for(120).splitlines()[-1] == "nidor: running a"
    assert state(sim)["active"] == "a"
    assert failure in state(sim)["failure"]


def test_an_ordinary_start_writes_nothing(sim):
    install(sim, GOOD)
    before = sim.flash_writes
    assert "running a" in sim.run_for(2)
    assert sim.flash_writes == before


def test_an_error_after_confirming_restarts_the_same_bundle(sim):
    install(sim, GOOD, "def main(confirm):\n    confirm()\n    raise OSError(5)")
    assert sim.run_for(10).count("running b") > 1
    assert state(sim)["active"] == "b"


def test_after_ctrl_c_the_watchdog_leaves_any_tool_in_peace(sim):
    install(sim, GOOD)
    sim.run_for(2)
    sim.send(b"\x03")
    assert "nidor: starting" not in sim.run_for(3600)
    assert "watchdog" not in sim.resets

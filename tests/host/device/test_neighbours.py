"""A board that was not empty."""

import json

import pytest

from nidor import api
from nidor.core.errors import NidorError
from nidor.device import neighbours, repl
from nidor.device.link import Link
from nidor.simulation.board.port import serve
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen import layout
from nidor_codegen.board import load_board
from nidor_codegen.bundle import build_bundle

DEVKIT = load_board("esp32-devkit")
MINE = b"print('mine')"


@pytest.fixture
def sim():
    with SimulatedBoard(DEVKIT) as sim:
        yield sim


def flash(sim):
    with serve(sim, speed=100) as port:
        return api.flash(board="esp32-devkit", port=port.name)


def install(sim):
    sim.install(build_bundle(None, DEVKIT, sim.interpreter.arch))


@pytest.mark.parametrize(
    ("source", "trouble"),
    [
        ("import time\nwhile True: time.sleep(1)", "has not ended"),
        ("import wifi_secrets", "fails with .*wifi_secrets"),
        ("import os\nos.chdir('/sd')", "changes to the folder /sd"),
    ],
)
def test_a_boot_py_that_keeps_nidor_from_starting_is_named_before_anything_is_written(
    sim, monkeypatch, source, trouble
):
    monkeypatch.setattr(repl, "BOOT_TIMEOUT_S", 1)
    monkeypatch.setattr(neighbours, "SLOW_BOOT_S", 1)
    sim.write_files({"/boot.py": source, "/sd/notes.txt": MINE})
    with pytest.raises(NidorError, match=f"boot.py {trouble}"):
        flash(sim)
    assert sim.flash_writes == 0


def test_a_boot_py_that_is_slow_or_prints_an_error_of_its_own_is_no_obstacle(sim, monkeypatch):
    monkeypatch.setattr(repl, "BOOT_TIMEOUT_S", 0.5)
    caught = "try: 1 / 0\nexcept Exception as e: sys.print_exception(e)\nprint('No network')"
    sim.write_files({"/boot.py": f"import sys, time\ntime.sleep(100)\n{caught}"})
    with serve(sim, speed=100) as port, Link(port.name) as link:
        assert link.boot_py_stalled
        assert neighbours.boot_py_obstacle(link) is None


@pytest.mark.parametrize(
    "path", ["/nidor", "/nidor/a/notes.txt", "/nidor/state.json", "/nidor/log", "/nidor/log/state"]
)
def test_a_name_that_nidor_needs_is_never_taken_from_another(sim, path):
    sim.write_files({path: b"[1]"})
    with pytest.raises(NidorError, match="that is not nidor's"):
        flash(sim)
    assert sim.files() == {path: b"[1]"}


def test_a_first_flash_cut_off_at_any_step_leaves_a_main_py_and_one_copy_of_the_old(
    sim, monkeypatch
):
    sim.write_files({"/main.py": MINE})
    images, run = {}, Link.run

    def photographed(link, *arguments, **options):
        images[sim.flash.read_bytes()] = None
        return run(link, *arguments, **options)

    with monkeypatch.context() as watched:
        watched.setattr(Link, "run", photographed)
        flash(sim)
    halfway = None
    for image in images:
        sim.power_off()
        sim.flash.write_bytes(image)
        files = sim.files()
        assert files["/main.py"] == MINE or files["/main.old1.py"] == MINE
        if files["/main.py"] == MINE and "/main.old1.py" in files:
            halfway = image
    sim.flash.write_bytes(halfway)
    assert "/main.old1.py" in flash(sim).warnings[-1]
    assert [path for path in sim.files() if path.startswith("/main")] == [
        "/main.old1.py",
        "/main.py",
    ]


@pytest.mark.parametrize("main", [None, MINE])
def test_doctor_and_status_tell_of_a_unit_that_would_not_start(sim, main):
    install(sim)
    sim.write_files({layout.MAIN: main}) if main else sim.remove(layout.MAIN)
    with serve(sim, speed=100) as port:
        examined, (warning,) = api.doctor(port=port.name), api.status(port=port.name).warnings
    assert not examined.ok
    assert "main.py, so nidor does not start" in warning


def test_a_users_file_named_log_is_kept_and_the_records_are_pulled(sim, tmp_path):
    install(sim)
    sim.write_files({"/log": MINE, "/calibration.jsonl": MINE})
    printed = sim.run_for(500).splitlines()
    logged = [json.loads(line)["logged"] for line in printed if '"logged"' in line]
    with serve(sim, speed=1) as port:
        assert api.status(port=port.name).unit["log_folder"] == "/nidor/log"
        assert api.pull(output=tmp_path, port=port.name).summary.records == len(logged) > 0
    assert sim.read_file("/log") == MINE


def test_status_tells_of_a_log_that_could_never_be_begun(sim):
    install(sim)
    sim.write_files({"/nidor/log": MINE})
    with serve(sim, speed=100) as port:
        assert api.status(port=port.name).unit["space"] == "failing"
    assert sim.read_file("/nidor/log") == MINE

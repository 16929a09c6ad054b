import io
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest

from nidor import api
from nidor.cli.record_view import Person
from nidor.data.folder import DatasetFolder
from nidor.device.bench import Bench
from nidor.device.link import Link
from nidor.device.origin import Origin, origin_of
from nidor.device.repl import Repl
from nidor.simulation.board.interpreter import find_interpreter
from nidor.simulation.board.lab import open_lab
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen.board import load_board
from nidor_codegen.board.file import board_toml
from nidor_codegen.bundle import build_bundle
from tests.support.device import served
from tests.support.trained import short_exhaust

DEVKIT = load_board("esp32-devkit")
QUICK = ("--repeats", 5, "--rate", 5, "--baseline", 4, "--exposure", 20, "--recovery", 2)
CLASSES = ("gasoline", '=柴油 "x"')


@cache
def recorder(board):
    return build_bundle(None, load_board(board), find_interpreter().arch)


@pytest.fixture
def lab(tmp_path):
    @contextmanager
    def open_with(board=DEVKIT, bundle=None, **options):
        with SimulatedBoard(flash=tmp_path / "flash") as sim:
            sim.install(bundle or recorder(board.name))
        air = short_exhaust(repeats=4, days=1, adc=None)
        with open_lab(board, air, tmp_path / "flash", **{"speed": 1e5} | options) as opened:
            yield opened.sim, opened.port

    return open_with


@pytest.fixture
def folder(tmp_path):
    return DatasetFolder(tmp_path / "data")


@pytest.fixture
def record(cli, folder):
    def run(port, *options):
        return cli("record", "-o", folder.path, "--port", port.name, "--warm-up", 0, *options)

    return run


def test_a_campaign_resumes_where_it_stopped_and_rewrites_nothing(lab, record, folder, cli):
    plan = cli("record", *CLASSES, *QUICK, "-o", folder.path, "--plan", "--json").json["steps"]
    with lab() as (sim, port):
        assert record(port, *CLASSES, *QUICK, "-y", "--stop-after", 2, "--json").json["done"] == 2
        raw = {path: path.read_bytes() for path in (folder.path / "raw").iterdir()}
        assert "other repeats" in record(port, "--repeats", 9).error
        assert record(port, "-y", "--stop-after", 2, "--json").json["done"] == 4
        played = [recording.label for recording in sim.air.played]
    dataset = folder.load()
    assert [(r.name[:8], r.label, r.group) for r in dataset.recordings] == [
        (step["name"], step["label"], step["run"]) for step in plan[:4]
    ]
    assert all(path.read_bytes() == content for path, content in raw.items())
    assert "gasoline" in played
    assert (dataset.unit, dataset.simulated) == ("ohms", True)
    first = dataset.recordings[0]
    assert (first.onset, first.end, len(first.time_s)) == (20, 120, 130)
    assert first.temperature_c is not None


def test_a_failed_check_is_saved_excluded_and_a_person_decides(lab, record, folder, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" + "what\n" + "r\n" + "k\n"))
    with lab(faults=["pump=dead"]) as (_, port):
        outcome = record(port, *CLASSES, *QUICK, "--blanks", 0, "--stop-after", 1, "--json")
    assert (outcome.json["redone"], outcome.json["done"]) == (1, 1)
    assert "no sensor responded" in outcome.stderr
    assert [entry.excluded for entry in folder.entries()] == [True, False]


def test_unattended_it_stops_at_a_lasting_fault_and_never_guesses_an_answer(
    lab, record, folder, monkeypatch
):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    with lab(faults=["GPIO33=open"]) as (_, port):
        assert "--yes" in record(port, *CLASSES, *QUICK).error
        assert "GPIO33 is open" in record(port, "-y").error.splitlines()[-1]
    assert [entry.excluded for entry in folder.entries()] == [True] * 3


@pytest.mark.parametrize("mishap", ["ctrl-c", "cable"])
def test_a_mishap_loses_only_the_exposure_in_progress(lab, record, folder, monkeypatch, mishap):
    with lab(use_socket=True) as (sim, port):
        lines = Repl.lines

        def failing(repl, code, timeout_s):
            for line in lines(repl, code, timeout_s):
                if line.startswith("@1V") and folder.exists:  # The second exposure begins.
                    if mishap == "ctrl-c":
                        raise KeyboardInterrupt
                    port.unplug()
                yield line

        with monkeypatch.context() as patch:
            patch.setattr(Repl, "lines", failing)
            outcome = record(port, *CLASSES, *QUICK, "-y")
        assert outcome.code != 0
        assert "1 of 15 exposures are saved" in outcome.stdout + outcome.stderr
        port.plug()
        assert record(port, "-y", "--stop-after", 1, "--json").json["done"] == 2
    assert len(folder.load().recordings) == 2
    assert not sim.outputs["valve"]


def test_with_no_valve_a_person_is_cued(lab, record, folder, monkeypatch):
    board = DEVKIT.model_copy(update={"valve": None, "pump": None})
    cues = []
    monkeypatch.setattr(Person, "cue", lambda _, step, present: cues.append(present))
    bundle = build_bundle(None, board, find_interpreter().arch)
    options = ("--blanks", 0, "--stop-after", 1, "-y", "--keep-flawed", "--json")
    with lab(board, bundle, speed=50) as (sim, port):
        assert record(port, "gasoline", *QUICK, *options).json["done"] == 1
        assert [recording.label for recording in sim.air.played] == ["gasoline"]
    assert cues == [True, False]


def test_a_quick_campaign_with_cups_trains_for_its_own_board_and_extends(
    lab, record, folder, cli, tmp_path
):
    cups = {"name": "cups", "valve": None, "pump": None, "channels": DEVKIT.channels[2:]}
    board, file = DEVKIT.model_copy(update=cups), tmp_path / "cups.toml"
    file.write_text(board_toml(board))
    seen = []

    class Watcher(api.Person):
        def see(self, history):
            seen.append(history.time_s)

    with lab(board, recorder(DEVKIT.name), speed=2000) as (sim, port):
        api.flash(board=file, port=port.name)
        options = {"output": folder.path, "port": port.name, "yes": True, "person": Watcher()}
        result = api.record(["coffee", "whisky", "air"], quick=True, **options)
        assert len(sim.air.played) == 10  # Air is no smell.
    assert (result.done, result.redone, result.warnings) == (15, 0, ())
    assert 450 < seen[-1] < 20 * 60
    assert "78%" in result.roughness

    file.unlink()
    trained = api.train(folder.path, output=tmp_path / "model.json", keep=2, no_report=True)
    assert not any("fewer than" in warning for warning in trained.warnings)
    flash, prune = trained.next_steps
    assert load_board(flash.keywords["board"]) == board == load_board(prune.arguments[0])

    full = cli("record", "-o", folder.path, "--extend", "--plan", "--json").json
    assert (len(full["steps"]), full["settings"]["exposure"]) == (135, 20)
    assert not {step["run"] for step in full["steps"]} & {e.group for e in folder.entries()}


@pytest.mark.parametrize(("name", "flashed"), [("lab-rig", True), ("esp32-s3", False)])
def test_a_stock_board_goes_by_its_name_even_if_the_unit_has_no_copy(
    lab, record, folder, name, flashed
):
    with lab(load_board(name)) as (_, port):
        if flashed:
            api.flash(board=name, port=port.name)
        record(port, "a", *QUICK, "-y", "--stop-after", 1, "--keep-flawed")
    assert origin_of([folder.path]) == Origin(True, name, frozenset())


def test_twelve_channels_at_50_hz_fit_the_wire_and_a_damaged_frame_costs_its_rows(monkeypatch):
    lines = Repl.lines

    def noisy(repl, code, timeout_s):
        for number, line in enumerate(lines(repl, code, timeout_s)):
            yield line[:20] + line[21:] if number == 50 else line

    monkeypatch.setattr(Repl, "lines", noisy)
    with served("lab-rig", speed=1e5, install=True) as (_, port), Link(port.name) as link:
        bench, before = Bench(link), link.wire_bytes
        stream = bench.stream(20_000, 500, lambda seconds: None)
        bits_a_second = 10 * (link.wire_bytes - before) / 10
    assert bits_a_second < 115_200 / 4
    assert (stream.levels.shape, stream.lost_ticks, stream.late_ticks) == ((497, 12), 3, 0)
    assert np.diff(stream.ticks).max() == 4


def test_a_rate_that_the_board_cannot_keep_is_refused(lab, record, folder):
    with lab() as (_, port):
        assert "--rate" in record(port, "a", "--rate", 1000).error
    assert not folder.path.exists()

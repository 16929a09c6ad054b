"""Every command replaces only its own output, and all of it at once.

Commands are slow, so each runs once. Its last step, in which its files take their places, is then
played again for each thing that can go wrong.
"""

import inspect
import os
import re
import tarfile
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from nidor import api
from nidor.api import outputs
from nidor.core import files
from nidor.core.errors import NidorError
from nidor.data.folder import DatasetFolder
from nidor.data.recording_table import write_recording_table
from nidor.data.spreadsheet import write_csv
from nidor.device import bundle_folder
from nidor.pages import page
from nidor.simulation import saving
from nidor_codegen import bundle
from tests.support.field import LogWriter
from tests.support.surveys import planted_types, table_of
from tests.support.trained import short_exhaust

RELEASED = Path(__file__).parents[1] / "released" / "2e5fb1b.tar.gz"
SURVEY = "survey air.csv --shape 3x2 --clusters 2 --columns S1,S2,S3 -o {out}"
COMMANDS = {
    "boards_copy": "boards copy esp32-s3 -o {out}/mine.toml",
    "boards_diagram": "boards diagram esp32-s3 -o {out}/wiring.svg",
    "boards_prune": "boards prune lab-rig released/model.json -o {out}/mine.toml",
    "build": "build released/model.json --board released/car.toml -o {out}",
    "calibrate": "calibrate released/model.json released/refs -o {out}/unit.jsonl",
    "compare": "compare lab.csv --unit ohms --study windows --hidden 1 -o {out}",
    "demo": "demo -o {out}",
    "export": "export released/model.json -o {out}/forest.php",
    "export a library": "export released/model.json --library {out}",
    "export a dataset": "export released/refs --to edge-impulse -o {out}",
    "import_": "import lab.csv --unit ohms -o {out}",
    "label": "label released/lab -o {out}/labels.csv",
    "pmf": "pmf air.csv --factors 2 --starts 1 --bootstrap 0 -o {out}",
    "predict": "predict released/model.json drive.csv --stream --unit ohms -o {out}/log.html",
    "pull": "pull --from field -o {out}",
    "simulate_drive": "simulate drive --hours 0.01 -o {out}/drive.csv",
    "simulate_exhaust": "simulate exhaust --repeats 1 --days 1 --rate 1 -o {out}/lab.parquet",
    "simulate_scenario": "simulate scenario novelty --sensors 3 --repeats 2 -o {out}/a.csv.gz",
    "simulate_score": "simulate score classification --sensors 2 --repeats 8 --keep 2 -o {out}",
    "simulate_survey": "simulate survey --days 3 --step 3600 -o {out}/air.csv",
    "survey": SURVEY + " --factors 0 --model {out}/types.json --unit ohms",
    "train": "train lab.csv --unit ohms -o {out}/model.json",
}
OLD, NEW = 1, 2
MINE = b"my own work\n"
LONG_AGO = 1e9  # The time of writing tells an old file from a new one with the same bytes.


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    with tarfile.open(RELEASED) as archive:
        archive.extractall(folder / "released", filter="data")
    small = {"smells": ("gasoline", "alcohol"), "sensors": ("MP135", "TGS2600")}
    write_recording_table(folder / "lab.csv", short_exhaust(repeats=6, days=2, **small))
    write_csv(folder / "air.csv", table_of(*planted_types(60)[:2]))
    api.simulate_drive(output=folder / "drive.csv", hours=0.01)
    log = LogWriter()
    log.start()
    log.cycle(300)
    log.store(folder / "field")
    return folder


@pytest.fixture
def nidor(cli, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(inputs)
    build = bundle.build_bundle  # And a few of a bundle's many files show as much as all.
    monkeypatch.setattr(bundle, "build_bundle", lambda *given: replace(build(*given), sources={}))
    monkeypatch.setattr(bundle_folder, "installed_files", lambda _: {"/a": b"a", "/b/c": b"c"})
    return lambda line: cli(*line.format(out=tmp_path / "out").split())


@pytest.fixture
def rehearsed(tmp_path, monkeypatch):
    """Puts each output under `out` through `rehearse`, and lists what they were."""
    commit, seen = files._Output.commit, []

    def commit_last(output):
        if any(path.is_relative_to(tmp_path / "out") for path in output.scratches):
            seen.append(rehearse(output, commit, tmp_path / "out"))
        commit(output)

    monkeypatch.setattr(files._Output, "commit", commit_last)
    return seen


def rehearse(output, commit, folder):
    new = {path: scratch.read_bytes() for path, scratch in output.scratches.items() if scratch}
    others = {path for path in folder.rglob("[!.]*") if path.is_file()} - set(new)
    # These are added, and never replaced.
    added = {path for path in new if path.name == "dataset.json" or path.parent.name == "raw"}

    def set_up(earlier):
        for path, content in new.items():
            output.scratches[path].write_bytes(content)
            path.unlink(missing_ok=True)
            if earlier and path not in added:
                path.write_bytes(content)
                os.utime(path, (LONG_AGO, LONG_AGO))

    def ages():
        return [path.exists() and 1 + (path.stat().st_mtime > LONG_AGO) for path in new]

    def interrupted_after(renames):
        done, rename = count(1), os.replace

        def interrupt(source, target):
            if renames:
                rename(source, target)
            assert not {OLD, NEW} <= set(ages()), "a power cut here would mix two outputs"
            if not renames or next(done) == renames:
                monkeypatch.setattr(os, "replace", rename)
                raise KeyboardInterrupt

        with pytest.MonkeyPatch.context() as monkeypatch, suppress(KeyboardInterrupt):
            monkeypatch.setattr(os, "replace", interrupt)
            commit(output)
            return False
        return True

    if output.claims:
        set_up(earlier=True)
        known = {file for path, kind in output.claims.items() for file in files._own(path, kind)}
        assert known == set(new) - added, "the next run would not know its own output"
    for earlier in (False, True) if output.claims else (False,):
        for renames in count():
            set_up(earlier)
            before, stopped = ages(), interrupted_after(renames)
            assert ages() in (before, [NEW] * len(new))
            assert not list(folder.rglob(".nidor-old-*"))
            if not stopped:
                break
        assert renames > len(new)
    for path in new:
        set_up(earlier=True)
        path.write_bytes(MINE)
        if path.name != "records.parquet":  # It cannot be edited, and a damaged one is made again.
            with pytest.raises(NidorError, match="would replace"):
                commit(output)
            assert path.read_bytes() == MINE
    set_up(earlier=False)
    return set(new), others


@pytest.mark.parametrize("command", COMMANDS)
def test_an_output_is_all_old_or_all_new_and_replaces_no_other_file(command, nidor, rehearsed):
    outcome = nidor(COMMANDS[command])
    assert outcome.code == 0, outcome.stderr
    ((written, written_before),) = rehearsed
    assert written
    # A pull keeps each part of the log as it arrives.
    assert all(path.suffix == ".log" for path in written_before)


def test_so_is_the_first_exposure_that_record_saves(rehearsed, tmp_path):
    folder = DatasetFolder(tmp_path / "out")
    folder.append(short_exhaust(repeats=1, days=1))
    assert [len(written) for written, _ in rehearsed] == [2]


def test_every_command_with_an_output_is_rehearsed():
    functions = {name: getattr(api, name) for name in api._HOME_OF}
    writers = {
        name
        for name, function in functions.items()
        if inspect.isfunction(function) and "output" in inspect.signature(function).parameters
    }
    assert writers <= {*COMMANDS, "record"}


def test_a_failure_leaves_not_even_a_folder(nidor, tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(page.Page, "html", full)
    assert "No space" in nidor(COMMANDS["import_"]).error
    assert not list(tmp_path.iterdir())


def test_a_report_takes_its_old_tables_away_and_leaves_the_users(nidor, tmp_path):
    out = tmp_path / "out"
    assert nidor(SURVEY + " --factors 2").code == 0
    assert (out / "factors.csv").exists()
    for name in ("notes.txt", "wind.csv"):
        (out / name).write_bytes(MINE)
    # As 0.1.0 wrote it.
    html = (out / "report.html").read_text("utf-8")
    (out / "report.html").write_text(re.sub(r' data-digest="\w+"', "", html), "utf-8")
    (out / ".nidor-new-1.map.json").write_text("from a command that was killed")
    assert nidor(SURVEY + " --factors 0").code == 0
    assert not {"factors.csv", ".nidor-new-1.map.json"} & set(os.listdir(out))
    assert (out / "notes.txt").read_bytes() == (out / "wind.csv").read_bytes() == MINE
    assert "not a report from nidor pmf" in nidor(COMMANDS["pmf"]).error


def test_a_new_model_is_not_left_beside_the_old_ones_report(nidor, tmp_path):
    for options, left in {"": 2, "--no-report": 2, "--no-report --keep 1 --seed 1": 1}.items():
        assert nidor(f"{COMMANDS['train']} {options}").code == 0
        assert len(os.listdir(tmp_path / "out")) == left


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("model.json", outputs.TRAINED_MODEL),
        ("unit2.jsonl", outputs.CALIBRATION),
        ("air.csv", saving.SURVEY),
    ],
)
def test_what_the_release_wrote_is_known_as_ours(name, kind, inputs):
    with files.all_or_nothing():
        files.claim(inputs / "released" / name, kind)
        with pytest.raises(NidorError, match="is not"):
            files.claim(inputs / "released" / "map.json", kind)


def test_a_real_table_is_not_taken_for_a_simulated_one(nidor, tmp_path):
    real = replace(short_exhaust(repeats=1, days=1), simulated=False)
    for name in ("lab.csv.gz", "lab.parquet"):
        write_recording_table(tmp_path / name, real)
        command = f"simulate exhaust --repeats 1 --days 1 --rate 1 -o {tmp_path / name}"
        assert "is not a table from nidor simulate exhaust" in nidor(command).error

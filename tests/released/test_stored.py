"""What users stored with a release opens whole. README.md says how the archives are made."""

import json
import re
import shlex
import tarfile
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

from nidor import SOM
from nidor.device.link import Link
from nidor.field.store import FieldStore
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen import model_copy
from nidor_codegen.emit.model import model_source
from nidor_codegen.emit.mpy import BYTECODE, compile_source, with_even_tables
from nidor_codegen.model import parse_model
from tests.conftest import SHARED_DATA
from tests.released.make import QUESTIONS, simulated_unit

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.gz"))

# These keys must stay, but they hold wording or estimates, which may improve.
MAY_CHANGE = {"warnings", "description", "undone", "hours", "episodes", "failures", "doubtful"}
# Any other object may gain keys. In these the keys are data.
CLOSED = {"amounts", "fault_kinds", "labels", "mixture", "wiring"}
# 0.1.0 wrote this where it had found no mixture.
NO_MIXTURE = re.compile(r"100% (.+?); 0% \1")


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.removesuffix(".tar.gz"))
def _stored(request, tmp_path, monkeypatch):
    """Work in a fresh copy of a release's files."""
    unpack(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def nidor(cli):
    return lambda command: cli(*shlex.split(command), "--json").json


stored = pytest.mark.usefixtures("_stored")


def expected(name):
    return json.loads(Path("expected", f"{name}.json").read_text())


def assert_holds(answer, released, where=""):
    """`answer` says all that the release said."""
    if isinstance(released, dict):
        assert released.keys() <= answer.keys(), where
        for key in released.keys() - MAY_CHANGE:
            if key in CLOSED:
                assert answer[key] == pytest.approx(released[key]), f"{where}/{key}"
            else:
                assert_holds(answer[key], released[key], f"{where}/{key}")
    elif isinstance(released, list):
        assert len(answer) == len(released), where
        for index, pair in enumerate(zip(answer, released, strict=True)):
            assert_holds(*pair, f"{where}/{index}")
    else:
        assert answer == (pytest.approx(released) if type(released) is float else released), where


def assert_starts_with(table, released):
    """The first rows of one CSV file hold all of another, which may have fewer columns."""
    old = pd.read_csv(StringIO(NO_MIXTURE.sub("", Path(released).read_text("utf-8"))))
    pd.testing.assert_frame_equal(pd.read_csv(table, nrows=len(old))[old.columns], old)


def assert_pulls_the_same_tables(nidor, folder):
    nidor(f"pull --from {folder} -o merged")
    for table in ("records.csv", "notes.csv", "trips.csv"):
        assert_starts_with(Path("merged", table), Path(folder, table))


@stored
@pytest.mark.parametrize("name", QUESTIONS)
def test_a_command_answers_as_the_release_did(nidor, name):
    assert_holds(nidor(QUESTIONS[name]), expected(name))


@stored
@pytest.mark.parametrize("name", ["model", "paper", "compensated", "air-types", "air-levels"])
def test_a_model_gives_the_same_verdicts_on_the_simulated_board(nidor, name):
    answer, released = nidor(f"{QUESTIONS[name]} --on sim"), expected(name)
    assert answer["model"] == released["model"]
    assert_holds(answer["verdicts"], released["verdicts"])


@stored
@pytest.mark.parametrize("name", ["model", "paper", "compensated", "air-types", "air-levels"])
def test_a_model_comes_back_whole_from_a_units_tables(name):
    model = parse_model(Path(f"{name}.json").read_bytes(), name)
    tables = with_even_tables(compile_source(model_source(model), "nidor_model", BYTECODE))
    whole = model_copy.whole_of(model_copy.rest_of(model.to_json(), tables), tables)
    assert json.loads(whole) == json.loads(model.to_json())


@stored
def test_a_dataset_takes_further_edits_and_recordings(nidor):
    nidor("label lab day-001-001 --include")
    nidor("import table.csv --unit ohms -o lab")
    recordings, released = nidor("label lab --all")["recordings"], expected("lab")["recordings"]
    assert len(recordings) == len(released) + len(expected("imported")["recordings"])
    assert (released[0]["excluded"], recordings[0]["excluded"]) == (True, False)
    assert_holds(recordings[1 : len(released)], released[1:])


@stored
def test_a_campaign_resumes_where_it_stopped(nidor):
    with simulated_unit("--board car.toml --air refs --speed 500") as port:
        nidor(f"flash --board car.toml {port}")
        resumed = nidor(f"record -o campaign --yes --stop-after 2 {port}")
    assert_holds(resumed, expected("campaign-resumed"))
    recordings = nidor("label campaign --all")["recordings"]
    steps = expected("campaign-plan")["steps"][: resumed["done"]]
    assert [(r["recording"], r["label"], r["group"], r["exposure_s"]) for r in recordings] == [
        (step["name"], step["label"], step["run"], pytest.approx(10, abs=0.1)) for step in steps
    ]


@stored
def test_a_board_file_with_every_part_builds(nidor):
    built = nidor("build model.json --board roof.toml -o roof-bundle")
    wiring = expected("board-every-part")["wiring"] | {"TGS2620": "mux.C0"}
    assert built["wiring"] == {sensor: wiring[sensor] for sensor in expected("status")["wiring"]}


@stored
def test_building_over_a_bundle_replaces_its_files_and_leaves_others(nidor):
    def files(folder):
        paths = filter(Path.is_file, Path(folder).rglob("*"))
        return {path.relative_to(folder).as_posix(): path.stat().st_size for path in paths}

    Path("bundle/source/mine.py").write_text("pass")
    for folder in ("bundle", "fresh"):
        nidor(f"build air-types.json --board car.toml -o {folder}")
    assert files("bundle") == files("fresh") | {"source/mine.py": 4}


@stored
def test_a_saved_som_places_rows_in_the_same_cells():
    som, released = SOM.load("som.json"), expected("som")
    assert_holds(som.codebook_.tolist(), released["codebook"])
    assert som.predict(released["rows"]).tolist() == released["cells"]


@stored
@pytest.mark.parametrize("folder", ["field", "roof"])
def test_a_pulled_folder_gives_the_same_tables_and_surveys(nidor, folder):
    assert_pulls_the_same_tables(nidor, folder)
    names = [record["record"] for record in expected(folder)["records"]]
    assert FieldStore(folder).records()["record"].tolist() == names
    surveyed = nidor(f"survey {folder} --size small --clusters 2 --factors 0 -o report")
    kinds = pd.read_csv(f"{folder}/records.csv")["kind"]
    assert surveyed["rows"] == kinds.value_counts().max()  # It maps the commonest kind of record.


@stored
def test_a_pulled_folder_takes_further_labels_and_trains(nidor):
    nidor("label field --verdict unknown --set stranger")
    trained = nidor("train field --method paper --no-report -o better.json")
    labels = expected("field")["labels"] | {"stranger": expected("field")["unlabelled"]}
    assert dict(zip(trained["classes"], map(sum, trained["confusion"]), strict=True)) == labels
    assert trained["sensors"] == list(expected("status")["wiring"])


def skip_unless_it_can_run(arch):
    """A unit's compiled files need MicroPython, and its native code needs the same processor."""
    with SimulatedBoard() as sim:
        if not sim.interpreter.is_micropython or arch not in ("bytecode", sim.interpreter.arch):
            pytest.skip(f"the simulated board cannot run {arch} here")


def upgrade(nidor, port, cycles):
    """Pull a unit, flash it, let it run and pull it again. Returns its status before all that."""
    before = nidor(f"status {port}")
    assert nidor(f"pull -o field {port}")["damaged"] == 0
    flashed = nidor(f"flash model.json --board car.toml {port}")
    assert (flashed["changed"], flashed["verified"]) == (True, True)
    after = nidor(f"status {port}")
    assert (after["model"], after["rolled_back"]) == (flashed["model"], None)
    assert after["calibrated_for"] == (before["calibrated_for"] and after["model"])
    assert after["wiring"].items() <= before["wiring"].items()

    nidor(f"monitor --verdicts {cycles} {port}")
    assert nidor(f"pull -o upgraded {port}")["damaged"] == 0
    old, new = FieldStore("field").records(), FieldStore("upgraded").records()
    kept = ["record", "verdict", "trace"]
    assert new[kept][: len(old)].equals(old[kept])
    assert len(new) >= len(old) + cycles
    assert new["number"].tolist() == list(range(len(new)))
    assert (new["log"].nunique(), new["model"].iloc[-1]) == (1, after["model"])
    return before


def calibration_on(port):
    with Link(port.removeprefix("--port ")) as link:
        return link.evaluate("open('/calibration.jsonl').read()")


@stored
def test_a_unit_on_the_old_firmware_is_pulled_whole_and_upgraded(nidor):
    skip_unless_it_can_run("bytecode")
    with simulated_unit("--board car.toml --flash unit.bin --air refs --speed 200") as port:
        calibration = calibration_on(port)
        status = upgrade(nidor, port, cycles=6)
        assert calibration_on(port) == calibration
    # Without its calibration, this unit calls diesel unknown.
    assert "diesel-29Nm" in FieldStore("upgraded").records()["verdict"][-6:].tolist()

    released = expected("status")
    assert status.keys() >= released.keys()
    for key in ("unit", "chip", "board", "model", "arch", "wiring", "calibrated_for"):
        assert status[key] == released[key]
    assert status["records"] - status["unpulled"] == released["records"] - released["unpulled"]
    assert_starts_with("field/records.csv", "expected/unit.csv")
    labelled = expected("field")["records"]
    assert_holds(nidor("label field --all")["records"][: len(labelled)], labelled)


@pytest.mark.parametrize("commit", ["2e5fb1b"])
def test_the_files_in_the_shared_folder_open_whole(nidor, commit, tmp_path, monkeypatch):
    archive = SHARED_DATA.with_name("released") / f"{commit}.tar.gz"
    if not archive.exists():
        pytest.skip(f"{archive.name} is not in ../shared/released")
    unpack(archive, tmp_path)
    monkeypatch.chdir(tmp_path)
    for name in ("lab", "field", "calibrated"):
        assert_holds(nidor(QUESTIONS[name]), expected(name))
    for name in ("model", "paper"):
        assert_holds(nidor(f"predict {name}.json lab"), expected(name))
    assert_holds(
        SOM.load("map.json").codebook_.tolist(),
        json.loads(Path("map.json").read_text())["codebook"],
    )
    assert_pulls_the_same_tables(nidor, "field")

    skip_unless_it_can_run("x64")
    # Another name makes the flash an update even where the firmware is still the same.
    Path("car.toml").write_text(Path("car.toml").read_text().replace('"car"', '"van"'))
    with simulated_unit("--board car.toml --flash unit.bin --air refs --speed 200") as port:
        assert upgrade(nidor, port, cycles=1)["model"] == expected("model")["model"]

import numpy as np
import pandas as pd
import pytest

from nidor.data.dataset import load_dataset
from nidor.data.folder import DatasetFolder
from nidor.signal.timing import choose_timing
from nidor.signal.traces import traces_of
from tests.support.saved import SENSORS, cells, curves, save, text, understand


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


@pytest.fixture
def files(tmp_path):
    names = ("gin/1.csv", "gin/2.csv", "柴油/1.csv")
    return [save(tmp_path / "in" / n, text(cells(curves(seed)))) for seed, n in enumerate(names)]


def test_import_says_what_it_understood_draws_it_and_adds_it_once(cli, files, tmp_path):
    inputs, out = contents(tmp_path), tmp_path / "in" / "set"
    said = cli("import", tmp_path / "in", "--unit", "volts", "-o", out, "--label-from", "folder")
    for fact in ("3: MQ2, MQ3, MQ135", "volts", "2 Hz", "baseline 10 s", "gin (2), 柴油 (1)"):
        assert fact in said.stdout
    assert "detected from the readings" in said.stderr
    page = (out / "curves.html").read_text(encoding="utf-8")
    assert page.count("<figure") == 2
    assert [recording.label for recording in load_dataset(out).recordings] == ["gin", "gin", "柴油"]

    stored = contents(tmp_path)
    again = cli("import", tmp_path / "in", "-o", out, "--json").json
    assert (again["recordings"], again["added"], again["sensors"]) == (3, 0, list(SENSORS))
    assert contents(tmp_path) == stored
    assert stored.items() > inputs.items()


@pytest.fixture
def dataset(files, tmp_path):
    DatasetFolder(tmp_path / "set").append(understand(files[0]).dataset)
    return tmp_path / "set"


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "is empty"), (text(cells(curves(7)), ("time_s", "A", "B", "C")), "does not match")],
)
def test_one_bad_file_leaves_the_dataset_as_it_was(content, message, cli, files, dataset, tmp_path):
    bad = save(tmp_path / "bad.csv", content)
    before = contents(tmp_path)
    for out in (dataset, tmp_path / "new"):
        assert message in cli("import", *files, bad, "--unit", "volts", "-o", out).error
    assert contents(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_a_copy_adds_nothing_whatever_its_name_and_order_of_columns(cli, dataset, tmp_path):
    turned = text([row[::-1] for row in cells(curves(0))], (*SENSORS[::-1], "time_s"))
    found = cli("import", save(tmp_path / "rum.csv", turned), "-o", dataset, "--json").json
    assert (found["recordings"], found["added"]) == (1, 0)
    assert "under another label: rum" in found["warnings"][-1]


def test_a_dry_run_writes_nothing_and_a_file_without_a_header_takes_the_datasets_names(
    cli, dataset, tmp_path
):
    bare = save(tmp_path / "rum.txt", text(cells(curves(7)), None, " "))
    before = contents(tmp_path)
    found = cli("import", bare, "-o", dataset, "--dry-run", "--json").json
    assert (found["recordings"], found["sensors"]) == (2, list(SENSORS))
    assert contents(tmp_path) == before


def test_an_input_cannot_be_the_output(cli, files):
    assert "is a file" in cli("import", files[0], "--unit", "volts", "-o", files[0]).error


def test_wildcards_work_without_a_shell(files, tmp_path):
    assert [r.name for r in understand(tmp_path / "in" / "gin" / "*.csv").new] == ["gin/1", "gin/2"]


def test_published_condiment_files_give_the_traces_of_a_clean_table(shared_data, tmp_path):
    saved = shared_data / "as-saved"
    (chinese,) = saved.glob("00*.csv")
    dataset = understand(saved / "condiments", chinese, baseline_s=30).dataset
    assert dataset.sensors == (
        "MP3B",
        "TGS2620",
        "MP801",
        "WSP2110",
        "TGS2609",
        "TGS2603",
        "TGS2602",
        "TGS2600",
    )
    assert (len(dataset.recordings), len({r.label for r in dataset.recordings})) == (29, 8)

    parts = []
    for recording in dataset.recordings[::7]:
        text_file = saved / "condiments" / recording.label / f"{recording.name}.txt"
        rows = np.loadtxt(text_file) if text_file.exists() else pd.read_csv(chinese).to_numpy()
        phases = ["baseline"] * 150 + ["exposure"] * 300
        part = pd.DataFrame(rows[:, 1:], columns=dataset.sensors)
        parts.append(part.assign(recording=recording.name, phase=phases, time_s=np.arange(450) / 5))
    pd.concat(parts).to_csv(tmp_path / "clean.csv", index=False)
    clean = load_dataset(tmp_path / "clean.csv", "volts")
    spec = choose_timing(clean)
    assert choose_timing(dataset) == spec
    np.testing.assert_array_equal(
        traces_of(dataset, spec).levels[::7], traces_of(clean, spec).levels
    )


def test_onsets_are_found_in_the_published_condiment_files(shared_data):
    recordings = understand(shared_data / "as-saved" / "condiments").new
    assert all(30 <= recording.baseline_s <= 32 for recording in recordings)


def test_the_published_hop_log_gives_the_cycles_of_the_clean_table(shared_data):
    dataset = understand(shared_data / "as-saved" / "saaz_seco.csv", unit="ohms").dataset
    clean = load_dataset(shared_data / "hops.csv.gz", "ohms").recordings
    clean = [recording for recording in clean if recording.label == "saaz_seco"]
    assert len(clean) == 15
    for found, expected in zip(dataset.recordings, clean, strict=True):
        assert (found.label, found.onset, found.end) == ("saaz_seco", 0, expected.end)
        np.testing.assert_array_equal(found.values, expected.values)


def test_importing_again_with_a_stated_timing_corrects_the_recording(cli, files, dataset):
    cli("label", dataset, "--all", "--set", "juniper")
    found = cli("import", files[0], "--rate", "4", "--baseline", "3", "-o", dataset, "--json").json
    assert (found["recordings"], found["added"], found["retimed"]) == (1, 0, 1)
    (recording,) = load_dataset(dataset).recordings
    assert (recording.label, recording.onset, recording.time_s[4]) == ("juniper", 12, 1)

    again = cli("import", files[0], "-o", dataset, "--json").json
    assert "keeps the times and phases" in again["warnings"][-1]
    assert load_dataset(dataset).recordings[0].onset == 12


def test_a_file_that_is_imported_again_in_another_unit_is_pointed_out(cli, files, dataset):
    found = cli("import", files[0], "--unit", "mV", "-o", dataset, "--dry-run", "--json").json
    assert "already holds" in found["warnings"][-1]

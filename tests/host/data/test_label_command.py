import numpy as np
import pandas as pd
import pytest

from nidor.data.dataset import load_dataset
from nidor.data.edits import EditHistory
from nidor.data.folder import DatasetFolder
from nidor.data.recording import Dataset, Recording
from nidor.field.store import FieldStore
from nidor.field.traces import field_traces
from nidor_fw.log_format import CUT, DEAD_PUMP
from nidor_fw.verdict import UNKNOWN
from tests.support.field import LogWriter
from tests.support.saved import ROWS, SENSORS, curves, save


@pytest.fixture
def lab(tmp_path):
    made = [
        ("gin-1", "gin", "mon"),
        ("gin-2", "gin", "tue"),
        ("rum[1]", "rum", "mon"),
        ("4", None, "tue"),
    ]
    recordings = [
        Recording(*facts, np.arange(ROWS) / 2, np.float32(curves(seed)), 20, ROWS)
        for seed, facts in enumerate(made)
    ]
    DatasetFolder(tmp_path / "lab").append(Dataset(SENSORS, "volts", recordings))
    return tmp_path / "lab"


def labels(folder):
    return {recording.name: recording.label for recording in load_dataset(folder).recordings}


def test_recordings_are_listed(cli, lab):
    assert cli("label", lab).stdout.splitlines()[1].split() == [
        "gin-1",
        "gin",
        "mon",
        "10.0",
        "20.0",
    ]
    listed = cli("label", lab, "--in-group", "tue", "--json").json
    assert [row["recording"] for row in listed["recordings"]] == ["gin-2", "4"]
    assert (listed["labels"], listed["unlabelled"]) == ({"gin": 2, "rum": 1}, 1)


@pytest.mark.parametrize(
    ("choice", "changed"),
    [
        (["gin-*"], {"gin-1", "gin-2"}),
        (["rum[1]", "4"], {"rum[1]", "4"}),
        (["--with-label", "gin", "--in-group", "mon"], {"gin-1"}),
        (["--with-label", ""], {"4"}),
        (["--all"], {"gin-1", "gin-2", "rum[1]", "4"}),
    ],
)
def test_chosen_recordings_are_relabelled(choice, changed, cli, lab):
    assert cli("label", lab, *choice, "--set", "=A1", "--json").json["changed"] == len(changed)
    assert {name for name, label in labels(lab).items() if label == "=A1"} == changed


def test_edits_are_undone_in_turn_and_one_that_changes_nothing_is_not_kept(cli, lab):
    first = labels(lab)
    cli("label", lab, "gin-1", "--set", "rum", "--set-group", "wed", "--target", "abv=40")
    cli("label", lab, "gin-2", "--exclude", "--reason", "lid was open")
    assert cli("label", lab, "gin-1", "--set", "rum", "--json").json["changed"] == 0
    relabelled = load_dataset(lab).recordings[0]
    assert (relabelled.group, relabelled.targets) == ("wed", {"abv": 40})
    assert labels(lab) == {"gin-1": "rum", "rum[1]": "rum", "4": None}
    assert "excluded (lid was open)" in cli("label", lab, "--history").stdout

    assert "lid was open" in cli("label", lab, "--undo").stdout
    assert labels(lab) == first | {"gin-1": "rum"}
    cli("label", lab, "--undo")
    assert labels(lab) == first
    assert "no edit to undo" in cli("label", lab, "--undo").error


def test_a_listing_is_edited_in_a_spreadsheet_and_applied(cli, lab, tmp_path):
    sheet = tmp_path / "labels.csv"
    cli("label", lab, "gin-1", "--set", "=A1")
    cli("label", lab, "-o", sheet)
    assert "exists" in cli("label", lab, "-o", sheet).error
    assert cli("label", lab, "--apply", sheet, "--json").json["changed"] == 0

    frame = pd.read_csv(sheet, dtype=str)
    assert frame["label"][0] == "'=A1"
    frame.loc[3, "label"], frame.loc[1, "excluded"] = "007", "TRUE"
    frame.to_csv(sheet, sep=";", index=False)
    assert cli("label", lab, "--apply", sheet, "--json").json["changed"] == 2
    assert labels(lab) == {"gin-1": "=A1", "rum[1]": "rum", "4": "007"}

    cli("label", lab, "--apply", save(sheet, "recording,label\ngin-1,柴油\n"))
    assert labels(lab)["gin-1"] == "柴油"
    assert (
        "does not hold: gin-9"
        in cli("label", lab, "--apply", save(sheet, "recording,label\ngin-9,a\n")).error
    )


def retype(sheet, row, **cells):
    frame = pd.read_csv(sheet, dtype=str)
    for column, text in cells.items():
        frame.loc[row, column] = text
    frame.to_csv(sheet, index=False)


def test_an_older_listing_changes_only_what_was_changed_in_it(cli, lab, tmp_path):
    sheet = tmp_path / "labels.csv"
    cli("label", lab, "gin-1", "--set", "mistake")
    cli("label", lab, "--undo")
    cli("label", lab, "gin-1", "--set", "sloe", "--target", "abv=26")
    cli("label", lab, "4", "--set", "hasty")
    cli("label", lab, "-o", sheet)
    assert set(pd.read_csv(sheet)["listed_after"]) == {"edits 2-3"}
    cli("label", lab, "--undo")
    cli("label", lab, "gin-1", "--target", "abv=30")
    cli("label", lab, "gin-2", "--exclude", "--reason", "leak")
    retype(sheet, 0, label="gin")  # Back to its first label, but on purpose.
    retype(sheet, 1, group="wed")

    applied = cli("label", lab, "--apply", sheet)
    assert "Kept the edits of 3 recordings (gin-1, gin-2, 4)" in applied.stderr
    first, second, _, fourth = DatasetFolder(lab).entries()
    assert (first.label, first.targets, fourth.label) == ("gin", {"abv": 30}, None)
    assert (second.group, second.excluded, second.reason) == ("wed", True, "leak")

    retype(sheet, 1, group="thu")
    assert cli("label", lab, "--apply", sheet, "--json").json["changed"] == 1
    cli("label", lab, "gin-2", "--set-group", "fri")
    assert "later edits of 1 recording (gin-2)" in cli("label", lab, "--apply", sheet).error
    assert cli("label", lab, "--apply", sheet, "--overwrite", "--json").json["changed"] == 3
    assert labels(lab) == {"gin-1": "gin", "gin-2": "gin", "rum[1]": "rum", "4": "hasty"}


def test_a_table_of_unknown_age_may_not_take_an_edit_back(cli, lab, tmp_path):
    sheet = save(tmp_path / "old.csv", "recording,label\ngin-1,gin\n4,rum\n")
    cli("label", lab, "gin-1", "--set", "sloe")
    assert "--overwrite" in cli("label", lab, "--apply", sheet).error
    assert labels(lab)["gin-1"] == "sloe"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "rum"], "or add --all"),
        (["gin-9", "--exclude"], "no recording named gin-9"),
        (["--with-label", "vodka"], "It has gin, rum"),
        (["rum*", "--in-group", "tue", "--exclude"], "No recording in"),
        (["gin-1", "--target", "abv"], "like co_ppm=35"),
        (["gin-1", "--reason", "leak"], "Add --exclude"),
        (["gin-1", "--set", "rum", "--undo"], "one thing at a time"),
        (["--from", "2025-03-04"], "keeps no dates"),
        (["--suggest", "3"], "pulled field logs"),
        (["--like", "gin-1"], "pulled field logs"),
    ],
)
def test_a_mistake_changes_nothing(arguments, message, cli, lab):
    assert message in cli("label", lab, *arguments).error
    assert not (lab / "edits").exists()


BOOT = pd.Timestamp("2025-03-14 08:00", tz="UTC")
CYCLE_S, EXPOSURE_S, CYCLES = 300, 90, 24
CO_PPM = np.random.default_rng(0).uniform(1, 80, CYCLES).round()


@pytest.fixture
def field(tmp_path):
    """A trip with a clock, whose responses follow CO_PPM, then one of three cycles without."""
    log = LogWriter()
    log.start()
    log.clock(0, int(BOOT.timestamp()))
    for index, ppm in enumerate(CO_PPM):
        trace = ([30_000] + [30_000 + int(50 * ppm)] * 11) * 6
        log.cycle((index + 1) * CYCLE_S, UNKNOWN if index in (5, 6, 7) else 0, trace)
    log.start()
    for index in range(3):
        log.cycle((index + 1) * CYCLE_S)
    return log.store(tmp_path / "field").path


def given(field):
    """What each record has been given, in the order of the log."""
    found = EditHistory(field).current()
    return [found.get(record) for record in FieldStore(field).records()["record"]]


def labelled(field):
    return [index for index, state in enumerate(given(field)) if state and state.get("label")]


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (["--from", "2025-03-14T08:10", "--until", "2025-03-14 08:20"], [1, 2, 3]),
        (
            ["--from", "2025-03-14T09:10", "--until", "2025-03-14T09:15", "--zone", "Europe/Rome"],
            [1, 2],
        ),
        (["--until", "2025-03-14T03:05-05:00"], [0]),
        (["--until", "2025-03-14"], list(range(CYCLES))),
        (["--verdict", "unknown"], [5, 6, 7]),
    ],
)
def test_field_records_are_labelled_by_time_or_verdict(choice, expected, cli, field):
    cli("label", field, *choice, "--set", "tunnel")
    assert labelled(field) == expected


def test_records_without_a_time_are_labelled_by_uptime_and_reach_training(cli, field):
    trip = FieldStore(field).records()["trip"].iloc[-1]
    cli("label", field, "--trip", trip, "--from", 600, "--until", 900, "--set", "garage")
    assert labelled(field) == [CYCLES + 1, CYCLES + 2]
    cli("label", field, "--trip", trip, "--from", 900, "--exclude")
    assert list(field_traces(FieldStore(field)).labels) == ["garage"]


def test_a_novel_episode_is_suggested_first_until_it_is_labelled(cli, field):
    first = cli("label", field, "--json").json["suggestions"][0]
    assert (first["novel"], len(first["records"])) == (True, 3)
    assert first["choose"] in cli("label", field).stdout
    cli("label", field, *first["choose"].split(), "--set", "tar")
    assert labelled(field) == [5, 6, 7]
    assert not any(
        s["novel"] for s in cli("label", field, "--suggest", 99, "--json").json["suggestions"]
    )


SOLVENT, DIESEL = (900, 300, 100, 50, 700, 20), (400, 500, 300, 100, 200, 20)


def smelled(log, uptime_s, pattern, strength=1, verdict=UNKNOWN):
    trace = [[30_000] + [30_000 + int(strength * step)] * 11 for step in pattern]
    log.cycle(uptime_s, verdict, np.ravel(trace).tolist())


@pytest.fixture
def mixed(tmp_path):
    """Solvent is 0, 2, 3, 5, 7 and 8. Diesel is 1, which was called unknown too, and 4."""
    log = LogWriter()
    log.start()
    for index, pattern in enumerate((SOLVENT, DIESEL, SOLVENT, SOLVENT, DIESEL, SOLVENT)):
        smelled(log, 300 * index, pattern, 1 + index / 4, 0 if index == 4 else UNKNOWN)
    log.ambient(1700)
    smelled(log, 1800, SOLVENT, 0.7)
    log.start()
    smelled(log, 300, SOLVENT, 0.3)
    return log.store(tmp_path / "field").path


def numbers(names):
    return [int(name.rpartition("-")[2]) for name in names]


@pytest.mark.parametrize("choice", [(), ("--verdict", "unknown")])
def test_an_episode_holds_alike_records_and_chooses_no_other(choice, cli, mixed):
    found = cli("label", mixed, *choice, "--suggest", 6, "--json").json["suggestions"]
    assert [numbers(each["records"]) for each in found] == [[2, 3], [1], [5], [0], [7], [8]]
    assert [each["smell"] for each in found] == [1, 2, 1, 1, 1, 1]
    assert numbers(found[0]["alike"]) == [0, 2, 3, 5, 7, 8]
    chosen = cli("label", mixed, *found[0]["choose"].split(), "--json").json["records"]
    assert [row["record"] for row in chosen] == found[0]["records"]


def test_a_smell_is_named_at_once_and_other_edits_stay(cli, mixed):
    cli("label", mixed, "*-3", "--set", "paint")
    cli("label", mixed, "*-7", "--exclude")
    advice = cli("label", mixed).stdout.splitlines()[-2].partition("nidor ")[2].split()[:-1]
    assert "--like" in advice
    for name in ("solvnet", "solvent"):
        cli(*advice, name)
    names = [state and state.get("label") for state in given(mixed)]
    assert [index for index, name in enumerate(names) if name == "solvent"] == [0, 2, 5, 8]
    assert names[3] == "paint"
    assert "no whole, sound cycle" in cli("label", mixed, "--like", "0000beef-6").error


@pytest.mark.parametrize(("beside", "smells"), [(2, 1), (3, 2)])
def test_a_few_records_beside_many_are_their_fringe(beside, smells, cli, tmp_path):
    log = LogWriter()
    log.start()
    gusty = np.add(SOLVENT, (0, 100, 0, 0, 0, 0))
    for index, pattern in enumerate([SOLVENT] * 8 + [gusty] * beside + [DIESEL]):
        smelled(log, 300 * index, pattern)
    field = log.store(tmp_path / "field").path
    found = cli("label", field, "--json").json["suggestions"]
    assert max(each["smell"] for each in found) == smells + 1
    for name in ("solvnet", "solvent"):
        cli("label", field, "--like", found[0]["like"], "--set", name)
    names = [state["label"] for state in given(field) if state]
    assert names == ["solvent"] * (10 if smells == 1 else 8)


def test_it_says_why_training_cannot_use_a_record(cli, tmp_path):
    log = LogWriter()
    log.start()
    for index, alarms in enumerate((0, CUT, CUT, DEAD_PUMP)):
        log.cycle(300 * index, UNKNOWN, ([30_000] + [31_000] * 11) * 6, alarms=alarms)
    field = log.store(tmp_path / "field").path
    why = "2 where the smell did not last the exposure, 1 with a fault or an alarm."
    for words, which in (((), "unknown"), (("--all", "--set", "tar"), "labelled")):
        warnings = cli("label", field, *words, "--json").json["warnings"]
        assert warnings == [f"Training cannot use 3 {which} records: {why}"]
    assert not cli("label", field, "--all", "--set", "", "--json").json["warnings"]


def test_a_log_of_ambient_air_alone_has_nothing_to_suggest(cli, tmp_path):
    log = LogWriter()
    log.start()
    log.ambient(60)
    assert "No unlabelled cycle" in cli("label", log.store(tmp_path / "field").path).stdout


def analyser(path, lag_s, step_s=1, hours_ahead=0):
    """A European instrument's log, which is down for the tenth cycle."""
    seconds = np.arange(0, (CYCLES + 2) * CYCLE_S, step_s)
    cycle, within_s = np.divmod(seconds - lag_s, CYCLE_S)
    exposed = (cycle >= 1) & (cycle <= CYCLES) & (within_s < EXPOSURE_S)
    ppm = np.where(
        exposed,
        CO_PPM[(cycle - 1) % CYCLES],
        np.random.default_rng(1).uniform(0, 99, CYCLES + 3)[cycle],
    )
    times = BOOT + pd.to_timedelta(seconds + 3600 * hours_ahead, "s")
    frame = pd.DataFrame(
        {
            "Datum": times.strftime("%d.%m.%Y %H:%M:%S"),
            "CO (ppm)": np.where(cycle == 10, -200, ppm),
            "T": 20.5,
        }
    )
    return save(path, frame.to_csv(sep=";", decimal=",", index=False))


@pytest.mark.parametrize("lag", ["40", "auto"])
def test_an_analyser_gives_targets_and_classes(lag, cli, field, tmp_path):
    log = analyser(tmp_path / "co.csv", lag_s=40, hours_ahead=1)
    classes = ("--classes", "CO:clean,20,,30,traffic")
    said = cli(
        "label", field, "--reference", log, "--lag", lag, "--zone", "+01:00", *classes, "--json"
    )
    assert said.json["lag_s"] == pytest.approx(40, abs=0 if lag == "40" else 2)
    assert "with no known time: 3 records" in said.stderr
    assert "with no reference value: 1 record" in said.stderr
    states = given(field)
    assert states[9] is None
    for ppm, state in zip(np.delete(CO_PPM, 9), filter(None, states), strict=True):
        assert state["targets"] == {"CO_ppm": pytest.approx(ppm, abs=0 if lag == "40" else 2)}
        ppm = state["targets"]["CO_ppm"]
        assert state.get("label") == ("clean" if ppm < 20 else None if ppm < 30 else "traffic")


def test_a_slow_analyser_is_read_between_its_samples(cli, field, tmp_path):
    log = save(tmp_path / "co.csv", "time,CO\n2025-03-14T08:00Z,0\n2025-03-14T09:00Z,3600\n")
    cli("label", field, "--reference", log)
    assert [state["targets"]["CO"] for state in given(field)[:2]] == [345, 645]
    assert given(field)[12] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--zone", "+09:00"], "covers none of the records"),
        (["--zone", "Atlantis"], "--zone Atlantis is not known"),
        (["--lag", "soon"], "--lag soon is not a lag"),
        (["--classes", "CO:low,9,mid,5,high"], "rising thresholds"),
        (["--classes", "NOx:low,9,high"], "no column NOx"),
    ],
)
def test_a_mistake_about_the_analyser_is_named(arguments, message, cli, field, tmp_path):
    log = analyser(tmp_path / "co.csv", lag_s=0, step_s=60)
    assert message in cli("label", field, "--reference", log, *arguments).error
    assert not EditHistory(field).current()

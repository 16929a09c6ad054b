"""No option of `import` is ignored: it changes the result, or is named in a message."""

from itertools import combinations

import pytest

from nidor import api
from nidor.core.errors import NidorError, Option
from tests.support.saved import SENSORS, cells, curves, save, text

ROWS = [row for take in range(2) for row in cells(curves(take, end=45), start_s=30 * take)]


def log(heading, time, marks=(), header=True):
    """Two exposures, with columns that only an option gives a meaning."""
    rows = [
        [time(i), *row[1:], f"{'PQ'[i // 70]}x", "ab"[22 <= i % 60 < 44], *(m(i) for _, m in marks)]
        for i, row in enumerate(ROWS)
    ]
    rows[50][1] = "1.111"
    for row in (70, 0):
        rows.insert(row, [f"Probe {'kiwi' if row else 'plum'}"])
    return text(rows, header and (heading, *SENSORS, "jar", "tap", *(name for name, _ in marks)))


def phase(i):
    return ("baseline", "exposure", "recovery")[(i % 60 >= 20) + (i % 60 >= 30)]


MARKS = [("recording", lambda i: f"r{i // 40}"), ("label", lambda i: "fig"), ("group", str)]
FILES = {
    "plain": log("time_s", lambda i: f"{i / 2}"),
    "dated": log("date", lambda i: f"2025-03-04 10:00:{i / 2:04.1f}"),
    "valve": log("time_s", lambda i: f"{i / 2}", [("valve", lambda i: "01"[phase(i)[0] == "e"])]),
    "marked": log("time_s", lambda i: f"{i / 2}", [("phase", phase), *MARKS[1:2]]),
    "named": log("time_s", lambda i: f"{i / 2}", MARKS[:2]),
    "headless": log("", str, header=None),
}
# Each differs from what any of the files says by itself.
OPTIONS = {
    "sensors": ["MQ3"],
    "rate": 5,
    "baseline": 3,
    "exposure": 8,
    "phases": ["a", "b"],
    "marker": "jar",
    "banner": "Probe",
    "cycle": 25,
    "pulses": True,
    "stream": True,
    "label": "lime",
    "label_from": "folder",
    "label_column": "tap",
    "group": "May",
    "group_column": "jar",
    "missing": ["1.111"],
    "sheet": "Run",
    "names": ["time_s", "A", "B", "C", "-", "-"],
    "time": ["MQ2"],
    "time_unit": "ms",
    "transpose": True,
    "unit": "mV",
}
# Other tests give these a file that they apply to.
ELSEWHERE = {"files", "output", "dry_run", "decimal", "encoding", "day_first", "year_first"}
CUTS = ("marker", "banner", "cycle", "pulses", "phases")
NAMES = ("label", "label_from", "label_column")
PAIRS = [*combinations(CUTS, 2), *combinations(NAMES, 2), ("group", "group_column")]
PAIRS += [("rate", "time_unit"), ("baseline", "pulses"), ("baseline", "exposure")]


def outcome(path, *names):
    """What would be stored and what is said, or None for a refusal."""
    options = {"unit": "volts"} | {name: OPTIONS[name] for name in names}
    try:
        result = api.import_([path], output=path.parent / "set", dry_run=True, **options)
    except NidorError:
        return None
    dataset = result.batch.dataset
    stored = [
        (r.label, r.group, r.onset, r.end, r.time_s.tobytes(), r.values.tobytes())
        for r in dataset.recordings
    ]
    return (dataset.sensors, stored), " ".join(result.warnings)


def is_heeded(name, given, without):
    return (
        given is None or without is None or given[0] != without[0] or is_named(name, given, without)
    )


def is_named(name, given, without):
    return given[1].count(f"{name}=") > without[1].count(f"{name}=")


def test_every_option_is_tried():
    assert {p.name for p in api.parameters(api.import_)} == OPTIONS.keys() | ELSEWHERE


@pytest.mark.parametrize("kind", FILES)
def test_no_option_is_ignored(kind, tmp_path):
    path = save(tmp_path / "pear.csv", FILES[kind])
    assert (without := outcome(path))
    assert [name for name in OPTIONS if not is_heeded(name, outcome(path, name), without)] == []


@pytest.mark.parametrize("pair", PAIRS, ids="+".join)
def test_no_option_silences_another(pair, tmp_path):
    path = save(tmp_path / "pear.csv", FILES["plain"])
    both = outcome(path, *pair)
    for name, other in (pair, pair[::-1]):
        assert is_heeded(name, both, outcome(path, other))


def test_a_stated_baseline_and_exposure_overrule_a_phase_column(tmp_path):
    path = save(tmp_path / "pear.csv", FILES["marked"])
    result = api.import_(
        [path], output=tmp_path / "set", unit="V", baseline=12, exposure=9, dry_run=True
    )
    assert [(r.baseline_s, r.exposure_s) for r in result.batch.new] == [(12, 9)] * 2
    assert any(f"{Option('baseline')} overrules column phase" in w for w in result.warnings)


def test_a_unit_that_a_heading_contradicts_is_refused(tmp_path):
    path = save(tmp_path / "a.csv", text(ROWS, ("time_s", *(f"{n} (V)" for n in SENSORS))))
    assert outcome(path)
    assert outcome(path, "unit") is None


def test_a_mistyped_sensor_renames_no_column(tmp_path):
    path = save(
        tmp_path / "a.csv",
        text([[str(i), *r[:2]] for i, r in enumerate(ROWS)], ("", "time_s", "MQ2")),
    )
    with pytest.raises(NidorError, match="no column MQ3"):
        api.import_([path], output=tmp_path / "set", unit="volts", sensors=["MQ3"])

"""A logger's file read whole, as unbroken air: nothing cuts it but its own interruptions."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np

from nidor import progress
from nidor.core.errors import NidorError, Option
from nidor.core.wording import counted
from nidor.data.columns import key_of
from nidor.data.importer import marks
from nidor.data.importer.assembly import adopt_roles, said_once
from nidor.data.importer.checks import MISSING, check_levels, faulty_rows
from nidor.data.importer.metadata import Metadata
from nidor.data.importer.options import ImportOptions
from nidor.data.importer.row_times import row_times, usual_step
from nidor.data.importer.runs import LONGEST_GAP_S, Run, runs_of
from nidor.data.importer.sensors import Readings, Sensors, choose_sensors
from nidor.data.recording import SIMULATED_PREFIX, Dataset, Unit
from nidor.data.table import Table, read_table

_CHECKED_ROWS = 1 << 17  # At a time, which bounds the memory.


@dataclass(frozen=True)
class Smell:
    label: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class AirLog:
    kind: Dataset  # Its sensors, unit and warnings, with no recordings.
    runs: list[Run]
    readings: Readings
    climate: Callable[[np.ndarray], tuple[float | None, float | None]]  # The mean over rows.
    smells: list[Smell] | None  # None if the log has no labels.
    zero: datetime | None  # When 0 s was on the log's clock, if that gives dates.

    @property
    def seconds(self) -> float:
        return float(sum(run.time_s[-1] - run.time_s[0] for run in self.runs))


def read_air_log(
    path: Path,
    options: ImportOptions,
    wanted: Collection[str],
    usual: Unit,
    classes: Collection[str],
) -> AirLog:
    """`wanted` names the sensors to read, `usual` stands in for an unstated unit, and a label
    that is one of `classes` is spelled as there."""
    if path.is_dir():
        cause = f"{path} is a folder, and {Option('stream', True)} reads one log."
        raise NidorError(cause, "Name the file, or leave out {}.", Option("stream", True))
    with progress.task("Reading the log"):
        text = [options.label_column] if options.label_column else []
        table = read_table(path, options.read, text=text, lean=True)
        adopt_roles(table, options)
        sensors = _sensors(table, options, wanted, usual)
        times, metadata = row_times(table, options), Metadata(table, sensors, options)
        notes = [*table.notes, *sensors.notes, *times.notes]
        notes += _open_silent_sensors(table, sensors, usual_step(times.seconds))
        readings, timed = sensors.take_from(table), np.flatnonzero(np.isfinite(times.seconds))
        rows = _sound_rows(table, sensors, readings, timed, notes)
        seconds, clock, zero = times.seconds[rows], times.clock, None
        if clock and times.columns and len(rows):
            # A clock counts from the first row, but a stopwatch or time_s stays as it is.
            first_s = 0 if key_of(clock.columns[0]) == "times" else seconds.min()
            if clock.dated or not table.is_numeric(clock.columns[0]):
                seconds = seconds - first_s
            zero = datetime(1970, 1, 1) + timedelta(seconds=first_s) if clock.dated else None
        if not (runs := list(runs_of(rows, seconds, notes))):
            raise NidorError(
                f"{table.source} has no run of rows with a time and every reading.",
                "Check {} and {}.",
                Option("time"),
                Option("missing"),
            )
    names = (marks.coded(table, name).words for name in table.with_role("recording", "group"))
    simulated = table.simulated or any(w.startswith(SIMULATED_PREFIX) for ws in names for w in ws)
    warnings = tuple(said_once((f"{table.source}: ", note) for note in notes))
    kind = Dataset(tuple(sensors.names), sensors.unit, (), simulated, warnings)
    smells = _smells(table, metadata.labels, runs, classes) if metadata.labels else None
    return AirLog(kind, runs, readings, metadata.climate, smells, zero)


def _sensors(table: Table, options: ImportOptions, wanted: Collection[str], usual: Unit) -> Sensors:
    """Only the wanted ones, so that a gap in another column costs no row."""
    if options.sensors or not all(map(table.find, wanted)):
        return choose_sensors([table], options, usual)
    return choose_sensors([table], ImportOptions(options.read, options.unit, [*wanted]), usual)


def _open_silent_sensors(table: Table, sensors: Sensors, step_s: float) -> Iterator[str]:
    """A sensor that stays silent while others read is dead, and must not end the log."""
    silent = {name: np.isnan(table.numbers(name)) for name in sensors.scales}
    logging = ~np.logical_and.reduce([*silent.values()])
    for name, scale in sensors.scales.items():
        edges = np.flatnonzero(np.diff(silent[name] & logging, prepend=False, append=False))
        spans = edges.reshape(-1, 2)
        if len(spans := spans[np.diff(spans)[:, 0] * step_s > LONGEST_GAP_S]):
            values = table.numbers(name).copy()
            for first, stop in spans.tolist():
                values[first:stop] = scale.open_circuit
            table.frame[name] = values
            line = table.frame.index[spans[0, 0]]
            yield f"{name} has no readings from line {line}, and counts as open while it has none."


def _sound_rows(
    table: Table, sensors: Sensors, readings: Readings, rows: np.ndarray, notes: list[str]
) -> np.ndarray:
    lines = table.frame.index.to_numpy()
    kept, lost = [], {"the time is not valid": len(lines) - len(rows), MISSING: 0}
    for part in np.array_split(rows, 1 + len(rows) // _CHECKED_ROWS):
        values, sound = readings(part), np.ones(len(part), bool)
        for fault, faulty in faulty_rows(values, sensors).items():
            lost[fault] = lost.get(fault, 0) + int(faulty.sum())
            sound &= ~faulty
        kept.append(part[sound])
        try:
            notes += check_levels(values[sound], lines[kept[-1]], sensors) if sound.any() else ()
        except NidorError as error:
            raise error.at(table.source) from None
    notes += [f"Left out {counted(n, 'row')} where {fault}." for fault, n in lost.items() if n]
    return np.concatenate(kept)


def _smells(
    table: Table, labels: marks.Coded, runs: list[Run], classes: Collection[str]
) -> list[Smell] | None:
    """Each stretch of one label that does not mean clean air; within exposures, if marked."""
    labels, spelling, smells = labels.filled(), {key_of(name): name for name in classes}, []
    words = [word if word in classes else spelling.get(key_of(word), word) for word in labels.words]
    is_smell = [not marks.is_clean_air(w) and (w != "0" or w in classes) for w in words]
    codes = np.where(np.array([*is_smell, False])[labels.codes], labels.codes, -1)
    for name in table.with_role("phase"):
        phases = marks.column_phases(marks.coded(table, name), name, ())
        if phases is not None:
            codes[phases != marks.EXPOSURE] = -1
            break
    for run in runs:
        own = codes[run.rows]
        for first, stop in pairwise([0, *np.flatnonzero(np.diff(own)) + 1, len(own)]):
            if own[first] >= 0:
                start_s, end_s = run.time_s[[first, min(stop, len(own) - 1)]].round(3).tolist()
                smells.append(Smell(words[own[first]], start_s, end_s))
    return smells if words else None

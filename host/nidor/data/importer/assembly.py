"""Making recordings of one table, and keeping account of how."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from nidor.core.errors import NidorError, Option
from nidor.core.wording import counted
from nidor.data.clock import Clock, read_clock
from nidor.data.columns import key_of, unit_of
from nidor.data.importer.checks import MISSING, check_levels, faulty_rows, jumps
from nidor.data.importer.marks import Coded, coded
from nidor.data.importer.metadata import Metadata
from nidor.data.importer.naming import stem_of
from nidor.data.importer.onset import find_onset
from nidor.data.importer.options import ImportOptions
from nidor.data.importer.overruling import overrule_format
from nidor.data.importer.row_times import RowTimes, row_times, spread_ties
from nidor.data.importer.segments import Segment, Segmenter
from nidor.data.importer.sensors import Sensors
from nidor.data.importer.stacked import unstack
from nidor.data.limits import MAX_PAUSE_S
from nidor.data.recording import SIMULATED_PREFIX, Recording
from nidor.data.table import Table

DETECTED = "the detected onset"
_FEWEST_ROWS = 3
_TOO_SHORT = "too short for a baseline and an exposure"


@dataclass
class Assembled:
    """The recordings of one table. A name is empty where the table gives none."""

    path: Path
    sheet: str | None
    sensors: Sensors
    notes: list[str]
    simulated: bool = False
    recordings: list[Recording] = field(default_factory=list)
    days: list[str | None] = field(default_factory=list)  # For each recording.
    banner_subjects: list[str] = field(default_factory=list)  # Likewise.
    without_onset: set[int] = field(default_factory=set)  # Those that show no response.
    sources: dict[str, str] = field(default_factory=dict)  # Of its time, cuts, phases and so on.
    unused_columns: dict[str, str] = field(default_factory=dict)  # With the reason.
    rows_left_out: Counter[str] = field(default_factory=Counter)  # By reason.

    @property
    def stem(self) -> str:
        return self.sheet or stem_of(self.path)


def adopt_roles(table: Table, options: ImportOptions) -> None:
    """Give columns the roles that the options or a known layout state."""
    if table.format:
        overrule_format(table, options)
    else:
        unstack(table)
    if all(map(table.find, ("Gas", "Set", "cA", "cB", "cC"))):
        _adopt_benchmark_columns(table)
    table.roles.update(dict.fromkeys(filter(None, map(table.find, options.sensors))))
    for name in options.read.time:
        table.roles[table.column(name)] = "time"
    if options.marker:
        table.roles[table.column(options.marker)] = "phase"
    if options.label_column:
        table.roles[table.column(options.label_column)] = "label"
    if options.group_column:
        table.roles[table.column(options.group_column)] = "group"
    _adopt_unnamed_text(table, options)


def _adopt_benchmark_columns(table: Table) -> None:
    """The benchmarks paper's synthetic data: three analytes, and signals and time without units."""
    names = {table.column(f"c{analyte}"): f"target_{analyte}" for analyte in "ABC"}
    table.frame = table.frame.rename(columns=names)
    table.roles = {names.get(n, n): "target" if n in names else r for n, r in table.roles.items()}
    table.simulated = True


def _adopt_unnamed_text(table: Table, options: ImportOptions) -> None:
    """Without a header, text is the recording table's first four columns, phases or a label."""
    texts = [n for n in table.unnamed if table.roles[n] is None and not table.is_numeric(n)]
    phased = [name for name in texts if "exposure" in map(key_of, coded(table, name).words)]
    table.roles.update(dict.fromkeys(phased, "phase"))
    if phased == ["column 4"] and "column 1" in texts:
        table.roles.update({"column 1": "recording", "column 2": "label", "column 3": "group"})
    elif len(rest := [n for n in texts if n not in phased]) == 1 and not options.label_column:
        table.roles[rest[0]] = "label"
    for name in table.with_role("label"):
        is_vague = name in table.unnamed or key_of(name) in ("name", "type")
        is_stated = name == table.find(options.label_column or "") or table.with_role("recording")
        if (
            is_vague
            and not is_stated
            and not table.is_numeric(name)
            and not _are_labels(coded(table, name))
        ):
            table.roles[name] = None


def _are_labels(column: Coded) -> bool:
    """A label stands for a while, or from the first row on. Notes come and go."""
    column = column.filled() if column.codes[0] >= 0 else column
    starts = np.append(0, column.changes())
    spans = np.diff(starts, append=len(column.codes))[column.codes[starts] >= 0]
    is_lasting = len(spans) and np.median(spans) >= _FEWEST_ROWS
    return bool(is_lasting) and not any(map(unit_of, column.words))


def assemble(table: Table, sensors: Sensors, options: ImportOptions) -> Assembled:
    times = row_times(table, options)
    if options.strict:
        _refuse_gaps(table, sensors, times)
    metadata = Metadata(table, sensors, options)
    segmenter = Segmenter(table, times, metadata, sensors, options)
    segments = segmenter.segments()
    calendar = _calendar(table, times, metadata, options)
    result = Assembled(
        table.path, table.sheet, sensors, [*table.notes, *sensors.notes, *times.notes]
    )
    for segment in segments:
        if recording := _recording(segment, segmenter, result):
            result.recordings.append(recording)
            result.banner_subjects.append(segment.banner.subject if segment.banner else "")
            result.days.append(calendar.day_of(segment.rows[0]) if calendar else None)

    names = (recording.name for recording in result.recordings)
    result.simulated = table.simulated or any(n.startswith(SIMULATED_PREFIX) for n in names)
    result.notes += metadata.notes
    result.sources = metadata.sources | {
        "unit": next((scale.source for scale in sensors.scales.values() if scale.source), ""),
        "time": times.description,
        "cut": segmenter.cut_by,
        "phases": _source_of_phases(segmenter),
    }
    used = {*sensors.scales, *times.columns, *metadata.columns, *segmenter.columns}
    result.unused_columns = {
        name: sensors.rejected.get(name)
        or role
        or ("not chosen" if table.is_numeric(name) else "text")
        for name, role in table.roles.items()
        if name not in used
    }
    untimed = int(np.isnan(times.seconds).sum())
    outside = len(times.seconds) - untimed - sum(len(segment.rows) for segment in segments)
    result.rows_left_out.update(
        {
            "broken or cut short": table.broken_rows,
            "no valid time": untimed,
            "outside any recording": outside,
        }
    )
    return result


def said_once(notes: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each note after its place, without those that differ only in their lines and counts."""
    alike: dict[str, list[str]] = {}
    for place, note in notes:
        kind = re.sub(r"[\d,]+ (line|cell|row)s?|\(\d+\)|^Line \d+|such as .*", "", note)
        alike.setdefault(kind, []).append(place + note)
    for first, *others in alike.values():
        yield f"{first} (Likewise {len(others):,} more.)" if others else first


def _source_of_phases(segmenter: Segmenter) -> str:
    if segmenter.options.baseline_s is None or segmenter.is_switched:
        return segmenter.phases_by or DETECTED
    return str(Option("baseline"))


def _refuse_gaps(table: Table, sensors: Sensors, times: RowTimes) -> None:
    columns = {name: table.numbers(name) for name in sensors.scales}
    for name, values in ({times.columns[0]: times.seconds} | columns).items():
        if (gaps := np.isnan(values)).any():
            causes = "".join(f" {note.rstrip('.')}." for note in table.notes if "missing" in note)
            raise NidorError(
                f"{table.source}, line {table.frame.index[np.argmax(gaps)]}: {name} is missing "
                f"(NaN, blank or not a valid number) in {counted(int(gaps.sum()), 'row')}.{causes}",
                "Correct it, or use `nidor import`, which leaves such rows out.",
            )


def _calendar(
    table: Table, times: RowTimes, metadata: Metadata, options: ImportOptions
) -> Clock | None:
    """The dates of the rows, which group recordings by day where no column groups them."""
    if metadata.sources["groups"] or options.group or options.strict:
        return None
    clock = times.clock
    if clock and not clock.dated and len(table.with_role("time")) > len(clock.columns):
        clock = read_clock(table, options.read)
    return clock if clock and clock.dated else None


def _recording(segment: Segment, segmenter: Segmenter, result: Assembled) -> Recording | None:
    """The recording in a segment, without its faulty rows; None if too little is left."""
    options, table = segmenter.options, segmenter.table
    rows, values = segment.rows, segmenter.readings(segment.rows)
    lines = table.frame.index.to_numpy()[rows]
    sound = _sound_rows(values, lines, options, result)
    seconds = segmenter.times.seconds[rows]
    if (leaps := np.abs(np.diff(seconds)) > MAX_PAUSE_S).any():
        raise NidorError(
            f"{table.source}, line {lines[leaps.argmax() + 1]}: the time leaps by over a year.",
            "Correct it, or remove the line.",
        )
    seconds = spread_ties(seconds)
    seconds = (seconds - seconds[:1]).round(6)
    if not sound.all():
        rows, seconds, values = rows[sound], seconds[sound], values[sound]

    onset = end = 0
    if len(rows) >= (2 if table.format else _FEWEST_ROWS) and seconds[-1] > seconds[0]:
        marked = segment.exposure and [int(sound[:row].sum()) for row in segment.exposure]
        onset, end = _phases(marked, seconds, values, segmenter, result)
    if onset >= end:
        if options.strict:
            raise NidorError(
                f"{table.source}: recording {segment.name} has too few readings at "
                f"different times ({len(rows)}).",
                "Complete it or remove it.",
            )
        result.rows_left_out[_TOO_SHORT] += len(rows)
        if len(rows) and segmenter.cut_by:
            result.notes.append(f"Line {lines[0]} starts a recording that is {_TOO_SHORT}.")
        return None
    if (lost := np.flatnonzero(sound)[onset] - onset) > max(onset, 1):
        result.notes.append(
            f"Line {lines[0]} starts a recording that loses {counted(lost, 'row')} before its "
            f"exposure, and keeps {counted(onset, 'row')} of baseline."
        )
    try:
        result.notes += check_levels(values, lines[sound], result.sensors)
    except NidorError as error:
        raise error.at(table.source) from None
    metadata = segmenter.metadata.of(rows, onset, end)
    return Recording(
        segment.name or "", time_s=seconds, values=values, onset=onset, end=end, **metadata
    )


def _sound_rows(
    values: np.ndarray, lines: np.ndarray, options: ImportOptions, result: Assembled
) -> np.ndarray:
    """Which rows to keep. A recording table keeps them all, and is only told of its faults."""
    sound = np.ones(len(values), bool)
    for fault, rows in faulty_rows(values, result.sensors).items():
        count = int(rows.sum())
        if fault != MISSING:
            fate = "Kept" if options.strict else "Left out"
            example = f"such as line {lines[np.argmax(rows)]}"
            result.notes.append(f"{fate} {counted(count, 'row')} where {fault}, {example}.")
        if fault == MISSING or not options.strict:
            sound &= ~rows
            result.rows_left_out[fault] += count
    return sound


def _phases(
    marked: Sequence[int] | None,
    seconds: np.ndarray,
    values: np.ndarray,
    segmenter: Segmenter,
    result: Assembled,
) -> tuple[int, int]:
    """The first row of the exposure, and the first after it: by options, marks or readings."""
    baseline_s, exposure_s = segmenter.options.baseline_s, segmenter.options.exposure_s
    onset, end = marked or (0, len(seconds))
    if baseline_s is not None and not segmenter.is_switched:
        onset = _row_at(seconds, baseline_s)
    elif not marked:
        steady = ~jumps(values).any(axis=0)
        if (found := find_onset(values[:, steady] if steady.any() else values)) is None:
            result.without_onset.add(len(result.recordings))
        onset = found or 0
    if onset >= end:
        return onset, end
    if exposure_s:
        start_s = seconds[onset] if marked or baseline_s is None else baseline_s
        end = _row_at(seconds, start_s + exposure_s)
    if marked and onset != marked[0]:
        result.notes.append(f"{Option('baseline')} overrules {segmenter.phases_by}.")
    return onset, end


def timed_phases(
    seconds: np.ndarray, baseline_s: float, exposure_s: float | None
) -> tuple[int, int]:
    """The onset and the end of the exposure, as rows, from their times."""
    end = _row_at(seconds, baseline_s + exposure_s) if exposure_s else len(seconds)
    return _row_at(seconds, baseline_s), end


def _row_at(seconds: np.ndarray, time_s: float) -> int:
    """The first row at or after `time_s`, allowing for the jitter of a logger's clock."""
    step_s = (seconds[-1] - seconds[0]) / len(seconds)
    return int(np.searchsorted(seconds, time_s - step_s / 4))

"""Reading a batch of users' files as one dataset."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nidor import progress
from nidor.core.errors import NidorError, Option
from nidor.core.wording import counted, some
from nidor.data.folder import DatasetFolder, clash_between, in_order
from nidor.data.formats.known import EmptyFile
from nidor.data.importer.assembly import (
    DETECTED,
    Assembled,
    adopt_roles,
    assemble,
    said_once,
    timed_phases,
)
from nidor.data.importer.attribution import attribute
from nidor.data.importer.duplicates import new_and_retimed
from nidor.data.importer.finding import find_files
from nidor.data.importer.onset import find_pulses
from nidor.data.importer.options import ImportOptions
from nidor.data.importer.sensors import choose_sensors
from nidor.data.recording import Dataset, Recording, Unit
from nidor.data.table import Table, read_tables

# For each recording with an onset, this many may move as much without one before none is
# believed. Published logs with no clean air have 0.8 or more, and those with it have none.
_MOST_WITHOUT = 0.5
APART = 0.05  # Of a recording's length, from the usual onset.
MOST_APART = 0.3  # Of the recordings, if they are to share a protocol.


@dataclass(frozen=True)
class Batch:
    """What the files hold, and how that was decided."""

    dataset: Dataset  # Without copies, and labelled as the folder has them or will.
    new: list[Recording]  # Those of its recordings that the folder does not have yet.
    retimed: dict[str, Recording]  # Those that it has under other times or phases, by its ids.
    files: int
    read: int  # Recordings, copies too.
    sources: dict[str, list[str]]  # Of the unit, the time, the cuts, the phases and so on.
    unused_columns: dict[str, str]  # With the reason.
    rows_left_out: dict[str, int]  # By reason.


def read_files(paths: Sequence[Path], options: ImportOptions, folder: DatasetFolder) -> Batch:
    """Read everything, to see what `folder` would gain. Nothing is written."""
    held = folder.description() if folder.exists else None
    files = find_files(paths)
    every, empty = _assembled(files, options, held.unit if held else None)
    if not (tables := [table for table in every if table.recordings]):
        raise _nothing_found(every[0])
    attribute(tables, options)
    warnings = [*_merged_notes(every), *_settle_onsets(tables, options)]
    warnings += _curve_warnings(tables, options)
    if empty:
        warnings.append(
            f"Skipped {counted(len(empty), 'file')} with no readings: {some(empty, 3)}."
        )
    kind = _align(tables, held.sensors if held else ())
    folder.check(kind.sensors, kind.unit, kind.simulated)
    distinct, new, retimed = new_and_retimed(tables, kind.sensors, folder, warnings)
    if retimed and not options.states_timing:
        warnings.append(
            f"{folder.path} keeps the times and phases that it has for "
            f"{counted(len(retimed), 'recording')}. {Option('baseline')} or {Option('rate')} "
            "changes them."
        )
        retimed = {}
    return Batch(
        replace(kind, recordings=distinct, warnings=tuple(warnings)),
        new,
        retimed,
        len(files),
        sum(len(table.recordings) for table in tables),
        {
            key: list(dict.fromkeys(table.sources[key] for table in tables if table.sources[key]))
            for key in tables[0].sources
        },
        {name: why for table in every for name, why in table.unused_columns.items()},
        dict(sum((table.rows_left_out for table in every), Counter())),
    )


def _assembled(
    files: list[Path], options: ImportOptions, usual: Unit | None
) -> tuple[list[Assembled], list[Path]]:
    """The files' tables, and the files that are empty."""
    empty: list[Path] = []
    text = list(filter(None, (options.label_column, options.group_column)))
    alike: dict[tuple, dict[int, Table]] = {}
    order, read = 0, replace(options.read, unit=options.unit or usual)
    for path in progress.track(files, f"Reading {counted(len(files), 'file')}"):
        try:
            found = read_tables(path, read, text=text, lean=True)
        except EmptyFile:
            empty.append(path)
            if len(empty) == len(files):
                raise
            continue
        for table in found:
            adopt_roles(table, options)
            alike.setdefault((*table.roles.items(), *table.units.items()), {})[order] = table
            order += 1
    done: dict[int, Assembled] = {}
    for tables in alike.values():
        sensors = choose_sensors(list(tables.values()), options, usual)
        for order in list(tables):  # Each table is let go as soon as its recordings exist.
            done[order] = assemble(tables.pop(order), sensors, options)
    return [done[order] for order in sorted(done)], empty


def _losses(table: Assembled) -> str:
    return "; ".join(f"{counted(n, 'row')}: {why}" for why, n in (+table.rows_left_out).items())


def _nothing_found(table: Assembled) -> NidorError:
    return NidorError(
        f"{table.path} holds no usable recording ({_losses(table)}). Its time was read from "
        f"{table.sources['time']}.",
        "Check {}, {}, {} and {}.",
        Option("baseline"),
        Option("rate"),
        Option("time_unit"),
        Option("sensors"),
    )


def _merged_notes(tables: list[Assembled]) -> Iterator[str]:
    notes = [(f"{table.path}: ", note) for table in tables for note in table.notes]
    for table in tables:
        if table.rows_left_out.total() > sum(len(r.time_s) for r in table.recordings):
            lost = "Most of it is left out" if table.recordings else "It holds no usable recording"
            notes.append((f"{table.path}: ", f"{lost} ({_losses(table)})."))
    return said_once(notes)


def _settle_onsets(tables: list[Assembled], options: ImportOptions) -> Iterator[str]:
    """Judge the detected onsets together, since the recordings follow one protocol."""
    places = [
        (t, i) for t in tables if t.sources["phases"] == DETECTED for i in range(len(t.recordings))
    ]
    if not places:
        return
    recordings = [table.recordings[index] for table, index in places]
    onsets_s = np.array([r.baseline_s if r.onset else 0 for r in recordings])
    sizes = np.array([_response_size(recording) for recording in recordings])
    unclear = np.array([index in table.without_onset for table, index in places])
    found = onsets_s > 0
    weak = sizes < np.median(sizes[found] if found.any() else sizes) / 2
    if not found.any() or np.sum(~found & ~weak) > max(1, _MOST_WITHOUT * found.sum()):
        usual_s, unclear = 0.0, found  # What looked like onsets are bends in a drift.
    else:
        usual_s = float(np.median(onsets_s[found]))
        apart = np.abs(onsets_s - usual_s) > [APART * r.time_s[-1] for r in recordings]
        unclear |= apart & weak & (np.mean(apart[found]) < MOST_APART)
        yield (
            f"Onsets were detected from the readings. Check the curves; {Option('baseline')} sets "
            "them instead."
        )
    for position in np.flatnonzero(unclear):
        (table, index), recording = places[position], recordings[position]
        onset, end = timed_phases(recording.time_s, usual_s, options.exposure_s)
        if onset < end:
            table.recordings[index] = replace(recording, onset=onset, end=end)
    if usual_s and (names := [recordings[position].name for position in np.flatnonzero(unclear)]):
        yield (
            f"No clear onset shows in {counted(len(names), 'recording')} ({some(names, 3)}), "
            f"so the baseline is taken as the others' {float(f'{usual_s:.3g}'):,g} s."
        )


def _response_size(recording: Recording) -> float:
    values = np.sort(recording.values[:: 1 + len(recording.values) // 50], axis=0)
    low, high = values[len(values) // 10], values[-1 - len(values) // 10]
    return float(np.mean((high - low) / np.maximum(np.abs(high), 1e-30)))


def _curve_warnings(tables: list[Assembled], options: ImportOptions) -> Iterator[str]:
    """What the user should look for in the curves."""
    recordings = [recording for table in tables for recording in table.recordings]
    if bare := [recording.name for recording in recordings if not recording.onset]:
        yield (
            f"No clean air comes before the smell in {counted(len(bare), 'recording')} "
            f"({some(bare, 3)}), so no baseline is stored. Where most have none, they train a "
            f"steady model. If there is clean air, state it with {Option('baseline')}."
        )
    for phase, stated_s in (("baseline", options.baseline_s), ("exposure", options.exposure_s)):
        lengths = ((r, getattr(r, f"{phase}_s") + 2 * r.step_s) for r in recordings if stated_s)
        if short := [recording.name for recording, most_s in lengths if most_s < stated_s]:
            yield (
                f"Less than {Option(phase, f'{stated_s:g}')} was recorded in "
                f"{counted(len(short), 'recording')} ({some(short, 3)})."
            )
    for table in [table for table in tables if not table.sources["cut"]][:3]:
        if (pulses := len(find_pulses(table.recordings[0].values))) >= 3:
            yield (
                f"{table.path} is taken as one recording, but it rises and falls {pulses} "
                f"times. To cut it, add {Option('cycle')}, {Option('marker')}, "
                f"{Option('banner')}, {Option('pulses', True)} or {Option('stream', True)}."
            )


def _align(tables: list[Assembled], held: tuple[str, ...]) -> Dataset:
    """Put every table's columns in one order, and return what kind of dataset they make.

    Files without a header take their sensors' names from the other files, or from the folder.
    """
    first = next((table for table in tables if table.sensors.named), tables[0])
    adopted = not first.sensors.named and len(held) == len(first.sensors.names)
    names = held if adopted else tuple(first.sensors.names)
    kind = Dataset(names, first.sensors.unit, (), first.simulated)
    for table in tables:
        own = table.sensors
        own_names = names if not own.named and len(own.names) == len(names) else tuple(own.names)
        part = Dataset(own_names, own.unit, table.recordings, table.simulated)
        if clash := clash_between(kind, part):
            raise NidorError(
                f"{table.path} does not match {first.path}, which has {clash}.",
                "Import it apart, or choose the columns with {} or {}.",
                Option("sensors"),
                Option("names"),
            )
        table.recordings = list(in_order(part, names))
    return kind

"""The changes that a user asks for, on the command line or in an edited listing."""

import math
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from nidor.core.errors import NidorError, Option
from nidor.core.wording import some
from nidor.data.edits import Change
from nidor.data.folder import DatasetFolder
from nidor.data.importer.assembly import timed_phases
from nidor.data.reader.cells import parse_number, tidy
from nidor.data.table import ReadOptions, read_list
from nidor.field.labelling.book import STAMP, LabelBook

_YES = {"true", "yes", "y", "x", "1", "wahr", "vrai", "verdadero"}


def stated_change(
    label: str | None, group: str | None, targets: Sequence[str], excluded: bool | None, reason: str
) -> Change:
    """An empty label or group takes the present one away."""
    change = Change()
    if label is not None:
        change["label"] = tidy(label) or None
    if group is not None:
        change["group"] = tidy(group) or None
    if targets:
        change["targets"] = dict(map(_target, targets))
    if excluded is not None:
        change.update({"excluded": excluded, "reason": reason if excluded else ""})
    elif reason:
        raise NidorError(
            f"{Option('reason')} says why something is excluded.",
            "Add {}.",
            Option("exclude", True),
        )
    return change


def _target(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    amount = parse_number(value.strip(), ".")
    if not name.strip() or amount is None or not math.isfinite(amount):
        raise NidorError(
            f"{Option('target', text)} is not a name and a number.", "Write it like co_ppm=35."
        )
    return name.strip().removeprefix("target_"), amount


def moved_onsets(book: LabelBook, keys: Container[str], onset_s: float) -> dict[str, Change]:
    """The recordings' timing with the onset that long after their first reading, if it is new.

    An exposure that a recovery follows keeps its length, as far as the recording goes.
    """
    if book.is_field:
        cause = "A field record holds no readings to cut again."
        raise NidorError(cause, "Leave out {}.", Option("onset"))
    folder, changes = DatasetFolder(book.path), {}
    imported = {entry.id: entry for entry in folder.entries({})}
    for entry, recording in folder.read(e for e in folder.entries() if e.id in keys):
        seconds, first = recording.time_s - recording.time_s[0], imported[entry.id]
        onset = timed_phases(seconds, onset_s, None)[0]
        if onset > entry.rows - 2:
            cause = f"{entry.name} ends after {seconds[-1]:g} s, so no smell would be left."
            raise NidorError(cause, "Give an earlier {}.", Option("onset"))
        if onset != entry.onset:
            end = onset + first.end - first.onset if first.end < entry.rows else entry.rows
            moved = replace(recording, onset=onset, end=min(end, entry.rows))
            changes[entry.id] = Change(
                onset=onset, end=moved.end, baseline_s=moved.baseline_s, exposure_s=moved.exposure_s
            )
    return changes


def describe(change: Change) -> str:
    parts = [
        f"{key} {value or 'removed'}" for key, value in change.items() if key in ("label", "group")
    ]
    parts += [f"target_{name} {amount:g}" for name, amount in change.get("targets", {}).items()]
    if "excluded" in change:
        reason = f" ({change['reason']})" if change.get("reason") else ""
        parts.append(f"excluded{reason}" if change["excluded"] else "included")
    return ", ".join(parts)


def changes_in_table(
    book: LabelBook, path: Path, options: ReadOptions
) -> tuple[dict[str, Change], dict[str, str]]:
    """Read a listing that was edited in a spreadsheet: each row's change, and its stamp if any.

    Columns that it lacks stay as they are.
    """
    table = read_list(path, options, text=(book.noun, "excluded", "reason", STAMP))
    if table.remarks or table.broken_rows:
        raise NidorError(
            f"{path} is not a clean table. {table.notes[0].rstrip('.')}.", "Correct that line."
        )
    names = table.frame[table.column(book.noun)].dropna()
    ids = dict(zip(book.items["name"], book.items.index, strict=True))
    if unknown := [name for name in names if name not in ids]:
        raise NidorError(
            f"{path} names what {book.path} does not hold: {some(unknown)}.", "Remove those rows."
        )
    if len(twice := names[names.duplicated()]):
        raise NidorError(
            f"{path}, line {twice.index[0]}: {twice.iloc[0]} is listed twice.", "Keep one row."
        )
    columns = {
        key: name for key in ("label", "group", "excluded", "reason") if (name := table.find(key))
    }
    targets = {name: table.numbers(name) for name in table.with_role("target")}
    if not columns and not targets:
        raise NidorError(f"{path} has nothing to apply.", "Add a column label, group or excluded.")
    changes, stamps = {}, {}
    for row in table.frame.loc[names.index].to_dict("records"):
        cells = {key: "" if pd.isna(row[name]) else row[name] for key, name in columns.items()}
        excluded = cells["excluded"].lower() in _YES if "excluded" in cells else None
        reason = cells.get("reason", "") if excluded else ""
        change = stated_change(cells.get("label"), cells.get("group"), (), excluded, reason)
        change["targets"] = {n[len("target_") :]: row[n] for n in targets if pd.notna(row[n])}
        changes[ids[row[names.name]]] = change
        if isinstance(stamp := row.get(STAMP), str) and stamp.startswith("edits "):
            stamps[ids[row[names.name]]] = stamp
    return changes, stamps

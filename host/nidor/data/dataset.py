"""Loading DATA: a dataset folder or a recording table."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from nidor.core.errors import NidorError, Option
from nidor.core.wording import counted, some
from nidor.data.folder import DatasetFolder
from nidor.data.importer.assembly import adopt_roles, assemble, said_once
from nidor.data.importer.marks import coded
from nidor.data.importer.options import ImportOptions
from nidor.data.importer.sensors import Sensors, choose_sensors, stated_scale
from nidor.data.recording import Dataset, unique_names
from nidor.data.table import ReadOptions, Table, read_table

# The commands that take DATA lack these options.
_IMPORT_ONLY = (
    *map(Option, ("time", "time_unit", "rate", "sensors", "names")),
    Option("day_first", True),
    Option("year_first", True),
)
_SEE_IMPORT = "`nidor import` has that option."


class NotRecordings(NidorError):
    """A table lacks the columns that mark recordings."""


def load_dataset(
    path: Path | str,
    unit: str | None = None,
    *,
    labelled: bool = False,
    options: ReadOptions | None = None,
) -> Dataset:
    """Load recordings. With `labelled`, those that have no label are left out."""
    path = Path(path)
    stated = stated_scale(unit).unit if unit else None
    if path.is_dir():
        dataset = DatasetFolder(path).load()
        if stated not in (None, dataset.unit):
            raise NidorError(
                f"{path} holds {dataset.unit}, not {unit}.", "Leave out {}.", Option("unit")
            )
    else:
        options = replace(options or ReadOptions(), unit=unit)
        strict = ImportOptions(options, unit, strict=True)
        try:
            dataset = _from_table(read_table(path, options, lean=True), strict, labelled)
        except NidorError as error:
            if not _needs_import(error.remedy):
                raise
            cause, remedy, *fillers = error.args
            raise NidorError(cause, f"{remedy} {_SEE_IMPORT}", *fillers) from None
    if not dataset.recordings:
        raise NidorError(f"{path} has no recordings to use.", "Add some with `nidor import`.")
    return _labelled(dataset, path) if labelled else dataset


def _needs_import(advice: str) -> bool:
    return "nidor import" not in advice and any(str(option) in advice for option in _IMPORT_ONLY)


def _labelled(dataset: Dataset, path: Path) -> Dataset:
    kept = [recording for recording in dataset.recordings if recording.label is not None]
    if not kept:
        raise NidorError(
            f"No recording in {path} has a label.",
            "Fill in a table's label column, or label a dataset folder with `nidor label`.",
        )
    if left_out := len(dataset.recordings) - len(kept):
        warning = f"{path}: left out {counted(left_out, 'recording')} with no label."
        return replace(dataset, recordings=kept, warnings=(*dataset.warnings, warning))
    return dataset


def _from_table(table: Table, options: ImportOptions, labelled: bool) -> Dataset:
    adopt_roles(table, options)
    needed = {"recording": "recording", "phase": "phase", "time": "time_s", "label": "label"}
    roles = set(table.roles.values()) | (set() if labelled else {"label"})
    if missing := [name for role, name in needed.items() if role not in roles]:
        raise NotRecordings(
            f"{table.source} has no column {' or '.join(missing)}; its columns are "
            f"{some(table.frame, 12)}.",
            "Add what is missing, or make a dataset of the file with `nidor import`, which reads "
            "other layouts.",
        )
    sensors = choose_sensors([table], options, None)
    if not labelled:
        _open_silent_sensors(table, sensors)
    found = assemble(table, sensors, options)
    notes = found.notes
    if found.unused_columns:
        unused = (f"{name} ({reason})" for name, reason in found.unused_columns.items())
        notes.append(f"Not taken as sensors: {some(unused, 12)}.")
    names = unique_names(recording.name for recording in found.recordings)
    recordings = [replace(r, name=name) for r, name in zip(found.recordings, names, strict=True)]
    notes = [f"{note} {_SEE_IMPORT}" if _needs_import(note) else note for note in notes]
    warnings = tuple(said_once((f"{table.source}: ", note) for note in notes))
    return Dataset(tuple(sensors.names), sensors.unit, recordings, found.simulated, warnings)


def _open_silent_sensors(table: Table, sensors: Sensors) -> None:
    """A sensor that is missing from most of a recording is dead there, and a verdict says so."""
    owner = coded(table, table.with_role("recording")[0]).filled().codes
    for name, scale in sensors.scales.items():
        values = table.numbers(name)
        if not (gaps := np.isnan(values)).any():
            continue
        index = owner.astype(np.intp) + 1
        silent = np.bincount(index, gaps) > np.bincount(index) / 2
        if silent.any():
            table.frame[name] = np.where(
                silent[index], values.dtype.type(scale.open_circuit), values
            )
            count = counted(int(silent.sum()), "recording")
            table.notes.append(
                f"{name} has no readings (NaN) in {count}, and counts as open there."
            )

"""Which columns of a table are gas sensors, and in what unit."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from nidor.core.errors import NidorError, Option
from nidor.core.wording import some
from nidor.data.columns import unit_of, words_of
from nidor.data.importer.non_sensors import non_sensors
from nidor.data.importer.options import ImportOptions
from nidor.data.recording import Unit
from nidor.data.roles import is_gas_sensor, names_a_part
from nidor.data.table import Table

# Features are ratios to the baseline, so any resistance will do for a ratio's own R0.
_NOMINAL_R0_OHM = 100_000.0
_OPEN_OHM = 1e10
_JUDGED_TABLES = 60
_RAW_WORDS = {"raw", "adc", "analog", "count", "counts"}

Readings = Callable[[np.ndarray], np.ndarray]  # From rows of a table, to rows x sensors.


@dataclass(frozen=True)
class Scale:
    """How a file's numbers become a dataset's: `factor` x number, or `factor` / number."""

    unit: Unit
    factor: float = 1.0
    source: str = ""  # The file's unit, if it is another.
    inverse: bool = False

    @property
    def open_circuit(self) -> float:
        """The number that a sensor with a broken wire would give."""
        if self.unit != "ohms":
            return 0.0
        return self.factor / _OPEN_OHM if self.inverse else _OPEN_OHM / self.factor

    def apply(self, values: np.ndarray) -> np.ndarray:
        if self.factor == 1:
            return values
        with np.errstate(divide="ignore", over="ignore"):
            wide = values.astype(np.float64)
            return (self.factor / wide if self.inverse else self.factor * wide).astype(np.float32)


SCALES = {
    "V": Scale("volts"),
    "mV": Scale("volts", 1e-3, "mV"),
    "uV": Scale("volts", 1e-6, "uV"),
    "ohm": Scale("ohms"),
    "kohm": Scale("ohms", 1e3, "kohm"),
    "Mohm": Scale("ohms", 1e6, "Mohm"),
    "R/R0": Scale("ohms", _NOMINAL_R0_OHM, "R/R0"),
    "G/G0": Scale("ohms", _NOMINAL_R0_OHM, "G/G0", inverse=True),
    "mS": Scale("ohms", 1e3, "mS", inverse=True),
    "uS": Scale("ohms", 1e6, "uS", inverse=True),
    "nS": Scale("ohms", 1e9, "nS", inverse=True),
    "counts": Scale("counts"),
}


@dataclass
class Sensors:
    unit: Unit
    scales: dict[str, Scale]  # By column.
    names: list[str]
    named: bool  # False if the names are only s1, s2 and so on.
    rejected: dict[str, str] = field(default_factory=dict)  # Other columns of numbers, and why not.
    notes: list[str] = field(default_factory=list)
    unit_is_assumed: bool = False  # Neither the file nor the user states it.

    def take_from(self, table: Table) -> Readings:
        """Move the sensors' columns out of `table`, one by one.

        A run of rows is a view of them, so most of a file is never in memory twice.
        """
        values = np.empty((len(table.frame), len(self.scales)), np.float32, order="F")
        for column, (name, scale) in zip(values.T, self.scales.items(), strict=True):
            column[:] = scale.apply(table.numbers(name))
            del table.frame[name]

        def readings(rows: np.ndarray) -> np.ndarray:
            is_run = len(rows) and np.all(np.diff(rows) == 1)
            return values[slice(rows[0], rows[-1] + 1) if is_run else rows]

        return readings


def choose_sensors(tables: Sequence[Table], options: ImportOptions, usual: Unit | None) -> Sensors:
    """Decide once for tables with the same columns. `usual` stands in for an unstated unit."""
    table = tables[0]
    columns = [name for name in table.with_role(None) if table.is_numeric(name)]
    is_headless = bool(columns) and set(columns) <= set(table.unnamed)
    naming = is_headless and not any(map(table.find, options.sensors))
    chosen = [] if naming else [table.column(name) for name in options.sensors]
    _check_layout(table, chosen or columns, options)
    rejected: dict[str, str] = {}
    if not chosen and len(columns) != len(options.sensors):
        judged = tables[:: 1 + len(tables) // _JUDGED_TABLES]
        rejected = non_sensors(judged, columns, options, options.unit or usual)
        kept = [name for name in columns if name not in rejected]
        rejected |= _other_units(table, kept, options)
    if not (columns := chosen or [name for name in columns if name not in rejected]):
        raise NidorError(
            f"{table.source} has no sensor column among {some(table.frame, 20)}.",
            "Give a column of numbers for each sensor, or name them with {}.",
            Option("sensors"),
        )
    scales = _scales(table, columns, options, usual)
    named = not set(columns) <= set(table.unnamed)
    names = columns if named else [f"s{number}" for number in range(1, len(columns) + 1)]
    if naming and options.sensors:
        if len(options.sensors) != len(columns):
            raise NidorError(
                f"{Option('sensors')} has {len(options.sensors)} names, but {table.source} has no "
                f"header and {len(columns)} columns that look like sensors.",
                "Name every column with {}.",
                Option("names"),
            )
        names, named = list(options.sensors), True
    notes = [] if chosen else list(_cautions(table, columns))
    if lost := [f"{n} ({why})" for n, why in rejected.items() if is_gas_sensor(n) and n.isalnum()]:
        notes.append(f"Left out, though named as a sensor: {some(lost)}.")
    assumed = not options.unit and table.units.get(columns[0]) not in SCALES
    return Sensors(scales[columns[0]].unit, scales, names, named, rejected, notes, assumed)


def _check_layout(table: Table, columns: list[str], options: ImportOptions) -> None:
    if options.read.transpose is None and _lies_sideways(table, columns):
        raise NidorError(
            f"{table.source} seems to have a row for each sensor: {len(table.frame)} rows of "
            f"{len(columns)} numbers.",
            "Add {} if it has, and {} if not.",
            Option("transpose", True),
            Option("transpose", False),
        )
    headings = Counter(name.partition(" (column ")[0] for name in columns)
    if len(headings) > 1 and min(headings.values()) > 1:
        raise NidorError(
            f"{table.source} has {some(headings)} more than once, as if recordings lay side by "
            "side.",
            "Give each a sheet or a file, or head every column with {}.",
            Option("names"),
        )


def _lies_sideways(table: Table, columns: list[str]) -> bool:
    """One sensor's readings are more alike than two sensors' are."""
    if not 1 < len(table.frame) < len(columns) or table.format or table.with_role("recording"):
        return False
    values = np.nan_to_num(np.column_stack([table.numbers(name) for name in columns]))
    down, along = (np.median(np.abs(np.diff(values, axis=axis))) for axis in (0, 1))
    return bool(along < down) and not all(map(is_gas_sensor, columns))


def _cautions(table: Table, columns: list[str]) -> Iterator[str]:
    """Where the choice of sensors may be wrong."""
    if columns[0] in table.unnamed:
        numbers = some((name.removeprefix("column ") for name in columns), 24)
        yield (
            f"With no header, these columns are taken as sensors: {numbers}. If not, add "
            f"{Option('names')}."
        )
    # A laboratory's result beside the sensors would give the label away in training.
    others = [name for name in columns if not names_a_part(name)]
    if 0 < len(others) <= len(columns) / 4:
        yield (
            f"Taken as a sensor, though not named like the others: {some(others)}. If that is "
            f"wrong, list the sensors with {Option('sensors')}."
        )


def stated_scale(unit: str) -> Scale:
    if (known := unit_of(unit)) not in SCALES:
        raise NidorError(
            f"{Option('unit', unit)} is not known.",
            "Use volts, ohms or counts, or mV, kohms, Mohms, uS, R/R0 or G/G0, which are "
            "converted.",
        )
    return SCALES[known]


def _units(table: Table, columns: list[str]) -> dict[str, str | None]:
    """Each column's unit. Beside `MQ2_volts`, `MQ2_raw` is in counts; alone, it is in any unit."""
    units: dict[str, str | None] = {}
    has_scale = bool(SCALES.keys() & set(table.units.values()))
    for name in columns:
        words = set(words_of(name))
        raw = "counts" if has_scale and words & _RAW_WORDS else None
        units[name] = table.units.get(name) or min(words & {"ppm", "ppb"}, default=raw)
    return units


def _other_units(table: Table, columns: list[str], options: ImportOptions) -> dict[str, str]:
    """Where the headings differ in their kind of unit, those in another kind are no sensors."""
    units = _units(table, columns)
    kinds = {name: SCALES[unit].unit if unit in SCALES else unit for name, unit in units.items()}
    counts = Counter(kinds.values())
    wanted = stated_scale(options.unit).unit if options.unit else None
    readable = counts.keys() & get_args(Unit)
    main = {wanted} if wanted in readable else set(readable)
    # With no unit of its own, a sensor has the stated one.
    plain = [name for name in columns if not kinds[name]]
    if options.strict or 2 * len(plain) >= len(columns) or any(map(is_gas_sensor, plain)):
        main |= {None} if plain else set()
    main = main or {kind for kind, _ in counts.most_common(1)}
    return {
        name: f"in {units[name]}" if kind else "no unit"
        for name, kind in kinds.items()
        if kind not in main
    }


def _scales(
    table: Table, columns: list[str], options: ImportOptions, usual: Unit | None
) -> dict[str, Scale]:
    given = stated_scale(options.unit) if options.unit else None
    stated = _units(table, columns)
    own = {name: SCALES[unit] for name, unit in stated.items() if unit in SCALES}
    for name, scale in own.items():
        # Volts agree with a heading in mV, but mV do not agree with one in volts.
        if given and given not in (scale, Scale(scale.unit)):
            raise NidorError(
                f"{table.source} gives {name} in {stated[name]}, but {Option('unit')} says "
                f"{options.unit}.",
                "Leave out {} or correct it, or choose the columns with {}.",
                Option("unit"),
                Option("sensors"),
            )
    if own and not given and (len(own) < len(columns) or len({s.unit for s in own.values()}) > 1):
        examples = {unit or "no stated unit": name for name, unit in reversed(stated.items())}
        listed = some(f"{name} in {unit}" for unit, name in reversed(examples.items()))
        raise NidorError(
            f"{table.source}: the columns have different units, such as {listed}.",
            "Choose with {} or {}.",
            Option("unit"),
            Option("sensors"),
        )
    usual = usual or ("counts" if table.simulated else None)
    if not (default := given or next(iter(own.values()), None) or (usual and Scale(usual))):
        raise NidorError(
            f"{table.source} does not state the unit of its readings.",
            "Add {}, {} or {}.",
            Option("unit", "volts"),
            Option("unit", "ohms"),
            Option("unit", "counts"),
        )
    return {name: own.get(name, default) for name in columns}

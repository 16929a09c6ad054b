"""From timestamped tables to observations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from nidor import progress
from nidor.core.errors import NidorError, Option
from nidor.data import roles
from nidor.data.clock import Clock, check_options_apply, read_clock
from nidor.data.recording import SIMULATED_PREFIX
from nidor.data.table import ReadOptions, Table, read_table
from nidor.survey.faults.clock import time_order
from nidor.survey.limits import halve_limits
from nidor.survey.observations import Observations
from nidor.survey.sites import (
    BY_FILE,
    find_site_column,
    lost_site_names,
    site_key,
    site_labels,
    sites_of,
)
from nidor.survey.wind import WindColumns, find_wind

MAX_VARIABLES = 2048
_MIN_COVERAGE = 0.2  # A column emptier than this is not mapped unless it is asked for.


@dataclass
class TimedTable:
    table: Table
    clock: Clock
    site_column: str | None
    wind: WindColumns

    def measurements(self) -> list[str]:
        taken = {*self.clock.columns, self.site_column, *self.wind.angles}
        return [name for name in self.table.measurements() if name not in taken]

    def sites(self, default: str) -> tuple[list[str], np.ndarray]:
        """The sites' names in order of appearance, and each row's index among them."""
        if self.site_column:
            return site_labels(self.table.frame[self.site_column])
        return [default], np.zeros(len(self.table.frame), np.int16)

    def context(self, mapped: Sequence[str] = ()) -> dict[str, np.ndarray]:
        """The other measurements, with wind and position under their standard names."""
        table, columns = self.table, self.wind.read(self.table)
        left = [name for name in self.measurements() if name not in map(table.find, mapped)]
        taken = {self.wind.speed}
        for role in (roles.LATITUDE, roles.LONGITUDE):
            if name := roles.column_for(role, left):
                columns[role] = table.numbers(name)
                taken.add(name)
        return columns | {name: table.numbers(name) for name in left if name not in taken}


def read_timed(
    path: Path,
    options: ReadOptions,
    site: str | None = None,
    wind: Sequence[str] = (),
    mapped: Sequence[str] = (),
) -> TimedTable:
    named = None if site == BY_FILE else site
    table = read_table(path, options, text=[named] if named else [], lean=True)
    pa.default_memory_pool().release_unused()  # Arrow would keep the parser's buffers.
    halve_limits(table)
    clock = read_clock(table, options)
    if clock is None:
        raise NidorError(
            f"{path} has no column that reads as a time. The columns are {', '.join(table.frame)}.",
            "Name it with {}.",
            Option("time"),
        )
    if clock.assumed_unit or clock.may_be_mm_ss:
        unit = "seconds" if clock.assumed_unit else "hh:mm"
        table.notes.append(
            f"{clock.columns[0]} is taken as {unit}. If it is not, add {Option('time_unit')}."
        )
    column = table.column(named) if named else None if site else find_site_column(table, clock)
    if not named and lost_site_names(table, column):
        del table, clock
        return read_timed(path, options, column, wind, mapped)
    return TimedTable(table, clock, column, find_wind(table, wind, mapped))


def read_observations(
    paths: Sequence[Path],
    columns: Sequence[str] = (),
    site: str | None = None,
    options: ReadOptions | None = None,
    wind: Sequence[str] = (),
) -> Observations:
    """Read tables as one survey. `site` names the column that tells sites apart, or is "file"."""
    paths = list({path.resolve(): path for path in paths}.values())
    tables = [
        read_timed(path, options or ReadOptions(), site, wind, columns)
        for path in progress.track(paths, "Reading the tables")
    ]
    for timed in tables:
        check_options_apply(timed.table, timed.clock, options or ReadOptions())
    # One site alone in a file does not show that its column names sites.
    if column := next(filter(None, (timed.site_column for timed in tables)), None):
        for timed in tables:
            timed.site_column = timed.site_column or timed.table.find(column)
    notes = [note for timed in tables for note in timed.table.notes]
    variables = _named(tables, columns) if columns else _chosen(tables, notes)
    if len(variables) > MAX_VARIABLES:
        raise NidorError(
            f"A survey maps at most {MAX_VARIABLES:,} columns.",
            "Choose with {}.",
            Option("columns"),
        )
    dated, utc_offset_s = tables[0].clock.dated, tables[0].clock.utc_offset_s
    seconds = _joined([_seconds_on(dated, utc_offset_s, timed) for timed in tables])
    names, codes = _sites(tables, site == BY_FILE, variables, notes)
    lengths = [len(timed.table.frame) for timed in tables]
    mapped = [_mapped(timed.table, variables, notes) for timed in tables]
    context = _stacked([timed.context(variables) for timed in tables], lengths)
    units = {name: unit for timed in tables for name, unit in timed.table.units.items()}
    del tables
    pa.default_memory_pool().release_unused()
    stacked = _stacked(mapped, lengths)
    in_order = {name: stacked[name] for name in variables}
    observations = assemble(in_order, seconds, names, codes, context, dated, units, notes)
    observations.utc_offset_s = utc_offset_s
    return observations


def assemble(
    columns: dict[str, np.ndarray],
    seconds: np.ndarray,
    site_names: Sequence[str],
    site_codes: np.ndarray,
    context: dict[str, np.ndarray],
    dated: bool,
    units: dict[str, str],
    notes: list[str],
) -> Observations:
    """Put rows in order of site and time, without those that are repeats or have no time."""
    order, faults = time_order(seconds, site_codes, site_names, [*columns.values()], dated, notes)
    seconds, site_codes = seconds[order], site_codes[order]
    if not len(seconds):
        raise NidorError(
            "No row has both a time and readings.", "Check the table and {}.", Option("time")
        )
    values = np.empty((len(seconds), len(columns)), np.float32, order="F")
    for index, column in enumerate(columns.values()):
        values[:, index] = column[order]
        values[np.isinf(values[:, index]), index] = np.nan
    return Observations(
        tuple(columns),
        values,
        seconds,
        sites_of(site_names, site_codes),
        dated,
        {name: column[order] for name, column in context.items() if np.isfinite(column).any()},
        units | {roles.WIND_SPEED: "m/s"},
        list(dict.fromkeys(notes)),
        any(name.startswith(SIMULATED_PREFIX.rstrip("-")) for name in site_names),
        clock_faults=faults,
    )


def check_same_kind(clock: Clock, table: Table, dated: bool) -> None:
    if clock.dated != dated:
        kinds = ("counts elapsed time", "has dates")
        raise NidorError(
            f"{table.path} {kinds[clock.dated]}, but the first input {kinds[dated]}.",
            "Choose its time with {}, or leave it out.",
            Option("time"),
        )


def _seconds_on(dated: bool, utc_offset_s: float | None, timed: TimedTable) -> np.ndarray:
    """A table's times by the first one's clock. Clocks with no stated zone are taken to agree."""
    clock = timed.clock
    check_same_kind(clock, timed.table, dated)
    if utc_offset_s is None or clock.utc_offset_s in (None, utc_offset_s):
        return clock.seconds
    return clock.seconds + (utc_offset_s - (clock.utc_offset_s or 0))


def _named(tables: list[TimedTable], columns: Sequence[str]) -> list[str]:
    def spelled(name: str) -> str:
        found = next(filter(None, (timed.table.find(name) for timed in tables)), None)
        return found or tables[0].table.column(name)

    return list(dict.fromkeys(map(spelled, columns)))


def _chosen(tables: list[TimedTable], notes: list[str]) -> list[str]:
    names = _named(
        tables, [name for t in tables for name in t.measurements() if name != t.wind.speed]
    )
    if not names:
        raise NidorError(
            f"{tables[0].table.path} has no column of numbers beside its time.",
            "Give a table of readings.",
        )
    known = {
        name: sum(
            timed.table.frame[own].count() for timed in tables if (own := timed.table.find(name))
        )
        for name in roles.air_columns(names)
    }
    chosen = [name for name in known if known[name] >= _MIN_COVERAGE * max(known.values())]
    if len(chosen) < len(names):
        others = ", ".join(name for name in names if name not in chosen)
        notes.append(
            f"Kept out of the map, as context: {others}. Choose otherwise with {Option('columns')}."
        )
    return chosen


def _mapped(table: Table, variables: list[str], notes: list[str]) -> dict[str, np.ndarray]:
    absent = [name for name in variables if not table.find(name)]
    if 2 * len(absent) > len(variables):
        raise NidorError(
            f"{table.path} lacks {', '.join(absent)}.",
            "Name the columns that all tables share with {}, or give a table of other "
            "measurements with {}.",
            Option("columns"),
            Option("context"),
        )
    if absent:
        notes.append(
            f"{table.path.name} has no {', '.join(absent)}; its rows are placed by the rest."
        )
    return {name: table.numbers(name) for name in variables if name not in absent}


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _stacked(parts: list[dict[str, np.ndarray]], lengths: list[int]) -> dict[str, np.ndarray]:
    def column(name: str) -> np.ndarray:
        return _joined(
            [
                part[name] if name in part else np.full(length, np.nan, np.float32)
                for part, length in zip(parts, lengths, strict=True)
            ]
        )

    return {name: column(name) for name in dict.fromkeys(name for part in parts for name in part)}


def _sites(
    tables: list[TimedTable], by_file: bool, variables: list[str], notes: list[str]
) -> tuple[list[str], np.ndarray]:
    stems = _file_names([timed.table.path for timed in tables])
    unnamed = not any(timed.site_column for timed in tables)
    if len(tables) > 1 and unnamed and not by_file and _follow_one_another(tables):
        stems = [f"{stems[0]} to {stems[-1]}"] * len(tables)
        notes.append(
            "The tables follow one another in time, so they are taken as one site. "
            f"If they are not, give {Option('site', BY_FILE)}."
        )
    sites: dict[str, tuple[int, str]] = {}
    codes, labels = [], [timed.sites(stem) for timed, stem in zip(tables, stems, strict=True)]
    shared = _sites_with_several_instruments(tables, [names for names, _ in labels], variables)
    for (names, own), stem in zip(labels, stems, strict=True):
        if len(names) == 1 and site_key(names[0]) in shared:
            notes.append(
                "Tables that name one site, and have different readings for the same period, are "
                "taken to be of different instruments."
            )
            names = [f"{names[0]} ({stem})"]
        indices = [sites.setdefault(site_key(name), (len(sites), name))[0] for name in names]
        codes.append(np.array(indices, np.int32)[own])
        firsts = {name: sites[site_key(name)][1] for name in names}
        notes += [f'"{a}" is taken to be the site "{b}".' for a, b in firsts.items() if a != b]
    return [name for _, name in sites.values()], _joined(codes)


def _sites_with_several_instruments(
    tables: list[TimedTable], names: list[list[str]], variables: list[str]
) -> set[str]:
    """Their keys. Joined, two instruments would pass for one whose clock jumped back."""
    by_site = defaultdict(list)
    for timed, own in zip(tables, names, strict=True):
        if timed.site_column and len(own) == 1:
            by_site[site_key(own[0])].append(timed)
    return {
        key
        for key, of_site in by_site.items()
        if not all(
            _follow_one_another([first, second]) or _repeat_one_another(first, second, variables)
            for first, second in pairwise(sorted(of_site, key=_span_s))
        )
    }


def _repeat_one_another(first: TimedTable, second: TimedTable, variables: list[str]) -> bool:
    """True of two downloads of one log."""
    _, rows, others = np.intersect1d(first.clock.seconds, second.clock.seconds, return_indices=True)
    same = [
        np.isclose(
            first.table.numbers(name)[rows], second.table.numbers(name)[others], equal_nan=True
        )
        for name in variables
        if first.table.find(name) and second.table.find(name)
    ]
    return bool(2 * np.count_nonzero(same) > np.size(same))


def _file_names(paths: list[Path]) -> list[str]:
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    return stems if len(set(stems)) == len(stems) else [str(path) for path in paths]


def _span_s(timed: TimedTable) -> tuple[float, float]:
    return np.fmin.reduce(timed.clock.seconds), np.fmax.reduce(timed.clock.seconds)


def _follow_one_another(tables: list[TimedTable]) -> bool:
    """True of a log that is cut into files by day or month, even if they overlap a little."""
    spans = sorted(map(_span_s, tables))
    return all(end - start <= 0.1 * (end - first) for (first, end), (start, _) in pairwise(spans))

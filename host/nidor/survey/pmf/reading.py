"""Reading concentrations and their uncertainties, as EPA PMF's files hold them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from nidor.core.errors import NidorError, Option
from nidor.core.wording import counted, some
from nidor.data.clock import Clock, check_options_apply, read_clock
from nidor.data.roles import air_columns
from nidor.data.table import ReadOptions, Table, read_table
from nidor.survey.context import Joining, for_other_table, with_context
from nidor.survey.limits import halve_limits
from nidor.survey.observations import HOUR_S, Observations
from nidor.survey.pmf.samples import Samples, Timeline, for_each
from nidor.survey.pmf.uncertainty import BELOW_LIMIT, DEFAULT_ERROR_PCT
from nidor.survey.reading import TimedTable
from nidor.survey.sites import find_site_column, lost_site_names, sites_of
from nidor.survey.wind import find_wind


def read_samples(
    concentrations: Path,
    uncertainties: Path | None = None,
    options: ReadOptions | None = None,
    *,
    columns: Sequence[str] = (),
    error_pct: Mapping[str, float] | None = None,
    detection_limit: Mapping[str, float] | None = None,
    skip_lines: Collection[int] = (),
    context: Sequence[Path] = (),
    joining: Joining | None = None,
) -> Samples:
    """`uncertainties` is a table of the same samples, or of two rows: detection limit, percent."""
    if uncertainties and (error_pct or detection_limit):
        raise NidorError(
            "The uncertainties are given twice.",
            "Give a table of uncertainties, or percentages and limits, but not both.",
        )
    table, joining = _read(concentrations, options), joining or Joining()
    timed = _timed(table, options, joining.wind, columns)
    if text := lost_site_names(table, timed.site_column):
        table = _read(concentrations, options, text)
        timed = _timed(table, options, joining.wind, columns)
    names = _species(timed, columns, paired=bool(uncertainties))
    other = _read(uncertainties, options, text) if uncertainties else None
    spread = _spread(table, names, other) if other else None
    if other and spread is not None and _is_two_rows(other, len(table.frame)):
        detection_limit, error_pct = (dict(zip(names, row, strict=True)) for row in spread)
        spread = None
    stated = dict(zip(names, for_each(pd.Index(names), detection_limit or {}, 0), strict=True))
    below = halve_limits(table, lambda name: stated.get(name, 0))
    values = pd.DataFrame(
        {name: table.numbers(name) for name in names}, table.frame.index.rename("line")
    )
    limits = pd.DataFrame(below, values.index, names, dtype=float)
    if other and spread is not None:
        spread = spread[_matching_rows(table, other, options)]
    else:
        usual = limits.median().fillna(0)
        known = {name: stated[name] or usual[name] for name in names}
        estimated = Samples.estimated(values, error_pct or {}, known).uncertainty
        spread = np.where(limits.notna(), np.nan, estimated)
        if not error_pct:
            table.notes.append(
                f"No uncertainties were given, so {DEFAULT_ERROR_PCT:g}% is assumed."
            )
    spread = np.where(np.isnan(spread), BELOW_LIMIT * limits, spread)
    table.notes += [f"{other.source}: {note}" for note in other.notes] if other else []
    labels = table.frame[_label_columns(table, timed.site_column)]
    kept = _usable_rows(table, values, skip_lines)
    samples = Samples(values, spread, labels, table.notes, table.units).rows(kept)
    options = for_other_table(options or ReadOptions())
    return replace(samples, timeline=_timeline(timed, kept, list(context), options, joining))


def _timed(
    table: Table, options: ReadOptions | None, wind: Sequence[str], columns: Sequence[str]
) -> TimedTable:
    try:
        clock = read_clock(table, options)
    except NidorError as error:  # The fit itself needs no times.
        clock = None
        table.notes.append(f"Samples are drawn in their order, not by time. {error}")
    if clock and options:
        check_options_apply(table, clock, options)
    if not (clock and clock.dated and np.isfinite(clock.seconds).any()):
        if options and options.time_unit:
            table.notes.append(f"{Option('time_unit')} has no effect: undated samples go in order.")
        # Undated time is drawn in hours, so each sample takes one.
        order_s = HOUR_S * np.arange(1.0, len(table.frame) + 1)
        clock = Clock(clock.columns if clock else (), order_s, False, "their order")
    return TimedTable(table, clock, find_site_column(table, clock), find_wind(table, wind, columns))


def _timeline(
    timed: TimedTable, kept: np.ndarray, context: list[Path], options: ReadOptions, joining: Joining
) -> Timeline | None:
    clock, table = timed.clock, timed.table
    if context and not clock.dated:
        raise NidorError(
            f"{table.source} has no dates to join a table by.", "Name them with {}.", Option("time")
        )
    names, codes = timed.sites(table.path.stem)
    rows = np.flatnonzero(kept & np.isfinite(clock.seconds))
    if not len(rows):
        return None
    rows = rows[np.lexsort((clock.seconds[rows], codes[rows]))]
    wind = {name: column[rows] for name, column in timed.wind.read(table).items()}
    sites = sites_of(names, codes[rows])
    observations = Observations(
        (),
        np.empty((len(rows), 0)),
        clock.seconds[rows],
        sites,
        clock.dated,
        wind,
        notes=table.notes,
        utc_offset_s=clock.utc_offset_s,
    )
    return Timeline(
        with_context(observations, context, options, joining), (kept.cumsum() - 1)[rows]
    )


def _read(path: Path, options: ReadOptions | None, text: Collection[str] = ()) -> Table:
    table = read_table(path, options, text=text)
    # EPA PMF allows a row of units under the names, in which nothing is a number or a date.
    if table.frame.iloc[0].isna().all():
        table.frame = table.frame.iloc[1:]
    return table


def _species(timed: TimedTable, columns: Sequence[str], paired: bool) -> list[str]:
    table, measured = timed.table, set(timed.measurements()) - {timed.wind.speed}
    names = list(dict.fromkeys(map(table.column, columns)))
    if not names:
        names = [name for name in table.with_role(None) if name in measured]
        names = [name for name in names if table.frame[name].count() or name in table.below_limit]
        # In a laboratory's pair of files, P is phosphorus and TC is total carbon.
        names = names if paired else air_columns(names)
        if others := [name for name in table.frame if name in measured and name not in names]:
            table.notes.append(
                f"Not taken as species: {some(others, 10)}. See {Option('columns')}."
            )
    if not names:
        raise NidorError(
            f"{table.source} has no column of concentrations.",
            "Name some with {}.",
            Option("columns"),
        )
    return names


def _label_columns(table: Table, site_column: str | None = None) -> list[str]:
    measured = set(table.measurements()) - {site_column}
    return [name for name in table.frame if name not in measured]


def _usable_rows(table: Table, values: pd.DataFrame, skip_lines: Collection[int]) -> np.ndarray:
    if absent := sorted(set(skip_lines) - set(values.index)):
        raise NidorError(
            f"{table.source} has no sample on line {absent[0]}.", "Check {}.", Option("skip_line")
        )
    # Such a row would be made mostly of medians.
    sparse = (values.isna().mean(axis=1) > 0.5).to_numpy()
    if sparse.any():
        table.notes.append(f"Left out {counted(sparse.sum(), 'row')} with most species missing.")
    return ~sparse & ~values.index.isin(skip_lines)


def _spread(table: Table, names: list[str], other: Table) -> np.ndarray:
    """The other table's numbers for each species, in its own order of rows."""
    if absent := [name for name in names if other.find(name) is None]:
        raise NidorError(
            f"{other.source} has no uncertainties for {some(absent)}.",
            "Add them, or choose the species with {}.",
            Option("columns"),
        )
    unused = [
        name for name in other.with_role(None) if other.is_numeric(name) and not table.find(name)
    ]
    if unused:
        table.notes.append(f"There are uncertainties but no concentrations for {some(unused)}.")
    for name in names:
        units = table.units.get(name), other.units.get(other.column(name))
        if all(units) and units[0] != units[1]:
            raise NidorError(
                f"{name} is in {units[0]} and its uncertainty in {units[1]}.",
                "Give both in one unit.",
            )
    return np.column_stack([other.numbers(name) for name in names])


def _is_two_rows(other: Table, samples: int) -> bool:
    return len(other.frame) == 2 and samples > 2 and not other.with_role("time")


def _matching_rows(table: Table, other: Table, options: ReadOptions | None) -> np.ndarray:
    """For each sample, its row in the other table, which may be sorted differently."""
    if len(other.frame) != len(table.frame):
        raise NidorError(
            f"{table.source} has {len(table.frame):,} samples and {other.source} has "
            f"{len(other.frame):,}.",
            "The two tables must hold the same samples.",
        )
    names = [name for name in _label_columns(table) if other.find(name)]
    if all(
        table.frame[name].tolist() == other.frame[other.column(name)].tolist() for name in names
    ):
        return np.arange(len(table.frame))
    ours, theirs = (_identities(part, names, options) for part in (table, other))
    our_order, their_order = np.argsort(ours, kind="stable"), np.argsort(theirs, kind="stable")
    if np.array_equal(ours[our_order], theirs[their_order]):
        return their_order[np.argsort(our_order)]
    unmatched = ~np.isin(ours, theirs)
    row = int(np.argmax(unmatched if unmatched.any() else ours != theirs))
    sample = " ".join(str(table.frame[name].iloc[row]) for name in names)
    raise NidorError(
        f"{table.source}, line {table.frame.index[row]}: the sample {sample} has no partner in "
        f"{other.source}.",
        "The two tables must hold the same samples.",
    )


def _identities(table: Table, names: Sequence[str], options: ReadOptions | None) -> np.ndarray:
    """A hash of what names each row. Times count by value, however they are spelled."""
    labels = table.frame[[table.column(name) for name in names]]
    clock = read_clock(table, options)
    if clock and set(clock.columns) <= set(labels):
        labels = labels.drop(columns=list(clock.columns)).assign(seconds=clock.seconds)
    return pd.util.hash_pandas_object(labels, index=False).to_numpy()

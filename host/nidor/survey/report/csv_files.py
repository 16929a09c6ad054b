"""The survey's results as the tables that lie beside its page."""

import numpy as np
import pandas as pd
import pyarrow as pa

from nidor.reports.folder import Tables
from nidor.survey.contrasts import BOX_QUANTILES, box_statistics
from nidor.survey.events import EventRates
from nidor.survey.field_log import FieldLog
from nidor.survey.origins import direction_table
from nidor.survey.pmf.report import profile_table
from nidor.survey.result import Survey
from nidor.survey.wind import SPEED_BANDS_M_S, Wind

ABOUT = {
    "rows.csv": "each row's cell, air type and distance from the map",
    "rows.parquet": "each row's cell, air type and distance (too many rows for a spreadsheet)",
    "failures.csv": "the failures, and the doubtful periods",
    "capture.csv": "the share of the time with readings, and with sound ones, by site and channel",
    "gaps.csv": "every gap",
    "cells.csv": "each cell's place, air type, hits and readings (the codebook)",
    "air-types.csv": "the spread of each variable in each air type",
    "clustering.csv": "the Davies-Bouldin index of each grouping tried",
    "tests.csv": "the Kruskal-Wallis tests",
    "pairwise-tests.csv": "the Wilcoxon tests between pairs of types",
    "shares.csv": "each type's share of the time, by site and day (or hour, in a short survey)",
    "monthly-shares.csv": "each type's share of the time, by site and month",
    "episodes.csv": "every episode",
    "wind.csv": "rows by air type, wind direction and speed",
    "directions.csv": "the chance of each air type, and of each factor being high, in each wind",
    "cycles.csv": "each variable's and factor's mean by hour, weekday and month",
    "event-air.csv": "the air type and wind at each event",
    "event-rates.csv": "the rate of events in 100 hours, by air type, hour and wind",
    "factors.csv": "each factor's profile, with its bootstrap range",
    "smells.csv": "each time that the unit met a smell, with its time and place",
    "smells.geojson": "the same, as points on a map",
    "verdicts-by-day.csv": "the unit's verdicts by day",
    "verdicts-by-trip.csv": "each trip's length, warm-up and verdicts",
    "verdicts-by-load.csv": "the unit's verdicts by engine load",
    "route.geojson": "the route, coloured by air type",
    "map.json": "the map and its air types; a later survey can place new data on it",
}


def row_table(survey: Survey, rows: slice) -> pa.Table:
    observations, cells = survey.observations, survey.cells[rows]

    def words(codes: np.ndarray, names: list[str]) -> pa.Array:
        return pa.DictionaryArray.from_arrays(codes.astype(np.int32), names, mask=codes < 0)

    outlying = survey.distances[rows] > survey.air_map.outlier_distance
    status = np.select([cells < 0, ~survey.sound[rows], outlying], [3, 2, 1])
    seconds = observations.wall_s(observations.seconds[rows])
    times = np.rint(seconds * 1000).astype("datetime64[ms]") if observations.dated else seconds
    sites = observations.site_of(np.arange(*rows.indices(len(observations))))
    return pa.table(
        {
            "time" if observations.dated else "time_s": times,
            "site": words(sites, [site.name for site in observations.sites]),
            "cell": pa.array(cells, mask=cells < 0),
            "air_type": words(survey.types[rows], list(survey.air_map.names)),
            "quantization_error": pa.array(survey.distances[rows].round(3), mask=cells < 0),
            "status": words(status, ["sound", "episode", "left out", "no data"]),
        }
    )


def survey_tables(survey: Survey, events: EventRates | None) -> Tables:
    times = survey.observations.times
    yield "failures.csv", _failures(survey)
    yield "capture.csv", survey.capture.round(4)
    gaps = {
        c.site.name: pd.DataFrame(times(c.gaps_s), columns=["start", "end"])
        for c in survey.coverage
    }
    yield "gaps.csv", pd.concat(gaps, names=["site"]).reset_index(0)
    yield "cells.csv", _cells(survey)
    yield "air-types.csv", _spreads(survey)
    if survey.fitting:
        tried = [(p.method, p.count, p.davies_bouldin) for p in survey.fitting.partitions]
        yield "clustering.csv", pd.DataFrame(tried, columns=["method", "types", "davies_bouldin"])
    names = "tests.csv", "pairwise-tests.csv"
    for name, of_cells, of_rows in zip(
        names, survey.variable_tests, survey.ancillary_tests, strict=True
    ):
        yield name, pd.concat({"cells": of_cells, "rows": of_rows}, names=["on"]).reset_index(0)
    yield from _shares(survey)
    episodes = survey.unusual
    episodes = episodes.assign(start_s=times(episodes["start_s"]), end_s=times(episodes["end_s"]))
    yield "episodes.csv", episodes.rename(columns={"start_s": "start", "end_s": "end"})
    if survey.wind:
        yield "wind.csv", _wind(survey, survey.wind)
    if survey.origins:
        yield "directions.csv", direction_table(survey.origins)
    if not survey.cycles.empty:
        yield "cycles.csv", survey.cycles
    if survey.factors:
        yield "factors.csv", profile_table(survey.factors)
    if events:
        yield "event-air.csv", events.matches
        yield "event-rates.csv", events.rates


def verdict_tables(log: FieldLog) -> Tables:
    if len(met := log.encounters.drop(columns=["start_s", "end_s"])):
        yield "smells.csv", met.assign(start=log.local(met["start"]).dt.tz_localize(None))
    trips = log.trips.set_index("trip")[["unit", "start", "duration_s", "warm_up_s"]]
    counted = {
        "day": log.by_day(),
        "trip": pd.concat([trips, log.by_trip()], axis=1),
        "load": log.by_load(),
    }
    for name, table in counted.items():
        if len(table):
            yield f"verdicts-by-{name}.csv", _side_by_side(table.index.to_frame(), table)


def _side_by_side(*parts: pd.DataFrame) -> pd.DataFrame:
    """A user's name may be one of ours, and then the later column gets a suffix."""
    table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    while (repeated := table.columns.duplicated()).any():
        table.columns = table.columns.where(~repeated, table.columns + "_")
    return table


def _failures(survey: Survey) -> pd.DataFrame:
    found = [*survey.failures, *survey.doubtful]
    columns = ["site", "start", "end", "kind", "sensors", "response_left", "size"]
    table = pd.DataFrame(map(survey.failure_record, found), columns=columns)
    return table.assign(
        sensors=table["sensors"].map("; ".join), doubtful=[f.doubtful for f in found]
    )


def _cells(survey: Survey) -> pd.DataFrame:
    air_map, som = survey.air_map, survey.air_map.som
    cell = np.arange(som.grid_.cells)
    places = {
        "cell": cell,
        "row": cell // som.grid_.columns,
        "column": cell % som.grid_.columns,
        "air_type": np.array(air_map.names)[air_map.cell_types],
        "hits": survey.hits,
        "u_matrix": som.u_matrix(),
    }
    parts = [pd.DataFrame(places), pd.DataFrame(air_map.codebook, columns=air_map.variables)]
    if survey.factors:
        parts.append(pd.DataFrame(survey.cell_contributions, columns=survey.factors.factor_names))
    return _side_by_side(*parts)


def _spreads(survey: Survey) -> pd.DataFrame:
    air_map, types = survey.air_map, survey.types[survey.sample]
    columns = dict(zip(air_map.variables, survey.sample_values.T, strict=True)) | survey.ancillary
    parts = []
    for index, (name, description) in enumerate(
        zip(air_map.names, air_map.descriptions, strict=True)
    ):
        rows = np.flatnonzero(types == index)
        spread = box_statistics([column[rows] for column in columns.values()])
        about = {
            "air_type": name,
            "description": description,
            "share_pct": 100 * survey.type_rows[index] / survey.type_rows.sum(),
            "variable": list(columns),
        }
        percentiles = zip(BOX_QUANTILES, spread.astype(np.float32).T, strict=True)
        parts.append(pd.DataFrame(about | {f"p{100 * q:.0f}": values for q, values in percentiles}))
    return pd.concat(parts)


def _shares(survey: Survey) -> Tables:
    observations, coverage = survey.observations, survey.coverage
    shares = np.vstack([c.shares for c in coverage])
    shares = np.column_stack([shares, (1 - shares.sum(axis=1)).clip(0)])
    percent = pd.DataFrame(100 * shares, columns=[*survey.air_map.names, "left out", "no data"])
    sites = np.repeat([c.site.name for c in coverage], [len(c.covered) for c in coverage])
    starts = observations.times(np.concatenate([c.starts_s for c in coverage]))
    periods = pd.DataFrame({"site": sites, "start": starts})
    yield "shares.csv", _side_by_side(periods, percent.round(2))
    if observations.dated:
        months = starts.astype("datetime64[M]").astype(str)
        monthly = percent.groupby([sites, months], sort=False).mean()
        periods = monthly.index.to_frame(name=["site", "month"])
        yield "monthly-shares.csv", _side_by_side(periods, monthly.round(2))


def _wind(survey: Survey, wind: Wind) -> pd.DataFrame:
    counts = wind.counts(survey.types[wind.rows], len(survey.air_map.names))
    axes = {
        "air_type": survey.air_map.names,
        "from_m_s": (0, *SPEED_BANDS_M_S),
        "direction": wind.bearings,
    }
    table = pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)
    table = table.assign(
        rows=counts.ravel(), direction=table["direction"].where(table["from_m_s"] > 0)
    )
    keys = list(axes) if wind.speeds is not None else ["air_type", "direction"]
    return table.groupby(keys, sort=False, dropna=False)["rows"].sum().reset_index()

"""The survey itself: find the failures, map the rest, and place every row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nidor import progress
from nidor.core.errors import NidorError, Option
from nidor.som import sizing
from nidor.som.estimator import SOM
from nidor.survey import air_types
from nidor.survey.air_map import AirMap, numbered_names
from nidor.survey.episodes import outlier_distance
from nidor.survey.failures import Failure, find_failures, without_failed_sensors
from nidor.survey.observations import Observations, sample_of
from nidor.survey.pmf.samples import PerSpecies
from nidor.survey.result import Fitting, Survey
from nidor.survey.scaling import Scale, choose_warp, warped
from nidor.survey.sources import find_sources

MIN_ROWS = 20
MAX_SAMPLE_ROWS = 500_000  # More rows than this change neither the map nor any statistic.
_MAX_SAMPLE_VALUES = 10_000_000


@dataclass(frozen=True)
class Settings:
    # An unfitted map that holds the training settings. The papers end at a radius of 1.
    som: SOM = field(default_factory=lambda: SOM(neighbourhood="gaussian", final_radius=1.0))
    choose_size: bool = True
    scale: Scale = "auto"
    method: air_types.Method = "kmeans"
    clusters: int | None = None
    order: Sequence[int] = ()
    names: Sequence[str] = ()
    keep_failures: bool = False
    excluded_s: Sequence[tuple[float, float]] = ()
    factors: int | None = None  # None chooses, and 0 leaves PMF out.
    uncertainty_pct: PerSpecies = field(default_factory=dict)  # PMF's default where none is given.


def survey(
    observations: Observations, settings: Settings | None = None, air_map: AirMap | None = None
) -> Survey:
    """Make a map of the observations, or place them on `air_map` if it is given."""
    settings, notes = settings or Settings(), list(observations.notes)
    if air_map is None:
        observations = _varying(observations, notes)
    elif len(observations.variables) != len(air_map.variables):
        raise NidorError(
            f"The map needs the columns {', '.join(air_map.variables)}, in that order.",
            "Name them with {}.",
            Option("columns"),
        )
    found = find_failures(observations)
    failures = [failure for failure in found if not failure.doubtful]
    left_out = ([] if settings.keep_failures else failures) + _excluded(observations, settings)
    sound, sample, values = _sound_sample(observations, left_out)
    if len(sample) < (1 if air_map else MIN_ROWS):
        raise NidorError(
            f"Too few rows: {len(sample)} have readings outside failures and excluded periods, "
            f"and a map needs {MIN_ROWS}.",
            "Give a longer record.",
        )
    fitting = None
    if air_map is None:
        air_map, fitting = _fitted(observations.variables, values, settings, notes)
    air_map = air_map.renumbered(settings.order) if settings.order else air_map
    air_map = air_map.named(settings.names) if settings.names else air_map
    cells, distances = _placed(observations, air_map, left_out)
    if fitting:
        air_map = replace(air_map, outlier_distance=outlier_distance(distances[sample]))
    return Survey(
        observations=observations,
        failures=failures,
        doubtful=[failure for failure in found if failure.doubtful],
        left_out=left_out,
        sound=sound,
        sample=sample,
        sample_values=values,
        air_map=air_map,
        fitting=fitting,
        cells=cells,
        distances=distances,
        notes=notes,
        factors=find_sources(
            air_map, settings.factors, settings.uncertainty_pct, notes, observations.units
        ),
    )


def _varying(observations: Observations, notes: list[str]) -> Observations:
    """Without the columns that are constant or empty."""
    if (rows := int(observations.present.sum())) < MIN_ROWS:
        raise NidorError(
            f"Too few rows: {rows} have readings, and a map needs {MIN_ROWS}.",
            "Give a longer record.",
        )
    values, names = observations.values, np.array(observations.variables, object)
    varies = np.fmin.reduce(values) < np.fmax.reduce(values)
    if varies.all():
        return observations
    idle = ", ".join(names[~varies])
    if not varies.any():
        raise NidorError(
            f"Every column is constant or empty ({idle}).",
            "Choose others with {}.",
            Option("columns"),
        )
    notes.append(f"Left out for being constant or empty, as a dead sensor would be: {idle}.")
    return replace(observations, variables=tuple(names[varies]), values=values[:, varies])


def _excluded(observations: Observations, settings: Settings) -> list[Failure]:
    everything, periods = tuple(range(len(observations.variables))), []
    for start_s, end_s in settings.excluded_s:
        found = []
        for site in observations.sites:
            seconds = observations.seconds[observations.rows_between(site, start_s, end_s)]
            if len(seconds):
                found.append(Failure(site, seconds[0], seconds[-1], "excluded", everything, True))
        if not found:
            raise NidorError(
                "An excluded period holds no rows.",
                "Check the start and end given to {}.",
                Option("exclude"),
            )
        periods += found
    return periods


def _sound_sample(
    observations: Observations, left_out: list[Failure]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sound = observations.present.copy()
    for failure in left_out:
        rows = np.r_[failure.rows(observations)]
        if not failure.whole:
            rows = rows[np.isnan(without_failed_sensors(observations, rows, left_out)).all(axis=1)]
        sound[rows] = False
    at_most = min(MAX_SAMPLE_ROWS, _MAX_SAMPLE_VALUES // len(observations.variables))
    sample = sample_of(sound, at_most)
    return sound, sample, without_failed_sensors(observations, sample, left_out)


def _fitted(
    variables: tuple[str, ...], values: np.ndarray, settings: Settings, notes: list[str]
) -> tuple[AirMap, Fitting]:
    if settings.som.shape and math.prod(settings.som.shape) > air_types.MAX_CLUSTERED_CELLS:
        limit = air_types.MAX_CLUSTERED_CELLS
        raise NidorError(
            f"A survey's map has at most {limit:,} cells.", "Give a smaller {}.", Option("shape")
        )
    warps = tuple(map(choose_warp, variables, values.T, [settings.scale] * len(variables)))
    if tailed := [name for name, w in zip(variables, warps, strict=True) if w.kind == "compressed"]:
        notes.append(
            f"The extremes of {', '.join(tailed)} would take over the map, so they count on a "
            f"logarithmic scale. {Option('scale', 'linear')} turns this off."
        )
    values = warped(warps, values)
    if settings.choose_size and not settings.som.shape:
        maps = sizing.try_sizes(settings.som, values)
    else:
        maps = [sizing.fit_map(settings.som, values)]
    som = sizing.best_map(maps).som
    with progress.task("Finding air types"):
        # Cells that win no row only bridge the space between types, and would blur them.
        used, winners = np.unique(som.predict(values), return_inverse=True)
        partitions = air_types.partitions(
            som.prototypes_[used], som.scaled(values), winners, settings.clusters
        )
    chosen = air_types.best_partition(partitions, settings.method, settings.clusters)
    cell_types = air_types.types_of_cells(som.prototypes_, used, chosen.labels)
    names = numbered_names(int(cell_types.max()) + 1)
    air_map = AirMap(variables, warps, som, cell_types, names, math.inf)
    return air_map, Fitting(maps, partitions, chosen)


def _placed(
    observations: Observations, air_map: AirMap, left_out: list[Failure]
) -> tuple[np.ndarray, np.ndarray]:
    cells, distances = air_map.place(observations.values)
    for failure in left_out:
        if not failure.whole:
            rows = np.r_[failure.rows(observations)]
            values = without_failed_sensors(observations, rows, left_out)
            cells[rows], distances[rows] = air_map.place(values)
    return cells, distances

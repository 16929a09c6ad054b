"""A finished survey, and the figures that follow from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nidor.data import roles
from nidor.som import sizing
from nidor.som.estimator import Quality
from nidor.survey import air_types
from nidor.survey.air_map import AirMap
from nidor.survey.contrasts import contrast_tests
from nidor.survey.coverage import Coverage, capture_of, coverage_of, period_for
from nidor.survey.cycles import cycles_of
from nidor.survey.episodes import find_episodes, with_novel
from nidor.survey.failures import Failure, judged_day_s
from nidor.survey.observations import ClockFault, Observations, sample_of
from nidor.survey.origins import SiteOrigins, find_origins
from nidor.survey.pmf.analysis import Apportionment
from nidor.survey.route import Leg, route_of
from nidor.survey.scaling import warped
from nidor.survey.wind import Wind, wind_at

_MAX_TESTED_ROWS = 20_000


@dataclass(frozen=True)
class Fitting:
    """How a map was chosen."""

    maps: list[sizing.FittedMap]
    partitions: list[air_types.Partition]
    chosen: air_types.Partition


@dataclass
class Survey:
    observations: Observations
    failures: list[Failure]
    doubtful: list[Failure]  # Worth a look, but their rows are kept.
    left_out: list[Failure]
    sound: np.ndarray  # The rows that have values and are not left out.
    sample: np.ndarray  # The sound rows that statistics are taken from,
    sample_values: np.ndarray  # and their values, without those of failed sensors.
    air_map: AirMap
    fitting: Fitting | None  # None if the map was given.
    cells: np.ndarray
    distances: np.ndarray
    notes: list[str]
    factors: Apportionment | None = None
    novel: pd.DataFrame | None = None  # As `FieldLog.novel`.

    @cached_property
    def types(self) -> np.ndarray:
        """Each row's air type, or -1 if it has no values."""
        return np.append(self.air_map.cell_types, np.int8(-1))[self.cells]

    @cached_property
    def quality(self) -> Quality:
        for fitted in self.fitting.maps if self.fitting else ():
            if fitted.som is self.air_map.som:
                return fitted.quality
        return self.air_map.som.quality(warped(self.air_map.warps, self.sample_values))

    @cached_property
    def hits(self) -> np.ndarray:
        return self.hits_of(self.sound)

    def hits_of(self, rows: np.ndarray | slice) -> np.ndarray:
        cells = self.cells[rows]
        return np.bincount(cells[cells >= 0], minlength=len(self.air_map.cell_types))

    @cached_property
    def still_sites(self) -> list[str]:
        """Sites that show no response on a map of others' air. Their own record cannot tell."""
        observations = self.observations
        if self.fitting and len(observations.sites) == 1:
            return []
        return [
            site.name
            for site in observations.sites
            if self.judged_days_s[site.name] and crowded_cells(self.hits_of(site.rows)) <= 2
        ]

    @cached_property
    def judged_days_s(self) -> dict[str, float | None]:
        """The length of the periods that were compared at each site, if it has rows enough."""
        return {
            site.name: judged_day_s(self.observations, site) for site in self.observations.sites
        }

    @cached_property
    def capture(self) -> pd.DataFrame:
        tables = [capture_of(self.observations, c, self.left_out) for c in self.coverage]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def type_rows(self) -> np.ndarray:
        return np.array([hits.sum() for hits in self.air_map.by_type(self.hits)])

    @cached_property
    def coverage(self) -> list[Coverage]:
        observations, count = self.observations, len(self.air_map.names)
        states, period_s = np.where(self.sound, self.types, count), period_for(observations)
        return [
            coverage_of(observations, site, states, count, period_s) for site in observations.sites
        ]

    @cached_property
    def episodes(self) -> pd.DataFrame:
        return find_episodes(
            self.observations, self.air_map, self.cells, self.distances, self.sound, self.left_out
        )

    @cached_property
    def unusual(self) -> pd.DataFrame:
        """Every episode, whether the map or the unit found it."""
        return with_novel(self.episodes, self.novel)

    @cached_property
    def ancillary(self) -> dict[str, np.ndarray]:
        """The context that is a plain quantity, at the sampled rows."""
        placing = (roles.WIND_DIRECTION, roles.LATITUDE, roles.LONGITUDE)
        columns = {name: column[self.sample] for name, column in self.observations.context.items()}
        return {
            name: np.where(np.isinf(column), np.nan, column)
            for name, column in columns.items()
            if name not in placing and np.fmin.reduce(column) < np.fmax.reduce(column)
        }

    @cached_property
    def variable_tests(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """On the map's cells, as in the sources paper."""
        air_map = self.air_map
        columns = dict(zip(air_map.variables, air_map.codebook.T, strict=True))
        return contrast_tests(columns, air_map.cell_types, air_map.names)

    @cached_property
    def ancillary_tests(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        rows = sample_of(np.ones(len(self.sample), bool), _MAX_TESTED_ROWS)
        columns = {name: column[rows] for name, column in self.ancillary.items()}
        return contrast_tests(columns, self.types[self.sample[rows]], self.air_map.names)

    @cached_property
    def wind(self) -> Wind | None:
        return wind_at(self.sample, self.observations.context)

    @cached_property
    def factor_amounts(self) -> dict[str, np.ndarray]:
        """Each factor's contribution at the sampled rows, which is that of their cells."""
        if not self.factors:
            return {}
        amounts = self.cell_contributions[self.cells[self.sample]]
        return dict(zip(self.factors.factor_names, amounts.T, strict=True))

    @cached_property
    def origins(self) -> list[SiteOrigins]:
        types = self.types[self.sample]
        flags = [(name, types == index) for index, name in enumerate(self.air_map.names)]
        return find_origins(self.observations, self.sample, [*flags, *self.factor_amounts.items()])

    @cached_property
    def cycles(self) -> pd.DataFrame:
        readings = dict(zip(self.air_map.variables, self.sample_values.T, strict=True))
        return cycles_of(self.observations, self.sample, self.factor_amounts | readings)

    @cached_property
    def route(self) -> list[Leg]:
        return route_of(self.observations, self.types, self.sound)

    @cached_property
    def cell_contributions(self) -> np.ndarray:
        """Cells x factors. NaN for a cell that PMF left out."""
        assert self.factors
        fitted = pd.DataFrame(self.factors.model.contributions_, self.factors.samples.values.index)
        return fitted.reindex(range(len(self.hits))).to_numpy()

    def failure_record(self, failure: Failure) -> dict[str, Any]:
        observations = self.observations
        return {
            "start": observations.json_time(failure.start_s),
            "end": observations.json_time(failure.end_s),
            "site": failure.site.name,
            "kind": failure.kind,
            "sensors": [observations.variables[index] for index in failure.sensors],
            "response_left": round(failure.response_left, 4),
            "size": failure.size and float(f"{failure.size:.6g}"),
        }

    def clock_record(self, fault: ClockFault) -> dict[str, Any]:
        start, end = map(self.observations.json_time, (fault.start_s, fault.end_s))
        return {
            "start": start,
            "end": end,
            "site": fault.site,
            "kind": fault.kind,
            "rows": fault.rows,
        }

    def summary(self) -> dict[str, Any]:
        air_map, quality = self.air_map, self.quality
        types = zip(air_map.names, air_map.descriptions, self.type_rows.tolist(), strict=True)
        return {
            "rows": len(self.observations),
            "rows_mapped": int(self.type_rows.sum()),
            "sites": [site.name for site in self.observations.sites],
            "zone": self.observations.zone_name,
            "columns": list(air_map.variables),
            "shape": list(air_map.som.shape_),
            "clusters": len(air_map.names),
            "air_types": [
                dict(zip(("name", "description", "rows"), t, strict=True)) for t in types
            ],
            **quality._asdict(),
            "failures": [self.failure_record(failure) for failure in self.failures],
            "doubtful": [self.failure_record(failure) for failure in self.doubtful],
            "clock_faults": list(map(self.clock_record, self.observations.clock_faults)),
            "capture": self.capture.round(4).to_dict("records"),
            "still_sites": self.still_sites,
            "gaps": sum(len(coverage.gaps_s) for coverage in self.coverage),
            "episodes": len(self.unusual),
            "factors": len(self.factors.factor_names) if self.factors else 0,
            "origins": [record for site in self.origins for record in site.records()],
            "simulated": self.observations.simulated,
            "warnings": self.notes,
        }


def crowded_cells(hits: np.ndarray) -> int:
    """How few cells hold nine in ten of the rows."""
    return 1 + int(np.searchsorted(np.sort(hits)[::-1].cumsum(), 0.9 * hits.sum()))

"""A unit's pulled log as a survey: its air as observations, and its verdicts counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from nidor.core.errors import NidorError
from nidor.data import roles
from nidor.field.smells import FAINT, FAULT, UNKNOWN, Smelled, encounters_in, smelled_in
from nidor.field.store import FieldStore
from nidor.survey.device_model import Sensing, ambient_timing
from nidor.survey.observations import Observations
from nidor.survey.reading import assemble
from nidor_codegen.model import RESERVED_LABELS
from nidor_codegen.model.timing import TraceSpec
from nidor_fw.log_format import AMBIENT_S

# The unit that each signal is shown in, and how many of the board's own units make one.
_SHOWN = {"conductance": ("µS", 1e3), "voltage": ("V", 1e6), "count": ("counts", 256.0)}
_CONTEXT = ("temperature_c", "humidity_pct", "rpm", "load_pct", "supply_v")
_LOAD_EDGES_PCT = (0, 20, 40, 60, 80)


@dataclass(frozen=True)
class FieldLog:
    records: pd.DataFrame
    trips: pd.DataFrame
    observations: Observations
    source: Literal["levels", "responses"]
    timing: TraceSpec | None  # That of the model that ran the cycles, if the store holds it.

    @property
    def outcomes(self) -> pd.Series:
        """What the unit said of each record: a verdict, or an air type of its own."""
        return self.records["verdict"].fillna(self.records["air_type"])

    def counts_by(self, groups: pd.Series) -> pd.DataFrame:
        """Groups x outcomes, with unknown and fault last."""
        counts = self.outcomes.groupby(groups, observed=True).value_counts().unstack(fill_value=0)
        return counts.reindex(columns=self.names, fill_value=0)

    @cached_property
    def names(self) -> list[str]:
        return [*sorted(set(self.outcomes.dropna()) - set(RESERVED_LABELS)), *RESERVED_LABELS]

    @property
    def judges(self) -> bool:
        """Whether the unit had a model."""
        return bool(self.records["model"].notna().any())

    @property
    def running_s(self) -> float:
        return float(self.trips["duration_s"].sum())

    @cached_property
    def encounters(self) -> pd.DataFrame:
        """Those of every record, mapped or not, with times as the observations count them."""
        met = encounters_in(self.records)
        start_s = _seconds(self.records, self.trips, self.observations.dated)[met.index]
        start_s += self.observations.utc_offset_s or 0
        return met.assign(start_s=start_s, end_s=start_s + met["duration_s"])

    @cached_property
    def smelled(self) -> list[Smelled]:
        return smelled_in(self.encounters, self.zone)

    @property
    def smells(self) -> pd.DataFrame:
        return self.encounters[~self.encounters["smell"].isin([FAINT, FAULT])]

    @cached_property
    def novel(self) -> pd.DataFrame:
        """The encounters that the unit found unlike anything it knew, the strangest first."""
        met = self.encounters[self.encounters["smell"] == UNKNOWN]
        return met.sort_values("novelty", ascending=False, kind="stable")

    def novel_outside(self, periods_s: Sequence[tuple[float, float]]) -> pd.DataFrame:
        met = self.novel
        for period_s in periods_s:
            met = met[~met["start_s"].between(*period_s)]
        return met

    @property
    def zone(self) -> tzinfo:
        return self.observations.zone or UTC

    def local(self, times: pd.Series) -> pd.Series:
        return times.dt.tz_convert(self.zone)

    def by_day(self) -> pd.DataFrame:
        times = self.local(self.records["time"]).dt.tz_localize(None)
        return self.counts_by(times.dt.floor("D").rename("day"))

    def by_trip(self) -> pd.DataFrame:
        trips = pd.Index(self.trips["trip"])
        return self.counts_by(self.records["trip"]).reindex(trips, fill_value=0)

    def by_load(self) -> pd.DataFrame:
        bands = [f"{low} to {low + 20}%" for low in _LOAD_EDGES_PCT]
        edges = [*_LOAD_EDGES_PCT, np.inf]
        return self.counts_by(pd.cut(self.records["load_pct"], edges, right=False, labels=bands))

    def sensing(self) -> Sensing:
        if self.timing is None:
            raise NidorError(
                "The log's model is not in the pulled folder, so the timing of its cycles is not "
                "known.",
                "Pull again from the unit.",
            )
        per_unit = _SHOWN[self.timing.signal][1] if self.source == "levels" else 1.0
        return Sensing(self.timing, self.source, 1, per_unit)


def read_field_log(paths: Sequence[Path], columns: Sequence[str] = ()) -> FieldLog:
    """Ambient records give the sensors' levels. Cycles give their responses, if they are more."""
    stores = [FieldStore(path) for path in paths]
    records = pd.concat([store.records() for store in stores]).drop_duplicates("record")
    records = records.reset_index(drop=True)
    trips = pd.concat([store.trips() for store in stores]).drop_duplicates("trip", keep="last")
    if records.empty:
        raise NidorError(f"{paths[0]} holds no records yet.", "Let the unit run, and pull again.")
    setups = {key: about for store in stores for key, about in store.descriptions.items()}
    latest = setups[records["setup"].iloc[-1]]
    comparable = [
        key
        for key, about in setups.items()
        if (about["signal"], about["pedestal"]) == (latest["signal"], latest["pedestal"])
    ]
    ambient = (records["kind"] == "ambient").mean() >= 0.5
    mapped = records[
        ((records["kind"] == "ambient") == ambient) & records["setup"].isin(comparable)
    ]
    notes = []
    if len(mapped) < len(records):
        notes.append(
            f"Records of another mode or signal, not mapped: {len(records) - len(mapped):,}."
        )
    cold = mapped["alarms"].str.contains("unsettled")
    if 0 < cold.mean() < 0.5:
        notes.append(f"Records from sensors that had not settled, not mapped: {cold.sum():,}.")
        mapped = mapped[~cold]
    sensors = _sensors(columns, latest["sensors"], records)
    unit, per_unit = _SHOWN[latest["signal"]] if ambient else ("× baseline", 1.0)
    prefix = "level" if ambient else "response"
    values = {name: np.exp2(mapped[f"{prefix}_{name}"].to_numpy()) / per_unit for name in sensors}
    observations = _observations(mapped, trips, values, unit, notes)
    observations.simulated = any(store.simulated for store in stores)
    if ambient:
        observations.busy_s = _exposing_s(records, _seconds(records, trips, observations.dated))
        timing = ambient_timing(latest["signal"], latest["pedestal"])
        return FieldLog(records, trips, observations, "levels", timing)
    model = stores[-1].deployed_model()
    return FieldLog(records, trips, observations, "responses", model.trace if model else None)


def _sensors(asked: Sequence[str], latest: Sequence[str], records: pd.DataFrame) -> Sequence[str]:
    logged = [name.removeprefix("level_") for name in records if name.startswith("level_")]
    for name in asked:
        if name not in logged:
            raise NidorError(f"The log has no sensor {name}.", f"Choose from {', '.join(logged)}.")
    return asked or latest


def _seconds(records: pd.DataFrame, trips: pd.DataFrame, dated: bool) -> pd.Series:
    if dated:
        return (records["time"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    driven_s = trips.groupby("unit")["duration_s"].cumsum() - trips["duration_s"]
    before_s = records["trip"].map(dict(zip(trips["trip"], driven_s, strict=True)))
    return before_s + records["uptime_s"]


def _exposing_s(records: pd.DataFrame, seconds: pd.Series) -> dict[str, np.ndarray]:
    """A record of ambient air waits for an exposure to end, which is no gap in the log."""
    cycles = records[records["kind"] != "ambient"]
    offsets_s = np.arange(0, records["exposure_s"].max(), AMBIENT_S)
    return {
        str(unit): (seconds[own.index].to_numpy(float)[:, None] + offsets_s).ravel()
        for unit, own in cycles.groupby("unit")
    }


def _observations(
    records: pd.DataFrame,
    trips: pd.DataFrame,
    values: dict[str, np.ndarray],
    unit: str,
    notes: list[str],
) -> Observations:
    dated = bool(records["time"].notna().mean() >= 0.5)
    seconds = _seconds(records, trips, dated)
    if not dated:
        notes.append("Most records have no date, so times are hours of running, trip after trip.")
    codes, units = pd.factorize(records["unit"])
    kept = (*_CONTEXT, roles.LATITUDE, roles.LONGITUDE)
    context = {name: records[name].to_numpy() for name in kept}
    shown_in = dict.fromkeys(values, unit)
    observations = assemble(
        values, seconds.to_numpy(float), list(units), codes, context, dated, shown_in, notes
    )
    observations.utc_offset_s = 0 if dated else None
    return observations

"""What a unit smelled, how often, when and where."""

from dataclasses import dataclass
from datetime import UTC, tzinfo

import numpy as np
import pandas as pd

from nidor.core.wording import clock_text, counted, some
from nidor_fw.steady import RECORD_S

UNKNOWN, FAINT, FAULT = "unknown", "too faint to name", "fault"
_FAINT_OCTAVES = np.log2(1.05)
_BREAK_S = 2 * RECORD_S  # A steady model logs an unchanged verdict this seldom.
_PLACE_DEG = 0.005  # About 500 m.


@dataclass(frozen=True)
class Smelled:
    smell: str
    times: int  # Encounters.
    records: int
    first: str
    last: str
    place: tuple[float, float] | None  # The latitude and longitude where it was met most often.
    times_there: int

    @property
    def where(self) -> str:
        if not self.place:
            return ""
        if self.times_there == 1 < self.times:
            return "no place twice"
        share = f" ({self.times_there:,} of {self.times:,})" * (self.times > 1)
        return "{:.4f}, {:.4f}".format(*self.place) + share


def smells_of(records: pd.DataFrame) -> pd.Series:
    """A valve lets clean air in too. That is unknown but no smell, so it is told apart as faint."""
    smells = records["verdict"].fillna(records["air_type"])
    swings = records.filter(regex="^response_").abs().max(axis=1)
    return smells.mask(smells.eq(UNKNOWN) & (swings < _FAINT_OCTAVES), FAINT)


def encounters_in(records: pd.DataFrame) -> pd.DataFrame:
    """One row for each run of records with one verdict, indexed by the first of them.

    With no valve, records of plain air lie between the smells and part them.
    """
    smells = smells_of(records)
    judged = records.assign(
        smell=smells, row=records.index, until_s=records["uptime_s"] + records["exposure_s"]
    ).sort_values(["trip", "number"], kind="stable")
    before = judged.shift()
    goes_on = judged["smell"].eq(before["smell"]) & judged["trip"].eq(before["trip"])
    goes_on &= judged["uptime_s"] - before["until_s"] <= _BREAK_S
    found = judged.groupby((~goes_on).cumsum().where(judged["smell"].notna())).agg(
        row=("row", "first"),
        smell=("smell", "first"),
        unit=("unit", "first"),
        boot=("boot", "first"),
        start=("time", "first"),
        uptime_s=("uptime_s", "first"),
        until_s=("until_s", "last"),
        records=("row", "size"),
        first_record=("record", "first"),
        nearest=("best", "first"),
        novelty=("novelty", "max"),
        latitude=("latitude", "first"),
        longitude=("longitude", "first"),
    )
    found = found.assign(duration_s=found.pop("until_s") - found["uptime_s"])
    return found.set_index("row").sort_index().rename_axis(None)


def when(encounter: pd.Series, zone: tzinfo = UTC) -> str:
    if pd.isna(encounter["start"]):
        return f"boot {encounter['boot']} at {clock_text(encounter['uptime_s'])}"
    return f"{encounter['start'].tz_convert(zone):%Y-%m-%d %H:%M}"


def smelled_in(encounters: pd.DataFrame, zone: tzinfo = UTC) -> list[Smelled]:
    """The commonest first; then what has no name."""
    found = []
    for smell, own in encounters.groupby("smell"):
        own = own.sort_values("start", kind="stable") if own["start"].notna().all() else own
        places = own[["latitude", "longitude"]].dropna()
        squares = places.groupby([places[name] // _PLACE_DEG for name in places])
        there = max((square for _, square in squares), key=len, default=places)
        place = tuple(there.mean().round(5).tolist()) if len(there) else None
        ends = when(own.iloc[0], zone), when(own.iloc[-1], zone)
        records = int(own["records"].sum())
        found.append(Smelled(str(smell), len(own), records, *ends, place, len(there)))
    rank = {UNKNOWN: 1, FAINT: 2, FAULT: 3}
    return sorted(found, key=lambda one: (rank.get(one.smell, 0), -one.times, -one.records))


def headline(smelled: list[Smelled]) -> str:
    named = [one for one in smelled if one.smell not in (FAINT, FAULT)]
    told = (f"{one.smell} ({counted(one.times, 'time')})" for one in named)
    return f"Smelled: {some(told, 12)}." if named else "Nothing was smelled."

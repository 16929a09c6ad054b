"""The dated tables of one or many logs: records, notes and trips."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from nidor.field.records import CONTEXT_COLUMNS, note_rows, record_tables
from nidor.field.segments import Segment
from nidor.field.timeline import Timeline

_PLACE = {"unit": "str", "log": "str", "boot": "int64", "number": "int64", "uptime_s": "int64"}
_RECORD = {
    **_PLACE,
    "kind": "str",
    "exposure_s": "float64",
    **dict.fromkeys(("model", "setup", "verdict", "best"), "str"),
    "confidence": "float64",
    "early_label": "str",
    **dict.fromkeys(("early_seconds", "bmu"), "float64"),
    **dict.fromkeys(("air_type", "mixture"), "str"),
    **dict.fromkeys(("novelty", "drift"), "float64"),
    **dict.fromkeys(("faults", "alarms"), "str"),
    "late_ticks": "float64",
    "trainable": "bool",
    **{column: "float64" for column, _ in CONTEXT_COLUMNS.values()},
    "trace": "object",
}
_NOTE = {
    **_PLACE,
    **dict.fromkeys(("note", "text"), "str"),
    **dict.fromkeys(("unlogged", "since_s", "warming_s", "unix_s"), "float64"),
}
NOTE_COLUMNS = [*_PLACE, "time", "note", "text"]
_BOOT = ["log", "boot"]


@dataclass(frozen=True)
class Tables:
    records: pd.DataFrame
    notes: pd.DataFrame
    timeline: Timeline


def record_id(log: str, number: int) -> str:
    return f"{log}-{number}"


def from_segments(segments: Sequence[Segment]) -> Tables:
    notes = _typed(pd.DataFrame(note_rows(segments)), _NOTE).drop_duplicates()
    notes = notes.sort_values(["unit", *_BOOT], kind="stable", ignore_index=True)
    timeline = Timeline(notes)
    notes["time"] = timeline.times(notes)["time"]

    records = _typed(pd.concat([pd.DataFrame(), *record_tables(segments)]), _RECORD)
    # A copy that came through a broker may lack its position.
    records = records.sort_values("latitude", key=pd.isna, kind="stable")
    records = records.drop_duplicates(["log", "number"])
    records = records.sort_values(["unit", "log", "number"], ignore_index=True)
    records["trace"] = records["trace"].where(records["trace"].notna(), None)
    ids = map(record_id, records["log"].tolist(), records["number"].tolist())
    lead = pd.DataFrame({"record": pd.Series(ids, dtype="str")}).join(timeline.times(records))
    return Tables(lead.assign(trip=_trip_names(records)).join(records), notes, timeline)


def trips(tables: Tables) -> pd.DataFrame:
    records, notes = tables.records, tables.notes
    # A host may note the time long after it stopped the unit.
    signs_of_life = [notes[(notes["note"] != "clock") | (notes["text"] != "host")]]
    signs_of_life.append(records.assign(uptime_s=records["uptime_s"] + records["exposure_s"]))
    boots = notes[notes["note"] == "boot"]
    cut_short = boots[boots["warming_s"] > 0]
    signs_of_life.append(
        cut_short.assign(boot=cut_short["boot"] - 1, uptime_s=cut_short["warming_s"])
    )
    seen = pd.concat(part[["unit", *_BOOT, "uptime_s"]] for part in signs_of_life)
    table = seen.groupby(_BOOT).agg(unit=("unit", "first"), duration_s=("uptime_s", "max"))

    ready_s = notes[notes["note"] == "ready"].groupby(_BOOT)["uptime_s"].min()
    judged_s = (
        records[~records["alarms"].str.contains("unsettled")].groupby(_BOOT)["uptime_s"].min()
    )
    table["warm_up_s"] = ready_s.combine_first(judged_s).combine_first(table["duration_s"])
    table["cause"] = boots.groupby(_BOOT)["text"].first()
    table["records"] = records.groupby(_BOOT).size().reindex(table.index, fill_value=0)
    table = table.reset_index()
    table["trip"] = _trip_names(table)
    table["start"] = tables.timeline.times(table.assign(uptime_s=0))["time"]
    table["end"] = table["start"] + pd.to_timedelta(table["duration_s"].round(), unit="s")
    return table[
        ["unit", *_BOOT, "trip", "start", "end", "duration_s", "warm_up_s", "cause", "records"]
    ]


def _trip_names(table: pd.DataFrame) -> pd.Series:
    return table["log"] + "-boot" + table["boot"].astype("str")


def _typed(table: pd.DataFrame, types: dict[str, str]) -> pd.DataFrame:
    """The columns of `types`, present even if empty, and then the rest."""
    columns = [*types, *(column for column in table.columns if column not in types)]
    # The copy joins the columns again, which astype leaves in a block each.
    return table.reindex(columns=columns).astype(types).copy()

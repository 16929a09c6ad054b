"""What a pull brought, and what in it needs a person's attention."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from nidor.core.errors import Option
from nidor.device.pull import Pulled
from nidor.field.smells import Smelled, encounters_in, smelled_in
from nidor.field.store import FieldStore

_ADVICE = {
    "dead pump": "No sample moved the sensors. Unless the air was clean, check the pump, the valve "
    "and the tubes.",
    "no dynamics": "The whole array stopped responding. Check the heaters and the inlet.",
    "recalibrate": "The sensors have drifted from the training data. Run `nidor calibrate`.",
    "unsettled": "The baseline had not settled after 30 minutes, so there were no verdicts.",
}


@dataclass(frozen=True)
class Summary:
    records: int
    new_records: int
    units: list[str]
    start: str | None
    end: str | None
    undated: int
    damaged: int
    verdicts: dict[str, int]  # Of the new records.
    smells: list[Smelled] | None  # Likewise. None if no model judged them.
    warnings: list[str]


def summarize(store: FieldStore, known: pd.Series, pulled: Pulled | None) -> Summary:
    """`known` holds the records that an earlier pull has told of."""
    records = store.records()
    new = records[~records["record"].isin(known)]
    times = records["time"].dropna()
    named = new["verdict"].fillna(new["air_type"]).value_counts()
    return Summary(
        records=len(records),
        new_records=len(new),
        units=sorted(set(records["unit"].tolist())),
        start=_stamp(times.min()) if len(times) else None,
        end=_stamp(times.max()) if len(times) else None,
        undated=len(records) - len(times),
        damaged=store.damage.records,
        verdicts={str(label): int(count) for label, count in named.items()},
        smells=smelled_in(encounters_in(new)) if new["model"].notna().any() else None,
        warnings=[
            *_losses(store, new, pulled),
            *_failures(new),
            *_incidents(store.notes(), new, pulled),
        ],
    )


def _losses(store: FieldStore, new: pd.DataFrame, pulled: Pulled | None) -> Iterator[str]:
    if (damage := store.damage).bytes:
        yield (
            f"{damage.bytes:,} bytes of the log are damaged. Records lost: {damage.records:,}. "
            "Every intact record was kept."
        )
    if store.absent_segments:
        yield (
            f"Segments that were pulled elsewhere and then freed: {store.absent_segments}. "
            f"Add them with `nidor pull {Option('from_', 'THAT_FOLDER')}`."
        )
    if pulled and pulled.unlogged:
        yield f"Records that this unit could not log: {pulled.unlogged:,}. Pull more often."
    if short := (new["kind"] == "short").sum():
        yield f"Records shortened to save space, and so unfit for training: {short:,}."
    if undated := new["time"].isna().sum():
        yield (
            f"Records kept by boot and uptime, because their time is unknown: {undated:,}. "
            "Fit a DS3231 clock or a GPS, or check the clock's battery."
        )


def _failures(new: pd.DataFrame) -> Iterator[str]:
    for column in ("faults", "alarms"):
        named = new.loc[new[column] != "", ["unit", "boot", "time", column]]
        named = named.assign(name=named[column].str.split("; ")).explode("name")
        for (unit, name), rows in named.groupby(["unit", "name"]):
            extent = f"in {len(rows):,} of unit {unit}'s new records, {_since(rows.iloc[0])}"
            if column == "faults":
                yield f"{name} is faulty {extent}. Run `nidor doctor`."
            elif name in _ADVICE:
                yield f'"{name}" {extent}. {_ADVICE[str(name)]}'


def _incidents(notes: pd.DataFrame, new: pd.DataFrame, pulled: Pulled | None) -> Iterator[str]:
    first_new = new.groupby("log")["number"].min()
    recent = notes["number"] >= notes["log"].map(first_new).astype(float)
    in_last_boot = notes["boot"] == notes.groupby("log")["boot"].transform("max")
    if pulled:  # A unit in trouble may have no new records.
        recent |= in_last_boot & (notes["log"] == pulled.log)
    for unit, rows in notes[recent & (notes["note"] == "error")].groupby("unit"):
        yield f"Unit {unit} restarted after software errors ({len(rows)}): {rows['text'].iloc[-1]}"
    for unit, rows in notes[recent & (notes["note"] == "app")].groupby("unit"):
        yield f"The app of unit {unit} had trouble: {rows['text'].iloc[-1]}."
    hangs = notes[recent & (notes["note"] == "boot") & (notes["text"] == "watchdog")]
    for unit, rows in hangs.groupby("unit"):
        yield f"The watchdog restarted unit {unit} ({len(rows)}), {_since(rows.iloc[0])}."
    dips = notes[recent & (notes["note"] == "boot") & (notes["text"] == "brown-out")]
    for unit, rows in dips.groupby("unit"):
        yield (
            f"Unit {unit} restarted because its supply dipped ({len(rows)}), "
            f"{_since(rows.iloc[0])}. Give the pump and the heaters a stronger supply."
        )
    states = notes[recent & in_last_boot & notes["note"].isin(["parts", "health"])]
    for (unit, _), text in states.groupby(["unit", "note"])["text"].last().items():
        if text not in ("sound", "all answering"):
            yield f"Unit {unit} last reported this: {text}."


def _since(row: pd.Series) -> str:
    return (
        f"first at {_stamp(row['time'])}"
        if pd.notna(row["time"])
        else f"first in boot {row['boot']}"
    )


def _stamp(time: pd.Timestamp) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")

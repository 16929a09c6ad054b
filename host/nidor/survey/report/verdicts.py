"""For a field log: what the unit said, by day, trip and engine load."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from nidor.core.wording import counted
from nidor.field import smells
from nidor.pages.axes import Axis, columns, percent
from nidor.pages.colours import FAINT, Swatch, colour
from nidor.pages.page import Page
from nidor.pages.panel import Panel
from nidor.survey.field_log import FieldLog
from nidor.survey.observations import DAY_S, HOUR_S, duration_text
from nidor.survey.report import drawing

_RESERVED = {"unknown": "#9aa5b1", "fault": drawing.FAILED}
_MOST_TRIPS = 200
_DAY_MS = 1000 * DAY_S


def add_verdicts(page: Page, log: FieldLog) -> None:
    page.section("What the unit reported")
    trips, outcomes = log.trips, log.outcomes.dropna()
    running_s, warming_s = trips["duration_s"].sum(), trips["warm_up_s"].sum()
    facts = {
        "Trips": len(trips),
        "Hours running": round(running_s / HOUR_S, 2),
        "Hours lost to warm-up": round(warming_s / HOUR_S, 2),
    }
    if len(outcomes):
        facts |= {"Verdicts": len(outcomes)}
        facts |= {name.title(): f"{(outcomes == name).mean():.1%}" for name in _RESERVED}
    page.facts(facts)
    page.text(
        "A trip runs from one power-up to the next. Cold sensors give no verdict, so warm-up took "
        f"{warming_s / max(running_s, 1):.0%} of the running time, and "
        f"{counted(int((trips['records'] == 0).sum()), 'trip')} ended with no record."
    )
    if len(outcomes):
        page.text(
            '"Unknown" is a smell unlike any that the model was trained on, and "fault" a record '
            "that a broken sensor or pump spoiled."
        )
        _by_day(page, log)
        _by_load(page, log)
    _by_trip(page, log)
    _troubles(page, log)


def _troubles(page: Page, log: FieldLog) -> None:
    rows = []
    for column, prefix in (("faults", "faulty sensor "), ("alarms", "")):
        troubles = log.records[column].str.split("; ").explode()
        for name, own in troubles.groupby(troubles.where(troubles != "")):
            trips = log.records["trip"][own.index]
            rows.append({"Trouble": prefix + name, "Records": len(own), "Trips": trips.nunique()})
    page.records(rows, "What the unit's own health checks found.")


def _colours(names: Iterable[Any]) -> list[str]:
    # From the palette's far end, so that verdicts are not mistaken for the survey's air types.
    return [_RESERVED.get(name) or colour(5 + index) for index, name in enumerate(names)]


def verdict_colours(log: FieldLog) -> dict[str, str]:
    return dict(zip(log.names, _colours(log.names), strict=True)) | {smells.FAINT: FAINT}


def _legend(counts: pd.DataFrame) -> list[Swatch]:
    return list(map(Swatch, _colours(counts), counts))


def _by_day(page: Page, log: FieldLog) -> None:
    days = log.by_day()
    if days.empty:
        return
    undated = log.outcomes.count() - days.to_numpy().sum()
    caption = f"Verdicts by day ({log.zone})." + f" {undated:,} more have no date." * bool(undated)
    places = days.index.tz_localize(None).to_numpy("datetime64[ms]").astype(float)
    x = Axis("", places[0] - 2 * _DAY_MS, places[-1] + 2 * _DAY_MS, "date")
    panel = Panel("", x, Axis("records", 0, kind="whole"), height_px=220)
    panel.stacked_bars(places, days.to_numpy(), _legend(days), 0.85 * _DAY_MS)
    page.chart(caption, panel, legend=_legend(days))


def _by_load(page: Page, log: FieldLog) -> None:
    loads = log.by_load()
    if loads.empty:
        page.text("The unit logged no engine load. An OBD adapter on the board would add it.")
        return
    totals = loads.sum(axis=1)
    labels = [f"{band}\n{counted(count, 'record')}" for band, count in totals.items()]
    panel, legend = (
        Panel("", columns(labels, "engine load"), percent("share of the records")),
        _legend(loads),
    )
    panel.stacked_bars(range(len(loads)), 100 * loads.div(totals, axis=0).to_numpy(), legend)
    page.chart("The share of each verdict at each engine load.", panel, width_px=750, legend=legend)


def _by_trip(page: Page, log: FieldLog) -> None:
    trips, counts = log.trips.tail(_MOST_TRIPS), log.by_trip().tail(_MOST_TRIPS)
    numbers, judged = np.arange(len(log.trips))[-len(trips) :] + 1, bool(counts.to_numpy().any())
    caption = "Each trip's length, with its warm-up in orange" + ", and its verdicts" * judged + "."
    legend = _legend(counts) if judged else []
    x = Axis("trip", numbers[0] - 0.6, numbers[-1] + 0.6, "whole")
    lasted = Panel("", x, Axis("minutes", 0), height_px=150)
    lasted.bars(numbers, trips["duration_s"] / 60, FAINT, "length", width=0.85)
    lasted.bars(numbers, trips["warm_up_s"] / 60, colour(2), "warm-up", width=0.85)
    said = Panel("", x, Axis("records", 0, kind="whole"), height_px=150)
    said.stacked_bars(numbers, counts.to_numpy(), _legend(counts))
    page.stack(caption, lasted, *[said] * judged, legend=legend)
    starts = log.local(trips["start"]).dt.strftime("%Y-%m-%d %H:%M").fillna("unknown")
    lengths = (map(duration_text, trips[name]) for name in ("duration_s", "warm_up_s"))
    rows = zip(numbers, starts, *lengths, *counts.to_numpy().T, strict=True)
    with page.details("The trips, one by one"):
        page.table(["Trip", f"Start ({log.zone})", "Length", "Warm-up", *counts], rows)

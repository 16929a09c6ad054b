"""Which air people complain of, and the hours and winds behind the complaints."""

import numpy as np
import pandas as pd

from nidor.pages.axes import Axis, columns
from nidor.pages.colours import colour, swatches
from nidor.pages.page import Page, number
from nidor.pages.panel import Panel
from nidor.survey.events import PER_HOURS, EventRates
from nidor.survey.report.drawing import MOST_SITES
from nidor.survey.result import Survey


def add_events(page: Page, survey: Survey, events: EventRates) -> None:
    page.section("Events")
    page.text(
        f"{events.matched:,} of {events.total:,} events fell on a sound reading. A rate is the "
        "events in one kind of air, over the hours that this air lasted. Several events on one day "
        "count for less than as many on different days, so they widen the interval. A high rate "
        "shows that the two come together, not that one causes the other."
    )
    for site in events.sites[:MOST_SITES]:
        if len(survey.observations.sites) > 1:
            page.subsection(site)
        page.notice(events.finding(site))
        _by_type(page, survey, events.by("air_type", site))
        _by_hour_and_wind(page, survey, events, site)


def _by_type(page: Page, survey: Survey, types: pd.DataFrame) -> None:
    rows = []
    for swatch, row in zip(swatches(survey.air_map.names), types.to_dict("records"), strict=True):
        cells = {"Type": swatch, "Events": row["events"], "Hours": row["hours"]}
        cells[f"Rate in {PER_HOURS} hours"] = _with_interval(row["rate"], row["low"], row["high"])
        cells["Times that in other air"] = _with_interval(
            row["ratio"], row["ratio_low"], row["ratio_high"]
        )
        rows.append(
            cells | {"Expected from the hour": row["expected_by_hour"]}
            if "expected_by_hour" in row
            else cells
        )
    caption = "In brackets is the 95% interval."
    if "expected_by_hour" in types:
        caption += (
            " People complain when they are awake and at home: the last column has the events that "
            "a type would get from its hours of the day alone."
        )
    page.records(rows, caption)


def _with_interval(value: float, low: float, high: float) -> str:
    if np.isnan(value):
        return ""
    return (
        f"over {number(low)}"
        if np.isinf(value)
        else f"{number(value)} ({number(low)} to {number(high)})"
    )


def _by_hour_and_wind(page: Page, survey: Survey, events: EventRates, site: str) -> None:
    zone = survey.observations.zone_name
    labels = {"hour": "hour of the day" + f" ({zone})" * bool(zone), "wind": "wind from"}
    tables = {label: events.by(what, site) for what, label in labels.items()}
    tables = {label: table for label, table in tables.items() if len(table)}
    if not tables:
        return
    caption = (
        "The rate of events, so that a common wind does not stand out for being common. A line is "
        "the 95% interval, and may run off the top where there were few hours."
    )
    page.chart(caption, *map(_rates, tables, tables.values()), across=1)


def _rates(label: str, table: pd.DataFrame) -> Panel:
    y, at = Axis(f"events in {PER_HOURS} hours", 0, 2 * table["rate"].max() or 1), range(len(table))
    panel = Panel("", columns(map(str, table["group"]), label), y, height_px=150)
    panel.bars(at, table["rate"].fillna(0), colour(5))
    panel.segments(at, at, table["low"], table["high"])
    return panel

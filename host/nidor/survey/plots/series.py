"""Quantities over time, and through the day, the week and the year."""

import calendar
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from nidor.pages.axes import Axis
from nidor.pages.colours import Swatch, colour
from nidor.pages.labels import short_names
from nidor.pages.layout import across_for
from nidor.pages.page import Page
from nidor.pages.panel import Panel
from nidor.survey.cycles import PHASES
from nidor.survey.observations import Observations, Site
from nidor.survey.plots.time_axis import envelope, on_axis, time_axis

_MOST_SITES = 4
_MOST_POINTS = 1000
_SITE_COLOURS = (colour(5), colour(3), colour(1), colour(7))
_TICKS = {
    "hour": {hour: str(hour) for hour in (0, 6, 12, 18)},
    "weekday": {day + 1: name[0] for day, name in enumerate(calendar.day_abbr)},
    "month": {month: calendar.month_abbr[month] for month in (1, 4, 7, 10)},
}
_WORDS = {"hour": "hour of the day", "weekday": "weekday from Monday", "month": "month"}
_WIDTHS = {"hour": 1.0, "weekday": 0.6, "month": 0.8}
_BETWEEN = 0.1


def _site_legend(observations: Observations) -> tuple[Sequence[Site], list[Swatch], str]:
    """The sites that are drawn, their legend, and a sentence if there are others."""
    sites = observations.sites[:_MOST_SITES]
    legend = list(map(Swatch, _SITE_COLOURS, (site.name for site in sites)))
    more = f" The first {_MOST_SITES} sites are drawn." * (len(observations.sites) > len(sites))
    return sites, legend if len(sites) > 1 else [], more


def add_series(
    page: Page,
    observations: Observations,
    rows: np.ndarray,
    columns: Mapping[str, np.ndarray],
    caption: str,
    elapsed: str = "hours",
) -> None:
    """Each column has an amount for each of the sorted `rows`. `elapsed` labels undated time."""
    sites, legend, more = _site_legend(observations)
    spans = [slice(*np.searchsorted(rows, [site.rows.start, site.rows.stop])) for site in sites]
    if binned := max(span.stop - span.start for span in spans) > _MOST_POINTS:
        caption += " The line is the mean of nearby rows" + (
            ", and the band their range." if len(sites) == 1 else "."
        )
    stack, x = [], time_axis(observations, elapsed)
    for name, column in columns.items():
        stack.append(panel := Panel(name, x, Axis(low=0), height_px=70))
        for site, span, shade in zip(sites, spans, _SITE_COLOURS, strict=False):
            seconds = observations.seconds[rows[span]]
            if binned and len(seconds):
                when, least, mean, most = envelope(
                    observations, site, seconds, column[span], 700 if len(sites) == 1 else 250
                )
                if len(sites) == 1:
                    panel.band(when, least, most, shade)
                panel.line(when, mean, shade, site.name, width=1.1)
            else:
                panel.dots(on_axis(observations, seconds), column[span], shade, site.name, size=4)
    page.stack(caption + more, *stack, legend=legend)


def add_cycles(
    page: Page, observations: Observations, cycles: pd.DataFrame, names: Sequence[str], what: str
) -> None:
    """A panel for each of `names`, from the table that `cycles_of` gives."""
    if cycles.empty:
        return
    sites, legend, more = _site_legend(observations)
    kinds = list(cycles["cycle"].unique())
    zone = f" ({observations.zone_name})" if observations.zone_name and "hour" in kinds else ""
    caption = (
        f"{what} by {', then by '.join(_WORDS[kind] + zone * (kind == 'hour') for kind in kinds)}. "
        f"The band is the mean's 95% interval, allowing for rows close in time being alike.{more}"
    )
    across = across_for(len(names), 2 if len(kinds) > 2 else 3)
    edges = np.cumsum([0, *(_WIDTHS[kind] + _BETWEEN for kind in kinds)])
    lefts = dict(zip(kinds, edges, strict=False))
    ticks = {
        float(_place(np.array(at), kind, left)): label
        for kind, left in lefts.items()
        for at, label in _TICKS[kind].items()
    }
    curves = dict(
        list(cycles[cycles["variable"].isin(names)].groupby(["variable", "site", "cycle"]))
    )
    x, panels = Axis("", 0, edges[-1] - _BETWEEN, ticks=ticks), []
    for name, title in zip(names, short_names(names, 100 // max(across, 2) - 4), strict=True):
        unit = observations.units.get(name)
        panels.append(panel := Panel(f"{title} ({unit})" if unit else title, x, height_px=110))
        panel.blocks(edges[:-1], edges[1:] - _BETWEEN, -np.inf, np.inf, "#f5f7fa")
        for site, shade in zip(sites, _SITE_COLOURS, strict=False):
            own = [
                _cycle_points(curves[name, site.name, kind], kind, left)
                for kind, left in lefts.items()
                if (name, site.name, kind) in curves
            ]
            if own:
                place, mean, low, high = np.hstack(own)
                panel.band(place, low, high, shade)
                panel.line(place, mean, shade, site.name)
    page.chart(caption, *panels, across=across, width_px=480 * across, legend=legend)


def _place(at: np.ndarray, kind: str, left: float) -> np.ndarray:
    return left + _WIDTHS[kind] * (at + (0.5 if kind == "hour" else -0.5)) / PHASES[kind]


def _cycle_points(curve: pd.DataFrame, kind: str, left: float) -> np.ndarray:
    """Places, means and their bounds, with NaN at the end and wherever nothing was measured."""
    at, mean, low, high = (curve[name].to_numpy(float) for name in ("at", "mean", "low", "high"))
    holes = np.flatnonzero(np.diff(at, append=np.inf) > (3 if kind == "hour" else 1)) + 1
    return np.insert([_place(at, kind, left), mean, low, high], holes, np.nan, axis=1)

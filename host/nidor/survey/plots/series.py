"""Quantities over time, and through the day, the week and the year."""

import calendar
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nidor.pages.colours import Swatch, colour
from nidor.pages.labels import short_names
from nidor.pages.layout import across_for
from nidor.pages.page import Page
from nidor.survey.cycles import PHASES
from nidor.survey.observations import Observations, Site
from nidor.survey.plots.time_axis import envelope, label_time, on_axis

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
    with page.panels(
        caption + more, len(columns), 1, 0.8, margin_in=0.5, legend=legend, sharex=True
    ) as stack:
        for axes, (name, column) in zip(stack, columns.items(), strict=True):
            for site, span, shade in zip(sites, spans, _SITE_COLOURS, strict=False):
                seconds = observations.seconds[rows[span]]
                if binned and len(seconds):
                    when, least, mean, most = envelope(
                        observations, site, seconds, column[span], 700 if len(sites) == 1 else 250
                    )
                    axes.plot(when, mean, color=shade, linewidth=0.8)
                    if len(sites) == 1:
                        axes.fill_between(when, least, most, color=shade, alpha=0.2, linewidth=0)
                else:
                    when = on_axis(observations, seconds)
                    axes.plot(when, column[span], ".", color=shade, markersize=3, rasterized=True)
            axes.set_ylabel(name, rotation=0, ha="right", va="center")
            axes.set_ylim(bottom=0)
            axes.margins(x=0.005)
            axes.locator_params(axis="y", nbins=3)
        label_time(stack[-1], observations, elapsed)
        stack[0].figure.align_ylabels()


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
    lefts = np.cumsum([0, *(_WIDTHS[kind] + _BETWEEN for kind in kinds)])
    curves = dict(
        list(cycles[cycles["variable"].isin(names)].groupby(["variable", "site", "cycle"]))
    )
    units = [observations.units.get(name) for name in names]
    with page.panels(
        caption, len(names), across, 1.55, legend=legend, width_in=min(9, 4.5 * across)
    ) as panels:
        for axes, name, title, unit in zip(
            panels, names, short_names(names, 100 // max(across, 2) - 4), units, strict=True
        ):
            for site, shade in zip(sites, _SITE_COLOURS, strict=False):
                own = [
                    _cycle_points(curves[name, site.name, kind], kind, left)
                    for kind, left in zip(kinds, lefts, strict=False)
                    if (name, site.name, kind) in curves
                ]
                if own:
                    _draw_cycles(axes, np.hstack(own), shade)
            for kind, left in zip(kinds, lefts, strict=False):
                _label_cycle(axes, kind, left)
            axes.set(xlim=(0, lefts[-1] - _BETWEEN), xticks=[])
            axes.spines["bottom"].set_visible(False)
            axes.set_title(f"{title} ({unit})" if unit else title, size=9)
            axes.locator_params(axis="y", nbins=4)


def _place(at: np.ndarray, kind: str, left: float) -> np.ndarray:
    return left + _WIDTHS[kind] * (at + (0.5 if kind == "hour" else -0.5)) / PHASES[kind]


def _cycle_points(curve: pd.DataFrame, kind: str, left: float) -> np.ndarray:
    """Places, means and their bounds, with NaN at the end and wherever nothing was measured."""
    at, mean, low, high = (curve[name].to_numpy(float) for name in ("at", "mean", "low", "high"))
    holes = np.flatnonzero(np.diff(at, append=np.inf) > (3 if kind == "hour" else 1)) + 1
    return np.insert([_place(at, kind, left), mean, low, high], holes, np.nan, axis=1)


def _draw_cycles(axes: Axes, points: np.ndarray, shade: str) -> None:
    x, mean, low, high = points
    axes.fill_between(x, low, high, color=shade, alpha=0.2, linewidth=0)
    axes.plot(x, mean, color=shade, linewidth=1.2)
    if (alone := np.isfinite(x) & np.isnan(np.roll(x, 1)) & np.isnan(np.roll(x, -1))).any():
        axes.vlines(x[alone], low[alone], high[alone], color=shade, alpha=0.2, linewidth=4)
        axes.plot(x[alone], mean[alone], ".", color=shade, markersize=4)


def _label_cycle(axes: Axes, kind: str, left: float) -> None:
    """As plain text, since a real tick is five artists."""
    place = axes.get_xaxis_transform()
    axes.axvspan(left, left + _WIDTHS[kind], color="#f5f7fa", zorder=0)
    for at, label in _TICKS[kind].items():
        x = float(_place(np.array(at), kind, left))
        axes.text(x, -0.04, label, transform=place, ha="center", va="top", size=8)

"""The figures of a source apportionment. Each is added to a page, with a caption."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd

from nidor.pages import axes
from nidor.pages.axes import Axis, percent
from nidor.pages.colours import INK, NO_DATA, colour, swatches
from nidor.pages.labels import short_names, titles
from nidor.pages.layout import across_for
from nidor.pages.page import Page
from nidor.pages.panel import Panel
from nidor.survey.observations import sample_of
from nidor.survey.pmf.analysis import Apportionment
from nidor.survey.pmf.bootstrap import shares_pct
from nidor.survey.pmf.solver import Array

MOST_SPECIES = 60  # More than this cannot be labelled across a page. The CSV files have them all.
_MOST_POINTS = 3000
_DECADES = 4
_PANELS_ACROSS = 6


def _shown_species(result: Apportionment) -> np.ndarray:
    """The columns of the most abundant species, in the table's order."""
    return np.sort(np.argsort(-result.model.components_.sum(axis=0))[:MOST_SPECIES])


def add_profiles(
    page: Page, result: Apportionment, caption: str, colours: Sequence[str], amounts: bool = True
) -> None:
    """For each factor, its share of each species (bars) and the amount (diamonds, log scale)."""
    columns = _shown_species(result)
    profiles, shares = (table.iloc[:, columns] for table in (result.profiles, result.shares))
    top = 3 * profiles.to_numpy().max()
    places = np.arange(len(columns))
    stack = _by_factor(result, 110 if amounts else 75)
    for factor, panel in enumerate(stack):
        panel.bars(places, shares.iloc[factor], colours[factor])
        if result.bootstrap:
            low, high = result.bootstrap.share_intervals[[0, -1], factor][:, columns]
            panel.segments(places, places, low, high)
        if amounts:
            panel.right = Axis("amount", top / 10 ** (_DECADES + 0.5), top, "log")
            style: dict[str, Any] = {"symbol": "diamond", "size": 7, "edge": INK, "on_right": True}
            panel.dots(places, profiles.iloc[factor], "white", "amount", **style)
    page.stack(caption, *stack)


def add_intervals(page: Page, result: Apportionment, ranges: dict[str, Array]) -> None:
    """Each method's range (2 x factors x species) for each share, side by side."""
    columns = _shown_species(result)
    places = np.arange(len(columns))
    caption = "The range of each share, among each method's own solutions. The dash is the fit."
    stack = _by_factor(result, 110)
    for factor, panel in enumerate(stack):
        for index, (method, ends) in enumerate(ranges.items()):
            beside = places + 0.25 * (index - (len(ranges) - 1) / 2)
            low, high = ends[:, factor, columns]
            names = list(map(f"{method}: {{:.1f}}% to {{:.1f}}%".format, low, high))
            panel.segments(beside, beside, low, high, colour(index), names, width=3)
        fit = result.shares.iloc[factor, columns]
        panel.segments(places - 0.25, places + 0.25, fit, fit, INK, "the fit", fit, width=1.4)
    page.stack(caption, *stack, legend=swatches(ranges))


def add_fingerprints(page: Page, result: Apportionment, profiles: Array, caption: str) -> None:
    """Each species as one bar, split among the factors."""
    shares, legend = shares_pct(profiles)[:, _shown_species(result)], swatches(result.factor_names)
    panel = Panel("", _species_axis(result), percent("share of the species"), height_px=220)
    panel.stacked_bars(range(shares.shape[1]), shares.T, legend)
    page.chart(caption, panel, legend=legend)


def add_fits(page: Page, result: Apportionment) -> None:
    values, columns = result.samples.values, _shown_species(result)
    both = np.array([values.to_numpy(), result.modelled])[:, _thinned(result, _MOST_POINTS)]
    across = across_for(len(columns), _PANELS_ACROSS)
    caption = (
        "Modelled (up) against measured (across), in the data's units. On the line they agree."
    )
    panels = []
    for column, name in zip(columns, short_names(values.columns[columns], 20), strict=True):
        measured, modelled = pair = both[..., column]
        panels.append(panel := _inset(name, measured, modelled, np.nanmax(pair)))
        panel.segments(0, np.inf, 0, np.inf, colour(3))
    page.chart(caption, *panels, across=across, width_px=200 * across)


def add_residuals(page: Page, result: Apportionment) -> None:
    """For each species, the spread of its scaled residuals."""
    residuals = result.model.solution_.residuals[_shown_species(result)]
    statistics = np.percentile(residuals, (2.5, 25, 50, 75, 97.5), axis=1).T
    caption = "Half of the residuals lie in the box and 95% on the line. Grey is ±3."
    panel = Panel("", _species_axis(result), Axis("residual / uncertainty"), height_px=240)
    panel.blocks(-np.inf, np.inf, -3, 3, NO_DATA)
    panel.boxes(statistics, colour(0), result.samples.values.columns[_shown_species(result)])
    page.chart(caption, panel)


def add_g_space(page: Page, result: Apportionment) -> None:
    amounts = result.amounts[_thinned(result, _MOST_POINTS)].T
    caption = (
        "Each factor's contributions against each other's. Points should reach both axes. A "
        "slanted edge means that the two are mixed, and a rotation may part them."
    )
    side, names = len(amounts) - 1, result.factor_names
    panels: list[Panel | None] = [None] * side**2
    for column, row in combinations_with_replacement(range(side), 2):
        panels[side * row + column] = panel = _inset("", amounts[column], amounts[row + 1])
        panel.x = replace(panel.x, name=names[column] * (row == side - 1))
        panel.y = replace(panel.y, name=names[row + 1] * (column == 0))
    page.chart(caption, *panels, across=side, width_px=40 + 190 * side)


def add_scan(page: Page, scan: pd.DataFrame, chosen: int) -> None:
    curves = {
        "Misfit": "misfit",
        "Error on hidden values": "held_out_error",
        "Least stable factor (% of runs)": "least_mapped_pct",
    }
    caption = (
        "Misfit is Q(robust) over its expected value. The error on values hidden from the fit "
        "rises with overfitting, and also when a factor rests on a single species."
    )
    panels, x = [], Axis("factors", kind="whole")
    for title, column in curves.items():
        y = Axis("", 0, 1.1 * np.fmax.reduce(scan[column].to_numpy(), initial=1))
        panels.append(panel := Panel(title, x, y))
        panel.upright_rule(chosen, colour(2), width=9, opacity=0.4)
        panel.line(scan["factors"], scan[column], colour(5), symbol="circle", size=8)
    page.chart(caption, *panels)


def _inset(title: str, x: Array, y: Array, top: float | None = None) -> Panel:
    """A small scatter plot from zero, with one `top` for both axes or else its own for each."""
    x_axis, y_axis = (Axis("", 0, 1.04 * float(max(top or np.nanmax(v), 0)) or 1) for v in (x, y))
    panel = Panel(title, x_axis, y_axis, aspect=1)
    panel.dots(np.maximum(x, 0), np.maximum(y, 0), colour(5), size=3, opacity=0.5)
    return panel


def _by_factor(result: Apportionment, height_px: float) -> list[Panel]:
    """A panel of shares for each factor, over the species."""
    x, y = _species_axis(result), percent(high=103)
    return [Panel(name, x, y, height_px=height_px) for name in result.factor_names]


def _species_axis(result: Apportionment) -> Axis:
    """Its labels stand upright if they must, to fit."""
    names = result.samples.values.columns[_shown_species(result)]
    width = 80 // len(names)
    if width >= min(12, max(map(len, names))):
        return axes.columns(titles(names, width))
    return axes.columns(short_names(names, 26), turn=90)


def _thinned(result: Apportionment, most: int) -> np.ndarray:
    return sample_of(np.ones(len(result.samples.values), bool), most)

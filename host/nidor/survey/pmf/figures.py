"""The figures of a source apportionment. Each is added to a page, with a caption."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from nidor.pages import charts
from nidor.pages.colours import INK, NO_DATA, Swatch, colour, swatches
from nidor.pages.labels import short_names, titles
from nidor.pages.layout import across_for
from nidor.pages.page import Page, number
from nidor.survey.observations import sample_of
from nidor.survey.pmf.analysis import Apportionment
from nidor.survey.pmf.bootstrap import shares_pct
from nidor.survey.pmf.solver import Array

MOST_SPECIES = 60  # More than this cannot be labelled across a page. The CSV files have them all.
_MOST_POINTS = 3000
_DECADES = 4
_PANELS_ACROSS = 6
_INSET = 0.7  # Of the room that each small scatter plot has.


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
    with _by_factor(page, result, caption, 1.2 if amounts else 0.85) as stack:
        for factor, axes in enumerate(stack):
            charts.draw_bars(axes, places, 0, shares.iloc[factor], colours[factor])
            if result.bootstrap:
                ends = result.bootstrap.share_intervals[[0, -1], factor][:, columns]
                axes.vlines(places, *ends, color=INK, linewidth=0.8, zorder=3)
            if amounts:
                right = axes.twinx()
                right.set(yscale="log", ylim=(top / 10 ** (_DECADES + 0.5), top), ylabel="amount")
                right.minorticks_off()
                right.plot(places, profiles.iloc[factor], "D", color=INK, ms=2.5, mfc="white")


def add_intervals(page: Page, result: Apportionment, ranges: dict[str, Array]) -> None:
    """Each method's range (2 x factors x species) for each share, side by side."""
    columns = _shown_species(result)
    places = np.arange(len(columns))
    caption = "The range of each share, among each method's own solutions. The dash is the fit."
    with _by_factor(page, result, caption, 1.2, swatches(ranges)) as stack:
        for factor, axes in enumerate(stack):
            for index, ends in enumerate(ranges.values()):
                beside = places + 0.25 * (index - (len(ranges) - 1) / 2)
                axes.vlines(beside, *ends[:, factor, columns], color=colour(index), lw=3)
            axes.plot(places, result.shares.iloc[factor, columns], "_", color=INK)


def add_fingerprints(page: Page, result: Apportionment, profiles: Array, caption: str) -> None:
    """Each species as one bar, split among the factors."""
    shares, legend = shares_pct(profiles)[:, _shown_species(result)], swatches(result.factor_names)
    with page.plot(caption, 9, 2.2 + _labels_in(result), legend) as axes:
        shades = [swatch.colour for swatch in legend]
        charts.draw_stacked_bars(axes, np.arange(shares.shape[1]), shares.T, shades)
        axes.set(ylim=(0, 100), ylabel="% of species")
        _label_species(axes, result)


def add_fits(page: Page, result: Apportionment) -> None:
    values, columns = result.samples.values, _shown_species(result)
    both = np.array([values.to_numpy(), result.modelled])[:, _thinned(result, _MOST_POINTS)]
    across = across_for(len(columns), _PANELS_ACROSS)
    down, names = math.ceil(len(columns) / across), short_names(values.columns[columns], 20)
    corners = [(place % across, down - 1 - place // across) for place in range(len(columns))]
    caption = (
        "Modelled (up) against measured (across), in the data's units. On the line they agree."
    )
    with _sheet(page, caption, across, down) as axes:
        tops = [[_round_top(both[..., column])] * 2 for column in columns]
        _draw_insets(axes, corners, [both[..., column] for column in columns], tops)
        diagonals = [[(x, y), (x + _INSET, y + _INSET)] for x, y in corners]
        axes.add_collection(LineCollection(diagonals, colors=colour(3), linewidths=0.6))
        for (x, y), name in zip(corners, names, strict=True):
            axes.text(x + _INSET / 2, y + _INSET + 0.06, name, size=8, ha="center")


def add_residuals(page: Page, result: Apportionment) -> None:
    """For each species, the spread of its scaled residuals."""
    residuals = result.model.solution_.residuals[_shown_species(result)]
    statistics = np.percentile(residuals, (2.5, 25, 50, 75, 97.5), axis=1).T
    caption = "Half of the residuals lie in the box and 95% on the line. Grey is ±3."
    with page.plot(caption, height_in=2.4 + _labels_in(result)) as axes:
        axes.axhspan(-3, 3, color=NO_DATA, zorder=0)
        charts.draw_boxes(axes, statistics, [colour(0)], first=0)
        axes.set_ylabel("residual / uncertainty")
        _label_species(axes, result)


def add_g_space(page: Page, result: Apportionment) -> None:
    amounts = result.amounts[_thinned(result, _MOST_POINTS)].T
    caption = (
        "Each factor's contributions against each other's. Points should reach both axes. A "
        "slanted edge means that the two are mixed, and a rotation may part them."
    )
    side, pairs = len(amounts) - 1, list(map(list, combinations(range(len(amounts)), 2)))
    tops = np.array(list(map(_round_top, amounts)))
    with _sheet(page, caption, side, side) as axes:
        corners = [(column, side - row) for column, row in pairs]
        _draw_insets(
            axes, corners, [amounts[pair] for pair in pairs], [tops[pair] for pair in pairs]
        )
        for place, (first, second) in enumerate(pairwise(result.factor_names)):
            axes.text(place + _INSET / 2, -0.2, first, ha="center", size=8)
            axes.text(
                -0.15,
                side - 1 - place + _INSET / 2,
                second,
                rotation=90,
                va="center",
                ha="right",
                size=8,
            )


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
    with page.panels(caption, 3, 3, 2.3) as panels:
        for axes, (title, column) in zip(panels, curves.items(), strict=True):
            axes.axvline(chosen, color=colour(2), linewidth=6, alpha=0.4)
            axes.plot(scan["factors"], scan[column], "o-", color=colour(5))
            axes.set(title=title, xlabel="factors", xticks=scan["factors"])
            axes.set_ylim(0, 1.1 * np.fmax.reduce(scan[column].to_numpy(), initial=1))


@contextmanager
def _sheet(page: Page, caption: str, across: int, down: int) -> Iterator[Axes]:
    """Room for small scatter plots, one unit apart. Dozens of real axes take seconds to lay out."""
    aspect, width_in = (down + 0.1) / (across + 0.1), min(9, 0.5 + 1.7 * across)
    with page.tiles(caption, [""], 1, aspect, width_in=width_in) as (axes,):
        axes.set(xlim=(-0.25, across - 0.15), ylim=(-0.25, down - 0.15))
        yield axes


def _draw_insets(
    axes: Axes, corners: Sequence[tuple[int, int]], points: Sequence[Array], tops: Sequence[Any]
) -> None:
    """For each corner, 2 x n points on axes that run from zero to its two `tops`."""
    frames, placed = [], []
    for (x, y), pairs, top in zip(corners, points, tops, strict=True):
        right, up = x + _INSET, y + _INSET
        frames.append([(x - 0.02, up), (x, up), (x, y), (right, y), (right, y - 0.02)])
        placed.append([[x], [y]] + _INSET * np.maximum(pairs, 0) / np.reshape(top, (2, 1)))
        axes.text(x - 0.02, y - 0.03, "0", size=7, ha="right", va="top")
        axes.text(right, y - 0.03, number(top[0]), size=7, ha="center", va="top")
        axes.text(x - 0.03, up, number(top[1]), size=7, ha="right", va="top")
    axes.add_collection(LineCollection(frames, colors=INK, linewidths=0.5))
    axes.plot(*np.hstack(placed), ".", color=colour(5), markersize=2, alpha=0.5, rasterized=True)


def _round_top(values: Array) -> float:
    return float(MaxNLocator(6).tick_values(0, max(float(np.nanmax(values)), 0) or 1)[-1])


@contextmanager
def _by_factor(
    page: Page, result: Apportionment, caption: str, row_in: float, legend: Sequence[Swatch] = ()
) -> Iterator[list[Axes]]:
    """A panel of shares for each factor, over the species."""
    names, margin_in = result.factor_names, _labels_in(result)
    with page.panels(
        caption, len(names), 1, row_in, margin_in=margin_in, legend=legend, sharex=True
    ) as stack:
        for axes, name in zip(stack, names, strict=True):
            axes.set(ylim=(0, 103), ylabel=name)
            axes.set_yticks([0, 50, 100], ["0", "50%", "100%"])
        yield stack
        _label_species(stack[-1], result)


def _species_labels(result: Apportionment) -> tuple[list[str], bool]:
    """The labels, and whether they must stand upright to fit."""
    names = result.samples.values.columns[_shown_species(result)]
    width = 105 // len(names)
    if width >= min(12, max(map(len, names))):
        return titles(names, width), False
    return short_names(names, 26), True


def _labels_in(result: Apportionment) -> float:
    names, upright = _species_labels(result)
    lines = max(name.count("\n") + 1 for name in names)
    return 0.15 + (0.065 * max(map(len, names)) if upright else 0.15 * lines)


def _label_species(axes: Axes, result: Apportionment) -> None:
    names, upright = _species_labels(result)
    # Shared axes would otherwise each build a tick for every species.
    axes.set(xticks=[], xlim=(-0.7, len(names) - 0.3))
    below = axes.get_xaxis_transform() + ScaledTranslation(0, -0.06, axes.figure.dpi_scale_trans)
    for place, name in enumerate(names):
        axes.text(
            place, 0, name, transform=below, rotation=90 * upright, ha="center", va="top", size=8
        )


def _thinned(result: Apportionment, most: int) -> np.ndarray:
    return sample_of(np.ones(len(result.samples.values), bool), most)

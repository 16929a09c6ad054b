"""The air types: where they lie on the map, what marks each out, and whether they differ."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from scipy.cluster.hierarchy import leaves_list, ward

from nidor.core.errors import Option
from nidor.pages import charts
from nidor.pages.colours import INK, colour
from nidor.pages.labels import short_names, titles
from nidor.pages.layout import across_for
from nidor.pages.page import Page, number
from nidor.som import hexagons
from nidor.survey.air_map import AirMap
from nidor.survey.report import drawing
from nidor.survey.report.drawing import MOST_VARIABLES
from nidor.survey.result import Fitting, Survey

METHODS = {"kmeans": "k-means", "ward": "Ward's method"}
BOXES = "A box holds the middle half, its bar is the median, and its line holds nine in ten."
_TREE_LEAVES = 60


def add_types(page: Page, survey: Survey) -> None:
    air_map, fitting = survey.air_map, survey.fitting
    page.section("Air types")
    how = f", by {METHODS[fitting.chosen.method]}" if fitting else ""
    page.text(
        f"Cells that are alike are grouped into {len(air_map.names)} air types{how}. A type is a "
        "pattern in the readings. What causes it is for the reader to judge, from when it comes "
        "and what comes with it."
    )
    _type_map(page, air_map)
    types = survey.types[survey.sample]
    readings = dict(zip(air_map.variables[:MOST_VARIABLES], survey.sample_values.T, strict=False))
    _medians(page, survey, readings, types)
    _profiles(page, air_map)
    boxes_by_variable(page, survey, readings, types, f"The readings in each air type. {BOXES}")
    if fitting:
        with page.details(f"Why {len(air_map.names)} types"):
            _number_of_types(page, fitting)
            if fitting.chosen.method == "ward":
                _tree(page, air_map, survey.hits > 0)
    add_tests(page, survey.variable_tests[0], "cells")


def _type_map(page: Page, air_map: AirMap) -> None:
    grid = air_map.som.grid_
    aspect, legend = hexagons.map_aspect(grid), drawing.type_legend(air_map, described=True)
    width_in = min(6.5, 3 / aspect)
    with page.tiles(
        "The air types on the map.", [""], 1, aspect, width_in=width_in, legend=legend
    ) as (axes,):
        drawing.draw_types(axes, air_map)
        drawing.draw_borders(axes, air_map, "white")
        badge = {"boxstyle": "circle", "facecolor": "white", "linewidth": 0}
        for index, points in enumerate(air_map.by_type(hexagons.cell_points(grid))):
            middle = points[np.abs(points - points.mean()).argmin()]
            axes.text(
                middle.real, middle.imag, str(index + 1), ha="center", va="center", bbox=badge
            )


def _medians(
    page: Page, survey: Survey, readings: Mapping[str, np.ndarray], types: np.ndarray
) -> None:
    air_map, names = survey.air_map, list(readings)
    medians = (
        pd.DataFrame(readings)[names].groupby(types).median().reindex(range(len(air_map.names)))
    )
    shares = [f"{share:.1%}" for share in survey.type_rows / survey.type_rows.sum()]
    labels = drawing.variable_titles(survey.observations, names, 3)
    rows = [[label, *medians[name]] for name, label in zip(names, labels, strict=True)]
    page.table(
        ["", *air_map.names],
        [["Share of the rows", *shares], *rows],
        "Each type's share of the sound rows, and its median readings.",
    )


def _profiles(page: Page, air_map: AirMap) -> None:
    names, centroids = air_map.variables[:MOST_VARIABLES], air_map.centroids[:, :MOST_VARIABLES]
    places, count = np.arange(len(names)), len(centroids)
    reach = max(np.abs(centroids).max(), 1)
    caption = (
        "Each type's profile: the mean of its cells, in standard deviations from all rows' mean."
    )
    labels = titles(air_map.names, 80 // count)
    height_in, width_in = 0.8 + 0.2 * len(names), min(9, 2.5 + 1.6 * count)
    with page.panels(caption, count, count, height_in, width_in=width_in) as panels:
        for index, axes in enumerate(panels):
            axes.hlines(places, 0, centroids[index], color=colour(index), linewidth=9)
            axes.axvline(0, color=INK, linewidth=0.6)
            axes.set(
                xlim=(min(centroids.min(), 0) - 0.1 * reach, max(centroids.max(), 0) + 0.1 * reach),
                ylim=(len(names) - 0.4, -0.6),
                yticks=[],
            )
            axes.spines["left"].set_visible(False)
            axes.set_title(labels[index], size=9)
            axes.locator_params(axis="x", nbins=3)
        panels[0].set_yticks(places, short_names(names, 30))
        panels[0].tick_params(axis="y", length=0)


def boxes_by_variable(
    page: Page, survey: Survey, columns: Mapping[str, np.ndarray], types: np.ndarray, caption: str
) -> None:
    air_map = survey.air_map
    members = [np.flatnonzero(types == index) for index in range(len(air_map.names))]
    spreads = {
        name: charts.box_statistics([column[rows] for rows in members])
        for name, column in columns.items()
    }
    # Rain, for one, is nothing in over nine rows of ten.
    spreads = {
        name: s for name, s in spreads.items() if np.fmin.reduce(s, None) < np.fmax.reduce(s, None)
    }
    if not spreads:
        return
    across = across_for(len(spreads), 4)
    labels = drawing.variable_titles(survey.observations, list(spreads), 5)
    legend, width_in = drawing.type_legend(air_map), min(9, 3 * across)
    with page.panels(caption, len(spreads), across, 1.7, width_in=width_in, legend=legend) as grid:
        for axes, label, statistics in zip(grid, labels, spreads.values(), strict=True):
            charts.draw_boxes(axes, statistics, drawing.type_colours(air_map))
            axes.set_title(label, size=9)
            axes.set_xticks(range(1, len(members) + 1, 1 + len(members) // 11))


def _tree(page: Page, air_map: AirMap, used: np.ndarray) -> None:
    scores, names = air_map.som.prototypes_[used], air_map.variables[:MOST_VARIABLES]
    tree = ward(scores)
    cells, scores = leaves_list(tree), scores[:, : len(names)]
    caption = (
        "The cells' family tree (Ward's dendrogram): branches that join high up are very "
        "different. Under each cell is its air type, then its readings, from low in blue to "
        "high in red. The tree on the right groups the variables."
    )
    with page.figure(caption, height_in=1.9 + 0.2 * len(names)) as figure:
        heights = [1.5, 0.2, 0.2 * len(names)]
        grid = figure.subplots(3, 2, height_ratios=heights, width_ratios=[10, 1])
        (top, _), (band, _), (heat, side) = grid
        _draw_tree(top, tree, False)
        order = np.arange(1)
        if len(names) > 1:
            order = leaves_list(of_variables := ward(scores.T))
            _draw_tree(side, of_variables, True)
        image = {"aspect": "auto", "interpolation": "none", "origin": "lower"}
        shades = to_rgba_array(drawing.type_colours(air_map))
        band.imshow(shades[None, air_map.cell_types[used][cells]], **image)
        heat.imshow(scores[cells][:, order].T, cmap="RdBu_r", vmin=-3, vmax=3, **image)
        for axes in grid.ravel():
            axes.set(xticks=[], yticks=[], frame_on=False)
        heat.set_yticks(range(len(names)), np.array(short_names(names))[order])


def _draw_tree(axes: Axes, tree: np.ndarray, sideways: bool) -> None:
    """The top branches only, each over the leaves that it holds."""
    leaves = len(tree) + 1
    place, height = np.empty(2 * leaves - 1), np.append(np.zeros(leaves), tree[:, 2])
    place[leaves_list(tree)] = np.arange(leaves)
    joins = tree[:, :2].astype(int)
    for node, children in enumerate(joins, leaves):
        place[node] = place[children].mean()
    forks = [
        np.column_stack([place[[a, a, b, b]], height[[a, node, node, b]]])
        for node, (a, b) in list(enumerate(joins, leaves))[-_TREE_LEAVES:]
    ]
    lines = [fork[:, ::-1] for fork in forks] if sideways else forks
    axes.add_collection(LineCollection(lines, colors=INK, linewidths=0.7))
    limits = [(-0.5, leaves - 0.5), (0, 1.03 * height.max() or 1)]
    axes.set(xlim=limits[sideways], ylim=limits[not sideways])


def _number_of_types(page: Page, fitting: Fitting) -> None:
    chosen = fitting.chosen
    caption = (
        "The Davies-Bouldin index is low when types are compact and far apart. The ring is the "
        f"grouping used ({number(chosen.davies_bouldin)}). "
        f"{Option('clusters')} and {Option('method')} choose another."
    )
    if min(fitting.partitions, key=lambda p: p.davies_bouldin).count == 2 != chosen.count:
        caption += " Two types would only part low from high, so they must win by a fifth."
    with page.plot(caption, 6, 2.4) as axes:
        for (method, label), style in zip(METHODS.items(), ("o-", "s--"), strict=True):
            tried = [(p.count, p.davies_bouldin) for p in fitting.partitions if p.method == method]
            axes.plot(
                *np.transpose(tried), style, color=INK, linewidth=1, markersize=4, label=label
            )
        axes.plot(chosen.count, chosen.davies_bouldin, "o", ms=14, mfc="none", mec=drawing.ALARM)
        axes.set(xlabel="number of air types", ylabel="Davies-Bouldin index")
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        axes.margins(0.1)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def add_tests(page: Page, tests: pd.DataFrame, what: str) -> None:
    if tests.empty:
        return
    rows = [
        {
            "Variable": name,
            "Kruskal-Wallis H": t.H,
            "p": "< 0.001" if t.p < 0.001 else t.p,
            "Explained by type": f"{t.epsilon_squared:.0%}",
            "Pairs of types that differ": f"{t.differing} of {t.pairs}",
        }
        for name, t in zip(
            short_names(tests["variable"], 60)[:MOST_VARIABLES], tests.itertuples(), strict=False
        )
    ]
    caveat = {
        "cells": "The types were made from these variables, so they are bound to differ",
        "rows": "Rows close in time are not independent, so p is too small",
    }[what]
    with page.details("Do the types differ? Statistical tests"):
        page.records(
            rows,
            f"On the {what}. Pairs are by Wilcoxon's rank-sum test with Bonferroni correction, at "
            f"5%. {caveat}: go by the share explained (epsilon squared).",
        )

"""The air types: where they lie on the map, what marks each out, and whether they differ."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from nidor.core.errors import Option
from nidor.pages import axes
from nidor.pages.axes import HIDDEN, Axis
from nidor.pages.colours import COLD_TO_HOT, INK, Swatch, colour, shades_of
from nidor.pages.labels import short_names
from nidor.pages.layout import across_for
from nidor.pages.page import Page, number
from nidor.pages.panel import Panel, share
from nidor.som import hexagons
from nidor.survey.air_map import AirMap
from nidor.survey.contrasts import box_statistics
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
    grid, panel = air_map.som.grid_, drawing.type_map(air_map)
    drawing.draw_borders(panel, air_map, "white")
    for index, points in enumerate(air_map.by_type(hexagons.cell_points(grid))):
        middle = points[np.abs(points - points.mean()).argmin()]
        panel.dots(middle.real, middle.imag, "white", None, size=20)
        panel.text(middle.real, middle.imag, str(index + 1))
    width_px = min(700, 320 / hexagons.map_aspect(grid))
    legend = drawing.type_legend(air_map, described=True)
    page.chart("The air types on the map.", panel, width_px=width_px, legend=legend)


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
    caption = (
        "Each type's profile: the mean of its cells, in standard deviations from all rows' mean."
    )
    y, panels = axes.rows(short_names(names, 30)), []
    for index, title in enumerate(short_names(air_map.names, 160 // len(centroids))):
        panels.append(panel := Panel(title, y=y, height_px=21 * len(names) + 20))
        panel.bars(range(len(names)), centroids[index], colour(index), width=0.65)
        panel.upright_rule(0)
        panel.y = replace(y, shown=index == 0)
    share(panels, "x")
    page.chart(caption, *panels, across=len(panels), width_px=270 + 170 * len(panels))


def boxes_by_variable(
    page: Page, survey: Survey, columns: Mapping[str, np.ndarray], types: np.ndarray, caption: str
) -> None:
    air_map = survey.air_map
    members = [np.flatnonzero(types == index) for index in range(len(air_map.names))]
    spreads = {
        name: box_statistics([column[rows] for rows in members]) for name, column in columns.items()
    }
    # Rain, for one, is nothing in over nine rows of ten.
    spreads = {
        name: s for name, s in spreads.items() if np.fmin.reduce(s, None) < np.fmax.reduce(s, None)
    }
    if not spreads:
        return
    across = across_for(len(spreads), 4)
    labels = drawing.variable_titles(survey.observations, list(spreads), 5)
    every = 1 + len(members) // 11
    x = axes.columns(str(index + 1) * (index % every == 0) for index in range(len(members)))
    panels = [Panel(label, x, height_px=130) for label in labels]
    for panel, statistics in zip(panels, spreads.values(), strict=True):
        panel.boxes(statistics, drawing.type_colours(air_map), air_map.names)
    legend = drawing.type_legend(air_map)
    page.chart(caption, *panels, across=across, width_px=320 * across, legend=legend)


def _tree(page: Page, air_map: AirMap, used: np.ndarray) -> None:
    from scipy.cluster.hierarchy import leaves_list, ward  # Slow to import, and seldom needed.

    scores, names = air_map.som.prototypes_[used], air_map.variables[:MOST_VARIABLES]
    tree = ward(scores)
    cells, scores = leaves_list(tree), scores[:, : len(names)]
    caption = (
        "The cells' family tree (Ward's dendrogram): branches that join high up are very "
        "different. Under each cell is its air type, then its readings, from low in blue to "
        "high in red. The tree on the right groups the variables."
    )
    order, side_forks = np.arange(1), []
    if len(names) > 1:
        order = leaves_list(of_variables := ward(scores.T))
        side_forks = _forks(of_variables, order)
    # In rows of the heatmap: the band of air types is above the first, and the tree above that.
    y = replace(axes.rows(np.array(short_names(names))[order]), low=-9.2)
    panel = Panel("", replace(HIDDEN, low=-0.5), y, height_px=21 * (len(names) + 9))
    types, shown = air_map.cell_types[used][cells], scores[cells][:, order].ravel()
    shades, type_names = np.array(drawing.type_colours(air_map)), np.array(air_map.names)
    panel.cells(np.arange(len(cells)), -1.2, shades[types], type_names[types], None)
    across, down = np.divmod(np.arange(len(shown)), len(names))
    panel.cells(across, down, shades_of(COLD_TO_HOT, shown, -3, 3), "s.d.", shown.round(2))
    panel.paths([fork * (1, -7) - (0, 2) for fork in _forks(tree, cells)], INK)
    side = [(fork[:, ::-1] * (0.09, 1) + (1.005, 0)) * (len(cells), 1) for fork in side_forks]
    panel.paths(side, INK)
    page.chart(caption, panel)


def _forks(tree: np.ndarray, leaves: np.ndarray) -> list[np.ndarray]:
    """The top branches only, each over the leaves that it holds. The root's height is 1."""
    place, height = np.empty(2 * len(leaves) - 1), np.append(np.zeros(len(leaves)), tree[:, 2])
    place[leaves], height = np.arange(len(leaves)), height / (height.max() or 1)
    joins = list(enumerate(tree[:, :2].astype(int), len(leaves)))
    for node, children in joins:
        place[node] = place[children].mean()
    return [
        np.column_stack([place[[a, a, b, b]], height[[a, node, node, b]]])
        for node, (a, b) in joins[-_TREE_LEAVES:]
    ]


def _number_of_types(page: Page, fitting: Fitting) -> None:
    chosen = fitting.chosen
    caption = (
        "The Davies-Bouldin index is low when types are compact and far apart. The ring is the "
        f"grouping used ({number(chosen.davies_bouldin)}). "
        f"{Option('clusters')} and {Option('method')} choose another."
    )
    if min(fitting.partitions, key=lambda p: p.davies_bouldin).count == 2 != chosen.count:
        caption += " Two types would only part low from high, so they must win by a fifth."
    panel = Panel("", Axis("number of air types", kind="whole"), Axis("Davies-Bouldin index"))
    legend = list(map(Swatch, (INK, "#9aa5b1"), METHODS.values()))
    # The second is the thinner, so that both show where they agree.
    for method, (shade, label), size in zip(METHODS, legend, (9, 5), strict=True):
        tried = {p.count: p.davies_bouldin for p in fitting.partitions if p.method == method}
        counts, indices = list(tried), list(tried.values())
        panel.line(counts, indices, shade, label, width=size / 3, symbol="circle", size=size)
    panel.dots(chosen.count, chosen.davies_bouldin, "none", None, size=18, edge=drawing.ALARM)
    page.chart(caption, panel, width_px=540, legend=legend)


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

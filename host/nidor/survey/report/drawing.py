"""What the survey's figures share: the air types, the map and the time axis."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array

from nidor.pages import charts
from nidor.pages.colours import INK, Swatch, colour, swatches
from nidor.pages.labels import titles
from nidor.pages.page import Page, number
from nidor.som.hexagons import cell_points, draw_map, map_aspect
from nidor.survey.air_map import AirMap, numbered_names
from nidor.survey.coverage import Coverage
from nidor.survey.observations import Observations, duration_text

MOST_VARIABLES = 24  # In a figure or a table. The CSV files have all of them.
MOST_SITES = 12
FAILED = "#3e4c59"
FACTOR = "#8073ac"  # One colour for all, so that none is taken for an air type.
ALARM = "#c81e1e"


def type_colours(air_map: AirMap) -> list[str]:
    return [colour(index) for index in range(len(air_map.names))]


def type_legend(air_map: AirMap, described: bool = False) -> list[Swatch]:
    """Each type's name, and if asked what marks it out, unless the user has named it."""
    if not described or air_map.names != numbered_names(len(air_map.names)):
        return swatches(air_map.names)
    return swatches(map(": ".join, zip(air_map.names, air_map.descriptions, strict=True)))


def variable_titles(observations: Observations, names: Sequence[str], across: int) -> list[str]:
    """For panels that lie `across` to a row, each with its unit."""
    labels = titles(names, 110 // across)
    units = map(observations.units.get, names)
    return [
        f"{label} ({unit})" if unit else label for label, unit in zip(labels, units, strict=True)
    ]


def map_panels(
    page: Page,
    caption: str,
    air_map: AirMap,
    names: Sequence[str],
    across: int,
    scales: bool = False,
) -> AbstractContextManager[list[Axes]]:
    """A figure that shows the map under each name, and may leave room for colour scales."""
    aspect = map_aspect(air_map.som.grid_)
    width_in = min(9, across * 3.4 / max(aspect, 0.75))
    return page.tiles(
        caption, names, across, aspect, below_in=charts.SCALE_IN * scales, width_in=width_in
    )


def draw_plane(axes: Axes, air_map: AirMap, values: np.ndarray, cmap: str) -> None:
    """Coloured by rank, so that a few extreme cells do not leave the rest one colour."""
    ranks = pd.Series(values).rank(pct=True).to_numpy()
    draw_map(axes, air_map.som.grid_, array=ranks, cmap=cmap, clim=(0, 1))
    charts.draw_scale(
        axes,
        cmap,
        list(
            map(
                number,
                np.nanquantile(
                    values, np.linspace(0, 1, 5 if axes.get_position().width > 0.25 else 3)
                ),
            )
        ),
    )


def draw_borders(axes: Axes, air_map: AirMap, shade: str = INK) -> None:
    """Outline the air types."""
    grid, types = air_map.som.grid_, air_map.cell_types
    first, second = cell_points(grid)[grid.edges[np.diff(types[grid.edges])[:, 0] != 0]].T
    ends = ((first + second) / 2)[:, None] + np.outer(second - first, [1j, -1j]) / math.sqrt(12)
    lines = list(np.stack([ends.real, ends.imag], axis=-1))
    axes.add_collection(LineCollection(lines, colors=shade, linewidths=0.6, rasterized=True))


def draw_types(axes: Axes, air_map: AirMap, strength: float = 1.0) -> None:
    shades = 1 - strength * (1 - to_rgba_array(type_colours(air_map)))
    draw_map(axes, air_map.som.grid_, facecolors=shades[air_map.cell_types])


def draw_hits(axes: Axes, air_map: AirMap, hits: np.ndarray) -> None:
    """Over the pale air types, a hexagon whose area is each cell's number of rows."""
    draw_types(axes, air_map, 0.3)
    full = np.quantile(hits[hits > 0], 0.99) if hits.any() else 1
    size = np.sqrt(np.minimum(hits / full, 1))
    draw_map(axes, air_map.som.grid_, size, facecolors=INK, linewidths=0)


def full_bar(coverages: Sequence[Coverage]) -> tuple[float, str]:
    """The share of a period that fills a bar, and a sentence if that is not all of it.

    A vehicle runs for a small part of each day, and its bars would be too low to read.
    """
    most = max(coverage.covered.max() for coverage in coverages)
    if most > 0.5:
        return 1.0, ""
    return most, f" A full bar is {duration_text(most * coverages[0].period_s)}."

"""What the survey's figures share: the air types, the map and the time axis."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nidor.pages.colours import INK, Ramp, Swatch, colour, paled, shades_of, swatches
from nidor.pages.labels import short_names
from nidor.pages.page import Page, number
from nidor.pages.panel import Panel, Scale
from nidor.som.hexagons import cell_points, draw_cells, map_panel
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
    labels = short_names(names, 220 // across)
    units = map(observations.units.get, names)
    return [
        f"{label} ({unit})" if unit else label for label, unit in zip(labels, units, strict=True)
    ]


def add_maps(page: Page, caption: str, maps: Sequence[Panel], across: int) -> None:
    width_px = across * 360 / max(maps[0].aspect or 1, 0.75)
    page.chart(caption, *maps, across=across, width_px=width_px)


def plane(air_map: AirMap, title: str, values: np.ndarray, ramp: Ramp, labels: int = 5) -> Panel:
    """Coloured by rank, so that a few extreme cells do not leave the rest one colour."""
    panel, ranks = map_panel(air_map.som.grid_, title), pd.Series(values).rank(pct=True)
    draw_cells(panel, air_map.som.grid_, shades_of(ramp, ranks), "", values)
    panel.scale = Scale(ramp, list(map(number, np.nanquantile(values, np.linspace(0, 1, labels)))))
    return panel


def draw_borders(panel: Panel, air_map: AirMap, shade: str = INK) -> None:
    """Outline the air types."""
    grid, types = air_map.som.grid_, air_map.cell_types
    first, second = cell_points(grid)[grid.edges[np.diff(types[grid.edges])[:, 0] != 0]].T
    start, end = (first + second) / 2 + np.outer([1j, -1j], second - first) / math.sqrt(12)
    panel.segments(start.real, end.real, start.imag, end.imag, shade, width=0.9)


def type_map(air_map: AirMap, title: str = "", strength: float = 1.0) -> Panel:
    panel, types = map_panel(air_map.som.grid_, title), air_map.cell_types
    shades = np.array([paled(shade, strength) for shade in type_colours(air_map)])
    draw_cells(panel, air_map.som.grid_, shades[types], np.array(air_map.names)[types])
    return panel


def hit_map(air_map: AirMap, title: str, hits: np.ndarray) -> Panel:
    """Over the pale air types, a hexagon whose area is each cell's number of rows."""
    panel = type_map(air_map, title, 0.3)
    full = np.quantile(hits[hits > 0], 0.99) if hits.any() else 1
    draw_cells(panel, air_map.som.grid_, INK, "rows", hits, np.sqrt(np.minimum(hits / full, 1)))
    return panel


def full_bar(coverages: Sequence[Coverage]) -> tuple[float, str]:
    """The share of a period that fills a bar, and a sentence if that is not all of it.

    A vehicle runs for a small part of each day, and its bars would be too low to read.
    """
    most = max(coverage.covered.max() for coverage in coverages)
    if most > 0.5:
        return 1.0, ""
    return most, f" A full bar is {duration_text(most * coverages[0].period_s)}."

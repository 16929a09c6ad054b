"""Drawing a map, one hexagon for each cell."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike

from nidor.pages.axes import Axis
from nidor.pages.marks import Texts
from nidor.pages.panel import Panel
from nidor.som.grid import HexGrid

_CORNERS = np.exp(1j * np.pi / 3 * np.arange(6)) / math.sqrt(3)
_HEXAGON = ((0, 0.5), (0.25, 1), (0.75, 1), (1, 0.5), (0.75, 0), (0.25, 0))
_MOST_ELONGATED = 3.0


def cell_points(grid: HexGrid) -> np.ndarray:
    """Where cells are drawn, as complex numbers. The rows run along the page."""
    return grid.positions @ np.array([1j, 1])


def map_aspect(grid: HexGrid) -> float:
    """Height over width. A map that is nearly a line is stretched until it can be read."""
    height, width = grid.positions.max(axis=0) + 1.2
    return float(np.clip(height / width, 1 / _MOST_ELONGATED, 1.5))


def map_panel(grid: HexGrid, title: str = "") -> Panel:
    top, right = grid.positions.max(axis=0) + 0.6
    x, y = Axis("", -0.6, right, shown=False), Axis("", -0.6, top, shown=False)
    return Panel(title, x, y, aspect=map_aspect(grid))


def draw_cells(
    panel: Panel,
    grid: HexGrid,
    colours: Texts,
    name: Texts | None = None,
    values: ArrayLike | None = None,
    size: ArrayLike | None = None,
) -> None:
    """One hexagon a cell. They touch, unless `size` makes them smaller."""
    (y, x), scale = grid.positions.T, np.asarray(1 if size is None else size)
    across, up = scale / math.sqrt(3), scale / 2
    box = (x - across, x + across, y - up, y + up)
    panel.stamps(_HEXAGON, box, colours, name, values, seam=0.6 * (size is None))


def draw_map(axes: Axes, grid: HexGrid, size: Any = 1.0, **style: Any) -> PolyCollection:
    """One hexagon a cell. Give `array` and `cmap`, or `facecolors`."""
    points = cell_points(grid)
    corners = points[:, None] + np.multiply.outer(size, _CORNERS)
    style.setdefault("linewidths", 0.2)
    outlines = list(np.stack([corners.real, corners.imag], axis=-1))
    hexagons = PolyCollection(outlines, edgecolors="face", rasterized=True, **style)
    axes.add_collection(hexagons, autolim=False)
    axes.set(xlim=(-0.6, points.real.max() + 0.6), ylim=(-0.6, points.imag.max() + 0.6))
    axes.set_box_aspect(map_aspect(grid))
    axes.set_axis_off()
    return hexagons

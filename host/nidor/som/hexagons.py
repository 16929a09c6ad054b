"""Drawing a map, one hexagon for each cell."""

import math

import numpy as np
from numpy.typing import ArrayLike

from nidor.pages.axes import Axes, Colours
from nidor.som.grid import HexGrid

_CORNERS = np.exp(1j * np.pi / 3 * np.arange(7)) / math.sqrt(3)
_MOST_ELONGATED = 3.0


def cell_points(grid: HexGrid) -> np.ndarray:
    """Where cells are drawn, as complex numbers. The rows run along the page."""
    return grid.positions @ np.array([1j, 1])


def map_aspect(grid: HexGrid) -> float:
    """Height over width. A map that is nearly a line is stretched until it can be read."""
    height, width = grid.positions.max(axis=0) + 1.2
    return float(np.clip(height / width, 1 / _MOST_ELONGATED, 1.5))


def draw_map(axes: Axes, grid: HexGrid, colours: Colours, size: ArrayLike | None = None) -> None:
    """One hexagon a cell. They touch unless given a `size`, of which 1 is the whole cell."""
    points = cell_points(grid)
    corners = points[:, None] + np.multiply.outer(1 if size is None else size, _CORNERS)
    axes.polygons(corners.real, corners.imag, colours, seam=0.4 * (size is None))
    axes.x.span(-0.6, points.real.max() + 0.6)
    axes.y.span(-0.6, points.imag.max() + 0.6)
    axes.aspect = map_aspect(grid)
    axes.hide()

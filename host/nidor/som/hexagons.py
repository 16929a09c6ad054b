"""Drawing a map, one hexagon for each cell."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from nidor.som.grid import HexGrid

_CORNERS = np.exp(1j * np.pi / 3 * np.arange(6)) / math.sqrt(3)
_MOST_ELONGATED = 3.0


def cell_points(grid: HexGrid) -> np.ndarray:
    """Where cells are drawn, as complex numbers. The rows run along the page."""
    return grid.positions @ np.array([1j, 1])


def map_aspect(grid: HexGrid) -> float:
    """Height over width. A map that is nearly a line is stretched until it can be read."""
    height, width = grid.positions.max(axis=0) + 1.2
    return float(np.clip(height / width, 1 / _MOST_ELONGATED, 1.5))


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

"""Drawing a map, one hexagon for each cell."""

import math

import numpy as np
from numpy.typing import ArrayLike

from nidor.pages.axes import Axis
from nidor.pages.marks import Texts
from nidor.pages.panel import Panel
from nidor.som.grid import HexGrid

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

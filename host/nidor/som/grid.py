"""The hexagonal lattice of a self-organizing map, and the rule that sizes it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nidor.core.errors import NidorError

ROW_PITCH = math.sqrt(0.75)  # Between rows, when neighbours are 1 apart.
SIZES = {"small": 0.25, "regular": 1.0, "big": 4.0}  # Multiples of Vesanto's number of cells.


def map_cells(n_rows: int, size: str = "regular") -> int:
    """Vesanto's rule: about 5 sqrt(n) cells for a regular map."""
    if size not in SIZES:
        raise NidorError(f"There is no map size {size!r}.", f"Choose from {', '.join(SIZES)}.")
    return max(9, math.ceil(math.ceil(5 * math.sqrt(n_rows)) * SIZES[size]))


def map_shape(n_rows: int, elongation: float, size: str = "regular") -> tuple[int, int]:
    """The rows and columns that give a map the proportions of its data.

    `elongation` is the square root of the ratio of the data's two largest eigenvalues.
    """
    cells = map_cells(n_rows, size)
    columns = max(2, round(math.sqrt(cells * ROW_PITCH / elongation)))
    return max(2, round(cells / columns)), columns


@dataclass(frozen=True)
class HexGrid:
    """Cells numbered row by row. Odd rows sit half a cell to the right."""

    rows: int
    columns: int

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's row, and its place along the row in half cells."""
        row, column = np.divmod(np.arange(self.cells), self.columns)
        return row, 2 * column + row % 2

    @cached_property
    def positions(self) -> np.ndarray:
        row, half_column = self.places
        return np.column_stack([half_column / 2, row * ROW_PITCH])

    @cached_property
    def edges(self) -> np.ndarray:
        """Every pair of neighbours, once."""
        cell = np.arange(self.cells)
        steps = {1, self.columns - 1, self.columns, self.columns + 1} - {0}
        pairs = np.vstack([np.column_stack([cell, cell + step]) for step in sorted(steps)])
        pairs = pairs[pairs[:, 1] < self.cells]
        return pairs[self.adjacent(*pairs.T)]

    def adjacent(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        row, half_column = self.places
        across, along = row[first] - row[second], half_column[first] - half_column[second]
        return 3 * across**2 + along**2 == 4

    def gaussian_sums(self, values: np.ndarray, radius: float) -> np.ndarray:
        """Sum `values` (layers x cells) around each cell, weighted by a Gaussian."""

        def weights(count: int, pitch: float) -> np.ndarray:
            place = np.arange(count) * pitch / radius
            return np.exp(-0.5 * np.subtract.outer(place, place) ** 2)

        # On half columns the Gaussian splits in two, which spares a cells x cells matrix.
        smooth = weights(self.rows, ROW_PITCH) @ self._on_half_columns(values)
        return (smooth @ weights(2 * self.columns, 0.5))[:, *self.places]

    def plateau_sums(self, values: np.ndarray, radius: float) -> np.ndarray:
        """A Gaussian with its tip cut off. A cell that follows its own rows less makes fewer
        kinks in the map, so the rows keep their order better at the same closeness of fit."""
        return self.gaussian_sums(values, radius) - values / 3

    def bubble_sums(self, values: np.ndarray, radius: float) -> np.ndarray:
        """Sum `values` (layers x cells) over the cells within `radius` of each."""
        from scipy.ndimage import correlate

        reach = min(math.ceil(2 * radius), 2 * max(self.rows, self.columns))
        across, along = np.ogrid[-reach : reach + 1, -reach : reach + 1]
        inside = 3 * across**2 + along**2 <= 4 * radius**2
        sums = correlate(self._on_half_columns(values), inside[None] * 1.0, mode="constant")
        return sums[:, *self.places]

    def _on_half_columns(self, values: np.ndarray) -> np.ndarray:
        layers = np.zeros((len(values), self.rows, 2 * self.columns))
        layers[:, *self.places] = values
        return layers

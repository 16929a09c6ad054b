"""A hexagonal self-organizing map with batch training."""

import math
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from nidor import progress
from nidor.core import documents
from nidor.core.errors import NidorError
from nidor.som.file import SomFile
from nidor.som.grid import HexGrid, map_shape
from nidor.som.search import Mapper, nearest_cells, row_terms, threads

MAX_CELLS = 100_000
NEIGHBOURHOODS = {
    "plateau": HexGrid.plateau_sums,
    "gaussian": HexGrid.gaussian_sums,
    "bubble": HexGrid.bubble_sums,
}
_EPOCHS = (20, 200)  # Bounds on Vesanto's number, which is 2 for any large table.
_ROWS_PER_CELL = 8  # The least that a subsampled epoch reads.
_CHUNK_ROWS = 1 << 15


class Projection(NamedTuple):
    """Where rows land. A row with no known value has cells of -1 and a distance of NaN."""

    best: np.ndarray
    second: np.ndarray
    distance: np.ndarray  # To the best cell, over the known values, in the units of the search.


class Quality(NamedTuple):
    quantization_error: float  # Mean distance from a row to its best cell.
    squared_quantization_error: float  # Mean squared distance, as kohonen and SOMEnv report.
    topographic_error: float  # Share of rows whose two best cells are not neighbours.
    distribution_error: float  # Mean Kolmogorov-Smirnov distance of the codebook from the data.
    mismatched_share: float  # Share of variables for which that distance is significant at 5%.


class SOM(TransformerMixin, BaseEstimator):
    """Lays typical rows out on a hexagonal grid, so that neighbours are alike.

    NaN is a missing value. The same data always gives the same map.

    Parameters
    ----------
    shape : (rows, columns). By default, Vesanto's rule for `size`.
    epochs : by default, Vesanto's rule, held between 20 and 200.
    size : "small", "regular" or "big".
    neighbourhood : "gaussian", "bubble", or "plateau", which is a Gaussian with a lower tip.
    radius, final_radius : of the neighbourhood in the first and last epoch, in cells. The first
        is by default an eighth of the longer side. A smaller last one fits the rows more closely,
        and keeps their order less well.
    standardize : measure distances between z-scores, so that no variable's unit matters.
    subsample : on a large table, let each epoch read half the rows of the next. The last reads
        all of them. The early epochs only unfold the map, and a sample does that as well.

    Attributes
    ----------
    codebook_ : cells x variables, row by row, in the units of X.
    shape_, epochs_ : as used.
    mean_, scale_ : distances are measured between values of (X - mean_) / scale_.
    """

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        epochs: int | None = None,
        *,
        size: str = "regular",
        neighbourhood: str = "plateau",
        radius: float | None = None,
        final_radius: float = 0.83,
        standardize: bool = True,
        subsample: bool = True,
    ) -> None:
        self.shape = shape
        self.epochs = epochs
        self.size = size
        self.neighbourhood = neighbourhood
        self.radius = radius
        self.final_radius = final_radius
        self.standardize = standardize
        self.subsample = subsample

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def grid_(self) -> HexGrid:
        return HexGrid(*self.shape_)

    @property
    def prototypes_(self) -> np.ndarray:
        """The codebook in the units of the search."""
        return self.scaled(self.codebook_)

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean_) / self.scale_

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        self._check_parameters()
        values = self._validated(X, reset=True)
        self.mean_, self.scale_ = _location_and_scale(values)
        if not self.standardize:
            self.scale_ = np.ones_like(self.scale_)
        terms = row_terms(self.scaled(values))
        with threads() as mapper:
            axes = _principal_axes(terms, values.shape[1])
            rows, columns = self.shape or map_shape(len(values), _elongation(axes), self.size)
            self.shape_ = (int(rows), int(columns))
            self.epochs_ = self.epochs or _default_epochs(self.grid_.cells / len(values))
            prototypes = self._trained(_linear_start(self.grid_, axes), terms, mapper)
        self.codebook_ = prototypes * self.scale_ + self.mean_
        return self

    def project(self, X: ArrayLike) -> Projection:
        """Each row's two nearest cells, and its distance from the nearest."""
        check_is_fitted(self)
        values, prototypes = self._validated(X, reset=False), self.prototypes_
        cells = np.empty((2, len(values)), np.int32)
        distance = np.empty(len(values))

        def place(start: int) -> None:
            chunk = slice(start, start + _CHUNK_ROWS)
            cells[:, chunk], distance[chunk] = _two_nearest(self.scaled(values[chunk]), prototypes)

        with threads() as mapper:
            list(mapper(place, range(0, len(values), _CHUNK_ROWS)))
        return Projection(cells[0], cells[1], distance)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The index of each row's best-matching cell, or -1 if it has no known value."""
        return self.project(X).best

    def fit_predict(self, X: ArrayLike, y: Any = None) -> np.ndarray:
        return self.fit(X).predict(X)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The x and y of each row's best-matching cell on the grid."""
        best = self.predict(X)
        return np.where(best[:, None] < 0, np.nan, self.grid_.positions[best])

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """The codebook's row for the cell nearest to each x and y on the grid."""
        return self.codebook_[nearest_cells(row_terms(np.asarray(X)), self.grid_.positions)[0]]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(["som_x", "som_y"], dtype=object)

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """The quantization error, negated so that more is better."""
        return -float(np.nanmean(self.project(X).distance))

    def quality(self, X: ArrayLike) -> Quality:
        best, second, distance = self.project(X)
        placed = best >= 0
        apart = ~self.grid_.adjacent(best[placed], second[placed])
        return Quality(
            float(distance[placed].mean()),
            float(np.mean(distance[placed] ** 2)),
            float(apart.mean()) if self.grid_.cells > 1 else 0.0,
            *_distribution_mismatch(self._validated(X, reset=False), self.codebook_),
        )

    def u_matrix(self) -> np.ndarray:
        """Each cell's median distance from its neighbours."""
        ends = self.grid_.edges.T
        first, second = self.prototypes_[ends]
        distances = pd.Series(np.tile(np.linalg.norm(first - second, axis=1), 2))
        medians = distances.groupby(ends.ravel()).median()
        return np.array(medians.reindex(range(self.grid_.cells)))

    def save(self, path: Path | str) -> None:
        """Write the fitted map as JSON."""
        check_is_fitted(self)
        documents.save(Path(path), SomFile.of(self))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        return SomFile.read(Path(path)).restored(cls())

    def _trained(self, prototypes: np.ndarray, terms: np.ndarray, mapper: Mapper) -> np.ndarray:
        grid, variables = self.grid_, prototypes.shape[1]
        around = NEIGHBOURHOODS[self.neighbourhood]
        first_radius = self.radius or max(self.final_radius, math.ceil(max(self.shape_) / 8))
        radii = np.linspace(self.final_radius, first_radius, self.epochs_)
        least = _ROWS_PER_CELL * grid.cells if self.subsample else len(terms)
        shuffle = np.random.default_rng(0)
        for remaining in progress.track(range(self.epochs_)[::-1], "Training the map"):
            count, rows = max(least, len(terms) >> remaining), terms
            if count < len(terms):
                rows = terms.take(shuffle.choice(len(terms), count, False, shuffle=False), axis=0)
            winners = nearest_cells(rows, prototypes, mapper)[0]
            won = np.array([np.bincount(winners, column, grid.cells) for column in rows.T])
            sums, counts = np.split(around(grid, won, radii[remaining]).T, [variables], axis=1)
            # A cell that no row reaches stays where it is.
            np.divide(sums, counts, out=prototypes, where=counts > 1e-200)
        return prototypes

    def _validated(self, X: ArrayLike, reset: bool) -> np.ndarray:
        try:
            return validate_data(
                self, X, reset=reset, dtype=(np.float64, np.float32), ensure_all_finite="allow-nan"
            )
        except ValueError as error:
            raise NidorError(
                str(error), "Give a table of numbers, a row for each sample."
            ) from error

    def _check_parameters(self) -> None:
        def counts(*numbers: object) -> bool:
            return all(isinstance(number, Integral) and int(number) >= 1 for number in numbers)

        if self.shape is not None:
            if np.shape(self.shape) != (2,) or not counts(*self.shape):
                raise NidorError(
                    f"{self.shape} is not a map's shape.", "Give two positive whole numbers."
                )
            if math.prod(self.shape) > MAX_CELLS:
                raise NidorError(
                    f"A map has at most {MAX_CELLS:,} cells.", "Choose a smaller shape."
                )
        if self.epochs is not None and not counts(self.epochs):
            raise NidorError(f"Cannot train for {self.epochs} epochs.", "Give one epoch or more.")
        if self.neighbourhood not in NEIGHBOURHOODS:
            raise NidorError(
                f"There is no neighbourhood {self.neighbourhood}.",
                "Choose plateau, gaussian or bubble.",
            )
        if not all(0 < r < math.inf for r in (self.radius, self.final_radius) if r is not None):
            raise NidorError(
                "The neighbourhood's radius is out of range.", "Give a number above zero."
            )


def _location_and_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(values) < 2:
        raise NidorError("A map cannot be made of 1 sample.", "Give it more rows.")
    mean, scale = np.empty((2, values.shape[1]))
    for index, column in enumerate(values.T):
        column = column.astype(np.float64)
        known = column[~np.isnan(column)]
        if not len(known):
            raise NidorError(f"Column {index} has no values.", "Leave it out.")
        constant = known.min() == known.max()
        mean[index], scale[index] = (known[0], 1) if constant else (known.mean(), known.std(ddof=1))
    return mean, scale


def _principal_axes(terms: np.ndarray, variables: int) -> np.ndarray:
    """The two leading eigenvectors of the pairwise covariance, each one s.d. long."""
    centred, known = np.split(terms.astype(np.float64), [variables], axis=1)
    covariance = centred.T @ centred / np.maximum(known.T @ known - 1, 1)
    eigenvalues, vectors = np.linalg.eigh(covariance)
    axes = np.zeros((2, variables))
    axes[:variables] = (vectors * np.sqrt(eigenvalues.clip(0))).T[::-1][:2]
    # An eigenvector's sign is arbitrary. This choice puts high values at the far end of the map.
    return axes * np.where(axes @ np.linspace(1.1, 1, variables) < 0, -1, 1)[:, None]


def _elongation(axes: np.ndarray) -> float:
    major, minor = np.linalg.norm(axes, axis=1)
    return major / minor if minor else math.inf


def _linear_start(grid: HexGrid, axes: np.ndarray) -> np.ndarray:
    centred = grid.positions - grid.positions.max(axis=0) / 2
    return (centred / np.maximum(centred.max(axis=0), 0.25))[:, ::-1] @ axes


def _default_epochs(cells_per_row: float) -> int:
    return int(np.clip(math.ceil(10 * cells_per_row) + math.ceil(40 * cells_per_row), *_EPOCHS))


def _two_nearest(scores: np.ndarray, prototypes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cells = nearest_cells(row_terms(scores), prototypes, ranks=2)
    missing = np.isnan(scores)
    gaps = prototypes.take(cells, axis=0) - scores
    gaps[:, missing] = 0
    squares = np.einsum("rnv,rnv->rn", gaps, gaps)
    # The float32 search can misorder a near tie.
    cells = np.where(squares[1] < squares[0], cells[::-1], cells)
    empty = missing.all(axis=1)
    return np.where(empty, -1, cells), np.where(empty, np.nan, np.sqrt(squares.min(axis=0)))


def _distribution_mismatch(values: np.ndarray, codebook: np.ndarray) -> tuple[float, float]:
    distances, significant = [], []
    for column, modelled in zip(values.T, np.sort(codebook, axis=0).T, strict=True):
        known = np.sort(column[~np.isnan(column)])
        if not len(known):
            continue
        # Two step functions are farthest apart just before or at a step of either one.
        distance = max(
            np.abs(
                np.searchsorted(known, modelled, side) / len(known)
                - np.searchsorted(modelled, modelled, side) / len(modelled)
            ).max()
            for side in ("left", "right")
        )
        distances.append(distance)
        significant.append(distance > 1.358 * math.sqrt(1 / len(known) + 1 / len(modelled)))
    return float(np.mean(distances)), float(np.mean(significant))

"""Random forests for small tables, grown a level at a time across many trees.

On a few hundred rows, a library that fits tree by tree spends most of its time between the trees.
Here one sort finds the best Gini split of every open node of every tree.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nidor.core.arrays import Floats, Integers
from nidor.signal.forest import FlatForest, count_votes
from nidor_codegen.model.trees import LEAF

# Candidate splits weighed in one step. More would leave the processor's cache.
_BATCH_CANDIDATES = 40_000
# A row is drawn into a bootstrap sample once on average, and never near 32 times.
_WEIGHT_BITS = 5
# A node whose drawn columns are all constant draws again this often before it becomes a leaf.
_REDRAWS = 8


@dataclass(frozen=True)
class GrownForest(FlatForest):
    importances: Floats  # Each column's share of the fall in Gini impurity.


def grow_forest(
    X: ArrayLike,
    y: ArrayLike,
    n_classes: int,
    seed: int,
    n_trees: int = 100,
    columns_per_split: int | None = None,
    min_leaf: int = 1,
) -> GrownForest:
    """Breiman's forest: bootstrap samples, Gini splits, and by default the square root of the
    number of columns tried at each split. `y` holds class indices."""
    grower = _Grower(np.asarray(X), np.asarray(y), n_classes, columns_per_split, min_leaf, seed)
    batch = max(1, _BATCH_CANDIDATES // (len(grower.y) * grower.n_drawn))
    roots = [grower.grow(min(batch, n_trees - done)) for done in range(0, n_trees, batch)]
    column, threshold, left, label = map(np.concatenate, zip(*grower.levels, strict=True))
    importances = grower.importances / max(grower.importances.sum(), 1e-300)
    children = left[:, None] + np.arange(2)
    return GrownForest(
        np.concatenate(roots), column, threshold, children, label, n_classes, importances
    )


class _Grower:
    """Grows batches of trees. An entry is one row of one tree's bootstrap sample."""

    def __init__(
        self, X: NDArray, y: Integers, n_classes: int, drawn: int | None, min_leaf: int, seed: int
    ) -> None:
        self.rng = np.random.default_rng(seed)
        self.y, self.n_classes, self.min_leaf = y.astype(np.int64), n_classes, min_leaf
        varying = np.flatnonzero(X.max(axis=0) > X.min(axis=0))
        self.columns = varying if varying.size else np.zeros(1, np.int64)
        self.n_drawn = min(drawn or math.isqrt(X.shape[1]), len(self.columns))
        self.sorted_values, ranks = _rank(X.T)
        # A sort key holds, from the top: node, rank, class, weight.
        self.rank_shift = _WEIGHT_BITS + int(n_classes).bit_length()
        self.node_shift = self.rank_shift + len(y).bit_length()
        self.keys = (ranks << self.rank_shift | self.y << _WEIGHT_BITS).ravel()
        self.importances = np.zeros(X.shape[1])
        self.levels: list[tuple[Integers, Floats, Integers, Integers]] = []
        self.n_nodes = 0

    def grow(self, n_trees: int) -> Integers:
        """Add trees, and return their roots."""
        n_rows = len(self.y)
        drawn = self.rng.integers(n_rows, size=(n_trees, n_rows))
        weights = count_votes(drawn, n_rows)
        node, row = np.nonzero(weights)
        weight = np.minimum(weights[node, row], (1 << _WEIGHT_BITS) - 1)
        roots = self.n_nodes + np.arange(n_trees)
        n_open = n_trees
        while n_open:
            n_open, node = self._split_level(n_open, node, row, weight)
            going_on = node != LEAF
            node, row, weight = node[going_on], row[going_on], weight[going_on]
        return roots

    def _split_level(
        self, n_open: int, node: Integers, row: Integers, weight: Integers
    ) -> tuple[int, Integers]:
        """Record one level. Return the next one's size and each entry's node in it."""
        cells = node * self.n_classes + self.y[row]
        counts = np.bincount(cells, weight, n_open * self.n_classes).reshape(n_open, -1)
        totals = counts.sum(axis=1)
        column = np.full(n_open, LEAF)
        below, above = np.zeros((2, n_open), np.int64)
        wanted = (counts.max(axis=1) < totals) & (totals >= 2 * self.min_leaf)
        for _ in range(_REDRAWS if self.n_drawn < len(self.columns) else 1):
            if not wanted.any():
                break
            inside = np.flatnonzero(wanted[node])
            renumbered = (np.cumsum(wanted) - 1)[node[inside]]
            column[wanted], below[wanted], above[wanted] = self._best_splits(
                counts[wanted], renumbered, row[inside], weight[inside]
            )
            wanted &= column == LEAF

        split = column != LEAF
        left = 2 * (np.cumsum(split) - 1)
        threshold = self.sorted_values[column, below] / 2 + self.sorted_values[column, above] / 2
        self.n_nodes += n_open
        self.levels.append((column, threshold, self.n_nodes + left, counts.argmax(axis=1)))
        ranks = self.keys[column[node] * len(self.y) + row] >> self.rank_shift
        return 2 * int(split.sum()), np.where(split[node], left[node] + (ranks > below[node]), LEAF)

    def _best_splits(
        self, counts: Floats, node: Integers, row: Integers, weight: Integers
    ) -> tuple[Integers, Integers, Integers]:
        """Each node's column (LEAF if none will do) and the ranks on either side of its cut."""
        nodes = np.arange(len(counts))
        drawn = self.rng.permuted(np.tile(self.columns, (len(nodes), 1)), axis=1)
        drawn = drawn[:, : self.n_drawn].T
        keys = self.keys[(drawn * len(self.y)).take(node, axis=1) + row]
        keys |= node << self.node_shift | weight
        if len(nodes) << self.node_shift < 1 << 31:  # Short keys sort twice as fast.
            keys = keys.astype(np.int32)
        keys.sort(axis=1)

        # From here on, one run of entries is one node's, in the order of one drawn column.
        keys, line_length = keys.ravel(), keys.shape[1]
        ranks = keys >> self.rank_shift  # With the node above.
        labels = keys >> _WEIGHT_BITS & (1 << self.rank_shift - _WEIGHT_BITS) - 1
        parted = np.ones(len(keys) + 2, bool)  # After each entry, and one more to either side.
        np.not_equal(ranks[1:], ranks[:-1], out=parted[1:-2])
        # The best cut never lies within a stretch of one class (Fayyad and Irani, 1992), so each
        # stretch counts as one entry, unless a tie or the least size of a leaf rules out its end.
        is_end = ~(parted[:-2] & parted[2:]) if self.min_leaf == 1 else np.ones(len(keys), bool)
        is_end[:-1] |= labels[1:] != labels[:-1]
        is_end.reshape(-1, line_length)[:, np.bincount(node).cumsum() - 1] = True
        ends = np.flatnonzero(is_end)
        weights = (keys & (1 << _WEIGHT_BITS) - 1).cumsum()[ends].astype(np.float64)
        weights[1:] -= weights[:-1].copy()
        owner = ends // line_length * len(nodes) + (keys[ends] >> self.node_shift)
        sizes = np.bincount(owner)
        run_counts = np.concatenate([counts] * len(drawn))
        purity = self._purity(weights, labels[ends], run_counts, owner, sizes) * parted[1:][ends]

        starts = np.cumsum(sizes) - sizes
        best_of_run = np.maximum.reduceat(purity, starts)
        line = best_of_run.reshape(len(drawn), -1).argmax(axis=0)
        run = line * len(nodes) + nodes
        best, hits = best_of_run[run], np.flatnonzero(purity == best_of_run[owner])
        cut = ends[hits[np.searchsorted(hits, starts[run])]]
        found = best > 0
        column = drawn[line, nodes]
        gain = best - (counts**2).sum(axis=1) / counts.sum(axis=1)
        np.add.at(self.importances, column[found], gain[found])
        rank_mask = (1 << self.node_shift - self.rank_shift) - 1
        below, above = ranks[cut] & rank_mask, ranks.take(cut + 1, mode="clip") & rank_mask
        return np.where(found, column, LEAF), below, above

    def _purity(
        self, weight: Floats, label: Integers, counts: Floats, owner: Integers, sizes: Integers
    ) -> Floats:
        """Over both sides of a cut after each entry, sum(class weight ** 2) / side's weight.

        The highest is the lowest Gini impurity; a cut that leaves too little gets 0. Running sums
        keep the work the same for any number of classes. `sizes` counts each run's entries.
        """
        # The weight of an entry's own class in its run, up to and including the entry.
        by_class = np.argsort(label.astype(np.min_scalar_type(self.n_classes)), kind="stable")
        cells = label + owner * self.n_classes
        cell_sizes = np.bincount(cells, minlength=counts.size).reshape(counts.shape).T.ravel()
        own = np.empty(len(weight))
        own[by_class] = _running(weight[by_class], counts.T.ravel(), cell_sizes)

        totals, squares = counts.sum(axis=1), (counts**2).sum(axis=1)
        left = _running(weight, totals, sizes)
        left_squares = _running(weight * (2 * own - weight), squares, sizes)
        products = _running(weight * counts.take(cells), squares, sizes)
        right = totals[owner] - left
        right_squares = squares[owner] - 2 * products + left_squares
        purity = left_squares / left + right_squares / np.maximum(right, 1)
        purity *= np.minimum(left, right) >= self.min_leaf
        return purity


def _running(values: Floats, totals: Floats, sizes: Integers) -> Floats:
    """Cumulative sums that start again with each run, given the runs' totals and sizes."""
    sums = values.cumsum()
    sums -= (totals.cumsum() - totals).repeat(sizes)
    return sums


def _rank(lines: NDArray) -> tuple[Floats, Integers]:
    """Each line sorted, and each value's first place in it."""
    order = np.argsort(lines, axis=1)
    ordered = np.take_along_axis(lines, order, axis=1).astype(np.float64)
    places = np.where(np.diff(ordered, prepend=-np.inf) > 0, np.arange(lines.shape[1]), 0)
    ranks = np.empty(lines.shape, np.int64)
    np.put_along_axis(ranks, order, np.maximum.accumulate(places, axis=1), axis=1)
    return ordered, ranks

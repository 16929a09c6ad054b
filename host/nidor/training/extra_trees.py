"""scikit-learn's extremely randomised trees, from its builder and without its estimator.

A training run grows thousands of trees on a few rows each. `ExtraTreeClassifier.fit` then spends
nine tenths of its time on checks of the labels and weights, which no option turns off. The builder
is private, so pyproject.toml bounds the version and a test holds it to the estimator's trees.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.tree._criterion import Gini
from sklearn.tree._splitter import RandomSplitter
from sklearn.tree._tree import BestFirstTreeBuilder, Tree

from nidor.core.arrays import Integers

_NO_DEPTH_LIMIT = 2**31 - 1


def tree_grower(
    y: Integers, columns: int, drawn_share: float, leaves: int, random: np.random.RandomState
) -> Callable[[NDArray[np.float32]], Tree]:
    """Grows a tree on each table that it is given. Classes weigh equally, and all are in `y`."""
    sizes = np.bincount(y)
    classes = np.array([len(sizes)], np.intp)
    # With under two rows a class, each is given twice, as the estimator needs.
    seen = np.tile(np.arange(len(y)), 2) if len(y) < 2 * len(sizes) else slice(None)
    labels, weights = y[seen, None].astype(np.float64), 1 / sizes[y[seen]]
    drawn = max(1, int(drawn_share * columns))
    # The other numbers are the estimator's defaults, which limit nothing.
    splitter = RandomSplitter(Gini(1, classes), drawn, 1, 0.0, random, None)
    builder = BestFirstTreeBuilder(splitter, 2, 1, 0.0, _NO_DEPTH_LIMIT, leaves, 0.0)

    def grow(table: NDArray[np.float32]) -> Tree:
        tree = Tree(columns, classes, 1)
        builder.build(tree, table[seen], labels, weights)
        return tree

    return grow

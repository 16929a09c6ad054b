"""The exhaust paper's three ways to choose sensors. Each ranks them, the best first.

Workers import this, so it keeps clear of pandas and scikit-learn, which are slow to load.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nidor.core.arrays import Flags, Floats, Integers
from nidor.training.elimination import best_count, ranked_by_elimination
from nidor.training.folds import Fold, held_out_folds
from nidor.training.forest import grow_forest
from nidor.training.paper import FOLDS

_EXPLAINED = 0.95  # Of the variance, by the components that PCA keeps. The paper gives no figure.
Sensors = tuple[int, ...]


class Choice(NamedTuple):
    selector: str
    keep: int | None  # None: as many as the selector likes.


def choose(
    X: Floats, y: Integers, groups: Integers | None, sizes: Sequence[int], seed: int
) -> dict[Choice, Sensors]:
    folds = held_out_folds(y, groups, FOLDS, seed)
    rankings = {
        "RFECV": ranked_by_elimination(X, y, seed),
        "RFFS": ranked_by_permutation(X, y, folds, seed),
        "PCA": ranked_by_loadings(X),
    }
    chosen = {
        Choice("none", X.shape[1]): np.arange(X.shape[1]),
        Choice("RFECV", None): rankings["RFECV"][: best_count(X, y, folds, seed)],
        **{Choice(name, n): ranking[:n] for n in sizes for name, ranking in rankings.items()},
    }
    return {choice: tuple(sorted(sensors.tolist())) for choice, sensors in chosen.items()}


def try_choices(
    X: Floats, y: Integers, groups: Integers, fold: Fold, sizes: Sequence[int], seed: int
) -> dict[Choice, Flags]:
    train, test = fold
    chosen = choose(X[train], y[train], groups[train], sizes, seed)
    right = {}
    for sensors in set(chosen.values()):
        forest = grow_forest(X[train][:, sensors], y[train], int(y.max()) + 1, seed)
        right[sensors] = forest.predict(X[test][:, sensors]) == y[test]
    return {choice: right[sensors] for choice, sensors in chosen.items()}


def ranked_by_permutation(X: Floats, y: Integers, folds: Sequence[Fold], seed: int) -> Integers:
    """RFFS: the accuracy that trees lose on unseen rows when a sensor is shuffled, over its
    standard error."""
    rng, by_fold = np.random.default_rng(seed), []
    for train, test in folds:
        forest = grow_forest(X[train], y[train], int(y.max()) + 1, seed)
        intact = (forest.tree_labels(X[test]) == y[test, None]).mean(axis=0)
        lost = np.empty((len(intact), X.shape[1]))
        for sensor in range(X.shape[1]):
            shuffled = X[test]
            rng.shuffle(shuffled[:, sensor])
            lost[:, sensor] = intact - (forest.tree_labels(shuffled) == y[test, None]).mean(axis=0)
        by_fold.append(lost)
    losses = np.concatenate(by_fold)
    return _best_first(losses.mean(axis=0) / np.maximum(losses.std(axis=0), 1e-12))


def ranked_by_loadings(X: Floats) -> Integers:
    """PCA: the sum of a sensor's absolute coefficients in the leading components."""
    scores = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-12)
    _, spreads, components = np.linalg.svd(scores, full_matrices=False)
    explained = np.cumsum(spreads**2)
    kept = np.searchsorted(explained, _EXPLAINED * explained[-1]) + 1
    return _best_first(np.abs(components[:kept]).sum(axis=0))


def _best_first(merits: Floats) -> Integers:
    return np.argsort(-merits, kind="stable")

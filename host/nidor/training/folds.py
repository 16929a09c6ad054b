"""Splitting recordings into the folds of a cross-validation."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nidor.core.arrays import Flags, Integers

Fold = tuple[Integers, Integers]  # The rows to train on, and the rows to test on.
STAND_IN_BLOCKS = 5
_INNER_FOLDS = 5


def group_folds(y: Integers, groups: ArrayLike, n_folds: int, seed: int) -> list[Fold]:
    """Folds that never split a group, with each class spread over them as evenly as can be."""
    names, group = np.unique(np.asarray(groups), return_inverse=True)
    n_folds = min(n_folds, len(names))
    shares = np.zeros((len(names), y.max() + 1))
    np.add.at(shares, (group, y), 1 / np.bincount(y)[y])
    shuffled = np.random.default_rng(seed).permutation(len(names))
    held = np.zeros((n_folds, shares.shape[1]))
    fold_of_group = np.empty(len(names), np.int64)
    for index in shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]:
        # The fold with least of this group's classes, and then the smallest.
        crowding = (held * shares[index]).sum(axis=1).round(12)
        fold_of_group[index] = fold = np.lexsort((held.sum(axis=1).round(12), crowding))[0]
        held[fold] += shares[index]
    return _folds(fold_of_group[group])


def shuffled_folds(y: Integers, n_folds: int, seed: int) -> list[Fold]:
    """Stratified folds that take no notice of groups."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    fold = np.empty(len(y), np.int64)
    fold[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % n_folds
    return _folds(fold)


def held_out_folds(y: Integers, groups: ArrayLike | None, n_folds: int, seed: int) -> list[Fold]:
    """Group folds if there are two groups or more, else shuffled ones."""
    if groups is None or len(np.unique(np.asarray(groups))) < 2:
        return shuffled_folds(y, n_folds, seed)
    return group_folds(y, groups, n_folds, seed)


def _folds(fold: Integers) -> list[Fold]:
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def with_blocks(y: Integers, groups: Integers, chosen: Flags) -> Integers:
    """Regroup the chosen rows into runs of each class, in the order they were recorded.

    Neighbours in time are alike, so runs are a fairer stand-in for groups than a shuffle is.
    """
    regrouped = groups.copy()
    for label in np.unique(y[chosen]):
        rows = np.flatnonzero(chosen & (y == label))
        regrouped[rows] = (
            groups.max() + 1 + np.arange(len(rows)) * min(STAND_IN_BLOCKS, len(rows)) // len(rows)
        )
    return regrouped


def groups_per_class(y: Integers, groups: Integers) -> Integers:
    span = groups.max() + 1
    return np.bincount(np.unique(y * span + groups) // span)


def group_indices(y: Integers, names: NDArray[np.str_]) -> Integers:
    """Each row's group. Runs stand in where there is none, or only one in all."""
    found, groups = np.unique(names, return_inverse=True)
    return with_blocks(y, groups, (names == "") | (len(found) == 1))


def with_lone_in_runs(y: Integers, groups: Integers) -> Integers:
    """A class from a single group could never be both learned and held out, so runs stand in."""
    return with_blocks(y, groups, groups_per_class(y, groups)[y] == 1)


def inner_folds(y: Integers, groups: Integers, seed: int) -> list[Fold]:
    """Folds for a fit's own choices, less the cycles that could not be got right or got wrong."""
    folds = group_folds(y, with_lone_in_runs(y, groups), _INNER_FOLDS, seed)
    known = ((train, test[np.isin(y[test], y[train])]) for train, test in folds)
    folds = [(train, test) for train, test in known if len(test) and len(set(y[train])) > 1]
    # With one recording of each class, there is nothing to hold out.
    return folds or [(np.arange(len(y)), np.arange(len(y)))]

"""The windows paper's study: four parts of the curve, by LDA and by a small network.

As in the paper, every reading in a window is a row of its own, with one value a sensor.
"""

from dataclasses import dataclass

import numpy as np

from nidor.compare.classifiers import Named, name_readings
from nidor.compare.samples import WINDOWS, Samples
from nidor.core.arrays import Integers
from nidor.signal.forest import count_votes
from nidor.training.evaluation import Score
from nidor.training.folds import Fold
from nidor.training.parallel import run_all

CLASSIFIERS = ("LDA", "network")
SET_ASIDE_A_CLASS = 2  # The paper validated on six samples of three classes.


@dataclass(frozen=True)
class Rates:
    """Shares of readings that were named rightly."""

    overall: float  # The mean over the classes.
    by_class: dict[str, float | None]  # None for a class that had no readings.


@dataclass(frozen=True)
class WindowResult:
    window: str
    classifier: str
    wilks_lambda: float | None  # Of LDA, on the paper's training rows.
    training: Rates
    validation: Rates
    held_out: Rates
    held_out_recordings: Score  # Each named by most of its readings.


def windows_study(samples: Samples, hidden: int, seed: int) -> list[WindowResult]:
    folds = [_set_aside(samples.y, seed), *samples.folds]
    recipes = [(window, classifier) for classifier in CLASSIFIERS for window in WINDOWS]
    jobs = [
        (samples.window(window), samples.y, fold, classifier, hidden, seed)
        for window, classifier in recipes
        for fold in folds
    ]
    results = iter(run_all(name_readings, jobs, "Fitting LDA and networks to the windows"))
    return [_result(*recipe, samples, folds, [next(results) for _ in folds]) for recipe in recipes]


def _set_aside(y: Integers, seed: int) -> Fold:
    """The paper's validation: a few recordings of each class, whatever their group."""
    rng, aside = np.random.default_rng(seed), np.zeros(len(y), bool)
    for label in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == label))
        aside[rows[: min(SET_ASIDE_A_CLASS, len(rows) // 2)]] = True
    return np.flatnonzero(~aside), np.flatnonzero(aside)


def _result(
    window: str, classifier: str, samples: Samples, folds: list[Fold], results: list[Named]
) -> WindowResult:
    y, classes = samples.y, samples.classes
    (train, test), paper = folds[0], results[0]
    named = np.empty((len(y), paper.test.shape[1]), np.int64)
    for (_, rows), result in zip(folds[1:], results[1:], strict=True):
        named[rows] = result.test
    by_most = count_votes(named, len(classes)).argmax(axis=1)
    return WindowResult(
        window=window,
        classifier=classifier,
        wilks_lambda=paper.wilks_lambda,
        training=rates(paper.train, y[train], classes),
        validation=rates(paper.test, y[test], classes),
        held_out=rates(named, y, classes),
        held_out_recordings=Score.of(by_most == y, samples.groups),
    )


def rates(named: Integers, y: Integers, classes: tuple[str, ...]) -> Rates:
    shares = {classes[k]: float((named[y == k] == k).mean()) for k in np.unique(y)}
    return Rates(float(np.mean(list(shares.values()))), dict.fromkeys(classes) | shares)

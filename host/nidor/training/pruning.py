"""Recursive elimination of sensors: whichever the discriminant misses least goes first."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.special import expit

from nidor.core.arrays import Floats, Integers
from nidor.signal.features import summaries_of
from nidor.training.elimination import eliminate
from nidor.training.folds import Fold
from nidor.training.inputs import MAX_READ_SENSORS, Examples, Inputs
from nidor.training.recipe import Recipe
from nidor_codegen.model.timing import TraceSpec

# Gentle, so that the ranking goes by how clear all the cycles are and not by a few errors.
_SOFTNESS = 0.8
# An amount has a say only if it would lose more than chance explains: this ratio in its error.
_BEARABLE = 1.25
_CHANCE = 2.5  # Over the root of the number of cycles, it is the share that luck adds to a few.
_NEGLIGIBLE_MISS = 0.02  # Of its deviation.
_PENALTY = 0.01  # Of a column's mean variance.


def prune(
    examples: Examples,
    spec: TraceSpec,
    folds: list[Fold],
    required: Collection[int],
    recipe: Recipe,
    amounts: Collection[Floats],
) -> Integers:
    """Sensors, the last to be dropped first. The `required` lead.

    `amounts` holds each target's values, NaN where there is none. The sensors must serve them too.
    """
    sensors, dropped = _shortlist(examples, spec, required, recipe.seed)
    # Sensors are ranked by what they tell in the recordings, strength included.
    design = replace(recipe.design, strength_error=0)
    bearable = max(_BEARABLE, 1 + _CHANCE / np.sqrt(len(examples.y)))
    while len(sensors) > max(len(required), 1):
        inputs = Inputs(examples.of_sensors(sensors), spec.bins, design)
        without = np.hstack([_errors_without(inputs, *fold) for fold in folds]).mean(axis=1)
        for misses in _misses_without(inputs, amounts, folds) + _NEGLIGIBLE_MISS:
            without += np.maximum(np.log(misses / misses.min() / bearable), 0) / len(amounts)
        without[np.isin(sensors, list(required))] = np.inf
        # Of equals the last goes, so that the user's order decides.
        least_missed = len(sensors) - 1 - int(without[::-1].argmin())
        dropped.append(sensors[least_missed])
        sensors = np.delete(sensors, least_missed)
    return np.array([*sensors, *reversed(dropped)])


def _shortlist(
    examples: Examples, spec: TraceSpec, required: Collection[int], seed: int
) -> tuple[Integers, list[int]]:
    """A forest cuts a large array down to what a discriminant reads. Also those cut, in order."""
    sensors = np.arange(examples.responses.shape[1])
    dropped: list[int] = []
    size = max(MAX_READ_SENSORS, len(required))
    if len(sensors) > size:
        means = summaries_of(examples.responses, spec, spec.bins)[:, :, 1]
        for left, _ in eliminate(means, examples.y, sensors, size, required, seed):
            dropped += np.setdiff1d(sensors, left).tolist()
            sensors = left
    return sensors, dropped


def _errors_without(inputs: Inputs, train: Integers, test: Integers) -> Floats:
    """Sensors x test cycles: errors that count near misses in part, with each sensor left out.

    One inverse serves them all: leaving out the inputs J takes P[:, J] @ inv(P[J, J]) @ P[J] from
    the precision P.
    """
    fitted, y = inputs.discriminant(train), inputs.examples.y
    means, precision = fitted.means - fitted.origin, np.linalg.inv(fitted.covariance)
    # In open air, sensors that part two smells only by their strength are of no use.
    versions = inputs.drifted if inputs.examples.diluted else [inputs.values]
    tested = np.vstack([values[test] for values in versions])
    weighted = np.vstack([means, tested - fitted.origin]) @ precision
    columns = np.argsort(inputs.sensor_of_column, kind="stable").reshape(inputs.sensors, -1)
    own = weighted.T[columns]
    blocks = precision[columns[:, :, None], columns[:, None]]
    lost = own.mT @ np.linalg.solve(blocks, own[:, :, : len(means)])
    # For each choice of sensors, the product of every point with every class mean.
    products = weighted @ means.T - lost

    truth = np.searchsorted(fitted.labels, np.tile(y[test], len(versions)))
    among_means, cycles = products[:, : len(means)], np.arange(len(tested))
    lengths = np.diagonal(among_means, axis1=1, axis2=2)
    scores = products[:, len(means) :] - lengths[:, None] / 2
    apart = lengths[:, :, None] + lengths[:, None] - 2 * among_means
    # How far each cycle is on the right side of each boundary, in standard deviations.
    clear = (scores[:, cycles, truth, None] - scores) / np.sqrt(np.maximum(apart[:, truth], 1e-9))
    clear[:, cycles, truth] = np.inf
    return expit(-_SOFTNESS * clear.min(axis=2))


def _misses_without(inputs: Inputs, targets: Collection[Floats], folds: list[Fold]) -> Floats:
    """Targets x sensors left out: a ridge regression's mean error, in deviations."""
    X = inputs.values.astype(float)
    columns = np.argsort(inputs.sensor_of_column, kind="stable").reshape(inputs.sensors, -1)
    misses = np.zeros((len(targets), inputs.sensors))
    for fold in folds:
        fitted = None
        for total, amounts in zip(misses, targets, strict=True):
            train, test = (rows[np.isfinite(amounts[rows])] for rows in fold)
            if not len(train):
                continue
            if fitted is None or not np.array_equal(train, fitted):  # Most targets share rows.
                fitted, centred = train, X - X[train].mean(axis=0)
                gram = centred[train].T @ centred[train]
                penalty = _PENALTY * gram.diagonal().mean() + 1
                inverse = np.linalg.inv(gram + penalty * np.eye(len(gram)))
                blocks = inverse[columns[:, :, None], columns[:, None]]
            usual = amounts[train].mean()
            weights = inverse @ centred[train].T @ (amounts[train] - usual)
            lost = (np.linalg.solve(blocks, weights[columns, None]) * inverse[columns]).sum(axis=1)
            total += np.abs(usual + (weights - lost) @ centred[test].T - amounts[test]).sum(axis=1)
    return (
        misses / np.array([np.isfinite(each).sum() * np.nanstd(each) for each in targets])[:, None]
    )

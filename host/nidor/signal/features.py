"""Features and votes of many cycles: the twin of the firmware's `compute`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nidor.core.arrays import Integers
from nidor.signal.forest import FlatForest
from nidor.signal.projection import project
from nidor.signal.responses import Responses
from nidor_codegen.model.stage import (
    MOVEMENTS,
    Discriminant,
    Stage,
    View,
    bin_shares,
    steps_and_run,
)
from nidor_codegen.model.timing import TraceSpec
from nidor_fw.discriminant import (
    AXIS_TOP,
    LOG_BITS,
    SCALE_BITS,
    SIZE_BITS,
    SIZE_FLOOR,
    STRETCH_BITS,
)
from nidor_fw.features import SHARE_BITS
from nidor_fw.responses import TOP, ZERO

Features = NDArray[np.int32]  # Cycles x features.


def summaries_of(responses: Responses, spec: TraceSpec, bins: int) -> NDArray[np.int32]:
    """Cycles x sensors x (MAX, mean, integral), after the first `bins` bins."""
    shares = np.array(bin_shares(spec, bins), np.int32).reshape(-1, 2)
    sums = (((responses[:, :, 1:] - ZERO) @ shares) >> SHARE_BITS) + ZERO
    return np.concatenate([responses[:, :, :1], sums], axis=2)


def _movements(changes: Features) -> Features:
    """Cycles x sensors x MOVEMENTS."""
    bins = changes.shape[2]
    spread = np.abs(changes - changes.sum(axis=2, keepdims=True) // bins).sum(axis=2)
    steps = np.abs(np.diff(changes, prepend=changes[:, :, :1]))
    sizes = np.stack([spread + bins, steps.sum(axis=2) + bins, steps.max(axis=2) + 1], axis=2)
    octaves = np.frexp(sizes)[1] - 1
    return ((octaves << LOG_BITS) + (sizes << LOG_BITS >> octaves)).astype(np.int32)


def describe(responses: Responses, views: Sequence[View], bins: int) -> Features:
    """Each view of each sensor's first bins, signed, before `squash`."""
    cycles, sensors, _ = responses.shape
    changes = responses[:, :, 1 : 1 + bins] - np.int32(ZERO)
    described = []
    for view in views:
        if view == "movement":
            described.append(_movements(changes).reshape(cycles, sensors * len(MOVEMENTS)))
            continue
        steps, run = steps_and_run(view, sensors, bins)
        values = np.diff(changes, prepend=np.int32(0)) if steps else changes
        if run:
            values = values.reshape(-1, run)
            sizes = np.abs(values).sum(axis=1, keepdims=True, dtype=np.int32) // run + SIZE_FLOOR
            values = (values << SIZE_BITS) // sizes
        described.append(values.reshape(cycles, sensors * bins))
    return np.hstack(described)


def squash(described: Features, centres: ArrayLike, spreads: ArrayLike) -> Features:
    spread = np.asarray(spreads, np.int32)
    values = described - np.asarray(centres, np.int32)
    below = values < 0
    rest = (below + np.int32(ZERO - 1)) * spread // (spread + np.abs(values))
    return np.where(below, rest, TOP - rest)


def margins_of(distances: NDArray) -> NDArray:
    """How much nearer each class is than its nearest rival. Only the leader's is above 0."""
    nearest, second = np.sort(distances, axis=1)[:, :2].T[:, :, None]
    return np.where(distances == nearest, second, nearest) - distances


def _distances(discriminant: Discriminant, points: Features) -> Features:
    distances = np.full((len(points), discriminant.classes), TOP, np.int32)
    for prototype in discriminant.prototypes:
        offsets = points - np.array(prototype.centre)
        stretches = np.array(prototype.stretches, np.int64).reshape(-1, points.shape[1])
        forgiven = ((offsets @ stretches.T) >> STRETCH_BITS) ** 2
        squares = np.maximum((offsets**2).sum(axis=1) - forgiven.sum(axis=1), 0)
        nearest = distances[:, prototype.label]
        scaled = np.sqrt(squares).astype(np.int32) * prototype.scale >> SCALE_BITS
        np.minimum(nearest, scaled, out=nearest)
    return distances


def inputs_of(responses: Responses, bins: int, discriminant: Discriminant) -> Features:
    described = describe(responses[:, : discriminant.sensors], discriminant.views, bins)
    return squash(described, discriminant.centres, discriminant.spreads)


def features_of(
    responses: Responses, spec: TraceSpec, bins: int, discriminant: Discriminant | None = None
) -> Features:
    """What a stage with these bins and this discriminant gives its forest."""
    summaries = summaries_of(responses, spec, bins)
    summaries = summaries.reshape(len(responses), summaries.shape[1] * summaries.shape[2])
    if discriminant is None:
        return summaries
    inputs = inputs_of(responses, bins, discriminant)
    points = project(discriminant.axes, inputs, AXIS_TOP)
    distances = _distances(discriminant, points)
    return np.hstack([inputs, summaries, points, distances, margins_of(distances) + ZERO])


def stage_votes(stage: Stage, responses: Responses, spec: TraceSpec, classes: int) -> Integers:
    """Cycles x classes."""
    features = features_of(responses, spec, stage.bins, stage.discriminant)
    return FlatForest.of(stage.forest, classes).votes(features)

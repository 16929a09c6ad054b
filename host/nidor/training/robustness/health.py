"""Fitting the limits of sound sensors, and an estimator of each sensor from the others."""

from array import array
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from nidor.core.arrays import Floats, Integers
from nidor.signal.levels import TOP_LEVEL
from nidor.signal.projection import quantize
from nidor.signal.responses import Responses
from nidor.training.robustness.cycles import Cycles
from nidor.training.robustness.ridge import held_out_paths, ridge_path
from nidor_codegen.model.sections import MAX_GUESSES, Estimator, Health, Limits
from nidor_fw.conditioner import MAX_PEERS, SENSORS_PER_LOSS
from nidor_fw.health import LIMIT_MARGIN, SHORTFALL
from nidor_fw.responses import TOP, ZERO
from nidor_fw.shape import Shapes
from nidor_fw.trace import EXTREME, FIRST_BIN

# Training data has its own broken cycles, which must not widen the limits.
OUTLYING = 0.01
OFTEN = 0.05
PEER_SENSORS = 5
SLACK_ROOM = 1.5  # New cycles fall short of their estimates by more than the training ones did.
# A sensor is quiet below half of its least swing, but within these shares of its usual one. Any
# more, and a strange smell would pass for a known one with a dead sensor.
QUIET_SHARES = (0.05, 0.1)
LEAST_LEASH = 0.25  # Of the range of the other sensors in training.
# A sensor may scatter, and lag, this many times as far as it did in training, and at least so
# many levels: 10% and 0.5%. A unit's converter may be coarser than the bench's, and hide that much.
SHAPE_ROOM = (1.5, 3)
LEAST_SHAPE = (300, 16)
MOST_SHAPED_CYCLES = 600  # The firmware's own code measures them, slowly.

# From a sensor and its estimated responses, the limit for unknown while they stand in.
Leeway = Callable[[int, Responses], int]


def _span(levels: NDArray[np.uint16]) -> tuple[int, int]:
    """A front end gives 0 for an open sensor and 65535 for a shorted one. Only a sensor that often
    counts nothing in training may read 0."""
    by_cycle = levels.reshape(len(levels), -1)
    low = np.quantile(by_cycle.min(axis=1), OUTLYING) - LIMIT_MARGIN
    high = np.quantile(by_cycle.max(axis=1), 1 - OUTLYING) + LIMIT_MARGIN
    often_nothing = (by_cycle.min(axis=1) == 0).mean() > OFTEN
    return int(max(low, 0 if often_nothing else 1)), int(min(high, TOP_LEVEL - 1))


def _around(rests: NDArray[np.uint16]) -> tuple[int, int]:
    """A coarse converter that rests at many levels will rest just beyond them too."""
    low, high = int(rests.min()), int(rests.max())
    room = (high - low) // 4
    return max(low - room, 0), min(high + room, TOP_LEVEL)


def _quiet(swings: NDArray[np.int32]) -> int:
    return int(np.clip(swings.min() / 2, *np.multiply(QUIET_SHARES, np.median(swings))))


def _leash(levels: NDArray[np.uint16], sensor: int) -> int:
    """How much the other sensors differed between windows that saw this one at a level of rest."""
    own = levels[:, sensor, FIRST_BIN:]
    others = np.delete(levels[:, :, -1], sensor, axis=1).mean(axis=1)
    rests = np.unique(own[np.ptp(own, axis=1) == 0])
    ranges = [np.ptp(others[(own == rest).any(axis=1)]) for rest in rests]
    return int(max([*ranges, LEAST_LEASH * np.ptp(others)])) + 1


def _shape_limits(levels: NDArray[np.uint16]) -> list[tuple[int, int]]:
    cycles, sensors, slots = levels.shape
    shapes, seen = Shapes(bytearray(sensors), slots - FIRST_BIN), []
    for cycle in levels[:: -(-cycles // MOST_SHAPED_CYCLES)]:
        trace = array("H", cycle.tobytes())
        shapes.measure(trace)
        seen.append([(shapes.scatter(trace, s), shapes.lag(trace, s)) for s in range(sensors)])
    most = np.max(seen, axis=0)
    # A lone rest may have been a freeze. Others come of the converter, so any sensor may have them.
    lags = np.sort(seen, axis=0)[-2:][0, :, 1]
    most[:, 1] = np.maximum(lags, np.median(lags))
    limits = np.maximum(most * SHAPE_ROOM, LEAST_SHAPE)
    return [(int(scatter), int(lag)) for scatter, lag in limits]


def _limits(
    levels: NDArray[np.uint16],
    swings: NDArray[np.int32] | None,
    excused: NDArray[np.bool_],
    shape: tuple[int, int] | None,
) -> Limits:
    exposure = levels[:, EXTREME:]
    rests = exposure[(np.ptp(exposure, axis=1) == 0) & ~excused, 0]
    return Limits(
        # In open air a smell can begin on top of another, at any level that one has reached.
        baseline=_span(levels),
        exposure=_span(exposure),
        rest=_around(rests) if len(rests) else (TOP_LEVEL, 0),
        quiet=0 if swings is None else _quiet(swings),
        shape=shape,
    )


def _shifts(errors: Floats, classes: Integers) -> tuple[Floats, Integers]:
    """The mean error of each class, or of each set of like classes, and each cycle's row."""
    usual = np.array([errors[classes == label].mean() for label in np.unique(classes)])
    count = min(len(usual), MAX_GUESSES)
    rows = (usual.argsort(kind="stable").argsort() * count // len(usual))[classes]
    return np.array([errors[rows == row].mean(axis=0) for row in range(count)]), rows


def _in_range(responses: Floats) -> Responses:
    return np.rint(responses).clip(0, TOP).astype(np.int32)


def _estimator(
    cycles: Cycles, sensor: int, likeness: NDArray[np.float64], leeway_pct: Leeway
) -> Estimator:
    _, sensors, slots = cycles.responses.shape
    others = [other for other in np.argsort(-likeness, kind="stable") if other != sensor]
    peers = np.sort(others[:PEER_SENSORS])
    bins = np.unique(np.linspace(1, slots - 1, MAX_PEERS // len(peers)).round().astype(int))
    inputs = (peers[:, None] * slots + bins).ravel()
    X = cycles.responses.reshape(-1, sensors * slots)[:, inputs].astype(float)
    Y = cycles.responses[:, sensor].astype(float)
    held_out = held_out_paths(X, Y, cycles.folds)
    choice = np.abs(held_out - Y).mean(axis=(1, 2)).argmin()
    fit = ridge_path(X, Y)[choice]
    expected = np.abs(np.stack([held_out[choice], fit.predict(X)])[..., 1:] - ZERO).max(axis=(0, 2))
    excess = expected - SHORTFALL * np.abs(cycles.changes[:, sensor]).max(axis=1)
    shifts, own = _shifts(Y - fit.predict(X), cycles.classes)
    return Estimator(
        peers=inputs.tolist(),
        rows=quantize(fit.weights, fit.centre, fit.middle),
        shifts=_in_range(shifts + ZERO).tolist(),
        slack=int(np.clip(SLACK_ROOM * np.quantile(excess, 1 - OUTLYING / sensors) + 1, 0, TOP)),
        leeway_pct=leeway_pct(sensor, _in_range(held_out[choice] + shifts[own])),
    )


def fit_health(cycles: Cycles, leeway_pct: Leeway) -> Health:
    levels = cycles.traces.levels
    sensors = range(levels.shape[1])
    swings = np.abs(cycles.changes[~cycles.is_air]).max(axis=2)
    can_fill = len(sensors) >= SENSORS_PER_LOSS
    # A steady model's swing is from a guess at clean air, where a sound sensor may well sit.
    can_accuse = can_fill and not cycles.traces.spec.steady
    sizes = cycles.changes.mean(axis=2)
    scores = (sizes - sizes.mean(axis=0)) / (sizes.std(axis=0) + 1)
    likeness = np.abs(scores.T @ scores).round(6)
    extremes = np.abs(cycles.responses[:, :, 0] - ZERO)
    # The least sum that remains when the liveliest sensor is the dead one.
    remains = extremes.sum(axis=1) - extremes.max(axis=1)
    # In clean air the board excuses a sensor that reads one value, unless all do. It need not,
    # if clean air was trained and no sensor did.
    still = np.ptp(levels[:, :, EXTREME:], axis=2) == 0
    some_still = still.any(axis=1) & ~still.all(axis=1)
    telling = ~cycles.is_air | ~some_still[cycles.is_air].any()
    faintest = np.quantile(remains[telling], OUTLYING) / 2
    excused = (extremes.sum(axis=1) < faintest) & ~still.all(axis=1)
    can_follow = cycles.traces.spec.steady and len(sensors) > 1
    shapes = _shape_limits(levels) if len(sensors) > 1 else [None]
    return Health(
        limits=tuple(
            _limits(levels[:, s], swings[:, s] if can_accuse else None, excused, shapes[s])
            for s in sensors
        ),
        estimators=tuple(
            _estimator(cycles, s, likeness[s], leeway_pct) for s in sensors if can_fill
        ),
        leashes=tuple(_leash(levels, s) for s in sensors) if can_follow else None,
        faintest_extremes=int(faintest),
    )

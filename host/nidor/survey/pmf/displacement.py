"""DISP and BS-DISP: how far can each profile value move before the fit suffers?

Each value is pulled by a long spring that stiffens step by step, while everything else refits.
Where it comes to rest is the furthest that the value can go for that rise in Q.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nidor import progress
from nidor.survey.pmf.batches import in_batches
from nidor.survey.pmf.bootstrap import (
    UNMAPPED,
    Bootstrap,
    correlations,
    mapped_percentiles,
    resampled_rows,
    shares_pct,
)
from nidor.survey.pmf.search import contributions_for
from nidor.survey.pmf.solver import FINE, OUTLIER, Array, Solution, Tolerance, normalised, solve
from nidor.survey.pmf.springs import Springs

DISP_DQ = (4.0, 8.0, 15.0, 25.0)
BS_DISP_DQ = (0.5, 1.0, 2.0, 4.0)
MAX_Q_DROP_PCT = 1.0
_MAX_STEPS = 16
_EFFORT = 10
_SPRING_LENGTH = 3.0  # In means of the species, so beyond any value that could fit.


@dataclass(frozen=True)
class Displacement:
    """`low` and `high` are levels x factors x species in the data's units; NaN if not displaced."""

    levels: tuple[float, ...]
    low: Array
    high: Array
    share_ends: Array  # 2 x those: the value's share of its species in the displaced solutions.
    swaps: NDArray[np.intp]  # Levels x factors: displacements in which it became another factor.
    q_drop_pct: float  # Above 0 if a displacement found a better fit than the base.

    @property
    def trusted(self) -> bool:
        return not self.swaps[0].any() and self.q_drop_pct <= MAX_Q_DROP_PCT


@dataclass(frozen=True)
class BootstrapDisplacement:
    """The 5th percentile of the runs' lowest values, and the 95th of their highest."""

    low: Array
    high: Array
    share_ends: Array
    runs: int
    accepted: int  # Runs that map one to one, with no swap and no fall in Q.


def displace(
    solution: Solution, species: Sequence[int], levels: tuple[float, ...] = DISP_DQ
) -> Displacement:
    """Displace the values of these species (column numbers), up and down, in every factor."""
    problem, factors = solution.problem, len(solution.profiles)
    moves = np.array([(f, s, sign) for f in range(factors) for s in species for sign in (-1, 1)])
    parts = in_batches(
        _climb, problem, factors, moves, (solution, levels), "Displacing (DISP)", _EFFORT
    )
    reach, swapped, lowest_dq = map(np.concatenate, zip(*parts, strict=True))

    origins = _with_shares(solution.profiles)
    ends = np.full((2, 2, len(levels), *solution.profiles.shape), np.nan)
    for (factor, column, sign), distance in zip(moves, reach, strict=True):
        ends[:, int(sign > 0), :, factor, column] = (
            origins[factor, column, :, None] + sign * distance
        )
    low, high = np.maximum(ends[0], 0) * problem.scale
    drop_pct = 100 * max(0.0, -lowest_dq.min()) / max(solution.loss, 1.0)
    return Displacement(
        levels, low, high, ends[1].clip(0, 100), swapped.sum(axis=0), float(drop_pct)
    )


def bootstrap_displace(
    solution: Solution, resampled: Bootstrap, species: Sequence[int]
) -> BootstrapDisplacement:
    """Displace these species in every bootstrap run, for both kinds of error at once."""
    factors, rows = solution.contributions.shape
    homes = resampled.homes.copy()
    ends = np.zeros((4, *resampled.profiles.shape))
    for run in progress.track(range(len(homes)), "Displacing each bootstrap run (BS-DISP)"):
        if sorted(homes[run]) == list(range(factors)):
            chosen = resampled_rows(rows, resampled.block_rows, resampled.seeds[run])
            problem = solution.problem.rows(chosen).astype(np.float64)
            profiles = resampled.profiles[run] / problem.scale
            start = contributions_for(problem, profiles)
            refit = solve(problem, start[None], profiles[None], FINE).solution(problem)
            with progress.shown_by(None):
                moved = displace(refit, species, BS_DISP_DQ[:1])
            ends[:, run] = moved.low[0], moved.high[0], *moved.share_ends[:, 0]
            if moved.trusted:
                continue
        homes[run] = UNMAPPED
    low, high, *shares = (
        mapped_percentiles(end, homes, (pct,))[0]
        for end, pct in zip(ends, (5, 95) * 2, strict=True)
    )
    accepted = int((homes[:, 0] != UNMAPPED).sum())
    return BootstrapDisplacement(low, high, np.array(shares), len(homes), accepted)


def _with_shares(profiles: Array) -> Array:
    """With a last axis of two: the amount, and its share of the species."""
    return np.stack([profiles, shares_pct(profiles)], axis=-1)


def _climb(
    base: Solution, levels: tuple[float, ...], moves: NDArray[np.intp]
) -> tuple[Array, NDArray[np.bool_], Array]:
    """For each move: its reach in amount and share, the factors swapped, and its lowest dQ."""
    factor, column, sign = moves.T
    factors, rows = base.contributions.shape
    g, f = base.copies(len(moves))
    origin = _with_shares(base.profiles)[factor, column]
    # With all else held, a force raises Q by force^2 / (4 x stiffness). Refitting softens that.
    stiffness = (base.contributions**2 @ base.problem.precision.T**2)[factor, column]
    force = np.sqrt(4 * stiffness * levels[0] / 30)
    tolerance = Tolerance(relative=1e-9, absolute=levels[0] / 400)
    problem = base.problem.astype(np.float32 if _rounding(base) < tolerance.absolute else float)
    last_force = np.zeros(len(moves))
    path = [(x, np.zeros_like(x)) for x in (g, f)]  # Each with its slope over the last step.

    dq = np.full((_MAX_STEPS + 1, len(moves)), np.nan)
    distance, swapped = np.zeros((*dq.shape, 2)), np.zeros((*dq.shape, factors), dtype=bool)
    dq[0] = 0
    active = np.flatnonzero((sign > 0) | (origin[:, 0] > 0))
    for step in range(1, _MAX_STEPS + 1):
        if not len(active):
            break
        springs = _springs(base, moves[active], force[active])
        added = (force - last_force)[active, None, None]
        # A solution gives way about in proportion to the force, so the refit starts near its end.
        start_g, start_f = (np.maximum(x[active] + added * slope[active], 0) for x, slope in path)
        runs = solve(problem, start_g, start_f, tolerance, pull=springs)
        for (x, slope), new in zip(
            path, normalised(runs.contributions, runs.profiles), strict=True
        ):
            slope[active], x[active] = (new - x[active]) / added, new
        last_force[active] = force[active]

        value = _with_shares(f[active])[np.arange(len(active)), factor[active], column[active]]
        dq[step, active] = rise = runs.loss - base.loss
        distance[step, active] = sign[active, None] * (value - origin[active])
        likeness = correlations(g[active], base.contributions, np.ones(rows))
        swapped[step, active] = likeness.argmax(axis=-1) != np.arange(factors)
        # Stride up to the first level, then about double dQ with each step.
        force[active] *= np.clip(np.sqrt(0.8 * levels[0] / np.maximum(rise, 1e-9)), 1.45, 4)
        active = active[(rise < levels[-1]) & ((sign[active] > 0) | (value[:, 0] > 0))]

    reach = [[_reach(dq[:, m], d, levels) for d in distance[:, m].T] for m in range(len(moves))]
    swaps = [(swapped & (dq <= level)[..., None]).any(axis=0) for level in levels]
    return np.array(reach), np.stack(swaps, axis=1), np.nanmin(dq, axis=0)


def _rounding(base: Solution) -> float:
    """About how far float32 would blur Q: by its own digits, and by those of each residual."""
    signal = base.problem.values * base.problem.precision
    blur = np.linalg.norm(signal * base.residuals.clip(-OUTLIER, OUTLIER))
    return float(np.finfo(np.float32).eps * (base.loss / 2 + 4 * blur))


def _springs(base: Solution, moves: NDArray[np.intp], force: Array) -> Springs:
    factor, column, sign = moves.T
    coefficients = np.zeros((len(moves), 1, *base.profiles.shape))
    coefficients[np.arange(len(moves)), 0, factor, column] = 1
    targets = base.profiles[factor, column] + sign * _SPRING_LENGTH
    return Springs(coefficients, targets[:, None], force[:, None] / (2 * _SPRING_LENGTH))


def _reach(dq: Array, distance: Array, levels: tuple[float, ...]) -> Array:
    """Between two steps Q is near enough a parabola, so distance is linear in its root."""
    taken = ~np.isnan(dq)
    root = np.sqrt(np.maximum.accumulate(np.maximum(dq[taken], 0)))
    return np.interp(np.sqrt(levels), root, np.maximum.accumulate(distance[taken]))

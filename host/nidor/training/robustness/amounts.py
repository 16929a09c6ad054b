"""Fitting estimates of how much of a smell there is, from `target_` columns."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from nidor.core.arrays import Floats
from nidor.signal.compression import Curve, compressed, strengths_of
from nidor.signal.projection import quantize
from nidor.signal.traces import Traces
from nidor.training.robustness.cycles import Cycles
from nidor.training.robustness.ridge import Ridge, held_out_paths, ridge_path
from nidor_codegen.model import MAX_TARGETS
from nidor_codegen.model.sections import Range, Target
from nidor_fw.responses import TOP
from nidor_fw.verdict import RATIO_SPAN

MIN_CYCLES = 6
MIN_CYCLES_PER_CLASS = 3
HEADROOM = 0.25  # Codes reach beyond the trained range by this share of it.
SLACK = 0.03  # An estimate with no error may leave the trained range by this share of it.
_STRENGTH_ROOM = 100  # About a fifth of the response.


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    by_ratio: bool

    @classmethod
    def around(cls, amounts: Floats, by_ratio: bool) -> "_Scale":
        low, high = float(amounts.min()), float(amounts.max())
        if by_ratio:
            room = (high / (low or max(amounts[amounts > 0].min(), high / RATIO_SPAN))) ** HEADROOM
            return cls(float(f"{low / room:.4g}"), float(f"{high * room:.4g}"), True)
        room = HEADROOM * (high - low)
        # What was never negative is a concentration, and stays so.
        floor = max(low - room, 0) if low >= 0 else low - room
        return cls(float(f"{floor:.6g}"), float(f"{high + room:.6g}"), False)

    @property
    def _shift(self) -> float:
        """What gives an amount of nothing a logarithm, as in nidor_fw.verdict.amount."""
        return 0 if self.low else self.high / (RATIO_SPAN - 1)

    def codes(self, amounts: Floats) -> Floats:
        ends, values = np.array([self.low, self.high]), amounts
        if self.by_ratio:
            ends, values = np.log(ends + self._shift), np.log(values + self._shift)
        return TOP * (values - ends[0]) / (np.ptp(ends) or 1)

    def amounts(self, codes: Floats) -> Floats:
        share = codes.clip(0, TOP) / TOP
        if self.by_ratio:
            low, high = self.low + self._shift, self.high + self._shift
            return low * (high / low) ** share - self._shift
        return self.low + (self.high - self.low) * share


def _fit(
    X: Floats, amounts: Floats, cycles: Cycles, subsets: list[NDArray[np.bool_]], scale: _Scale
) -> tuple[float, list[Ridge], Floats]:
    """A ridge for each subset of the cycles, their total error on held-out folds, and each cycle's
    held-out code."""
    error, fits, held_out = 0.0, [], np.full(len(X), np.nan)
    for subset in subsets:
        codes = scale.codes(amounts[subset])[:, None]
        position = np.cumsum(subset) - 1
        folds = [(position[a[subset[a]]], position[b[subset[b]]]) for a, b in cycles.folds]
        guesses = held_out_paths(X[subset], codes, folds)[:, :, 0]
        errors = np.abs(scale.amounts(guesses) - amounts[subset]).sum(axis=1)
        held_out[subset] = guesses[errors.argmin()]
        error += errors.min()
        fits.append(ridge_path(X[subset], codes)[errors.argmin()])
    return error, fits, held_out


def _range(truths: Floats, held_out: Floats, strengths: Floats, slack: float) -> Range:
    """A sensor saturates, so an estimate within its error of an end of the trained range could
    stand for any amount beyond. That does not go for an amount of nothing, whose code is 0."""
    error, least, most = np.abs(held_out - truths).mean(), truths.min(), truths.max()
    margin = min(error, HEADROOM * (most - least)) - slack
    lowest, highest = least + margin if least else 0, most - margin
    bounds = max(lowest, least) + error, min(highest, most) - error
    weakest, strongest = strengths.min() - _STRENGTH_ROOM, strengths.max() + _STRENGTH_ROOM
    ends = lowest, highest, *bounds, weakest, strongest
    return Range(*np.rint(ends).clip(0, TOP).astype(int).tolist())


def _target(name: str, X: Floats, strengths: Floats, cycles: Cycles) -> Target:
    amounts = cycles.traces.targets[name]
    known = np.isfinite(amounts)
    by_class = [known & (cycles.classes == index) for index in np.unique(cycles.classes)]
    # Gases differ in strength, so a fit for each class is often better than one for all.
    splits = [[known]]
    if min(subset.sum() for subset in by_class) >= MIN_CYCLES_PER_CLASS:
        splits.append(by_class)
    # One gas's amount is nothing in every other class, which must not rule out ratios.
    present = amounts[known & (amounts != 0)]
    spacings = (False, True) if present.size and present.min() > 1e-12 else (False,)
    scales = [_Scale.around(amounts[known], by_ratio) for by_ratio in spacings]
    trials = [
        (*_fit(X, amounts, cycles, subsets, scale), scale) for subsets in splits for scale in scales
    ]
    _, fits, held_out, scale = min(trials, key=lambda trial: trial[0])
    rows = tuple(row for fit in fits for row in quantize(fit.weights, fit.centre, fit.middle))
    truths = scale.codes(amounts)
    slack = SLACK * float(np.ptp(truths[known]))
    own = (subset if subset.sum() >= MIN_CYCLES else known for subset in by_class)
    ranges = tuple(_range(truths[rows], held_out[rows], strengths[rows], slack) for rows in own)
    return Target(name=name, **vars(scale), rows=rows, ranges=ranges)


def wanted_amounts(traces: Traces) -> dict[str, Floats]:
    """The targets that have enough values to be estimated."""
    enough = (item for item in traces.targets.items() if np.isfinite(item[1]).sum() >= MIN_CYCLES)
    return dict(islice(enough, MAX_TARGETS))


def fit_targets(cycles: Cycles, curve: Curve) -> tuple[Target, ...]:
    X = compressed(cycles.responses, curve, cycles.traces.spec.bins).astype(float)
    strengths = strengths_of(cycles.responses, curve, cycles.traces.spec.bins).astype(float)
    return tuple(_target(name, X, strengths, cycles) for name in wanted_amounts(cycles.traces))

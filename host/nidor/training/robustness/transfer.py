"""Making one array's responses look like another's. A board and `Calibrator` both do it so.

Each response gets a gain. It then gets a second, which follows how far each sensor is from its
usual size in the same slot, and so undoes changes in cross-sensitivity and in the power law.
Being gains, they leave clean air as it is. A steady model's levels get an offset instead.
Only so much of either is applied as the references can vouch for.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.distance import cdist

from nidor.core.arrays import Flags, Floats, Integers
from nidor_fw.calibration import MAX_MIXED_SENSORS, MIX_BITS, MIX_ZERO, MOST_CONTRAST
from nidor_fw.responses import GAIN_BITS

NOISE_LEVELS = 10  # A response below this says nothing about a gain.
KNEE_SHARE = 0.05  # Of the median response. Smaller ones count for little.
PENALTY = 0.02  # Of the mixing, as a share of the mean variance of a pattern.
SHARES = (0, 0.25, 0.5, 0.75, 1)  # Of the whole correction.
EVIDENCE = 1.5  # Standard errors, by which a correction must beat none.
MAX_CHECKS = 20
_FAR = 1e9
_LEANING = 0.1  # In references: a slot leans so much on its sensor's gain, and that on 1.


def _contrast(first: Floats, second: Floats) -> Floats:
    """Half the logarithm of their ratio while that is small, and never beyond 1."""
    return (first - second) / (first + second)


@dataclass(frozen=True)
class Transfer:
    """Responses are cycles x sensors x slots, and signed."""

    gains: Floats  # Sensors x slots; likewise the references' usual sizes after them.
    knee: float = NOISE_LEVELS
    usual: Floats = field(default_factory=lambda: np.ones(1))
    mixing: Floats | None = None  # Slots x giving sensors x receiving sensors.
    offsets: Floats | None = None  # For each sensor, and added first.
    share: float = 1

    def part(self, share: float) -> "Transfer":
        """That share of the way from no correction to this one."""
        return Transfer(
            self.gains**share,
            self.knee,
            self.usual * self.gains ** (share - 1),
            share * self.mixing if share and self.mixing is not None else None,
            share * self.offsets if share and self.offsets is not None else None,
            share * self.share,
        )

    def pattern(self, responses: Floats) -> Floats:
        """Slots x cycles x sensors."""
        return _contrast(np.abs(responses * self.gains) + self.knee, self.usual).transpose(2, 0, 1)

    def __call__(self, responses: Floats) -> Floats:
        if self.offsets is not None:
            responses = responses + self.offsets[:, None]
        if self.mixing is None:
            return responses * self.gains
        most = MOST_CONTRAST / 2**GAIN_BITS
        contrast = (self.pattern(responses) @ self.mixing).transpose(1, 2, 0).clip(-most, most)
        return responses * self.gains * (1 + contrast) / (1 - contrast)


Fit = Callable[[Floats, Floats, Integers], Transfer]
View = Callable[[Floats], Floats]  # From responses to points, cycles x axes.
# The class that each of some references is given after a correction; UNKNOWN if it is like none.
Judge = Callable[[Transfer, Flags], Integers]
UNKNOWN = -1


def _gains(seen: Floats, wanted: Floats, knee: float) -> Floats:
    """A mean of log ratios, so that a strong reference counts no more than a weak one."""
    products = np.maximum(seen * wanted, 0)
    weights = (products / (np.hypot(seen, knee) * np.hypot(wanted, knee))) ** 2
    ratios = np.log(np.divide(wanted, seen, out=np.ones_like(seen), where=products > 0))
    total, weight = (weights * ratios).sum(axis=0), weights.sum(axis=0)
    overall = total.sum(axis=1, keepdims=True) / (weight.sum(axis=1, keepdims=True) + _LEANING)
    return np.exp((total + _LEANING * overall) / (weight + _LEANING))


def _mixing(pattern: Floats, missing: Floats) -> Floats | None:
    """For each slot, a ridge regression of what is missing on the pattern."""
    gram = pattern.mT @ pattern
    sensors = gram.shape[1]
    ridge = (np.einsum("kss->k", gram)[:, None, None] / sensors + 1e-6) * np.eye(sensors)
    mixing = np.linalg.solve(gram + PENALTY * ridge, pattern.mT @ missing)
    mixing[np.abs(mixing).max(axis=(1, 2)) >= MIX_ZERO / 2**MIX_BITS] = 0
    return mixing if mixing.any() else None


def fit_gains(
    seen: Floats, wanted: Floats, classes: Integers, most_gain: float = np.inf
) -> Transfer:
    """`wanted` holds, for each reference in `seen`, the usual responses of its class."""
    knee = round(max(KNEE_SHARE * float(np.median(np.abs(wanted))), NOISE_LEVELS))
    gains = _gains(seen, wanted, knee).clip(1 / most_gain, most_gain)
    scaled = seen * gains
    transfer = Transfer(gains, knee, np.exp(np.log(np.abs(scaled) + knee).mean(axis=0)))
    if seen.shape[1] > MAX_MIXED_SENSORS:
        return transfer
    # Each reference keeps its own strength, or the mixing would learn to erase amounts.
    strengths = np.median(np.hypot(scaled, knee) / np.hypot(wanted, knee), axis=(1, 2))
    aims = wanted * strengths[:, None, None]
    missing = (aims - scaled) * np.sign(scaled) / (np.abs(aims) + np.abs(scaled) + knee)
    # A class moves as a whole. How its members differ is no drift: it is mostly the change of
    # pattern with strength, which the classifier has learned and needs.
    for each in np.unique(classes):
        missing[classes == each] = missing[classes == each].mean(axis=0)
    return replace(transfer, mixing=_mixing(transfer.pattern(seen), missing.transpose(2, 0, 1)))


def fit_offsets(seen: Floats, wanted: Floats, classes: Integers) -> Transfer:
    """Levels are logarithms, so with no baseline to cancel it a sensor's gain is an offset."""
    return Transfer(np.ones(seen.shape[1:]), offsets=np.median(wanted - seen, axis=(0, 2)))


def _misfits(points: Floats, centres: Floats, classes: Integers) -> Floats:
    """From 0 at a point's own class to 1 at another. By plain distance, a correction would gain
    merely by shrinking everything."""
    distances = cdist(points, centres)
    is_own = classes[:, None] == np.arange(len(centres))
    rival = distances.min(axis=1, where=~is_own, initial=_FAR)
    return distances[is_own] / (distances[is_own] + rival + 1 / _FAR)


def fit_transfer(
    seen: Floats,
    signatures: Floats,
    classes: Integers,
    views: Sequence[View],
    judge: Judge,
    fit: Fit = fit_gains,
) -> Transfer:
    """As much of the correction that `fit` finds as serves references that it has not seen.

    A few references differ from their classes by chance too, and a correction for that would move
    every later cycle. So the best share is taken only if it clearly beats none. It is judged in
    each of `views`, since a change that is small in the responses can be large to a classifier.
    """
    wanted, count = signatures[classes], len(seen)
    whole = fit(seen, wanted, classes)
    if count < 2:  # Nothing can be left out, so the one reference is taken at its word.
        return whole
    corrected = np.empty((len(SHARES), *seen.shape))
    checks = np.arange(count) % MAX_CHECKS
    trials = [
        (fit(seen[~held], wanted[~held], classes[~held]), held)
        for held in (checks == check for check in np.unique(checks))
    ]
    for trial, held in trials:
        corrected[:, held] = [trial.part(share)(seen[held]) for share in SHARES]
    misfits = np.ones((len(SHARES), count))
    for view in views:
        centres = view(signatures)
        misfits *= [_misfits(view(each), centres, classes) for each in corrected]
    misfits **= 1 / len(views)
    best = misfits.mean(axis=1).argmin()
    gain = misfits[0] - misfits[best]
    cautious = whole.part(SHARES[best] if gain.mean() > EVIDENCE * gain.std() / count**0.5 else 0)
    if cautious.share == 1 or np.mean(judge(cautious, np.ones(count, bool)) == UNKNOWN) < 0.5:
        return cautious
    # References of unlike strengths can hide from the misfits a drift that makes them unknown.
    right = sum((judge(trial, held) == classes[held]).sum() for trial, held in trials)
    return whole if right > count / 2 else cautious

"""Smells at strengths that were not recorded. A bench gives one, and open air any.

A MOS sensor's conductance is about (1 + its gases' effect) to some power, and the effect is in
proportion to the concentration.
"""

import math

import numpy as np

from nidor.core.arrays import Flags, Floats, Integers
from nidor.signal.responses import Responses
from nidor_fw.responses import TOP, ZERO
from nidor_fw.trace import LEVELS_PER_OCTAVE

_WEAKEST, _STRONGEST = 1 / 4, 2
# Among the lowest in datasheets, since the copies lie between this law and none. Each sensor of
# each copy draws its own.
_POWER, _POWER_SCATTER = 0.3, 0.15
_ENOUGH_SCATTER = 0.3  # Of the logarithm of a class's sizes. Such a class shows its own way.
_GUST_SCATTER = 0.15  # Of the logarithm of a bin's concentration.
_ENOUGH_COPIES = 40  # Of a class. Fewer leave gaps between strengths, and hide how classes meet.
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def effects_of(changes: Floats, power: Floats | float) -> Floats:
    return np.sign(changes) * (np.exp2(np.abs(changes) / LEVELS_PER_OCTAVE / power) - 1)


def changes_of(effects: Floats, power: Floats | float) -> Floats:
    return np.sign(effects) * np.log2(1 + np.abs(effects)) * LEVELS_PER_OCTAVE * power


def lacking_reach(responses: Responses, y: Integers) -> Floats:
    """For each cycle, the share of the range of strengths that its class has not shown."""
    sizes, counts = np.log1p(np.abs(responses - ZERO).mean(axis=(1, 2))), np.bincount(y)[y]
    gaps = sizes - np.bincount(y, sizes)[y] / counts
    return np.sqrt(np.maximum(1 - np.bincount(y, gaps**2)[y] / counts / _ENOUGH_SCATTER**2, 0))


def diluted(responses: Responses, y: Integers, smells: Flags) -> tuple[Responses, ...]:
    """Copies of every cycle from weak to strong, if they are needed. Clean air stays as it is."""
    reach = smells * lacking_reach(responses, y)
    if not reach.any():
        return ()
    changes, random = responses - float(ZERO), np.random.default_rng(0)
    # Evenly spread over each class, however few its cycles.
    count = 2 * math.ceil(_ENOUGH_COPIES / 2 / np.bincount(y)[y[smells]].mean())
    offsets = np.argsort(np.argsort(y, kind="stable")) * _GOLDEN_RATIO % 1
    places = (offsets + np.c_[:count]) / count
    strengths = (_WEAKEST * (_STRONGEST / _WEAKEST) ** places) ** reach
    powers = _POWER * random.lognormal(0, _POWER_SCATTER, (count, *changes.shape[:2], 1))
    # A sensor takes as long to settle at any strength, so only gusts change its curve's shape.
    gusts = random.normal(0, _GUST_SCATTER, (count, len(y), 1, changes.shape[2] - 1))
    gusts = np.concatenate([gusts[..., -1:], gusts], axis=3)  # The extreme comes late.
    strengths = strengths[..., None, None] * np.exp(gusts * reach[:, None, None])
    peaks = np.abs(changes[:, :, 1:]).max(axis=2, keepdims=True) + 1
    gains = changes_of(strengths * effects_of(peaks, powers), powers) / peaks
    # By that law the largest responses change least. Where gases pull against each other, all
    # change alike. Real smells lie anywhere between, and so do the copies.
    alike = random.random((count, len(y), 1, 1))
    gains = gains ** (1 - alike) * np.exp(np.log(gains).mean(axis=2, keepdims=True)) ** alike
    return tuple(np.rint(changes * gains + ZERO).clip(0, TOP).astype(np.int32))

"""How strongly each sensor reads, against its classes' usual responses. It tells arrays apart."""

import numpy as np

from nidor.core.arrays import Floats
from nidor.training.folds import group_indices
from nidor.training.robustness.cycles import Cycles
from nidor_fw.responses import ZERO
from nidor_fw.trace import LEVELS_PER_OCTAVE

FAINT_LEVELS = 100  # A smaller response says little of its sensor.
_LEAST_SHARE = 1 / 16


def sensitivity(seen: Floats, usual: Floats, steady: bool) -> Floats:
    """For each sensor, the ratio of signed responses to the `usual` ones, in levels."""
    if steady:
        return np.median(seen - usual, axis=(0, 2))
    shared, whole = ((each * usual).mean(axis=(0, 2)) + FAINT_LEVELS**2 for each in (seen, usual))
    return LEVELS_PER_OCTAVE * np.log2(np.maximum(shared / whole, _LEAST_SHARE))


def sensitivity_spans(cycles: Cycles) -> list[list[int]]:
    """Each sensor's lowest and highest sensitivity in any group of the training data."""
    seen, usual = cycles.responses - float(ZERO), cycles.signatures[cycles.classes] - float(ZERO)
    groups, steady = group_indices(cycles.classes, cycles.traces.groups), cycles.traces.spec.steady
    members = np.split(groups.argsort(), np.flatnonzero(np.diff(np.sort(groups))) + 1)
    found = [sensitivity(seen[rows], usual[rows], steady) for rows in members]
    return np.rint([np.min(found, axis=0), np.max(found, axis=0)]).astype(int).T.tolist()

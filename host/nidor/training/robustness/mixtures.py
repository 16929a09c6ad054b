"""Predicting how blends of two trained smells would look, with no blend recorded.

A MOS sensor's conductance is about (1 + the sum of its gases' effects) to some power. The effects
add, so undoing the power lets two responses be blended.
"""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist

from nidor.signal.projection import project, quantize
from nidor.training.dilution import changes_of, effects_of
from nidor.training.robustness.cycles import Cycles
from nidor_codegen.model.sections import Mixtures
from nidor_fw.responses import TOP, ZERO
from nidor_fw.som import INPUT_TOP

POWER = 0.45  # Datasheets of tin oxide sensors give 0.2 to 0.65.
STRENGTHS = (1, 2)  # Two smells may share the air, or both be at full strength.
PURE_STRENGTHS = np.geomspace(1 / 4, 2, 19)
LEAST_PCT = 10
AMBIGUOUS_PCT = 30
MAX_BLENDS = 200
MAX_INPUTS = 6
TOLERANCE = 2  # Times the distance of a usual cycle from its own class.
MISFIT = 0.2  # The power law is itself a guess, so allow this share of the way between two classes.

Blend = tuple[int, int, int]  # Two classes, and the first one's percent.


def _unambiguous(
    blends: list[Blend], points: np.ndarray, near: float, classes: int
) -> tuple[Blend, ...]:
    """A blend that looks like one of other smells becomes a class alone, which is no answer."""
    shares = np.zeros((len(blends), classes))
    for row, (first, second, share_pct) in zip(shares, blends, strict=True):
        row[first] += share_pct
        row[second] += 100 - share_pct
    alike = (cdist(points, points) < near) & (cdist(shares, shares, "chebyshev") > AMBIGUOUS_PCT)
    return tuple(
        (b[0], b[0], 100) if twin else b for b, twin in zip(blends, alike.any(axis=1), strict=True)
    )


def fit_mixtures(cycles: Cycles) -> Mixtures | None:
    """None where there are too many pairs of classes for a board to search."""
    classes, bins = np.unique(cycles.classes), cycles.traces.spec.bins
    pairs = list(combinations(classes.tolist(), 2))
    steps_pct = [
        s for s in (2, 5, 10, 25) if len(pairs) * len(STRENGTHS) * (100 // s - 1) <= MAX_BLENDS
    ]
    if not steps_pct:
        return None
    pure = cycles.signatures.astype(float)
    effects = effects_of(pure - ZERO, POWER)
    shares_pct = [s for s in range(0, 100, steps_pct[0]) if LEAST_PCT <= s <= 100 - LEAST_PCT]
    blends = [(a, b, share) for a, b in pairs for share in shares_pct]
    blended = np.array([effects[a] * pct + effects[b] * (100 - pct) for a, b, pct in blends]) / 100
    # A class that is only weaker or stronger than usual must not pass for a blend.
    alone = [(c, c, 100) for c in classes.tolist()] * len(PURE_STRENGTHS)
    mixed = [*(s * blended for s in STRENGTHS), *(s * effects for s in PURE_STRENGTHS)]
    changes = changes_of(np.concatenate(mixed), POWER)

    def seen(responses: np.ndarray) -> np.ndarray:
        return np.rint(responses).clip(0, TOP).reshape(len(responses), -1)

    expected = seen(ZERO + changes)
    # Only the second half of the exposure has settled enough to follow the power law.
    settled = np.tile(np.arange(1 + bins) > bins // 2, pure.shape[1])
    centre = expected.mean(axis=0)
    axes = np.linalg.svd((expected - centre) * settled, full_matrices=False)[2][:MAX_INPUTS]
    axes *= np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)
    reach = np.abs((np.vstack([expected, seen(pure)]) - centre) @ axes.T).max() + 1
    inputs = quantize(axes * min(1500 / reach, 1), centre, (INPUT_TOP + 1) // 2)
    own, recorded = (project(inputs, seen(r), INPUT_TOP) for r in (pure, cycles.responses))
    scatter = np.median(np.linalg.norm(recorded - own[cycles.classes], axis=1))
    codebook = project(inputs, expected, INPUT_TOP)
    apart = np.median([np.linalg.norm(own[a] - own[b]) for a, b in pairs])
    limit = int(np.clip(TOLERANCE * scatter + MISFIT * apart, 1, INPUT_TOP))
    named = _unambiguous([*blends * len(STRENGTHS), *alone], codebook, scatter, len(classes))
    count = len(named) - len(alone)
    return Mixtures(
        inputs=inputs,
        codebook=codebook[:count].tolist(),
        blends=named[:count],
        alone=codebook[count:].tolist(),
        limit=limit,
    )

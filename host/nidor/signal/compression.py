"""The nearly logarithmic curve through which novelty and amounts see responses."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nidor.signal.responses import Responses
from nidor_fw import novelty
from nidor_fw.responses import TOP, ZERO

Curve = tuple[int, ...]  # Its heights at the knots.
_KNOTS = np.r_[
    np.arange(novelty.FINE_KNOTS) << novelty.FINE_BITS,
    novelty.FINE_END + (np.arange(novelty.KNOTS - novelty.FINE_KNOTS) << novelty.COARSE_BITS),
]


def asinh_curve(knee: float) -> Curve:
    """Straight up to a response of about `knee`, and logarithmic beyond."""
    heights = np.arcsinh(_KNOTS / knee)
    return tuple(np.rint(heights * (ZERO - 1) / heights[-1]).astype(int).tolist())


@lru_cache(maxsize=4)
def _every_value(curve: Curve) -> NDArray[np.int32]:
    changes = np.arange(TOP + 1, dtype=np.int32) - ZERO
    # The knots are powers of two apart, so the line between them has no rounding error.
    heights = np.interp(np.abs(changes), _KNOTS, curve).astype(np.int32)
    return np.where(changes < 0, ZERO - heights, ZERO + heights)


def compressed(responses: Responses, curve: Curve, bins: int) -> NDArray[np.int32]:
    """Cycles x (sensors x bins), as the firmware's `compress` gives them."""
    return _every_value(curve)[responses[:, :, 1 : 1 + bins]].reshape(len(responses), -1)


def strengths_of(responses: Responses, curve: Curve, bins: int) -> NDArray[np.int32]:
    """Nearly the logarithm of the bins' mean size, as the firmware's nose finds it."""
    changes = np.abs(responses[:, :, 1 : 1 + bins] - ZERO).reshape(len(responses), -1)
    sizes = np.minimum(ZERO + changes.sum(axis=1) // changes.shape[1], TOP)
    return (_every_value(curve)[sizes] - ZERO) >> novelty.STRENGTH_SHIFT

"""When the board may answer before the exposure is over."""

import math
from bisect import bisect_right

import numpy as np

from nidor.core.arrays import Flags
from nidor.training.confidence import HeldOutVotes
from nidor_codegen.model.timing import TraceSpec

# The most useful first. Any sooner, a stranger often looks like a class, however tight the limit:
# a stage at 15% let in half as many again on the condiments, and the median answer came no sooner.
_SHARES_OF_EXPOSURE = (1 / 3, 0.6)
# Of the votes. Folds with no close calls say nothing of them. It need not be higher, since the
# limit for unknown tightens as the vote splits.
_LEAST_SHARE = 5 / 8


def early_bins(spec: TraceSpec, most: int) -> list[int]:
    """How many bins are filled at each time that an early verdict is tried."""
    if spec.steady:
        return []
    ends = spec.bin_ends
    filled = {bisect_right(ends, share * ends[-1]) for share in _SHARES_OF_EXPOSURE[:most]}
    return sorted(filled - {0})


def safe_votes(early: HeldOutVotes, wrong_at_last: Flags) -> int:
    """The fewest votes at which answering early cost no more errors than waiting did."""
    trees = int(early.votes[0].sum())
    extra = np.bincount(early.leading, early.wrong.astype(int) - wrong_at_last, trees + 2)
    from_each_count = np.cumsum(extra[::-1])[::-1]
    least = math.ceil(_LEAST_SHARE * trees)
    return least + int((from_each_count[least:] <= 0).argmax())

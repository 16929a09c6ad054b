"""A log parted at its interruptions: a time that starts again, or a long gap."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nidor.core.wording import counted
from nidor.data.importer.row_times import spread_ties, usual_step

_UNSORTED = 0.2  # Time that goes back on this share of the rows is in no order.
LONGEST_GAP_S, _LONGEST_GAP_STEPS = 60, 5  # A smell can come and go in a longer one.


@dataclass(frozen=True)
class Run:
    """Rows of a log that follow one another with no long gap."""

    rows: np.ndarray
    time_s: NDArray[np.float64]  # Rising, from one run to the next too.


def runs_of(rows: np.ndarray, seconds: np.ndarray, notes: list[str]) -> Iterator[Run]:
    if np.sum(seconds[1:] < seconds[:-1]) > np.sum(seconds[1:] > seconds[:-1]):  # Newest first.
        rows, seconds = rows[::-1], seconds[::-1]
    if np.sum(seconds[1:] < seconds[:-1]) > _UNSORTED * len(seconds):
        order = np.argsort(seconds, kind="stable")
        rows, seconds = rows[order], seconds[order]
    steps_s, step_s = np.diff(seconds), usual_step(seconds)
    restarts = steps_s < -3 * step_s
    gaps = steps_s > max(LONGEST_GAP_S, _LONGEST_GAP_STEPS * step_s)
    if restarts.any():
        count = counted(int(restarts.sum()), "time")
        notes.append(f"Its time starts again {count}, and is counted on from where it was.")
        seconds = seconds + np.append(0, np.cumsum((step_s - steps_s) * restarts))
    if gaps.any():
        count = counted(int(gaps.sum()), "gap")
        notes.append(f"After a gap of over a minute the baseline is taken afresh: {count}.")
    for first, stop in pairwise([0, *np.flatnonzero(restarts | gaps) + 1, len(rows)]):
        own_rows, own_s = rows[first:stop], seconds[first:stop]
        if np.any(own_s[1:] <= own_s[:-1]):  # A long log that is in order is not copied.
            order = np.argsort(own_s, kind="stable")
            own_rows, own_s = own_rows[order], spread_ties(own_s[order])
        if len(own_s) > 2 and own_s[0] < own_s[-1]:
            yield Run(own_rows, own_s)

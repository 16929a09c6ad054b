"""When there is data: the gaps, and the share of each air type period by period."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from nidor.data.series import usual_step_s
from nidor.survey.failures import Failure
from nidor.survey.observations import DAY_S, HOUR_S, Observations, Site

_GAP_STEPS = 1.75  # One missing row is a gap, and a late one is not.


@dataclass(frozen=True)
class Coverage:
    """Of one site. Arrays have a row for each period, from the one that starts at `start_s`."""

    site: Site
    gaps_s: np.ndarray  # Gaps x (start, end).
    start_s: float
    period_s: float
    covered: np.ndarray  # The share of each period that has readings.
    counts: np.ndarray  # Rows of each air type, and last those in a failure.

    @property
    def starts_s(self) -> np.ndarray:
        return self.start_s + self.period_s * np.arange(len(self.covered))

    @property
    def edges_s(self) -> np.ndarray:
        return self.start_s + self.period_s * np.arange(len(self.covered) + 1)

    @property
    def shares(self) -> np.ndarray:
        """Of each period's whole time. What is left of 1 is a gap."""
        rows = np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        return self.counts / rows * self.covered[:, None]


def period_for(observations: Observations) -> float:
    """A day, unless the survey is too short for that or its rows too far apart."""
    span_s, step_s = observations.span_s, max(observations.steps_s.values())
    period_s = DAY_S if span_s > 4 * DAY_S else HOUR_S if span_s > 4 * HOUR_S else 60
    return period_s * max(1, round(max(step_s, span_s / 100_000) / period_s))


def coverage_of(
    observations: Observations, site: Site, states: np.ndarray, count: int, period_s: float
) -> Coverage:
    """`states` has each row's air type, or `count` if it is in a failure."""
    present = observations.present[site.rows]
    whole_s = observations.seconds[site.rows]
    seconds, states = whole_s[present], states[site.rows][present]
    first, last = whole_s[0] // period_s, whole_s[-1] // period_s
    edges_s = period_s * np.arange(first, last + 2)
    bounds = np.searchsorted(seconds, edges_s)
    counts = [
        np.bincount(states[start:stop], minlength=count + 1) for start, stop in pairwise(bounds)
    ]
    if (busy_s := observations.busy_s.get(site.name)) is not None:
        seconds = np.union1d(seconds, busy_s[(whole_s[0] < busy_s) & (busy_s < whole_s[-1])])
    stretches_s = _stretches_s(seconds) if len(seconds) else np.array([[whole_s[0]] * 2])
    # Time covered so far rises through each stretch and is level between them.
    so_far_s = np.cumsum(np.diff(stretches_s, prepend=stretches_s[:, :1]))
    covered = np.diff(np.interp(edges_s, stretches_s.ravel(), so_far_s)) / period_s
    ends_s = [whole_s[0], *stretches_s.ravel(), whole_s[-1]]
    gaps_s = np.reshape(ends_s, (-1, 2))
    gaps_s = gaps_s[gaps_s[:, 1] > gaps_s[:, 0]]
    return Coverage(site, gaps_s, edges_s[0], period_s, covered, np.array(counts))


def covered_share(observations: Observations, coverage: Coverage) -> float:
    """The share of the time from a site's first row to its last that lies in no gap."""
    span_s = np.ptp(observations.seconds[coverage.site.rows])
    return float(1 - np.diff(coverage.gaps_s).sum() / max(span_s, 1e-9))


def capture_of(
    observations: Observations, coverage: Coverage, left_out: list[Failure]
) -> pd.DataFrame:
    """The share of a site's time for which each channel has readings, and has sound ones."""
    site, counts = coverage.site, []
    own = [failure for failure in left_out if failure.site == site]
    for sensor, column in enumerate(observations.values[site.rows].T):
        sound = ~np.isnan(column)
        known = sound.sum()
        for failure in own:
            if failure.whole or sensor in failure.sensors:
                rows = failure.rows(observations)
                sound[rows.start - site.rows.start : rows.stop - site.rows.start] = False
        counts.append((known, sound.sum()))
    row_share = covered_share(observations, coverage) / max(
        observations.present[site.rows].sum(), 1
    )
    names = pd.DataFrame({"site": site.name, "sensor": observations.variables})
    return names.join(pd.DataFrame(counts, columns=["capture", "sound"]) * row_share)


def _stretches_s(seconds: np.ndarray) -> np.ndarray:
    """The start and end of each unbroken stretch of rows. A row lasts one step."""
    step_s, intervals_s = usual_step_s(seconds), np.diff(seconds)
    long = np.flatnonzero(intervals_s > _GAP_STEPS * step_s)
    # Long intervals one after another are a slower rate, not gaps.
    around = (long[:, None] + np.arange(-3, 4)).clip(0, len(intervals_s) - 1)
    breaks = long[intervals_s[long] > _GAP_STEPS * np.median(intervals_s[around], axis=1)]
    return np.column_stack(
        [seconds[np.append(0, breaks + 1)], seconds[np.append(breaks, -1)] + step_s]
    )

"""Which field records smell alike. It needs no model, since it serves smells that none knows."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from nidor.core.arrays import Floats, Integers

# Between two patterns, about an angle in radians. A group that is split costs one more command,
# and one that is mixed spoils a model. benchmarks/labels.py measures both.
RADIUS = 0.05
_STEPS_TO_MIDDLE = 3
_FRINGE_SHARE = 0.25  # A group so much smaller than one that it touches is that one's fringe.


def patterns_of(means: Floats) -> Floats:
    """The proportions of each row's mean responses, which neither strength nor shape moves much."""
    return means / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-9)


class Likeness:
    """Cycles are alike if the unit gave them one verdict and their patterns lie within RADIUS."""

    def __init__(self, cycles: pd.DataFrame) -> None:
        bins = cycles.filter(regex=r"^bin\d\d_")
        means = bins.T.groupby([name.partition("_")[2] for name in bins]).mean().T
        patterns = patterns_of(means.fillna(0).to_numpy(float))  # A unit may lack another's sensor.
        self._points = np.column_stack([patterns, pd.factorize(cycles["verdict"])[0]])
        self._tree = KDTree(self._points)

    def around(self, row: int) -> Integers:
        """The rows that are like this one, in order. It is among them."""
        return np.array(self._tree.query_ball_point(self._points[row], RADIUS, return_sorted=True))

    def typical(self) -> Integers:
        """For each row, the one at the middle of its group."""
        typical = np.full(len(self._points), -1)
        for first in range(len(typical)):
            while typical[first] < 0:
                # From its edge, a smell would be cut in two and could reach into the next.
                middle = first
                for _ in range(_STEPS_TO_MIDDLE):
                    centre, rows = middle, self.around(middle)
                    rows = rows[typical[rows] < 0]
                    points = self._points[rows]
                    middle = rows[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
                    if middle == centre:
                        break
                typical[rows] = centre
        return self._with_fringes(typical)

    def _with_fringes(self, typical: Integers) -> Integers:
        """Gusts and strength scatter a smell's plumes around its core. A fringe has no fringe."""
        centres, groups, sizes = np.unique(typical, return_inverse=True, return_counts=True)
        points, cores = self._points[centres], np.zeros(len(centres), bool)
        for group in np.argsort(-sizes, kind="stable"):
            others = np.flatnonzero(cores)
            gaps = np.linalg.norm(points[others] - points[group], axis=1)
            nearest = others[gaps.argmin()] if np.any(gaps <= 2 * RADIUS) else group
            cores[group] = sizes[group] > _FRINGE_SHARE * sizes[nearest]
            if not cores[group]:
                centres[group] = centres[nearest]
        return centres[groups]

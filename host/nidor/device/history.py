"""The last few minutes of a unit's readings, for drawing live."""

from collections import deque
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from nidor.data.recording import Unit
from nidor.device.bench import LEVELS_A_PERCENT, at_rail
from nidor.signal.levels import from_levels


class History:
    history_s = 360.0

    def __init__(
        self, sensors: tuple[str, ...], unit: Unit, pedestal: int = 0, simulated: bool = False
    ) -> None:
        self.sensors, self.unit, self.pedestal = sensors, unit, pedestal
        self.simulated = simulated
        self.time_s = 0.0  # By the unit's clock.
        self.history: deque[tuple[float, NDArray[np.uint16]]] = deque()

    def add(self, passed_s: float, levels: NDArray[np.uint16]) -> None:
        self.time_s += passed_s
        self.history.append((self.time_s, levels))
        while self.history[0][0] < self.time_s - self.history_s:
            self.history.popleft()

    def readings(self) -> dict[str, float | str]:
        """Each sensor's latest, in `unit`; or "open" or "saturated"."""
        levels = self.history[-1][1] if self.history else ()
        return {
            sensor: ("saturated" if level else "open")
            if at_rail(level)
            else float(from_levels(level, self.unit, self.pedestal))
            for sensor, level in zip(self.sensors, levels, strict=False)
        }

    def frozen(self) -> "History":
        """A copy that stays as it is. Any thread may take one, or the rows and curves."""
        copy = History(self.sensors, self.unit, self.pedestal, self.simulated)
        copy.history = self.history.copy()
        copy.time_s = copy.history[-1][0] if copy.history else 0.0
        return copy

    def rows(self, since_s: float = 0) -> tuple[NDArray[np.float64], NDArray[np.uint16]]:
        """The times, and rows x sensors of levels."""
        held = [*takewhile(lambda row: row[0] >= since_s, reversed(self.history.copy()))][::-1]
        levels = np.array([row for _, row in held], np.uint16).reshape(-1, len(self.sensors))
        return np.array([time_s for time_s, _ in held]), levels

    def thinned(
        self, points: int, span_s: float, since_s: float = 0
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """At most `points` times over the last `span_s`, and the `curves` at those.

        With `since_s`, the last time of an earlier call, only that point anew and the later ones.
        """
        slot_s = span_s / points
        times_s, levels = self.rows(since_s - 2 * slot_s)
        # Points keep their place in time, so that a curve scrolls and does not shimmer.
        slots = times_s // slot_s
        first = max(slots[-1] - points + 1, since_s // slot_s)
        starts = np.flatnonzero(np.diff(slots, prepend=-1) * (slots >= first))
        ends = np.append(starts[1:], len(slots))
        middles = np.array(
            [np.sort(levels[a:b], axis=0)[(b - a) // 2] for a, b in zip(starts, ends, strict=True)]
        )
        return times_s[ends - 1], np.where(at_rail(middles), np.nan, middles) / LEVELS_A_PERCENT

    def curves(self, points: int) -> NDArray[np.float64]:
        """Points x sensors over `history_s`, where 1 more is 1% more; NaN for no good reading."""
        times_s, values = self.thinned(points, self.history_s)
        slots = (times_s // (self.history_s / points)).astype(int)
        curves = np.full((points, len(self.sensors)), np.nan)
        curves[slots - slots[-1] - 1] = values
        return curves

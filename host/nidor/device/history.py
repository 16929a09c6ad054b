"""The last few minutes of a unit's readings, for drawing live."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from nidor.data.recording import Unit
from nidor.device.bench import LEVELS_A_PERCENT, at_rail
from nidor.signal.levels import from_levels


class History:
    history_s = 360.0

    def __init__(self, sensors: tuple[str, ...], unit: Unit, pedestal: int = 0) -> None:
        self.sensors, self.unit, self.pedestal = sensors, unit, pedestal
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

    def curves(self, points: int) -> NDArray[np.float64]:
        """Points x sensors over `history_s`, where 1 more is 1% more; NaN for no good reading."""
        times_s = np.array([time_s for time_s, _ in self.history])
        levels = np.array([row for _, row in self.history])
        # Points keep their place in time, so that a curve scrolls and does not shimmer.
        slots = (times_s // (self.history_s / points)).astype(int)
        slots += points - 1 - slots[-1]
        curves = np.full((points, levels.shape[1]), np.nan)
        for slot in np.unique(slots[slots >= 0]):
            ordered = np.sort(levels[slots == slot], axis=0)
            middle = ordered[len(ordered) // 2]
            curves[slot] = np.where(at_rail(middle), np.nan, middle)
        return curves / LEVELS_A_PERCENT

"""A summary of a run of readings, for whatever watches the air between exposures."""

from array import array

from nidor_fw.trace import MAX_WINDOW_TICKS
from nidor_fw.viper import const, micropython, ptr16, ptr32

TOP_LEVEL = const(0xFFFF)


@micropython.viper
def _widen(levels: ptr16, sums: ptr32, lows: ptr16, highs: ptr16, sensors: int) -> None:
    for sensor in range(sensors):
        level = levels[sensor]
        sums[sensor] += level
        if level < lows[sensor]:
            lows[sensor] = level
        if level > highs[sensor]:
            highs[sensor] = level


class Window:
    """Each sensor's mean, lowest and highest level over a run of ticks."""

    def __init__(self, sensors: int) -> None:
        self.means = array("H", [0] * sensors)  # As of the last `close`. They outlast a `clear`.
        self.lows = array("H", [0] * sensors)
        self.highs = array("H", [0] * sensors)
        self._sums = array("I", [0] * sensors)
        self.clear()

    def clear(self) -> None:
        self.ticks = 0
        for sensor in range(len(self._sums)):
            self.lows[sensor] = TOP_LEVEL
            self.highs[sensor] = self._sums[sensor] = 0

    def add(self, levels: "array[int]") -> None:
        self.ticks += 1
        if self.ticks <= MAX_WINDOW_TICKS:  # More would overflow the sums.
            _widen(levels, self._sums, self.lows, self.highs, len(self._sums))

    def close(self) -> None:
        ticks = min(self.ticks, MAX_WINDOW_TICKS)
        for sensor in range(len(self._sums)):
            self.means[sensor] = (self._sums[sensor] + ticks // 2) // ticks

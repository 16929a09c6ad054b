"""Readings at a steady rate, with spikes removed.

This is a deadline loop and not a timer callback, because the ESP32 drops queued callbacks without
a word. Nothing here allocates once it is built.
"""

import time
from array import array

from nidor_fw.despike import LEAD_TICKS, despike

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    class Source(Protocol):
        def read(self, levels: "array[int]") -> None: ...

    class Listener(Protocol):
        def feed(self, levels: "array[int]") -> int: ...


class Sampler:
    def __init__(self, frontend: "Source", sensors: int, period_us: int) -> None:
        self.frontend = frontend
        self.sensors = sensors
        self.period_us = period_us
        self.raw = array("H", [0] * sensors)
        self.levels = array("H", [0] * sensors)
        self.late_ticks = 0
        self.pause: Callable[[int], None] = time.sleep_ms
        self._history = array("H", [0] * (sensors * LEAD_TICKS))
        self._deadline = time.ticks_us()

    def start(self) -> None:
        """Begin a run of ticks now, and fill the spike filter."""
        self._deadline = time.ticks_us()
        self.late_ticks = 0
        for _ in range(LEAD_TICKS):
            self.tick()

    def feed(self, listener: "Listener") -> int:
        """Give each tick to a cycle or a loop, until it has news."""
        while True:
            self.tick()
            news = listener.feed(self.levels)
            if news:
                return news

    def tick(self) -> None:
        """Wait for the next deadline and read every sensor into `levels`.

        Deadlines never slip: after a stall, ticks follow at once until they are on time again, so
        a count of ticks stays a measure of time.
        """
        wait_us = time.ticks_diff(self._deadline, time.ticks_us())
        if wait_us >= 1000:
            self.pause(wait_us // 1000)  # sleep_us would spin instead of yielding.
            wait_us = time.ticks_diff(self._deadline, time.ticks_us())
        if wait_us > 0:
            time.sleep_us(wait_us)
        elif -2 * wait_us > self.period_us:
            self.late_ticks += 1
        self._deadline = time.ticks_add(self._deadline, self.period_us)
        self.frontend.read(self.raw)
        despike(self._history, self.raw, self.levels, self.sensors)

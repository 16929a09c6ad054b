"""What must go on between readings: the watchdog, the sinks and the context."""

import time

import machine

from nidor_fw.sampler import Sampler
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from nidor_fw.context import Context
    from nidor_fw.frontend import Frontend
    from nidor_fw.sinks import Sinks

WATCHDOG_MS = const(20_000)
_STEP_MS = const(125)  # Often enough to draw the LED's blinks.
_CHORE_GAP_MS = const(40)  # So that chores cannot starve a fast sampler.
_STEP_AND_CHORES_US = const(150_000)


class Housekeeping:
    def __init__(self, context: "Context", sinks: "Sinks") -> None:
        self.pause: Callable[[int], None] = time.sleep_ms
        self._context = context
        self._sinks = sinks
        self.exposing = False  # While set, no bus is touched.
        self._watchdog = machine.WDT(timeout=WATCHDOG_MS)
        self._chores_ms = time.ticks_ms()

    def step(self) -> None:
        self._watchdog.feed()
        self._sinks.tick()
        if not self.exposing:
            now_ms = time.ticks_ms()
            if not 0 <= time.ticks_diff(now_ms, self._chores_ms) < _CHORE_GAP_MS:
                self._chores_ms = now_ms
                self._context.poll()
                self._sinks.work()

    def rest(self, seconds: int) -> None:
        for _ in range(seconds):
            end_ms = time.ticks_add(time.ticks_ms(), 1000)
            for _ in range(1000 // _STEP_MS - 1):
                self.step()
                self.pause(_STEP_MS)
            self.pause(max(0, time.ticks_diff(end_ms, time.ticks_ms())))


class UnitSampler(Sampler):
    """A sampler that does the housekeeping while it waits."""

    def __init__(self, frontend: "Frontend", model: "Any", housekeeping: Housekeeping) -> None:
        super().__init__(frontend, len(model.SENSORS), model.PERIOD_US)
        self._housekeeping = housekeeping
        self._refresh = frontend.refresh
        self.pause = housekeeping.pause = frontend.pause

    def start(self) -> None:
        self._refresh(self._housekeeping.step)
        super().start()

    def tick(self) -> None:
        self._housekeeping.step()
        while time.ticks_diff(self._deadline, time.ticks_us()) > _STEP_AND_CHORES_US:
            self.pause(_STEP_MS)
            self._housekeeping.step()
        super().tick()

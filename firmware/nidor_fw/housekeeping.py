"""What must go on between readings: the watchdog, the sinks and the context."""

import sys
import time

import machine

from nidor_fw.channels import Channels, count
from nidor_fw.cycle import EARLY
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
# The channels are judged over at least so many readings, and so long.
_CHANNEL_TICKS = const(64)
_CHANNEL_US = const(25_000_000)


def unload(*names: str) -> None:
    """Give back the RAM of modules that were needed for a while."""
    for name in names:
        if sys.modules.pop("nidor_fw." + name, None):
            delattr(sys.modules["nidor_fw"], name)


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
    """A sampler that does the housekeeping while it waits, and names the channels that misread."""

    def __init__(self, frontend: "Frontend", model: "Any", housekeeping: Housekeeping) -> None:
        super().__init__(frontend, len(model.SENSORS), model.PERIOD_US)
        self._housekeeping = housekeeping
        self._refresh = frontend.refresh
        self.pause = housekeeping.pause = frontend.pause
        self._readings = frontend.readings
        self._channels = Channels(frontend.scales())
        self._counted = 0

    def start(self) -> None:
        self._refresh(self._housekeeping.step)
        super().start()

    def feed(self, listener: "Any") -> int:
        """What the raw readings show is named, but changes no label: the nose judges the trace."""
        news = super().feed(listener)
        if news > EARLY:
            channels = self._channels
            if self._counted >= max(_CHANNEL_TICKS, _CHANNEL_US // self.period_us):
                channels.judge(self._counted, self._readings)
                self._counted = 0
            faults = listener.watch.faults
            for sensor in range(self.sensors):
                faults[sensor] = channels.states[sensor] or faults[sensor]
        return news

    def tick(self) -> None:
        self._housekeeping.step()
        while time.ticks_diff(self._deadline, time.ticks_us()) > _STEP_AND_CHORES_US:
            self.pause(_STEP_MS)
            self._housekeeping.step()
        super().tick()
        count(self._channels.words, self._readings, self.raw, self.sensors)
        self._counted += 1

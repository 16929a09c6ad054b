"""From levels to verdicts, a tick at a time: the warm-up, and then one of the three modes.

It has no clock and no hardware, so that the unit, the host and the C library all run it.
"""

from nidor_fw.cycle import AIR, EARLY, NOTHING, READY, VERDICT, WARMING, Cycle
from nidor_fw.verdict import DRIFT, EARLY_LABEL, FAULT, LABEL
from nidor_fw.viper import const
from nidor_fw.watch import WARM_UP_WINDOW_S, Watch
from nidor_fw.window import Window

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Any

MIN_PURGE_S = const(2)  # The sinks and the context get their turn in the purge.
_LONGEST_COUNT_S = const(86_400)
# In calm air a quiet converter often reads one value for a whole steady window, but not for long.
_STUCK_WINDOWS = const(100)


class Loop:
    def __init__(self, model: "Any", has_valve: bool, nose: "Any" = None) -> None:
        self.model = model
        self.has_valve = has_valve
        self.cycle = Cycle(model, nose)
        self.watch = Watch(len(model.SENSORS))
        self.window = Window(len(model.SENSORS))  # Its means hold the air at WARMING and AIR.
        self.warm = False
        self.for_log = True  # A steady model has more verdicts than a log could hold.
        self._warming_s = 0
        self._drift = 0
        self.ambient = None
        if model.BASELINE_TICKS and not has_valve:  # Any other unit saves the RAM.
            from nidor_fw.onset import Ambient

            self.ambient = Ambient(self.cycle, self.window)

    def feed(self, levels: "array[int]") -> int:
        """Take one tick of despiked levels, and give the news of nidor_fw.cycle.

        With a valve, each cycle waits for `cycle.start()`.
        """
        if not self.warm:
            return self._warm_up(levels)
        if self.ambient and not self.has_valve:
            news = self.ambient.feed(levels)
        else:
            news = self.cycle.feed(levels)
        if not news:
            return NOTHING
        if news == VERDICT:
            self._conclude()
        elif news == AIR:
            self._see_air()
        elif news == EARLY and self.watch.is_blind():
            return NOTHING
        return news

    def seconds(self, ticks: int) -> int:
        period_us = self.model.PERIOD_US
        return (ticks * (period_us // 1000) + ticks * (period_us % 1000) // 1000 + 500) // 1000

    def begin(self) -> None:
        """End the warm-up. The window must be closed on some air."""
        self.warm = True
        if self.cycle.slider:
            self._drift = self.cycle.nose.drift[0]
            self.cycle.nose.conditioner.patience = _STUCK_WINDOWS
            self.cycle.start()
        if self.ambient:
            self.ambient.begin()
        self.window.clear()

    def _warm_up(self, levels: "array[int]") -> int:
        window = self.window
        window.add(levels)
        if window.ticks < WARM_UP_WINDOW_S * 1_000_000 // self.model.PERIOD_US:
            return NOTHING
        self._warming_s = min(self._warming_s + self.seconds(window.ticks), _LONGEST_COUNT_S)
        window.close()
        if self.watch.is_warm(window, self._warming_s):
            self.begin()
            return READY
        window.clear()
        return WARMING

    def _conclude(self) -> None:
        """Let what is known from many cycles overrule the verdict of one."""
        cycle, watch, model = self.cycle, self.watch, self.model
        nose = cycle.nose
        watch.see_trace(cycle.trace, nose.faults)
        if self.has_valve and model.BASELINE_TICKS:
            sampled_s = self.seconds(model.BASELINE_TICKS) + self.seconds(model.BIN_ENDS[-1])
            watch.see_flow(cycle.trace, sampled_s + max(model.PURGE_S, MIN_PURGE_S))
        overruled = watch.is_blind()
        for sensor in range(len(watch.faults)):
            # The nose can stand in for a broken sensor only if it has itself found it broken.
            if watch.faults[sensor] and not nose.faults[sensor]:
                overruled = True
        if overruled:
            nose.verdict[LABEL] = nose.verdict[EARLY_LABEL] = FAULT
        if cycle.slider:
            self.for_log = cycle.slider.is_for_log(nose.verdict[LABEL])
            # Drift is reckoned over records, or a minute of strange air would pass for it.
            if self.for_log:
                self._drift = nose.drift[0]
            nose.drift[0] = self._drift
        if self.for_log:
            watch.drift_due = nose.verdict[DRIFT] >= 100

    def _see_air(self) -> None:
        """A map of levels gives the air's type as its label."""
        window, nose = self.window, self.cycle.nose
        all_read = self.watch.see_air(window, self.seconds(window.ticks))
        window.clear()
        if self.model.MAP_OF_LEVELS:
            if all_read and not self.watch.is_blind():
                nose.judge_air(window.means)
            else:
                nose.verdict[LABEL] = FAULT

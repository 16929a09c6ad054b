"""One cycle of the nose, a tick at a time: baseline, exposure, verdict. The model times it."""

from nidor_fw.nose import Nose
from nidor_fw.trace import Trace
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Any

# The news that a tick can bring. The last three come only from nidor_fw.loop.
NOTHING = const(0)
ONSET = const(1)  # The exposure has begun. A valve must open before the next tick.
EARLY = const(2)  # The nose has an early label.
VERDICT = const(3)
WARMING = const(4)  # A window of the warm-up is over, and the sensors have not settled.
READY = const(5)  # They have. It also follows an onset that was a false start.
AIR = const(6)  # A window of ambient air is over.


class Cycle:
    def __init__(self, model: "Any", nose: "Any" = None) -> None:
        self.model = model
        self.trace = Trace(len(model.SENSORS), model.BIN_ENDS)
        self.nose = nose or Nose(model)
        self.exposing = False
        self._baseline_left = 0
        self.slider = None
        if not model.BASELINE_TICKS:
            from nidor_fw.steady import Slider

            self.slider = Slider(self.trace, model.PERIOD_US)

    def start(self) -> None:
        """Take the next ticks as the baseline, or as the first of a steady model's window."""
        self.trace.clear()
        self.exposing = False
        self._baseline_left = self.model.BASELINE_TICKS
        if self.slider:
            self.slider.clear()

    def expose(self) -> None:
        """Take the next ticks as the rest of an exposure, which the trace has started."""
        self.nose.begin()
        self._baseline_left = 0
        self.exposing = True

    def feed(self, levels: "array[int]") -> int:
        """Take one tick, and give the news. After a verdict, only a steady model goes on."""
        trace = self.trace
        if self.exposing:
            if not trace.add(levels):
                return NOTHING
            if trace.bins < len(trace.bin_ends):
                return EARLY if self.nose.judge_early(trace.values, trace.bins) else NOTHING
            self.exposing = False
        elif self.slider and self.slider.slide(levels):
            self.nose.begin()
        elif self._baseline_left:
            trace.add_baseline(levels)
            self._baseline_left -= 1
            if self._baseline_left:
                return NOTHING
            trace.start_exposure()
            self.expose()
            return ONSET
        else:
            return NOTHING
        self.nose.judge(trace.values)
        return VERDICT

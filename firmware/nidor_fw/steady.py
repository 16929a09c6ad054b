"""A steady model's window, which slides over the air, and which of its verdicts the log keeps.

Only a unit that runs such a model loads this.
"""

from nidor_fw.trace import FIRST_BIN
from nidor_fw.verdict import LABEL
from nidor_fw.viper import const
from nidor_fw.window import Window

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from nidor_fw.app import Unit
    from nidor_fw.trace import Trace

_LEAST_GAP_US = const(1_000_000)  # Between verdicts, however short the bins are.
# The log takes a record this often on average. Quiet air saves half of them up, for changes.
RECORD_S = const(360)
FIRST_RECORDS = const(3)  # Saved up at a boot.
_MOST_SAVED = const(20)
_HEALTH_GAP_S = const(60)


class Slider:
    def __init__(self, trace: "Trace", period_us: int) -> None:
        self._trace = trace
        self._bin = Window(trace.sensors)
        self._gap_ticks = _LEAST_GAP_US // period_us
        self._record_ticks = RECORD_S * 1_000_000 // period_us
        self._saved_ticks = FIRST_RECORDS * self._record_ticks
        self._wait_ticks = self._unlogged_ticks = 0
        self._logged = -1  # A label.

    def clear(self) -> None:
        self._bin.clear()
        self._wait_ticks = 0

    def slide(self, levels: "array[int]") -> bool:
        """Take one tick. True if the window is full, and has moved far enough to be judged."""
        trace = self._trace
        self._bin.add(levels)
        if self._bin.ticks < trace.bin_ends[0]:
            return False
        self._add_bin()
        if self._wait_ticks > 0 or trace.bins < len(trace.bin_ends):
            return False
        self._wait_ticks = self._gap_ticks
        return True

    def _add_bin(self) -> None:
        trace, ticks = self._trace, self._bin.ticks
        self._bin.close()
        self._bin.clear()
        values, slots = trace.values, trace.slots
        for sensor in range(trace.sensors):
            last = (sensor + 1) * slots - 1
            for at in range(sensor * slots + FIRST_BIN, last):
                values[at] = values[at + 1]
            values[last] = self._bin.means[sensor]
        trace.bins = min(trace.bins + 1, len(trace.bin_ends))
        self._wait_ticks -= ticks
        self._saved_ticks = min(self._saved_ticks + ticks, _MOST_SAVED * self._record_ticks)
        self._unlogged_ticks = min(self._unlogged_ticks + ticks, 2 * self._record_ticks)

    def is_for_log(self, label: int) -> bool:
        """Whether to log the present verdict: a new label, or the same one after a long time."""
        due = label != self._logged or self._unlogged_ticks == 2 * self._record_ticks
        if not due or self._saved_ticks < self._record_ticks:
            return False
        self._saved_ticks -= self._record_ticks
        self._logged, self._unlogged_ticks = label, 0
        return True


def follow(unit: "Unit") -> None:
    """Run a unit for good. The sinks hear of every change of label, and the log of some."""
    loop, nose, context, events = unit.loop, unit.cycle.nose, unit.context, unit.events
    window_s, told, checked_s = loop.seconds(unit.model.BIN_ENDS[-1]), None, 0
    unit.outputs.valve(True)
    while True:
        nose.set_climate(context.temperature_cdeg, context.humidity_cpct)
        unit.sampler.feed(loop)
        now_s = events.uptime_s()
        # A sensor that is stood in for changes no label, and the next record may be far off.
        if now_s >= checked_s + _HEALTH_GAP_S:
            checked_s = now_s
            events.changes()
        if loop.for_log:
            unit.record(now_s - window_s)
            unit.sampler.late_ticks = 0
        elif nose.verdict[LABEL] != told:
            events.verdict(now_s - window_s, for_log=False)
        told = nose.verdict[LABEL]

"""Finding the onset of a smell on a unit with no valve, against a baseline that follows drift."""

from array import array

from nidor_fw.cycle import AIR, NOTHING, ONSET
from nidor_fw.log_format import AMBIENT_S
from nidor_fw.trace import Trace
from nidor_fw.viper import const
from nidor_fw.window import TOP_LEVEL, Window

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nidor_fw.cycle import Cycle

_FOLLOW_US = const(120_000_000)  # The baseline's time constant.
_FRACTION_BITS = const(12)
_MIN_STEP_LEVELS = const(90)  # 3%.
_SCATTERS = const(5)  # A step must also be this many times the sensor's mean deviation.
_CONFIRM_TICKS = const(3)
_MAX_LEAD_TICKS = const(200)
_MAX_LEAD_US = const(10_000_000)
_MAX_RECOVERY_WINDOWS = const(10)


class Ambient:
    """It watches the air, and starts an exposure at each onset."""

    def __init__(self, cycle: "Cycle", window: Window) -> None:
        model = cycle.model
        self.lead_ticks = 0  # At ONSET, how long ago the smell began.
        self.smelling = False  # At AIR, whether the sensors still respond to the last smell.
        self._cycle, self._window = cycle, window
        self._tracker = Tracker(len(model.SENSORS), model.PERIOD_US, model.BIN_ENDS[0])
        self._window_ticks = AMBIENT_S * 1_000_000 // model.PERIOD_US

    def begin(self) -> None:
        self._tracker.settle_on(self._window)

    def feed(self, levels: "array[int]") -> int:
        """Take one tick, and give the news. At AIR the window is closed, and must be cleared."""
        cycle, tracker, window = self._cycle, self._tracker, self._window
        # The window runs on through an exposure, so that the record of the air has no holes.
        window.add(levels)
        if cycle.exposing:
            return cycle.feed(levels)
        if tracker.smells(levels):
            self.lead_ticks = tracker.lead_ticks
            tracker.start(cycle.trace)
            cycle.expose()
            return ONSET
        if window.ticks < self._window_ticks:
            return NOTHING
        window.close()
        tracker.see_window(window)
        self.smelling = tracker.is_recovering()
        return AIR


class Tracker:
    """A smell is seen only some time after it arrives, so recent readings are kept to replay."""

    def __init__(self, sensors: int, period_us: int, first_bin_ticks: int) -> None:
        self.lead_ticks = 0  # How long ago the present rise began.
        self._follow_ticks = max(2, _FOLLOW_US // period_us)
        self._baseline = array("i", [0] * sensors)
        self._scatter = array("i", [0] * sensors)
        self._depth = max(1, min(_MAX_LEAD_TICKS, _MAX_LEAD_US // period_us, first_bin_ticks - 1))
        self._can_replay = first_bin_ticks > 1
        self._recent = array("H", bytes(2 * sensors * self._depth))
        self._newest = 0
        self._row = array("H", [0] * sensors)
        self._rising_ticks = 0
        self._recovery_windows = 0  # Not 0 while the sensors recover from the last smell.
        self._last_means = array("H", [0] * sensors)

    def settle_on(self, window: Window) -> None:
        """Take the air of `window` as clean."""
        for sensor in range(len(window.means)):
            self._baseline[sensor] = window.means[sensor] << _FRACTION_BITS
            if not self._scatter[sensor] and 0 < window.lows[sensor] <= window.highs[sensor]:
                spread = min(window.highs[sensor] - window.lows[sensor], 4 * _MIN_STEP_LEVELS)
                self._scatter[sensor] = spread << _FRACTION_BITS - 3
        self._recovery_windows = self._rising_ticks = self.lead_ticks = 0

    def see_window(self, window: Window) -> None:
        """Air that has not come back to the baseline, but has stopped changing, becomes it."""
        means, before = window.means, self._last_means
        steady = True
        for sensor in range(len(means)):
            if abs(means[sensor] - before[sensor]) >= _MIN_STEP_LEVELS // 3:
                steady = False
            before[sensor] = means[sensor]
        if self._recovery_windows:
            self._recovery_windows += 1
            # The first window after an onset may be mostly the air before it.
            if (
                steady and self._recovery_windows > 2
            ) or self._recovery_windows > _MAX_RECOVERY_WINDOWS:
                self.settle_on(window)

    def is_recovering(self) -> bool:
        return self._recovery_windows > 0

    def smells(self, levels: "array[int]") -> bool:
        """Take one tick. True at the onset of a smell."""
        sensors = len(self._row)
        self._newest = (self._newest + 1) % self._depth
        risen = stirred = 0
        for sensor in range(sensors):
            self._recent[self._newest * sensors + sensor] = levels[sensor]
            thirds = self._follow(sensor, levels[sensor])
            stirred += thirds > 0
            # One sensor alone must move three times as far as two together.
            risen += (thirds >= 3) + (thirds >= 9)
        if self._recovery_windows:
            if not risen:
                self._recovery_windows = 0
            return False
        self.lead_ticks = min(self.lead_ticks + 1, self._depth) if stirred >= min(2, sensors) else 0
        self._rising_ticks = self._rising_ticks + 1 if risen >= min(2, sensors) else 0
        return self._rising_ticks >= _CONFIRM_TICKS

    def start(self, trace: Trace) -> None:
        """Open an exposure at the baseline, holding the readings since the rise began."""
        row, sensors = self._row, len(self._row)
        trace.clear()
        for sensor in range(sensors):
            row[sensor] = self._baseline[sensor] >> _FRACTION_BITS
        trace.add_baseline(row)
        trace.start_exposure()
        for age in range(self.lead_ticks * self._can_replay - 1, -1, -1):
            at = (self._newest - age) % self._depth * sensors
            for sensor in range(sensors):
                row[sensor] = self._recent[at + sensor]
            trace.add(row)
        self._recovery_windows = 1
        self._rising_ticks = self.lead_ticks = 0

    def _follow(self, sensor: int, level: int) -> int:
        """Move a sensor's baseline. Returns how far off it is, in thirds of an onset's step."""
        baseline = self._baseline[sensor]
        fine = level << _FRACTION_BITS
        # A sensor that breaks, or mends, is not a smell.
        if level in (0, TOP_LEVEL) or baseline >> _FRACTION_BITS in (0, TOP_LEVEL):
            if not self._recovery_windows:
                self._baseline[sensor] = fine
            return 0
        scatter, ticks = self._scatter[sensor], self._follow_ticks
        step = max(_MIN_STEP_LEVELS, _SCATTERS * (scatter >> _FRACTION_BITS))
        distance = abs(fine - baseline)
        if not self._recovery_windows:
            self._baseline[sensor] += (fine - baseline + ticks // 2) // ticks
            usual = min(distance >> _FRACTION_BITS, step // 2) << _FRACTION_BITS
            self._scatter[sensor] += (usual - scatter + ticks // 2) // ticks
        return 3 * (distance >> _FRACTION_BITS) // step

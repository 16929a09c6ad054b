"""Finding smells on a unit with no valve, and giving each the trace that a valve would have.

The air is read in steps of about a second, so that all is alike at every rate.
Its height is the sum of the sensors' levels, each counted the way that smells move it. A smell
makes the height turn upwards, which neither drift nor recovery does.
"""

from array import array

from nidor_fw.cycle import AIR, EARLY, NOTHING, ONSET, READY, VERDICT
from nidor_fw.despike import LEAD_TICKS
from nidor_fw.log_format import AMBIENT_S
from nidor_fw.trace import BASELINE, EXTREME, FIRST_BIN, Trace
from nidor_fw.verdict import LABEL
from nidor_fw.viper import const
from nidor_fw.window import TOP_LEVEL, Window

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nidor_fw.app import Unit
    from nidor_fw.cycle import Cycle

    Onset = tuple[bytes, int, int, int, int, int]  # That of nidor_fw.tables.

PARTS = const(32)  # Of a step. They count the time of an exposure.
SPAN = const(6)  # The steps that a rise is measured over.
MOST_LAG_STEPS = const(32)
MOST_SENSORS = const(24)  # So that a height fits its mask.
# How a sensor counts. EITHER is by its distance from the air before the smell.
DOWN = const(0)
EITHER = const(1)
UP = const(2)

_MOST_BASELINE_STEPS = const(24)
_HEIGHTS = const(40)  # Two spans and a baseline, with a few to spare.
_MASK = const(0xFFFFFF)  # Heights wrap, like ticks.
_HALF = const(0x800000)
_NOISES = const(4)  # A rise must also be this many times the height's mean roughness.
_NOISE_BITS = const(5)
_LINGER_STEPS = const(600)
_CALM_US = const(50_000_000)  # Air that has not moved for so long is no longer in a plume.
# For a model that has not learned them.
USUAL_RISE = const(40)  # A sensor's share, in levels.
USUAL_AGAIN_PCT = const(50)  # It is also the least for a smell that may have gusts.
USUAL_KEPT_PCT = const(60)

_BIN = const(7)  # The tracker's own news: a bin is filled, and not the last.


def step_ticks(ticks: int, period_us: int) -> int:
    """For an exposure of `ticks`: a second, but so that it has about 40 to 80 steps."""
    return max(1, ticks // 80, min(ticks // 40, 1_000_000 // period_us))


def usual_onset(ways: bytes, ticks: int) -> "Onset":
    """For a model that has not learned its own, with steps of `ticks`."""
    return ways, USUAL_RISE * len(ways), USUAL_AGAIN_PCT, USUAL_KEPT_PCT, -_delay(ticks), 0


def _delay(ticks: int) -> int:
    """The spike filter's, in parts of a step."""
    return LEAD_TICKS // 2 * PARTS // ticks


class Ambient:
    """It watches the air, and runs a cycle at each smell."""

    def __init__(self, cycle: "Cycle", window: Window) -> None:
        model = cycle.model
        self.lead_ticks = 0  # At ONSET, how long ago the smell began.
        self.smelling = False  # At AIR, whether the sensors still respond to the last smell.
        self.tracker = Tracker(cycle.trace, model.PERIOD_US, model.BASELINE_TICKS, model.ONSET)
        self._cycle, self._window = cycle, window
        self._step = Window(len(model.SENSORS))
        self._window_ticks = AMBIENT_S * 1_000_000 // model.PERIOD_US

    def begin(self) -> None:
        self.tracker.settle_on(self._window.means)

    def feed(self, levels: "array[int]") -> int:
        """Take one tick, and give the news. At AIR the window is closed, and must be cleared."""
        step, window = self._step, self._window
        # The window runs on through an exposure, so that the record of the air has no holes.
        window.add(levels)
        step.add(levels)
        if step.ticks == self.tracker.ticks:
            news = self._take_step()
            if news:
                return news
        if self._cycle.exposing or window.ticks < self._window_ticks:
            return NOTHING
        window.close()
        self.smelling = self.tracker.is_smelling()
        return AIR

    def _take_step(self) -> int:
        step, tracker, cycle = self._step, self.tracker, self._cycle
        step.close()
        for sensor in range(len(step.means)):
            if not step.lows[sensor] or step.highs[sensor] == TOP_LEVEL:  # A mean would hide it.
                step.means[sensor] = TOP_LEVEL if step.lows[sensor] else 0
        step.clear()
        news = tracker.feed(step.means)
        cycle.exposing = tracker.exposing
        if news == ONSET:
            self.lead_ticks = max(0, (tracker.elapsed * tracker.ticks + PARTS // 2) // PARTS)
            cycle.nose.begin()
        elif news == VERDICT:
            cycle.nose.judge(cycle.trace.values, tracker.whole)
        elif news == _BIN:
            if tracker.whole and cycle.nose.judge_early(cycle.trace.values, cycle.trace.bins):
                return EARLY
            return NOTHING
        return news


class Tracker:
    """From steps of air to traces. A smell is seen some time after it came, so steps are kept."""

    def __init__(
        self, trace: Trace, period_us: int, baseline_ticks: int, onset: "Onset | None"
    ) -> None:
        sensors, ends = trace.sensors, trace.bin_ends
        self.ticks = ticks = step_ticks(ends[-1], period_us)  # In a step.
        self.exposing = False
        self.elapsed = 0  # From the start of the exposure to the end of the last step, in parts.
        self.whole = True  # Whether the smell has stayed as the trained ones did.
        self._trace, self._sensors = trace, sensors
        self._ends = array("H", [0] + [(end * PARTS + ticks // 2) // ticks for end in ends])
        self._baseline_steps = max(1, min(baseline_ticks // ticks, _MOST_BASELINE_STEPS))
        self._calm_steps = max(SPAN, _CALM_US // period_us // ticks)
        counted = min(sensors, MOST_SENSORS)
        settings = onset or usual_onset(bytes([EITHER] * counted), ticks)
        ways, self._least_rise, self._again_pct, self._kept_pct, self._lag, spare = settings
        self._ways = bytearray(ways)
        # Slow rows rise before their mark. A cut at the mark is clean air until its filter turns.
        self._shut = _delay(ticks) if self._lag > 0 else 0
        self._last = self._ends[-1] - spare
        widest = max(self._ends[at + 1] - self._ends[at] for at in range(len(ends)))
        before = self._baseline_steps - min(self._lag, 0) // PARTS
        self._depth = 2 * SPAN + 4 + max(widest // PARTS, before)
        self._recent = array("H", bytes(2 * sensors * self._depth))
        self._heights = array("I", [0] * _HEIGHTS)
        self._home = array("H", [0] * counted)
        self._count = self._noise = self._turn = self._lingers = self._gusty = 0
        self._above = self._peak = 0  # The smell's height over its baseline.
        self._peak_at = self._held_at = 0  # When it came to its peak, and was last near that.
        self._armed = True  # Whether the last turn is over.
        self._waiting = False  # Whether a second smell has ended the first, and comes next.
        self._extreme = self._from = 0  # Of the sensor that `_mean` reads, and its baseline.

    def settle_on(self, levels: "array[int]") -> None:
        """Take the air to have been at `levels` so far."""
        for at in range(len(self._recent)):
            self._recent[at] = levels[at % self._sensors]

    def is_smelling(self) -> bool:
        return self._lingers > 0 or self._turn > 0

    def feed(self, levels: "array[int]") -> int:
        """Take one step, and give the news. READY says that the last ONSET was a false start."""
        self._keep(levels)
        if self._lingers:
            self._follow()
        if self._waiting or self._has_turned():
            if not self.exposing or self._is_brief(self._peak_at):
                return self._open()
            self._waiting = True
            self.whole = False
            return self._close()
        if not self.exposing:
            return NOTHING
        if self.elapsed >= self._last:
            return self._close()
        if not self.whole and self._is_brief(self._held_at):
            self.exposing = False
            return READY
        if self.elapsed < self._ends[self._trace.bins + 1] + PARTS // 2:
            return NOTHING
        self._fill_bin()
        return _BIN

    def _keep(self, levels: "array[int]") -> None:
        recent, sensors, depth = self._recent, self._sensors, self._depth
        before = self._count % depth * sensors
        height = self._heights[self._count % _HEIGHTS]
        self._count = (self._count + 1) % (depth * _HEIGHTS)
        now = self._count % depth * sensors
        for sensor in range(len(self._ways)):
            level, last, way = levels[sensor], recent[before + sensor], self._ways[sensor]
            if not (0 < level < TOP_LEVEL and 0 < last < TOP_LEVEL):
                continue  # A sensor that breaks, or mends, is not a smell.
            if way != EITHER:
                height += (way - EITHER) * (level - last)
                continue
            if not (self._lingers or self._gusty):  # The tail of a recovery is no home.
                self._home[sensor] = recent[now + sensor]
            height += abs(level - self._home[sensor]) - abs(last - self._home[sensor])
        for sensor in range(sensors):
            recent[now + sensor] = levels[sensor]
        self._heights[self._count % _HEIGHTS] = height & _MASK

    def _rise(self, steps: int) -> int:
        """How much higher the air is than so many steps ago."""
        heights, count = self._heights, self._count
        rise = heights[count % _HEIGHTS] - heights[(count - steps) % _HEIGHTS]
        return (rise + _HALF & _MASK) - _HALF

    def _follow(self) -> None:
        """Follow the last smell, until it has gone or has become the air."""
        self._above += self._rise(1)
        self._lingers -= 1
        if not self.exposing:
            if self._above < max(self._least_rise, self._peak >> 4):
                self._lingers = 0
            return
        self.elapsed += PARTS
        before = self._above - self._rise(SPAN)  # A second smell must not raise the first's peak.
        if before > self._peak + (self._peak >> 6):  # Nor must noise.
            self._peak = before
            self._peak_at = self.elapsed - SPAN * PARTS
        if self._above >= self._peak - (self._peak >> 4):
            self._held_at = self.elapsed
        elif self._above < self._peak // 100 * self._kept_pct and self.elapsed < self._last:
            self.whole = False

    def _is_brief(self, elapsed: int) -> bool:
        """Whether that was about when the smell was found."""
        return elapsed + self._lag <= (SPAN + 3) * PARTS

    def _has_turned(self) -> bool:
        """True once, when the height has turned upwards and the turn is past its sharpest."""
        earlier = max(0, self._rise(2 * SPAN) - self._rise(SPAN))
        turn = self._greatest_rise(SPAN) - earlier
        least = max(self._least_rise, _NOISES * (self._noise >> _NOISE_BITS))
        if not self.exposing:
            # Steps that share readings in the spike filter are alike, and would hide the noise.
            apart = (LEAD_TICKS - 1) // self.ticks + 1
            roughness = min(abs(2 * self._rise(apart) - self._rise(2 * apart)), least // 2)
            self._noise += roughness - (self._noise >> _NOISE_BITS)
        # Only gusts that have not been calm since keep all of a smell standing.
        if abs(self._rise(SPAN)) <= least:
            self._gusty = max(0, self._gusty - 1)
        elif self._gusty or self.exposing:
            self._gusty = self._calm_steps
        if not self._turn:
            # What came at once and has only stayed is a step in the air, and has no gusts.
            stepped = self._is_brief(self._peak_at) and self.elapsed > 3 * SPAN * PARTS
            again_pct = max(self._again_pct, 0 if stepped else USUAL_AGAIN_PCT)
            least = max(least, self._standing(turn) // 100 * again_pct)
        if self._turn and turn <= self._turn:
            self._turn = 0
            self._armed = False
            return True
        if turn < least and not self._turn:
            self._armed = True
        elif self._armed:
            self._turn = turn
        return False

    def _standing(self, turn: int) -> int:
        """How much of the last smell is there. On top of that, a gust is not another."""
        if self.exposing and self.whole:
            return self._peak
        standing = min(self._peak, 2 * (self._above - turn) - self._peak)
        if self._gusty:
            return standing
        return standing // 4 if self._lingers else 0  # Even a calm plume has small gusts.

    def _greatest_rise(self, steps: int) -> int:
        greatest = 0
        for age in range(1, steps + 1):
            greatest = max(greatest, self._rise(age))
        return greatest

    def _crossing(self, rise: int) -> int:
        """How many parts ago the air was last so much lower than now."""
        age = 1
        while age < 2 * SPAN and self._rise(age) < rise:
            age += 1
        later = self._rise(age - 1)
        share = (rise - later) * PARTS // max(1, self._rise(age) - later)
        return (age - 1) * PARTS + min(share, PARTS) + PARTS // 2

    def _open(self) -> int:
        """Start an exposure. A line through two points of the rise leads back to its foot, however
        strong the smell is."""
        rise = self._greatest_rise(SPAN + 2)
        foot = 2 * self._crossing(rise - rise // 4) - self._crossing(rise // 2)
        foot = min(foot, 2 * SPAN * PARTS)
        self.elapsed = self._peak_at = self._held_at = foot - self._lag
        first = (max(foot, self.elapsed) + PARTS // 2) // PARTS
        # The baseline reaches back to the last abrupt change, and stops a step short of that.
        end = first + 1
        while end < min(first + self._baseline_steps, _HEIGHTS - 2):
            if abs(self._rise(end + 1) - self._rise(end - 1)) > rise // 6:
                break
            end += 1
        trace = self._trace
        trace.bins = 0
        self.exposing = False
        for sensor in range(self._sensors):
            baseline = self._mean(sensor, end * PARTS, first * PARTS)
            for slot in range(trace.slots):
                trace.values[sensor * trace.slots + slot] = baseline
        self._above = self._peak = rise
        self._lingers = _LINGER_STEPS
        self._waiting = False
        self.exposing = self.whole = True
        return ONSET

    def _close(self) -> int:
        while self._trace.bins < self._trace.slots - FIRST_BIN:
            self._fill_bin()
        self.exposing = False
        return VERDICT

    def _fill_bin(self) -> None:
        trace = self._trace
        values, bins = trace.values, trace.bins
        oldest, newest = self.elapsed - self._ends[bins], self.elapsed - self._ends[bins + 1]
        for sensor in range(self._sensors):
            at = sensor * trace.slots
            self._extreme = values[at + EXTREME]
            self._from = values[at + BASELINE]
            values[at + FIRST_BIN + bins] = self._mean(sensor, oldest, newest)
            values[at + EXTREME] = self._extreme
        trace.bins = bins + 1

    def _mean(self, sensor: int, oldest: int, newest: int) -> int:
        """A sensor's mean between two ages, in parts, on straight lines from step to step. It also
        moves the extreme. Past the last part that an exposure reads, the level is held."""
        recent, sensors, depth = self._recent, self._sensors, self._depth
        count = max(1, (oldest - newest + PARTS - 1) // PARTS)
        youngest = max(0, self.elapsed - self._last) if self.exposing else 0
        total = 0
        for point in range(count):
            age = newest + (oldest - newest) * (2 * point + 1) // (2 * count) - PARTS // 2
            if self.exposing and age + PARTS // 2 > self.elapsed - self._shut:
                total += self._from
                continue
            age = max(age, youngest)
            level = recent[(self._count - age // PARTS) % depth * sensors + sensor]
            older = recent[(self._count - age // PARTS - 1) % depth * sensors + sensor]
            if 0 < level < TOP_LEVEL and 0 < older < TOP_LEVEL:
                level += ((older - level) * (age % PARTS) + PARTS // 2) // PARTS
            if abs(level - self._from) > abs(self._extreme - self._from):
                self._extreme = level
            total += level
        return (total + count // 2) // count


def follow(unit: "Unit", ambient: Ambient) -> None:
    """Run a unit for good."""
    loop = unit.loop
    start_s = onset_s = unit.events.uptime_s()
    while True:
        news = unit.sampler.feed(loop)
        now_s = unit.events.uptime_s()
        unit.housekeeping.exposing = unit.cycle.exposing
        if news == ONSET:
            unit.begin_sampling()
            unit.sampler.late_ticks = 0
            onset_s = now_s - loop.seconds(ambient.lead_ticks)
        elif news == EARLY:
            unit.events.early()
        elif news == VERDICT:
            unit.record(onset_s)
        elif news == READY:
            unit.events.emit("passed")
        else:
            air_type = unit.cycle.nose.verdict[LABEL] if unit.model.MAP_OF_LEVELS else None
            unit.events.changes()
            unit.events.ambient(start_s, loop.window.means, air_type, ambient.smelling)
            unit.save_memory()
            start_s = now_s

"""Health that no single trace can show: warm-up, rails, a dead pump, a loss of dynamics.

Levels are 2048 to an octave, so 30 levels are 1%.
"""

from array import array

from nidor_fw.log_format import (
    DEAD_PUMP,
    DRIFT,
    NO_DYNAMICS,
    SENSOR_FAULT,
    UNSETTLED,
)
from nidor_fw.trace import EXTREME, FIRST_BIN, Trace
from nidor_fw.verdict import DRIFTING, NOISY, OPEN, SATURATED, SHORTED, SOUND, STUCK, UNRESPONSIVE
from nidor_fw.viper import const
from nidor_fw.window import TOP_LEVEL, Window

WARM_UP_WINDOW_S = const(30)
WARM_UP_OVERDUE_S = const(1800)
_SETTLED_LEVELS = const(15)  # From one window to the next: 1% a minute.
_SETTLED_WINDOWS = const(2)
_FLARE_S = const(90)  # A cold sensor may go up before it comes down.
_ROSE = const(1)
_FELL = const(2)
_STUCK_WINDOWS = const(30)
_FLOW_LEVELS = const(60)  # A sample that moves no sensor this far did not arrive.
_DEAD_PUMP_CYCLES = const(6)

# The array's activity is its median sensor's range over a spell. It has lost its dynamics when
# six hours of spells are flat: far less active than is usual for this unit, or all but still.
_SPELL_S = const(900)
_COLLAPSE_SPELLS = const(24)
_SPELLS_TO_LEARN = const(48)
_FLAT_RATIO = const(5)
_STILL_LEVELS = const(2)
_SMOOTHED_WINDOWS = const(5)  # Averaged first, so that mere noise does not pass for activity.
_SETBACK_SPELLS = const(4)  # What a spell that is not quite flat takes off the count.

# Slots of Watch.memory, which outlives a boot because few trips last six hours.
_FLOWLESS_CYCLES = const(0)
_FLAT_SPELLS = const(1)
_USUAL_ACTIVITY = const(2)
_SPELLS_LEARNED = const(3)
_SLOTS = const(4)


class Watch:
    def __init__(self, sensors: int) -> None:
        self.faults = bytearray(sensors)  # The present state of each sensor.
        self.memory = array("H", [0] * _SLOTS)
        self.overdue = False
        self.drift_due = False
        self._unresponsive = bytearray(sensors)
        self._still_windows = bytearray(sensors)
        self._calm_windows = bytearray(sensors)
        self._directions = bytearray(sensors)  # _ROSE and _FELL, in the warm-up.
        self._last_means = array("H", [0] * sensors)
        self._row = array("H", [0] * sensors)  # Scratch.
        self._smoothed = Window(sensors)
        self._spell = Window(sensors)
        self._spell_s = 0
        self._sensors = sensors

    def alarms(self) -> int:
        memory, alarms = self.memory, DRIFT * self.drift_due | UNSETTLED * self.overdue
        for sensor in range(self._sensors):
            if self.faults[sensor]:
                alarms |= SENSOR_FAULT
        return (
            alarms
            | DEAD_PUMP * (memory[_FLOWLESS_CYCLES] >= _DEAD_PUMP_CYCLES)
            | NO_DYNAMICS * (memory[_FLAT_SPELLS] >= _COLLAPSE_SPELLS)
        )

    def is_blind(self) -> bool:
        """A nose that cannot smell would call everything clean air."""
        return self.alarms() & (DEAD_PUMP | NO_DYNAMICS) != 0

    def is_warm(self, window: Window, uptime_s: int) -> bool:
        """Take a closed window of the warm-up. A sensor that has once been calm is warm.

        Heating moves a sensor one way. If most have gone both ways the air is restless, and since
        the slowest to recover would look cold, most may speak for all. So they may once it is
        overdue, and by then restless air alone is enough.
        """
        overdue = uptime_s >= WARM_UP_OVERDUE_S
        wavering = moving = 0
        for sensor in range(self._sensors):
            wavering += self._directions[sensor] == _ROSE | _FELL
        restless_air = 2 * wavering > self._sensors
        for sensor in range(self._sensors):
            mean, last = window.means[sensor], self._last_means[sensor]
            self._last_means[sensor] = mean
            if abs(mean - last) > _SETTLED_LEVELS and uptime_s > _FLARE_S:
                self._directions[sensor] |= _ROSE if mean > last else _FELL
            calm = self._calm_windows[sensor]
            if calm < _SETTLED_WINDOWS or _rail(last):  # A rail may hide any movement.
                calm = min(calm + 1, _SETTLED_WINDOWS) if abs(mean - last) <= _SETTLED_LEVELS else 0
                self._calm_windows[sensor] = calm
            drifts = calm < _SETTLED_WINDOWS and not (overdue and restless_air)
            moving += drifts and self.faults[sensor] != NOISY  # No wait will settle that.
            # A cold sensor may start at a rail, so only a whole window there is a fault.
            self.faults[sensor] = _rail(mean) or DRIFTING * (drifts and overdue)
        warm = 2 * moving < self._sensors if overdue or restless_air else not moving
        self.overdue = overdue and not warm
        return warm

    def see_air(self, window: Window, seconds: int) -> bool:
        """Take a closed window of ambient air. False if a sensor misread: its mean becomes 0."""
        means, lows, highs = window.means, window.lows, window.highs
        moving = 0
        for sensor in range(self._sensors):
            still = lows[sensor] == highs[sensor]
            self._still_windows[sensor] = min(self._still_windows[sensor] + 1, 255) * still
            moving += not still
        # A whole array that stands still is a loss of dynamics, or just very calm air.
        most_move = 2 * moving >= self._sensors
        all_read = True
        for sensor in range(self._sensors):
            fault = _rail(means[sensor]) or _clipped(lows[sensor]) or _clipped(highs[sensor])
            windows, was_stuck = self._still_windows[sensor], self.faults[sensor] == STUCK
            if (windows and was_stuck) or (windows >= _STUCK_WINDOWS and most_move):
                fault = fault or STUCK
            self.faults[sensor] = fault or self._unresponsive[sensor]
            if fault:
                means[sensor] = 0
                all_read = False
        smoothed = self._smoothed
        smoothed.add(means)
        if smoothed.ticks == _SMOOTHED_WINDOWS:
            smoothed.close()
            for sensor in range(self._sensors):
                self._row[sensor] = smoothed.means[sensor] if smoothed.lows[sensor] else 0
            self._spell.add(self._row)
            smoothed.clear()
        self._pass(seconds)
        return all_read

    def see_trace(self, trace: Trace, found: bytearray) -> None:
        """Take a cycle's trace and the faults that the nose found in it."""
        values = trace.values
        for sensor in range(self._sensors):
            at, fault = sensor * trace.slots, found[sensor]
            self.faults[sensor] = _rail(values[at]) or _clipped(values[at + EXTREME]) or fault
            self._unresponsive[sensor] = fault if fault == UNRESPONSIVE else SOUND
            self._row[sensor] = abs(values[at + trace.slots - 1] - values[at])
        # A hearty response ends the alarm at once, so that very calm air cannot cost a verdict.
        swing = _median(self._row, self._sensors)
        if swing > max(_FLOW_LEVELS, self.memory[_USUAL_ACTIVITY] // 2):
            self.memory[_FLAT_SPELLS] = 0

    def see_flow(self, trace: Trace, seconds: int) -> None:
        """Take a pumped cycle, after `see_trace`."""
        values, slots = trace.values, trace.slots
        readable = flowed = False
        for sensor in range(self._sensors):
            at = sensor * slots
            if not _rail(values[at]):
                readable = True
                for slot in range(FIRST_BIN, slots):
                    step = abs(values[at + slot] - values[at])
                    if step >= _FLOW_LEVELS and self.faults[sensor] in (SOUND, SATURATED):
                        flowed = True
        flowless = min(self.memory[_FLOWLESS_CYCLES] + 1, _DEAD_PUMP_CYCLES)
        self.memory[_FLOWLESS_CYCLES] = 0 if flowed or not readable else flowless
        for slot in range(slots):
            if slot != EXTREME:
                for sensor in range(self._sensors):
                    self._row[sensor] = values[sensor * slots + slot]
                self._spell.add(self._row)
        self._pass(seconds)

    def _pass(self, seconds: int) -> None:
        self._spell_s += seconds
        if self._spell_s < _SPELL_S or self._spell.ticks < 3:
            return
        spell, ranges, count = self._spell, self._row, 0
        for sensor in range(self._sensors):
            if spell.lows[sensor]:
                ranges[count] = spell.highs[sensor] - spell.lows[sensor]
                count += 1
        if count:
            for _ in range(self._spell_s // _SPELL_S):
                self._see_spell(_median(ranges, count))
        spell.clear()
        self._spell_s = 0

    def _see_spell(self, activity: int) -> None:
        memory = self.memory
        flat, usual = memory[_FLAT_SPELLS], memory[_USUAL_ACTIVITY] or activity
        learning = memory[_SPELLS_LEARNED] < _SPELLS_TO_LEARN
        limit = max(_STILL_LEVELS, 0 if learning else usual // _FLAT_RATIO)
        if activity <= limit:
            # A flat spell teaches nothing, or a failure would become the usual.
            memory[_FLAT_SPELLS] = min(flat + 1, _COLLAPSE_SPELLS)
            return
        if flat and activity < 2 * limit:  # Too little to end an alarm.
            if flat < _COLLAPSE_SPELLS:
                memory[_FLAT_SPELLS] = max(0, flat - _SETBACK_SPELLS)
            return
        memory[_FLAT_SPELLS] = 0
        # Equal steps towards each value lead to the median, which no plume can pull far.
        step = 1 + usual // (8 if learning else 64)
        memory[_USUAL_ACTIVITY] = min(usual + step, activity) if activity > usual else usual - step
        memory[_SPELLS_LEARNED] += learning


def _median(words: "array[int]", count: int) -> int:
    """Of the first `count`, which it sorts. Of two middle ones it is the greater."""
    for end in range(1, min(count, len(words))):  # Or gcc warns of an array of one sensor.
        at = end
        while at and words[at - 1] > words[at]:
            greater = words[at - 1]
            words[at - 1] = words[at]
            words[at] = greater
            at -= 1
    return words[count // 2]


def _rail(level: int) -> int:
    """The fault of a sensor that rests at `level`."""
    return OPEN if level == 0 else SHORTED if level == TOP_LEVEL else SOUND


def _clipped(level: int) -> int:
    """The fault of a sensor that reaches `level` for a time."""
    return OPEN if level == 0 else SATURATED if level == TOP_LEVEL else SOUND

"""The trace: a cycle's readings reduced, as they arrive, to a few levels for each sensor.

A level is 2048 * log2 of the signal. Every feature is a function of the trace, and the field log
stores it.
"""

from array import array

from nidor_fw.viper import const, micropython, ptr16, ptr32, skip

LEVELS_PER_OCTAVE = const(2048)
MAX_BINS = const(10)
MAX_WINDOW_TICKS = const(16000)  # So that a sum of 16-bit levels stays below 2**30.

# Each sensor's slots in Trace.values.
BASELINE = const(0)
EXTREME = const(1)  # The level farthest from the baseline, above or below.
FIRST_BIN = const(2)

# The words of a trace's state. They share an array because viper pays for each argument.
_SENSORS = const(0)
_SLOTS = const(1)
_TICKS = const(2)  # In the present window: the baseline or a bin.
_FULL_TICKS = const(3)
_SUMS = const(4)  # One for each sensor.


@micropython.viper
def _accumulate(values: ptr16, levels: ptr16, state: ptr32) -> int:
    """Returns how many more readings the window takes."""
    at = _SUMS
    left = state[_SENSORS]
    slots = state[_SLOTS]
    while left:
        state[at] = state[at] + levels[0]
        # A level is farther from the baseline than the extreme if these two have the same sign.
        beyond = levels[0] + values[EXTREME] - values[BASELINE] - values[BASELINE]
        if (levels[0] - values[EXTREME]) ^ beyond >= 0 and beyond:
            values[EXTREME] = levels[0]
        values = skip(values, slots)
        levels = skip(levels, 1)
        at = 1 + at
        left -= 1
    state[_TICKS] = state[_TICKS] + 1
    return state[_FULL_TICKS] - state[_TICKS]


@micropython.viper
def _close_window(values: ptr16, state: ptr32, slot: int) -> None:
    ticks = state[_TICKS]
    for at in range(_SUMS, _SUMS + state[_SENSORS]):
        values[slot] = (state[at] + (ticks >> 1)) // ticks
        state[at] = 0
        slot += state[_SLOTS]
    state[_TICKS] = 0


@micropython.viper
def refer(values: ptr16, reference: ptr16, sensors: int, slots: int) -> None:
    """Complete a steady window, which has only bins: the model's reference levels stand for the
    baseline, and the highest bin for the extreme."""
    for sensor in range(sensors):
        highest = 0
        for slot in range(FIRST_BIN, slots):
            if values[slot] > highest:
                highest = values[slot]
        values[BASELINE] = reference[sensor]
        values[EXTREME] = highest
        values = skip(values, slots)


class Trace:
    def __init__(self, sensors: int, bin_ends: "tuple[int, ...]") -> None:
        self.sensors = sensors
        self.bin_ends = bin_ends
        self.slots = FIRST_BIN + len(bin_ends)
        self.values = array("H", [0] * (sensors * self.slots))
        self.bins = 0  # How many are filled.
        self._state = array("I", [sensors, self.slots, 0, 0] + [0] * sensors)

    def clear(self) -> None:
        self.bins = 0
        for at in range(_TICKS, len(self._state)):
            self._state[at] = 0

    def add_baseline(self, levels: "array[int]") -> None:
        _accumulate(self.values, levels, self._state)

    def start_exposure(self) -> None:
        """Fix the baseline as the mean of what `add_baseline` was given."""
        values = self.values
        if not self._state[_TICKS]:  # Viper would crash on the division.
            raise ValueError("no baseline")
        _close_window(values, self._state, BASELINE)
        self._state[_FULL_TICKS] = self.bin_ends[0]
        for sensor in range(self.sensors):
            at = sensor * self.slots
            for slot in range(EXTREME, self.slots):
                values[at + slot] = values[at]

    @micropython.viper
    def add(self, levels: object) -> bool:
        """Take one reading of the exposure, an array("H"). True when it completes a bin."""
        if int(_accumulate(self.values, levels, self._state)):  # type: ignore[arg-type]
            return False
        self._close_bin()
        return True

    def _close_bin(self) -> None:
        bins, ends = self.bins, self.bin_ends
        _close_window(self.values, self._state, FIRST_BIN + bins)
        self.bins = bins + 1
        if len(ends) > 1 and bins + 1 < len(ends):  # The first test spares the C a false warning.
            self._state[_FULL_TICKS] = ends[bins + 1] - ends[bins]

"""Finding a sensor that floats, or that froze partway, by the shape of its trace.

Air moves the sensors together, so each is held against the others, and then against what it did in
training. Models of version 1 have no such limits, and do not load this.
"""

from array import array

from nidor_fw.trace import EXTREME, FIRST_BIN
from nidor_fw.verdict import NOISY, SOUND, STUCK, UNRESPONSIVE
from nidor_fw.viper import const, micropython, ptr16, skip

_STILL_BINS = const(3)  # Two are often equal by chance.
_PACE_BINS = const(2)
_LEAST_SHARE = const(100)  # A lag of less than one part in so many of its range is a plateau.
_MOST = const(0x3FFF)  # Eight octaves. The product of two fits 30 bits.
_MOST_GAIN = const(4)  # Of one sensor over the next, to the same gusts.

# What is measured of each sensor's bins.
_RANGE = const(0)
_SCATTER = const(1)  # Movement that one rise and fall does not explain.
_STILL = const(2)  # How many of the last are equal.
_LEAST_STEP = const(3)
_WORDS = const(4)


@micropython.viper
def _measure(trace: ptr16, words: ptr16, sensors: int, slots: int) -> None:
    while sensors:
        low = high = trace[FIRST_BIN]
        path = widest = 0
        still = 1
        least = _MOST
        for slot in range(FIRST_BIN + 1, slots):
            level = trace[slot]
            step = level - trace[slot - 1]
            if step < 0:
                step = 0 - step
            still = 1 if step else still + 1
            path += step
            low = level if level < low else low
            high = level if level > high else high
            widest = step if step > widest else widest
            least = step if step and step < least else least
        ends = trace[FIRST_BIN] + trace[slots - 1]
        path -= 2 * high - ends if high + low > ends else ends - 2 * low
        # Long bins average noise away, but the extreme keeps it. A peak may pass them by a step.
        beyond = (trace[EXTREME] - high if trace[EXTREME] > high else low - trace[EXTREME]) - widest
        if beyond > 0:
            path += 2 * beyond
        words[_RANGE] = high - low if high - low < _MOST else _MOST
        words[_SCATTER] = path if path < _MOST else _MOST
        words[_STILL] = still
        words[_LEAST_STEP] = least
        trace = skip(trace, slots)
        words = skip(words, _WORDS)
        sensors -= 1


def _span(trace: "array[int]", first: int, end: int) -> int:
    low = high = trace[first]
    for at in range(first + 1, end):
        low = min(low, trace[at])
        high = max(high, trace[at])
    return min(high - low, _MOST)


class Shapes:
    def __init__(self, faults: bytearray, bins: int) -> None:
        self._faults = faults
        self._slots = FIRST_BIN + bins
        self._words = array("H", bytes(2 * _WORDS * len(faults)))

    def measure(self, trace: "array[int]") -> None:
        _measure(trace, self._words, len(self._faults), self._slots)

    def screen(
        self, trace: "array[int]", scatters: "tuple[int, ...]", lags: "tuple[int, ...]"
    ) -> int:
        """Mark the sensors that pass their limits, and count them."""
        self.measure(trace)
        count = 0
        for sensor in range(len(self._faults)):
            if self._words[sensor * _WORDS + _SCATTER] > scatters[sensor]:
                count += self._mark(sensor, NOISY, self.scatter(sensor) - scatters[sensor])
        for sensor in range(len(self._faults)):  # Later, since noise is no change in the air.
            if self._words[sensor * _WORDS + _STILL] >= _STILL_BINS:
                count += self._mark(sensor, STUCK, self.lag(trace, sensor) - lags[sensor])
        return count

    def scatter(self, sensor: int) -> int:
        """Its scatter, if that is twice what the same gusts would make of any other's; else 0."""
        words = self._words
        others = 0
        widest = 1 + words[sensor * _WORDS + _RANGE] // _MOST_GAIN
        for peer in range(len(self._faults)):
            if peer != sensor and self._works(peer):
                others = max(others, words[peer * _WORDS + _SCATTER])
                widest = max(widest, words[peer * _WORDS + _RANGE])
        others = others * max(widest, words[sensor * _WORDS + _RANGE]) // widest
        own = words[sensor * _WORDS + _SCATTER]
        return own if own > 2 * others else 0

    def lag(self, trace: "array[int]", sensor: int) -> int:
        """How far it would have moved since it came to rest, had it kept pace with the others.

        Its pace is the slowest of theirs, its own just before, and its own over the whole trace.
        """
        words, slots = self._words, self._slots
        rest = slots - words[sensor * _WORDS + _STILL]
        if rest > slots - _STILL_BINS:
            return 0
        earlier = max(FIRST_BIN, rest - _PACE_BINS)
        since = before = ranged = most = peers = 0
        for peer in range(len(self._faults)):
            if peer != sensor and self._works(peer):
                moved = _span(trace, peer * slots + rest, (peer + 1) * slots)
                since += moved
                most = max(most, moved)
                before += _span(trace, peer * slots + earlier, peer * slots + rest + 1)
                ranged += words[peer * _WORDS + _RANGE]
                peers += 1
        if peers < 2:
            return 0
        since = (since - most) // (peers - 1)  # One that moves alone may itself be broken.
        own = _span(trace, sensor * slots + earlier, sensor * slots + rest + 1)
        lag = min(since, since * own // (1 + before // peers))
        lag = min(lag, since * words[sensor * _WORDS + _RANGE] // (1 + ranged // peers))
        # A coarse converter can hide a whole step.
        if lag <= words[sensor * _WORDS + _LEAST_STEP]:
            return 0
        return lag if lag * _LEAST_SHARE > words[sensor * _WORDS + _RANGE] else 0

    def _works(self, sensor: int) -> bool:
        return self._faults[sensor] in (SOUND, UNRESPONSIVE)

    def _mark(self, sensor: int, fault: int, excess: int) -> int:
        if excess <= 0 or not self._works(sensor):
            return 0
        self._faults[sensor] = fault
        return 1

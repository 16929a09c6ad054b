"""Finding a sensor that floats, or that froze partway, by the shape of its trace.

Air moves the sensors together, so each is held against the others, and then against what it did in
training. Models of version 1 have no such limits, and do not load this.
"""

from array import array

from nidor_fw.health import HIGHEST, LIMIT_MARGIN, LIMITS, LOWEST
from nidor_fw.trace import EXTREME, FIRST_BIN
from nidor_fw.verdict import NOISY, SOUND, STUCK, UNRESPONSIVE
from nidor_fw.viper import const, micropython, ptr16, skip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nidor_fw.tables import Tables

_STILL_BINS = const(3)  # Two are often equal by chance.
_PACE_BINS = const(2)
_MOST = const(0x3FFF)  # Eight octaves. Its product with a level fits 30 bits.
_PAST_ANY_LIMIT = const(0x3FFFFFFF)
_MOST_GAIN = const(4)  # Of one sensor over another, to the same change in the air.

# What is measured of each sensor's bins.
_SCATTER = const(0)  # Movement that one rise and fall does not explain.
_STILL = const(1)  # How many of the last are equal.
_PATH = const(2)  # All of its movement, plus one.
_BEYOND = const(3)  # How far the extreme lies outside them. Long bins average noise away.
_WORDS = const(4)


@micropython.viper
def _measure(trace: ptr16, words: ptr16, sensors: int, slots: int) -> int:
    most = 0
    while sensors:
        low = high = trace[FIRST_BIN]
        path = widest = 0
        still = 1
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
        beyond = trace[EXTREME] - high if trace[EXTREME] > high else low - trace[EXTREME]
        beyond = beyond if beyond > 0 else 0
        words[_BEYOND] = beyond
        words[_PATH] = 1 + path + beyond if path + beyond < _MOST else _MOST
        ends = trace[FIRST_BIN] + trace[slots - 1]
        path -= 2 * high - ends if high + low > ends else ends - 2 * low
        if beyond > widest:  # A peak may pass the bins by a step.
            path += 2 * (beyond - widest)
        words[_SCATTER] = path if path < _MOST else _MOST
        words[_STILL] = still
        if still >= _STILL_BINS:
            most = _PAST_ANY_LIMIT
        elif words[_SCATTER] > most:
            most = words[_SCATTER]
        trace = skip(trace, slots)
        words = skip(words, _WORDS)
        sensors -= 1
    return most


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

    def measure(self, trace: "array[int]") -> int:
        """Returns the most scatter of any sensor, or more than any limit if one has stopped."""
        return _measure(trace, self._words, len(self._faults), self._slots)

    def screen(self, trace: "array[int]", model: "Tables") -> int:
        """Mark the sensors that pass their limits, and count them. It follows `measure`."""
        count = 0
        whole = True  # A dead sensor may have been the only one to share another's gusts.
        for sensor in range(len(self._faults)):
            whole = whole and self._works(sensor)
        for sensor in range(len(self._faults)):
            if whole and self._words[sensor * _WORDS + _SCATTER] > model.SCATTERS[sensor]:
                count += self._mark(sensor, NOISY, self.scatter(trace, sensor))
        for sensor in range(len(self._faults)):  # Later, since noise is no change in the air.
            lag = self.lag(trace, sensor)
            if lag and self._ends_in_range(trace, sensor, model.LIMITS):
                count += self._mark(sensor, STUCK, lag - model.LAGS[sensor])
        return count

    def scatter(self, trace: "array[int]", sensor: int) -> int:
        """Its scatter; or 0 if another sensor's steps explain a third of its own.

        Size would not do as a test: a quick sensor shows gusts that slow ones all but smooth away.
        """
        words, slots = self._words, self._slots
        path = words[sensor * _WORDS + _PATH]
        for peer in range(len(self._faults)):
            if peer != sensor:
                theirs = words[peer * _WORDS + _PATH]
                scale = min(path, _MOST_GAIN * theirs)
                beyond = words[peer * _WORDS + _BEYOND] * scale // theirs
                along = against = abs(words[sensor * _WORDS + _BEYOND] - beyond)
                for slot in range(FIRST_BIN + 1, slots):
                    own = trace[sensor * slots + slot] - trace[sensor * slots + slot - 1]
                    step = trace[peer * slots + slot] - trace[peer * slots + slot - 1]
                    step = step * scale // theirs
                    along += abs(own - step)
                    against += abs(own + step)
                if 3 * min(along, against) <= 2 * path:
                    return 0
        return words[sensor * _WORDS + _SCATTER]

    def lag(self, trace: "array[int]", sensor: int) -> int:
        """How far the others have moved since it came to rest.

        It is less if the sensor was slow just before, or if it hardly answers this smell at all.
        """
        slots = self._slots
        rest = slots - self._words[sensor * _WORDS + _STILL]
        if rest > slots - _STILL_BINS:
            return 0
        earlier = max(FIRST_BIN, rest - _PACE_BINS)
        since = before = most = paths = peers = 0
        for peer in range(len(self._faults)):
            if peer != sensor and self._works(peer):
                moved = _span(trace, peer * slots + rest, (peer + 1) * slots)
                since += moved
                most = max(most, moved)
                before += _span(trace, peer * slots + earlier, peer * slots + rest + 1)
                paths += self._words[peer * _WORDS + _PATH]
                peers += 1
        if peers < 2:
            return 0
        since = (since - most) // (peers - 1)  # One that moves alone may itself be broken.
        own = _MOST_GAIN * _span(trace, sensor * slots + earlier, sensor * slots + rest + 1)
        lag = min(since, since * own // (1 + before // peers))
        return min(lag, since * 2 * self._words[sensor * _WORDS + _PATH] // (paths // peers))

    def _ends_in_range(self, trace: "array[int]", sensor: int, limits: "array[int]") -> bool:
        """Beyond the training data, a strong smell may hold it at the end of its converter's."""
        level, at = trace[(sensor + 1) * self._slots - 1], sensor * LIMITS
        return min(level - limits[at + LOWEST], limits[at + HIGHEST] - level) >= LIMIT_MARGIN

    def _works(self, sensor: int) -> bool:
        return self._faults[sensor] in (SOUND, UNRESPONSIVE)

    def _mark(self, sensor: int, fault: int, excess: int) -> int:
        if excess <= 0 or not self._works(sensor):
            return 0
        self._faults[sensor] = fault
        return 1

"""The state of each channel, from its converter's raw readings and with no model.

A running unit and `nidor doctor` both judge by this.
"""

from array import array

from nidor_fw.levels import HIGH_RAIL, LOW_RAIL, NO_READING
from nidor_fw.verdict import INTERMITTENT, NO_REPLY, NOISY, OPEN, SATURATED, SHORTED, SOUND, STUCK
from nidor_fw.viper import const, micropython, ptr16, ptr32

# A classic ESP32's own converter scatters by up to about 15 mV. Noise of this size goes as far up
# and straight down again, or the reverse, in one reading of four. No smell does.
NOISY_UV = const(30_000)
_OFTEN = const(50)  # One reading in so many, and at least _FEW: a lone spike is for the filter.
_FEW = const(4)

# Each channel's words. From _LOWS on, they count the readings of each kind since it was judged.
_LAST = const(0)
_STEP = const(1)  # The last one, plus NO_READING.
_NOISY = const(2)
_SHORTED = const(3)
_LOWS = const(4)
_HIGHS = const(5)
_RESTS = const(6)
_STEPS = const(7)
_TURNS = const(8)
_WIDE_TURNS = const(9)
_WORDS = const(10)


@micropython.viper
def count(words: ptr32, readings: ptr32, levels: ptr16, channels: int) -> None:
    at = 0
    for channel in range(channels):
        slot = _LOWS + (levels[channel] & 1)
        if levels[channel] != LOW_RAIL and levels[channel] != HIGH_RAIL:
            step = readings[channel] - words[at]
            before = words[at + _STEP] - NO_READING
            words[at] = readings[channel]
            words[at + _STEP] = step + NO_READING
            if step > 0:
                before = 0 - before
            else:
                step = 0 - step
            least = step if step < before else before  # Above 0 if it has turned.
            slot = (
                _WIDE_TURNS
                if least > words[at + _NOISY]
                else _TURNS
                if least > 0
                else _STEPS
                if step
                else _RESTS
            )
        slot += at
        words[slot] = words[slot] + 1
        at += _WORDS


class Channels:
    def __init__(self, scales: "list[tuple[float, float]]") -> None:
        """For each channel, the microvolts in one unit of a reading, and those of a shorted sensor.

        A digital sensor has 0 for the last. It holds each reading, so only its rails are judged.
        """
        self.states = bytearray(len(scales))
        self.words = array("I")  # For `count`, which must see each tick.
        self._hissed = 0  # A bit for each of the last three judgements.
        for unit_uv, supply_uv in scales:
            limits = [NO_READING] * 2
            if supply_uv:
                limits = [int(NOISY_UV / unit_uv), int(0.99 * supply_uv / unit_uv)]
            self.words.extend(array("I", [0, NO_READING] + limits + [0] * (_WORDS - _LOWS)))

    def judge(self, ticks: int, readings: "array[int]") -> None:
        """Set `states` from the ticks counted since the last call, and from the latest readings."""
        words, hissing, wired = self.words, 0, 0
        for at in range(0, len(words), _WORDS):
            if words[at + _NOISY] != NO_READING and words[at + _STEPS] > 1:
                wired += 1
                # A quiet converter turns at most one time in four, on the edge between two codes.
                hissing += 3 * (words[at + _TURNS] + words[at + _WIDE_TURNS]) > ticks
        self._hissed = (self._hissed << 1 | (2 * hissing > wired)) & 7
        # If none moves, their own past must speak. They may have frozen partway through the last.
        hissed = self._hissed & (1 if wired else 7) > 0
        for channel in range(len(readings)):
            self.states[channel] = self._state(channel, ticks, readings[channel], hissed)
            for at in range(channel * _WORDS + _LOWS, (channel + 1) * _WORDS):
                words[at] = 0

    def _state(self, channel: int, ticks: int, reading: int, others_hiss: bool) -> int:
        words, at = self.words, channel * _WORDS
        lows, highs, often = words[at + _LOWS], words[at + _HIGHS], max(_FEW, ticks // _OFTEN + 1)
        if 2 * lows > ticks:
            return NO_REPLY if reading == NO_READING else OPEN
        if lows >= often:
            return INTERMITTENT
        if 2 * highs > ticks and words[at + _SHORTED] <= reading < NO_READING:
            return SHORTED
        if highs >= often:
            return SATURATED
        # It takes less to stay noisy, or a channel near the limit would fill the log with changes.
        if (8 if self.states[channel] == NOISY else 4) * words[at + _WIDE_TURNS] > ticks:
            return NOISY
        # It stays stuck until it moves, however calm the others become.
        suspect = others_hiss or self.states[channel] == STUCK
        # The very first reading is a step from nothing.
        if suspect and words[at + _NOISY] != NO_READING and words[at + _RESTS] + 1 >= ticks:
            return STUCK
        return SOUND

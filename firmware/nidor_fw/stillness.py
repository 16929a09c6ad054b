"""Finding a stuck sensor over many windows. Only a unit that runs a steady model loads this.

A coarse converter may read one value for a whole window, so one window proves nothing. But a sound
sensor does not keep that very value while the air changes for the others.
"""

from array import array

from nidor_fw.trace import FIRST_BIN
from nidor_fw.verdict import SOUND, STUCK
from nidor_fw.viper import const, micropython, ptr8, ptr16, skip

_TOP_LEVEL = const(0xFFFF)
# What is kept of each sensor: its level, and how far the others' mean has ranged since it came
# there. The lowest is counted from the top, so that zeros stand for no range at all.
_LEVEL = const(0)
_HIGHEST = const(1)
_DEEPEST = const(2)
_WORDS = const(3)


def nothing_kept(sensors: int) -> "array[int]":
    return array("H", bytes(2 * _WORDS * sensors))


@micropython.viper
def follow(
    trace: ptr16, kept: ptr16, leashes: ptr16, faults: ptr8, sensors: int, slots: int
) -> int:
    """Take in one window, and mark each sensor that has stayed while the others went farther than
    its leash. Returns how many sensors have a fault of any kind."""
    total = broken = 0
    for sensor in range(sensors):
        total += trace[(sensor + 1) * slots - 1]
        if faults[sensor]:
            broken += 1
    count = broken
    for sensor in range(sensors):
        if not faults[sensor]:
            level = trace[slots - 1]
            moved = 0
            for slot in range(FIRST_BIN, slots):
                moved |= trace[slot] ^ level
            if moved or level != kept[_LEVEL]:
                kept[_LEVEL] = level
                kept[_HIGHEST] = 0
                kept[_DEEPEST] = 0
            if not moved and not broken:  # A sensor that breaks is no change in the air.
                others = (total - level) // (sensors - 1)
                if others > kept[_HIGHEST]:
                    kept[_HIGHEST] = others
                if _TOP_LEVEL - others > kept[_DEEPEST]:
                    kept[_DEEPEST] = _TOP_LEVEL - others
            if kept[_HIGHEST] + kept[_DEEPEST] - _TOP_LEVEL > leashes[sensor]:
                faults[sensor] = STUCK
                count += 1
        trace = skip(trace, slots)
        kept = skip(kept, _WORDS)
    return count


def excuse(faults: bytearray, held: bytearray, patience: int) -> None:
    """Clear each sensor that has not yet looked stuck in more than `patience` windows in a row."""
    for sensor in range(len(faults)):
        held[sensor] = min(held[sensor] + 1, 255) if faults[sensor] == STUCK else 0
        if 0 < held[sensor] <= patience:
            faults[sensor] = SOUND

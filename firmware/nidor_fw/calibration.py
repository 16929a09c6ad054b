"""A unit's own correction, which makes its sensors respond as the trained ones did.

It is stored apart from the model, and survives an update. Its first line is all that the board
reads; the second holds the reference exposures, so that the host can fit it again to a new model.
"""

import json
from array import array
from binascii import crc32

from nidor_fw.responses import GAIN_BITS, TOP, ZERO, rescale
from nidor_fw.viper import const, micropython, ptr16, skip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PATH = const("/calibration.jsonl")
VERSION = const(2)
MAX_GAIN = const(32767)
# A mixing weight is stored plus MIX_ZERO, and spans -8 to 8. For 16 sensors, sums fit 31 bits.
MIX_BITS = const(9)
MIX_ZERO = const(4095)
MAX_MIXED_SENSORS = const(16)
MOST_CONTRAST = const(3072)  # Of _ONE. It is a gain of 7.
_ONE = const(1 << GAIN_BITS)
_LINEAR_BITS = const(11)  # In version 1 a weight spans -2 to 2, and multiplies a response.


@micropython.viper
def _contrast(responses: ptr16, usual: ptr16, out: ptr16, count: int, knee: int) -> None:
    """(size - usual) / (size + usual) for each response, in parts of _ONE, plus ZERO."""
    for at in range(count):
        size = responses[at] - ZERO
        size = (size >> 16 | 1) * size + knee  # The first factor is its sign.
        out[at] = 2 * _ONE * size // (size + usual[at]) + ZERO - _ONE


@micropython.viper
def _mix(weights: ptr16, inputs: ptr16, out: ptr16, count: int, slots: int, linear: int) -> None:
    """Weigh the inputs of each response's slot. The sum gives its gain, or if `linear` is added."""
    for to in range(count):
        total = 0
        at = to % slots
        while at < count:
            total += (weights[0] - MIX_ZERO) * (inputs[at] - ZERO)
            weights = skip(weights, 1)
            at += slots
        if linear:
            total = inputs[to] + (total + (1 << (_LINEAR_BITS - 1)) >> _LINEAR_BITS)
            out[to] = 0 if total < 0 else TOP if total > TOP else total
        else:
            total >>= MIX_BITS
            if total > MOST_CONTRAST:
                total = MOST_CONTRAST
            elif total + MOST_CONTRAST < 0:
                total = 0 - MOST_CONTRAST
            out[to] = (_ONE + total) * _ONE // (_ONE - total)


class Correction:
    """A gain for each response, and then a second that follows the pattern of its slot.

    nidor.training.robustness.transfer gives the method. Version 1 has no usual sizes, and adds a
    share of the other sensors' responses in place of the second gain.
    """

    def __init__(self, stored: "dict[str, Any]", slots: int) -> None:
        count = len(stored["gains"])
        self._gains = array("H", stored["gains"])
        self._mixing = array("H", stored["mixing"])
        self._usual = array("H", stored.get("usual", ()))
        self.limit_pct = stored.get("limit_pct", 100)  # For unknown.
        self._knee = stored.get("knee", 1)
        self._offsets = tuple(stored.get("offsets", ()))  # Of a steady model's sensors.
        if len(self._offsets) not in (0, count // slots):
            raise ValueError("calibration")
        if len(self._mixing) not in (0, count // slots * count) or len(self._usual) not in (
            0,
            count,
        ):
            raise ValueError("calibration")
        self._inputs = array("H", bytes(2 * count if self._mixing else 0))
        self._second_gains = array("H", bytes(2 * len(self._usual)))
        self._slots = slots

    def scale(self, responses: "array[int]") -> None:
        for at in range(len(self._offsets) * self._slots):
            responses[at] = max(0, min(responses[at] + self._offsets[at // self._slots], TOP))
        rescale(responses, self._gains, len(responses))

    def mix(self, responses: "array[int]") -> None:
        count, inputs = len(responses), self._inputs
        if not self._mixing:
            return
        if self._usual:
            _contrast(responses, self._usual, inputs, count, self._knee)
            _mix(self._mixing, inputs, self._second_gains, count, self._slots, 0)
            rescale(responses, self._second_gains, count)
        else:
            _copy(responses, inputs, count)
            _mix(self._mixing, inputs, responses, count, self._slots, 1)


@micropython.viper
def _copy(source: ptr16, target: ptr16, count: int) -> None:
    for at in range(count):
        target[at] = source[at]


def use(nose: "Any", line: bytes) -> bool:
    """Apply a calibration's first line, unless it was fitted to another model."""
    return _use(nose, json.loads(line))


def _use(nose: "Any", stored: "dict[str, Any]") -> bool:
    conditioner = nose.conditioner
    fits = stored["version"] <= VERSION and stored["model"] == nose.model.HASH
    if not fits or len(stored["gains"]) != len(conditioner.responses):
        return False
    conditioner.correction = Correction(stored, conditioner.slots)
    return True


def read() -> "dict[str, Any]":
    """The unit's calibration, made small. Parsing takes 7 kB, so it must come before the model."""
    try:
        with open(PATH, "rb") as file:
            line = file.readline()
        stored = json.loads(line)
        for key in ("gains", "mixing", "usual"):
            stored[key] = array("H", stored.get(key, ()))
        stored["mark"] = crc32(line, crc32(str(stored["model"]).encode()))
        return stored
    except (OSError, ValueError, KeyError, TypeError, AttributeError, OverflowError):
        return {}


def take_up(nose: "Any", stored: "dict[str, Any]") -> "int | None":
    """Apply what `read` gave, and empty it. Returns the CRC of the model's hash and the line."""
    try:
        return stored["mark"] if _use(nose, stored) else None
    except (ValueError, KeyError, TypeError):
        return None
    finally:
        stored.clear()


def load(nose: "Any", path: str = PATH) -> bytes:
    """Apply the unit's calibration, and return its line; b"" if it has none for this model."""
    try:
        with open(path, "rb") as file:
            line = file.readline()
        return line if use(nose, line) else b""
    except (OSError, ValueError, KeyError, TypeError):
        return b""

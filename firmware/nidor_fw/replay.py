"""Judges recordings that the host sends, in place of the converters and as fast as they come."""

import struct
import sys
from array import array

from nidor_fw import wire
from nidor_fw.calibration import use
from nidor_fw.cycle import VERDICT, Cycle
from nidor_fw.sampler import Sampler

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Frames. The board asks for each of the host's, because its input has no flow control.
NEXT = "N"
CLIMATE = "C"  # Starts a recording. Empty if its climate is not known.
LEVELS = "L"  # Whole rows.
OUTCOME = "O"  # One for each of OUTCOME_FIELDS.
CLIMATE_FORMAT = "<ii"
OUTCOME_FIELDS = ("trace", "features", "verdict", "faults", "estimates")


def _ask(kind: str) -> bytes:
    wire.send(NEXT, b"")
    given, payload = wire.decode(sys.stdin.readline().strip())
    if given != kind:
        raise ValueError("frame out of order")
    return payload


class HostFrontend:
    def __init__(self) -> None:
        self._block = array("H")
        self._at = 0

    def read(self, levels: "array[int]") -> None:
        block, at = self._block, self._at
        if at == len(block):
            block = self._block = array("H", _ask(LEVELS))
            at = 0
        for sensor in range(len(levels)):
            levels[sensor] = block[at + sensor]
        self._at = at + len(levels)


def report(cycle: Cycle) -> None:
    nose = cycle.nose
    features = nose.features[: cycle.model.FEATURES]
    for words in (cycle.trace.values, features, nose.verdict, list(nose.faults), nose.estimates):
        wire.send(OUTCOME, array("H", words))


def serve(model: "Any", recordings: int, calibration: bytes) -> None:
    """The unit's own calibration is left out, since the recordings may not be its own."""
    cycle = Cycle(model)
    if calibration and not use(cycle.nose, calibration):
        raise ValueError("calibration of another model")
    sampler = Sampler(HostFrontend(), len(model.SENSORS), 0)
    for _ in range(recordings):
        climate = _ask(CLIMATE)
        cycle.nose.set_climate(*struct.unpack(CLIMATE_FORMAT, climate) if climate else (None, None))
        sampler.start()
        cycle.start()
        while sampler.feed(cycle) != VERDICT:
            pass
        report(cycle)

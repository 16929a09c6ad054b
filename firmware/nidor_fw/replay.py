"""Judges readings that the host sends, in place of the converters and as fast as they come."""

import struct
import sys
from array import array

from nidor_fw import wire
from nidor_fw.calibration import use
from nidor_fw.cycle import ONSET, VERDICT, Cycle
from nidor_fw.despike import LEAD_TICKS
from nidor_fw.loop import Loop
from nidor_fw.sampler import Sampler

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Frames. The board asks for each of the host's, because its input has no flow control.
NEXT = "N"
CLIMATE = "C"  # Starts a recording. Empty if its climate is not known.
LEVELS = "L"  # Whole rows.
OUTCOME = "O"  # One for each of OUTCOME_FIELDS.
NEWS = "E"  # In a stream, the tick, the news and an onset's lead. Its outcome follows.
NEWS_FORMAT = "<III"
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

    def fetch(self) -> int:
        """Take the host's next levels, and say how many they are."""
        self._block, self._at = array("H", _ask(LEVELS)), 0
        return len(self._block)

    def read(self, levels: "array[int]") -> None:
        if self._at == len(self._block):
            self.fetch()
        block, at = self._block, self._at
        for sensor in range(len(levels)):
            levels[sensor] = block[at + sensor]
        self._at = at + len(levels)


def report(cycle: Cycle, faults: "bytearray | None" = None) -> None:
    nose = cycle.nose
    features = nose.features[: cycle.model.FEATURES]
    faults = faults or nose.faults
    for words in (cycle.trace.values, features, nose.verdict, list(faults), nose.estimates):
        wire.send(OUTCOME, array("H", words))


def _calibrate(cycle: Cycle, calibration: bytes) -> None:
    """The unit's own calibration is left out, since the readings may not be its own."""
    if calibration and not use(cycle.nose, calibration):
        raise ValueError("calibration of another model")


def _ask_climate(cycle: Cycle) -> None:
    climate = _ask(CLIMATE)
    cycle.nose.set_climate(*struct.unpack(CLIMATE_FORMAT, climate) if climate else (None, None))


def serve(model: "Any", recordings: int, calibration: bytes) -> None:
    cycle = Cycle(model)
    _calibrate(cycle, calibration)
    sampler = Sampler(HostFrontend(), len(model.SENSORS), 0)
    for _ in range(recordings):
        _ask_climate(cycle)
        sampler.start()
        cycle.start()
        while sampler.feed(cycle) != VERDICT:
            pass
        report(cycle)


def follow(model: "Any", calibration: bytes) -> None:
    """Take unbroken air, as a climate and its levels in turn, until there are no levels."""
    loop, frontend, tick = Loop(model, False), HostFrontend(), 0
    _calibrate(loop.cycle, calibration)
    sampler = Sampler(frontend, len(model.SENSORS), 0)
    while True:
        _ask_climate(loop.cycle)
        rows = frontend.fetch() // len(model.SENSORS)
        if not rows:
            return
        for _ in range(rows):
            sampler.tick()
            news = tick >= LEAD_TICKS and loop.feed(sampler.levels)
            if news in (ONSET, VERDICT):
                lead_ticks = loop.ambient.lead_ticks if news == ONSET and loop.ambient else 0
                wire.send(NEWS, struct.pack(NEWS_FORMAT, tick, news, lead_ticks))
                report(loop.cycle, loop.watch.faults)
            tick += 1

"""Judges readings that the host sends, in place of the converters and as fast as they come."""

import struct
import sys
from array import array
from io import BytesIO

from nidor_fw import wire
from nidor_fw.calibration import use
from nidor_fw.cycle import ONSET, VERDICT, Cycle
from nidor_fw.despike import LEAD_TICKS, despike
from nidor_fw.loop import Loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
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


def ask(kind: str) -> bytes:
    """The payload of the host's next frame. On a simulated board the host replaces this."""
    wire.send(NEXT, b"")
    given, payload = wire.decode(sys.stdin.readline().strip())
    if given != kind:
        raise ValueError("frame out of order")
    return payload


def _ticks(sensors: int, cycle: "Cycle | None" = None) -> "Iterator[array[int]]":
    """The host's rows past the spike filter, as a sampler gives them but with no clock to wait for.

    With a `cycle`, its climate comes before each frame of levels. An empty frame is the last.
    """
    raw, levels = array("H", [0] * sensors), array("H", [0] * sensors)
    history, lead = array("H", [0] * (sensors * LEAD_TICKS)), LEAD_TICKS
    while True:
        if cycle:
            _ask_climate(cycle)
        rows = ask(LEVELS)
        if not rows:
            return
        read = BytesIO(rows).readinto
        while read(raw):
            despike(history, raw, levels, sensors)
            if lead:
                lead -= 1
            else:
                yield levels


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
    climate = ask(CLIMATE)
    cycle.nose.set_climate(*struct.unpack(CLIMATE_FORMAT, climate) if climate else (None, None))


def serve(model: "Any", recordings: int, calibration: bytes) -> None:
    cycle = Cycle(model)
    _calibrate(cycle, calibration)
    for _ in range(recordings):
        _ask_climate(cycle)
        cycle.start()
        feed = cycle.feed
        for levels in _ticks(len(model.SENSORS)):
            if feed(levels) == VERDICT:
                break
        report(cycle)


def follow(model: "Any", calibration: bytes) -> None:
    """Take unbroken air, as a climate and its levels in turn, until there are no levels."""
    loop = Loop(model, False)
    _calibrate(loop.cycle, calibration)
    for tick, levels in enumerate(_ticks(len(model.SENSORS), loop.cycle), LEAD_TICKS):
        news = loop.feed(levels)
        if news in (ONSET, VERDICT):
            lead_ticks = loop.ambient.lead_ticks if news == ONSET and loop.ambient else 0
            wire.send(NEWS, struct.pack(NEWS_FORMAT, tick, news, lead_ticks))
            report(loop.cycle, loop.watch.faults)

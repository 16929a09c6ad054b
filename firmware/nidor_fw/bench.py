"""The unit on a bench: raw readings to the host, for nidor doctor and record."""

import struct

import nidor_board

from nidor_fw import resume, wire
from nidor_fw.bench_frames import CUE, FRAME_BYTES, PRESENT, ROW_NUMBER, ROWS
from nidor_fw.sampler import Sampler
from nidor_fw.sinks import Sinks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Bench:
    def __init__(self, signal: str) -> None:
        self.frontend = nidor_board.open_frontend(nidor_board.SENSORS, signal)
        self.context = nidor_board.open_context()
        self.sinks = Sinks()
        self.sinks.add(nidor_board.open_sinks())
        self.outputs = nidor_board.open_outputs()
        self.summary: list[int] = []  # Of the last stream: late ticks, bus errors and climate.
        self.outputs.pump(True)

    def announce(self, label: str) -> None:
        """Tell whoever is at the rig which sample comes next."""
        resume.take()  # After a sample, the unit must see its sensors settle afresh.
        self.sinks.handle({"event": "next", "label": label})
        wire.send(PRESENT, label.encode())

    def stream(self, period_us: int, ticks: int, onset: int = -1, end: int = -1) -> None:
        """Send `ticks` rows. The sample flows from `onset` to `end`, whatever the host does."""
        sensors = len(nidor_board.SENSORS)
        sampler = Sampler(self.frontend, sensors, period_us)
        sampler.pause = self.frontend.pause
        rows = max(1, min((FRAME_BYTES - 4) // (2 * sensors), 250_000 // period_us))
        self.frontend.refresh(self.sinks.tick)
        errors_before = self.frontend.bus_errors
        self.context.settle()
        climate = [self.context.temperature_cdeg, self.context.humidity_cpct]
        frame = b""
        try:
            sampler.start()
            for tick in range(ticks):
                if tick in (onset, end):
                    self._let_in(tick == onset)
                sampler.tick()
                frame = (frame or struct.pack(ROW_NUMBER, tick)) + bytes(sampler.raw)
                if (tick + 1) % rows == 0 or tick + 1 == ticks:
                    wire.send(ROWS, frame)
                    frame = b""
                    self.sinks.tick()
                    if onset < 0:
                        self.sinks.work()
            if end == ticks:
                self._let_in(False)
        finally:
            self.outputs.valve(False)
        errors = self.frontend.bus_errors - errors_before
        self.summary = [sampler.late_ticks, errors] + climate

    def _let_in(self, sample: bool) -> None:
        self.outputs.valve(sample)
        self.sinks.handle({"event": "cue", "sample": sample})
        wire.send(CUE, bytes((sample,)))

    def inspect(self) -> "dict[str, Any]":
        """What the levels alone cannot tell, after a stream."""
        frontend, sensors = self.frontend, range(len(nidor_board.SENSORS))
        return {
            "circuits": [channel[2:] for channel in frontend.channels],
            "digital": [s and (s.address, s.round_ms, s.trouble) for s in frontend.digital],
            "pins_uv": [frontend.pin_uv(sensor) for sensor in sensors],
            "failing": self.context.failing() + [name for name, _ in self.sinks.failing()],
            "supply_mv": self.context.supply_mv,
        }

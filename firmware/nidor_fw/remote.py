"""A running unit's answers to `nidor status` and `nidor monitor`. It is loaded only meanwhile."""

import struct
import sys
from array import array
from time import ticks_add, ticks_diff, ticks_ms

from nidor_fw import wire
from nidor_fw.bench_frames import (
    DESCRIBE,
    EVENT,
    FRAME_BYTES,
    REQUEST_MARK,
    ROW_NUMBER,
    SHOWN,
    TIMED_ROWS,
    UNWATCHED,
    WATCH,
)
from nidor_fw.housekeeping import unload
from nidor_fw.log_format import HOST_TIME
from nidor_fw.sinks.console import KEYS
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nidor_fw.app import Unit
    from nidor_fw.sinks.console import Console

_FRAME_US = const(100_000)  # The longest that a reading waits for others to fill its frame.
_US_A_BYTE = const(250)  # As text, that is half of what 115200 baud carries.
_LONGEST_REQUEST = const(24)
_LINGER_MS = const(5000)  # A host may ask again, and loading this takes time.
_MORE_KEYS = " early_label early_seconds amounts air_type bmu fault_kinds mixture drift"


class Remote:
    """While a host watches, this stands between the sampler and its front end."""

    def __init__(self, unit: "Unit", sink: "Console") -> None:
        self._unit, self._console = unit, sink
        self._heard, self._heard_ms = b"", ticks_ms()
        self._frontend = unit.sampler.frontend
        self._pause = unit.sampler.pause
        self._frames_left = 0  # A host that has gone asks for no more.
        self._boot_unix_s = 0  # By the host's clock, until there is time to note it.
        self._levels = array("H", unit.sampler.raw)
        row_bytes, period_us = 4 + 2 * len(self._levels), unit.model.PERIOD_US
        self._period_ms = max(1, period_us // 1000)
        self._every = 1 + row_bytes * _US_A_BYTE // period_us
        rows = min(FRAME_BYTES // row_bytes, _FRAME_US // (period_us * self._every))
        self._frame_bytes = rows * row_bytes
        self._frame = b""
        self._phase: "bytes | None" = None
        self._ticks = 0
        self._due_ms = ticks_ms()

    def _hear(self) -> bool:
        for _ in self._console.port.ipoll(0):
            byte, self._heard_ms = sys.stdin.buffer.read(1), ticks_ms()
            self._heard = (self._heard + byte)[-_LONGEST_REQUEST:]
            if byte == b"\n":
                line, self._heard = self._heard, b""
                self._take(line.split(REQUEST_MARK.encode())[-1][:-1])
            return True
        return False

    def _take(self, line: bytes) -> None:
        try:
            kind, payload = wire.decode(line.decode())
            number = struct.unpack(ROW_NUMBER, payload)[0]
        except ValueError:  # The host will ask again.
            return
        if kind == WATCH:
            self._watch(number)
        elif kind == DESCRIBE:
            from nidor_fw.service import describe

            unload("service")
            describe(self._unit, list(self._console.standing.values()), number > 0)
            if number:
                self._boot_unix_s = number - self._unit.events.uptime_s()

    def tend(self) -> "Remote | None":
        """Comes before every reading. It gives None once there is nothing left to do."""
        for _ in range(2 * _LONGEST_REQUEST):  # No more, or a flood would stop the readings.
            if not self._hear():
                break
        unit = self._unit
        if self._boot_unix_s and not unit.housekeeping.exposing:
            unix_s, self._boot_unix_s = self._boot_unix_s + unit.events.uptime_s(), 0
            unit.context.set_time(unix_s)
            unit.events.emit("time", unix_s=unix_s, source=HOST_TIME)
        phase = b"sampling" * unit.housekeeping.exposing if unit.loop.warm else b"warming up"
        if self._frames_left and phase != self._phase:
            self._phase = phase
            wire.send(SHOWN, phase)
        if (
            self._frames_left
            or self._boot_unix_s
            or 0 <= ticks_diff(ticks_ms(), self._heard_ms) < _LINGER_MS
        ):
            return self
        unload("remote", "wire")
        return None

    def read(self, levels: "array[int]") -> None:
        now_ms = ticks_ms()
        self._frontend.read(levels)
        self._due_ms = ticks_add(now_ms, self._period_ms)
        self._ticks = (self._ticks + 1) % self._every
        if not self._ticks:
            self._frame += struct.pack(ROW_NUMBER, now_ms) + bytes(levels)
            if len(self._frame) >= self._frame_bytes:
                wire.send(TIMED_ROWS, self._frame)
                self._frame = b""
                self._frames_left -= 1
                if not self._frames_left:
                    self._watch(0)

    def _read_on(self, pause_ms: int) -> None:
        """In a purge, when the unit itself takes no readings."""
        end_ms = ticks_add(ticks_ms(), pause_ms)
        while (
            self._frames_left
            and min(ticks_diff(end_ms, self._due_ms), ticks_diff(end_ms, ticks_ms())) >= 0
        ):
            self._pause(max(0, ticks_diff(self._due_ms, ticks_ms())))
            self.read(self._levels)
        self._pause(max(0, ticks_diff(end_ms, ticks_ms())))

    def _watch(self, frames: int) -> None:
        unit = self._unit
        self._frames_left, self._phase = frames, None
        unit.sampler.frontend = self if frames else self._frontend
        unit.housekeeping.pause = self._read_on if frames else self._pause
        self._console.say = _send_event if frames else print
        keys = KEYS["verdict"].replace(_MORE_KEYS, "")
        KEYS["verdict"] = keys + _MORE_KEYS * bool(frames)
        if not frames:
            wire.send(UNWATCHED, b"")


def _send_event(line: str) -> None:
    try:
        wire.send(EVENT, line.encode())
    except MemoryError:  # Beside a radio the heap may have no gap for a frame's copies.
        print(line)

"""The field log as a queue for a broker. docs/reference/wire.md gives the topics.

A segment goes as retained blocks of whole frames, so the broker holds it for a `nidor pull` at any
later time. The newest block goes again, longer, as the log grows.
"""

import json
import os
import struct
from array import array

from nidor_fw.drivers.broker import CONNECTING
from nidor_fw.log import SENT_FILE, SENT_FORMAT, load, store
from nidor_fw.log_format import (
    AMBIENT,
    BOOT,
    HEAD_BYTES,
    HEADER_BYTES,
    HEADER_COPIES,
    NOTE,
    NUMBER_BITS,
    TIME,
    TIME_NOTE,
    read_stamp,
    restored,
)
from nidor_fw.segment import Segment
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from nidor_fw.drivers.broker import Broker, Steps
    from nidor_fw.sinks import Event

BLOCK_FORMAT = const(1)
_BLOCK_BYTES = const(512)  # A block ends with the frame that reaches this.
_SAVE_AFTER = const(8)  # Steps forward. A power cut repeats fewer than this, and loses none.

# The words of the file, after its format and the log's id. FieldLog.freeable reads the next three.
_FIRST_HELD = const(2)  # The span of segments that the broker does not have all of.
_LAST_HELD = const(3)
_SERIAL = const(4)  # The segment that is being sent,
_START = const(5)  # where its present block starts,
_TOLD = const(6)  # and how far its verdicts have gone.
_TRUSTED = const(7)  # The segments before this have gone in two connections.
_ZERO_S = const(8)  # The Unix time at which the boot being sent began, or 0.
CURSOR_BYTES = const(36)  # The link's last trouble follows, as text.


class Outbox:
    """Opening a file takes tens of milliseconds, so it reads only what `reopen` has opened."""

    def __init__(self, broker: "Broker") -> None:
        log = json.loads(load("state"))["log"]
        self.log = "%08x" % log
        self.newest = 0  # The segment that the log is adding to.
        self.present: Event | None = None  # The verdict that still holds, if any.
        self.may_stall = False  # Whether the unit takes no readings while it sends.
        self._broker = broker
        self._cursor = array("I", (SENT_FORMAT, log, 0, 0, 1, 0, 0, 0, 0))
        saved = load(SENT_FILE)
        if saved[:8] == bytes(self._cursor)[:8]:
            self._cursor = array("I", saved[:CURSOR_BYTES])
        self._unsaved = 0
        self._open: dict[int, Segment] = {}
        self._repeating: Any = None

    def begin(self, remembered: bool) -> None:
        """For each connection. A broker that crashed may have lost what the last one brought."""
        cursor = self._cursor
        if not remembered and cursor[_TRUSTED] > 1:
            cursor[_TRUSTED] = 0
            self.save("", True)  # At once, since the broker will not say so again.
        self._repeating = max(1, cursor[_TRUSTED]), 0
        self._repeat_until = cursor[_SERIAL]
        self._acknowledged = 0, 0

    def save(self, trouble: str, always: bool = False) -> None:
        if always or self._unsaved >= _SAVE_AFTER:
            self._unsaved = 0
            store(SENT_FILE, bytes(self._cursor) + trouble.encode())

    def reopen(self) -> None:
        """The two segments that are needed next. It must follow each write of the log."""
        before, self._open = self._open, {}
        for segment in before.values():
            segment.close()
        serial = self._cursor[_SERIAL]
        for _ in range(2):
            if serial and serial not in self._open:
                self._open[serial] = segment = before.get(serial) or Segment(serial)
                segment.open(self.newest)
                serial = segment.following or (self._repeating and self._repeating[0])

    def send(self) -> "Steps":
        """The next block, after the verdicts in it. Returns whether more may be waiting."""
        cursor = self._cursor
        if not self._is_open(cursor[_SERIAL]):
            return None
        following = yield from self._block(self._open[cursor[_SERIAL]], cursor[_START], True)
        if following:
            cursor[_SERIAL], cursor[_START] = following
            cursor[_TOLD] = cursor[_START]
            self._unsaved += 1 if cursor[_START] else _SAVE_AFTER
        return following

    def can_repeat(self) -> bool:
        return self._repeating and self._is_open(self._repeating[0])

    def repeat(self) -> "Steps":
        """The next block of those that the broker may have lost."""
        serial, start = self._repeating
        following = yield from self._block(self._open[serial], start, False)
        self._repeating = following if following and following[0] <= self._repeat_until else None
        if self._repeating and following[0] > self._cursor[_TRUSTED]:
            self._cursor[_TRUSTED] = following[0]
            self._unsaved += _SAVE_AFTER

    def _is_open(self, serial: int) -> bool:
        if self.may_stall and serial not in self._open:
            self.reopen()
        return serial in self._open

    def _block(self, segment: Segment, start: int, is_new: bool) -> "Steps":
        """Returns the segment and start of the next block, or None if this one can still grow."""
        serial, following, layout = segment.serial, segment.following, segment.layout
        if not layout:
            if segment.is_there:  # A host may yet make sense of it.
                self._hold(serial)
            return following and (following, 0)
        if start:
            data = segment.read(start, _BLOCK_BYTES + layout.longest_frame_bytes())
            size = yield from self._walk(segment, data, start, is_new)
            data[size:] = b""
        else:
            data = segment.read(0, HEADER_COPIES * (HEADER_BYTES + len(layout.text) + 4))
        topic, end = "log/%s/%d" % (self.log, serial), start + len(data)
        if not start or (following and not data):
            about = {"format": BLOCK_FORMAT, "machine": os.uname().machine, "bytes": start or None}
            yield from self._broker.publish(topic, json.dumps(about))
        if not data:
            return following and (following, 0)
        if self._acknowledged != (serial, end):
            yield from self._broker.publish("%s/%d" % (topic, start), data)
            self._acknowledged = serial, end
        return (serial, end) if following or not start or len(data) >= _BLOCK_BYTES else None

    def _hold(self, serial: int) -> None:
        cursor = self._cursor
        cursor[_FIRST_HELD] = min(cursor[_FIRST_HELD] or serial, serial)
        cursor[_LAST_HELD] = max(cursor[_LAST_HELD], serial)

    def _walk(self, segment: Segment, data: bytearray, start: int, is_new: bool) -> "Steps":
        """Blank what must not leave the unit, and tell each verdict. Returns the block's size."""
        layout, cursor, at = segment.layout, self._cursor, 0
        while at < min(len(data), _BLOCK_BYTES):
            yield True
            end, tag, place = layout.intact_end(data, at), data[at], 0
            if not end:  # Damaged bytes may be a position too.
                self._hold(segment.serial)
                data[at] = 0
                at += 1
                continue
            if tag & 2:
                place = at + HEAD_BYTES + layout.body_bytes[tag >> 4] + 2 * (tag & 1)
                if not self._broker.position:
                    self._hold(segment.serial)
                    data[place : place + 6], place = b"\xff" * 6, 0
                    body_end = end - (2 if tag >> 4 == AMBIENT else 4)
                    data[body_end:end] = layout.checksum(data[at:body_end])
            if is_new and start + at >= cursor[_TOLD]:
                if message := self._told(segment, data, at, place):
                    yield from self._broker.publish("verdict", message, retain=False)
                    self._unsaved += 1
                cursor[_TOLD] = start + end
            at = end
        return at

    def _told(self, segment: Segment, data: "Any", at: int, place: int) -> "bytes | None":
        """A verdict's message. Of other frames, only the time is noted."""
        cursor, kind, body = self._cursor, data[at] >> 4, at + HEAD_BYTES
        uptime_s = int.from_bytes(data[at + 3 : body], "little")
        if kind == NOTE and data[body] == BOOT:
            cursor[_ZERO_S] = 0
        elif kind == NOTE and data[body] == TIME:
            cursor[_ZERO_S] = max(0, struct.unpack_from(TIME_NOTE, data, body + 2)[1] - uptime_s)
        if kind in (NOTE, AMBIENT):
            return None
        number = restored(read_stamp(data, at)[0], NUMBER_BITS, segment.first_number)
        is_late = not self.present or self.present["number"] != number
        facts: Any = segment.verdict(data, body) if is_late else self.present
        more = {"recording": "%s-%d" % (self.log, number), "uptime_s": uptime_s, "late": is_late}
        more["unix_s"] = cursor[_ZERO_S] + uptime_s if cursor[_ZERO_S] else None
        for name, lowest, step in (("latitude", 90, 11), ("longitude", 180, 22)) if place else ():
            steps = int.from_bytes(data[place : place + 3], "little")
            more[name], place = (step * steps - lowest * 1_000_000) / 1e6, place + 3
        return message_of(facts, more)


def message_of(facts: "Event", more: "Event") -> bytes:
    """A verdict, less what only the unit's own sinks need."""
    message = {"recording": None, "features": None, "unix_s": None, "late": False}
    for key in facts:
        if key not in ("event", "number", "logged", "log", "free_heap", "alarms"):
            message[key] = facts[key]
    message.update(more)
    return json.dumps(message).encode()


def last_trouble() -> str:
    """For a host that has stopped the unit."""
    saved = load(SENT_FILE)
    return saved[CURSOR_BYTES:].decode() if saved else CONNECTING

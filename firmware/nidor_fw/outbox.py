"""The field log as a queue for a broker. docs/log-format.md gives the topics.

A segment goes as retained blocks of whole frames, so the broker holds it for a `nidor pull` at any
later time. The newest block goes again, longer, as the log grows.
"""

import errno
import json
import os
import struct
from array import array

from nidor_fw.drivers.broker import CONNECTING
from nidor_fw.log import SENT_FILE, SENT_FORMAT, load, segment_path, store
from nidor_fw.log_format import (
    AMBIENT,
    BLEND,
    BOOT,
    HEAD_BYTES,
    HEADER_BYTES,
    HEADER_COPIES,
    JUDGEMENT,
    JUDGEMENT_BYTES,
    NOTE,
    NUMBER_BITS,
    TIME,
    TIME_NOTE,
    Layout,
    read_header,
    read_stamp,
    restored,
)
from nidor_fw.verdict import BMU, NO_BLEND, NO_CELL, explain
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
    def __init__(self, broker: "Broker") -> None:
        log = json.loads(load("state"))["log"]
        self.log = "%08x" % log
        self.newest = 0  # The segment that the log is adding to.
        self.present: Event | None = None  # The verdict that still holds, if any.
        self._broker = broker
        self._cursor = array("I", (SENT_FORMAT, log, 0, 0, 1, 0, 0, 0, 0))
        saved = load(SENT_FILE)
        if saved[:8] == bytes(self._cursor)[:8]:
            self._cursor = array("I", saved[:CURSOR_BYTES])
        self._unsaved = self._opened = 0
        self._layout: Any = None

    def begin(self, remembered: bool) -> None:
        """For each connection. One that crashed may have lost what the last one brought it."""
        cursor = self._cursor
        if not remembered and cursor[_TRUSTED] > 1:
            cursor[_TRUSTED] = 0
            self.save("", True)  # At once, since the broker will not say so again.
        self._repeating = [max(1, cursor[_TRUSTED]), 0]
        self._repeat_until = cursor[_SERIAL]
        self._acknowledged = 0, 0

    def save(self, trouble: str, always: bool = False) -> None:
        if always or self._unsaved >= _SAVE_AFTER:
            self._unsaved = 0
            store(SENT_FILE, bytes(self._cursor) + trouble.encode())

    def send(self) -> "Steps":
        """The next block, after the verdicts in it. Returns whether more may be waiting."""
        cursor = self._cursor
        following = yield from self._block(cursor[_SERIAL], cursor[_START], True)
        if following:
            cursor[_SERIAL], cursor[_START] = following
            cursor[_TOLD] = cursor[_START]
            self._unsaved += 1 if cursor[_START] else _SAVE_AFTER
        return following

    def is_repeating(self) -> bool:
        return bool(self._repeating)

    def repeat(self) -> "Steps":
        """The next block of those that the broker may have lost."""
        following = yield from self._block(self._repeating[0], self._repeating[1], False)
        self._repeating = following if following and following[0] <= self._repeat_until else []
        if self._repeating and following[0] > self._cursor[_TRUSTED]:
            self._cursor[_TRUSTED] = following[0]
            self._unsaved += 1

    def _block(self, serial: int, start: int, is_new: bool) -> "Steps":
        """Returns the segment and start of the next block, or None if this one can still grow."""
        topic, is_closed = "log/%s/%d" % (self.log, serial), serial < self.newest
        if self._opened != serial:
            self._open(serial)
            yield None
        layout = self._layout
        if not layout:
            return (serial + 1, 0) if is_closed else None
        if start:
            data = bytearray(_read(serial, start, _BLOCK_BYTES + layout.longest_frame_bytes()))
            yield None
            size = yield from self._walk(data, start, is_new)
        else:
            size = HEADER_COPIES * (HEADER_BYTES + len(layout.text) + 4)
            data = bytearray(_read(serial, 0, size))
        ends = is_closed and not size
        if ends or not start:
            about = {"format": BLOCK_FORMAT, "machine": os.uname().machine}
            yield from self._broker.publish(topic, json.dumps(dict(about, bytes=start or None)))
        if ends:
            return serial + 1, 0
        if size and self._acknowledged != (serial, start + size):
            yield from self._broker.publish("%s/%d" % (topic, start), data[:size])
            self._acknowledged = serial, start + size
        return (serial, start + size) if is_closed or not start or size >= _BLOCK_BYTES else None

    def _open(self, serial: int) -> None:
        self._layout = None
        try:
            start = _read(serial, 0, HEADER_BYTES)
            header = read_header(_read(serial, 0, HEADER_BYTES + 4 + start[13] + (start[14] << 8)))
            self._first_number, text = header[1], header[3]  # type: ignore[index]
            self._layout = Layout(json.loads(text), text)
            self._layout.description = None  # It takes 1.5 kB, and only a late verdict needs it.
        except (OSError, IndexError, TypeError) as error:
            if getattr(error, "errno", 0) != errno.ENOENT:  # A host may yet make sense of it.
                self._hold(serial)
        self._opened = serial

    def _hold(self, serial: int) -> None:
        cursor = self._cursor
        cursor[_FIRST_HELD] = min(cursor[_FIRST_HELD] or serial, serial)
        cursor[_LAST_HELD] = max(cursor[_LAST_HELD], serial)

    def _walk(self, data: bytearray, start: int, is_new: bool) -> "Steps":
        """Blank what must not leave the unit, and tell each verdict. Returns the block's size."""
        layout, cursor, at = self._layout, self._cursor, 0
        while at < min(len(data), _BLOCK_BYTES):
            yield True
            end, tag, place = layout.intact_end(data, at), data[at], 0
            if not end:  # Damaged bytes may be a position too.
                self._hold(self._opened)
                data[at] = 0
                at += 1
                continue
            if tag & 2:
                place = at + HEAD_BYTES + layout.body_bytes[tag >> 4] + 2 * (tag & 1)
                if not self._broker.position:
                    self._hold(self._opened)
                    data[place : place + 6], place = b"\xff" * 6, 0
                    body_end = end - (2 if tag >> 4 == AMBIENT else 4)
                    data[body_end:end] = layout.checksum(data[at:body_end])
            if is_new and start + at >= cursor[_TOLD]:
                yield from self._tell(data, at, place)
                cursor[_TOLD] = start + end
            at = end
        return at

    def _tell(self, data: "Any", at: int, place: int) -> "Steps":
        cursor, kind, body = self._cursor, data[at] >> 4, at + HEAD_BYTES
        uptime_s = int.from_bytes(data[at + 3 : body], "little")
        if kind == NOTE:
            if data[body] == BOOT:
                cursor[_ZERO_S] = 0
            elif data[body] == TIME:
                cursor[_ZERO_S] = max(
                    0, struct.unpack_from(TIME_NOTE, data, body + 2)[1] - uptime_s
                )
        elif kind != AMBIENT:
            number = restored(read_stamp(data, at)[0], NUMBER_BITS, self._first_number)
            is_late = not self.present or self.present["number"] != number
            facts = _rebuilt(json.loads(self._layout.text), data, body) if is_late else self.present
            message = self.message(facts, is_late)
            message["recording"], message["uptime_s"] = "%s-%d" % (self.log, number), uptime_s
            message["unix_s"] = cursor[_ZERO_S] + uptime_s if cursor[_ZERO_S] else None
            if place:
                north, east = (
                    int.from_bytes(data[i : i + 3], "little") for i in (place, place + 3)
                )
                message["latitude"] = (11 * north - 90_000_000) / 1e6
                message["longitude"] = (22 * east - 180_000_000) / 1e6
            yield None
            yield from self._broker.publish("verdict", json.dumps(message), retain=False)
            self._unsaved += 1

    def message(self, facts: "Any", is_late: bool) -> "Event":
        """A verdict, less what only the unit's own sinks need."""
        message = {"recording": None, "features": None, "unix_s": None, "late": is_late}
        for key in facts:
            if key not in ("event", "number", "logged", "log", "free_heap", "alarms"):
                message[key] = facts[key]
        return message


def last_trouble() -> str:
    """For a host that has stopped the unit."""
    saved = load(SENT_FILE)
    return saved[CURSOR_BYTES:].decode() if saved else CONNECTING


class _Described:
    """As much of a model as `explain` needs, since another may have made the record."""

    def __init__(self, about: "Event") -> None:
        self.CLASSES, self.SENSORS = about["classes"], about["sensors"]
        self.BIN_ENDS, self.PERIOD_US = about["bin_ends"], about["period_us"]
        self.TARGETS = [target[0] for target in about["estimates"]]
        self.TARGET_SCALES = [target[1] for target in about["estimates"]]


def _rebuilt(about: "Event", data: bytearray, at: int) -> "Event":
    model: Any = _Described(about)
    verdict = list(struct.unpack_from(JUDGEMENT, data, at))
    cell, (first, second, first_pct) = verdict[BMU], verdict[BLEND : BLEND + 3]
    verdict[BMU], verdict[BLEND] = NO_CELL, NO_BLEND  # The log has these, but not their tables.
    at, sensors = at + JUDGEMENT_BYTES, len(model.SENSORS)
    faults = [data[at + sensor // 2] >> 4 * (sensor % 2) & 15 for sensor in range(sensors)]
    estimates = struct.unpack_from("<%dH" % len(model.TARGETS), data, at + (sensors + 1) // 2)
    facts = explain(model, verdict, faults, estimates)
    facts["bmu"] = None if cell == NO_CELL else cell
    if first != second:
        facts["mixture"][model.CLASSES[first]] = first_pct / 100
        facts["mixture"][model.CLASSES[second]] = (100 - first_pct) / 100
    return facts


def _read(serial: int, start: int, size: int) -> bytes:
    with open(segment_path(serial), "rb") as file:
        file.seek(start)
        return file.read(size)

"""A segment of the unit's own log, open for reading. Only a unit that publishes loads this."""

import json
import struct

from nidor_fw.log import home, numbered, segment_path
from nidor_fw.log_format import BLEND, HEADER_BYTES, JUDGEMENT, JUDGEMENT_BYTES, Layout, read_header
from nidor_fw.verdict import BMU, NO_BLEND, NO_CELL, explain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from nidor_fw.sinks import Event


class _Described:
    """Takes as much of a model as `explain` reads."""


class Segment:
    def __init__(self, serial: int) -> None:
        self.serial = serial
        self.layout: Any = None  # None if it is missing, or its header is damaged.
        self._file: Any = None

    def open(self, newest: int) -> None:
        """An open file does not show what has been appended since."""
        self.following = self.serial + 1 if self.serial < newest else 0  # 0 while it can grow.
        try:
            self._file = open(segment_path(self.serial), "rb")  # noqa: SIM115
            self.is_there = True
        except OSError:
            self.layout, serials = None, [serial for serial, _ in numbered(home())]
            self.is_there = self.serial in serials
            if self.following:  # Years of them may have been freed.
                self.following = min([newest] + [s for s in serials if s > self.serial])
            return
        if self.layout:
            return
        start: Any = self.read(0, HEADER_BYTES) + bytes(HEADER_BYTES)
        start = self.read(0, HEADER_BYTES + 4 + min(start[13] + (start[14] << 8), 8192))
        if header := read_header(bytes(start)):
            _, self.first_number, _, text = header
            self.layout = Layout(json.loads(text), text)
            self.layout.description = None  # It takes 1.5 kB, and only `verdict` needs it.

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def read(self, start: int, size: int) -> bytearray:
        data = bytearray(size)
        self._file.seek(start)
        data[self._file.readinto(data) :] = b""
        return data

    def verdict(self, data: bytearray, at: int) -> "Event":
        """From the body of a record. The model that made it may have gone."""
        about = json.loads(self.layout.text)
        model: Any = _Described()
        model.CLASSES, model.SENSORS = about["classes"], about["sensors"]
        model.BIN_ENDS, model.PERIOD_US = about["bin_ends"], about["period_us"]
        model.TARGETS = [target[0] for target in about["estimates"]]
        model.TARGET_SCALES = [target[1] for target in about["estimates"]]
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

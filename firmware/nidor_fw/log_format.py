"""The bytes of the field log, for the board that writes them and the host that reads them.

docs/reference/log.md is the specification.
"""

import struct
from binascii import crc32

from nidor_fw.viper import const

MAGIC = b"NIDL"
VERSION = const(2)
HEADER = "<4sBIIH"  # Magic, version, first record number, boot, length of the description.
HEADER_BYTES = const(15)
HEADER_COPIES = const(2)  # One damaged byte must not cost a whole segment.
SEGMENT_BYTES = const(32_724)  # Eight littlefs blocks, less their skip-list pointers.

# A frame holds only the low bits of its counters. The frames before it supply the rest.
NUMBER_BITS = const(11)
BOOT_BITS = const(5)
UPTIME_BITS = const(24)
HEAD_BYTES = const(6)

# Kinds of frame. Neither erased flash nor zeros reads as one.
SHORT = const(0x5)
NOTE = const(0x9)
AMBIENT = const(0xA)
CYCLE = const(0xC)
AMBIENT_S = const(60)  # The air that one ambient record averages.

# Bit i of a frame's first byte announces group i: climate, position, engine, supply.
# A field is (the context's attribute, bytes, lowest value, step).
CONTEXT = (
    (("temperature_cdeg", 1, -4000, 50), ("humidity_cpct", 1, 0, 50)),
    (("latitude_udeg", 3, -90_000_000, 11), ("longitude_udeg", 3, -180_000_000, 22)),
    (("rpm", 1, 0, 32), ("load_pct", 1, 0, 1)),
    (("supply_mv", 1, 0, 125),),
)

# The fields of nidor_fw.verdict up to DRIFT, and then these.
BLEND = const(8)  # Two classes, and the percent of the first; all 0 if it is no blend.
ALARMS = const(11)
LATE_TICKS = const(12)
JUDGEMENT = "<BBHHHBBBBBBBB"
JUDGEMENT_BYTES = const(16)
MAX_ESTIMATES = const(8)

# Alarms are bits.
SENSOR_FAULT = const(1)
DEAD_PUMP = const(2)
NO_DYNAMICS = const(4)
DRIFT = const(8)
UNSETTLED = const(16)
ALARM_NAMES = ("sensor fault", "dead pump", "no dynamics", "recalibrate", "unsettled")
CUT = const(32)  # Beside them in a short cycle: the smell did not last, so it has no whole trace.

# Codes of notes.
BOOT = const(1)
READY = const(2)
HEALTH = const(3)
TIME = const(4)
ERROR = const(5)
STOP = const(6)
PARTS = const(7)
APP = const(8)
# Boot, records that have found no room so far, cause of the reset, and of the boot before:
# seconds since it began (0 after a loss of power) and how long it warmed up if it never finished.
BOOT_NOTE = "<IIBIH"
TIME_NOTE = "<IIB"  # Boot, Unix time, its source.
HOST_TIME = const(3)  # Follows the context's own sources, the clock and GPS.
MAX_NOTE_BYTES = const(160)
RESET_CAUSES = ("power", "reset", "watchdog", "restart", "brown-out")
BROWN_OUT = const(4)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Layout:
    """The sizes and checksums of frames under one description."""

    def __init__(self, description: "dict[str, Any]", text: bytes) -> None:
        sensors = len(description["sensors"])
        judged = JUDGEMENT_BYTES + (sensors + 1) // 2 + 2 * len(description["estimates"])
        self.description = description
        self.text = text
        self.body_bytes = {
            AMBIENT: 2 + 2 * sensors,
            SHORT: judged + 4 * sensors,
            CYCLE: judged + 2 * sensors * (2 + len(description["bin_ends"])),
        }
        # A frame checks out only under the description that it was written with.
        self._seed = crc32(text)
        self._context_bytes = bytes(context_bytes(mask) for mask in range(16))

    def header(self, number: int, boot: int) -> bytes:
        header = struct.pack(HEADER, MAGIC, VERSION, number, boot, len(self.text)) + self.text
        return header + struct.pack("<I", crc32(header))

    def frame(self, tag: int, number: int, boot: int, uptime_s: int, body: bytes) -> bytes:
        stamp = low_bits(number, NUMBER_BITS) << BOOT_BITS | low_bits(boot, BOOT_BITS)
        uptime = low_bits(uptime_s, UPTIME_BITS).to_bytes(3, "little")
        frame = struct.pack("<BH", tag, stamp) + uptime + body
        return frame + self.checksum(frame)

    def frame_bytes(self, tag: int, note_bytes: int = 0) -> int:
        """The size of a frame that starts with `tag`, or 0 if none can."""
        kind = tag >> 4
        body = 2 + note_bytes if kind == NOTE else self.body_bytes.get(kind)
        if body is None:
            return 0
        return HEAD_BYTES + body + self._context_bytes[tag & 15] + _checksum_bytes(tag)

    def longest_frame_bytes(self) -> int:
        return max(self.frame_bytes(CYCLE << 4 | 15), self.frame_bytes(NOTE << 4, MAX_NOTE_BYTES))

    def intact_end(self, data: bytes, start: int) -> int:
        """Where the frame at `start` ends, or 0 if no intact frame starts there."""
        if start + HEAD_BYTES + 2 > len(data):
            return 0
        end = start + self.frame_bytes(data[start], data[start + HEAD_BYTES + 1])
        if not start < end <= len(data):
            return 0
        body_end = end - _checksum_bytes(data[start])
        return end if self.checksum(data[start:body_end]) == data[body_end:end] else 0

    def checksum(self, frame: bytes) -> bytes:
        return struct.pack("<I", crc32(frame, self._seed))[: _checksum_bytes(frame[0])]


def _checksum_bytes(tag: int) -> int:
    return 2 if tag >> 4 == AMBIENT else 4


def describe(model: "Any", unit: str) -> "dict[str, Any]":
    """All that a reader needs to make sense of the records, with no model at hand."""
    return {
        "unit": unit,
        "model": model.HASH,
        "sensors": model.SENSORS,
        "classes": model.CLASSES,
        "classifier": bool(model.STAGES),
        "air_types": model.MAP_OF_LEVELS,
        "estimates": list(zip(model.TARGETS, model.TARGET_SCALES))[:MAX_ESTIMATES],
        "signal": model.SIGNAL,
        "pedestal": model.PEDESTAL,
        "period_us": model.PERIOD_US,
        "baseline_ticks": model.BASELINE_TICKS,
        "bin_ends": model.BIN_ENDS,
        "purge_s": model.PURGE_S,
    }


def low_bits(value: int, bits: int) -> int:
    return value & ((1 << bits) - 1)


def restored(low: int, bits: int, floor: int) -> int:
    """The first value from `floor` up that ends in these low bits."""
    return floor + low_bits(low - floor, bits)


def read_stamp(data: bytes, start: int) -> "tuple[int, int]":
    """The low bits of a frame's record number and boot."""
    stamp = data[start + 1] | data[start + 2] << 8
    return stamp >> BOOT_BITS, low_bits(stamp, BOOT_BITS)


def read_header(data: bytes, start: int = 0) -> "tuple[int, int, int, bytes] | None":
    """The version, first number, boot and description of an intact header at `start`."""
    if len(data) < start + HEADER_BYTES:
        return None
    magic, version, number, boot, length = struct.unpack_from(HEADER, data, start)
    end = start + HEADER_BYTES + length
    if magic != MAGIC or data[end : end + 4] != struct.pack("<I", crc32(data[start:end])):
        return None
    return version, number, boot, data[start + HEADER_BYTES : end]


def alarm_names(alarms: int) -> "list[str]":
    return [name for bit, name in enumerate(ALARM_NAMES) if alarms >> bit & 1]


def pack_faults(faults: "bytes | bytearray") -> bytes:
    """Two sensors a byte, the first in the low half."""
    packed = bytearray((len(faults) + 1) // 2)
    for sensor, fault in enumerate(faults):
        packed[sensor // 2] |= fault << 4 * (sensor % 2)
    return bytes(packed)


def context_bytes(mask: int) -> int:
    groups = (group for bit, group in enumerate(CONTEXT) if mask >> bit & 1)
    return sum(field[1] for group in groups for field in group)


def pack_context(context: object) -> "tuple[int, bytes]":
    """The mask and bytes of the groups that `context` knows anything of."""
    mask, packed = 0, b""
    for bit, group in enumerate(CONTEXT):
        values = [getattr(context, field[0]) for field in group]
        if all(value is None for value in values):
            continue
        mask |= 1 << bit
        for value, (_, size, lowest, step) in zip(values, group):
            steps = absent = (1 << 8 * size) - 1
            if value is not None:
                steps = min(max((value - lowest + step // 2) // step, 0), absent - 1)
            packed += steps.to_bytes(size, "little")
    return mask, packed

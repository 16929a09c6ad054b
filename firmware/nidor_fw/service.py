"""What a host asks of a unit that it has stopped. A running unit spends no RAM on it."""

import json
import struct
from binascii import crc32

from nidor_fw import wire
from nidor_fw.log import (
    BLOCK_BYTES,
    SPACE_NAMES,
    FieldLog,
    exists,
    file_blocks,
    home,
    load,
    segment_path,
    segments,
    space_for,
)
from nidor_fw.log_format import HOST_TIME, TIME, TIME_NOTE
from nidor_fw.sinks.log import last_boot_uptime_s
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CHUNK_BYTES = const(2048)


def send(serial: int, held: int) -> None:
    """Send a segment to a host that holds its first bytes, then the whole one's size and CRC."""
    offset = checksum = 0
    with open(segment_path(serial), "rb") as file:
        while chunk := file.read(
            min(_CHUNK_BYTES, held - offset) if offset < held else _CHUNK_BYTES
        ):
            if offset >= held:
                wire.send("d", struct.pack("<I", offset) + chunk)
            offset += len(chunk)
            checksum = crc32(chunk, checksum)
    wire.send("e", struct.pack("<II", offset, checksum))


def status() -> "dict[str, Any]":
    log = FieldLog()
    sizes = segments()
    freeable = sum(file_blocks(size) for _, size in log.freeable(sizes))
    room = log.room_blocks() + freeable
    # Only a write shows that the flash still takes one.
    failing = room > 0 and exists(home()) and not log.save()
    return {
        "records": log.number,
        "unpulled": log.number - log.state["pulled_records"],
        "unlogged": log.state["unlogged"],
        "boot": log.state["boot"],
        "log_bytes": sum(size for _, size in sizes),
        "free_bytes": max(0, room) * BLOCK_BYTES,
        "space": "failing" if failing else SPACE_NAMES[space_for(room)],
        "log_folder": home(),
        "app_trouble": json.loads(load("app") or b"null"),
    }


def note_host_time(unix_s: int) -> bool:
    """Date the boot that a host has just interrupted. False if the power failed in between."""
    log = FieldLog()
    uptime_s = last_boot_uptime_s(log)
    note = struct.pack(TIME_NOTE, log.state["boot"], unix_s, HOST_TIME)
    return uptime_s is not None and log.note(TIME, uptime_s, note, urgent=True)

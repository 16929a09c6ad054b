"""What a host asks of a unit that it has stopped, or of a running one. It is loaded only then."""

import json
import os
import struct
import sys
from binascii import crc32

import machine

from nidor_fw import wire
from nidor_fw.bench_frames import FACTS, MANIFEST, MANIFEST_END
from nidor_fw.calibration import PATH as CALIBRATION_PATH
from nidor_fw.log import (
    BLOCK_BYTES,
    SPACE_NAMES,
    FieldLog,
    exists,
    file_blocks,
    home,
    load,
    numbered,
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

    from nidor_fw.app import Unit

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
    # Only a write shows that the flash still takes one.
    return describe_log(log, segments(), exists(home()) and not log.save())


def describe_log(log: FieldLog, sizes: "list[tuple[int, int]]", failing: bool) -> "dict[str, Any]":
    room = log.room_blocks() + sum(file_blocks(size) for _, size in log.freeable(sizes))
    return {
        "records": log.number,
        "unpulled": log.number - log.state["pulled_records"],
        "unlogged": log.state["unlogged"],
        "boot": log.state["boot"],
        "log_bytes": sum(size for _, size in sizes),
        "free_bytes": max(0, room) * BLOCK_BYTES,
        "space": "failing" if failing and room > 0 else SPACE_NAMES[space_for(room)],
        "log_folder": home(),
        "app_trouble": json.loads(load("app") or b"null"),
    }


def note_host_time(unix_s: int) -> bool:
    """Date the boot that a host has just interrupted. False if the power failed in between."""
    log = FieldLog()
    uptime_s = last_boot_uptime_s(log)
    note = struct.pack(TIME_NOTE, log.state["boot"], unix_s, HOST_TIME)
    return uptime_s is not None and log.note(TIME, uptime_s, note, urgent=True)


def describe(unit: "Unit", standing: "list[str]", with_log: bool) -> None:
    """A running unit's account of itself. The log's room is slow to find."""
    model, about = unit.model, sys.implementation
    # The hashes that end the manifest would keep the port busy for a third of a second.
    with open(sys.path[0] + "/manifest.json", "rb") as file:
        last = b""
        while chunk := file.read(128):
            wire.send(MANIFEST, chunk)
            if MANIFEST_END.encode() in last + chunk:
                break
            last = chunk
    name = os.uname().machine
    facts: dict[str, Any] = {
        "device": (
            name,
            about.version[:3],
            getattr(about, "_mpy", 0),
            machine.unique_id().hex(),
        ),
        "rig": (model.SENSORS, model.SIGNAL, model.PEDESTAL, model.PERIOD_US),
        "purges": bool(unit.loop.has_valve and model.BASELINE_TICKS),
        "events": standing,
        "app": "nidor_app" in sys.modules,
    }
    if with_log:
        log, failing = unit.log.state()
        facts["log"] = describe_log(log, numbered(home()), failing)
        facts["radio"] = hasattr(sys.modules["nidor_board"], "_mqtt")
        facts["state"] = _first_line("/nidor/state.json")
        facts["calibrated_for"] = _first_line(CALIBRATION_PATH).get("model")
    wire.send(FACTS, json.dumps(facts).encode())


def _first_line(path: str) -> "dict[str, Any]":
    try:
        with open(path) as file:
            return dict(json.loads(file.readline()))
    except (OSError, ValueError, TypeError):
        return {}

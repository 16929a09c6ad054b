"""Copying a unit's log to the host: only what is new, checked, and safe to interrupt."""

import gzip
import struct
from binascii import crc32
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nidor import progress
from nidor.core.errors import NidorError
from nidor.device.errors import DamagedFrame
from nidor.device.link import Link
from nidor.field.segments import find_header
from nidor.field.store import FieldStore
from nidor_codegen import layout, model_copy
from nidor_codegen.model import parse_model

RESTART_AFTER_S = 120  # If the cable is pulled, the unit goes back to work by itself.
MAX_FRUITLESS_TRIES = 5
_LISTING = "(FieldLog().state,segments())"


@dataclass(frozen=True)
class Pulled:
    unit: str
    log: str
    log_bytes: int  # Of the log that the store did not have.
    wire_bytes: int  # Both ways, to copy them.
    unlogged: int  # Records that the unit has ever had no room for.
    clock_set: bool


def pull(store: FieldStore, port: str | None = None, release: bool = True) -> Pulled:
    """With `release`, the unit may reuse the space of what the store now holds."""
    with Link(port, RESTART_AFTER_S) as link:
        link.require_bundle()
        clock_set = link.start_service()
        _fetch_model(link, store)
        before = link.wire_bytes
        state, segments = link.evaluate(_LISTING)
        unit, log = link.device.unit_id, f"{state['log']:08x}"
        log_bytes = _fetch_segments(link, store, state, segments)
        if release and segments:
            # The newest segment is still growing, so it is never released.
            link.run(f"FieldLog().mark_pulled({segments[-1][0]})", timeout_s=60)
        wire_bytes = link.wire_bytes - before
    return Pulled(unit, log, log_bytes, wire_bytes, state["unlogged"], clock_set)


def _fetch_model(link: Link, store: FieldStore) -> None:
    """Keep the unit's model, which retraining starts from and compares with."""
    manifest = link.manifest()

    def read(name: str) -> bytes:
        content = link.read_file(f"{layout.slot_folder(link.require_bundle())}/{name}")
        if layout.digest(content) != manifest["files"][name]:
            raise NidorError(
                f"The unit's {name} is damaged.", "Run `nidor flash`, which keeps the log."
            )
        return gzip.decompress(content) if name.endswith(".gz") else content

    digest = manifest["model"]
    store.note(simulated=store.simulated or "simulated" in link.device.machine)
    if digest and not store.model_path(digest).exists():
        if model_copy.REST in manifest["files"]:
            content = model_copy.whole_of(read(model_copy.REST), read(model_copy.TABLES)).encode()
        else:
            content = read(model_copy.WHOLE)
        store.keep_model(parse_model(content, "The unit's model"))
    store.note(deployed=digest)


def _fetch_segments(
    link: Link, store: FieldStore, state: dict[str, Any], segments: list[list[int]]
) -> int:
    wanted = []
    for serial, size in segments:
        path = store.segment_path(link.device.unit_id, f"{state['log']:08x}", serial)
        held = path.stat().st_size if path.exists() else 0
        # What is about to be released is checked again, even if it was copied before.
        if held != size or serial >= state["pulled"]:
            wanted.append((serial, path, max(0, size - held)))
    with progress.task("Pulling the log", sum(missing for *_, missing in wanted)) as advance:
        return sum(_fetch_segment(link, store, s, path, advance) for s, path, _ in wanted)


def _fetch_segment(
    link: Link, store: FieldStore, serial: int, path: Path, advance: progress.Advance
) -> int:
    """Bring the store's copy up to the unit's. Returns the bytes that were copied."""
    data = bytearray(path.read_bytes() if path.exists() else b"")
    copied = fruitless = 0
    try:
        while fruitless < MAX_FRUITLESS_TRIES:
            before = len(data)
            whole = _receive(link, serial, data, advance)
            copied += len(data) - before
            fruitless = 0 if len(data) > before else fruitless + 1
            if whole == (len(data), crc32(data)):
                find_header(bytes(data))  # Refuses a newer format before it can be released.
                return copied
            if whole and whole[0] <= len(data):  # One of the two copies has changed since.
                data.clear()
    finally:
        store.keep(path, bytes(data))
    raise DamagedFrame(
        f"The log keeps arriving damaged from {link.port}. What came intact is kept.",
        "Try again, with a shorter cable if it recurs.",
    )


def _receive(
    link: Link, serial: int, data: bytearray, advance: progress.Advance
) -> tuple[int, ...] | None:
    """Extend `data`. Returns the segment's size and checksum, unless a frame went missing."""
    whole = None
    for kind, payload in link.frames(f"send({serial},{len(data)})", skip_damaged=True):
        if kind == "e":
            whole = struct.unpack("<II", payload)
        elif struct.unpack_from("<I", payload)[0] == len(data):
            data += payload[4:]
            advance(len(payload) - 4)
        else:
            return None
    return whole

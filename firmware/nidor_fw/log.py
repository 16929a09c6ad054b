"""The field log on the board: append-only segments that survive any loss of power.

littlefs makes each append whole or absent. Nothing is ever rewritten, and a segment is removed
only after a host or a broker has confirmed that it holds a copy. Any other file is left alone.
"""

import json
import os
import struct
from binascii import crc32

from nidor_fw.log_format import (
    HEADER,
    HEADER_BYTES,
    HEADER_COPIES,
    MAGIC,
    NOTE,
    NUMBER_BITS,
    SEGMENT_BYTES,
    VERSION,
    Layout,
    read_header,
    read_stamp,
    restored,
)
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOME = "/log"
BUNDLES = "/nidor"
OTHER_HOME = "/nidor/log"  # For a board where the first name is taken.
SENT_FILE = const("sent")  # How far nidor_fw/outbox.py has come.
SENT_FORMAT = const(1)
BLOCK_BYTES = const(4096)
INLINE_BYTES = const(128)  # A file this small lives in its folder's own blocks.
SLACK_BLOCKS = const(6)  # For littlefs's copies on write, and for a calibration.
LOW_BLOCKS = const(6)  # With less room than this, records are shortened.
OK = const(0)
LOW = const(1)
FULL = const(2)
SPACE_NAMES = ("ok", "low", "full")

_FOLDER = const(0x4000)
_home = ""


class FieldLog:
    """Opening reads only. `begin` starts a boot, after which records can be appended."""

    def __init__(self) -> None:
        self.state = {"log": 0, "boot": 0, "unlogged": 0, "pulled": 0, "pulled_records": 0}
        self.state.update(json.loads(load("state") or b"{}"))
        self.number = 0  # Of the next record. Notes are not numbered.
        self.space = OK
        self.keeping = True  # Whether the last frame was committed.
        self.layout: "Layout | None" = None  # Of the newest segment, if that can be added to.
        self.serial = self.state["pulled"]  # Of the newest segment.
        self._first = 0
        self._bytes = 0
        self._unmeasured_bytes = 0
        self._reserve_blocks = SLACK_BLOCKS + _spare_slot_blocks()
        for serial, size in reversed(numbered(home())):
            if _is_segment(home(), serial):
                self.serial = max(self.serial, serial)
                if self._resume(serial, size):
                    break
        else:
            self.number += self.state["pulled_records"]

    def begin(self, description: "dict[str, Any]") -> None:
        """Count a boot, and log from now on under `description`."""
        if not exists(home()):
            os.mkdir(home())
        # A unit whose flash was erased counts from zero again, so each log has its own name.
        self.state["log"] = self.state["log"] or crc32(os.urandom(8) + description["unit"].encode())
        description["log"] = "%08x" % self.state["log"]
        self.state["boot"] += 1
        self.make_room()
        self.save()
        text = json.dumps(description, separators=(",", ":"))
        self.write_under(Layout(json.loads(text), text.encode()))

    def write_under(self, layout: Layout) -> None:
        """Another description than the newest segment's starts a new segment."""
        if not self.layout or self.layout.description != layout.description:
            self.layout = layout
            self._bytes = 0

    def append(self, tag: int, uptime_s: int, body: bytes, urgent: bool = False) -> bool:
        """Commit one frame, or count it as unlogged. An urgent one may use the slack."""
        is_record = tag >> 4 != NOTE
        self.keeping = False
        if self.layout and (urgent or self.space != FULL):
            frame = self.layout.frame(tag, self.number, self.state["boot"], uptime_s, body)
            if self._write(self.layout, frame):
                self.number += is_record
                self.keeping = True
                return True
        if is_record:
            self.save(unlogged=self.state["unlogged"] + 1)
        return False

    def note(self, code: int, uptime_s: int, payload: bytes = b"", urgent: bool = False) -> bool:
        return self.append(NOTE << 4, uptime_s, bytes((code, len(payload))) + payload, urgent)

    def mark_pulled(self, serial: int) -> None:
        """A host holds every record so far. The segments before `serial` may be freed."""
        self.state.update({"pulled": serial, "pulled_records": self.number})
        self.make_room()
        self.save()

    def save(self, **changes: int) -> bool:
        self.state.update(changes)
        return store("state", json.dumps(self.state, separators=(",", ":")).encode())

    def make_room(self, extra_bytes: int = 0) -> None:
        """Set `space`, freeing what may be freed, oldest first, for as long as it is low.

        An update may ask for `extra_bytes` more.
        """
        self._unmeasured_bytes = 0
        room = self.room_blocks()
        low = LOW_BLOCKS + file_blocks(extra_bytes)
        if room <= low:
            for serial, _ in self.freeable(numbered(home())):
                if room > low:
                    break
                if _is_segment(home(), serial):
                    os.remove(segment_path(serial))
                    room = self.room_blocks()
        self.space = space_for(room)

    def freeable(self, sizes: "list[tuple[int, int]]") -> "list[tuple[int, int]]":
        """Those that a host has pulled, or that a broker has been sent with nothing held back."""
        version, log, first, last, sent = struct.unpack_from("<5I", load(SENT_FILE) + bytes(20))
        sent *= version == SENT_FORMAT and log == self.state["log"]
        pulled = self.state["pulled"]
        return [s for s in sizes if s[0] < pulled or (s[0] < sent and not first <= s[0] <= last)]

    def room_blocks(self) -> int:
        return os.statvfs("/")[4] - self._reserve_blocks

    def _write(self, layout: Layout, frame: bytes) -> bool:
        has_numbers = self.number - self._first < (1 << NUMBER_BITS) - 1
        if self._bytes and self._bytes + len(frame) <= SEGMENT_BYTES and has_numbers:
            serial, first, size = self.serial, self._first, self._bytes
        else:
            serial, first, size = self.serial + 1, self.number, 0
            while exists(segment_path(serial)) and (serial, 0) not in numbered(home()):
                serial += 1
            frame = layout.header(first, self.state["boot"]) * HEADER_COPIES + frame
        if not _commit(segment_path(serial), "ab", frame):
            self.make_room()
            return False
        self.serial, self._first, self._bytes = serial, first, size + len(frame)
        # Measuring the free space walks the whole filesystem, so it is not done every time.
        self._unmeasured_bytes += len(frame)
        if not size or self._unmeasured_bytes >= BLOCK_BYTES // 2:
            self.make_room()
        return True

    def _resume(self, serial: int, size: int) -> bool:
        """Take up the count where a segment ends. False if the segment says nothing of it."""
        with open(segment_path(serial), "rb") as file:
            start = file.read(HEADER_BYTES)
            length = struct.unpack(HEADER, start)[4] if len(start) == HEADER_BYTES else 0
            header = read_header(start + file.read(min(length, BLOCK_BYTES * 4) + 4))
            # After damage, skip every number that the segment may have used.
            self.number += 1 << NUMBER_BITS
            if not header:
                return False
            version, first, _, text = header
            self.number += first
            if version > VERSION or serial != self.serial:
                return True
            layout = Layout(json.loads(text), text)
            file.seek(max(0, size - layout.longest_frame_bytes()))
            tail = file.read()
        for at in range(len(tail)):
            if layout.intact_end(tail, at) == len(tail):
                self.number = restored(read_stamp(tail, at)[0], NUMBER_BITS, first)
                self.number += tail[at] >> 4 != NOTE
                self.layout, self._first, self._bytes = layout, first, size
        return True


def space_for(room_blocks: int) -> int:
    return FULL if room_blocks <= 0 else LOW if room_blocks <= LOW_BLOCKS else OK


def file_blocks(size: int) -> int:
    """The blocks of a file, which also hold littlefs's skip list: see its lfs_ctz_index."""
    if size <= BLOCK_BYTES:
        return int(size > INLINE_BYTES)
    room = BLOCK_BYTES - 8
    pointers = bin((size - 1) // room - 1).count("1") + 2
    return 1 + (size - 1 - 4 * pointers) // room


def home() -> str:
    """The log's folder, which may not exist yet."""
    global _home
    if not _home:
        _home = HOME if not exists(OTHER_HOME) and _is_free(HOME) else OTHER_HOME
    return _home


def _is_free(folder: str) -> bool:
    """Whether it is absent, empty or the log's own."""
    if not exists(folder):
        return True
    # A power cut in the very first boot may have left only the scratch file.
    others = [entry for entry in _entries(folder) if entry[0] != "new" or entry[3]]
    if os.stat(folder)[0] & _FOLDER and not others:
        return True
    for name in ("/state", "/new"):
        start = _start_of(folder + name, 2 * INLINE_BYTES)
        if b'"boot":' in start and b'"log":' in start:
            return True
    return any(_is_segment(folder, serial) for serial, _ in numbered(folder))


def segment_path(serial: int) -> str:
    return "%s/%06d.log" % (home(), serial)


def segments() -> "list[tuple[int, int]]":
    """The serial number and size of each segment, oldest first.

    A power cut can leave a new file empty. That is no segment until it is written again.
    """
    return [each for each in numbered(home()) if _is_segment(home(), each[0])]


def numbered(folder: str) -> "list[tuple[int, int]]":
    """The files with a segment's name. Opening one is slow, so that is left to the caller."""
    found = []
    try:
        for entry in os.ilistdir(folder):  # One at a time, since a full log's would take 4 kB.
            stem = entry[0][:-4]
            if stem.isdigit() and entry[1] != _FOLDER and entry[0] == "%06d.log" % int(stem):
                found.append((int(stem), entry[3]))  # type: ignore[misc]
    except OSError:
        pass
    return sorted(found)


def _is_segment(folder: str, serial: int) -> bool:
    """By its mark, in either copy of its header."""
    path = "%s/%06d.log" % (folder, serial)
    if _start_of(path, 4) == MAGIC:
        return True
    block = _start_of(path, BLOCK_BYTES)
    return any(MAGIC + bytes((version + 1,)) in block for version in range(VERSION))


def _start_of(path: str, size: int) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError:
        return b""


def exists(path: str) -> bool:
    try:
        return bool(os.stat(path))
    except OSError:
        return False


def load(name: str) -> bytes:
    """A small file kept beside the segments; empty if there is none."""
    return _start_of(home() + "/" + name, -1)


def store(name: str, content: bytes) -> bool:
    # Written in place, a Ctrl-C between opening and writing would leave the file empty.
    scratch = home() + "/new"
    written = _commit(scratch, "wb", content)
    if written:
        os.rename(scratch, home() + "/" + name)
    return written


def _commit(path: str, mode: str, content: bytes) -> bool:
    """Write whole or not at all. False if the flash is full or failing."""
    try:
        with open(path, mode) as file:
            file.write(content)
    except OSError:
        return False
    return True


def _entries(folder: str) -> "list[Any]":
    try:
        return list(os.ilistdir(folder))
    except OSError:
        return []


def _blocks_under(folder: str) -> int:
    entries = _entries(folder)
    return 2 * bool(entries) + sum(
        _blocks_under(folder + "/" + entry[0]) if entry[1] == _FOLDER else file_blocks(entry[3])
        for entry in entries
    )


def _spare_slot_blocks() -> int:
    """What an update as large as the installed bundle needs, beyond what the spare slot holds."""
    return abs(_blocks_under(BUNDLES + "/a") - _blocks_under(BUNDLES + "/b"))

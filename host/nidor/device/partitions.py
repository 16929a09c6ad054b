"""ESP-IDF's partition table, and where MicroPython keeps its files by it."""

import hashlib
import struct
from collections.abc import Sequence
from typing import NamedTuple

TABLE = 0x8000
TABLE_BYTES = 0xC00
BLOCK = 4096
_ENTRY = struct.Struct("<2sBBII16sI")
_MAGIC, _CHECKSUM_MAGIC = b"\xaa\x50", b"\xeb\xeb"
_DATA, _FAT = 1, 0x81
_UNWRITTEN = 0xFFFFFFFF
_FILESYSTEM_LABELS = ("vfs", "ffat")  # In the order that MicroPython's flashbdev.py tries them.


class Partition(NamedTuple):
    kind: int
    subtype: int
    start: int
    size: int
    label: str
    flags: int = 0

    @property
    def end(self) -> int:
        return self.start + self.size

    @property
    def holds_files(self) -> bool:
        return self.kind == _DATA and self.label in _FILESYSTEM_LABELS


def for_files(start: int, size: int) -> Partition:
    return Partition(_DATA, _FAT, start, size, _FILESYSTEM_LABELS[0])


def parse(table: bytes) -> list[Partition]:
    """Empty if this is no table."""
    partitions = []
    for at in range(0, min(len(table), TABLE_BYTES) - _ENTRY.size + 1, _ENTRY.size):
        magic, kind, subtype, start, size, name, flags = _ENTRY.unpack_from(table, at)
        if magic != _MAGIC:
            break
        label = name.partition(b"\0")[0].decode("latin-1")
        partitions.append(Partition(kind, subtype, start, size, label, flags))
    return partitions


def pack(partitions: Sequence[Partition]) -> bytes:
    entries = b"".join(
        _ENTRY.pack(_MAGIC, *each[:4], each.label.encode("latin-1"), each.flags)
        for each in partitions
    )
    digest = hashlib.md5(entries, usedforsecurity=False).digest()
    return (entries + _CHECKSUM_MAGIC.ljust(16, b"\xff") + digest).ljust(TABLE_BYTES, b"\xff")


def filesystem(partitions: Sequence[Partition], flash_bytes: int) -> Partition:
    """The table's own, or else the rest of the flash, which MicroPython takes from 1.26 on."""
    if listed := [each for each in partitions if each.holds_files]:
        return min(listed, key=lambda each: _FILESYSTEM_LABELS.index(each.label))
    start = max(each.end for each in partitions)
    return for_files(start, flash_bytes - start)


def formatted_bytes(first_blocks: bytes) -> int | None:
    """The size that a filesystem was made with; 0 if it does not say, and None if there is none.

    littlefs has its superblock in either of two blocks, and refuses to mount at any other size.
    """
    for at in (0, BLOCK):
        if first_blocks[at + 8 : at + 16] == b"littlefs":
            block_bytes, blocks = struct.unpack_from("<II", first_blocks, at + 24)
            if block_bytes == BLOCK and blocks != _UNWRITTEN:  # A power cut may have torn one.
                return int(block_bytes * blocks)
    return 0 if first_blocks[510:512] == b"\x55\xaa" else None  # FAT.

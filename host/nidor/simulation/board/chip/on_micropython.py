# mypy: disable-error-code="attr-defined"
"""The chip's foundations on unix MicroPython: pipes, littlefs, the heap and the module table."""

import gc
import io
import os
import select
import sys
import time

import ffi
import micropython
import vfs

from . import reserve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HOST_ONLY = ("ffi", "socket", "usocket", "ssl", "tls", "termios", "btree", "_thread")
_MOST_NAMES = 2000
_NAMES_A_BATCH = 100
_POOL_BYTES = 10_000
_CHIP_FOLDER = __file__.rsplit("/", 1)[0]

real_us = time.ticks_us  # It wraps after 146,000 years here.
write = sys.stdout.buffer.write
open_file = open
compiled = compile
_exit = ffi.open(None).func("v", "_exit", "i")
_stdin: "Any" = sys.stdin.buffer
_poller = select.poll()
_poller.register(_stdin, select.POLLIN)
_ballast: list[Any] = []


def die() -> None:
    """End at once: a normal exit would close, and so commit, the firmware's open files."""
    _exit(0)


def readable(timeout_ms: int) -> bool:
    for _ in _poller.ipoll(timeout_ms):
        return True
    return False


def read_into(buffer: "Any", size: int) -> None:
    if size and _stdin.readinto(buffer, size) != size:
        die()


def open_image(path: str) -> "Any":
    return open(path, "r+b")


def mount(device: "Any") -> "dict[str, Any]":
    """Swap the host's files for the flash, and return the modules that can reach it."""
    vfs.umount("/")
    vfs.mount(vfs.VfsLfs2(device), "/")
    os.chdir("/")
    sys.path[:] = ["", ".frozen", "/lib"]
    return {"os": os, "sys": sys, "vfs": vfs, "micropython": micropython}


def install(modules: "dict[str, Any]") -> "dict[str, Any]":
    """Make `modules` the ones that firmware imports, and return a script's globals."""
    for name in _HOST_ONLY:
        sys.modules[name] = None  # type: ignore[assignment]
    for name, module in modules.items():
        sys.modules[name] = sys.modules["u" + name] = module
    return {"__name__": "__main__"}


def limit_heap(free_bytes: int) -> None:
    """Leave the firmware just the room that was set aside, whatever the simulator itself uses."""
    global _ballast
    _make_room_for_names()
    words = 4096
    while words:
        try:
            piece: list[Any] = [None] * words
            piece[0], _ballast = _ballast, piece
        except MemoryError:
            words //= 2
    for piece in reserve.pieces:
        piece.clear()  # Frees at once, where a stale pointer could keep a dropped list alive.
    gc.collect()


def _make_room_for_names() -> None:
    """Each pool of interned names is twice the last, so the simulator's would cost the firmware."""
    for batch in range(_MOST_NAMES // _NAMES_A_BATCH):
        gc.collect()
        before = gc.mem_alloc()
        for number in range(_NAMES_A_BATCH):
            hasattr(gc, "n%d_%d" % (batch, number))
        gc.collect()
        if gc.mem_alloc() - before > _POOL_BYTES:
            return


def unlock_heap() -> int:
    """Undo every lock that the firmware holds, and return how many there were."""
    micropython.heap_lock()
    depth = micropython.heap_unlock()
    for _ in range(depth):
        micropython.heap_unlock()
    return depth


def lock_heap(depth: int) -> None:
    for _ in range(depth):
        micropython.heap_lock()


def describe(error: BaseException) -> str:
    text = io.StringIO()
    sys.print_exception(error, text)
    return "\n".join(line for line in text.getvalue().split("\n") if _CHIP_FOLDER not in line)

"""MicroPython's `os` and `open` for CPython, over littlefs on the simulated flash."""

import errno
import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import or_
from typing import Any, Self

from littlefs import LittleFS, LittleFSError, UserContext, lfs

from .geometry import BLOCK_BYTES, BLOCKS, GEOMETRY

_FOLDER, _FILE = 0x4000, 0x8000
_ERASE = 6
_MODES = {"r": "rdonly", "w": "wronly creat trunc", "a": "wronly creat append", "+": "rdwr"}


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except LittleFSError as error:
        raise OSError(-error.code, errno.errorcode.get(-error.code, "")) from None


def _flags(mode: str) -> lfs.LFSFileFlag:
    """The binding reads a mode itself, but does not create a file that is opened to append."""
    names = " ".join(_MODES.get(letter, "") for letter in mode).split()
    return reduce(or_, (lfs.LFSFileFlag[name] for name in names))


class _Device(UserContext):
    def __init__(self, flash: Any) -> None:
        self._flash = flash

    def read(self, cfg: Any, block: int, off: int, size: int) -> bytearray:
        data = bytearray(size)
        self._flash.readblocks(block, data, off)
        return data

    def prog(self, cfg: Any, block: int, off: int, data: bytes) -> int:
        self._flash.writeblocks(block, data, off)
        return 0

    def erase(self, cfg: Any, block: int) -> int:
        return self._flash.ioctl(_ERASE, block)


class _File:
    # littlefs keeps pointers to open files, so one that firmware forgets must not be freed.
    _open: "set[_File]" = set()  # noqa: RUF012

    def __init__(self, volume: Any, path: str, mode: str) -> None:
        self._volume, self._text = volume, "b" not in mode
        self._handle = lfs.file_open(volume, path, _flags(mode))
        self._open.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @_as_os_error()
    def read(self, size: int = -1) -> Any:
        left = max(0, lfs.file_size(self._volume, self._handle) - self.tell())
        data = lfs.file_read(self._volume, self._handle, left if size < 0 else min(size, left))
        return data.decode() if self._text else data

    def readline(self) -> Any:
        start = self.tell()
        line = b"".join(lfs.file_read(self._volume, self._handle, 1 << 16).partition(b"\n")[:2])
        self.seek(start + len(line))
        return line.decode() if self._text else line

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        data = self.read(len(view))
        view[: len(data)] = data
        return len(data)

    @_as_os_error()
    def write(self, data: Any) -> int:
        data = data.encode() if isinstance(data, str) else bytes(data)
        return lfs.file_write(self._volume, self._handle, data)

    @_as_os_error()
    def seek(self, offset: int, whence: int = 0) -> int:
        return lfs.file_seek(self._volume, self._handle, offset, whence)

    def tell(self) -> int:
        return lfs.file_tell(self._volume, self._handle)

    @_as_os_error()
    def flush(self) -> None:
        lfs.file_sync(self._volume, self._handle)

    @_as_os_error()
    def close(self) -> None:
        if self in self._open:
            self._open.remove(self)
            lfs.file_close(self._volume, self._handle)


class Files:
    urandom = staticmethod(os.urandom)

    def __init__(self) -> None:
        self._folder = "/"

    def mount(self, flash: Any) -> None:
        self._littlefs = LittleFS(_Device(flash), mount=False, **GEOMETRY)
        self._littlefs.mount()
        self._volume = self._littlefs.fs

    def _whole(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._folder, path))

    @_as_os_error()
    def open(self, path: str, mode: str = "r") -> _File:
        return _File(self._volume, self._whole(path), mode)

    def getcwd(self) -> str:
        return self._folder

    def chdir(self, path: str) -> None:
        self.stat(path)
        self._folder = self._whole(path)

    @_as_os_error()
    def stat(self, path: str) -> tuple[int, ...]:
        entry = lfs.stat(self._volume, self._whole(path))
        return (_kind(entry), 0, 0, 0, 0, 0, entry.size, 0, 0, 0)

    def statvfs(self, path: str) -> tuple[int, ...]:
        free = BLOCKS - self._littlefs.used_block_count
        return (BLOCK_BYTES, BLOCK_BYTES, BLOCKS, free, free, 0, 0, 0, 0, 255)

    @_as_os_error()
    def ilistdir(self, path: str = "") -> Iterator[tuple[str, int, int, int]]:
        entries = self._littlefs.scandir(self._whole(path))
        return iter([(entry.name, _kind(entry), 0, entry.size) for entry in entries])

    def listdir(self, path: str = "") -> list[str]:
        return [entry[0] for entry in self.ilistdir(path)]

    @_as_os_error()
    def mkdir(self, path: str) -> None:
        lfs.mkdir(self._volume, self._whole(path))

    @_as_os_error()
    def remove(self, path: str) -> None:
        lfs.remove(self._volume, self._whole(path))

    rmdir = remove

    @_as_os_error()
    def rename(self, old: str, new: str) -> None:
        lfs.rename(self._volume, self._whole(old), self._whole(new))


def _kind(entry: lfs.LFSStat) -> int:
    return _FOLDER if entry.type == lfs.LFSStat.TYPE_DIR else _FILE

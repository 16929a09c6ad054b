"""The board's half of an update. A host sends it to a board that lacks this very one."""

import hashlib
import io
import json
import os
from array import array
from binascii import hexlify

import deflate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Beside the file that it replaces. If the power fails in a rename from one folder to another,
# littlefs can hide other files of the first folder until its next write.
INCOMING = ".nidor-new"
MANIFEST = "manifest.json"
RUN_WORDS = 32
MIDDLE = 0x8000
_FOLDER = 0x4000
_block = bytearray(1024)


def _pour(path: str, take: "Callable[[memoryview], object]") -> None:
    # No generator, which an error would leave open: littlefs keeps a pointer to each open file.
    with open(path, "rb") as file:
        while size := file.readinto(_block):
            take(memoryview(_block)[:size])


def digest(path: str) -> "str | None":
    sha = hashlib.sha256()
    try:
        _pour(path, sha.update)
    except OSError:
        return None
    return hexlify(sha.digest()[:8]).decode()


def _make_folders(path: str) -> None:
    at = 0
    while (at := path.find("/", at + 1)) > 0:
        try:
            os.stat(path[:at])
        except OSError:
            os.mkdir(path[:at])


def _summed(piece: bytes, count: int) -> bytes:
    """`count` 16-bit words, from their differences. nidor/device/upload.py gives the form."""
    words, low = array("H", bytes(2 * count)), (count + RUN_WORDS - 1) // RUN_WORDS
    for at in range(count):
        code, back = piece[low + at] | piece[low + count + at] << 8, piece[at // RUN_WORDS]
        like = words[at - back] if 0 < back <= at else MIDDLE
        words[at] = like + (code >> 1 ^ -(code & 1)) & 0xFFFF
    return bytes(words)


def receive(path: str, packed: bytes, words: int, at: int) -> None:
    """Add a deflated piece to what will become `path`: its bytes, or so many `words`."""
    piece = deflate.DeflateIO(io.BytesIO(packed), deflate.ZLIB).read()
    if words:
        piece = _summed(piece, words)
    _make_folders(path)
    with open(path + INCOMING, "ab" if at else "wb") as file:
        file.write(piece)


def keep(path: str, expected: str) -> None:
    """Replace `path` in one step with what was received, if that reads back whole."""
    if digest(path + INCOMING) != expected:
        raise ValueError("a damaged upload")
    os.rename(path + INCOMING, path)


def _copy(source: str, target: str) -> None:
    _make_folders(target)
    with open(target, "wb") as file:
        _pour(source, file.write)


def copy(source: str, target: str) -> None:
    """Make `target` appear whole, or not at all."""
    _copy(source, target + INCOMING)
    keep(target, digest(source) or "")


def _listed(folder: str) -> "dict[str, str | None]":
    with open(folder + "/" + MANIFEST) as file:
        return json.load(file)["files"]


def stale(folder: str) -> "list[str]":
    """The files of a slot that differ from its manifest."""
    return [name for name, sha in _listed(folder).items() if digest(folder + "/" + name) != sha]


def prune(folder: str, within: str, wanted: "dict[str, str | None]") -> None:
    """Remove every file that is not wanted as it is, and folders that become empty."""
    for entry in list(os.ilistdir(folder + "/" + within)):
        name = within + entry[0]
        if entry[1] == _FOLDER:
            prune(folder, name + "/", wanted)
            if not os.listdir(folder + "/" + name):
                os.rmdir(folder + "/" + name)
        elif digest(folder + "/" + name) != wanted.get(name):
            os.remove(folder + "/" + name)


def prepare(folder: str, other: str) -> None:
    """Bring a slot as near to its manifest as the other slot's files allow."""
    wanted = _listed(folder)
    wanted[MANIFEST] = digest(folder + "/" + MANIFEST)
    prune(folder, "", wanted)
    for name in stale(folder):
        if digest(other + "/" + name) == wanted[name]:
            _copy(other + "/" + name, folder + "/" + name)

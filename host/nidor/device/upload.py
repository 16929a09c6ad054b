"""Putting files and code on a board in few bytes. Its other half is nidor_fw/update.py."""

import ast
import re
import zlib
from contextlib import suppress

from nidor import progress
from nidor.device.errors import BoardError, FilesystemFull
from nidor.device.link import Link
from nidor_codegen import layout
from nidor_codegen.firmware import board_text

# The board holds a piece several times over: as source, packed, as a window and inflated.
WINDOW_BITS = 13
PIECE_BYTES = 1 << WINDOW_BITS
ATTEMPTS = 3
_RUN_WORDS, _MIDDLE = 32, 0x8000  # As in nidor_fw/update.py, which only a board can import.
_FARTHEST = 127
# Erasing a block of flash takes up to half a second, and a bundle has dozens.
PIECE_TIMEOUT_S = 30
SLOT_TIMEOUT_S = 80
_NO_SPACE = re.compile(r"OSError: (\[Errno )?28\b")
# What the REPL or the lexer would act on. MicroPython takes any other byte of a literal as it is.
_SPECIAL = re.compile(rb"([\0-\4\n\r'\\])(?=([0-7]?))")


def _escaped(match: re.Match[bytes]) -> bytes:
    byte, digit = match.groups()
    if byte[0] <= 4:
        return (b"\\%03o" if digit else b"\\%o") % byte[0]
    return b"\\" + byte.replace(b"\n", b"n").replace(b"\r", b"r")


def _packed(*parts: bytes) -> str:
    """A literal of the parts deflated, each with codes of its own."""
    packer = zlib.compressobj(9, wbits=WINDOW_BITS)
    blocks = [packer.compress(part) + packer.flush(zlib.Z_BLOCK) for part in parts]
    literal = b"b'%s'" % _SPECIAL.sub(_escaped, b"".join(blocks) + packer.flush())
    return literal.decode("ascii", "surrogateescape")


def _differences(piece: bytes) -> tuple[bytes, bytes, bytes]:
    """A model's tables are 16-bit words, each much like the one before it or a row before.

    For each run of words: how far back that is, or 0 for none. Then the low and the high bytes of
    each difference, whose sign is its lowest bit.
    """
    import numpy as np  # Slow, and `nidor status` uploads nothing.

    words = np.frombuffer(piece, "<u2")
    padded = np.concatenate([np.full(_FARTHEST, _MIDDLE, np.uint16), words])
    likes = np.lib.stride_tricks.sliding_window_view(padded, len(words))[::-1].copy()
    likes[0] = _MIDDLE
    gaps = (words - likes).view(np.int16)
    codes, places = (gaps << 1 ^ gaps >> 15).view(np.uint16), np.arange(len(words))
    bits = np.add.reduceat(np.log2(codes + np.float32(1.5)), places[::_RUN_WORDS], axis=1)
    backs = bits.argmin(axis=0)
    chosen = codes[backs[places // _RUN_WORDS], places].astype("<u2").tobytes()
    return bytes(backs.tolist()), chosen[::2], chosen[1::2]


def _arguments(piece: bytes) -> str:
    forms = [f"{_packed(piece)},0"]
    if piece and not len(piece) % 2:
        forms.append(f"{_packed(*_differences(piece))},{len(piece) // 2}")
    return min(forms, key=len)


def _bare(source: str) -> str:
    """Without comments, docstrings and annotations."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(tree)


def run_source(link: Link, source: str) -> None:
    """Run a module's source in the REPL's globals, sending it deflated."""
    stream = f"io.BytesIO({_packed(_bare(source).encode())})"
    link.run(f"import deflate,io\nexec(deflate.DeflateIO({stream},deflate.ZLIB).read())")


class Uploader:
    """Lasts until the link's next reset."""

    def __init__(self, link: Link, from_bundle: bool = False) -> None:
        """`from_bundle` saves sending the board's half, where the bundle has this nidor's."""
        self._link = link
        if from_bundle:
            link.run("from nidor_fw.update import *")
        else:
            run_source(link, board_text("nidor_fw/update.py"))

    def digest(self, path: str) -> str | None:
        """None if there is no such file."""
        return self._link.evaluate(f"digest({path!r})", PIECE_TIMEOUT_S)

    def holds(self, path: str, content: bytes) -> bool:
        return self.digest(path) == layout.digest(content)

    def put(self, path: str, content: bytes, advance: progress.Advance = lambda size: None) -> None:
        """Replace a file in one step, once the board has read back its hash."""
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                for at in range(0, max(len(content), 1), PIECE_BYTES):
                    piece = content[at : at + PIECE_BYTES]
                    self._write(f"receive({path!r},{_arguments(piece)},{at})")
                    advance(len(piece))
                self._write(f"keep({path!r},{layout.digest(content)!r})")
                return
            except BoardError:  # Noise on the line shows as any of several errors.
                if not attempts_left:
                    raise

    def stale(self, folder: str) -> list[str]:
        """The files of a slot's folder that are missing or differ from its manifest."""
        return sorted(self._link.evaluate(f"stale({folder!r})", SLOT_TIMEOUT_S))

    def fill(self, folder: str, files: dict[str, bytes], other: str) -> list[str]:
        """Make `folder` hold just `files`, a manifest among them. Returns those that were sent,
        because neither it nor the folder `other` had them.
        """
        try:
            self.put(f"{folder}/{layout.MANIFEST}", files[layout.MANIFEST])
            with progress.task("Keeping what has not changed"):
                self._write(f"prepare({folder!r},{other!r})", SLOT_TIMEOUT_S)
            missing = self.stale(folder)
            with progress.task("Uploading", sum(len(files[path]) for path in missing)) as advance:
                for path in missing:
                    self.put(f"{folder}/{path}", files[path], advance)
        except FilesystemFull:
            with suppress(BoardError):
                self.remove(folder)  # Or the log would be left with no room at all.
            raise
        return missing

    def remove(self, folder: str) -> None:
        self._link.run(f"prune({folder!r},'',{{}})\nos.rmdir({folder!r})", SLOT_TIMEOUT_S)

    def _write(self, code: str, timeout_s: float = PIECE_TIMEOUT_S) -> None:
        try:
            self._link.run(code, timeout_s)
        except BoardError as error:
            if _NO_SPACE.match(error.exception):
                raise FilesystemFull(
                    "The board's filesystem is too full for the update; its software and log are "
                    "as they were.",
                    "Run `nidor pull`, or remove other files with `mpremote rm`.",
                ) from error
            raise

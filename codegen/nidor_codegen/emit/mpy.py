"""Compiling with mpy-cross, and measuring what a .mpy file takes once loaded."""

import io
import subprocess
import tempfile
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import mpy_cross

from nidor_codegen.errors import NidorError

BYTECODE = "bytecode"
_COMPILE_TIMEOUT_S = 120
_HEAP_BLOCK = 16


@lru_cache(maxsize=256)
def compile_source(source: str, path: str, arch: str, debug: bool = False) -> bytes:
    """`path` is the name that the board shows in a traceback."""
    with tempfile.TemporaryDirectory() as folder:
        written, compiled = Path(folder, "module.py"), Path(folder, "module.mpy")
        written.write_bytes(source.encode())
        target = [] if arch == BYTECODE else [f"-march={arch}"]
        # -O3 drops line numbers, which take 2.5 kB of heap. Tracebacks still name each function.
        options = ["-O0" if debug else "-O3", "-X", "heapsize=64m"]
        arguments = [*target, *options, "-s", path, "-o", str(compiled), str(written)]
        process = mpy_cross.run(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        report, _ = process.communicate(timeout=_COMPILE_TIMEOUT_S)
        if process.returncode:
            raise NidorError(
                f"mpy-cross cannot compile {path} for {arch}: {report.decode().strip()}",
                "Check that the installed mpy-cross supports that architecture.",
            )
        return compiled.read_bytes()


@dataclass
class Footprint:
    heap_bytes: int = 0  # Bytecode, names and constants.
    native_functions: list[int] = field(default_factory=list)  # Bytes of machine code in each.

    def allocate(self, size: int) -> None:
        self.heap_bytes += -(-size // _HEAP_BLOCK) * _HEAP_BLOCK


class _Reader(io.BytesIO):
    """Walks format 6 of .mpy, which MicroPython's py/persistentcode.c defines."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.footprint = Footprint()

    def number(self) -> int:
        value = 0
        while True:
            (byte,) = self.read(1)
            value = value << 7 | byte & 0x7F
            if byte < 0x80:
                return value

    def name(self) -> None:
        size, built_in = divmod(self.number(), 2)
        if not built_in:
            self.read(size + 1)
            self.footprint.heap_bytes += size + 8

    def constant(self) -> None:
        (kind,) = self.read(1)
        if kind < 5:  # None, True and the like.
            return
        size = self.number()
        if kind == 10:  # A tuple.
            self.footprint.allocate(8 + 4 * size)
            for _ in range(size):
                self.constant()
        elif kind in (5, 6):  # Text and bytes, which end in a zero.
            self.read(size + 1)
            self.footprint.allocate(_HEAP_BLOCK + size + 1)
        else:
            self.read(size)

    def function(self) -> None:
        size, flags = divmod(self.number(), 8)
        self.read(size)
        kind = flags & 3
        self.footprint.allocate(3 * _HEAP_BLOCK + (0 if kind else size))
        if kind:
            self.footprint.native_functions.append(size)
            self.number()  # Where a native function's prelude is, or a viper function's flags.
        for _ in range(self.number() if flags & 4 else 0):
            self.function()


def measure(content: bytes) -> Footprint:
    """The memory that importing a file from `compile_source` takes on a 32-bit chip."""
    reader = _Reader(content)
    reader.read(4)
    names, constants = reader.number(), reader.number()
    reader.footprint.allocate(2 * names + 4 * constants)
    for _ in range(names):
        reader.name()
    for _ in range(constants):
        reader.constant()
    reader.function()
    return reader.footprint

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
    """`path` is the name that the board shows in a traceback.

    Unless `debug`, a traceback gives the line at which each function begins: all would take 3 kB.
    """
    with tempfile.TemporaryDirectory() as folder:
        written, compiled = Path(folder, "module.py"), Path(folder, "module.mpy")
        written.write_bytes(source.encode())
        target = [] if arch == BYTECODE else [f"-march={arch}"]
        options = ["-O0" if debug else "-O2", "-X", "heapsize=64m"]
        arguments = [*target, *options, "-s", path, "-o", str(compiled), str(written)]
        process = mpy_cross.run(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        report, _ = process.communicate(timeout=_COMPILE_TIMEOUT_S)
        if process.returncode:
            raise NidorError(
                f"mpy-cross cannot compile {path} for {arch}: {report.decode().strip()}",
                "Check that the installed mpy-cross supports that architecture.",
            )
        return compiled.read_bytes() if debug else _with_first_lines(compiled.read_bytes())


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
        self.tables: list[tuple[int, int]] = []  # Where each bytes object's size and data start.
        self.bytecode: list[tuple[int, int, bytes]] = []  # Each function's place, flags and code.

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
        start, size = self.tell(), self.number()
        if kind == 6:
            self.tables.append((start, self.tell()))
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
        start = self.tell()
        size, flags = divmod(self.number(), 8)
        code, kind = self.read(size), flags & 3
        if not kind:
            self.bytecode.append((start, flags, code))
        self.footprint.allocate(3 * _HEAP_BLOCK + (0 if kind else size))
        if kind:
            self.footprint.native_functions.append(size)
            self.number()  # Where a native function's prelude is, or a viper function's flags.
        for _ in range(self.number() if flags & 4 else 0):
            self.function()

    def module(self) -> None:
        self.read(4)
        names, constants = self.number(), self.number()
        self.footprint.allocate(2 * names + 4 * constants)
        for _ in range(names):
            self.name()
        for _ in range(constants):
            self.constant()
        self.function()

    def digits(self) -> bytes:
        """The bytes of a number, for those that py/bc.h packs in its own way."""
        start = self.tell()
        self.number()
        return self.getvalue()[start : self.tell()]


def _continued(digits: list[int]) -> bytes:
    return bytes([*(digit | 0x80 for digit in digits[:-1]), digits[-1]])


def _head(flags: int, code: bytes) -> bytes:
    number = len(code) << 3 | flags
    return _continued([number >> at & 0x7F for at in reversed(range(0, number.bit_length(), 7))])


def _with_first_line(code: bytes) -> bytes:
    """A function's bytecode, with its table of lines cut short. py/bc.h describes the prelude."""
    reader = _Reader(code)
    signature, sizes = reader.digits(), reader.digits()
    parameters = signature[0] & 3
    for at, byte in enumerate(signature[1:]):
        parameters += (byte & 4) + (byte >> 3 & 1) << at
    cells = sum((byte & 1) << at for at, byte in enumerate(sizes))
    start = reader.tell()
    end = start + sum((byte >> 1 & 0x3F) << 6 * at for at, byte in enumerate(sizes))
    for _ in range(1 + parameters):
        reader.number()
    cut = reader.tell()
    while cut < end and not code[cut] & (0x0F if code[cut] & 0x80 else 0x1F):  # No code is passed.
        cut += 1 + (code[cut] >> 7)
    size = cut - start
    count = max(1, cells.bit_length(), -(-size.bit_length() // 6))
    sizes = _continued([(size >> 6 * at & 0x3F) << 1 | cells >> at & 1 for at in range(count)])
    return signature + sizes + code[start:cut] + code[end:]


def _with_first_lines(content: bytes) -> bytes:
    reader, result = _Reader(content), bytearray(content)
    reader.module()
    for start, flags, code in reversed(reader.bytecode):
        shorter = _with_first_line(code)
        result[start : start + len(_head(flags, code) + code)] = _head(flags, shorter) + shorter
    return bytes(result)


def with_even_tables(content: bytes) -> bytes:
    """Each bytes object starts at an even place, so that the file can be read as 16-bit words."""
    reader, result = _Reader(content), bytearray(content)
    reader.module()
    for size_at, data_at in reader.tables:
        added = len(result) - len(content)
        if (data_at + added) % 2:
            result.insert(size_at + added, 0x80)  # A leading zero.
    return bytes(result)


def measure(content: bytes) -> Footprint:
    """The memory that importing a file from `compile_source` takes on a 32-bit chip."""
    reader = _Reader(content)
    reader.module()
    return reader.footprint

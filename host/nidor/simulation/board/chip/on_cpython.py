"""The chip's foundations on CPython, for platforms with no suitable MicroPython.

Firmware gets an importer and an `open` of its own, over the same littlefs. It runs from source,
and its heap is neither limited nor locked.
"""

import __future__

import _thread
import builtins
import gc
import io
import os
import queue
import re
import signal
import struct
import sys
import threading
import time
import traceback
import zlib
from collections import deque
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from nidor_fw import viper

from . import messages
from .cpython_files import Files

# The modules that mean the same on both interpreters, as far as the firmware uses them.
_SHARED = "array binascii collections errno hashlib io json math random re struct"
_HEADER = struct.Struct(messages.TO_CHIP)
_BYTES = re.compile(rb"(?<=[(,])b'(?:[^'\\]|\\.)*'")
_CHIP_FOLDER = str(Path(__file__).parent)

_files = Files()
_arrivals: queue.SimpleQueue[bytes] = queue.SimpleQueue()
_unread: deque[bytes] = deque()
_modules: dict[str, Any] = {}
_path = ["", "/lib"]
_builtins = dict(vars(builtins))
_stdout = sys.stdout.buffer

open_file = _files.open


def real_us() -> int:
    return time.perf_counter_ns() // 1000


def write(data: bytes | bytearray) -> None:
    _stdout.write(data)
    _stdout.flush()


def compiled(source: Any, name: str, mode: str) -> Any:
    """MicroPython takes any byte in a literal of bytes, and CPython only ASCII."""
    if isinstance(source, bytes):
        source = _BYTES.sub(lambda it: it[0].decode("ascii", "backslashreplace").encode(), source)
    return compile(source, name, mode)


def die() -> None:
    os._exit(0)


def _listen() -> None:
    """Windows cannot poll a pipe, so a thread reads it."""
    while len(header := sys.stdin.buffer.read(_HEADER.size)) == _HEADER.size:
        kind, size = _HEADER.unpack(header)
        if kind == messages.HARD_BREAK:
            _thread.interrupt_main()
            continue
        _arrivals.put(header)
        if size:
            _arrivals.put(sys.stdin.buffer.read(size))
    die()


def readable(timeout_ms: int) -> bool:
    try:
        if not _unread:
            _unread.append(_arrivals.get(timeout=timeout_ms / 1000))
    except queue.Empty:
        return False
    return True


def read_into(buffer: Any, size: int) -> None:
    if size:
        memoryview(buffer).cast("B")[:size] = _unread.pop() if _unread else _arrivals.get()


def open_image(path: str) -> Any:
    return open(path, "r+b", buffering=0)


def mount(device: Any) -> dict[str, Any]:
    _files.mount(device)
    implementation = SimpleNamespace(name="cpython", version=sys.version_info[:3])
    return {
        "os": _files,
        "sys": SimpleNamespace(
            path=_path,
            modules=_modules,
            implementation=implementation,
            byteorder=sys.byteorder,
            exit=sys.exit,
            print_exception=lambda error, file=None: print(describe(error), end="", file=file),
        ),
        "micropython": SimpleNamespace(
            const=viper.const, heap_lock=unlock_heap, heap_unlock=unlock_heap
        ),
    }


def install(modules: dict[str, Any]) -> dict[str, Any]:
    _modules.update(modules, chip=sys.modules[__name__.rpartition(".")[0]])
    _modules.update({name: __import__(name) for name in _SHARED.split()})
    _modules["deflate"] = SimpleNamespace(DeflateIO=_inflate, AUTO=0, RAW=1, ZLIB=2, GZIP=3)
    for name in ("micropython", "const", "ptr8", "ptr16", "ptr32"):
        _builtins[name] = getattr(viper, name)
    _builtins.update(__import__=_import, open=open_file)
    sys.stdout = modules["sys"].stdout
    return {"__name__": "__main__", "__builtins__": _builtins}


def limit_heap(free_bytes: int) -> None:
    _modules["gc"] = SimpleNamespace(
        collect=gc.collect, mem_free=lambda: free_bytes, threshold=lambda amount: None
    )


def unlock_heap() -> int:
    return 0


def lock_heap(depth: int) -> None:
    pass


def describe(error: BaseException) -> str:
    """A traceback in MicroPython's words, which mpremote and nidor read."""
    lines = [
        f'  File "{frame.filename}", line {frame.lineno}, in {frame.name}\n'
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(_CHIP_FOLDER)
    ]
    name = "OSError" if isinstance(error, OSError) else type(error).__name__
    return f"Traceback (most recent call last):\n{''.join(lines)}{name}: {error}\n"


def _inflate(stream: Any, form: int = 0, window_bits: int = 0) -> io.BytesIO:
    raw, any_header = -zlib.MAX_WBITS, 32 + zlib.MAX_WBITS
    return io.BytesIO(zlib.decompress(stream.read(), raw if form == 1 else any_header))


def _import(name: str, globals: Any = None, locals: Any = None, names: Any = (), _: int = 0) -> Any:
    module = _load(name)
    for item in names or ():
        if hasattr(module, "__path__") and not hasattr(module, item):
            _load(f"{name}.{item}")
    return module if names else _load(name.partition(".")[0])


def _load(name: str) -> Any:
    if name in _modules:
        return _modules[name]
    package, _, last = name.rpartition(".")
    for folder in _load(package).__path__ if package else _path:
        stem = f"{folder}/{last}" if folder else last
        for file in (f"{stem}/__init__.py", f"{stem}.py"):
            try:
                with open_file(file, "rb") as stream:
                    source = stream.read()
            except OSError:
                continue
            module = _run_module(name, stem, file, source)
            if package:
                setattr(_modules[package], last, module)
            return module
    raise ImportError(f"no module named '{name}'")


def _run_module(name: str, stem: str, file: str, source: bytes) -> ModuleType:
    module = _modules[name] = ModuleType(name)
    vars(module).update(__builtins__=_builtins, __file__=file)
    if file.endswith("/__init__.py"):
        module.__path__ = [stem]
    try:
        # MicroPython never evaluates annotations.
        exec(compile(source, file, "exec", __future__.annotations.compiler_flag), vars(module))
    except BaseException:
        del _modules[name]
        raise
    return module


signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=_listen, daemon=True).start()

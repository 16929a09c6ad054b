# mypy: disable-error-code="override"
"""The serial console: `sys.stdin`, `sys.stdout`, `select.poll` and Ctrl-C."""

import io

from . import clock, host, messages
from .runtime import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

POLLIN, POLLOUT, POLLERR, POLLHUP = 1, 4, 8, 16
_CTRL_C = 3
_CONVERSATION_REAL_US = 1_000_000
_LONGEST_MESSAGE = 4096
_COPIED_ONE_BY_ONE = 32  # A slice is quicker for more, but it allocates.

_input = bytearray(messages.INPUT_BYTES)
_view = memoryview(_input)
_start = _end = 0
_asked = False
_heard_real_us = 0
_interruptible = True
dry = False  # Running flat out, the host has nothing to send until the next pause.


def _take_input(size: int) -> None:
    global _start, _end, _asked, _heard_real_us, dry
    runtime.read_into(_input, size)
    _start, _end = 0, size  # Four at once would allocate a tuple.
    _asked, dry = False, not size
    _heard_real_us = runtime.real_us()


def _take_break(size: int) -> None:
    clock.interrupted = _interruptible
    host.send(messages.BREAK_SEEN, clock.now_us)


host.handlers[messages.INPUT] = _take_input
host.handlers[messages.BREAK] = _take_break


def kbd_intr(character: int) -> None:
    global _interruptible
    _interruptible = character == _CTRL_C
    if not _interruptible:
        clock.interrupted = False
    host.send_number(messages.INTERRUPTIBLE, clock.now_us, int(_interruptible))


def _waiting() -> bool:
    global _asked
    if _start == _end and not (_asked or dry):
        _asked = True
        host.send(messages.WANT_INPUT, clock.now_us)
        if not clock.speed:
            host.wait_for(messages.INPUT)
    return _start < _end


def wait_for_input(timeout_ms: int = -1) -> bool:
    end_us = messages.NEVER_US if timeout_ms < 0 else clock.now_us + 1000 * timeout_ms
    while not _waiting():
        left_us = end_us - clock.now_us
        if timeout_ms == 0 or left_us <= 0:
            clock.sleep(1)
            return False
        in_conversation = runtime.real_us() - _heard_real_us < _CONVERSATION_REAL_US
        if clock.speed and (timeout_ms < 0 or in_conversation):
            clock.wait_in_real_time(left_us)
        else:
            clock.sleep(min(left_us, clock.due_us - clock.now_us))
    return True


def read_byte() -> int:
    global _start
    if _start == _end:
        wait_for_input()
    _start += 1
    return _input[_start - 1]


def _write(kind: int, data: "Any") -> int:
    data = data.encode() if isinstance(data, str) else data
    if not isinstance(data, (bytes, bytearray)):
        data = bytes(data)
    if len(data) <= _LONGEST_MESSAGE:
        host.send(kind, clock.now_us, data)
    else:
        for start in range(0, len(data), _LONGEST_MESSAGE):
            host.send(kind, clock.now_us, data[start : start + _LONGEST_MESSAGE])
    return len(data)


class _Binary(io.IOBase):
    def write(self, data: "Any", size: "int | None" = None) -> int:
        return _write(messages.BINARY, data if size is None else memoryview(data)[:size])

    def readinto(self, buffer: "Any", size: int = -1) -> int:
        global _start
        if not isinstance(buffer, bytearray) and memoryview(buffer).itemsize != 1:
            raise TypeError("the simulated console reads into bytes only")
        size = len(buffer) if size < 0 else min(size, len(buffer))
        done = 0
        while done < size:
            if size - done <= _COPIED_ONE_BY_ONE or _start == _end:
                buffer[done] = read_byte()
                done += 1
            else:
                count = min(size - done, _end - _start)
                buffer[done : done + count] = _view[_start : _start + count]
                _start += count
                done += count
        return size

    def read(self, size: int) -> "Any":
        data = bytearray(size)
        _Binary.readinto(self, data)
        return bytes(data)

    def readline(self, size: int = -1) -> "Any":
        return _read_line(size, (b"\n",))


class _Text(_Binary):
    buffer = _Binary()

    def write(self, data: "Any", size: "int | None" = None) -> int:
        return _write(messages.TEXT, data if size is None else memoryview(data)[:size])

    def read(self, size: int) -> str:
        return self.buffer.read(size).decode().replace("\r", "\n")

    def readline(self, size: int = -1) -> str:
        return _read_line(size, (b"\n", b"\r")).decode().replace("\r", "\n")


def _read_line(longest: int, endings: "tuple[bytes, ...]") -> bytes:
    global _start
    line = b""
    while len(line) != longest and line[-1:] not in endings:
        wait_for_input()
        stop = _end if longest < 0 else min(_end, _start + longest - len(line))
        for ending in endings:
            stop = _input.find(ending, _start, stop) + 1 or stop
        line += bytes(_view[_start:stop])
        _start = stop
    return line


stdin = _Text()
stdout = _Text()


class poll:
    """Only the console can be polled."""

    def __init__(self) -> None:
        self._events: list[tuple[Any, int]] = []
        self._none: list[tuple[Any, int]] = []

    def register(self, stream: "Any", mask: int = POLLIN) -> None:
        if stream is not stdin and stream is not stdin.buffer:
            raise OSError(22)
        self._events = [(stream, POLLIN)]

    def unregister(self, stream: "Any") -> None:
        self._events = []

    def ipoll(self, timeout_ms: int = -1) -> "list[tuple[Any, int]]":
        clock.sleep(0)  # A Ctrl-C is raised before the bytes that followed it can be read.
        return self._events if wait_for_input(timeout_ms) else self._none

    def poll(self, timeout_ms: int = -1) -> "list[tuple[Any, int]]":
        return self.ipoll(timeout_ms)[:]

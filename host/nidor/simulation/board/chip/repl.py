"""The friendly and the raw REPL, byte for byte as MicroPython's pyexec.c speaks them."""

from . import clock, console
from .runtime import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CTRL_A, _CTRL_B, _CTRL_C, _CTRL_D, _CTRL_E = 1, 2, 3, 4, 5
_BACKSPACES = (8, 127)
_PASTE_WINDOW = 128

say = console.stdout.write


class Repl:
    def __init__(self, namespace: "dict[str, Any]", banner: str) -> None:
        self._namespace = namespace
        self._banner = banner

    def run(self, source: "Any", name: str = "<stdin>", mode: str = "exec", ack: str = "") -> str:
        """Run code and return its traceback, if it fails. SystemExit is a soft reset."""
        try:
            try:
                console.kbd_intr(_CTRL_C)
                say(ack)
                exec(runtime.compiled(source, name, mode), self._namespace)
            finally:
                runtime.unlock_heap()
                console.kbd_intr(-1)
        except SystemExit:
            raise
        except BaseException as error:
            return runtime.describe(error)
        return ""

    def serve(self) -> None:
        console.kbd_intr(-1)
        while True:
            try:
                self._raw() if clock.kept["raw_repl"] else self._friendly()
                clock.kept["raw_repl"] = not clock.kept["raw_repl"]
            except KeyboardInterrupt:  # The signal came just as the code it was meant for ended.
                pass

    def _raw(self) -> None:
        say("raw REPL; CTRL-B to exit\n>")
        line = bytearray()
        while True:
            byte = console.read_byte()
            if byte > _CTRL_D or not byte:
                line.append(byte)
                continue
            if byte == _CTRL_B:
                say("\n")
                return
            if byte == _CTRL_A and line == b"\x05A":
                self._raw_paste()
            elif byte == _CTRL_A:
                say("raw REPL; CTRL-B to exit\n>")
            elif byte == _CTRL_D and line:
                self._run_raw(line, "OK")
            elif byte == _CTRL_D:
                say("OK\n")
                raise SystemExit
            line = bytearray()

    def _raw_paste(self) -> None:
        console.stdout.buffer.write(bytes((ord("R"), 1, _PASTE_WINDOW, 0, 1)))
        source = bytearray()
        while True:
            byte = console.read_byte()
            if byte == _CTRL_D:
                return self._run_raw(source, "\x04")
            if byte == _CTRL_C:
                say("\x04\x04KeyboardInterrupt: \n\x04>")
                return None
            source.append(byte)
            if len(source) % _PASTE_WINDOW == 0:
                say("\x01")

    def _run_raw(self, source: bytearray, ack: str) -> None:
        try:
            traceback = self.run(bytes(source), ack=ack)
        except SystemExit:
            say("\x04\x04")
            raise
        say("\x04" + traceback + "\x04>")

    def _friendly(self) -> None:
        say(self._banner)
        while True:
            source, key = _edit_line(">>> ")
            while key == 13 and _unfinished(source):
                more, key = _edit_line("... ")
                source += "\n" + more
            if key == _CTRL_A:
                return
            if key == _CTRL_D:
                raise SystemExit
            if key == _CTRL_B:
                say(self._banner)
            elif key == _CTRL_E:
                say(self.run(_paste()))
            elif key == 13 and source.strip():
                say(self.run(source + "\n", mode="single"))


def _edit_line(prompt: str) -> "tuple[str, int]":
    """Read a line, and the key that ended it."""
    say(prompt)
    line = ""
    while True:
        byte = console.read_byte()
        if byte in (13, _CTRL_C) or (_CTRL_A <= byte <= _CTRL_E and not line):
            say("\n")
            return line, byte
        if byte in _BACKSPACES and line:
            line = line[:-1]
            say("\b\x1b[K")
        elif 32 <= byte < 127:
            line += chr(byte)
            say(chr(byte))


def _unfinished(source: str) -> bool:
    """A block, or an open bracket, goes on until an empty line."""
    if source.endswith("\n"):
        return False
    opened = sum(source.count(left) - source.count(right) for left, right in ("()", "[]", "{}"))
    return opened > 0 or source.split("\n")[0].rstrip().endswith(":")


def _paste() -> bytes:
    say("paste mode; Ctrl-C to cancel, Ctrl-D to finish\n=== ")
    source = bytearray()
    while True:
        byte = console.read_byte()
        if byte in (_CTRL_C, _CTRL_D):
            say("\n")
            return bytes(source) if byte == _CTRL_D else b""
        source.append(byte)
        say("\n=== " if byte == 13 else bytes((byte,)))

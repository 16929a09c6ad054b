"""A session with a unit: stop its application, run code in its bundle, and start it again."""

import json
import re
import time
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from threading import Event
from typing import Any, Self

from nidor import progress
from nidor.core.errors import NidorError
from nidor.device.errors import BoardError, DamagedFrame, LinkLost
from nidor.device.ports import find_port
from nidor.device.repl import Repl
from nidor_codegen import layout
from nidor_codegen.errors import require_known_version
from nidor_fw import wire

TIMEOUT_S = 30.0  # Generous, for a board that has already shown that it answers.
# An ESP32's watchdog cannot be stopped, only given longer.
NEVER_S = 7 * 24 * 3600
# By the number in bits 10 to 13 of sys.implementation._mpy, as mpy-cross names them.
ARCHITECTURES = {2: "x64", 10: "xtensawin", 11: "rv32imc"}

_DESCRIBE = f"""import binascii
_i=sys.implementation
try:
 with open({layout.STATE!r}) as _f:_s=json.load(_f)
except (OSError,ValueError):_s={{}}
print(json.dumps([os.uname().machine if hasattr(os,'uname') else _i._machine,_i.version[:3],
getattr(_i,'_mpy',0),binascii.hexlify(machine.unique_id()).decode(),_s]))"""
_SEND_FILE = """import nidor_fw.wire
with open({path!r},'rb') as _f:
 while _b:=_f.read(1024):nidor_fw.wire.send('f',_b)"""
# nidor 0.1 flashed these names in two other modules.
_IMPORT_SERVICE = """import nidor_board
try:from nidor_fw.service import *
except ImportError:
 from nidor_fw.log import *
 from nidor_fw.journal import note_host_time"""
_SET_CLOCK = """_set=nidor_board.open_context().set_time({0})
note_host_time({0})
print(_set)"""
LOADER_RUNS = "nidor: running"
_LOADERS_WORDS = (LOADER_RUNS.encode(), b"nidor: rolled back", b"nidor: nothing")
_MAKE_SAFE = "import nidor_board\nnidor_board.open_outputs().safe()"


def event_in(line: str) -> dict[str, Any]:
    """The event that a unit printed. Any other line is taken for its app's own."""
    with suppress(ValueError):
        if isinstance(event := json.loads(line), dict) and "event" in event:
            return event
    return {"event": "print", "text": line}


def frame_in(line: str, port: str) -> tuple[str, bytes] | None:
    """Its kind and payload, or None if it is damaged."""
    try:
        return wire.decode(line)
    except ValueError as error:
        if "newer" in str(error):
            cause = f"The unit on {port} sends frames of a newer nidor."
            raise NidorError(cause, "Upgrade nidor.") from error
        return None


def chip_family(name: str) -> str:
    """Builds name the very part, as in ESP32-PICO-D4 or ESP32-C3FH4, where boards name its kind."""
    family = re.match(r"esp32(-?[schp]\d+)?", name.lower())
    return (family[0] if family else name.lower()).replace("-", "")


@dataclass(frozen=True)
class Device:
    machine: str  # Such as "Generic ESP32S3 module with ESP32S3".
    version: tuple[int, ...]  # MicroPython's.
    mpy: int  # sys.implementation._mpy
    unit_id: str

    @property
    def chip(self) -> str:
        return chip_family(self.machine.rpartition(" with ")[2])

    @property
    def simulated(self) -> bool:
        return self.machine.startswith("nidor simulated")

    @property
    def version_text(self) -> str:
        return ".".join(map(str, self.version))

    @property
    def mpy_version(self) -> tuple[int, int]:
        return self.mpy & 0xFF, self.mpy >> 8 & 3

    @property
    def arch(self) -> str | None:
        """The machine code that it loads, if any that nidor can compile."""
        return ARCHITECTURES.get(self.mpy >> 10 & 0xF)


class Link:
    """Use as `with Link(port) as link:`. Without a port, it looks for the only board.

    With `restart_after_s`, a unit that is given no code for so long, as when the cable is pulled
    and its own supply stays on, restarts by itself.
    """

    def __init__(self, port: str | None = None, restart_after_s: int | None = None) -> None:
        self.port = find_port(port)
        self.slot: str | None = None
        self._name = f"The unit on {self.port}"
        self._opening = _watchdog(restart_after_s or NEVER_S) + "\nimport json,os,sys"
        self._feed = "_w()\n" if restart_after_s else ""
        self._repl = Repl(self.port)
        try:
            self._repl.interrupt(first=self._opening)
            self._fresh_interpreter()
            machine, version, mpy, unit_id, state = self._parsed(self.run(_DESCRIBE))
            self.device = Device(machine, tuple(version), mpy, unit_id)
            is_ours = isinstance(state, dict) and "format" in state
            self.state: dict[str, Any] = state if is_ours else {}
            require_known_version(self.state.get("format"), layout.STATE_FORMAT, self._name)
            self._enter(self.state.get("trial") or self.state.get("active"))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def wire_bytes(self) -> int:
        """Both ways, so far."""
        return self._repl.line.wire_bytes

    @property
    def boot_py_stalled(self) -> bool:
        """Whether the board's own boot.py had to be interrupted at the last reset."""
        return self._repl.boot_py_stalled

    @property
    def boot_py_error(self) -> str | None:
        return self._repl.boot_py_error

    def require_bundle(self) -> str:
        if not self.slot:
            raise NidorError(f"nidor is not installed on {self.port}.", "Run `nidor flash` first.")
        return self.slot

    def require_model(self, model_hash: str) -> None:
        held = self.manifest()["model"]
        if held != model_hash:
            raise NidorError(
                f"{self._name} holds {f'model {held}' if held else 'no model'}, and "
                f"this one is {model_hash}.",
                "Install it with `nidor flash` first.",
            )

    def start_service(self) -> bool:
        """Define the names of nidor_fw.service, and give the unit this computer's time.

        That dates the boot that was interrupted, and sets the DS3231. False if there is none.
        """
        self.run(_IMPORT_SERVICE)  # Slow, so it comes before the time is read.
        return self.run(_SET_CLOCK.format(round(time.time()))).strip() == "True"

    def manifest(self) -> dict[str, Any]:
        path = f"{layout.slot_folder(self.require_bundle())}/{layout.MANIFEST}"
        # As text, since the board's dicts would lose the order of the sensors.
        return dict(self._parsed(self.run(f"with open({path!r}) as _f:print(_f.read())")))

    def read_file(self, path: str) -> bytes:
        self.require_bundle()
        content = b"".join(payload for _, payload in self.frames(_SEND_FILE.format(path=path)))
        if len(content) != self.evaluate(f"os.stat({path!r})[6]"):
            raise self._damaged()
        return content

    def run(self, code: str, timeout_s: float = TIMEOUT_S) -> str:
        """What `code` prints. Its globals, with json, os and sys, last until the next reset."""
        return "\n".join(self._lines(code, timeout_s))

    def evaluate(self, expression: str, timeout_s: float = TIMEOUT_S) -> Any:
        """The value of `expression`, as far as JSON can carry it."""
        return self._parsed(self.run(f"print(json.dumps({expression}))", timeout_s))

    def lines(self, code: str, timeout_s: float = TIMEOUT_S) -> Generator[str, None, None]:
        """Each line that `code` prints, at most `timeout_s` apart."""
        for line in self._lines(code, timeout_s):
            yield line
            self._repl.line.allow(timeout_s)

    def frames(
        self, code: str, timeout_s: float = TIMEOUT_S, skip_damaged: bool = False
    ) -> Generator[tuple[str, bytes], None, None]:
        """The kind and payload of each frame that `code` sends, at most `timeout_s` apart.

        If the caller stops early, the code is interrupted before the link does anything else.
        """
        for line in self._lines(code, timeout_s):
            if not line.startswith(wire.MARK):
                continue
            if frame := frame_in(line, self.port):
                yield frame
                self._repl.line.allow(timeout_s)
            elif not skip_damaged:
                raise self._damaged()

    def send(self, kind: str, payload: bytes) -> None:
        """Give the running code a frame on its stdin, which holds only 260 unread bytes."""
        self._repl.line.write(f"{wire.encode(kind, payload)}\n".encode())

    def reset(self, slot: str | None = None, boot_timeout_s: float | None = None) -> None:
        """Start a fresh interpreter in the bundle of `slot`, by default the same one."""
        self._fresh_interpreter(boot_timeout_s)
        self._enter(slot or self.slot)

    def start(self, timeout_s: float) -> tuple[str, str]:
        """Start the application. Returns the loader's word on it, such as "running a", and what
        was printed before that.
        """
        self._release()
        self._repl.line.allow(timeout_s)
        printed = self._repl.line.read_through(*_LOADERS_WORDS).decode(errors="replace")
        printed += self._repl.line.read_through(b"\n").decode(errors="replace")
        before, _, word = printed.rpartition("nidor: ")
        return word.strip(), before

    def close(self) -> None:
        """Leave the unit running, if it can still be reached."""
        try:
            if self._repl.holding:
                # A caller's cancellation stays set, and must not cut this short too.
                with suppress(NidorError), progress.cancelled_by(Event()):
                    self._release()
        finally:
            self._repl.close()

    def _reach_prompt(self) -> None:
        if not self._repl.at_prompt:
            self._repl.interrupt(first=self._opening)

    def _lines(self, code: str, timeout_s: float) -> Generator[str, None, None]:
        self._reach_prompt()
        yield from self._repl.lines(self._feed + code, timeout_s)

    def _fresh_interpreter(self, boot_timeout_s: float | None = None) -> None:
        self._reach_prompt()
        self._repl.soft_reset(boot_timeout_s)
        list(self._repl.lines(self._opening, TIMEOUT_S))

    def _enter(self, slot: str | None) -> None:
        self.slot = slot
        if slot:
            self.run(f"sys.path.insert(0,{layout.slot_folder(slot)!r})")
            self._make_safe()

    def _make_safe(self) -> None:
        """Ctrl-C and a soft reset leave a pump running."""
        try:
            self.run(_MAKE_SAFE)
        except (BoardError, LinkLost):
            # A bundle that fails, hangs or crashes must not bar the way to its repair.
            if not self._repl.holding:
                raise

    def _release(self) -> None:
        if self.slot:
            self._make_safe()
        # Not through `run`: if a reset was cut short, there is no watchdog yet for that to feed.
        self._reach_prompt()
        list(self._repl.lines(_watchdog(NEVER_S), TIMEOUT_S))
        self._repl.start_main()

    def _parsed(self, printed: str) -> Any:
        try:
            return json.loads(printed.rpartition("\n")[2])
        except ValueError as error:
            raise self._damaged() from error

    def _damaged(self) -> DamagedFrame:
        return DamagedFrame(
            f"Data from {self.port} arrived damaged.",
            "Try again, with a shorter cable if it recurs.",
        )


def _watchdog(timeout_s: int) -> str:
    return f"import machine\n_w=machine.WDT(timeout={timeout_s * 1000}).feed"

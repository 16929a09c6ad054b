"""MicroPython's raw REPL, through mpremote, with a time-out on every wait."""

import re
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress

from mpremote.transport import TransportError

from nidor import progress
from nidor.core.errors import NidorError, Option
from nidor.device.errors import BoardError, LinkLost, NoAnswer, Restarted
from nidor.device.ports import TimedPort, open_transport
from nidor_codegen.layout import LOADER_STARTS

END = b"\x04"  # Ends code and output. At an empty prompt it asks for a soft reset.
RAW_BANNER = b"raw REPL; CTRL-B to exit\r\n"
ANSWER_TIMEOUT_S = 6.0
ATTEMPT_TIMEOUT_S = 0.8  # A second Ctrl-C any sooner could cut the application's clean-up short.
RESET_TIMEOUT_S = 12.0
BOOT_TIMEOUT_S = 12.0
STALLED_BOOT_TIMEOUT_S = 1.0  # There is no use in waiting for that boot.py again.
# What an ESP32's ROM prints when it has nothing to start.
ROM_MESSAGES = (b"invalid header: 0x", b"flash read err", b"waiting for download")
BROWN_OUT = b"Brownout detector was triggered"
BAD_FILESYSTEM = b"filesystem appears to be corrupted"
# The last line of a traceback, with nothing but the prompt after it.
_BOOT_PY_ERROR = re.compile(rb'File "boot.py".*\n(?: .*\n)*(\S[^\r\n]*)\s*raw REPL')


class Repl:
    def __init__(self, port: str) -> None:
        self.port = port
        self._transport = open_transport(port)
        self._serial = self._transport.serial
        self.line = self._transport.serial = TimedPort(self._serial, port)
        self._transport.is_pty = True  # Makes mpremote wait in read(), which has the deadline.
        self.holding = False  # The application is stopped, and it is for us to start it again.
        self.at_prompt = False
        # What the last soft reset showed of the board's own boot.py.
        self.boot_py_stalled = False
        self.boot_py_error: str | None = None
        self._boot_timeout_s = BOOT_TIMEOUT_S

    def close(self) -> None:
        self._transport.serial = self._serial
        with suppress(OSError):  # An unplugged port has no control lines to lower.
            self._transport.close()
        self._serial.close()

    def interrupt(self, first: str = "") -> None:
        """Stop whatever runs and reach the prompt, running the statement `first` at once.

        One Ctrl-C is not enough: opening the port may reboot the board, and a callback may eat it.
        """
        self.holding = False
        give_up_s = time.monotonic() + ANSWER_TIMEOUT_S
        while (left_s := give_up_s - time.monotonic()) > 0:
            try:
                self.line.allow(min(ATTEMPT_TIMEOUT_S, left_s))
                self._transport.enter_raw_repl(soft_reset=False)
                self._synchronise(first)
                return
            except (LinkLost, TransportError) as error:
                if self.line.unplugged or isinstance(error, NoAnswer):
                    raise
                if sum(self.line.heard.count(message) for message in ROM_MESSAGES) > 1:
                    break
                if self.line.heard.count(LOADER_STARTS.encode()) > 1:
                    self._await_loader()
        raise NoAnswer(
            f"No MicroPython answers on {self.port}.",
            "Check that this is the board's port and press its EN or RESET button. "
            "On a new board, `nidor flash` installs MicroPython.",
        )

    def _await_loader(self) -> None:
        """A unit that crashes at every start can be caught only in its loader's short pause."""
        with suppress(LinkLost):
            self.line.allow(ANSWER_TIMEOUT_S / 2)
            self.line.read_through(LOADER_STARTS.encode())

    def _synchronise(self, first: str) -> None:
        """Pass over the answers to earlier attempts, which may still be on their way."""
        token = secrets.token_hex(3)
        self.line.allow(ANSWER_TIMEOUT_S / 2)
        self.line.write(f"print('{token}')\n{first}".encode() + END)
        self.line.read_through(f"OK{token}".encode())
        self.line.allow(RESET_TIMEOUT_S)
        self.line.read_through(END)
        self.line.read_through(END)
        self._transport.use_raw_paste = True
        self.holding = self.at_prompt = True

    def soft_reset(self, boot_timeout_s: float | None = None) -> None:
        """Start a fresh interpreter, without main.py. Nothing else frees native code."""
        self.at_prompt = False
        self.line.allow(RESET_TIMEOUT_S)
        self.line.write(END)
        self.line.read_through(b"soft reboot\r\n")
        self.line.allow(boot_timeout_s or self._boot_timeout_s)
        try:
            booted = self.line.read_through(RAW_BANNER, BAD_FILESYSTEM)
        except LinkLost:
            self.interrupt()
            self.boot_py_stalled, self._boot_timeout_s = True, STALLED_BOOT_TIMEOUT_S
            return
        failure = _BOOT_PY_ERROR.search(booted)
        self.boot_py_error = failure[1].decode(errors="replace") if failure else None
        self.boot_py_stalled = False
        if booted.endswith(BAD_FILESYSTEM):
            self.holding = False
            raise NidorError(
                f"MicroPython cannot read the filesystem of the board on {self.port}.",
                "If MicroPython was upgraded, `nidor flash {}` brings the files back. Otherwise "
                "save what it holds with `esptool read-flash 0 ALL saved.bin`, clear it with "
                "`esptool erase-flash`, and run `nidor flash`.",
                Option("install", True),
            )
        self.at_prompt = True

    def start_main(self) -> None:
        """Leave the raw REPL by a soft reset that runs main.py."""
        self.holding = self.at_prompt = False
        self._transport.exit_raw_repl()
        self.line.allow(RESET_TIMEOUT_S)
        self.line.read_through(b">>> ")
        self.line.write(END)
        self.line.read_through(b"soft reboot\r\n")

    def lines(self, code: str, timeout_s: float) -> Iterator[str]:
        """Run `code` and yield what it prints. The caller may extend the deadline meanwhile.

        A surrogate in `code` stands for one byte, as in the name of a file.
        Only here can a session be cancelled, since here its unit is sure to be started again.
        """
        progress.stop_if_cancelled()
        self.at_prompt = False
        self.line.allow(timeout_s)
        try:
            self._transport.exec_raw_no_follow(code.encode(errors="surrogateescape"))
        except TransportError as error:
            raise self._restarted() from error
        while True:
            data = self.line.read_through(b"\n", END)
            text = data.rstrip(b"\r\n" + END).decode(errors="replace")
            if text.startswith(LOADER_STARTS):
                raise self._restarted()
            if data.endswith(END):
                break
            yield text
            progress.stop_if_cancelled()
        traceback = self.line.read_through(END)[:-1].decode(errors="replace")
        self.at_prompt = True
        if text:
            yield text
        if traceback.strip():
            raise BoardError(traceback)

    def _restarted(self) -> LinkLost:
        if BROWN_OUT in self.line.heard:
            return LinkLost(
                f"The board on {self.port} restarted because its supply dipped.",
                "Give the heaters and the pump a 5 V supply of their own, or use a shorter cable.",
            )
        return Restarted(
            f"The board on {self.port} restarted.", "Check its power supply and try again."
        )

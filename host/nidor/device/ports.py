"""Finding a board's serial port, opening it, and saying why that failed."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import serial
from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport
from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from nidor.core.errors import NidorError, Option
from nidor.device.errors import LinkLost, NoAnswer

ESPRESSIF_VID = 0x303A
# The USB bridges on ESP32 boards: CP210x, CH340, CH9102, CH343, FT232R, FT231X.
BRIDGES = {
    (0x10C4, 0xEA60),
    (0x1A86, 0x7523),
    (0x1A86, 0x55D4),
    (0x1A86, 0x55D3),
    (0x0403, 0x6001),
    (0x0403, 0x6015),
}
POLL_S = 0.05
WRITE_TIMEOUT_S = 5
HEARD_BYTES = 2048
_PORT = Option("port")


def usb_ports() -> list[ListPortInfo]:
    return sorted(info for info in comports() if info.vid is not None)


def looks_like_esp32(info: ListPortInfo) -> bool:
    return info.vid == ESPRESSIF_VID or (info.vid, info.pid) in BRIDGES


def find_port(port: str | None = None) -> str:
    """`port` if given, else the only port that looks like an ESP32's."""
    if port:
        return port
    usb = usb_ports()
    boards = [*filter(looks_like_esp32, usb)]
    if len(boards) == 1:
        return str(boards[0].device)
    listed = ", ".join(f"{info.device} ({info.description})" for info in boards or usb)
    if boards:
        raise NidorError(
            f"Several ports could be the board: {listed}.", "Choose one with {}.", _PORT
        )
    if usb:
        raise NidorError(
            f"No port looks like an ESP32: {listed}.", "If one is, name it with {}.", _PORT
        )
    raise NidorError(
        "No board found.",
        "Plug it in with a USB cable that carries data, or name its port with {}. "
        "Without hardware, `nidor sim` serves a simulated board.",
        _PORT,
    )


def open_transport(port: str) -> SerialTransport:
    try:
        try:
            return SerialTransport(port, timeout=POLL_S)
        except TransportError:
            # mpremote drops the reason, so ask again.
            serial.serial_for_url(port, exclusive=True).close()
            return SerialTransport(port, timeout=POLL_S)
    except (OSError, ValueError, TransportError) as error:
        raise _why_not_open(port, error) from error


def _why_not_open(port: str, error: Exception) -> NidorError:
    code = getattr(error, "errno", None)
    # Windows gives no errno here, and calls a port in use "access denied".
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return NidorError(
            f"{port} is busy.",
            "Close the program that has it open "
            "(a serial monitor, Thonny, mpremote or another nidor) and try again.",
        )
    if code in (errno.EACCES, errno.EPERM):
        return NidorError(
            f"You have no permission to open {port}.",
            "Join the group that owns it "
            "(`sudo usermod -aG dialout $USER`; uucp on Arch), then log out and in again.",
        )
    if code == errno.ENOENT or "FileNotFoundError" in str(error):
        remedy = "Plug the board in, or leave out {} to look for it."
        return NidorError(f"There is no port {port}.", remedy, _PORT)
    cause = f"Cannot open {port} as a serial port: {os.strerror(code) if code else error}."
    return NidorError(cause, "Check the name given to {}.", _PORT)


class TimedPort:
    """A serial port whose reads wait for a deadline and then raise LinkLost.

    It stands in for mpremote's own, which waits for ever on a pty and during a raw paste.
    """

    def __init__(self, port: serial.Serial, name: str) -> None:
        if not name.startswith("rfc2217:"):  # Which refuses this, and has a time-out of its own.
            port.write_timeout = WRITE_TIMEOUT_S
        self._port = port
        self._name = name
        self._buffer = bytearray()
        self._deadline_s = 0.0
        self.heard = b""  # The latest bytes, for telling what is there if it is not MicroPython.
        self.unplugged = False
        self.wire_bytes = 0

    def allow(self, timeout_s: float) -> None:
        """Set the deadline of the reads to come."""
        self._deadline_s = time.monotonic() + timeout_s

    def write(self, data: bytes) -> None:
        with self._plugged_in():
            try:
                self._port.write(data)
            except serial.SerialTimeoutException as error:
                self._port.reset_output_buffer()  # Or closing would wait for it too.
                # On a chip's own USB, a program that never reads holds up the sender.
                raise NoAnswer(
                    f"The program on {self._name} takes no input.",
                    "Press EN or RESET. If it is not MicroPython, `nidor flash` installs that.",
                ) from error
        self.wire_bytes += len(data)

    def inWaiting(self) -> int:
        with self._plugged_in():
            return len(self._buffer) or self._port.in_waiting

    def read(self, size: int) -> bytes:
        while len(self._buffer) < size:
            self._fill()
        return self._take(size)

    def read_through(self, *endings: bytes) -> bytes:
        """Everything up to and including the first of `endings` to arrive."""
        while True:
            ends = [at + len(end) for end in endings if (at := self._buffer.find(end)) >= 0]
            if ends:
                return self._take(min(ends))
            self._fill()

    def _take(self, size: int) -> bytes:
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    def _fill(self) -> None:
        self._check_deadline()
        with self._plugged_in():
            data = self._port.read(max(1, self._port.in_waiting))
        self._buffer += data
        self.heard = (self.heard + data)[-HEARD_BYTES:]
        self.wire_bytes += len(data)

    def _check_deadline(self) -> None:
        if time.monotonic() > self._deadline_s:
            raise LinkLost(
                f"The board on {self._name} stopped answering.",
                "Check its cable and power, and try again.",
            )

    @contextmanager
    def _plugged_in(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.unplugged = True
            raise LinkLost(
                f"The connection to {self._name} was lost.", "Check the cable and try again."
            ) from error

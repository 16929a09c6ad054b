"""A chip's ROM loader, through esptool. That is GPL, so it runs as a program."""

import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from nidor.core.errors import NidorError, Option
from nidor.core.packages import missing
from nidor.device.errors import NoAnswer
from nidor.device.link import chip_family
from nidor.device.repl import Repl

PROBE_TIMEOUT_S = 10  # Short, since it is also the wait for a device that is no ESP32.
WORK_TIMEOUT_S = 300
INSTALL = Option("install", True)
# The last is what esptool's stub, left by a run that broke off, says to a command for the ROM.
_NO_LOADER = re.compile("Failed to connect|Write timeout|in time|configure SPI flash pins")
# One lost byte ends a transfer, so there are several tries. The last needs only the ROM.
_MANNERS = ((), (), ("--no-stub",))
_FAST_FIRST = (("--baud", 460_800), *_MANNERS)  # Some bridges and cables cannot keep that pace.
_MB = 1 << 20
_USUAL_FLASH_BYTES = 4 * _MB


def wrong_chip(found: str, wanted: str) -> NidorError:
    return NidorError(
        f"The chip on this port is {found}, but the board file is for {wanted}.",
        "Give the right {} (`nidor boards` lists them) or {}.",
        Option("board"),
        Option("port"),
    )


class _Failed(Exception):
    """What esptool gave as the reason."""


def _esptool(*arguments: object, timeout_s: float) -> str:
    try:
        done = subprocess.run(
            [sys.executable, "-m", "esptool", *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout_s,
        )
    except subprocess.TimeoutExpired:
        raise _Failed("it did not answer in time") from None
    if done.returncode:
        report = " ".join((done.stderr or done.stdout).split())
        raise _Failed(report.rpartition("fatal error occurred: ")[2].rstrip("."))
    return done.stdout


class Rom:
    """Opening it leaves the chip in its loader, until `restart`."""

    def __init__(self, port: str, chip: str) -> None:
        self.port, self.chip = port, chip
        self.resets_itself = False  # Whether it has been seen to enter its loader with no button.
        if not find_spec("esptool"):
            raise missing("esptool")
        Repl(port).close()  # It explains a busy or forbidden port better than esptool does.
        try:
            about = self._run("--no-stub", "flash-id", timeout_s=PROBE_TIMEOUT_S)
        except _Failed as failure:
            if found := re.search(r"This chip is ([\w-]+)", str(failure)):
                raise wrong_chip(chip_family(found[1]), chip) from None
            raise NoAnswer(
                f"Neither MicroPython nor an ESP32's loader answers on {port}.",
                "Check that this is the board's port. Then hold its BOOT button, press EN or "
                "RESET, let go of BOOT, and run the command again.",
            ) from None
        size = re.search(r"Detected flash size: (\d+)MB", about)
        self.flash_bytes = int(size[1]) * _MB if size else _USUAL_FLASH_BYTES
        self.single_core = "Single Core" in about
        self.mac = "".join(re.findall(r"^MAC: *(\S+)", about, re.M)[:1]).replace(":", "")

    def read(self, address: int, size: int, fast: bool = False) -> bytes:
        """esptool's stub may stay at a fast read's baud rate, and then only a reset reaches it."""
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "flash.bin")
            for manner in _FAST_FIRST if fast and self.resets_itself else _MANNERS:
                try:
                    self._run(*manner, "read-flash", address, size, *self._size_option, copy)
                    return copy.read_bytes()
                except _Failed as failure:
                    reason = failure
        raise NidorError(f"esptool cannot read the flash: {reason}.", "Check the cable.")

    def write(self, parts: dict[int, bytes]) -> None:
        """Write each part at its address.

        The bootloader is told the flash's true size, since it refuses any partition beyond that.
        """
        with tempfile.TemporaryDirectory() as folder:
            pairs: list[object] = []
            for address, content in parts.items():
                path = Path(folder, f"{address}.bin")
                path.write_bytes(content)
                pairs += (address, path)
            for manner in _FAST_FIRST:
                try:
                    self._run(*manner, "write-flash", *self._size_option, *pairs)
                    return
                except _Failed as failure:
                    reason = failure
        raise NidorError(
            f"esptool could not install MicroPython: {reason}.",
            "Check the cable and run the command again with {}.",
            INSTALL,
        )

    def restart(self) -> None:
        """Only the watchdog's reset makes a chip on its own USB forget that BOOT was held. esptool
        uses the RTS line instead on the chips that lack it.
        """
        with suppress(_Failed):  # Such a chip takes its port with it as it goes.
            command = ("--no-stub", "read-mac")
            self._run(*command, after="watchdog-reset", timeout_s=PROBE_TIMEOUT_S)

    @property
    def _size_option(self) -> tuple[str, str]:
        return "--flash-size", f"{self.flash_bytes // _MB}MB"

    def _run(
        self, *command: object, after: str = "no-reset", timeout_s: float = WORK_TIMEOUT_S
    ) -> str:
        """A reset comes only if no loader answers without one. On a board whose auto-reset is
        poor, it would undo the BOOT button.
        """

        def attempt(before: str, tries: int) -> str:
            options = ("--before", before, "--connect-attempts", tries, "--after", after)
            target = ["--port", self.port, "--chip", self.chip]
            return _esptool(*target, *options, *command, timeout_s=timeout_s)

        try:
            return attempt("no-reset", 1)
        except _Failed as failure:
            if not _NO_LOADER.search(str(failure)):
                raise
        said = attempt("default-reset", 4)  # esptool has four ways to reset, and takes turns.
        self.resets_itself = True
        return said

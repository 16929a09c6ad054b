"""A simulated board to run scripts or the whole firmware on, and to break."""

import posixpath
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from filelock import FileLock, Timeout

from nidor.core.errors import NidorError
from nidor.simulation.board import image
from nidor.simulation.board.air import Air
from nidor.simulation.board.hardware import Hardware
from nidor.simulation.board.interpreter import Interpreter, find_interpreter
from nidor_codegen import layout
from nidor_codegen.board import Board
from nidor_codegen.bundle import Bundle, as_source
from nidor_codegen.emit.mpy import BYTECODE, compile_source
from nidor_codegen.firmware import firmware_sources

HEAP_BYTES = 165_000  # What a classic ESP32 has free after booting.


class ScriptError(NidorError):
    """A script raised, reset the board, or did not end. `output` is what it had printed."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


class PowerCut(ScriptError):
    """The power failed, as planned, while a script ran."""


class Lines:
    """Turns console output, in whatever pieces it comes, into calls with whole lines."""

    def __init__(self, on_line: Callable[[str], object]) -> None:
        self._on_line = on_line
        self._unfinished = b""

    def feed(self, data: bytes) -> None:
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        for line in lines:
            self._on_line(line.decode(errors="replace").rstrip("\r"))


class SimulatedBoard(Hardware):
    """With no `board` it is a bare chip, and with no `flash` its files last until it is closed.

    Break it through `sensor_faults`, `pump_dead`, `bus_errors` (the next so many I2C transfers) and
    `unplugged` (I2C addresses). `world` holds what other parts measure, such as `rpm`, `latitude`
    and `supply_v`, and also `in_wifi_range`, `wifi_password` and `broker_silent`. `time_s`,
    `resets`, `switches`, `flash_writes` and `erases` say what has happened. `uptime_s=1073` starts
    the ticks just short of their first wrap. `nidor.simulation.board.port.serve` puts it on a port.
    """

    def __init__(
        self,
        board: Board | None = None,
        air: Air | None = None,
        flash: Path | None = None,
        uptime_s: float = 0,
        heap_bytes: int = HEAP_BYTES,
        interpreter: Interpreter | None = None,
    ) -> None:
        with ExitStack() as resources:
            if flash is None:
                flash = Path(resources.enter_context(TemporaryDirectory())) / "flash.bin"
            else:
                resources.enter_context(_in_sole_use(flash))
            image.prepare(flash)
            interpreter = interpreter or find_interpreter()
            super().__init__(board, air, flash, interpreter, heap_bytes, uptime_s)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.power_off()
        self._resources.close()

    def execute(
        self,
        script: str,
        stdin: bytes | Iterable[bytes] = b"",
        timeout_s: float = 60,
        on_line: Callable[[str], object] | None = None,
    ) -> str:
        """Power up, run `script` in place of /main.py, and return what it printed."""
        self.power_off()
        self._script_input = iter([stdin] if isinstance(stdin, bytes) else stdin)
        with self._console_text(timeout_s, on_line) as printed:
            ending = self.run(script=script)
        self.power_off()
        output = _text(printed)
        if ending == "power":
            raise PowerCut("The power was cut.", output)
        if ending == "paused":
            raise ScriptError("The script waits for input, and there is no more.", output)
        if ending != "finished":
            cause = "a crash" if ending == "crash" else f"a {ending} reset"
            raise ScriptError(f"The script ended in {cause}.\n{output[-2000:]}", output)
        if self.traceback:
            raise ScriptError(f"The simulated board raised:\n{self.traceback}", output)
        return output

    def run_for(self, seconds: float, timeout_s: float = 600) -> str:
        """Run flat out for this much of the board's time, booting whenever it has to."""
        stop_us = self.now_us + round(seconds * 1e6)
        with self._console_text(timeout_s) as printed:
            while (ending := self.run(stop_us)) != "paused":
                if ending == "crash":
                    output = _text(printed)
                    raise ScriptError(f"The simulated board crashed.\n{output[-2000:]}", output)
        return _text(printed)

    def write_files(self, contents: Mapping[str, bytes | str]) -> None:
        """Like `remove`, this reaches the flash from outside, with the power off."""
        self.power_off()
        with image.mounted(self.flash, save=True) as files:
            for name, data in contents.items():
                files.makedirs(posixpath.dirname(name), exist_ok=True)
                with files.open(name, "wb") as file:
                    file.write(data.encode() if isinstance(data, str) else data)

    def remove(self, path: str) -> None:
        self.power_off()
        with image.mounted(self.flash, save=True) as files:
            files.remove(path, recursive=True)

    def read_file(self, path: str) -> bytes:
        with image.mounted(self.flash) as files:
            return image.read(files, path)

    def files(self) -> dict[str, bytes]:
        with image.mounted(self.flash) as files:
            paths = (posixpath.join(at, name) for at, _, names in files.walk("/") for name in names)
            return {path: image.read(files, path) for path in paths}

    def install(self, bundle: Bundle) -> None:
        """Make it a unit that boots into `bundle`, as `nidor flash` would."""
        self.write_files(layout.installed_files(self._runnable(bundle)))

    def load(self, bundle: Bundle) -> None:
        """Make a bundle's modules importable by scripts. Nothing is started at boot."""
        files = self._runnable(bundle).files
        self.write_files({f"/lib/{path}": content for path, content in files.items()})

    def load_firmware(self, *modules: str, viper: bool = True) -> None:
        """Likewise for firmware modules, such as "nidor_fw.log", and all that they import."""
        arch = self.interpreter.arch if viper else BYTECODE
        files: dict[str, bytes | str] = {}
        for path, source in firmware_sources(modules, viper=arch != BYTECODE).items():
            if self.interpreter.is_micropython:
                files[f"/lib/{path.removesuffix('.py')}.mpy"] = compile_source(source, path, arch)
            else:
                files[f"/lib/{path}"] = source
        self.write_files(files)

    def _runnable(self, bundle: Bundle) -> Bundle:
        return bundle if self.interpreter.is_micropython else as_source(bundle)

    @contextmanager
    def _console_text(
        self, timeout_s: float, on_line: Callable[[str], object] | None = None
    ) -> Iterator[bytearray]:
        printed, late = bytearray(), threading.Event()
        lines = Lines(on_line) if on_line else None

        def hear(data: bytes) -> None:
            printed.extend(data)
            if lines:
                lines.feed(data)

        self.console = hear

        def give_up() -> None:
            late.set()
            self._kill("crash")

        timer = threading.Timer(timeout_s, give_up)
        timer.start()
        try:
            yield printed
        finally:
            timer.cancel()
            if late.is_set():
                message = f"The simulated board was still running after {timeout_s:g} s."
                raise ScriptError(message, _text(printed))


def _text(printed: bytearray) -> str:
    return printed.decode(errors="replace").replace("\r\n", "\n")


@contextmanager
def _in_sole_use(flash: Path) -> Iterator[None]:
    flash.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(flash.with_name(f".{flash.name}.lock"), thread_local=False).acquire(0)
    except Timeout:
        raise NidorError(
            f"Another simulated board is using {flash}.", "Stop it, or name another file."
        ) from None
    with lock:
        yield

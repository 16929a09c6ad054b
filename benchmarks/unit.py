"""A whole unit: its memory, and the bytes that a new model takes on the wire.

With --port it flashes that board, which must be a classic ESP32, and so replaces its bundle.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.device import default_model
from benchmarks.harness import Cells, Options, judged, run_alone
from nidor.device.flash import flash
from nidor.device.link import Link
from nidor.simulation.board.port import serve
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen import layout
from nidor_codegen.board import Board, load_board
from nidor_codegen.board.file import board_toml
from nidor_codegen.bundle import Bundle, build_bundle
from nidor_codegen.model import Model
from nidor_codegen.parts import Elm327, Gps, Ssd1306, Supply

NATIVE_BYTES = 24_000
FUNCTION_BYTES = 4000
FREE_HEAP_BYTES = 80_000
WIRE_BYTES = 25_000

# The heap that is free once the application has opened everything, and judged nothing yet.
_FREE_HEAP = """import gc, nidor_fw.app
def started():
    gc.collect()
    print(gc.mem_free())
    raise KeyboardInterrupt
try:
    nidor_fw.app.main(started)
except KeyboardInterrupt:
    pass"""


def with_every_option() -> Board:
    return load_board("esp32-devkit").model_copy(
        update={
            "display": Ssd1306(),
            "gps": Gps(rx=18, tx=13),
            "obd": Elm327(rx=19, tx=23),
            "supply": Supply(pin=4, divider_ohm=(56_000, 47_000)),
        }
    )


def _row(what: str, size: int, target: str = "", met: bool = True) -> Cells:
    return {"default model": what, "bytes": judged(f"{size:,}", met), "target": target}


def _at_most(what: str, size: int, most: int) -> Cells:
    return _row(what, size, f"at most {most:,}", size <= most)


def native_rows(model: Model) -> Iterator[Cells]:
    bundle = build_bundle(model, with_every_option())
    yield _at_most("native code, on an ESP32", bundle.native_bytes, NATIVE_BYTES)
    yield _at_most("its largest function", bundle.largest_function_bytes, FUNCTION_BYTES)


def heap_row(model: Model, port: str) -> Cells:
    flash(model, with_every_option(), port)
    with Link(port) as link:
        free_bytes = int(link.run(_FREE_HEAP, timeout_s=120).splitlines()[-1])
        where = f"{link.device.chip}, MicroPython {link.device.version_text}"
    what = f"heap free with every option but the radio ({where})"
    return _row(what, free_bytes, f"at least {FREE_HEAP_BYTES:,}", free_bytes >= FREE_HEAP_BYTES)


class _Counting(SimulatedBoard):
    """Counts what crosses its port, both ways."""

    wire_bytes = 0

    def send(self, data: bytes) -> None:
        self.wire_bytes += len(data)
        super().send(data)

    def hear(self, data: bytes) -> None:
        self.wire_bytes += len(data)


def _copy_with_mpremote(bundle: Bundle, port: str) -> None:
    """Over the installed slot, so that mpremote too skips every file that has not changed."""
    with tempfile.TemporaryDirectory() as folder:
        files = layout.slot_files(bundle)
        for path, content in files.items():
            Path(folder, path).write_bytes(content)
        command = ["connect", port, "cp", *files, f":{layout.slot_folder('a')}/"]
        subprocess.run(
            [sys.executable, "-m", "mpremote", *command],
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
            timeout=300,
        )


def _wire_bytes(old: Model, new: Model, with_mpremote: bool) -> int:
    board = load_board("esp32-devkit")
    with _Counting(board) as sim:
        installed = build_bundle(old, board, sim.interpreter.arch)
        installed.files[layout.BOARD_COPY] = board_toml(board).encode()  # As a flash leaves it.
        sim.install(installed)
        with serve(sim) as port:
            port.listeners.append(sim.hear)
            if with_mpremote:
                _copy_with_mpremote(build_bundle(new, board, sim.interpreter.arch), port.name)
            else:
                flash(new, board, port.name)
        return sim.wire_bytes


def wire_rows(old: Model, new: Model) -> Iterator[Cells]:
    ours, theirs = (_wire_bytes(old, new, with_mpremote) for with_mpremote in (False, True))
    yield _at_most("on the wire, both ways, once retrained (simulated board)", ours, WIRE_BYTES)
    yield _row("the same files by `mpremote cp`", theirs)


def measure(options: Options) -> Iterator[Cells]:
    model = default_model()
    yield from native_rows(model)
    if options.port:
        yield heap_row(model, options.port)
    yield from wire_rows(model, default_model(seed=1))


if __name__ == "__main__":
    run_alone(measure)

"""Running a job of benchmarks/on_board on unix MicroPython, or on a board."""

import json
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import Options
from nidor.device.errors import BoardError
from nidor.device.link import Link
from nidor.device.upload import Uploader
from nidor.simulation.board.interpreter import find_interpreter
from nidor_codegen import layout
from nidor_codegen.emit.mpy import BYTECODE, compile_source

ON_BOARD = Path(__file__).parent / "on_board"
FOLDER = "/benchmark"
TIMEOUT_S = 900

Modules = Mapping[str, str | bytes]  # Source by the path of a .py, or the content of a .mpy.


class MicroPython:
    name: str
    arch: str
    rounds = 2
    ns_per_instruction: int | None = None

    def call(self, job: str, rows: NDArray[np.integer], modules: Modules) -> Any:
        """What a function such as "forests.nidor" returns in a fresh interpreter."""
        module = job.partition(".")[0]
        packed = rows.astype("<u2").tobytes()
        cases = f"ROUNDS = {self.rounds}\nWIDTH = {rows.shape[1]}\nROWS = {packed!r}"
        shared = {
            f"{name}.py": (ON_BOARD / f"{name}.py").read_text() for name in ("stopwatch", module)
        }
        files = {}
        for path, content in {**modules, **shared, "cases.py": cases}.items():
            if isinstance(content, str):
                path, content = path[:-2] + "mpy", compile_source(content, path, self.arch)
            files[path] = content
        printed = self._run(files, f"import json, {module}\nprint(json.dumps({job}()))")
        return json.loads(printed.splitlines()[-1])

    def _run(self, files: dict[str, bytes], code: str) -> str:
        raise NotImplementedError

    def instructions(self, time_us: float) -> float | None:
        return time_us * 1000 / self.ns_per_instruction if self.ns_per_instruction else None

    @property
    def unit(self) -> str:
        return "instructions" if self.ns_per_instruction else "µs"

    def figure(self, time_us: float) -> str:
        count = self.instructions(time_us)
        return f"{count:,.0f}" if count else f"{time_us:,.2f}"


class Unix(MicroPython):
    rounds = 200  # So that some escape the computer's other work.

    def __init__(self) -> None:
        interpreter = find_interpreter()
        self.name = f"unix {interpreter.description}, {interpreter.arch}"
        self.arch = interpreter.arch
        self._program = interpreter.path

    def _run(self, files: dict[str, bytes], code: str) -> str:
        with tempfile.TemporaryDirectory() as folder:
            for path, content in files.items():
                Path(folder, path).parent.mkdir(exist_ok=True)
                Path(folder, path).write_bytes(content)
            command = [self._program, "-c", code]
            return subprocess.check_output(command, cwd=folder, text=True, timeout=TIMEOUT_S)


class OnPort(MicroPython):
    """Works in a folder of its own, and leaves whatever else the board holds."""

    def __init__(self, link: Link, icount_shift: int | None) -> None:
        emulated = icount_shift is not None
        kind = "emulated " if emulated else ""
        self.name = f"{kind}{link.device.chip}, MicroPython {link.device.version_text}"
        self.arch = link.device.arch or BYTECODE
        self.ns_per_instruction = 1 << icount_shift if icount_shift is not None else None
        self._link = link

    def _run(self, files: dict[str, bytes], code: str) -> str:
        self._link.slot = None  # So that the installed bundle takes no memory and shadows nothing.
        self._link.reset()
        Uploader(self._link).fill(FOLDER, layout.with_manifest(files, {}), FOLDER)
        self._link.reset()
        return self._link.run(f"import sys\nsys.path.insert(0, {FOLDER!r})\n{code}", TIMEOUT_S)

    def clean_up(self) -> None:
        self._link.reset()
        with suppress(BoardError):  # No job got as far as making it.
            Uploader(self._link).remove(FOLDER)


@contextmanager
def micropythons(options: Options) -> Iterator[list[MicroPython]]:
    """Unix MicroPython, and the board that --port names."""
    if not options.port:
        yield [Unix()]
        return
    with Link(options.port) as link:
        board = OnPort(link, options.icount)
        try:
            yield [Unix(), board]
        finally:
            board.clean_up()

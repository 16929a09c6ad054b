"""A model's C library: written to a folder, or compiled and run on this computer."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidor import progress
from nidor.core.errors import NidorError
from nidor.core.files import Kind, all_or_nothing, claim, digest, write_text
from nidor.data.recording import Dataset
from nidor.signal.readings import readings
from nidor.signal.responses import climate_reading
from nidor.signal.stream import Block, News
from nidor.signal.verdicts import Outcome, Verdict, describe_all
from nidor_codegen.emit.c.library import Library, build_library
from nidor_codegen.model import Model
from nidor_fw.cycle import VERDICT

_MANIFEST = "nidor-library.json"
_FORMAT = "nidor-library"
_LIBRARY = Kind(
    "from nidor export",
    lambda path: json.loads(path.read_bytes())["format"] == _FORMAT,
    lambda path: json.loads(path.read_bytes())["digests"],
)


@all_or_nothing()
def write_library(
    model: Model, folder: Path, calibration: bytes = b"", inputs: Iterable[Path] = ()
) -> list[str]:
    """Replace an earlier export's files and no others. Returns their paths in the folder."""
    claim(folder / _MANIFEST, _LIBRARY, inputs)
    files = build_library(model, calibration).files
    for name, text in files.items():
        write_text(folder / name, text)
    digests = {name: digest(folder / name) for name in files}
    manifest = {"format": _FORMAT, "version": 1, "model": model.hash, "digests": digests}
    write_text(folder / _MANIFEST, json.dumps(manifest, indent=1) + "\n")
    return [*files, _MANIFEST]


class Program(NamedTuple):
    """The library, compiled with nidor_codegen's replay.c, which lists the orders it takes."""

    path: Path

    def run(self, orders: Iterable[str]) -> list[News]:
        with tempfile.TemporaryFile("w+") as script:
            script.writelines(f"{order}\n" for order in orders)
            script.seek(0)
            printed = _run([str(self.path)], script.fileno(), "The C library failed")
        news = []
        for line in printed.splitlines():
            head, *held = (tuple(map(int, part.split())) for part in line.split(";"))
            news.append(News(head[0], head[1], head[2], Outcome(*held)))
        return news

    def replay(self, model: Model, dataset: Dataset) -> list[Outcome]:
        def orders() -> Iterator[str]:
            yield "I 1"
            for recording in progress.track(dataset.recordings, "Replaying through C"):
                climate = climate_reading(recording.temperature_c, recording.humidity_pct)
                yield "R C {} {}".format(*climate) if climate else "R F"
                yield from level_orders(readings(dataset, recording, model.sensors, model.trace))

        return [news.outcome for news in self.run(orders()) if news.event == VERDICT]

    def follow(self, blocks: Iterable[Block]) -> list[News]:
        def orders() -> Iterator[str]:
            yield "I 0"
            for levels, climate in blocks:
                yield "C {} {}".format(*climate) if climate else "F"
                yield from level_orders(levels)

        return self.run(orders())


def level_orders(levels: NDArray[np.uint16]) -> Iterator[str]:
    return (f"L {' '.join(map(str, row))}" for row in levels.tolist())


def _run(command: Sequence[str], stdin: int, failure: str) -> str:
    try:
        done = subprocess.run(command, stdin=stdin, capture_output=True, errors="replace")
        if not done.returncode:
            return done.stdout
        said = " ".join(done.stderr.split())[:600].rstrip(".") or f"exit status {done.returncode}"
    except OSError as error:  # Such as what a cross-compiler makes.
        said = error.strerror or str(error)
    raise NidorError(
        f"{failure}: {said}.", "Check that CC makes a C99 program that runs on this computer."
    )


def _compiler() -> list[str]:
    """$CC, which may hold options of its own, or else cc."""
    given = os.environ.get("CC", "")
    try:
        command = [given] if shutil.which(given) else shlex.split(given) or ["cc"]
    except ValueError:
        raise NidorError(f"Cannot read CC, which is {given}.", "Close its quotes.") from None
    if not shutil.which(command[0]):
        raise NidorError(
            f"There is no C compiler called {command[0]}.",
            "Install gcc or clang, or name one in the environment variable CC.",
        )
    return command


@contextmanager
def compiled(library: Library, flags: Sequence[str] = ("-O1",)) -> Iterator[Program]:
    compiler = _compiler()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path in ("src/nidor.h", "src/nidor.c"):
            (folder / Path(path).name).write_text(library.files[path], encoding="ascii")
        (folder / "replay.c").write_text(library.replayer, encoding="ascii")
        program = folder / "replay.exe"
        command = [*compiler, "-std=c99", *flags, str(folder / "replay.c"), "-o", str(program)]
        with progress.task("Compiling the C library", None):
            _run(command, subprocess.DEVNULL, f"{compiler[0]} could not compile the library")
        yield Program(program)


def predict_in_c(model: Model, dataset: Dataset, calibration: bytes = b"") -> list[Verdict]:
    with compiled(build_library(model, calibration)) as program:
        return describe_all(model, dataset, program.replay(model, dataset))

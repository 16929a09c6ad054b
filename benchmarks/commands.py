"""Every command as a user runs it, on a small input and on ten times the usual one.

The inputs are simulated. Usual is the exhaust paper's 225 recordings, the survey paper's 83 days of
minutes, EPA's 307 x 41 table, and a day's driving.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import Options, Row, run_alone, timed
from benchmarks.soak import vehicle
from nidor.simulation.board.port import serve
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen.bundle import build_bundle

START_LIMIT_S = 0.3
# On a small input, these may take this many times as long as Python takes to load the libraries.
WAITED_FOR, MOST_STARTS = ("train", "compare", "survey", "pmf"), 2.5
_BARE_START = [sys.executable, "-c", "import pandas, sklearn"]
SIZES = {
    "small": {"repeats": 6, "days": 3, "rows": 60, "hours": 1},
    "large": {"repeats": 450, "days": 830, "rows": 3070, "hours": 80},
}
_RECORDINGS = "30 and 2,250 recordings"
# In order, since each reads what an earlier one wrote.
ON_THE_HOST = {
    "simulate exhaust --repeats {repeats} -o table.parquet": _RECORDINGS,
    "import table.parquet --unit ohms -o lab": _RECORDINGS,
    "label lab --all --set-group one": _RECORDINGS,
    "label lab --undo": _RECORDINGS,
    "train lab --keep 6 -o model.json": _RECORDINGS,
    "predict model.json lab": _RECORDINGS,
    "predict model.json lab --on sim": _RECORDINGS,
    "calibrate model.json lab -o unit.jsonl": _RECORDINGS,
    "compare lab --repeats 1 -o study": _RECORDINGS,
    "build model.json -o bundle": "their models",
    "export model.json -o forest.c": "their models",
    "simulate survey --days {days} --no-failure -o survey.csv": "3 and 830 days",
    "survey survey.csv -o report": "3 and 830 days",
    "pmf mixed.csv --error-pct 10 --factors 6 -o sources": "60 and 3,070 rows of 41",
}
ON_A_UNIT = {
    "pull -o field": "1 and 80 hours of log",
    "doctor": "the same units",
    "flash model.json --board esp32-devkit": "the same units and models",
}


def _seconds(command: str, folder: Path, repeats: int = 1) -> float:
    arguments = [sys.executable, "-m", "nidor", *command.split()]
    elapsed_s, run = timed(
        lambda: subprocess.run(arguments, cwd=folder, capture_output=True), repeats
    )
    if run.returncode:
        raise RuntimeError(f"nidor {command}: {run.stderr.decode()}")
    return elapsed_s


def _write_mixture(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    amounts = random.gamma(1, size=(rows, 6)) @ random.gamma(0.5, size=(6, 41))
    noisy = amounts * random.lognormal(0, 0.1, amounts.shape)
    pd.DataFrame(noisy).add_prefix("species").to_csv(path, index=False)


def _is_waited(command: str) -> bool:
    return command.split()[0] in WAITED_FOR


def _times(size: dict[str, int], repeats: int) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_mixture(folder / "mixed.csv", size["rows"])
        times = {
            command: _seconds(command.format(**size), folder, repeats if _is_waited(command) else 1)
            for command in ON_THE_HOST
        }
        model, board, air = vehicle("timed")
        with SimulatedBoard(board, air) as sim:
            sim.install(build_bundle(model, board, sim.interpreter.arch))
            sim.run_for(3600 * size["hours"])
            with serve(sim, speed=100) as port:
                times |= {c: _seconds(f"{c} --port {port.name}", folder) for c in ON_A_UNIT}
                times["status"] = _seconds(f"status --port {port.name}", folder, repeats=3)
        return times


def measure(options: Options) -> Iterator[Row]:
    here = Path.cwd()
    for command in ("--help", "status --help"):
        start_s = _seconds(command, here, repeats=5)
        yield Row(
            f"`nidor {command}`", f"{start_s:.2f} s", target="0.3 s", met=start_s < START_LIMIT_S
        )
    yield Row("`nidor boards`", f"{_seconds('boards', here):.2f} s")
    with TemporaryDirectory() as scratch:
        demo_s = _seconds("demo", Path(scratch))
    yield Row("`nidor demo`", f"{demo_s:.0f} s", target="60 s", met=demo_s < 60)
    bare_s = timed(lambda: subprocess.run(_BARE_START, check=True), repeats=5)[0]
    small, large = _times(SIZES["small"], repeats=3), _times(SIZES["large"], repeats=1)
    for command in filter(_is_waited, ON_THE_HOST):
        starts = small[command] / bare_s
        yield Row(
            f"`nidor {command.split()[0]}` on the small input, with its report; best of three",
            f"{starts:.1f} times as long",
            peer=f"importing pandas and scikit-learn: {bare_s:.2f} s",
            target=f"{MOST_STARTS} times",
            met=starts <= MOST_STARTS,
        )
    for command, inputs in (ON_THE_HOST | ON_A_UNIT | {"status": "the same units"}).items():
        shown = command.split(" -o ")[0].format(repeats="N", days="N")
        yield Row(
            f"`nidor {shown}`: {inputs}", f"{small[command]:.2f} s and {large[command]:.2f} s"
        )


if __name__ == "__main__":
    run_alone(measure)

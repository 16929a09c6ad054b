"""Every command as a user runs it, on a small input and on ten times the usual one.

The inputs are simulated. Usual is the exhaust paper's 225 recordings, the survey paper's 83 days of
minutes, EPA's 307 x 41 table, and a day's driving. With --waits it times only the four commands
that write a report, on the small input.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import Cells, Options, judged, markdown, option_parser, options_from, timed
from benchmarks.soak import vehicle
from nidor.simulation.board.port import serve
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen.bundle import build_bundle

# On a small input, these may take this many times as long as Python takes to load the libraries.
WAITED_FOR, MOST_STARTS = ("train", "compare", "survey", "pmf"), 2.5
_BARE_START = [sys.executable, "-c", "import pandas, sklearn"]
# An installed package has its bytecode, and a checkout must be let write it.
_ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
_ROUNDS = 5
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
    start = partial(subprocess.run, arguments, cwd=folder, env=_ENVIRONMENT, capture_output=True)
    elapsed_s, run = timed(start, repeats)
    if run.returncode:
        raise RuntimeError(f"nidor {command}: {run.stderr.decode()}")
    return elapsed_s


def _write_mixture(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    amounts = random.gamma(1, size=(rows, 6)) @ random.gamma(0.5, size=(6, 41))
    noisy = amounts * random.lognormal(0, 0.1, amounts.shape)
    pd.DataFrame(noisy).add_prefix("species").to_csv(path, index=False)


def _name(command: str) -> str:
    return f"`nidor {command.split(' -o ')[0].format(repeats='N', days='N')}`"


def waits() -> Iterator[Cells]:
    """Each round times the bare start too, so that a busy spell slows both."""
    commands = {c: c.format(**SIZES["small"]) for c in ON_THE_HOST}
    times_s: dict[str, list[float]] = {c: [] for c in commands if c.startswith(WAITED_FOR)}
    bare_s = []
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_mixture(folder / "mixed.csv", SIZES["small"]["rows"])
        for command in commands.values():
            if command.startswith(("simulate", "import")):
                _seconds(command, folder)
        for _ in range(_ROUNDS):
            bare_s.append(timed(lambda: subprocess.run(_BARE_START, check=True))[0])
            for command, own_s in times_s.items():
                own_s.append(_seconds(commands[command], folder))
    names = {"Python with pandas and scikit-learn": bare_s}
    for name, own_s in (names | {_name(c): own_s for c, own_s in times_s.items()}).items():
        starts = min(own_s) / min(bare_s)
        yield {
            f"small input, with its report; best of {_ROUNDS}": name,
            "seconds": f"{min(own_s):.2f}",
            f"starts (target {MOST_STARTS})": judged(f"{starts:.1f}", starts <= MOST_STARTS),
        }


def _times(size: dict[str, int]) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_mixture(folder / "mixed.csv", size["rows"])
        times = {command: _seconds(command.format(**size), folder) for command in ON_THE_HOST}
        model, board, air = vehicle("timed")
        with SimulatedBoard(board, air) as sim:
            sim.install(build_bundle(model, board, sim.interpreter.arch))
            sim.run_for(3600 * size["hours"])
            with serve(sim, speed=100) as port:
                times |= {c: _seconds(f"{c} --port {port.name}", folder) for c in ON_A_UNIT}
                times["status"] = _seconds(f"status --port {port.name}", folder, repeats=3)
        return times


def measure(options: Options) -> Iterator[Cells]:
    yield from waits()
    for command, limit_s in {"--help": 0.3, "status --help": 0.3, "boards": 0, "demo": 60}.items():
        with TemporaryDirectory() as scratch:
            took_s = _seconds(command, Path(scratch), 1 if command == "demo" else _ROUNDS)
        seconds = judged(f"{took_s:.2f}", not limit_s or took_s < limit_s)
        yield {"no input": _name(command), "seconds": seconds, "target": f"{limit_s or ''}"}
    small, large = map(_times, SIZES.values())
    for command, inputs in (ON_THE_HOST | ON_A_UNIT | {"status": "the same units"}).items():
        small_s = "above" if command.startswith(WAITED_FOR) else f"{small[command]:.2f}"
        seconds_by_size = {"small, s": small_s, "large, s": f"{large[command]:.2f}"}
        yield {"command": _name(command), "inputs": inputs} | seconds_by_size


if __name__ == "__main__":
    parser = option_parser(__doc__)
    parser.add_argument("--waits", action="store_true")
    arguments = parser.parse_args()
    print(markdown(waits() if arguments.waits else measure(options_from(arguments))))

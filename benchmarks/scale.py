"""Importing and training at the exhaust paper's size and at ten times that, on simulated data.

Each command runs in a process of its own, so its time includes starting Python.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.harness import Options, Row, run_alone

PAPER_RECORDINGS = 225
MEMORY_LIMIT_MB, TIME_LIMIT_RATIO = 2000, 12

# In another process, so that this one stays small: a child's peak starts from its parent's.
_WRITE = """
import sys
from pathlib import Path
from nidor.data.recording_table import write_recording_table
from nidor.simulation.exhaust import simulate_exhaust

dataset = simulate_exhaust(repeats=int(sys.argv[2]) // 5, baseline_s=10, exposure_s=80)
write_recording_table(Path(sys.argv[1]), dataset)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_s: float
    peak_mb: float  # Of the largest process.

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_s:.1f} s of CPU), {self.peak_mb:,.0f} MB"


def run(*arguments: object) -> Cost:
    start_s = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
        errors = child.stderr.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(errors)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Cost(
        time.perf_counter() - start_s,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * bytes_per_unit / 1e6,
    )


def _import_and_train(recordings: int) -> tuple[Cost, Cost]:
    with TemporaryDirectory() as scratch:
        table, dataset, model = (Path(scratch, name) for name in ("a.csv", "dataset", "model.json"))
        run("-c", _WRITE, table, recordings)
        return (
            run("-m", "nidor", "import", table, "--unit", "ohms", "-o", dataset),
            run("-m", "nidor", "train", dataset, "--keep", 6, "-o", model),
        )


def measure(options: Options) -> Iterator[Row]:
    small, large = _import_and_train(PAPER_RECORDINGS), _import_and_train(10 * PAPER_RECORDINGS)
    small_s, large_s = (sum(cost.seconds for cost in costs) for costs in (small, large))
    peak_mb = max(cost.peak_mb for cost in large)
    yield Row(
        "Import and train 2,250 simulated recordings of 12 x 4,500, from a CSV file of 2 GB",
        f"import {large[0]}; train {large[1]}",
        result=f"{large_s / small_s:.1f} times the {small_s:.1f} s of 225",
        target=f"{MEMORY_LIMIT_MB:,} MB, {TIME_LIMIT_RATIO} times",
        met=peak_mb <= MEMORY_LIMIT_MB and large_s <= TIME_LIMIT_RATIO * small_s,
    )


if __name__ == "__main__":
    run_alone(measure)

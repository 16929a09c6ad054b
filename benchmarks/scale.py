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
IMPORT_LIMIT_MB, MEMORY_LIMIT_MB, TIME_LIMIT_RATIO = 1000, 2000, 12

# In another process, so that this one stays small: a child's peak starts from its parent's.
_WRITE = """
import sys
from pathlib import Path
from nidor.data.recording_table import write_recording_table
from nidor.simulation.exhaust import simulate_exhaust

dataset = simulate_exhaust(repeats=int(sys.argv[2]) // 5, baseline_s=10, exposure_s=80)
write_recording_table(Path(sys.argv[1]), dataset)
"""
_PANDAS_READS = "import sys, pandas; table = pandas.read_csv(sys.argv[1])"


class Cost(NamedTuple):
    seconds: float
    peak_mb: float  # Of the largest process.

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_mb:,.0f} MB"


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
        usage.ru_maxrss * bytes_per_unit / 1e6,
    )


def _costs(recordings: int) -> list[Cost]:
    """Of import, train, and pandas as it reads the file."""
    with TemporaryDirectory() as scratch:
        table, dataset, model = (Path(scratch, name) for name in ("a.csv", "dataset", "model.json"))
        run("-c", _WRITE, table, recordings)
        return [
            run("-m", "nidor", "import", table, "--unit", "ohms", "-o", dataset),
            run("-m", "nidor", "train", dataset, "--keep", 6, "-o", model),
            run("-c", _PANDAS_READS, table),
        ]


def measure(options: Options) -> Iterator[Row]:
    small_s = sum(cost.seconds for cost in _costs(PAPER_RECORDINGS)[:2])
    imported, trained, read = _costs(10 * PAPER_RECORDINGS)
    yield Row(
        "`import`",
        str(imported),
        f"pandas reads it in {read}",
        target=f"half the time; {IMPORT_LIMIT_MB:,} MB",
        met=2 * imported.seconds <= read.seconds and imported.peak_mb <= IMPORT_LIMIT_MB,
    )
    growth = (imported.seconds + trained.seconds) / small_s
    yield Row(
        "`train`",
        str(trained),
        f"both take {growth:.1f} times as long as on a tenth of it",
        target=f"{TIME_LIMIT_RATIO} times; {MEMORY_LIMIT_MB:,} MB",
        met=max(imported.peak_mb, trained.peak_mb) <= MEMORY_LIMIT_MB
        and growth <= TIME_LIMIT_RATIO,
    )


if __name__ == "__main__":
    run_alone(measure)

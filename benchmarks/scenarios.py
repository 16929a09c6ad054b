"""The benchmarks paper's scenarios with 1,020 simulated sensors: scores, time and memory."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import pandas as pd

from benchmarks.harness import Cells, Options, Row, judged, run_alone

MAX_MINUTES, MAX_GB = 5, 4


def measure(options: Options) -> Iterator[Row | Cells]:
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "nidor", "simulate", "score", "-o", scratch, "--json"]
        seconds, peak_gb, output = _watched(command)
    yield Row(
        "`nidor simulate score`",
        f"{seconds:.0f} s, {peak_gb:.1f} GB in all its processes",
        target=f"under {MAX_MINUTES} minutes and {MAX_GB} GB",
        met=seconds < 60 * MAX_MINUTES and peak_gb < MAX_GB,
    )
    scores = pd.DataFrame(json.loads(output)["scores"]).groupby("scenario", sort=False)
    for scenario, nidor, forest in scores[["nidor", "forest"]].mean().itertuples():
        yield {
            "scenario": scenario,
            "nidor": judged(f"{nidor:.1%}", nidor >= forest),
            "scikit-learn's forest, every sensor": f"{forest:.1%}",
        }


def _watched(command: list[str]) -> tuple[float, float, str]:
    """Its time, the peak memory of it and its workers together, and what it printed."""
    start_s, peak_kb = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(command, stdout=output)
        while process.poll() is None:
            listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
            rows = (map(int, line.split()) for line in listing.splitlines())
            peak_kb = max(peak_kb, sum(kb for *ids, kb in rows if process.pid in ids))
            time.sleep(0.25)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return time.perf_counter() - start_s, peak_kb / 1e6, output.read()


if __name__ == "__main__":
    run_alone(measure)

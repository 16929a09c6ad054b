"""`nidor predict --stream` on a simulated drive of 8 hours at 50 Hz."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Cells, Options, run_alone
from benchmarks.scale import Cost, run


def _nidor(*arguments: object) -> Cost:
    return run("-m", "nidor", *arguments)


def measure(options: Options) -> Iterator[Cells]:
    with TemporaryDirectory() as scratch:
        lab, model, log = (Path(scratch, name) for name in ("lab", "model.json", "drive.csv"))
        _nidor("simulate", "exhaust", "-o", lab, "--repeats", 10)
        _nidor("train", lab, "-o", model)
        _nidor("simulate", "drive", "-o", log, "--hours", 8, "--rate", 50)
        size = f"{log.stat().st_size / 1e6:,.0f} MB"
        for on in ("host", "c"):
            cost = _nidor("predict", model, log, "--stream", "--on", on)
            yield {"`--on`": on, f"8 h of 12 sensors at 50 Hz, in {size} of CSV": str(cost)}


if __name__ == "__main__":
    run_alone(measure)

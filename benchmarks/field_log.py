"""The field log: its size on the unit, and its cost on the wire."""

from collections.abc import Iterator

from benchmarks.harness import Cells, Options, judged, run_alone
from benchmarks.soak import soak, vehicle
from nidor.field.capacity import capacity_days, log_sizes
from nidor_codegen.bundle import build_bundle


def measure(options: Options) -> Iterator[Cells]:
    def row(what: str, figure: str, target: str, met: bool) -> Cells:
        return {"log of the stock board": what, "nidor": judged(figure, met), "target": target}

    for mode, most_bytes in (("timed", 200), ("ambient", 24)):
        model, board, _ = vehicle(mode)
        sizes = log_sizes(model, board)
        size = sizes.cycle if mode == "timed" else sizes.ambient
        days = int(capacity_days(model, board, build_bundle(model, board)))
        yield row(f"bytes a record, {mode}", str(size), str(most_bytes), size <= most_bytes)
        yield row(f"days of 8 hours that fit, {mode}", str(days), "90", days >= 90)
    counts = soak(days=1).counts
    ratio = counts["bytes on the wire"] / counts["log bytes pulled"]
    yield row("bytes on the wire for each pulled", f"{ratio:.2f}", "1.4", ratio <= 1.4)


if __name__ == "__main__":
    run_alone(measure)

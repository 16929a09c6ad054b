"""What every benchmark shares: its rows, its options and its clock."""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

_Result = TypeVar("_Result")


# One line of a table, by column. Lines with the same columns make one table.
Cells = dict[str, str]


def judged(figure: str, met: object) -> str:
    """A cell for a column whose heading states the target."""
    return figure if met else f"**{figure}**"


@dataclass(frozen=True)
class Row:
    """A line with a target of its own. Figures are text with their units, such as "0.21 s"."""

    job: str
    nidor: str
    peer: str = ""  # The peer's name and figure, or why it was not measured.
    result: str = ""  # Such as "5.2 times faster".
    target: str = ""
    met: bool | None = None

    def cells(self) -> Cells:
        figure = judged(self.nidor, self.met is None or self.met)
        beside = "; ".join(filter(None, (self.peer, self.result)))
        return {"job": self.job, "nidor": figure, "beside": beside, "target": self.target}


@dataclass(frozen=True)
class Options:
    data: Path  # The folder of public datasets.
    port: str | None = None  # A board or an emulator.
    peers: dict[str, Path] = field(default_factory=dict)  # Files named with --peer NAME=PATH.
    icount: int | None = None


Measure = Callable[[Options], Iterator[Row | Cells]]


def timed(work: Callable[[], _Result], repeats: int = 1) -> tuple[float, _Result]:
    """The shortest wall-clock time of `work` in seconds, and what it returned."""
    times_s = []
    for _ in range(repeats):
        start_s = time.perf_counter()
        result = work()
        times_s.append(time.perf_counter() - start_s)
    return min(times_s), result


def on_dask(job: str, work: Callable[[], object]) -> Row:
    """Whether `work` gives on a local cluster what it gives here. Its results must compare."""
    job += ", on a Dask cluster of two workers"
    if not find_spec("distributed"):
        return Row(job, "not measured", "Dask is not installed")
    import joblib
    from distributed import Client, get_task_stream

    client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with client, get_task_stream() as stream, joblib.parallel_config("dask"):
        took_s, result = timed(work)
    same, workers = result == work(), len({task["worker"] for task in stream.data})
    outcome = f"{'the same' if same else 'another'} result, from {workers} workers"
    return Row(job, f"{took_s:.1f} s", "", outcome, "the same", same and workers == 2)


def option_parser(description: str | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    data = Path(__file__).resolve().parents[2] / "shared" / "data"
    parser.add_argument("--data", type=Path, default=data, help="folder of public datasets")
    parser.add_argument("--port", help="serial port or URL of a board or an emulator")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PATH")
    parser.add_argument(
        "--icount",
        type=int,
        metavar="SHIFT",
        help="the emulator on --port counts instructions, with QEMU's -icount shift=SHIFT",
    )
    return parser


def options_from(arguments: argparse.Namespace) -> Options:
    peers = dict(peer.split("=", 1) for peer in arguments.peer)
    files = {name: Path(path) for name, path in peers.items()}
    return Options(arguments.data, arguments.port, files, arguments.icount)


def markdown(rows: Iterable[Row | Cells]) -> str:
    """Tables with no empty column. Each line goes to stderr as it comes, to show progress."""
    tables: dict[tuple[str, ...], list[Cells]] = {}
    for row in rows:
        cells = row.cells() if isinstance(row, Row) else row
        print(*filter(None, cells.values()), sep=" | ", file=sys.stderr, flush=True)
        tables.setdefault(tuple(cells), []).append(cells)
    return "\n\n".join(map(_table, tables.values()))


def _table(lines: list[Cells]) -> str:
    columns = [column for column in lines[0] if any(line[column] for line in lines)]
    body = ([line[column] for column in columns] for line in lines)
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in (columns, ["---"] * len(columns), *body)
    )


def run_alone(measure: Measure) -> None:
    """Let one benchmark run by itself, as `python -m benchmarks.NAME`."""
    print(markdown(measure(options_from(option_parser().parse_args()))))

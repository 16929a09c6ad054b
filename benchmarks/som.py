"""Batch SOM training at the two papers' sizes, beside python-som, fastersom and R's kohonen.

All get the same z-scored rows, grid and threads, and one function scores every codebook. The peers
run ten epochs down to a radius of 1, in environments of their own:

    --peer som=ENV/bin/python   with python-som, numba (which speeds it up) and fastersom
    --peer r=ENV/bin/Rscript    with kohonen
"""

import math
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from benchmarks.harness import Cells, Options, judged, run_alone, timed
from nidor import SOM
from nidor.simulation.survey import simulate_survey
from nidor.som.grid import HexGrid

EPOCHS = 10


class Peer(NamedTuple):
    option: str  # The --peer that names its interpreter.
    script: str
    speed_up: int
    hexagonal: bool = False  # Only then does its topographic error compare.
    seeds: int = 1  # Its figures are their mean.


PEERS = {
    "python-som": Peer("som", "som_in_python.py", 4),
    "fastersom": Peer("som", "som_in_python.py", 2),
    "R kohonen": Peer("r", "som_in_r.R", 30, hexagonal=True, seeds=3),
}
_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA")


class Result(NamedTuple):
    seconds: float
    quantization_error: float
    topographic_error: float


def measure(options: Options) -> Iterator[Cells]:
    simulated = simulate_survey(failure_day=None)
    tables = [("simulated", simulated.table[list(simulated.sensors)][:80_017], (30, 12))]
    if stations := sorted(options.data.glob("beijing/*.csv.gz")):
        pollutants = pd.concat(map(pd.read_csv, stations))[["PM2.5", "PM10", "SO2", "NO2", "CO"]]
        tables.append(("Beijing", pollutants.dropna()[:31_996], (41, 22)))
    for source, table, shape in tables:
        values = ((table - table.mean()) / table.std()).to_numpy(np.float64)
        job = "{}, {:,} x {} on {} x {}".format(source, *values.shape, *shape)
        for index, cells in enumerate(_lines(values, shape, options)):
            yield {"table": "" if index else job} | cells


def _lines(values: np.ndarray, shape: tuple[int, int], options: Options) -> Iterator[Cells]:
    counts = (1, joblib.cpu_count())

    def ours(threads: int, **settings: float | str) -> Result:
        with threadpool_limits(threads):
            seconds, som = timed(lambda: SOM(shape, **settings).fit(values), repeats=3)
        return _scored(seconds, values, som.codebook_, shape, hexagonal=True)

    def line(name: str, results: list[Result], lead: str = "") -> Cells:
        return {
            "map": name,
            "s, one core and all": ", ".join(f"{result.seconds:.2f}" for result in results),
            "QE": f"{results[0].quantization_error:.3f}",
            "TE": f"{results[0].topographic_error:.1%}",
            "nidor's lead": lead,
        }

    nidor = [ours(threads) for threads in counts]
    yield line("`nidor.SOM`", nidor)
    papers = {"neighbourhood": "gaussian", "final_radius": 1}
    yield line("`nidor survey`", [ours(threads, **papers) for threads in counts])
    for name, peer in PEERS.items():
        if not (program := options.peers.get(peer.option)):
            continue
        theirs = []
        for threads in counts:
            runs = [_theirs(name, program, values, shape, threads, s) for s in range(peer.seeds)]
            theirs.append(Result(*np.mean(runs, axis=0)))
        ratio = min(them.seconds / us.seconds for them, us in zip(theirs, nidor, strict=True))
        errors = slice(1, 3 if peer.hexagonal else 2)
        as_good = np.all(np.less_equal(nidor[0][errors], theirs[0][errors]))
        yield line(name, theirs, judged(f"{ratio:.0f} times", as_good and ratio >= peer.speed_up))


def _theirs(
    name: str, program: Path, values: np.ndarray, shape: tuple[int, int], threads: int, seed: int
) -> Result:
    peer = PEERS[name]
    limits = {f"{library}_NUM_THREADS": str(threads) for library in _THREAD_VARIABLES}
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "values.csv"), Path(scratch, "codebook.csv")
        np.savetxt(source, values, "%.9g", ",")
        command = [program, Path(__file__).parent / "peers" / peer.script, name, source, target]
        command += map(str, (*shape, EPOCHS, math.ceil(max(shape) / 8), threads, seed))
        seconds = float(subprocess.check_output(command, env=os.environ | limits))
        codebook = np.loadtxt(target, delimiter=",")
    # kohonen shifts the even rows, so its mirror image is nidor's lattice.
    mirrored = codebook.reshape(*shape, -1)[:, ::-1].reshape(codebook.shape)
    return _scored(seconds, values, mirrored, shape, peer.hexagonal)


def _scored(
    seconds: float,
    values: np.ndarray,
    codebook: np.ndarray,
    shape: tuple[int, int],
    hexagonal: bool,
) -> Result:
    distances, units = (
        NearestNeighbors(n_neighbors=2, algorithm="brute").fit(codebook).kneighbors(values)
    )
    if hexagonal:
        adjacent = HexGrid(*shape).adjacent(*units.T)
    else:
        adjacent = np.abs(np.diff(np.divmod(units, shape[1]))).max(axis=0) == 1
    return Result(seconds, distances[:, 0].mean(), 1 - adjacent.mean())


if __name__ == "__main__":
    run_alone(measure)

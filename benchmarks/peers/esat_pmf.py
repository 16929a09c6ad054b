"""Times ESAT with its own defaults on one core. benchmarks/pmf.py runs it in ESAT's environment."""

import json
import os
import sys
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")

import numpy as np
import pandas as pd
from esat.error.bootstrap import Bootstrap
from esat.error.displacement import Displacement
from esat.model.batch_sa import BatchSA

factors, starts, runs, block_rows, displaced = map(int, sys.argv[4:])
# ESAT's solver reads its arrays in Fortran order, whatever order they are in.
V, U = (np.asfortranarray(pd.read_csv(path, index_col=0)) for path in sys.argv[1:3])

start_s = time.perf_counter()
batch = BatchSA(V, U, factors, models=starts, best_robust=False, parallel=False, verbose=False)
batch.train()
fit_s = time.perf_counter() - start_s
best = batch.results[batch.best_model]

start_s = time.perf_counter()
resampled = Bootstrap(best, bootstrap_n=runs, block_size=block_rows, parallel=False)
resampled.run()
bootstrap_s = time.perf_counter() - start_s

start_s = time.perf_counter()
names = list(map(str, range(V.shape[1])))
Displacement(best, names, features=list(range(displaced)), parallel=False).run()
result = {
    "fit_s": fit_s,
    "fit_q": float(best.Qtrue),
    "bootstrap_s": bootstrap_s,
    "disp_s": time.perf_counter() - start_s,
    "bootstrap_q": float(np.median([run["model"].Qtrue for run in resampled.bs_results.values()])),
}
Path(sys.argv[3]).write_text(json.dumps(result))

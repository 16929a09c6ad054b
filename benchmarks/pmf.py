"""PMF, its bootstrap and DISP on EPA's Baton Rouge data, beside ESAT.

ESAT pins its dependencies, so it needs an environment of its own: --peer esat=ENV/bin/python.
"""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from benchmarks.harness import Options, Row, on_dask, run_alone, timed
from nidor import PMF
from nidor.survey.pmf.bootstrap import bootstrap
from nidor.survey.pmf.displacement import displace

FACTORS, STARTS, BOOTSTRAP_RUNS, BLOCK_ROWS = 6, 20, 20, 10
DISPLACED = 2  # Species. ESAT would take too long over all of them.
SPEED_UP = 20


def measure(options: Options) -> Iterator[Row]:
    files = [options.data / f"epa-pmf/Dataset-BatonRouge-{part}.csv" for part in ("con", "unc")]
    values, uncertainty = (pd.read_csv(path, index_col=0) for path in files)

    def fit(starts: int, robust: bool) -> PMF:
        return PMF(FACTORS, starts, robust, random_state=0).fit(values, uncertainty=uncertainty)

    esat = _esat(options.peers["esat"], files) if "esat" in options.peers else {}
    # ESAT's default minimises Q(true), so that is the like-for-like fit. One core each.
    with joblib.parallel_config("sequential"):
        fit_s, model = timed(lambda: fit(STARTS, robust=False), repeats=3)
        bootstrap_s, resampled = timed(
            lambda: bootstrap(model.solution_, BOOTSTRAP_RUNS, BLOCK_ROWS), repeats=3
        )
        disp_s, _ = timed(lambda: displace(model.solution_, range(DISPLACED)), repeats=3)
    as_good = model.q_true_ <= esat.get("fit_q", 0) + 1
    yield _beside_esat(f"{STARTS} starts", "fit", fit_s, model.q_true_, esat, as_good)
    median_q = float(np.median(resampled.loss))
    yield _beside_esat(f"{BOOTSTRAP_RUNS} bootstraps", "bootstrap", bootstrap_s, median_q, esat)
    yield _beside_esat(f"DISP of {DISPLACED} species", "disp", disp_s, None, esat)

    for robust, name, limit in ((False, "true", 63_900), (True, "robust", 52_700)):
        seconds, model = timed(lambda robust=robust: fit(100, robust))
        q = getattr(model, f"q_{name}_")
        job, figure = f"100 starts{', robust' * robust}", f"{seconds:.2f} s, Q({name}) {q:,.0f}"
        yield Row(job, figure, target=f"Q under {limit:,}", met=q <= limit)
    seconds, _ = timed(lambda: displace(model.solution_, range(values.shape[1])))
    yield Row("DISP of all 41 species, robust", f"{seconds:.1f} s", target="5 s", met=seconds <= 5)

    def starts_and_bootstraps() -> tuple[list[float], list[float]]:
        solution = fit(100, robust=True).solution_
        return solution.profiles.tolist(), bootstrap(solution, 100, BLOCK_ROWS).loss.tolist()

    yield on_dask("100 starts and 100 bootstraps", starts_and_bootstraps)


def _beside_esat(
    job: str, key: str, ours_s: float, q: float | None, esat: dict[str, float], as_good: bool = True
) -> Row:
    def shown(seconds: float, q: float | None) -> str:
        return f"{seconds:.2f} s" + (f", Q {q:,.0f}" if q else "")

    job, target = f"{job}, one core", f"{SPEED_UP} times"
    if not esat:
        return Row(job, shown(ours_s, q), "ESAT: not measured", target=target)
    ratio = esat[f"{key}_s"] / ours_s
    peer = f"ESAT: {shown(esat[f'{key}_s'], esat.get(f'{key}_q'))}"
    met = ratio >= SPEED_UP and as_good
    return Row(job, shown(ours_s, q), peer, f"{ratio:.0f} times", target, met)


def _esat(python: Path, files: list[Path]) -> dict[str, float]:
    script = Path(__file__).with_name("peers") / "esat_pmf.py"
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "result.json")
        sizes = map(str, (FACTORS, STARTS, BOOTSTRAP_RUNS, BLOCK_ROWS, DISPLACED))
        subprocess.run([python, script, *files, result, *sizes], check=True, capture_output=True)
        return json.loads(result.read_text())


if __name__ == "__main__":
    run_alone(measure)

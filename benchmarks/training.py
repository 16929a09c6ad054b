"""Training's time, parity and honesty, and nidor's pruning beside scikit-learn's.

The Dask row needs `pip install dask distributed`.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFECV, SelectorMixin
from sklearn.model_selection import cross_val_score

from benchmarks.harness import Cells, Options, Row, judged, on_dask, run_alone, timed
from nidor.core.arrays import Floats, Integers
from nidor.data.dataset import load_dataset
from nidor.data.recording import Dataset
from nidor.device.replay import predict_on
from nidor.signal.responses import responses_of
from nidor.signal.traces import Traces
from nidor.signal.verdicts import predict
from nidor.simulation.exhaust import simulate_exhaust
from nidor.training.folds import shuffled_folds
from nidor.training.paper import repeated_accuracy, repeated_folds
from nidor.training.preparation import lab_traces
from nidor.training.selector import SensorSelector
from nidor.training.train import train

SEEDS = range(3)
TRAINING_LIMIT_S = 30
LEAST_SPEED_UP = 3


def _trained(name: str, load: Callable[[], Dataset]) -> Cells:
    took_s, result = timed(lambda: train(load()))
    dataset = load()
    host, board = predict(result.model, dataset), predict_on(result.model, dataset)
    same = sum(one == other for one, other in zip(host, board, strict=True))
    return {
        "set": name,
        f"read, trained and tested, within {TRAINING_LIMIT_S} s": judged(
            f"{took_s:.1f} s", took_s < TRAINING_LIMIT_S
        ),
        "verdicts equal on the simulated board": judged(
            f"{same} of {len(host)}", same == len(host)
        ),
    }


def honesty_rows(traces: Traces) -> Iterator[Row]:
    shuffled = train(replace(traces, labels=np.random.default_rng(0).permutation(traces.labels)))
    score = shuffled.score
    yield Row(
        "Accuracy with shuffled labels",
        f"{score.value:.1%} ({score.low:.1%} to {score.high:.1%})",
        f"chance {shuffled.chance:.1%}",
        target="chance",
        met=score.low <= shuffled.chance <= score.high,
    )
    one_smell = traces.take(traces.labels == traces.labels[0])
    by_day = train(replace(one_smell, labels=one_smell.groups))
    warned = any("confounded" in warning for warning in by_day.warnings)
    yield Row(
        "One smell, labelled by its day",
        f"{by_day.accuracy:.0%} held out, {by_day.shuffled_accuracy:.0%} shuffled",
        result="warned" if warned else "no warning",
        target="a warning",
        met=warned,
    )


def _race(job: str, ours: tuple[float, float], theirs: tuple[float, float]) -> Row:
    """Each side is its seconds and its accuracy."""
    speed_up = theirs[0] / ours[0]
    return Row(
        job,
        f"{ours[0]:.2f} s, {ours[1]:.1%}",
        f"scikit-learn {theirs[0]:.2f} s, {theirs[1]:.1%}",
        f"{speed_up:.1f} times",
        f"{LEAST_SPEED_UP} times",
        speed_up >= LEAST_SPEED_UP and ours[1] >= theirs[1] - 0.01,
    )


def speed_rows(name: str, X: Floats, y: Integers) -> Iterator[Row]:
    """Both sides have every core. One forest judges the sensors that each kept."""
    folds = repeated_folds(y, seed=0)

    def pruned(selector: Callable[[int], SelectorMixin]) -> tuple[float, float]:
        runs = [timed(lambda s=seed: selector(s).fit_transform(X, y)) for seed in SEEDS]
        accuracy = np.mean([repeated_accuracy(kept, y, folds[:30], seed=0) for _, kept in runs])
        return float(np.mean([took_s for took_s, _ in runs])), float(accuracy)

    def forest(seed: int) -> RandomForestClassifier:
        return RandomForestClassifier(random_state=seed)

    cross_val_score(forest(0), X, y, n_jobs=-1)  # Starts the workers.
    yield _race(
        f"RFECV, {name}",
        pruned(lambda seed: SensorSelector(random_state=seed)),
        pruned(lambda seed: RFECV(forest(seed), cv=shuffled_folds(y, 3, seed), n_jobs=-1)),
    )
    yield _race(
        f"100 x 3 folds, {name}",
        timed(lambda: float(repeated_accuracy(X, y, folds, seed=0).mean())),
        timed(lambda: float(cross_val_score(forest(0), X, y, cv=folds, n_jobs=-1).mean())),
    )


def measure(options: Options) -> Iterator[Row | Cells]:
    sources: dict[str, Callable[[], Dataset]] = {
        "condiments": lambda: load_dataset(options.data / "condiments.csv.gz", "volts"),
        "hops": lambda: load_dataset(options.data / "hops.csv.gz", "ohms"),
        "drinks, a steady model": lambda: load_dataset(options.data / "drinks.csv.gz", "volts"),
        "simulated exhaust": simulate_exhaust,
    }
    for name, load in sources.items():
        yield _trained(name, load)
    traces = lab_traces(simulate_exhaust())[0]
    yield from honesty_rows(traces)
    yield on_dask("Training", lambda: train(traces).summary())
    maxima = responses_of(traces)[:, :, 0].astype(np.float64)
    y = np.unique(traces.labels, return_inverse=True)[1]
    yield from speed_rows("225 x 12", maxima, y)
    # Overlapping classes make deeper trees, which is the harder case for nidor's forest.
    noisy = maxima + np.random.default_rng(0).normal(size=maxima.shape) * maxima.std(axis=0) / 2
    yield from speed_rows("with noise", noisy, y)


if __name__ == "__main__":
    run_alone(measure)

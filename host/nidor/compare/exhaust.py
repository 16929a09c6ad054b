"""The exhaust paper's study: four features, by three ways to choose sensors, with a forest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nidor.compare.samples import FEATURES, Samples
from nidor.compare.selection import Choice, Sensors, choose, try_choices
from nidor.core.arrays import Flags, Floats, Integers
from nidor.training.evaluation import Score
from nidor.training.folds import shuffled_folds
from nidor.training.paper import FOLDS, accuracy_in_fold, repeated_folds
from nidor.training.parallel import run_all


@dataclass(frozen=True)
class ExhaustResult:
    feature: str
    selector: str  # "none", "RFECV", "RFFS" or "PCA".
    keep: int | None
    sensors: tuple[str, ...]  # Those chosen under the paper's protocol. Our folds choose their own.
    paper_accuracy: float
    paper_sd: float  # Between the folds.
    held_out: Score


def exhaust_study(
    samples: Samples, sizes: Sequence[int], repeats: int, seed: int
) -> list[ExhaustResult]:
    tables = list(samples.features.swapaxes(0, 1))
    twins = first_multiples(tables)
    distinct = {index: tables[index] for index in twins}
    chosen = _choose_as_the_paper(distinct, samples.y, sizes, seed)
    shuffled = _score_as_the_paper(distinct, samples.y, chosen, repeats, seed)
    held_out = _score_held_out(distinct, samples, sizes, seed)
    return [
        ExhaustResult(
            feature,
            *choice,
            sensors=tuple(samples.sensors[sensor] for sensor in sensors),
            paper_accuracy=float(shuffled[twin, sensors].mean()),
            paper_sd=float(shuffled[twin, sensors].std()),
            held_out=held_out[twin, choice],
        )
        for feature, twin in zip(FEATURES, twins, strict=True)
        for choice, sensors in chosen[twin].items()
    ]


def first_multiples(tables: Sequence[Floats]) -> list[int]:
    """For each table, the first of which it is a multiple. Both give the same forests and choices.

    On exposures of one length, the integral is a multiple of the mean.
    """
    scaled = [table / (np.abs(table).max() or 1) for table in tables]
    return [
        [np.allclose(one, other, 1e-9, 1e-12) for other in scaled].index(True) for one in scaled
    ]


def _choose_as_the_paper(
    tables: dict[int, Floats], y: Integers, sizes: Sequence[int], seed: int
) -> dict[int, dict[Choice, Sensors]]:
    """Once, on two thirds of the recordings, which later serve as test recordings too."""
    rows = shuffled_folds(y, FOLDS, seed)[0][0]
    jobs = [(X[rows], y[rows], None, sizes, seed) for X in tables.values()]
    return dict(zip(tables, run_all(choose, jobs, "Choosing sensors"), strict=True))


def _score_as_the_paper(
    tables: dict[int, Floats],
    y: Integers,
    chosen: dict[int, dict[Choice, Sensors]],
    repeats: int,
    seed: int,
) -> dict[tuple[int, Sensors], Floats]:
    """The accuracy on each fold. Selectors that agree share their forests."""
    folds = repeated_folds(y, seed)[: repeats * FOLDS]
    arrays = sorted({(table, sensors) for table in tables for sensors in chosen[table].values()})
    columns = (tables[table][:, sensors] for table, sensors in arrays)
    jobs = [(X, y, fold, seed + index) for X in columns for index, fold in enumerate(folds)]
    accuracies = run_all(accuracy_in_fold, jobs, f"Growing {len(jobs):,} forests")
    return dict(zip(arrays, np.reshape(accuracies, (len(arrays), -1)), strict=True))


def _score_held_out(
    tables: dict[int, Floats], samples: Samples, sizes: Sequence[int], seed: int
) -> dict[tuple[int, Choice], Score]:
    y, groups = samples.y, samples.groups
    tried = [(table, fold) for table in tables for fold in samples.folds]
    jobs = [(tables[table], y, groups, fold, sizes, seed) for table, fold in tried]
    results = run_all(try_choices, jobs, "Choosing sensors with groups held out")
    right: dict[tuple[int, Choice], Flags] = {}
    for (table, (_, test)), result in zip(tried, results, strict=True):
        for choice, flags in result.items():
            right.setdefault((table, choice), np.zeros(len(y), bool))[test] = flags
    return {key: Score.of(flags, groups) for key, flags in right.items()}

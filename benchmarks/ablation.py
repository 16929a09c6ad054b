"""What each mechanism of the default method is worth: held-out errors with one thing changed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.harness import Cells, Options, run_alone
from benchmarks.labelled import SEEDS, Labelled, labelled_sets
from nidor.training.design import Design
from nidor.training.evaluation import right_in_fold
from nidor.training.parallel import one_blas_thread
from nidor.training.recipe import Recipe

CHANGES = {
    "the default": Design(),
    "no spread and steps": Design(views=("response",)),
    "no discriminant": Design(margin_share=0),
    "no jitter": Design(jitter=0),
    "no errors of gain": Design(gain_error=0),
    "no levelling off": Design(width=20),
    "groups' differences counted in full": Design(group_weight=1),
    "half the trees": Design(trees=16),
    "patterns": Design(views=("response", "pattern", "movement")),
    "16 axes and 64 leaves": Design(axes=16, leaves=64),
}


def errors(data: Labelled, recipe: Recipe) -> float:
    right = (
        right_in_fold(data.traces, replace(recipe, seed=seed), fold)
        for seed in SEEDS
        for fold in data.folds(seed)
    )
    with one_blas_thread():
        return 1 - float(np.concatenate(list(right)).mean())


def measure(options: Options) -> Iterator[Cells]:
    sets = list(labelled_sets(options.data))
    for name, design in CHANGES.items():
        found = {data.name: errors(data, Recipe(design=design)) for data in sets}
        found["mean"] = float(np.mean([*found.values()]))
        yield {"errors with": name} | {on: f"{share:.1%}" for on, share in found.items()}


if __name__ == "__main__":
    run_alone(measure)

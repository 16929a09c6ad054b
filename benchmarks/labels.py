"""Wrong labels found, alike records grouped, and sound retraining advised."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.harness import Cells, Options, run_alone
from benchmarks.labelled import Labelled, labelled_sets
from nidor.field.labelling.likeness import Likeness
from nidor.signal.responses import responses_of
from nidor.signal.traces import Traces
from nidor.training.comparison import compare
from nidor.training.result import TrainingResult
from nidor.training.train import fit, train
from nidor_fw.responses import ZERO

FLIPPED_SHARE = 0.05
SEED = 10


def _flipped(labelled: Labelled) -> tuple[int, int, int]:
    """How many labels were flipped, how many of those were named, and how many others."""
    random, y = np.random.default_rng(SEED), labelled.y.copy()
    classes = np.unique(labelled.traces.labels)
    rows = random.choice(len(y), round(FLIPPED_SHARE * len(y)), replace=False)
    y[rows] = (y[rows] + random.integers(1, len(classes), len(rows))) % len(classes)
    named = [each.row for each in train(replace(labelled.traces, labels=classes[y])).suspects]
    found = int(np.isin(named, rows).sum())
    return len(rows), found, len(named) - found


def _groups(traces: Traces) -> Cells:
    """As if a unit had called every recording unknown."""
    means = (responses_of(traces)[:, :, 1:] - ZERO).mean(axis=2)
    cycles = pd.DataFrame(means).add_prefix("bin01_").assign(verdict="unknown")
    counts = pd.crosstab(Likeness(cycles).typical(), traces.labels)
    purity = counts.max(axis=1).sum() / len(traces)
    return {"groups of alike": str(len(counts)), "pure": f"{purity:.0%}"}


def _retraining(result: TrainingResult) -> Cells:
    """The deployed model had the first half of the groups."""
    traces, names = result.traces, np.unique(result.traces.groups)
    deployed = fit(traces.take(np.isin(traces.groups, names[: (len(names) + 1) // 2])))
    versus, objections = compare(result, deployed, {})
    assert versus
    return {
        "retrained": f"{versus.accuracy:.0%}",
        "deployed": f"{versus.deployed_accuracy:.0%}",
        "advised": "no" if objections else "yes",
    }


def measure(options: Options) -> Iterator[Cells]:
    for labelled in labelled_sets(options.data):
        result = train(labelled.traces)
        flipped, found, others = _flipped(labelled)
        yield {
            "set": labelled.name,
            "suspects as published": f"{len(result.suspects)} of {len(labelled.y)}",
            "flipped labels named": f"{found} of {flipped}",
            "and others": str(others),
            **_groups(result.traces.read_by(result.model)),
            **_retraining(result),
        }


if __name__ == "__main__":
    run_alone(measure)

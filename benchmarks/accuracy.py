"""The default model, judged by the firmware's code, beside MiniRocket and the exhaust paper's."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.harness import Cells, Options, judged, run_alone
from benchmarks.labelled import SEEDS, Labelled, labelled_sets
from nidor.core.arrays import Floats
from nidor.signal.readings import median_of_five, readings
from nidor.signal.verdicts import Verdict, verdicts_of
from nidor.training.cautions import SURE
from nidor.training.evaluation import right_in_fold
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_fw.trace import LEVELS_PER_OCTAVE

HALVED = ("condiments", "hops", "wine", "twin")  # Where the paper's errors must be halved.
MOST_BEHIND = 0.03
MOST_MISJUDGED = 0.05  # Between mean confidence and accuracy.


@dataclass(frozen=True)
class Result:
    errors: Floats  # For each seed.
    fit_s: float  # CPU time.


def minirocket(python: Path, data: Labelled) -> Result:
    """On every sensor and every reading, past the spike filter: log responses, or log levels."""
    dataset, spec = data.dataset, data.traces.spec
    ticks = (readings(dataset, r, dataset.sensors, spec) for r in dataset.recordings)
    X = np.array([median_of_five(each).T for each in ticks], np.float32) / LEVELS_PER_OCTAVE
    baseline, X = np.split(X, [spec.baseline_ticks], axis=2)
    X -= X.mean(axis=(0, 2), keepdims=True) if spec.steady else baseline.mean(axis=2, keepdims=True)
    folds = np.zeros((len(SEEDS), len(X)), int)
    for seed in SEEDS:
        for number, (_, test) in enumerate(data.folds(seed)):
            folds[seed, test] = number
    with tempfile.TemporaryDirectory() as folder:
        given, answer = Path(folder, "given.npz"), Path(folder, "answer.json")
        np.savez(given, X=np.ascontiguousarray(X), y=data.y, folds=folds)
        script = Path(__file__).parent / "peers" / "minirocket.py"
        subprocess.run([python, script, given, answer], check=True)
        found = json.loads(answer.read_text())
    return Result(np.array(found["errors"]), found["fit_s"])


def paper_errors(data: Labelled) -> Floats:
    def right(seed: int) -> float:
        recipe = Recipe(method="paper", seed=seed)
        by_fold = [right_in_fold(data.traces, recipe, fold) for fold in data.folds(seed)]
        return float(np.concatenate(by_fold).mean())

    return 1 - np.array([right(seed) for seed in SEEDS])


def held_out(data: Labelled) -> tuple[Result, list[Verdict], list[str]]:
    """Under default options. Each seed's verdicts follow the last one's, as do the true labels."""
    verdicts, labels, fits_s = [], [], []
    for seed in SEEDS:
        for train, test in data.folds(seed):
            start_s = time.process_time()
            model = fit(data.traces.take(train), Recipe(seed=seed))
            fits_s.append(time.process_time() - start_s)
            verdicts += verdicts_of(model, data.traces.take(test))
            labels += data.traces.labels[test].tolist()
    wrong = np.array(labels) != [verdict.best for verdict in verdicts]
    errors = wrong.reshape(len(SEEDS), -1).mean(axis=1)
    return Result(errors, float(np.median(fits_s))), verdicts, labels


def _errors(name: str, ours: Result, theirs: Result | None, paper: Floats, room: float) -> Cells:
    errors = ours.errors.mean()
    behind = theirs is not None and errors - theirs.errors.mean() >= room
    halved = name not in HALVED or errors <= paper.mean() / 2
    return {
        "errors of `best`": name,
        "nidor": judged(f"{errors:.1%}", not behind and halved),
        "over the seeds": f"{ours.errors.min():.1%} to {ours.errors.max():.1%}",
        "MiniRocket": f"{theirs.errors.mean():.1%}" if theirs else "",
        "`--method paper`": f"{paper.mean():.1%}",
        "a fit, CPU": f"{ours.fit_s:.2f} s",
        "MiniRocket's": f"{theirs.fit_s:.2f} s" if theirs else "",
    }


def _mean(results: list[Result]) -> Result:
    errors = np.mean([result.errors for result in results], axis=0)
    return Result(errors, float(np.mean([result.fit_s for result in results])))


def _verdicts(data: Labelled, said: list[Verdict], true: list[str], paper: Floats) -> Cells:
    truth, spec = np.array(true), data.traces.spec
    right = np.mean(truth == [verdict.label for verdict in said])
    withheld = np.mean([verdict.label != verdict.best for verdict in said])
    confidences = np.array([verdict.confidence for verdict in said])
    best_right = truth == [verdict.best for verdict in said]
    excess, sure = np.mean(confidences - best_right), best_right[confidences >= SURE]
    when_sure = f"{sure.mean():.0%} of {len(sure):,}" if len(sure) else ""
    missed = np.mean(truth != [verdict.early_label for verdict in said])
    first, when = "", ""
    if not spec.steady:  # A window that slides has no onset to count from.
        median_s = np.median([verdict.early_seconds for verdict in said])
        first = judged(f"{missed:.1%}", missed <= paper.mean())
        when = judged(f"{median_s:.3g} of {spec.exposure_s:.3g} s", median_s <= spec.exposure_s / 3)
    return {
        "`label` on": data.name,
        "right": f"{right:.1%}",
        "wrong": f"{abs(1 - right - withheld):.1%}",
        "withheld": f"{withheld:.1%}",
        "confidence less accuracy": judged(f"{excess:+.3f}", abs(excess) <= MOST_MISJUDGED),
        f"`best` right, if {SURE:.0%} sure": when_sure,
        "first answer, not right": first,
        "its median time": when,
    }


def measure(options: Options) -> Iterator[Cells]:
    python, ours, theirs, papers = options.peers.get("minirocket"), [], [], []
    for data in labelled_sets(options.data):
        result, verdicts, labels = held_out(data)
        ours.append(result)
        papers.append(paper_errors(data))
        theirs += [minirocket(python, data)] if python else []
        yield _errors(data.name, result, theirs[-1] if python else None, papers[-1], MOST_BEHIND)
        yield _verdicts(data, verdicts, labels, papers[-1])
    peer = _mean(theirs) if python else None
    yield _errors("mean", _mean(ours), peer, np.mean(papers, axis=0), 0)


if __name__ == "__main__":
    run_alone(measure)

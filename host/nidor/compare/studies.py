"""Both papers' studies on one dataset, beside nidor's own method on the same folds."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from nidor.compare.classifiers import MOST_INPUTS
from nidor.compare.exhaust import ExhaustResult, exhaust_study
from nidor.compare.samples import Samples, measure
from nidor.compare.windows import WindowResult, windows_study
from nidor.core.errors import NidorError, Option
from nidor.core.wording import counted, some
from nidor.data.recording import Dataset
from nidor.signal.readings import is_cut_short
from nidor.signal.traces import Traces
from nidor.training.cautions import about_groups
from nidor.training.evaluation import Score, right_by_count
from nidor.training.folds import group_folds, group_indices
from nidor.training.paper import REPEATS
from nidor.training.parallel import run_all
from nidor.training.preparation import checked, lab_traces
from nidor.training.recipe import Recipe
from nidor.training.train import HELD_OUT_FOLDS, is_brief

MAX_HIDDEN = 50
MIN_RECORDINGS = 6  # Folds within folds need a few.
Study = Literal["both", "exhaust", "windows"]


@dataclass(frozen=True)
class Plan:
    study: Study = "both"
    sizes: tuple[int, ...] = (6, 8)  # How many sensors to keep.
    repeats: int = REPEATS
    hidden: int = 7
    seed: int = 0


@dataclass(frozen=True)
class Findings:
    plan: Plan
    simulated: bool
    recordings: int
    classes: tuple[str, ...]
    sensors: tuple[str, ...]
    exposure_seconds: float
    chance_accuracy: float
    exhaust: list[ExhaustResult]
    windows: list[WindowResult]
    default_method: dict[int, Score]  # With groups held out, by the number of sensors.
    warnings: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        """What `nidor compare --json` prints."""
        ours = [{"keep": n, "held_out": asdict(score)} for n, score in self.default_method.items()]
        return asdict(self) | {"default_method": ours}


def compare(dataset: Dataset, plan: Plan | None = None) -> Findings:
    """All that `nidor compare` does, short of writing the report."""
    plan = plan or Plan()
    _check(plan)
    traces, notes = lab_traces(dataset, mode="timed")
    traces, recipe = checked(traces, Recipe(seed=plan.seed))
    samples = _samples(dataset, traces, plan.seed)
    sizes = sorted({size for size in plan.sizes if size < len(traces.sensors)})
    exhaust, windows = [], []
    if plan.study != "windows":
        exhaust = exhaust_study(samples, sizes, plan.repeats, plan.seed)
    if plan.study != "exhaust":
        windows = windows_study(samples, plan.hidden, plan.seed)
    return Findings(
        plan=plan,
        simulated=dataset.simulated,
        recordings=len(traces),
        classes=samples.classes,
        sensors=samples.sensors,
        exposure_seconds=traces.spec.exposure_s,
        chance_accuracy=float(np.bincount(samples.y).max() / len(traces)),
        exhaust=exhaust,
        windows=windows,
        default_method=_default_method(traces, recipe, samples, [*sizes, len(traces.sensors)]),
        warnings=(*notes, *about_groups(traces), *_about_sensors(plan, len(traces.sensors))),
    )


def _check(plan: Plan) -> None:
    if plan.study not in ("both", "exhaust", "windows"):
        raise NidorError(f"There is no study {plan.study!r}.", "Choose both, exhaust or windows.")
    if not 1 <= plan.repeats <= REPEATS:
        raise NidorError(
            f"Cannot make {plan.repeats} repeats.",
            "Give {} from 1 to {}.",
            Option("repeats"),
            REPEATS,
        )
    if not 1 <= plan.hidden <= MAX_HIDDEN:
        raise NidorError(
            f"Cannot use {plan.hidden} hidden units.",
            "Give {} from 1 to {}.",
            Option("hidden"),
            MAX_HIDDEN,
        )
    if min(plan.sizes, default=1) < 1:
        raise NidorError(
            f"Cannot keep {min(plan.sizes)} sensors.", "Give {} 1 or more.", Option("keep")
        )


def _samples(dataset: Dataset, traces: Traces, seed: int) -> Samples:
    classes, y = np.unique(traces.labels, return_inverse=True)
    groups = group_indices(y, traces.groups)
    folds = group_folds(y, groups, HELD_OUT_FOLDS, seed)
    if len(y) < MIN_RECORDINGS or min(len(train) for train, _ in folds) < 2:
        raise NidorError(
            f"Too little is left to choose sensors on when a group of these {len(y)} recordings "
            "is held out.",
            "Record each class several times, best on several days.",
        )
    used = [r for r in dataset.recordings if r.label and not is_cut_short(r, traces.spec)]
    features, curves = measure(replace(dataset, recordings=used), traces.spec)
    return Samples(traces.sensors, tuple(classes.tolist()), y, groups, folds, features, curves)


def _default_method(
    traces: Traces, recipe: Recipe, samples: Samples, sizes: list[int]
) -> dict[int, Score]:
    jobs = [(traces, recipe, fold, sizes) for fold in samples.folds]
    flags = run_all(
        right_by_count, jobs, "Training nidor's default on the same folds", is_brief(traces)
    )
    order = np.argsort(np.concatenate([test for _, test in samples.folds]))
    by_size = np.hstack(flags)[:, order]
    return {n: Score.of(right, samples.groups) for n, right in zip(sizes, by_size, strict=True)}


def _about_sensors(plan: Plan, sensors: int) -> Iterator[str]:
    if too_many := sorted({size for size in plan.sizes if size > sensors}):
        yield (
            f"The data has {counted(sensors, 'sensor')}, so keeping {some(too_many)} was not "
            f"tried. Choose other numbers with {Option('keep')}."
        )
    if sensors > MOST_INPUTS and plan.study != "exhaust":
        yield f"The network read the first {MOST_INPUTS} principal components of the sensors."

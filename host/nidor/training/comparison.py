"""Weighing a new model against the deployed one, on recordings that are fair to both."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from nidor.core.arrays import Flags, Integers
from nidor.core.wording import some
from nidor.signal.traces import Traces
from nidor.signal.verdicts import Verdict, verdicts_of
from nidor.training.cautions import about_guessing
from nidor.training.evaluation import with_no_valve
from nidor.training.folds import Fold, group_folds, with_lone_in_runs
from nidor.training.methods import learn, whole_model
from nidor.training.parallel import run_all
from nidor.training.recipe import Recipe
from nidor.training.result import ClassComparison, Comparison, TrainingResult
from nidor.training.train import HELD_OUT_FOLDS, is_brief
from nidor_codegen.model import RESERVED_LABELS, Model

Labels = NDArray[np.object_]
# Any two fits differ on a few recordings. A class has suffered if it loses more than this share,
# and a sign test gives luck less than this chance of it.
_LARGE_LOSS = 0.1
_LUCK = 0.05


def compare(
    result: TrainingResult, deployed: Model, logged: Mapping[str, str]
) -> tuple[Comparison | None, list[str]]:
    """The comparison, if any recording is new to the deployed model, and why not to replace it.

    `logged` has the verdicts that it gave in the field, by record. On the recordings that it was
    trained on it would have an advantage, so there a refit that lacks each fold stands in for it.
    """
    traces, trained_on = result.traces, deployed.training.get("groups")
    if not isinstance(trained_on, list):
        return None, list(result.objections)
    fresh = (
        ~np.isin(traces.groups, np.array(trained_on, str))
        | ~np.isin(traces.labels, deployed.classes)
        | np.isin(traces.names, np.array(list(logged), str))
    )
    if not fresh.any():
        return None, list(result.objections)
    new, old = _held_out_labels(result, deployed, fresh)
    judged = _as_run(deployed, traces.take(fresh), result.recipe)
    old[fresh] = [logged.get(verdict.recording, verdict.label) for verdict in judged]
    # A model must gain nothing by having learned a wrong label.
    truth = traces.labels.astype(object)
    for suspect in result.suspects:
        truth[suspect.row] = suspect.looks_like
    comparison = Comparison(
        deployed=deployed.hash,
        groups=len(set(traces.groups)),
        recordings=len(traces),
        accuracy=float((new == truth).mean()),
        deployed_accuracy=float((old == truth).mean()),
        classes=tuple(
            _of_class(name, name in deployed.classes, new[truth == name], old[truth == name])
            for name in np.unique(truth)
        ),
    )
    steps = np.sign(_merit(new, truth) - _merit(old, truth))
    objections = [*about_guessing(truth, new), *_about_losses(comparison, truth, steps)]
    return comparison, objections


def _held_out_labels(
    result: TrainingResult, deployed: Model, fresh: Flags
) -> tuple[Labels, Labels]:
    """The new model's labels, and for what is not `fresh` those of the deployed one's stand-in."""
    traces, recipe = result.traces, result.recipe
    # What a single group teaches could not show with that group held out, so runs stand in.
    lessons = np.unique(2 * result.y + fresh, return_inverse=True)[1]
    groups = with_lone_in_runs(lessons, result.groups)
    new = np.array([verdict.label for verdict in result.held_out], object)
    old, folds = np.full(len(traces), "unknown", object), result.folds
    trials: list[tuple[Labels, Recipe, Fold]] = []
    if (groups != result.groups).any():
        folds = group_folds(lessons, groups, HELD_OUT_FOLDS, recipe.seed)
        trials += [(new, recipe, fold) for fold in folds]
    as_deployed = replace(
        recipe,
        keep=len(deployed.sensors),
        method="paper" if deployed.training.get("method") == "paper" else "default",
    )
    trials += [(old, as_deployed, (a[~fresh[a]], b[~fresh[b]])) for a, b in folds]
    jobs = [(traces, how, fold) for _, how, fold in trials]
    found = run_all(_labels_in, jobs, "Comparing with the deployed model", is_brief(traces))
    for (labels, _, (_, test)), said in zip(trials, found, strict=True):
        labels[test] = said
    return new, old


def _labels_in(traces: Traces, recipe: Recipe, fold: Fold) -> list[str]:
    train, test = traces.take(fold[0]), traces.take(fold[1])
    if not len(test) or len(set(train.labels)) < 2:
        return ["unknown"] * len(test)
    return [verdict.label for verdict in _as_run(whole_model(learn(train, recipe)), test, recipe)]


def _as_run(model: Model, traces: Traces, recipe: Recipe) -> list[Verdict]:
    timed = verdicts_of(model, traces)
    return timed if recipe.has_valve else with_no_valve(model, traces, timed)


def _merit(said: Labels, truth: Labels | str) -> Integers:
    """1 for the right class, 0 for none, and -1 for a wrong one."""
    return np.where(said == truth, 1, np.where(np.isin(said, list(RESERVED_LABELS)), 0, -1))


def _of_class(name: str, known: bool, new: Labels, old: Labels) -> ClassComparison:
    ours, theirs = _merit(new, name), _merit(old, name)
    return ClassComparison(
        label=name,
        is_new=not known,
        recordings=len(new),
        right=int((ours > 0).sum()),
        wrong=int((ours < 0).sum()),
        deployed_right=int((theirs > 0).sum()),
        deployed_wrong=int((theirs < 0).sum()),
    )


def _has_suffered(steps: Integers) -> bool:
    lost, gained = int((steps < 0).sum()), int((steps > 0).sum())
    return lost - gained > _LARGE_LOSS * len(steps) and bdtr(gained, lost + gained, 0.5) < _LUCK


def _about_losses(comparison: Comparison, truth: Labels, steps: Integers) -> Iterator[str]:
    """A new class with many records must not hide what the old ones lost."""
    old = [each for each in comparison.classes if not each.is_new]
    hurt = [each for each in old if _has_suffered(steps[truth == each.label])]
    if not hurt and _has_suffered(steps[np.isin(truth, [each.label for each in old])]):
        hurt = old
    if hurt:
        total, right, wrong, right_before, wrong_before = np.sum(
            [(c.recordings, c.right, c.wrong, c.deployed_right, c.deployed_wrong) for c in hurt], 0
        )
        yield (
            f"It does worse than the deployed model on {some(each.label for each in hurt)}: of "
            f"{total:,} recordings it names {right:,} rightly and {wrong:,} wrongly, against "
            f"{right_before:,} and {wrong_before:,}. Check the new labels."
        )
    elif comparison.accuracy < comparison.deployed_accuracy:
        yield (
            f"It does worse than the deployed model: it names {comparison.accuracy:.1%} of the "
            f"recordings rightly, against {comparison.deployed_accuracy:.1%}. Check the new "
            "labels, and label more of what the unit got wrong."
        )

"""From labelled recordings to a model, and a figure for how well it holds."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from nidor.core.arrays import Integers
from nidor.core.errors import NidorError
from nidor.data.recording import Dataset
from nidor.signal.traces import Traces
from nidor.training import paper
from nidor.training.cautions import cautions, objections
from nidor.training.evaluation import Score, control, right_in_fold, try_fold
from nidor.training.folds import Fold, group_folds, group_indices, shuffled_folds
from nidor.training.methods import learn, whole_model
from nidor.training.parallel import one_blas_thread, run_all
from nidor.training.preparation import checked, lab_traces
from nidor.training.recipe import Recipe
from nidor.training.result import TrainingResult
from nidor.training.suspects import find_suspects
from nidor_codegen.board import load_board
from nidor_codegen.bundle import check_model_fits
from nidor_codegen.model import Model
from nidor_fw.trace import BASELINE

HELD_OUT_FOLDS = 5
# Fewer recordings x sensors than this are done before worker processes would have started.
_BRIEF_CURVES = 1000


def is_brief(traces: Traces) -> bool:
    return len(traces) * len(traces.sensors) < _BRIEF_CURVES


def fit(data: Dataset | Traces, recipe: Recipe | None = None) -> Model:
    """The model that `train` gives, in a tenth of the time and with no figures."""
    recipe = recipe or Recipe()
    traces = data if isinstance(data, Traces) else lab_traces(data, mode=recipe.mode)[0]
    with one_blas_thread():
        return _fit(*checked(traces, recipe))[0]


def train(data: Dataset | Traces, recipe: Recipe | None = None) -> TrainingResult:
    """Fit a model, and repeat the whole fit with groups held out to see how well it holds."""
    recipe = recipe or Recipe()
    traces, notes = (data, []) if isinstance(data, Traces) else lab_traces(data, mode=recipe.mode)
    traces, recipe = checked(traces, recipe)
    y = np.unique(traces.labels, return_inverse=True)[1]
    groups = group_indices(y, traces.groups)
    folds = group_folds(y, groups, HELD_OUT_FOLDS, recipe.seed)
    jobs: list[Callable[[], Any]] = [
        partial(_fit_for_board, traces, recipe),
        partial(_controls, traces, y, groups, folds, recipe.seed),
        *(partial(try_fold, traces, recipe, fold) for fold in folds),
        *(
            partial(right_in_fold, traces, recipe, fold)
            for fold in shuffled_folds(y, paper.FOLDS, recipe.seed)
        ),
    ]
    brief = is_brief(traces)
    (model, ranking, misfit), controls, *by_fold = run_all(
        call, [(job,) for job in jobs], "Training, and testing on held-out groups", brief
    )
    result = TrainingResult(
        model=model,
        recipe=recipe,
        traces=traces,
        y=y,
        groups=groups,
        folds=folds,
        fold_results=by_fold[: len(folds)],
        ranking=ranking,
        shuffled_accuracy=float(np.concatenate(by_fold[len(folds) :]).mean()),
        baseline_only=controls[0],
        humidity_only=controls[1],
        misfit=misfit,
    )
    with one_blas_thread():
        suspects = find_suspects(traces, model, ~result.right)
    result = replace(result, suspects=suspects, objections=objections(result))
    return replace(result, warnings=(*notes, *cautions(result)))


def _fit(traces: Traces, recipe: Recipe) -> tuple[Model, tuple[str, ...]]:
    learner = learn(traces, recipe)
    return whole_model(learner), tuple(traces.sensors[sensor] for sensor in learner.ranking)


def _fit_for_board(
    traces: Traces, recipe: Recipe
) -> tuple[Model, tuple[str, ...], NidorError | None]:
    model, ranking = _fit(traces, recipe)
    try:
        check_model_fits(model, load_board(recipe.board))
    except NidorError as problem:
        return model, ranking, problem  # Unworded: a worker does not know how options are spelled.
    return model, ranking, None


def _controls(
    traces: Traces, y: Integers, groups: Integers, folds: list[Fold], seed: int
) -> tuple[Score | None, Score | None]:
    """The accuracy of the baseline alone and of humidity alone, where most recordings have one."""
    baselines = traces.levels[:, :, BASELINE]
    by_baseline = None if traces.spec.steady else control(baselines, y, groups, folds, seed)
    missing = np.isnan(traces.humidity_pct)
    if missing.mean() > 0.5:
        return by_baseline, None
    humidity_pct = np.where(missing, np.nanmedian(traces.humidity_pct), traces.humidity_pct)
    return by_baseline, control(humidity_pct[:, None], y, groups, folds, seed)

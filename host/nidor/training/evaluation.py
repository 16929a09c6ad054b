"""Scoring a recipe on recordings that had no part in any of its choices."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from nidor.core.arrays import Flags, Integers
from nidor.data.importer.marks import is_clean_air
from nidor.signal.ambient import airs_of, cut
from nidor.signal.features import stage_votes
from nidor.signal.levels import TOP_LEVEL
from nidor.signal.responses import responses_of
from nidor.signal.traces import Traces
from nidor.signal.verdicts import Verdict, verdicts_of, withheld
from nidor.training.dilution import diluted
from nidor.training.folds import Fold
from nidor.training.forest import grow_forest
from nidor.training.inputs import MAX_READ_SENSORS
from nidor.training.learner import Learner
from nidor.training.methods import learn, whole_model
from nidor.training.recipe import Recipe
from nidor.training.robustness.cycles import Cycles
from nidor_codegen.model import Model
from nidor_codegen.model.stage import Stage
from nidor_fw.responses import ZERO
from nidor_fw.trace import EXTREME

MISSED = ""  # The best class of a smell that was not found. No class has this name.
_SAMPLE = 16  # Of a fold. The firmware's code is slow here, and such figures are asides.
_CONTROL_TREES = 50
_CONTROL_LEAVES = 200  # At most, so that a control on thousands of recordings stays quick.


@dataclass(frozen=True)
class Score:
    """A share of recordings, with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, right: Flags, groups: Integers) -> "Score":
        """Wilson's interval, for as many independent recordings as the groups are worth."""
        share, sizes = float(right.mean()), np.unique(groups, return_counts=True)[1]
        freedom = max(len(sizes) - 1, 1)
        spread = (np.bincount(groups, right - share) ** 2).sum() * len(sizes) / freedom
        worth = float(len(right))
        if spread > 1e-12:
            worth = min(worth, share * (1 - share) * len(right) ** 2 / spread)
        weight = float(stdtrit(freedom, 0.975)) ** 2 / worth
        middle = (share + weight / 2) / (1 + weight)
        reach = (weight * share * (1 - share) + weight**2 / 4) ** 0.5 / (1 + weight)
        return cls(
            share, max(0.0, min(share, middle - reach)), min(1.0, max(share, middle + reach))
        )


@dataclass(frozen=True)
class FoldResult:
    verdicts: list[Verdict]
    # By their place in `verdicts`, as a unit with no valve finds them: all, or a sample if the
    # board has a valve.
    ambient: dict[int, Verdict]
    sensors: tuple[str, ...] = ()
    # How many of the fold's recordings were right, by the number of sensors and of bins.
    right_by_sensors: dict[int, int] = field(default_factory=dict)
    right_by_bins: dict[int, int] = field(default_factory=dict)
    diluted: Sequence[tuple[str, str]] = ()  # The truth and the label of `at_other_strengths`.


def try_fold(traces: Traces, recipe: Recipe, fold: Fold) -> FoldResult:
    """Train as `fit` would on one side of the fold, and judge the other as a board would."""
    train, test = traces.take(fold[0]), traces.take(fold[1])
    if (only := _only_class(train)) is not None:
        verdicts = [_foregone(name, only, test.spec.exposure_s) for name in test.names]
        return FoldResult(verdicts, dict(enumerate(verdicts)))
    learner = learn(train, recipe)
    model = whole_model(learner)
    verdicts = verdicts_of(model, test)
    keep, bins = learner.keep, traces.spec.bins
    counts = range(max(len(recipe.must_keep), 1), min(len(traces.sensors), MAX_READ_SENSORS) + 1)
    earlier = () if traces.spec.steady else range(1, bins)
    trials = {(count, bins) for count in counts} | {(keep, filled) for filled in earlier}
    right = {
        (count, filled): int(_right(learner, stage, count, test).sum())
        for count, filled in sorted(trials - {(keep, bins)})
        if (stage := learner.trial_stage(count, filled))
    }
    right[keep, bins] = int((test.labels == [verdict.best for verdict in verdicts]).sum())
    by_sensors = {count: n for (count, filled), n in right.items() if filled == bins}
    by_bins = {filled: n for (count, filled), n in right.items() if count == keep}
    most = _SAMPLE if recipe.has_valve else len(test)
    shuffled = np.random.default_rng(recipe.seed).permutation(len(test))
    sample = np.sort(shuffled[:most])
    found = with_no_valve(model, test.take(sample), [verdicts[cycle] for cycle in sample])
    ambient = dict(zip(sample.tolist(), found, strict=True))
    copies = at_other_strengths(model, traces, fold[1][shuffled])
    return FoldResult(verdicts, ambient, model.sensors, by_sensors, by_bins, copies)


def at_other_strengths(model: Model, traces: Traces, rows: Integers) -> list[tuple[str, str]]:
    """The truth and the label of diluted copies of `rows`, if the recordings lack such a range."""
    traces = traces.of_sensors(model.sensors)
    responses, y = responses_of(traces), np.unique(traces.labels, return_inverse=True)[1]
    smells = ~Cycles(traces, responses, y).is_air
    rows = rows[smells[rows]]
    if traces.spec.steady or not len(rows) or not (copies := diluted(responses, y, smells)):
        return []
    rows = np.resize(rows, _SAMPLE)
    test, turns = traces.take(rows), np.arange(_SAMPLE) * len(copies) // _SAMPLE
    baselines = test.levels[:, :, :EXTREME]
    levels = np.dstack([baselines, np.array(copies)[turns, rows] - ZERO + baselines])
    test = replace(test, levels=levels.clip(0, TOP_LEVEL).astype(np.uint16))
    return list(zip(test.labels.tolist(), (v.label for v in verdicts_of(model, test)), strict=True))


def with_no_valve(model: Model, test: Traces, timed: list[Verdict]) -> list[Verdict]:
    """Silence is right for clean air, and MISSED for a smell. A field record is cut already."""
    if not model.onset or test.airs is None:
        return timed
    recorded, verdicts, clean = test.airs, list(timed), model.onset.clean
    test = test.of_sensors(model.sensors)
    cuts = {}
    for cycle, air in enumerate(airs_of(test)):
        if not recorded[cycle]:
            continue
        if found := cut(air, model.trace, model.onset):
            cuts[cycle] = found
        elif (label := str(test.labels[cycle])) in clean or is_clean_air(label):
            verdicts[cycle] = _foregone(test.names[cycle], label, test.spec.exposure_s)
        else:
            verdicts[cycle] = replace(withheld(timed[cycle]), best=MISSED, confidence=0.0)
    if cuts:
        levels = np.array([found.levels for found in cuts.values()])
        judged = verdicts_of(model, replace(test.take(np.array([*cuts])), levels=levels))
        for (cycle, found), verdict in zip(cuts.items(), judged, strict=True):
            verdicts[cycle] = verdict if found.whole else withheld(verdict)
    return verdicts


def right_in_fold(traces: Traces, recipe: Recipe, fold: Fold) -> Flags:
    """Which test recordings the classifier alone gets right. It is quicker than `try_fold`."""
    return right_by_count(traces, recipe, fold, [recipe.keep])[0]


def right_by_count(
    traces: Traces, recipe: Recipe, fold: Fold, counts: Sequence[int | None]
) -> list[Flags]:
    """The same for each number of sensors, from one ranking. None is the method's own number."""
    train, test = traces.take(fold[0]), traces.take(fold[1])
    if (only := _only_class(train)) is not None:
        return [test.labels == only] * len(counts)
    learner, right = learn(train, recipe), []
    for count in (count or learner.keep for count in counts):
        stage = learner.trial_stage(count, traces.spec.bins)
        assert stage, "every method has a stage on the whole exposure"
        right.append(_right(learner, stage, count, test))
    return right


def _right(learner: Learner, stage: Stage, count: int, test: Traces) -> Flags:
    responses = responses_of(test.over(learner.reference), learner.compensation)
    responses = responses[:, learner.sensors(count)]
    best = stage_votes(stage, responses, test.spec, len(learner.classes)).argmax(axis=1)
    return learner.classes[best] == test.labels


def _only_class(traces: Traces) -> str | None:
    """Where groups are classes, a fold may be left with one, and can only name that."""
    return str(traces.labels[0]) if len(set(traces.labels)) == 1 else None


def _foregone(recording: str, only: str, exposure_s: float) -> Verdict:
    """The verdict of a fold that knows one class, and so has no model."""
    return Verdict(
        recording=str(recording),
        label=only,
        best=only,
        confidence=1.0,
        bmu=None,
        faults=[],
        early_label=only,
        early_seconds=exposure_s,
        fault_kinds={},
        novelty=0.0,
        air_type=None,
        amounts={},
        bounds={},
        mixture={},
        drift=0.0,
        features=[],
    )


def control(X: NDArray, y: Integers, groups: Integers, folds: list[Fold], seed: int) -> Score:
    """How well a forest names the classes from values that hold no smell."""
    right = np.zeros(len(y), bool)
    for train, test in folds:
        min_leaf = 1 + len(train) // _CONTROL_LEAVES // 2
        classes = int(y.max()) + 1
        forest = grow_forest(X[train], y[train], classes, seed, _CONTROL_TREES, min_leaf=min_leaf)
        right[test] = forest.predict(X[test]) == y[test]
    return Score.of(right, groups)

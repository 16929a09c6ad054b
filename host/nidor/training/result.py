"""A trained model, and all that is known of how well it holds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nidor.core.arrays import Flags, Floats, Integers
from nidor.core.errors import NidorError
from nidor.signal.responses import responses_of
from nidor.signal.traces import Traces
from nidor.signal.verdicts import Verdict
from nidor.training.elimination import last_as_good_as_best
from nidor.training.evaluation import MISSED, FoldResult, Score
from nidor.training.folds import Fold
from nidor.training.inputs import Examples, Inputs
from nidor.training.recipe import Recipe
from nidor.training.suspects import Suspect
from nidor_codegen.board.catalogue import find_sensor_type
from nidor_codegen.model import RESERVED_LABELS, Model


@dataclass(frozen=True)
class PruningStep:
    n_sensors: int
    accuracy: float  # Held out, each fold with its own choice of that many.
    sensors: tuple[str, ...]  # The choice made on all the data.
    price_usd: float | None  # None unless the catalogue knows it for every sensor.
    heater_mw: float | None


@dataclass(frozen=True)
class ClassComparison:
    """How many recordings of one class each model named rightly, and how many as another class."""

    label: str
    is_new: bool  # To the deployed model.
    recordings: int
    right: int
    wrong: int
    deployed_right: int
    deployed_wrong: int


@dataclass(frozen=True)
class Comparison:
    """The verdicts of the new model and the deployed one, each on what it was not trained on."""

    deployed: str  # Its hash.
    groups: int
    recordings: int
    accuracy: float
    deployed_accuracy: float
    classes: tuple[ClassComparison, ...]


@dataclass(frozen=True, eq=False)
class TrainingResult:
    model: Model
    recipe: Recipe
    traces: Traces  # What it was trained on, with every sensor.
    y: Integers  # Each recording's index in model.classes.
    groups: Integers  # Each recording's group, or the run of recordings that stands in for one.
    folds: list[Fold]
    fold_results: list[FoldResult]
    ranking: tuple[str, ...]  # Sensors, the last to be dropped first.
    shuffled_accuracy: float
    baseline_only: Score | None  # A steady model has no baseline.
    humidity_only: Score | None
    misfit: NidorError | None  # Why the model cannot be built for the recipe's board, if so.
    comparison: Comparison | None = None
    sources: tuple[str, ...] = ()  # Each recording's folder or table, if known.
    suspects: tuple[Suspect, ...] = ()  # Labels that look wrong, the worst first.
    objections: tuple[str, ...] = ()  # Why the model is not good enough to flash.
    warnings: tuple[str, ...] = ()

    @property
    def recommended(self) -> bool:
        return not (self.misfit or self.objections)

    @cached_property
    def mode(self) -> str:
        """How a unit with the recipe's board will run. The figures are for that."""
        if self.model.trace.steady:
            return "steady"
        return "timed" if self.recipe.has_valve else "ambient"

    @cached_property
    def held_out(self) -> list[Verdict]:
        """Each recording's verdict from the fold that held its group out."""
        return self._held_out_in(self.mode)

    def _held_out_in(self, mode: str) -> list[Verdict]:
        """The mode is the unit's own, or "timed"."""
        results = self.fold_results
        by_fold = (r.ambient.values() if mode == "ambient" else r.verdicts for r in results)
        verdicts = [verdict for fold in by_fold for verdict in fold]
        return [verdicts[i] for i in np.argsort(np.concatenate([test for _, test in self.folds]))]

    @cached_property
    def right(self) -> Flags:
        return self.traces.labels == [verdict.best for verdict in self.held_out]

    @property
    def score(self) -> Score:
        return Score.of(self.right, self.groups)

    @property
    def accuracy(self) -> float:
        return self.score.value

    @property
    def chance(self) -> float:
        """The accuracy of always naming the commonest class."""
        return float(np.bincount(self.y).max() / len(self.y))

    @property
    def confusion(self) -> Integers:
        """Held-out counts, true class x best class. A missed smell has none."""
        best = np.array([verdict.best for verdict in self.held_out])
        counts = np.zeros((len(self.model.classes),) * 2, np.int64)
        np.add.at(counts, (self.y, np.searchsorted(self.model.classes, best)), best != MISSED)
        return counts

    @property
    def withheld_share(self) -> float:
        """Of held-out recordings, those called unknown or fault, or missed."""
        return float(np.mean([verdict.label != verdict.best for verdict in self.held_out]))

    @property
    def label_accuracy(self) -> float:
        """Of held-out recordings, those that the verdict named, and rightly."""
        return self._named(self.mode)

    @property
    def other_mode(self) -> tuple[str, float] | None:
        """The mode of a board with a valve, or with none, and `label_accuracy` there."""
        if self.mode != "timed":
            return ("timed", self._named("timed")) if self.mode == "ambient" else None
        # From a sample, what each recording gains or loses is surer than the share itself.
        gains = [
            int(verdict.label == truth) - int(result.verdicts[cycle].label == truth)
            for (_, test), result in zip(self.folds, self.fold_results, strict=True)
            for cycle, verdict in result.ambient.items()
            for truth in [self.traces.labels[test[cycle]]]
        ]
        return "ambient", float(np.clip(self.label_accuracy + np.mean(gains), 0, 1))

    @property
    def other_strengths(self) -> tuple[float, float] | None:
        """Of diluted copies of held-out smells, the shares named rightly and wrongly. A bench
        gives one strength, so this is nearer to what a unit does in open air."""
        pairs = [pair for result in self.fold_results for pair in result.diluted]
        right = sum(label == truth for truth, label in pairs)
        wrong = sum(label not in (truth, *RESERVED_LABELS) for truth, label in pairs)
        return (right / len(pairs), wrong / len(pairs)) if pairs else None

    @property
    def missed_share(self) -> float:
        """Of held-out recordings, the smells that a unit with no valve would not find."""
        found = (verdict for result in self.fold_results for verdict in result.ambient.values())
        return float(np.mean([verdict.best == MISSED for verdict in found]))

    def _named(self, mode: str) -> float:
        return float((self.traces.labels == [v.label for v in self._held_out_in(mode)]).mean())

    @property
    def wrong_share(self) -> float:
        """Of held-out recordings, those that the verdict gave a wrong class."""
        return float((~self.right & [v.label == v.best for v in self.held_out]).mean())

    @property
    def confidences(self) -> Floats:
        return np.array([verdict.confidence for verdict in self.held_out])

    @property
    def early_accuracy(self) -> float:
        """Of the early label, so unknown and fault count as errors."""
        return float((self.traces.labels == [v.early_label for v in self.held_out]).mean())

    @property
    def early_seconds(self) -> float:
        return float(np.median([verdict.early_seconds for verdict in self.held_out]))

    @property
    def keep_frequency(self) -> dict[str, float]:
        """The share of folds that kept each sensor, in the order of `ranking`."""
        chosen = [result.sensors for result in self.fold_results if result.sensors]
        counts = Counter(sensor for sensors in chosen for sensor in sensors)
        return {sensor: counts[sensor] / max(len(chosen), 1) for sensor in self.ranking}

    @property
    def pruning_curve(self) -> list[PruningStep]:
        curve = self._pooled([result.right_by_sensors for result in self.fold_results])
        steps = []
        for count, accuracy in curve.items():
            parts = [find_sensor_type(name) for name in self.ranking[:count]]
            price_usd = _total(part.rough_price_usd if part else None for part in parts)
            heater_mw = _total(part.heater_mw if part else None for part in parts)
            steps.append(PruningStep(count, accuracy, self.ranking[:count], price_usd, heater_mw))
        return steps

    @property
    def enough_sensors(self) -> int | None:
        """The fewest that told the trained smells apart as well as the best number did."""
        if not (steps := self.pruning_curve[::-1]):
            return None
        errors = np.array([(1 - step.accuracy) * len(self.y) for step in steps])
        return steps[last_as_good_as_best(errors, len(self.y))].n_sensors

    @property
    def accuracy_by_seconds(self) -> dict[float, float]:
        """Held-out accuracy had every verdict been forced at the end of each bin."""
        curve = self._pooled([result.right_by_bins for result in self.fold_results])
        return {self.model.trace.seconds(bins): accuracy for bins, accuracy in curve.items()}

    def scatter(self) -> Floats:
        """Recordings x 2, on the first discriminant axes of the sensors kept; not held out."""
        model = self.model
        responses = responses_of(self.traces.read_by(model), model.compensation)
        examples = Examples(responses, self.y, self.groups)
        inputs = Inputs(examples, model.trace.bins, self.recipe.design)
        points = inputs.discriminant().points(inputs.values.astype(np.float64))
        return np.pad(points, ((0, 0), (0, 1)))[:, :2]

    def _pooled(self, by_fold: Sequence[dict[int, int]]) -> dict[int, float]:
        """Accuracy at each key that all the folds tried."""
        keys = sorted(set.intersection(*map(set, by_fold)))
        return {key: sum(right[key] for right in by_fold) / len(self.y) for key in keys}

    def summary(self) -> dict[str, Any]:
        """What `nidor train --json` prints."""
        model, score = self.model, self.score
        return {
            "model": model.hash,
            "method": self.recipe.method,
            "mode": self.mode,
            "simulated": model.simulated,
            "recordings": len(self.traces),
            "classes": list(model.classes),
            "sensors": list(model.sensors),
            "accuracy": score.value,
            "accuracy_interval": [score.low, score.high],
            "shuffled_accuracy": self.shuffled_accuracy,
            "baseline_only_accuracy": self.baseline_only and self.baseline_only.value,
            "humidity_only_accuracy": self.humidity_only and self.humidity_only.value,
            "chance_accuracy": self.chance,
            "label_accuracy": self.label_accuracy,
            "label_accuracy_by_mode": dict(
                filter(None, [(self.mode, self.label_accuracy), self.other_mode])
            ),
            "other_strengths": self.other_strengths
            and dict(zip(("right", "wrong"), self.other_strengths, strict=True)),
            "missed_share": self.missed_share,
            "wrong_share": self.wrong_share,
            "mean_confidence": float(self.confidences.mean()),
            "withheld_share": self.withheld_share,
            "early_accuracy": self.early_accuracy,
            "early_seconds": self.early_seconds,
            "exposure_seconds": model.trace.exposure_s,
            "confusion": self.confusion.tolist(),
            "pruning": [asdict(step) for step in self.pruning_curve],
            "enough_sensors": self.enough_sensors,
            "keep_frequency": self.keep_frequency,
            "accuracy_by_seconds": list(map(list, self.accuracy_by_seconds.items())),
            "comparison": self.comparison and asdict(self.comparison),
            "suspects": [asdict(suspect) for suspect in self.suspects],
            "recommended": self.recommended,
            "objections": list(self.objections),
            "warnings": list(self.warnings),
        }


def _total(amounts: Iterable[float | None]) -> float | None:
    total = float(np.array(list(amounts), float).sum())
    return None if np.isnan(total) else round(total, 2)

"""What the two methods have in common: each ranks the sensors and then makes stages."""

from abc import ABC, abstractmethod

import numpy as np

from nidor.core.arrays import Integers
from nidor.signal.responses import responses_of
from nidor.signal.traces import Traces
from nidor.training.folds import group_indices, inner_folds
from nidor.training.inputs import MAX_READ_SENSORS, Examples
from nidor.training.recipe import Recipe
from nidor.training.robustness.climate import fit_compensation
from nidor_codegen.model import Model
from nidor_codegen.model.stage import Stage
from nidor_fw.trace import FIRST_BIN

_CLEANEST_SHARE = 0.02
_BELOW_CLEANEST = 200  # Levels, or 7%, so that the cleanest air too has a response.


def _reference(traces: Traces) -> list[int]:
    """What a steady model takes for clean air: a little under each sensor's lowest usual level."""
    lowest = np.quantile(traces.levels[:, :, FIRST_BIN:].mean(axis=2), _CLEANEST_SHARE, axis=0)
    return np.maximum(lowest - _BELOW_CLEANEST, 1).astype(int).tolist()


class Learner(ABC):
    """Makes every choice from the traces it is given, so a fold's learner never sees its test."""

    ranking: Integers  # Sensors, the last to be dropped first.
    keep: int
    # `stages` sets these. Cycles, and then their diluted copies, x classes, on `folds`.
    held_out_votes: Integers | None = None
    least_votes = 0  # A leader with fewer is unknown.

    def __init__(self, traces: Traces, recipe: Recipe, compensated: bool) -> None:
        self.reference = _reference(traces) if traces.spec.steady else None
        self.traces = traces = traces.over(self.reference)
        self.recipe = recipe
        self.compensation = compensation = fit_compensation(traces) if compensated else None
        self.classes, y = np.unique(traces.labels, return_inverse=True)
        responses = responses_of(traces, compensation)
        self.examples = Examples(responses, y, group_indices(y, traces.groups))
        self.folds = inner_folds(y, self.examples.groups, recipe.seed)
        self.required = [traces.sensors.index(name) for name in recipe.must_keep]

    @abstractmethod
    def stages(self) -> list[Stage]:
        """On the sensors kept. The last sees the whole exposure."""

    @abstractmethod
    def trial_stage(self, count: int, bins: int) -> Stage | None:
        """A stage on the best `count` sensors and the first bins, if the method has one."""

    def sensors(self, count: int) -> Integers:
        """The best `count`, in the data's order. Those that a discriminant reads come first."""
        best = self.ranking[:count]
        return np.concatenate([np.sort(best[:MAX_READ_SENSORS]), np.sort(best[MAX_READ_SENSORS:])])

    def classifier(self) -> Model:
        """The model without its map, novelty, health and amounts."""
        traces, kept = self.traces, self.sensors(self.keep)
        compensation = self.compensation
        if compensation:
            slopes = ("per_degree", "per_gram")
            update = {name: tuple(getattr(compensation, name)[i] for i in kept) for name in slopes}
            compensation = compensation.model_copy(update=update)
        return Model(
            simulated=traces.simulated,
            sensors=tuple(traces.sensors[sensor] for sensor in kept),
            classes=tuple(self.classes.tolist()),
            trace=traces.spec,
            training={
                "method": self.recipe.method,
                "seed": self.recipe.seed,
                "recordings": len(traces),
                "groups": np.unique(traces.groups).tolist(),
            },
            reference=self.reference and tuple(self.reference[sensor] for sensor in kept),
            compensation=compensation,
            stages=tuple(self.stages()),
        )

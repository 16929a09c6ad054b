"""The default method: six sensors, a grown forest, and early stages."""

from dataclasses import replace

import numpy as np

from nidor.core.arrays import Integers
from nidor.signal.traces import Traces
from nidor.training.confidence import HeldOutVotes
from nidor.training.dilution import diluted
from nidor.training.early import early_bins, safe_votes
from nidor.training.inputs import Inputs
from nidor.training.learner import Learner
from nidor.training.pruning import prune
from nidor.training.recipe import Recipe
from nidor.training.robustness.amounts import wanted_amounts
from nidor.training.robustness.cycles import Cycles
from nidor.training.stages import MOST_SPLITS, GrownStage, forest_size
from nidor_codegen.board import load_board
from nidor_codegen.model.stage import Stage

# Fewer may tell the trained smells apart, but not a faint, strange or mixed one from them, and
# cannot stand in for one that dies.
USUAL_SENSORS = 6
_LEAST_ANSWERED = 0.1  # An early stage that would answer fewer cycles is not worth its RAM.


class DefaultLearner(Learner):
    def __init__(self, traces: Traces, recipe: Recipe) -> None:
        if traces.spec.steady:  # Its reference is only a guess at clean air, so no ratio holds.
            design = replace(recipe.design, strength_error=0, faint_copies=0)
            recipe = replace(recipe, design=design)
        super().__init__(traces, recipe, compensated=True)
        y = self.examples.y
        is_air = Cycles(self.traces, self.examples.responses, y).is_air
        air = tuple(np.unique(y[is_air]).tolist())
        # Behind a valve, knowing the strength tells close smells and strangers apart.
        in_open_air = not (recipe.has_valve or traces.spec.steady)
        copies = diluted(self.examples.responses, y, ~is_air) if in_open_air else ()
        self.examples = replace(self.examples, air=air, diluted=copies)
        amounts = [values for values in wanted_amounts(traces).values() if np.nanstd(values)]
        self.ranking = prune(self.examples, traces.spec, self.folds, self.required, recipe, amounts)
        usual = min(USUAL_SENSORS, len(traces.sensors), len(load_board(recipe.board).channels))
        self.keep = recipe.keep or max(usual, len(self.required))

    def stages(self) -> list[Stage]:
        spec = self.traces.spec
        inputs = self._inputs(self.keep, spec.bins)
        final = self._held_out(inputs)
        held = np.concatenate([test for _, test in self.folds])
        shape = (1 + len(self.examples.diluted), len(self.traces), len(self.classes))
        votes = np.zeros(shape, np.int64)
        votes[:, held] = final.votes.reshape(len(votes), len(held), -1)
        self.held_out_votes = votes.reshape(-1, len(self.classes))
        if self.examples.diluted:
            self.least_votes = final.least_votes(
                self._held_out(self._undiluted(self.keep, spec.bins))
            )
        misnamed = final.wrong & (final.leading >= self.least_votes)
        stages = [self._grown(inputs).stored(final.odds())]
        trees, leaves = forest_size(self.recipe.design, len(self.classes))
        waiting = np.ones_like(final.wrong)
        for bins in early_bins(spec, most=MOST_SPLITS // (trees * leaves) - 1):
            if waiting.mean() < _LEAST_ANSWERED:
                break
            inputs = self._inputs(self.keep, bins)
            early = self._held_out(inputs)
            needed = safe_votes(early, misnamed)
            answered = waiting & (early.leading >= needed)
            if answered.mean() >= _LEAST_ANSWERED:
                stages.insert(-1, self._grown(inputs).stored(early_votes=needed))
                waiting &= ~answered
        return stages

    def trial_stage(self, count: int, bins: int) -> Stage:
        # A trial is judged on recordings alone, and copies would only slow it.
        return self._grown(self._undiluted(count, bins)).stored()

    def _undiluted(self, count: int, bins: int) -> Inputs:
        examples = replace(self.examples, diluted=()).of_sensors(self.sensors(count))
        return Inputs(examples, bins, self.recipe.design)

    def _inputs(self, count: int, bins: int) -> Inputs:
        return Inputs(self.examples.of_sensors(self.sensors(count)), bins, self.recipe.design)

    def _grown(self, inputs: Inputs, rows: Integers | None = None) -> GrownStage:
        rows = np.arange(len(self.traces)) if rows is None else rows
        return GrownStage(inputs, self.traces.spec, rows, self.recipe.seed)

    def _held_out(self, inputs: Inputs) -> HeldOutVotes:
        def vote(train: Integers, test: Integers) -> Integers:
            return self._grown(inputs, train).votes(test)

        return HeldOutVotes.of(vote, self.examples.y, self.folds)

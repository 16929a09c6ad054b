"""The exhaust paper's recipe: one feature a sensor, RFECV, and a forest of 100 trees."""

import numpy as np
from numpy.typing import NDArray

from nidor.core.arrays import Floats, Integers
from nidor.signal.features import summaries_of
from nidor.signal.traces import Traces
from nidor.training.confidence import HeldOutVotes
from nidor.training.elimination import best_count, ranked_by_elimination
from nidor.training.folds import Fold, shuffled_folds
from nidor.training.forest import grow_forest
from nidor.training.learner import Learner
from nidor.training.parallel import run_all
from nidor.training.recipe import Recipe
from nidor_codegen.model.stage import SUMMARIES, Stage

FOLDS = 3
REPEATS = 100


def repeated_folds(y: Integers, seed: int) -> list[Fold]:
    """The paper's protocol: stratified, shuffled, and blind to groups."""
    return [fold for repeat in range(REPEATS) for fold in shuffled_folds(y, FOLDS, seed + repeat)]


def repeated_accuracy(X: NDArray, y: Integers, folds: list[Fold], seed: int) -> Floats:
    """The accuracy of a forest of 100 trees on each fold."""
    jobs = [(X, y, fold, seed + index) for index, fold in enumerate(folds)]
    return np.array(run_all(accuracy_in_fold, jobs, "Cross-validating"))


def accuracy_in_fold(X: NDArray, y: Integers, fold: Fold, seed: int) -> float:
    train, test = fold
    forest = grow_forest(X[train], y[train], int(y.max()) + 1, seed)
    return float((forest.predict(X[test]) == y[test]).mean())


class PaperLearner(Learner):
    def __init__(self, traces: Traces, recipe: Recipe) -> None:
        super().__init__(traces, recipe, compensated=False)
        self.summary = SUMMARIES.index(recipe.paper_feature)
        spec, y = traces.spec, self.examples.y
        self.X = summaries_of(self.examples.responses, spec, spec.bins)[:, :, self.summary]
        self.ranking = ranked_by_elimination(self.X, y, recipe.seed, self.required)
        folds = shuffled_folds(y, FOLDS, recipe.seed)
        self.keep = recipe.keep or best_count(self.X, y, folds, recipe.seed, self.required)

    def stages(self) -> list[Stage]:
        X, y = self.X[:, self.sensors(self.keep)], self.examples.y

        def vote(train: Integers, test: Integers) -> Integers:
            grown = grow_forest(X[train], y[train], len(self.classes), self.recipe.seed)
            return grown.votes(X[test])

        return [self._stage(self.keep, HeldOutVotes.of(vote, y, self.folds).odds())]

    def trial_stage(self, count: int, bins: int) -> Stage | None:
        return self._stage(count) if bins == self.traces.spec.bins else None

    def _stage(self, count: int, odds: tuple[int, ...] | None = None) -> Stage:
        X = self.X[:, self.sensors(count)]
        forest = grow_forest(X, self.examples.y, len(self.classes), self.recipe.seed)
        features = np.arange(count) * len(SUMMARIES) + self.summary
        return Stage(bins=self.traces.spec.bins, forest=forest.stored(features), odds=odds)

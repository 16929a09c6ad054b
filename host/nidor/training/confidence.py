"""What a forest's votes are worth, judged on groups that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from nidor.core.arrays import Flags, Integers
from nidor.signal.forest import count_votes
from nidor.training.folds import Fold
from nidor_fw.responses import TOP

_POWERS = np.geomspace(0.02, 20, 120)
_DOUBTS = (0.05, 0.1, 0.2, 0.4, 0.8)
_CLEAR_GAIN = 0.02  # In Brier score. Doubt that chance chose makes a sound forest too modest.
_MORE_ERRORS = 0.005


@dataclass(frozen=True)
class HeldOutVotes:
    """For the folds' test cycles, one fold after another, and then likewise for their copies."""

    votes: Integers  # Cycles x classes.
    y: Integers

    @classmethod
    def of(
        cls, vote: Callable[[Integers, Integers], Integers], y: Integers, folds: Sequence[Fold]
    ) -> "HeldOutVotes":
        """`vote` learns from a fold's first rows, and gives the votes for its second."""
        truth = np.concatenate([y[test] for _, test in folds])
        by_fold = [vote(*fold) for fold in folds]
        versions, classes = sum(map(len, by_fold)) // len(truth), by_fold[0].shape[1]
        votes = np.hstack([each.reshape(versions, -1, classes) for each in by_fold])
        return cls(votes.reshape(-1, classes), np.tile(truth, versions))

    @property
    def leading(self) -> Integers:
        return self.votes.max(axis=1)

    @property
    def wrong(self) -> Flags:
        return self.votes.argmax(axis=1) != self.y

    def least_votes(self, undiluted: "HeldOutVotes") -> int:
        """The fewest at which cycles are named wrongly hardly more often than by forests that knew
        their strength. Diluted, smells that differ mostly in strength split the vote."""
        errors = np.bincount(self.leading, self.wrong, self.votes[0].sum() + 1)
        bearable = (undiluted.wrong.mean() + _MORE_ERRORS) * len(self.y)
        return min(int((np.cumsum(errors[::-1]) > bearable).sum()), len(errors) - 1)

    def odds(self) -> tuple[int, ...]:
        """A class's odds for each count of votes. Where whole groups pass for another class even a
        unanimous forest errs, so each class keeps some doubt if that clearly lowers the error."""
        plain_error, plain = self._with_doubt(0)
        error, doubtful = min(map(self._with_doubt, _DOUBTS), key=itemgetter(0))
        return tuple((doubtful if error < plain_error - _CLEAR_GAIN else plain).tolist())

    def _with_doubt(self, doubt: float) -> tuple[float, Integers]:
        """The Brier score and the odds. They grow as the votes plus one, to the power at which the
        leader's mean probability is the share of cycles that it got right."""
        trees, right = int(self.votes[0].sum()), ~self.wrong
        # Half an error is supposed, so that a perfect score does not make every verdict certain.
        accuracy = (right.sum() + 0.5) / (len(right) + 1)
        shares = (np.arange(1, trees + 2) / (trees + 1)) ** _POWERS[:, None]
        floor = doubt / self.votes.shape[1]
        tables = np.ceil(TOP * (shares + floor * (1 - shares)))
        confidences = tables.T[self.leading] / (count_votes(self.votes, trees + 1) @ tables.T)
        power = np.abs(confidences.mean(axis=0) - accuracy).argmin()
        return float(np.mean((confidences[:, power] - right) ** 2)), tables[power].astype(int)

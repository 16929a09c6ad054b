"""What a forest's votes are worth, judged on groups that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nidor.core.arrays import Flags, Integers
from nidor.signal.forest import count_votes
from nidor.training.folds import Fold
from nidor_fw.responses import TOP

_POWERS = np.geomspace(0.02, 20, 120)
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
        """A class's odds for each count of votes: that count plus one, to the power at which the
        leader's mean probability is the share of cycles that it got right."""
        trees = int(self.votes[0].sum())
        # Half an error is supposed, so that a perfect score does not make every verdict certain.
        accuracy = ((~self.wrong).sum() + 0.5) / (len(self.y) + 1)
        tables = np.ceil(TOP * (np.arange(1, trees + 2) / (trees + 1)) ** _POWERS[:, None])
        totals = count_votes(self.votes, trees + 1) @ tables.T
        confidence = (tables.T[self.leading] / totals).mean(axis=0)
        return tuple(tables[np.abs(confidence - accuracy).argmin()].astype(int).tolist())

"""The training cycles as the sections beside the classifier see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nidor.core.arrays import Floats, Integers
from nidor.signal.ambient import airs_of
from nidor.signal.readings import STEPS_BEFORE
from nidor.signal.responses import Responses, responses_of
from nidor.signal.traces import Traces
from nidor.training.folds import Fold, group_folds, group_indices, shuffled_folds, with_lone_in_runs
from nidor_codegen.model import Model
from nidor_fw.responses import TOP, ZERO

FOLDS = 10
_HANDFUL_PER_CLASS = 4
# Clean air's usual response is under this share of the strongest class's. It is also within this
# many times its own scatter, or it is the sensors recovering from the smell before.
_AIR_SHARE = 0.1
_AIR_SCATTERS = 2.5


@dataclass(frozen=True)
class Cycles:
    traces: Traces
    responses: Responses
    classes: NDArray[np.intp]

    @classmethod
    def of(cls, model: Model, traces: Traces) -> "Cycles":
        traces = traces.take(np.isin(traces.labels, model.classes)).read_by(model)
        classes = np.array([model.classes.index(label) for label in traces.labels])
        return cls(traces, responses_of(traces, model.compensation), classes)

    @property
    def recorded(self) -> "Cycles":
        """Those that are not copies. They come first."""
        return self

    @cached_property
    def changes(self) -> NDArray[np.int32]:
        """Cycles x sensors x bins, signed."""
        return self.responses[:, :, 1:] - ZERO

    @cached_property
    def signatures(self) -> Responses:
        """Each class's median responses."""
        members = (self.responses[self.classes == index] for index in np.unique(self.classes))
        return np.array([np.median(responses, axis=0) for responses in members], np.int32)

    @cached_property
    def is_air(self) -> NDArray[np.bool_]:
        """For each cycle, whether its class is clean air, by whatever name."""
        usual = (self.signatures[:, :, 1:] - ZERO).reshape(len(self.signatures), -1).astype(float)
        sizes = np.abs(usual).mean(axis=1)
        # A weak smell keeps its pattern at every strength, so strength is no part of the scatter.
        changes, own = self.changes.reshape(len(self.classes), -1), usual[self.classes]
        strengths = (changes * own).sum(axis=1) / ((own * own).sum(axis=1) + 1)
        gaps = np.abs(changes - strengths[:, None] * own).mean(axis=1)
        scatters = np.array([gaps[self.classes == index].mean() for index in range(len(usual))])
        is_noise = sizes <= np.maximum(_AIR_SCATTERS * scatters, _AIR_SHARE**2 * sizes.max())
        recovers = usual @ usual.sum(axis=0) < 0
        return ((is_noise | recovers) & (sizes < _AIR_SHARE * sizes.max()))[self.classes]

    @cached_property
    def smells(self) -> NDArray[np.intp]:
        """The classes that are not clean air."""
        return np.unique(self.classes[~self.is_air])

    @cached_property
    def folds(self) -> list[Fold]:
        """Groups held out. A handful of cycles can spare only one or two at a time."""
        count = len(self.classes)
        if count <= _HANDFUL_PER_CLASS * len(self.signatures):
            return shuffled_folds(self.classes, min(count, 2 * FOLDS), seed=0)
        groups = group_indices(self.classes, self.traces.groups)
        return group_folds(self.classes, with_lone_in_runs(self.classes, groups), FOLDS, seed=0)

    @property
    def ways_to_hold_out(self) -> list[list[Fold]]:
        """Folds whose errors lie on either side of the model's, if no one kind will do.

        Of two groups, a fit on one has not seen groups differ, and overstates every error. One
        that lacks only a single class's part of the other understates it.
        """
        if len(self.folds) != 2:
            return [self.folds]
        parts = 2 * self.classes + np.isin(np.arange(len(self.classes)), self.folds[0][0])
        return [self.folds, group_folds(self.classes, parts, FOLDS, seed=0)]


def _noise(traces: Traces, copies: int) -> Floats:
    """For the responses of so many copies of each trace, as large as in the air before them."""
    spec, random = traces.spec, np.random.default_rng(0)
    before = np.array([air.steps[:, : STEPS_BEFORE - 1] for air in airs_of(traces)])
    of_a_step = np.median(before.std(axis=2), axis=0)[:, None]
    steps = np.maximum(np.r_[spec.baseline_ticks, spec.bin_ticks] / spec.step_ticks, 1)
    spreads = of_a_step / np.sqrt(steps)
    noise = random.normal(0, spreads, (copies * len(traces), *spreads.shape))
    baselines = noise[:, :, :1].copy()
    noise[:, :, 0] = noise[:, :, -1]  # The extreme comes late.
    return noise - baselines


@dataclass(frozen=True)
class WithCopies(Cycles):
    """Recorded cycles, and then changed copies of them. A copy is held out with its cycle."""

    _recorded: Cycles

    @classmethod
    def of_cycles(cls, cycles: Cycles, copies: Sequence[Responses]) -> "WithCopies":
        """Each copy gets noise of its own. With only its source's, a few cycles' chance would pass
        for their class's pattern."""
        sources = np.tile(np.arange(len(cycles.classes)), 1 + len(copies))
        noisy = np.concatenate(copies) + _noise(cycles.traces, len(copies))
        responses = np.concatenate([cycles.responses, np.rint(noisy).clip(0, TOP).astype(np.int32)])
        return cls(cycles.traces.take(sources), responses, cycles.classes[sources], cycles)

    @property
    def recorded(self) -> Cycles:
        return self._recorded

    @cached_property
    def sources(self) -> NDArray[np.intp]:
        """For each cycle, the recorded one that it is or copies."""
        return np.arange(len(self.classes)) % len(self.recorded.classes)

    @cached_property
    def is_air(self) -> NDArray[np.bool_]:
        return self.recorded.is_air[self.sources]

    @property
    def ways_to_hold_out(self) -> list[list[Fold]]:
        def rows(recorded: Integers) -> Integers:
            return np.flatnonzero(np.isin(self.sources, recorded))

        return [[(rows(a), rows(b)) for a, b in way] for way in self.recorded.ways_to_hold_out]

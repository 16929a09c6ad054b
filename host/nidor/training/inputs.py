"""The cycles that a classifier learns from, and what the board makes of their bins."""

from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from nidor.core.arrays import Integers
from nidor.signal.features import Features, describe, squash
from nidor.signal.responses import Responses, rescaled
from nidor.training.design import Design
from nidor.training.discriminant import Discriminant, fit_discriminant
from nidor_codegen.model.stage import MAX_CENTRE, MAX_SPREAD, view_width
from nidor_fw.responses import GAIN_BITS, TOP, ZERO

# More sensors than this would swamp the few hundred recordings that people have.
MAX_READ_SENSORS = 24
_MIN_SPREAD = 8  # Keeps an input that hardly varies from being all rounding error.
_CLEAR_OF_AIR = 4  # Times the most that any cycle of clean air looks like a smell.


@dataclass(frozen=True)
class Examples:
    """Cycles to learn from. Labels and groups are indices."""

    responses: Responses
    y: Integers
    groups: Integers
    air: tuple[int, ...] = ()  # The classes that are clean air.
    diluted: tuple[Responses, ...] = ()  # Copies of `responses` at other strengths, if any.

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def strength_scatter(self) -> float:
        """The deviation of the logarithm of a cycle's size, within its class."""
        sizes = np.log1p(np.abs(self.responses - ZERO).mean(axis=(1, 2)))
        usual = np.bincount(self.y, sizes) / np.bincount(self.y).clip(1)
        return float((sizes - usual[self.y]).std())

    def of_sensors(self, sensors: Integers) -> "Examples":
        diluted = tuple(copy[:, sensors] for copy in self.diluted)
        return replace(self, responses=self.responses[:, sensors], diluted=diluted)

    def faint_copies(self, rows: Integers, count: int) -> tuple[Responses, Integers]:
        """Each smell diluted into clean air, from its faintest cycle down to just clear of the air.

        Trees part two classes anywhere in the gap between them, and so would take a smell at half
        its trained strength for air. Where there is no gap there are no copies.
        """
        changes, y = self.responses[rows] - float(ZERO), self.y[rows]
        is_air = np.isin(y, self.air)
        copies, labels = [changes[:0]], [y[:0]]
        for label in np.unique(y[~is_air]) if is_air.any() and count else ():
            own = changes[y == label]
            along = np.tensordot(changes, own.mean(axis=0))
            least, most = _CLEAR_OF_AIR * max(along[is_air].max(), 1), along[y == label].min()
            if least < most:
                faintest = np.resize(np.argsort(along[y == label])[: 1 + len(own) // 4], count)
                shares = np.geomspace(least, most, count) / along[y == label][faintest]
                # Much of the air holds the sensors' recovery, which would cancel a faint smell.
                quiet = np.argsort(np.abs(along[is_air]))[: 1 + is_air.sum() // 4]
                air = changes[is_air][np.resize(quiet, count)]
                copies.append(air + shares[:, None, None] * own[faintest])
                labels.append(np.full(count, label))
        if len(copies) > 1:
            # Recovery lies all on one side of no response. Mirrored, quiet air holds the other.
            quiet = np.argsort(np.abs(changes[is_air]).mean(axis=(1, 2)))[: is_air.sum() // 2]
            copies.append(-changes[is_air][quiet])
            labels.append(y[is_air][quiet])
        responses = np.rint(np.concatenate(copies) + ZERO).clip(0, TOP).astype(np.int32)
        return responses, np.concatenate(labels)


class Inputs:
    """The views of the first `bins` bins of each example, levelled off, in the board's integers."""

    def __init__(self, examples: Examples, bins: int, design: Design) -> None:
        self.examples, self.bins, self.design = examples, bins, design
        self.sensors = min(examples.responses.shape[1], MAX_READ_SENSORS)
        responses = examples.responses[:, : self.sensors]
        described = describe(responses, design.views, bins)
        ordered = np.sort(described, axis=0)
        low, middle, high = ordered[(np.array([0.1, 0.5, 0.9]) * len(ordered)).astype(int)]
        self.centres = np.clip(middle, -MAX_CENTRE, MAX_CENTRE)
        self.spreads = np.clip(design.width * (high - low), _MIN_SPREAD, MAX_SPREAD)
        self.values = squash(described, self.centres, self.spreads)
        random = np.random.default_rng(0)
        errors = random.normal(0, design.gain_error, (*responses.shape[:2], 1))
        lacking = max(design.strength_error**2 - examples.strength_scatter**2, 0) ** 0.5
        errors += random.normal(0, lacking, (len(responses), 1, 1))
        # Opposite errors leave each class's mean where it was.
        gains = np.rint(np.array([1 + errors, 1 - errors]) * (1 << GAIN_BITS)).astype(np.int32)
        copies = zip(examples.diluted or [responses] * 2, cycle(gains))
        self.drifted = [self.values_of(rescaled(r[:, : self.sensors], each)) for r, each in copies]

    def values_of(self, responses: Responses) -> Features:
        described = describe(responses[:, : self.sensors], self.design.views, self.bins)
        return squash(described, self.centres, self.spreads)

    @property
    def sensor_of_column(self) -> Integers:
        widths = (view_width(view, self.bins) for view in self.design.views)
        return np.concatenate([np.arange(self.sensors).repeat(width) for width in widths])

    def discriminant(self, rows: Integers | slice = slice(None)) -> Discriminant:
        """Fitted on copies of the rows, as if the sensors' gains had drifted either way."""
        # With no scatter of their own, the errors alone would say which inputs to trust.
        scattered = np.bincount(self.examples.y[rows]).max() > 1
        copies = self.drifted if scattered else [self.values] * 2
        X = np.vstack([each[rows] for each in copies], dtype=np.float64)
        y, groups = np.tile([self.examples.y[rows], self.examples.groups[rows]], len(copies))
        return fit_discriminant(X, y, groups=groups, group_weight=self.design.group_weight)

"""From a trace to a verdict. Everything is allocated at the start, so judging never allocates.

A broken sensor or a strange smell must never come out as a confident class.
"""

from array import array

from nidor_fw.conditioner import Conditioner
from nidor_fw.features import compute
from nidor_fw.novelty import MOST_PCT, RIVALLED, STRENGTH_SHIFT, bound, compress, strangeness
from nidor_fw.projection import project
from nidor_fw.responses import TOP, ZERO
from nidor_fw.som import INPUT_TOP, MAX_INPUTS, nearest
from nidor_fw.trace import FIRST_BIN, refer
from nidor_fw.verdict import (
    BEST,
    BMU,
    CONFIDENCE,
    DRIFT,
    EARLY_BINS,
    EARLY_LABEL,
    FAULT,
    FIELDS,
    LABEL,
    MIXTURE,
    NO_BLEND,
    NO_CELL,
    NO_ESTIMATE,
    NOVELTY,
    UNKNOWN,
)
from nidor_fw.viper import const
from nidor_fw.votes import fill, leader, probability

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nidor_fw.tables import Gate, Mixtures, Stage, Tables

# Drift is a running mean of novelty over about 32 cycles, in 128ths of a percent. Novelty is
# capped for it, so that a few strange smells do not call for a recalibration.
_DRIFT_CYCLES_BITS = const(5)
_DRIFT_BITS = const(7)
_DRIFT_CAP_PCT = const(150)
# A smell this strange says nothing about which sensors should have responded to it.
_FOREIGN_PCT = const(200)


def _words(count: int) -> "array[int]":
    return array("H", bytes(2 * count))


class Nose:
    def __init__(self, model: "Tables") -> None:
        self.model = model
        self.conditioner = Conditioner(model)
        self.faults = self.conditioner.faults
        self.set_climate = self.conditioner.set_climate
        self.verdict = _words(FIELDS)
        self.features = _words(model.FEATURE_ROOM)
        self._targets = len(model.TARGETS)
        self.estimates = _words(self._targets)
        self.drift = _words(1)
        self._sensors = len(model.SENSORS)
        self._bins = len(model.BIN_ENDS)
        self._votes = _words(len(model.CLASSES))
        self._classes = len(model.CLASSES)
        self._compressed = _words(self._sensors * self._bins)
        self._point = _words(MAX_INPUTS)
        self._blend = _words(MAX_INPUTS)
        self._distance = array("I", [0])
        self._mean_size = _words(2)
        self._strength = 0
        self._faint = False

    def begin(self) -> None:
        self.verdict[EARLY_BINS] = 0

    def judge_early(self, trace: "array[int]", bins: int) -> bool:
        """Try for an early verdict on the first `bins` bins. True when one is first reached."""
        verdict = self.verdict
        if verdict[EARLY_BINS] or bins == self._bins:
            return False
        for stage in self.model.STAGES:
            if stage.bins == bins and self.conditioner.condition_early(trace, bins):
                best = self._elect(stage)
                if (
                    self._votes[best] >= stage.early_votes
                    and self._novelty(bins, stage.gate, best) <= 100
                ):
                    verdict[EARLY_LABEL] = best
                    verdict[EARLY_BINS] = bins
                    return True
        return False

    def judge(self, trace: "array[int]") -> None:
        model, verdict = self.model, self.verdict
        if model.REFERENCE:
            refer(trace, model.REFERENCE, self._sensors, FIRST_BIN + self._bins)
        usable = self.conditioner.condition(trace)
        verdict[BMU] = NO_CELL
        verdict[MIXTURE] = NO_BLEND
        if model.STAGES:
            if self.conditioner.accused_quiet:
                usable = self.conditioner.condition(trace, self._trusts_quiet(trace))
            if self.conditioner.filled:
                self._refill()
            self._classify()
        if model.MAP_OF_LEVELS:
            self.judge_air(trace, self._bins + 2)
        else:
            self._locate(self.conditioner.responses, self._bins + 1)
        if not usable:
            verdict[LABEL] = FAULT
            verdict[MIXTURE] = NO_BLEND
        if model.TARGETS:
            self._quantify()
        if not verdict[EARLY_BINS]:
            verdict[EARLY_LABEL] = verdict[LABEL]
            verdict[EARLY_BINS] = self._bins
        if usable and model.USUAL_NOVELTY and not self._faint:
            self._track_drift()

    def judge_air(self, levels: "array[int]", slots: int = 1) -> None:
        """For a map of levels: give the air type of the last of each sensor's `slots`."""
        for sensor in range(self._sensors):
            self._compressed[sensor] = levels[(sensor + 1) * slots - 1] >> 1
        self._locate(self._compressed, 1)

    def _elect(self, stage: "Stage") -> int:
        votes = self._votes
        compute(self.conditioner.responses, self._sensors, self._bins + 1, stage, self.features)
        fill(votes, 0, self._classes, 0)
        stage.vote(self.features, votes)
        return leader(votes, self._classes)

    def _place(self, bins: int, gate: "Gate") -> None:
        """Find the responses' point on the gate's axes, and their strength."""
        compressed, mean, curve = self._compressed, self._mean_size, self.model.CURVE
        inputs = self._sensors * bins
        size = compress(
            self.conditioner.responses, curve, compressed, self._sensors, self._bins + 1, bins
        )
        self._faint = size < gate.faintest
        mean[1] = min(ZERO + size // inputs, TOP)
        compress(mean, curve, mean, 1, 1, 1)
        self._strength = mean[0] - ZERO >> STRENGTH_SHIFT
        project(gate.rows, compressed, inputs, self._point, 0, gate.axes, INPUT_TOP)

    def _nearest_pct(self) -> int:
        """How far the whole exposure is from any class, in percent of the limit."""
        stage, classes = self.model.STAGES[-1], self._classes
        gate = stage.gate
        if not gate:
            return 0
        self._place(self._bins, gate)
        distance = strangeness(gate.lines, self._point, classes, classes, gate.axes, self._strength)
        return distance * 100 // self.conditioner.limit_pct

    def _trusts_quiet(self, trace: "array[int]") -> bool:
        """Whether the smell is foreign even with its quiet sensors estimated, or known without."""
        if self._nearest_pct() > _FOREIGN_PCT:
            return True
        self.conditioner.condition(trace, True)
        return self.model.VERSION > 1 and self._nearest_pct() <= 100

    def _refill(self) -> None:
        """Give each dead sensor the guess that brings the smell nearest to a class.

        The plain estimate is an average over the classes, which is true of none where only that
        sensor told them apart.
        """
        for sensor in range(self._sensors):
            estimator = self.model.ESTIMATORS[sensor]
            if self.faults[sensor] and estimator.guesses:
                least, chosen = MOST_PCT, 0
                for guess in range(estimator.guesses):
                    self.conditioner.guess(sensor, guess)
                    distance = self._nearest_pct()
                    if distance < least:
                        least, chosen = distance, guess
                self.conditioner.guess(sensor, chosen)

    def _novelty(self, bins: int, gate: "Gate | None", best: int) -> int:
        """Percent of the limit. A response too faint to be sure of is past it."""
        if not gate:
            return 0
        self._place(bins, gate)
        named = best if self.model.VERSION > 1 else self._classes
        found = strangeness(
            gate.lines, self._point, named, self._classes, gate.axes, self._strength
        )
        novelty = (found & MOST_PCT) * 100 // self.conditioner.limit_pct
        if gate.trees:
            novelty = min(2 * novelty - novelty * self._votes[best] // gate.trees, MOST_PCT)
        return max(novelty, 101) if self._faint or found & RIVALLED else novelty

    def _classify(self) -> None:
        # Like `judge`, it has no local to spare: a frame of over 11 words goes on the slow heap.
        model, verdict = self.model, self.verdict
        stage = model.STAGES[-1]
        verdict[LABEL] = verdict[BEST] = best = self._elect(stage)
        votes = self._votes[best]
        verdict[CONFIDENCE] = probability(self._votes, stage.odds, self._classes, best)
        verdict[NOVELTY] = self._novelty(stage.bins, stage.gate, best)
        if verdict[NOVELTY] > 100 or votes < model.LEAST_VOTES:
            verdict[LABEL] = UNKNOWN
            if model.MIXTURES and not self._faint:
                verdict[MIXTURE] = self._unmix(model.MIXTURES)

    def _unmix(self, mixtures: "Mixtures") -> int:
        point, width = self._blend, mixtures.width
        inputs = self.conditioner.responses if self.model.VERSION > 1 else self._compressed
        project(mixtures.rows, inputs, len(inputs), point, 0, width, INPUT_TOP)
        blend = nearest(mixtures.codebook, point, mixtures.points, width, self._distance)
        square = self._distance[0]
        if square > mixtures.limit * mixtures.limit:
            return NO_BLEND
        # One smell is better foreseen than a blend, so it wins only at about a third of the way.
        nearest(mixtures.alone, point, mixtures.alone_points, width, self._distance)
        return NO_BLEND if self._distance[0] < square >> 3 else blend

    def _locate(self, inputs: "array[int]", slots: int) -> None:
        """Find the cell of the map, if there is one, from `slots` inputs a sensor."""
        som, verdict = self.model.MAP, self.verdict
        if not som:
            return
        point, width = self._point, som.width
        if som.rows:
            project(som.rows, inputs, self._sensors * slots, point, 0, width, INPUT_TOP)
        verdict[BMU] = cell = nearest(som.codebook, point, som.cells, width, self._distance)
        if not self.model.STAGES:
            limit = som.limit
            verdict[NOVELTY] = min(_root(self._distance[0]) * 100 // limit, 0xFFFF) if limit else 0
            verdict[BEST] = som.cell_types[cell]
            verdict[LABEL] = UNKNOWN if verdict[NOVELTY] > 100 else verdict[BEST]
            verdict[CONFIDENCE] = max(0, 1000 - 10 * verdict[NOVELTY])

    def _quantify(self) -> None:
        label, estimates = self.verdict[LABEL], self.estimates
        if label < UNKNOWN:
            regressors, inputs = self.model.REGRESSORS, self._sensors * self._bins
            rows = regressors[label % len(regressors)]
            project(rows, self._compressed, inputs, estimates, 0, self._targets, TOP)
            if self.model.RANGES:
                bound(estimates, self.model.RANGES[label], self._targets, self._strength)
        else:
            fill(estimates, 0, self._targets, NO_ESTIMATE)

    def _track_drift(self) -> None:
        novelty = self.verdict[NOVELTY]
        usual = self.model.USUAL_NOVELTY << _DRIFT_BITS
        mean = self.drift[0] or usual
        latest = (novelty if novelty < _DRIFT_CAP_PCT else _DRIFT_CAP_PCT) << _DRIFT_BITS
        self.drift[0] = mean = mean + ((latest - mean) >> _DRIFT_CYCLES_BITS)
        excess = mean - usual if mean > usual else 0
        self.verdict[DRIFT] = excess * 100 // ((100 << _DRIFT_BITS) - usual)


def _root(square: int) -> int:
    root = 0
    for bit in range(14, -1, -1):
        trial = root | 1 << bit
        if trial * trial <= square:
            root = trial
    return root

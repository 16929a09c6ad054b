"""From a trace to a verdict. Everything is allocated at the start, so judging never allocates.

A broken sensor or a strange smell must never come out as a confident class.

Methods on the usual path have few locals, since a frame of over 11 words goes on the slow heap.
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
    from nidor_fw.tables import Gate, Mixtures, Som, Stage, Tables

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
        self._trace_slots = FIRST_BIN + self._bins
        self._votes = _words(len(model.CLASSES))
        self._classes = len(model.CLASSES)
        self._compressed = _words(self._sensors * self._bins)
        self._point = _words(MAX_INPUTS)
        self._blend = _words(MAX_INPUTS)
        self._distance = array("I", [0])
        self._mean_size = _words(2)
        self._strength = 0
        self._faint = False
        self._rivalled = self._early_pct = 0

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
                if self._votes[best] < stage.early_votes:
                    continue
                self._early_pct = self._novelty(stage.gate, best)
                if self._early_pct <= 100:
                    verdict[EARLY_LABEL] = best
                    verdict[EARLY_BINS] = bins
                    return True
        return False

    def judge(self, trace: "array[int]", whole: bool = True) -> None:
        """A smell that was not there for the whole exposure has its early label, or none."""
        model, verdict = self.model, self.verdict
        if model.REFERENCE:
            refer(trace, model.REFERENCE, self._sensors, self._trace_slots)
        self.conditioner.whole = whole
        usable = self.conditioner.condition(trace)
        verdict[BMU] = NO_CELL
        verdict[MIXTURE] = NO_BLEND
        if model.STAGES:
            if self.conditioner.accused_quiet:
                usable = self._reconsider(trace)
            if self.conditioner.filled:
                self._refill()
            self._classify()
        if model.MAP_OF_LEVELS:
            self.judge_air(trace, self._trace_slots)
        else:
            self._locate(self.conditioner.responses, self._bins + 1)
        if not whole:
            verdict[LABEL] = UNKNOWN
            verdict[MIXTURE] = NO_BLEND
            if verdict[EARLY_BINS] and verdict[EARLY_LABEL] == verdict[BEST]:
                verdict[LABEL] = verdict[BEST]
                verdict[NOVELTY] = self._early_pct
        if not usable:
            verdict[LABEL] = FAULT
            verdict[MIXTURE] = NO_BLEND
        if model.TARGETS:
            self._quantify(verdict[LABEL] if whole else UNKNOWN)
        if not verdict[EARLY_BINS]:
            verdict[EARLY_LABEL] = verdict[LABEL]
            verdict[EARLY_BINS] = self._bins
        if usable and whole and model.USUAL_NOVELTY and not self._faint:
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

    def _place(self, gate: "Gate") -> None:
        """Find the responses' point on the gate's axes, and their strength."""
        size = compress(
            self.conditioner.responses,
            self.model.CURVE,
            self._compressed,
            self._sensors,
            self._bins + 1,
            gate.bins,
        )
        self._faint = size < gate.faintest
        self._mean_size[1] = ZERO + size // gate.inputs if size < ZERO * gate.inputs else TOP
        compress(self._mean_size, self.model.CURVE, self._mean_size, 1, 1, 1)
        self._strength = self._mean_size[0] - ZERO >> STRENGTH_SHIFT
        project(gate.rows, self._compressed, gate.inputs, self._point, 0, gate.axes, INPUT_TOP)

    def _nearest_pct(self) -> int:
        """How far the whole exposure is from any class, in percent of the limit."""
        stage = self.model.STAGES[-1]
        gate = stage.gate
        if not gate:
            return 0
        self._place(gate)
        pct = strangeness(
            gate.lines, self._point, self._classes, self._classes, gate.axes, self._strength
        )
        return pct * 100 // self.conditioner.limit_pct

    def _reconsider(self, trace: "array[int]") -> bool:
        """Trust quiet sensors if the smell is foreign even with them estimated, or known without.

        Returns whether enough sensors work.
        """
        foreign = self._nearest_pct() > _FOREIGN_PCT
        usable = self.conditioner.condition(trace, True)
        if foreign or (self.model.VERSION > 1 and self._nearest_pct() <= 100):
            return usable
        return self.conditioner.condition(trace)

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

    def _novelty(self, gate: "Gate | None", best: int) -> int:
        """Percent of the limit. A response too faint to be sure of is past it."""
        if not gate:
            return 0
        self._place(gate)
        if self.model.VERSION == 1:
            best = self._classes
        pct = strangeness(gate.lines, self._point, best, self._classes, gate.axes, self._strength)
        self._rivalled = pct & RIVALLED
        pct = (pct & MOST_PCT) * 100 // self.conditioner.limit_pct
        if gate.trees:
            pct += pct - pct * self._votes[best] // gate.trees
        if pct <= 100:
            return 101 if self._faint or self._rivalled else pct
        return pct if pct < MOST_PCT else MOST_PCT

    def _classify(self) -> None:
        model, verdict = self.model, self.verdict
        stage = model.STAGES[-1]
        verdict[LABEL] = verdict[BEST] = best = self._elect(stage)
        votes = self._votes[best]
        verdict[CONFIDENCE] = probability(self._votes, stage.odds, self._classes, best)
        verdict[NOVELTY] = self._novelty(stage.gate, best)
        if verdict[NOVELTY] > 100 or votes < model.LEAST_VOTES:
            verdict[LABEL] = UNKNOWN
            if model.MIXTURES and not self._faint:
                self._place_blend(model.MIXTURES)
                verdict[MIXTURE] = self._unmix(model.MIXTURES)

    def _place_blend(self, mixtures: "Mixtures") -> None:
        inputs = self.conditioner.responses if self.model.VERSION > 1 else self._compressed
        project(mixtures.rows, inputs, len(inputs), self._blend, 0, mixtures.width, INPUT_TOP)

    def _unmix(self, mixtures: "Mixtures") -> int:
        width = mixtures.width
        blend = nearest(mixtures.codebook, self._blend, mixtures.points, width, self._distance)
        square = self._distance[0]
        if square > mixtures.limit * mixtures.limit:
            return NO_BLEND
        # One smell is better foreseen than a blend, so it wins only at about a third of the way.
        nearest(mixtures.alone, self._blend, mixtures.alone_points, width, self._distance)
        return NO_BLEND if self._distance[0] < square >> 3 else blend

    def _locate(self, inputs: "array[int]", slots: int) -> None:
        """Find the cell of the map, if there is one, from `slots` inputs a sensor."""
        som = self.model.MAP
        if not som:
            return
        if som.rows:
            self._project_on(som, inputs, self._sensors * slots)
        self.verdict[BMU] = nearest(som.codebook, self._point, som.cells, som.width, self._distance)
        if not self.model.STAGES:
            self._name_air(som)

    def _project_on(self, som: "Som", inputs: "array[int]", count: int) -> None:
        project(som.rows, inputs, count, self._point, 0, som.width, INPUT_TOP)

    def _name_air(self, som: "Som") -> None:
        verdict, limit = self.verdict, som.limit
        verdict[NOVELTY] = min(_root(self._distance[0]) * 100 // limit, MOST_PCT) if limit else 0
        verdict[BEST] = som.cell_types[verdict[BMU]]
        verdict[LABEL] = UNKNOWN if verdict[NOVELTY] > 100 else verdict[BEST]
        verdict[CONFIDENCE] = max(0, 1000 - 10 * verdict[NOVELTY])

    def _quantify(self, label: int) -> None:
        if label >= UNKNOWN:
            fill(self.estimates, 0, self._targets, NO_ESTIMATE)
            return
        rows = self.model.REGRESSORS[label % len(self.model.REGRESSORS)]
        project(
            rows,
            self._compressed,
            self._sensors * self._bins,
            self.estimates,
            0,
            self._targets,
            TOP,
        )
        if self.model.RANGES:
            bound(self.estimates, self.model.RANGES[label], self._targets, self._strength)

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

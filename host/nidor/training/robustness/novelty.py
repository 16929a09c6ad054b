"""How far from its class a smell becomes unknown, and the gates that tell a board so.

A class of clean air is all noise, and would loosen every other. It has no say in the axes or the
limit, and is known by its strength alone.
"""

import numpy as np
from scipy.special import nctdtrit, ndtri

from nidor.core.arrays import Flags, Floats, Integers
from nidor.signal.compression import Curve, asinh_curve, compressed, strengths_of
from nidor.signal.projection import project, quantize
from nidor.signal.responses import Responses
from nidor.training.folds import Fold
from nidor.training.inputs import MAX_READ_SENSORS
from nidor.training.robustness.cycles import Cycles, WithCopies
from nidor.training.robustness.health import Leeway
from nidor.training.robustness.regions import Design, Lines, Regions, fit_regions
from nidor_codegen.model import Model
from nidor_codegen.model.sections import MAX_SLOPE, Gate, Novelty
from nidor_fw.novelty import MAX_WEIGHT, SLOPE_BITS, WEIGHT_BITS
from nidor_fw.responses import TOP, ZERO
from nidor_fw.som import INPUT_TOP

REJECTED = 0.08  # Of held-out known smells.
# An early stage has less to know a stranger by, and what it turns away only waits.
REJECTED_EARLY = 0.2
LEAST_MEDIANS = 2  # A few groups that happen to be alike must not shut out the next.
MOST_MEDIANS = 6  # One or two odd groups must not open the gate to everything.
TOLD_APART = 0.9  # Classes that are named rightly less often are rivals at any strength.
MOST_WIDENING = 1.7
MOST_ROOM = 1.5
FEW_CYCLES = 40  # So few cannot show where known smells end.
TOLERANCE_CONFIDENCE = 0.95
MAX_STRANGERS = 10  # Classes to leave out in turn.
GAIN_JITTER = 0.01
ONSET_JITTER = 0.002  # Of the exposure.
FAINT_QUANTILE = 0.01
MOST_LEEWAY_PCT = 300
STEADY_KNEE = 2  # Of the median response, which leaves the curve nearly straight.
# Of the median too. A logarithm magnifies the noise of small responses. Many cycles show which
# those are, but a few can only widen the limit for all.
FEW_KNEE = 0.25
_LEAST_KNEE = 8
_LEAST_LIMIT = 0.1
# On the board's 12-bit axes, training spans at most this far from the middle, and one standard
# deviation within a class at most this many steps.
_REACH = 1000
_STEPS_PER_DEVIATION = 40


class _Seen:
    """The cycles as one stage sees them."""

    def __init__(
        self, cycles: Cycles, responses: Responses, curve: Curve, bins: int, design: Design
    ) -> None:
        self.cycles, self.curve, self.bins, self.design = cycles, curve, bins, design
        self.responses = responses
        self.X, self.strengths = self._inputs(self.responses)
        self._trials = [
            [(self.regions(fitted), held) for fitted, held in self._among_smells(folds)]
            for folds in cycles.ways_to_hold_out
        ]

    def _inputs(self, responses: Responses) -> tuple[Floats, Floats]:
        X = compressed(responses[:, :MAX_READ_SENSORS], self.curve, self.bins)
        return X.astype(float), strengths_of(responses, self.curve, self.bins).astype(float)

    def _among_smells(self, folds: list[Fold]) -> list[Fold]:
        classes, is_air = self.cycles.classes, self.cycles.is_air
        smells = ((fitted[~is_air[fitted]], held) for fitted, held in folds)
        known = [(fitted, held[np.isin(classes[held], classes[fitted])]) for fitted, held in smells]
        # Where each group is a class of its own, nothing can be held out.
        return [fold for fold in known if len(fold[1])] or [(np.flatnonzero(~is_air),) * 2]

    def regions(self, rows: Flags | Integers) -> Regions:
        y = self.cycles.classes[rows]
        return fit_regions(self.X[rows], self.strengths[rows], y, self.bins, self.design)

    def held_out(self, named: Integers, responses: Responses) -> Floats:
        """Each smell's distance from the class `named`, with its fold held out. Else NaN."""
        X, strengths = self._inputs(responses)
        distances = np.full((len(self._trials), len(X)), np.nan)
        for found, trials in zip(distances, self._trials, strict=True):
            for regions, held in trials:
                rows = held[np.isin(named[held], regions.lines.labels)]
                found[rows] = regions.distances(X[rows], strengths[rows], named[rows])
        return distances.prod(axis=0) ** (1 / len(distances))

    def leeway_pct(self, sensor: int, estimates: Responses) -> int:
        """How much wider the limit must be while `estimates` stand in for a dead sensor."""
        filled, classes, recorded = self.responses.copy(), self.cycles.classes, len(estimates)
        filled[:recorded, sensor] = estimates
        sound, dead = (
            float(np.nanquantile(self.held_out(classes, responses)[:recorded], 1 - REJECTED))
            for responses in (self.responses, filled)
        )
        return int(np.clip(100 * dead / max(sound, _LEAST_LIMIT), 100, MOST_LEEWAY_PCT))

    def nearest_stranger(self) -> float:
        """How near the classes come when each plays the stranger to a fit on the others."""
        cycles, nearest = self.cycles, np.inf
        for stranger in cycles.smells[:MAX_STRANGERS]:
            out = cycles.classes == stranger
            distances = self.regions(~out & ~cycles.is_air).nearest(
                self.X[out], self.strengths[out]
            )
            nearest = min(nearest, float(np.quantile(distances, 0.02)))
        return nearest


def _tolerance_limit(known: Floats, rejected: float) -> float:
    """A log-normal tolerance limit, since a quantile of so few turns away far too many."""
    count = len(known)
    logs, root = np.log(np.maximum(known, _LEAST_LIMIT)), np.sqrt(count)
    deviations = nctdtrit(count - 1, ndtri(1 - rejected) * root, TOLERANCE_CONFIDENCE) / root
    return float(np.exp(logs.mean() + deviations * logs.std(ddof=1)))


def _measured(distances: Floats) -> Floats:
    return distances[~np.isnan(distances)]


def _widths(cycles: Cycles, distances: Floats) -> Floats:
    """Each class's usual distance, over that of all. Under one limit, the faintest smell would bear
    every rejection in open air. Behind a valve this gains on some real sets and loses on others."""
    widths, logs = np.ones(len(cycles.signatures)), np.log(np.maximum(distances, _LEAST_LIMIT))
    if isinstance(cycles, WithCopies):
        for label in np.unique(cycles.classes[~np.isnan(logs)]):
            widths[label] = np.exp(np.nanmean(logs[cycles.classes == label]) - np.nanmean(logs))
    return widths


def _limit(seen: _Seen, distances: Floats, rejected: float) -> float:
    """Reject a share of known smells; or almost none, where that costs nothing.

    It costs nothing if known smells end sharply, and each class, playing the stranger, still lies
    beyond the wider limit. Far beyond leaves room for drift too.
    """
    known = _measured(distances)
    usual, tight, end = np.maximum(
        np.quantile(known, [0.5, 1 - rejected, 0.995]), _LEAST_LIMIT
    ).tolist()
    tight, smells = min(tight, MOST_MEDIANS * usual), len(seen.cycles.smells)
    wide = min(1.15 * end, MOST_WIDENING * tight)
    # Copies stray farther than the next recording will, so only recordings ask for more room.
    recorded = _measured(distances[: len(seen.cycles.recorded.classes)])
    few = len(recorded) <= FEW_CYCLES
    # With two cycles of a class, one held out leaves no spread to measure its distance by.
    if few and len(recorded) > 2 * smells:
        return max(tight, _tolerance_limit(recorded, rejected))
    if end > wide or smells < 2 or few or isinstance(seen.cycles, WithCopies):
        return tight
    nearest = seen.nearest_stranger()
    if nearest < wide:
        return tight
    # Two smells far apart say little about how near a third may come.
    return max(wide, min(nearest / 2, MOST_ROOM * wide)) if smells > 2 else wide


def _gate(seen: _Seen, limits: Floats, told_apart: bool) -> Gate:
    cycles, X, strengths = seen.cycles, seen.X, seen.strengths
    regions, origin = seen.regions(~cycles.is_air), X[~cycles.is_air].mean(axis=0)
    reach = np.abs((X[~cycles.is_air] - origin) @ regions.axes).max(axis=0) + 1e-9
    steps = np.minimum(_REACH / reach, _STEPS_PER_DEVIATION)
    # Integer weights cap how much an axis can magnify its inputs.
    steps = np.minimum(steps, 1000 / np.abs(regions.axes).sum(axis=0))
    unread = (0, cycles.responses.shape[1] * seen.bins - X.shape[1])
    rows = np.pad((regions.axes * steps).T, ((0, 0), unread))
    axes = quantize(rows, np.pad(origin, unread), (INPUT_TOP + 1) // 2)

    # The lines are fitted again after rounding, which cancels most of its error.
    points = project(axes, np.pad(X, ((0, 0), unread)).astype(int), INPUT_TOP).astype(float)
    lines = Lines.through(points, strengths, cycles.classes, seen.design.leaning)
    weights = np.r_[regions.weights / steps, regions.strength_weight] / limits[:, None]
    for air in np.unique(cycles.classes[cycles.is_air]):
        # It reaches halfway to the smells, and at least as far as nine in ten of its own cycles.
        rises = np.abs(strengths - lines.strengths[air])
        own = np.quantile(rises[cycles.classes == air], 0.9)
        weights[air] = 0
        weights[air, -1] = 1 / max(own, np.quantile(rises[~cycles.is_air], FAINT_QUANTILE) / 2, 1)
    sizes = np.abs(cycles.changes[:, :, : seen.bins]).sum(axis=(1, 2))
    return Gate(
        axes=axes,
        centres=_integers(np.c_[lines.centres, lines.strengths], 0, INPUT_TOP),
        weights=_integers(weights * (100 << WEIGHT_BITS), 0, MAX_WEIGHT),
        slopes=_integers(lines.slopes * 2**SLOPE_BITS, -MAX_SLOPE, MAX_SLOPE),
        weakest=_weakest(cycles, strengths) if told_apart else None,
        faintest=0 if cycles.is_air.any() else int(np.quantile(sizes, FAINT_QUANTILE) / 2),
    )


def _weakest(cycles: Cycles, strengths: Floats) -> list[int] | None:
    """Below these, a class's line is a rival to the one that the forest names."""
    if cycles.traces.spec.steady:  # Its strength is mostly the day's, so a line predicts little.
        return None
    of_smells = np.where(cycles.is_air, 0, strengths)
    return [int(of_smells[cycles.classes == label].min()) for label in np.unique(cycles.classes)]


def _integers(table: Floats, least: int, most: int) -> list[list[int]]:
    return np.rint(table).clip(least, most).astype(int).tolist()


def choose_curve(cycles: Cycles, design: Design) -> Curve:
    usual = float(np.median(np.abs(cycles.changes[~cycles.is_air])))
    if cycles.traces.spec.steady:  # Its reference is only a guess at clean air, so no ratio holds.
        return asinh_curve(max(STEADY_KNEE * usual, _LEAST_KNEE))
    share = FEW_KNEE if (~cycles.recorded.is_air).sum() <= FEW_CYCLES else design.knee_share
    return asinh_curve(max(share * usual, _LEAST_KNEE))


def _jittered(cycles: Cycles, jitter_s: float) -> Responses:
    """A few days in a lab are steadier than any unit stays: gains drift, and gas comes late."""
    random, spec = np.random.default_rng(0), cycles.traces.spec
    changes = cycles.responses - float(ZERO)
    changes *= random.normal(1, GAIN_JITTER, (*changes.shape[:2], 1))
    if spec.bins > 1:
        middles = np.subtract(spec.bin_ends, np.divide(spec.bin_ticks, 2))
        jitter_ticks = max(ONSET_JITTER * spec.bin_ends[-1], jitter_s * spec.rate_hz)
        early_ticks = random.normal(0, jitter_ticks, (len(changes), 1, 1))
        changes[:, :, 1:] += early_ticks * np.gradient(changes[:, :, 1:], middles, axis=2)
    return np.rint(changes + ZERO).clip(0, TOP).astype(np.int32)


def fit_novelty(
    model: Model, cycles: Cycles, votes: Integers | None, design: Design, jitter_s: float
) -> tuple[Novelty, Leeway]:
    """`votes` is cycles x classes, from forests that had not seen the cycle; zeros if none."""
    curve, gates = choose_curve(cycles, design), []
    named, doubts = cycles.classes, np.ones(len(cycles.classes))
    by_votes = design.by_votes and votes is not None
    if votes is not None:
        voted = votes.any(axis=1)
        named = np.where(voted, votes.argmax(axis=1), named)
        doubts[voted] += by_votes * (1 - votes[voted].max(axis=1) / votes[voted].sum(axis=1))
    told_apart = bool((named == cycles.classes).mean() >= TOLD_APART)
    responses = _jittered(cycles, jitter_s)
    for stage in model.stages:
        seen, last = _Seen(cycles, responses, curve, stage.bins, design), stage is model.stages[-1]
        known = seen.held_out(cycles.classes, seen.responses)
        if last:
            as_named = seen.held_out(named, seen.responses)
            known = np.where(np.isnan(as_named), known, as_named) * doubts
        widths = _widths(cycles, known)
        known = known / widths[cycles.classes]
        limit = _limit(seen, known, REJECTED if last else REJECTED_EARLY)
        known = _measured(known)
        if last:
            limit = max(limit, LEAST_MEDIANS * float(np.median(known)))
        gates.append(_gate(seen, limit * widths, told_apart))
    usual_pct = int(np.clip(100 * np.minimum(known / limit, 1.5).mean(), 1, 90))
    novelty = Novelty(
        curve=curve, gates=tuple(gates), by_votes=by_votes or None, usual_pct=usual_pct
    )
    return novelty, seen.leeway_pct

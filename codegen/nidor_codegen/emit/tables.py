"""A model in the firmware's named tables. The host judges with them, and emitters render them."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from nidor_codegen.emit.forest import table_words
from nidor_codegen.model import Model
from nidor_codegen.model.projection import Row
from nidor_codegen.model.sections import Estimator, Gate, Map, Mixtures
from nidor_codegen.model.stage import Discriminant, Stage, bin_shares, steps_and_run, view_width
from nidor_codegen.model.timing import Onset, TraceSpec
from nidor_codegen.model.trees import Forest
from nidor_fw import tables
from nidor_fw.discriminant import MOVEMENT
from nidor_fw.onset import EITHER, PARTS
from nidor_fw.projection import BIAS_LOW_BITS, SIGN_OFFSET
from nidor_fw.tables import Words
from nidor_fw.votes import walk


@dataclass(frozen=True)
class Voter:
    """A stage's `vote`. It walks a table; an emitter may write the forest out as code instead."""

    forest: Forest
    feature_names: Sequence[str]

    @cached_property
    def nodes(self) -> Words:
        return array("H", table_words(self.forest))

    def __call__(self, features: Words, votes: Words) -> None:
        walk(self.nodes, features, votes)


def _words(runs: Iterable[Iterable[int]]) -> Words:
    return array("H", chain(*runs))


def _signed(numbers: Iterable[int]) -> list[int]:
    return [number + SIGN_OFFSET for number in numbers]


def row_words(rows: Iterable[Row]) -> Words:
    words = array("H")
    for row in rows:
        high, low = divmod(row.bias, 1 << BIAS_LOW_BITS)
        words.extend([high + SIGN_OFFSET, low, row.shift, *_signed(row.weights)])
    return words


def _discriminant(discriminant: Discriminant, bins: int) -> tables.Discriminant:
    first, views = 0, []
    for view in discriminant.views:
        steps, run = steps_and_run(view, discriminant.sensors, bins)
        source = MOVEMENT if view == "movement" else int(steps)
        end = first + discriminant.sensors * view_width(view, bins)
        views.append(tables.View(first=first, end=end, source=source, run=run))
        first = end
    prototypes = _words(
        (p.label, p.scale, *p.centre, *_signed(chain(*p.stretches)))
        for p in discriminant.prototypes
    )
    return tables.Discriminant(
        views=tuple(views),
        scales=_words(zip(_signed(discriminant.centres), discriminant.spreads, strict=True)),
        rows=row_words(discriminant.axes),
        axes=len(discriminant.axes),
        prototypes=prototypes,
        prototype_words=len(prototypes),
        stretches=discriminant.stretches,
        classes=discriminant.classes,
    )


def _gate(gate: Gate, bins: int, trees: int) -> tables.Gate:
    axes, lines = len(gate.axes), array("H")
    for index, (centres, weights) in enumerate(zip(gate.centres, gate.weights, strict=True)):
        lines.extend((centres[axes], weights[axes]) if gate.slopes else (0, 0))
        lines.append(gate.weakest[index] if gate.weakest else 0)
        slopes = _signed(gate.slopes[index] if gate.slopes else [0] * axes)
        lines.extend(chain(*zip(centres[:axes], slopes, weights[:axes], strict=True)))
    return tables.Gate(
        bins=bins,
        inputs=len(gate.axes[0].weights),
        rows=row_words(gate.axes),
        axes=axes,
        lines=lines,
        trees=trees,
        faintest=gate.faintest,
    )


def _gates(model: Model) -> list[tables.Gate | None]:
    novelty = model.novelty
    if not novelty:
        return [None] * len(model.stages)
    by_votes = novelty.by_votes and model.version > 1
    trees = (len(stage.forest.trees) if by_votes else 0 for stage in model.stages)
    return list(map(_gate, novelty.gates, (stage.bins for stage in model.stages), trees))


def stage_table(
    stage: Stage, spec: TraceSpec, feature_names: Sequence[str], gate: tables.Gate | None = None
) -> tables.Stage:
    discriminant = stage.discriminant
    return tables.Stage(
        bins=stage.bins,
        shares=array("H", bin_shares(spec, stage.bins)),
        described=len(discriminant.centres) if discriminant else 0,
        discriminant=_discriminant(discriminant, stage.bins) if discriminant else None,
        vote=Voter(stage.forest, feature_names),
        early_votes=stage.early_votes,
        odds=array("H", stage.odds or range(len(stage.forest.trees) + 1)),
        gate=gate,
    )


def _estimator(estimator: Estimator) -> tables.Estimator:
    return tables.Estimator(
        peers=array("H", estimator.peers),
        width=len(estimator.peers),
        rows=row_words(estimator.rows),
        slots=len(estimator.rows),
        shifts=_words(estimator.shifts or ()),
        guesses=len(estimator.shifts or ()),
        slack=estimator.slack,
        leeway_pct=estimator.leeway_pct or 100,
    )


def _som(som: Map) -> tables.Som:
    return tables.Som(
        rows=row_words(som.inputs),
        width=som.width,
        codebook=_words(som.codebook),
        cells=len(som.codebook),
        limit=som.limit or 0,
        air_types=som.air_types,
        cell_types=bytes(som.unit_types),
    )


def _mixtures(mixtures: Mixtures) -> tables.Mixtures:
    return tables.Mixtures(
        rows=row_words(mixtures.inputs),
        width=len(mixtures.inputs),
        codebook=_words(mixtures.codebook),
        points=len(mixtures.codebook),
        alone=_words(mixtures.alone or ()),
        alone_points=len(mixtures.alone or ()),
        limit=mixtures.limit,
        blends=bytes(chain(*mixtures.blends)),
    )


def onset_table(onset: Onset, spec: TraceSpec) -> tables.Onset:
    return tables.Onset(
        ways=bytes(EITHER + way for way in onset.ways),
        rise=onset.rise,
        again_pct=onset.again_pct,
        kept_pct=onset.kept_pct,
        lag=round(PARTS * onset.lag_ms / spec.step_ms),
        spare=round(PARTS * onset.spare_ms / spec.step_ms),
    )


def compensation_of(model: Model) -> tables.Compensation | None:
    """None too if every gain would be 1."""
    climate = model.compensation
    if not climate or not any(climate.per_degree + climate.per_gram):
        return None
    return tables.Compensation(**climate.model_dump())


def tables_of(model: Model) -> tables.Tables:
    spec, health, novelty, targets = model.trace, model.health, model.novelty, model.targets
    limits = health.limits if health else ()
    names = [stage.feature_names(model.sensors, spec) for stage in model.stages]
    regressors = max((len(target.rows) for target in targets), default=0)
    ranges = [target.ranges or () for target in targets]
    return tables.Tables(
        HASH=model.hash,
        VERSION=model.version,
        SENSORS=model.sensors,
        CLASSES=model.labels,
        SIGNAL=spec.signal,
        PEDESTAL=spec.pedestal,
        PERIOD_US=spec.period_us,
        BASELINE_TICKS=spec.baseline_ticks,
        REFERENCE=array("H", model.reference or ()),
        BIN_ENDS=spec.bin_ends,
        PURGE_S=spec.purge_s,
        ONSET=onset_table(model.onset, spec) if model.onset else None,
        COMPENSATION=compensation_of(model),
        LIMITS=_words((*s.baseline, *s.exposure, *s.rest, s.quiet) for s in limits),
        LEASHES=array("H", (health.leashes or ()) if health else ()),
        SCATTERS=tuple(s.shape[0] for s in limits if s.shape),
        LAGS=tuple(s.shape[1] for s in limits if s.shape),
        FAINTEST_EXTREMES=health.faintest_extremes if health else 0,
        ESTIMATORS=tuple(map(_estimator, health.estimators)) if health else (),
        CURVE=array("H", novelty.curve if novelty else ()),
        LEAST_VOTES=(novelty.least_votes or 0) if novelty else 0,
        USUAL_NOVELTY=novelty.usual_pct if novelty else 0,
        MAP=_som(model.map) if model.map else None,
        MAP_OF_LEVELS=model.map is not None and model.map.source == "levels",
        TARGETS=tuple(target.name for target in targets),
        TARGET_SCALES=tuple((target.low, target.high, target.by_ratio) for target in targets),
        REGRESSORS=tuple(
            row_words(target.rows[n % len(target.rows)] for target in targets)
            for n in range(regressors)
        ),
        RANGES=tuple(map(_words, zip(*ranges, strict=True))) if all(ranges) else (),
        MIXTURES=_mixtures(model.mixtures) if model.mixtures else None,
        STAGES=tuple(
            stage_table(stage, spec, features, gate)
            for stage, features, gate in zip(model.stages, names, _gates(model), strict=True)
        ),
        FEATURES=len(names[-1]) if names else 0,
        FEATURE_ROOM=max(map(len, names), default=0),
    )

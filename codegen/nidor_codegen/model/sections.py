"""The optional sections of a model, beside its classifier."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from nidor_codegen.model.projection import Projection, require_width
from nidor_codegen.model.schema import Checked, Feature, Level, Name, require
from nidor_fw.conditioner import MAX_PEERS
from nidor_fw.health import LIMIT_MARGIN
from nidor_fw.novelty import KNOTS, MAX_WEIGHT
from nidor_fw.responses import ZERO
from nidor_fw.som import INPUT_TOP, MAX_INPUTS

MAX_CELLS = 4096
MAX_GUESSES = 8
MAX_SLOPE = 32767
Point = Annotated[
    tuple[Annotated[int, Field(ge=0, le=INPUT_TOP)], ...],
    Field(min_length=1, max_length=MAX_INPUTS),
]


class Map(Checked):
    """A quantized self-organizing map on a hexagonal grid, row by row."""

    # "axes": the first axes of novelty, as they are. "responses": rows over the cycle's responses.
    # "levels": rows over each sensor's level, halved to 15 bits.
    source: Literal["axes", "responses", "levels"]
    inputs: Projection = Field((), max_length=MAX_INPUTS)
    shape: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=1)]]
    codebook: tuple[Point, ...] = Field(max_length=MAX_CELLS)
    air_types: tuple[Name, ...] = Field((), max_length=200)
    unit_types: tuple[int, ...] = ()  # For each cell, an index into air_types.
    limit: int | None = Field(None, ge=1, le=1 << 15)  # Air farther than this has no type.

    @model_validator(mode="after")
    def _check(self) -> Self:
        cells = self.shape[0] * self.shape[1]
        require(len(self.codebook) == cells, "the codebook must have a row for each cell")
        require({len(row) for row in self.codebook} == {self.width}, "the codebook is ragged")
        require(len(self.inputs) == (self.source != "axes") * self.width, "wrong number of inputs")
        require(len(self.unit_types) == (cells if self.air_types else 0), "a cell has no air type")
        require(set(self.unit_types) <= set(range(len(self.air_types))), "no such air type")
        return self

    @property
    def width(self) -> int:
        return len(self.codebook[0])


class Compensation(Checked):
    """How each sensor's response grows with temperature and absolute humidity."""

    temperature_cc: int = Field(ge=-4000, le=8500)  # The reference, in hundredths of a degree.
    humidity_cg_m3: int = Field(ge=0, le=36_000)
    # Parts in 65536 of gain for each degree, and for each gram a cubic metre.
    per_degree: tuple[Annotated[int, Field(gt=-8192, lt=8192)], ...]
    per_gram: tuple[Annotated[int, Field(gt=-8192, lt=8192)], ...]


class Limits(Checked):
    """The levels of a sound sensor. Each pair is a lowest and a highest."""

    baseline: tuple[Level, Level]
    exposure: tuple[Level, Level]
    rest: tuple[Level, Level]  # Where it has read one value only. Reversed if it never has.
    quiet: Level  # A smaller swing is suspect.
    shape: tuple[Level, Level] | None = None  # The most scatter and lag of nidor_fw.shape.

    @property
    def trained(self) -> tuple[int, int]:
        """The lowest and the highest level of the training data."""
        lows, highs = zip(self.baseline, self.exposure, strict=True)
        return min(lows) + LIMIT_MARGIN, max(highs) - LIMIT_MARGIN


class Estimator(Checked):
    """One sensor's responses from those of its peers."""

    peers: tuple[Level, ...] = Field(min_length=1, max_length=MAX_PEERS)  # Indices of responses.
    rows: Projection
    # How far the sensor lies from that estimate in each class, or set of like classes, plus 16384.
    shifts: Annotated[tuple[tuple[Feature, ...], ...], Field(max_length=MAX_GUESSES)] | None = None
    slack: Feature  # How far it may overstate the sensor's swing.
    leeway_pct: int | None = Field(
        None, ge=100, le=1000
    )  # The limit for unknown while it stands in.


class Health(Checked):
    limits: tuple[Limits, ...]
    estimators: tuple[Estimator, ...] = ()
    # In a steady model, how far the others' mean level may range while each sensor keeps one value.
    leashes: Annotated[tuple[Level, ...], Field(min_length=2)] | None = None
    faintest_extremes: int = Field(ge=0, lt=1 << 29)  # A smaller sum of extremes is clean air.

    def require_fit(self, sensors: int, slots: int) -> None:
        require(len(self.limits) == sensors, "health must have limits for each sensor")
        require(len({s.shape is None for s in self.limits}) < 2, "a sensor has no limits of shape")
        require(not self.leashes or len(self.leashes) == sensors, "a sensor has no leash")
        if not self.estimators:
            require(not any(limits.quiet for limits in self.limits), "quiet needs estimators")
            return
        require(len(self.estimators) == sensors, "health must have an estimator for each sensor")
        for estimator in self.estimators:
            require(max(estimator.peers) < sensors * slots, "an estimator's peer does not exist")
            sizes = {len(each) for each in (estimator.rows, *(estimator.shifts or ()))}
            require(sizes == {slots}, "an estimator must give each response")
            require_width(estimator.rows, len(estimator.peers), "an estimator")


class Gate(Checked):
    """Where the trained smells lie, after one stage's bins."""

    axes: Projection = Field(min_length=1, max_length=MAX_INPUTS)  # Over compressed bins.
    # For each class, a number for each axis. If there are slopes, one for strength follows.
    centres: tuple[Point, ...]
    weights: tuple[tuple[Annotated[int, Field(ge=0, le=MAX_WEIGHT)], ...], ...]
    # How each centre moves with strength. Version 1 has none.
    slopes: tuple[tuple[Annotated[int, Field(ge=-MAX_SLOPE, le=MAX_SLOPE)], ...], ...] | None = None
    weakest: tuple[Level, ...] | None = None  # The least strength at which each class was trained.
    faintest: int = Field(ge=0, lt=1 << 29)  # A smaller sum of bins is clean air.

    def require_fit(self, inputs: int, classes: int) -> None:
        require_width(self.axes, inputs, "an axis of novelty")
        axes, sloped = len(self.axes), self.slopes is not None
        tables = [(self.centres, axes + sloped), (self.weights, axes + sloped)]
        for table, width in tables if self.slopes is None else [*tables, (self.slopes, axes)]:
            widths = [len(row) for row in table]
            require(widths == [width] * classes, "a gate must cover each class and axis")
        require(self.weakest is None or len(self.weakest) == classes, "a class has no weakest")


class Novelty(Checked):
    curve: tuple[Annotated[int, Field(ge=0, lt=ZERO)], ...] = Field(
        min_length=KNOTS, max_length=KNOTS
    )
    gates: tuple[Gate, ...]  # One for each stage.
    least_votes: Level | None = None  # A leader with fewer is unknown.
    by_votes: Literal[True] | None = None  # The votes for other classes add to the distance.
    usual_pct: int = Field(ge=1, le=99)  # The mean novelty of held-out groups, where drift starts.


class Range(NamedTuple):
    """Where a class's estimates hold. The first four are codes."""

    lowest: Feature
    highest: Feature
    at_most: Feature  # The bound that is given in place of a lower estimate.
    at_least: Feature  # Likewise of a higher one.
    weakest: Feature  # Strengths, as novelty measures them.
    strongest: Feature


class Target(Checked):
    """An amount to estimate. Its 15-bit code runs from `low` to `high`, by steps or by ratio."""

    name: Name
    low: float = Field(ge=-1e30)
    high: float = Field(le=1e30)
    by_ratio: bool
    rows: Projection  # Over compressed bins: one for each class, or one for all.
    ranges: tuple[Range, ...] | None = None  # One for each class. Version 1 has none.

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.low <= self.high, "a target's range is reversed")
        from_nothing = self.low == 0
        require(
            not self.by_ratio or from_nothing or self.low >= 1e-30,
            "a target spaced by ratio must not be negative",
        )
        return self


class Mixtures(Checked):
    """How blends of two classes would look, for a smell that is none of them alone."""

    # Over the responses. In version 1, over compressed bins.
    inputs: Projection = Field(min_length=1, max_length=MAX_INPUTS)
    codebook: tuple[Point, ...] = Field(min_length=1, max_length=MAX_CELLS)
    blends: tuple[tuple[Level, Level, Annotated[int, Field(ge=0, le=100)]], ...]  # A, B, % of A.
    # Each class at many strengths. In version 1 they are among the blends.
    alone: Annotated[tuple[Point, ...], Field(max_length=MAX_CELLS)] | None = None
    limit: int = Field(ge=1, lt=1 << 15)  # A smell farther than this from every blend is none.

    def require_fit(self, inputs: int, classes: int) -> None:
        require_width(self.inputs, inputs, "an input of mixtures")
        widths = [len(row) for row in self.codebook]
        require(widths == [len(self.inputs)] * len(self.blends), "each blend needs a point")
        require(all(len(row) == widths[0] for row in self.alone or ()), "a point has a wrong size")
        require(max(max(blend[:2]) for blend in self.blends) < classes, "no such class in a blend")

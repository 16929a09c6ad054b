"""A model as the firmware reads it. Codegen fills these tables, and renders them for a board.

A board never loads this module. There `Tables` is the module `nidor_model`, each other table is a
plain tuple, and the build turns `stage.bins` into an index. So that it can, firmware reads a
table through a variable with the table's name in lower case.
"""

from array import array
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

# 16-bit words. They are bytes to a native firmware, so only viper code may index or count them.
# Only LIMITS is an array there too.
if TYPE_CHECKING:
    Words: TypeAlias = array[int]
else:
    Words = array
Rows: TypeAlias = Words  # For nidor_fw.projection.


class View(NamedTuple):
    """One way of describing the bins."""

    first: int  # It fills the features from `first` up to `end`.
    end: int
    source: int  # 0 for the bins, 1 for each one's step from the one before, or MOVEMENT.
    run: int  # So many values are divided by their mean size; 0 for none.


class Discriminant(NamedTuple):
    views: tuple[View, ...]
    scales: Words  # A centre and a spread for each described bin.
    rows: Rows  # From the described bins to the axes.
    axes: int
    prototypes: Words
    prototype_words: int
    stretches: int  # Of each prototype.
    classes: int


class Gate(NamedTuple):
    """Where the trained smells lie."""

    bins: int
    inputs: int  # Those bins of every sensor.
    rows: Rows  # From the compressed bins to the axes.
    axes: int
    lines: Words  # For nidor_fw.novelty.strangeness.
    trees: int  # Each that votes for another class adds its share to the distance. 0 for none.
    faintest: int  # A smaller sum of bins is clean air.


class Stage(NamedTuple):
    bins: int
    shares: Words  # Each bin's share of the time so far, and of the whole exposure.
    described: int  # How many features the views fill.
    discriminant: Discriminant | None
    vote: Callable[[Words, Words], None]  # From features, it adds each tree's vote to its class.
    early_votes: int  # What the leader needs for an early verdict.
    odds: Words  # A class's odds for each count of votes.
    gate: Gate | None


class Compensation(NamedTuple):
    """The reference climate, and how each sensor's gain grows away from it."""

    temperature_cc: int
    humidity_cg_m3: int
    per_degree: tuple[int, ...]
    per_gram: tuple[int, ...]


class Estimator(NamedTuple):
    """One sensor's responses from those of its peers."""

    peers: Words  # Indices of responses.
    width: int  # How many there are.
    rows: Rows
    slots: int
    shifts: Words  # What each guess adds to the rows' estimate.
    guesses: int
    slack: int  # How far it may overstate the sensor's swing.
    leeway_pct: int  # The limit for unknown while it stands in.


class Som(NamedTuple):
    rows: Rows  # Empty if the map lies on the axes of the last gate.
    width: int
    codebook: Words
    cells: int
    limit: int  # Air farther than this from every cell has no type; 0 for no limit.
    air_types: tuple[str, ...]
    cell_types: bytes  # For each cell, an index into air_types.


class Mixtures(NamedTuple):
    rows: Rows  # From the responses to a point; in version 1, from the compressed bins.
    width: int
    codebook: Words  # A point for each blend.
    points: int
    alone: Words  # A point for each class at many strengths.
    alone_points: int
    limit: int  # A smell farther than this from every point is no blend.
    blends: bytes  # For each point two classes, and the percent of the first.


class Onset(NamedTuple):
    """How a unit with no valve finds smells. Times are in the parts of nidor_fw.onset."""

    ways: bytes  # For each sensor that counts: DOWN, EITHER or UP.
    rise: int  # A smaller turn of the height is no smell.
    again_pct: int  # Nor is one below this share of the smell that is there already.
    kept_pct: int  # A smell that falls below this share of its peak has left.
    lag: int  # From the foot of the rise to the start of the exposure.
    spare: int  # The end of the exposure is not read, since the smell may be over by then.


class Tables(NamedTuple):
    HASH: str
    VERSION: int  # Of the model's format. A model keeps the verdicts of its version.
    SENSORS: tuple[str, ...]
    CLASSES: tuple[str, ...]  # Or the air types, in a model with no stages.
    SIGNAL: str
    PEDESTAL: int
    PERIOD_US: int
    BASELINE_TICKS: int  # 0 in a steady model.
    REFERENCE: Words  # For each sensor, the level that a steady model takes as its baseline.
    BIN_ENDS: tuple[int, ...]
    PURGE_S: int
    ONSET: Onset | None
    COMPENSATION: Compensation | None
    LIMITS: Words  # For each sensor, those of nidor_fw.health. Empty if sensors are not checked.
    LEASHES: Words  # For each sensor of a steady model, that of nidor_fw.stillness.
    SCATTERS: tuple[int, ...]  # With LAGS, each sensor's limits for nidor_fw.shape; or none.
    LAGS: tuple[int, ...]
    FAINTEST_EXTREMES: int  # A smaller sum of extremes is clean air.
    ESTIMATORS: tuple[Estimator, ...]
    CURVE: Words  # The knots that compress responses.
    LEAST_VOTES: int  # A leader with fewer is unknown.
    USUAL_NOVELTY: int  # In percent. Drift starts there.
    MAP: Som | None
    MAP_OF_LEVELS: bool
    TARGETS: tuple[str, ...]
    TARGET_SCALES: tuple[tuple[float, float, bool], ...]  # For nidor_fw.verdict.amount.
    REGRESSORS: tuple[Rows, ...]  # A row for each target; for each class, or once for all.
    RANGES: tuple[Words, ...]  # For each class, the table of nidor_fw.novelty.bound; or none.
    MIXTURES: Mixtures | None
    STAGES: tuple[Stage, ...]  # By bins filled. The last sees the whole exposure.
    FEATURES: int  # Of the last stage.
    FEATURE_ROOM: int  # Of the stage that has most.

"""The definition of a model's trace: which signal, how often, and in which bins."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, model_validator

from nidor_codegen.model.schema import Checked, Name, require
from nidor_fw.onset import MOST_LAG_STEPS, MOST_SENSORS, step_ticks
from nidor_fw.trace import MAX_BINS, MAX_WINDOW_TICKS

Signal = Literal["conductance", "voltage", "count"]
MAX_PERIOD_US = 60_000_000  # Well inside the 9 minutes that ticks_diff can span.


class TraceSpec(Checked):
    signal: Signal
    pedestal: int = Field(0, ge=0, lt=1 << 29)  # Added before the log, in the signal's own unit.
    period_us: int = Field(ge=1000, le=MAX_PERIOD_US)
    baseline_ticks: int = Field(ge=0, le=MAX_WINDOW_TICKS)  # 0 in a steady model.
    bin_ends: tuple[int, ...] = Field(min_length=1, max_length=MAX_BINS)  # Ticks from the onset.
    purge_s: int = Field(ge=0, le=86_400)

    @model_validator(mode="after")
    def _check(self) -> Self:
        fits = all(0 < ticks <= MAX_WINDOW_TICKS for ticks in self.bin_ticks)
        require(fits, f"each bin must hold 1 to {MAX_WINDOW_TICKS} ticks")
        require(self.signal != "conductance" or not self.pedestal, "conductance has no pedestal")
        require(self.baseline_ticks or len(set(self.bin_ticks)) == 1, "steady bins must be equal")
        return self

    @property
    def steady(self) -> bool:
        """Whether the bins are a window that slides over the air, with no baseline before it."""
        return not self.baseline_ticks

    @property
    def bins(self) -> int:
        return len(self.bin_ends)

    @property
    def bin_ticks(self) -> tuple[int, ...]:
        return tuple(end - start for start, end in pairwise((0, *self.bin_ends)))

    @property
    def rate_hz(self) -> float:
        return 1e6 / self.period_us

    @property
    def baseline_s(self) -> float:
        return self.baseline_ticks * self.period_us / 1e6

    @property
    def exposure_s(self) -> float:
        return self.seconds(self.bins)

    @property
    def step_ticks(self) -> int:
        """How many ticks a unit with no valve takes the mean of."""
        return step_ticks(self.bin_ends[-1], self.period_us)

    @property
    def step_ms(self) -> float:
        return self.step_ticks * self.period_us / 1000

    def seconds(self, bins: int) -> float:
        """Time from the onset to the end of the first `bins` bins."""
        return self.bin_ends[bins - 1] * self.period_us / 1e6


class Onset(Checked):
    """How a unit with no valve finds smells. nidor_fw.tables.Onset describes each field."""

    ways: tuple[Literal[-1, 0, 1], ...] = Field(min_length=1, max_length=MOST_SENSORS)
    rise: int = Field(ge=1, le=0xFFFF)
    again_pct: int = Field(ge=0, le=1000)
    kept_pct: int = Field(ge=-1000, le=100)
    lag_ms: int
    spare_ms: int = Field(ge=0)
    # No board reads these: the classes that are no smell, and the share of the others' training
    # recordings that were found within a tenth of an exposure of their mark.
    clean: tuple[Name, ...] = ()
    on_time_pct: int = Field(100, ge=0, le=100)
    one_strength: Literal[True] | None = None  # It knows each smell only as strong as recorded.

    def require_fit(self, sensors: int, spec: TraceSpec) -> None:
        require(not spec.steady, "a steady model has no onset")
        require(len(self.ways) <= sensors, "the onset counts too many sensors")
        require(abs(self.lag_ms) <= MOST_LAG_STEPS * spec.step_ms, "the onset's lag is too long")
        require(self.spare_ms <= 500 * spec.exposure_s, "the onset spares over half the exposure")

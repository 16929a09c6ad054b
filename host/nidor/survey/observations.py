"""What a survey studies: readings in time order, from one site or several."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nidor.core.errors import NidorError
from nidor.data.series import period_ends_s, usual_step_s

HOUR_S = 3600
DAY_S = 86_400
_PAUSE_STEPS, _MOST_PAUSES = 20, 30


@dataclass(frozen=True)
class Site:
    name: str
    rows: slice = field(hash=False)


@dataclass(frozen=True)
class ClockFault:
    """Rows with stray dates, which are left out; or times that the clock gave more than once."""

    site: str
    kind: Literal["stray", "jump", "repeated"]
    start_s: float
    end_s: float  # A jump went from here back to the start.
    rows: int


@dataclass
class Observations:
    """Rows are grouped by site, and in time order within each."""

    variables: tuple[str, ...]
    values: np.ndarray  # Rows x variables, with NaN where one is missing.
    seconds: np.ndarray  # Since 1970 by the site's own clock if dated, and else since any start.
    sites: tuple[Site, ...]
    dated: bool = True
    # Measured alongside, and kept out of the map. Wind and position have the names in `roles`.
    context: dict[str, np.ndarray] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    simulated: bool = False
    # Times are shown in this zone. `seconds` keep one offset, so summer time cannot fold them.
    zone: tzinfo | None = field(default=None, kw_only=True)
    row_s: float | None = field(default=None, kw_only=True)  # How long a row lasts, if not a step.
    utc_offset_s: float | None = None  # Of the site's clock, if it is known.
    clock_faults: list[ClockFault] = field(default_factory=list)
    # By site, times that have no row though the instrument was at work.
    busy_s: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.seconds)

    @cached_property
    def present(self) -> np.ndarray:
        """Which rows hold at least one value."""
        return ~np.isnan(self.values).all(axis=1)

    @cached_property
    def span_s(self) -> float:
        return float(np.ptp(self.seconds))

    @property
    def period_text(self) -> str:
        first, last = self.stamp(self.seconds.min()), self.stamp(self.seconds.max())
        return f"from {first} to {last}" + (f" ({self.zone_name})" if self.zone_name else "")

    @property
    def zone_name(self) -> str | None:
        if self.zone or self.utc_offset_s is None:
            return str(self.zone) if self.zone else None
        return str(timezone(timedelta(seconds=self.utc_offset_s)))

    def wall_s(self, seconds: ArrayLike) -> np.ndarray:
        """Times as the clocks of the zone show them."""
        seconds = np.asarray(seconds, np.float64)
        if self.zone is None or self.utc_offset_s is None:
            return seconds
        utc_s = seconds - self.utc_offset_s
        return utc_s + zone_offsets_s(self.zone, utc_s)

    def from_wall_s(self, wall_s: ArrayLike) -> np.ndarray:
        """The inverse of `wall_s`. Of an hour that comes twice, it gives one."""
        wall_s = np.asarray(wall_s, np.float64)
        near_s = 2 * wall_s - self.wall_s(wall_s)
        return near_s + wall_s - self.wall_s(near_s)

    def ends_s(self, site: Site) -> np.ndarray:
        """When the period of each of a site's rows ends."""
        return period_ends_s(self.seconds[site.rows], self.row_s or self.steps_s[site.name])

    @cached_property
    def steps_s(self) -> dict[str, float]:
        """The usual time between rows at each site."""
        return {site.name: usual_step_s(self.seconds[site.rows]) for site in self.sites}

    @cached_property
    def campaigns_s(self) -> np.ndarray:
        """The start and end of each stretch of work, parted by pauses that would dwarf them."""
        parts = []
        for site in self.sites:
            seconds, step_s = self.seconds[site.rows], self.steps_s[site.name]
            last = np.flatnonzero(np.diff(seconds) > max(_PAUSE_STEPS * step_s, self.span_s / 1000))
            parts.append([seconds[np.append(0, last + 1)], seconds[np.append(last, -1)] + step_s])
        starts_s, ends_s = np.sort(np.hstack(parts))
        pauses_s = starts_s[1:] - ends_s[:-1]  # Negative where sites overlap.
        longest = np.argsort(-pauses_s)[:_MOST_PAUSES]
        left_s = ends_s[-1] - starts_s[0] - pauses_s[longest].clip(0).cumsum()
        dwarfing = np.flatnonzero((pauses_s[longest] > left_s / 5) & (left_s < 0.6 * self.span_s))
        cuts = np.sort(longest[: dwarfing.max(initial=-1) + 1])
        return np.column_stack([starts_s[np.append(0, cuts + 1)], ends_s[np.append(cuts, -1)]])

    def site_of(self, rows: ArrayLike) -> np.ndarray:
        """The index of each row's site."""
        return np.searchsorted([site.rows.stop for site in self.sites], rows, side="right")

    def rows_between(self, site: Site, start_s: float, end_s: float) -> slice:
        seconds = self.seconds[site.rows]
        first, stop = np.searchsorted(seconds, start_s), np.searchsorted(seconds, end_s, "right")
        return slice(site.rows.start + int(first), site.rows.start + int(stop))

    def label(self, name: str) -> str:
        return f"{name} ({self.units[name]})" if self.units.get(name) else name

    def times(self, seconds: ArrayLike) -> Any:
        """Times for a table: dates, or else the seconds as they are."""
        seconds = self.wall_s(seconds)
        if not self.dated:
            return seconds
        if (seconds % 1 == 0).all():
            return seconds.astype("datetime64[s]")
        return np.rint(seconds * 1000).astype("datetime64[ms]")

    def json_time(self, seconds: float) -> str | float:
        return str(self.times(seconds)) if self.dated else float(seconds)

    def moment_s(self, text: str) -> float:
        """A time as a user types it: an ISO date on the site's clock, or elapsed hours."""
        try:
            if not self.dated:
                return float(text) * HOUR_S
            moment = datetime.fromisoformat(text.strip()).replace(tzinfo=None)
        except ValueError:
            example = "2025-05-24 or 2025-05-24T13:30" if self.dated else "12.5, in hours"
            raise NidorError(f"Cannot read the time {text}.", f"Write it as {example}.") from None
        return float(self.from_wall_s((moment - datetime(1970, 1, 1)).total_seconds()))

    def period_s(self, text: str) -> tuple[float, float]:
        """START/END, where either may be blank. An end with no time of day includes its day."""
        start, slash, end = (part.strip() for part in text.partition("/"))
        if not slash:
            start = end = text.strip()
        whole_day_s = DAY_S - 1e-3 if self.dated and len(end) <= len("2025-05-24") else 0
        return (
            self.moment_s(start) if start else -np.inf,
            self.moment_s(end) + whole_day_s if end else np.inf,
        )

    def stamp(self, seconds: float) -> str:
        """A time for a sentence."""
        if not self.dated:
            return f"hour {seconds / HOUR_S:.{1 if self.span_s > 10 * HOUR_S else 3}f}"
        unit = "m" if self.span_s > 3 * HOUR_S else "s"
        return str(self.times(seconds).astype(f"datetime64[{unit}]")).replace("T", " ")


def zone_offsets_s(zone: tzinfo, utc_s: np.ndarray) -> np.ndarray:
    """How far a zone is ahead of UTC at each time."""
    # Zones change on the quarter hour, and millions of rows share few of those.
    codes, quarters = pd.factorize(np.nan_to_num(utc_s).ravel() // 900)
    utc = pd.DatetimeIndex((900 * quarters).astype("datetime64[s]"))
    offsets = utc.tz_localize("UTC").tz_convert(zone).tz_localize(None) - utc
    return offsets.total_seconds().to_numpy()[codes].reshape(utc_s.shape)


def sample_of(chosen: np.ndarray, at_most: int) -> np.ndarray:
    """The rows that a mask chooses, in order, thinned at random but repeatably."""
    rows = np.flatnonzero(chosen)
    if len(rows) <= at_most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, at_most, replace=False, shuffle=False))


def runs_of(mask: np.ndarray) -> np.ndarray:
    """The start and stop of each run of True, as runs x 2."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def duration_text(seconds: float) -> str:
    if whole := {DAY_S: "day", HOUR_S: "hour", 60: "minute", 1: "second"}.get(int(seconds)):
        return f"1 {whole}"
    scales = ((2 * DAY_S, DAY_S, "days"), (2 * HOUR_S, HOUR_S, "hours"), (120, 60, "minutes"))
    for least_s, unit_s, unit in scales:
        if seconds >= least_s:
            return f"{seconds / unit_s:,.{int(seconds < 10 * unit_s)}f} {unit}".replace(".0 ", " ")
    return f"{seconds:.3g} seconds"

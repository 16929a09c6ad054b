"""Recordings in memory."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from nidor.data.columns import key_of

Unit = Literal["volts", "ohms", "counts"]
PHASES = ("baseline", "exposure", "recovery")
MUCH_SHORTER = 0.8  # Of the usual exposure.

# A table has no other place for this fact that survives a spreadsheet and is not read as a sensor.
SIMULATED_PREFIX = "simulated-"


@dataclass(frozen=True, eq=False)
class Recording:
    """One smell: rows before `onset` are baseline, and rows from `end` on are recovery.

    An onset of 0 means that no clean air was recorded.
    """

    name: str
    label: str | None
    group: str | None
    time_s: NDArray[np.float64]  # Rising, from any origin.
    values: NDArray[np.float32]  # Rows x sensors, finite, in the dataset's unit.
    onset: int
    end: int
    temperature_c: float | None = None
    humidity_pct: float | None = None
    targets: Mapping[str, float] = field(default_factory=dict)

    def with_baseline(self) -> "Recording":
        """Where no clean air was recorded, the first row stands in for it."""
        return self if self.onset or self.end < 2 else replace(self, onset=1)

    @property
    def baseline_s(self) -> float:
        return float(self.time_s[self.onset] - self.time_s[0])

    @cached_property
    def step_s(self) -> float:
        """The usual time between the rows of the exposure."""
        steps = np.diff(self.time_s[max(self.onset - 1, 0) : self.end])
        return float(np.median(steps)) if len(steps) else 0.0

    @property
    def exposure_s(self) -> float:
        """From the first row of the exposure to one reading past its last."""
        return float(self.time_s[self.end - 1] - self.time_s[self.onset]) + self.step_s


@dataclass(frozen=True, eq=False)
class Dataset:
    sensors: tuple[str, ...]
    unit: Unit
    recordings: Sequence[Recording]
    simulated: bool = False
    warnings: tuple[str, ...] = ()  # What the reader left out or repaired, for the user to see.

    @property
    def has_baselines(self) -> bool:
        """Whether at least half of the recordings start in clean air."""
        return 2 * sum(r.onset > 0 for r in self.recordings) >= len(self.recordings)

    def sensor_index(self, name: str) -> int | None:
        """The column of a sensor, however its name is capitalised or spaced."""
        if name in self.sensors:
            return self.sensors.index(name)
        keys = [key_of(sensor) for sensor in self.sensors]
        return keys.index(key_of(name)) if key_of(name) in keys else None


def unique_names(names: Iterable[str], taken: Iterable[str] = ()) -> Iterator[str]:
    """Each name, followed by ~2, ~3 and so on if it is in use."""
    in_use, uses = set(taken), Counter[str]()
    for name in names:
        unique = name
        while unique in in_use:
            uses[name] += 1
            unique = f"{name}~{uses[name] + 1}"
        in_use.add(unique)
        yield unique

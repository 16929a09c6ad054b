"""What a user can state about recordings where their files do not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from nidor.core.errors import NidorError, Option
from nidor.data.recording import Unit
from nidor.data.table import ReadOptions

if TYPE_CHECKING:
    from nidor.data.importer.runs import Run

# From a run, its readings and their unit, to when each exposure starts and ends.
Detector = Callable[["Run", Callable[[np.ndarray], np.ndarray], Unit], list[tuple[float, float]]]
LabelSource = Literal["column", "banner", "folder", "name", "none"]

_RIVALS = (
    ("rate_hz", "time_unit"),
    ("banner", "cycle_s"),
    ("pulses", "phases"),
    *(("stream", rival) for rival in ("pulses", "phases", "marker", "banner", "cycle_s")),
    ("label", "label_from"),
    ("label", "label_column"),
    ("group", "group_column"),
)


@dataclass(frozen=True)
class ImportOptions:
    read: ReadOptions = field(default_factory=ReadOptions)
    unit: str | None = None
    sensors: Sequence[str] = ()
    rate_hz: float | None = None
    # Where recordings start. Without any of these, the file's own marks decide.
    marker: str | None = None
    banner: str | None = None
    cycle_s: float | None = None
    pulses: bool = False
    stream: Detector | None = None  # The firmware's, which lies in a layer above this one.
    # Where their phases start.
    baseline_s: float | None = None
    exposure_s: float | None = None
    phases: Sequence[str] = ()  # A phase column's words for baseline, exposure and recovery.
    label: str | None = None
    label_from: LabelSource | None = None
    label_column: str | None = None
    group: str | None = None
    group_column: str | None = None
    # A recording table must be whole: nothing in it is inferred or left out.
    strict: bool = False

    @property
    def states_timing(self) -> bool:
        stated = (self.rate_hz, self.exposure_s, self.phases, self.read.time, self.read.time_unit)
        return any(stated) or bool(self.marker) or self.baseline_s is not None

    def _is_given(self, name: str) -> bool:
        return bool((vars(self) | vars(self.read))[name])

    def __post_init__(self) -> None:
        positive = {"rate": self.rate_hz, "cycle": self.cycle_s, "exposure": self.exposure_s}
        for name, value in (positive | {"baseline": self.baseline_s or None}).items():
            if value is not None and not 1e-6 <= value <= 1e9:
                raise NidorError(
                    f"{Option(name)} must be a number above 0, not {value:g}.", "Correct it."
                )
        for pair in _RIVALS:
            if all(map(self._is_given, pair)):
                first, second = (
                    Option(name.removesuffix("_s").removesuffix("_hz")) for name in pair
                )
                raise NidorError(f"{first} and {second} settle the same thing.", "Leave out one.")
        if self.label_column and self.label_from not in (None, "column"):
            stated = f"{Option('label_column')} and {Option('label_from', self.label_from)}"
            raise NidorError(f"{stated} settle the same thing.", "Leave out one.")
        if self.phases and len(self.phases) not in (2, 3):
            raise NidorError(
                f"{Option('phases')} has {len(self.phases)} words.",
                "Give those for baseline, exposure and any recovery.",
            )
        if self.label is not None and not self.label.strip():
            raise NidorError(
                f"{Option('label')} is blank.",
                "Give a name, or use {}.",
                Option("label_from", "none"),
            )

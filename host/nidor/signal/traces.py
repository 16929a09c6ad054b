"""Traces of many cycles, with what is known about each. Lab and field data meet here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nidor import progress
from nidor.data.recording import Dataset
from nidor.signal.levels import to_levels
from nidor.signal.readings import (
    STEPS_BEFORE,
    levels_on_ticks,
    median_of_five,
    sensor_columns,
    steps_of_air,
)
from nidor_codegen.model import Model
from nidor_codegen.model.timing import TraceSpec
from nidor_fw.trace import BASELINE, FIRST_BIN

_GOLDEN_RATIO = (5**0.5 - 1) / 2  # Its multiples spread evenly over any subset.
_PER_CYCLE = ("levels", "names", "labels", "groups", "temperature_c", "humidity_pct")


@dataclass(frozen=True, eq=False)
class Air:
    """A recording with no marks, in the steps that a unit with no valve reads."""

    sensors: tuple[str, ...]
    steps: NDArray[np.uint16]  # Sensors x steps.
    start: float  # Where the valve opened, in steps.
    row_s: float  # The time between the recording's own rows.


@dataclass(frozen=True, eq=False)
class Traces:
    spec: TraceSpec
    sensors: tuple[str, ...]
    levels: NDArray[np.uint16]  # Cycles x sensors x (baseline, extreme, bins).
    names: NDArray[np.str_]
    labels: NDArray[np.str_]  # Empty where there is none; likewise groups.
    groups: NDArray[np.str_]
    temperature_c: NDArray[np.float64]  # NaN where not recorded; likewise humidity and targets.
    humidity_pct: NDArray[np.float64]
    targets: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    simulated: bool = False
    airs: NDArray[np.object_] | None = None  # An Air for each recording; None for a field record.

    def __len__(self) -> int:
        return len(self.levels)

    def take(self, cycles: NDArray[Any] | slice) -> Self:
        columns = {name: getattr(self, name)[cycles] for name in _PER_CYCLE}
        targets = {name: values[cycles] for name, values in self.targets.items()}
        airs = None if self.airs is None else self.airs[cycles]
        return replace(self, targets=targets, airs=airs, **columns)

    def of_sensors(self, sensors: Sequence[str]) -> Self:
        column_of = {name: column for column, name in enumerate(self.sensors)}
        columns = [column_of[name] for name in sensors]
        return replace(self, sensors=tuple(sensors), levels=self.levels[:, columns])

    def over(self, reference: Sequence[int] | None) -> Self:
        """With a steady model's reference levels for baselines. Other models have none."""
        if reference is None:
            return self
        levels = self.levels.copy()
        levels[:, :, BASELINE] = reference
        return replace(self, levels=levels)

    def read_by(self, model: Model) -> Self:
        return self.of_sensors(model.sensors).over(model.reference)


def join(batches: Sequence[Traces]) -> Traces:
    """Traces of the same sensors and timing, one after another."""
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(b, name) for b in batches]) for name in _PER_CYCLE
    }
    targets = {
        name: np.concatenate([b.targets.get(name, np.full(len(b), np.nan)) for b in batches])
        for name in sorted({name for batch in batches for name in batch.targets})
    }
    simulated = any(batch.simulated for batch in batches)
    airs = np.concatenate([np.full(len(b), None) if b.airs is None else b.airs for b in batches])
    return replace(batches[0], targets=targets, simulated=simulated, airs=airs, **columns)


def trace_of(readings: NDArray[np.uint16], spec: TraceSpec) -> NDArray[np.uint16]:
    """What the firmware's sampler and trace make of one cycle's readings: sensors x slots."""
    levels = median_of_five(readings).astype(np.int32)
    if spec.steady:  # Its first bin stands for the baseline, until `over` is given a reference.
        each = spec.bin_ends[0]
        bins = (levels.reshape(spec.bins, each, -1).sum(axis=1) + each // 2) // each
        return np.vstack([bins[0], bins.max(axis=0), bins]).T.astype(np.uint16)
    ticks = np.array([spec.baseline_ticks, *spec.bin_ticks])[:, None]
    sums = np.add.reduceat(levels, np.cumsum(ticks) - ticks[:, 0], axis=0)
    means = (sums + ticks // 2) // ticks
    exposure = levels[spec.baseline_ticks :]
    farthest = np.abs(exposure - means[0]).argmax(axis=0)
    extreme = np.take_along_axis(exposure, farthest[None], axis=0)
    return np.vstack([means[:1], extreme, means[1:]]).T.astype(np.uint16)


def traces_of(
    dataset: Dataset, spec: TraceSpec, sensors: Sequence[str] | None = None, with_air: bool = False
) -> Traces:
    sensors = tuple(sensors or dataset.sensors)
    columns = sensor_columns(dataset, sensors, spec)
    recordings = dataset.recordings
    levels = np.empty((len(recordings), len(sensors), FIRST_BIN + spec.bins), np.uint16)
    airs = np.full(len(recordings), None)
    for index, recording in enumerate(progress.track(recordings, "Computing traces")):
        rows = to_levels(recording.values[: recording.end, columns], dataset.unit, spec.pedestal)
        levels[index] = trace_of(levels_on_ticks(recording, rows, spec), spec)
        if with_air and not spec.steady:
            start = STEPS_BEFORE + index * _GOLDEN_RATIO % 1
            steps = steps_of_air(recording, rows, spec, start)
            airs[index] = Air(sensors, steps, start, recording.step_s)
    return Traces(
        spec=spec,
        sensors=sensors,
        levels=levels,
        names=np.array([r.name for r in recordings], dtype=str),
        labels=np.array([r.label or "" for r in recordings], dtype=str),
        groups=np.array([r.group or "" for r in recordings], dtype=str),
        temperature_c=np.array([r.temperature_c for r in recordings], dtype=float),
        humidity_pct=np.array([r.humidity_pct for r in recordings], dtype=float),
        targets={
            name: np.array([r.targets.get(name) for r in recordings], dtype=float)
            for name in sorted({name for r in recordings for name in r.targets})
        },
        simulated=dataset.simulated,
        airs=airs,
    )

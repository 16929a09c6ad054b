"""Recordings as a unit with no valve would cut them, by the firmware's own tracker."""

from array import array
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidor.signal.readings import STEPS_BEFORE, steps_in_air
from nidor.signal.traces import Air, Traces
from nidor_codegen.emit.tables import onset_table
from nidor_codegen.model.timing import Onset, TraceSpec
from nidor_fw.cycle import ONSET, VERDICT
from nidor_fw.onset import PARTS, Tracker
from nidor_fw.trace import EXTREME, Trace


class Cut(NamedTuple):
    start: float  # In steps after the valve's.
    levels: NDArray[np.uint16]  # Sensors x slots.
    whole: bool


def airs_of(traces: Traces) -> list[Air]:
    """Of the traces' own sensors. A field record's lies on straight lines through its bins."""
    spec, sensors, airs = traces.spec, traces.sensors, []
    middles = np.r_[0, np.subtract(spec.bin_ends, np.divide(spec.bin_ticks, 2))]
    ticks = (np.arange(steps_in_air(spec)) - STEPS_BEFORE + 0.5) * spec.step_ticks
    weights = np.array([np.interp(ticks, middles, row) for row in np.eye(len(middles))])
    for cycle, levels in enumerate(traces.levels):
        if traces.airs is not None and (air := traces.airs[cycle]):
            steps = air.steps[[air.sensors.index(name) for name in sensors]]
            airs.append(replace(air, sensors=sensors, steps=steps))
        else:
            drawn = np.rint(np.delete(levels, EXTREME, axis=1) @ weights).astype(np.uint16)
            airs.append(Air(sensors, drawn, STEPS_BEFORE, 1 / spec.rate_hz))
    return airs


def _run(air: Air, spec: TraceSpec, onset: Onset) -> Iterator[tuple[int, float, Tracker, Trace]]:
    """Each step's news, and where the exposure began. The last step is held until a verdict."""
    trace = Trace(len(air.sensors), spec.bin_ends)
    tracker = Tracker(trace, spec.period_us, spec.baseline_ticks, onset_table(onset, spec))
    rows = [array("H", row) for row in air.steps.T.tolist()]
    tracker.settle_on(rows[0])
    step = 0
    while step < len(rows) or tracker.exposing:
        news = tracker.feed(rows[min(step, len(rows) - 1)])
        step += 1
        yield news, step - tracker.elapsed / PARTS - air.start, tracker, trace


def first_start(air: Air, spec: TraceSpec, onset: Onset) -> float:
    """In steps after the valve's. NaN if no smell is found."""
    return next((start for news, start, *_ in _run(air, spec, onset) if news == ONSET), np.nan)


def cut(air: Air, spec: TraceSpec, onset: Onset) -> Cut | None:
    """The trace of one recording's first whole smell, or else of its last. None if it has none."""
    found = None
    for news, start, tracker, trace in _run(air, spec, onset):
        if news == VERDICT:
            levels = np.array(trace.values, np.uint16).reshape(len(air.sensors), -1)
            found = Cut(start, levels, tracker.whole)
            if found.whole:
                break
    return found

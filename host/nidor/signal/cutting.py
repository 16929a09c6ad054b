"""Cutting an unmarked log where a unit with no valve, and no model yet, would find smells."""

from collections.abc import Callable

import numpy as np

from nidor import progress
from nidor.data.importer.row_times import usual_step
from nidor.data.importer.runs import Run
from nidor.data.recording import Dataset, Recording, Unit
from nidor.signal.levels import to_levels
from nidor.signal.logs import Ticks
from nidor.signal.readings import median_of_five
from nidor.signal.stream import Block, feed
from nidor.signal.timing import choose_timing
from nidor_fw import onset
from nidor_fw.cycle import ONSET
from nidor_fw.loop import Loop
from nidor_fw.recorder import Recorder

_MOVES_AN_EXPOSURE = 12


def _ways(ticks: Ticks) -> bytes:
    """Which way smells move each sensor, which a unit with no model does not know.

    That is the way of its largest moves, since a sensor responds faster than it recovers. Without
    it, the recovery from a long smell is cut as another.
    """
    spec = ticks.spec
    lag = max(1, spec.bin_ends[-1] // _MOVES_AN_EXPOSURE)
    levels = median_of_five(np.concatenate([levels for levels, _ in ticks.blocks()]))[::lag]
    cubes = (np.diff(levels[:, : onset.MOST_SENSORS].astype(float), axis=0) ** 3).sum(axis=0)
    return bytes(np.where(cubes > 0, onset.UP, onset.DOWN).tolist())


def find_exposures(
    baseline_s: float,
    exposure_s: float,
    run: Run,
    readings: Callable[[np.ndarray], np.ndarray],
    unit: Unit,
) -> list[tuple[float, float]]:
    """When each starts and ends."""
    if np.ptp(run.time_s) < exposure_s / 2:
        return []
    # A stand-in for the recordings to come gives the timing that training will choose.
    step_s, values = usual_step(run.time_s), readings(run.rows)
    clean, rows = max(1, round(baseline_s / step_s)), max(2, round(exposure_s / step_s))
    time_s = np.arange(clean + rows, dtype=np.float64) * step_s
    like = Recording("", None, None, time_s, values, clean, len(time_s))
    spec = choose_timing(Dataset((), unit, [like]), "timed")

    recorder = Recorder(("",) * values.shape[1], spec.signal)
    recorder.PERIOD_US, recorder.BASELINE_TICKS = spec.period_us, spec.baseline_ticks
    recorder.BIN_ENDS = spec.bin_ends
    ticks = Ticks(run, lambda rows: to_levels(readings(rows), unit, spec.pedestal), spec)
    recorder.ONSET = onset.usual_onset(_ways(ticks), spec.step_ticks)  # type: ignore[assignment]
    blocks = (Block(levels) for levels, _ in ticks.blocks())
    found, start_s = [], 0.0
    for tick, event, lead_ticks in feed(Loop(recorder, False, recorder), blocks):
        progress.stop_if_cancelled()
        at_s = ticks.zero_s + (tick + 1 - lead_ticks) * ticks.period_s
        if event == ONSET:
            start_s = at_s
        else:
            found.append((start_s, min(at_s, start_s + exposure_s)))
    return found

"""Learning how a unit with no valve finds the trained smells, and where their exposures start."""

import math
from dataclasses import replace

import numpy as np

from nidor.core.arrays import Floats
from nidor.data.importer.marks import is_clean_air
from nidor.signal.ambient import airs_of, cut, first_start
from nidor.signal.readings import STEPS_BEFORE
from nidor.signal.traces import Traces
from nidor.training.robustness.cycles import Cycles
from nidor_codegen.model.timing import Onset
from nidor_fw.onset import (
    MOST_LAG_STEPS,
    MOST_SENSORS,
    SPAN,
    USUAL_KEPT_PCT,
    USUAL_RISE,
)
from nidor_fw.window import TOP_LEVEL

_ODD = 0.05  # The share of smells that may be fainter, or more fitful, than the settings allow.
_FAINTER = 4  # Open air is thinner than a sample at the bench.
_ROOM = 1.5
_MOST_PCT = 100  # Or a faint false start could swallow a smell.
_LEAST_RISE = 4  # A sensor's share, in levels.
_TIMED = 32  # So many smells are enough to learn the lag from.
_HANDFUL = 10  # So few show about half of how far the next may stray.
_SPARE_STEPS = 2  # For an onset that is found late.
_DEVIATIONS = 1.4826  # Of a normal distribution, in one median absolute deviation.


def _clean_classes(cycles: Cycles) -> list[str]:
    """Those that are no smell, by their name or else by their responses."""
    labels = cycles.traces.labels
    names = np.unique(labels).tolist()
    named = [name for name in names if is_clean_air(name)]
    return named if 0 < len(named) < len(names) else np.unique(labels[cycles.is_air]).tolist()


def _ways(cycles: Cycles) -> list[int]:
    """1 or -1 for a sensor that the classes move one way, and 0 for the others."""
    sizes = cycles.changes[:, :MOST_SENSORS].mean(axis=2)
    usual = np.array([np.median(sizes[cycles.classes == label], axis=0) for label in cycles.smells])
    telling = np.abs(usual) > np.abs(usual).mean(axis=1, keepdims=True) / 4
    up, down = (telling & (usual > 0)).any(axis=0), (telling & (usual < 0)).any(axis=0)
    return np.where(up | down, up * 1 - down, np.sign(usual.sum(axis=0))).astype(int).tolist()


def _turns(heights: Floats) -> Floats:
    """Smells x steps: about what the tracker measures."""
    padded = np.pad(heights, ((0, 0), (2 * SPAN, 0)), mode="edge")
    before, earlier = padded[:, SPAN:-SPAN], padded[:, : -2 * SPAN]
    return heights - before - np.maximum(before - earlier, 0)


def fit_onset(cycles: Cycles) -> tuple[Onset, float]:
    """The settings, and how far in seconds the start that they find strays from the valve's."""
    spec, ways = cycles.traces.spec, _ways(cycles)
    clean_air = _clean_classes(cycles)
    airs = airs_of(cycles.traces.take(~np.isin(cycles.traces.labels, clean_air)))
    row_s = float(np.median([air.row_s for air in airs]))
    changes = np.array([air.steps[:MOST_SENSORS] for air in airs], float)
    changes -= changes[:, :, :1].copy()
    heights = np.where(np.c_[ways], changes * np.c_[ways], np.abs(changes)).sum(axis=1)
    turns = _turns(heights)
    # The smell may show from the last row of clean air on.
    clean = max(1, STEPS_BEFORE - math.ceil(1000 * row_s / spec.step_ms))
    noise = _ROOM * np.quantile(turns[:, :clean].max(axis=1), 1 - _ODD)
    faint = np.quantile(turns.max(axis=1), _ODD) / _FAINTER
    rise = max(noise, np.clip(faint, _LEAST_RISE * len(ways), USUAL_RISE * len(ways)))

    heights, turns = heights[:, clean:] - heights[:, clean - 1 : clean], turns[:, clean:]
    peaks = np.maximum.accumulate(heights, axis=1)[:, :-SPAN]  # As they were a span earlier.
    later = np.arange(peaks.shape[1]) >= (turns > rise).argmax(axis=1)[:, None] + SPAN
    shares = np.stack([turns[:, SPAN:], peaks - heights[:, SPAN:]]) / np.maximum(peaks, rise)
    again, lost = _ROOM * np.quantile((later * shares).max(axis=2, initial=0), 1 - _ODD, axis=1)
    onset = Onset(
        ways=tuple(ways),
        rise=int(min(rise, TOP_LEVEL)),
        again_pct=int(np.clip(100 * again, 0, _MOST_PCT)),
        kept_pct=int(np.clip(100 - 100 * lost, -_MOST_PCT, USUAL_KEPT_PCT)),
        clean=tuple(clean_air),
        lag_ms=0,
        spare_ms=int(min(1000 * row_s + _SPARE_STEPS * spec.step_ms, 400 * spec.exposure_s)),
    )
    some = np.linspace(0, len(airs) - 1, min(len(airs), _TIMED)).astype(int)
    lags = -np.array([first_start(airs[each], spec, onset) for each in some])
    if np.isnan(lags).all():
        return onset.model_copy(update={"on_time_pct": 0}), 0
    lag = float(np.clip(np.nanmedian(lags), -SPAN, MOST_LAG_STEPS - 1))
    strays_s = np.abs(lags - lag) * spec.step_ms / 1000
    on_time_pct = round(100 * np.mean(strays_s < spec.exposure_s / 10))
    timed = {"lag_ms": round(lag * spec.step_ms), "on_time_pct": on_time_pct}
    jitter_s = _DEVIATIONS * float(np.nanmedian(strays_s))
    unseen_s = min(_HANDFUL / len(airs), 1) * max(_ROOM * jitter_s, spec.step_ms / 1000)
    if len(airs) <= 2 * len(cycles.smells):  # The limit is then too rough to bear more.
        unseen_s = 0
    # The cuts at the mark hold much of that scatter already, and all of it would let strangers in.
    return onset.model_copy(update=timed), jitter_s / 2 + unseen_s


def partly_as_found(cycles: Cycles, onset: Onset) -> Traces:
    """Of a few recordings, every other one of each smell as the firmware cuts it. So few leave no
    room for the ways in which its cuts differ, unless they show them."""
    traces = cycles.traces
    # Of two cycles, one cut each way would pass for the whole scatter of their class.
    if traces.airs is None or not 2 * len(cycles.smells) < (~cycles.is_air).sum() <= _TIMED:
        return traces
    levels, airs = traces.levels.copy(), airs_of(traces)
    for label in cycles.smells:
        for cycle in np.flatnonzero(cycles.classes == label)[::2]:
            found = traces.airs[cycle] and cut(airs[cycle], traces.spec, onset)
            if found and found.whole:
                levels[cycle] = found.levels
    return replace(traces, levels=levels)

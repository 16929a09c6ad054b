"""Telling references that were recorded while a sensor was still warming up.

A calibration would take its passing weakness for drift, and spoil every verdict once it is warm.
"""

import numpy as np

from nidor.core.arrays import Flags, Floats
from nidor.core.errors import NidorError
from nidor.core.wording import some
from nidor.data.recording import Dataset
from nidor.signal.readings import readings
from nidor.signal.traces import Traces
from nidor.training.robustness.calibration import compared
from nidor.training.robustness.sensitivity import FAINT_LEVELS
from nidor_codegen.model import Model
from nidor_fw.trace import BASELINE

_OPENING = 10  # References of a sitting, among which a warm-up shows.
_FEWEST = 4
_FAR_LEVELS = 540  # 20%. A day's weather moves a baseline by less.
_ONE_WAY = 0.8  # Of all the movement.
_SIGNIFICANT = 4  # Standard errors.
_DRIFT_SHARE = 0.1  # Of a sensor's usual response, over an exposure.
_MISS_SHARE = 0.25


def _settles(rests: Floats) -> Flags:
    """For each sensor, whether its level went far one way, and along a curve that levels off.

    One step alone is a change of day.
    """
    steps = np.diff(rests, axis=0)
    steps *= np.sign(steps.sum(axis=0))
    direct = steps.sum(axis=0) > np.maximum(_FAR_LEVELS, _ONE_WAY * np.abs(steps).sum(axis=0))
    earlier, later = steps[:2], steps[1:3]
    return direct & ((later > earlier / 10) & (later < 1.5 * earlier)).all(axis=0)


def _slides(model: Model, traces: Traces, dataset: Dataset, size: Floats, miss: Floats) -> Flags:
    """For each sensor, whether its baselines all move, and the way that its responses are off.

    Moving alone proves nothing: on some rigs a baseline is the end of the last smell.
    """
    spec, names, drifts = model.trace, set(traces.names), []
    half = spec.baseline_ticks // 2
    for recording in (each for each in dataset.recordings if each.name in names):
        clean = readings(dataset, recording, model.sensors, spec)[: -spec.bin_ends[-1]]
        moved = np.median(clean[-half:], axis=0) - np.median(clean[-2 * half : -half], axis=0)
        drifts.append(moved / half * spec.bin_ends[-1])
    drift, error = np.mean(drifts, axis=0), np.std(drifts, axis=0, ddof=1) / len(drifts) ** 0.5
    moves = np.abs(drift) > np.maximum(_SIGNIFICANT * error, _DRIFT_SHARE * size)
    return moves & (miss.mean(axis=0) * np.sign(drift) > _MISS_SHARE * size)


def refuse_cold(model: Model, traces: Traces, dataset: Dataset | None) -> None:
    """`traces` are in the order of their recording. `dataset` has their readings, if any does."""
    seen, signatures, classes = compared(model, traces)
    usual = signatures[classes, :, -1]
    miss = seen[:, :, -1] - usual
    size = np.abs(usual) + FAINT_LEVELS
    rests = miss if model.trace.steady else traces.levels[:, :, BASELINE].astype(float)
    cold = np.zeros(len(model.sensors), bool)
    sittings = (np.flatnonzero(traces.groups == name) for name in np.unique(traces.groups))
    for rows in (np.arange(len(traces)), *sittings):
        if len(rows) >= _FEWEST:
            # Some sensors start every sitting so, in training too, and respond no worse for it.
            is_off = np.abs(miss[rows[:2]].sum(axis=0)) > _MISS_SHARE * size[rows[:2]].sum(axis=0)
            cold |= _settles(rests[rows[:_OPENING]]) & is_off
    if dataset and model.trace.baseline_ticks > 1:
        cold |= _slides(model, traces, dataset, size.mean(axis=0), miss)
    if cold.any():
        raise NidorError(
            f"{some(np.array(model.sensors)[cold].tolist())} had not settled when the references "
            "were recorded, as a cold sensor has not.",
            "Leave the unit on in clean air for half an hour, and record them again; or exclude "
            "the first ones with nidor label.",
        )

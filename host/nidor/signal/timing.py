"""Choosing a trace definition that suits a dataset."""

import math
from typing import Literal

import numpy as np

from nidor.core.errors import NidorError
from nidor.data.recording import Dataset
from nidor.signal.levels import SIGNAL_OF, to_signal
from nidor.signal.readings import MIN_ROWS_TO_DESPIKE
from nidor_codegen.model.timing import MAX_PERIOD_US, TraceSpec
from nidor_fw.trace import MAX_BINS, MAX_WINDOW_TICKS

Mode = Literal["timed", "ambient", "steady"]
FASTEST_PERIOD_US = 20_000  # MOS sensors take seconds to respond; nothing is gained past 50 Hz.
LONGEST_BASELINE_S = 10.0
_BIN_GROWTH = 1.6  # Half of the bins then lie in the first third of the exposure.
PURGE_PER_EXPOSURE = 210 / 90  # The exhaust paper's cycle.


def choose_pedestal(dataset: Dataset, steady: bool) -> int:
    """What to add to a signal that rests at or below zero, so that its log is calm."""
    if dataset.unit == "ohms":
        return 0
    if steady:  # Any level may be the usual one, and a real zero must not pass for an open circuit.
        rests, share = [r.values.min(axis=0) for r in dataset.recordings], 0.05
    else:
        rests = [np.median(r.values[: max(r.onset, 1)], axis=0) for r in dataset.recordings]
        share = 0.25
    # Not the lowest of all, so that a sensor that failed now and then does not count.
    if np.quantile(rests, share, axis=0).min() > 0:
        return 0
    lowest = min(float(r.values.min()) for r in dataset.recordings)
    swing = float(np.median([np.ptp(r.values, axis=0).max() for r in dataset.recordings]))
    return int(np.clip(to_signal(swing / 4 - lowest, dataset.unit), 1, (1 << 29) - 1))


def spaced_bins(ticks: int) -> tuple[int, ...]:
    """The ends of bins that are short at first, where the curves change fastest."""
    ends = (int(ticks * (n / MAX_BINS) ** _BIN_GROWTH) for n in range(1, MAX_BINS + 1))
    return tuple(sorted(set(ends) - {0}))


def equal_bins(ticks: int) -> tuple[int, ...]:
    """The ends of bins that can slide along, each taking the place of the one before."""
    widths = (max(ticks // MAX_BINS, 1), math.ceil(ticks / MAX_BINS))
    return max((tuple(range(each, ticks + 1, each))[:MAX_BINS] for each in widths), key=max)


def choose_timing(dataset: Dataset, mode: Mode | None = None) -> TraceSpec:
    """One exposure length for all, since length can leak the class: the shortest, aside from
    recordings under half the usual length. By default, data with no clean air is steady.
    """
    steady = mode == "steady" or not (mode or dataset.has_baselines)
    recordings = [r if steady else r.with_baseline() for r in dataset.recordings]
    lengths_s = np.array([recording.exposure_s for recording in recordings])
    length_s = lengths_s[lengths_s >= np.median(lengths_s) / 2].min()
    if steady and dataset.has_baselines:
        length_s /= 2  # The first half is the rise, which a sliding window would seldom meet.
    if length_s < MAX_BINS * FASTEST_PERIOD_US / 1e6:
        raise NidorError(
            f"The exposures last only {length_s:g} s.",
            "Check that time_s is in seconds and that each recording has several exposure rows.",
        )
    period_s = float(np.median([recording.step_s for recording in recordings]))
    period_s /= math.ceil(MIN_ROWS_TO_DESPIKE * period_s / length_s - 1e-6)
    period_s = max(period_s, length_s / MAX_WINDOW_TICKS)
    period_us = int(np.clip(round(period_s * 1e6), FASTEST_PERIOD_US, MAX_PERIOD_US))
    ticks = min(int(length_s * 1e6 / period_us + 0.01), MAX_WINDOW_TICKS)
    baseline_s = float(np.median([r.baseline_s for r in recordings]))
    baseline_ticks = max(1, round(min(baseline_s, LONGEST_BASELINE_S) * 1e6 / period_us))
    return TraceSpec(
        signal=SIGNAL_OF[dataset.unit],
        pedestal=choose_pedestal(dataset, steady),
        period_us=period_us,
        baseline_ticks=0 if steady else baseline_ticks,
        bin_ends=equal_bins(ticks) if steady else spaced_bins(ticks),
        purge_s=0 if steady else min(round(PURGE_PER_EXPOSURE * length_s), 86_400),
    )

"""A recording as the board would have read it: levels on the model's ticks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nidor.core.errors import NidorError
from nidor.data.recording import Dataset, Recording
from nidor.signal.levels import SIGNAL_OF, UNIT_OF, to_levels
from nidor_codegen.model.timing import TraceSpec
from nidor_fw.despike import LEAD_TICKS

# A shorter filter would remove real peaks along with the spikes.
MIN_ROWS_TO_DESPIKE = 40
# A recording may fall this far short of the model's exposure; its last reading is held.
MIN_COVERAGE = 0.9
STEPS_BEFORE = 24  # Of clean air, that `steps_of_air` gives.


def is_cut_short(recording: Recording, spec: TraceSpec) -> bool:
    read = recording if spec.steady else recording.with_baseline()
    return read.exposure_s < MIN_COVERAGE * spec.exposure_s


def sensor_columns(dataset: Dataset, sensors: Sequence[str], spec: TraceSpec) -> list[int]:
    """Where each of `sensors` is in the dataset, which must carry the model's signal."""
    if SIGNAL_OF[dataset.unit] != spec.signal:
        raise NidorError(
            f"The model was trained on {UNIT_OF[spec.signal]}, but the data is in {dataset.unit}.",
            f"Give data in {UNIT_OF[spec.signal]}, or train on this data.",
        )
    found = {name: dataset.sensor_index(name) for name in sensors}
    if missing := [name for name, column in found.items() if column is None]:
        left_out = [text for text in dataset.warnings if any(name in text for name in missing)]
        raise NidorError(
            f"The data has no column for {', '.join(missing)}, which the model needs. "
            f"Its sensors are {', '.join(dataset.sensors[:20])}."
            + (f" {left_out[0]}" if left_out else ""),
            "Fill that in." if left_out else "Rename the columns to match.",
        )
    if len(set(found.values())) < len(found):
        raise NidorError(
            "Two of the model's sensors match one column of the data.",
            f"Name its columns exactly {', '.join(sensors[:20])}.",
        )
    return [column for column in found.values() if column is not None]


def median_of_five(levels: NDArray[np.uint16]) -> NDArray[np.uint16]:
    """The firmware's spike filter down the rows. The result is LEAD_TICKS rows shorter."""
    a, b, c, d, newest = (levels[lag : len(levels) - LEAD_TICKS + lag] for lag in range(5))
    low = np.maximum(np.minimum(a, b), np.minimum(c, d))
    high = np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.maximum(np.minimum(low, high), np.minimum(np.maximum(low, high), newest))


def resample(
    time_s: NDArray[np.float64],
    levels: NDArray[np.uint16],
    ticks_s: NDArray[np.floating],
    period_s: float,
) -> NDArray[np.uint16]:
    """The nearest row, so that a spike stays one reading; a straight line across wider gaps."""
    position = np.interp(ticks_s, time_s, np.arange(len(time_s)))
    before = position.astype(np.intp)
    after = np.minimum(before + 1, len(time_s) - 1)
    share = position - before
    # The margin keeps a tick halfway between two rows from turning on rounding error.
    result = levels[np.where(share > 0.501, after, before)]
    gaps = time_s[after] - time_s[before] > 1.499 * period_s
    start, stop = levels[before[gaps]].astype(np.float64), levels[after[gaps]]
    result[gaps] = np.rint(start + (stop - start) * np.round(share[gaps, None], 4))
    return result


def levels_on_ticks(
    recording: Recording, levels: NDArray[np.uint16], spec: TraceSpec
) -> NDArray[np.uint16]:
    period_s = spec.period_us / 1e6
    recording = recording if spec.steady else recording.with_baseline()
    onset, end = recording.onset, recording.end
    time_s = recording.time_s - recording.time_s[onset]
    if end - onset >= MIN_ROWS_TO_DESPIKE and recording.step_s > 1.499 * period_s:
        # Stretched over several ticks, a spike would pass the board's filter.
        levels = median_of_five(np.pad(levels, ((2, 2), (0, 0)), mode="edge"))
    if spec.steady:  # The latest window, as a unit would hold it when the recording ends.
        ticks_s = time_s[end - 1] + np.arange(1 - LEAD_TICKS - spec.bin_ends[-1], 1) * period_s
        return resample(time_s[onset:end], levels[onset:end], ticks_s, period_s)
    clean = slice(max(onset, 1))
    wanted = LEAD_TICKS + spec.baseline_ticks
    recorded = int(np.clip(round(-time_s[0] / period_s), 1, wanted))
    baseline = resample(time_s[clean], levels[clean], np.arange(-recorded, 0) * period_s, period_s)
    baseline = np.pad(baseline, ((wanted - recorded, 0), (0, 0)), mode="reflect")
    ticks_s = np.arange(spec.bin_ends[-1]) * period_s
    exposure = resample(time_s[onset:end], levels[onset:end], ticks_s, period_s)
    return np.concatenate([baseline, exposure])


def steps_of_air(
    recording: Recording, levels: NDArray[np.uint16], spec: TraceSpec, start: float
) -> NDArray[np.uint16]:
    """Sensors x steps, as a unit with no valve would read them, with the first and last rows held.

    The exposure starts `start` steps in.
    """
    recording, period_s, each = recording.with_baseline(), spec.period_us / 1e6, spec.step_ticks
    time_s = recording.time_s[: recording.end] - recording.time_s[recording.onset]
    ticks = np.arange(-LEAD_TICKS, steps_in_air(spec) * each) - start * each
    if recording.end - recording.onset >= MIN_ROWS_TO_DESPIKE and recording.step_s > period_s / 2:
        # Rows as slow as the ticks are read between, since a smell does not wait for a tick.
        rows = median_of_five(np.pad(levels, ((2, 2), (0, 0)), mode="edge"))
        read = resample(time_s, rows, (ticks[LEAD_TICKS:] - LEAD_TICKS / 2) * period_s, 0)
    else:
        read = median_of_five(resample(time_s, levels, ticks * period_s, period_s))
    return np.rint(read.reshape(-1, each, read.shape[1]).mean(axis=1)).T.astype(np.uint16)


def steps_in_air(spec: TraceSpec) -> int:
    return STEPS_BEFORE + spec.bin_ends[-1] // spec.step_ticks + 2


def readings(
    dataset: Dataset, recording: Recording, sensors: Sequence[str], spec: TraceSpec
) -> NDArray[np.uint16]:
    """Ticks x sensors: the spike filter's lead-in, then the baseline, then the exposure."""
    values = recording.values[: recording.end, sensor_columns(dataset, sensors, spec)]
    return levels_on_ticks(recording, to_levels(values, dataset.unit, spec.pedestal), spec)

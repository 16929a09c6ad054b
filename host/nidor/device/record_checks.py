"""Whether the sensors are ready for an exposure, and whether the exposure went well."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from nidor.core.arrays import Floats
from nidor.device.bench import LEVELS_A_PERCENT, Stream, at_rail
from nidor.signal.levels import TOP_LEVEL

Levels = NDArray[np.uint16]

_RETURNED_PCT = 1.0
_SIGNIFICANT = 4  # Standard errors.
_OFTEN = 0.01
BLANK_LEVELS = 10 * LEVELS_A_PERCENT  # Opening a valve changes the flow, and so the sensors.
_SMELT_LEVELS = 2 * LEVELS_A_PERCENT
_UNSTEADY_PCT = 3.0
_PIECES = 10


def _shift(before: Levels, after: Levels) -> Floats:
    """How far each sensor has surely moved, in levels: the change less what noise could make."""
    steps = np.diff(np.concatenate([before, after]).astype(np.float64), axis=0)
    noise = 1.05 * np.median(np.abs(steps), axis=0)
    error = 1.25 * noise * np.sqrt(1 / len(before) + 1 / len(after))
    change = np.abs(np.median(after, axis=0) - np.median(before, axis=0))
    return np.maximum(change - _SIGNIFICANT * error, 0)


def is_steady(levels: Levels, seconds: float, pct_a_minute: float) -> bool:
    """Whether every sensor has all but stopped moving over these rows."""
    first, _, last = np.array_split(levels, 3)
    minutes = seconds * 2 / 3 / 60
    return bool(np.all(_shift(first, last) <= pct_a_minute * LEVELS_A_PERCENT * minutes))


def has_returned(levels: Levels, baseline: Levels, response: Floats, share: float) -> bool:
    """Whether every sensor is back where it was before a smell that moved it by `response`,
    but for this `share` of it.
    """
    allowed = np.maximum(_RETURNED_PCT * LEVELS_A_PERCENT, share * response)
    return bool(np.all(_shift(baseline, levels) <= allowed))


def phases(stream: Stream, onset: int, end: int) -> tuple[Levels, Levels]:
    """The rows of the baseline and of the exposure."""
    first, last = np.searchsorted(stream.ticks, (onset, end))
    return stream.levels[:first], stream.levels[first:last]


def response_of(baseline: Levels, exposure: Levels) -> Floats:
    pieces = np.array_split(exposure, min(_PIECES, len(exposure)))
    return np.max([_shift(baseline, piece) for piece in pieces], axis=0)


def problems_of(
    stream: Stream, baseline: Levels, exposure: Levels, sensors: Sequence[str], is_blank: bool
) -> list[str]:
    """What is wrong with an exposure. The words do not vary, so a person need accept each once."""
    problems = list(_sensor_problems(baseline, exposure, np.array(sensors), is_blank))
    rows = len(stream.ticks)
    if stream.lost_ticks > _OFTEN * rows:
        problems.append("readings were lost on the cable")
    if stream.late_ticks > _OFTEN * rows:
        problems.append("the board could not keep the rate")
    sound = at_rail(baseline).mean(axis=0) <= _OFTEN
    strongest = np.max(response_of(baseline, exposure) * sound)
    if is_blank and strongest > BLANK_LEVELS:
        problems.append("the blank smelt of something: is a sample still near?")
    if not is_blank and strongest < _SMELT_LEVELS:
        problems.append("no sensor responded: check that the sample reaches them")
    return problems


def _sensor_problems(
    baseline: Levels, exposure: Levels, sensors: NDArray[np.str_], is_blank: bool
) -> Iterator[str]:
    both = np.concatenate([baseline, exposure])
    third = max(1, len(baseline) // 3)
    drift_pct = _shift(baseline[:third], baseline[-third:]) / LEVELS_A_PERCENT
    troubles = {
        "open or not answering": np.mean(both == 0, axis=0) > _OFTEN,
        "shorted": np.mean(baseline == TOP_LEVEL, axis=0) > 0.5,
        "saturated": np.mean(both == TOP_LEVEL, axis=0) > _OFTEN,
        # In clean air, a coarse converter can well give one value.
        "stuck": (np.ptp(both, axis=0) == 0) & (not is_blank),
        "unsteady in the baseline": drift_pct > _UNSTEADY_PCT,
    }
    named = np.zeros(len(sensors), dtype=bool)
    for trouble, affected in troubles.items():
        yield from (f"{sensor} is {trouble}" for sensor in sensors[affected & ~named])
        named |= affected

"""A stretch of the live curves, as a recording."""

import numpy as np

from nidor.core.errors import NidorError, Option
from nidor.data.recording import Recording
from nidor.device import record_checks as checks
from nidor.device.bench import Stream
from nidor.device.history import History
from nidor.device.record_plan import MIN_EXPOSURE_TICKS
from nidor.signal.levels import from_levels
from nidor.signal.timing import LONGEST_BASELINE_S

_SHORTEST_BASELINE_S = 1.0  # As in a campaign.
_RECOVERY_S = 30.0


def cut_stretch(
    history: History, start_s: float, end_s: float, name: str, label: str, is_blank: bool
) -> tuple[Recording, list[str]]:
    """With the air before and after it, and the problems that a campaign would have found."""
    times_s, levels = history.rows()
    start, end = Option("start_s"), Option("end_s")
    if not start_s < end_s:
        raise NidorError("The stretch ends before it starts.", "Give a later {}.", end)
    if not len(times_s) or start_s < times_s[0] + _SHORTEST_BASELINE_S:
        remedy = "Give a later {}, so that the recording has a baseline."
        raise NidorError("No air was read before the stretch.", remedy, start)
    kept = (times_s >= start_s - LONGEST_BASELINE_S) & (times_s <= end_s + _RECOVERY_S)
    restarts = times_s[kept][1:][np.diff(times_s[kept]) == 0]  # The history counts no time there.
    if np.any(restarts <= end_s):
        remedy = "Give a later {}."
        raise NidorError("The unit restarted in the stretch, or just before it.", remedy, start)
    kept &= times_s < restarts.min(initial=np.inf)
    times_s, levels = times_s[kept], levels[kept]
    onset, last = map(int, np.searchsorted(times_s, (start_s, end_s)))
    if not onset or last - onset < MIN_EXPOSURE_TICKS:
        cause = f"A recording needs a baseline, and {MIN_EXPOSURE_TICKS} readings of the smell."
        raise NidorError(cause, "Give a later {}.", end)
    values = from_levels(levels, history.unit, history.pedestal).astype(np.float32)
    recording = Recording(name, label, None, times_s - times_s[0], values, onset, last)
    ticks = np.rint(recording.time_s / recording.step_s).astype(np.int64)
    lost_ticks = int(ticks[-1]) + 1 - len(ticks)
    stream = Stream(ticks, levels, round(recording.step_s * 1e6), lost_ticks, 0, 0, None, None)
    phases = levels[:onset], levels[onset:last]
    return recording, checks.problems_of(stream, *phases, history.sensors, is_blank)

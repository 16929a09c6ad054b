"""The importer's checks, made again on the recordings that a dataset holds."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import median_filter

from nidor import progress
from nidor.data.folder import DatasetFolder, Entry
from nidor.data.importer.batch import APART, MOST_APART
from nidor.data.importer.checks import jumps
from nidor.data.importer.marks import is_clean_air
from nidor.data.importer.onset import find_onset
from nidor.data.recording import MUCH_SHORTER

# By the digest of the readings, which never change: the sensor that jumps, and the row where the
# response starts. An edit then costs no second reading of the dataset.
_seen: dict[str, tuple[str | None, int | None]] = {}


def doubts_about(folder: DatasetFolder) -> dict[str, list[str]]:
    """By name, what looks wrong with the recordings that are not excluded."""
    entries, sensors = [e for e in folder.entries() if not e.excluded], folder.description().sensors
    if unseen := [entry for entry in entries if entry.digest not in _seen]:
        for entry, recording in progress.track(folder.read(unseen), "Checking", len(unseen)):
            values = recording.values
            _seen[entry.digest] = _jumping(values, sensors), find_onset(values)
    doubts = defaultdict(list)
    for entry, doubt in _doubts(entries) if entries else ():
        doubts[entry.name].append(doubt)
    return dict(doubts)


def _jumping(values: np.ndarray, sensors: tuple[str, ...]) -> str | None:
    """A converter's spike does no harm: the unit and training take a median of five."""
    if not jumps(values).any():
        return None
    lasting = jumps(median_filter(values, (5, 1))).any(axis=0)
    return sensors[lasting.argmax()] if lasting.any() else None


def _doubts(entries: list[Entry]) -> Iterator[tuple[Entry, str]]:
    usual_s = float(np.median([entry.exposure_s for entry in entries]))
    have_baselines = 2 * sum(entry.onset > 0 for entry in entries) >= len(entries)
    for entry in entries:
        if sensor := _seen[entry.digest][0]:
            yield entry, f"{sensor} jumps as no sensor does."
        if have_baselines and not entry.onset:
            yield entry, "No clean air comes before the smell."
        if entry.exposure_s < MUCH_SHORTER * usual_s:
            yield entry, f"Its exposure lasts {entry.exposure_s:.3g} s, and most {usual_s:.3g} s."
    # Sensors follow a valve late, so a mark is judged by how the others' responses follow theirs.
    lags = [
        (entry, (found - entry.onset) / entry.rows)
        for entry in entries
        if entry.onset and (found := _seen[entry.digest][1]) and not is_clean_air(entry.label or "")
    ]
    usual = np.median([lag for _, lag in lags] or [0])
    apart = [(entry, lag) for entry, lag in lags if abs(lag - usual) > APART]
    for entry, lag in apart if len(apart) < MOST_APART * len(lags) else ():
        yield entry, f"Its response starts well {'after' if lag > usual else 'before'} its onset."

"""Telling the recordings that a dataset lacks from those that it has already."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nidor.core.wording import some
from nidor.data.folder import DatasetFolder, Entry, digest_of
from nidor.data.importer.assembly import Assembled
from nidor.data.recording import Recording


def new_and_retimed(
    tables: list[Assembled], sensors: Sequence[str], folder: DatasetFolder, warnings: list[str]
) -> tuple[list[Recording], list[Recording], dict[str, Recording]]:
    """The distinct recordings, those of them that the folder lacks, and those timed anew."""
    stored = {entry.digest: entry for entry in folder.entries()}
    imported = {entry.digest: entry for entry in folder.entries({})}
    earlier: dict[str, Recording] = {}
    names = {(entry.name, entry.label) for entry in stored.values() if not entry.excluded}
    distinct, new, copies, relabelled, namesakes, retimed = [], [], [], [], [], {}
    for table in tables:
        digests = [digest_of(recording, sensors) for recording in table.recordings]
        for recording, digest in zip(table.recordings, digests, strict=True):
            twin = stored.get(digest) or earlier.get(digest)
            if digest in stored and not _is_timed_alike(recording, imported[digest]):
                retimed[stored[digest].id] = recording
            if digest not in earlier:
                kept = twin or recording
                distinct.append(replace(recording, label=kept.label, group=kept.group))
            if twin is None:
                new.append(recording)
                namesakes += [
                    n for n in (recording.name, table.stem) if (n, recording.label) in names
                ]
            elif twin.label != recording.label:
                relabelled.append(f"{recording.name} ({twin.name} is {twin.label})")
            elif digest in earlier and digest not in stored:
                copies.append(f"{recording.name} (of {twin.name})")
        earlier.update(zip(digests, table.recordings, strict=True))
    moved = (e.name for d, e in stored.items() if e.id in retimed and e.onset != imported[d].onset)
    if names_moved := some(moved):
        warnings.append(f"The onsets that you moved stay where they are: {names_moved}.")
    if copies:
        warnings.append(f"Left out as copies of other recordings: {some(copies)}.")
    if relabelled:
        warnings.append(
            f"Left out, since the same readings are there under another label: {some(relabelled)}. "
            "`nidor label` changes labels."
        )
    if namesakes:
        held = some(dict.fromkeys(namesakes))
        warnings.append(
            f"{folder.path} already holds {held}, with other readings. If that is the "
            "same file read with other options, exclude it with `nidor label`."
        )
    return distinct, new, retimed


def _is_timed_alike(recording: Recording, entry: Entry) -> bool:
    # An index counts the last reading as a usual step or as a mean one, so either may match.
    span_s = recording.exposure_s - recording.step_s
    last_steps_s = recording.step_s, span_s / max(recording.end - 1 - recording.onset, 1)
    return bool(
        (recording.onset, recording.end) == (entry.onset, entry.end)
        and np.isclose(recording.baseline_s, entry.baseline_s)
        and np.isclose(span_s + np.array(last_steps_s), entry.exposure_s).any()
    )

"""Looking at recordings: those of a dataset, and those that an import has read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nidor.api.signatures import File

if TYPE_CHECKING:
    from nidor.api.datasets import ImportResult
    from nidor.core.arrays import Floats
    from nidor.data.folder import Entry
    from nidor.data.recording import Recording

_STRETCHES = 150  # Each gives a curve two points.


@dataclass(frozen=True)
class Listing:
    sensors: tuple[str, ...]
    unit: str
    simulated: bool
    entries: "list[Entry]"  # As edited, excluded ones too.
    edits: list[str]  # Their descriptions, the latest last.


@dataclass(frozen=True)
class Curve:
    """A recording, thinned for drawing. Its times are from its first reading."""

    name: str
    label: str | None
    onset_s: float
    end_s: float
    length_s: float
    lines: "dict[str, Floats]"  # By sensor: rows of seconds and reading.
    baselines: dict[str, float]  # With no clean air, the first reading.


def recordings_in(dataset: File) -> Listing:
    """What a dataset folder holds. No readings are read."""
    from nidor.data.folder import DatasetFolder

    folder = DatasetFolder(Path(dataset))
    held, edits = folder.description(), [edit.description for edit in folder.history.edits()]
    return Listing(held.sensors, held.unit, held.simulated, folder.entries(), edits)


def curves_in(dataset: File, names: Collection[str], sensors: Sequence[str]) -> list[Curve]:
    """The named recordings of a dataset folder, with these sensors."""
    from nidor.data.folder import DatasetFolder

    folder = DatasetFolder(Path(dataset))
    read = folder.read((entry for entry in folder.entries() if entry.name in names), sensors)
    return list({entry.id: _curve(recording, sensors) for entry, recording in read}.values())


def curves_read(imported: "ImportResult", most: int) -> list[Curve]:
    """A spread of the recordings that an import read, or would."""
    dataset = imported.batch.dataset
    spread = dataset.recordings[:: -(-len(dataset.recordings) // most)]
    return [_curve(recording, dataset.sensors) for recording in spread]


def doubts_in(dataset: File) -> dict[str, list[str]]:
    """What the importer's checks find wrong with a dataset's recordings, by their names."""
    from nidor.data.doubts import doubts_about
    from nidor.data.folder import DatasetFolder

    return doubts_about(DatasetFolder(Path(dataset)))


def _curve(recording: "Recording", sensors: Sequence[str]) -> Curve:
    """Each stretch keeps its lowest and highest reading, so that no spike is hidden."""
    import numpy as np

    seconds, values = recording.time_s - recording.time_s[0], recording.values
    stride = -(-len(seconds) // _STRETCHES)
    stretches = np.pad(values, ((0, -len(values) % stride), (0, 0)), "edge")
    stretches = stretches.reshape(-1, stride, len(sensors))
    starts = np.arange(len(stretches))[:, None] * stride
    rows = np.concatenate([starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)])
    lines = {
        sensor: np.c_[seconds[kept], values[kept, column]]
        for column, sensor in enumerate(sensors)
        for kept in [np.unique(np.r_[0, rows[:, column], len(seconds) - 1])]
    }
    baselines = np.median(values[: recording.onset or 1], axis=0).tolist()
    times = seconds[[recording.onset, recording.end - 1, -1]].tolist()
    return Curve(
        recording.name,
        recording.label,
        times[0],
        times[1],
        times[2],
        lines,
        dict(zip(sensors, baselines, strict=True)),
    )

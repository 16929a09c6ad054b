"""What a screen adds to a watch: a stretch of it kept as a recording, and the model's map."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Annotated, NamedTuple

import numpy as np

from nidor.api.results import Result
from nidor.api.signatures import File, Help, checked
from nidor.core.errors import NidorError, Option
from nidor.data.folder import DatasetFolder, digest_of
from nidor.data.recording import Dataset
from nidor.device.history import History
from nidor.device.record_plan import check_class_name
from nidor.device.stretch import cut_stretch
from nidor.signal.compression import compressed
from nidor.signal.projection import project
from nidor.simulation.gases import is_clean_air
from nidor.som.grid import HexGrid
from nidor_codegen.model import Model, load_model
from nidor_fw.som import INPUT_TOP


@dataclass
class StretchResult(Result):
    name: str
    label: str
    problems: list[str]  # With any, it is stored but excluded.


@checked
def record_stretch(
    history: History,
    data: File,
    *,
    start_s: Annotated[float, Help("When the smell came, by the watch's `time_s`.")],
    end_s: Annotated[float, Help("When it was taken away.")],
    label: Annotated[str, Help("Its class.")],
) -> StretchResult:
    """Add the readings between two times of a watch to a dataset folder, with their baseline."""
    try:
        check_class_name(label)
    except NidorError as error:
        raise NidorError(error.cause, "Give another {}.", Option("label")) from None
    folder = DatasetFolder(Path(data))
    folder.check(history.sensors, history.unit, history.simulated)
    entries = folder.entries() if folder.exists else []
    labels = (entry.label for entry in entries if entry.label)
    label = next((known for known in labels if known.casefold() == label.casefold()), label)
    name = f"marked-{len(entries) + 1:03}"
    recording, problems = cut_stretch(history, start_s, end_s, name, label, is_clean_air(label))
    digest = digest_of(recording, history.sensors)
    if twin := next((e for e in entries if e.digest == digest and not e.excluded), None):
        raise NidorError(f"This stretch is already saved, as {twin.name}.", "Mark another.")
    warnings = []
    usual_s = median([entry.exposure_s for entry in entries if not entry.excluded] or [0])
    if round(recording.exposure_s) < round(usual_s):
        warnings.append(
            f"{name} lasts {recording.exposure_s:.0f} s, and most recordings {usual_s:.0f} s. "
            "Training cuts them all to the shortest, or leaves out one under half as long."
        )
    dataset = Dataset(history.sensors, history.unit, [recording], history.simulated)
    (name,) = folder.append(dataset, excluded_for="; ".join(problems))
    return StretchResult(name, label, problems, warnings=warnings)


class Cell(NamedTuple):
    x: float  # Neighbours are 1 apart.
    y: float
    name: str | None  # Its air type, or the class whose usual smell is nearest.


def model_map(model: File, model_hash: str) -> list[Cell] | None:
    """The cells that a verdict's `bmu` counts. None if the file holds another model."""
    loaded = load_model(Path(model))
    if loaded.hash != model_hash:
        return None
    if not loaded.map:
        return []
    places = HexGrid(*loaded.map.shape).positions.tolist()
    names = _cell_names(loaded) or [None] * len(places)
    return [Cell(along, across, name) for (across, along), name in zip(places, names, strict=True)]


def _cell_names(model: Model) -> list[str | None]:
    som, novelty = model.map, model.novelty
    if som and som.air_types:
        return [som.air_types[index] for index in som.unit_types]
    if not (som and som.source == "axes" and novelty and model.signatures):
        return []
    usual = np.array(model.signatures).reshape(len(model.classes), len(model.sensors), -1)
    inputs = compressed(usual, novelty.curve, model.trace.bins)
    points = project(novelty.gates[-1].axes[: som.width], inputs, INPUT_TOP)
    distances = np.linalg.norm(np.array(som.codebook)[:, None] - points, axis=2)
    return [model.classes[index] for index in distances.argmin(axis=1)]

"""Training on lab and field data together, and weighing the result against the deployed model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nidor.core.errors import NidorError, Option
from nidor.core.wording import some
from nidor.data.recording import Dataset
from nidor.field.store import FieldStore
from nidor.field.traces import field_traces
from nidor.signal.timing import Mode, choose_timing
from nidor.signal.traces import Traces, join
from nidor.training.comparison import compare
from nidor.training.preparation import lab_traces
from nidor.training.recipe import Recipe
from nidor.training.result import TrainingResult
from nidor.training.train import train
from nidor_codegen.model import Model


def train_on(
    sources: Mapping[str, Dataset | FieldStore],
    recipe: Recipe | None = None,
    deployed: Model | None = None,
) -> TrainingResult:
    """Train on several datasets and pulled field logs at once, each under its path.

    `deployed` is by default the model that the first log's unit ran last. The new model has its
    timing and, unless the recipe says how many to keep, all of its sensors.
    """
    logs = {path: each for path, each in sources.items() if isinstance(each, FieldStore)}
    labs = {path: each for path, each in sources.items() if isinstance(each, Dataset)}
    stores, datasets = list(logs.values()), list(labs.values())
    deployed = deployed or next(filter(None, (store.deployed_model() for store in stores)), None)
    recipe = recipe or Recipe()
    batches, notes = _gather(datasets, stores, deployed, recipe.mode)
    for path in labs:  # They go in the report, which is shared, so they hold no path.
        notes = [note.replace(f"{path}: ", f"{Path(path).absolute().name}: ") for note in notes]
    traces, holders = join(batches), np.repeat([*labs, *logs], list(map(len, batches)))
    if recipe.mode and (recipe.mode == "steady") != traces.spec.steady:
        found = "steady" if traces.spec.steady else "timed"
        raise NidorError(
            f"The deployed model or the field log is {found}, and the new model takes its timing.",
            "Leave out {}, or train on the recordings alone.",
            Option("mode"),
        )
    if deployed and recipe.keep is None:
        recipe = replace(recipe, keep=len(deployed.sensors))
    result = _with_sources(train(traces, recipe), holders[traces.labels != ""])
    if deployed and deployed.stages:
        result = _weighed(result, deployed, stores)
    return replace(result, warnings=(*notes, *result.warnings))


def _gather(
    datasets: Sequence[Dataset],
    stores: Sequence[FieldStore],
    deployed: Model | None,
    mode: Mode | None,
) -> tuple[list[Traces], list[str]]:
    """A batch for each dataset, and then one for each log."""
    batches, notes = [field_traces(store, deployed) for store in stores], []
    for store, batch in zip(stores, batches, strict=True):
        if not (batch.labels != "").any():
            raise NidorError(
                f"{store.path} has no labelled cycle with the deployed sensors and timing.",
                "Label some with nidor label, or leave it out.",
            )
        if (batch.spec, batch.sensors) != (batches[0].spec, batches[0].sensors):
            raise NidorError(
                f"{store.path} and {stores[0].path} were recorded with different sensors or "
                "timing.",
                "Train on each by itself.",
            )
    if deployed:
        spec, sensors = deployed.trace, deployed.sensors
    elif batches:
        spec, sensors = batches[0].spec, batches[0].sensors
    else:
        sensors = _shared_sensors(datasets)
        spec = choose_timing(_pooled(datasets, sensors), mode)
        if unshared := sorted(set(datasets[0].sensors) - set(sensors)):
            notes.append(f"Left out {some(unshared)}, which not all of the datasets have.")
    for index, dataset in enumerate(datasets):
        traces, warnings = lab_traces(dataset, spec, sensors)
        batches.insert(index, traces)
        notes += warnings
    return batches, notes


def _shared_sensors(datasets: Sequence[Dataset]) -> tuple[str, ...]:
    first, *others = datasets
    if len(units := sorted({dataset.unit for dataset in datasets})) > 1:
        raise NidorError(f"The data mixes {' and '.join(units)}.", "Train on one unit at a time.")
    shared = tuple(
        name
        for name in first.sensors
        if all(other.sensor_index(name) is not None for other in others)
    )
    if not shared:
        raise NidorError("The datasets have no sensor in common.", "Rename their columns to match.")
    return shared


def _pooled(datasets: Sequence[Dataset], sensors: tuple[str, ...]) -> Dataset:
    """The labelled recordings of all, with the same columns."""
    recordings = []
    for dataset in datasets:
        columns = np.array([dataset.sensor_index(name) for name in sensors])
        same = dataset.sensors == sensors
        recordings += [
            recording if same else replace(recording, values=recording.values[:, columns])
            for recording in dataset.recordings
            if recording.label
        ]
    return replace(datasets[0], sensors=sensors, recordings=recordings)


def _with_sources(result: TrainingResult, holders: NDArray[np.str_]) -> TrainingResult:
    suspects = (replace(each, source=str(holders[each.row])) for each in result.suspects)
    return replace(result, suspects=tuple(suspects), sources=tuple(holders.tolist()))


def _weighed(
    result: TrainingResult, deployed: Model, stores: Sequence[FieldStore]
) -> TrainingResult:
    """With the comparison, and what follows from it."""
    logged: dict[str, str] = {}
    for store in stores:  # What the unit said includes its calibration.
        records = store.records()
        judged = records[(records["model"] == deployed.hash) & records["verdict"].notna()]
        logged |= dict(zip(judged["record"], judged["verdict"], strict=True))
    comparison, objections = compare(result, deployed, logged)
    notes = []
    if lost := [name for name in deployed.classes if name not in result.model.classes]:
        loss = f"The deployed model knows {some(lost)}, and the new one does not."
        trained_on = deployed.training.get("groups")
        # With all of its data here, a class can only have gone because it was renamed or excluded.
        if isinstance(trained_on, list) and set(trained_on) <= set(result.traces.groups):
            notes.append(loss)
        else:
            objections.append(f"{loss} Give the lab data as well as the field data.")
    if comparison is None:
        notes.append(
            "The two models cannot be compared, since no recording is known to be new to the "
            "deployed one. Add labelled recordings from another day."
        )
    warnings = (*notes, *result.warnings)
    return replace(result, comparison=comparison, objections=tuple(objections), warnings=warnings)

"""Checking the data and the recipe before any time is spent on them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nidor.core.errors import NidorError, Option
from nidor.core.wording import counted, some
from nidor.data.columns import key_of
from nidor.data.recording import MUCH_SHORTER, Dataset
from nidor.signal.readings import is_cut_short
from nidor.signal.timing import Mode, choose_timing
from nidor.signal.traces import Traces, traces_of
from nidor.training.recipe import Recipe
from nidor_codegen.board import load_board
from nidor_codegen.model import MAX_CLASSES, MAX_SENSORS, RESERVED_LABELS
from nidor_codegen.model.timing import TraceSpec

_LONGEST_NAME = 200


def lab_traces(
    dataset: Dataset,
    spec: TraceSpec | None = None,
    sensors: tuple[str, ...] | None = None,
    mode: Mode | None = None,
) -> tuple[Traces, list[str]]:
    """Traces of the labelled recordings that are long enough, and what the user should be told."""
    labelled = [recording for recording in dataset.recordings if recording.label]
    if not labelled:
        raise NidorError("No recording has a label.", "Label some with nidor label.")
    spec = spec or choose_timing(replace(dataset, recordings=labelled), mode)
    short = [recording for recording in labelled if is_cut_short(recording, spec)]
    dataset = replace(dataset, recordings=[r for r in labelled if r not in short])
    if not dataset.recordings:
        raise NidorError(
            f"Every recording is shorter than the model's {spec.exposure_s:g} s of exposure.",
            "Record for that long, or train a new model on these recordings alone.",
        )
    warnings = [*dataset.warnings, *_about_lengths(dataset, spec, [r.name for r in short])]
    return traces_of(dataset, spec, sensors, with_air=True), warnings


def _about_lengths(dataset: Dataset, spec: TraceSpec, short: list[str]) -> Iterator[str]:
    if short:
        yield (
            f"Left out {counted(len(short), 'recording')} with less than {spec.exposure_s:g} s of "
            f"exposure: {some(short)}."
        )
    if not spec.steady and (bare := [r.name for r in dataset.recordings if not r.onset]):
        yield (
            f"There is no clean air in {counted(len(bare), 'recording')}, so the first reading "
            f"stands in for it: {some(bare)}. That is right only if the smell came after it."
        )
    usual_s = np.median([recording.exposure_s for recording in dataset.recordings])
    if spec.exposure_s * (1 + (spec.steady and dataset.has_baselines)) < MUCH_SHORTER * usual_s:
        shortest = min(dataset.recordings, key=lambda recording: recording.exposure_s)
        yield (
            f"Only the {'last' if spec.steady else 'first'} {spec.exposure_s:g} s of each exposure "
            f"is used, though most last {usual_s:g} s, because all must be equally long. The "
            f"shortest is {shortest.name}."
        )


def checked(traces: Traces, recipe: Recipe) -> tuple[Traces, Recipe]:
    """The labelled traces, and the recipe with its sensors spelled as the data spells them."""
    traces = traces.take(traces.labels != "")
    _check_classes(traces)
    for name in (*traces.sensors, *np.unique(traces.labels).tolist()):
        if len(name) > _LONGEST_NAME:
            raise NidorError(
                f"The name {some([name])} is over {_LONGEST_NAME} characters.", "Shorten it."
            )
    sensors = len(traces.sensors)
    if sensors > MAX_SENSORS:
        raise NidorError(f"The data has {sensors:,} sensors.", f"Give at most {MAX_SENSORS:,}.")
    must_keep = tuple(dict.fromkeys(_spelled(name, traces.sensors) for name in recipe.must_keep))
    fewest = max(len(must_keep), 1)
    if recipe.keep is not None and not fewest <= recipe.keep <= sensors:
        required = f", and {len(must_keep)} must be kept" if must_keep else ""
        raise NidorError(
            f"Cannot keep {recipe.keep}: the data has {counted(sensors, 'sensor')}{required}.",
            f"Give {{}} from {fewest} to {sensors}, or leave it out.",
            Option("keep"),
        )
    if recipe.method not in ("default", "paper"):
        raise NidorError(f"There is no method {recipe.method!r}.", "Choose default or paper.")
    if not 0 <= recipe.seed < 2**63:
        raise NidorError(f"The seed is {recipe.seed}.", "Give a whole number from 0 to 2**63 - 1.")
    load_board(recipe.board)
    return traces, replace(recipe, must_keep=must_keep)


def _check_classes(traces: Traces) -> None:
    classes, counts = np.unique(traces.labels, return_counts=True)
    if len(classes) < 2:
        found = f"only one class, {some(classes)}" if len(classes) else "no labelled recordings"
        raise NidorError(
            f"The data has {found}, and training needs at least two classes.",
            "Record another; clean air can be one.",
        )
    if len(classes) > MAX_CLASSES:
        raise NidorError(
            f"The data has {len(classes):,} classes, and a model can hold {MAX_CLASSES}.",
            "Check that the label column names the smell and not the recording.",
        )
    if reserved := sorted(set(classes.tolist()) & set(RESERVED_LABELS)):
        raise NidorError(
            f"{some(reserved)} is a verdict of the nose, so it cannot be a class.",
            "Rename that label, or leave those recordings out.",
        )
    if (counts > 1).sum() < 2:
        raise NidorError(
            f"There is only one recording of {some(classes[counts == 1])}, so nothing is left to "
            "test on.",
            "Record each class several times, best on several days.",
        )


def _spelled(name: str, sensors: tuple[str, ...]) -> str:
    matches = [name] if name in sensors else [s for s in sensors if key_of(s) == key_of(name)]
    if not matches:
        raise NidorError(
            f"There is no sensor {name} to keep.",
            "Choose among {} with {}.",
            some(sensors, 20),
            Option("must_keep"),
        )
    return matches[0]

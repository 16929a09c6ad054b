"""Verdicts for recordings, from the firmware's own code.

A `calibration` here is the line that a unit stores: `Calibration.board_line()`.
"""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from nidor import progress
from nidor.core.errors import NidorError
from nidor.data.dataset import load_dataset
from nidor.data.recording import Dataset
from nidor.data.table import ReadOptions
from nidor.signal.levels import UNIT_OF
from nidor.signal.readings import is_cut_short
from nidor.signal.responses import climate_reading
from nidor.signal.traces import Traces, traces_of
from nidor_codegen.emit.tables import tables_of
from nidor_codegen.model import Model
from nidor_fw.calibration import use
from nidor_fw.nose import Nose
from nidor_fw.tables import Tables
from nidor_fw.verdict import explain

_OTHER_TIME_UNIT = 100  # Data this many times as slow and as long as the model's is not in seconds.


@dataclass(frozen=True)
class Outcome:
    """The integers that the firmware holds after a cycle."""

    trace: tuple[int, ...]
    features: tuple[int, ...]
    verdict: tuple[int, ...]
    faults: tuple[int, ...]
    estimates: tuple[int, ...]


@dataclass(frozen=True)
class Verdict:
    recording: str
    label: str  # A class, "unknown" or "fault".
    best: str
    confidence: float
    bmu: int | None
    faults: list[str]
    early_label: str
    early_seconds: float
    fault_kinds: dict[str, str]
    novelty: float  # 1 is the limit past which a smell is unknown.
    air_type: str | None
    amounts: dict[str, float | None]
    bounds: dict[str, dict[str, float]]  # `at_least` or `at_most`, for an amount out of range.
    mixture: dict[str, float]  # For an unknown smell, the shares of two classes that explain it.
    drift: float  # Over the recordings so far. From 1 on, recalibration is due.
    features: list[int]


_Verdict = TypeVar("_Verdict", bound=Verdict)


def load_data_for(
    model: Model, path: Path, unit: str | None = None, options: ReadOptions | None = None
) -> Dataset:
    """A folder knows its unit, and a table is taken to be in the model's."""
    unit = unit or (None if path.is_dir() else UNIT_OF[model.trace.signal])
    dataset = load_dataset(path, unit, options=options)
    spec, first = model.trace, dataset.recordings[0]
    if min(first.step_s * spec.rate_hz, first.exposure_s / spec.exposure_s) > _OTHER_TIME_UNIT:
        raise NidorError(
            f"The exposure of {first.name} lasts {first.exposure_s:,.0f} s, and the model's "
            f"{spec.exposure_s:g} s.",
            "Check that time_s is in seconds, not milliseconds.",
        )
    return dataset


def load_nose(model: Model, calibration: bytes = b"") -> Nose:
    """The firmware's judge, on the tables that a board would hold."""
    nose = Nose(tables_of(model))
    if calibration and not use(nose, calibration):
        raise NidorError("The calibration is damaged.", "Make it again with nidor calibrate.")
    return nose


def outcomes(model: Model, traces: Traces, calibration: bytes = b"") -> list[Outcome]:
    nose = load_nose(model, calibration)
    traces = traces.of_sensors(model.sensors)
    results = []
    for cycle in progress.track(range(len(traces)), "Judging"):
        trace = array("H", traces.levels[cycle].tobytes())
        air = climate_reading(traces.temperature_c[cycle], traces.humidity_pct[cycle])
        nose.set_climate(*air or (None, None))
        nose.begin()
        for bins in range(1, model.trace.bins + 1):
            nose.judge_early(trace, bins)
        nose.judge(trace)
        features = nose.features[: nose.model.FEATURES]
        held = (trace, features, nose.verdict, nose.faults, nose.estimates)
        results.append(Outcome(*map(tuple, held)))
    return results


def _verdict(tables: Tables, recording: str, outcome: Outcome) -> Verdict:
    facts = explain(tables, outcome.verdict, outcome.faults, outcome.estimates)
    return Verdict(recording=recording, features=list(outcome.features), **facts)


def withheld(verdict: _Verdict) -> _Verdict:
    """A recording that stops early cannot support a class."""
    return replace(
        verdict,
        label="fault" if verdict.label == "fault" else "unknown",
        early_label="fault" if verdict.early_label == "fault" else "unknown",
        amounts=dict.fromkeys(verdict.amounts),
        bounds={},
        mixture={},
    )


def verdicts_of(model: Model, traces: Traces, calibration: bytes = b"") -> list[Verdict]:
    """Verdicts on traces, such as those of a field log."""
    judged = zip(traces.names.tolist(), outcomes(model, traces, calibration), strict=True)
    tables = tables_of(model)
    return [_verdict(tables, name, outcome) for name, outcome in judged]


def predict(model: Model, dataset: Dataset, calibration: bytes = b"") -> list[Verdict]:
    traces = traces_of(dataset, model.trace, model.sensors)
    return describe_all(model, dataset, outcomes(model, traces, calibration))


def describe_all(model: Model, dataset: Dataset, results: Sequence[Outcome]) -> list[Verdict]:
    tables, verdicts = tables_of(model), []
    for recording, outcome in zip(dataset.recordings, results, strict=True):
        verdict = _verdict(tables, recording.name, outcome)
        verdicts.append(withheld(verdict) if is_cut_short(recording, model.trace) else verdict)
    return verdicts


def warnings_for(model: Model, dataset: Dataset, verdicts: Sequence[Verdict]) -> list[str]:
    warnings = []
    if short := [r.name for r in dataset.recordings if is_cut_short(r, model.trace)]:
        warnings.append(
            f"{len(short)} recordings, such as {short[0]}, stop before the model's "
            f"{model.trace.exposure_s:g} s of exposure, so their verdict is unknown."
        )
    bare = [r.name for r in dataset.recordings if r.onset <= 1]
    if bare and model.trace.baseline_s > 2 * dataset.recordings[0].step_s:
        warnings.append(
            f"{len(bare)} recordings, such as {bare[0]}, have no baseline, so the first row stands "
            f"in. The model expects {model.trace.baseline_s:g} s of clean air before the smell."
        )
    return warnings + health_warnings(model, dataset.unit, verdicts)


def health_warnings(model: Model, unit: str, verdicts: Sequence[Verdict]) -> list[str]:
    warnings = []
    if verdicts and all(len(verdict.faults) == len(model.sensors) for verdict in verdicts):
        warnings.append(
            f"Every sensor looks broken. Check that the readings are in {unit}, "
            "on the same scale as the training data."
        )
    if verdicts and verdicts[-1].drift >= 1:
        warnings.append(
            "The last recordings lie far from the training data. If they are smells that the model "
            "knows, the sensors have drifted: record a few of each and run nidor calibrate."
        )
    return warnings

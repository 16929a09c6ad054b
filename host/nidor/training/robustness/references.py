"""Calibrating from a user's file or folder, and checking that it helps."""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np

from nidor import progress
from nidor.core.arrays import Integers
from nidor.core.errors import NidorError, Option
from nidor.core.files import head
from nidor.core.wording import some
from nidor.data.recording import Dataset
from nidor.field.store import FieldStore, is_store
from nidor.field.traces import field_traces
from nidor.signal.traces import Traces
from nidor.signal.verdicts import Verdict, load_data_for, verdicts_of
from nidor.training.robustness.calibration import (
    MIN_REFERENCES,
    Calibration,
    calibrate,
    gains_alone,
    load_calibration,
    usable,
)
from nidor.training.robustness.cold import refuse_cold
from nidor_codegen.model import RESERVED_LABELS, Model
from nidor_fw.responses import GAIN_BITS
from nidor_fw.trace import LEVELS_PER_OCTAVE

MAX_CHECKS = 10  # Folds, when the firmware judges references that a correction has not seen.
_MOST_FAULTY = 0.1  # Of the references.


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    right_before: int
    right_after: int | None  # With each reference held out. None if there are too few for that.
    warnings: list[str]

    @property
    def gains(self) -> dict[str, float]:
        """Each sensor's gain at the end of the exposure; for a steady model, on its readings."""
        sensors = self.calibration.sensors
        last = np.reshape(self.calibration.gains, (len(sensors), -1))[:, -1] / 2**GAIN_BITS
        if offsets := self.calibration.offsets:
            last = np.exp2(np.divide(offsets, LEVELS_PER_OCTAVE))
        return dict(zip(sensors, last.round(3).tolist(), strict=True))

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.calibration.model,
            "references": len(self.calibration.references),
            "gains": self.gains,
            "right_before": self.right_before,
            "right_after": self.right_after,
            "warnings": self.warnings,
        }


def _right(traces: Traces, verdicts: list[Verdict]) -> Integers:
    """How many have their own label as their verdict, and how many as their nearest class."""
    named = np.array([(verdict.label, verdict.best) for verdict in verdicts])
    return (named == traces.labels[:, None]).sum(axis=0)


def _right_held_out(model: Model, traces: Traces) -> Integers | None:
    if len(traces) <= MIN_REFERENCES:
        return None
    right = np.zeros(2, int)
    checks = np.arange(len(traces)) % MAX_CHECKS
    for check in (checks == number for number in np.unique(checks)):
        held, others = traces.take(check), traces.take(~check)
        try:
            right += _right(held, verdicts_of(model, held, calibrate(model, others).board_line()))
        except NidorError:  # The others may be all clean air.
            return None
    return right


def _sound(model: Model, traces: Traces) -> Traces:
    """Without the odd reference that shows a fault, as a sound sensor's can. More are refused."""
    faults = [
        # A weak sensor is what calibration is for.
        [f"{s} is {kind}" for s, kind in verdict.fault_kinds.items() if kind != "unresponsive"]
        for verdict in verdicts_of(model, traces)
    ]
    faulty = np.array(list(map(bool, faults)))
    if faulty.mean() > _MOST_FAULTY:
        first = int(faulty.argmax())
        raise NidorError(
            f"{faults[first][0]} in the reference {traces.names[first]}.",
            "Mend it (nidor doctor helps), then record the references again.",
        )
    return traces.take(~faulty)


def _refuse_swapped_labels(labels: list[str], names: list[str]) -> None:
    """Drift can move one class onto another, but does not make classes change places.

    A correction would, and from then on the unit would name them wrongly with confidence.
    """
    named: dict[str, set[str]] = {}
    for label, name in zip(labels, names, strict=True):
        if name not in RESERVED_LABELS:
            named.setdefault(label, set()).add(name)
    try:
        TopologicalSorter({label: to for label, to in named.items() if label not in to}).prepare()
    except CycleError as error:
        raise NidorError(
            f"The references labelled {some(sorted(set(error.args[1])))} smell like each other's "
            "classes. Their labels look swapped.",
            "Mend them with nidor label.",
        ) from None


def checked_calibration(
    model: Model, references: Dataset | Traces, has_valve: bool = True
) -> Calibrated:
    traces = usable(model, references, has_valve)
    refuse_cold(model, traces, references if isinstance(references, Dataset) else None)
    with progress.task("Checking the calibration"), progress.shown_by(None):
        given, traces = traces.names.tolist(), _sound(model, traces)
        calibration = calibrate(model, traces)
        verdicts = verdicts_of(model, traces)
        _refuse_swapped_labels(traces.labels.tolist(), [verdict.label for verdict in verdicts])
        # As they stand, another unit's references are all unknown.
        scaled = verdicts_of(model, traces, gains_alone(model, traces).board_line())
        _refuse_swapped_labels(traces.labels.tolist(), [verdict.best for verdict in scaled])
        corrected = verdicts_of(model, traces, calibration.board_line())
        before, after = _right(traces, verdicts), _right_held_out(model, traces)
    if after is not None and (lost := (before - after).max()) > max(1, len(traces) // 10):
        raise NidorError(
            f"This calibration would make things worse: {lost} fewer of the {len(traces)} "
            "references come out right with it.",
            "Check their labels, and that they are about as strong as the training samples were.",
        )
    warnings = []
    if faulty := sorted(set(given) - set(traces.names)):
        warnings.append(f"Left out, since a sensor seems faulty in them: {some(faulty)}.")
    if sum(verdict.label == "unknown" for verdict in corrected) > len(traces) / 2:
        warnings.append(
            "Most references are unknown to the model even with this calibration. Check that they "
            "are the trained smells, at about the trained strength; if so, record more or retrain."
        )
    elif calibration.limit_pct == 100:
        warnings.append(
            "The references show no drift beyond their own scatter, so this calibration changes "
            "nothing. More references can show a smaller drift."
        )
    if missing := sorted(set(model.classes) - set(traces.labels)):
        warnings.append(
            f"There is no reference of {', '.join(missing)}. Two of each class is best."
        )
    given = (
        [each.label for each in references.recordings]
        if isinstance(references, Dataset)
        else references.labels
    )
    if strange := sorted({label for label in given if label} - set(model.classes)):
        warnings.append(f"Left out, as no class of the model: {some(strange)}.")
    return Calibrated(
        calibration, int(before[0]), None if after is None else int(after[0]), warnings
    )


def _of_one_unit(store: FieldStore, model: Model, unit_id: str | None) -> Traces:
    traces = field_traces(store, model)
    owners = store.records().set_index("record")["unit"][traces.names].to_numpy(str)
    units = sorted(set(owners[traces.labels != ""].tolist()))
    if unit_id and units and unit_id not in units:
        raise NidorError(
            f"The labelled records in {store.path} are of {some(units)}, but this unit is "
            f"{unit_id}.",
            "A calibration is for one unit. Pull this one, and label some of its records.",
        )
    if not unit_id and len(units) > 1:
        raise NidorError(
            f"{store.path} holds labelled records of several units: {some(units)}.",
            "A calibration is for one. Connect it, and add {}.",
            Option("port"),
        )
    return traces.take(owners == unit_id) if unit_id else traces


def calibrate_from(
    model: Model,
    path: Path,
    unit: str | None = None,
    has_valve: bool = True,
    unit_id: str | None = None,
) -> Calibrated:
    """Of a pulled log, only the records of `unit_id` count."""
    if is_store(path):
        return checked_calibration(model, _of_one_unit(FieldStore(path), model, unit_id))
    if path.is_file() and head(path).startswith(b'{"format":"nidor-calibration"'):
        return checked_calibration(model, load_calibration(path).traces())
    return checked_calibration(model, load_data_for(model, path, unit), has_valve)

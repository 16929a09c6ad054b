"""Calibrating a unit, from reference exposures that it is given or guides."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from nidor.api.live import Exposures, Person
from nidor.api.outputs import CALIBRATION
from nidor.api.results import Document, NextStep, Result
from nidor.api.signatures import File, Help, checked, paths
from nidor.core.errors import NidorError, Option
from nidor.core.files import all_or_nothing, claim, write_text

if TYPE_CHECKING:
    from nidor.training.robustness.references import Calibrated


@dataclass
class CalibrateResult(Result):
    calibrated: "Calibrated | None"  # None if the unit's was cleared, or recording was stopped.
    file: Path | None
    port: str | None  # Of the unit that was changed.
    recordings: Path | None = None  # The folder of the references, if they were recorded.
    exposures: Exposures | None = None

    def document(self) -> Document:
        guided = self.exposures.document() | self._fields("recordings") if self.exposures else {}
        if self.calibrated:
            return guided | self.calibrated.summary() | self._fields("file", "port", "warnings")
        return guided or {"port": self.port, "cleared": True}


@checked
def calibrate(
    model: Annotated[File, Help("The model that the unit runs.", "MODEL")],
    data: Annotated[
        File | None,
        Help(
            "Labelled reference exposures: a dataset, a table, a pulled log or an older "
            "calibration. Default: record two of each class now."
        ),
    ] = None,
    *,
    output: Annotated[
        File | None, Help("Write the calibration to this file instead of a unit.")
    ] = None,
    port: Annotated[str | None, Help("The unit's port. Default: the only one.")] = None,
    unit: Annotated[
        str | None, Help("A table's unit: volts, ohms or counts. Default: the model's.")
    ] = None,
    clear: Annotated[bool, Help("Remove the unit's calibration.")] = False,
    reuse: Annotated[bool, Help("Use the references on the unit, even if set aside.")] = False,
    recordings: Annotated[
        File | None, Help("The folder to record into, or resume. Default: a new one.", "DIR")
    ] = None,
    warm_up: Annotated[int, Help("Most minutes to wait for the sensors to settle.", min=0)] = 30,
    purge: Annotated[int, Help("Most seconds to wait for the baseline to return.", min=0)] = 600,
    yes: Annotated[bool, Help("Ask nothing: the samples change by themselves.")] = False,
    keep_flawed: Annotated[bool, Help("Keep an exposure that fails its check.")] = False,
    person: Person | None = None,
) -> CalibrateResult:
    """Correct drift, a replaced sensor or a second unit, from a few reference exposures."""
    from nidor.api.operator import tended_by
    from nidor.data.folder import DatasetFolder
    from nidor.device import record_references as guide
    from nidor.device.calibration import store_calibration, stored_calibration, valve_and_id
    from nidor.device.record_plan import remaining
    from nidor.training.robustness.calibration import require_classes
    from nidor.training.robustness.references import calibrate_from, checked_calibration
    from nidor_codegen.model import load_model

    trained, file = load_model(Path(model)), Path(output) if output else None
    clearing = Option("clear", True)
    ways = (
        ("the reference exposures", data),
        (clearing, clear),
        (Option("reuse", True), reuse),
        (Option("recordings"), recordings),
    )
    if len(given := [way for way, value in ways if value]) > 1:
        raise NidorError("", "Give either {} or {}.", *given[:2])
    if clear and file:
        cause = f"{clearing} changes the unit and writes no file."
        raise NidorError(cause, "Leave out {}.", Option("output"))
    if clear:
        return CalibrateResult(None, None, store_calibration(trained, None, port))
    require_classes(trained)

    result = CalibrateResult(None, None, None)
    if not data and not reuse:
        data = result.recordings = Path(recordings or f"references-{datetime.now():%Y%m%d-%H%M%S}")
        folder, person = DatasetFolder(data), person or Person()
        planned = guide.reference_steps(trained, folder)
        steps, patience = remaining(planned, folder), guide.PATIENCE.at_most(warm_up, purge)
        so_far = result.exposures = Exposures(len(planned) - len(steps), len(planned))
        again = {"output": file, "port": port, "yes": yes}
        asked = {name: value for name, value in again.items() if value}
        so_far.next_steps = [NextStep("calibrate", Path(model), recordings=data, **asked)]
        person.tell(
            f"{len(steps)} exposures of {guide.exposure_s(trained):.0f} s to go, saved in {data}. "
            "Make each about as strong as the training samples were."
        )
        with tended_by(person, so_far, attended=not yes, keep_flawed=keep_flawed) as operator:
            guide.record_references(trained, steps, folder, operator, port, patience)
        result.warnings = list(so_far.warnings)
        if so_far.interrupted:
            result.next_steps = so_far.next_steps
            return result

    with all_or_nothing():  # Only now, or it would hold back the recordings too.
        claim(file, CALIBRATION, paths(model, data))
        if data:
            no_unit = file and not port and not result.recordings
            valve, unit_id = (True, None) if no_unit else valve_and_id(port)
            result.calibrated = calibrate_from(trained, Path(data), unit, valve, unit_id)
        else:
            result.calibrated = checked_calibration(trained, stored_calibration(port).traces())
        calibration = result.calibrated.calibration
        if file:
            write_text(file, calibration.to_bytes().decode())
        if port or not file:
            result.port = store_calibration(trained, calibration, port)
    result.file, result.warnings = file, [*result.warnings, *result.calibrated.warnings]
    return result

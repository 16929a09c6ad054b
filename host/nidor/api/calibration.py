"""Calibrating a unit, from reference exposures."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from nidor.api.outputs import CALIBRATION
from nidor.api.results import Document, Result
from nidor.api.signatures import File, Help, checked, paths
from nidor.core.errors import NidorError, Option
from nidor.core.files import all_or_nothing, claim, write_text

if TYPE_CHECKING:
    from nidor.training.robustness.references import Calibrated

_Unit = Annotated[str | None, Help("A table's unit: volts, ohms or counts. Default: the model's.")]


@dataclass
class CalibrateResult(Result):
    calibrated: "Calibrated | None"  # None if the unit's was cleared.
    file: Path | None
    port: str | None  # Of the unit that was changed.

    def document(self) -> Document:
        if self.calibrated is None:
            return {"port": self.port, "cleared": True}
        return self.calibrated.summary() | self._fields("file", "port")


@checked
@all_or_nothing()
def calibrate(
    model: Annotated[File, Help("The model that the unit runs.", "MODEL")],
    data: Annotated[
        File | None, Help("Labelled reference exposures: a dataset, a table or a pulled log.")
    ] = None,
    *,
    output: Annotated[
        File | None, Help("Write the calibration to this file instead of a unit.")
    ] = None,
    port: Annotated[str | None, Help("The unit's port. Default: the only one.")] = None,
    unit: _Unit = None,
    clear: Annotated[bool, Help("Remove the unit's calibration.")] = False,
) -> CalibrateResult:
    """Correct drift, a replaced sensor or a second unit, from a few reference exposures."""
    from nidor.device.calibration import store_calibration
    from nidor.training.robustness.references import calibrate_from
    from nidor_codegen.model import load_model

    trained, file = load_model(Path(model)), Path(output) if output else None
    clearing = Option("clear", True)
    if clear == (data is not None):
        raise NidorError("", "Give either the reference exposures or {}.", clearing)
    if clear and file:
        cause = f"{clearing} changes the unit and writes no file."
        raise NidorError(cause, "Leave out {}.", Option("output"))
    if data is None:
        return CalibrateResult(None, None, store_calibration(trained, None, port))
    claim(file, CALIBRATION, paths(model, data))
    calibrated = calibrate_from(trained, Path(data), unit)
    if file:
        write_text(file, calibrated.calibration.to_bytes().decode())
    if port or not file:
        port = store_calibration(trained, calibrated.calibration, port)
    return CalibrateResult(calibrated, file, port, warnings=calibrated.warnings)

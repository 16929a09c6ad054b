"""Whether a calibration still holds for a retrained model.

References describe a unit as it was on one day. They serve a new model only while nothing in its
training data suggests that the sensors have changed since.
"""

from pathlib import Path

import numpy as np

from nidor.core.errors import NidorError, Option
from nidor.core.wording import some
from nidor.training.robustness.calibration import Calibration, Trained, load_calibration
from nidor.training.robustness.references import checked_calibration
from nidor_codegen.model import Model
from nidor_fw.responses import GAIN_BITS
from nidor_fw.trace import LEVELS_PER_OCTAVE

# New days of the same sensors may lie beyond the old days by as much as those differed, or by 5%.
_LEAST_ROOM_LEVELS = 145


class Superseded(NidorError):
    """The references were sound, and the model's training data is newer word of the sensors."""

    def __init__(self, cause: str) -> None:
        remedy = "If the unit needs one, run nidor calibrate: with {} if its sensors are the same."
        super().__init__(cause, remedy, Option("reuse", True))


def _trained(stored: Calibration) -> Trained:
    """Version 1 tells only by its gains how the training data lay from its references."""
    if stored.trained:
        return stored.trained
    sensors = len(stored.sensors)
    if len(stored.gains) != sensors * (1 + stored.trace.bins):
        raise Superseded("It does not say what sensors its first model was trained on.")
    gains = np.reshape(stored.gains, (sensors, -1)).clip(1) / 2**GAIN_BITS
    middles = np.rint(LEVELS_PER_OCTAVE * np.median(np.log2(gains), axis=1)).astype(int).tolist()
    half = _LEAST_ROOM_LEVELS // 2
    return Trained(groups=(), spans=tuple((at - half, at + half) for at in middles))


def carried_to(model: Model, stored: Calibration) -> tuple[Calibration, list[str]]:
    """`stored` as it serves `model`, and warnings. It raises the reason if it does not."""
    if stored.model == model.hash:
        return stored, []
    try:
        found = checked_calibration(model, stored.traces())
    except NidorError as error:  # Its own remedy is for references that can still be edited.
        raise NidorError(error.cause, "Record new references with nidor calibrate.") from None
    before, now = _trained(stored), found.calibration.trained
    assert now
    if any(before.groups) and any(now.groups) and not set(before.groups) & set(now.groups):
        raise Superseded("The model was trained anew, on none of the earlier recordings.")
    old = np.array(before.spans)[[stored.sensors.index(name) for name in model.sensors]]
    new, room = np.array(now.spans), np.maximum(np.diff(old), _LEAST_ROOM_LEVELS)
    unlike_old = np.abs(new - old.mean(axis=1, keepdims=True)) > np.diff(old) / 2 + room
    if (changed := (unlike_old & (np.abs(new) > room)).any(axis=1)).any():
        raise Superseded(
            f"In the model's training data, {some(np.array(model.sensors)[changed].tolist())} "
            "respond neither as before nor as in the references. The sensors may have changed, or "
            "the data may mix several units."
        )
    if unlike_old.any() and found.right_before >= (found.right_after or 1):
        raise Superseded(
            "The model has been trained on sensors like the references', and names those as well "
            "without a correction."
        )
    # The next model is held against the first, and may have a use for what this one has not.
    kept = {"sensors": stored.sensors, "references": stored.references, "trained": before}
    return found.calibration.model_copy(update=kept), found.warnings


def line_for(model: Model, path: Path | str | None) -> tuple[bytes, list[str]]:
    """What a unit would run `model` with, if it stored the calibration in `path`; and warnings."""
    if not path:
        return b"", []
    try:
        calibration, warnings = carried_to(model, load_calibration(Path(path)))
    except Superseded as reason:
        return b"", [f"{path} is set aside, and this model runs without it. {reason}"]
    return calibration.board_line(), warnings

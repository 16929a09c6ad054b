"""The calibration that a unit stores beside its model."""

from nidor.core.errors import NidorError, Option
from nidor.device.bench import read_rig
from nidor.device.link import Link
from nidor.device.upload import Uploader
from nidor.training.robustness.calibration import Calibration, parse_calibration
from nidor.training.robustness.carrying import carried_to
from nidor_codegen.model import Model
from nidor_fw.calibration import PATH

RESTART_AFTER_S = 90
_EXISTS = f"{PATH[1:]!r} in __import__('os').listdir('/')"
_ACCEPTS = (
    "__import__('nidor_fw.calibration').calibration.use("
    "__import__('nidor_fw.nose').nose.Nose(__import__('nidor_model')),{line!r})"
)


def _require_readable(link: Link, line: bytes) -> None:
    """Firmware passes over a calibration of a later version, and would run uncorrected."""
    if not link.evaluate(_ACCEPTS.format(line=line)):
        raise NidorError(
            f"The firmware on {link.port} is too old for this calibration.",
            "Run nidor flash with the same model first.",
        )


def store_calibration(model: Model, calibration: Calibration | None, port: str | None) -> str:
    """Put a calibration on the unit that runs `model`, or with None remove it. Returns the port."""
    with Link(port, RESTART_AFTER_S) as link:
        link.require_model(model.hash)
        if calibration:
            _require_readable(link, calibration.model_copy(update={"mixing": ()}).board_line())
            Uploader(link).put(PATH, calibration.to_bytes())
        elif link.evaluate(_EXISTS):
            link.run(f"__import__('os').remove({PATH!r})")
        return link.port


def valve_and_id(port: str | None) -> tuple[bool, str]:
    """Whether the unit has a valve, and the id that its log carries."""
    with Link(port, RESTART_AFTER_S) as link:
        return read_rig(link).has_valve, link.device.unit_id


def stored_calibration(port: str | None) -> Calibration:
    """What the unit holds, for whichever model."""
    with Link(port, RESTART_AFTER_S) as link:
        if not link.evaluate(_EXISTS):
            raise NidorError(
                f"The unit on {link.port} holds no references.",
                "Leave out {} to record some.",
                Option("reuse", True),
            )
        return parse_calibration(link.read_file(PATH), "The unit's calibration")


def refit_calibration(link: Link, model: Model) -> list[str]:
    """After an update, fit the unit's references to its new model. Returns warnings.

    If they do not serve it, the file stays as it is. Firmware passes over another model's.
    """
    content = link.read_file(PATH)  # A lost link is no reason to set anything aside.
    try:
        stored = parse_calibration(content, "The unit's calibration")
        carried, warnings = carried_to(model, stored)
    except NidorError as reason:
        return [f"The unit's calibration is set aside, and this model runs without it. {reason}"]
    if carried is not stored:
        Uploader(link).put(PATH, carried.to_bytes())
    return warnings

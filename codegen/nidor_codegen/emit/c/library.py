"""The files of a model's C library."""

import re
from array import array
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from urllib.parse import quote

import jinja2

from nidor_codegen.emit.c import feeder
from nidor_codegen.emit.c.functions import Translation
from nidor_codegen.emit.c.selftest import SelfTest
from nidor_codegen.emit.tables import tables_of
from nidor_codegen.errors import NidorError
from nidor_codegen.model import Model
from nidor_fw import cycle, log_format, verdict
from nidor_fw.calibration import use
from nidor_fw.responses import TOP
from nidor_fw.tables import Tables

_FILES = (
    "src/nidor.h",
    "examples/Nose/Nose.ino",
    "library.properties",
    "library.json",
    "CMakeLists.txt",
    "idf_component.yml",
)
_KNOT_CODES = 256  # For amounts that span 10,000 to 1, the lines then err by under 0.1%.
_FAULTS = (*range(verdict.NOISY + 1), verdict.SATURATED, verdict.DRIFTING)
READING_UNITS = {"conductance": "ohms", "voltage": "microvolts", "count": "counts"}


@dataclass(frozen=True)
class Library:
    files: dict[str, str]  # By path.
    replayer: str  # A program around src/nidor.c, for the host. templates/replay.c.j2 describes it.
    translation: Translation


def _string(text: str) -> str:
    """Octal escapes end after three digits, and leave no quote, trigraph or other script."""
    spelled = re.sub(rb"[^\w +.,:()=-]", lambda byte: b"\\%03o" % ord(byte[0]), text.encode())
    return f'"{spelled.decode()}"'


def _identifiers(names: tuple[str, ...]) -> list[str]:
    """Each name in capitals, or its number where that would be empty or not its own."""
    words = [re.sub(r"[^A-Z0-9]+", "_", name.upper()).strip("_") for name in names]
    is_own = [words.count(word) == 1 and re.search("[A-Z]", word) for word in words]
    return [word if is_own[at] else str(at) for at, word in enumerate(words)]


def _amount_knots(scale: tuple[float, float, bool]) -> list[float | None]:
    """Straight lines between these stand for the firmware's curve, which would need pow()."""
    return [verdict.amount(min(code, TOP), scale) for code in range(0, TOP + 2, _KNOT_CODES)]


def build_nose(tables: Tables, calibration: bytes = b"") -> SelfTest:
    """The library's objects, as they are when it starts."""
    root = SelfTest(tables)
    if calibration and not use(root.feeder.loop.cycle.nose, calibration):
        raise NidorError("The calibration is damaged.", "Make it again with nidor calibrate.")
    return root


def build_library(model: Model, calibration: bytes = b"") -> Library:
    """`calibration` is the line that a unit would store."""
    tables = tables_of(model)
    root = build_nose(tables, calibration)
    loop = root.feeder.loop
    names = vars(verdict) | {"self_test": root, "feeder": root.feeder, "loop": loop}
    names |= {"trace": loop.cycle.trace, "nose": loop.cycle.nose, "model": tables}
    translation = Translation(root, names)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "string": _string,
        "remark": partial(quote, safe=" :+=()"),  # No %-code can end a comment.
        "numbered": lambda names: list(enumerate(names)),
        "identifiers": _identifiers,
        "amount_knots": _amount_knots,
        "float": "{:.6e}f".format,
    }
    templates.globals |= {
        "c": translation.expression,
        "array": array,
        "knot_codes": _KNOT_CODES,
        "model": tables,
        "air_types": tables.MAP.air_types if tables.MAP else (),
        "faults": [(code, verdict.fault_name(code)) for code in _FAULTS],
        "unit": READING_UNITS[tables.SIGNAL],
        "data": "simulated" if model.simulated else "recorded",
        "calibrated": bool(calibration),
        "checksum": build_nose(tables, calibration).run(),
        "version": version("nidor"),
        **{
            module.__name__.rpartition(".")[2]: module
            for module in (cycle, log_format, verdict, feeder)
        },
    }

    def render(path: str, **more: str) -> str:
        return templates.get_template(f"{path.rpartition('/')[2]}.j2").render(more)

    api = render("api.c")
    source = render("nidor.c", firmware=translation.source(api), api=api)
    files = {"src/nidor.c": source} | {path: render(path) for path in _FILES}
    return Library(files, render("replay.c"), translation)

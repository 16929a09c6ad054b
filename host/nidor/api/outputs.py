"""How a command knows a file for its own earlier output. `nidor.core.files` holds the rule."""

from pathlib import Path
from typing import TYPE_CHECKING

from nidor.core.files import Kind, claim, head, marked
from nidor.reports.training import TITLE

if TYPE_CHECKING:
    from nidor_codegen.model import Model

DEMO_MARK = "# Each run of nidor demo writes this file again. Edit a copy."


def _model(path: Path) -> "Model":
    from nidor_codegen.model import load_model

    return load_model(path)


TRAINED_MODEL = Kind("a model from nidor train", lambda path: _model(path).stages)
SURVEY_MODEL = Kind("a model from nidor survey", lambda path: not _model(path).stages)
DEMO_MODEL = Kind("a model of simulated data", lambda path: _model(path).simulated)
DEMO_BOARD = marked("the demo's board file", f"^{DEMO_MARK}")
TRAINING_REPORT = marked("a training report", f"<title>{TITLE}</title>")
CURVES = marked("a page from nidor import", "<title>Imported recordings</title>")
CALIBRATION = marked("a calibration", r'^\{"format":"nidor-calibration"')
DIAGRAM = marked("a diagram from nidor boards", r'^<svg .* role="img">\n<title>Wiring of ')
EXPORTED_FOREST = marked(
    "a forest from nidor export", r"^(<\?php\n)?\S+ The forest of nidor model "
)


def report_of(model: Path, digest: str) -> Path | None:
    """The training report beside a model file, if it is about the model with this hash."""
    page = model.parent / f"{model.stem}.html"
    subtitle = f"Model {digest}".encode()  # The hash alone may be that of a deployed model.
    is_its = page.is_file() and TRAINING_REPORT.is_one(page) and subtitle in head(page)
    return page if is_its else None


def claim_outdated_report(model: Path, new_hash: str) -> None:
    """The report beside a model goes when that model does, even if none takes its place."""
    if model.is_file() and head(model) and (old_hash := _model(model).hash) != new_hash:
        claim(report_of(model, old_hash), TRAINING_REPORT)

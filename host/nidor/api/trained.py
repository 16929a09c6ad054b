"""A model that was trained earlier, with the figures that its report carries."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nidor.api.outputs import report_of
from nidor.api.signatures import File
from nidor.core.errors import NidorError
from nidor.core.files import all_or_nothing, write_bytes

if TYPE_CHECKING:
    from nidor.reports.training.scores import Scores
    from nidor_codegen.model import Model


@dataclass(frozen=True)
class Trained:
    path: Path
    model: "Model"
    report: Path | None  # The one beside it, if that is about this model.
    scores: "Scores | None"


def trained_model(model: File) -> Trained:
    """A model, the report beside it, and the held-out figures and verdicts that the report has."""
    from nidor.reports.training.scores import Scores
    from nidor_codegen.model import load_model

    loaded = load_model(path := Path(model))
    report = report_of(path, loaded.hash)
    return Trained(path, loaded, report, Scores.in_report(report) if report else None)


@all_or_nothing()
def keep_model(model: File, folder: File) -> Path:
    """Copy a model and its report into `folder`, named by its hash, where nothing replaces it."""
    trained = trained_model(model)
    kept = Path(folder, f"{trained.model.hash}.json")
    if not (kept.exists() and trained_model(kept).model.hash == trained.model.hash):
        write_bytes(kept, trained.path.read_bytes())  # Which refuses to replace another model.
    if trained.report and not kept.with_suffix(".html").exists():
        write_bytes(kept.with_suffix(".html"), trained.report.read_bytes())
    return kept


def deployed_model(folder: File, digest: str | None = None) -> Path | None:
    """The copy under `folder` of the model with this hash; or else of the one last pulled from."""
    from nidor.api.folders import contents
    from nidor.field.store import FieldStore
    from nidor_codegen.model import load_model

    held = contents(folder)
    files = sorted(held.models, key=lambda path: path.stem != digest)
    for store in map(FieldStore, held.pulled):
        if digest := digest or getattr(store.deployed_model(), "hash", None):
            files.append(store.model_path(digest))
    for file in files if digest else ():
        with suppress(NidorError, OSError):  # What cannot be read is no copy.
            if load_model(file).hash == digest:
                return file
    return None


def recorded_on(dataset: File) -> str | Path | None:
    """The board that `record` made a dataset on: a stock board's name, or a file."""
    from nidor.device.origin import origin_of

    return origin_of([Path(dataset)]).board

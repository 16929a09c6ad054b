"""Using a model: its firmware, and its forest in other languages."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from nidor.api.outputs import EXPORTED_FOREST
from nidor.api.results import Document, Result
from nidor.api.signatures import AppFile, BoardName, File, Help, ModelFile, checked, paths
from nidor.core.errors import NidorError, Option
from nidor.core.files import all_or_nothing, claim, write_text

if TYPE_CHECKING:
    from nidor_codegen.board import Board
    from nidor_codegen.bundle import Bundle
    from nidor_codegen.model import Model

EDGE_IMPULSE = "edge-impulse"
_Calibration = Annotated[File | None, Help("A file from nidor calibrate, to apply.")]


@dataclass
class BuildResult(Result):
    """`native_bytes` and `flash_bytes` are exact. `ram_bytes` adds an estimate of the heap."""

    output: Path
    model: "Model"
    board: "Board"  # With only the model's sensors.
    bundle: "Bundle"
    log_days: float
    log_capacity: str

    def document(self) -> Document:
        sizes = ("ram_bytes", "native_bytes", "flash_bytes", "largest_function_bytes")
        return {
            **{size: getattr(self.bundle, size) for size in sizes},
            "model": self.model.hash,
            "board": self.board.name,
            "app": self.bundle.manifest["app"],
            "arch": self.bundle.manifest["arch"],
            "wiring": self.board.wiring,
            **self._fields("log_days", "warnings"),
        }


@checked
def build(
    model: ModelFile,
    *,
    board: Annotated[BoardName, Help("A stock board's name, or a board file.")] = "esp32-devkit",
    output: Annotated[File, Help("The folder to write.")] = "bundle",
    app: AppFile = None,
    bytecode: Annotated[bool, Help("Compile for any chip. It runs more slowly.")] = False,
) -> BuildResult:
    """Generate and compile the firmware for a model, and report its size."""
    from nidor.device.bundle_folder import write_bundle
    from nidor.field.capacity import capacity_days, capacity_text
    from nidor_codegen.app import load_app
    from nidor_codegen.board import load_board
    from nidor_codegen.bundle import build_bundle
    from nidor_codegen.model import load_model

    trained = load_model(Path(model))
    fitted = load_board(board).fit(trained)
    arch = "bytecode" if bytecode else fitted.arch
    bundle = build_bundle(trained, fitted, arch, load_app(Path(app), arch) if app else None)
    write_bundle(bundle, Path(output), inputs=paths(model, board, app))
    log = capacity_days(trained, fitted, bundle), capacity_text(trained, fitted, bundle)
    warnings = fitted.warnings(trained)
    return BuildResult(Path(output), trained, fitted, bundle, *log, warnings=warnings)


@dataclass
class ExportResult(Result):
    language: str
    classes: tuple[str, ...]
    source: str
    file: Path | None
    features: int = 0  # How many the forest takes.

    def document(self) -> Document:
        return self._fields("language", "classes", "file" if self.file else "source")


@dataclass
class LibraryResult(Result):
    library: Path
    files: list[str]
    model: str  # Its hash.
    classes: tuple[str, ...]
    sensors: tuple[str, ...]  # In the order of a tick's readings.
    unit: str  # Of the readings, unless their circuits are given.
    period_us: int
    calibrated: bool

    def document(self) -> Document:
        about = ("model", "classes", "sensors", "unit", "period_us", "calibrated")
        return self._fields("library", "files", *about)


@checked
@all_or_nothing()
def export(
    model: Annotated[File, Help("A model from nidor train; or a dataset, for edge-impulse.")],
    *,
    language: Annotated[
        str | None,
        Help(
            "c, javascript, rust, micropython, python, c-sharp, dart, elixir, f-sharp, go, "
            "haskell, java, php, powershell, r, ruby or visual-basic; or edge-impulse. "
            "Default: by {}'s suffix.",
            mentions=Option("output"),
        ),
    ] = None,
    output: Annotated[File | None, Help("The file to write. Default: print it.")] = None,
    library: Annotated[
        File | None, Help("Write the whole nose, as a C library, to this folder.", "DIR")
    ] = None,
    calibration: _Calibration = None,
) -> ExportResult | LibraryResult:
    """Write a model as a C library, or its forest alone in one of many languages; or a dataset."""
    from nidor_codegen.emit.export import LANGUAGES, export_model
    from nidor_codegen.model import load_model

    if library:
        if output or (language or "c").lower() != "c":
            cause = f"{Option('library')} writes a folder of C."
            raise NidorError(cause, "Leave out {} and {}.", Option("output"), Option("language"))
        return _export_library(Path(model), Path(library), calibration)
    if calibration:
        cause = "A calibration corrects the readings, which a forest never sees."
        raise NidorError(cause, "Export the whole nose with {}.", Option("library", "DIR"))
    if Path(model).is_dir() or language == EDGE_IMPULSE:
        return _export_dataset(Path(model), language, output)
    trained, file = load_model(Path(model)), Path(output) if output else None
    suffix = file.suffix.lower() if file else None
    language = language or next((name for name, how in LANGUAGES.items() if how[0] == suffix), None)
    if language is None:
        raise NidorError(
            "",
            "Give {} for the whole nose, or name a language for its forest with {}: {}.",
            Option("library", "DIR"),
            Option("language"),
            ", ".join(LANGUAGES),
        )
    source = export_model(trained, language.lower())
    if file:
        claim(file, EXPORTED_FOREST, paths(model))
        write_text(file, source)
    features = trained.stages[-1].feature_names(trained.sensors, trained.trace)
    return ExportResult(language, trained.classes, source, file, len(features))


def _export_library(path: Path, folder: Path, calibration: File | None) -> LibraryResult:
    from nidor.device.c_library import write_library
    from nidor.training.robustness.carrying import line_for
    from nidor_codegen.emit.c.library import READING_UNITS
    from nidor_codegen.model import load_model

    model = load_model(path)
    line, warnings = line_for(model, calibration)
    if trouble := model.trouble_with_no_valve():
        warnings = [*warnings, f"Set VALVE_PIN in the example sketch. With no valve, {trouble}"]
    files = write_library(model, folder, line, paths(path, calibration))
    unit, period_us = READING_UNITS[model.trace.signal], model.trace.period_us
    about = model.hash, model.labels, model.sensors, unit, period_us
    return LibraryResult(folder, files, *about, bool(line), warnings=warnings)


def _export_dataset(path: Path, language: str | None, output: File | None) -> ExportResult:
    from nidor.data.folder import DatasetFolder
    from nidor.data.formats.edge_impulse_export import write_edge_impulse

    dataset = DatasetFolder(path).load()
    if language != EDGE_IMPULSE or not output:
        to, folder = Option("language", EDGE_IMPULSE), Option("output", "DIR")
        raise NidorError(f"{path} is a dataset.", "Export it with {} and {}.", to, folder)
    warnings = [*dataset.warnings, *write_edge_impulse(dataset, Path(output))]
    labels = tuple(sorted({r.label for r in dataset.recordings if r.label}))
    return ExportResult(language, labels, "", Path(output), warnings=warnings)

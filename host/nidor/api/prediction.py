"""A model's verdicts: on recordings, or on a log in which the firmware finds the smells."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from nidor.api.reading import AnyTable, read_options
from nidor.api.results import Document, Result
from nidor.api.signatures import File, Help, ModelFile, checked, paths
from nidor.core.errors import NidorError, Option
from nidor.core.files import all_or_nothing, claim, marked
from nidor.core.wording import some

if TYPE_CHECKING:
    from nidor.data.importer.options import ImportOptions
    from nidor.signal.logs import Follow
    from nidor.signal.scoring import Score
    from nidor.signal.stream import StreamVerdict
    from nidor.signal.verdicts import Verdict
    from nidor_codegen.model import Model

_STREAM = Option("stream", True)


@dataclass
class PredictResult(Result):
    """docs/reference/verdicts.md has the keys of each of `verdicts`.

    For a labelled log, `score` counts each stretch of one label as a smell. It is found if a
    verdict starts in its first half, or it fills half of one; labels may be 10 s off. A found smell
    is right, misnamed or withheld by the verdict that covers most of it. A class that is named
    where there is no smell is invented. Times are on the log's own stopwatch, and `zero` is the
    date at 0 s. The log is held in memory.
    """

    verdicts: Sequence["Verdict"]
    truths: list[str | None]  # Each recording's own label.
    model: str  # Its hash.
    on: str
    simulated: bool
    interpreter: str | None  # Of the simulated board.

    def document(self) -> Document:
        about = self._fields("model", "on", "simulated", "warnings")
        return {"verdicts": [asdict(verdict) for verdict in self.verdicts]} | about


@dataclass
class StreamResult(PredictResult):
    verdicts: Sequence["StreamVerdict"]
    span_s: tuple[float, float]  # The log's first and last time.
    zero: datetime | None  # When 0 s was, if the log has dates.
    score: "Score | None"  # If the log has labels.
    report: Path | None

    def document(self) -> Document:
        more = {"score": self.score and asdict(self.score), "zero": self.zero and str(self.zero)}
        return super().document() | more | self._fields("span_s", "report")


def _for_log(text: str, placeholder: str) -> Help:
    return Help(f"With {{}}: {text}", placeholder, mentions=_STREAM)


@checked
@all_or_nothing()
def predict(
    model: ModelFile,
    data: Annotated[File, Help("A dataset folder, a recording table, or a log.")],
    *,
    on: Annotated[
        str, Help("host, sim (the simulated board), c (the C library), or a board's serial port.")
    ] = "host",
    unit: Annotated[
        str | None, Help("A table's unit: volts, ohms or counts. Default: the model's.")
    ] = None,
    calibration: Annotated[File | None, Help("A file from nidor calibrate, to apply.")] = None,
    stream: Annotated[bool, Help("The data is an unmarked log: find its smells.")] = False,
    output: Annotated[File | None, _for_log("write a page with its timeline.", "HTML")] = None,
    rate: Annotated[float | None, _for_log("readings a second, if it has no time.", "HZ")] = None,
    label_column: Annotated[str | None, _for_log("the column of true labels.", "COLUMN")] = None,
    **reading: Unpack[AnyTable],
) -> PredictResult:
    """Give a verdict on each recording, or each smell in a log, on this computer or a board."""
    from nidor.data.importer.options import ImportOptions
    from nidor.training.robustness.carrying import line_for
    from nidor_codegen.model import load_model

    trained, page = load_model(Path(model)), Path(output) if output else None
    read = replace(read_options(reading), unit=unit)
    options = ImportOptions(read, unit, rate_hz=rate, label_column=label_column)
    line, notes = line_for(trained, calibration)
    result: PredictResult
    if stream:
        result = _on_log(trained, Path(data), options, on, line, page, paths(model, data))
    else:
        for name, value in {"output": output, "rate": rate, "label_column": label_column}.items():
            if value is not None:
                raise NidorError(f"{Option(name)} is for a log.", "Add {}.", _STREAM)
        result = _on_recordings(trained, Path(data), options, on, line)
    result.warnings = [*notes, *result.warnings]
    return result


def _interpreter(on: str) -> str | None:
    if on != "sim":
        return None
    from nidor.simulation.board.interpreter import find_interpreter

    return find_interpreter().description


def _on_recordings(
    model: "Model", path: Path, options: "ImportOptions", on: str, calibration: bytes
) -> PredictResult:
    from nidor.data.dataset import NotRecordings
    from nidor.signal.verdicts import load_data_for, predict, warnings_for

    try:
        dataset = load_data_for(model, path, options.unit, options.read)
    except NotRecordings as error:
        advice = "If it is an unmarked log, add {}, and the firmware finds its smells. {}"
        raise NidorError(error.cause, advice, _STREAM, f"If not: {error.remedy}") from None
    if on == "host":
        verdicts = predict(model, dataset, calibration)
    elif on == "c":
        from nidor.device.c_library import predict_in_c

        verdicts = predict_in_c(model, dataset, calibration)
    else:
        from nidor.device.replay import predict_on

        verdicts = predict_on(model, dataset, None if on == "sim" else on, calibration)
    return PredictResult(
        verdicts,
        [recording.label for recording in dataset.recordings],
        model.hash,
        on,
        model.simulated or dataset.simulated,
        _interpreter(on),
        warnings=[*dataset.warnings, *warnings_for(model, dataset, verdicts)],
    )


@contextmanager
def _follower(model: "Model", on: str, calibration: bytes) -> Iterator["Follow"]:
    if on == "host":
        from nidor.signal.stream import follow

        yield partial(follow, model, calibration=calibration)
    elif on == "c":
        from nidor.device.c_library import compiled
        from nidor_codegen.emit.c.library import build_library

        with compiled(build_library(model, calibration)) as program:
            yield program.follow
    else:
        from nidor.device.replay import following

        with following(model, None if on == "sim" else on, calibration) as on_unit:
            yield on_unit


def _on_log(
    model: "Model",
    path: Path,
    options: "ImportOptions",
    on: str,
    calibration: bytes,
    page: Path | None,
    inputs: Sequence[Path],
) -> StreamResult:
    from nidor.data.importer.air_log import read_air_log
    from nidor.data.importer.marks import is_clean_air
    from nidor.signal.levels import UNIT_OF
    from nidor.signal.logs import judge_log
    from nidor.signal.scoring import score
    from nidor.signal.verdicts import health_warnings
    from nidor_codegen.emit.tables import tables_of

    if tables_of(model).MAP_OF_LEVELS and not model.stages:
        cause = "This model gives the type of the air, and finds no smells in it."
        raise NidorError(cause, "Place the log on its map with `nidor survey {}`.", Option("map"))
    if page and page.suffix.lower() not in (".html", ".htm"):
        raise NidorError(f"{page} is not the name of a page.", "End it with .html.")
    claim(page, marked("a page from nidor predict", "<title>Smells in a log</title>"), inputs)
    log = read_air_log(path, options, model.sensors, UNIT_OF[model.trace.signal], model.labels)
    with _follower(model, on, calibration) as follow:
        verdicts, notes = judge_log(model, log, follow)
    warnings = [*log.kind.warnings, *notes, *health_warnings(model, log.kind.unit, verdicts)]
    scored = None
    if log.smells is not None:
        clean = list(filter(is_clean_air, model.labels))
        scored = score(verdicts, log.smells, log.seconds, clean, model.trace.exposure_s)
        if strange := sorted({smell.label for smell in log.smells} - set(model.labels)):
            warnings.append(f"The model has no class {some(strange)}, so withheld is best there.")
    if page:
        from nidor.reports.timeline import draw_timeline

        draw_timeline(path.name, model, log, verdicts, scored, warnings).write(page)
    return StreamResult(
        verdicts,
        scored.truths if scored else [None] * len(verdicts),
        model.hash,
        on,
        model.simulated or log.kind.simulated,
        _interpreter(on),
        (float(log.runs[0].time_s[0]), float(log.runs[-1].time_s[-1])),
        log.zero,
        scored,
        page,
        warnings=warnings,
    )

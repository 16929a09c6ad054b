"""From labelled recordings to a model file, or to the papers' studies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from nidor import progress
from nidor.api.outputs import TRAINED_MODEL, TRAINING_REPORT, claim_outdated_report
from nidor.api.reading import RecordingTable, TableUnit, read_options
from nidor.api.results import Document, NextStep, Result
from nidor.api.signatures import BoardName, File, Files, Help, ReportFolder, checked, paths
from nidor.core.errors import NidorError, Option
from nidor.core.files import all_or_nothing, claim, write_text

if TYPE_CHECKING:
    from nidor.compare.report import Table
    from nidor.compare.studies import Findings
    from nidor.training.result import TrainingResult


@dataclass
class TrainResult(Result):
    """Every accuracy in the JSON but `shuffled_accuracy` has groups held out.

    - `accuracy` is that of `best`, with a 95% interval that allows for errors coming a group at a
      time. `label_accuracy`, `wrong_share` and `withheld_share` are those of the verdict, and add
      up to 1. The rows of `confusion` are the true `classes`.
    - With `mode` as `ambient`, the firmware cuts the recordings, and a smell that it misses counts
      as `unknown`. `shuffled_accuracy`, `pruning` and `accuracy_by_seconds` are still cut at the
      mark. For a board with a valve, the ambient figure of `label_accuracy_by_mode` is an estimate.
    - `other_strengths` has the shares named `right` and `wrong` among diluted copies. It is null
      for a steady model, or if the recordings span such a range themselves.
    - `enough_sensors` is the fewest in `pruning` within half a standard error of the best, and
      `keep_frequency` the share of folds that kept each sensor.
    - `suspects` are labels that look wrong, the worst first. `evidence` is a log likelihood ratio.
    - `comparison` counts each class's right and wrong verdicts by the new and the deployed model.
      It is null if nothing is new to that one. `objections` says why `recommended` is false.
    """

    training: "TrainingResult"
    output: Path
    report: Path | None

    def document(self) -> Document:
        return self.training.summary() | self._fields("report")


@checked
@all_or_nothing()
def train(
    data: Annotated[Files, Help("Dataset folders, recording tables, and folders from nidor pull.")],
    *,
    output: Annotated[File, Help("The model to write.")] = "model.json",
    report: Annotated[
        File | None, Help("The report to write. Default: the model's name, with .html.")
    ] = None,
    no_report: Annotated[bool, Help("Write only the model.")] = False,
    unit: TableUnit = None,
    keep: Annotated[
        int | None, Help("Sensors to keep. Default: six, or all if there are fewer.", "N")
    ] = None,
    must_keep: Annotated[Sequence[str], Help("Sensors that are never pruned.", "A,B")] = (),
    method: Annotated[
        Literal["default", "paper"], Help("paper: one feature a sensor, RFECV and 100 trees.")
    ] = "default",
    mode: Annotated[
        Literal["timed", "ambient", "steady"] | None,
        Help(
            "With a valve, in open air with none, or from levels alone. Default: steady if there "
            "is no baseline, else as the board, or a log's unit, runs."
        ),
    ] = None,
    paper_feature: Annotated[
        Literal["max", "mean", "integral"],
        Help("The feature of {}.", mentions=Option("method", "paper")),
    ] = "max",
    board: Annotated[
        BoardName | None,
        Help("The board to suit. Default: the data's own, else esp32-devkit.", "NAME_OR_FILE"),
    ] = None,
    deployed: Annotated[
        File | None, Help("A model whose sensors and timing to use, and to compare with.")
    ] = None,
    seed: Annotated[int, Help("The same seed gives the same file.")] = 0,
    **reading: Unpack[RecordingTable],
) -> TrainResult:
    """Train a model on labelled recordings, and test it on groups held out."""
    from nidor.data.dataset import load_dataset
    from nidor.device.origin import origin_of
    from nidor.field.store import FieldStore, is_store
    from nidor.training.recipe import Recipe
    from nidor.training.retraining import train_on
    from nidor_codegen.board import load_board
    from nidor_codegen.model import load_model

    output = Path(output)
    page = None if no_report else Path(report) if report else output.parent / f"{output.stem}.html"
    if page and page.resolve() == output.resolve():
        cause = f"The model and the report would both be {output}."
        raise NidorError(cause, "Change {} or {}.", Option("output"), Option("report"))
    held = [file for folder in paths(data) if folder.is_dir() for file in folder.rglob("*")]
    claim(output, TRAINED_MODEL, paths(data, held, board, deployed))
    claim(page, TRAINING_REPORT)
    old = load_model(Path(deployed)) if deployed else None
    with progress.task("Reading the data"):
        sources = {
            str(path): FieldStore(path)
            if is_store(path)
            else load_dataset(path, unit, labelled=True, options=read_options(reading))
            for path in dict.fromkeys(paths(data))
        }
    origin = origin_of(paths(data))
    suited = str(board or origin.board or Recipe.board)
    recipe = Recipe(
        keep, tuple(must_keep), method, seed, suited, paper_feature, origin.scheduled, mode=mode
    )
    # To name another board than the one that made the recordings could move a sensor.
    named = board or origin.board or ("YOUR_BOARD" if origin.recorded else suited)
    logs = [source for source in sources.values() if isinstance(source, FieldStore)]
    if logs and not board and len(load_board(suited).channels) != len(logs[0].sensors):
        named = "YOUR_BOARD"  # The unit in the field is not the lab's rig.
    if not (board or mode) and recipe.has_valve and logs and logs[0].lacks_valve:
        recipe, named = replace(recipe, mode="ambient"), "YOUR_BOARD"
    training = train_on(sources, recipe, old)
    write_text(output, training.model.to_json())
    claim_outdated_report(output, training.model.hash)
    if page:
        from nidor.reports.training.report import write_report

        write_report(training, page)
    steps = [NextStep("flash", output, board=named)] if training.recommended else []
    if steps and origin.recorded and len(training.model.sensors) < len(training.traces.sensors):
        steps.append(NextStep("boards_prune", named, output, output="pruned.toml"))
    for folder in filter(Path.is_dir, map(Path, sources)):
        if names := [each.recording for each in training.suspects if each.source == str(folder)]:
            steps.append(NextStep("label", folder, names, output=f"{folder.name}-suspects.csv"))
    return TrainResult(training, output, page, warnings=training.warnings, next_steps=steps)


@dataclass
class CompareResult(Result):
    """The JSON's `exhaust`, `windows` and `default_method` are also CSV files beside the report.

    A rate in `windows` is the share of a class's readings that are named rightly, averaged over the
    classes. Its validation rows are only two recordings of each class, so that figure is rough.
    """

    findings: "Findings"
    report: Path
    # Headings and rows: of each study that was made, and of nidor's own method.
    exhaust_table: "Table | None"
    windows_table: "Table | None"
    default_table: "Table"

    def document(self) -> Document:
        return self.findings.summary() | self._fields("report")


@checked
@all_or_nothing()
def compare(
    data: Annotated[File, Help("A dataset folder or a recording table.")],
    *,
    output: ReportFolder = "comparison",
    unit: TableUnit = None,
    study: Annotated[
        Literal["both", "exhaust", "windows"], Help("Which paper's study to repeat.")
    ] = "both",
    keep: Annotated[Sequence[int], Help("The numbers of sensors to try.", "N,N")] = (6, 8),
    repeats: Annotated[int, Help("Repeats of the exhaust paper's three folds.")] = 100,
    hidden: Annotated[int, Help("Hidden units of the windows paper's network.")] = 7,
    seed: Annotated[int, Help("The same seed gives the same figures.")] = 0,
    **reading: Unpack[RecordingTable],
) -> CompareResult:
    """Repeat two papers' studies, by their protocol and with groups held out."""
    from nidor.compare import report
    from nidor.compare.studies import Plan, compare
    from nidor.data.dataset import load_dataset
    from nidor.reports.folder import claim_report

    output = Path(output)
    claim_report(output, "compare", report.ABOUT, paths(data))
    with progress.task("Reading the data"):
        dataset = load_dataset(Path(data), unit, labelled=True, options=read_options(reading))
    findings = compare(dataset, Plan(study, tuple(keep), repeats, hidden, seed))
    return CompareResult(
        findings,
        report.write_report(findings, output),
        report.exhaust_table(findings) if findings.exhaust else None,
        report.windows_table(findings) if findings.windows else None,
        report.default_table(findings),
        warnings=findings.warnings,
    )

"""Train: from the dataset to a model, and from the model to a unit."""

import asyncio
import io
import zipfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nicegui import ui

from nidor import api
from nidor.core.wording import counted
from nidor.studio import flashing, kit
from nidor.studio.forms import Form
from nidor.studio.project import KEPT, Project
from nidor.studio.screens import train_scores
from nidor.studio.state import Studio

_OPTIONS = ("keep", "must_keep", "method", "mode", "seed", "output")


def show(studio: Studio) -> None:
    project = studio.project

    def quick() -> object:
        return project.choice("model"), *studio.jobs.running()

    with kit.title("Train", "Make a model, and see how it does on groups that it never saw."):
        models = kit.seldom(lambda: (project.models(), project.model), quick)
        kit.watch(models, partial(_model_choice, project)).classes("w-auto")
    has_lab, labelled = project.name(project.dataset) in project.datasets(), 0
    if project.name(project.field) in project.fields():
        labelled = sum(api.label(project.field, history=True).tally.labels.values())
    if has_lab or labelled:
        start = _controls(studio, has_lab, labelled)
    elif not project.models():
        advice = "Training needs a few recordings of each of two smells or more."
        with kit.card(), kit.empty("model_training", "Nothing to train on yet", advice), kit.row():
            kit.primary("Record smells", partial(kit.go, "record"))
            kit.button("Import files", partial(kit.go, "data"))
        return
    else:
        start = None
    # Only the file tells, since the command line may train too.
    kit.watch(kit.seldom(lambda: _as_stored(project.model), quick), lambda _: _model(studio, start))


def _as_stored(model: Path) -> tuple[object, ...]:
    files = (model, model.with_suffix(".html"))
    return model, *(file.is_file() and file.stat().st_mtime_ns for file in files)


def _model_choice(project: Project, state: tuple[list[str], Path]) -> None:
    models, chosen = state[0], project.name(state[1])
    if set(models) - {chosen}:
        choice = ui.select(models, label="Model", value=chosen if chosen in models else None)
        choice.classes("w-64").on_value_change(lambda: project.choose("model", choice.value))


def _board(project: Project) -> str | Path:
    """Until the user chooses one, it is the board that made the recordings."""
    recorded_on = None if project.choice("board") else api.recorded_on(project.dataset)
    return recorded_on or project.board


def _deployed_hash(studio: Studio) -> str | None:
    watch = studio.connection.watch
    return (watch.model if watch else None) or studio.project.choice("flashed")


def _controls(studio: Studio, has_lab: bool, labelled: int) -> ui.button:
    """`labelled` counts the pulled log's records, which can be all that there is."""
    project, dataset, field = studio.project, studio.project.dataset, studio.project.field
    listing = api.recordings_in(dataset) if has_lab else None
    records = counted(labelled, "labelled record")
    form = Form(api.train, project.choice("train", {}))

    def train() -> None:
        project.choose("train", form.values)
        data = [dataset] * has_lab + [field] * bool(with_field.value)
        work = partial(_train, project, data, deployed if compare.value else None, **form.values)
        studio.jobs.forget("train.flash")
        studio.jobs.start("train", "Training", work)

    with kit.card():
        with kit.row():
            with ui.element("div").classes("grow"):
                with kit.row():
                    kit.text(project.name(dataset if listing else field), tag="h2")
                    if (listing or api.FieldView(field)).simulated:
                        kit.simulated()
                kit.hint(_contents(listing) if listing else f"{records}, and no lab recordings.")
            start = kit.primary("Train", train, "model_training")
        with_field = ui.checkbox(f"Add {records} from {project.name(field)}", value=labelled > 0)
        with_field.visible = has_lab and labelled > 0
        deployed = api.deployed_model(project.root, _deployed_hash(studio))
        old = api.trained_model(deployed).model if deployed else None
        sensors = listing.sensors if listing else old.sensors if old else ()
        compare = ui.checkbox(
            "Compare with the deployed model, and keep its sensors and timing",
            value=bool(old and set(old.sensors) <= set(sensors)),
        )
        compare.visible = bool(old)
        with kit.fold("More options", bool(form.values)):
            form.add(_OPTIONS, {"must_keep": sensors})
        kit.outcome("train", fields=form.fields, buttons=[start])
    return start


def _contents(listing: api.Listing) -> str:
    used = [entry for entry in listing.entries if entry.label and not entry.excluded]
    classes, groups = ({getattr(e, key) for e in used} - {None} for key in ("label", "group"))
    return (
        f"{counted(len(used), 'labelled recording')}, {counted(len(classes), 'smell')}, "
        f"{counted(len(groups), 'group')}, {counted(len(listing.sensors), 'sensor')}."
    )


def _train(
    project: Project, data: list[Path], deployed: Path | None, output: str = "", **options: Any
) -> None:
    """Train in place of the last model, which is kept, since a unit may be running it."""
    model, kept = project.path(output or "model.json"), project.path(KEPT)
    if model.parent == kept:
        raise api.NidorError(f"{kept} keeps earlier models.", "Change {}.", api.Option("output"))
    if project.name(model) in project.models():
        copy = api.keep_model(model, kept)
        deployed = copy if deployed == model else deployed
    api.train(data, output=model, deployed=deployed, board=_board(project), **options)
    project.choose("model", project.name(model))


def _model(studio: Studio, start: ui.button | None) -> None:
    project = studio.project
    if not project.model.is_file():
        advice = "Press Train. The model is tested on days or runs that it was not trained on."
        with kit.card():
            kit.empty("insights", "No model yet", advice)
        return
    trained = api.trained_model(project.model)
    recommended = not trained.scores or trained.scores.summary["recommended"]
    if start:
        start.props["outline"] = recommended
    with kit.card():
        with kit.row():
            kit.text(project.name(trained.path), tag="h2")
            kit.text(trained.model.hash, "mono hint")
            if trained.model.simulated:
                kit.simulated()
            if _deployed_hash(studio) == trained.model.hash:
                kit.badge("Deployed")
            if not recommended:
                kit.badge("Not recommended", "fault")
            ui.space()
            flash = _uses(studio, trained, recommended)
        kit.outcome("train.flash", partial(_flashed, flash), buttons=[flash])
        kit.outcome("train.library")
        train_scores.headline(trained)
    if trained.scores:
        train_scores.evidence(project, trained)


def _uses(studio: Studio, trained: api.Trained, recommended: bool) -> ui.button:
    board = _board(studio.project)

    async def download() -> None:
        job = studio.jobs.start("train.library", "Writing C", partial(_library, trained.path))
        await asyncio.to_thread(job.finished.wait)
        if job.succeeded:
            ui.download.content(job.result, f"nidor-{trained.model.hash}.zip")

    if trained.report:
        kit.button("Open report", partial(kit.open_page, trained.report), "open_in_new")
    kit.button("Download C library", download, "download")
    make, words = (kit.primary, "Flash") if recommended else (kit.button, "Flash anyway")
    flash = partial(flashing.start, studio, "train.flash", trained.path, board=board)
    return make(words, lambda: flash(), "bolt").tooltip(f"As the board {Path(board).name}")


def _flashed(flash: ui.button, result: Any) -> None:
    flash.props("outline")
    with flashing.show(result).classes("items-center"):
        ui.space()
        kit.primary("Watch it live", partial(kit.go, "live"), "show_chart")


def _library(model: Path) -> bytes:
    with TemporaryDirectory() as scratch, io.BytesIO() as content:
        api.export(model, library=(folder := Path(scratch, "nidor")))
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted(folder.rglob("*")):
                archive.write(file, file.relative_to(scratch))
        return content.getvalue()

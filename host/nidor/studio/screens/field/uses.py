"""What a pulled log is good for: a better model, a calibration, and a survey."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from nidor import api
from nidor.core.wording import counted, some
from nidor.studio import guide, kit
from nidor.studio.project import OWN_FOLDER
from nidor.studio.screens.field.browsing import Browsing, Log
from nidor.studio.state import Studio

_CALIBRATE, SURVEY = "field.calibrate", "field.survey"
_SURVEY_FOLDER = "survey"


def retrain(log: Log) -> None:
    """Train adds the chosen pulled folder's labels by itself, and finds the deployed model."""
    labels = log.view.tally.labels
    about = (
        "Train on the lab's recordings and the named records, and compare with the unit's model."
    )
    with kit.card("Retrain", about), kit.row():
        (kit.primary if labels else kit.button)(
            "Retrain", lambda: kit.go("train"), "model_training"
        ).set_enabled(bool(labels))
        new = [name for name in labels if name not in log.view.classes]
        news = f" New to the unit: {some(new)}." if new else ""
        kit.hint(
            f"{counted(sum(labels.values()), 'named record')}.{news}"
            if labels
            else "Name a smell first."
        )


def survey(studio: Studio, browsing: Browsing) -> None:
    def make() -> None:
        def work() -> object:
            return api.survey(browsing.path(), output=studio.project.path(_SURVEY_FOLDER))

        studio.jobs.start(SURVEY, "Surveying", work)

    def done(result: Any) -> None:
        with kit.row():
            kit.button("Open the survey", lambda: kit.open_page(result.report), "open_in_new")

    with kit.card("Survey", "One page of what was smelled, when and where, with its tables."):
        with kit.row():
            making = kit.button("Make the survey", make, "summarize")
        kit.outcome(SURVEY, done, buttons=[making])


def _running_model(browsing: Browsing, port: str) -> Path:
    """A pull copies it from the unit, which may have been flashed since the last one."""
    browsing.edit(lambda folder: api.pull(output=folder, port=port, keep=True))
    if model := api.FieldView(browsing.path()).deployed:
        return model
    raise api.NidorError("The unit runs no model.", "Train one and flash it first.")


def calibrate(studio: Studio, browsing: Browsing) -> None:
    def start(references: Callable[[], dict[str, Any]]) -> None:
        def work(port: str, person: api.Person) -> object:
            model = _running_model(browsing, port)
            return api.calibrate(model, port=port, person=person, **references())

        guide.start(studio, _CALIBRATE, "Calibrating", work)

    def guided(folder: Path | None = None) -> None:
        # Apart from the project's datasets, or Train might take these for one.
        name = folder or f"{OWN_FOLDER}/references/{datetime.now():%Y%m%d-%H%M%S}"
        start(lambda: {"recordings": studio.project.path(name)})

    def done(result: Any) -> None:
        if result.calibrated:
            return _calibrated(result.calibrated)
        kit.notice("Stopped. The references so far are saved, and the unit is as it was.")
        with kit.row():
            kit.button("Resume", lambda: guided(result.recordings), "play_arrow")

    def ways(state: tuple[bool, bool]) -> None:
        is_running, has_references = state
        with kit.row():
            kit.button("Guide me through samples", lambda: guided(), "tune").set_enabled(
                not is_running
            )
            named = kit.button(
                "Use named records", lambda: start(lambda: {"data": browsing.path()})
            )
            named.set_enabled(has_references and not is_running)

    def state() -> tuple[bool, bool]:
        job, log = studio.jobs.get(_CALIBRATE), browsing.log
        return bool(job and job.running), bool(log and log.view.tally.labels)

    about = (
        "Corrects drift or a replaced sensor. It needs two samples of each known smell: give them "
        "now, or name them among this unit's records."
    )
    with kit.card("Calibrate the unit", about):
        kit.watch(state, ways)
        guide.panel(studio, _CALIBRATE, done)


def _calibrated(calibrated: Any) -> None:
    count = len(calibrated.calibration.references)
    kit.notice(f"The unit is calibrated, from {counted(count, 'reference')}.", "good")
    right = {"Named rightly before": f"{calibrated.right_before} of {count}"}
    if calibrated.right_after is not None:
        right["After, each held out"] = f"{calibrated.right_after} of {count}"
    gains = ", ".join(f"{sensor} {gain:.2f}" for sensor, gain in calibrated.gains.items())
    kit.facts(right | {"Gains": gains})

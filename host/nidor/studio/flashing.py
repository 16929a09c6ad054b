"""Flashing the chosen unit with the chosen board, from whichever screen."""

from pathlib import Path
from typing import Any

from nicegui import ui

from nidor import api
from nidor.api.units import FlashResult
from nidor.studio import kit
from nidor.studio.jobs import ask_password
from nidor.studio.project import KEPT
from nidor.studio.state import Studio


def start(studio: Studio, key: str, model: Path | None, **options: Any) -> None:
    """With no model, a recorder. `kit.outcome(key, flashing.show)` shows how it goes."""
    studio.jobs.start(key, "Flashing", lambda: flash(studio, model, **options))


def flash(studio: Studio, model: Path | None, **options: Any) -> FlashResult:
    with studio.connection.lend("Flashing") as port:
        for outdated in ("unit.doctor", "unit.status"):
            studio.jobs.forget(outdated)
        project = studio.project
        kept = api.keep_model(model, project.path(KEPT)) if model else None
        options.setdefault("board", project.board)
        result = api.flash(kept, port=port, ask_password=ask_password, **options)
    project.choose("flashed", result.flashed.model)
    return result


def show(result: FlashResult) -> ui.element:
    flashed = result.flashed
    what = f"Model {flashed.model}" if flashed.model else "The recorder"
    news = [f"Installed MicroPython {flashed.micropython}."] * flashed.installed_micropython
    news += [f"{what} is verified and running."]
    news += [f"The unit keeps its app, {flashed.app}."] * flashed.app_kept
    return kit.notice(" ".join(news), "good")

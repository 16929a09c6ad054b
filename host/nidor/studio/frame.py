"""What stands around every screen: the way to the others, the unit's state and running jobs."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from nicegui import app, ui

from nidor import api
from nidor.studio import kit
from nidor.studio.dropping import Dropped
from nidor.studio.state import Studio

# In the order of the work. Each is a module in `screens`, with a function `show(studio)`.
SCREENS = ("unit", "live", "record", "data", "train", "field")
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" '
    'rx="7" fill="#14212b"/><path d="M4 23h6c2 0 1-14 5-14s2 13 13 14" fill="none" '
    'stroke="#5fd0c5" stroke-width="3" stroke-linecap="round"/></svg>'
)


def application(studio: Studio) -> FastAPI:
    kit.set_defaults()
    app.get("/")(lambda: RedirectResponse(f"/{SCREENS[0]}"))
    app.get("/style.css")(lambda: FileResponse(Path(__file__).with_name("style.css")))
    ui.add_head_html('<link rel="stylesheet" href="/style.css">', shared=True)
    app.put("/dropped")(studio.shared(Dropped).receive)
    _add_files(studio)
    for name in SCREENS:
        _add_screen(studio, name)
    outer = FastAPI(openapi_url=None)
    ui.run_with(
        outer,
        favicon=_ICON,
        language="en-US",
        reconnect_timeout=30,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return outer


def _add_files(studio: Studio) -> None:
    """Reports and their tables. Anyone may have written one, so each is a site of its own.

    Its scripts can then draw, but can neither read another file nor act as the user.
    """

    @app.get("/files/{name:path}")
    def file(name: str) -> Response:
        with suppress(api.NidorError, OSError):
            path = studio.project.path(name)
            hidden = any(part[0] == "." for part in path.relative_to(studio.project.root).parts)
            if path.is_file() and not hidden:
                apart = "sandbox allow-downloads allow-scripts"
                headers = {"Content-Security-Policy": apart, "Cache-Control": "no-cache"}
                return FileResponse(path, headers=headers)
        return PlainTextResponse("The project has no such file.", 404)


def _add_screen(studio: Studio, name: str) -> None:
    @ui.page(f"/{name}", title=f"{name.capitalize()} · nidor studio", response_timeout=60)
    async def page() -> None:
        ui.context.client.storage["studio"] = studio
        ui.on_exception(lambda error: ui.notify(kit.explained(error), type="negative"))
        _header(studio, name)
        with ui.column().classes("screen"), kit.Problem().caught():
            if building := import_module(f"nidor.studio.screens.{name}").show(studio):
                await building


def _header(studio: Studio, present: str) -> None:
    with ui.element("header").classes("top"):
        with ui.element("div").classes("brand"):
            ui.label("nidor")
            ui.label(studio.project.root.name).classes("folder")
        with ui.element("nav").props('aria-label="Screens"'):
            for name in SCREENS:
                link = ui.link(name.capitalize(), f"/{name}")
                if name == present:
                    link.props("aria-current=page")
        with ui.element("div").classes("states").props("role=status"):
            kit.watch(lambda: _news(studio, present), _jobs)
            unit = studio.connection
            kit.watch(lambda: (unit.state, unit.summary, unit.is_simulated), _unit)


def _news(studio: Studio, present: str) -> list[tuple[str, str, bool]]:
    """Jobs that run, and those that failed while their screen was not shown."""
    news = []
    for job in studio.jobs.latest():
        job.seen |= job.screen == present and not job.running
        if job.running or (job.error and not job.seen):
            news.append((job.screen, job.title, job.running))
    return news


def _jobs(news: list[tuple[str, str, bool]]) -> None:
    for screen, title, running in news:
        with ui.link(target=f"/{screen}").classes("chip" if running else "chip lost"):
            if running:
                ui.spinner(size="14px", color="white")
            ui.label(title if running else f"{title} failed")


def _unit(news: tuple[str, str, bool]) -> None:
    state, summary, simulated = news
    with ui.link(target="/unit").classes(f"chip unit {state}"):
        ui.label("In use" if state == "busy" else summary)  # The job has a chip of its own.
        if simulated:
            kit.simulated()

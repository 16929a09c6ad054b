"""The Field screen: pull a unit's log, look through it, name its smells, and put them to use."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from nicegui import ui

from nidor import api
from nidor.core.wording import counted
from nidor.studio import kit, simulator
from nidor.studio.screens.field import naming, trips, uses
from nidor.studio.screens.field.browsing import Browsing, Log, Place
from nidor.studio.state import Studio

_PURPOSE = "Bring home what a unit smelled, name what it did not know, and teach it."
_PULL, _LOOK_S = "field.pull", 0.25


def show(studio: Studio) -> None:
    browsing = studio.shared(Browsing)
    browsing.choose(studio.project.field)
    if record := kit.asked().get("record"):
        browsing.place = Place(record=record)
        browsing.go()
        ui.navigate.history.replace("/field")
    asyncio.get_running_loop().run_in_executor(None, browsing.refresh)  # While the page loads.
    ui.timer(_LOOK_S, lambda: asyncio.to_thread(browsing.refresh))

    def pull() -> None:
        def work(port: str) -> object:
            return browsing.edit(lambda folder: api.pull(output=folder, port=port))

        studio.jobs.forget("live.drive")  # Its notice says to pull.
        studio.jobs.start(_PULL, "Pulling", lambda: studio.connection.resuming("Pulling", work))

    def choose(name: str) -> None:
        studio.project.choose("field", name)
        for outdated in (_PULL, uses.SURVEY):
            studio.jobs.forget(outdated)
        kit.go("field")

    with kit.title("Field", _PURPOSE):
        if len(folders := studio.project.fields()) > 1:
            present = studio.project.name(browsing.folder)
            chooser = ui.select(sorted({present, *folders}), label="Pulled folder", value=present)
            chooser.on_value_change(lambda event: choose(event.value))
        pulling = kit.button("Pull the log", pull, "download")
    simulator.show(studio)
    kit.outcome(_PULL, _pulled, buttons=[pulling])

    def body(opened: Log | Exception | Path | None) -> None:
        log = opened if isinstance(opened, Log) else None
        if isinstance(opened, Exception):
            kit.notice(kit.explained(opened), "fault")
        elif isinstance(opened, Path):
            with kit.card():
                kit.empty("hourglass_empty", "Reading the log", studio.project.name(opened))
        elif log and len(log.view.records):
            _log(studio, browsing, log)
        else:
            advice = "A flashed unit logs every smell. After a trip, plug it in and pull the log."
            with kit.card(), kit.empty("route", "No trips yet", advice):
                kit.watch(lambda: studio.connection.port, _to_unit).classes("items-center")

    def next_step() -> bool:
        """With nothing to name or to learn, it is another pull."""
        log = browsing.log
        return bool(studio.connection.port) and not (log and (log.unknown or log.view.tally.labels))

    kit.watch(next_step, lambda is_next: pulling.props.update(outline=not is_next))
    kit.watch(lambda: browsing.opened, body)
    uses.calibrate(studio, browsing)


def _pulled(result: Any) -> None:
    new = result.summary.new_records
    kit.notice(
        f"Pulled {counted(new, 'new record')}." if new else "Nothing new was logged.", "good"
    )


def _to_unit(port: str | None) -> None:
    if not port:
        kit.primary("Go to Unit", lambda: kit.go("unit"))


def _log(studio: Studio, browsing: Browsing, log: Log) -> None:
    def part(draw: Callable[[Browsing, Log, Place], None], **ignored: Any) -> ui.column:
        """Drawn again when the place changes, other than in what it ignores."""

        def build(place: Place) -> None:
            if browsing.log is log:  # Or the place is a newer log's, and all this is about to go.
                draw(browsing, log, place)

        return kit.watch(lambda: replace(browsing.place, **ignored), build)

    def overview(_: Browsing, __: Log, place: Place) -> None:
        shown = log.trips(place)
        with kit.card(), kit.row().classes("justify-between"):
            with kit.row():
                for count, noun in ((len(shown), "trip"), (shown["records"].sum(), "record")):
                    kit.figure(*counted(count, noun).split())
                kit.figure(f"{shown['duration_s'].sum() / 3600:,.1f}", "hours running")
                if log.view.simulated:
                    kit.simulated()
            trips.choices(browsing, log, place)

    part(overview, record="", smell="", group="", page=0)
    part(trips.show, record="", smell="", page=0)
    with kit.columns("side").classes("items-stretch"):
        naming.groups(browsing, log)
        part(naming.record)
    with kit.columns("side"):
        part(naming.listing, record="", page=0).classes("min-[1001px]:order-last")
        with kit.stack():
            naming.undo(browsing, log)
            uses.retrain(log)
            uses.survey(studio, browsing)

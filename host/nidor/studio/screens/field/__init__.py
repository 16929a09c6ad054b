"""The Field screen: pull a unit's log, look through it, name its smells, and put them to use."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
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


async def show(studio: Studio) -> None:
    browsing = studio.shared(Browsing)
    browsing.folder = studio.project.field
    await asyncio.to_thread(browsing.refresh)
    ui.timer(_LOOK_S, lambda: asyncio.to_thread(browsing.refresh))

    def pull() -> None:
        def work(port: str) -> object:
            return browsing.edit(lambda folder: api.pull(output=folder, port=port))

        studio.jobs.start(_PULL, "Pulling", lambda: studio.connection.resuming("Pulling", work))

    def choose(name: str) -> None:
        studio.project.choose("field", name)
        kit.go("field")

    with kit.title("Field", _PURPOSE):
        if len(folders := studio.project.fields()) > 1:
            present = studio.project.name(browsing.folder)
            chooser = ui.select(sorted({present, *folders}), label="Pulled folder", value=present)
            chooser.on_value_change(lambda event: choose(event.value))
        pulling = kit.button("Pull the log", pull, "download")
    simulator.show(studio)
    kit.outcome(_PULL, _pulled, buttons=[pulling])

    def body(state: tuple[Log | None, Exception | None, bool]) -> None:
        log, error, has_unit = state
        is_empty = not log or log.view.records.empty
        # With nothing to name or to learn, another pull is the next step.
        pulling.props["outline"] = not has_unit or bool(
            log and (log.unknown or log.view.tally.labels)
        )
        if error:
            kit.notice(kit.explained(error), "fault")
        elif is_empty:
            _empty(has_unit)
        if log and not is_empty:
            _log(studio, browsing, log)

    kit.watch(lambda: (browsing.log, browsing.error, bool(studio.connection.port)), body)
    uses.calibrate(studio, browsing)


def _pulled(result: Any) -> None:
    new = result.summary.new_records
    kit.notice(
        f"Pulled {counted(new, 'new record')}." if new else "Nothing new was logged.", "good"
    )


def _empty(has_unit: bool) -> None:
    advice = "A flashed unit logs every smell by itself. After a trip, plug it in and pull the log."
    with kit.card(), kit.empty("route", "No trips yet", advice):
        if not has_unit:
            kit.primary("Choose a unit", lambda: kit.go("unit"))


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
                kit.figure(f"{len(shown):,}", "trip" if len(shown) == 1 else "trips")
                kit.figure(f"{shown['duration_s'].sum() / 3600:,.1f}", "hours running")
                kit.figure(f"{shown['records'].sum():,}", "records")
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

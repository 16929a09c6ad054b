"""The Unit screen: choose a board, reach a unit, flash it and check it."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from nicegui import ui

from nidor import api
from nidor.api.setting_up import SerialPort
from nidor.api.units import DoctorResult, StatusResult
from nidor.studio import flashing, kit
from nidor.studio.screens import unit_board
from nidor.studio.state import Studio

_RECORDER = ""
_LOOK_S = 2  # For a unit that is plugged in meanwhile.
# pyserial also takes addresses that reach other computers, or write files.
_LOCAL_PORT = re.compile(r"(?!.*://).+|socket://(127\.0\.0\.1|localhost):\d+")
_TONES: dict[str, kit.Tone] = {"ok": "good", "warning": "warning", "fault": "fault"}


def show(studio: Studio) -> None:
    found: list[SerialPort] = []
    with kit.title("Unit", "Say how it is wired, connect it, and put nidor on it."):
        steps = {"live": kit.button("Watch it live", partial(kit.go, "live"), "show_chart")}
    with kit.columns("thirds"):
        with kit.card("1. Board", "How the sensors are wired."):
            unit_board.chooser(studio, partial(_board_changed, studio))
        with kit.card("2. Connection", "A unit on USB, or a simulated one."):
            steps |= _connection(studio, found)
        with kit.card("3. Flash", "A recorder to begin with, a model once you have one."):
            with kit.stack() as flash:
                steps["flash"] = _flash(studio)
            unconnected = kit.empty("cable", "", "Connect a unit first.").classes("small")
    with kit.columns("aside") as checks:
        with kit.card("Health", "Reads each sensor for ten seconds. Give it clean air."):
            with kit.row():
                steps["doctor"] = _asking(studio, "doctor", "Check the sensors", "Checking")
            kit.outcome("unit.doctor", _findings, buttons=[steps["doctor"]])
        with kit.card("Status", "What the unit holds."):
            with kit.row():
                read = _asking(studio, "status", "Read the status", "Reading the status")
            kit.outcome("unit.status", _status, buttons=[read])
    unit_board.details(studio, partial(_board_changed, studio))

    def lead_to(step: str) -> None:
        checks.visible = flash.visible = bool(studio.connection.port)
        unconnected.visible = not flash.visible
        steps["live"].visible = step in ("doctor", "live")
        for name, button in steps.items():
            button.props["outline"] = name != step

    kit.watch(lambda: _next_step(studio, bool(found)), lead_to)


def _next_step(studio: Studio, plugged_in: bool) -> str:
    unit, check = studio.connection, studio.jobs.get("unit.doctor")
    if not unit.port:
        return "connect" if plugged_in else "simulate"
    if unit.state == "idle":
        return "flash"
    if not unit.watch:  # It may hold a model, which a recorder would replace.
        return ""
    return "live" if unit.simulated or (check and check.succeeded and check.result.ok) else "doctor"


def _connect(studio: Studio, title: str, work: Callable[[], None]) -> None:
    def change() -> None:
        work()
        for outdated in ("unit.flash", "unit.doctor", "unit.status"):
            studio.jobs.forget(outdated)

    studio.jobs.start("unit.connect", title, change)


def _simulate(studio: Studio) -> None:
    def start() -> None:
        board = studio.project.board
        studio.project.choose("board", studio.project.board_name)  # Whatever files come later.
        # Each board keeps its own flash, as a unit on the shelf would.
        flash = studio.project.path(studio.project.scratch("units") / f"{Path(board).name}.bin")
        studio.connection.simulate(board, flash)

    _connect(studio, "Starting the simulated board", start)


def _board_changed(studio: Studio) -> None:
    if studio.connection.simulated:
        _simulate(studio)


def _connection(studio: Studio, found: list[SerialPort]) -> dict[str, ui.button]:
    unit, project = studio.connection, studio.project

    async def look() -> None:
        now = [] if unit.port else await asyncio.to_thread(api.ports)
        if now and not found:  # It has just been plugged in.
            port.value = port.value or now[0].name
        found[:] = now

    def offer(ports: list[SerialPort]) -> None:
        for name, description in ports:
            each = kit.button(f"{name}: {description}", partial(port.set_value, name))
            each.props("flat dense align=left", remove="outline")

    def use(name: str) -> None:
        if not _LOCAL_PORT.fullmatch(name):
            cause = f"{name} is not a port of this computer." if name else "No port is chosen."
            remedy = "Plug the unit in with a cable that carries data, or type its {}."
            raise api.NidorError(cause, remedy, api.Option("port"))
        project.choose("port", name)
        unit.use(name)

    with kit.stack() as choices:
        port = ui.input("Port", value=project.choice("port", ""))
        port.props('placeholder="Plug a unit in, or type its port"')
        kit.watch(found.copy, offer).classes("gap-0")
        ui.timer(_LOOK_S, look)
        with kit.row():
            connect = kit.button(
                "Connect",
                lambda: _connect(studio, "Connecting", partial(use, port.value.strip())),
                "usb",
            )
            simulate = kit.button("Try without hardware", partial(_simulate, studio), "science")

    def connected(_: object) -> None:
        choices.visible = not unit.port
        if not unit.port:
            return
        with kit.row():
            kit.text(f"Connected to {unit.simulated.board if unit.simulated else unit.port}")
            if unit.is_simulated:
                kit.simulated()
        if unit.state == "lost":
            kit.notice(kit.explained(unit.trouble) if unit.trouble else unit.summary, "fault")
        elif unit.state == "idle" and unit.trouble:
            kit.notice(kit.explained(unit.trouble))
        with kit.row():
            leave = partial(_connect, studio, "Disconnecting", partial(unit.use, None))
            kit.button("Disconnect", leave)
            if unit.state == "idle":
                kit.button("Try again", partial(_connect, studio, "Connecting", unit.retry))

    kit.watch(
        lambda: (unit.port, unit.state == "lost", str(unit.trouble), not unit.watch), connected
    )
    kit.outcome("unit.connect", fields={"port": port}, buttons=[connect, simulate])
    return {"connect": connect, "simulate": simulate}


def _flash(studio: Studio) -> ui.button:
    project = studio.project

    def file(name: str, typed: str) -> Path | None:
        try:
            return project.path(typed) if typed else None
        except api.NidorError as error:
            raise api.NidorError(error.cause, "Change {}.", api.Option(name)) from None

    def flash() -> None:
        typed = {"model": software.value} | {name: field.value for name, field in fields.items()}
        options = {"install": install.value, "remove_app": remove_app.value}

        def work() -> object:
            files = {name: file(name, value) for name, value in typed.items()}
            return flashing.flash(studio, **files, **options)

        studio.jobs.start("unit.flash", "Flashing", work)

    models, present = project.models(), project.name(project.model)
    software = ui.select(
        {_RECORDER: "A recorder, with no model"} | {name: name for name in models},
        label="Software",
        value=present if present in models else _RECORDER,
    )
    with kit.row():
        button = kit.button("Flash", flash, "bolt")
    with kit.fold("More options") as more:
        install = ui.checkbox("Install MicroPython over whatever the chip holds")
        kit.hint("A new chip gets it anyway, from micropython.org unless you name a file.")
        firmware = ui.input("Firmware", placeholder="A .bin file in the project folder")
        program = ui.input("App", placeholder="A .py file in the project folder")
        remove_app = ui.checkbox("Remove app")

    def reveal(error: Exception | None) -> None:
        if {"install", "firmware", "app", "remove_app"} & set(kit.options_of(error)):
            more.open()

    fields = {"firmware": firmware, "app": program}
    kit.outcome("unit.flash", flashing.show, fields=fields, buttons=[button])
    kit.watch(lambda: job.error if (job := studio.jobs.get("unit.flash")) else None, reveal)
    return button


def _asking(studio: Studio, command: str, words: str, doing: str) -> ui.button:
    def ask() -> object:
        with studio.connection.lend(doing) as port:
            return getattr(api, command)(port=port)

    return kit.button(words, lambda: studio.jobs.start(f"unit.{command}", doing, ask))


def _findings(result: DoctorResult) -> None:
    if not any(finding.advice for finding in result.findings):
        kit.notice("Nothing to fix.", "good")
    with ui.element("div").classes("findings"):
        for finding in result.findings:
            kit.text(finding.subject)
            kit.badge(finding.state, _TONES[finding.severity])
            with ui.element("div"):
                kit.hint(finding.detail)
                if finding.advice:
                    kit.text(kit.worded(finding.advice))


def _status(result: StatusResult) -> None:
    kit.facts({name: kit.worded(line) for name, line in result.lines().items()})

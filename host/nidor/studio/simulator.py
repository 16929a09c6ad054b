"""What a person would do to a real unit, as controls for the simulated one."""

from nicegui import ui

from nidor import api
from nidor.core.wording import counted
from nidor.studio import kit
from nidor.studio.state import Studio

_SPEEDS = {1: "1×", 10: "10×", 60: "60×", 300: "300×"}
_DRIVES = {1: "1 hour", 4: "4 hours", 8: "8 hours"}
_IN_TURN = ""


def show(studio: Studio, air: bool = True) -> None:
    """Nothing, unless the unit is simulated. Without `air`, only its speed."""

    def build(state: "tuple[api.SimulatedUnit | None, bool]") -> None:
        unit, lent = state
        if not unit:
            return
        with kit.card().classes("simulator"), kit.row():
            kit.simulated()
            if air:
                _smell(unit).set_enabled(not lent)
            speed = ui.toggle(_SPEEDS, value=unit.speed if unit.speed in _SPEEDS else None)
            speed.props('aria-label="Speed of time"').set_enabled(
                studio.connection.lent_to != "Driving"
            )
            speed.on_value_change(lambda change: setattr(unit, "speed", change.value))
            kit.hint("real time")
            if air:
                ui.space()
                _drive(studio).set_enabled(not lent)

    connection = studio.connection
    kit.watch(lambda: (connection.simulated, bool(connection.lent_to)), build)
    if air:
        kit.outcome("live.drive", _driven)


def _smell(unit: "api.SimulatedUnit") -> ui.select:
    smells = {_IN_TURN: "Each smell in turn"} | {smell: smell for smell in unit.smells}
    select = ui.select(smells, label="Air", value=unit.smell or _IN_TURN).classes("w-48")
    return select.on_value_change(lambda change: setattr(unit, "smell", change.value or None))


def _drive(studio: Studio) -> ui.button:
    def drive(hours: int) -> None:
        studio.jobs.start("live.drive", "Driving", lambda: studio.connection.drive(hours))

    with kit.button("Take a drive", lambda: None, "directions_car") as button, ui.menu():
        for hours, words in _DRIVES.items():
            ui.menu_item(words, lambda hours=hours: drive(hours))  # type: ignore[misc]
    return button


def _driven(plumes: int) -> None:
    with kit.notice(f"The drive passed {counted(plumes, 'plume')}.", "good"):
        if ui.context.client.page.path != "/field":
            ui.link("Pull its log on the Field screen", "/field")

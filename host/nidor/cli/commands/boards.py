from typing import Any

import typer

from nidor import api
from nidor.api.board_files import (
    BoardResult,
    BoardsResult,
    DiagramResult,
    PartsResult,
    SensorsResult,
    WiringResult,
)
from nidor.cli.options import as_command, shows
from nidor.cli.output import AsJson, print_table, say

command = typer.Typer(rich_markup_mode=None)


@command.callback(invoke_without_command=True)
def _boards(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        _list(as_json)
    elif as_json:
        context.default_map = {context.invoked_subcommand: {"as_json": True}}


@command.command("list")
@shows(api.boards_list)
def _list(result: BoardsResult) -> None:
    boards = (each.board for each in result.boards)
    rows = ((board.name, len(board.channels), board.description) for board in boards)
    print_table(("board", "sensors", "description"), rows)
    say("\nNext: nidor boards show BOARD, or diagram, parts or copy. --help lists all.")


def _wiring(result: WiringResult) -> None:
    board, summary = result.board, result.document()
    say(
        f"{board.name}: {board.chip}, {len(board.channels)} sensors as {board.signal}, "
        f"{summary['mode']}. Its converters allow about {summary['max_rate_hz']} Hz.\n"
    )
    print_table(("input", "sensor", "circuit", "reads"), result.inputs())
    if rows := result.modules():
        say()
        print_table(("part", "wires", "note"), rows)
    if result.file:
        say(f"\nWrote {result.file}. Use it with --board {result.file}")


command.command("show")(shows(api.boards_show)(_wiring))


@command.command("diagram")
@shows(api.boards_diagram)
def _diagram(result: DiagramResult) -> None:
    say(f"Wrote {result.diagram}. Open it in a browser.")


@command.command("parts")
@shows(api.boards_parts)
def _parts(result: PartsResult) -> None:
    rows = ((n, item.name, item.rough_price_usd, item.note) for item, n in result.parts.items())
    print_table(("quantity", "part", "rough $ each", "note"), rows)
    total_usd = result.rough_total_usd
    say(f"\nRoughly ${total_usd} for the parts that have a price. Prices are guesses, not quotes.")


@command.command("sensors")
@shows(api.boards_sensors)
def _sensors(result: SensorsResult) -> None:
    known = result.sensors

    def cell(part: Any, field: str) -> str | None:
        value = getattr(part, field)
        return value and f"{value:g}{'?' * (field in part.unconfirmed)}"

    figures = ("heater_mw", "min_load_ohm", "rough_price_usd")
    print_table(
        ("part", "maker", "heater mW", "least load ohms", "rough $", "senses"),
        ((p.name, p.maker, *(cell(p, field) for field in figures), p.senses) for p in known),
    )
    say("\n? marks a figure not checked against the maker's document. Other parts work too.")
    say(f"Digital sensors, by their `kind` in a board file: {', '.join(result.digital)}.")


command.command("prune")(shows(api.boards_prune)(_wiring))


@command.command("copy")
@shows(api.boards_copy, warns=False)
def _copy(result: BoardResult) -> None:
    say(f"Wrote {result.file}. Edit it, then check it with: {as_command(result.next_steps[0])}")

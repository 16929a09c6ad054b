"""Boards: list, check, draw, price, prune and copy them."""

from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from nidor.api.outputs import DIAGRAM
from nidor.api.results import Document, NextStep, Result
from nidor.api.signatures import BoardName, File, Help, checked, paths
from nidor.core.errors import NidorError
from nidor.core.files import all_or_nothing, claim, write_text

if TYPE_CHECKING:
    from nidor_codegen.board import Board
    from nidor_codegen.board.catalogue import SensorType
    from nidor_codegen.board.parts_list import Item
    from nidor_codegen.model import Model

_Board = Annotated[BoardName, Help("A stock board, or a TOML file.", "BOARD")]
_ForModel = Annotated[File | None, Help("Keep only this model's sensors, as flash would.")]
_NewFile = Annotated[File, Help("The board file to write.")]


@dataclass
class BoardResult(Result):
    board: "Board"
    file: Path | None = None  # If it was written.

    def document(self) -> Document:
        board = self.board
        return {
            **{key: getattr(board, key) for key in ("name", "description", "chip", "sensors")},
            "wiring": board.wiring,
            "signal": board.signal,
            "max_rate_hz": 1_000_000 // board.shortest_period_us,
            "mode": "timed cycles" if board.has_valve else "tracked baseline",
            "warnings": self.warnings,
        } | (self._fields("file") if self.file else {})


class WiringResult(BoardResult):
    def document(self) -> Document:
        return super().document() | {"board": self.board.model_dump(mode="json", exclude_none=True)}

    def inputs(self) -> list[tuple[str, str, str, str]]:
        """For each channel: its input, its sensor, its circuit and the range that it reads."""
        from nidor_codegen.board.connections import circuit_text, range_text, sensor_title

        return [
            (c.input, sensor_title(c), circuit_text(self.board, c), range_text(self.board, c))
            for c in self.board.channels
        ]

    def modules(self) -> list[tuple[str, str, str]]:
        """For each other part: its title, the GPIO of each of its pins, and a note."""
        from nidor_codegen.board.connections import converter_module, other_modules

        converters = (converter_module(self.board, name) for name in self.board.converters)
        return [
            (m.title, ", ".join(f"{pin} GPIO{gpio}" for pin, gpio in m.wires.items()), m.note)
            for m in (*converters, *other_modules(self.board))
        ]


@dataclass
class BoardsResult(Result):
    boards: list[BoardResult]

    def document(self) -> Document:
        return {"boards": [board.document() for board in self.boards]}


def boards_list() -> BoardsResult:
    """List the stock boards."""
    from nidor_codegen.board import load_board, stock_boards

    stock = map(load_board, stock_boards())
    return BoardsResult([BoardResult(board, warnings=board.warnings(None)) for board in stock])


boards = boards_list  # What the command does with no subcommand.


@checked
def boards_show(name: _Board, *, model: _ForModel = None) -> WiringResult:
    """Check a board, and show what goes on which pin."""
    board, trained = _fitted(name, model)
    return WiringResult(board, warnings=board.warnings(trained))


@dataclass
class DiagramResult(Result):
    diagram: Path


@checked
@all_or_nothing()
def boards_diagram(
    name: _Board,
    *,
    output: Annotated[File, Help("The SVG file to write.")] = "wiring.svg",
    model: _ForModel = None,
) -> DiagramResult:
    """Draw the wiring as SVG."""
    from nidor_codegen.board.diagram import wiring_svg

    output = Path(output)
    claim(output, DIAGRAM, paths(name, model))
    if output.suffix.lower() != ".svg":
        raise NidorError("The diagram is SVG.", f"Give a name that ends in .svg, not {output}.")
    write_text(output, wiring_svg(_fitted(name, model)[0]))
    return DiagramResult(output)


@dataclass
class PartsResult(Result):
    parts: dict["Item", int]  # How many of each.
    rough_total_usd: int
    heater_ma: int

    def document(self) -> Document:
        listed = [asdict(item) | {"quantity": count} for item, count in self.parts.items()]
        return super().document() | {"parts": listed}


@checked
def boards_parts(name: _Board, *, model: _ForModel = None) -> PartsResult:
    """List what to buy, with rough prices."""
    from nidor_codegen.board.parts_list import heater_ma, parts_list, rough_total_usd

    board, _ = _fitted(name, model)
    parts = parts_list(board)
    return PartsResult(parts, rough_total_usd(parts), heater_ma(board))


@dataclass
class SensorsResult(Result):
    sensors: list["SensorType"]
    digital: list[str]  # The `kind` of each sensor that a board file lists as a converter.

    def document(self) -> Document:
        return {"sensors": [asdict(sensor) for sensor in self.sensors], "digital": self.digital}


def boards_sensors() -> SensorsResult:
    """List the catalogue of gas sensors."""
    from nidor_codegen.board.catalogue import catalogue
    from nidor_codegen.parts import DIGITAL_SENSORS

    kinds = (get_args(part.model_fields["kind"].annotation) for part in DIGITAL_SENSORS)
    return SensorsResult(list(catalogue().values()), sorted(chain(*kinds)))


@checked
def boards_prune(
    name: _Board,
    model: Annotated[File, Help("A model from nidor train.")],
    *,
    output: _NewFile,
    onto: Annotated[
        BoardName | None, Help("Move the sensors to this board's sockets.", "BOARD")
    ] = None,
) -> WiringResult:
    """Write a board with only a model's sensors, each on the input that it had."""
    from nidor_codegen.board.file import board_toml

    output, (board, trained) = Path(output), _fitted(name, model)
    if onto:
        board = _fitted(onto, model)[0].with_circuits_of(board)
    description = f"{len(board.channels)} sensors, from {board.name}"
    named = board.model_copy(update={"name": output.stem, "description": description})
    board = _write_new(output, board_toml(named))
    return WiringResult(board, output, warnings=board.warnings(trained))


@checked
def boards_copy(name: _Board, *, output: _NewFile) -> BoardResult:
    """Copy a board to a file that you can edit."""
    import tomlkit

    from nidor_codegen.board import board_path, load_board

    output = Path(output)
    load_board(name)
    document = tomlkit.parse(board_path(name).read_text(encoding="utf-8-sig"))  # Keeps comments.
    if "name" in document:
        document["name"] = output.stem
    board = _write_new(output, document.as_string())
    steps = [NextStep("boards_show", output)]
    return BoardResult(board, output, warnings=board.warnings(None), next_steps=steps)


def _fitted(name: BoardName, model: File | None) -> tuple["Board", "Model | None"]:
    from nidor_codegen.board import load_board

    if model is None:
        return load_board(name), None
    from nidor_codegen.model import load_model

    trained = load_model(Path(model))
    return load_board(name).fit(trained), trained


def _write_new(path: Path, text: str) -> "Board":
    from nidor_codegen.board import load_board

    with all_or_nothing():  # Unclaimed, since it may be the only record of how a unit is wired.
        write_text(path, text)
    return load_board(path.resolve())

"""A board: which sensor is on which input, through what circuit, and what else is wired up."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import model_validator

from nidor_codegen.board import checks, ranges, schedule
from nidor_codegen.board.file import read_board
from nidor_codegen.board.fit import check_signal, seat_sensors
from nidor_codegen.errors import NidorError
from nidor_codegen.parts import BoardWithParts
from nidor_codegen.parts.buses import SpiPart
from nidor_codegen.parts.channel import Channel, WiredChannel
from nidor_codegen.parts.chips import CHIPS, Arch

if TYPE_CHECKING:
    from nidor_codegen.model import Model


class Board(BoardWithParts):
    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        checks.check_wiring(self)
        schedule.check_rate(self, round(1e6 / self.rate_hz))
        return self

    @property
    def arch(self) -> Arch:
        return CHIPS[self.chip].arch if self.native else "bytecode"

    @property
    def sensors(self) -> tuple[str, ...]:
        """The channels' names. A socket goes by its input, so its recordings remember the pin."""
        return tuple(channel.sensor for channel in self.channels)

    @property
    def wiring(self) -> dict[str, str]:
        return {channel.sensor: channel.input for channel in self.channels}

    @property
    def signal(self) -> Literal["conductance", "voltage"]:
        """The best signal that every channel can deliver."""
        return "conductance" if all(map(self.gives_conductance, self.channels)) else "voltage"

    @property
    def has_valve(self) -> bool:
        """With a valve the unit runs timed cycles; without, it tracks its baseline."""
        return self.valve is not None

    @property
    def shortest_period_us(self) -> int:
        return schedule.shortest_period_us(self)

    def range_v(self, channel: Channel) -> tuple[float, float]:
        """The floor and ceiling at the converter. A reading at either is a fault, not a value."""
        circuit = self.circuit_of(channel)
        assert circuit
        return circuit.range_v(self.converter_of(channel).limits_v(self))

    def range_ohm(self, channel: Channel) -> tuple[float, float] | None:
        """The least and the greatest resistance between the rails, if the load is known."""
        circuit = self.circuit_of(channel)
        return circuit.range_ohm(self.converter_of(channel).limits_v(self)) if circuit else None

    def warnings(self, model: "Model | None" = None) -> list[str]:
        """What can be built, but may not work well. `model` is one that the board was fitted to."""
        found = list(ranges.range_warnings(self, model))
        if model and not self.has_valve and (trouble := model.trouble_with_no_valve()):
            found.append(f"{self.name} has no valve, and {trouble}")
        return found

    def fit(self, model: "Model", wired: Mapping[str, str] | None = None) -> "Board":
        """This board with just the model's sensors, in the model's order.

        `wired` is the wiring of the bundle that the unit runs now: its sensors keep their sockets.
        """
        relays = {name: relay.spelled_as_in(model) for name, relay in self.relays.items()}
        for name, relay in relays.items():
            if misfit := relay.misfit(model):
                raise misfit.at(f"[relays.{name}] of {self.name}")
        channels = seat_sensors(self, model.sensors, wired or {})
        used = {channel.converter for channel in channels}
        hosts = {part.inside for part in self.optional_parts.values()}
        # An idle SPI part may still be on the bus, and must be held deselected.
        converters = {
            name: part
            for name, part in self.converters.items()
            if name in used or part.kind in hosts or isinstance(part, SpiPart)
        }
        parts = {"channels": channels, "converters": converters, "relays": relays}
        fitted = self.model_copy(update=parts)
        check_signal(fitted, model.trace.signal)
        schedule.check_rate(fitted, model.trace.period_us)
        return fitted

    def with_circuits_of(self, rig: "Board") -> "Board":
        """This board with the loads that `rig` gives the same sensors, or larger ones if needed."""
        theirs = {channel.sensor: channel for channel in rig.channels}
        channels = []
        for channel in self.channels:
            source = theirs.get(channel.sensor, channel)
            if isinstance(channel, WiredChannel) and isinstance(source, WiredChannel):
                load = {"load_ohm": source.load_ohm, "breakout": source.breakout}
                moved = channel.model_copy(update={"part": source.part or channel.part, **load})
                channel = ranges.with_enough_load(self, moved)
            channels.append(channel)
        board = self.model_copy(update={"channels": tuple(channels)})
        checks.check_wiring(board)
        return board


def stock_boards() -> list[str]:
    names = (entry.name for entry in files("nidor_boards").iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def board_path(name_or_path: str | Path) -> Path:
    if str(name_or_path) in stock_boards():
        return Path(str(files("nidor_boards") / f"{name_or_path}.toml"))
    if not Path(name_or_path).is_file():
        raise NidorError(
            f"There is no board or board file called {name_or_path}.",
            f"Give the path of a TOML file, or one of: {', '.join(stock_boards())}.",
        )
    return Path(name_or_path)


def load_board(name_or_path: str | Path) -> Board:
    """A stock board by its name, or a user's own by the path of its file."""
    return read_board(board_path(name_or_path), Board)

"""A board's wires, in the words that its tables and its diagram use."""

from dataclasses import replace

from nidor_codegen.board import Board
from nidor_codegen.parts.channel import Channel, WiredChannel
from nidor_codegen.parts.digital import DigitalSensor
from nidor_codegen.parts.part import Module
from nidor_codegen.parts.schema import ohms_text


def sensor_title(channel: Channel) -> str:
    if channel.is_socket:
        return f"any sensor, such as {channel.suggested}" if channel.suggested else "any sensor"
    if channel.part and channel.part != channel.sensor:
        return f"{channel.sensor} ({channel.part})"
    return channel.sensor


def circuit_text(board: Board, channel: Channel) -> str:
    part = board.converter_of(channel)
    if isinstance(part, DigitalSensor):
        return part.senses(channel)
    assert isinstance(channel, WiredChannel)
    return channel.text()


def range_text(board: Board, channel: Channel) -> str:
    """The resistances between the rails or, with an unknown load, the voltages across it."""
    part = board.converter_of(channel)
    if isinstance(part, DigitalSensor):
        return part.range_text()
    assert isinstance(channel, WiredChannel)
    if range_ohm := board.range_ohm(channel):
        return " to ".join(ohms_text(float(f"{ohms:.2g}")) for ohms in range_ohm)
    return " to ".join(f"{volts * channel.divider_ratio:.2g} V" for volts in board.range_v(channel))


def _named(module: Module, name: str) -> Module:
    return replace(module, title=f"{name}: {module.title}") if name else module


def converter_module(board: Board, name: str) -> Module:
    return _named(board.converters[name].module(board), name)


def other_modules(board: Board) -> list[Module]:
    """Everything but the sensors and their converters."""
    modules = ((part.module(board), heading) for heading, part in board.optional_parts.items())
    return [_named(module, heading.partition(".")[2]) for module, heading in modules if module]

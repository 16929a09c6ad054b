"""What surrounds the chip: its pins, the parts wired to them, and the air at its sensors."""

from array import array

from . import clock, host, messages
from .runtime import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

wiring: "Any" = None  # A bare chip has none.
levels: "list[int | None]" = []  # What drives each pin, if anything does.

_switches: "list[list[int]]" = []  # For each output: its pin, its level when not at rest, its bit.
_switched = 0
_unplugged: "dict[int, Any]" = {}
_air = array("i", bytes(4 * messages.AIR_WORDS))
_channels = _period_us = 1
_air_from_us = _air_until_us = 0


def build(settings: "dict[str, Any]") -> None:
    global wiring, levels, _switches, _switched, _channels, _period_us
    levels = clock.kept["levels"]
    _switches = settings["switches"]
    _switched = _switch_bits()
    _channels, _period_us = settings["channels"], settings["row_us"]
    if settings["parts"]:
        from .fakes.wiring import Wiring

        wiring = Wiring(settings["parts"], channel_uv, _now_us, pin_level)


def adjust(settings: "dict[str, Any]") -> None:
    """Apply the faults and conditions that the host has set."""
    global _air_until_us
    _air_until_us = 0
    if wiring is None:
        return
    for name, value in settings["world"].items():
        setattr(wiring.world, name, value)
    wiring.i2c.fail_next += settings["bus_errors"]
    fakes = wiring.i2c.fakes
    fakes.update(_unplugged)
    for address in settings["unplugged"]:
        if address in fakes:
            _unplugged[address] = fakes.pop(address)


def pin_level(gpio: int) -> int:
    return levels[gpio] or 0


def drive(gpio: int, level: "int | None") -> None:
    global _switched, _air_until_us
    levels[gpio] = level
    if wiring and gpio in wiring.lines:
        wiring.lines[gpio].drive(level)
    bits = _switch_bits()
    if bits != _switched:
        _switched, _air_until_us = bits, 0
        host.send_number(messages.SWITCHED, clock.now_us, bits)


def channel_uv(channel: int) -> int:
    now_us = clock.now_us
    if now_us >= _air_until_us:
        host.send(messages.WANT_AIR, now_us)
        host.wait_for(messages.AIR)
    return _air[(now_us - _air_from_us) // _period_us * _channels + channel]


def _now_us() -> int:
    return clock.now_us


def _switch_bits() -> int:
    bits = 0
    for gpio, on_level, bit in _switches:
        if levels[gpio] == on_level:
            bits |= bit
    return bits


def _take_air(size: int) -> None:
    global _air_from_us, _air_until_us
    runtime.read_into(_air, size)
    _air_from_us = clock.now_us
    _air_until_us = _air_from_us + size // 4 // _channels * _period_us


host.handlers[messages.AIR] = _take_air

"""Refuses wiring that would not work, or that would damage a part."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nidor_codegen.board.catalogue import find_sensor_type
from nidor_codegen.errors import NidorError
from nidor_codegen.parts import CONVERTERS, INTERNAL_ADC, BoardWithParts
from nidor_codegen.parts.buses import I2cPart, SerialPart, SpiPart
from nidor_codegen.parts.channel import Channel, WiredChannel
from nidor_codegen.parts.chips import CHIPS
from nidor_codegen.parts.digital import DigitalSensor
from nidor_codegen.parts.part import Need

NO_CIRCUIT = NidorError("a digital sensor takes no circuit.", "Give only input, and any name.")


@dataclass(frozen=True)
class PinUse:
    gpio: int
    job: str
    need: Need


def pin_uses(board: BoardWithParts) -> Iterator[PinUse]:
    for number, channel in enumerate(board.channels, 1):
        if not channel.converter:
            yield PinUse(INTERNAL_ADC.index(channel), f"channel {number}", "sensor")
    # Converters have the first claim on a pin, then the buses.
    buses = {"[i2c]": board.i2c, "[spi]": board.spi}
    for name, holder in (board.converters | buses | board.parts).items():
        for key, (gpio, need) in holder.pins().items() if holder else ():
            yield PinUse(gpio, f"{name} {key}", need)


def one_of(choices: Sequence[str]) -> str:
    return f"{', '.join(choices[:-1])} or {choices[-1]}"


def check_wiring(board: BoardWithParts) -> None:
    """Raise one error that lists every problem."""
    checks = (_channel_problems, _pin_problems, _part_problems, _bus_problems)
    problems = [problem for check in checks for problem in check(board)]
    if problems:
        raise problems[0] if len(problems) == 1 else NidorError("\n".join(map(str, problems)))


def _channel_problems(board: BoardWithParts) -> Iterator[NidorError]:
    for number, channel in enumerate(board.channels, 1):
        for problem in (_input_problem(board, channel), _circuit_problem(board, channel)):
            if problem:
                yield problem.at(f"Channel {number} ({channel.sensor})")
    inputs = Counter(channel.input for channel in board.channels if channel.converter)
    for source in (source for source, count in inputs.items() if count > 1):
        yield NidorError(f"Two channels use {source}.", "Give each its own input.")
    names = Counter(sensor for sensor, _ in {(c.sensor, c.input) for c in board.channels})
    for sensor in sorted(sensor for sensor, count in names.items() if count > 1):
        yield NidorError(f"Two channels are called {sensor}.", f'Add name = "{sensor}-2" to one.')


def _input_problem(board: BoardWithParts, channel: Channel) -> NidorError | None:
    if not channel.converter:
        return None
    if channel.converter not in board.converters:
        return NidorError(
            f"{channel.input} names no converter.",
            f"Add a [converters.{channel.converter}] section.",
        )
    labels = board.converter_of(channel).inputs
    if channel.label not in labels:
        is_run = not isinstance(board.converter_of(channel), DigitalSensor)
        choices = f"{labels[0]} to {labels[-1]}" if is_run else f"from {', '.join(labels)}"
        return NidorError(f"there is no input {channel.input}.", f"Choose {choices}.")
    return None


def _circuit_problem(board: BoardWithParts, channel: Channel) -> NidorError | None:
    is_digital = isinstance(board.converters.get(channel.converter or ""), DigitalSensor)
    if isinstance(channel, WiredChannel) and not is_digital:
        return channel.problem() or _sensor_problem(channel)
    if isinstance(channel, WiredChannel):
        return NO_CIRCUIT
    if is_digital or (channel.converter and channel.converter not in board.converters):
        return None
    return NidorError("[circuit] lacks supply_v, load_ohm and divider_ohm.", "Add them.")


def _sensor_problem(channel: WiredChannel) -> NidorError | None:
    sensor, load_ohm = find_sensor_type(channel.part), channel.effective_load_ohm
    if sensor and sensor.min_load_ohm and load_ohm and load_ohm < sensor.min_load_ohm:
        return NidorError(
            f"a load of {load_ohm:.0f} ohms would overheat the {sensor.name}.",
            f"Use at least {sensor.min_load_ohm:.0f}.",
        )
    if sensor and sensor.max_supply_v and channel.supply_v > sensor.max_supply_v:
        return NidorError(
            f"the {sensor.name} takes at most {sensor.max_supply_v:g} V.", "Lower supply_v."
        )
    return None


def _unfitness(board: BoardWithParts, gpio: int, need: Need) -> str | None:
    chip = CHIPS[board.chip]
    if gpio not in chip.gpios:
        return f"does not exist on the {chip.title}"
    if gpio in chip.reserved:
        return f"serves {chip.reserved[gpio]}"
    if need == "sensor" and gpio not in chip.adc1:
        return "is not on ADC1"
    if need == "analogue" and gpio not in chip.adc1 + chip.adc2:
        return "cannot measure a voltage"
    if need == "analogue" and gpio in chip.adc2 and board.wifi:
        return "is on ADC2, which the radio takes for [wifi]"
    if need not in ("sensor", "analogue", "input") and gpio in chip.input_only:
        return "is input-only"
    # Many boards have their own LED on a strapping pin, wired so that they still boot.
    if need != "led" and gpio in chip.strapping:
        return "is a strapping pin, whose level at reset decides how the chip boots"
    if need == "resting low" and gpio in chip.pulled_up:
        return "is pulled up by the chip at a reset, away from the safe state"
    if need == "resting high" and gpio in chip.pulled_down:
        return "is pulled down by the chip at a reset, away from the safe state"
    return None


def _pin_problems(board: BoardWithParts) -> Iterator[NidorError]:
    chip = CHIPS[board.chip]
    uses = list(pin_uses(board))
    free = sorted(chip.gpios - chip.strapping - {use.gpio for use in uses})
    jobs: dict[int, str] = {}
    for use in uses:
        problem = _unfitness(board, use.gpio, use.need)
        if not problem and use.gpio in jobs:
            problem = f"is already taken by {jobs[use.gpio]}"
        jobs.setdefault(use.gpio, use.job)
        if problem:
            fit = ", ".join(str(gpio) for gpio in free if not _unfitness(board, gpio, use.need))
            remedy = f"Free pins that can do it: {fit}." if fit else _no_pin_left(use.need)
            yield NidorError(f"GPIO{use.gpio} cannot serve {use.job}: it {problem}.", remedy)


def _no_pin_left(need: Need) -> str:
    converters = one_of([converter.called for converter in CONVERTERS])
    return f"No free pin can do it: {f'add {converters}' if need == 'sensor' else 'drop a part'}."


def _part_problems(board: BoardWithParts) -> Iterator[NidorError]:
    kinds = {converter.kind for converter in board.converters.values()}
    for name, part in board.parts.items():
        if problem := part.problem():
            yield problem.at(name)
        if part.needs and part.needs not in board.optional_parts:
            yield NidorError(f"{name} needs a section [{part.needs}].", "Add it, or remove both.")
        if part.inside and part.inside not in kinds:
            cause = f"{name} reads a {part.inside.upper()}, and the board has none."
            yield NidorError(cause, f'Add a [converters.NAME] with kind = "{part.inside}".')


def _bus_problems(board: BoardWithParts) -> Iterator[NidorError]:
    holders: dict[int, str] = {}
    for name, part in board.parts.items():
        if isinstance(part, I2cPart):
            if part.address in holders:
                cause = f"{holders[part.address]} and {name} share the address {part.address:#04x}."
                yield NidorError(cause, "Change one.")
            holders[part.address] = name
    if holders and not board.i2c:
        needers = ", ".join(holders.values())
        yield NidorError(f"An [i2c] section, with sda and scl, is needed by {needers}.")
    on_spi = [part.called for part in board.parts.values() if isinstance(part, SpiPart)]
    if on_spi and not board.spi:
        called = on_spi[0][0].upper() + on_spi[0][1:]
        yield NidorError(f"{called} needs an [spi] section, with sck, mosi and miso.")
    chip = CHIPS[board.chip]
    serial = [name for name, part in board.parts.items() if isinstance(part, SerialPart)]
    if len(serial) > len(chip.uarts):
        yield NidorError(
            f"The {chip.title} has one free UART.", f"Keep {one_of(serial)}, or use an ESP32 or S3."
        )

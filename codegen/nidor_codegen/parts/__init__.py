"""The registry of parts: the headings of a board file, and the part that each one takes.

A converter needs no entry. It is found in this folder, and a board file names it by its `kind`.
"""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Annotated, Any, Union, get_args

from pydantic import BeforeValidator, Field, StringConstraints, ValidationInfo, field_validator

from nidor_codegen.parts.adc import InternalAdc
from nidor_codegen.parts.bme68x import Bme68xClimate
from nidor_codegen.parts.bme280 import Bme280
from nidor_codegen.parts.channel import Channel, Circuit, WiredChannel
from nidor_codegen.parts.dht22 import Dht22
from nidor_codegen.parts.digital import DigitalSensor
from nidor_codegen.parts.ds3231 import Ds3231
from nidor_codegen.parts.elm327 import Elm327
from nidor_codegen.parts.gps import Gps
from nidor_codegen.parts.led import Led
from nidor_codegen.parts.mqtt import Mqtt
from nidor_codegen.parts.part import BareBoard, Converter, Part
from nidor_codegen.parts.pump import Pump
from nidor_codegen.parts.relay import Relay
from nidor_codegen.parts.schema import lowered
from nidor_codegen.parts.sht import Sht
from nidor_codegen.parts.ssd1306 import Ssd1306
from nidor_codegen.parts.supply import Supply
from nidor_codegen.parts.valve import Valve
from nidor_codegen.parts.wifi import Wifi


def _converters() -> Iterator[type[Converter]]:
    for entry in iter_modules(__path__, f"{__name__}."):
        for part in vars(import_module(entry.name)).values():
            is_converter = isinstance(part, type) and issubclass(part, Converter)
            if is_converter and part.labels and part.__module__ == entry.name:
                yield part


def _lowered_kind(value: object) -> object:
    if isinstance(value, dict) and "kind" in value:
        return {**value, "kind": lowered(value["kind"])}
    return value


_FOUND = sorted(_converters(), key=lambda converter: len(converter.labels))
CONVERTERS = [part for part in _FOUND if not issubclass(part, DigitalSensor)]
DIGITAL_SENSORS = [part for part in _FOUND if issubclass(part, DigitalSensor)]
INTERNAL_ADC = InternalAdc()

_PartName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,15}$")]
if TYPE_CHECKING:
    _AnyConverter = Converter
else:
    _AnyConverter = Annotated[
        Union[*CONVERTERS, *DIGITAL_SENSORS],
        Field(discriminator="kind"),
        BeforeValidator(_lowered_kind),
    ]
_AnyClimate = Annotated[
    Sht | Bme280 | Dht22 | Bme68xClimate,
    Field(discriminator="kind"),
    BeforeValidator(_lowered_kind),
]


def converter_named(channel: object) -> str | None:
    """The converter that a channel is on, even before the channel is validated."""
    source = channel.get("input") if isinstance(channel, dict) else getattr(channel, "input", "")
    return str(source).strip().lower().rpartition(".")[0] or None


class BoardWithParts(BareBoard):
    converters: dict[_PartName, _AnyConverter] = Field(default={}, max_length=8)
    # Diagrams and messages keep this order.
    pump: Pump | None = None
    valve: Valve | None = None
    led: Led | None = None
    relays: dict[_PartName, Relay] = Field(default={}, max_length=8)
    climate: _AnyClimate | None = None
    clock: Ds3231 | None = None
    display: Ssd1306 | None = None
    gps: Gps | None = None
    obd: Elm327 | None = None
    supply: Supply | None = None
    wifi: Wifi | None = None
    mqtt: Mqtt | None = None

    @field_validator("channels", mode="before")
    @classmethod
    def _with_unnamed_inputs(cls, channels: object, info: ValidationInfo) -> object:
        if not isinstance(channels, list | tuple):
            return channels
        named = set(map(converter_named, channels))
        added = [
            {"input": f"{name}.{label}"}
            for name, part in info.data.get("converters", {}).items()
            if isinstance(part, DigitalSensor) and name not in named
            for label in part.inputs
        ]
        return [*channels, *added]

    @field_validator("channels")
    @classmethod
    def _with_usual_names(cls, channels: tuple[Channel, ...], info: ValidationInfo) -> object:
        def named(channel: Channel) -> Channel:
            part = info.data.get("converters", {}).get(channel.converter)
            if isinstance(part, DigitalSensor) and channel.label in part.inputs:
                return channel.usually_called(part.sensor_name(channel))
            return channel

        return tuple(map(named, channels))

    @property
    def optional_parts(self) -> dict[str, Part]:
        """Those that this board has, by heading."""
        relays = {f"relays.{name}": relay for name, relay in self.relays.items()}
        return {heading: part for heading, part in self if isinstance(part, Part)} | relays

    @property
    def parts(self) -> dict[str, Part]:
        """Converters and optional parts, by the names that messages give them."""
        optional = {f"[{heading}]": part for heading, part in self.optional_parts.items()}
        return {**self.converters, **optional}

    @property
    def wired_channels(self) -> list[WiredChannel]:
        return [channel for channel in self.channels if isinstance(channel, WiredChannel)]

    def converter_of(self, channel: Channel) -> Converter:
        return self.converters[channel.converter] if channel.converter else INTERNAL_ADC

    def circuit_of(self, channel: Channel) -> Circuit | None:
        """None for a sensor that gives its resistance."""
        part = self.converter_of(channel)
        if isinstance(part, DigitalSensor):
            return part.circuit
        assert isinstance(channel, Circuit)
        return channel

    def gives_conductance(self, channel: Channel) -> bool:
        circuit = self.circuit_of(channel)
        return not circuit or circuit.effective_load_ohm is not None


def _first_part(annotation: Any) -> type[Part]:
    return annotation if isinstance(annotation, type) else _first_part(get_args(annotation)[0])


OPTIONAL_PARTS: dict[str, type[Part]] = {
    heading: _first_part(field.annotation)
    for heading, field in BoardWithParts.model_fields.items()
    if heading not in (*BareBoard.model_fields, "relays")
}

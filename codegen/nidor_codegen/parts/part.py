"""What a part says of itself, and what it may know of the board that it is on."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from nidor_codegen.errors import NidorError
from nidor_codegen.parts.channel import AnyChannel, Channel
from nidor_codegen.parts.chips import ChipName
from nidor_codegen.parts.schema import Gpio, Name, Number, Section

if TYPE_CHECKING:
    from nidor_codegen.model import Model

MAX_CHANNELS = 32

# A resting output must be at that level from a reset on.
Need = Literal["sensor", "analogue", "input", "output", "resting low", "resting high", "led"]
Pins = Mapping[str, tuple[int, Need]]  # By the key that gives each in the board file.


@dataclass(frozen=True)
class Module:
    """A box in the wiring diagram."""

    title: str
    note: str
    wires: dict[str, int]  # From the module's own pin to a GPIO.
    ties: dict[str, str] = field(default_factory=dict)  # And to the chip's 3V3 or GND.


@dataclass(frozen=True)
class Item:
    """A line of the parts list. The price is a rough guess, for one piece."""

    name: str
    note: str
    rough_price_usd: float | None


INPUT_FILTER = Item("capacitor 100 nF", "from each analogue input to ground", 0.05)


class Part(Section):
    """A piece of hardware. Its fields are its keys in the board file."""

    # The module of its driver in nidor_fw.drivers, and of its fake in the simulator's chip.fakes.
    driver: ClassVar[str]
    item: ClassVar[Item]  # Its line of the parts list.
    gives_context: ClassVar = False  # Whether its driver adds measurements to each record.
    current_ma: ClassVar = 0  # From the 5 V supply, where it is enough to count.
    needs: ClassVar[str | None] = None  # The heading of a part that it is no use without.
    in_chamber: ClassVar = False  # The parts list puts these beside the sensors.

    @property
    def inside(self) -> str | None:
        """If it is no chip of its own: the kind of converter that it is a function of."""
        return None

    def pins(self) -> Pins:
        """The GPIOs that are its alone."""
        return {}

    def problem(self) -> NidorError | None:
        """What would not work, or would do damage, though each key is valid."""
        return None

    def preamble(self, board: "BareBoard") -> Iterable[str]:
        """MicroPython that must run before the firmware is loaded."""
        return ()

    def setup(self, board: "BareBoard") -> str:
        """The MicroPython call that opens it."""
        raise NotImplementedError

    def imports(self, board: "BareBoard") -> list[str]:
        """What `setup` needs."""
        name = self.setup(board).partition("(")[0]
        return [f"from nidor_fw.drivers.{self.driver} import {name}"]

    def sink(self, opener: str) -> tuple[str, str] | None:
        """If it takes events: its module in nidor_fw.sinks, and the call that makes the sink.

        `opener` names the generated function that runs `setup`.
        """
        return None

    def files(self, board: Any, model: "Model | None") -> dict[str, bytes]:
        """What it adds to a bundle, beside the code."""
        return {}

    def module(self, board: "BareBoard") -> Module | None:
        """None if it is inside the chip."""
        raise NotImplementedError

    def items(self) -> Iterable[Item]:
        """What to buy for it, but for resistors."""
        yield self.item

    def resistors_ohm(self) -> Iterable[float]:
        return ()

    def fake(self, board: "BareBoard") -> dict[str, Any] | None:
        """What its fake is told, as JSON. None if the simulated chip's pins are fake enough."""
        return self.model_dump(mode="json")

    @classmethod
    def examine(cls, measured: Mapping[str, Any]) -> tuple[str, str] | None:
        """For nidor doctor: what it read on a unit, and advice if that is out of range."""
        return None


class Converter(Part):
    """A part whose inputs are channels. It decides what each reads, and how long that takes."""

    labels: ClassVar[tuple[str, ...]] = ()  # Its inputs. With none, no board file can name it.
    called: ClassVar[str]  # In a sentence, with its article.
    floor_v: ClassVar = math.inf  # The least that it can read, if no chip's own floor limits it.
    kind: str

    @property
    def inputs(self) -> tuple[str, ...]:
        """Those of `labels` that it has, as its keys set it up."""
        return self.labels

    def module(self, board: "BareBoard") -> Module:
        raise NotImplementedError

    def limits_v(self, board: "BareBoard") -> tuple[float, float]:
        """The floor and the ceiling between which it can be trusted."""
        raise NotImplementedError

    def read_us(self, board: "BareBoard") -> float:
        """What one input costs on each tick: datasheet times, and a generous guess for Python."""
        raise NotImplementedError

    def busy_us(self, board: "BareBoard", inputs: int) -> float:
        return inputs * self.read_us(board)

    def wait_us(self, board: "BareBoard", inputs: int) -> int:
        """What a tick also waits for its conversions. Parts of one kind wait together."""
        return 0

    def speed_ups(self, name: str) -> Iterable[str]:
        """Changes to its own keys that would shorten a tick."""
        return ()

    def alternatives(self, board: "BareBoard") -> Iterable[str]:
        """Changes to the rest of the board that would."""
        return ()

    def index(self, channel: Channel) -> int:
        """The number of the channel's input."""
        return self.labels.index(channel.label)

    def source(self, channel: Channel) -> str:
        """The channel's input, as the driver's `add` takes it."""
        return str(self.index(channel))


class I2cBus(Section):
    sda: Gpio
    scl: Gpio
    frequency_hz: int = Field(default=400_000, ge=100_000, le=400_000)

    def pins(self) -> Pins:
        return {"sda": (self.sda, "output"), "scl": (self.scl, "output")}


class SpiBus(Section):
    sck: Gpio
    mosi: Gpio
    miso: Gpio

    def pins(self) -> Pins:
        return {
            "sck": (self.sck, "output"),
            "mosi": (self.mosi, "output"),
            "miso": (self.miso, "input"),
        }


def _chip_name(value: object) -> object:
    return value.lower().replace("-", "") if isinstance(value, str) else value


class BareBoard(Section):
    """A board's chip, channels and buses, whatever parts there are."""

    format: Literal[1] = 1
    name: Name
    description: str = Field(default="", max_length=500)
    chip: Annotated[ChipName, BeforeValidator(_chip_name)]
    rate_hz: Number = Field(default=50, ge=0.01, le=1000)
    native: bool = True
    native_budget_bytes: int = Field(default=24_000, ge=0, le=120_000)
    converters: dict[str, Converter] = Field(default={})  # First, since they can add channels.
    channels: tuple[AnyChannel, ...] = Field(
        default=(), min_length=1, max_length=MAX_CHANNELS, validate_default=True
    )
    i2c: I2cBus | None = None
    spi: SpiBus | None = None

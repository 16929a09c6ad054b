"""Connects fakes as the host describes them."""

from .buses import I2cBus, Line, SpiBus
from .world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Spec = dict[str, Any]
    InputUv = Callable[[int], int]

UV_A_LEVEL = 100  # The host sends all air as microvolts.


class Wiring:
    def __init__(
        self,
        specs: "list[Spec]",
        channel_uv: "InputUv",
        now_us: "Callable[[], int]",
        pin_level: "Callable[[int], int]",
    ) -> None:
        self.world = World(now_us)
        self.adc: Any = None  # The chip's own converter, which is connected first.
        self.i2c = I2cBus()
        self.spi = SpiBus(pin_level)
        self.uarts: dict[int, Line] = {}  # By the GPIO that receives.
        self.lines: dict[int, Any] = {}  # Parts that talk on one wire, by its GPIO.
        self.modules: dict[str, Any] = {}  # Those that only a chip with its radio on has.
        self.pin_level = pin_level
        self._channel_uv = channel_uv
        package = __name__.rpartition(".")[0]
        for spec in specs:
            __import__(package + "." + spec["fake"], None, None, ["connect"]).connect(self, spec)

    def uart(self, rx_gpio: int) -> Line:
        return self.uarts.get(rx_gpio) or Line(self.world, rx_gpio)

    def inputs(self, spec: "Spec") -> "InputUv":
        """The microvolts at each of a converter's inputs, by its number."""
        channels = dict(spec["inputs"])
        return lambda index: self._channel_uv(channels[index]) if index in channels else 0

    def levels(self, spec: "Spec") -> "InputUv":
        """For a digital sensor: 2048 times log2 of each input's nanosiemens."""
        input_uv = self.inputs(spec)
        return lambda index: min(input_uv(index) // UV_A_LEVEL, 0xFFFF)

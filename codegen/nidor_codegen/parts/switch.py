"""What the parts that one pin turns on and off have in common."""

from collections.abc import Iterable
from typing import ClassVar

from nidor_codegen.parts.part import BareBoard, Item, Module, Part, Pins
from nidor_codegen.parts.schema import Gpio


class Switch(Part):
    pin: Gpio
    active_low: bool = False

    @property
    def rests_high(self) -> bool:
        """The pin's level in the safe state."""
        return self.active_low

    def pins(self) -> Pins:
        return {"pin": (self.pin, "output")}

    def setup(self, board: BareBoard) -> str:
        return f"Switch({self.pin}, {self.rests_high})"

    def imports(self, board: BareBoard) -> list[str]:
        return ["from nidor_fw.outputs import Switch"]

    def fake(self, board: BareBoard) -> None:
        return None


class Actuator(Switch):
    """A motor or a coil, behind a MOSFET."""

    title: ClassVar[str]

    def module(self, board: BareBoard) -> Module:
        driver = "a driver that is on when low" if self.active_low else "a MOSFET"
        return Module(self.title, f"through {driver}", {"drive": self.pin})

    def items(self) -> Iterable[Item]:
        yield self.item
        yield Item("logic-level MOSFET", "switches the pump or the valve", 0.5)
        yield Item("diode 1N5819", "across each coil or motor", 0.1)

    def resistors_ohm(self) -> Iterable[float]:
        return 100, 100_000  # In series with the gate, and holding it off at reset.

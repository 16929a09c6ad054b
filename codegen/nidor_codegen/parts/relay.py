"""A relay, or anything else that one pin switches, and the rule that switches it."""

import unicodedata
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator, Field

from nidor_codegen.errors import NidorError
from nidor_codegen.parts.part import BareBoard, Item, Module, Pins
from nidor_codegen.parts.schema import AnyCase, Name, Number, ohms_text
from nidor_codegen.parts.switch import Switch
from nidor_fw.verdict import amount

if TYPE_CHECKING:
    from nidor_codegen.model import Model
    from nidor_codegen.model.sections import Target

_PULL_OHM = 10_000
_LONGEST_HOLD_S = 86_400  # Well within what the board's ticks can count.
_LARGEST_AMOUNT = 1e30  # As in a model, and within the board's floats.

_Names = Annotated[
    tuple[Name, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]
_Limit = Annotated[Number, Field(ge=-_LARGEST_AMOUNT, le=_LARGEST_AMOUNT)]


def _names_in(model: "Model") -> dict[str, None]:
    return dict.fromkeys(model.classes + (model.map.air_types if model.map else ()))


def _spelling(typed: str, names: Collection[str]) -> str:
    """A name that only looks the same: reading a table turns m³ into m3, for one."""

    def look(name: str) -> list[str]:
        return unicodedata.normalize("NFKC", name).split()

    alike = [name for name in names if look(name) == look(typed)]
    return alike[0] if len(alike) == 1 else typed


class Relay(Switch):
    item = Item("relay module, 5 V coil", "with its own driver, for 3.3 V logic", 2)
    current_ma = 80

    when: _Names = ()  # Classes or air types.
    amount: Name | None = None
    above: _Limit | None = None
    below: _Limit | None = None
    early: bool = False
    hold_s: Number = Field(default=0, ge=0, le=_LONGEST_HOLD_S)
    safe: Annotated[Literal["off", "on"], AnyCase] = "off"

    @property
    def rests_high(self) -> bool:
        return self.active_low != (self.safe == "on")

    def pins(self) -> Pins:
        return {"pin": (self.pin, "resting high" if self.rests_high else "resting low")}

    def problem(self) -> NidorError | None:
        limits = [limit for limit in (self.above, self.below) if limit is not None]
        if limits and not self.amount:
            return NidorError("above and below need an amount.", 'Add amount = "NAME".')
        if self.amount and not limits:
            return NidorError(f"there is no limit for {self.amount}.", "Add above or below.")
        if not self.when and not self.amount:
            return NidorError("there is no rule.", 'Add when = ["CLASS"], or an amount.')
        if len(limits) == 2 and limits[0] >= limits[1]:
            cause = f"no amount is both above {self.above:g} and below {self.below:g}."
            return NidorError(cause, "Swap them, or keep one.")
        if self.early and self.amount:
            return NidorError("an early verdict has no amounts.", "Remove early.")
        if reserved := [name for name in self.when if name in ("unknown", "fault")]:
            return NidorError(
                f"{reserved[0]} is not a class.", 'To switch on for it, set safe = "on" instead.'
            )
        return None

    def spelled_as_in(self, model: "Model") -> Self:
        when = tuple(_spelling(name, _names_in(model)) for name in self.when)
        target = self.amount and _spelling(self.amount, [each.name for each in model.targets])
        return self.model_copy(update={"when": when, "amount": target})

    def misfit(self, model: "Model") -> NidorError | None:
        """What the rule asks of a model, and this one lacks."""
        names = _names_in(model)
        if missing := [name for name in self.when if name not in names]:
            return NidorError(
                f"the model has no {'class' if model.classes else 'air type'} called "
                f"{', '.join(missing)}.",
                f"Choose from: {', '.join(names)}.",
            )
        targets = {target.name: target for target in model.targets}
        if self.amount and self.amount not in targets:
            return NidorError(
                f"the model has no amount called {self.amount}.",
                f"Choose from: {', '.join(targets)}." if targets else "It estimates none.",
            )
        return self._out_of_reach(targets[self.amount], model) if self.amount else None

    def _out_of_reach(self, target: "Target", model: "Model") -> NidorError | None:
        """Past its trained range an amount is only a bound, which cannot show it past a limit."""
        least, most = target.low, target.high
        pairs = zip(model.classes, target.ranges or (), strict=False)
        if ranges := [each for name, each in pairs if name in self.when] or target.ranges:
            scale = (target.low, target.high, target.by_ratio)
            least = amount(min(min(r.lowest, r.at_most) for r in ranges), scale) or 0
            most = amount(max(max(r.highest, r.at_least) for r in ranges), scale) or 0
        if (self.above is None or self.above < most) and (self.below is None or self.below > least):
            return None
        return NidorError(
            f"the rule could never hold, since the model tells {target.name} only from "
            f"{least:.3g} to {most:.3g}.",
            "Choose a limit between them, or train on a wider range.",
        )

    def sink(self, opener: str) -> tuple[str, str]:
        name = opener.removeprefix("_relays_")
        rule = (self.when, self.amount, self.above, self.below, self.early)
        timing = f"{round(1000 * self.hold_s)}, {self.safe == 'on'}"
        return "relay", f"Relay({name!r}, {opener}(), {rule!a}, {timing})"

    def module(self, board: BareBoard) -> Module:
        pull = f"{ohms_text(_PULL_OHM)} from IN to {'3.3 V' if self.rests_high else 'GND'}"
        note = f"on when {'low' if self.active_low else 'high'}; {pull}"
        return Module("Relay, VCC from the 5 V supply", note, {"IN": self.pin}, {"GND": "GND"})

    def resistors_ohm(self) -> Iterable[float]:
        yield _PULL_OHM  # It holds the safe state from a reset until the firmware drives the pin.

"""A pin that a rule switches. docs/guides/act.md gives its behaviour as a table."""

from time import ticks_diff, ticks_ms

from nidor_fw.sinks import Sink
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from nidor_fw.outputs import Switch
    from nidor_fw.sinks import Event

    # Classes or air types, an amount, its lower and upper limits, and whether to act early.
    Rule = tuple[tuple[str, ...], str | None, float | None, float | None, bool]

_LOOK_MS = const(1000)  # As often as a steady model judges.


class Relay(Sink):
    def __init__(self, name: str, switch: "Switch", rule: "Rule", hold_ms: int, safe: bool) -> None:
        """`switch` is off in the safe state, in which the relay is on if `safe` is true."""
        self.name, self._switch, self._rule = name, switch, rule
        self._hold_ms, self._safe = hold_ms, safe
        self._has_model = self._steady = False
        self._looked_ms: Any = None  # When it last judged, if it must look again unasked.
        self._on = self._told = safe
        self._holding = False  # It is on only because the hold time has not passed.
        self._since_ms = ticks_ms()

    def handle(self, event: "Event") -> None:
        kind = event["event"]
        if kind == "boot":
            self._has_model, self._steady = bool(event["model"]), event["mode"] == "steady"
            self._told = not self._safe
        elif kind == "error":
            self._looked_ms = None
            self._set(self._safe)
        elif not self._has_model:
            return
        elif kind == "verdict":
            self._judge(event["label"], event)
            # A steady model tells only of a change of label, and an amount can change without one.
            self._looked_ms = ticks_ms() if self._steady and self._rule[1] else None
        elif kind == "early" and self._rule[4] and event["label"] in self._rule[0]:
            self._set(True)
            self._tell()
        elif kind == "ambient" and event["air_type"]:
            self._judge(event["air_type"], event)
        elif kind == "ambient" and (not event["smelling"] or _is_blind(event["levels"])):
            # With no valve, no verdict says that the air is clean. Nor does one say that the unit
            # has lost its sense of smell, so silence counts only while all is well.
            if any(alarm not in ("recalibrate", "not logging") for alarm in event["alarms"]):
                self._set(self._safe)
            else:
                self._want(False)

    def tick(self) -> None:
        if self._holding and ticks_diff(ticks_ms(), self._since_ms) >= self._hold_ms:
            self._set(False)

    def work(self) -> None:
        if self._looked_ms is not None and ticks_diff(ticks_ms(), self._looked_ms) >= _LOOK_MS:
            self._looked_ms, judgement = ticks_ms(), self.events.judgement()
            self._judge(judgement["label"], judgement)
        self._tell()

    def _tell(self) -> None:
        """Not from `tick`, which may allocate nothing."""
        if self._told != self._on:
            self._told = self._on
            self.events.emit("relay", name=self.name, on=self._on)

    def _judge(self, label: str, event: "Event") -> None:
        if label == "fault":
            self._set(self._safe)
        else:
            # A steady model passes through unknown between any two smells, so the hold applies.
            holds = None if label == "unknown" else _holds(self._rule, label, event)
            self._want(self._safe if holds is None else holds)

    def _want(self, on: bool) -> None:
        if on or not self._hold_ms:
            self._set(on)
        elif self._on and not self._holding:
            self._holding, self._since_ms = True, ticks_ms()

    def _set(self, on: bool) -> None:
        self._switch.set(on != self._safe)
        self._on, self._holding = on, False


def _is_blind(levels: "list[int]") -> bool:
    """A sensor that misread has no level. One or two may be lost to a strong smell."""
    return 2 * levels.count(0) >= len(levels)


def _holds(rule: "Rule", label: str, event: "Event") -> "bool | None":
    """None if the amount is withheld, or is a bound that leaves the answer open."""
    names, name, above, below, _ = rule
    if names and label not in names and event["air_type"] not in names:
        return False
    if name is None:
        return True
    value, bound, endless = event["amounts"][name], event["bounds"].get(name, {}), float("inf")
    least = bound.get("at_least", -endless) if value is None else value
    most = bound.get("at_most", endless) if value is None else value
    above, below = -endless if above is None else above, endless if below is None else below
    if most < above or least > below:
        return False
    return True if above <= least and most <= below else None

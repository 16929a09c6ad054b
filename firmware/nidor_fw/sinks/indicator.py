"""What the driver of the vehicle should see, which the LED and the display each show a part of."""

from nidor_fw.sinks import Sink
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nidor_fw.sinks import Event

WARMING = const(0)
READY = const(1)
SAMPLING = const(2)
UNKNOWN = const(3)
FAULT = const(4)
LOG_FULL = const(5)
_STATUS_EVENTS = ("boot", "warming", "ready", "sampling", "passed", "health", "verdict", "ambient")


class Indicator(Sink):
    def __init__(self) -> None:
        self._state = WARMING
        self._alarmed = False

    def show(self, state: int, *lines: str) -> None:
        raise NotImplementedError

    def lines(self, event: "Event") -> "tuple[str, ...]":
        """Only a unit with a display spends RAM on words."""
        return ()

    def handle(self, event: "Event") -> None:
        kind = event["event"]
        if kind == "error":
            state = FAULT
        elif kind in ("next", "cue"):
            state = SAMPLING if event.get("sample") else READY
        elif kind in _STATUS_EVENTS:
            label = event.get("label") or event.get("air_type")
            if kind == "health":
                self._alarmed = any(alarm != "recalibrate" for alarm in event["alarms"])
            elif kind == "sampling":
                self._state = SAMPLING
            elif label or kind in ("ready", "passed", "verdict"):
                self._state = (
                    FAULT if label == "fault" else UNKNOWN if label == "unknown" else READY
                )
            # Trouble takes over the LED.
            logs = "log" in event and event["log"]["space"] in ("ok", "low")
            state = FAULT if self._alarmed else self._state if logs else LOG_FULL
        else:
            return
        self.show(state, *self.lines(event))

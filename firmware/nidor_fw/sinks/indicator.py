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
        self._headline: tuple[int, str, str] = (WARMING, "Warming up", "")
        self._classifier = False
        self._trouble = ""
        self._alarmed = False

    def show(self, state: int, *lines: str) -> None:
        raise NotImplementedError

    def handle(self, event: "Event") -> None:
        kind = event["event"]
        if kind == "error":
            self.show(FAULT, "Software error", "Restarting")
        elif kind == "next":
            self.show(READY, "Next:", event["label"])
        elif kind == "cue":
            self.show(SAMPLING if event["sample"] else READY)
        elif kind in _STATUS_EVENTS:
            self._follow(kind, event)
            self._show_status(event.get("log"))

    def _follow(self, kind: str, event: "Event") -> None:
        if kind == "boot":
            self._classifier = event["classifier"]
        elif kind == "warming":
            self._headline = WARMING, "Warming up", "%d min" % (event["uptime_s"] // 60)
        elif kind in ("ready", "passed"):
            self._headline = READY, "Ready", ""
        elif kind == "sampling":
            self._headline = SAMPLING, self._headline[1], self._headline[2]
        elif kind == "health":
            troubles = [alarm for alarm in event["alarms"] if alarm != "sensor fault"]
            troubles += ["%s %s" % pair for pair in event["faults"].items()]
            self._trouble = troubles[0] if troubles else ""
            self._alarmed = any(alarm != "recalibrate" for alarm in event["alarms"])
        elif kind == "verdict":
            self._name(event["label"], event["confidence"] if self._classifier else None)
        elif event["air_type"]:
            self._name(event["air_type"], None)

    def _name(self, label: "str | None", confidence: "float | None") -> None:
        state = FAULT if label == "fault" else UNKNOWN if label == "unknown" else READY
        detail = ""
        if state == READY and confidence is not None:
            detail = "%d%% sure" % (round(1000 * confidence) // 10)
        self._headline = state, label or "Recording", detail

    def _show_status(self, log: "Event | None") -> None:
        """Trouble takes over the LED, and has the last two lines of the display."""
        state, title, detail = self._headline
        if not log or log["space"] == "failing":
            state, space = LOG_FULL, "Log failed"
        elif log["space"] == "full":
            state, space = LOG_FULL, "Full: %d lost" % log["unlogged"]
        else:
            space = "Log: %d" % log["records"] if log["space"] == "ok" else "Log low: pull it"
        self.show(FAULT if self._alarmed else state, title, detail, self._trouble, space)

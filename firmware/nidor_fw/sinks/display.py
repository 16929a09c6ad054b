"""Four lines of text for the driver of the vehicle."""

from nidor_fw.sinks.indicator import Indicator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from nidor_fw.drivers.ssd1306 import Ssd1306
    from nidor_fw.sinks import Event


class Display(Indicator):
    name = "display"

    def __init__(self, open_driver: "Callable[[], Ssd1306]") -> None:
        super().__init__()
        self._open_driver = open_driver
        self._driver: Ssd1306 | None = None
        self._lines: tuple[str, ...] = ()
        self._drawn: tuple[str, ...] | None = None
        self._steps: Iterator[None] | None = None
        self._headline = "Warming up", ""
        self._classifier = False
        self._trouble = ""

    def lines(self, event: "Event") -> "tuple[str, ...]":
        """Trouble has the last two."""
        kind, log = event["event"], event.get("log")
        if kind == "error":
            return "Software error", "Restarting"
        if kind in ("next", "cue"):
            return ("Next:", event["label"]) if kind == "next" else ()
        self._follow(kind, event)
        if not log or log["space"] == "failing":
            space = "Log failed"
        elif log["space"] == "full":
            space = "Full: %d lost" % log["unlogged"]
        else:
            space = "Log: %d" % log["records"] if log["space"] == "ok" else "Log low: pull it"
        return self._headline + (self._trouble, space)

    def _follow(self, kind: str, event: "Event") -> None:
        if kind == "boot":
            self._classifier = event["classifier"]
        elif kind == "warming":
            self._headline = "Warming up", "%d min" % (event["uptime_s"] // 60)
        elif kind in ("ready", "passed"):
            self._headline = "Ready", ""
        elif kind == "health":
            troubles = [alarm for alarm in event["alarms"] if alarm != "sensor fault"]
            troubles += ["%s %s" % pair for pair in event["faults"].items()]
            self._trouble = troubles[0] if troubles else ""
        elif kind == "verdict":
            is_class = self._classifier and event["label"] not in ("fault", "unknown")
            sure = "%d%% sure" % (round(1000 * event["confidence"]) // 10)
            self._headline = event["label"] or "Recording", sure if is_class else ""
        elif event.get("air_type"):
            self._headline = event["air_type"], ""

    def show(self, state: int, *lines: str) -> None:
        self._lines = lines

    def work(self) -> None:
        """Send one strip of the display, if it is out of date."""
        if self._steps is None:
            if self._lines == self._drawn:
                return
            self._driver = self._driver or self._open_driver()
            self._drawn = self._lines
            self._steps = self._driver.draw(self._lines)
        try:
            next(self._steps)
        except StopIteration:
            self._steps = None
        except Exception:
            self._steps = self._drawn = None
            raise

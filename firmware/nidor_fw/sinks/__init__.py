"""Where the unit's events go. nidor_fw/events.py says what they hold."""

from time import ticks_diff, ticks_ms

from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from nidor_fw.events import Events

    Event = dict[str, Any]
    # By what failed, which is "tick", "work" or a kind of event: the error, and when.
    Failures = dict[str, tuple[Exception, Any]]

_RETRY_MS = const(5000)


class Sink:
    """Any of the three methods may raise. The sink is then reported as failing, by its `name`."""

    name = ""
    events: "Events"  # On a running unit, for a sink that has news of its own.

    def handle(self, event: "Event") -> None:
        """Take note of an event, and leave what is slow to `work`: "early" comes in an exposure."""

    def tick(self) -> None:
        """Comes before every reading, so it must use no bus and allocate nothing."""

    def work(self) -> None:
        """Do a few milliseconds of slow work. It comes between readings, never in an exposure."""


class Sinks:
    """Calls each sink in turn, so that one which fails stops neither the others nor the nose."""

    def __init__(self) -> None:
        self._sinks: list[tuple[Sink, Failures]] = []
        self._tickers: list[tuple[Sink, Failures]] = []  # A call to an empty method takes time too.

    def add(self, sinks: "list[Sink]", events: "Any" = None) -> None:
        for sink in sinks:
            sink.events = events
        self._sinks += [(sink, {}) for sink in sinks]
        self._tickers = [pair for pair in self._sinks if type(pair[0]).tick is not Sink.tick]

    def handle(self, event: "Event") -> None:
        for sink, failures in self._sinks:
            _attempt(sink, failures, event["event"], event)

    def tick(self) -> None:
        for sink, failures in self._tickers:
            if failures:
                _attempt(sink, failures, "tick", None)
                continue
            try:  # The same with one call fewer, since this comes before every reading.
                sink.tick()
            except Exception as error:
                failures["tick"] = error, ticks_ms()

    def work(self) -> None:
        for sink, failures in self._sinks:
            _attempt(sink, failures, "work", None)

    def failing(self) -> "list[tuple[str, Exception]]":
        """A sink fails until it next succeeds at the very thing that it failed at."""
        return [
            (sink.name, next(iter(failures.values()))[0])
            for sink, failures in self._sinks
            if failures
        ]


def _attempt(sink: Sink, failures: "Failures", job: str, event: "Event | None") -> None:
    try:
        if event:
            sink.handle(event)
        elif job in failures and 0 <= ticks_diff(ticks_ms(), failures[job][1]) < _RETRY_MS:
            return  # A part that does not answer costs a time-out at each try.
        elif job == "tick":
            sink.tick()
        else:
            sink.work()
        failures.pop(job, None)
    except Exception as error:
        failures[job] = error, ticks_ms()

"""A unit at its ordinary work, watched from the host."""

import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from nidor.device.bench import numbered_rows, read_rig
from nidor.device.errors import LinkLost, NoAnswer
from nidor.device.history import History
from nidor.device.link import LOADER_RUNS, Link, event_in
from nidor.device.listener import START_S, Listener, split_frame
from nidor.device.neighbours import start_obstacle
from nidor.signal.levels import UNIT_OF
from nidor_codegen.layout import LOADER_STARTS, MAIN
from nidor_fw.bench_frames import (
    DESCRIBE,
    EVENT,
    FACTS,
    LISTENING,
    ROW_NUMBER,
    SHOWN,
    TIMED_ROWS,
    UNWATCHED,
    WATCH,
)

Event = dict[str, Any]

_SILENCE_S = 30.0
KEPT_VERDICTS = 2000  # A week of five-minute cycles. A watch may have no end.
_TICKS_PERIOD_MS = 1 << 30
# A unit sends this many frames and then stops, in case the host has gone: a minute at 10 a second.
_LEASE_FRAMES = 600
_RENEW_AFTER_FRAMES = 50
# The firmware of nidor 0.1 must be stopped, and run again by the host. Its frames of one row have
# the milliseconds since the last.
_OLD_WATCH = "import nidor_fw.bench\nnidor_fw.bench.monitor()"
_OLD_READING = "G"
_CAN_BE_ASKED = "not hasattr(__import__('nidor_fw.bench').bench,'monitor')"


@contextmanager
def watched(port: str | None = None) -> Iterator[tuple[Listener | Link, dict[str, Any]]]:
    """The source and the facts for a `Monitor`. A unit that is not running is started."""
    with Listener(port) as listener:
        if facts := listener.describe(with_log=False):
            with _watching(listener):
                yield listener, facts
            return
    with Link(listener.port) as link:
        rig = read_rig(link)
        if not link.evaluate(_CAN_BE_ASKED):
            facts = {"rig": (rig.sensors, rig.signal, 0, 0), "purges": rig.has_valve, "events": []}
            yield link, facts | {"manifest": link.manifest(), "device": link.device}
            return
        if obstacle := start_obstacle(link):
            raise obstacle
    with Listener(link.port) as listener:
        if not (facts := listener.describe(with_log=False, timeout_s=START_S)):
            raise NoAnswer(f"The unit on {link.port} does not start.", "Run `nidor doctor`.")
        with _watching(listener):
            yield listener, facts


@contextmanager
def _watching(listener: Listener) -> Iterator[None]:
    listener.ask(WATCH, _LEASE_FRAMES)
    try:
        yield
    finally:
        with suppress(LinkLost, NoAnswer):
            listener.ask(WATCH, 0)


class Monitor(History):
    """The unit warms up, judges and logs as it does alone."""

    def __init__(self, source: Listener | Link, facts: dict[str, Any]) -> None:
        sensors, signal, pedestal, period_us = facts["rig"]
        super().__init__(tuple(sensors), UNIT_OF[signal], pedestal, facts["device"].simulated)
        self.port = source.port
        self.period_s: float = period_us / 1e6
        self.model: str | None = facts["manifest"]["model"]
        self.classes: list[str] = facts["manifest"].get("classes", [])
        own_main = MAIN.lstrip("/") if facts.get("app") else None
        self.app: str | None = facts["manifest"].get("app") or own_main
        self.app_trouble: Event | None = None
        self.phase = "starting"
        self.verdicts: list[Event] = []
        self.faults: dict[str, str] = {}
        self.alarms: list[str] = []
        self._source = source
        self._standing: list[str] = facts["events"]
        self._resting = "clean air" if facts["purges"] else "following the air"
        self._silence_s = _SILENCE_S + 2 * self.period_s
        self._read_ms: int | None = None
        self._frames = 0
        self._framed = False  # Until it is, the unit's events are plain lines, as an app's are.

    def watch(
        self, seconds: float | None = None, verdicts: int | None = None
    ) -> Iterator[Event | None]:
        """Yield each event that the unit reports, and None for each new reading.

        Troubles that began earlier come first. It ends after `seconds` or `verdicts`, whichever is
        given and comes first. Unless `verdicts` is, only the latest KEPT_VERDICTS are kept.
        """
        for event in self._events():
            yield event and self._take_event(event)
            del self.verdicts[: -(verdicts or KEPT_VERDICTS)]
            if (seconds and self.time_s >= seconds) or len(self.verdicts) == verdicts:
                return

    def _events(self) -> Iterator[Event | None]:
        yield from map(json.loads, self._standing)
        source = self._source
        if isinstance(source, Link):
            lines: Iterator[str] = source.lines(_OLD_WATCH, _SILENCE_S)
        else:
            lines = iter(lambda: source.line(self._silence_s), None)
        for line in lines:
            # A damaged frame costs its few readings. The log has every verdict.
            text, kind, payload = split_frame(line, self.port)
            yield from self._take_text(text.removesuffix(LISTENING))
            yield from self._take_frame(kind, payload)

    def _take_text(self, text: str) -> Iterator[Event]:
        event = event_in(text)
        if text.startswith(LOADER_STARTS):
            self.phase, self._framed, self._read_ms = "starting", False, None
        elif text.startswith(LOADER_RUNS):
            self._ask(WATCH, _LEASE_FRAMES)
            self._ask(DESCRIBE)
        elif not self.app:
            yield from [event] * (event["event"] != "print")
        elif text and (self._framed or event["event"] == "print"):
            yield {"event": "print", "text": text}

    def _take_frame(self, kind: str, payload: bytes) -> Iterator[Event | None]:
        if kind == TIMED_ROWS:
            self._frames += 1
            if self._frames % _RENEW_AFTER_FRAMES == 0:
                self._ask(WATCH, _LEASE_FRAMES)
            row_format = f"{ROW_NUMBER}{len(self.sensors)}H"
            for read_ms, *levels in struct.iter_unpack(row_format, payload):
                last_ms = read_ms if self._read_ms is None else self._read_ms
                self._read_ms = read_ms
                self.add((read_ms - last_ms) % _TICKS_PERIOD_MS / 1000, np.array(levels, np.uint16))
                yield None
        elif kind == _OLD_READING:
            passed_ms, rows = numbered_rows(payload, len(self.sensors))
            self.add(passed_ms / 1000, rows[0])
            yield None
        elif kind == SHOWN:
            self.phase, self._framed = payload.decode() or self._resting, True
        elif kind == EVENT:
            yield json.loads(payload)
        elif kind == FACTS and self.app:  # With no app, they were heard as plain lines.
            yield from map(json.loads, json.loads(payload)["events"])
        elif kind == UNWATCHED:
            self._framed = False
            self._ask(WATCH, _LEASE_FRAMES)

    def _ask(self, kind: str, number: int = 0) -> None:
        if isinstance(self._source, Listener):
            self._source.ask(kind, number)

    def _take_event(self, event: Event) -> Event:
        if event.get("event") == "verdict":
            self.verdicts.append({key: value for key, value in event.items() if key != "event"})
        elif event.get("event") == "health":
            self.faults = event["faults"]
        elif event.get("event") == "app":
            self.app_trouble = {"text": event["text"], "stopped": event["stopped"]}
        self.alarms = event.get("alarms", self.alarms)
        return event

"""A line of JSON for whoever is on the port, and an ear for a host's requests."""

import json
import select
import sys

from nidor_fw.bench_frames import LISTENING
from nidor_fw.sinks import Sink

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from nidor_fw.sinks import Event

# Printing waits for the port, so only these keys of these events are worth it.
KEYS = {
    "boot": "boot model mode sensors",
    "warming": "uptime_s",
    "ready": "uptime_s",
    "early": "label seconds",
    "verdict": "number uptime_s label best confidence novelty faults alarms logged free_heap",
    "ambient": "number uptime_s levels air_type smelling alarms logged free_heap",
    "health": "faults alarms",
    "parts": "failing errors",
    "relay": "uptime_s name on",
    "app": "text stopped",
    "network": "trouble",
    "error": "text",
}


class Console(Sink):
    name = "console"

    def __init__(self, unit: "Any") -> None:
        self.standing: dict[str, str] = {}  # The last line on each state, for a host that is late.
        self.say: Callable[[str], None] = print  # For `nidor monitor`, the lines go in frames.
        self._unit = unit
        self.port = select.poll()
        self.port.register(sys.stdin, select.POLLIN)
        self._remote: Any = None

    def handle(self, event: "Event") -> None:
        kind = event["event"]
        if kind in KEYS:
            line = {key: event[key] for key in KEYS[kind].split() if key in event}
            if kind == "verdict":
                line["estimates"] = event["amounts"]
                line["bounds"] = event["bounds"]
            text = json.dumps(dict(line, event=kind))
            if kind in "health parts app network relay":
                self.standing[kind + event.get("name", "")] = text
            self.say(text)

    def tick(self) -> None:
        """Until a host speaks, this allocates nothing."""
        if not self._remote:
            for _ in self.port.ipoll(0):
                print(LISTENING)
                from nidor_fw.remote import Remote

                self._remote = Remote(self._unit, self)
        if self._remote:
            self._remote = self._remote.tend()

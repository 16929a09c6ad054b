"""A line of JSON for whoever is on the port."""

import json

from nidor_fw.sinks import Sink

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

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
say: "Callable[[str], None]" = print  # For `nidor monitor`, the lines go in frames.


class Console(Sink):
    name = "console"

    def handle(self, event: "Event") -> None:
        kind = event["event"]
        if kind in KEYS:
            line = {key: event[key] for key in KEYS[kind].split() if key in event}
            if kind == "verdict":
                line["estimates"] = event["amounts"]
                line["bounds"] = event["bounds"]
            say(json.dumps(dict(line, event=kind)))

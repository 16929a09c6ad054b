"""What `monitor` gives: a unit's events as they come, and its latest readings."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from nidor import progress
from nidor.api.results import Document
from nidor.core.errors import NidorError
from nidor.core.wording import amount_text
from nidor.device.errors import LinkLost as LinkLost
from nidor.device.history import History as History
from nidor.device.link import Link
from nidor.device.listener import Listener
from nidor.device.monitor import Monitor, watched
from nidor.device.network import advice

_RETRY_S = 0.5


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Watch(Monitor):
    """Iterate over it for each event that the unit reports, and None for each new reading.

    At a None, `readings()` has that reading and `time_s` its time, by the unit's clock.
    """

    def __init__(
        self,
        source: Listener | Link,
        facts: Document,
        seconds: float | None,
        verdicts: int | None,
        stream: bool = False,
    ) -> None:
        super().__init__(source, facts)
        self._limits = seconds, verdicts
        self.stream = stream  # Then there are only events, each with this computer's time.

    def __iter__(self) -> Iterator[Document | None]:
        for event in self.watch(*self._limits):
            progress.stop_if_cancelled()
            if not self.stream:
                yield event
            elif event:
                yield {"event": event["event"], "time": _now()} | event

    def document(self) -> Document:
        readings = self.readings().items()
        return {
            "model": self.model,
            "seconds": round(self.time_s, 3),
            "unit": self.unit,
            "readings": {name: None if isinstance(v, str) else v for name, v in readings},
            "verdicts": self.verdicts,
            "faults": self.faults,
            "alarms": self.alarms,
            "app_trouble": self.app_trouble,
        }


def await_unit(port: str) -> None:
    """After `LinkLost`: return once the unit runs and answers again."""
    while True:
        with suppress(NidorError), watched(port):
            return
        progress.stop_if_cancelled()
        time.sleep(_RETRY_S)


def event_text(event: Document) -> str | None:
    """An event in words, if it is worth a person's while."""
    match event:
        case {"event": "ambient", "logged": False}:
            return "Trouble: not logging. See `nidor status`"
        case {"event": "ready"}:
            return "Warm and ready"
        case {"event": "early", "label": label, "seconds": seconds}:
            return f"After {seconds:g} s it smells like {label}"
        case {"event": "verdict"}:
            return verdict_text(event)
        case {"event": "ambient", "air_type": str(air_type)}:
            return f"The air is {air_type}"
        case {"event": "health", "faults": faults, "alarms": alarms}:
            troubles = [*(f"{sensor} is {fault}" for sensor, fault in faults.items()), *alarms]
            return f"Trouble: {'; '.join(troubles)}" if troubles else "The trouble has cleared"
        case {"event": "parts", "failing": [_, *_] as parts}:
            return f"No reply from: {', '.join(parts)}"
        case {"event": "relay", "name": name, "on": on}:
            return f"Relay {name} is {'on' if on else 'off'}"
        case {"event": "app", "text": text, "stopped": stopped}:
            return f"Trouble in your app: {text}" + ". It is stopped" * stopped
        case {"event": "print", "text": text}:
            return f"Your app says: {text}"
        case {"event": "network", "trouble": None}:
            return "Publishing to the broker"
        case {"event": "network", "trouble": trouble}:
            return f"Not publishing: {trouble}. {advice(trouble)}".strip()
        case {"event": "error", "text": text}:
            return f"Software error: {text}"
    return None


def verdict_text(event: Document) -> str:
    if event["best"] is None:
        text = "Cycle recorded; the unit has no model"
    elif event["label"] == "fault":
        text = "Verdict: fault"
    elif event["label"] == event["best"]:
        text = f"Verdict: {event['label']}, {event['confidence']:.0%} sure"
    else:
        text = f"Verdict: {event['label']} (nearest class: {event['best']})"
    amounts = {name: value for name, value in event["estimates"].items() if value is not None}
    text += "".join(f", {name} {amount_text(value)}" for name, value in amounts.items())
    for name, bound in event.get("bounds", {}).items():  # Older firmware sends none.
        text += f", {name} {amount_text(None, bound)}"
    return f"{text}. Not logged: see `nidor status`" if event["logged"] is False else text

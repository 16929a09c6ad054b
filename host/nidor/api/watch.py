"""What `monitor` gives: a unit's events as they come, and its latest readings."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from nidor import progress
from nidor.api.results import Document
from nidor.core.errors import NidorError
from nidor.device.errors import LinkLost as LinkLost
from nidor.device.history import History as History
from nidor.device.link import Link
from nidor.device.listener import Listener
from nidor.device.monitor import Monitor, watched
from nidor.device.network import advice

network_advice = advice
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

"""A unit at its ordinary work, watched from the host."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from nidor.device.bench import numbered_rows, read_rig
from nidor.device.errors import Restarted
from nidor.device.history import History
from nidor.device.link import Link, event_in
from nidor.signal.levels import UNIT_OF
from nidor_fw import wire
from nidor_fw.bench_frames import READING, SHOWN

_SILENCE_S = 30.0
_WATCH = "import nidor_fw.bench\nnidor_fw.bench.monitor()"


class Monitor(History):
    """The unit's own application runs, so it warms up, judges and logs as it does alone."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.rig = read_rig(link)
        super().__init__(self.rig.sensors, UNIT_OF[self.rig.signal])
        manifest = link.manifest()
        self.model: str | None = manifest["model"]
        self.app: str | None = manifest.get("app")
        self.app_trouble: dict[str, Any] | None = None
        self.phase = "starting"
        self.verdicts: list[dict[str, Any]] = []
        self.faults: dict[str, str] = {}
        self.alarms: list[str] = []

    def watch(
        self, seconds: float | None = None, verdicts: int | None = None
    ) -> Iterator[dict[str, Any] | None]:
        """Yield each event that the unit reports, and None for each new reading.

        It ends after `seconds` or `verdicts`, whichever is given and comes first.
        """
        for line in self._lines():
            event = None
            # A damaged line costs one point of a curve; the log has every verdict.
            with suppress(ValueError):
                if line.startswith(wire.MARK):
                    self._take_frame(*wire.decode(line))
                elif line and ((said := event_in(line))["event"] != "print" or self.app):
                    event = self._take_event(said)
            yield event
            if (seconds and self.time_s >= seconds) or len(self.verdicts) == verdicts:
                return

    def _lines(self) -> Iterator[str]:
        try:
            yield from self.link.lines(_WATCH, _SILENCE_S)
        except Restarted:
            if not self.app:
                raise
            # An app that hangs costs one reset, and the next boot tells of it.
            self.link.reset()
            yield from self.link.lines(_WATCH, _SILENCE_S)

    def _take_frame(self, kind: str, payload: bytes) -> None:
        if kind == READING:
            passed_ms, rows = numbered_rows(payload, len(self.rig.sensors))
            self.add(passed_ms / 1000, rows[0])
        elif kind == SHOWN:
            resting = "clean air" if self.rig.has_valve else "following the air"
            self.phase = payload.decode() or resting

    def _take_event(self, event: dict[str, Any]) -> dict[str, Any]:
        if event.get("event") == "verdict":
            self.verdicts.append({key: value for key, value in event.items() if key != "event"})
        elif event.get("event") == "health":
            self.faults = event["faults"]
        elif event.get("event") == "app":
            self.app_trouble = {"text": event["text"], "stopped": event["stopped"]}
        self.alarms = event.get("alarms", self.alarms)
        return event

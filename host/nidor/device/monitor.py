"""A unit at its ordinary work, watched from the host."""

import json
from collections.abc import Iterator
from typing import Any

from nidor.device.bench import numbered_rows, read_rig
from nidor.device.errors import Restarted
from nidor.device.history import History
from nidor.device.link import Link, event_in
from nidor.signal.levels import UNIT_OF
from nidor_fw import wire
from nidor_fw.bench_frames import EVENT, READING, SHOWN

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
            for event in self._take_line(line):
                yield event and self._take_event(event)
            if (seconds and self.time_s >= seconds) or len(self.verdicts) == verdicts:
                return

    def _take_line(self, line: str) -> Iterator[dict[str, Any] | None]:
        """A frame may follow something that the app printed with no line end."""
        text, mark, rest = line.rpartition(wire.MARK)
        if frame := self.link.frame_in(mark + rest):
            kind, payload = frame
        else:  # If it was a frame, that costs a point; the log has every verdict.
            text, kind, payload = line, "", b""
        if text and self.app:
            yield {"event": "print", "text": text}
        elif (event := event_in(text))["event"] != "print":  # 0.1.0 framed no events.
            yield event
        if kind == READING:
            passed_ms, rows = numbered_rows(payload, len(self.rig.sensors))
            self.add(passed_ms / 1000, rows[0])
        elif kind == SHOWN:
            resting = "clean air" if self.rig.has_valve else "following the air"
            self.phase = payload.decode() or resting
        yield json.loads(payload) if kind == EVENT else None

    def _lines(self) -> Iterator[str]:
        try:
            yield from self.link.lines(_WATCH, _SILENCE_S)
        except Restarted:
            if not self.app:
                raise
            # An app that hangs costs one reset, and the next boot tells of it.
            self.link.reset()
            yield from self.link.lines(_WATCH, _SILENCE_S)

    def _take_event(self, event: dict[str, Any]) -> dict[str, Any]:
        if event.get("event") == "verdict":
            self.verdicts.append({key: value for key, value in event.items() if key != "event"})
        elif event.get("event") == "health":
            self.faults = event["faults"]
        elif event.get("event") == "app":
            self.app_trouble = {"text": event["text"], "stopped": event["stopped"]}
        self.alarms = event.get("alarms", self.alarms)
        return event

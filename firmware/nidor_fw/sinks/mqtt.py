"""The unit's news for a broker: its present state first, and then whatever the log has gained."""

import gc
import json
from time import ticks_diff, ticks_ms, ticks_us

from nidor_fw.drivers.broker import CONNECTING, NO_RADIO
from nidor_fw.outbox import Outbox, message_of
from nidor_fw.sinks import Sink
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from nidor_fw.drivers.broker import Broker, Steps
    from nidor_fw.sinks import Event

HEARTBEAT_S = const(30)
_SLICE_US = const(1500)  # No further step is begun after this.
_FIRST_RETRY_MS = const(2000)
_LAST_RETRY_MS = const(60_000)  # A van may be in range for only a few minutes.
_PRESENT_MS = const(60_000)  # A verdict that is older is no news.
# More garbage would push what lasts into the heap's one large gap. A message that then found no
# room would make the heap grow by all that the radio has.
_GARBAGE_BYTES = const(2048)


class Mqtt(Sink):
    name = "mqtt"

    def __init__(self, open_broker: "Callable[[], Broker]") -> None:
        self._open_broker = open_broker
        self._steps: Steps | None = None  # Only a booted unit uses the radio, and no bench.
        self._state: Event = {"ready": False, "air_type": None, "faults": {}, "failing": []}
        self._state["alarms"] = []
        self._trouble = CONNECTING  # Empty while it is connected.
        self._changed = self._logged = self._unlogged = False
        self._mode = ""
        self._verdict_ms = ticks_ms()

    def handle(self, event: "Event") -> None:
        kind = event["event"]
        if kind == "boot":
            self._start(event)
        elif kind in ("sampling", "verdict"):  # An exposure must not wait for a collection.
            gc.threshold(-1 if kind == "sampling" else _GARBAGE_BYTES)
        if not self._steps or kind in ("early", "sampling", "passed", "relay", "network"):
            return
        outbox, state = self._outbox, self._state
        if kind == "verdict":
            outbox.present = dict(event, features=event["best"] and self.events.features())
            self._verdict_ms = ticks_ms()
            self._unlogged = not event["logged"]
        elif kind == "ambient" and not event["smelling"]:
            self._forget_old_verdict()
        elif kind == "error":  # The unit now waits to restart, for up to ten minutes.
            outbox.present, state["ready"], state["failing"] = None, False, ["software"]
        state["ready"] = state["ready"] or kind == "ready"
        state["log"] = event["log"]["space"] if "log" in event else "failing"
        for key in ("air_type", "alarms") if "number" in event else ("faults", "alarms", "failing"):
            state[key] = event.get(key, state[key])
        self._changed = True
        outbox.may_stall = state["ready"] and self._mode == "timed"
        if event.get("logged", True) is not None:
            # The log has just stalled the unit for the flash, so this is the time to use it too.
            outbox.newest = event["log"]["segment"] if "log" in event else outbox.newest
            outbox.save(self._trouble, kind == "stop")
            outbox.reopen()
            self._logged = True
        if kind == "stop":
            self._broker.stop()

    def work(self) -> None:
        if self._steps:
            gc.threshold(_GARBAGE_BYTES)
            began_us = ticks_us()
            while next(self._steps) and ticks_diff(ticks_us(), began_us) < _SLICE_US:
                pass

    def _start(self, boot: "Event") -> None:
        self._mode = boot["mode"]
        self._broker = self._open_broker()
        self._outbox = Outbox(self._broker)
        try:
            self._broker.start()
        except Exception:
            self._show(NO_RADIO)
            self._outbox.save(NO_RADIO, True)
            raise
        self._steps = self._run()

    def _forget_old_verdict(self) -> None:
        """A steady model's holds until the next."""
        if self._mode != "steady" and ticks_diff(ticks_ms(), self._verdict_ms) > _PRESENT_MS:
            self._outbox.present = None

    def _show(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            self.events.emit("network", trouble=trouble or None)

    def _run(self) -> "Steps":
        retry_ms = _FIRST_RETRY_MS
        while True:
            try:
                yield from self._serve()
            except Exception as error:
                retry_ms = min(2 * retry_ms, _LAST_RETRY_MS) if self._trouble else _FIRST_RETRY_MS
                self._show(self._broker.trouble if isinstance(error, OSError) else repr(error)[:80])
            self._broker.close()
            began_ms = ticks_ms()
            while ticks_diff(ticks_ms(), began_ms) < retry_ms:
                yield None

    def _serve(self) -> "Steps":
        """One connection, until it fails."""
        broker, outbox = self._broker, self._outbox
        outbox.begin((yield from broker.connect("nid" + broker.unit + outbox.log)))
        yield from broker.announce()
        self._forget_old_verdict()
        # Before "online", or the state that the broker has kept would pass for the present one.
        yield from self._publish_state()
        self._logged, beat_ms = True, None
        while True:
            if beat_ms is None or ticks_diff(ticks_ms(), beat_ms) > 1000 * HEARTBEAT_S:
                yield from broker.publish("availability", "online")
                beat_ms = ticks_ms()
                self._changed |= self._mode == "steady"
            elif self._changed:
                yield from self._publish_state()
            elif self._unlogged and outbox.present:
                self._unlogged = False
                yield from broker.publish("verdict", message_of(outbox.present, {}), retain=False)
            elif self._logged:
                self._logged = False
                if (yield from outbox.send()):
                    self._logged = True
                self._show("")
            elif outbox.can_repeat():
                yield from outbox.repeat()
            yield None

    def _publish_state(self) -> "Steps":
        self._changed = False
        verdict: Any = self._outbox.present or {}
        if verdict and self._mode == "steady":  # Its amounts move between its verdicts.
            verdict = self.events.judgement()
        for key in ("label", "confidence", "amounts", "bounds"):
            self._state[key] = verdict.get(key)
        yield from self._broker.publish("state", json.dumps(self._state))

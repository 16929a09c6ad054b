"""The field log as a sink. It comes first, and tells the other sinks what it has kept.

It adds `log` to an event, and to a record's also `number` and `logged`. If it fails, `log` is
missing and `logged` stays false, so that every other sink shows the loss. A record that is not
kept, for whatever reason, has the alarm NOT_LOGGING.
"""

import struct
import time
from array import array
from binascii import crc32

import machine

from nidor_fw.log import FULL, OK, SPACE_NAMES, FieldLog
from nidor_fw.log_format import (
    AMBIENT,
    APP,
    BLEND,
    BOOT,
    BOOT_NOTE,
    BROWN_OUT,
    CUT,
    CYCLE,
    ERROR,
    HEALTH,
    JUDGEMENT,
    MAX_ESTIMATES,
    MAX_NOTE_BYTES,
    PARTS,
    READY,
    SHORT,
    STOP,
    TIME,
    TIME_NOTE,
    describe,
    pack_context,
    pack_faults,
)
from nidor_fw.sinks import Sink
from nidor_fw.verdict import LABEL, UNKNOWN, blend_of
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nidor_fw.context import Context
    from nidor_fw.loop import Loop
    from nidor_fw.sampler import Sampler
    from nidor_fw.sinks import Event

NOT_LOGGING = "not logging"
RTC_BYTES = const(8)  # The start of the RTC's memory is the log's.
_MAX_ERRORS = const(10)
_MAX_UPTIME_S = const(400 * 86_400)  # Anything longer means that some tool set the chip's clock.


class Log(Sink):
    """The log keeps integers where events have names, so it is given their sources."""

    name = "log"

    def __init__(self, loop: "Loop", sampler: "Sampler", context: "Context", zero_s: int) -> None:
        """Count a boot. This is not contained: an update that cannot log must be rolled back."""
        self._cycle, self._watch = loop.cycle, loop.watch
        self._sampler, self._context = sampler, context
        self._tracker = loop.ambient.tracker if loop.ambient else None
        self._log = log = FieldLog()
        since_s = last_boot_uptime_s(log) or 0
        warming_s = log.state.pop("warming_s", 0)
        log.begin(describe(loop.model, machine.unique_id().hex()))
        machine.RTC().memory(_boot_mark(log) + struct.pack("<i", zero_s))
        self.boot = log.state["boot"]
        self.errors_in_a_row = log.state.get("errors", 0)  # With no record in between.
        causes = (machine.PWRON_RESET, machine.HARD_RESET, machine.WDT_RESET, machine.SOFT_RESET)
        cause = causes.index(machine.reset_cause()) if machine.reset_cause() in causes else 1
        # MicroPython calls a brown-out a power-on, but the chip's clock runs on through one. A
        # chip that kept its RTC memory through a blink of the power would count from about 0.
        if not cause and since_s > 1:
            cause = BROWN_OUT
        unlogged = log.state["unlogged"]
        log.note(BOOT, 0, struct.pack(BOOT_NOTE, self.boot, unlogged, cause, since_s, warming_s))
        self._made = log.number + unlogged  # Records, whether or not they were kept.
        self._cut_off = False

    def handle(self, event: "Event") -> None:
        kind = event["event"]
        if kind in ("early", "relay"):  # They may come in an exposure.
            return
        is_record = kind in ("verdict", "ambient") and event["logged"] is not None
        if is_record:
            event["alarms"].append(NOT_LOGGING)  # First, since anything below may raise.
        elif kind == "error":
            self.errors_in_a_row = min(self.errors_in_a_row + 1, _MAX_ERRORS)
        try:
            if self._cut_off:
                self._reopen(count_lost=kind != "stop")
        finally:
            self._made += is_record
        self._cut_off = True
        if is_record:
            self._record(event)
        else:
            self._note(kind, event)
        self._cut_off = False
        log = self._log
        space = SPACE_NAMES[log.space] if log.keeping or log.space == FULL else "failing"
        event["log"] = {"records": log.number, "unlogged": log.state["unlogged"], "space": space}
        event["log"]["segment"] = log.serial

    def state(self) -> "tuple[FieldLog, bool]":
        """The log, and whether its last write failed."""
        return self._log, self._cut_off or not (self._log.keeping or self._log.space == FULL)

    def _reopen(self, *, count_lost: bool) -> None:
        """An exception may have come between a write and its count, so the flash is asked again."""
        log = FieldLog()
        log.write_under(self._log.layout)  # type: ignore[arg-type]
        log.make_room()
        if count_lost:
            log.save(unlogged=max(log.state["unlogged"], self._made - log.number))
        self._log = log

    def _note(self, kind: str, event: "Event") -> None:
        log, watch, uptime_s = self._log, self._watch, event["uptime_s"]
        if kind == "warming":
            # Kept for the next boot to report, in case the trip ends before the warm-up does.
            log.save(warming_s=min(uptime_s, 0xFFFF))
        elif kind == "ready":
            log.note(READY, uptime_s)
            log.save(warming_s=0)
        elif kind == "health":
            log.note(HEALTH, uptime_s, bytes([watch.alarms()]) + pack_faults(watch.faults))
        elif kind == "parts":
            text = ", ".join(event["failing"] + event.get("errors", []))
            log.note(PARTS, uptime_s, text.encode()[:MAX_NOTE_BYTES])
        elif kind == "time":
            log.note(
                TIME, uptime_s, struct.pack(TIME_NOTE, self.boot, event["unix_s"], event["source"])
            )
        elif kind == "error":
            log.note(ERROR, uptime_s, event["text"].encode()[-MAX_NOTE_BYTES:])
            log.save(errors=self.errors_in_a_row)
        elif kind == "app":
            text = event["text"] + "; it is stopped" * event["stopped"]
            log.note(APP, uptime_s, text.encode()[:MAX_NOTE_BYTES])
        elif kind == "stop":
            log.note(STOP, uptime_s)

    def _record(self, event: "Event") -> None:
        log, number = self._log, self._log.number
        kind, body = self._verdict() if event["event"] == "verdict" else self._ambient(event)
        mask, context = pack_context(self._context)
        logged = log.append(kind << 4 | mask, event["uptime_s"], body + context)
        event["number"], event["logged"] = number, logged
        if logged:
            event["alarms"].remove(NOT_LOGGING)
        self.errors_in_a_row = 0
        if log.state.pop("errors", 0):
            log.save()

    def _verdict(self) -> "tuple[int, bytes]":
        cycle, watch = self._cycle, self._watch
        verdict, trace = cycle.nose.verdict, cycle.trace
        values = list(verdict[:BLEND]) + list(blend_of(cycle.model, verdict))
        cut = CUT if self._tracker and not self._tracker.whole else 0
        fields = zip(JUDGEMENT[1:], values + [watch.alarms() | cut, self._sampler.late_ticks])
        body = struct.pack(JUDGEMENT, *[min(v, 255) if size == "B" else v for size, v in fields])
        body += pack_faults(watch.faults) + bytes(cycle.nose.estimates[:MAX_ESTIMATES])
        if self._log.space == OK and not cut:
            return CYCLE, body + bytes(trace.values)
        for at in range(0, len(trace.values), trace.slots):
            body += bytes(trace.values[at : at + 2])
        return SHORT, body

    def _ambient(self, event: "Event") -> "tuple[int, bytes]":
        label = self._cycle.nose.verdict[LABEL] if event["air_type"] else UNKNOWN
        return AMBIENT, bytes([label, self._watch.alarms()]) + bytes(array("H", event["levels"]))


def last_boot_uptime_s(log: FieldLog) -> "int | None":
    """Seconds since the log's last boot began, unless the power has been off since.

    The chip's clock and its RTC memory run on through every reset but a loss of power.
    """
    kept = machine.RTC().memory()
    if len(kept) < RTC_BYTES or kept[:4] != _boot_mark(log):
        return None
    uptime_s = int(time.time()) - struct.unpack("<i", kept[4:RTC_BYTES])[0]
    return uptime_s if 0 <= uptime_s < _MAX_UPTIME_S else None


def _boot_mark(log: FieldLog) -> bytes:
    return struct.pack("<I", crc32(struct.pack("<II", log.state["log"], log.state["boot"])))

"""The user's own program, which is called between readings and cannot stop the nose for long.

Stock MicroPython cannot take control back from a call. An exception in a timer's callback never
reaches the code that it interrupted, and a bare `except` would swallow one that did. A thread
cannot be ended, and a busy one would halve the nose's speed for good. So the watchdog ends a call
that hangs, and a mark in the RTC's memory, which outlives the reset, tells the next boot why.
A restart is also the only cure for a full heap, since the names of a module are never freed.
"""

import gc
import io
import json
import sys
from time import ticks_diff, ticks_ms

import machine

from nidor_fw.housekeeping import WATCHDOG_MS
from nidor_fw.log import load, store
from nidor_fw.sinks import Sink
from nidor_fw.sinks.log import RTC_BYTES
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from nidor_fw.sinks import Event

_MODULE = "nidor_app"
_MARK = b"nidor:"
_SUSPECT = b"?"
_HUNG = "%s hung for 5 s, or reset the unit"
_STARVED = "%s left too little memory for the nose"
# Less than a host keeps knocking, so that it gets through to a call that swallows Ctrl-C.
_LONGEST_CALL_MS = const(5000)
# Where the unit reads without a pause. The log's own write, just before, can take as long.
_SLOW_CALL_MS = const(500)
_MOST_SLOW_CALLS = const(3)
_MOST_REPORTS = const(5)  # In a boot, so that an error at every verdict cannot fill the log.
_LEAST_FREE_BYTES = const(12_000)  # What the nose needs to make a record.
_RESERVE_WORDS = const(256)


class App(Sink):
    name = "app"

    def __init__(self) -> None:
        """It must come before the log, which renews the RTC's memory."""
        self._program: Any = None
        self._calls: list[tuple[str, Event]] = []
        self._has_model = self._pauses = self._starved = False
        self._slow_calls = 0
        self._reported: list[str] = []
        self._restarted_for = _cause_of_restart()

    def handle(self, event: "Event") -> None:
        kind = event["event"]
        if kind == "boot":
            self._has_model, self._pauses = bool(event["model"]), event["mode"] == "timed"
            self._start()
        elif kind == "ambient" or (kind == "verdict" and self._has_model):
            # Its timers take memory too, and so does the nose after the import.
            self._starved |= bool(self._program) and event["free_heap"] < _LEAST_FREE_BYTES
            self._queue("on_" + kind, event)

    def _queue(self, name: str, event: "Event") -> None:
        if hasattr(self._program, name):
            facts = {key: event[key] for key in event if key not in ("event", "log")}
            # The program may change what it is given, so it shares nothing with another sink.
            facts["alarms"] = list(event["alarms"])
            if name == "on_verdict":
                facts.update(self.events.judgement(), features=self.events.features())
                facts["recording"] = "" if event["number"] is None else str(event["number"])
            self._calls.append((name, facts))

    def work(self) -> None:
        if self._starved:
            self._restart("the program", machine.RTC().memory())
        if not self._calls:
            return
        name, facts = self._calls.pop(0)
        began_ms = ticks_ms()
        self._guard(name, lambda: getattr(self._program, name)(facts))
        took_ms = ticks_diff(ticks_ms(), began_ms)
        if took_ms > _SLOW_CALL_MS and not self._pauses:
            self._slow_calls += 1
            text = "%s held up the readings for %.1f s" % (name, took_ms / 1000)
            self._report(text, self._slow_calls >= _MOST_SLOW_CALLS)

    def _start(self) -> None:
        """A program that was stopped gets another chance at a power-up, which cannot loop."""
        last = json.loads(load("app") or b"{}")
        if self._restarted_for:
            self._report(self._restarted_for, True)
            return
        if last.get("stopped"):
            if machine.reset_cause() != machine.PWRON_RESET:
                self.events.emit("app", text=last["text"], stopped=True)
                return
            store("app", json.dumps(dict(last, stopped=False)).encode())
        if machine.reset_cause() == machine.WDT_RESET:
            # Its timers run unguarded. Once may be the nose's own fault, but not twice in a row.
            machine.RTC().memory(machine.RTC().memory() + _SUSPECT)
        self._guard("the import", self._import)

    def _import(self) -> None:
        reserve = [0] * _RESERVE_WORDS  # For the way out, if the import takes every other byte.
        try:
            self._program = __import__(_MODULE)
        finally:
            reserve.clear()

    def _guard(self, name: str, call: "Callable[[], object]") -> None:
        rtc = machine.RTC()
        logs_own, failure = rtc.memory(), None
        try:
            rtc.memory(logs_own[:RTC_BYTES] + _MARK + (_HUNG % name).encode())
            machine.WDT(timeout=_LONGEST_CALL_MS).feed()
            call()
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # Even sys.exit(), which would restart the unit.
            failure = error
        finally:
            if _is_heap_full() or (self._program is None and isinstance(failure, MemoryError)):
                self._restart(name, logs_own)
            machine.WDT(timeout=WATCHDOG_MS).feed()
            rtc.memory(logs_own)
        if failure:
            self._report("%s raised %s" % (name, _account(failure)), self._program is None)

    def _restart(self, name: str, logs_own: bytes) -> None:
        self._starved = True  # If there is no room yet to say why, `work` tries again.
        self._program = None
        sys.modules.pop(_MODULE, None)
        machine.RTC().memory(logs_own[:RTC_BYTES] + _MARK + (_STARVED % name).encode())
        machine.reset()

    def _report(self, text: str, stop: bool) -> None:
        if stop:
            self._program = None
            self._calls.clear()
        elif text in self._reported or len(self._reported) >= _MOST_REPORTS:
            return
        self._reported.append(text)
        store("app", json.dumps({"text": text, "stopped": stop}).encode())
        self.events.emit("app", text=text, stopped=stop)


def _is_heap_full() -> bool:
    if gc.mem_free() < _LEAST_FREE_BYTES:
        gc.collect()
    return gc.mem_free() < _LEAST_FREE_BYTES


def _cause_of_restart() -> "str | None":
    kept = machine.RTC().memory()
    if kept[RTC_BYTES:].startswith(_MARK):
        return kept[RTC_BYTES + len(_MARK) :].decode()
    # The program is suspect, or has written over the mark.
    if len(kept) != RTC_BYTES and machine.reset_cause() == machine.WDT_RESET:
        return "a call hung, perhaps that of a timer"
    return None


def _account(error: BaseException) -> str:
    """The exception, and the last line of the user's own that it passed through."""
    trace = io.StringIO()
    sys.print_exception(error, trace)
    place = ""
    for line in trace.getvalue().split("\n"):
        if line.startswith("  File") and (_MODULE in line or '"main.py"' in line):
            place = " at" + line.split(",")[1]
    words = str(error)[:80]
    return "%s%s%s" % (type(error).__name__, place, ": " + words if words else "")

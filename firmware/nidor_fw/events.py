"""What the unit tells its sinks: dicts that JSON can carry.

Each has its kind under "event", and uptime_s. Beside those:

boot      boot, model, mode, sensors, classifier
warming   Twice a minute, until the sensors have settled.
ready     They have.
sampling  A baseline or an exposure begins.
passed    With no valve: that was a false start, and no verdict follows.
early     label, seconds
verdict   The keys of `nidor predict`, and those of a record.
ambient   levels, air_type, smelling (the last smell lingers), and the keys of a record.
health    faults, alarms
parts     failing; and errors, if a sink raised anything but an OSError.
time      unix_s, source
relay     name, on
app       text, stopped: the user's own program has failed.
network   trouble: why nothing reaches the broker, or None once it does.
error     text
stop      A host has interrupted the unit.

A record has number, alarms, logged and free_heap, and its uptime_s is that of its start.
A steady model has more verdicts than the log could hold, and logged is None in those not for it.
nidor_fw/bench.py has two events of its own, with no uptime_s.
"""

import gc
import time

from nidor_fw.log_format import alarm_names
from nidor_fw.verdict import EARLY_LABEL, explain, fault_name, label_name
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Any

    from nidor_fw.context import Context
    from nidor_fw.cycle import Cycle
    from nidor_fw.sinks import Event, Sinks
    from nidor_fw.watch import Watch

_CLOCK_SLIP_S = const(3)


class Events:
    def __init__(self, sinks: "Sinks", cycle: "Cycle", watch: "Watch", context: "Context") -> None:
        self.zero_s = int(time.time())
        self._sinks, self._cycle, self._watch, self._context = sinks, cycle, watch, context
        self._health = (0, bytes(watch.faults))
        self._failing: list[str] = []
        self._clock = (0, 0)  # The source of the last time told, and that time less the uptime.

    def uptime_s(self) -> int:
        return int(time.time()) - self.zero_s

    def emit(self, kind: str, **facts: "Any") -> None:
        facts.update(event=kind, uptime_s=self.uptime_s())
        self._sinks.handle(facts)

    def early(self) -> None:
        cycle, model = self._cycle, self._cycle.model
        label = label_name(model.CLASSES, cycle.nose.verdict[EARLY_LABEL])
        seconds = model.BIN_ENDS[cycle.trace.bins - 1] * model.PERIOD_US // 1000 / 1000
        self.emit("early", label=label, seconds=seconds)

    def judgement(self) -> "Event":
        """What the nose holds now. A steady model's amounts move between its verdicts."""
        nose = self._cycle.nose
        return explain(self._cycle.model, nose.verdict, self._watch.faults, nose.estimates)

    def features(self) -> "list[int]":
        """Those of the last verdict."""
        return list(self._cycle.nose.features[: self._cycle.model.FEATURES])

    def verdict(self, onset_s: int, for_log: bool = True) -> None:
        free_heap, facts = _collect(), self.judgement()
        facts["logged"] = False if for_log else None
        self._record("verdict", onset_s, free_heap, facts)

    def ambient(
        self, start_s: int, levels: "array[int]", air_type: "int | None", smelling: bool = False
    ) -> None:
        name = None if air_type is None else label_name(self._cycle.model.CLASSES, air_type)
        facts = {"levels": list(levels), "air_type": name, "smelling": smelling, "logged": False}
        self._record("ambient", start_s, _collect(), facts)

    def changes(self) -> None:
        """Tell whatever has changed: the sensors, the alarms, the parts and sinks, the time."""
        alarms, faults = health = self._watch.alarms(), bytes(self._watch.faults)
        if health != self._health:
            self._health = health
            pairs = zip(self._cycle.model.SENSORS, faults)
            named = {sensor: fault_name(fault) for sensor, fault in pairs if fault}
            self.emit("health", faults=named, alarms=alarm_names(alarms))
        self._tell_failures()
        self._tell_time()

    def _record(self, kind: str, uptime_s: int, free_heap: int, facts: "Event") -> None:
        facts.update(event=kind, uptime_s=uptime_s, free_heap=free_heap, number=None)
        facts["alarms"] = alarm_names(self._watch.alarms())
        self._sinks.handle(facts)
        self._tell_failures()  # The power may go before the next record.

    def _tell_failures(self) -> None:
        sinks = self._sinks.failing()
        failing = self._context.failing() + [name for name, _ in sinks]
        if failing != self._failing:
            self._failing = failing
            # An OSError is a part that does not answer. Anything else is a bug, to be looked for.
            errors = [repr(error) for _, error in sinks if not isinstance(error, OSError)]
            self.emit("parts", failing=failing, **{"errors": errors} if errors else {})

    def _tell_time(self) -> None:
        unix_s, source = self._context.unix_s(), self._context.time_source
        uptime_s = self.uptime_s()
        if unix_s is None:
            return
        if source != self._clock[0] or abs(unix_s - uptime_s - self._clock[1]) > _CLOCK_SLIP_S:
            self._clock = (source, unix_s - uptime_s)
            self.emit("time", unix_s=unix_s, source=source)


def _collect() -> int:
    """Collect garbage now, so that it never has to be done in an exposure. Returns what is free."""
    gc.collect()
    return gc.mem_free()

"""The unit on its own: self-test, warm-up, then cycles until the power goes."""

import gc
import io
import sys
from array import array
from binascii import crc32

import nidor_board

from nidor_fw.calibration import PATH as CALIBRATION_PATH
from nidor_fw.cycle import EARLY, ONSET, READY, VERDICT
from nidor_fw.events import Events
from nidor_fw.housekeeping import Housekeeping, UnitSampler
from nidor_fw.log import exists, load, store
from nidor_fw.loop import MIN_PURGE_S, Loop
from nidor_fw.sinks import Sinks
from nidor_fw.sinks.console import Console
from nidor_fw.sinks.log import Log
from nidor_fw.verdict import LABEL
from nidor_fw.viper import const
from nidor_fw.watch import WARM_UP_WINDOW_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from nidor_fw.onset import Ambient
    from nidor_fw.sinks import Sink

_MAX_RETRY_S = const(600)
_LOADING_GC_BYTES = const(2048)


class Unit:
    def __init__(self, model: "Any", outputs: "Any", more_sinks: "Sequence[Sink]") -> None:
        self.model = model
        self.outputs = outputs
        self.context = nidor_board.open_context()
        sinks = Sinks()
        self.housekeeping = Housekeeping(self.context, sinks)
        frontend = nidor_board.open_frontend(model.SENSORS, model.SIGNAL, model.PEDESTAL)
        self.sampler = UnitSampler(frontend, model, self.housekeeping)
        self.loop = Loop(model, nidor_board.HAS_VALVE, None if model.HASH else model)
        self.cycle, self.watch = self.loop.cycle, self.loop.watch
        self.events = Events(sinks, self.cycle, self.watch, self.context)
        others = nidor_board.open_sinks() + list(more_sinks)
        # From `flash --app`, in the slot that heads the path, or from the user's own main.py.
        if exists(sys.path[0] + "/app.py.gz") or "nidor_app" in sys.modules:
            from nidor_fw.sinks.app import App

            others.append(App())
        self.log = Log(self.loop, self.sampler, self.context, self.events.zero_s)
        sinks.add([self.log] + others + [Console()], self.events)
        mode = "timed" if nidor_board.HAS_VALVE else "ambient"
        self.events.emit(
            "boot",
            boot=self.log.boot,
            model=model.HASH,
            mode=mode if model.BASELINE_TICKS else "steady",
            sensors=model.SENSORS,
            classifier=bool(model.STAGES),
        )
        calibration = b""
        if model.HASH and exists(CALIBRATION_PATH):
            # The path is a const(), so only a calibrated unit spends RAM on this module.
            from nidor_fw.calibration import load as load_calibration

            calibration = load_calibration(self.cycle.nose)
        self._memory_mark = b"%08x" % crc32(calibration, crc32((model.HASH or "").encode()))
        self._recall()
        self.sampler.tick()

    def run(self) -> None:
        self.outputs.pump(True)
        self.context.settle()
        self.events.changes()
        self._warm_up()
        if self.cycle.slider:
            self._follow_levels()
        if self.loop.ambient:
            self._follow_air(self.loop.ambient)
        while True:
            self._pumped_cycle()

    def recover(self, error: Exception) -> None:
        """Log an error, and wait longer for each in a row, so that a loop cannot fill the log."""
        self.outputs.safe()
        gc.collect()
        trace = io.StringIO()
        sys.print_exception(error, trace)
        self.events.emit("error", text=" ".join(trace.getvalue().split()))
        self.housekeeping.exposing = False
        self.housekeeping.rest(min(1 << self.log.errors_in_a_row, _MAX_RETRY_S))

    def _warm_up(self) -> None:
        self.sampler.start()
        while True:
            start_s = self.events.uptime_s()
            news = self.sampler.feed(self.loop)
            self.events.changes()
            if news == READY:
                break
            self.events.emit("warming")
            # With no valve, restless air can hold up the warm-up. It is still worth recording.
            if self.watch.overdue and not nidor_board.HAS_VALVE and start_s // WARM_UP_WINDOW_S % 2:
                self.events.ambient(start_s, self.loop.window.means, None)
        self.events.emit("ready")

    def _pumped_cycle(self) -> None:
        self._begin_sampling()
        self.sampler.start()
        self.cycle.start()
        self.sampler.feed(self.loop)
        onset_s = self.events.uptime_s()
        self.outputs.valve(True)
        while self.sampler.feed(self.loop) == EARLY:
            self.events.early()
        self.housekeeping.exposing = False
        self.outputs.valve(False)
        self._record(onset_s)
        self.housekeeping.rest(max(self.model.PURGE_S, MIN_PURGE_S))

    def _follow_air(self, ambient: "Ambient") -> None:
        loop = self.loop
        start_s = onset_s = self.events.uptime_s()
        while True:
            news = self.sampler.feed(loop)
            now_s = self.events.uptime_s()
            self.housekeeping.exposing = self.cycle.exposing
            if news == ONSET:
                self._begin_sampling()
                self.sampler.late_ticks = 0
                onset_s = now_s - loop.seconds(ambient.lead_ticks)
            elif news == EARLY:
                self.events.early()
            elif news == VERDICT:
                self._record(onset_s)
            elif news == READY:
                self.events.emit("passed")
            else:
                air_type = self.cycle.nose.verdict[LABEL] if self.model.MAP_OF_LEVELS else None
                self.events.changes()
                self.events.ambient(start_s, loop.window.means, air_type, ambient.smelling)
                self._save_memory()
                start_s = now_s

    def _follow_levels(self) -> None:
        """Run a steady model. The sinks hear of every change of label, and the log of some."""
        loop, nose, context = self.loop, self.cycle.nose, self.context
        window_s, told = loop.seconds(self.model.BIN_ENDS[-1]), None
        self.outputs.valve(True)
        while True:
            nose.set_climate(context.temperature_cdeg, context.humidity_cpct)
            self.sampler.feed(loop)
            if loop.for_log:
                self._record(self.events.uptime_s() - window_s)
                self.sampler.late_ticks = 0
            elif nose.verdict[LABEL] != told:
                self.events.verdict(self.events.uptime_s() - window_s, for_log=False)
            told = nose.verdict[LABEL]

    def _begin_sampling(self) -> None:
        context = self.context
        self.cycle.nose.set_climate(context.temperature_cdeg, context.humidity_cpct)
        self.events.emit("sampling")
        self.housekeeping.exposing = True

    def _record(self, onset_s: int) -> None:
        self.events.changes()
        self.events.verdict(onset_s)
        self._save_memory()

    def _memory(self) -> bytes:
        return self._memory_mark + bytes(self.watch.memory + self.cycle.nose.drift)

    def _recall(self) -> None:
        """Take up what earlier boots learned, if they ran this model with this calibration."""
        saved, mark = load("memory"), self._memory_mark
        if len(saved) == len(self._memory()) and saved.startswith(mark):
            words, slots = array("H", saved[len(mark) :]), len(self.watch.memory)
            self.watch.memory[:] = words[:slots]
            self.cycle.nose.drift[:] = words[slots:]
        self._remembered = self._memory()

    def _save_memory(self) -> None:
        """After a record, save what must outlive this boot."""
        if self._memory() != self._remembered:
            self._remembered = self._memory()
            store("memory", self._remembered)


def _model() -> "Any":
    try:
        import nidor_model
    except ImportError as error:
        if "nidor_model" not in str(error):
            raise
        from nidor_fw.recorder import Recorder

        return Recorder(nidor_board.SENSORS, nidor_board.SIGNAL)
    return nidor_model


def main(confirm: "Callable[[], None]", more_sinks: "Sequence[Sink]" = ()) -> None:
    """Run until interrupted. `confirm` tells the loader that this bundle starts.

    After an error the loader resets the board, which is the only way to get a clean heap.
    """
    outputs = nidor_board.open_outputs()
    try:
        # What is loaded now stays for good. Garbage between it would leave the heap in crumbs.
        gc.threshold(_LOADING_GC_BYTES)
        unit = Unit(_model(), outputs, more_sinks)
        gc.threshold(-1)
        confirm()
        try:
            unit.run()
        except KeyboardInterrupt:
            outputs.safe()
            unit.events.emit("stop")
            raise
        except Exception as error:
            unit.recover(error)
            raise
    finally:
        outputs.safe()

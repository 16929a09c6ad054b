"""The unit on its own: self-test, warm-up, then cycles until the power goes."""

import gc
import io
import sys
from array import array
from binascii import crc32

import machine
import nidor_board

from nidor_fw.calibration import PATH as CALIBRATION_PATH
from nidor_fw.cycle import EARLY, READY
from nidor_fw.events import Events
from nidor_fw.housekeeping import Housekeeping, UnitSampler, unload
from nidor_fw.log import exists, load, store
from nidor_fw.loop import MIN_PURGE_S, Loop
from nidor_fw.sinks import Sinks
from nidor_fw.sinks.console import Console
from nidor_fw.sinks.log import RTC_BYTES, Log
from nidor_fw.viper import const
from nidor_fw.watch import WARM_UP_WINDOW_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


_MAX_RETRY_S = const(600)
_LOADING_GC_BYTES = const(2048)


class Unit:
    def __init__(self, model: "Any", outputs: "Any", calibration: "Any") -> None:
        self.calibration = calibration
        self.model = model
        self.outputs = outputs
        self.context = nidor_board.open_context()
        sinks = Sinks()
        self.housekeeping = Housekeeping(self.context, sinks)
        self.frontend = nidor_board.open_frontend(model.SENSORS, model.SIGNAL, model.PEDESTAL)
        self.sampler = UnitSampler(self.frontend, model, self.housekeeping)
        self.fit_s = None  # The uptime from which the sensors are fit for a cycle, once warm.
        if len(machine.RTC().memory()) > RTC_BYTES:
            from nidor_fw.resume import take

            self.fit_s = take()
        self.loop = Loop(model, nidor_board.HAS_VALVE, None if model.HASH else model)
        self.cycle, self.watch = self.loop.cycle, self.loop.watch
        self.events = Events(sinks, self.cycle, self.watch, self.context)
        others = nidor_board.open_sinks()
        # From `flash --app`, in the slot that heads the path, or from the user's own main.py.
        if exists(sys.path[0] + "/app.py.gz") or "nidor_app" in sys.modules:
            from nidor_fw.sinks.app import App

            others.append(App())
        self.log = Log(self.loop, self.sampler, self.context, self.events.zero_s)
        sinks.add([self.log] + others + [Console(self)], self.events)

    def boot(self) -> None:
        """What this loads and opens fills the gaps that spent code has left."""
        model = self.model
        mode = "timed" if nidor_board.HAS_VALVE else "ambient"
        self.events.emit(
            "boot",
            boot=self.log.boot,
            model=model.HASH,
            mode=mode if model.BASELINE_TICKS else "steady",
            sensors=model.SENSORS,
            classifier=bool(model.STAGES),
        )
        mark = None
        if model.HASH and self.calibration:
            from nidor_fw.calibration import take_up

            mark = take_up(self.cycle.nose, self.calibration)
        self._memory_mark = b"%08x" % (mark or crc32((model.HASH or "").encode()))
        self._recall()
        self.sampler.tick()

    def run(self) -> None:
        self.outputs.pump(True)
        self.context.settle()
        self.events.changes()
        gc.threshold(-1)
        if self.fit_s is None:
            self._warm_up()
        else:
            from nidor_fw.resume import resume

            resume(self, self.fit_s)
        self.fit_s = 0
        self.events.emit("ready")
        if self.cycle.slider:
            from nidor_fw.steady import follow

            follow(self)
        if self.loop.ambient:
            from nidor_fw.onset import follow as follow_air

            follow_air(self, self.loop.ambient)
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

    def _pumped_cycle(self) -> None:
        self.begin_sampling()
        self.sampler.start()
        self.cycle.start()
        self.sampler.feed(self.loop)
        onset_s = self.events.uptime_s()
        self.outputs.valve(True)
        while self.sampler.feed(self.loop) == EARLY:
            self.events.early()
        self.housekeeping.exposing = False
        self.outputs.valve(False)
        self.record(onset_s)
        self.housekeeping.rest(max(self.model.PURGE_S, MIN_PURGE_S))

    def begin_sampling(self) -> None:
        context = self.context
        self.cycle.nose.set_climate(context.temperature_cdeg, context.humidity_cpct)
        self.events.emit("sampling")
        self.housekeeping.exposing = True

    def record(self, onset_s: int) -> None:
        self.fit_s = self.events.uptime_s() + self.model.PURGE_S
        self.events.changes()
        self.events.verdict(onset_s)
        self.save_memory()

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

    def save_memory(self) -> None:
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


def _start_unit(outputs: "Any") -> Unit:
    """Code that nothing but this reaches is deleted once it has run."""
    # What is loaded now stays for good. Garbage between it would leave the heap in crumbs.
    gc.threshold(_LOADING_GC_BYTES)
    calibration = None
    if exists(CALIBRATION_PATH):
        # The path is a const(), so only a calibrated unit spends RAM on this module.
        from nidor_fw.calibration import read

        calibration = read()
    unit = Unit(_model(), outputs, calibration)
    import nidor_fw.spent  # noqa: F401

    unload("spent")
    return unit


def main(confirm: "Callable[[], None]") -> None:
    """Run until interrupted. `confirm` tells the loader that this bundle starts.

    After an error the loader resets the board, which is the only way to get a clean heap.
    """
    outputs = nidor_board.open_outputs()
    try:
        unit = _start_unit(outputs)
        unit.boot()
        confirm()
        try:
            unit.run()
        except KeyboardInterrupt:
            outputs.safe()
            unit.events.emit("stop")
            if unit.fit_s is not None:
                from nidor_fw.resume import leave

                leave(unit, unit.fit_s)
            raise
        except Exception as error:
            unit.recover(error)
            raise
    finally:
        outputs.safe()
        gc.threshold(-1)
        for name in list(sys.modules):  # They lack what was spent, so a second run needs new ones.
            if name.startswith("nidor_fw."):
                del sys.modules[name]

"""The host's side of a simulated board: power, resets, the console, faults, and the record of it.

One thread calls `run`. Any other may type, cut the power or set faults meanwhile.
"""

import json
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nidor.simulation.board import image
from nidor.simulation.board.air import Air
from nidor.simulation.board.analog import AnalogInputs, Fault
from nidor.simulation.board.chip import messages
from nidor.simulation.board.interpreter import Interpreter
from nidor.simulation.board.process import ChipProcess
from nidor_codegen.board import Board
from nidor_codegen.parts import INTERNAL_ADC
from nidor_codegen.parts.part import Part

_PINS = 49
_BOOT_US = 300_000
_CTRL_C = b"\x03"
# How long, in real time, code may ignore Ctrl-C or an armed watchdog before it is taken to hang.
_BUSY_S = 0.5
_HUNG_S = 5.0


class Hardware:
    def __init__(
        self,
        board: Board | None,
        air: Air | None,
        flash: Path,
        interpreter: Interpreter,
        heap_bytes: int,
        uptime_s: float,
    ) -> None:
        self.board, self.air, self.flash, self.interpreter = board, air, flash, interpreter
        self.console: Callable[[bytes], object] = lambda data: None
        self.speed = 0.0  # Board seconds in a real second; 0 is flat out.

        self.sensor_faults: dict[str, Fault] = {}
        self.pump_dead = False
        self.bus_errors = 0
        self.unplugged: set[int] = set()
        self.world: dict[str, Any] = {}
        self.held_to_sample = False  # On a board with no valve, a person moves the sample.
        # The chip runs through this much air before it must hear of a change that no pin made.
        self.foresight_s = math.inf

        self.now_us = 0
        self.resets: list[str] = []
        # Whether each is on. An output that nothing drives rests as its resistor pulls it.
        self._at_rest = {"valve": False, "pump": False}
        for name, relay in board.relays.items() if board else ():
            self._at_rest[f"relays.{name}"] = relay.safe == "on"
        self.outputs = dict(self._at_rest)
        self.switches: list[tuple[float, str, bool]] = []
        self.flash_writes = 0
        self.erases: Counter[int] = Counter()
        self.traceback = ""

        self._analog = AnalogInputs(board, air) if board else None
        self._heap_bytes, self._uptime_us = heap_bytes, round(uptime_s * 1e6)
        self._lock = threading.RLock()
        self._chip: ChipProcess | None = None
        self._browning_out = False
        self._cause, self._kept = "power", dict[str, Any]()
        self._killed_by: str | None = None
        self._off_us = 0
        self._stop_us = messages.NEVER_US
        self._cut_at, self._torn = 0, True
        self._told: object = None
        self._sampling = False
        self._typed = bytearray()
        self._script_input: Iterator[bytes] = iter(())
        self._wants_input, self._interruptible = False, True
        self._watchdog_s: float | None = None
        self._heard_at = time.monotonic()
        self._break_at: float | None = None

    @property
    def time_s(self) -> float:
        return self.now_us / 1e6

    def send(self, data: bytes) -> None:
        """Type into the console."""
        with self._lock:
            if self._chip and self.speed:
                self._tell_changes()
            if self._chip and self._interruptible and _CTRL_C in data:
                data = data.replace(_CTRL_C, b"", 1)
                self._break_at = self._break_at or time.monotonic()
                self._chip.send(messages.BREAK)
            self._typed += data
            if self._wants_input and self._typed:
                self._give_input()

    def cut_power(self, off_s: float = 0) -> None:
        """The board boots again when it next runs, `off_s` later by the clock of the world."""
        self._off_us += round(off_s * 1e6)
        self._kill("power")
        if not self.speed:
            self.power_off()

    def brown_out(self) -> None:
        """The supply dips. The chip restarts as if just switched on, but its RTC runs on."""
        self._browning_out = self._chip is not None

    def cut_power_at_write(self, count: int, torn: bool = True) -> None:
        """Fail in the `count`th program or erase from now: halfway through if torn, else before."""
        with self._lock:
            self._cut_at, self._torn = self.flash_writes + count, torn
            if self._chip and self.speed:
                self._tell_changes()

    @contextmanager
    def changing_air(self) -> Iterator[None]:
        """Change the air inside this while the board is served, and it smells that at once."""
        with self._lock:
            yield
            self._tell_changes(always=bool(self.speed))

    def put_in(self, air: Air) -> None:
        """Inside `changing_air`: end any exposure, and breathe this air for the same sensors."""
        if self.air and self._sampling:
            self.air.switch(self.time_s, False)
        self.air, self._sampling = air, False
        if self._analog:
            self._analog.air = air

    def power_off(self) -> None:
        self._stopped("power", {})

    def supervise(self) -> None:
        """Call this often while serving. It does what hardware does to code that never yields."""
        with self._lock:
            if self._chip is None:
                return
            self._tell_changes()
            now = time.monotonic()
            if self._break_at and now - self._break_at > _BUSY_S:
                self._break_at = None
                if self._interruptible:
                    self._chip.interrupt()
            if self._watchdog_s and now - self._heard_at > max(self._watchdog_s, _HUNG_S):
                self._kill("watchdog")

    def run(self, stop_us: int = messages.NEVER_US, script: str | None = None) -> str:
        """Boot or resume. Return "paused" at `stop_us`, or else why the chip stopped."""
        with self._lock:
            self._stop_us = stop_us
            if self._chip is None:
                self._chip = self._boot(script)
            else:
                self._tell_changes(always=True)
            chip = self._chip
        for kind, now_us, payload in chip.messages:
            if now_us is not None:
                self.now_us, self._heard_at = now_us, time.monotonic()
            if kind == messages.PAUSED:
                return "paused"
            if kind == messages.HALTED:
                return self._stopped(**json.loads(payload))
            if kind in (messages.TEXT, messages.BINARY):
                self.console(payload.replace(b"\n", b"\r\n") if kind == messages.TEXT else payload)
            elif kind != messages.ALIVE:
                with self._lock:
                    self._answer(chip, kind, payload)
        return self._stopped(self._killed_by or "crash", self._kept)

    def _answer(self, chip: ChipProcess, kind: int, payload: bytes) -> None:
        number = int.from_bytes(payload, "little")
        match kind:
            case messages.WANT_AIR if self._analog:
                self._tell_changes()
                faults = dict(self.sensor_faults)
                chip.send(
                    messages.AIR, self._analog.microvolts(self.time_s, faults, self.foresight_s)
                )
            case messages.WANT_INPUT:
                self._wants_input = True
                self._type_ahead()
                if self._typed or not self.speed:
                    self._give_input()
                self._type_ahead()  # While the chip is busy with what it was given.
            case messages.SWITCHED:
                self._switch(number)
            case messages.PROGRAMMED:
                self.flash_writes += 1
            case messages.ERASED:
                self.flash_writes += 1
                self.erases[number] += 1
            case messages.INTERRUPTIBLE:
                self._interruptible = bool(number)
            case messages.BREAK_SEEN:
                self._break_at = None
            case messages.CLOCK_SET:
                self.world["clock_error_s"] = json.loads(payload)
            case messages.RTC_MEMORY:
                self._kept["rtc_memory"] = list(payload)
            case messages.WATCHDOG:
                self._watchdog_s = number / 1000

    def _type_ahead(self) -> None:
        while len(self._typed) < messages.INPUT_BYTES and (more := next(self._script_input, b"")):
            self._typed += more

    def _give_input(self) -> None:
        if self._chip:
            self._chip.send(messages.INPUT, bytes(self._typed[: messages.INPUT_BYTES]))
            del self._typed[: messages.INPUT_BYTES]
            self._wants_input = False

    def _switch(self, bits: int) -> None:
        for place, (name, at_rest) in enumerate(self._at_rest.items()):
            if self.outputs[name] != (on := at_rest != bool(bits >> place & 1)):
                self.outputs[name] = on
                self.switches.append((self.time_s, name, self.outputs[name]))
        self._route_air()

    def _route_air(self) -> None:
        if self.board is None or self.air is None:
            return
        flowing = not self.board.pump or (self.outputs["pump"] and not self.pump_dead)
        sampling = flowing and (self.outputs["valve"] or self.held_to_sample)
        if sampling != self._sampling:
            self._sampling = sampling
            self.air.switch(self.time_s, sampling)

    def _conditions(self) -> dict[str, Any]:
        self._route_air()
        world = dict(self.world)
        if self._analog and self._analog.board.climate:
            temperature_c, humidity_pct = self._analog.climate(self.time_s)
            world = {"temperature_c": temperature_c, "humidity_pct": humidity_pct} | world
        bus_errors, self.bus_errors = self.bus_errors, 0
        brown_out, self._browning_out = self._browning_out, False
        return {
            "stop_us": self._stop_us,
            "speed": self.speed,
            "cut_at": self._cut_at,
            "torn": self._torn,
            "brown_out": brown_out,
            "world": world,
            "bus_errors": bus_errors,
            "unplugged": sorted(self.unplugged),
        }

    def _tell_changes(self, always: bool = False) -> None:
        """New conditions also make the chip drop the air that it has been sent ahead of time."""
        conditions = self._conditions()
        state = (conditions, dict(self.sensor_faults), self._sampling)
        if self._chip and (always or conditions["bus_errors"] or state != self._told):
            self._told = state
            self._chip.send(messages.SETTINGS, json.dumps(conditions).encode())

    def _boot(self, script: str | None) -> ChipProcess:
        self.now_us += self._off_us + _BOOT_US
        self._kept = self._surviving(self._cause, self._kept)
        self._off_us, self._killed_by, self._heard_at = 0, None, time.monotonic()
        self.resets.append(self._cause)
        settings = {
            "now_us": self.now_us,
            "cause": self._cause,
            "kept": self._kept,
            "image": str(self.flash),
            "writes": self.flash_writes,
            "heap_bytes": self._heap_bytes,
            "script": script,
            **self._wiring(),
            **self._conditions(),
        }
        chip = ChipProcess(self.interpreter, self._heap_bytes)
        chip.send(messages.SETTINGS, json.dumps(settings, ensure_ascii=False).encode())
        return chip

    def _surviving(self, cause: str, kept: dict[str, Any]) -> dict[str, Any]:
        """A soft reset leaves pins, ticks and the watchdog alone; any reset spares the RTC."""
        if cause == "soft":
            return kept
        rtc = {"rtc_zero_us": self.now_us, "rtc_memory": []}
        return {
            **(rtc if cause == "power" else {name: kept[name] for name in rtc}),
            "levels": [None] * _PINS,
            "ticks_zero_us": self.now_us - self._uptime_us,
            "watchdog_us": messages.NEVER_US,
            "raw_repl": False,
        }

    def _wiring(self) -> dict[str, Any]:
        if self._analog is None:
            return {"chip": "esp32", "parts": None, "switches": [], "channels": 1, "row_us": 1}
        board = self._analog.board
        if self._analog.has_free_sockets:
            self._analog.seat(image.flashed_wiring(self.flash))
        outputs = enumerate((board.valve, board.pump, *board.relays.values()))
        return {
            "chip": board.chip,
            "parts": _fake_specs(board),
            "switches": [(out.pin, int(not out.rests_high), 1 << at) for at, out in outputs if out],
            "channels": len(board.channels),
            "row_us": round(self._analog.period_s * 1e6),
        }

    def _kill(self, cause: str) -> None:
        with self._lock:
            if self._chip:
                self._killed_by = cause
                self._chip.kill()

    def _stopped(self, cause: str, kept: dict[str, Any]) -> str:
        with self._lock:
            if self._chip:
                self._chip.close()
                self.traceback = kept.pop("traceback", "")
            self._chip, self._kept = None, kept
            self._cause = {"finished": "power", "crash": "hard"}.get(cause, cause)
            self._wants_input, self._interruptible, self._break_at = False, True, None
            if cause != "soft":
                self._watchdog_s = None
                self._typed.clear()
                self._script_input = iter(())
                self._switch(0)
        return cause


def _fake_specs(board: Board) -> list[dict[str, Any]]:
    """What the chip builds its fakes from. An input is paired with its channel's place."""
    inputs: dict[Part, list[tuple[int, int]]] = {}
    for place, channel in enumerate(board.channels):
        converter = board.converter_of(channel)
        inputs.setdefault(converter, []).append((converter.index(channel), place))
    return [
        spec | {"fake": part.driver, "inputs": inputs.get(part, [])}
        for part in (INTERNAL_ADC, *board.parts.values())
        if (spec := part.fake(board)) is not None
    ]

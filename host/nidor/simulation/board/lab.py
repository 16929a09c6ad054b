"""What `nidor sim` serves: a board, its air, and someone to bring the samples."""

import math
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple, cast, get_args

from nidor import progress
from nidor.core.errors import NidorError
from nidor.data.recording import Dataset
from nidor.simulation.board.air import OpenAir, RecordedAir, RoadAir
from nidor.simulation.board.analog import Fault
from nidor.simulation.board.port import Port, serve
from nidor.simulation.board.simulated import Lines, SimulatedBoard
from nidor.simulation.drive import Drive
from nidor.simulation.exhaust import simulate_exhaust
from nidor.simulation.gases import CLEAN_AIR, ENGINE_STATES, KITCHEN_SMELLS, is_clean_air
from nidor.simulation.sensor_types import PAPER_SENSORS, SENSOR_TYPES
from nidor_codegen.board import Board
from nidor_codegen.board.catalogue import find_sensor_type
from nidor_codegen.layout import LOADER_STARTS
from nidor_codegen.parts.digital import DigitalSensor
from nidor_fw import wire
from nidor_fw.bench_frames import CUE, PRESENT

_OVERHEARD = re.compile(f"{wire.MARK}{wire.VERSION}[{PRESENT}{CUE}].*")
_ON_CUE_S = 0.2  # How late a sample may come.
_FLAT_OUT = 1e5  # Times real time, which no computer reaches.
_LOOK_S = 0.05
_simulated = partial(simulate_exhaust, days=1, rate_hz=5, adc=None, seed=1)


class Lab(NamedTuple):
    sim: SimulatedBoard
    port: Port
    assistant: "Assistant"


@contextmanager
def open_lab(
    board: Board,
    dataset: Dataset | None = None,
    flash: Path | None = None,
    speed: float = 1.0,
    use_socket: bool = False,
    faults: Iterable[str] = (),
    drive_hours: float | None = None,
) -> Iterator[Lab]:
    """With no dataset, the air is simulated: drinks for a maker's sensors, and else exhaust."""
    airs = _Airs(board, dataset)
    air = airs.bench if drive_hours is None else airs.road(drive_hours)
    with SimulatedBoard(board, air, flash) as sim:
        for fault in faults:
            _inflict(sim, board, fault)
        with serve(sim, speed, use_socket) as port:
            assistant = Assistant(sim, air, airs)
            port.listeners.append(Lines(assistant.hear).feed)
            yield Lab(sim, port, assistant)


class _Airs:
    """The bench and the road, for the same sensors."""

    def __init__(self, board: Board, dataset: Dataset | None) -> None:
        own = {} if dataset else _own_sensors(board)
        smells = KITCHEN_SMELLS if own else ENGINE_STATES
        sensors = [*own.values()] or PAPER_SENSORS
        self.dataset = dataset or replace(
            _simulated(smells=smells, sensors=sensors), sensors=tuple(own or sensors)
        )
        self.has_valve = board.has_valve
        self._drive = None if dataset else partial(Drive, smells=smells, sensors=sensors)
        self.bench = (RecordedAir if board.has_valve else OpenAir)(self.dataset, bool(own))
        # Each reading gets noise of its own.
        self.bench.period_s = min(self.bench.period_s, 1 / board.rate_hz)

    def road(self, hours: float, seed: int = 0) -> RoadAir:
        if not self._drive:
            raise NidorError("A board that smells a dataset cannot drive.", "Give it no dataset.")
        drive = self._drive(hours, seed=seed)
        road = RoadAir(self.dataset, drive, self.has_valve, self.bench.made_for_board)
        road.period_s = self.bench.period_s
        return road


def _own_sensors(board: Board) -> dict[str, str]:
    """The simulator's name for each of the board's sensors, unless those are the paper's."""
    types = {}
    for channel in board.channels:
        if isinstance(part := board.converter_of(channel), DigitalSensor):
            types[channel.sensor] = part.sensor_type(channel)
        elif (known := find_sensor_type(channel.part)) and known.name in SENSOR_TYPES:
            types[channel.sensor] = known.name
    if set(types.values()) <= set(PAPER_SENSORS):
        return {}
    return {name: kind if kind == name else f"{kind}#{name}" for name, kind in types.items()}


def _inflict(sim: SimulatedBoard, board: Board, fault: str) -> None:
    sensor, _, kind = fault.rpartition("=")
    names = [*board.sensors, *(sim.air.sensors if sim.air else ())]
    if (sensor, kind) == ("pump", "dead"):
        sim.pump_dead = True
    elif sensor in names and kind in get_args(Fault):
        sim.sensor_faults[sensor] = cast(Fault, kind)
    else:
        raise NidorError(
            f"{fault} is not a fault.",
            "Give pump=dead, or SENSOR=KIND with one of "
            f"{', '.join(dict.fromkeys(names))} and one of {', '.join(get_args(Fault))}.",
        )


class Assistant:
    """Does what a person would: fetches a sample, holds it up on cue, takes the unit on a drive."""

    def __init__(self, sim: SimulatedBoard, air: RecordedAir, airs: _Airs) -> None:
        self._sim, self._air, self._airs = sim, air, airs
        labels = dict.fromkeys(recording.label for recording in airs.dataset.recordings)
        self._samples = {label: label for label in (CLEAN_AIR, *labels)}
        self.smells = tuple(filter(None, self._samples))
        self.smell: str | None = None  # What the unit breathes when no host asks for a sample.
        # A class that the air lacks is played by one that it has.
        self._stand_ins = cycle([label for label in labels if label != CLEAN_AIR] or [None])
        self._seeds = count(1)

    def breathe(self, smell: str | None) -> None:
        if smell is not None and smell not in self.smells:
            remedy = "Choose from {}."
            raise NidorError(f"The air has no {smell}.", remedy, ", ".join(self.smells))
        self.smell = smell
        self._move_to(self._airs.bench)

    def drive(self, hours: float) -> Drive:
        """Power up in a car, and return at the end of the road. Each drive is another."""
        sim, road = self._sim, self._airs.road(hours, next(self._seeds))
        self.smell, road.start_s, speed = None, sim.time_s, sim.speed
        self._move_to(road)
        sim.cut_power()
        sim.speed, driven_s = _FLAT_OUT, 0.0
        try:
            with progress.task("Driving", road.drive.seconds) as advance:
                while driven_s < road.drive.seconds:
                    time.sleep(_LOOK_S)
                    before_s = driven_s
                    driven_s = min(sim.time_s - road.start_s, road.drive.seconds)
                    advance(driven_s - before_s)
        finally:
            sim.speed = speed
        return road.drive

    def _move_to(self, air: RecordedAir) -> None:
        sim = self._sim
        with sim.changing_air():
            sim.held_to_sample, sim.foresight_s = False, math.inf
            sim.put_in(air)
            self._air = air
            air.present(self.smell)
            sim.held_to_sample = not self._airs.has_valve and self.smell not in (None, CLEAN_AIR)

    def hear(self, line: str) -> None:
        if line.startswith(LOADER_STARTS):
            self._move_to(self._air)
        elif frame := _OVERHEARD.search(line):  # The REPL's own bytes may come first.
            with suppress(ValueError), self._sim.changing_air():
                self._oblige(*wire.decode(frame[0]))

    def _oblige(self, kind: str, payload: bytes) -> None:
        by_hand = not self._airs.has_valve
        if kind == PRESENT:
            if (label := payload.decode()) not in self._samples:
                self._samples[label] = CLEAN_AIR if is_clean_air(label) else next(self._stand_ins)
            self._air.present(self._samples[label])
        elif by_hand:
            self._sim.held_to_sample = any(payload)
        # A fast chip would otherwise be seconds past the cue before it smelt the sample.
        awaits_cue = by_hand and (kind == PRESENT or any(payload))
        self._sim.foresight_s = _ON_CUE_S if awaits_cue else math.inf

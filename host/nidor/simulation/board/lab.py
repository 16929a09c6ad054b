"""What `nidor sim` serves: a board, its air, and someone to bring the samples."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import cast, get_args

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
_simulated = partial(simulate_exhaust, days=1, rate_hz=5, adc=None, seed=1)


@contextmanager
def open_lab(
    board: Board,
    dataset: Dataset | None = None,
    flash: Path | None = None,
    speed: float = 1.0,
    use_socket: bool = False,
    faults: Iterable[str] = (),
    drive_hours: float | None = None,
) -> Iterator[tuple[SimulatedBoard, Port]]:
    """With no dataset, the air is simulated: drinks for a maker's sensors, and else exhaust."""
    own = {} if dataset else _own_sensors(board)
    smells, sensors = (KITCHEN_SMELLS, [*own.values()]) if own else (ENGINE_STATES, PAPER_SENSORS)
    dataset = dataset or replace(
        _simulated(smells=smells, sensors=sensors), sensors=tuple(own or sensors)
    )
    air = (RecordedAir if board.has_valve else OpenAir)(dataset, made_for_board=bool(own))
    if drive_hours is not None:
        drive = Drive(drive_hours, smells=smells, sensors=sensors)
        air = RoadAir(dataset, drive, board.has_valve, made_for_board=bool(own))
    air.period_s = min(air.period_s, 1 / board.rate_hz)  # Each reading gets noise of its own.
    with SimulatedBoard(board, air, flash) as sim:
        for fault in faults:
            _inflict(sim, board, fault)
        with serve(sim, speed, use_socket) as port:
            port.listeners.append(Lines(_Assistant(sim, air, dataset).hear).feed)
            yield sim, port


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


class _Assistant:
    """Does what `nidor record` asks of a person: fetches the sample, and holds it up on cue."""

    def __init__(self, sim: SimulatedBoard, air: RecordedAir, dataset: Dataset) -> None:
        self._sim, self._air = sim, air
        labels = dict.fromkeys(recording.label for recording in dataset.recordings)
        self._samples = {label: label for label in (CLEAN_AIR, *labels)}
        # A class that the air lacks is played by one that it has.
        self._stand_ins = cycle([label for label in labels if label != CLEAN_AIR] or [None])

    def hear(self, line: str) -> None:
        if line.startswith(LOADER_STARTS):
            with self._sim.changing_air():
                self._air.present(None)
                self._sim.held_to_sample, self._sim.foresight_s = False, math.inf
        elif frame := _OVERHEARD.search(line):  # The REPL's own bytes may come first.
            with suppress(ValueError), self._sim.changing_air():
                self._oblige(*wire.decode(frame[0]))

    def _oblige(self, kind: str, payload: bytes) -> None:
        by_hand = self._sim.board and not self._sim.board.has_valve
        if kind == PRESENT:
            if (label := payload.decode()) not in self._samples:
                self._samples[label] = CLEAN_AIR if is_clean_air(label) else next(self._stand_ins)
            self._air.present(self._samples[label])
        elif by_hand:
            self._sim.held_to_sample = any(payload)
        # A fast chip would otherwise be seconds past the cue before it smelt the sample.
        awaits_cue = by_hand and (kind == PRESENT or any(payload))
        self._sim.foresight_s = _ON_CUE_S if awaits_cue else math.inf

"""Recordings judged by the firmware itself, on the simulated board or on a real one."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from nidor import progress
from nidor.core.errors import NidorError
from nidor.data.recording import Dataset
from nidor.device.link import Link
from nidor.signal.logs import Follow
from nidor.signal.readings import readings, sensor_columns
from nidor.signal.responses import climate_reading
from nidor.signal.stream import Block, Levels, News
from nidor.signal.verdicts import Outcome, Verdict, describe_all
from nidor.simulation.board.air import RecordedAir
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen.board import Board
from nidor_codegen.bundle import build_bundle
from nidor_codegen.model import Model
from nidor_fw import wire
from nidor_fw.cycle import VERDICT
from nidor_fw.replay import (
    CLIMATE,
    CLIMATE_FORMAT,
    LEVELS,
    NEWS,
    NEWS_FORMAT,
    NEXT,
    OUTCOME,
    OUTCOME_FIELDS,
)

# As text, this many fit the 260 bytes in which an ESP32 keeps input that it has not yet read.
_PORT_BLOCK_BYTES = 180
_SIM_BLOCK_BYTES = 8192
_SIM_TIMEOUT_S_A_RECORDING = 30
_SIM_TIMEOUT_S_A_LOG = 86_400

# The simulated console neither loses nor damages a byte. Checksummed text would cost the board
# twice as much as judging does, so there a payload comes as it is, after its length.
_OVER_PIPE = """
import sys, nidor_fw.replay
read = sys.stdin.buffer.read
nidor_fw.replay.ask = lambda kind: read(int.from_bytes(read(2), "little"))
"""
_REPLAY = """
import nidor_model, nidor_fw.replay
nidor_fw.replay.serve(nidor_model, {count}, {calibration!r})
"""
_FOLLOW = """
import nidor_model, nidor_fw.replay
nidor_fw.replay.follow(nidor_model, {calibration!r})
"""
_SNIFF = """
import nidor_board, nidor_model as model
from nidor_fw.cycle import Cycle
from nidor_fw.replay import report
from nidor_fw.sampler import Sampler

frontend = nidor_board.open_frontend(model.SENSORS, model.SIGNAL, model.PEDESTAL)
cycle, sampler = Cycle(model), Sampler(frontend, len(model.SENSORS), model.PERIOD_US)
sampler.pause = frontend.pause
context, outputs = nidor_board.open_context(), nidor_board.open_outputs()
outputs.pump(True)
for _ in range({count}):
    frontend.pause(60_000)  # Recorded air has recovered by then.
    frontend.refresh(lambda: None)
    context.settle()
    cycle.nose.set_climate(context.temperature_cdeg, context.humidity_cpct)
    sampler.start()
    cycle.start()
    if model.BASELINE_TICKS:
        sampler.feed(cycle)
    outputs.valve(True)
    while sampler.feed(cycle) != {verdict}:
        pass
    outputs.valve(False)
    report(cycle)
outputs.safe()
"""


def replay(
    model: Model, dataset: Dataset, port: str | None = None, calibration: bytes = b""
) -> list[Outcome]:
    """Feed the host's own levels to the firmware. With no port, on a simulated board."""
    sensor_columns(dataset, model.sensors, model.trace)
    script = _REPLAY.format(count=len(dataset.recordings), calibration=calibration)
    if port:
        with Link(port) as link:
            link.require_model(model.hash)
            with progress.task(f"Replaying on {link.port}", len(dataset.recordings)) as advance:
                collector = _Collector(advance)
                feed = _frames(model, dataset, _PORT_BLOCK_BYTES)
                for kind, payload in link.frames(script):
                    if kind == NEXT:
                        link.send(*next(feed))
                    collector.add(kind, payload)
        return collector.outcomes
    with SimulatedBoard() as sim:
        sim.load(build_bundle(model, None, sim.interpreter.arch))
        stdin = _piped(_frames(model, dataset, _SIM_BLOCK_BYTES))
        return _run(sim, _OVER_PIPE + script, len(dataset.recordings), stdin)


def predict_on(
    model: Model, dataset: Dataset, port: str | None = None, calibration: bytes = b""
) -> list[Verdict]:
    return describe_all(model, dataset, replay(model, dataset, port, calibration))


@contextmanager
def following(model: Model, port: str | None, calibration: bytes = b"") -> Iterator[Follow]:
    """The firmware's whole loop on a unit, or with no port on a simulated board."""
    script = _FOLLOW.format(calibration=calibration)

    def on_unit(blocks: Iterable[Block]) -> list[News]:
        collector, feed = _Collector(), _stream_frames(blocks, _PORT_BLOCK_BYTES)
        for kind, payload in link.frames(script):
            if kind == NEXT:
                link.send(*next(feed))
            collector.add(kind, payload)
        return collector.news()

    def on_sim(blocks: Iterable[Block]) -> list[News]:
        collector, stdin = _Collector(), _piped(_stream_frames(blocks, _SIM_BLOCK_BYTES))
        sim.execute(_OVER_PIPE + script, stdin, _SIM_TIMEOUT_S_A_LOG, collector.hear)
        return collector.news()

    if port:
        with Link(port) as link:
            link.require_model(model.hash)
            yield on_unit
    else:
        with SimulatedBoard() as sim:
            sim.load(build_bundle(model, None, sim.interpreter.arch))
            yield on_sim


def sniff(model: Model, board: Board, dataset: Dataset) -> list[Outcome]:
    """Let a simulated board smell each recording, through its valve, circuit and converters."""
    sensor_columns(dataset, model.sensors, model.trace)
    board = board.fit(model)
    if not board.has_valve:
        raise NidorError(f"{board.name} has no valve to let recordings in.", "Choose one that has.")
    with SimulatedBoard(board, RecordedAir(dataset)) as sim:
        sim.load(build_bundle(model, board, sim.interpreter.arch))
        count = len(dataset.recordings)
        return _run(sim, _SNIFF.format(count=count, verdict=VERDICT), count, ())


def _frames(model: Model, dataset: Dataset, block_bytes: int) -> Iterator[tuple[str, bytes]]:
    for recording in dataset.recordings:
        climate = climate_reading(recording.temperature_c, recording.humidity_pct)
        yield _climate_frame(climate)
        levels = readings(dataset, recording, model.sensors, model.trace)
        yield from _level_frames(levels, block_bytes)


def _stream_frames(blocks: Iterable[Block], block_bytes: int) -> Iterator[tuple[str, bytes]]:
    for levels, climate in blocks:
        for frame in _level_frames(levels, block_bytes):
            yield from (_climate_frame(climate), frame)
    yield from (_climate_frame(None), (LEVELS, b""))


def _climate_frame(climate: tuple[int, int] | None) -> tuple[str, bytes]:
    return CLIMATE, struct.pack(CLIMATE_FORMAT, *climate) if climate else b""


def _level_frames(levels: Levels, block_bytes: int) -> Iterator[tuple[str, bytes]]:
    rows = max(1, block_bytes // levels[0].nbytes)
    words = levels.astype("<u2", order="C")
    for start in range(0, len(levels), rows):
        yield LEVELS, words[start : start + rows].tobytes()


def _piped(frames: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    return (len(payload).to_bytes(2, "little") + payload for _, payload in frames)


def _run(sim: SimulatedBoard, script: str, count: int, stdin: Iterable[bytes]) -> list[Outcome]:
    description = f"Running on the simulated board, {sim.interpreter.description}"
    with progress.task(description, count) as advance:
        collector = _Collector(advance)
        timeout_s = _SIM_TIMEOUT_S_A_RECORDING * (count + 1)
        sim.execute(script, stdin, timeout_s, collector.hear)
    return collector.outcomes


class _Collector:
    def __init__(self, advance: progress.Advance = lambda _: None) -> None:
        self.outcomes: list[Outcome] = []
        self._parts: list[tuple[int, ...]] = []
        self._heads: list[tuple[int, int, int]] = []
        self._advance = advance

    def news(self) -> list[News]:
        return [News(*head, held) for head, held in zip(self._heads, self.outcomes, strict=True)]

    def hear(self, line: str) -> None:
        self.add(*wire.decode(line))

    def add(self, kind: str, payload: bytes) -> None:
        if kind == NEWS:
            self._heads.append(struct.unpack(NEWS_FORMAT, payload))
        if kind == OUTCOME:
            self._parts.append(struct.unpack(f"<{len(payload) // 2}H", payload))
        if len(self._parts) == len(OUTCOME_FIELDS):
            self.outcomes.append(Outcome(**dict(zip(OUTCOME_FIELDS, self._parts, strict=True))))
            self._parts.clear()
            self._advance(1)

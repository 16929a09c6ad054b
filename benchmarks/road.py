"""A unit with no valve: held-out recordings joined into unbroken air, and a simulated drive."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from benchmarks.harness import Cells, Options, judged, run_alone
from benchmarks.labelled import Labelled, labelled_sets
from nidor.data.recording import Dataset
from nidor.signal.levels import to_levels
from nidor.signal.readings import resample
from nidor.signal.scoring import Score, score
from nidor.signal.stream import stream_verdicts
from nidor.signal.timing import Mode
from nidor.signal.verdicts import verdicts_of
from nidor.simulation.board.air import ROOM, RecordedAir, Rows, Times
from nidor.simulation.board.simulated import SimulatedBoard
from nidor.simulation.drive import HAZARDS, Drive
from nidor.simulation.exhaust import simulate_exhaust
from nidor.simulation.gases import ENGINE_STATES
from nidor.training.preparation import lab_traces
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_codegen.board import load_board
from nidor_codegen.bundle import build_bundle
from nidor_codegen.model import Model

RATES_HZ = (1, 2, 5, 10, 50)
MOST_BEHIND = 0.05
LEAST_FOUND = 0.95
SEED = 7  # The settings were chosen on other seeds; likewise the drives'.
DRIVE_SEEDS = range(30, 38)
BENCHES = ((5, 1), (20, 1), (20, 10))  # Recordings a class, and Hz.
BOARDS = ("lab-rig", "esp32-devkit")
STRANGERS = ("solvent", "lpg", "ammonia")
# In exposures: the ramp from one recording's last row to the next one's first, and the rest there.
JOINS = {"end to end": (0.0, 0.0), "jump and rest": (0.0, 1.0), "ramp and rest": (0.3, 1.0)}
_ON_BOARDS = "ramp and rest"
_WARM_UP_S = 200

Said = Sequence[tuple[float, str]]  # The start and the label of each verdict.


class JoinedAir(RecordedAir):
    """Recordings one after another, each at its own baseline."""

    def __init__(self, dataset: Dataset, exposure_s: float, join: str) -> None:
        super().__init__(dataset)
        ramp_s, rest_s = np.multiply(JOINS[join], exposure_s)
        times_s, rows, self.onsets_s, at_s = [], [], [], 0.0
        for recording in dataset.recordings:
            if held_s := rest_s if rows else _WARM_UP_S:
                times_s.append([at_s])
                rows.append(recording.values[:1])
            times_s.append(recording.time_s - recording.time_s[0] + at_s + held_s)
            rows.append(recording.values)
            self.onsets_s.append(times_s[-1][recording.with_baseline().onset])
            at_s = times_s[-1][-1] + recording.step_s + ramp_s
        self.time_s, self.values = np.concatenate(times_s), np.concatenate(rows)
        self.end_s = at_s + exposure_s

    def read(self, times_s: Times) -> Rows:
        return np.column_stack([np.interp(times_s, self.time_s, one) for one in self.values.T])

    def climate(self, time_s: float) -> tuple[float, float]:
        nearest = self._recordings[np.abs(np.subtract(self.onsets_s, time_s)).argmin()]
        if nearest.temperature_c is None or nearest.humidity_pct is None:
            return ROOM
        return nearest.temperature_c, nearest.humidity_pct


def on_host(model: Model, air: JoinedAir) -> Said:
    columns, period_s = [air.sensors.index(name) for name in model.sensors], 1 / model.trace.rate_hz
    levels = to_levels(air.values[:, columns], air.unit, model.trace.pedestal)
    levels = resample(air.time_s, levels, np.arange(0, air.end_s, period_s), period_s)
    return [(verdict.start_s, verdict.label) for verdict in stream_verdicts(model, [levels])]


def on_board(name: str, model: Model, air: JoinedAir) -> Said:
    """With its valve taken off. Other sensors than its own take their places."""
    board = load_board(name)
    if not model.simulated and not board.channels[0].is_socket:
        alike = (channel for channel in board.channels if channel.load_ohm == 10_000)
        channels = [
            channel.model_copy(update={"part": None, "name": sensor})
            for sensor, channel in zip(model.sensors, alike, strict=False)
        ]
        board = board.model_copy(update={"channels": tuple(channels)})
    board = board.model_copy(update={"valve": None}).fit(model)
    air.period_s = min(air.period_s, 1 / model.trace.rate_hz)
    with SimulatedBoard(board, air) as sim:
        sim.install(build_bundle(model, board, sim.interpreter.arch))
        lines = sim.run_for(air.end_s, timeout_s=3600).splitlines()
    events = [json.loads(line) for line in lines if line.startswith("{")]
    return [(event["uptime_s"], event["label"]) for event in events if event["event"] == "verdict"]


def labels_of(model: Model, air: JoinedAir, said: Said) -> list[str]:
    """For each recording, the verdict that starts nearest to its mark. Silence is clean air."""
    length_s, labels = model.trace.exposure_s, []
    silence = next(iter(model.onset.clean if model.onset else ()), "missed")
    for mark_s in air.onsets_s:
        near = [(abs(s - mark_s), label) for s, label in said if -0.3 < (s - mark_s) / length_s < 1]
        labels.append(min(near)[1] if near else silence)
    return labels


def _joined(data: Labelled) -> Cells:
    by_name, right = {r.name: r for r in data.dataset.recordings}, Counter[str]()
    boards = BOARDS[:1] if data.dataset.simulated else BOARDS
    for train, test in data.folds(SEED):
        model, held = fit(data.traces.take(train)), data.traces.take(test)
        right["cut"] += sum(held.labels == [verdict.label for verdict in verdicts_of(model, held)])
        recordings = replace(data.dataset, recordings=[by_name[name] for name in held.names])
        for way in (*JOINS, *boards):
            air = JoinedAir(recordings, model.trace.exposure_s, way if way in JOINS else _ON_BOARDS)
            said = on_host(model, air) if way in JOINS else on_board(way, model, air)
            right[way] += sum(held.labels == labels_of(model, air, said))
    cells = {
        way: judged(f"{count / len(data.y):.1%}", right["cut"] - count <= MOST_BEHIND * len(data.y))
        for way, count in right.items()
    }
    return {
        "named rightly, within 5 points": data.name,
        **{way: cells[way] for way in ("cut", *JOINS)},
        **{f"`{name}`": cells.get(name, "") for name in BOARDS},
    }


def drive_score(
    model: Model,
    hours: float,
    seed: int,
    smells: Sequence[str] = ENGINE_STATES,
    hazards: Sequence[str] = HAZARDS,
) -> Score:
    drive = Drive(hours, smells=smells, sensors=model.sensors, hazards=hazards, seed=seed)
    levels = (to_levels(ohms, "ohms") for _, ohms in drive.blocks(model.trace.rate_hz))
    return score(stream_verdicts(model, levels), drive.plumes, drive.seconds)


def _drives(mode: Mode, repeats: int, rate_hz: float) -> Cells:
    """Each drive has a model of its own, since the luck of a bench outweighs that of a road."""
    known, strange, alike = [], [], []
    for seed, untrained in zip(DRIVE_SEEDS, cycle(ENGINE_STATES[:4])):
        traces = lab_traces(simulate_exhaust(rate_hz=rate_hz, repeats=repeats, seed=seed))[0]
        model = fit(traces, Recipe(mode=mode))
        known.append(drive_score(model, 8, seed))
        strange.append(drive_score(model, 2, seed, STRANGERS))
        model = fit(traces.take(traces.labels != untrained), Recipe(mode=mode))
        alike.append(drive_score(model, 2, seed, [untrained]))

    def share(scores: list[Score], count: str) -> str:
        plumes = sum(len(each.smells) for each in scores)
        return f"{sum(getattr(each, count) for each in scores) / plumes:.1%}"

    found = all(each.found >= LEAST_FOUND * len(each.smells) for each in known)
    invented = max(each.invented_per_hour for each in known)
    return {
        f"{len(DRIVE_SEEDS)} drives of 8 h, trained": f"{mode}, {repeats} a class, {rate_hz} Hz",
        "found, 95% on each": judged(share(known, "found"), found),
        "invented, under 1 an hour": judged(f"{invented:.2g}", invented < 1),
        "right": share(known, "right"),
        "wrong": share(known, "misnamed"),
        "`unknown`": share(known, "withheld"),
        "strangers named": share(strange, "misnamed"),
        "untrained loads named": share(alike, "misnamed"),
    }


def measure(options: Options) -> Iterator[Cells]:
    for rate_hz in RATES_HZ:
        dataset = simulate_exhaust(rate_hz=rate_hz, repeats=20, seed=SEED)
        traces = lab_traces(dataset)[0]
        y = np.unique(traces.labels, return_inverse=True)[1]
        yield _joined(Labelled(f"simulated exhaust, {rate_hz} Hz", dataset, traces, y))
    yield from (
        _joined(data) for data in labelled_sets(options.data) if not data.traces.spec.steady
    )
    for mode in ("ambient", "timed"):
        yield from (_drives(mode, *bench) for bench in BENCHES)


if __name__ == "__main__":
    run_alone(measure)

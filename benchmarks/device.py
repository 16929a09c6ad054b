"""The firmware's arithmetic beside its peers, on unix MicroPython and on the board at --port.

--peer emlearn=FOLDER names a release of emlearn-micropython, with a folder such as x64_6.3 for
each architecture. The inputs are recordings that were not trained on.
"""

import struct
import sys
from array import array
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import m2cgen
import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

import nidor
from benchmarks.harness import Cells, Options, judged, run_alone
from benchmarks.micropythons import MicroPython, Modules, micropythons
from nidor.core.arrays import Integers
from nidor.data.dataset import load_dataset
from nidor.signal.readings import readings
from nidor.signal.responses import responses_of
from nidor.signal.timing import choose_timing
from nidor.signal.traces import Traces, trace_of, traces_of
from nidor.signal.verdicts import load_nose
from nidor.simulation.exhaust import simulate_exhaust
from nidor.simulation.gases import KITCHEN_SMELLS, SMELLS
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_codegen.board import load_board
from nidor_codegen.bundle import build_bundle
from nidor_codegen.emit.export import forest_from_sklearn
from nidor_codegen.emit.forest import table_words
from nidor_codegen.emit.mpy import BYTECODE
from nidor_codegen.firmware import firmware_sources
from nidor_codegen.model import Model
from nidor_codegen.model.timing import TraceSpec
from nidor_codegen.packing import packed
from nidor_fw.som import INPUT_TOP
from nidor_fw.votes import LEAF, SPLIT_WORDS

# The six that the exhaust paper's text keeps.
SENSORS = ("MP135", "TGS2600", "TGS2610", "TGS2611", "TGS2612", "TGS2620")
VERDICT_INSTRUCTIONS = {"trained": 100_000, "strange": 150_000}
MAP_SHAPE = (22, 12)
SLOW_PEER_ROWS = 15  # A peer that takes millions of instructions gets every 15th input.


@cache
def exhaust(fresh: bool) -> Traces:
    """The paper's 225 recordings, or as many from the days after."""
    dataset = simulate_exhaust(sensors=SENSORS, seed=int(fresh), first_day=5 * fresh)
    return traces_of(dataset, choose_timing(dataset))


def _halves(table: Path) -> tuple[Traces, Traces]:
    dataset = load_dataset(table, "volts")
    traces = traces_of(dataset, choose_timing(dataset), dataset.sensors[: len(SENSORS)])
    return traces.take(slice(0, None, 2)), traces.take(slice(1, None, 2))


def _features(traces: Traces) -> Integers:
    """For each sensor the extreme response, and the means of the first and the second half."""
    responses = responses_of(traces, None)
    halves = (half.mean(axis=2) for half in np.array_split(responses[:, :, 1:], 2, axis=2))
    return np.hstack([responses[:, :, 0], *halves]).astype(np.uint16)


def _firmware(target: MicroPython, *modules: str) -> Modules:
    return firmware_sources(modules, viper=target.arch != BYTECODE)


def _checked_us(
    target: MicroPython, job: str, rows: Integers, modules: Modules, right: Integers
) -> float:
    time_us, answers = target.call(job, rows, modules)
    if answers != right.tolist():
        raise RuntimeError(f"{job} gives other answers on {target.name}")
    return float(time_us)


def _row(
    target: MicroPython, job: str, ours_us: float, peer: str, theirs_us: float, goal: float | None
) -> Cells:
    lead = theirs_us / ours_us
    return {
        f"{target.name}, in {target.unit}": job,
        "nidor": target.figure(ours_us),
        "peer": f"{peer} {target.figure(theirs_us)}",
        "lead, times": judged(f"{lead:,.1f}", lead >= (goal or 0)),
        "target": f"{goal:g}" if goal else "",
    }


def _goal(target: MicroPython, instructions: float, x64: float | None = None) -> float | None:
    return instructions if target.ns_per_instruction else x64 if target.arch == "x64" else None


def _emlearn_source(forest: RandomForestClassifier) -> str:
    """The same trees as emlearn holds them: tested with <, and linked by relative steps."""
    trees, *words = table_words(forest_from_sklearn(forest))
    roots, nodes = words[:trees], []
    for number, (feature, threshold, *links) in enumerate(
        np.reshape(words[trees:], (-1, SPLIT_WORDS))
    ):
        steps = (link - number if link < LEAF else LEAF - link - 1 for link in links)
        nodes += (*steps, feature, threshold + 1)
    packed = struct.pack(f"<{len(nodes)}h", *nodes)
    return f"CLASSES = {forest.n_classes_}\nROOTS = {roots}\nNODES = {packed!r}"


def _m2cgen_source(forest: RandomForestClassifier) -> str:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))  # It nests a sum for each tree.
    return str(m2cgen.export_to_python(forest))


def forest_rows(
    target: MicroPython, options: Options, name: str, trained: Traces, fresh: Traces
) -> Iterator[Cells]:
    rows = _features(fresh)
    forest = RandomForestClassifier(100, random_state=0).fit(_features(trained), trained.labels)
    right = forest.predict_proba(rows).argmax(axis=1)
    job = f"100 trees, {forest_from_sklearn(forest).splits:,} splits, {name}"
    ours_us = _checked_us(
        target, "forests.nidor", rows, {"forest.py": nidor.export_forest(forest)}, right
    )
    few = slice(None, None, SLOW_PEER_ROWS)
    modules: Modules = {"forest.py": _m2cgen_source(forest)}
    theirs_us = _checked_us(target, "forests.m2cgen", rows[few], modules, right[few])
    yield _row(target, job, ours_us, "m2cgen", theirs_us, _goal(target, 500, 300))
    if "emlearn" not in options.peers:
        print("emlearn is left out: there is no --peer emlearn=FOLDER", file=sys.stderr)
        return
    native = options.peers["emlearn"] / f"{target.arch}_6.3" / "emlearn_trees.mpy"
    modules = {"forest.py": _emlearn_source(forest), native.name: native.read_bytes()}
    theirs_us = _checked_us(target, "forests.emlearn", rows, modules, right)
    yield _row(target, job, ours_us, "emlearn", theirs_us, _goal(target, 2, 3))


def map_row(target: MicroPython) -> Cells:
    trained, fresh = (_features(exhaust(fresh))[:, : len(SENSORS)] for fresh in (False, True))
    low, span = trained.min(axis=0), np.ptp(trained, axis=0)

    def quantized(values: NDArray[np.number]) -> Integers:
        return (
            ((values.astype(float) - low) / span * INPUT_TOP).round().clip(0, INPUT_TOP).astype(int)
        )

    codebook, rows = quantized(nidor.SOM(MAP_SHAPE).fit(trained).codebook_), quantized(fresh)
    right = ((rows[:, None] - codebook) ** 2).sum(axis=2).argmin(axis=1)
    modules = {"codebook.py": f"CODEBOOK = {codebook.astype('<u2').tobytes()!r}"}
    ours_us = _checked_us(
        target, "maps.nidor", rows, {**modules, **_firmware(target, "nidor_fw.som")}, right
    )
    few = slice(None, None, SLOW_PEER_ROWS)
    theirs_us = _checked_us(target, "maps.plain", rows[few], modules, right[few])
    job = f"search of a map, {len(codebook)} x {len(SENSORS)}"
    return _row(target, job, ours_us, "plain loop", theirs_us, _goal(target, 50))


def reading_row(target: MicroPython) -> Cells:
    dataset = simulate_exhaust(sensors=SENSORS, smells=["gasoline"], repeats=1, days=1)
    spec = TraceSpec(
        signal="conductance", period_us=20_000, baseline_ticks=50, bin_ends=(450,), purge_s=0
    )
    rows = readings(dataset, dataset.recordings[0], SENSORS, spec)
    right = trace_of(rows, spec).ravel()
    modules = _firmware(target, "nidor_fw.despike", "nidor_fw.trace")
    ours_us = _checked_us(target, "readings.nidor", rows, modules, right)
    theirs_us = _checked_us(target, "readings.plain", rows, {}, right)
    job = f"despike and trace a reading of {len(SENSORS)} sensors"
    return _row(target, job, ours_us, "plain loop", theirs_us, _goal(target, 10))


@cache
def default_model(seed: int = 0) -> Model:
    """What `nidor train --keep 6` makes of the paper's experiment."""
    return fit(simulate_exhaust(seed=seed), Recipe(keep=6))


def verdict_rows(target: MicroPython) -> Iterator[Cells]:
    """A strange smell costs more: sensors that it leaves quiet are checked against their peers."""
    model = default_model()
    smells = [smell for smell in SMELLS if smell not in KITCHEN_SMELLS]
    dataset = simulate_exhaust(smells=smells, repeats=2, mixtures=4, days=1, seed=2)
    traces = traces_of(dataset, model.trace, model.sensors)
    rows = traces.levels.reshape(len(traces), -1)
    modules = packed(build_bundle(model, load_board("esp32-devkit"), target.arch).files)
    times_us, verdicts = target.call("verdicts.nidor", rows, modules)
    if verdicts != _host_verdicts(model, rows):
        raise RuntimeError(f"the verdicts differ on {target.name}")
    known = np.isin(traces.labels, model.classes)
    for kind, chosen in (("trained", known), ("strange", ~known)):
        median_us, most_us = np.percentile(np.array(times_us)[chosen], [50, 100])
        count, goal = target.instructions(most_us), VERDICT_INSTRUCTIONS[kind]
        yield {
            "last reading to verdict": f"a {kind} smell",
            "on": f"{target.name}, in {target.unit}",
            "median": target.figure(median_us),
            "most": judged(target.figure(most_us), not count or count <= goal),
            "target": f"{goal:,}" if count else "",
        }


def _host_verdicts(model: Model, rows: Integers) -> list[list[int]]:
    nose, verdicts = load_nose(model), []
    nose.set_climate(2000, 5000)
    for row in rows:
        nose.drift[0] = 0
        nose.begin()
        nose.judge(array("H", row))
        verdicts.append(list(nose.verdict))
    return verdicts


def measure(options: Options) -> Iterator[Cells]:
    experiments = {"simulated exhaust": (exhaust(fresh=False), exhaust(fresh=True))}
    if (table := options.data / "condiments.csv.gz").exists():
        experiments["condiments"] = _halves(table)
    with micropythons(options) as targets:
        for target in targets:
            for name, (trained, fresh) in experiments.items():
                yield from forest_rows(target, options, name, trained, fresh)
            yield map_row(target)
            yield reading_row(target)
            yield from verdict_rows(target)


if __name__ == "__main__":
    run_alone(measure)

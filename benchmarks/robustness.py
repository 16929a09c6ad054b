"""Unknown smells, dead sensors, amounts and mixtures: the integer model, with default options."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import ne

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestRegressor
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import Cells, Options, judged, run_alone
from benchmarks.labelled import Labelled, labelled_sets
from nidor.core.arrays import Floats
from nidor.signal.compression import compressed, strengths_of
from nidor.signal.features import stage_votes
from nidor.signal.responses import responses_of
from nidor.signal.traces import Traces, traces_of
from nidor.signal.verdicts import Verdict, predict, verdicts_of
from nidor.simulation.exhaust import simulate_exhaust
from nidor.simulation.faults import with_fault
from nidor.simulation.gases import ENGINE_STATES, SMELLS
from nidor.training.folds import Fold
from nidor.training.robustness.cycles import Cycles
from nidor.training.robustness.novelty import choose_curve
from nidor.training.robustness.regions import Design, fit_regions
from nidor.training.train import fit
from nidor_codegen.model import RESERVED_LABELS, Model
from nidor_fw.responses import ZERO

FAULTS = ("stuck", "open", "short")
SHAPE_FAULTS = ("noisy", "floating", "frozen")
ONE_PERCENT_LEVELS = 30
MOST_STRANGERS = 10  # Of a set's classes, evenly spaced.
MOST_REJECTED = 0.1
FEW_REJECTED = 0.015  # The errors of the paper's method on twin, which withholds nothing.
CLEAR_SETS = ("condiments", "twin")  # Their classes differ enough for most strangers to be caught.
GRADED_SETS = ("condiments", "twin")  # They were recorded at a series of strengths.
DESIGNS = {
    "as it is": Design(),
    "one centre a class, and no line": Design(leaning=None),
    "each class's slope by itself": Design(leaning=0),
    "strength does not count": Design(strength_weight=0),
    "4 principal axes": Design(principal_axes=4),
    "a knee ten times as high": Design(knee_share=0.2),
    "votes do not count": Design(by_votes=False),
}


def _table(verdicts: list[Verdict], traces: Traces) -> pd.DataFrame:
    return pd.DataFrame(map(vars, verdicts)).assign(truth=traces.labels)


def _maxima(traces: Traces, model: Model) -> np.ndarray:
    return responses_of(traces.read_by(model))[:, :, 0]


def _k_means_distances(model: Model, fitted: Traces, held: Traces) -> Floats:
    scaler = StandardScaler().fit(_maxima(fitted, model))
    clusters = KMeans(min(32, len(fitted) // 4), n_init=3, random_state=0)
    clusters.fit(scaler.transform(_maxima(fitted, model)))
    return clusters.transform(scaler.transform(_maxima(held, model))).min(axis=1)


def _distances(model: Model, fitted: Traces, held: Traces) -> Iterator[tuple[str, Floats]]:
    """Novelty under each of DESIGNS, in floats and with no limit."""
    cycles, bins = Cycles.of(model, fitted), model.trace.bins
    responses = responses_of(held.read_by(model), model.compensation)
    votes = stage_votes(model.stages[-1], responses, model.trace, len(model.classes))
    for name, design in DESIGNS.items():
        curve = choose_curve(cycles, design)
        known, new = (
            (1.0 * compressed(these, curve, bins), 1.0 * strengths_of(these, curve, bins))
            for these in (cycles.responses, responses)
        )
        regions = fit_regions(*known, cycles.classes, bins, design)
        doubts = 1 + design.by_votes * (1 - votes.max(axis=1) / votes.sum(axis=1))
        yield name, regions.distances(*new, votes.argmax(axis=1)) * doubts


def _without_a_class(traces: Traces, stranger: str, fold: Fold) -> pd.DataFrame:
    fitted, held = traces.take(fold[0][traces.labels[fold[0]] != stranger]), traces.take(fold[1])
    model = fit(fitted)
    return _table(verdicts_of(model, held), held).assign(
        stranger=stranger,
        k_means=_k_means_distances(model, fitted, held),
        **dict(_distances(model, fitted, held)),
    )


def _left_out(data: Labelled) -> pd.DataFrame:
    classes = np.unique(data.traces.labels)
    strangers = classes[:: -(-len(classes) // MOST_STRANGERS)]
    job, folds = delayed(_without_a_class), data.folds(0)
    jobs = (job(data.traces, stranger, fold) for stranger in strangers for fold in folds)
    return pd.concat(Parallel(n_jobs=-1)(jobs), ignore_index=True)


def _caught_by(table: pd.DataFrame, distance: str, rejected: float) -> float:
    """With a limit set in hindsight, to reject that share of the known smells."""
    strange = table.truth == table.stranger
    limits = table[~strange].groupby("stranger")[distance].quantile(1 - rejected)
    beyond = table[distance] > table.stranger.map(limits)
    return beyond[strange].groupby(table.stranger).mean().mean()


def unknown_row(name: str, table: pd.DataFrame) -> Cells:
    strange, withheld = table.truth == table.stranger, table.label.isin(RESERVED_LABELS)
    caught = withheld[strange].groupby(table.stranger).mean()
    early = table.early_label.isin(RESERVED_LABELS)[strange].groupby(table.stranger).mean().mean()
    rejected = withheld[~strange].mean()
    rival = _caught_by(table, "k_means", rejected)
    least = 0.8 * (name in CLEAR_SETS)
    return {
        "a class left out of": name,
        "gets no class": judged(f"{caught.mean():.0%}", caught.mean() > max(rival, least)),
        "by k-means": f"{rival:.0%}",
        "worst class": f"{caught.min():.0%}",
        "first answer": f"{early:.0%}",
        "known smells withheld, at most 10%": judged(f"{rejected:.1%}", rejected <= MOST_REJECTED),
    }


def _hindsight_row(tables: dict[str, pd.DataFrame], job: str, distance: str, share: float) -> Cells:
    caught = {name: _caught_by(table, distance, share) for name, table in tables.items()}
    caught["mean"] = np.mean([*caught.values()])
    return {"caught, in hindsight": job} | {name: f"{part:.0%}" for name, part in caught.items()}


def design_rows(tables: dict[str, pd.DataFrame]) -> Iterator[Cells]:
    for design in DESIGNS:
        yield _hindsight_row(tables, design, design, MOST_REJECTED)
    yield _hindsight_row(tables, "k-means distance", "k_means", MOST_REJECTED)
    job = f"as it is, rejecting {FEW_REJECTED:.1%}"
    yield _hindsight_row(tables, job, "as it is", FEW_REJECTED)


def _with_a_fault_in_each(data: Labelled, sensor: str) -> Traces:
    """The kinds of fault take turns."""
    levels, column = data.traces.levels.copy(), data.traces.sensors.index(sensor)
    for turn, kind in enumerate(FAULTS):
        names = data.traces.names[turn :: len(FAULTS)]
        recordings = [
            r for r in with_fault(data.dataset, sensor, kind).recordings if r.name in names
        ]
        broken = traces_of(replace(data.dataset, recordings=recordings), data.traces.spec, [sensor])
        levels[turn :: len(FAULTS), column] = broken.levels[:, 0]
    return replace(data.traces, levels=levels)


def _right(table: pd.DataFrame) -> Floats:
    """Percent, by `label` and by `best`."""
    return 100 * table[["label", "best"]].eq(table.truth, axis=0).mean().to_numpy()


def _share_also_sound(sound: Traces, broken: Traces, sensor: str) -> float:
    """No check of one sensor in one cycle can name these without accusing a sound one."""
    seen, given = (each.of_sensors([sensor]).levels for each in (sound, broken))
    return float((given == seen[:, 0]).all(axis=2).any(axis=1).mean())


def dead_sensor_row(data: Labelled, models: list[Model]) -> Cells:
    def verdicts(traces: list[Traces]) -> pd.DataFrame:
        held = [each.take(fold[1]) for each, fold in zip(traces, data.folds(0), strict=True)]
        return pd.concat(map(_table, map(verdicts_of, models, held), held))

    used = {sensor for model in models for sensor in model.sensors}
    broken = {sensor: _with_a_fault_in_each(data, sensor) for sensor in used}
    sound, named, falls = verdicts([data.traces] * len(models)), [], []
    for dead in zip(*(model.sensors for model in models), strict=True):
        table = verdicts([broken[sensor] for sensor in dead])
        sensors = np.repeat(dead, [len(held) for _, held in data.folds(0)])
        named.append(
            np.mean([s in faults for s, faults in zip(sensors, table.faults, strict=True)])
        )
        falls.append(_right(sound) - _right(table))
    (label, best), false = np.max(falls, axis=0), sound.faults.astype(bool).mean()
    hidden = max(_share_also_sound(data.traces, broken[sensor], sensor) for sensor in used)
    return {
        "the worst sensor stuck, open or shorted": data.name,
        "named, at least 99%": judged(f"{min(named):.1%}", min(named) >= 0.99),
        "equal to a sound trace": f"{hidden:.0%}",
        "points lost by `label`, at most 10": judged(f"{label:.1f}", label <= 10),
        "by `best`": f"{best:.1f}",
        "sound recordings with a fault": f"{false:.1%}",
    }


def _each_broken_in_turn(data: Labelled, model: Model, held: Traces, kind: str) -> pd.DataFrame:
    recordings, parts = {recording.name: recording for recording in data.dataset.recordings}, []
    for turn, sensor in enumerate(model.sensors):
        sound = held.take(np.arange(turn, len(held), len(model.sensors))).of_sensors(model.sensors)
        these = replace(data.dataset, recordings=[recordings[name] for name in sound.names])
        traces = traces_of(with_fault(these, sensor, kind), data.traces.spec, model.sensors)
        table = _table(verdicts_of(model, traces), traces)
        errors = np.abs(traces.levels.astype(int) - sound.levels).max(axis=(1, 2))
        parts.append(table.assign(named=[sensor in f for f in table.faults], error=errors))
    return pd.concat(parts)


def shape_row(data: Labelled, models: list[Model]) -> Cells:
    """A sensor that freezes on a plateau leaves much the same trace, and does no harm."""
    sound = [data.traces.take(held) for _, held in data.folds(0)]
    tables = {
        kind: pd.concat(map(partial(_each_broken_in_turn, data, kind=kind), models, sound))
        for kind in SHAPE_FAULTS
    }
    whole = pd.concat(map(_table, map(verdicts_of, models, sound), sound))
    unchecked = pd.concat(map(_table, map(verdicts_of, map(_shapeless, models), sound), sound))
    false = sum(map(ne, whole.fault_kinds, unchecked.fault_kinds)) / len(whole)
    harmed = tables["frozen"][tables["frozen"].error >= ONE_PERCENT_LEVELS]

    def wrong(table: pd.DataFrame) -> float:
        return (table.label.ne(table.truth) & ~table.label.isin(RESERVED_LABELS)).mean()

    return {
        "a sensor named in": data.name,
        **{kind: f"{table.named.mean():.0%}" for kind, table in tables.items()},
        "frozen, and 1% out": f"{harmed.named.mean():.0%} of {len(harmed)}",
        "sound, at most 1%": judged(f"{false:.1%}", false <= 0.01),
        "wrong class at worst": f"{max(map(wrong, tables.values())):.0%}",
        "if sound": f"{wrong(whole):.0%}",
    }


def _shapeless(model: Model) -> Model:
    assert model.health
    limits = tuple(each.model_copy(update={"shape": None}) for each in model.health.limits)
    return model.replace(health=model.health.model_copy(update={"limits": limits}))


def _amounts(verdicts: list[Verdict]) -> Floats:
    return np.array([verdict.amounts["percent"] for verdict in verdicts], float)


def _beyond(job: str, fitted: Traces, held: Traces) -> Iterator[Cells]:
    verdicts = verdicts_of(fit(fitted), held)
    table = _table(verdicts, held)
    answers = table[["label", "early_label"]]
    wrong, early = (answers.ne(table.truth, axis=0) & ~answers.isin(RESERVED_LABELS)).mean()
    right, best = _right(table)
    yield {
        "beyond the trained strengths": job,
        "`label` right": f"{right:.0f}%",
        "wrong, at most 3%": judged(f"{wrong:.1%}", wrong <= 0.03),
        "first answer wrong": f"{early:.1%}",
        "`best` right": f"{best:.0f}%",
    }
    if "percent" in held.targets:
        far = (np.abs(_amounts(verdicts) - held.targets["percent"]) > 25).mean()
        bounds = [verdict.bounds.get("percent", {}) for verdict in verdicts]
        false = np.mean(
            [
                not bound.get("at_least", -np.inf) <= truth <= bound.get("at_most", np.inf)
                for bound, truth in zip(bounds, held.targets["percent"], strict=True)
            ]
        )
        yield {
            "amounts beyond them": job,
            "a bound": f"{table.bounds.astype(bool).mean():.0%}",
            "a false one": f"{false:.0%}",
            "over 25 points out": f"{far:.0%}",
        }


def strength_rows(data: Labelled) -> Iterator[Cells]:
    """Only the condiments' strengths are known. In the other sets each class is ranked by size."""
    traces = data.traces
    sizes = np.abs(responses_of(traces)[:, :, 1:] - float(ZERO)).mean(axis=(1, 2))
    percent = traces.targets.get("percent", 100 * pd.Series(sizes).groupby(data.y).rank(pct=True))
    for words, fitted, held in (
        ("weakest 60% to strongest 20%", percent <= 60, percent > 80),
        ("strongest 60% to weakest 20%", percent > 40, percent <= 20),
    ):
        job = f"{data.name}, {words}"
        yield from _beyond(job, traces.take(np.array(fitted)), traces.take(np.array(held)))


def dilution_row(data: Labelled, models: list[Model]) -> Cells:
    traces, truth = data.traces, data.traces.targets["percent"]
    ours, theirs = np.full(len(truth), np.nan), np.zeros(len(truth))
    maxima = responses_of(traces)[:, :, 0]
    for (fitted, held), model in zip(data.folds(0), models, strict=True):
        ours[held] = _amounts(verdicts_of(model, traces.take(held)))
        forest = RandomForestRegressor(random_state=0).fit(maxima[fitted], truth[fitted])
        theirs[held] = forest.predict(maxima[held])
    given = np.isfinite(ours)
    error, rival = (np.abs(guess - truth)[given].mean() for guess in (ours, theirs))
    return {
        "dilution of": data.name,
        "given for": f"{given.mean():.0%}",
        "mean error, points": judged(f"{error:.1f}", error < rival),
        "scikit-learn's forest on MAX of all sensors": f"{rival:.1f}",
    }


def mixture_row(name: str, smells: Sequence[str]) -> Cells:
    model = fit(simulate_exhaust(smells=smells))
    blends = simulate_exhaust(smells=smells, repeats=1, mixtures=100, days=1, first_day=5, seed=1)
    errors = [
        max(abs(verdict.mixture.get(smell, 0) - recording.targets[smell]) for smell in smells)
        for verdict, recording in zip(predict(model, blends), blends.recordings, strict=True)
        if verdict.mixture
    ]
    strangers = simulate_exhaust(smells=sorted(set(SMELLS) - {*smells, *ENGINE_STATES}), repeats=5)
    mistaken = np.mean([bool(verdict.mixture) for verdict in predict(model, strangers)])
    return {
        "simulated blends of two of": name,
        "resolved": f"{len(errors)} of 100",
        "shares out by, median points": f"{100 * np.median(errors):.0f}" if errors else "",
        "other smells that pass for one": f"{mistaken:.0%}",
    }


def measure(options: Options) -> Iterator[Cells]:
    sets, tables = list(labelled_sets(options.data)), {}
    for data in sets:
        tables[data.name] = _left_out(data)
        yield unknown_row(data.name, tables[data.name])
    yield from design_rows(tables)
    for data in sets:
        jobs = (delayed(fit)(data.traces.take(fitted)) for fitted, _ in data.folds(0))
        models = Parallel(n_jobs=-1)(jobs)
        yield dead_sensor_row(data, models)
        yield shape_row(data, models)
        if "percent" in data.traces.targets:
            yield dilution_row(data, models)
    for data in sets:
        if data.name in GRADED_SETS:
            yield from strength_rows(data)
    yield mixture_row("ammonia, LPG and solvent", ("ammonia", "lpg", "solvent"))
    yield mixture_row("five engine states", ENGINE_STATES)


if __name__ == "__main__":
    run_alone(measure)

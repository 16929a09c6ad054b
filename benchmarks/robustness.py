"""Unknown smells, dead sensors, amounts and mixtures: the integer model, with default options."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import ne

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestRegressor
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import Options, Row, run_alone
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


def unknown_row(name: str, table: pd.DataFrame) -> Row:
    strange, withheld = table.truth == table.stranger, table.label.isin(RESERVED_LABELS)
    caught = withheld[strange].groupby(table.stranger).mean()
    early = table.early_label.isin(RESERVED_LABELS)[strange].groupby(table.stranger).mean().mean()
    rejected = withheld[~strange].mean()
    rival = _caught_by(table, "k_means", rejected)
    least = 0.8 * (name in CLEAR_SETS)
    return Row(
        f"a class left out gets no class, {name}",
        f"{caught.mean():.0%} (worst class {caught.min():.0%}; first answer {early:.0%}), "
        f"with {rejected:.1%} of known smells",
        f"k-means distance: {rival:.0%}, with as many",
        target="80%, " * bool(least) + f"above k-means, with at most {MOST_REJECTED:.0%}",
        met=bool(caught.mean() > max(rival, least) and rejected <= MOST_REJECTED),
    )


def _hindsight_row(tables: dict[str, pd.DataFrame], job: str, distance: str, share: float) -> Row:
    caught = [_caught_by(table, distance, share) for table in tables.values()]
    each = ", ".join(f"{name} {part:.0%}" for name, part in zip(tables, caught, strict=True))
    job = f"strangers caught with a limit set in hindsight: {job}"
    return Row(job, each, result=f"mean {np.mean(caught):.1%}")


def design_rows(tables: dict[str, pd.DataFrame]) -> Iterator[Row]:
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


def dead_sensor_row(data: Labelled, models: list[Model]) -> Row:
    def judged(traces: list[Traces]) -> pd.DataFrame:
        held = [each.take(fold[1]) for each, fold in zip(traces, data.folds(0), strict=True)]
        return pd.concat(map(_table, map(verdicts_of, models, held), held))

    used = {sensor for model in models for sensor in model.sensors}
    broken = {sensor: _with_a_fault_in_each(data, sensor) for sensor in used}
    sound, named, falls = judged([data.traces] * len(models)), [], []
    for dead in zip(*(model.sensors for model in models), strict=True):
        table = judged([broken[sensor] for sensor in dead])
        sensors = np.repeat(dead, [len(held) for _, held in data.folds(0)])
        named.append(
            np.mean([s in faults for s, faults in zip(sensors, table.faults, strict=True)])
        )
        falls.append(_right(sound) - _right(table))
    (label, best), false = np.max(falls, axis=0), sound.faults.astype(bool).mean()
    hidden = max(_share_also_sound(data.traces, broken[sensor], sensor) for sensor in used)
    return Row(
        f"one of {len(named)} sensors stuck, open or shorted, {data.name} (the worst sensor)",
        f"named {min(named):.1%}; `label` loses {label:.1f} points of {_right(sound)[0]:.1f}, and "
        f"`best` {best:.1f}; {false:.1%} of sound recordings show a fault",
        result=f"{hidden:.0%} of its broken traces are also those of a sound recording",
        target="99%; 10 points",
        met=bool(min(named) >= 0.99 and label <= 10),
    )


def shape_row(data: Labelled, models: list[Model]) -> Row:
    """Each of a model's sensors takes its turn."""
    spec, tables = data.traces.spec, {}
    sound = [data.traces.take(held) for _, held in data.folds(0)]
    recordings = {recording.name: recording for recording in data.dataset.recordings}
    for kind in SHAPE_FAULTS:
        parts = []
        for model, held in zip(models, sound, strict=True):
            for turn, sensor in enumerate(model.sensors):
                these = [recordings[name] for name in held.names[turn :: len(model.sensors)]]
                broken = with_fault(replace(data.dataset, recordings=these), sensor, kind)
                traces = traces_of(broken, spec, model.sensors)
                table = _table(verdicts_of(model, traces), traces)
                parts.append(table.assign(named=[sensor in faults for faults in table.faults]))
        tables[kind] = pd.concat(parts)
    whole = pd.concat(map(_table, map(verdicts_of, models, sound), sound))
    unchecked = pd.concat(map(_table, map(verdicts_of, map(_shapeless, models), sound), sound))
    false = sum(map(ne, whole.fault_kinds, unchecked.fault_kinds))

    def wrong(table: pd.DataFrame) -> str:
        return f"{(table.label.ne(table.truth) & ~table.label.isin(RESERVED_LABELS)).mean():.0%}"

    return Row(
        f"one sensor {', '.join(SHAPE_FAULTS)}, {data.name}",
        f"named {', '.join(f'{table.named.mean():.0%}' for table in tables.values())}; "
        f"{false} of {len(whole)} sound recordings are accused",
        result=f"wrong class: {', '.join(map(wrong, tables.values()))}; {wrong(whole)} if sound",
        target="at most 1% accused",
        met=false <= 0.01 * len(whole),
    )


def _shapeless(model: Model) -> Model:
    assert model.health
    limits = tuple(each.model_copy(update={"shape": None}) for each in model.health.limits)
    return model.replace(health=model.health.model_copy(update={"limits": limits}))


def _amounts(verdicts: list[Verdict]) -> Floats:
    return np.array([verdict.amounts["percent"] for verdict in verdicts], float)


def strength_row(job: str, fitted: Traces, held: Traces) -> Row:
    verdicts = verdicts_of(fit(fitted), held)
    table = _table(verdicts, held)
    answers = table[["label", "early_label"]]
    wrong, early = (answers.ne(table.truth, axis=0) & ~answers.isin(RESERVED_LABELS)).mean()
    right, best = _right(table)
    text = f"`label` right {right:.0f}%, wrong {wrong:.1%} (first answer {early:.1%})"
    text += f"; `best` right {best:.0f}%"
    if "percent" in held.targets:
        far = (np.abs(_amounts(verdicts) - held.targets["percent"]) > 25).mean()
        bounds = [verdict.bounds.get("percent", {}) for verdict in verdicts]
        false = np.mean(
            [
                not bound.get("at_least", -np.inf) <= truth <= bound.get("at_most", np.inf)
                for bound, truth in zip(bounds, held.targets["percent"], strict=True)
            ]
        )
        text += f"; {table.bounds.astype(bool).mean():.0%} get a bound, {false:.0%} a false one, "
        text += f"and {far:.0%} an amount over 25 points out"
    return Row(job, text, target="at most 3% wrong", met=bool(wrong <= 0.03))


def strength_rows(data: Labelled) -> Iterator[Row]:
    """Only the condiments' strengths are known. In the other sets each class is ranked by size."""
    traces = data.traces
    sizes = np.abs(responses_of(traces)[:, :, 1:] - float(ZERO)).mean(axis=(1, 2))
    percent = traces.targets.get("percent", 100 * pd.Series(sizes).groupby(data.y).rank(pct=True))
    for words, fitted, held in (
        ("weakest 60%, tested on the strongest 20%", percent <= 60, percent > 80),
        ("strongest 60%, tested on the weakest 20%", percent > 40, percent <= 20),
    ):
        job = f"{data.name}, trained on the {words}"
        yield strength_row(job, traces.take(np.array(fitted)), traces.take(np.array(held)))


def dilution_row(data: Labelled, models: list[Model]) -> Row:
    traces, truth = data.traces, data.traces.targets["percent"]
    ours, theirs = np.full(len(truth), np.nan), np.zeros(len(truth))
    maxima = responses_of(traces)[:, :, 0]
    for (fitted, held), model in zip(data.folds(0), models, strict=True):
        ours[held] = _amounts(verdicts_of(model, traces.take(held)))
        forest = RandomForestRegressor(random_state=0).fit(maxima[fitted], truth[fitted])
        theirs[held] = forest.predict(maxima[held])
    given = np.isfinite(ours)
    error, rival = (np.abs(guess - truth)[given].mean() for guess in (ours, theirs))
    return Row(
        "dilution of a condiment, mean absolute error",
        f"{error:.1f} points, on the {given.mean():.0%} of recordings that get an amount",
        f"scikit-learn's forest on MAX of all 8 sensors: {rival:.1f} points on the same",
        f"{rival / error:.1f} times smaller",
        "smaller",
        bool(error < rival),
    )


def mixture_row(smells: Sequence[str]) -> Row:
    model = fit(simulate_exhaust(smells=smells))
    blends = simulate_exhaust(smells=smells, repeats=1, mixtures=100, days=1, first_day=5, seed=1)
    errors = [
        max(abs(verdict.mixture.get(smell, 0) - recording.targets[smell]) for smell in smells)
        for verdict, recording in zip(predict(model, blends), blends.recordings, strict=True)
        if verdict.mixture
    ]
    strangers = simulate_exhaust(smells=sorted(set(SMELLS) - {*smells, *ENGINE_STATES}), repeats=5)
    mistaken = np.mean([bool(verdict.mixture) for verdict in predict(model, strangers)])
    error = f", with shares a median {100 * np.median(errors):.0f} points out" if errors else ""
    job = f"100 simulated blends of two of {', '.join(smells)}, trained on pure smells"
    return Row(
        job, f"{len(errors)} resolved{error}; {mistaken:.0%} of other smells pass for a blend"
    )


def measure(options: Options) -> Iterator[Row]:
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
    yield mixture_row(("ammonia", "lpg", "solvent"))
    yield mixture_row(ENGINE_STATES)


if __name__ == "__main__":
    run_alone(measure)

"""A few reference exposures: on real data, drifted or not, and on a second simulated unit."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import nidor
from benchmarks.harness import Cells, Options, judged, run_alone
from benchmarks.labelled import labelled_sets
from nidor.core.errors import NidorError
from nidor.data.recording import Dataset
from nidor.signal.traces import Traces
from nidor.signal.verdicts import Verdict, predict, verdicts_of
from nidor.simulation.exhaust import simulate_exhaust
from nidor.training.robustness.calibration import calibrate
from nidor.training.train import fit
from nidor_codegen.model import Model

DRAWS = 10  # Of which exposures serve as references.
REFERENCES_PER_GAS = 3
PLACES = {"twin": "board", "drinks": "place"}  # What a group is. Drinks trains a steady model.
OTHER_UNITS = (1, 2, 3, 4, 5)


def drift_rows(options: Options) -> Iterator[Cells]:
    """The set holds features and no readings, so `Calibrator` applies the board's correction."""
    table = pd.read_csv(options.data / "drift.csv.gz")
    X, y = table.filter(like=":"), table["label"]
    early = table.index[table["batch"] <= 2]
    calibrator = nidor.Calibrator().fit(X.loc[early], y[early])
    ours = nidor.TableClassifier(random_state=0).fit(X.loc[early], y[early])
    plain = RandomForestClassifier(random_state=0, n_jobs=-1).fit(X.loc[early], y[early])
    errors: Counter[str] = Counter()
    for draw in range(DRAWS):
        for _, batch in table.drop(early).groupby("batch"):
            known = batch.groupby("label").sample(REFERENCES_PER_GAS, random_state=draw).index
            rest, both = batch.index.difference(known), early.union(known)
            retrained = RandomForestClassifier(random_state=0, n_jobs=-1).fit(X.loc[both], y[both])
            corrected = calibrator.calibrate(X.loc[known], y[known]).transform(X.loc[rest])
            guesses = {
                "calibrated": ours.predict(corrected),
                "uncalibrated": ours.predict(X.loc[rest]),
                "plain": plain.predict(X.loc[rest]),
                "retrained": retrained.predict(X.loc[rest]),
            }
            errors.update({name: int((guess != y[rest]).sum()) for name, guess in guesses.items()})
    mean = {name: count / DRAWS for name, count in errors.items()}
    halved = mean["calibrated"] <= mean["retrained"] / 2
    for name, before, after in (
        ("nidor, at most half the forest's", "uncalibrated", "calibrated"),
        ("a forest, retrained with them", "plain", "retrained"),
    ):
        yield {
            "errors on drift batches 3 to 5, from 1 and 2": name,
            "without references": f"{mean[before]:.0f}",
            "with": judged(f"{mean[after]:.0f}", halved or after == "retrained"),
        }


def _before_and_after(name: str, fitted: str, wrong: list[np.ndarray]) -> Cells:
    """Each of `wrong` is cycles x (uncalibrated, calibrated)."""
    before, after = 100 * np.concatenate(wrong).mean(axis=0)
    return {
        "errors on the rest of": name,
        "trained on": fitted,
        "uncalibrated": f"{before:.1f}%",
        "calibrated, at most 1 point more": judged(f"{after:.1f}%", after <= before + 1),
    }


def other_batch_rows(options: Options) -> Iterator[Cells]:
    table = pd.read_csv(options.data / "drift.csv.gz")
    X, y = table.filter(like=":"), table["label"]
    parts = {f"batch {number}": table["batch"] == number for number in (1, 2, 3)}
    parts["batches 4 and 5"] = table["batch"] > 3
    parts["a random half"] = np.random.default_rng(0).random(len(table)) < 0.5
    for name, fitted in parts.items():
        calibrator = nidor.Calibrator().fit(X[fitted], y[fitted])
        ours, wrong = nidor.TableClassifier(random_state=0).fit(X[fitted], y[fitted]), []
        for _, batch in table[~fitted & y.isin(ours.classes_)].groupby("batch"):
            for draw in range(DRAWS):
                known = (
                    batch.sample(frac=1, random_state=draw)
                    .groupby("label")
                    .head(REFERENCES_PER_GAS)
                    .index
                )
                rest = X.loc[batch.index.difference(known)]
                corrected = calibrator.calibrate(X.loc[known], y[known]).transform(rest)
                wrong.append(
                    np.column_stack(
                        [ours.predict(each) != y[rest.index] for each in (rest, corrected)]
                    )
                )
        yield _before_and_after("drift", name, wrong)


def _wrong_on(model: Model, held: Traces) -> Iterator[np.ndarray]:
    """By the firmware's code, with two references a class."""
    before = np.array([verdict.best for verdict in verdicts_of(model, held)])
    for draw in range(DRAWS):
        labels = pd.Series(held.labels).sample(frac=1, random_state=draw)
        known = labels.groupby(labels).cumcount().sort_index().to_numpy() < 2
        rest, after = held.take(~known), before[~known]
        with suppress(NidorError):  # A unit whose references are refused goes on as it was.
            line = calibrate(model, held.take(known)).board_line()
            after = np.array([verdict.best for verdict in verdicts_of(model, rest, line)])
        yield np.column_stack([before[~known], after]) != rest.labels[:, None]


def recording_rows(options: Options) -> Iterator[Cells]:
    for data in labelled_sets(options.data):
        traces = data.traces
        if data.name in PLACES:
            fitted = f"one {PLACES[data.name]}"
            parts = [traces.groups == group for group in np.unique(traces.groups)]
        elif not traces.spec.steady:
            fitted = "a random half"
            half = np.random.default_rng(0).random(len(traces)) < 0.5
            parts = [half, ~half]
        else:
            continue
        models = [fit(traces.take(part)) for part in parts]
        pairs = permutations(range(len(parts)), 2)
        wrong = [each for a, b in pairs for each in _wrong_on(models[a], traces.take(parts[b]))]
        yield _before_and_after(data.name, fitted, wrong)


def _percent_right(verdicts: list[Verdict], dataset: Dataset) -> np.ndarray:
    """By the top class, and by the label, for which unknown counts as wrong."""
    pairs = zip(verdicts, dataset.recordings, strict=True)
    return 100 * np.mean([(v.best == r.label, v.label == r.label) for v, r in pairs], axis=0)


def second_unit_rows() -> Iterator[Cells]:
    model = fit(simulate_exhaust())
    later = {"repeats": 30, "days": 3, "first_day": 6, "seed": 2}
    own = simulate_exhaust(**later)
    first = _percent_right(predict(model, own), own)
    before, after = [], []
    for unit in OTHER_UNITS:
        references = simulate_exhaust(repeats=2, days=1, first_day=5, unit=unit, seed=1)
        calibration, dataset = calibrate(model, references), simulate_exhaust(unit=unit, **later)
        before.append(_percent_right(predict(model, dataset), dataset))
        after.append(_percent_right(predict(model, dataset, calibration.board_line()), dataset))
    worst = np.min(after, axis=0)
    for name, right, met in (
        ("the one that was trained", first, (True, True)),
        (f"{len(OTHER_UNITS)} others", np.mean(before, axis=0), (True, True)),
        ("after ten references each", np.mean(after, axis=0), (True, True)),
        ("the worst, within 3 points", worst, first - worst <= 3),
    ):
        best, label = map(judged, (f"{percent:.1f}%" for percent in right), met)
        yield {"simulated units": name, "`best` right": best, "`label` right": label}


def measure(options: Options) -> Iterator[Cells]:
    yield from second_unit_rows()
    yield from drift_rows(options)
    yield from other_batch_rows(options)
    yield from recording_rows(options)


if __name__ == "__main__":
    run_alone(measure)

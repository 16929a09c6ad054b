"""A few reference exposures: on real data, drifted or not, and on a second simulated unit."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import nidor
from benchmarks.harness import Options, Row, run_alone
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


def drift_row(options: Options) -> Row:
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
    return Row(
        f"errors on drift batches 3 to 5, trained on 1 and 2 (mean of {DRAWS} draws of references)",
        f"{mean['calibrated']:.0f} ({mean['uncalibrated']:.0f} uncalibrated)",
        f"a forest retrained with the same references: {mean['retrained']:.0f} "
        f"({mean['plain']:.0f} without them)",
        f"{mean['retrained'] / mean['calibrated']:.1f} times fewer",
        "2 times fewer",
        mean["calibrated"] <= mean["retrained"] / 2,
    )


def _before_and_after(job: str, wrong: list[np.ndarray]) -> Row:
    """Each of `wrong` is cycles x (uncalibrated, calibrated)."""
    before, after = 100 * np.concatenate(wrong).mean(axis=0)
    return Row(
        job,
        f"{after:.1f}%",
        f"uncalibrated: {before:.1f}%",
        f"{after - before:+.1f} points",
        "at most 1 point more",
        bool(after <= before + 1),
    )


def other_batch_rows(options: Options) -> Iterator[Row]:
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
        yield _before_and_after(f"errors on the rest of the drift set, trained on {name}", wrong)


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


def recording_rows(options: Options) -> Iterator[Row]:
    for data in labelled_sets(options.data):
        traces = data.traces
        if data.name in PLACES:
            job = f"errors on {data.name}, trained on one {PLACES[data.name]} and tested on another"
            parts = [traces.groups == group for group in np.unique(traces.groups)]
        elif not traces.spec.steady:
            job = f"errors on a random half of {data.name}, trained on the other"
            half = np.random.default_rng(0).random(len(traces)) < 0.5
            parts = [half, ~half]
        else:
            continue
        models = [fit(traces.take(part)) for part in parts]
        pairs = permutations(range(len(parts)), 2)
        wrong = [each for a, b in pairs for each in _wrong_on(models[a], traces.take(parts[b]))]
        yield _before_and_after(job, wrong)


def _percent_right(verdicts: list[Verdict], dataset: Dataset) -> np.ndarray:
    """By the top class, and by the label, for which unknown counts as wrong."""
    pairs = zip(verdicts, dataset.recordings, strict=True)
    return 100 * np.mean([(v.best == r.label, v.label == r.label) for v, r in pairs], axis=0)


def second_unit_row() -> Row:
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
    mean, worst = np.mean(after, axis=0), np.min(after, axis=0)
    return Row(
        f"{len(OTHER_UNITS)} other simulated units, after ten references each",
        f"`best` right {mean[0]:.1f}% (worst unit {worst[0]:.1f}%); "
        f"`label` right {mean[1]:.1f}% ({worst[1]:.1f}%); "
        f"uncalibrated {np.mean(before, axis=0)[0]:.1f}% and {np.mean(before, axis=0)[1]:.1f}%",
        f"the first unit: {first[0]:.1f}% and {first[1]:.1f}%",
        f"{(first - worst).max():.1f} points below at worst",
        "within 3 points",
        bool((first - worst).max() <= 3),
    )


def measure(options: Options) -> Iterator[Row]:
    yield second_unit_row()
    yield drift_row(options)
    yield from other_batch_rows(options)
    yield from recording_rows(options)


if __name__ == "__main__":
    run_alone(measure)

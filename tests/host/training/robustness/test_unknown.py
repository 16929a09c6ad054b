from dataclasses import replace

import numpy as np
import pytest

from nidor.data.dataset import load_dataset
from nidor.signal.verdicts import predict, warnings_for
from nidor.training.recipe import Recipe
from nidor.training.robustness.novelty import REJECTED, _tolerance_limit
from nidor.training.train import fit
from tests.support.arduino import arduino
from tests.support.trained import exhaust_model, short_exhaust


def labels(dataset, field="label"):
    return np.array([getattr(verdict, field) for verdict in predict(exhaust_model(), dataset)])


def test_known_smells_on_another_day_keep_their_names():
    later = short_exhaust(repeats=10, days=2, first_day=4, seed=1)
    assert (labels(later) == [recording.label for recording in later.recordings]).mean() >= 0.8


def test_a_limit_from_eight_distances_seldom_turns_away_more_than_its_share():
    random = np.random.default_rng(0)
    limits = [_tolerance_limit(random.lognormal(1, 0.5, 8), REJECTED) for _ in range(2000)]
    true_limit = np.quantile(random.lognormal(1, 0.5, 200_000), 1 - REJECTED)
    assert np.mean(limits > true_limit) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("smell", ["alcohol", "lpg", "ammonia", "solvent", "clean-air"])
def test_a_smell_absent_from_training_is_never_given_a_class(smell):
    dataset = short_exhaust(smells=[smell], repeats=8, days=1, seed=1)
    assert set(labels(dataset)) == {"unknown"}
    assert set(labels(dataset, "early_label")) == {"unknown"}


def test_clean_air_shows_no_fault_and_no_mixture_and_is_not_drift():
    verdicts = predict(exhaust_model(), short_exhaust(smells=["clean-air"], repeats=60, days=1))
    assert not any(v.faults or v.mixture or v.drift for v in verdicts)


def test_a_lasting_shift_calls_for_recalibration_but_a_few_strangers_do_not():
    model = exhaust_model()
    usual = short_exhaust(repeats=12, days=1, first_day=2, seed=1)
    strangers = short_exhaust(smells=["alcohol"], repeats=5, days=1)
    mostly_usual = replace(usual, recordings=[*usual.recordings, *strangers.recordings])
    assert warnings_for(model, mostly_usual, predict(model, mostly_usual)) == []
    other_unit = short_exhaust(repeats=12, days=1, unit=1)
    assert "nidor calibrate" in warnings_for(model, other_unit, predict(model, other_unit))[0]


def test_amounts_are_estimated_for_known_smells_only():
    dataset = short_exhaust(smells=["gasoline", "diesel-29Nm", "lpg"], repeats=5, days=1, seed=2)
    for verdict, truth in zip(predict(exhaust_model(), dataset), dataset.recordings, strict=True):
        expected = pytest.approx(truth.targets["co_ppm"], rel=0.25)
        assert verdict.amounts["co_ppm"] == (None if verdict.label == "unknown" else expected)


def test_a_blend_is_resolved_into_smells_that_were_trained_alone():
    smells = ["solvent", "ammonia", "lpg"]
    model = fit(short_exhaust(smells=smells), Recipe(keep=6))
    blends = short_exhaust(smells=smells, repeats=1, mixtures=20, days=1, seed=3)
    errors = [
        max(abs(verdict.mixture.get(smell, 0) - recording.targets[smell]) for smell in smells)
        for verdict, recording in zip(predict(model, blends), blends.recordings, strict=True)
        if verdict.mixture
    ]
    assert len(errors) >= 10
    assert np.median(errors) < 0.15


@pytest.mark.parametrize("smells", ["abcd", "a"])
def test_a_class_of_clean_air_is_named_and_does_not_let_strangers_in(smells):
    model = fit(arduino([*smells, "air"], 20), Recipe(keep=6))
    air, known, strange = (predict(model, arduino(s, 15, seed=1)) for s in (["air"], "a", "efg"))
    assert np.mean([v.label == "air" and not v.faults for v in air]) >= 0.9
    assert np.mean([v.label == "a" for v in known]) >= 0.8
    # One stranger leaves a sensor unmoved, and may pass for a class with that sensor dead.
    assert np.mean([v.label == "unknown" for v in strange if not v.faults]) >= 0.9


@pytest.mark.parametrize("repeats", [2, 3, 15])  # With 15, there are as many cycles as inputs.
def test_a_few_recordings_are_enough_to_know_a_stranger(repeats):
    model = fit(arduino("abcd", repeats), Recipe(keep=6))
    known, strange = (predict(model, arduino(smells, 6, seed=1)) for smells in ("abcd", "efg"))
    assert np.mean([verdict.novelty <= 1 for verdict in known]) >= 0.6
    assert np.mean([verdict.novelty > 1 for verdict in strange]) >= 0.9


def test_a_weak_smell_beside_a_strong_one_is_not_taken_for_clean_air(shared_data):
    condiments = load_dataset(shared_data / "condiments.csv.gz", "volts")
    two = replace(condiments, recordings=[r for r in condiments.recordings if r.label != "soy"])
    assert fit(two, Recipe(keep=6)).novelty.gates[-1].faintest > 0

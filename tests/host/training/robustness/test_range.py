"""Smells and amounts beyond the strengths that were trained."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from nidor.data.dataset import load_dataset
from nidor.signal.responses import responses_of
from nidor.signal.verdicts import verdicts_of
from nidor.training.preparation import lab_traces
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_fw.responses import ZERO
from tests.support.made_up import made_up

# Each sensor follows its own power law, so a smell's pattern changes with its strength.
SIZES = {"a": [900, 300, 500, 200], "b": [300, 800, 400, 600], "between": [800, 380, 480, 260]}
POWERS = np.array([0.3, 0.9, 0.5, 0.7])


def smells(labels, ppm):
    labels, ppm = np.tile(labels, len(ppm)), np.repeat(ppm, len(labels)).astype(float)
    sizes = np.array([SIZES[label] for label in labels]) * (ppm[:, None] / 10) ** POWERS
    traces = made_up(sizes, labels, np.arange(len(labels)) // 2 % 4, noise=3)
    return replace(traces, targets={"ppm": ppm})


@cache
def model():
    return fit(smells(["a", "b"], np.geomspace(10, 60, 40)))


def test_a_smell_is_known_at_every_strength_and_one_close_beside_it_at_none():
    ppm = np.geomspace(12, 50, 10)
    known = verdicts_of(model(), smells(["a"], ppm))
    assert [v.label for v in known] == ["a"] * 10
    assert [v.amounts["ppm"] for v in known] == pytest.approx(ppm, rel=0.05)
    assert not any(v.bounds for v in known)
    strange = verdicts_of(model(), smells(["between"], ppm))
    assert {v.label for v in strange} == {v.early_label for v in strange} == {"unknown"}


@pytest.mark.parametrize(("ppm", "side", "bound"), [(72, "at_least", 60), (8, "at_most", 10)])
def test_an_amount_out_of_range_is_a_bound_and_no_number(ppm, side, bound):
    for verdict in verdicts_of(model(), smells(["a", "b"], [ppm])):
        assert verdict.amounts == {"ppm": None}
        assert verdict.bounds == {"ppm": {side: pytest.approx(bound, rel=0.05)}}


def test_pruning_keeps_the_sensor_that_only_an_amount_needs():
    random, y = np.random.default_rng(0), np.arange(60) % 2
    ppm = random.uniform(1, 9, 60)
    sizes = np.c_[500 + np.outer(y, [300, 200, 100]) + random.normal(0, 30, (60, 3)), 100 * ppm]
    traces = made_up(sizes, y, np.arange(60) // 2 % 4)
    assert "S3" not in fit(traces, Recipe(keep=2)).sensors
    assert "S3" in fit(replace(traces, targets={"ppm": ppm}), Recipe(keep=2)).sensors


def test_a_weakened_gas_is_not_taken_for_one_that_is_itself_weak(shared_data):
    twin = lab_traces(load_dataset(shared_data / "twin.csv.gz", "ohms"))[0]
    sizes = np.abs(responses_of(twin) - float(ZERO)).mean(axis=(1, 2))
    ranks = pd.Series(sizes).groupby(twin.labels).rank(pct=True).to_numpy()
    weak = twin.take((ranks <= 0.2) & (twin.labels == "ethylene"))
    verdicts = verdicts_of(fit(twin.take(ranks > 0.4)), weak)
    assert "CO" in {v.best for v in verdicts}
    assert (
        {v.label for v in verdicts} == {v.early_label for v in verdicts} == {"ethylene", "unknown"}
    )


def test_neat_vinegar_gets_no_small_amount_from_a_model_of_dilutions(shared_data):
    traces = lab_traces(load_dataset(shared_data / "condiments.csv.gz", "volts"))[0]
    percent = traces.targets["percent"]
    neat = traces.take((percent == 100) & (traces.labels == "vinegar"))
    for verdict in verdicts_of(fit(traces.take(percent <= 60)), neat):
        assert verdict.amounts == {"percent": None}
        assert "at_most" not in verdict.bounds.get("percent", {})

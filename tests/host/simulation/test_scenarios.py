import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

from nidor.core.errors import NidorError
from nidor.data.dataset import load_dataset
from nidor.simulation.scenarios.catalogue import DIFFICULTIES, SCENARIOS
from nidor.simulation.scenarios.contenders import (
    Answers,
    Estimators,
    Nidor,
    load_estimator,
    steady_responses,
    true_amounts,
    true_labels,
)
from nidor.simulation.scenarios.polymer import Noise, PolymerArray
from nidor.simulation.scenarios.runs import Setup, simulate_scenario
from nidor.simulation.scenarios.scoring import score, score_scenarios
from nidor.training.design import Design
from nidor.training.recipe import Recipe

SMALL = Setup(sensors=32, repeats=5)
QUIET = Noise(0, 0, 0)


def steady(percent, sensors=170, noise=QUIET, age=0):
    array = PolymerArray(sensors, noise, seed=0)
    array.age(age)
    air = array.breathe(np.zeros(3)).mean(axis=0)
    array.breathe(np.array(percent))
    return np.log(array.breathe(np.array(percent)).mean(axis=0) / air)


def test_the_papers_table():
    def classes(name, part):
        trials = map(SCENARIOS[name].conditions, DIFFICULTIES)
        return [" ".join(sorted(gas.label for gas in getattr(trial, part))) for trial in trials]

    pairs = ["A C", "A17C83 A83C17", "A33C67 A67C33", "A40C60 A60C40", "A45C55 A55C45"]
    assert classes("classification", "training") == classes("classification", "validation") == pairs
    assert classes("segmentation", "training") == ["A C"] * 5
    assert classes("segmentation", "validation") == [
        "A50C50",
        "A45C55",
        "A60C40",
        "A67C33",
        "A83C17",
    ]
    assert classes("sensor-damage", "validation") == ["A33C67 A67C33"] * 5


def test_analytes_saturate_and_compete_for_sites():
    half_a, half_c = steady([50, 0, 0]), steady([0, 0, 50])
    assert np.median(steady([100, 0, 0]) / half_a) < 1.6
    assert np.median(steady([50, 0, 50]) / (half_a + half_c)) < 0.8
    assert half_a.mean() > half_c.mean()


def test_sensors_resemble_their_prototype_whatever_the_arrays_size():
    responses = np.log(steady([50, 0, 0]))
    by_prototype = responses.reshape(10, 17)
    assert by_prototype.std(axis=0).mean() < 0.6 * responses.std()
    assert np.log(steady([50, 0, 0], sensors=20)) == pytest.approx(responses[:20], abs=0.05)


def test_sensor_noise_is_each_sensors_own_and_drift_is_shared():
    def leading_share(noise):
        array, logs = PolymerArray(40, noise, seed=0), []
        for _ in range(40):
            array.age(2000)
            air, _, gas = (array.breathe(np.array([a, 0, 0])) for a in (0, 80, 80))
            logs.append(np.log(np.log(gas.mean(axis=0) / air[-1])))
            for _ in range(4):
                array.breathe(np.zeros(3))
        strengths = np.linalg.svd(np.diff(logs, axis=0), compute_uv=False) ** 2
        return strengths[:3].sum() / strengths.sum()

    assert leading_share(Noise(0, 0.1, 0)) < 0.5
    assert leading_share(Noise(0, 0, 0.03)) > 0.9


def test_concentration_noise_scatters_whole_pulses():
    def scatter(level):
        run = simulate_scenario("classification", 1, Setup(17, 10, Noise(level, 0, 0)))
        return steady_responses(run.training)[true_labels(run.training) == "A"].mean(axis=1).std()

    assert scatter(1) > 2 * scatter(0)


def test_damage_and_replacement_touch_their_share_and_leave_training_alone():
    sound, damaged = (simulate_scenario(n, 3, SMALL) for n in ("classification", "sensor-damage"))
    assert np.array_equal(steady_responses(sound.training), steady_responses(damaged.training))
    assert np.sum(np.abs(steady_responses(damaged.validation).mean(axis=0)) < 0.001) == 6

    swapped = simulate_scenario("replacement-2", 2, SMALL)
    rests = [run.validation.recordings[-1].values[50] for run in (sound, swapped)]
    assert 8 <= np.sum(np.abs(np.log(rests[0] / rests[1])) > 0.05) <= 13
    assert len(swapped.interim.recordings) == 6


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_truth_scores_one(name):
    run = simulate_scenario(name, 5, Setup(sensors=2, repeats=2))
    labels = true_labels(run.validation)
    truth = Answers(labels, np.char.count(labels, "B") > 0, true_amounts(run.validation))
    assert score(SCENARIOS[name].task, truth, run) == pytest.approx(1)


def test_guessing_scores_a_half_at_most():
    guesser = Estimators(DummyClassifier(), DummyRegressor(strategy="constant", constant=[0, 0, 0]))
    names = ["drift-2", "event-detection", "novelty", "segmentation", "quantification"]
    scores = score_scenarios({"guess": guesser}, names[:1], SMALL)
    assert list(scores["guess"]) == [0.5] * 5
    for name in names[1:]:
        run, task = simulate_scenario(name, 1, SMALL), SCENARIOS[name].task
        answers = guesser.train(run.training, task).answer(run.interim, run.validation)
        assert score(task, answers, run) <= 0.5


def test_the_papers_columns_come_back_through_import(cli, tmp_path):
    table = tmp_path / "drift.csv"
    options = ["--sensors", 3, "--repeats", 2, "--difficulty", 1, "-o", table, "--json"]
    assert cli("simulate", "scenario", "drift-2", *options).json["rows"] == 14 * 120
    assert list(pd.read_csv(table)) == ["s1", "s2", "s3", "Gas", "Set", "cA", "cB", "cC", "time"]
    assert cli("import", table, "--unit", "ohms", "-o", tmp_path / "data", "--json").json

    run = simulate_scenario("drift-2", 1, Setup(sensors=3, repeats=2))
    made = [r for part in (run.training, run.interim, run.validation) for r in part.recordings]
    imported = load_dataset(tmp_path / "data")
    assert imported.simulated
    for ours, theirs in zip(made, imported.recordings, strict=True):
        assert (ours.label, ours.group, ours.targets) == (
            theirs.label,
            theirs.group,
            theirs.targets,
        )
        assert theirs.values[theirs.onset : theirs.end] == pytest.approx(ours.values[60:], abs=0.06)


def test_one_command_scores_nidor_a_forest_and_the_users_estimator(cli, tmp_path):
    mine = tmp_path / "mine.py"
    mine.write_text("from sklearn.dummy import DummyClassifier\nestimator = DummyClassifier()\n")
    options = ["--sensors", 8, "--repeats", 8, "--keep", 6, "-o", tmp_path, "--json"]
    result = cli("simulate", "score", "replacement-2", "--estimator", f"{mine}:estimator", *options)
    easiest = result.json["scores"][0]
    assert min(easiest["nidor"], easiest["forest"]) > 0.8
    assert easiest[f"{mine}:estimator"] == 0.5
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 5
    assert "<figure" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_mistakes_name_the_cause():
    for attempt, cause in [
        (lambda: simulate_scenario("sniffing", 1), "no scenario 'sniffing'"),
        (lambda: simulate_scenario("novelty", 6), "1 to 5"),
        (
            lambda: simulate_scenario("novelty", 1, Setup(sensors=10**6)),
            "sensors=... from 1 to 1020",
        ),
        (lambda: Noise(drift=float("nan")), "from 0 to 1"),
        (lambda: load_estimator("sklearn.svm:Nothing"), "no attribute 'Nothing'"),
        (lambda: Estimators.of(load_estimator("builtins:dict")), "dict is not a scikit-learn"),
    ]:
        with pytest.raises(NidorError, match=cause):
            attempt()


def mean_scores(scenario, **designs):
    setup = Setup(sensors=17, repeats=20, seed=5)
    contenders = {name: Nidor(Recipe(keep=12, design=design)) for name, design in designs.items()}
    return score_scenarios(contenders, [scenario], setup)[list(designs)].mean()


def test_an_amount_that_other_classes_lack_is_measured_between_trained_strengths():
    assert mean_scores("quantification", usual=Design())["usual"] > 0.8


@pytest.mark.parametrize(
    ("scenario", "without"),
    [("event-detection", Design(faint_copies=0)), ("habituation", Design(strength_error=0))],
)
def test_a_smell_weaker_than_in_training_keeps_its_class_more_often(scenario, without):
    scores = mean_scores(scenario, usual=Design(), without=without)
    assert scores["usual"] > scores["without"] + 0.02

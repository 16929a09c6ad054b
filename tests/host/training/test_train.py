from dataclasses import replace
from unittest.mock import patch

import joblib
import numpy as np
import pytest

from nidor.core.errors import NidorError
from nidor.signal.verdicts import verdicts_of
from nidor.training.cautions import about_confidence
from nidor.training.confidence import HeldOutVotes
from nidor.training.recipe import Recipe
from nidor.training.train import fit, train
from nidor_codegen.errors import options_spelled_by
from tests.support.made_up import RISE, made_up
from tests.support.trained import short_exhaust

Y, DAYS = np.arange(96) % 4, np.arange(96) // 24


@pytest.fixture(autouse=True)
def in_this_process():
    with joblib.parallel_config("sequential"):
        yield


def noise(sensors=5, seed=0, cycles=96):
    return np.random.default_rng(seed).normal(2000, 60, (cycles, sensors))


def two_telling_sensors(seed=0, sensors=5, **options):
    sizes = noise(sensors, seed)
    sizes[:, 1] += 900 * (Y % 2)
    sizes[:, 3] += 900 * (Y // 2)
    return made_up(sizes, Y, DAYS, **options)


def accuracy(model, traces):
    return (traces.labels == [verdict.best for verdict in verdicts_of(model, traces)]).mean()


def warned(result, words):
    return any(words in warning for warning in result.warnings)


@pytest.fixture(scope="module")
def sound():
    with joblib.parallel_config("sequential"):
        return train(two_telling_sensors(), Recipe(keep=2))


def test_sound_data_is_pruned_scored_and_draws_no_warning(sound):
    assert sound.model.sensors == ("S1", "S3")
    assert sound.score.low < sound.accuracy == sound.shuffled_accuracy == 1
    assert sound.baseline_only.low < sound.chance == 0.25
    assert sound.confusion.tolist() == (24 * np.eye(4)).tolist()
    assert sound.keep_frequency["S1"] == 1
    assert [step.accuracy > 0.9 for step in sound.pruning_curve] == [False, True, True, True, True]
    assert sound.warnings == ()


def test_the_scatter_parts_the_classes(sound):
    points = sound.scatter()
    centres = np.array([points[label == Y].mean(axis=0) for label in range(4)])
    assert (np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1) == Y).all()


def test_a_seed_gives_the_same_bytes_with_or_without_evaluation_or_workers(sound):
    with joblib.parallel_config("threading", n_jobs=3):
        threaded = train(two_telling_sensors(), Recipe(keep=2))
    assert threaded.summary() == sound.summary()
    assert fit(two_telling_sensors(), Recipe(keep=2)).to_json() == sound.model.to_json()


def test_an_early_verdict_waits_for_the_evidence(sound):
    assert sound.early_seconds == sound.model.trace.exposure_s / 3
    assert sound.early_accuracy > 0.85

    late = two_telling_sensors(rise=np.array([0, 0, 1, 1]))
    assert [stage.bins for stage in fit(late).stages] == [4]


@pytest.mark.parametrize("method", ["default", "paper"])
def test_shuffled_labels_score_at_chance(method):
    # So many sensors of noise that any choice made outside the folds would show.
    traces = made_up(noise(sensors=10), np.random.default_rng(1).permutation(Y % 2), DAYS)
    result = train(traces, Recipe(keep=2, method=method))
    assert result.accuracy < 0.62
    assert warned(result, "beat guessing")
    assert warned(result, "Check the labels")


@pytest.mark.parametrize("days_per_class", [1, 4])
def test_classes_that_differ_only_by_day_draw_the_warning(days_per_class):
    days = Y + 4 * (DAYS % days_per_class)
    sizes = noise() + np.random.default_rng(2).normal(0, 500, (16, 5))[days]
    result = train(made_up(sizes, Y, days), Recipe(keep=5))
    assert result.accuracy < 0.5 < result.shuffled_accuracy
    assert warned(result, "confounded with the groups")
    assert warned(result, "does not carry over")


def test_the_controls_catch_a_telling_baseline_and_humidity():
    traces = made_up(noise(2), Y, DAYS, rests=400 * Y[:, None], humidity_pct=40.0 + 5 * Y)
    result = train(traces, Recipe(keep=2))
    assert result.accuracy < 0.45
    assert warned(result, "The baseline alone")
    assert warned(result, "Humidity alone names 100%")


def test_without_groups_runs_of_recordings_stand_in():
    result = train(replace(two_telling_sensors(), groups=np.full(96, "")), Recipe(keep=2))
    assert warned(result, "no groups")
    assert all(np.ptp(test) < 24 for _, test in result.folds)


def test_two_recordings_of_two_classes_are_enough():
    traces = two_telling_sensors().take(np.array([0, 1, 24, 25]))
    result = train(traces)
    assert [verdict.label for verdict in verdicts_of(result.model, traces)] == list("0101")
    assert warned(result, "fewer than 10 recordings")


@pytest.mark.filterwarnings("error")
def test_many_classes_of_two_recordings_train_quietly():
    y = np.arange(44) % 22
    sizes = np.random.default_rng(0).uniform(500, 4000, (22, 3))[y]
    traces = made_up(sizes, y, np.arange(44) // 22)
    assert accuracy(fit(traces), traces) > 0.9


@pytest.fixture(scope="module")
def scant():
    """Six recordings and a dead sensor, for a full board, by workers, as a command asks for it."""
    y = np.arange(6) % 2
    traces = made_up(np.array([[1000, 3000, 0], [3000, 1000, 0]])[y], y, np.arange(6) // 2)
    traces.levels[:, 2] = 30_000
    with (
        patch("nidor_codegen.bundle.MAX_MODEL_HEAP_BYTES", 0),
        joblib.parallel_config("threading", n_jobs=2),
        options_spelled_by(lambda option: f"--{option.name}"),
    ):
        return train(traces)


def test_a_kept_sensor_that_never_changes_is_named(scant):
    assert warned(scant, "The reading of S2 never changes")


def test_a_perfect_score_on_few_groups_does_not_blame_the_labels(scant):
    assert warned(scant, "beat guessing: 100%")
    assert not warned(scant, "Check the labels")


def test_the_advice_on_a_model_that_does_not_fit_names_the_commands_option(scant):
    assert warned(scant, "a smaller --keep.")


def test_the_shape_of_the_rise_tells_what_max_cannot():
    def traces(seed):
        return made_up(noise(2, seed), Y % 2, DAYS, rise=RISE ** (1 + 0.2 * (Y % 2))[:, None, None])

    assert accuracy(fit(traces(0)), traces(1)) == 1
    assert accuracy(fit(traces(0), Recipe(method="paper")), traces(1)) < 0.7


def test_a_class_may_be_several_smells():
    smell = np.arange(288) % 9

    def traces(seed):
        sizes = noise(2, seed, 288) + 700 * np.column_stack([smell % 3, smell // 3])
        return made_up(sizes, smell % 2, np.arange(288) // 72)

    model = fit(traces(0), Recipe(keep=2))
    assert accuracy(model, traces(1)) > 0.97


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_required_sensor_is_kept_however_it_is_spelled(method):
    model = fit(two_telling_sensors(), Recipe(keep=3, must_keep=("s4",), method=method))
    assert model.sensors == ("S1", "S3", "S4")


def test_a_large_array_is_cut_down_first():
    assert fit(two_telling_sensors(sensors=40), Recipe(keep=2)).sensors == ("S1", "S3")


def test_the_papers_recipe_is_a_hundred_trees_on_one_feature():
    model = fit(two_telling_sensors(), Recipe(method="paper", paper_feature="integral"))
    (stage,) = model.stages
    names = stage.feature_names(model.sensors, model.trace)
    read = {names[index] for tree in stage.forest.trees for index in tree.features if index >= 0}
    assert len(stage.forest.trees) == 100
    assert read == {"S1:integral", "S3:integral"}


def test_an_aborted_recording_is_left_out_and_named():
    dataset = short_exhaust(repeats=4, days=2, sensors=("TGS2600", "TGS2602"))
    first, *rest = dataset.recordings
    result = train(replace(dataset, recordings=[replace(first, end=first.onset + 8), *rest]))
    assert len(result.traces) == len(rest)
    assert warned(result, first.name)


@pytest.mark.parametrize(
    ("labels", "recipe", "cause"),
    [
        (["a"] * 96, Recipe(), "only one class, a"),
        (["a", "unknown"] * 48, Recipe(), "unknown is a verdict"),
        (np.arange(96), Recipe(), "only one recording of 0"),
        (Y, Recipe(keep=6), "keep=... from 1 to 5"),
        (Y, Recipe(keep=1, must_keep=("S0", "S1")), "2 must be kept"),
        (Y, Recipe(must_keep=("MQ3",)), "no sensor MQ3"),
        (Y, Recipe(seed=-1), "seed"),
        (Y, Recipe(board="nonesuch"), "nonesuch"),
    ],
)
def test_what_cannot_be_trained_is_named(labels, recipe, cause):
    with pytest.raises(NidorError, match=cause):
        train(made_up(noise(), labels, DAYS), recipe)


@pytest.mark.parametrize(("sensors", "kept"), [(4, 4), (9, 6)])
def test_six_sensors_are_kept_though_two_would_do(sensors, kept):
    model = fit(two_telling_sensors(sensors=sensors))
    assert len(model.sensors) == kept
    assert {"S1", "S3"} <= set(model.sensors)


def test_the_fewest_sensors_that_would_do_are_reported(sound):
    assert sound.enough_sensors == 2
    assert sound.label_accuracy + sound.wrong_share + sound.withheld_share == pytest.approx(1)


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("step", [0, 150])
def test_confidence_is_the_share_that_is_right_on_new_days(method, step):
    y, days = np.arange(600) % 4, np.arange(600) // 60

    def traces(seed):
        return made_up(noise(2, seed, 600) + step * np.column_stack([y % 2, y // 2]), y, days)

    verdicts = verdicts_of(fit(traces(0), Recipe(keep=2, method=method)), traces(1))
    right = np.mean(traces(1).labels == [verdict.best for verdict in verdicts])
    assert np.mean([verdict.confidence for verdict in verdicts]) == pytest.approx(right, abs=0.07)


def test_a_unanimous_forest_keeps_some_doubt_where_whole_groups_pass_for_another_class():
    def confidence(wrong_of_ten):
        votes = np.array([[32, 0]] * 10 + [[17, 15]] * 10).repeat(10, axis=0)
        y = np.r_[np.arange(10) < wrong_of_ten, np.arange(10) < 4].repeat(10).astype(int)
        odds = HeldOutVotes(votes, y).odds()
        return odds[32] / (odds[32] + odds[0])

    assert confidence(0) > 0.99
    assert confidence(3) == pytest.approx(0.7, abs=0.1)


def test_a_model_that_is_sure_and_wrong_is_warned_of():
    sure, places = np.full(30, 0.96), np.arange(30)
    assert "14 of the 30" in next(about_confidence(sure, places >= 14))
    assert not [*about_confidence(sure, places >= 3), *about_confidence(sure / 2, places >= 14)]

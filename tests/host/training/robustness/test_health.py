from dataclasses import replace

import numpy as np
import pytest

from nidor.data.dataset import load_dataset
from nidor.signal.traces import traces_of
from nidor.signal.verdicts import predict, verdicts_of
from nidor.simulation.faults import with_fault
from nidor.training.preparation import lab_traces
from nidor.training.recipe import Recipe
from nidor.training.robustness.health import LEAST_SHAPE
from nidor.training.train import fit
from tests.support.made_up import made_up
from tests.support.trained import exhaust_model, short_exhaust

SOUND = short_exhaust(repeats=4, days=1, first_day=2, seed=1)
TRUTH = [recording.label for recording in SOUND.recordings]


@pytest.mark.parametrize(
    ("kind", "name"), [("stuck", "stuck"), ("open", "open"), ("short", "shorted")]
)
def test_each_dead_sensor_is_named_and_the_other_five_carry_on(kind, name):
    model = exhaust_model()
    for sensor in model.sensors:
        verdicts = predict(model, with_fault(SOUND, sensor, kind))
        assert [verdict.fault_kinds for verdict in verdicts] == [{sensor: name}] * len(TRUTH)
        assert np.mean(np.equal([verdict.label for verdict in verdicts], TRUTH)) >= 0.85
        assert all(verdict.early_seconds == model.trace.exposure_s for verdict in verdicts)


@pytest.mark.parametrize(
    ("kind", "name", "least"),
    [("noisy", "noisy", 0.9), ("floating", "noisy", 0.75), ("frozen", "stuck", 0.95)],
)
def test_a_sensor_that_floats_or_freezes_midway_is_named_and_no_other(kind, name, least):
    model, named = exhaust_model(), []
    for sensor in model.sensors:
        verdicts = predict(model, with_fault(SOUND, sensor, kind))
        assert {other for verdict in verdicts for other in verdict.faults} == {sensor}
        named += [verdict.fault_kinds.get(sensor) == name for verdict in verdicts]
    assert np.mean(named) >= least


def test_a_sensor_that_settles_sooner_than_the_others_is_not_stuck():
    model = exhaust_model()
    tightest = [each.model_copy(update={"shape": LEAST_SHAPE}) for each in model.health.limits]
    model = model.replace(health=model.health.model_copy(update={"limits": tuple(tightest)}))
    traces = traces_of(SOUND, model.trace, model.sensors)
    levels = traces.levels.copy()
    # The third holds its last three bins, as the simulated board's sound TGS2610 did in diesel.
    levels[:] = [
        [31752, 33866, 31870, 32617, 33281, 33582, 33706, 33772, 33811, 33832, 33847, 33863],
        [29223, 31272, 29264, 29597, 30064, 30468, 30759, 30955, 31086, 31170, 31222, 31260],
        [30930, 31394, 30953, 31096, 31240, 31316, 31350, 31372, 31386, 31391, 31391, 31391],
        [33372, 33546, 33381, 33436, 33486, 33509, 33522, 33531, 33540, 33542, 33542, 33543],
        [31764, 31912, 31769, 31801, 31845, 31877, 31892, 31900, 31899, 31898, 31903, 31910],
        [28412, 30921, 28577, 29556, 30348, 30659, 30779, 30845, 30885, 30902, 30914, 30917],
    ]
    levels += traces.levels[:, :, -1:] - levels[:, :, -1:]  # Into the trained range.
    assert not any(each.faults for each in verdicts_of(model, replace(traces, levels=levels)))


def test_gusts_that_move_every_sensor_accuse_none():
    def gusty(recording):
        clean, strength = recording.values[0], 0.6 + 0.4 * np.sin(recording.time_s)[:, None]
        return replace(recording, values=clean * (recording.values / clean) ** strength)

    verdicts = predict(
        exhaust_model(), replace(SOUND, recordings=list(map(gusty, SOUND.recordings)))
    )
    assert not any(verdict.faults for verdict in verdicts)


def test_a_smell_on_top_of_a_strong_one_shorts_no_sensor():
    y = np.arange(48) % 2
    sizes = np.array([[9000, 3000, 5000, 2000], [3000, 8000, 4000, 6000]])[y]
    traces = made_up(sizes, y, np.arange(48) // 2 % 4)
    levels = traces.levels.copy()
    levels[:, :, 0] = levels[:, :, 1] - 1000
    assert not any(v.faults for v in verdicts_of(fit(traces), replace(traces, levels=levels)))


def test_a_dead_sensor_does_not_get_its_only_witness_accused(shared_data):
    hops = load_dataset(shared_data / "hops.csv.gz", "ohms")
    model = fit(hops, Recipe(must_keep=("TGS813", "TGS2603")))
    verdicts = predict(model, with_fault(hops, "TGS813", "open"))
    assert {tuple(verdict.faults) for verdict in verdicts} == {("TGS813",)}


def test_a_poisoned_sensor_that_still_shows_noise_is_named():
    model = exhaust_model()
    liveliest = model.sensors[np.argmax([limits.quiet for limits in model.health.limits])]
    verdicts = predict(model, with_fault(SOUND, liveliest, "poisoned"))
    assert all(verdict.fault_kinds == {liveliest: "unresponsive"} for verdict in verdicts)


def test_with_two_of_six_dead_the_verdict_is_fault():
    first, second = exhaust_model().sensors[:2]
    broken = with_fault(with_fault(SOUND, first, "open"), second, "stuck")
    for verdict in predict(exhaust_model(), broken):
        assert (verdict.label, verdict.early_label) == ("fault", "fault")
        assert verdict.faults == [first, second]
        assert set(verdict.amounts.values()) == {None}


def test_an_array_that_reads_one_value_is_a_fault():
    frozen = [replace(r, values=np.tile(r.values[0], (len(r.values), 1))) for r in SOUND.recordings]
    assert {v.label for v in predict(exhaust_model(), replace(SOUND, recordings=frozen))} == {
        "fault"
    }


def test_sound_sensors_show_no_fault_on_a_second_unit():
    verdicts = predict(exhaust_model(), short_exhaust(repeats=4, days=1, unit=1))
    assert not any(verdict.faults for verdict in verdicts)


def with_still_sensor(traces):
    levels = traces.levels.copy()
    levels[:, 0] = 29_000
    return replace(traces, levels=levels)


def test_a_dead_sensor_gets_the_response_of_the_class_that_the_others_suggest():
    # No straight line through the peers gives the first sensor, on which the forest leans.
    y, random = np.arange(96) % 6, np.random.default_rng(0)
    sizes = np.c_[500 + 2000 * (y % 2), 1000 + np.outer(y, [100, -100, 60])]
    traces = made_up(sizes * random.normal(1, 0.005, (96, 4)), y, np.arange(96) // 6 % 4)
    verdicts = verdicts_of(fit(traces), with_still_sensor(traces))
    assert {tuple(verdict.faults) for verdict in verdicts} == {("S0",)}
    assert np.mean([verdict.label for verdict in verdicts] == traces.labels) >= 0.9


def test_a_stuck_sensor_is_named_in_clean_air_that_kept_them_all_moving():
    y = np.arange(60) % 3
    sizes = np.array([[0, 0, 0, 0], [900, 300, 500, 200], [300, 800, 400, 600]])[y]
    traces = made_up(sizes, y, np.arange(60) // 3 % 4)
    model, air = fit(traces), traces.take(y == 0)
    assert not any(verdict.faults for verdict in verdicts_of(model, air))
    assert all(v.fault_kinds == {"S0": "stuck"} for v in verdicts_of(model, with_still_sensor(air)))


def test_a_sensor_that_a_weak_smell_hardly_moves_is_not_accused(shared_data):
    twin = lab_traces(load_dataset(shared_data / "twin.csv.gz", "ohms"))[0]
    model = fit(twin.take(twin.groups != "board2"))
    assert not any(v.faults for v in verdicts_of(model, twin.take(twin.groups == "board2")))

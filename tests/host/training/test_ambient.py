"""A model from the bench, on a unit with no valve."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.road import JOINS, STRANGERS, JoinedAir, drive_score, labels_of, on_host
from nidor.signal.levels import to_levels
from nidor.signal.stream import stream_verdicts
from nidor.signal.verdicts import predict
from nidor.simulation.drive import Drive
from nidor.simulation.exhaust import simulate_exhaust
from nidor.simulation.gases import KITCHEN_SMELLS
from nidor.training.confidence import HeldOutVotes
from nidor.training.preparation import lab_traces
from nidor.training.recipe import Recipe
from nidor.training.train import fit, train
from nidor_codegen.board import load_board
from tests.support.trained import SIX, exhaust_model, short_exhaust

SMELLS = ("gasoline", "diesel-29Nm", "diesel-153Nm")


@pytest.mark.parametrize("rate_hz", [1, 5])
def test_joined_recordings_are_named_as_the_cut_ones_are(rate_hz):
    bench = {"smells": SMELLS, "sensors": SIX, "rate_hz": rate_hz}
    model = fit(simulate_exhaust(repeats=15, **bench))
    later = simulate_exhaust(repeats=7, days=1, seed=1, **bench)
    truth = np.array([recording.label for recording in later.recordings])
    cut = np.mean(truth == [verdict.label for verdict in predict(model, later)])
    assert cut > 0.9
    for join in JOINS:
        air = JoinedAir(later, model.trace.exposure_s, join)
        assert np.mean(truth == labels_of(model, air, on_host(model, air))) >= cut - 0.05


def test_on_a_drive_plumes_are_found_and_none_is_invented_or_misnamed():
    score = drive_score(fit(simulate_exhaust(repeats=15, sensors=SIX, rate_hz=1)), 8, seed=5)
    assert score.found >= 0.95 * len(score.smells)
    assert score.right > 0
    assert score.invented == score.misnamed == 0


def test_copies_that_split_the_vote_wrongly_raise_the_votes_needed():
    recorded, copies = [[32, 0]] * 2, [[30, 2], [20, 12], [9, 23], [14, 18]]
    clear = HeldOutVotes(np.array(recorded), np.zeros(2, int))
    split = HeldOutVotes(np.array(recorded + copies), np.zeros(6, int))
    assert split.least_votes(clear) == 24
    assert split.least_votes(split) == clear.least_votes(clear) == 0


def test_trained_for_open_air_it_names_plumes_of_any_strength_and_no_stranger():
    model = fit(simulate_exhaust(repeats=15, rate_hz=1), Recipe(mode="ambient"))
    score = drive_score(model, 8, seed=5)
    assert score.found >= 0.95 * len(score.smells)
    assert score.right > 0.6 * len(score.smells)
    assert score.invented == score.misnamed == 0
    assert drive_score(model, 2, 5, STRANGERS).misnamed == 0
    assert not model.trouble_with_no_valve()


def test_gusts_second_smells_and_a_converters_floor_seldom_accuse_a_sensor():
    model = fit(simulate_exhaust(repeats=20, rate_hz=1, seed=7))
    assert "WSP1110" in model.sensors  # Strong diesel takes it to the floor.
    blocks = Drive(16, sensors=model.sensors, seed=6).blocks(1)
    verdicts = stream_verdicts(model, (to_levels(ohms, "ohms") for _, ohms in blocks))
    assert sum(bool(verdict.faults) for verdict in verdicts) < 0.01 * len(verdicts)


def test_five_recordings_a_class_keep_the_sensor_that_parts_smells_at_any_strength():
    model = fit(simulate_exhaust(repeats=5, rate_hz=1, seed=4), Recipe(mode="ambient"))
    score = drive_score(model, 8, seed=4)
    assert "WSP1110" in model.sensors  # The one for NO2, which grows with an engine's load.
    assert score.right > 0.7 * len(score.smells)
    assert score.misnamed == 0


def test_five_recordings_a_class_behind_a_valve_take_no_weak_plume_for_another_smell():
    model = fit(simulate_exhaust(repeats=5, rate_hz=1, seed=2))
    assert drive_score(model, 8, seed=2).misnamed == 0


def test_five_jars_of_a_faint_smell_beside_a_strong_one_leave_room_for_the_next():
    jars = {"smells": KITCHEN_SMELLS, "sensors": ("MQ-2", "MQ-3", "MQ-7", "MQ-135"), "days": 1}
    jars |= {"rate_hz": 10, "baseline_s": 5, "exposure_s": 20}
    said = []
    for seed in range(10):
        bench = simulate_exhaust(repeats=5, blanks=5, seed=seed, **jars)
        later = simulate_exhaust(repeats=20, seed=seed + 100, **jars)
        model = fit(bench, Recipe(mode="ambient"))
        verdicts = zip(later.recordings, predict(model, later), strict=True)
        said += [verdict.label for jar, verdict in verdicts if jar.label == "coffee"]
    assert said.count("coffee") >= 0.92 * len(said)


def test_smells_that_differ_mostly_in_strength_are_unknown_and_not_confused():
    smells, sensors = ("coffee", "whisky", "alcohol"), ("MQ-2", "MQ-3", "MQ-7", "MQ-135")
    bench = simulate_exhaust(smells=smells, sensors=sensors, repeats=8, days=3, rate_hz=1, seed=2)
    score = drive_score(fit(bench, Recipe(mode="ambient")), 8, 2, smells, ["strength", "gusts"])
    assert score.right > 0.3 * score.found
    assert score.misnamed == 0


def test_the_figures_are_those_of_the_boards_mode_and_a_faint_smell_is_missed():
    data = short_exhaust(smells=SMELLS[:2], repeats=10, blanks=10, days=2, sensors=SIX[:3])
    faint = [
        replace(r, label="gasoline") if r.label == "clean-air" and r.group == "day-001" else r
        for r in data.recordings
    ]
    result = train(replace(data, recordings=faint), Recipe(board="mq-starter"))
    summary = result.summary()
    assert summary["mode"] == "ambient"
    assert summary["missed_share"] == pytest.approx(5 / 30)
    assert summary["label_accuracy"] == summary["label_accuracy_by_mode"]["ambient"] <= 25 / 30
    assert result.confusion.sum() == 25


def test_training_says_that_a_model_for_a_valve_will_name_few_plumes():
    result = train(simulate_exhaust(smells=SMELLS, sensors=SIX[:3], repeats=6, days=2, rate_hz=1))
    road = drive_score(result.model, 8, 0, SMELLS, ["strength", "gusts"])
    foretold, named = result.summary()["other_strengths"]["right"], road.right / road.found
    assert abs(foretold - named) < (result.label_accuracy - named) / 2


def test_traces_alone_teach_where_a_smell_starts():
    traces = lab_traces(short_exhaust(repeats=8, sensors=SIX))[0]
    whole, bare = fit(traces).onset, fit(replace(traces, airs=None)).onset
    assert bare.ways == whole.ways
    assert bare.lag_ms == pytest.approx(whole.lag_ms, abs=500)


def test_a_board_with_no_valve_says_why_a_model_may_not_work():
    model, rig = exhaust_model(), load_board("lab-rig")
    late = model.replace(onset=model.onset.model_copy(update={"on_time_pct": 25}))
    valveless = rig.model_copy(update={"valve": None}).fit(model)
    assert "only at the strength that was recorded" in valveless.warnings(model)[0]
    assert "with mode='ambient'" in valveless.warnings(model)[0]
    assert not rig.fit(model).warnings(late)
    assert "only 25% of the trained smells" in valveless.warnings(late)[0]
    assert "Train it again" in valveless.warnings(model.replace(onset=None))[0]

"""Data with no clean air, from the table to a unit that runs by itself."""

from dataclasses import replace
from functools import cache

import joblib
import numpy as np
import pytest

from nidor.data.recording import Dataset, Recording
from nidor.data.recording_table import write_recording_table
from nidor.device.replay import predict_on
from nidor.field.capacity import capacity_days
from nidor.field.traces import field_traces
from nidor.signal.traces import traces_of
from nidor.signal.verdicts import predict, verdicts_of
from nidor.simulation.board.air import RecordedAir
from nidor.training.recipe import Recipe
from nidor.training.robustness.references import checked_calibration
from nidor.training.train import fit
from nidor_codegen.bundle import build_bundle
from nidor_fw.steady import FIRST_RECORDS, RECORD_S
from tests.support.field import events, installed_unit, store_of, vehicle_board
from tests.support.trained import SIX

OHMS = {
    "air": (40, 50, 30, 60, 45, 35),
    "coffee": (20, 45, 12, 50, 30, 30),
    "whisky": (10, 12, 25, 20, 40, 15),
}


def room(ohms=OHMS, seed=0, repeats=12):
    """Twenty seconds of each kind of air, on four days whose levels differ."""
    rng, recordings = np.random.default_rng(seed), []
    days = rng.lognormal(0, 0.03, (4, 6))
    for number, label in enumerate(list(ohms) * repeats):
        day = number * 4 // (len(ohms) * repeats)
        level = 1000 * np.array(ohms[label]) * days[day] * rng.lognormal(0, 0.03, 6)
        values = (level * rng.lognormal(0, 0.004, (40, 6))).astype(np.float32)
        time_s = np.arange(40) / 2
        recordings.append(Recording(f"r{number}", label, f"day{day}", time_s, values, 0, 40))
    return Dataset(SIX, "ohms", recordings)


@cache
def model():
    return fit(room(repeats=20))


def test_a_table_with_no_baseline_trains_a_steady_model_unless_overruled(cli, tmp_path):
    write_recording_table(tmp_path / "room.csv", room())
    arguments = ("train", tmp_path / "room.csv", "--unit", "ohms", "-o", tmp_path / "m.json")
    with joblib.parallel_config("sequential"):
        steady = cli(*arguments, "--json").json
        timed = cli(*arguments, "--mode", "timed", "--no-report", "--json").json
    assert (steady["mode"], steady["accuracy"]) == ("steady", 1)
    assert steady["baseline_only_accuracy"] is None
    assert "follows their drift" in " ".join(steady["warnings"])
    assert (timed["mode"], timed["accuracy"] < 0.6) == ("timed", True)
    assert "first reading stands in" in timed["warnings"][0]


def test_a_baseline_means_responses_unless_overruled():
    marked = replace(room(), recordings=[replace(r, onset=8) for r in room().recordings])
    assert not fit(marked).trace.steady
    assert 7 < fit(marked, Recipe(mode="steady")).trace.exposure_s <= 8


def test_the_board_equals_the_host():
    unseen = room(seed=1, repeats=4)
    verdicts = predict(model(), unseen)
    assert [verdict.best for verdict in verdicts] == [r.label for r in unseen.recordings]
    assert predict_on(model(), unseen) == verdicts


def test_strange_air_is_unknown_and_a_broken_sensor_is_named():
    strange = room({"solvent": (5, 60, 40, 8, 10, 50)}, repeats=4)
    assert {verdict.label for verdict in predict(model(), strange)} == {"unknown"}
    broken = room({"coffee": (20, 1e9, 12, 50, 30, 30)}, repeats=4)
    for verdict in predict(model(), broken):
        assert (verdict.best, verdict.fault_kinds) == ("coffee", {SIX[1]: "open"})


def test_a_sound_sensor_at_its_cleanest_level_is_not_called_unresponsive():
    coffee = room({"coffee": OHMS["coffee"]}, repeats=4)
    traces = traces_of(coffee, model().trace, model().sensors)
    traces.levels[:, 2] = model().reference[2] + np.arange(traces.levels.shape[2])
    assert [verdict.faults for verdict in verdicts_of(model(), traces)] == [[]] * 4


def test_calibration_undoes_a_drift_of_its_levels_on_the_host_and_the_board():
    gains = np.array([1.8, 0.6, 1, 1.5, 0.7, 2])
    drifted = {label: gains * ohms for label, ohms in OHMS.items()}
    found = checked_calibration(model(), room(drifted, seed=1, repeats=2))
    assert [found.gains[sensor] for sensor in SIX] == pytest.approx(gains, rel=0.1)
    later, line = room(drifted, seed=2, repeats=4), found.calibration.board_line()
    corrected = predict(model(), later, line)
    assert {verdict.label for verdict in predict(model(), later)} == {"unknown"}
    assert [v.label for v in corrected] == [r.label for r in later.recordings]
    assert predict_on(model(), later, calibration=line) == corrected


class ChangingAir(RecordedAir):
    """The next recording each minute, over and over, whatever the valve does."""

    def read(self, times_s):
        values = np.array([recording.values for recording in room(repeats=20).recordings[:3]])
        turn = np.maximum(times_s - 60, 0) // 60 % 3
        return values[turn.astype(int), (2 * times_s % 40).astype(int)]


def test_a_unit_tells_every_change_and_logs_no_more_than_lasts_ninety_days(cli, tmp_path):
    with installed_unit(model(), ChangingAir(room(repeats=1)), valve=None) as sim:
        said = events(sim.run_for(900), "verdict")
        store = store_of(sim, tmp_path)
    named = [event["label"] for event in said if event["label"] in OHMS]
    changes = [now for before, now in zip([None, *named], named, strict=False) if now != before]
    assert ",".join(changes).count("coffee,whisky,air") >= 3
    logged = [event["label"] for event in said if event["logged"]]
    assert list(store.records()["verdict"]) == logged
    assert len(logged) == FIRST_RECORDS + 800 // RECORD_S

    for verdict in set(logged):
        assert cli("label", store.path, "--verdict", verdict, "--set", "seen").code == 0
    again = verdicts_of(model(), field_traces(store, model()))
    assert [verdict.confidence for verdict in again] == list(store.records()["confidence"])
    board = vehicle_board(model(), valve=None)
    assert capacity_days(model(), board, build_bundle(model(), board)) >= 90


def test_a_sensor_stuck_where_sound_ones_rest_is_named_once_the_air_changes():
    def with_one_value(dataset, is_chosen):
        for recording in filter(is_chosen, dataset.recordings):
            recording.values[:, 0] = 40_000
        return dataset

    coarse = fit(with_one_value(room(), lambda recording: recording.label == "air"))
    sound = with_one_value(room(seed=1, repeats=3), lambda recording: recording.label == "air")
    assert not any(verdict.faults for verdict in predict(coarse, sound))

    stuck = with_one_value(room(seed=1, repeats=3), bool)
    stuck.recordings[-1].values[:, 0] = sound.recordings[-1].values[:, 0]
    verdicts = predict(coarse, stuck)
    assert [v.fault_kinds for v in verdicts] == [{}, *[{SIX[0]: "stuck"}] * 7, {}]
    assert [v.best for v in verdicts] == [r.label for r in stuck.recordings]
    assert predict_on(coarse, stuck) == verdicts

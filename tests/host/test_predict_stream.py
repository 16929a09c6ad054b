from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from nidor import api
from nidor.simulation.drive import Drive
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from tests.support.trained import SIX, exhaust_model, short_exhaust

STARTS_S = [300.0, 983.7]


@cache
def drive(rate_hz=2):
    road = Drive(0.36, sensors=SIX, smells=["gasoline"], hazards=())
    time_s, ohms = next(road.blocks(rate_hz))
    assert [plume.start_s for plume in road.plumes] == STARTS_S
    return pd.DataFrame(ohms, columns=SIX).assign(time_s=time_s)


@pytest.fixture
def judge(tmp_path):
    def run(log, model=None, **options):
        (tmp_path / "model.json").write_text((model or exhaust_model()).to_json())
        log.to_csv(tmp_path / "log.csv", index=False)
        return api.predict(tmp_path / "model.json", tmp_path / "log.csv", stream=True, **options)

    return run


def named(result):
    return [verdict.start_s for verdict in result.verdicts if verdict.best == "gasoline"]


def test_a_simulated_drive_is_scored_against_its_labels(cli, tmp_path):
    model, log, page = (tmp_path / name for name in ("model.json", "log.csv", "log.html"))
    model.write_text(exhaust_model().to_json())
    simple = ("--smells", "gasoline", "--without", "strength,gusts,short,second,false-start")
    plumes = cli("simulate", "drive", "-o", log, "--hours", 0.36, *simple, "--json").json["plumes"]
    assert "add --stream" in cli("predict", model, log).error
    result = cli("predict", model, log, "--stream", "--json").json
    assert result["simulated"]
    assert (result["score"]["found"], result["score"]["misnamed"]) == (len(plumes), 0)
    assert max(abs(smell["late_s"]) for smell in result["score"]["smells"]) < 3
    assert "Found 2 of 2 smells" in cli("predict", model, log, "--stream", "-o", page).stdout
    assert "2 of 2" in page.read_text()


@pytest.mark.parametrize("on", ["sim", "c"])
def test_every_interpreter_finds_the_same_smells(judge, on):
    log = drive()[500:800].assign(temperature_c=25, humidity_pct=40)
    verdicts = judge(log).verdicts
    assert verdicts
    assert [*map(asdict, judge(log, on=on).verdicts)] == [*map(asdict, verdicts)]


def _dated(log):
    times = pd.Timestamp("2025-03-14 23:50") + pd.to_timedelta(log["time_s"].round(), "s")
    return log.drop(columns="time_s").assign(time=times)


@pytest.mark.parametrize(
    "changed",
    [
        lambda log: log[log["time_s"] >= 288],  # Already warm, and soon in a smell.
        lambda log: log[~log["time_s"].between(310, 314) & ~log["time_s"].between(500, 900)],
        lambda log: log.assign(time_s=log["time_s"] % 800),
        lambda log: log.assign(note="x", spare=np.where(log.index % 9, np.nan, 1))[::-1],
        lambda log: log.sample(frac=1, random_state=0),
        lambda _: drive(7),
        lambda _: drive(1),
        _dated,
    ],
)
def test_any_logger_gives_the_same_smells(judge, changed):
    assert named(judge(changed(drive()))) == pytest.approx(STARTS_S, abs=3)


def test_a_smell_that_the_log_cuts_off_is_reported_and_not_named(judge):
    result = judge(drive()[:620])
    assert [(v.label, round(v.start_s, -1)) for v in result.verdicts] == [("unknown", 300)]
    assert "whole 30 s" in result.warnings[0]
    assert judge(drive()[:500]).verdicts == []


def test_a_sensor_that_falls_silent_is_open_and_the_log_goes_on(judge):
    last = judge(drive().assign(MP135=drive()["MP135"][:1700])).verdicts[-1]
    assert (last.start_s > 980, last.fault_kinds) == (True, {"MP135": "open"})


def test_import_cuts_a_log_where_the_firmware_finds_its_smells(tmp_path):
    log = drive().assign(label=np.where(drive()["time_s"].between(300, 400), "gasoline", "air"))
    log.to_csv(tmp_path / "log.csv", index=False)
    options = {"output": tmp_path / "lab", "unit": "ohms", "exposure": 30, "dry_run": True}
    cut = api.import_([tmp_path / "log.csv"], stream=True, **options).batch.new
    assert (cut[0].label, cut[0].baseline_s, cut[0].exposure_s) == ("gasoline", 10, 30)
    rows = [(log[[*SIX]] == r.values[r.onset]).all(axis=1).idxmax() for r in cut]
    assert log["time_s"][rows].tolist() == pytest.approx(STARTS_S, abs=3)


def test_a_steady_model_gives_one_verdict_for_each_stretch_of_one_smell(judge):
    def settled(**more):
        data = short_exhaust(smells=["gasoline", "diesel-41Nm"], sensors=SIX, days=2, **more)
        cut = [(r, slice(r.end - 40, r.end)) for r in data.recordings]
        parts = [
            replace(r, time_s=r.time_s[s], values=r.values[s], onset=0, end=40) for r, s in cut
        ]
        return replace(data, recordings=parts)

    model = fit(settled(repeats=10, exposure_s=120), Recipe())
    held = sorted(settled(repeats=3, exposure_s=120).recordings, key=lambda r: r.label)[2:4]
    log = pd.DataFrame(np.concatenate([np.tile(r.values, (5, 1)) for r in held]), columns=SIX)
    log = log.assign(time_s=log.index / 2, label=np.repeat([r.label for r in held], 200))
    result = judge(log, model)
    assert (result.score.right, result.verdicts[0].start_s < 2) == (2, True)
    assert len(result.verdicts) < 6

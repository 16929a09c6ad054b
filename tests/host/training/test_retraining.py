"""Wrong labels are named, and only a model that is an improvement is advised."""

from dataclasses import replace
from functools import cache

import joblib
import numpy as np
import pytest

from nidor.data.recording_table import write_recording_table
from nidor.signal.traces import traces_of
from nidor.training.cautions import about_guessing
from nidor.training.preparation import lab_traces
from nidor.training.suspects import find_suspects
from nidor.training.train import fit
from nidor_codegen.model import load_model
from tests.support.field import LogWriter
from tests.support.trained import exhaust_model, short_exhaust

SENSORS = ("TGS2600", "TGS2602", "MP135")
DIESEL = "diesel-29Nm"


@cache
def lab_and_model(days):
    lab = short_exhaust(sensors=SENSORS, smells=("gasoline", DIESEL), repeats=12, days=days)
    return lab, fit(lab)


@pytest.fixture
def retrain(cli, tmp_path):
    """Train on the lab and a log of `smells`, whose labels are what `told` makes of the truth."""

    def run(smells, *options, days=1, told=list, sources=("lab.csv", "field"), has_valve=True):
        lab, model = lab_and_model(days)
        write_recording_table(tmp_path / "lab.csv", lab)
        (tmp_path / "old.json").write_text(model.to_json())
        met = short_exhaust(sensors=SENSORS, smells=smells, repeats=12, days=days, first_day=3)
        traces = traces_of(met, model.trace, model.sensors)
        log = LogWriter(sensors=model.sensors, **model.trace.model_dump())
        for day in np.unique(traces.groups):
            log.start()
            for index in np.flatnonzero(traces.groups == day):
                log.cycle(100 + 200 * int(index), 0, traces.levels[index].ravel().tolist())
        if not has_valve:
            log.ambient(9000, (30_000,) * len(SENSORS))
        store = log.store(tmp_path / "field")
        sheet = store.records()[["record"]].head(len(traces)).assign(label=told(traces.labels))
        sheet.to_csv(tmp_path / "labels.csv", index=False)
        assert cli("label", store.path, "--apply", tmp_path / "labels.csv").code == 0
        files = ("--deployed", tmp_path / "old.json", "-o", tmp_path / "new.json", "--no-report")
        data = (tmp_path / name for name in sources)
        with joblib.parallel_config("sequential"):
            return cli("train", *data, "--unit", "ohms", *files, *options)

    return run


def test_a_smell_of_one_drive_counts_and_the_old_ones_are_compared_too(retrain, tmp_path):
    trained = retrain(("alcohol",), "--json").json
    old, new = lab_and_model(1)[1], load_model(tmp_path / "new.json")
    assert (new.sensors, new.trace) == (old.sensors, old.trace)
    versus = trained["comparison"]
    alcohol, *known = versus["classes"]
    assert (alcohol["is_new"], alcohol["deployed_right"]) == (True, 0)
    assert [(each["label"], each["recordings"]) for each in known] == [
        (DIESEL, 12),
        ("gasoline", 12),
    ]
    assert min(each["right"] for each in versus["classes"]) >= 11
    assert min(each["deployed_right"] for each in known) >= 11
    assert versus["accuracy"] > 0.9 > versus["deployed_accuracy"] > 0.6
    assert (trained["recommended"], trained["suspects"]) == (True, [])


def test_a_board_with_other_sensors_than_the_logs_is_not_advised(retrain):
    assert "--board YOUR_BOARD" in retrain(("alcohol",)).stdout


@pytest.mark.parametrize("options", [(), ("--board", "esp32-devkit")])
def test_a_unit_with_no_valve_is_retrained_for_open_air(options, retrain, tmp_path):
    said = retrain(("alcohol",), *options, has_valve=False).stdout
    assert f"--board {options[1] if options else 'YOUR_BOARD'}" in said
    assert bool(load_model(tmp_path / "new.json").trouble_with_no_valve()) == bool(options)


def test_diesel_that_was_called_alcohol_is_named_and_the_model_not_advised(retrain, tmp_path):
    wrong = []

    def told(truth):
        wrong.extend(np.flatnonzero(truth == DIESEL)[:8])
        return ["alcohol" if name != DIESEL or n in wrong else "" for n, name in enumerate(truth)]

    shown = retrain(("alcohol", DIESEL), days=3, told=told)
    assert "nidor flash" not in shown.stdout
    assert f"worse than the deployed model on {DIESEL}" in shown.stdout
    assert "8 labels may be wrong" in shown.stderr
    (step,) = (line for line in shown.stdout.splitlines() if "nidor label" in line)
    folder, *names = step.partition("nidor label ")[2].split()[:-2]
    assert (folder, set(names)) == (str(tmp_path / "field"), {f"0000beef-{n}" for n in wrong})


def test_a_model_that_forgets_a_class_is_not_advised(retrain):
    trained = retrain(("gasoline", "alcohol"), "--json", sources=["field"]).json
    assert not trained["recommended"]
    assert f"knows {DIESEL}" in trained["objections"][0]


def test_a_model_of_shuffled_labels_is_not_advised(cli, tmp_path):
    lab, deployed = lab_and_model(3)
    (tmp_path / "old.json").write_text(deployed.to_json())
    labels = np.random.default_rng(0).permutation([r.label for r in lab.recordings]).tolist()
    recordings = [replace(r, label=x) for r, x in zip(lab.recordings, labels, strict=True)]
    write_recording_table(tmp_path / "lab.csv", replace(lab, recordings=recordings))
    files = (tmp_path / "lab.csv", "-o", tmp_path / "m.json", "--no-report")
    with joblib.parallel_config("sequential"):
        shown = cli("train", *files, "--unit", "ohms", "--deployed", tmp_path / "old.json")
    assert "cannot be compared" in shown.stderr  # It has no recording that is new.
    assert "no better than guessing" in shown.stdout
    assert "nidor flash" not in shown.stdout


@pytest.mark.parametrize(
    ("truth", "said", "guesses"),
    [
        ("a" * 95 + "b" * 5, "a" * 100, True),
        ("a" * 95 + "b" * 5, "a" * 85 + "b" * 15, False),
        ("ab" * 50, "?" * 100, True),
        ("aabb", "aabb", False),
    ],
)
def test_guessing_is_judged_class_by_class(truth, said, guesses):
    assert any(about_guessing(np.array(list(truth)), np.array(list(said)))) == guesses


def test_flipped_labels_are_listed_with_the_most_blatant_first():
    traces = lab_traces(short_exhaust())[0]
    labels, accuse_all = traces.labels.copy(), np.ones(len(traces), bool)
    assert find_suspects(traces, exhaust_model(), accuse_all) == ()
    near, far = (np.flatnonzero(labels == name)[3] for name in ("diesel-153Nm", "gasoline"))
    labels[[near, far]] = "diesel-104Nm"
    found = find_suspects(replace(traces, labels=labels), exhaust_model(), accuse_all)
    assert [(each.recording, each.looks_like) for each in found] == [
        (traces.names[far], "gasoline"),
        (traces.names[near], "diesel-153Nm"),
    ]

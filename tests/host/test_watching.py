import numpy as np
import pytest

from nidor import api
from nidor.data.dataset import load_dataset
from nidor.signal.levels import to_levels
from nidor_codegen.model import load_model


def watched(smell_s=(40, 60), restart_s=None):
    """Two minutes at 10 Hz, in which two sensors halve their resistance for a while."""
    history = api.History(("a", "b"), "ohms", simulated=True)
    noise = np.random.default_rng(0).normal(1, 0.001, (1200, 2))
    for tick, ohms in enumerate(noise * (1e4, 3e4)):
        smelt = smell_s[0] * 10 <= tick + 1 < smell_s[1] * 10
        history.add(0 if tick / 10 == restart_s else 0.1, to_levels(ohms / (1 + smelt), "ohms"))
    return history


def test_a_stretch_is_stored_with_the_air_around_it(tmp_path):
    saved = api.record_stretch(watched(), tmp_path, start_s=39.95, end_s=59.95, label="Tea")
    dataset = load_dataset(tmp_path)
    (recording,) = dataset.recordings
    assert (saved.warnings, dataset.simulated, recording.label) == ([], True, "Tea")
    assert (recording.onset, recording.end, len(recording.time_s)) == (100, 300, 600)
    assert recording.values[[99, 100, 299, 300], 0] == pytest.approx([1e4, 5e3, 5e3, 1e4], rel=0.01)

    with pytest.raises(api.NidorError, match="already saved"):
        api.record_stretch(watched(), tmp_path, start_s=39.95, end_s=59.95, label="Tea")
    nothing = api.record_stretch(watched(), tmp_path, start_s=100, end_s=105, label="tea")
    assert nothing.label == "Tea"
    assert "no sensor responded" in nothing.problems[0]
    assert [entry.excluded for entry in api.recordings_in(tmp_path).entries] == [False, True]
    assert "lasts 5 s, and most recordings 20 s" in nothing.warnings[0]


@pytest.mark.parametrize(
    ("start_s", "end_s", "label", "option"),
    [
        (50, 40, "tea", "end_s"),
        (np.nan, 40, "tea", "end_s"),
        (0, 40, "tea", "start_s"),
        (40, 40.5, "tea", "end_s"),
        (500, 600, "tea", "end_s"),
        (75, 90, "tea", "start_s"),
        (40, 60, "", "label"),
        (40, 60, "Unknown", "label"),
    ],
)
def test_a_bad_stretch_names_its_field_and_stores_nothing(tmp_path, start_s, end_s, label, option):
    with pytest.raises(api.NidorError) as refusal:
        api.record_stretch(
            watched(restart_s=70), tmp_path, start_s=start_s, end_s=end_s, label=label
        )
    assert refusal.value.options == [api.Option(option)]
    assert not list(tmp_path.iterdir())


def test_a_recovery_ends_where_the_unit_restarted(tmp_path):
    api.record_stretch(watched(restart_s=70), tmp_path, start_s=40, end_s=60, label="tea")
    time_s = load_dataset(tmp_path).recordings[0].time_s
    assert np.diff(time_s).min() > 0
    assert time_s[-1] == pytest.approx(40, abs=0.3)


def test_thinning_as_readings_come_gives_the_points_of_thinning_once():
    whole, growing, points = watched(), api.History(("a", "b"), "ohms"), [(0, None)]
    for tick, (_, levels) in enumerate(whole.history, 1):
        growing.add(0.1, levels)
        if tick % 3 == 0:
            points[-1:] = zip(*growing.thinned(200, 140, since_s=points[-1][0]), strict=True)
    for pieced, once in zip(zip(*points, strict=True), whole.thinned(200, 140), strict=True):
        assert np.array_equal(pieced, once)


def test_the_map_names_the_cells_on_which_each_class_falls(tmp_path):
    lab, file = tmp_path / "lab", tmp_path / "model.json"
    smells, sensors = ["lpg", "gasoline"], ["MP135", "TGS2600", "TGS2602"]
    api.simulate_exhaust(output=lab, smells=smells, sensors=sensors, repeats=10, rate=2)
    api.train(lab, output=file, no_report=True)
    cells = api.model_map(file, load_model(file).hash)
    verdicts = api.predict(file, lab).verdicts
    assert np.mean([cells[verdict.bmu].name == verdict.best for verdict in verdicts]) >= 0.9
    assert api.model_map(file, "another") is None


def test_a_served_board_breathes_what_it_is_given_and_drives():
    def mq3_after(seconds):
        with api.monitor(port=unit.port, seconds=seconds) as watch:
            list(watch)
        return list(watch.readings().values())[1]

    with api.sim(board="mq-starter", speed=1e3) as unit:
        api.flash(board="mq-starter", port=unit.port)
        unit.smell = unit.smells[0]
        clean = mq3_after(20)
        unit.smell = "whisky"
        assert mq3_after(20) < clean / 2
        with pytest.raises(api.NidorError, match="has no tea"):
            unit.smell = "tea"
        assert unit.drive(0.2) != unit.drive(0.2)
        assert (unit.speed, unit.smell) == (1e3, None)

"""What the studio's Data and Train screens read, and moving an onset."""

from dataclasses import replace

import numpy as np
import pytest

from nidor import api
from nidor.data.folder import DatasetFolder
from nidor.data.recording import Dataset, Recording


def pulse(name, seed, starts_s=20, end=60):
    seconds = np.arange(100.0)
    rise = 1 - np.exp(-np.clip(seconds - starts_s, 0, None) / 5)
    noise = np.random.default_rng(seed).normal(0, 20, (100, 2))
    values = 50_000 - 20_000 * rise[:, None] + noise
    return Recording(name, "lime", "monday", seconds + 7, values.astype(np.float32), 20, end)


def stored(path, recordings):
    DatasetFolder(path).append(Dataset(("A", "B"), "ohms", recordings))
    return path


@pytest.mark.parametrize(
    ("end", "onset_s", "rows"), [(60, 25, (25, 65)), (100, 25, (25, 100)), (60, 70, (70, 100))]
)
def test_a_moved_onset_is_an_edit_that_training_sees_and_undo_takes_back(
    tmp_path, end, onset_s, rows
):
    lab = stored(tmp_path, [pulse("a", 0, end=end), pulse("b", 1)])
    assert api.label(lab, ["a"], onset=onset_s).edit.changed == 1
    assert api.label(lab, ["a"], onset=onset_s).edit.changed == 0
    assert [(r.onset, r.end) for r in DatasetFolder(lab).load().recordings] == [rows, (20, 60)]
    assert list(api.label(lab).listing["baseline_s"]) == [onset_s, 20]
    assert api.label(lab, undo=True).undone == f"onset at {onset_s} s"
    assert api.curves_in(lab, ["a"], ["B"])[0].onset_s == 20


def test_an_onset_past_the_end_is_refused(tmp_path):
    lab = stored(tmp_path, [pulse("a", 0)])
    with pytest.raises(api.NidorError, match="ends after 99 s"):
        api.label(lab, ["a"], onset=99)
    assert api.recordings_in(lab).edits == []


def test_a_thinned_curve_keeps_a_spike(tmp_path):
    values = np.full((5000, 2), 100, np.float32)
    values[1234, 1] = 900
    lab = stored(tmp_path, [Recording("a", None, None, np.arange(5000.0), values, 10, 5000)])
    line = api.curves_in(lab, ["a"], ["B"])[0].lines["B"]
    assert len(line) < 310
    assert [1234, 900] in line.tolist()


def test_doubts_name_each_flaw_until_it_is_mended(tmp_path):
    broken = pulse("broken", 1)
    broken.values[80:, 1] = 0
    spiked = pulse("spiked", 0)
    spiked.values[5, 1] = 0
    flawed = [spiked, broken, pulse("late", 2, 35), pulse("short", 3, end=30)]
    flawed.append(replace(pulse("bare", 4), onset=0))
    lab = stored(tmp_path, [*flawed, *(pulse(f"sound-{n}", n) for n in range(5, 15))])
    doubts = api.doubts_in(lab)
    assert {name: reasons[0] for name, reasons in doubts.items()} == {
        "broken": "B jumps as no sensor does.",
        "late": "Its response starts well after its onset.",
        "short": "Its exposure lasts 10 s, and most 40 s.",
        "bare": "No clean air comes before the smell.",
    }
    api.label(lab, ["late"], onset=35)
    api.label(lab, ["broken"], exclude=True)
    assert set(api.doubts_in(lab)) == {"short", "bare"}


def test_a_report_carries_its_models_figures_and_a_kept_copy_outlives_both(tmp_path):
    lab, model = tmp_path / "lab", tmp_path / "model.json"
    api.simulate_exhaust(
        output=lab, smells=["lpg", "gasoline"], sensors=["MP135"], repeats=4, rate=1
    )
    api.label(lab, with_label="lpg", set="</template>&amp;")
    training = api.train(lab, output=model).training
    kept = api.keep_model(model, tmp_path / "models")
    api.train(lab, output=model, seed=1, no_report=True)
    assert api.trained_model(model).scores is None
    scores = api.trained_model(kept).scores
    assert scores.summary["confusion"] == training.confusion.tolist()
    assert {(row.source, row.label) for row in scores.held_out} == {
        ("lab", "</template>&amp;"),
        ("lab", "gasoline"),
    }

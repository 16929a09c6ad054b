"""The tracker of a unit with no valve, on made-up air at a step a second."""

from array import array

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from nidor_fw.cycle import ONSET, READY, VERDICT
from nidor_fw.onset import DOWN, PARTS, UP, Tracker
from nidor_fw.tables import Onset
from nidor_fw.trace import Trace

REST = np.array([30_000, 33_000, 28_000, 35_000])
SMELL = np.array([2000, 1200, -1500, 100])
ENDS = (2, 6, 13, 20, 29, 39, 50, 62, 76, 90)
LEARNED = Onset(bytes([UP, UP, DOWN, UP]), rise=160, again_pct=5, kept_pct=60, lag=0, spare=0)
SECONDS = np.arange(1000)[:, None] + 0.5


def plume(start_s, stop_s, strength=1):
    rise = 1 - np.exp(-np.clip(SECONDS - start_s, 0, stop_s - start_s) / 10)
    return strength * SMELL * rise * np.exp(-np.maximum(SECONDS - stop_s, 0) / 25)


def smelt(changes, onset=LEARNED):
    """The start, wholeness and responses of each verdict, and how many starts were false."""
    rows = REST + changes + np.random.default_rng(0).normal(0, 3, (len(SECONDS), len(REST)))
    trace = Trace(len(REST), ENDS)
    tracker = Tracker(trace, 1_000_000, 10, onset)
    tracker.settle_on(array("H", REST))
    verdicts, false_starts = [], 0
    for second, row in enumerate(np.rint(rows).clip(0, 0xFFFF).astype(int).tolist(), 1):
        news = tracker.feed(array("H", row))
        false_starts += news == READY
        if news == ONSET:
            start_s = second - tracker.elapsed / PARTS
        elif news == VERDICT:
            values = np.array(trace.values, int).reshape(len(REST), -1)
            verdicts.append((start_s, tracker.whole, values[:, 2:] - values[:, :1]))
    return verdicts, false_starts


def starts(changes, onset=LEARNED):
    return [(round(start_s), whole) for start_s, whole, _ in smelt(changes, onset)[0]]


@pytest.mark.parametrize("strength", [0.3, 1, 4])
@pytest.mark.parametrize("start_s", [200, 200.3, 200.7])
def test_the_trace_is_the_one_that_a_valve_would_give(strength, start_s):
    ((found_s, whole, responses),), _ = smelt(plume(start_s, 400, strength))
    rise = 1 - np.exp(-(np.arange(90) + 0.5) / 10)
    bins = [part.mean() for part in np.split(rise, ENDS[:-1])]
    assert whole
    assert found_s == pytest.approx(start_s, abs=0.4)
    assert np.abs(responses / strength - np.outer(SMELL, bins)).max() < 70


def test_drift_recovery_and_a_sensor_that_breaks_are_not_smells():
    assert starts(SECONDS / 2 * np.sign(SMELL)) == []
    assert starts(-np.sign(SMELL) * 2000 * (1 - np.exp(-np.maximum(SECONDS - 100, 0) / 25))) == []
    assert starts(np.where(abs(SECONDS - 500) < 100, [-99_999, 99_999, 0, 0], 0)) == []


@pytest.mark.parametrize("rate_hz", [1, 2, 5])
def test_noise_that_the_spike_filter_has_smoothed_is_no_smell(rate_hz):
    noise = np.random.default_rng(1).normal(0, 100, (3000 * rate_hz + 4, len(REST)))
    despiked = np.median(sliding_window_view(noise, 5, axis=0), axis=2)
    steps = REST + despiked.reshape(-1, rate_hz, len(REST)).mean(axis=1)
    trace = Trace(len(REST), tuple(end * rate_hz for end in ENDS))
    tracker = Tracker(trace, 1_000_000 // rate_hz, 10 * rate_hz, LEARNED)
    tracker.settle_on(array("H", REST))
    news = [tracker.feed(array("H", row)) for row in steps.astype(int).tolist()]
    assert ONSET not in news[600:]  # It takes some minutes to learn the noise.


def test_a_false_start_is_no_smell_and_does_not_swallow_the_real_one():
    assert smelt(plume(200, 203)) == ([], 1)
    assert starts(plume(200, 203, 0.5) + plume(220, 400)) == [(220, True)]


def test_a_short_smell_is_not_whole_and_the_next_is_still_found():
    assert starts(plume(200, 220) + plume(270, 400)) == [(200, False), (270, True)]


def test_a_short_smell_is_no_false_start_to_a_quick_sensor():
    assert starts(SMELL * (abs(SECONDS - 215) < 15)) == [(200, False)]


def test_a_step_in_the_air_does_not_swallow_a_weaker_smell():
    assert starts(SMELL * (SECONDS > 200) + plume(230, 400, 0.3)) == [(230, True)]


def test_a_second_smell_is_found_before_the_first_has_cleared():
    assert starts(plume(200, 300) + plume(330, 500)) == [(200, True), (330, True)]


def test_air_that_stays_changed_becomes_the_baseline():
    (_, _, first), (_, _, second) = smelt(plume(100, 1000) + plume(400, 1000, 0.3))[0]
    assert np.abs(second - 0.3 * first).max() < 30


@pytest.mark.parametrize("onset", [LEARNED, None])
def test_neither_a_late_gust_nor_the_recovery_is_another_smell(onset):
    gusts = sum(plume(start_s, start_s + 10, 0.2) for start_s in (260, 330, 400))
    tail = 0.2 * SMELL * np.exp(-np.maximum(SECONDS - 450, 0) / 120) * (SECONDS > 200)
    assert len(starts(3 * (plume(200, 450) + gusts + tail), onset)) == 1


def test_with_nothing_learned_a_smell_may_move_the_sensors_either_way():
    assert starts(plume(100, 200) - plume(600, 700), None) == [(98, True), (598, True)]

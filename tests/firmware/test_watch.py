"""Warm-up, long-run health and the onset of a smell, on CPython with made-up levels."""

from array import array
from types import SimpleNamespace

import numpy as np
import pytest

from nidor.signal.levels import to_levels
from nidor.simulation.survey import simulate_survey
from nidor_fw import log_format, verdict
from nidor_fw.channels import Channels, count
from nidor_fw.recorder import Recorder
from nidor_fw.trace import Trace
from nidor_fw.watch import WARM_UP_OVERDUE_S, Watch
from nidor_fw.window import Window

REST = np.array([30_000, 31_000, 28_000, 33_000])


def window_of(rows):
    window = Window(len(rows[0]))
    for row in np.rint(rows).clip(0, 65535).astype(int).tolist():
        window.add(array("H", row))
    window.close()
    return window


def noisy(levels, ticks=20, seed=0):
    return levels + np.random.default_rng(seed).normal(0, 4, (ticks, len(REST)))


def warm_up_s(excess):
    """`excess(seconds)` is each sensor's distance from rest."""
    watch = Watch(len(REST))
    for uptime_s in range(30, 3600, 30):
        if watch.is_warm(window_of(noisy(REST + excess(uptime_s), seed=uptime_s)), uptime_s):
            return uptime_s, watch
    return None, watch


def test_warm_up_lasts_as_long_as_the_baseline_moves():
    warm_s, _ = warm_up_s(lambda seconds: 0)
    cold_s, _ = warm_up_s(lambda seconds: 3000 * np.exp(-seconds / 300))
    assert warm_s == 90
    assert 900 <= cold_s <= 1050  # Where the decay falls below 1% a minute.


def test_one_drifting_sensor_delays_the_nose_but_does_not_stop_it():
    ready_s, watch = warm_up_s(lambda seconds: np.array([0, seconds, 0, 0]))
    assert ready_s == WARM_UP_OVERDUE_S
    assert list(watch.faults) == [0, verdict.DRIFTING, 0, 0]


def test_air_that_keeps_changing_does_not_hold_the_nose_back_for_ever():
    ready_s, watch = warm_up_s(lambda seconds: 2 * abs(seconds % 600 - 300))
    assert ready_s == WARM_UP_OVERDUE_S
    assert not any(watch.faults)


def test_a_plume_holds_the_warm_up_only_until_most_sensors_have_recovered():
    def plume(seconds):
        return 3000 * np.clip(seconds / 150, 0, np.exp((150 - seconds) / np.r_[60, 60, 60, 900]))

    ready_s, watch = warm_up_s(plume)
    assert 450 <= ready_s <= 540
    assert not any(watch.faults)
    cold_s, _ = warm_up_s(lambda seconds: plume(seconds) + 3000 * np.exp(-seconds / 300))
    assert 900 <= cold_s <= 1050


def test_noise_that_stirs_one_sensor_after_another_does_not_hold_the_warm_up():
    assert warm_up_s(lambda seconds: 40 * (np.arange(4) == seconds // 30 % 4))[0] <= 210


def test_a_cold_sensor_is_not_calm_for_having_been_at_a_rail():
    def excess(seconds):
        return np.r_[10**6 * (seconds < 150) + 3000 * np.exp(-seconds / 300), seconds < 200, 0, 0]

    assert warm_up_s(lambda seconds: excess(seconds) * np.r_[1, seconds, 0, 0])[0] >= 900


def test_an_array_that_never_settles_gives_no_verdict_and_says_so():
    ready_s, watch = warm_up_s(lambda seconds: seconds)
    assert ready_s is None
    assert watch.alarms() & log_format.UNSETTLED


@pytest.mark.parametrize(
    ("ticks", "level", "fault"),
    [
        (slice(None), 0, verdict.OPEN),
        (slice(None), 65535, verdict.SHORTED),
        (slice(5, 9), 65535, verdict.SATURATED),
    ],
)
def test_a_sensor_at_a_rail_is_named_and_its_level_withheld(ticks, level, fault):
    watch, rows = Watch(len(REST)), noisy(REST)
    rows[ticks, 2] = level
    window = window_of(rows)
    assert not watch.see_air(window, 60)
    assert window.means[2] == 0
    assert list(watch.faults) == [0, 0, fault, 0]
    watch.see_air(window_of(noisy(REST)), 60)
    assert not watch.alarms()


def test_a_sensor_that_stands_still_among_moving_ones_is_stuck():
    watch, rows = Watch(len(REST)), noisy(REST)
    rows[:, 1] = REST[1]
    for _ in range(30):
        assert not any(watch.faults)
        watch.see_air(window_of(rows), 60)
    assert list(watch.faults) == [0, verdict.STUCK, 0, 0]


def test_a_sensor_that_a_smell_showed_to_be_stuck_stays_so_until_it_moves():
    watch = Watch(len(REST))
    watch.faults[1] = verdict.STUCK
    watch.see_air(window_of([REST] * 60), 60)
    assert list(watch.faults) == [0, verdict.STUCK, 0, 0]
    watch.see_air(window_of(noisy(REST)), 60)
    assert not any(watch.faults)


HISS, CREEP, STILL = (0, 1, 0, 1, 2), range(64), (0,)


def states_after(*spells):
    """Each spell gives each of three channels its readings, which repeat."""
    channels, levels = Channels([(1000, 5e6)] * 3), array("H", [30_000] * 3)
    for spell in spells:
        for tick in range(64):
            readings = array("I", [500 + each[tick % len(each)] for each in spell])
            count(channels.words, readings, levels, 3)
        channels.judge(64, readings)
    return list(channels.states)


def test_a_stuck_channel_stays_so_when_the_others_fall_quiet():
    spells = [(STILL, HISS, HISS), *[(STILL, CREEP, CREEP)] * 2, [STILL] * 3]
    assert states_after(*spells) == [verdict.STUCK, 0, 0]
    assert states_after(*spells, [HISS] * 3) == [0, 0, 0]


def test_an_array_that_hissed_and_freezes_is_stuck_and_a_quiet_one_is_not():
    partway = HISS * 3 + STILL * 49
    assert states_after([HISS] * 3, [partway] * 3, *[[STILL] * 3] * 5) == [verdict.STUCK] * 3
    assert states_after([STILL] * 3) == states_after([CREEP] * 3, [STILL] * 3) == [0, 0, 0]


def pumped(watch, response):
    trace = Trace(len(REST), (1, 2))
    trace.values = array("H", [v for rest in REST for v in (rest, *[rest + response] * 3)])
    watch.see_trace(trace, bytearray(len(REST)))
    watch.see_flow(trace, 300)
    return watch.alarms()


def test_cycles_that_smell_nothing_mean_a_dead_pump_until_one_does():
    watch = Watch(len(REST))
    alarms = [pumped(watch, response) for response in (900, 5, 9, 0, 7, 3, 8, -900)]
    assert [bool(bits & log_format.DEAD_PUMP) for bits in alarms] == [False] * 6 + [True, False]


def test_an_array_whose_responses_fade_has_lost_its_dynamics():
    watch = Watch(len(REST))
    assert not any(pumped(watch, 1000 + 100 * (cycle % 7)) for cycle in range(3 * 96))
    alarms = [pumped(watch, 150) for _ in range(3 * 96)]
    flagged_h = alarms.index(log_format.NO_DYNAMICS) * 300 / 3600
    assert flagged_h < 8
    assert alarms[-1] == log_format.NO_DYNAMICS  # It must not become the new normal.
    assert not pumped(watch, 1000)


def test_the_survey_papers_failure_is_flagged_within_a_day_and_not_before():
    survey = simulate_survey(days=12, failure_day=10, gaps=False)
    sensors = list(survey.sensors)
    watch = Watch(len(sensors))
    levels = to_levels(survey.table[sensors].to_numpy(), "volts").tolist()
    for time, row in zip(survey.table["time"], levels, strict=True):
        window = SimpleNamespace(means=array("H", row), lows=row, highs=row)
        watch.see_air(window, 60)
        if watch.alarms():
            assert watch.alarms() == log_format.NO_DYNAMICS
            assert 0 < (time - survey.failure_start).total_seconds() < 86_400
            return
    pytest.fail("never flagged")


def test_a_unit_with_no_model_finds_a_stuck_sensor_in_a_smell_but_not_in_clean_air():
    recorder = Recorder(("A", "B", "C"), "conductance")
    still, noisy, responding = [9000] * 12, [9000, 9002] + [9001] * 10, [9000] + [9500] * 11
    recorder.judge(array("H", responding + still + responding))
    assert list(recorder.faults) == [0, verdict.STUCK, 0]
    recorder.judge(array("H", noisy + still + noisy))
    assert not any(recorder.faults)

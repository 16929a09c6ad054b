"""Where air comes from, its cycles, and which air people complain of."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nidor import NidorError
from nidor.data.clock import zone_of
from nidor.data.table import ReadOptions
from nidor.survey.air_types import describe
from nidor.survey.analysis import Settings, survey
from nidor.survey.cycles import cycles_of
from nidor.survey.events import event_rates, read_events
from nidor.survey.intervals import Groups
from nidor.survey.observations import DAY_S, HOUR_S, Site
from nidor.survey.origins import RINGS, SPOKES, PolarGrid, find_origins
from nidor.survey.plots.time_axis import envelope, time_axis
from nidor.survey.wind import wind_at
from tests.support.browser import open_page
from tests.support.surveys import START_S, observations_of, planted_types, table_of

DAYS = np.arange(30).repeat(24)
ONE_GROUP = Groups(np.zeros(len(DAYS), int), 1, DAYS)


def hourly(days, **fields):
    seconds = START_S + HOUR_S * np.arange(24.0 * days)
    return observations_of(seconds, np.zeros((len(seconds), 1)), **fields)


def test_intervals_hold_the_truth_although_a_days_rows_are_alike():
    random, held = np.random.default_rng(0), []
    for _ in range(300):
        weather = random.normal(size=30)[DAYS]
        values = (weather + random.normal(size=len(DAYS))) / np.sqrt(2)
        calls = random.poisson(0.1 * random.gamma(2, 0.5, 30)[DAYS])
        found = {
            0: ONE_GROUP.means(values),
            0.25: ONE_GROUP.shares(values > stats.norm.ppf(0.75)),
            0.1: ONE_GROUP.rates(calls, np.ones(len(DAYS))).estimate(),
        }
        held.append([each.low[0] <= truth <= each.high[0] for truth, each in found.items()])
    assert np.mean(held, axis=0) == pytest.approx([0.95] * 3, abs=0.035)


def test_scattered_events_get_the_exact_poisson_interval_and_a_crowd_counts_once():
    scattered, crowd = np.zeros((2, len(DAYS)))
    scattered[: 10 * 24 : 24], crowd[5] = 1, 10
    hours = np.full(len(DAYS), 1 / len(DAYS))
    assert np.ravel(ONE_GROUP.rates(scattered, hours).estimate()) == pytest.approx(
        [10, 4.795, 18.39], 1e-3
    )
    assert np.ravel(ONE_GROUP.rates(crowd, hours).estimate()) == pytest.approx(
        [10, 0.2532, 55.72], 1e-3
    )


def test_a_source_is_found_from_each_site_and_none_is_found_in_noise():
    random, rows = np.random.default_rng(0), np.arange(24 * 80)
    wind = {
        "wind_direction": random.uniform(0, 360, len(rows)),
        "wind_speed": random.uniform(0, 6, len(rows)),
    }
    observations = hourly(80, context=wind)
    observations.sites = (Site("south", slice(0, 960)), Site("east", slice(960, 1920)))
    off = np.radians(wind["wind_direction"] - np.where(rows < 960, 0, 270))
    plume = np.exp(4 * np.cos(off)) * wind["wind_speed"]
    noise = [(f"noise {n}", random.lognormal(size=len(rows))) for n in range(20)]
    south, east = find_origins(observations, rows, [("plume", plume), *noise])
    assert [at.direction(at.origins[0]) for at in (south, east)] == ["345° to 15°", "255° to 285°"]
    assert sum(o.likeliest is not None for at in (south, east) for o in at.origins[1:]) <= 2
    surface = PolarGrid(east.wind, east.wind.speeds).means(east.origins[0].values)
    ring, spoke = np.unravel_index(np.nanargmax(surface), surface.shape)
    assert ring > 0.7 * RINGS
    assert spoke * 360 / SPOKES == pytest.approx(270, abs=10)


def test_a_polar_surface_is_blank_where_no_wind_blew():
    speeds = np.linspace(1, 5, 400)
    wind = wind_at(np.arange(400), {"wind_direction": np.full(400, 90.0), "wind_speed": speeds})
    surface = PolarGrid(wind, speeds).means(np.full(400, 7.0))
    assert surface[RINGS // 2, SPOKES // 4] == pytest.approx(7)
    assert np.isnan(surface[RINGS // 2, 3 * SPOKES // 4])


def test_cycles_follow_the_zones_clock_through_summer_time():
    observations = hourly(200, utc_offset_s=0, zone=zone_of("Europe/London"))
    local = pd.to_datetime(observations.seconds, unit="s", utc=True).tz_convert("Europe/London")
    rush = ((local.hour == 8) & (local.day_of_week == 0)).astype(float)
    cycles = cycles_of(observations, np.arange(len(rush)), {"NO": rush}).query("mean > 0")
    assert cycles.query("cycle != 'month'")[["cycle", "at"]].to_numpy().tolist() == [
        ["hour", 8],
        ["weekday", 1],
    ]


def test_long_pauses_are_cut_from_the_time_axis_and_short_ones_are_not():
    observations = hourly(10)
    observations.seconds[120:] += 400 * DAY_S
    (cut,) = time_axis(observations).cuts
    assert cut == pytest.approx(1000 * (observations.seconds[119:121] + np.array([3600, 0])), abs=1)
    mean = envelope(observations, observations.sites[0], observations.seconds, np.arange(240.0))[2]
    assert np.isfinite(mean).sum() > 70
    observations = hourly(10)
    observations.seconds[120:] += 3 * DAY_S
    assert len(observations.campaigns_s) == 1


def test_a_long_series_is_drawn_with_few_points_and_its_peak():
    observations = hourly(4000)
    values = np.zeros(len(observations))
    values[54_321] = 7
    *_, most = envelope(observations, observations.sites[0], observations.seconds, values)
    assert (len(most), most.max()) == (pytest.approx(700, abs=1), 7)


def test_the_bulk_of_skewed_air_is_called_the_lowest():
    centroids = np.array([[-0.2, -0.15], [0.1, 0.2], [3, 0.1]])
    assert describe(centroids, ["H2S", "SO2"]) == [
        "lowest overall",
        "near the average",
        "very high H2S",
    ]


@pytest.fixture(scope="module")
def planted():
    seconds, values, truth = planted_types(3000)
    settings = Settings(choose_size=False, clusters=3, factors=0)
    values[:144] = np.nan
    return survey(observations_of(seconds, values), settings), truth


def rates_for(tmp_path, found, seconds, period=None, **columns):
    table = pd.DataFrame(
        {"Received": pd.to_datetime(seconds, unit="s"), "Note": "eggs, bad", **columns}
    )
    table.to_csv(tmp_path / "calls.csv", index=False)
    return event_rates(
        found, read_events(tmp_path / "calls.csv", ReadOptions(), found.observations, period)
    )


def test_a_rate_is_events_over_the_hours_that_the_air_lasted(planted, tmp_path):
    found, truth = planted
    rows = np.r_[np.flatnonzero(truth == 2)[60::15], np.flatnonzero(truth == 0)[100::300]]
    seconds = np.r_[found.observations.seconds[rows] + 599, START_S + 60, START_S - DAY_S]
    rates = rates_for(tmp_path, found, seconds)
    types, hours = rates.by("air_type", "roof"), np.bincount(truth[144:]) / 6
    assert (rates.total, rates.matched) == (len(seconds), (rows >= 144).sum())
    assert types["hours"].tolist() == pytest.approx(hours)
    assert types["rate"].tolist() == pytest.approx(
        100 * np.bincount(truth[rows[rows >= 144]]) / hours
    )
    assert types["clear"].tolist() == [False, False, True]
    assert "most often in Type 3" in rates.finding("roof")
    json.dumps(rates.summary(), allow_nan=False)
    part = rates_for(tmp_path, found, seconds, "2025-01-05/2025-01-06")
    assert part.by("air_type", "roof")["hours"].sum() == pytest.approx(48)


def test_a_long_records_hours_are_all_counted_from_a_part_of_its_rows(
    planted, tmp_path, monkeypatch
):
    seconds = planted[0].observations.seconds[200::77]
    whole = rates_for(tmp_path, planted[0], seconds).by("air_type", "roof")
    monkeypatch.setattr("nidor.survey.events.MAX_SAMPLE_ROWS", 600)
    thinned = rates_for(tmp_path, planted[0], seconds).by("air_type", "roof")
    assert thinned["events"].tolist() == whole["events"].tolist()
    assert thinned["hours"].sum() == pytest.approx(whole["hours"].sum())
    assert thinned["hours"].tolist() == pytest.approx(whole["hours"].tolist(), rel=0.05)


def test_events_that_ignore_the_air_single_out_no_type(planted, tmp_path):
    seconds = START_S + np.random.default_rng(0).integers(DAY_S, 20 * DAY_S, 60)
    assert rates_for(tmp_path, planted[0], seconds).finding("roof").startswith("No air type")


def test_events_count_at_the_site_that_they_name(planted, tmp_path):
    seconds = START_S + 2.5 * DAY_S + np.arange(4) * HOUR_S
    assert rates_for(tmp_path, planted[0], seconds, site=["Roof", "yard"] * 2).matched == 2
    assert rates_for(tmp_path, planted[0], seconds, location="4 Mill Lane").matched == 4


@pytest.mark.parametrize(("days", "cause"), [([2, 3], "without times of day"), ([90.5], "None of")])
def test_events_that_cannot_be_placed_are_refused(planted, tmp_path, days, cause):
    with pytest.raises(NidorError, match=cause):
        rates_for(tmp_path, planted[0], START_S + DAY_S * np.array(days))


def test_a_campaign_with_long_headings_and_complaints_reads_in_a_browser(cli, tmp_path):
    seconds, values, truth = planted_types(900)
    seconds[450:] += 300 * DAY_S
    gases = ["ammonia", "methane", "nitrogen dioxide", "nitrogen monoxide"]
    names = [f"Hourly mean mass concentration of {gas} in ambient air" for gas in gases]
    table = table_of(seconds, values, names, wd=90.0 * truth, ws=1 + np.arange(900) % 5)
    table.to_csv(tmp_path / "air.csv", index=False)
    table["time"][truth == 1][::9].to_csv(tmp_path / "calls.csv", index=False)
    options = ["--events", tmp_path / "calls.csv", "--clusters", 3, "--at", "2025-01-02", "--json"]
    result = cli("survey", tmp_path / "air.csv", "-o", tmp_path / "out", *options).json
    assert [origin["direction"] for origin in result["origins"][:3]] == [0, 90, 180]
    assert [rate["rate"] > 0 for rate in result["events"]["rates"]] == [False, True, False]
    page = open_page(result["report"])
    assert set(gases) <= set(page.labels)
    assert {"Events", "Where it comes from"} <= set(page.headings)
    assert (page.errors, page.overflows) == ([], [])

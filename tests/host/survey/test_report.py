import json
from dataclasses import replace
from datetime import timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from nidor.data.spreadsheet import write_csv
from nidor.survey.field_log import read_field_log
from nidor.survey.observations import DAY_S
from nidor.survey.timing import in_zone
from nidor_fw import log_format
from nidor_fw.verdict import UNKNOWN
from tests.support.browser import open_page
from tests.support.field import LogWriter
from tests.support.surveys import START_S, planted_types, sound_air, table_of

NAMES = ["<b>x</b>", "$a^{$", "柴油", "=SUM(A1)"]


def test_a_table_gives_a_page_that_reads_in_a_browser(cli, tmp_path):
    seconds, values = sound_air(days=30)
    values, wind = values[:, :4], np.random.default_rng(0).uniform(0, 360, len(seconds))
    values[1500:] = np.quantile(values, 0.9, axis=0) + values[1500:] / 1000
    table = table_of(seconds, values, NAMES, wind_direction=wind, wind_speed=2 + wind % 3)
    write_csv(tmp_path / "roof.csv", table.drop(range(300, 500)))
    out = tmp_path / "out"
    result = cli(
        "survey", tmp_path / "roof.csv", "-o", out, "--air-types", "<i>,=A1", "--json"
    ).json

    assert (result["rows"], result["clusters"], result["gaps"]) == (len(table) - 200, 2, 1)
    assert [(f["start"], f["end"]) for f in result["failures"]] == [
        (table["time"][1500].isoformat(), table["time"].max().isoformat())
    ]
    cells, rows = pd.read_csv(out / "cells.csv"), pd.read_csv(out / "rows.csv")
    assert len(cells) == np.prod(result["shape"])
    assert set(rows["air_type"]) == {"<i>", "'=A1"}
    sound = rows[rows["status"] != "left out"]
    assert cells["hits"].sum() == len(sound) == 1300
    assert sound["quantization_error"].mean() == pytest.approx(result["quantization_error"], 1e-3)

    page = open_page(out / "report.html")
    assert page.headings == [
        *("Coverage and failures", "Daily and weekly cycles", "The map", "Air types"),
        *("Air types over time", "Unusual episodes", "Sources", "Other measurements"),
        *("Where it comes from", "Files"),
    ]
    assert "stopped following the air" in page.text
    assert "metal-oxide" not in page.text
    assert {*NAMES, "<i>"} <= set(page.labels)
    assert not {"b", "i"} & set(page.tags)
    assert page.figures >= 18
    assert (page.errors, page.overflows) == ([], [])


def drive(path):
    """Six trips east along one road, each with 5 minutes of warm-up and 10 cycles."""
    log, (_, ratios, truth) = LogWriter(sensors=list("ABCD")), planted_types(60)
    for trip in range(6):
        log.start()
        log.clock(0, int(START_S + trip * DAY_S))
        log.note(log_format.READY, 300)
        for cycle in range(10):
            row = 10 * trip + cycle
            trace = np.full((4, 12), 20_000)
            trace[:, 1:] += np.rint(2048 * np.log2(ratios[row]))[:, None].astype(int)
            context = {"load_pct": 10 + 30 * int(truth[row]), "rpm": 1500}
            context |= {"faults": bytes([0, 0, 1, 0])} if row == 5 else {}
            context |= {"latitude_udeg": 48_100_000, "longitude_udeg": 11_500_000 + 9000 * cycle}
            log.cycle(
                300 + 300 * cycle, UNKNOWN if cycle == 9 else truth[row], trace.ravel(), **context
            )
    return log.store(path), ratios, truth


def test_a_field_log_adds_verdicts_and_a_route(cli, tmp_path):
    store, ratios, truth = drive(tmp_path / "field")
    out = tmp_path / "out"
    assert (
        cli("survey", store.path, "-o", out, "--factors", "0", "--zone", "-05:00", "--json").json[
            "rows"
        ]
        == 60
    )
    by_day, by_trip, by_load = (
        pd.read_csv(out / f"verdicts-by-{n}.csv") for n in ("day", "trip", "load")
    )
    assert by_day["day"][0].startswith("2024-12-31")
    assert by_day["unknown"].tolist() == [1] * 6
    assert by_trip["warm_up_s"].tolist() == [300] * 6
    assert by_load["diesel"][0] == by_day["diesel"].sum() > 0
    cells = pd.read_csv(out / "cells.csv")
    assert ratios.min() <= cells["B"].min() < cells["B"].max() <= ratios.max()

    legs = json.loads((out / "route.geojson").read_text())["features"]
    assert legs[0]["geometry"]["coordinates"][0] == pytest.approx([11.5, 48.1], abs=1e-4)
    assert {leg["properties"]["air_type"] for leg in legs} == {f"Type {t + 1}" for t in truth}
    assert all(leg["properties"]["start"][:10] == leg["properties"]["end"][:10] for leg in legs)

    page = open_page(out / "report.html")
    assert page.headings[:2] == ["What was smelled", "What the unit reported"]
    assert "faulty sensor C\t1\t1" in page.text
    assert "Route" in page.headings
    assert "Hours lost to warm-up\n0.5" in page.text
    assert (page.errors, page.overflows) == ([], [])


def roadside(path, minutes):
    """With no valve: a record of air each minute, and every 20 minutes a smell, mostly unknown."""
    log, random = LogWriter(), np.random.default_rng(0)
    log.start()
    log.clock(0, int(START_S))
    for minute in range(minutes):
        place = {"latitude_udeg": 48_102_000 + 20_000 * (minute % 40), "longitude_udeg": 11_502_000}
        if minute % 20 == 5:
            trace = np.tile([30_000] + [32_000] * 11, 6)
            log.cycle(60 * minute, UNKNOWN if minute % 40 == 5 else 0, trace, **place)
        else:
            log.ambient(60 * minute, 30_000 + random.integers(-99, 99, 6), **place)
    return log.store(path).path


@pytest.mark.parametrize(("minutes", "unknown"), [(120, 3), (10, 1)])
def test_a_drive_leads_with_its_smells_and_counts_the_novel_ones(cli, tmp_path, minutes, unknown):
    field, out = roadside(tmp_path / "field", minutes), tmp_path / "out"
    result = cli("survey", field, "-o", out, "--factors", "0", "--zone", "+09:00", "--json").json
    strange = result["smells"][-1]
    assert (strange["smell"], strange["times"]) == ("unknown", unknown)
    assert strange["place"] == pytest.approx([48.202, 11.502], abs=1e-4)
    assert strange["times_there"] == unknown
    assert (result["episodes"], result.get("gaps", 0)) == (unknown, 0)
    assert (pd.read_csv(out / "smells.csv")["smell"] == "unknown").sum() == unknown
    assert cli("pull", "--from", field, "-o", tmp_path / "copy").stdout.startswith("smelled")


def test_smells_move_into_a_zone_with_the_readings(tmp_path):
    log = read_field_log([roadside(tmp_path, 10)])
    log = replace(log, observations=in_zone(log.observations, timezone(timedelta(hours=9))))
    assert log.novel["start_s"].tolist() == [log.observations.seconds[0] + 300]


def test_a_strange_smell_that_recurs_behind_a_valve_is_unusual_and_clean_air_is_not(tmp_path):
    log = LogWriter()
    log.start()
    for cycle, rise in enumerate([2000, 2000, 10, 10, 2000, 10]):
        log.cycle(300 * cycle, UNKNOWN, np.tile([30_000] + [30_000 + rise] * 11, 6))
    novel = read_field_log([log.store(tmp_path).path]).novel
    assert (novel["records"].tolist(), novel["start_s"].tolist()) == ([2, 1], [0, 1200])


def test_a_users_files_are_never_replaced(cli, tmp_path):
    table = table_of(*planted_types(50)[:2])
    for name in ("rows.csv", "air.csv"):
        write_csv(tmp_path / name, table)
    assert "is an input" in cli("survey", tmp_path / "rows.csv", "-o", tmp_path).error
    assert "would replace" in cli("survey", tmp_path / "air.csv", "-o", tmp_path).error
    assert {path.name for path in tmp_path.iterdir()} == {"rows.csv", "air.csv"}


def test_a_file_that_is_only_named_like_a_map_is_not_overwritten(cli, tmp_path):
    write_csv(tmp_path / "air.csv", table_of(*planted_types(50)[:2]))
    (tmp_path / "map.json").write_text('{"type": "FeatureCollection"}')
    assert "would replace" in cli("survey", tmp_path / "air.csv", "-o", tmp_path).error


def test_the_model_cannot_take_the_name_of_a_report_file(cli, tmp_path):
    write_csv(tmp_path / "air.csv", table_of(*planted_types(50)[:2]))
    options = ("--unit", "ohms", "--model", tmp_path / "map.json", "-o", tmp_path)
    assert "another --model" in cli("survey", tmp_path / "air.csv", *options).error


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--shape", "big"], "--shape"),
        (["--at", "noon"], "time noon"),
        (["--model", "m"], "--unit"),
        (["--model", "m", "--unit", "ohms", "--air-types", "a,b"], "--scale log"),
    ],
)
def test_bad_options_name_the_cause(cli, tmp_path, options, cause):
    write_csv(tmp_path / "air.csv", table_of(*planted_types(50)[:2]))
    assert cause in cli("survey", tmp_path / "air.csv", "-o", tmp_path / "out", *options).error

import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nidor.core.errors import NidorError
from nidor.field import dating
from nidor.field.segments import read_log
from nidor.field.store import FieldStore
from nidor.field.traces import field_traces
from nidor_fw import log_format, verdict
from tests.support.field import LogWriter

NOON = 1_750_000_000
CLOCK, GPS, HOST = 1, 2, 3


def tables_of(log):
    return dating.from_segments(read_log([bytes(data) for data in log.segments]))


def unix_s(times):
    return [None if pd.isna(time) else int(time.timestamp()) for time in times]


def short_log(cycles=3, **description):
    log = LogWriter(**description)
    log.start()
    log.clock(0, NOON)
    for index in range(cycles):
        log.cycle(300 * index, label=index % 3)
    return log


def test_a_cycle_is_read_with_no_model_at_hand():
    log = LogWriter()
    log.start()
    trace = np.full((6, 12), 20_480)
    trace[1, 1:] = 20_480 - 1024
    log.cycle(400, label=2, trace=trace.ravel(), faults=bytes([0, 0, 0, 0, 0, 1]), alarms=3)
    row = tables_of(log).records.iloc[0]
    assert (row["verdict"], row["confidence"], row["early_seconds"]) == ("柴油", 0.9, 27)
    assert (row["level_A"], row["response_B"], row["bin10_B"]) == (10, -0.5, -0.5)
    assert (row["faults"], row["alarms"]) == ("F", "sensor fault; dead pump")
    assert np.isnan(row["level_F"])
    assert not row["trainable"]
    assert row["trace"] == trace.astype("<u2").tobytes()


def test_a_blend_of_one_class_with_itself_is_no_mixture():
    log = short_log(0)
    log.cycle(0, blend=(2, 2, 100))
    log.cycle(300, blend=(2, 0, 70))
    mixtures = tables_of(log).records["mixture"]
    assert pd.isna(mixtures[0])
    assert mixtures[1].startswith("70% 柴油; 30% ")


def maybe(low, high):
    return st.none() | st.integers(low, high)


@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "temperature_cdeg": maybe(-4000, 8500),
                "humidity_cpct": maybe(0, 10_000),
                "latitude_udeg": maybe(-90_000_000, 90_000_000),
                "longitude_udeg": maybe(-180_000_000, 180_000_000),
                "rpm": maybe(0, 8000),
                "load_pct": maybe(0, 100),
                "supply_mv": maybe(0, 31_000),
            }
        ),
        min_size=1,
        max_size=3,
    )
)
def test_context_comes_back_within_half_a_step(contexts):
    log = LogWriter()
    for known in contexts:
        log.ambient(0, **known)
    (records,) = dating.record_tables(read_log([bytes(log.segments[0])]))
    for attribute, _, _, step in (field for group in log_format.CONTEXT for field in group):
        column, per_unit = dating.CONTEXT_COLUMNS[attribute]
        given = np.array([known[attribute] for known in contexts], float)
        np.testing.assert_allclose(records[column] * per_unit, given, rtol=0, atol=step / 2 + 1e-3)


def test_one_known_time_dates_a_whole_boot_and_the_best_source_wins():
    log = LogWriter()
    log.start()
    log.cycle(100)
    log.clock(150, 999, CLOCK)
    log.clock(200, NOON + 200, GPS)
    log.cycle(400)
    records = tables_of(log).records
    assert unix_s(records["time"]) == [NOON + 100, NOON + 400]
    assert set(records["time_source"]) == {"gps"}


def test_the_hosts_time_reaches_back_over_resets_but_not_over_a_power_cut():
    log = LogWriter()
    for since_s in (0, 0, 1000):
        log.start(since_s=since_s)
        log.cycle(100)
    log.clock(500, NOON + 1500, HOST)
    records = tables_of(log).records
    assert unix_s(records["time"]) == [None, NOON + 100, NOON + 1100]
    assert records[["boot", "uptime_s"]].to_numpy().tolist() == [[1, 100], [2, 100], [3, 100]]


def test_a_trip_that_ends_in_its_warm_up_is_lost_to_it(tmp_path):
    log = LogWriter()
    log.start()
    log.start(warming_s=240)
    log.note(log_format.READY, 600)
    log.cycle(610)
    trips = log.store(tmp_path).trips()
    assert trips[["duration_s", "warm_up_s", "records"]].to_numpy().tolist() == [
        [240, 240, 0],
        [700, 600, 1],
    ]


def test_units_merge_without_duplicates(tmp_path, cli):
    short_log(2).store(tmp_path / "monday")
    short_log(5).store(tmp_path / "friday")
    short_log(4, unit="0123456789ab", log="0000cafe", sensors=["A", "Z"]).store(tmp_path / "van")
    sources = [f"--from={tmp_path / name}" for name in ("friday", "van", "monday", "van")]
    merged = cli("pull", *sources, "-o", tmp_path / "all", "--json").json
    assert (merged["records"], merged["damaged"], len(merged["units"])) == (9, 0, 2)
    table = pd.read_parquet(tmp_path / "all" / "records.parquet")
    assert table["record"].is_unique
    assert table["level_Z"].notna().sum() == 4
    assert cli("pull", *sources, "-o", tmp_path / "all", "--json").json["new_records"] == 0


def test_a_unit_whose_flash_was_erased_does_not_overwrite_its_old_log(tmp_path):
    short_log(3).store(tmp_path)
    assert len(short_log(2, log="0000cafe").store(tmp_path).records()) == 5


def test_a_copy_that_was_damaged_later_does_not_replace_a_sound_one(tmp_path):
    log = short_log(3)
    log.store(tmp_path)
    log.cycle(900)
    log.segments[0][log.spans[1][1] + 9] ^= 1
    store = log.store(tmp_path)
    assert list(store.records()["number"]) == [0, 1, 2, 3]
    assert store.damage.records == 0


def test_damage_is_counted_for_the_user(tmp_path, cli):
    log = short_log(5)
    log.segments[0][log.spans[2][1] + 20] ^= 0xFF
    (tmp_path / "000001.log").write_bytes(log.segments[0])
    outcome = cli("pull", "--from", tmp_path / "000001.log", "-o", tmp_path / "field", "--json")
    assert (outcome.json["records"], outcome.json["damaged"]) == (4, 1)
    assert "Records lost: 1" in outcome.stderr


def test_a_pull_warns_of_what_nobody_was_there_to_see(tmp_path, cli):
    log = short_log(1)
    log.note(log_format.ERROR, 5, b"MemoryError")
    log.rotate()
    log.cycle(300)
    log.rotate()
    log.start(cause=2, since_s=400)
    log.note(log_format.PARTS, 1, b"gps")
    log.cycle(100, faults=bytes([0, verdict.STUCK, 0, 0, 0, 0]), alarms=log_format.NO_DYNAMICS)
    log.store(tmp_path / "unit")
    next((tmp_path / "unit").rglob("000002.log")).unlink()
    merge = ("pull", "--from", tmp_path / "unit", "-o", tmp_path / "field", "--json")
    warnings = "\n".join(cli(*merge).json["warnings"])
    for words in ("B is faulty", '"no dynamics"', "MemoryError", "watchdog", "gps", "elsewhere"):
        assert words in warnings
    assert "first at 2025-06-15T15:15:00Z" in warnings
    assert len(cli(*merge).json["warnings"]) == 1  # Old troubles are not told again.


def test_what_a_cut_off_pull_copied_is_told_by_the_next(tmp_path, cli):
    log = short_log(2)
    log.store(tmp_path / "field").export()
    log.cycle(900, alarms=log_format.NO_DYNAMICS)
    log.store(tmp_path / "field")
    log.store(tmp_path / "unit")
    merge = ("pull", "--from", tmp_path / "unit", "-o", tmp_path / "field", "--json")
    resumed = cli(*merge).json
    assert resumed["new_records"] == 1
    assert "no dynamics" in resumed["warnings"][0]
    (tmp_path / "field" / "records.parquet").write_bytes(b"spoiled")
    assert cli(*merge).json["new_records"] == 3


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_a_log_of_two_models_is_labelled_without_a_warning_from_pandas(tmp_path, cli):
    short_log().store(tmp_path)
    short_log(log="0000cafe", sensors=list("UVWXYZ")).store(tmp_path)
    assert "6 unlabelled" in cli("label", tmp_path).stdout


def test_a_formula_stays_text_in_the_csv(tmp_path):
    short_log().store(tmp_path).export()
    with open(tmp_path / "records.csv", encoding="utf-8-sig") as file:
        verdicts = [row["verdict"] for row in csv.DictReader(file)]
    assert verdicts == ["diesel", "'=SUM(A1)", "柴油"]


def test_an_empty_store_has_empty_tables(tmp_path):
    store = FieldStore(tmp_path, may_be_new=True)
    store.export()
    assert (len(store.records()), len(store.notes()), len(store.trips())) == (0, 0, 0)


def test_a_folder_of_other_things_is_left_alone(tmp_path, cli):
    (tmp_path / "records.csv").write_text("mine")
    assert "not a pulled field log" in cli("pull", "-o", tmp_path, "--port", "none").error
    assert (tmp_path / "records.csv").read_text() == "mine"


def test_a_failed_pull_leaves_no_folder_behind(tmp_path, cli):
    assert "no field log" in cli("pull", "--from", tmp_path, "-o", tmp_path / "field").error
    assert not (tmp_path / "field").exists()


def test_a_newer_store_is_refused(tmp_path):
    (tmp_path / "field.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(NidorError, match="Upgrade nidor"):
        FieldStore(tmp_path)


def test_training_gets_only_sound_labelled_cycles_of_its_timing(tmp_path, cli):
    log = short_log(1, bin_ends=[45, 90])
    log.rotate(bin_ends=list(range(9, 91, 9)))
    log.cycle(600, temperature_cdeg=2150)
    log.cycle(900, faults=bytes([verdict.OPEN] + [0] * 5), alarms=log_format.SENSOR_FAULT)
    log.start()
    log.cycle(100, alarms=log_format.DRIFT)
    store = log.store(tmp_path)
    assert cli("label", tmp_path, "--all", "--set", "bus", "--json").json["changed"] >= 3
    traces = field_traces(store)
    assert list(traces.names) == ["0000beef-1", "0000beef-3"]
    assert list(traces.groups) == ["a1b2c3d4e5f6 2025-06-15", "0000beef-boot2"]
    assert traces.levels[0].ravel().tolist() == list(range(30_000, 30_072))
    assert (traces.labels[0], traces.temperature_c[0]) == ("bus", 21.5)

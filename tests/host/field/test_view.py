"""What the studio's Field screen is drawn from."""

import numpy as np
import pytest

from benchmarks.long_log import write_long_log
from nidor import api
from nidor.training.robustness.references import calibrate_from
from nidor_codegen.model import load_model
from nidor_fw.verdict import UNKNOWN
from tests.support.field import LogWriter

FITTED, BARE = "a1b2c3d4e5f6", "ffee00112233"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two") / "field"
    write_long_log(folder, days=1, ambient=True, unit=FITTED)
    write_long_log(folder, days=1, unit=BARE, fitted=False)
    return folder


def test_a_unit_with_no_clock_is_placed_by_its_running_time(folder):
    view = api.FieldView(folder)
    trips, records = (dict([*each.groupby("unit")]) for each in (view.trips, view.records))
    assert view.is_dated(trips[FITTED])
    assert not view.is_dated(trips[BARE])
    assert (records[BARE]["running_s"].diff().dropna() > 0).all()
    assert records[BARE]["running_s"].iloc[0] == 0
    assert records[BARE]["east_km"].isna().all()


def test_naming_a_group_labels_its_records_and_no_other(folder):
    first, second = api.FieldView(folder).unknown_smells(10)
    api.label(folder, first.records, set="paint")
    view = api.FieldView(folder)
    assert view.records.index[view.records["smell"] == "paint"].tolist() == first.records
    assert (view.unknown_smells(10), view.latest_edit) == ([second], "label paint")
    api.label(folder, undo=True)
    assert api.FieldView(folder).unknown_smells(10) == [first, second]


def test_a_known_record_lies_on_its_own_class(folder):
    view = api.FieldView(folder)
    trace = view.trace(view.records.index[view.records["verdict"] == "lpg"][0])
    gaps = {
        name: np.abs(np.log2(trace.ratios / usual)).mean() for name, usual in trace.nearest.items()
    }
    assert next(iter(gaps)) == min(gaps, key=gaps.get) == "lpg"
    assert view.trace(view.records.index[view.records["kind"] == "ambient"][0]) is None


def test_a_steady_trace_with_a_dead_sensor_and_no_model_at_hand(tmp_path):
    log = LogWriter(baseline_ticks=0, bin_ends=[10, 20])
    log.start()
    log.cycle(60, trace=[20_480, 22_528, 22_528, 18_432] * 6, faults=bytes([1, 0, 0, 0, 0, 0]))
    trace = api.FieldView(log.store(tmp_path).path).trace("0000beef-0")
    assert (trace.steady, trace.time_s, trace.nearest) == (True, [5, 15], {})
    assert np.isnan(trace.ratios[0]).all()
    assert trace.ratios[1].tolist() == [2, 0.5]


def test_a_route_over_the_date_line_stays_whole_and_plain_air_is_no_smell(tmp_path):
    log = LogWriter()
    log.start()
    for uptime_s, (north, east) in enumerate([(0, 0), (60, 179.99), (60, -179.99)]):
        where = {"latitude_udeg": north * 10**6, "longitude_udeg": round(east * 1e6)}
        log.cycle(uptime_s, UNKNOWN, [30_000] * 72, **where)
    view = api.FieldView(log.store(tmp_path).path)
    assert view.records["east_km"].tolist() == pytest.approx(
        [np.nan, -0.556, 0.556], abs=0.01, nan_ok=True
    )
    assert view.unknown_smells(10) == []


def test_a_calibration_takes_only_its_own_units_records(folder):
    view = api.FieldView(folder)
    model, known = load_model(view.deployed), view.records[view.records["verdict"] == "lpg"]
    own, others = (known.index[known["unit"] == unit].tolist() for unit in (FITTED, BARE))
    api.label(folder, own[:4] + others[:3], set="lpg")
    assert len(calibrate_from(model, folder, unit_id=FITTED).calibration.references) == 4
    with pytest.raises(api.NidorError, match="this unit is 0123"):
        calibrate_from(model, folder, unit_id="0123")
    with pytest.raises(api.NidorError, match="several units"):
        calibrate_from(model, folder)
    api.label(folder, undo=True)


def test_a_unit_that_has_logged_nothing_yet(tmp_path):
    log = LogWriter()
    log.start()
    view = api.FieldView(log.store(tmp_path).path)
    assert (len(view.trips), len(view.records), view.unknown_smells(10)) == (1, 0, [])


def test_a_log_cannot_name_a_model_outside_its_folder(tmp_path):
    (tmp_path / "other.json").write_text("{")
    (log := LogWriter(model="../../other")).start()
    log.cycle(60)
    (log.store(tmp_path / "field").path / "models").mkdir()
    assert api.FieldView(tmp_path / "field").trace("0000beef-0").nearest == {}

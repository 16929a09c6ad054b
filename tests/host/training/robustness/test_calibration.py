from array import array
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import nidor
from nidor.data.recording_table import write_recording_table
from nidor.device.calibration import refit_calibration, store_calibration
from nidor.device.link import Link
from nidor.device.replay import predict_on
from nidor.signal.responses import responses_of
from nidor.signal.traces import traces_of
from nidor.signal.verdicts import load_nose, predict, verdicts_of
from nidor.simulation.faults import with_fault
from nidor.training.robustness.calibration import calibrate, parse_calibration
from nidor.training.robustness.references import checked_calibration
from nidor.training.robustness.transfer import fit_gains
from nidor.training.train import fit
from nidor_fw.calibration import PATH, VERSION
from nidor_fw.responses import ZERO
from tests.support.device import served
from tests.support.made_up import made_up
from tests.support.trained import exhaust_model, short_exhaust

REFERENCES = short_exhaust(repeats=2, days=1, unit=1, seed=1)
SECOND_UNIT = short_exhaust(repeats=8, days=2, unit=1, seed=2)
LOADS = "__import__('nidor_fw.calibration').calibration.load(__import__('nidor_fw.nose').nose.Nose(__import__('nidor_model')))"  # noqa: E501


def labels_of(dataset):
    return [recording.label for recording in dataset.recordings]


def share_named(verdicts):
    return np.mean(
        [v.label == r.label for v, r in zip(verdicts, SECOND_UNIT.recordings, strict=True)]
    )


def test_ten_references_bring_a_second_unit_back_on_the_host_and_the_board():
    model = exhaust_model()
    calibration = calibrate(model, REFERENCES).board_line()
    corrected = predict(model, SECOND_UNIT, calibration=calibration)
    assert share_named(predict(model, SECOND_UNIT)) < 0.5
    assert share_named(corrected) >= 0.8
    assert predict_on(model, SECOND_UNIT, calibration=calibration) == corrected


def test_the_board_and_the_estimator_make_the_same_correction():
    model = exhaust_model().replace(compensation=None)
    references, later = (
        traces_of(d, model.trace, model.sensors) for d in (REFERENCES, SECOND_UNIT)
    )
    seen = responses_of(references) - ZERO
    signatures = np.reshape(model.signatures, (-1, *seen.shape[1:])) - ZERO
    classes = np.searchsorted(model.classes, references.labels)
    calibration = calibrate(model, references)
    share = round(4 * ((calibration.limit_pct / 100) ** 2 - 1) ** 0.5) / 4
    transfer = fit_gains(seen * 1.0, signatures[classes], classes).part(share)
    assert transfer.mixing is not None
    conditioner = load_nose(model, calibration.board_line()).conditioner
    for trace, expected in zip(later.levels, transfer(responses_of(later) - ZERO), strict=True):
        conditioner.condition(array("H", trace.tobytes()))
        on_board = np.array(conditioner.responses, int) - ZERO
        assert on_board == pytest.approx(expected.ravel(), rel=0.01, abs=2)


def test_a_calibration_keeps_clean_air_clean_and_strengths_apart():
    random = np.random.default_rng(0)
    wanted = np.tile(random.uniform(300, 3000, (3, 6, 4)), (4, 1, 1))
    strengths = np.repeat([0.5, 0.8, 1.25, 2], 3)[:, None, None]
    seen = (0.7 * wanted + 0.2 * np.roll(wanted, 1, axis=1)) * strengths
    transfer = fit_gains(seen, wanted, np.arange(12) % 3)
    assert transfer(seen) == pytest.approx(wanted * strengths, rel=0.08, abs=30)
    assert not transfer(0 * seen).any()


def test_references_from_the_training_days_change_no_verdict():
    model = exhaust_model()
    found = checked_calibration(model, short_exhaust(repeats=1))
    assert "changes nothing" in found.warnings[0]
    assert predict(model, SECOND_UNIT, found.calibration.board_line()) == predict(
        model, SECOND_UNIT
    )


def of_unlike_strengths(count, seed, gains=1):
    random, y = np.random.default_rng(seed), np.arange(count) % 2
    sizes = np.array([[2200, 2500, 2400, 2700], [3000, 2000, 2400, 2200]])[y] * gains
    sizes = sizes * random.uniform(0.7, 1.3, (count, 1)) * random.normal(1, 0.01, (count, 4))
    return made_up(sizes, y, np.arange(count) % 3)


def test_a_drift_that_makes_smells_unknown_is_never_taken_for_none():
    model, gains = fit(of_unlike_strengths(36, 0)), np.array([1, 1, 0.7, 1])
    later = of_unlike_strengths(30, 1, gains)
    assert np.mean([verdict.label == "unknown" for verdict in verdicts_of(model, later)]) > 0.7
    for seed in range(2, 8):
        found = checked_calibration(model, of_unlike_strengths(4, seed, gains))
        verdicts = verdicts_of(model, later, found.calibration.board_line())
        assert np.mean(later.labels == [verdict.label for verdict in verdicts]) > 0.6
        assert not found.warnings

    strangers = made_up(np.random.default_rng(0).uniform(800, 4000, (6, 4)), [0, 1] * 3, [0] * 6)
    assert "Most references are unknown" in checked_calibration(model, strangers).warnings[0]


def test_the_estimator_sees_that_drift_too():
    def table(*arguments):
        traces = of_unlike_strengths(*arguments)
        return responses_of(traces)[:, :, -1] - ZERO, traces.labels

    calibrator, gains = nidor.Calibrator().fit(*table(36, 0)), np.array([1, 1, 0.7, 1])
    shares = [calibrator.calibrate(*table(4, seed, gains)).share_ for seed in range(2, 8)]
    assert min(shares) >= 0.75


def test_chance_in_a_few_references_is_seldom_taken_for_drift():
    random = np.random.default_rng(0)
    y = np.arange(300) % 3
    X = random.uniform(1, 9, (3, 12))[y] * random.lognormal(0, 0.2, (300, 12))
    calibrator = nidor.Calibrator().fit(X, y)

    def shares(gains):
        draws = zip(np.split(X * gains, 50), np.split(y, 50), strict=True)
        return np.mean([calibrator.calibrate(*draw).share_ for draw in draws])

    assert shares(1) < 0.1
    assert shares(np.geomspace(0.4, 2.5, 12)) > 0.75


def test_firmware_that_would_ignore_a_calibration_is_not_given_it():
    model = exhaust_model()
    later = calibrate(model, REFERENCES).model_copy(update={"version": VERSION + 1})
    with served(model=model) as (_, port), pytest.raises(nidor.NidorError, match="too old"):
        store_calibration(model, later, port.name)


def test_a_dead_sensor_is_not_mixed_into_the_others():
    model = exhaust_model()
    broken = with_fault(SECOND_UNIT, model.sensors[0], "open")
    verdicts = predict(model, broken, calibrate(model, REFERENCES).board_line())
    assert (
        np.mean([v.best == r.label for v, r in zip(verdicts, broken.recordings, strict=True)]) > 0.8
    )


def test_unfit_references_are_refused_with_the_cause():
    model = exhaust_model()
    with pytest.raises(nidor.NidorError, match="at least 2 whole exposures"):
        calibrate(model, short_exhaust(smells=["lpg"], repeats=3, days=1))
    with pytest.raises(nidor.NidorError, match=model.sensors[1]):
        checked_calibration(model, with_fault(REFERENCES, model.sensors[1], "stuck"))


def test_references_with_swapped_or_strange_labels_are_refused():
    def relabelled(names):
        own = short_exhaust(repeats=2, days=1, seed=1)
        recordings = [replace(r, label=names.get(r.label, r.label)) for r in own.recordings]
        return replace(own, recordings=recordings)

    swapped = relabelled({"diesel-29Nm": "diesel-41Nm", "diesel-41Nm": "diesel-29Nm"})
    with pytest.raises(nidor.NidorError, match=r"diesel-29Nm.*diesel-41Nm.*swapped"):
        checked_calibration(exhaust_model(), swapped)
    misspelt = checked_calibration(exhaust_model(), relabelled({"gasoline": "Gasoline"}))
    assert "no class of the model: Gasoline" in misspelt.warnings[-1]
    with pytest.raises(nidor.NidorError, match=r"labels are .*GASOLINE"):
        calibrate(exhaust_model(), relabelled({c: c.upper() for c in exhaust_model().classes}))


def test_a_damaged_or_newer_file_is_named():
    content = calibrate(exhaust_model(), REFERENCES).to_bytes()
    assert parse_calibration(content + b"\r\n").to_bytes() == content
    for damaged in (b"", content[:-40], content.replace(b'"gains":[', b'"gains":[1,')):
        with pytest.raises(nidor.NidorError, match="is damaged"):
            parse_calibration(damaged)
    with pytest.raises(nidor.NidorError, match="version 3"):
        parse_calibration(content.replace(b'"version":2', b'"version":3'))


def test_the_command_stores_it_on_the_unit_where_it_follows_a_retrained_model(cli, tmp_path):
    model, table, file = exhaust_model(), tmp_path / "references.csv", tmp_path / "unit.jsonl"
    (tmp_path / "model.json").write_text(model.to_json())
    write_recording_table(table, REFERENCES)
    with served(model=model) as (_, port):
        arguments = ("calibrate", tmp_path / "model.json", "--port", port.name, "--json")
        result = cli(*arguments, table, "-o", file).json
        named = [v.label for v in predict(model, REFERENCES)]
        assert result["right_before"] == np.sum(np.array(named) == labels_of(REFERENCES)) < 5
        assert result["right_after"] >= 8
        retrained = model.replace(training={"again": True})
        with Link(port.name) as link:
            assert link.read_file(PATH) == file.read_bytes()
            assert link.evaluate(f"len({LOADS})") > 0
            assert refit_calibration(link, retrained) == []
            assert parse_calibration(link.read_file(PATH)).model == retrained.hash
            assert link.evaluate(f"len({LOADS})") == 0
            slower = model.replace(trace=model.trace.model_copy(update={"period_us": 10**6}))
            assert "set aside" in refit_calibration(link, slower)[0]
        assert cli(*arguments, "--clear").json["cleared"]
    verdicts = cli("predict", tmp_path / "model.json", table, "--calibration", file, "--json").json
    expected = predict(model, REFERENCES, parse_calibration(file.read_bytes()).board_line())
    assert [v["label"] for v in verdicts["verdicts"]] == [v.label for v in expected]
    assert [v.label for v in expected] != [v.label for v in predict(model, REFERENCES)]


def test_a_table_of_features_is_corrected_in_its_own_units():
    random = np.random.default_rng(0)
    y = np.arange(90) % 3
    columns = [f"s{sensor}:{feature}" for sensor in range(4) for feature in ("peak", "fall")]
    usual = random.uniform(1, 9, (3, 8)) * np.tile([1, -1], 4)
    X = pd.DataFrame(usual[y] * random.lognormal(0, 0.02, (90, 8)), columns=columns)
    drifted = X * np.repeat([0.5, 1.0, 1.4, 2.0], 2)
    calibrator = nidor.Calibrator().fit(X, y)
    assert np.allclose(calibrator.transform(drifted), drifted)
    assert np.allclose(calibrator.calibrate(drifted[:9], y[:9]).transform(drifted), X, rtol=0.06)
    with pytest.raises(nidor.NidorError, match="not a trained class"):
        calibrator.calibrate(drifted[:2], [0, 7])

from dataclasses import replace

import numpy as np
import pytest

from nidor import NidorError
from nidor.data.recording_table import write_recording_table
from nidor.device.calibration import refit_calibration, store_calibration
from nidor.device.link import Link
from nidor.signal.traces import join
from nidor.signal.verdicts import predict, verdicts_of
from nidor.training.robustness.calibration import calibrate
from nidor.training.robustness.carrying import Superseded, carried_to
from nidor.training.train import fit
from nidor_fw.calibration import PATH
from nidor_fw.responses import ZERO
from tests.support.device import served
from tests.support.made_up import made_up
from tests.support.trained import exhaust_model, short_exhaust

LAB, DRIFTED, REPLACED = [1, 1, 1, 1], [1, 1.3, 0.7, 1], [0.7, 1, 1, 1.3]


def smelt(gains, seed, count=24, first_day=0):
    random, y = np.random.default_rng(seed), np.arange(count) % 2
    sizes = np.array([[2200, 2500, 2400, 2700], [3000, 2000, 2400, 2200]])[y] * gains
    days = first_day + np.arange(count) // 2 % 3
    return made_up(sizes * random.normal(1, 0.01, (count, 4)), y, days)


@pytest.fixture(scope="module")
def stored():
    return calibrate(fit(smelt(LAB, 0)), smelt(DRIFTED, 1, count=6))


@pytest.mark.parametrize("version", [1, 2])
def test_references_follow_more_data_of_the_trained_sensors_and_no_other(stored, version):
    stored = stored.model_copy(update={"trained": None} if version == 1 else {})
    model, later = fit(join([smelt(LAB, 0), smelt(LAB, 2, first_day=3)])), smelt(DRIFTED, 3)
    carried, warnings = carried_to(model, stored)
    named = [verdict.label for verdict in verdicts_of(model, later, carried.board_line())]
    assert np.mean(later.labels == named) > 0.9
    assert not warnings
    with pytest.raises(Superseded, match="may have changed"):
        carried_to(fit(smelt(REPLACED, 2)), carried)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        ([smelt(LAB, 0), smelt(REPLACED, 2, count=6, first_day=3)], "may have changed"),
        ([smelt(DRIFTED, 2)], "as well without"),
        ([smelt(LAB, 2, first_day=3)], "trained anew"),
    ],
)
def test_newer_word_of_the_sensors_supersedes_references(stored, data, reason):
    with pytest.raises(Superseded, match=reason):
        carried_to(fit(join(data)), stored)


def test_a_relabelled_model_does_not_get_references_with_the_old_labels(stored):
    lab = smelt(LAB, 0)
    with pytest.raises(NidorError, match="swapped"):
        carried_to(fit(replace(lab, labels=np.roll(lab.labels, 1))), stored)


def test_the_unit_predict_and_the_library_all_set_it_aside_and_say_so(cli, tmp_path):
    old, today = exhaust_model(), short_exhaust(repeats=1, days=1, seed=3)
    weaker = [[ZERO + (level - ZERO) * 2 // 3 for level in one] for one in old.signatures]
    first = old.replace(signatures=weaker)
    stored = calibrate(first, short_exhaust(repeats=2, days=1, unit=1, seed=1))
    model, file, table = tmp_path / "model.json", tmp_path / "unit.jsonl", tmp_path / "today.csv"
    model.write_text(old.to_json())
    file.write_bytes(stored.to_bytes())
    write_recording_table(table, today)

    predicted = cli("predict", model, table, "--calibration", file, "--json").json
    assert [v["label"] for v in predicted["verdicts"]] == [v.label for v in predict(old, today)]
    assert "set aside" in predicted["warnings"][0]
    exported = cli("export", model, "--library", tmp_path / "c", "--calibration", file, "--json")
    assert not exported.json["calibrated"]
    assert "set aside" in exported.stderr
    with served(model=first) as (_, port):
        store_calibration(first, stored, port.name)
        with Link(port.name) as link:
            assert "set aside" in refit_calibration(link, old)[0]
            assert link.read_file(PATH) == stored.to_bytes()

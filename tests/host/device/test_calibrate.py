import io
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from nidor import NidorError, api
from nidor.data.folder import DatasetFolder
from nidor.device.calibration import stored_calibration
from nidor.signal.traces import traces_of
from nidor.simulation.board.lab import open_lab
from nidor.simulation.board.simulated import SimulatedBoard
from nidor.simulation.faults import with_fault
from nidor.training.robustness.references import checked_calibration
from nidor_codegen.board import load_board
from nidor_codegen.bundle import build_bundle
from tests.support.trained import SIX, exhaust_model, short_exhaust

HASTE = {"warm_up": 0, "purge": 20}
REFERENCES = short_exhaust(repeats=2, days=1, seed=1, sensors=SIX)


@pytest.fixture
def second_unit(tmp_path, monkeypatch):
    @contextmanager
    def opened(**options):
        board = load_board("esp32-devkit").fit(exhaust_model())
        with SimulatedBoard(flash=tmp_path / "flash") as sim:
            sim.install(build_bundle(exhaust_model(), board, sim.interpreter.arch))
        air = short_exhaust(repeats=2, days=1, unit=1, seed=1, adc=None, sensors=SIX)
        with open_lab(board, air, tmp_path / "flash", speed=1e5, **options) as (_, port, _):
            yield port.name

    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.json").write_text(exhaust_model().to_json())
    return opened


class Tiring(api.Person):
    def __init__(self):
        self.asked = []

    def do(self, request):
        self.asked.append(request)
        if len(self.asked) > 3:
            raise KeyboardInterrupt


def test_it_guides_two_exposures_a_class_resumes_and_stores_the_result(
    second_unit, cli, monkeypatch
):
    model, person = exhaust_model(), Tiring()
    with second_unit() as port:
        stopped = api.calibrate("model.json", port=port, person=person, **HASTE)
        assert (stopped.calibrated, stopped.exposures.done) == (None, 3)
        assert model.classes[0] in person.asked[0]
        folder = stopped.next_steps[0].keywords["recordings"]
        monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 20))
        options = ("--port", port, "--warm-up", 0, "--purge", 20, "--json")
        done = cli("calibrate", "model.json", "--recordings", folder, *options).json
        references = stored_calibration(port).references
        assert cli("calibrate", "model.json", "--reuse", *options).json["gains"] == done["gains"]
    assert [reference.label for reference in references] == [*model.classes] * 2
    before = api.predict("model.json", folder)
    assert done["right_before"] == sum(map(str.__eq__, before.truths, labels(before))) < 5
    assert done["right_after"] >= 8


def labels(predicted):
    return [verdict.label for verdict in predicted.verdicts]


def test_it_records_nothing_on_cold_sensors_nor_into_another_dataset(second_unit, tmp_path):
    DatasetFolder(tmp_path / "lab").append(REFERENCES)
    with second_unit(faults=["TGS2600=warming"]) as port:
        with pytest.raises(NidorError, match="other than this model's references"):
            api.calibrate("model.json", port=port, recordings="lab", yes=True)
        with pytest.raises(NidorError, match="cold sensors"):
            api.calibrate("model.json", port=port, recordings="new", warm_up=1, yes=True)
    assert not (tmp_path / "new").exists()


def warming(apart_s, lasts_s):
    """TGS2600 starts out conducting far too well."""

    def cold(number, recording):
        values = recording.values.copy()
        extra = 4 / values[0, 2] * np.exp(-(number * apart_s + recording.time_s) / lasts_s)
        values[:, 2] = 1 / (1 / values[:, 2] + extra)
        return replace(recording, values=values)

    return replace(REFERENCES, recordings=[cold(*at) for at in enumerate(REFERENCES.recordings)])


@pytest.mark.parametrize("apart_s", [60, 300])
def test_cold_references_are_refused_from_their_traces_alone_as_a_log_has_them(apart_s):
    model = exhaust_model()
    with pytest.raises(NidorError, match=r"^TGS2600 had not settled"):
        checked_calibration(model, traces_of(warming(apart_s, 300), model.trace, model.sensors))


def test_references_that_each_began_cold_are_refused_from_their_readings():
    with pytest.raises(NidorError, match=r"^TGS2600 had not settled"):
        checked_calibration(exhaust_model(), warming(0, 60))


def test_one_faulty_reference_is_left_out_and_more_are_refused():
    model, sound = exhaust_model(), short_exhaust(repeats=2, days=1, seed=1, sensors=SIX)
    dead = with_fault(sound, SIX[0], "open").recordings

    def checked(count):
        recordings = [*dead[:count], *sound.recordings[count:]]
        return checked_calibration(model, replace(sound, recordings=recordings))

    assert f"seems faulty in them: {dead[0].name}." in checked(1).warnings[0]
    with pytest.raises(NidorError, match=f"{SIX[0]} is open in the reference {dead[0].name}"):
        checked(2)


def test_references_for_a_unit_with_no_valve_are_cut_where_it_finds_the_smell():
    def late(recording):
        return replace(recording, values=np.pad(recording.values, ((3, 0), (0, 0)), "edge")[:-3])

    model, prompt = exhaust_model(), short_exhaust(repeats=2, days=1, seed=1, sensors=SIX, adc=None)
    slow = replace(prompt, recordings=list(map(late, prompt.recordings)))
    assert checked_calibration(model, slow).right_before < 5
    assert checked_calibration(model, slow, has_valve=False).right_before >= 8

from dataclasses import replace

import pytest

from nidor.core.errors import NidorError
from nidor.data.dataset import load_dataset
from nidor.device.flash import flash
from nidor.device.pull import pull
from nidor.device.replay import replay, sniff
from nidor.field.store import FieldStore
from nidor.signal.traces import traces_of
from nidor.signal.verdicts import describe_all, outcomes
from nidor.simulation.board.interpreter import VARIABLE
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_codegen import bundle
from nidor_codegen.board import load_board
from tests.support.device import BOARD, device_port, served  # noqa: F401
from tests.support.trained import exhaust_model, short_exhaust


def on_host(model, dataset):
    return outcomes(model, traces_of(dataset, model.trace, model.sensors))


@pytest.fixture(scope="module")
def smells():
    """Known smells, a stranger, a dead sensor and a frozen one, with and without a climate."""
    model = exhaust_model()
    known = short_exhaust(smells=("gasoline", "diesel-41Nm", "ammonia"), repeats=1, days=1, seed=1)
    broken = short_exhaust(repeats=1, days=1, faults={model.sensors[0]: "open"})
    frozen = short_exhaust(repeats=1, days=1, faults={model.sensors[0]: "frozen"})
    bare = replace(known.recordings[0], temperature_c=None, humidity_pct=None)
    return replace(
        known, recordings=[*known.recordings, broken.recordings[0], frozen.recordings[0], bare]
    )


def test_the_simulated_board_holds_the_hosts_integers(smells):
    assert replay(exhaust_model(), smells) == on_host(exhaust_model(), smells)


def test_so_does_the_cpython_fallback(smells, monkeypatch):
    monkeypatch.setenv(VARIABLE, "none")
    assert replay(exhaust_model(), smells) == on_host(exhaust_model(), smells)


def test_so_does_a_board_on_a_port(smells, device_port):  # noqa: F811
    flash(exhaust_model(), load_board(BOARD), device_port)
    assert replay(exhaust_model(), smells, device_port) == on_host(exhaust_model(), smells)


def test_so_does_one_that_leaves_tables_in_flash_and_they_can_be_pulled(
    smells, monkeypatch, tmp_path
):
    model, store = exhaust_model(), FieldStore(tmp_path / "field", may_be_new=True)
    roomy = bundle.build_bundle(model, load_board(BOARD))
    monkeypatch.setattr(bundle, "CROWDED_HEAP_BYTES", 0)
    assert bundle.build_bundle(model, load_board(BOARD)).heap_bytes < roomy.heap_bytes - 6000
    with served(model=model) as (_, port):
        assert replay(model, smells, port.name) == on_host(model, smells)
        pull(store, port.name)
    assert store.model_path(model.hash).read_text() == model.to_json()


def test_so_it_does_for_real_recordings_of_unequal_length(shared_data):
    hops = load_dataset(shared_data / "hops.csv.gz", "ohms")
    model = fit(hops, Recipe(keep=len(hops.sensors)))
    assert replay(model, hops) == on_host(model, hops)


def test_a_unit_with_another_model_is_refused(smells):
    with served(install=True) as (_, port), pytest.raises(NidorError, match="holds no model"):
        replay(exhaust_model(), smells, port.name)


def test_recordings_are_recognised_through_the_valve_and_the_converters():
    model, air = exhaust_model(), short_exhaust(repeats=2, days=1, seed=1, adc=None)
    results = sniff(model, load_board("lab-rig"), air)
    named = [verdict.best for verdict in describe_all(model, air, results)]
    assert named == [recording.label for recording in air.recordings]
    assert results != on_host(model, air)

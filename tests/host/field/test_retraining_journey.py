"""From the bench to the road and back: a unit learns a smell, and forgets none."""

from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import joblib
import pytest

from nidor import api
from nidor.data.dataset import load_dataset
from nidor.field.store import FieldStore
from nidor.simulation.board import analog
from nidor.simulation.board.air import RoadAir
from nidor.simulation.board.lab import open_lab
from nidor.simulation.board.port import serve
from nidor.simulation.board.simulated import SimulatedBoard
from nidor.simulation.drive import Drive
from nidor.training.train import fit
from nidor_codegen.board import load_board
from nidor_codegen.board.file import board_toml
from tests.support.trained import short_exhaust

KNOWN, STRANGE = ("gasoline", "diesel-29Nm"), "solvent"
SMELLS = (*KNOWN, STRANGE)
SENSORS = ("TGS2600", "TGS2602", "TGS2610", "TGS2611", "TGS2612", "TGS2620")
EXPOSURE_S = 20
HAZARDS = ("gusts", "drift", "humidity")


def smell_of(drive, record):
    """What a driver would say: the plume that the exposure lay in, if any. The unit's clock and
    the drive's start together, and a cut may come a little early."""
    start_s = record.uptime_s + 5
    within = (p for p in drive.plumes if p.start_s <= start_s <= p.end_s - EXPOSURE_S + 5)
    return next((plume.label for plume in within), None)


def journey(folder, has_valve, seed):
    """For the drives before and after, how often each smell got each verdict."""
    board = load_board("esp32-devkit")
    board = board if has_valve else board.model_copy(update={"valve": None})
    wiring, image, lab, field = (folder / name for name in ("car.toml", "flash", "lab", "field"))
    first, second = folder / "first.json", folder / "second.json"
    wiring.write_text(board_toml(board))
    bench = short_exhaust(smells=SMELLS, sensors=SENSORS, repeats=10, days=1, adc=None, seed=seed)

    @contextmanager
    def after_a_drive(day, hours):
        drive = Drive(
            hours, smells=SMELLS, sensors=SENSORS, hazards=HAZARDS, day=day, seed=seed + day
        )
        with SimulatedBoard(board, RoadAir(bench, drive, has_valve), image) as sim:
            sim.world["unix_s"] = 1_800_000_000 + day * 86_400
            sim.run_for(drive.seconds)
            sim.cut_power()
            with serve(sim, speed=1) as port:
                api.pull(output=field, port=port.name)
                records = FieldStore(field).records()
                cycles = records[records["kind"] == "cycle"]
                cycles = cycles[cycles["trip"] == cycles["trip"].iloc[-1]]
                truth = {cycle.record: smell_of(drive, cycle) for cycle in cycles.itertuples()}
                yield port.name, truth, Counter(zip(truth.values(), cycles["verdict"], strict=True))

    # The board waits for `record` in real time, so its noise would differ from run to run.
    with patch.object(analog, "_NOISE_V", 0), open_lab(board, bench, speed=1e5) as (_, port, _):
        api.flash(board=wiring, port=port.name)
        timing = {"rate": 1, "baseline": 5, "exposure": EXPOSURE_S, "recovery": 5}
        api.record(
            KNOWN, output=lab, port=port.name, repeats=10, blanks=0, yes=True, seed=seed, **timing
        )
    first.write_text(fit(load_dataset(lab)).to_json())
    with open_lab(board, bench, image) as (_, port, _):
        api.flash(first, board=wiring, port=port.name)

    with after_a_drive(day=30, hours=3 if has_valve else 6) as (port, truth, before):
        for episode in api.label(field).suggestions.itertuples():
            if smell := truth[episode.records[0]]:
                choice = {"like": episode.like} if episode.novel else {"chosen": episode.records}
                api.label(field, **choice, set=smell)
        given = api.label(field, all=True).listing.dropna(subset="label")
        assert all(truth[row.record] in (row.label, None) for row in given.itertuples())

        retrained = api.train([lab, field], output=second, no_report=True)
        assert retrained.next_steps[0].command == "flash", retrained.training.objections
        versus = retrained.training.comparison
        assert versus.accuracy > versus.deployed_accuracy > 0
        for smell in KNOWN:  # Two references of each, as the manual asks.
            api.label(field, [name for name in truth if truth[name] == smell][-2:], set=smell)
        assert api.calibrate(first, field, port=port).port == port
        api.flash(second, board=wiring, port=port)

    with after_a_drive(day=31, hours=3) as (_, _, after):
        return before, after


def share_named(counts, smells):
    met = sum(count for (smell, _), count in counts.items() if smell in smells)
    return sum(counts[smell, smell] for smell in smells) / met


@pytest.mark.parametrize(("has_valve", "seed"), [(True, 1), (False, 0)])
def test_a_unit_ends_better_than_it_began(has_valve, seed, tmp_path):
    with joblib.parallel_config("sequential"):
        before, after = journey(tmp_path, has_valve, seed)
    assert share_named(before, [STRANGE]) == 0
    assert share_named(after, [STRANGE]) >= 0.7
    assert share_named(after, KNOWN) >= min(share_named(before, KNOWN), 0.9)
    assert share_named(after, SMELLS) > share_named(before, SMELLS)

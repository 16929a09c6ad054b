"""From a bare board to verdicts, by the commands alone."""

from nidor.simulation.board.lab import open_lab
from nidor_codegen.board import load_board
from tests.support.trained import short_exhaust

CLASSES = ("gasoline", "diesel-29Nm", "diesel-153Nm")


def test_doctor_flash_record_train_prune_flash_monitor(cli, tmp_path):
    data, model, pruned = tmp_path / "data", tmp_path / "model.json", tmp_path / "six.toml"
    air = short_exhaust(smells=CLASSES, repeats=14, days=1, adc=None)
    with open_lab(load_board("lab-rig"), air, speed=1e5) as (sim, port, _):
        on_port = ("--port", port.name, "--json")

        assert cli("doctor", *on_port).json["findings"][-1]["state"] == "not installed"
        assert cli("flash", "--board", "lab-rig", *on_port).json["verified"]
        assert cli("doctor", "--seconds", 2, *on_port).json["ok"]

        timing = ("--rate", 2, "--baseline", 5, "--exposure", 30, "--recovery", 20)
        campaign = (*CLASSES, "-o", data, "--repeats", 10, *timing, "--yes")
        recorded = cli("record", *campaign, *on_port).json
        assert recorded["done"] == recorded["total"] == 35

        trained = cli("train", data, "--keep", 6, "-o", model, "--json").json
        assert len(trained["sensors"]) == 6
        assert trained["accuracy"] > 0.9

        assert cli("boards", "prune", "lab-rig", model, "-o", pruned).code == 0
        flashed = cli("flash", model, "--board", pruned, *on_port).json
        assert flashed["verified"]

        with sim.changing_air():
            sim.air.present("gasoline")
        seen = cli("monitor", "--verdicts", 2, *on_port).json
    assert seen["model"] == flashed["model"]
    assert list(seen["readings"]) == trained["sensors"]
    assert [verdict["best"] for verdict in seen["verdicts"]] == ["gasoline"] * 2

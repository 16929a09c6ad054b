"""Three months in miniature."""

from benchmarks.soak import soak
from nidor.data.recording_table import write_recording_table
from nidor.simulation.board.air import RecordedAir
from nidor.simulation.board.port import serve
from nidor.simulation.board.simulated import SimulatedBoard
from nidor.simulation.gases import ENGINE_STATES
from nidor_codegen.board.file import board_toml
from tests.support.field import events, vehicle_board
from tests.support.trained import exhaust_model, short_exhaust

WARM_UP_S = 95
CYCLE_S = 107


def test_a_unit_meets_a_new_smell_and_learns_it(tmp_path, cli):
    lab, field, board_file = tmp_path / "lab.parquet", tmp_path / "field", tmp_path / "board.toml"
    deployed, retrained = tmp_path / "deployed.json", tmp_path / "retrained.json"
    write_recording_table(lab, short_exhaust())
    deployed.write_text(exhaust_model().to_json())
    board = vehicle_board(exhaust_model())
    board_file.write_text(board_toml(board))
    air = RecordedAir(short_exhaust(smells=(*ENGINE_STATES, "solvent"), adc=None, seed=5))

    def drive(smell, cycles):
        air.present(smell)
        sim.cut_power(off_s=86_400)
        printed = sim.run_for(86_400 + WARM_UP_S + cycles * CYCLE_S - 10)
        return [verdict["label"] for verdict in events(printed, "verdict")]

    def at_the_depot(*command):
        with serve(sim, speed=1) as port:
            return cli(*command, "--port", port.name, "--json").json

    with SimulatedBoard(board, air) as sim:
        assert at_the_depot("flash", deployed, "--board", board_file)["verified"]
        sim.world["unix_s"] = 1_800_000_000
        assert drive("gasoline", 4).count("gasoline") >= 3
        assert [drive("solvent", 4) for _ in range(3)] == [["unknown"] * 4] * 3

        assert at_the_depot("pull", "-o", field)["verdicts"]["unknown"] >= 12
        novel = cli("label", field, "--json").json["suggestions"][:3]
        records = [record for episode in novel for record in episode["records"]]
        assert cli("label", field, *records, "--set", "solvent", "--json").json["changed"] == 12
        trained = cli("train", lab, field, "--unit", "ohms", "-o", retrained, "--json").json
        assert trained["sensors"] == list(exhaust_model().sensors)

        assert at_the_depot("flash", retrained, "--board", board_file)["verified"]
        assert drive("solvent", 4).count("solvent") >= 3
        assert drive("gasoline", 4).count("gasoline") >= 3
        pulled = at_the_depot("pull", "-o", tmp_path / "fresh")
    assert pulled["records"] == 24  # The update kept the log.


def test_a_day_of_the_soak():
    report = soak(days=1, seed=1)
    assert report.failures == []
    assert report.counts["faults flagged"] == 7
    assert report.counts["  in a flash write"] > 0

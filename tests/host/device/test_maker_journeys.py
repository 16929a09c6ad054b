"""Each digital board for makers, from a bare chip to named smells."""

import pytest

from nidor.data.dataset import load_dataset
from nidor.simulation.board.lab import open_lab
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_codegen.board import load_board
from tests.support.device import smelt


@pytest.mark.parametrize("board", ["grove-multichannel", "bme688"])
def test_a_digital_board_records_and_tells_the_two_apart(cli, tmp_path, board):
    data, model = tmp_path / "data", tmp_path / "model.json"
    with open_lab(load_board(board), speed=1e5) as (sim, port, _):
        on_port = ("--port", port.name, "--json")
        assert cli("flash", "--board", board, *on_port).json["verified"]
        assert cli("doctor", "--seconds", 1, *on_port).json["ok"]
        campaign = ("coffee", "whisky", "-o", data, "--quick", "--rate", 2, "--purge", 20, "--yes")
        recorded = cli("record", *campaign, *on_port).json
        assert (recorded["done"], recorded["redone"]) == (15, 0)
        recipe = Recipe(keep=3, board=board)
        model.write_text(fit(load_dataset(data), recipe).to_json(), encoding="utf-8")
        assert cli("flash", model, "--board", board, *on_port).json["verified"]
        for label in ("coffee", "whisky"):
            assert smelt(cli, sim, port, label) == label

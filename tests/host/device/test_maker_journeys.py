"""Each board for makers, from a bare chip to named smells."""

import re
import shlex
from pathlib import Path

import pytest

from nidor.data.dataset import load_dataset
from nidor.simulation.board.lab import open_lab
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_codegen.board import load_board
from nidor_codegen.board.diagram import wiring_svg

DOCS = Path(__file__).parents[3] / "docs"
# What a reader does by hand.
UNATTENDED = {"flash": [], "doctor": [], "record": ["--yes"], "monitor": ["--seconds", 1]}


def smelt(cli, sim, port, label):
    """The commonest verdict while jars of `label` drift by."""
    with sim.changing_air():
        sim.air.wafts = [recording for recording in sim.air.played if recording.label == label]
    cli("monitor", "--seconds", 200, "--port", port.name)  # The last jar may still be judged.
    seen = cli("monitor", "--seconds", 3000, "--port", port.name, "--json").json
    said = [verdict["label"] for verdict in seen["verdicts"]]
    assert set(said) <= {label, "unknown", "clean-air"}
    return max(said, key=said.count)


def test_the_tutorial_as_written(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```sh\n(.*?)```", (DOCS / "tutorial.md").read_text("utf-8"), re.DOTALL)
    with open_lab(load_board("mq-starter"), speed=1e5) as (sim, port, _):
        for line in "".join(blocks).splitlines():
            _, command, *words = shlex.split(line)
            if command in UNATTENDED:
                words += ["--port", port.name, *UNATTENDED[command]]
            outcome = cli(command, *words)
            assert outcome.code == 0, outcome.stderr
            assert "Warning" not in outcome.stderr
        # MQ-3 falls by a sixth within a second of each cue.
        for recording in (r for r in load_dataset("drinks").recordings if r.label == "whisky"):
            assert recording.values[recording.onset + 10, 1] < recording.values[0, 1] / 1.2
        for label in ("coffee", "whisky"):
            assert smelt(cli, sim, port, label) == label
    assert Path("wiring.svg").read_text("utf-8") == (DOCS / "mq-starter.svg").read_text("utf-8")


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


def test_the_example_of_digital_sensors_is_a_board(tmp_path):
    example = re.search(r"```toml\n(.*?)```", (DOCS / "sensors.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "example.toml").write_text(example[1])
    assert ">sgp.SRAW_NOX<" in wiring_svg(load_board(tmp_path / "example.toml"))

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from nidor_codegen.board import load_board, stock_boards
from nidor_codegen.board.checks import pin_uses
from nidor_codegen.board.connections import converter_module, other_modules
from nidor_codegen.board.diagram import wiring_svg
from tests.support.boards import EVERY_OPTION, make_board
from tests.support.trained import exhaust_model

MIXED = make_board(
    [{"input": 32, "name": '<b>a"b & 柴油\x07'}, "mcp.CH7", "mux.C15"],
    converters={
        "mcp": {"kind": "mcp3208", "cs": 14},
        "mux": {"kind": "cd74hc4067", "pin": 33, "select": (16, 17, 25, 26)},
    },
    spi={"sck": 27, "mosi": 23, "miso": 34},
    gps=EVERY_OPTION["gps"],
)


@pytest.fixture
def model_file(tmp_path):
    path = tmp_path / "model.json"
    path.write_text(exhaust_model().to_json(), encoding="utf-8")
    return path


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_boards_are_listed_with_or_without_the_subcommand(cli):
    assert [board["name"] for board in cli("boards", "--json").json["boards"]] == stock_boards()
    assert cli("boards").stdout == cli("boards", "list").stdout
    assert cli("boards", "--json", "show", "lab-rig").json["max_rate_hz"] == 61


def test_show_gives_each_channels_range(cli):
    line = next(x for x in cli("boards", "show", "esp32-devkit").stdout.split("\n") if "32 " in x)
    assert line.endswith("190 ohms to 130k")


def test_the_catalogue_marks_what_is_unconfirmed(cli):
    assert re.search(r"TGS2600 +Figaro +210 +450\?", cli("boards", "sensors").stdout)


def test_the_digital_sensors_are_listed_by_kind(cli):
    kinds = cli("boards", "sensors", "--json").json["digital"]
    assert kinds == ["bme680", "bme688", "grove-multichannel", "sgp40", "sgp41"]


def test_pruning_the_rig_leaves_six_sensors_where_they_were(cli, model_file, tmp_path):
    cli("boards", "prune", "lab-rig", model_file, "-o", tmp_path / "six.toml")
    six, rig = load_board(tmp_path / "six.toml"), load_board("lab-rig")
    assert (six.name, six.sensors) == ("six", exhaust_model().sensors)
    assert set(six.channels) < set(rig.channels)


def test_pruning_onto_the_devkit_names_its_pins(cli, model_file, tmp_path):
    path = tmp_path / "car.toml"
    arguments = ("lab-rig", model_file, "--onto", "esp32-devkit", "-o", path, "--json")
    result = cli("boards", "prune", *arguments).json
    assert sorted(result["wiring"].values()) == list(load_board("esp32-devkit").sensors)
    assert result["warnings"] == []
    assert load_board(path).fit(exhaust_model()).wiring == result["wiring"]


def test_a_copy_keeps_the_comments_and_never_replaces_an_edited_file(cli, model_file, tmp_path):
    path = tmp_path / "mine.toml"
    assert cli("boards", "copy", "esp32-s3", "-o", path, "--json").json["name"] == "mine"
    assert "# [display]" in path.read_text()
    path.write_text(edited := path.read_text().replace("# [display]", "[display]"))
    assert "already exists" in cli("boards", "copy", "esp32-s3", "-o", path).error
    assert "already exists" in cli("boards", "prune", path, model_file, "-o", path).error
    assert "is an input" in cli("boards", "diagram", path, "-o", path).error
    assert path.read_text() == edited


@pytest.mark.parametrize(
    "board", [MIXED, make_board(**EVERY_OPTION), *map(load_board, stock_boards())]
)
def test_the_diagram_shows_every_pin_in_use_and_no_other(board):
    drawn = {text for text in texts(wiring_svg(board)) if re.fullmatch(r"GPIO\d+", text or "")}
    assert drawn == {f"GPIO{use.gpio}" for use in pin_uses(board)}


def test_data_lines_are_crossed_as_they_must_be():
    assert other_modules(MIXED)[0].wires == {"TX": 18, "RX": 13}
    assert converter_module(MIXED, "mcp").wires == {"CLK": 27, "DIN": 23, "DOUT": 34, "CS": 14}


def test_names_stay_text_in_the_diagram():
    assert '<b>a"b & 柴油?' in texts(wiring_svg(MIXED))


def test_the_diagram_of_a_model_has_its_sensors(cli, model_file, tmp_path):
    path = tmp_path / "wiring.svg"
    cli("boards", "diagram", "esp32-devkit", "--model", model_file, "-o", path)
    assert set(exhaust_model().sensors) <= set(texts(path.read_text(encoding="utf-8")))


def test_the_parts_list_counts_what_the_board_needs(cli):
    result = cli("boards", "parts", "esp32-c3", "--json").json
    counts = {part["name"]: part["quantity"] for part in result["parts"]}
    wanted = ("ADS1115 module", "resistor 56k", "diode 1N5819", "DS3231 module with its battery")
    assert [counts[name] for name in wanted] == [2, 8, 2, 1]
    assert result["heater_ma"] == (2 * 210 + 4 * 280 + 240 + 300) / 5


def test_the_manuals_diagram_and_example_are_current(tmp_path):
    docs = Path(__file__).parents[3] / "docs"
    drawn = (docs / "esp32-devkit.svg").read_text(encoding="utf-8")
    assert drawn == wiring_svg(load_board("esp32-devkit"))
    page = (docs / "reference/board.md").read_text("utf-8")
    example = re.search(r"```toml\n(.*?)```", page, re.S)[1]
    (tmp_path / "example.toml").write_text(example)
    drawn = texts(wiring_svg(load_board(tmp_path / "example.toml")))
    assert {"TGS2600", "sgp.SRAW_NOX"} <= set(drawn)


def test_a_groves_red_lead_is_not_sent_to_the_heaters_supply():
    mq, grove = load_board("mq-starter"), load_board("grove-multichannel")
    both = {
        "converters": mq.converters | grove.converters,
        "channels": mq.channels + grove.channels,
    }
    drawn = texts(wiring_svg(mq.model_copy(update=both)))
    assert "5 V supply" in drawn
    assert [text for text in drawn if re.search(r"\bred\b", text or "")] == ["VCC (red)"]

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nidor_codegen.board import board_path, load_board, stock_boards
from nidor_codegen.board.file import MAX_FILE_BYTES, board_toml
from nidor_codegen.emit.board import board_source
from nidor_codegen.errors import NidorError
from tests.support.boards import EVERY_OPTION, make_board

DEVKIT = board_path("esp32-devkit").read_text()
FULL = make_board(
    [
        {"input": 32, "part": "TGS2600", "name": '柴油 a"b\n'},
        {"input": "ads.A0", "load_ohm": "unknown"},
        {"input": "mcp.CH0", "supply_v": 3.3, "divider_ohm": "none"},
        {"input": "mux.C0", "load_ohm": "divider"},
    ],
    converters={
        "ads": {"kind": "ads1115", "address": 0x4A},
        "mcp": {"kind": "mcp3208", "cs": 14},
        "mux": {"kind": "cd74hc4067", "pin": 33, "select": (16, 17, 25, 26)},
    },
    spi={"sck": 27, "mosi": 23, "miso": 34},
    **{
        name: EVERY_OPTION[name] for name in ("i2c", "display", "climate", "clock", "gps", "supply")
    },
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("boards") / "mine.toml"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_board(path)

    return read


@pytest.mark.parametrize("board", [*map(load_board, stock_boards()), FULL], ids=lambda b: b.name)
def test_a_written_board_reads_back_the_same(read, board):
    assert read(board_toml(board)) == board


@pytest.mark.parametrize("name", stock_boards())
def test_the_parts_that_a_stock_board_offers_in_comments_all_fit(read, name):
    board = read(re.sub(r"(?m)^# (\[|\w+ = )", r"\1", board_path(name).read_text()))
    assert None not in (board.display, board.gps, board.supply)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("format = 1", "\ufeffformat = 1"),
        ("\n", "\r\n"),
        ('chip = "esp32"', 'chip = "ESP32"'),
        ('"GPIO32"', "32"),
        ('"GPIO33"', '" io33"'),
        ("pin = 25", 'pin = "GPIO25"'),
        ("load_ohm = 10000", 'load_ohm = "10k"'),
        ("supply_v = 5.0", 'supply_v = "5"'),
        ('"sht4x"', '"SHT4x"'),
    ],
)
def test_other_spellings_mean_the_same(read, old, new):
    assert old in DEVKIT
    assert read(DEVKIT.replace(old, new)) == load_board("esp32-devkit")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "format version 2.* Upgrade nidor"),
        ("load_ohm = 10000", "load_ohm = 10k", "not valid TOML.* line 9.* load_ohm = 10k"),
        ('"TGS2600"', "“TGS2600”", "straight quotes"),
        ("format = 1", "format =\u00a01", r"a no-break space \(U\+00A0\)"),
        ("format = 1", "\u200bformat = 1", "a zero width space"),
        ("load_ohm = 10000", "load_ohms = 10000", r"\[circuit\] has an .* mean load_ohm\?"),
        ("load_ohm = 10000", "load_ohm = 10", r"\[circuit\]: load_ohm is 10, but it should be 100"),
        ("supply_v = 5.0", "supply_v = nan", "supply_v is nan"),
        (
            "supply_v = 5.0",
            'supply_v = "5 V"',
            "supply_v is '5 V', but it should be a valid number",
        ),
        ("supply_v = 5.0", "supply_v = true", "supply_v is True"),
        ("[56000, 47000]  #", "2.2  #", r"two resistors, \[upper, lower\]"),
        ('input = "GPIO33"\n', "", "Channel 2 lacks input"),
        ('"GPIO33"', '"A0"', "Channel 2: input is 'A0', but it should be a pin"),
        ("[pump]", "[pumps]", r"Did you mean pump\?"),
        ("[pump]", "[pump]\nrate_hz = 5", "belongs under another heading"),
        ("[pump]", "[[pump]]", "pump should be a section"),
        ('"esp32"', '"esp8266"', "chip is 'esp8266', but it should be 'esp32'"),
        ("[led]", '[converters.x]\nkind = "ads1015"\n[led]', "kind should be one of 'ads1115'"),
        ("[led]", '[converters.x]\nkind = "ads1115"\n[led]', r"\[converters.x\] lacks address"),
        ("[pump]", '[[channels]]\ninput = "GPIO37"\n' * 30 + "[pump]", "more than 32 channels"),
        ("[pump]", "#" * MAX_FILE_BYTES, "too large for a board file"),
        ("[pump]", "x = " + "[" * 5000, "not valid TOML"),
        (DEVKIT, "", "lacks chip"),
    ],
    ids=lambda text: text[:20],
)
def test_a_slip_gets_a_message_that_names_it(read, old, new, message):
    with pytest.raises(NidorError, match=message) as refusal:
        read(DEVKIT.replace(old, new))
    assert "mine.toml" in str(refusal.value)
    assert len(str(refusal.value).splitlines()) <= 3


def test_utf16_and_a_wrong_name_are_explained(read):
    with pytest.raises(NidorError, match="Save it as UTF-8"):
        read(DEVKIT.encode("utf-16"))
    with pytest.raises(NidorError, match="one of: bme688, cabin-flap, esp32-c3"):
        load_board("devkit")


LINES = board_toml(FULL).splitlines()
VALUES = [
    *("0", "-1", "1", "33", "1e400", "9" * 400, "nan", "true", '""', '"."', '"a.b"', '"divider"'),
    *('"none"', '"\\u0000"', "[]", "[0, 0]", "[[], {}]", "{}", "{kind = []}", "1979-05-27"),
]
HEADINGS = ["[circuit]", "[channels]", "[[circuit]]", "[converters]", "[[converters.ads]]", ""]
KEYS = ["circuit", "channels", "converters", "format", "i2c"]
EDITS = st.tuples(
    st.integers(0, len(LINES) - 1),
    st.sampled_from(VALUES),
    st.none() | st.sampled_from([*HEADINGS, *(f"{key} = 5" for key in KEYS)]) | st.text(max_size=9),
)


@settings(max_examples=300)
@given(st.lists(EDITS, min_size=1, max_size=3))
def test_any_edit_gives_a_usable_board_or_a_message(read, edits):
    lines = list(LINES)
    for at, value, whole_line in edits:
        lines[at] = (
            f"{lines[at].partition(' = ')[0]} = {value}" if whole_line is None else whole_line
        )
    try:
        board = read("\n".join(lines))
    except NidorError as error:
        outcome = str(error)
        assert "mine.toml" in outcome
        assert "pydantic" not in outcome
    else:
        compile(board_source(board), "nidor_board", "exec")
        assert read(board_toml(board)) == board

"""What a board refuses, and how it seats a model's sensors."""

import ast
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_codegen.board import load_board, stock_boards
from nidor_codegen.board.fit import moved_sensors, remembered_wiring
from nidor_codegen.emit.board import board_source
from nidor_codegen.emit.mpy import compile_source
from nidor_codegen.errors import NidorError
from nidor_codegen.firmware import firmware_sources
from tests.support.arduino import arduino
from tests.support.boards import EVERY_OPTION, I2C, make_board, needs

DEVKIT, RIG = load_board("esp32-devkit"), load_board("lab-rig")
PINS = ("GPIO32", "GPIO33", "GPIO34", "GPIO35", "GPIO36", "GPIO39")
ADS = {"kind": "ads1115", "address": 0x48}
C3_UARTS = {"chip": "esp32c3", "gps": {"rx": 3, "tx": 4}, "obd": {"rx": 5, "tx": 6}}


def test_the_stock_boards():
    boards = map(load_board, stock_boards())
    assert {b.name: (len(b.channels), b.arch, b.signal, b.warnings()) for b in boards} == {
        "bme688": (10, "xtensawin", "conductance", []),
        "cabin-flap": (6, "xtensawin", "conductance", []),
        "grove-multichannel": (4, "xtensawin", "voltage", []),
        "esp32-c3": (8, "rv32imc", "conductance", []),
        "esp32-devkit": (6, "xtensawin", "conductance", []),
        "esp32-s3": (8, "xtensawin", "conductance", []),
        "lab-rig": (12, "xtensawin", "conductance", []),
        "mq-starter": (4, "xtensawin", "conductance", []),
    }
    assert DEVKIT.sensors == PINS


@pytest.mark.parametrize(
    ("inputs", "sections", "message"),
    [
        ([25], {}, "GPIO25 .* not on ADC1. Free pins that can do it: 32, 33"),
        ([5], {"chip": "esp32c3"}, "GPIO5 .* not on ADC1"),
        ([2], {"chip": "esp32c3"}, "GPIO2 .* strapping"),
        ([*range(32, 40), 27], {}, "No free pin can do it: add an ADS1115"),
        ([32, 32], {}, "already taken by channel 1"),
        ([32], {"pump": {"pin": 34}}, r"GPIO34 cannot serve \[pump\] pin: it is input-only"),
        ([32], {"valve": {"pin": 12}}, "GPIO12 .* strapping"),
        ([32], {"led": {"pin": 6}}, "serves the flash"),
        ([32], {"led": {"pin": 24}}, "does not exist"),
        ([32], {"supply": {"pin": 21, "divider_ohm": (56e3, 47e3)}}, "cannot measure"),
        ([32], {"supply": {"pin": 4, "divider_ohm": (56e3, 47e3), "max_v": 15}}, "6.84 V would"),
        ([{"input": 32, "divider_ohm": "none"}], {}, r"5.25 V would reach .* \[56000, 47000\]"),
        ([{"input": 32, "divider_ohm": (10e3, 22e3)}], {}, "3.61 V would reach"),
        ([{"input": 32, "divider_ohm": (1e6, 1e3)}], {}, "too little to measure"),
        ([{"input": 32, "divider_ohm": "none", "load_ohm": "divider"}], {}, "there is no divider"),
        ([{"input": 32, "part": "TGS2611-E00", "load_ohm": 220}], {}, "overheat the TGS2611"),
        ([{"input": 32, "part": "TGS2600", "supply_v": 6}], {}, "at most 5.2 V"),
        ([{"input": 32, "part": "X"}, {"input": 33, "part": "X"}], {}, 'Add name = "X-2"'),
        (["ads.A0"], {}, r"Add a \[converters.ads\]"),
        (["ads.A0"], {"converters": {"ads": ADS}}, r"An \[i2c\] section"),
        (["ads.A4"], {"converters": {"ads": ADS}, "i2c": I2C}, "Choose A0 to A3"),
        (["ads.A0", "ADS.a0"], {"converters": {"ads": ADS}, "i2c": I2C}, "Two channels use"),
        (["a.A0"], {"converters": {"a": ADS, "b": ADS}, "i2c": I2C}, "share the address 0x48"),
        (["m.CH0"], {"converters": {"m": {"kind": "mcp3208", "cs": 4}}}, r"needs an \[spi\]"),
        ([0], C3_UARTS, "one free UART"),
        (
            [f"ads.A{ain}" for ain in range(4)],
            {"converters": {"ads": ADS | {"samples_per_s": 250}}, "i2c": I2C},
            "cannot read 4 sensors at 50 Hz.* samples_per_s = 860 for ads",
        ),
    ],
)
def test_wiring_that_cannot_work_is_refused(inputs, sections, message):
    with pytest.raises(ValueError, match=message):
        make_board(inputs, **sections)


def test_the_divider_is_in_parallel_with_the_load_or_is_the_load():
    circuits = [{"input": 32}, {"input": 33, "load_ohm": "divider"}]
    parallel, alone = make_board(circuits).channels
    assert parallel.effective_load_ohm == pytest.approx(10e3 * 103e3 / 113e3)
    assert alone.effective_load_ohm == pytest.approx(103e3)


def test_strangers_take_the_sockets_in_order_and_fitting_again_changes_nothing():
    model = needs(["MP3B", "TGS2620", "柴油"], "voltage")
    fitted = DEVKIT.fit(model)
    assert fitted.wiring == {"MP3B": "GPIO32", "TGS2620": "GPIO33", "柴油": "GPIO34"}
    assert fitted.fit(model) == fitted


def test_sensors_from_the_parts_list_stay_where_the_diagram_puts_them():
    fitted = DEVKIT.fit(needs(["TGS2620", "TGS2602"]))
    assert fitted.wiring == {"TGS2620": "GPIO39", "TGS2602": "GPIO33"}


@given(st.lists(st.sampled_from(PINS), min_size=1, unique=True))
def test_sensors_recorded_on_a_stock_board_keep_their_pins(kept):
    assert DEVKIT.fit(needs(kept)).wiring == dict(zip(kept, kept, strict=True))


NAMES = st.lists(
    st.sampled_from([*"abcdef", "TGS2600", "TGS2620"]), min_size=1, max_size=6, unique=True
)


@given(NAMES, NAMES)
def test_a_new_model_never_moves_a_sensor_that_the_unit_has(old, new):
    before = DEVKIT.fit(needs(old)).wiring
    after = DEVKIT.fit(needs(new), wired=before).wiring
    assert list(after) == new
    assert len(set(after.values())) == len(new)
    assert all(after[sensor] == before[sensor] for sensor in set(old) & set(new))


def test_a_unit_remembers_sensors_through_a_smaller_model_and_a_recorder():
    wired = {}
    for board in (DEVKIT.fit(needs("abcdef")), DEVKIT.fit(needs("ab")), DEVKIT):
        wired = remembered_wiring(wired, board.wiring)
    after = DEVKIT.fit(needs("fgb"), wired).wiring
    assert after == {"f": "GPIO39", "g": "GPIO32", "b": "GPIO33"}
    assert moved_sensors(wired, after) == ["g takes the place of a on GPIO32."]
    assert set(remembered_wiring(wired, after)) == set("bcdefg")


def test_a_new_sensor_takes_an_empty_socket_before_a_dropped_sensors():
    wired = {"a": "GPIO32", "b": "GPIO33"}
    assert DEVKIT.fit(needs("bc"), wired).wiring == {"b": "GPIO33", "c": "GPIO34"}


def test_any_rewiring_is_spelt_out():
    before = {"a": "GPIO32", "b": "GPIO33", "GPIO34": "GPIO34"}
    assert moved_sensors(before, {"a": "GPIO35", "c": "GPIO33", "d": "GPIO34"}) == [
        "a moves from GPIO32 to GPIO35.",
        "c takes the place of b on GPIO33.",
    ]
    assert moved_sensors(before, DEVKIT.wiring) == []


def test_named_sensors_keep_their_inputs_and_idle_converters_go():
    fitted = RIG.fit(needs(["TGS2620", "MP135"]))
    assert fitted.wiring == {"TGS2620": "ads3.A3", "MP135": "ads1.A1"}
    assert list(fitted.converters) == ["ads1", "ads3"]


@pytest.mark.parametrize(
    ("board", "model", "message"),
    [
        (RIG, needs(["TGS2600", "TGS826"]), "needs TGS826, which lab-rig does not have"),
        (DEVKIT, needs("abcdefg"), "needs 7 sensors.* keep=6"),
        (RIG, needs(RIG.sensors, rate_hz=100), "at 100 Hz.* allows 61.5 Hz"),
        (make_board([{"input": 32, "load_ohm": "unknown"}]), needs("a"), "Set load_ohm"),
    ],
)
def test_a_model_that_the_board_cannot_serve_is_refused(board, model, message):
    with pytest.raises(NidorError, match=message):
        board.fit(model)


def test_a_part_that_outruns_its_channel_gets_a_warning_or_a_larger_load():
    fitted = DEVKIT.fit(needs(["MP135", "WSP1110", "TGS2600"]))
    first, second = fitted.warnings()
    assert "MP135" in first
    assert "load_ohm = 47000" in first
    assert 'load_ohm = "divider" and divider_ohm = [1200000, 1000000]' in second
    moved = fitted.with_circuits_of(RIG)
    assert [channel.load_ohm for channel in moved.channels] == [47_000, "divider", 10_000]
    assert moved.warnings() == []


@pytest.mark.parametrize(
    ("unit", "scale", "advice"),
    [
        ("volts", 0.005, None),
        ("volts", 0.001, "V in training.* show as open"),
        ("volts", 0.02, "V in training.* show as shorted"),
        ("ohms", 100, None),
        ("ohms", 1000, "show as open. Fit load_ohm = "),
        ("ohms", 0.1, "show as shorted. If the data was in kilohms"),
    ],
)
def test_training_data_outside_a_channels_range_gets_a_warning(unit, scale, advice):
    counts = arduino("ab", 3)
    scaled = [replace(r, values=r.values * scale) for r in counts.recordings]
    model = fit(replace(counts, unit=unit, recordings=scaled), Recipe(keep=2))
    warnings = DEVKIT.fit(model).warnings(model)
    assert any(re.search(advice, text) for text in warnings) if advice else not warnings


def test_names_stay_text_in_the_generated_module():
    names = ("=SUM(A1)", "a\"b'\\", "柴油\nimport os")
    board = make_board([32, 33, 34]).fit(needs(names))
    module = {}
    exec(board_source(board), module)
    assert module["SENSORS"] == names
    assert "import os" not in map(ast.unparse, ast.parse(board_source(board)).body)


@pytest.mark.parametrize("arch", ["xtensawin", "rv32imc"])
def test_the_front_end_compiles_for_each_chip(arch):
    sources = firmware_sources(["nidor_fw.levels"]) | {
        "b.py": board_source(make_board(**EVERY_OPTION))
    }
    assert all(compile_source(source, path, arch) for path, source in sources.items())


def test_a_bundle_holds_only_its_boards_drivers():
    paths = firmware_sources([], [board_source(make_board())])
    drivers = {path.rpartition("/")[2] for path in paths if "drivers" in path}
    assert drivers == {"__init__.py", "converter.py", "adc.py"}

"""The C library beside the firmware that it is translated from."""

import ast
import json
import shutil
import tarfile
from array import array
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from nidor.data.recording_table import write_recording_table
from nidor.device.c_library import compiled, level_orders
from nidor.signal.levels import to_levels
from nidor.signal.readings import readings
from nidor.signal.timing import spaced_bins
from nidor.signal.traces import traces_of
from nidor.signal.verdicts import load_data_for, outcomes, predict
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_codegen.emit.c.feeder import Converter
from nidor_codegen.emit.c.library import build_library, build_nose
from nidor_codegen.emit.tables import tables_of
from nidor_codegen.model import load_model
from nidor_fw import cycle
from nidor_fw.verdict import LABEL, label_name
from tests.support import c_chips
from tests.support.streams import in_python, unbroken_air
from tests.support.trained import SIX, exhaust_model, short_exhaust

RELEASED = Path(__file__).parents[2] / "released" / "2e5fb1b.tar.gz"
HOSTILE = ('a "b" \\', "*/ ??/", "柴油", "line\nbreak\\", "%s??=1")


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(missing, reason=f"{', '.join(missing)} is not installed")


def with_trace(model, **changes):
    return model.replace(trace=model.trace.model_copy(update=changes))


@cache
def strangers():
    """Every smell, at strengths beyond training's, and with sensors that have failed."""
    dataset = short_exhaust(repeats=3, days=1, seed=5, sensors=SIX)
    recordings = list(dataset.recordings)
    for number, recording in enumerate(dataset.recordings):
        values = recording.values.copy()
        if number % 4 == 3:
            values = values[0] * (values / values[0]) ** (0.3, 2)[number % 8 > 3]
        else:
            values[:, number % 6] = (1e12, 1e-3, values[0, number % 6])[number % 4]
        recordings.append(replace(recording, values=values))
    return replace(dataset, recordings=recordings)


def calibration(model, version):
    """A line with every part of its version, which a fitted one seldom has."""
    sensors, random = len(model.sensors), np.random.default_rng(version)
    count = sensors * (1 + model.trace.bins)
    parts = {"gains": (3800, 4400, count), "mixing": (4080, 4110, count * sensors)}
    if version > 1:
        parts |= {"usual": (200, 3000, count), "offsets": (-20, 20, sensors)}
    numbers = {name: random.integers(*how).tolist() for name, how in parts.items()}
    return json.dumps({"version": version, "model": model.hash, **numbers}).encode()


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """By name: a model, its calibration, its library and recordings to judge."""
    old = tmp_path_factory.mktemp("released")
    with tarfile.open(RELEASED) as archive:
        archive.extractall(old, filter="data")
    model, first = exhaust_model(), load_model(old / "model.json")
    probes = load_data_for(first, old / "probes")
    steady = fit(short_exhaust(repeats=8, sensors=SIX), Recipe(mode="steady"))
    found = {
        "default": (model, b"", strangers()),
        "calibrated": (model, calibration(model, version=2), strangers()),
        "steady": (steady, b"", strangers()),
        "version 1": (first, calibration(first, version=1), probes),
        "counts": (with_trace(first, signal="count"), b"", None),
        "volts": (with_trace(first, signal="voltage"), b"", None),
    }
    for name in ("paper", "compensated", "air-types", "air-levels"):
        found[name] = (load_model(old / f"{name}.json"), b"", probes)
    return {n: (m, line, build_library(m, line), data) for n, (m, line, data) in found.items()}


def is_bare_return(node):
    return isinstance(node, ast.Return) and isinstance(node.value, ast.Constant | None)


def test_every_statement_that_the_library_can_reach_is_in_the_subset(cases):
    """Translating refuses what is not. This makes sure that no branch went untried."""
    functions = [f for case in cases.values() for f in case[2].translation.functions.values()]
    translated = set().union(*(function.translated for function in functions))
    untried = {
        f"{function.file}:{node.lineno}"
        for function in functions
        for statement in function.node.body[bool(ast.get_docstring(function.node)) :]
        for node in ast.walk(statement)
        if isinstance(node, ast.stmt) and node not in translated and not is_bare_return(node)
    }
    assert not untried, f"Add a model to `cases` that can come to {sorted(untried)}"


@needs("cc")
@pytest.mark.parametrize(
    "name", ["calibrated", "steady", "version 1", "paper", "compensated", "air-types", "air-levels"]
)
def test_c_equals_the_host_in_each_mode_under_the_sanitizers(name, cases):
    model, line, library, dataset = cases[name]
    air = unbroken_air(model, replace(dataset, recordings=dataset.recordings[:4]))
    with compiled(library, c_chips.SANITIZERS) as program:
        replayed = program.replay(model, dataset)
        streamed = program.run(["S", "I 0", *level_orders(air)])
    assert replayed == outcomes(model, traces_of(dataset, model.trace, model.sensors), line)
    assert streamed == in_python(model, air, line)
    assert {cycle.WARMING, cycle.READY, cycle.VERDICT} <= {news.event for news in streamed}


@needs("cc")
def test_the_commands_export_and_predict(cli, tmp_path, monkeypatch):
    model, table = tmp_path / "model.json", tmp_path / "lab.csv"
    model.write_text(exhaust_model().to_json())
    write_recording_table(table, strangers())
    monkeypatch.setenv("CC", "cc -w")
    on_host = cli("predict", model, table, "--json").json["verdicts"]
    assert cli("predict", model, table, "--on", "c", "--json").json["verdicts"] == on_host
    assert {"unknown", "gasoline"} <= {verdict["label"] for verdict in on_host}
    monkeypatch.setenv("CC", "cc -fsyntax-only")
    assert "that runs on this computer" in cli("predict", model, table, "--on", "c").error
    monkeypatch.setenv("CC", "'cc")
    assert "Cannot read CC" in cli("predict", model, table, "--on", "c").error
    monkeypatch.setenv("CC", "no-such-compiler")
    assert "no C compiler called no-such" in cli("predict", model, table, "--on", "c").error

    exported = cli("export", model, "--library", tmp_path / "nose", "--json")
    assert "Set VALVE_PIN" in exported.stderr
    written = exported.json
    assert written["sensors"] == list(SIX)
    assert all((tmp_path / "nose" / name).is_file() for name in written["files"])
    assert json.loads((tmp_path / "nose" / "library.json").read_text())["headers"] == "nidor.h"
    assert "Leave out" in cli("export", model, "--library", tmp_path, "-o", "a.c").error
    forest = cli("export", model, "-o", tmp_path / "forest.c")
    assert "--library" in forest.stderr
    assert "--library" in (tmp_path / "forest.c").read_text()


@needs("gcc", "riscv64-unknown-elf-gcc")
def test_it_compiles_without_a_warning_even_for_one_sensor_or_bin(cases, tmp_path):
    lone = fit(short_exhaust(repeats=8, rate_hz=1, smells=("gasoline", "alcohol"), sensors=SIX[:1]))
    for library in (cases["default"][2], build_library(lone)):
        c_chips.compile_for("RV32", c_chips.unpack(library, tmp_path))
    c_chips.compile_for("this computer", c_chips.unpack(cases["air-levels"][2], tmp_path))


@needs("arm-none-eabi-gcc", "qemu-system-arm")
def test_the_vectors_pass_on_a_cortex_m_in_48_kb_of_flash_and_4_of_ram(tmp_path):
    # The exhaust paper's 90 s at 50 Hz, since a higher rate takes more RAM.
    model = with_trace(exhaust_model(), period_us=20_000, bin_ends=spaced_bins(4500))
    found = c_chips.on_cortex_m0(c_chips.unpack(build_library(model), tmp_path))
    assert found.passed
    assert found.flash_bytes <= 48_000
    assert found.static_bytes + found.stack_bytes <= 4000


@needs("avr-gcc", "simavr")
def test_the_vectors_pass_where_an_int_has_16_bits(tmp_path):
    small = short_exhaust(repeats=8, rate_hz=1, smells=("gasoline", "alcohol"), sensors=SIX[:2])
    assert c_chips.passes_on_avr(c_chips.unpack(build_library(fit(small)), tmp_path))


ARDUINO = """
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iostream>
const int A0 = 14, LOW = 0, HIGH = 1, OUTPUT = 1;
static uint32_t now_us = 0xFFFFFFFF - 60000000;  // It wraps in the warm-up.
uint32_t micros() { return now_us += 1000; }
void delay(uint32_t) { exit(1); }
void pinMode(int, int) {}
void digitalWrite(int, int on) { std::cout << (on ? "open " : "shut ") << now_us / 1000 << "|"; }
int READER(int pin) {
    int count;
    if (!(PIN_IS_ANALOG)) exit(1);
    if (!(std::cin >> count)) exit(0);
    return count;
}
struct {
    void begin(long) {}
    template <class T> void print(T it) { std::cout << it; }
    template <class T = const char *> void println(T it = "") { std::cout << it << "|"; }
} Serial;
#include "examples/Nose/Nose.ino"
int main() { setup(); for (;;) loop(); }
"""


AVR = ["-DREADER=analogRead", "-DPIN_IS_ANALOG=pin >= A0 && pin < A0 + 6"]
ESP32 = ["-DESP32", "-DCONFIG_IDF_TARGET_ESP32", "-DREADER=analogReadMilliVolts"]
ESP32 += [
    "-DPIN_IS_ANALOG=(pin >= 32 && pin <= 36) || pin == 39"
]  # Those that a module brings out.


@needs("gcc", "g++")
@pytest.mark.parametrize(
    ("core", "floor", "top", "top_uv", "load_ohm"),
    [(AVR, 0, 1023, 5_000_000, 10_000), (ESP32, 150, 2450, 2_450_000 * 103 // 47, 9115)],
    ids=["AVR", "ESP32"],
)
def test_the_sketch_judges_a_smell_whatever_the_names(tmp_path, core, floor, top, top_uv, load_ohm):
    model = exhaust_model().replace(classes=HOSTILE, sensors=(*HOSTILE, "é"))
    smell = short_exhaust(smells=["gasoline"], repeats=1, days=1, sensors=SIX)
    ohms = 1e9 / 2 ** (unbroken_air(exhaust_model(), smell) / 2048)
    counts = np.rint(top * 5e6 / top_uv * load_ohm / (load_ohm + ohms)).astype(int)
    np.savetxt(tmp_path / "counts", counts, "%d")
    feeder = build_nose(tables_of(model)).feeder
    for sensor in range(6):
        assert feeder.converter.set_circuit(sensor, floor, top, top_uv, 5_000_000, load_ohm)
    ticks = (array("i", row) for row in counts.tolist())
    assert any(feeder.feed(tick) == cycle.VERDICT for tick in ticks)
    label = label_name(HOSTILE, feeder.loop.cycle.nose.verdict[LABEL])
    (c_chips.unpack(build_library(model), tmp_path) / "arduino.cpp").write_text(ARDUINO)
    c_chips.run(tmp_path, "gcc", *c_chips.WARNINGS, "-c", "src/nidor.c")
    build = "g++ -Wall -Wextra -Werror -Isrc arduino.cpp nidor.o -o sketch"
    c_chips.run(tmp_path, *build.split(), *core)
    lines = c_chips.run(tmp_path, "sh", "-c", "./sketch < counts").split("|")
    assert lines[:4] == ["Warming up.", "Warming up.", "Ready.", "Something smells."]
    assert label == HOSTILE[exhaust_model().classes.index("gasoline")]
    assert label in (line.partition(", ")[0] for line in lines)

    c_chips.run(tmp_path, *build.split(), *core, "-DVALVE_PIN=7")
    lines = c_chips.run(tmp_path, "sh", "-c", "cat counts counts | ./sketch").split("|")
    moves = [int(line[5:]) / 1000 for line in lines if line.startswith(("open ", "shut "))]
    open_s, shut_s = np.diff(moves[:3])
    assert open_s == pytest.approx(model.trace.exposure_s, abs=0.5)
    assert shut_s >= model.trace.purge_s + model.trace.baseline_s


FACTS = """
#include <stdio.h>
#include "nidor.h"
int main(void) {
    const nidor_verdict_t *v = nidor_verdict();
    int32_t ohms[NIDOR_SENSORS];
    for (int label = 0; label < NIDOR_CLASSES; label++) printf("%s|", nidor_label_name(label));
    nidor_init(NIDOR_MARKED_ONSETS, NULL);
    for (;;) {
        for (int at = 0; at < NIDOR_SENSORS; at++) if (scanf("%d", &ohms[at]) < 1) return 0;
        if (!ohms[0]) {
            if (!nidor_mark_onset()) return 1;
        } else if (nidor_feed(ohms) == NIDOR_VERDICT) {
            printf("\\n%d %d %d", v->label, v->confidence_permille, v->novelty_pct);
            printf(" %d %d", v->cell, v->early_ticks);
            for (int target = 0; target < NIDOR_TARGETS; target++) {
                float amount = 0;
                const nidor_bound_t bound = nidor_amount(target, &amount);
                printf(" %d %g", bound, amount);
            }
        }
    }
}
"""


@needs("cc")
def test_marked_onsets_give_what_predict_gives(tmp_path):
    model, dataset = exhaust_model(), short_exhaust(repeats=2, days=1, seed=5, sensors=SIX)
    rows, onset = [], 4 + model.trace.baseline_ticks
    for recording in dataset.recordings:
        ohms = 1e9 / 2 ** (readings(dataset, recording, SIX, model.trace) / 2048)
        wait = 6 if rows else 180  # So that a run of air ends at the mark.
        rows += [*[ohms[0]] * wait, *ohms[:onset], [0] * 6, *ohms[onset:]]
    np.savetxt(tmp_path / "ohms", np.rint(rows), "%d")
    c_chips.unpack(build_library(model.replace(classes=HOSTILE)), tmp_path)
    (tmp_path / "facts.c").write_text(FACTS)
    c_chips.run(tmp_path, *["cc", "-std=c99", "-Isrc", "facts.c", "src/nidor.c", "-o", "facts"])
    *names, lines = c_chips.run(tmp_path, "sh", "-c", "./facts < ohms").split("|")
    assert tuple(names) == HOSTILE
    for line, verdict in zip(lines.split("\n")[1:], predict(model, dataset), strict=True):
        label, confidence, novelty, cell, early_ticks, *amounts = map(float, line.split())
        assert dict(enumerate(model.classes)).get(label, "unknown") == verdict.label
        assert (cell, early_ticks / 2) == (verdict.bmu, verdict.early_seconds)
        assert confidence / 1000 == pytest.approx(verdict.confidence, abs=0.03)
        assert novelty / 100 == pytest.approx(verdict.novelty, abs=0.05)
        for (target, amount), bound, value in zip(
            verdict.amounts.items(), amounts[::2], amounts[1::2], strict=True
        ):
            given = {"about": amount} if amount else verdict.bounds.get(target, {"none": 0})
            kind = ("none", "about", "at_most", "at_least")[int(bound)]
            assert {kind: value} == pytest.approx(given, rel=0.01)


def levels_from(converter, values):
    found = []
    for value in values:
        converter.convert(array("i", [round(value)] * 6))
        found.append(converter.levels[0])
    return np.array(found)


@pytest.mark.parametrize(
    ("signal", "unit", "pedestal", "per_reading"),
    [
        ("conductance", "ohms", 0, 1),
        ("voltage", "volts", 0, 1e-6),
        ("voltage", "volts", 300_000, 1e-6),
        ("count", "counts", 70_001, 1),
    ],
)
def test_readings_become_the_hosts_levels(signal, unit, pedestal, per_reading):
    converter = Converter(tables_of(with_trace(exhaust_model(), signal=signal, pedestal=pedestal)))
    values = np.rint([*np.geomspace(2, 4e6, 200), *[-200] * bool(pedestal)])
    wanted = to_levels(values * per_reading, unit, pedestal)
    assert abs(levels_from(converter, values) - wanted).max() <= 1
    assert levels_from(converter, [-(2**31)]) == [0]

    assert converter.set_circuit(0, 10, 4095, 4_950_000, 5_000_000, 22_000)
    counts = np.arange(11, 4000, 13)
    volts = 4.95 * counts / 4095
    true = {"ohms": 22_000 * (5 / volts - 1), "volts": volts, "counts": counts}[unit]
    assert abs(levels_from(converter, counts) - to_levels(true, unit, pedestal)).max() <= 2
    assert levels_from(converter, [-(2**31), 10, 4095, 2**31 - 1]).tolist() == [0, 0, 65535, 65535]
    assert not converter.set_circuit(0, 4095, 4095, 4_950_000, 5_000_000, 22_000)
    assert converter.set_circuit(0, 0, 4095, 4_950_000, 5_000_000, 0) == (unit != "ohms")

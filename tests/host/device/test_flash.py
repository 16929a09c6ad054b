import json
import random
import subprocess
import sys
from array import array
from contextlib import suppress

import pytest

from nidor.core.errors import NidorError
from nidor.device import flash as flashing
from nidor.device import upload
from nidor.device.errors import LinkLost
from nidor.device.flash import bundle_for, flash
from nidor.device.link import Device, Link
from nidor.device.pull import pull
from nidor.field.store import FieldStore
from nidor.simulation.board.port import serve
from nidor.simulation.board.simulated import PowerCut, SimulatedBoard
from nidor_codegen import bundle as bundles
from nidor_codegen import layout
from nidor_codegen.board import load_board
from nidor_codegen.board.file import board_toml
from nidor_codegen.bundle import build_bundle
from nidor_codegen.emit.mpy import BYTECODE
from nidor_codegen.firmware import board_text
from tests.support.console import awaiting
from tests.support.device import BOARD, device_port, served  # noqa: F401
from tests.support.trained import exhaust_model

DEVKIT = load_board("esp32-devkit")
START_S = 2
KEEPSAKES = {"/log/keepsake": bytes(range(256)) * 2, "/calibration.jsonl": b'{"model": "0"}\n{}\n'}


def retrained(purge_s=77):
    model = exhaust_model()
    return model.replace(trace=model.trace.model_copy(update={"purge_s": purge_s}))


@pytest.fixture
def unit():
    """A unit that is off, with the exhaust model and files that no update may touch."""
    with SimulatedBoard(DEVKIT) as sim:
        bundle = build_bundle(exhaust_model(), DEVKIT, sim.interpreter.arch)
        bundle.files[layout.BOARD_COPY] = board_toml(DEVKIT).encode()
        sim.install(bundle)
        sim.write_files(KEEPSAKES)
        yield sim


def flashed(sim, model, speed=100):
    with serve(sim, speed) as port:
        return flash(model, DEVKIT, port.name)


def model_after_power_up(sim):
    sim.power_off()
    lines = sim.run_for(START_S).splitlines()
    assert any(line.startswith("nidor: running") for line in lines), lines
    assert {path: sim.read_file(path) for path in KEEPSAKES} == KEEPSAKES
    events = [json.loads(line) for line in lines if line.startswith("{")]
    return next(event["model"] for event in events if event["event"] == "boot")


def test_a_recorder_then_a_model_then_the_same_again(cli, tmp_path, device_port):  # noqa: F811
    path, model = tmp_path / "model.json", exhaust_model()
    path.write_text(model.to_json())
    board, port = ("--board", BOARD), ("--port", device_port)
    recorder = cli("flash", *board, *port, "--json").json
    assert (recorder["verified"], recorder["model"]) == (True, None)
    assert "recorder" in cli("status", *port).stdout
    first = cli("flash", path, *board, *port, "--json").json
    assert (first["verified"], first["model"], first["changed"]) == (True, model.hash, True)
    assert "already there" in cli("flash", path, *board, *port).stdout
    status = cli("status", *port, "--json").json
    assert (status["model"], tuple(status["wiring"])) == (model.hash, model.sensors)


def test_status_of_a_board_without_nidor(cli):
    with served() as (_, port):
        status = cli("status", "--port", port.name, "--json").json
    assert (status["model"], status["board"], status["records"]) == (None, None, 0)


def test_status_imports_nothing_heavy():
    code = "import sys, nidor.cli.commands.status, nidor.device.status; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "pydantic", "rich.console"} & set(modules)


def test_any_bytes_arrive_as_they_were_sent():
    pairs = bytes(byte for first in range(256) for byte in (first, ord("7"), first, ord("'")))
    noise, words = random.Random(0).randbytes(9001), array("H", range(32_000, 34_000)).tobytes()
    with served() as (_, port), Link(port.name) as link:
        uploader = upload.Uploader(link)
        for content in (b"", b"\4", pairs, noise, words, words + b"\0"):
            uploader.put("/file", content)
            assert uploader.holds("/file", content)


def test_a_new_model_sends_only_what_changed_and_can_be_pulled(unit, tmp_path):
    store = FieldStore(tmp_path / "field", may_be_new=True)
    with serve(unit, speed=100) as port:
        result = flash(retrained(), DEVKIT, port.name)
        pull(store, port.name)
    assert store.model_path(result.model).read_text() == retrained().to_json()
    if unit.interpreter.is_micropython:
        assert result.wire_bytes < 26_000  # It also sets a calibration aside.
    assert [path.partition(".")[0] for path in result.uploaded] == ["model", "nidor_model"]
    assert result.clock_set
    assert model_after_power_up(unit) == retrained().hash


def test_cutting_the_link_at_every_step_leaves_a_working_unit(unit, monkeypatch):
    images, run = {}, Link.run

    def photographed(link, *arguments, **options):
        printed = run(link, *arguments, **options)
        images[unit.flash.read_bytes()] = None
        return printed

    with monkeypatch.context() as watched:
        watched.setattr(Link, "run", photographed)
        flashed(unit, retrained())
    survivors = []
    for image in images:
        unit.power_off()
        unit.flash.write_bytes(image)
        survivors.append(model_after_power_up(unit))
    switch = survivors.index(retrained().hash)
    assert switch > 6
    assert set(survivors[:switch]) == {exhaust_model().hash}
    assert set(survivors[switch:]) == {retrained().hash}


def test_cutting_the_power_at_every_flash_write_leaves_a_working_unit(monkeypatch):
    """The update is recorded once, then played to the board directly, which is much quicker."""
    script, run = [board_text("nidor_fw/update.py")], Link.run

    def recorded(link, code, *arguments, **options):
        if code.startswith(("receive(", "keep(", "prepare(")):
            script.append(code.encode(errors="surrogateescape").decode("ascii", "backslashreplace"))
        return run(link, code, *arguments, **options)

    def rewired(load_ohm):
        channels = [c.model_copy(update={"load_ohm": load_ohm}) for c in DEVKIT.channels]
        return DEVKIT.model_copy(update={"channels": tuple(channels)})

    with SimulatedBoard(DEVKIT) as sim:
        sim.write_files(KEEPSAKES)
        with serve(sim, speed=100) as port:
            flash(None, rewired(4700.0), port.name)
            flash(None, rewired(6800.0), port.name)
        sim.write_files({layout.LOADER: layout.loader_file() + b"# An older one.\n"})
        before = sim.flash.read_bytes()
        monkeypatch.setattr(Link, "run", recorded)
        flashed(sim, None)
        slots = []
        while True:
            sim.power_off()
            sim.flash.write_bytes(before)
            cut_at = sim.flash_writes + len(slots) + 1
            sim.cut_power_at_write(len(slots) + 1)
            with suppress(PowerCut):
                sim.execute("\n".join(script))
                sim.run_for(START_S)  # The trial start writes too.
            if sim.flash_writes < cut_at:
                break
            assert model_after_power_up(sim) is None
            slots.append(json.loads(sim.read_file(layout.STATE))["active"])
    assert slots == sorted(slots, reverse=True)
    assert slots.count("b") > 20
    assert slots.count("a") > 3


def test_a_unit_whose_cable_is_pulled_restarts_by_itself_and_can_be_flashed_again(
    unit, monkeypatch
):
    with serve(unit, speed=100, use_socket=True) as port:
        stale, restarted = upload.Uploader.stale, None

        def unplugged(uploader, folder):
            nonlocal restarted
            restarted = awaiting(port, b"nidor: running a")
            port.unplug()
            return stale(uploader, folder)

        with monkeypatch.context() as cut:
            cut.setattr(flashing, "RESTART_AFTER_S", 3)
            cut.setattr(upload.Uploader, "stale", unplugged)
            with pytest.raises(LinkLost, match="old software or the new"):
                flash(retrained(), DEVKIT, port.name)
        assert restarted.wait(60)
        port.plug()
        assert flash(retrained(), DEVKIT, port.name).verified


def sabotaged(monkeypatch, path, change):
    def spoiled(*arguments, **options):
        sources, *rest = gather(*arguments, **options)
        return sources | {path: change(sources[path])}, *rest

    gather = bundles._sources
    monkeypatch.setattr(bundles, "_sources", spoiled)


@pytest.mark.parametrize(
    ("path", "addition", "message"),
    [
        ("nidor_fw/votes.py", "def leader(votes, classes): return 0", "test vectors differ"),
        ("nidor_model.py", "bytes(10_000_000_000)", "Train a smaller model|fails on this board"),
        ("nidor_board.py", "def open_frontend(*a): raise OSError(19)", "rolled back: OSError"),
    ],
)
def test_a_bad_bundle_never_replaces_a_good_one(unit, monkeypatch, path, addition, message):
    sabotaged(monkeypatch, path, lambda source: f"{source}\n{addition}\n")
    with pytest.raises(NidorError, match=message):
        flashed(unit, retrained())
    assert model_after_power_up(unit) == exhaust_model().hash


def test_noise_on_the_line_is_caught_and_the_file_sent_again(unit, monkeypatch):
    run, pieces = Link.run, []

    def noisy(link, code, *arguments):
        if code.startswith("receive("):
            pieces.append(code)
            if len(pieces) == 2:
                code = code[:100] + code[100:140].swapcase() + code[140:]
        return run(link, code, *arguments)

    monkeypatch.setattr(Link, "run", noisy)
    assert flashed(unit, retrained()).verified
    assert pieces.count(pieces[1]) == 2


def test_a_damaged_unit_is_mended(unit):
    for path in unit.files():
        if path.startswith("/nidor/a/"):
            unit.write_files({path: b"damaged"})
    assert flashed(unit, exhaust_model()).changed
    assert model_after_power_up(unit) == exhaust_model().hash


def test_a_bundle_that_crashes_the_board_can_be_replaced(unit):
    unit.write_files({"/nidor/a/nidor_board.py": "import machine\nmachine.reset()"})
    assert flashed(unit, retrained(), speed=1).verified


def test_a_full_filesystem_is_explained_and_loses_nothing(unit):
    unit.run_for(1)
    free_blocks = int(unit.execute("import os\nprint(os.statvfs('/')[3])"))
    unit.write_files({"/big": bytes(4096 * (free_blocks - 10))})
    with pytest.raises(NidorError, match=r"too full.*nidor pull"):
        flashed(unit, retrained())
    assert not any(path.startswith("/nidor/b") for path in unit.files())
    assert model_after_power_up(unit) == exhaust_model().hash


def test_another_programs_main_is_set_aside():
    with SimulatedBoard(DEVKIT) as sim:
        sim.write_files({"/main.py": "print('mine')", "/main.old1.py": "print('older')"})
        assert "/main.old2.py" in flashed(sim, None).warnings[-1]
        assert sim.read_file("/main.old2.py") == b"print('mine')"
        assert sim.read_file("/main.old1.py") == b"print('older')"


def test_the_wrong_chip_is_refused_before_anything_is_written(cli):
    with served("esp32-c3") as (sim, port):
        error = cli("flash", "--board", "esp32-devkit", "--port", port.name).error
        assert "is esp32c3, but the board file is for esp32" in error
        assert sim.flash_writes == 0


@pytest.mark.parametrize(
    ("mpy", "arch"), [(11014, "xtensawin"), (11014 - 256, BYTECODE), (774, BYTECODE)]
)
def test_native_code_is_sent_only_to_a_board_that_can_load_it(mpy, arch):
    device = Device("Generic ESP32 module with ESP32", (1, 27, 0), mpy, "00")
    assert bundle_for(device, None, DEVKIT).manifest["arch"] == arch

import io
from collections import deque

import numpy as np
import pytest
from rich.console import Console

from nidor.api.watch import Watch
from nidor.cli import output
from nidor.cli.monitor_view import draw, screen
from nidor.core.errors import NidorError
from nidor.device.flash import flash
from nidor.device.listener import split_frame
from nidor.device.monitor import KEPT_VERDICTS
from nidor_codegen.board import load_board
from nidor_fw import wire
from tests.support.device import BOARD, device_port, served  # noqa: F401


def test_a_recorder_on_any_port_shows_its_readings(cli, device_port):  # noqa: F811
    board = load_board(BOARD)
    flash(None, board, device_port)
    seen = cli("monitor", "--port", device_port, "--seconds", 2, "--json").json
    assert list(seen["readings"]) == list(board.sensors)
    assert (seen["model"], seen["verdicts"]) == (None, [])
    assert 2 <= seen["seconds"] < 5


def test_a_fault_is_told_and_the_unit_logs_meanwhile(cli):
    with served(speed=1e5, install=True) as (sim, port):
        sim.sensor_faults["GPIO34"] = "open"
        printed = cli("monitor", "--port", port.name, "--verdicts", 1).stdout
        assert cli("status", "--port", port.name, "--json").json["records"] >= 1
    assert "GPIO34 is open" in printed
    assert "GPIO32 14." in printed
    assert "Cycle recorded" in printed


def test_a_damaged_frame_is_skipped_and_a_newer_one_is_refused(monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(wire, "VERSION", "2")
        frame = wire.encode("G", b"abc")
    assert split_frame(frame[:-3], "COM3") == (frame[:-3], "", b"")
    with pytest.raises(NidorError, match="frames of a newer nidor"):
        split_frame(frame, "COM3")


@pytest.mark.parametrize(("asked", "kept"), [(None, KEPT_VERDICTS), (2500, 2500)])
def test_a_watch_with_no_end_keeps_only_its_latest_verdicts(asked, kept):
    monitor = Watch.__new__(Watch)
    events = ({"event": "verdict", "number": number} for number in range(3000))
    vars(monitor).update(verdicts=[], alarms=[], _events=lambda: events)
    last = list(monitor.watch(verdicts=asked))[-1]
    assert (len(monitor.verdicts), monitor.verdicts[-1]["number"]) == (kept, last["number"])


def test_a_curve_rises_through_its_rows_and_leaves_gaps_blank():
    curve = np.array([np.nan, 0, 34, 102])
    assert draw(curve, rows=2) == ["   █", " ▁▆█"]
    assert draw(np.array([0.0, 0.1, 0.03]), rows=1) == ["▁▁▁"]
    assert draw(np.array([np.nan]), rows=1) == [" "]


def test_the_screen_fits_its_terminal_and_names_stay_text():
    sensors = ("[red]柴油", *(f"S{n}" for n in range(11)))
    history = deque((t, np.array([0, *[30_000 + 9 * t] * 11], np.uint16)) for t in range(300))
    verdict = {"label": "[b]\x1b[2J", "best": "[b]\x1b[2J", "confidence": 1, "logged": True}
    verdict["estimates"] = {"co_ppm": 12.5, "hc_ppm": None}
    monitor = Watch.__new__(Watch)
    vars(monitor).update(
        sensors=sensors,
        history=history,
        unit="ohms",
        pedestal=0,
        time_s=299,
        phase="sampling",
        verdicts=[verdict],
        alarms=[],
    )
    console = Console(width=80, height=24)
    with console.capture() as captured:
        console.print(screen(monitor, 80, 24))
    lines = captured.get().splitlines()
    assert len(lines) < 24
    assert "[red]柴油" in lines[1]
    assert "open" in lines[1]
    assert "█" in lines[2]
    assert "[b]\\x1b[2J" in lines[-1]
    assert lines[-1].endswith("co_ppm 12.5")


def test_a_task_does_not_erase_what_was_said_since_the_last_ones_curves(monkeypatch):
    terminal = Console(file=io.StringIO(), force_terminal=True, _environ={"TERM": "xterm"})
    monkeypatch.setattr(output, "console", lambda stderr: terminal)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr(output, "_above_bars", ["curve\n" * 9])
    with output.show_task("Recording", 1):
        pass
    terminal.print("Present coffee")
    with output.show_task("Airing", 1):
        pass
    between = terminal.file.getvalue().partition("Present coffee")[2].partition("curve")[0]
    assert "\x1b[1A" not in between  # Cursor up.

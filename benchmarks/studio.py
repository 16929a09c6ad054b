"""The studio in Chromium: how late its curves are, what it holds, and how soon screens open."""

import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Browser, Page

from benchmarks.harness import Options, Row, run_alone
from benchmarks.long_log import write_long_log
from nidor import api
from nidor.device.listener import split_frame
from nidor.simulation.board.lab import open_lab
from nidor.simulation.board.simulated import Lines
from nidor_codegen.board import load_board
from nidor_fw.bench_frames import ROW_NUMBER, TIMED_ROWS
from tests.support.studio import CHROMIUM, chromium, click, served, tab, visit

_BOARD, _SENSORS, _RATE_HZ = "lab-rig", 12, 50
_LATE_MS = 250
_OPEN_S = 2
_TIMED_S = 60
_SPEED = 15
_FULL_S, _HOUR_S = 720, 3600  # The curves hold six minutes, and have been full for as long again.
_FLAT_MB = 5  # Keeping every reading would take about 30 MB.
# Notes the last reading of each frame, once the frame in which it was painted has ended.
_NOTE_DRAWING = """() => {
  const chart = getElement(document.querySelector(".live") ?? -1)?.chart;
  if (!chart) return false;
  const give = chart.setOption.bind(chart);
  chart.setOption = (change) => {
    window.given = change.dataset.source.at(-1)[0];
    give(change);
  };
  chart.on("rendered", () => {
    const given = window.given;
    requestAnimationFrame(() => window.drawn?.push([given, Date.now() / 1000]));
  });
  return true;
}"""


class _Arrivals:
    """When each reading reached the port, and its time on the studio's curves."""

    def __init__(self) -> None:
        self.noted: list[tuple[float, float]] = []
        self.time_s = 0.0
        self._first_ms: int | None = None

    def hear(self, line: str) -> None:
        now_s = time.time()
        _, kind, payload = split_frame(line, "")
        if kind == TIMED_ROWS:
            for read_ms, *_ in struct.iter_unpack(f"{ROW_NUMBER}{_SENSORS}H", payload):
                self._first_ms = read_ms if self._first_ms is None else self._first_ms
                self.time_s = (read_ms - self._first_ms) % (1 << 30) / 1000
                self.noted.append((self.time_s, now_s))


def _resident_mb(process: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process)])) * 1024 / 1e6


def _memory_mb(browser: Browser, page: Page, server: int) -> dict[str, float]:
    tools = page.context.new_cdp_session(page)
    tools.send("HeapProfiler.collectGarbage")
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    renderers = [one["id"] for one in processes if one["type"] == "renderer"]
    return {
        "server, resident": _resident_mb(server),
        "browser, script heap": tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6,
        "browser, tab resident": max(map(_resident_mb, renderers)),
    }


def _live(browser: Browser, scratch: Path) -> Iterator[Row]:
    folder, arrivals = scratch / "live", _Arrivals()
    api.simulate_exhaust(output=scratch / "exhaust", repeats=10, rate=_RATE_HZ)
    folder.mkdir()
    api.train(scratch / "exhaust", output=folder / "model.json", keep=_SENSORS, no_report=True)
    with (
        open_lab(load_board(_BOARD)) as (sim, port, _),
        served(folder) as studio,
        tab(browser, studio) as page,
    ):
        api.flash(folder / "model.json", board=_BOARD, port=port.name)
        port.listeners.append(Lines(arrivals.hear).feed)
        page.get_by_label("Port").fill(port.name)
        page.keyboard.press("Enter")
        click(page, "Connect")
        page.get_by_role("button", name="Disconnect").wait_for()
        visit(page, "/live")
        click(page, "6 min")
        page.wait_for_function(_NOTE_DRAWING)

        sim.speed, held = _SPEED, []
        for until_s in (_FULL_S, _HOUR_S):
            print(f"Watching until minute {until_s // 60}", file=sys.stderr)
            page.wait_for_function(f"window.given > {until_s}", polling=200, timeout=_HOUR_S * 1000)
            held.append(_memory_mb(browser, page, studio.process.pid))
        sim.speed = 1
        page.wait_for_timeout(5000)
        arrivals.noted.clear()
        page.evaluate("window.drawn = []")
        page.wait_for_timeout(_TIMED_S * 1000)
        times_s, arrived_s = np.array(arrivals.noted).T
        page.wait_for_function(f"window.drawn.at(-1)[0] >= {times_s[-1]}")
        shown_s, drawn_s = np.array(page.evaluate("window.drawn")).T

    late_ms = 1000 * (drawn_s[np.searchsorted(shown_s, times_s - 2e-4)] - arrived_s)
    median, most, worst = np.percentile(late_ms, (50, 99, 100))
    rate_hz = (len(times_s) - 1) / np.ptp(times_s)
    yield Row(
        f"Live: from the port to the screen, {_SENSORS} channels at {rate_hz:.0f} Hz",
        f"median {median:.0f} ms, 99% {most:.0f} ms, worst {worst:.0f} ms",
        target=f"under {_LATE_MS} ms",
        met=bool(worst < _LATE_MS),
    )
    for name, first in held[0].items():
        yield Row(
            f"Live: {name}, at minutes {_FULL_S // 60} and {_HOUR_S // 60}",
            f"{first:.1f} MB, then {held[1][name]:.1f} MB",
            target=f"grows under {_FLAT_MB} MB",
            met=held[1][name] - first < _FLAT_MB,
        )


def _dataset(browser: Browser, scratch: Path) -> Iterator[Row]:
    """From asking for the Data screen until its table and both charts are painted."""
    folder, opened_s = scratch / "data", []
    api.simulate_exhaust(
        output=folder / "lab", repeats=450, baseline=10, exposure=80, rate=_RATE_HZ
    )
    with served(folder) as studio, tab(browser, studio) as page:
        for _ in range(4):
            start_s = time.perf_counter()
            page.goto("/data")
            page.get_by_text("lab: 2,250 recordings").wait_for()
            page.wait_for_function('document.querySelectorAll(".chart canvas").length == 2')
            page.evaluate("new Promise(requestAnimationFrame)")
            opened_s.append(time.perf_counter() - start_s)
            page.get_by_text("Checking…").wait_for(state="hidden")
            if len(opened_s) == 1:
                checked_s = time.perf_counter() - start_s
    yield Row(
        f"Data: open 2,250 simulated recordings of {_SENSORS} x 4,500",
        f"{opened_s[0]:.2f} s the first time, then at most {max(opened_s[1:]):.2f} s",
        result=f"every reading is checked after {checked_s:.1f} s, once",
        target=f"{_OPEN_S} s",
        met=max(opened_s) <= _OPEN_S,
    )


def _field(browser: Browser, scratch: Path) -> Iterator[Row]:
    """From asking for the Field screen until its timeline, route and traces are painted."""
    for mode, records in (("timed", "8,640"), ("ambient", "43,200")):
        write_long_log(scratch / mode / "field", ambient=mode == "ambient")
        with served(scratch / mode) as studio, tab(browser, studio) as page:
            opened_s = []
            for _ in range(4):
                start_s = time.perf_counter()
                page.goto("/field")
                page.get_by_text(records, exact=True).wait_for()
                page.wait_for_function('document.querySelectorAll(".chart canvas").length == 3')
                page.evaluate("new Promise(requestAnimationFrame)")
                opened_s.append(time.perf_counter() - start_s)
        yield Row(
            f"Field: open 90 simulated days with a GPS, {mode} mode, {records} records",
            f"{opened_s[0]:.2f} s the first time, then at most {max(opened_s[1:]):.2f} s",
            target=f"{_OPEN_S} s",
            met=max(opened_s) <= _OPEN_S,
        )


# Each is given the browser and an empty folder.
_PARTS: tuple[Callable[[Browser, Path], Iterator[Row]], ...] = (_live, _dataset, _field)


def measure(options: Options) -> Iterator[Row]:
    if not CHROMIUM:
        yield Row("The studio", "not measured: Chromium is not on PATH")
        return
    with chromium() as browser:
        for part in _PARTS:
            with TemporaryDirectory() as scratch:
                yield from part(browser, Path(scratch))


if __name__ == "__main__":
    run_alone(measure)

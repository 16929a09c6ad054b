"""nidor monitor on the screen: a curve for each sensor, under a running list of events."""

import time

import numpy as np
from numpy.typing import NDArray
from rich.console import Group
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from nidor.api.watch import History, Watch, event_text, verdict_text
from nidor.cli.output import console, note, plain, print_json, say

_BARS = " ▁▂▃▄▅▆▇█"
_PLAIN_BARS = " _.,:-=*#"
_COLOURS = ("cyan", "green", "yellow", "magenta", "blue", "red")
REDRAW_S = 0.2
_LINE_EVERY_S = 10  # Between lines of readings, where there is no screen to draw on.
_LEAST_SPAN_PCT = 10  # So that noise does not fill the scale and look like a smell.
_TALLEST = 3


def show(monitor: Watch, as_json: bool) -> None:
    if monitor.stream:
        for event in monitor:
            print_json(event)
        return
    if as_json or not console().is_terminal:
        _list(monitor, quiet=as_json)
        return
    with Live(console=console(), auto_refresh=False) as live:
        drawn_at = 0.0
        for event in monitor:
            if event and (text := event_text(event)):
                style = "bold" if event["event"] == "verdict" else ""
                live.console.print(Text(plain(f"{_clock(monitor.time_s)}  {text}"), style))
            if time.monotonic() - drawn_at > REDRAW_S and monitor.history:
                live.update(screen(monitor, *live.console.size), refresh=True)
                drawn_at = time.monotonic()


def _list(monitor: Watch, quiet: bool) -> None:
    listed_s = -np.inf
    for event in monitor:
        if event and (text := event_text(event)):
            (note if quiet else say)(f"{_clock(monitor.time_s)}  {text}")
        if not quiet and monitor.history and monitor.time_s - listed_s >= _LINE_EVERY_S:
            listed_s = monitor.time_s
            readings = map(" ".join, _readings(monitor).items())
            say(f"{_clock(monitor.time_s)}  {', '.join(readings)}")


def screen(monitor: Watch, width: int, height: int) -> Group:
    status = [_clock(monitor.time_s), monitor.phase]
    status += [verdict_text(verdict) for verdict in monitor.verdicts[-1:]]
    status += monitor.alarms
    line = Text(plain(" | ".join(status)), "bold", no_wrap=True)
    return Group(Text(), chart(monitor, width, height), line)


def chart(monitor: History, width: int, height: int) -> Table:
    sensors = monitor.sensors
    names = [plain(sensor)[:16] for sensor in sensors]
    columns = max(10, width - max(map(len, names)) - 24)
    rows = int(np.clip((height - 8) // len(sensors), 1, _TALLEST))
    curves, readings = monitor.curves(columns), _readings(monitor)
    bars = _BARS if console().encoding.startswith("utf") else _PLAIN_BARS

    table = Table.grid(
        Column(no_wrap=True),
        Column(no_wrap=True),
        Column(width=11, justify="right"),
        Column(width=8, justify="right"),
        padding=(0, 1),
    )
    for index, name in enumerate(names):
        curve = curves[:, index]
        drawn = Text("\n".join(draw(curve, rows, bars)), _COLOURS[index % len(_COLOURS)])
        span_pct = 100 * (1.01 ** _span(curve) - 1)
        cells = (name, readings[sensors[index]], f"{span_pct:.0f}%")
        label, reading, span = (Text("\n" * (rows - 1) + cell) for cell in cells)
        table.add_row(label, drawn, reading, span)
    past = Text(f"{monitor.history_s / 60:g} minutes ago".ljust(columns - 3) + "now", "dim")
    table.add_row("", past, Text("reading", "dim"), Text("range", "dim"))
    return table


def _span(curve: NDArray[np.float64]) -> float:
    known = curve[~np.isnan(curve)]
    return float(np.ptp(known)) if len(known) else 0.0


def draw(curve: NDArray[np.float64], rows: int, bars: str = _BARS) -> list[str]:
    """Lines of block characters, top first, scaled to the curve's own range."""
    steps = len(bars) - 1
    above = curve - np.min(curve, initial=np.inf, where=~np.isnan(curve))
    scale = max(_span(curve), _LEAST_SPAN_PCT)
    heights = np.nan_to_num(1 + np.rint(above / scale * (rows * steps - 1))).astype(int)
    return [
        "".join(bars[part] for part in np.clip(heights - row * steps, 0, steps))
        for row in reversed(range(rows))
    ]


def _readings(monitor: History) -> dict[str, str]:
    def text(value: float) -> str:
        return f"{value / 1000:.2f} kohm" if monitor.unit == "ohms" else f"{value:.3f} V"

    return {name: v if isinstance(v, str) else text(v) for name, v in monitor.readings().items()}


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"

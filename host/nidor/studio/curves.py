"""A unit's readings as curves, live or frozen, and what stands in their place without a unit."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from nicegui import ui
from numpy.typing import NDArray

from nidor import api
from nidor.studio import charts, kit
from nidor.studio.state import Studio

_REDRAW_S = 0.05
_POINTS = 360
_DOUBLINGS_A_STEP = math.log2(1.01)
_CALM_PCT = 20
_LEAST_RANGE = 0.6  # In doublings, so that noise does not fill the scale and look like a smell.
# Adds the newest points to those that a chart holds, so that a frame is a few numbers.
_DRAW = """(id, fresh, kept, resting, start, span) => {
  const chart = getElement(id)?.chart;
  if (!chart || kept[1] > (chart.held?.length ?? 0)) return false;
  chart.held = [...(chart.held ?? []).slice(...kept), ...fresh];
  const less = (value, i) => (value === null || resting[i] === null ? null : value - resting[i]);
  const source = chart.held.map((row) => row.map(less));
  chart.setOption({dataset: {source}, xAxis: {min: start, max: start + span}});
  return true;
}"""
_Points = NDArray[np.float64]  # Rows of a time, and each sensor's level in doublings.


def _points(history: "api.History", count: int, span_s: float, since_s: float = 0) -> _Points:
    times_s, steps = history.thinned(count, span_s, since_s)
    return np.column_stack([times_s, steps * _DOUBLINGS_A_STEP])


def _resting(points: _Points) -> _Points:
    """What to take from each column: its median while the array is calmest.

    Most sensors rise in a smell, so that is when the middle one is lowest. Some fall.
    """
    levels = np.ma.masked_invalid(points[:, 1:])
    height = np.ma.median(levels - levels.mean(axis=0), axis=1).filled(np.inf)
    calm = levels[np.argsort(height)[: 1 + len(height) * _CALM_PCT // 100]]
    resting = np.ma.median(calm, axis=0)
    return np.append(0, np.where(np.ma.getmask(resting), levels.min(axis=0).filled(0), resting))


def _plain(values: _Points) -> Any:
    return json.loads(json.dumps(values.round(4).tolist()), parse_constant=lambda nan: None)


def source(history: "api.History", count: int, span_s: float) -> Any:
    """The data of a chart of `options` that stands still."""
    points = _points(history, count, span_s)
    return _plain(points - _resting(points))


def options(sensors: Sequence[str]) -> charts.Options:
    x, y = charts.axis("Seconds, by the unit's clock"), charts.axis("Response", upright=True)
    x["axisLabel"] |= {"showMinLabel": False, "showMaxLabel": False}
    y["axisLabel"] |= {":formatter": "v => '×' + +(2 ** v).toPrecision(3)", "showMinLabel": False}
    y["axisLabel"]["showMaxLabel"] = False
    y |= {
        ":min": "v => Math.min(0, v.min || 0) * 1.05 - 0.03",
        ":max": f"v => Math.max({_LEAST_RANGE}, v.max * 1.05 || 0)",
    }
    from_source: charts.Options = {"silent": True, "data": None}
    series = [
        charts.line(sensor, (), encode={"x": 0, "y": column}, **from_source)
        for column, sensor in enumerate(sensors, 1)
    ]
    dataset = {"sourceHeader": False, "source": [[0] * (len(sensors) + 1)]}
    return {"xAxis": x, "yAxis": y, "series": series, "dataset": dataset}


def live(
    latest: Callable[[], "api.History | None"], span_s: Callable[[], float], height_px: int = 340
) -> None:
    """The curves of `latest()` as they arrive, above each sensor's reading."""

    def sensors() -> tuple[str, ...]:
        return history.sensors if (history := latest()) and history.history else ()

    def build(names: tuple[str, ...]) -> None:
        if names:
            _Live(names, latest, span_s, height_px)
        else:
            with ui.element("div").classes("empty waiting").style(f"height: {height_px}px"):
                kit.hint("The curves begin with the first reading.")

    kit.watch(sensors, build)


class _Live:
    def __init__(
        self,
        sensors: tuple[str, ...],
        latest: Callable[[], "api.History | None"],
        span_s: Callable[[], float],
        height_px: int,
    ) -> None:
        self._sensors, self._latest, self._span_s = sensors, latest, span_s
        self._drawn: tuple[object, ...] = ()
        self._held = np.empty((0, 1 + len(sensors)))
        self._chart = charts.chart("The sensors' live curves", options(sensors), height_px)
        self._chart.classes("live")
        self._shown, self._readings = [], []
        with ui.element("div").classes("readings"):
            for index, sensor in enumerate(sensors):
                with ui.element("div").style(f"--q-primary: {_colour(index)}"):
                    self._shown.append(ui.checkbox(sensor, value=True).props("size=xs"))
                    self._readings.append(kit.hint(""))
        ui.timer(_REDRAW_S, self._draw)
        ui.timer(1, self._read)

    def _history(self) -> "api.History | None":
        history = self._latest()
        return history if history and history.history and history.sensors == self._sensors else None

    async def _draw(self) -> None:
        history, span_s, shown = self._history(), self._span_s(), [box.value for box in self._shown]
        if not history or self._drawn == (now := (history, span_s, history.time_s, shown)):
            return
        held = self._held if self._drawn[:2] == now[:2] else self._held[:0]
        fresh = _points(history, _POINTS, span_s, held[-1, 0] if len(held) else 0)
        start_s = max(fresh[-1, 0] - span_s, 0)
        # The last point stood for a time that was not yet over, and has come anew.
        kept = int(np.searchsorted(held[:-1, 0], start_s)), max(len(held) - 1, 0)
        self._held, self._drawn = np.vstack([held[slice(*kept)], fresh]), ()
        resting = np.where([True, *shown], _resting(self._held), np.nan)
        frame = self._chart.id, _plain(fresh), kept, _plain(resting), start_s, span_s
        # Waiting for the answer means that a slow or hidden tab skips frames, and queues none.
        with suppress(TimeoutError):
            code = f"({_DRAW})(...{json.dumps(frame)})"
            if await self._chart.client.run_javascript(code, timeout=10):
                self._drawn = now

    def _read(self) -> None:
        if history := self._history():
            for label, value in zip(self._readings, history.readings().values(), strict=True):
                label.text = _reading(value, history.unit)


def _colour(index: int) -> str:
    return kit.PALETTE[index % len(kit.PALETTE)]


def _reading(value: float | str, unit: str) -> str:
    if isinstance(value, str):
        return value
    return {"ohms": f"{value / 1000:,.2f} kΩ", "volts": f"{value:.3f} V"}.get(unit, f"{value:,.0f}")


def with_unit(studio: Studio, build: Callable[[], object]) -> None:
    """`build` while there is a unit with nidor on it. Otherwise, say how to get one."""
    connection = studio.connection

    def lacking() -> tuple[str, str] | None:
        if not connection.port:
            return "No unit is chosen", "Choose its port, or try without hardware."
        if connection.state == "idle" and connection.trouble:
            advice = "Flash it first: a recorder needs no model."
            return "The unit is not running", f"{connection.trouble.cause} {advice}"
        return None

    def show(lack: tuple[str, str] | None) -> None:
        if not lack:
            build()
            return
        with kit.card(), kit.empty("usb_off", *lack), kit.row():
            kit.primary("Go to Unit", lambda: kit.go("unit"))
            if connection.port:
                kit.button(
                    "Try again",
                    lambda: studio.jobs.start("live.retry", "Connecting", connection.retry),
                )

    kit.watch(lacking, show)


def cable_notice(studio: Studio) -> None:
    def show(lost: bool) -> None:
        if lost:
            cause = (
                trouble.cause if (trouble := studio.connection.trouble) else "The unit is silent."
            )
            advice = "Check its cable and power. The work goes on by itself once it answers."
            kit.notice(f"{cause} {advice}", "fault")

    kit.watch(lambda: studio.connection.state == "lost", show)

"""A unit's readings as curves, live or frozen, and what stands in their place without a unit."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from nicegui import ui

from nidor import api
from nidor.studio import charts, kit
from nidor.studio.state import Studio

_REDRAW_S = 0.08
_POINTS = 360
_DOUBLINGS_A_STEP = math.log2(1.01)
_RESTING_PCT = 10  # Most sensors rise in a smell, so the low end of a curve is clean air.
_LEAST_RANGE = 0.6  # In doublings, so that noise does not fill the scale and look like a smell.


def source(history: "api.History", span_s: float, points: int = _POINTS) -> list[list[object]]:
    """The times, and then each sensor's doublings from its resting level."""
    times_s, steps = history.thinned(points, span_s)
    rows = [times_s.round(3).tolist()]
    for curve in steps.T * _DOUBLINGS_A_STEP:
        good = ~np.isnan(curve)
        resting = np.percentile(curve[good], _RESTING_PCT) if good.any() else 0
        doublings = (curve - resting).round(4).tolist()
        rows.append([None if math.isnan(value) else value for value in doublings])
    return rows


def options(sensors: Sequence[str]) -> charts.Options:
    x, y = charts.axis("Seconds, by the unit's clock"), charts.axis("Response", upright=True)
    x["axisLabel"] |= {"showMinLabel": False, "showMaxLabel": False}
    y["axisLabel"] |= {":formatter": "v => '×' + +(2 ** v).toPrecision(3)", "showMinLabel": False}
    y["axisLabel"]["showMaxLabel"] = False
    y |= {
        ":min": "v => (v.min || 0) - 0.03",
        ":max": f"v => Math.max({_LEAST_RANGE}, v.max * 1.05 || 0)",
    }
    by_row: charts.Options = {"seriesLayoutBy": "row", "silent": True, "data": None}
    series = [
        charts.line(sensor, (), encode={"x": 0, "y": row}, **by_row)
        for row, sensor in enumerate(sensors, 1)
    ]
    dataset = {"sourceHeader": False, "source": [[0]] * (len(sensors) + 1)}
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
        self._drawn: object = None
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
        if not history or self._drawn == (now := (history.time_s, span_s, shown)):
            return
        times_s, *rows = source(history, span_s)
        start_s = max(history.time_s - span_s, 0)
        change = {
            "dataset": {
                "source": [times_s, *(row * on for row, on in zip(rows, shown, strict=True))]
            },
            "xAxis": {"min": start_s, "max": start_s + span_s},
        }
        # Past the page's own state, which would be rebuilt for each frame. Waiting for the
        # answer means that a slow or hidden tab skips frames, and never queues them.
        code = f"getElement({self._chart.id})?.chart"
        code = f"{code}?.setOption({json.dumps(change, separators=(',', ':'))}), !!{code}"
        with suppress(TimeoutError):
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

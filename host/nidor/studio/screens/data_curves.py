"""Recordings drawn together, and one by itself with its onset."""

from collections.abc import Callable, Sequence

from nicegui import ui

from nidor import api
from nidor.studio import charts, kit

MOST_OVERLAID = 48
MOST_SENSORS = 24
# Fixed, so that the onset's handle can lie on the axis.
_GRID = {"left": 64, "right": 18, "top": 48, "bottom": 42, "outerBoundsMode": "none"}
_HEIGHT_PX = 270


def _changes(
    lines: Sequence[tuple[api.Curve, str]], unit: str, from_onset: bool
) -> tuple[list[list[list[float]]], charts.Options]:
    """The lines' points against their baselines, as ratios if they can be, and their y axis."""
    as_ratio = all(curve.lines[sensor][:, 1].min() > 0 for curve, sensor in lines)
    points = []
    for curve, sensor in lines:
        line, baseline = (
            curve.lines[sensor] - (curve.onset_s * from_onset, 0),
            curve.baselines[sensor],
        )
        line = line / (1, baseline) if as_ratio else line - (0, baseline)
        if as_ratio and unit == "ohms":  # So that a smell rises, as on the other screens.
            line[:, 1] = 1 / line[:, 1]
        points.append(line.round(5).tolist())
    start = "baseline" if any(curve.onset_s for curve, _ in lines) else "first reading"
    ratio = f"{start} ÷ ohms" if unit == "ohms" else f"{unit} ÷ {start}"
    name = f"Response: {ratio}" if as_ratio else f"{unit} above the {start}"
    return points, charts.axis(name, upright=True)


def overlaid(
    curves: Sequence[api.Curve],
    sensor: str,
    unit: str,
    opened: str | None = None,
    on_open: Callable[[str], object] | None = None,
) -> None:
    points, y_axis = _changes([(curve, sensor) for curve in curves], unit, from_onset=True)
    series = [
        charts.line(
            curve.label or "no label",
            line,
            kit.colour(curve.label),
            lineStyle={"width": 3} if curve.name == opened else {"width": 1.2, "opacity": 0.6},
            z=3 if curve.name == opened else 2,
            triggerLineEvent=True,
        )
        for curve, line in zip(curves, points, strict=True)
    ]
    x_axis = charts.axis("seconds from the onset", min="dataMin", max="dataMax")
    x_axis["axisLabel"] |= {"showMinLabel": False, "showMaxLabel": False}
    options = {"xAxis": x_axis, "yAxis": y_axis, "series": series, "grid": _GRID}
    chart = charts.chart("Curves by class", options | {"legend": charts.legend()}, _HEIGHT_PX)
    if on_open:
        chart.on(
            "chart:click", lambda e: on_open(curves[e.args["seriesIndex"]].name), ["seriesIndex"]
        )


def single(curve: api.Curve, unit: str, on_move: Callable[[float], object] | None = None) -> None:
    """The exposure is shaded. With `on_move`, its start can be dragged."""
    sensors = list(curve.lines)[:MOST_SENSORS]
    points, y_axis = _changes([(curve, sensor) for sensor in sensors], unit, from_onset=False)
    series = [
        charts.line(name, line, silent=True) for name, line in zip(sensors, points, strict=True)
    ]
    exposure = {"data": [[{"xAxis": curve.onset_s}, {"xAxis": curve.end_s}]], "silent": True}
    series.append(charts.line("", [], markArea=exposure | {"itemStyle": {"color": "#0b6b7014"}}))
    x_axis = charts.axis("seconds; the exposure is shaded", min=0, max=curve.length_s)
    x_axis["axisLabel"] |= {"showMaxLabel": False}
    options = {"xAxis": x_axis, "yAxis": y_axis, "series": series, "grid": _GRID}
    with ui.element("div").classes("relative"):
        charts.chart("Each sensor's curve", options | {"legend": charts.legend()}, _HEIGHT_PX)
        if on_move:
            handle = ui.slider(min=0, max=curve.length_s, step=0, value=curve.onset_s)
            handle.classes("onset").props('tabindex=-1 aria-label="Drag the onset"')
            handle.style(
                f"left: {_GRID['left']}px; right: {_GRID['right']}px; bottom: {_GRID['bottom']}px; "
                f"--height: {_HEIGHT_PX - 90}px"
            )
            handle.on("change", lambda event: on_move(float(f"{event.args:.4g}")))

"""The plots of the training report."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nidor.core.arrays import Integers
from nidor.pages.axes import DOTTED, EDGE, EDGES, Axes
from nidor.pages.charts import draw_curve, draw_rows, percent, short
from nidor.pages.colours import BLUES, INK, NO_DATA, ORANGES, PALETTE, colour, ramp_bytes
from nidor.pages.page import Swatch
from nidor.signal.responses import responses_of
from nidor.som import hexagons
from nidor.som.grid import HexGrid
from nidor.training.evaluation import Score
from nidor.training.result import TrainingResult
from nidor_fw.responses import ZERO
from nidor_fw.trace import LEVELS_PER_OCTAVE

STRONG, PALE, GREY, WRONG = "#0072b2", "#9ccbe8", "#b8c2cc", "#d55e00"
MOST_CURVES = 12
MOST_NAMED_CLASSES = 30
MOST_SENSOR_BARS = 24
_CONFIDENCE_BANDS = (0.3, 0.5, 0.7, 0.9)
_WIDE_RATIO = 4  # Values that span more go on a log axis, or the strongest smell hides the rest.


class Bar(NamedTuple):
    name: str
    accuracy: float
    shade: str
    interval: Score | None = None


def class_colour(index: int) -> str:
    """Colours that came round again would mislead, so classes past the palette are grey."""
    return colour(index) if index < len(PALETTE) else GREY


def _class_label(name: str) -> str:
    """A long name loses its middle, since classes often differ only in how they end."""
    words = " ".join(name.split())
    return words if len(words) <= 22 else f"{words[:11]}…{words[-10:]}"


def class_legend(classes: Sequence[str]) -> list[Swatch]:
    names = [_class_label(name) for name in classes[: len(PALETTE)]]
    names += ["other classes"] if len(classes) > len(names) else []
    return [Swatch(class_colour(index), name) for index, name in enumerate(names)]


def draw_tests(axes: Axes, bars: Sequence[Bar], chance: float) -> None:
    names, accuracies, shades, _ = zip(*bars, strict=True)
    draw_rows(axes, names, accuracies, shades, 0.68)
    for row, (_, accuracy, shade, interval) in enumerate(bars):
        if interval:
            axes.hlines(row, interval.low, interval.high, INK, 1.3)
        style = "font-weight: bold" * (shade == STRONG)
        axes.text(1, row, f"{accuracy:.1%}", 50, across="end", style=style)
    axes.vlines(chance, *EDGES, INK, 1, DOTTED)
    axes.text(chance, EDGE, "guessing", down="bottom")
    axes.x.span(0, 1, format=percent)


def draw_curves(panels: Sequence[Axes], result: TrainingResult) -> None:
    model, spec = result.model, result.model.trace
    sensors = model.sensors[:MOST_CURVES]
    bins = responses_of(result.traces.read_by(model))[:, : len(sensors), 1:]
    ratios = np.exp2((np.pad(bins - ZERO, ((0, 0), (0, 0), (1, 0)))) / LEVELS_PER_OCTAVE)
    edges_s = np.array([0, *spec.bin_ends]) / spec.rate_hz
    times_s = np.append(0, (edges_s[:-1] + edges_s[1:]) / 2)
    first = int(spec.steady)  # A steady window does not start from a baseline.
    ratios, times_s = ratios[:, :, first:], times_s[first:]
    for index in range(min(len(model.classes), len(PALETTE))):
        low, median, high = np.quantile(ratios[result.y == index], (0.1, 0.5, 0.9), axis=0)
        for sensor, axes in enumerate(panels):
            shade = colour(index)
            axes.band(times_s, low[sensor], high[sensor], shade, 0.18)
            axes.lines(times_s, median[sensor], shade, 1.4)
    for name, axes in zip(sensors, panels, strict=True):
        axes.title = short(name, 14)
        axes.x.span(0, spec.exposure_s, label="seconds", bins=4)
        axes.y.set(bins=4, log=axes.y.most > _WIDE_RATIO * axes.y.least)
    panels[0].y.label = f"{spec.signal}\nover {'cleanest air' if spec.steady else 'baseline'}"


def draw_confusion(axes: Axes, result: TrainingResult) -> None:
    counts = result.confusion
    shares = counts / np.bincount(result.y)[:, None]
    tints = (shares + 0.15) / 1.35  # So that a single error still has one.
    diagonal, ends = np.eye(len(counts), dtype=bool), (-0.5, len(counts) - 0.5)
    for hidden, ramp in ((~diagonal, BLUES), (diagonal | (counts == 0), ORANGES)):
        axes.picture(ramp_bytes(ramp, np.where(hidden, np.nan, tints)), ends, ends)
    axes.x.span(*ends, label="best class")
    axes.y.span(*ends[::-1], label="true class")
    axes.aspect = 1
    if len(counts) > MOST_NAMED_CLASSES:
        return
    names = [_class_label(name) for name in result.model.classes]
    axes.x.name(names, degrees=35)
    axes.y.name(names)
    for row, column in np.argwhere(counts):
        style = "fill: white" if shares[row, column] > 0.6 else ""
        axes.text(column, row, str(counts[row, column]), style=style)


def draw_confidence(axes: Axes, result: TrainingResult) -> None:
    confidences = result.confidences
    band = np.digitize(confidences, _CONFIDENCE_BANDS)
    axes.lines((0, 1), (0, 1), GREY, 1)
    for inside in (band == each for each in np.unique(band)):
        point = confidences[inside].mean(), result.right[inside].mean()
        axes.dots(*point, STRONG, 7)
        axes.text(*point, str(inside.sum()), 5, 7, across="start")
    axes.x.span(0, 1, label="confidence", format=percent)
    axes.y.span(0, 1, label="share that was right", format=percent)
    axes.aspect, axes.overhang = 1, 4


def _accuracy_axis(axes: Axes, chance: float) -> None:
    axes.hlines(chance, *EDGES, INK, 1, DOTTED)
    axes.y.span(0, 1.04, label="accuracy, groups held out", format=percent, grid=True)


def draw_pruning(curve: Axes, frequency: Axes, result: TrainingResult) -> None:
    steps = result.pruning_curve
    draw_curve(curve, [s.n_sensors for s in steps], [s.accuracy for s in steps], STRONG)
    curve.vlines(len(result.model.sensors), *EDGES, WRONG, 1)
    curve.title = "Accuracy against the number of sensors"
    curve.x.set(label="sensors", integer=True, bins=10)
    _accuracy_axis(curve, result.chance)

    shares = dict(list(result.keep_frequency.items())[:MOST_SENSOR_BARS])
    shades = [STRONG if name in result.model.sensors else GREY for name in shares]
    draw_rows(frequency, [short(name, 18) for name in shares], list(shares.values()), shades)
    frequency.title = "Folds that kept each sensor"
    frequency.x.span(0, 1, format=percent)


def draw_scatter(axes: Axes, result: TrainingResult) -> None:
    points = result.scatter()
    second = "second discriminant axis"
    if not np.ptp(points[:, 1]):
        points[:, 1], second = np.arange(len(points)), "recording"
    (x, y), wrong = points.T, ~result.right
    axes.dots(x, y, [class_colour(index) for index in result.y], 4, opacity=0.8)
    axes.dots(x[wrong], y[wrong], "none", 7.5, edge=INK)
    axes.x.name((), label="first discriminant axis")
    axes.y.name((), label=second)
    axes.aspect = 0.6


def draw_map(axes: Axes, grid: HexGrid, hits: Integers) -> None:
    """`hits` counts recordings, cells x classes."""
    totals = hits.sum(axis=1)
    hexagons.draw_map(axes, grid, NO_DATA, 0.96)
    shades = [class_colour(index) for index in hits.argmax(axis=1)]
    purity = hits.max(axis=1) / np.maximum(totals, 1)
    hexagons.draw_map(axes, grid, shades, 0.96 * np.sqrt(purity))
    for point, total in zip(
        hexagons.cell_points(grid)[totals > 0], totals[totals > 0], strict=True
    ):
        axes.text(point.real, point.imag, str(total), style="fill: black")


def draw_seconds(forced: Axes, answered: Axes, result: TrainingResult) -> None:
    curve, end_s = result.accuracy_by_seconds, result.model.trace.exposure_s
    for axes in (forced, answered):
        axes.x.span(0, end_s * 1.03, label="seconds of exposure")
    draw_curve(forced, list(curve), list(curve.values()), STRONG)
    forced.title, forced.overhang = "If made to answer", 3
    _accuracy_axis(forced, result.chance)

    times_s = np.array([verdict.early_seconds for verdict in result.held_out])
    right = result.traces.labels == [verdict.early_label for verdict in result.held_out]
    steps_s = np.array([0, *np.unique(times_s), end_s * 1.03])
    given = times_s <= steps_s[:, None]
    for shares, shade in ((given.mean(axis=1), WRONG), ((given & right).mean(axis=1), PALE)):
        answered.band(steps_s.repeat(2)[1:], 0, shares.repeat(2)[:-1], shade, 1)
    answered.title = "When the board does answer"
    answered.y.span(0, 1.04, label="recordings answered", format=percent)


def draw_amounts(panels: Sequence[Axes], pairs: dict[str, np.ndarray]) -> None:
    """Each of `pairs` is recordings x (true amount, estimate)."""
    for axes, (name, pair) in zip(panels, pairs.items(), strict=True):
        ends = pair.min(), pair.max()
        truth, estimates = pair.T
        axes.lines(ends, ends, GREY, 1)
        axes.dots(truth, estimates, STRONG, 4, opacity=0.6)
        axes.title, axes.aspect = short(name), 1
        wide = 0 < _WIDE_RATIO**2 * ends[0] < ends[1]
        axes.x.set(label="true", bins=4, log=wide)
        axes.y.set(label="estimate", bins=4, log=wide)

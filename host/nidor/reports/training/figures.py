"""The plots of the training report."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from nidor.core.arrays import Integers
from nidor.pages.charts import short
from nidor.pages.page import INK, NO_DATA, PALETTE, Swatch, colour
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
_MANY_POINTS = 1000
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
    for row, (_, accuracy, shade, interval) in enumerate(bars):
        axes.barh(row, accuracy, height=0.68, color=shade)
        if interval:
            axes.hlines(row, interval.low, interval.high, color=INK, linewidth=1.3)
        weight = "bold" if shade == STRONG else "normal"
        axes.text(1.11, row, f"{accuracy:.1%}", ha="right", va="center", weight=weight)
    axes.axvline(chance, color=INK, linestyle=":", linewidth=1)
    axes.text(chance, 1.02, "guessing", ha="center", transform=axes.get_xaxis_transform())
    axes.set_yticks(range(len(bars)), [bar.name for bar in bars])
    axes.set(xlim=(0, 1.115), ylim=(len(bars) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines["bottom"].set_bounds(0, 1)
    axes.tick_params(axis="y", length=0)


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
            axes.fill_between(times_s, low[sensor], high[sensor], color=shade, alpha=0.18, lw=0)
            axes.plot(times_s, median[sensor], color=shade, linewidth=1.4)
    for name, axes in zip(sensors, panels, strict=True):
        axes.set(title=short(name, 14), xlim=(0, spec.exposure_s), xlabel="seconds")
        axes.locator_params(nbins=4)
        if axes.dataLim.ymax > _WIDE_RATIO * axes.dataLim.ymin:
            axes.set_yscale("log")
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=9))
    panels[0].set_ylabel(f"{spec.signal}\nover {'cleanest air' if spec.steady else 'baseline'}")


def draw_confusion(axes: Axes, result: TrainingResult) -> None:
    counts = result.confusion
    shares = counts / np.bincount(result.y)[:, None]
    diagonal = np.eye(len(counts), dtype=bool)
    for hidden, colours in ((~diagonal, "Blues"), (diagonal | (counts == 0), "Oranges")):
        # The scale starts below zero, so that a single error still has a tint.
        cells = np.ma.masked_where(hidden, shares)
        axes.imshow(cells, cmap=colours, vmin=-0.15, vmax=1.2, interpolation="nearest")
    axes.set(xlabel="best class", ylabel="true class")
    if len(counts) > MOST_NAMED_CLASSES:
        return
    names = [_class_label(name) for name in result.model.classes]
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(counts):
        shade = "white" if shares[row, column] > 0.6 else INK
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=shade)


def draw_confidence(axes: Axes, result: TrainingResult) -> None:
    confidences = result.confidences
    band = np.digitize(confidences, _CONFIDENCE_BANDS)
    axes.plot((0, 1), (0, 1), color=GREY, linewidth=1)
    for inside in (band == each for each in np.unique(band)):
        point = confidences[inside].mean(), result.right[inside].mean()
        axes.plot(*point, "o", color=STRONG, clip_on=False)
        axes.annotate(str(inside.sum()), point, (5, -10), textcoords="offset points")
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="confidence", ylabel="share that was right")
    axes.set_box_aspect(1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))


def _accuracy_axis(axes: Axes, chance: float) -> None:
    axes.axhline(chance, color=INK, linestyle=":", linewidth=1)
    axes.set(ylim=(0, 1.04), ylabel="accuracy, groups held out")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")


def draw_pruning(figure: Figure, result: TrainingResult) -> None:
    curve, frequency = figure.subplots(1, 2)
    steps = result.pruning_curve
    curve.plot([s.n_sensors for s in steps], [s.accuracy for s in steps], "o-", color=STRONG, ms=4)
    curve.axvline(len(result.model.sensors), color=WRONG, linewidth=1)
    curve.set(xlabel="sensors", title="Accuracy against the number of sensors")
    curve.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _accuracy_axis(curve, result.chance)

    shares = dict(list(result.keep_frequency.items())[:MOST_SENSOR_BARS])
    shades = [STRONG if name in result.model.sensors else GREY for name in shares]
    frequency.barh(range(len(shares)), list(shares.values()), color=shades)
    frequency.set_yticks(range(len(shares)), [short(name, 18) for name in shares])
    frequency.set(xlim=(0, 1), ylim=(len(shares) - 0.4, -0.6), title="Folds that kept each sensor")
    frequency.xaxis.set_major_formatter(PercentFormatter(1))


def draw_scatter(axes: Axes, result: TrainingResult) -> None:
    points = result.scatter()
    second = "second discriminant axis"
    if not np.ptp(points[:, 1]):
        points[:, 1], second = np.arange(len(points)), "recording"
    (x, y), wrong, many = points.T, ~result.right, len(points) > _MANY_POINTS
    shades = [class_colour(index) for index in result.y]
    axes.scatter(x, y, s=16, c=shades, alpha=0.8, edgecolors="none", rasterized=many)
    axes.scatter(x[wrong], y[wrong], s=55, facecolors="none", edgecolors=INK, rasterized=many)
    axes.set(xlabel="first discriminant axis", ylabel=second, xticks=[], yticks=[])
    axes.set_box_aspect(0.6)


def draw_map(axes: Axes, grid: HexGrid, hits: Integers) -> None:
    """`hits` counts recordings, cells x classes."""
    totals = hits.sum(axis=1)
    hexagons.draw_map(axes, grid, 0.96, facecolors=NO_DATA).set_rasterized(False)
    shades = [class_colour(index) for index in hits.argmax(axis=1)]
    purity = hits.max(axis=1) / np.maximum(totals, 1)
    hexagons.draw_map(axes, grid, 0.96 * np.sqrt(purity), facecolors=shades).set_rasterized(False)
    for point, total in zip(
        hexagons.cell_points(grid)[totals > 0], totals[totals > 0], strict=True
    ):
        axes.text(point.real, point.imag, str(total), ha="center", va="center", color="black")


def draw_seconds(figure: Figure, result: TrainingResult) -> None:
    forced, answered = figure.subplots(1, 2, sharex=True)
    curve, end_s = result.accuracy_by_seconds, result.model.trace.exposure_s
    forced.plot(list(curve), list(curve.values()), "o-", color=STRONG, ms=4, clip_on=False)
    forced.set(xlim=(0, end_s * 1.03), xlabel="seconds of exposure", title="If made to answer")
    _accuracy_axis(forced, result.chance)

    times_s = np.array([verdict.early_seconds for verdict in result.held_out])
    right = result.traces.labels == [verdict.early_label for verdict in result.held_out]
    steps_s = np.array([0, *np.unique(times_s), end_s * 1.03])
    given = times_s <= steps_s[:, None]
    layers = [(given & flags).mean(axis=1) for flags in (right, ~right)]
    answered.stackplot(steps_s, *layers, colors=(PALE, WRONG), step="post", linewidth=0)
    answered.set(ylim=(0, 1.04), xlabel="seconds of exposure", ylabel="recordings answered")
    answered.set_title("When the board does answer")
    answered.yaxis.set_major_formatter(PercentFormatter(1))


def draw_amounts(panels: Sequence[Axes], pairs: dict[str, np.ndarray]) -> None:
    """Each of `pairs` is recordings x (true amount, estimate)."""
    for axes, (name, pair) in zip(panels, pairs.items(), strict=True):
        ends = pair.min(), pair.max()
        axes.plot(ends, ends, color=GREY, linewidth=1, zorder=0)
        truth, estimates = pair.T
        axes.scatter(
            truth, estimates, s=9, color=STRONG, alpha=0.6, rasterized=len(pair) > _MANY_POINTS
        )
        axes.set(title=short(name), xlabel="true", ylabel="estimate")
        axes.locator_params(nbins=4)
        axes.set_box_aspect(1)
        if 0 < _WIDE_RATIO**2 * ends[0] < ends[1]:
            axes.set(xscale="log", yscale="log")

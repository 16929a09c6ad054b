"""The plots of the training report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nidor.core.arrays import Integers
from nidor.pages.axes import Axis, columns, percent, rows
from nidor.pages.colours import BLUES, INK, NO_DATA, ORANGES, PALETTE, Swatch, colour, shades_of
from nidor.pages.labels import short
from nidor.pages.panel import Panel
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


def tests(bars: Sequence[Bar], chance: float) -> Panel:
    ticks = {float(share): f"{share}%" for share in range(0, 101, 20)}
    x, y = Axis("", 0, 110, unit="%", ticks=ticks), replace(rows(b.name for b in bars), low=-1.1)
    panel = Panel("", x, y, height_px=27 * len(bars) + 14)
    accuracies = [100 * bar.accuracy for bar in bars]
    panel.bars(range(len(bars)), accuracies, [bar.shade for bar in bars], width=0.68)
    for row, (_, accuracy, shade, interval) in enumerate(bars):
        if interval:
            panel.segments(100 * interval.low, 100 * interval.high, row, row, width=1.8)
        weight = "bold" if shade == STRONG else "normal"
        panel.text(110, row, f"{accuracy:.1%}", align="right", fontWeight=weight)
    panel.segments(100 * chance, 100 * chance, -0.5, np.inf, dash="dotted", width=1.4)
    panel.text(100 * chance, -0.8, "guessing")
    return panel


def curves(result: TrainingResult) -> Iterator[Panel]:
    model, spec = result.model, result.model.trace
    sensors = model.sensors[:MOST_CURVES]
    bins = responses_of(result.traces.read_by(model))[:, : len(sensors), 1:]
    ratios = np.exp2((np.pad(bins - ZERO, ((0, 0), (0, 0), (1, 0)))) / LEVELS_PER_OCTAVE)
    edges_s = np.array([0, *spec.bin_ends]) / spec.rate_hz
    times_s = np.append(0, (edges_s[:-1] + edges_s[1:]) / 2)
    first = int(spec.steady)  # A steady window does not start from a baseline.
    ratios, times_s = ratios[:, :, first:], times_s[first:]
    legend = class_legend(model.classes[: len(PALETTE)])
    spreads = np.array(
        [np.quantile(ratios[result.y == k], (0.1, 0.5, 0.9), axis=0) for k in range(len(legend))]
    )
    measure = f"{spec.signal}\nover {'cleanest air' if spec.steady else 'baseline'}"
    for index, sensor in enumerate(sensors):
        own = spreads[:, :, index]
        wide = own.max() > _WIDE_RATIO * own.min()
        y = Axis(measure * (index == 0), kind="log" if wide else "linear")
        panel = Panel(short(sensor, 28), Axis("seconds", 0, spec.exposure_s), y, height_px=130)
        for (shade, name), (low, median, high) in zip(legend, own, strict=True):
            panel.band(times_s, low, high, shade)
            panel.line(times_s, median, shade, name, width=2)
        yield panel


def confusion(result: TrainingResult) -> Panel:
    names = [_class_label(name) for name in result.model.classes]
    x, y = columns(names, "best class", turn=35), rows(names, "true class")
    if not (named := len(names) <= MOST_NAMED_CLASSES):
        x, y = replace(x, ticks=None), replace(y, ticks=None)
    panel = Panel("", x, y, aspect=1)
    true, best = np.nonzero(result.confusion + np.eye(len(names)))
    counts = result.confusion[true, best]
    shares = counts / np.bincount(result.y)[true]
    # The scale starts below zero, so that a single error still has a tint.
    right, wrong = (shades_of(ramp, shares, -0.15, 1.2) for ramp in (BLUES, ORANGES))
    pairs = [f"{names[row]} as {names[column]}" for row, column in zip(true, best, strict=True)]
    panel.cells(best, true, np.where(true == best, right, wrong), pairs, counts)
    if named:
        for shade, on in (("white", shares > 0.6), (INK, (shares <= 0.6) & (counts > 0))):
            panel.text(best[on], true[on], counts[on].astype(str), shade)
    return panel


def confidence(result: TrainingResult) -> Panel:
    panel = Panel("", percent("confidence", 103), percent("share that was right", 103), aspect=1)
    panel.segments(0, 100, 0, 100, GREY, width=1.4)
    band = np.digitize(result.confidences, _CONFIDENCE_BANDS)
    for inside in (band == each for each in np.unique(band)):
        x, y = 100 * result.confidences[inside].mean(), 100 * result.right[inside].mean()
        panel.dots(x, y, STRONG, "right", size=9)
        panel.text(x, y, str(inside.sum()), offset=[10, 10 if y > 10 else -10])
    return panel


def _accuracies(title: str, x: Axis, curve: Mapping[Any, float], chance: float) -> Panel:
    panel = Panel(title, x, percent("accuracy, groups held out", 104, grid=True), height_px=210)
    panel.level_rule(100 * chance, dash="dotted", width=1.4)
    panel.line(list(curve), [100 * share for share in curve.values()], STRONG, symbol="circle")
    return panel


def pruning(result: TrainingResult) -> tuple[Panel, Panel]:
    steps = {step.n_sensors: step.accuracy for step in result.pruning_curve}
    title = "Accuracy against the number of sensors"
    curve = _accuracies(title, Axis("sensors", kind="whole"), steps, result.chance)
    curve.upright_rule(len(result.model.sensors), WRONG, width=1.4)

    shares = dict(list(result.keep_frequency.items())[:MOST_SENSOR_BARS])
    kept = Panel("Folds that kept each sensor", percent(), rows(short(s, 18) for s in shares))
    shades = [STRONG if name in result.model.sensors else GREY for name in shares]
    kept.bars(range(len(shares)), [100 * share for share in shares.values()], shades)
    curve.height_px = kept.height_px = max(210, 17 * len(shares))
    return curve, kept


def scatter(result: TrainingResult) -> Panel:
    (x, y), second = result.scatter().T, "second discriminant axis"
    if not np.ptp(y):
        y, second = np.arange(len(y)), "recording"
    panel = Panel("", Axis("first discriminant axis", ticks={}), Axis(second, ticks={}), aspect=0.6)
    names = list(map("{}: {}".format, result.traces.names, result.traces.labels))
    panel.dots(x, y, list(map(class_colour, result.y)), names, opacity=0.8)
    panel.dots(x[~result.right], y[~result.right], "none", None, size=11, edge=INK)
    return panel


def hit_map(grid: HexGrid, hits: Integers, classes: Sequence[str]) -> Panel:
    """`hits` counts recordings, cells x classes."""
    panel, totals, commonest = hexagons.map_panel(grid), hits.sum(axis=1), hits.argmax(axis=1)
    hexagons.draw_cells(panel, grid, NO_DATA, size=0.96)
    names = [f"cell {cell}, {classes[index]}" for cell, index in enumerate(commonest)]
    size = 0.96 * np.sqrt(hits.max(axis=1) / np.maximum(totals, 1))
    shades = list(map(class_colour, commonest))
    hexagons.draw_cells(panel, grid, shades, names, hits.max(axis=1), size)
    y, x = grid.positions[totals > 0].T
    panel.text(x, y, totals[totals > 0].astype(str), "black")
    return panel


def seconds(result: TrainingResult) -> tuple[Panel, Panel]:
    end_s = 1.03 * result.model.trace.exposure_s
    x = Axis("seconds of exposure", 0, end_s)
    forced = _accuracies("If made to answer", x, result.accuracy_by_seconds, result.chance)

    y = percent("recordings answered", 104)
    answered = Panel("When the board does answer", x, y, height_px=forced.height_px)
    times_s = np.array([verdict.early_seconds for verdict in result.held_out])
    right = result.traces.labels == [verdict.early_label for verdict in result.held_out]
    steps_s = np.array([0, *np.unique(times_s)])
    given = times_s <= steps_s[:, None]
    shares = np.column_stack([(given & flags).mean(axis=1) for flags in (right, ~right)])
    legend = Swatch(PALE, "right"), Swatch(WRONG, "not right")
    answered.layers([*steps_s, end_s], 100 * shares, legend)
    return forced, answered


def amount(name: str, pair: np.ndarray) -> Panel:
    """`pair` is recordings x (true amount, estimate)."""
    low, high = pair.min(), pair.max()
    x = Axis("true", kind="log" if 0 < _WIDE_RATIO**2 * low < high else "linear")
    panel = Panel(short(name), x, replace(x, name="estimate"), aspect=1)
    panel.segments(low, high, low, high, GREY, width=1.4)
    panel.dots(pair[:, 0], pair[:, 1], STRONG, "estimate", size=5, opacity=0.6)
    return panel

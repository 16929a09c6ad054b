"""A page of imported recordings, for the user to check them by eye."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nidor.core.wording import some
from nidor.data.recording import Dataset, Recording
from nidor.pages.colours import FAINT, INK, PALETTE, colour
from nidor.pages.page import Page

_Item = TypeVar("_Item")
_ACROSS = 3
_MOST_LABELS, _MOST_EXAMPLES, _MOST_CURVES, _MOST_POINTS = 24, 6, 500, 120


def draw_curves(dataset: Dataset, facts: Sequence[tuple[str, str]]) -> Page:
    """Draw a spread of the recordings, below what was understood of their files."""
    simulated = " These recordings are simulated." if dataset.simulated else ""
    page = Page("Imported recordings", f"What the latest import read.{simulated}")
    page.bullets(f"{name.capitalize()}: {fact}" for name, fact in facts)
    for warning in dataset.warnings:
        page.notice(warning, "warning")
    sensors = _spread(range(len(dataset.sensors)), len(PALETTE))
    by_label: dict[str, list[Recording]] = {}
    for recording in dataset.recordings:
        by_label.setdefault(recording.label or "no label", []).append(recording)
    _add_responses(page, dataset, by_label, sensors)
    _add_examples(
        page, dataset, [r for recordings in by_label.values() for r in recordings], sensors
    )
    return page


def _add_responses(
    page: Page, dataset: Dataset, by_label: dict[str, list[Recording]], sensors: list[int]
) -> None:
    labels = _spread(list(by_label), _MOST_LABELS)
    as_ratio = all(by_label[label][0].values[0].min() > 0 for label in labels)
    each = max(1, _MOST_CURVES // (len(labels) * len(sensors)))
    caption = (
        "A spread of each label's recordings, lined up at their onsets. "
        "They should be level before 0 s, and should look alike within a label."
    )
    start = "baseline"
    if not any(recording.onset for recording in dataset.recordings):
        caption, start = "A spread of each label's recordings, which have no clean air.", "first"
    with page.figure(caption, height_in=_height_in(labels)) as figure:
        for label, axes in zip(labels, _panels(figure, labels, dataset, sensors), strict=True):
            _draw_responses(axes, _spread(by_label[label], each), sensors, as_ratio)
        figure.supxlabel("seconds from the onset", size="medium")
        measure = f"log2 of reading / {start}" if as_ratio else f"{dataset.unit} above the {start}"
        figure.supylabel(measure, size="medium")


def _add_examples(
    page: Page, dataset: Dataset, recordings: list[Recording], sensors: list[int]
) -> None:
    examples = _spread(recordings, _MOST_EXAMPLES)
    names = [recording.name for recording in examples]
    caption = "Single recordings as they were read. The exposure is shaded."
    with page.figure(caption, height_in=_height_in(names)) as figure:
        for recording, axes in zip(examples, _panels(figure, names, dataset, sensors), strict=True):
            _draw_readings(axes, recording, sensors)
        figure.supxlabel("seconds", size="medium")
        figure.supylabel(dataset.unit, size="medium")


def _spread(items: Sequence[_Item], most: int) -> list[_Item]:
    picks = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [items[index] for index in picks]


def _height_in(titles: Sequence[str]) -> float:
    return 0.9 + 2 * math.ceil(len(titles) / _ACROSS)


def _panels(
    figure: Figure, titles: Sequence[str], dataset: Dataset, sensors: list[int]
) -> Iterator[Axes]:
    handles = [Line2D([], [], color=colour(index)) for index in range(len(sensors))]
    names = [dataset.sensors[sensor][:20] for sensor in sensors]
    figure.legend(handles, names, loc="upper center", ncols=6)
    # Set by hand, since fitting the layout would draw everything twice.
    figure.set_layout_engine("none")
    height_in = figure.get_figheight()
    rows, across = math.ceil(len(titles) / _ACROSS), min(len(titles), _ACROSS)
    top, bottom = 1 - 0.75 / height_in, 0.55 / height_in
    grid = figure.add_gridspec(
        rows, across, left=0.09, right=0.99, top=top, bottom=bottom, wspace=0.25, hspace=0.4
    )
    for index, title in enumerate(titles):
        axes = figure.add_subplot(grid[index])
        axes.set_title(some([title])[:40], y=1)
        axes.locator_params(nbins=4)
        yield axes


def _draw_responses(
    axes: Axes, recordings: list[Recording], sensors: list[int], as_ratio: bool
) -> None:
    lines: list[np.ndarray] = []
    for recording in recordings:
        rows = slice(None, None, 1 + len(recording.time_s) // _MOST_POINTS)
        values = recording.values[rows, sensors]
        baseline = np.median(recording.values[: recording.onset or 1, sensors], axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            changes = np.log2(values / baseline) if as_ratio else values - baseline
        seconds = recording.time_s[rows] - recording.time_s[recording.onset]
        lines += [np.c_[seconds, change] for change in changes.T]
    axes.axvline(0, color=INK, linewidth=0.6)
    colours = [colour(index) for index in range(len(sensors))]
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.7, alpha=0.7))
    axes.autoscale_view()


def _draw_readings(axes: Axes, recording: Recording, sensors: list[int]) -> None:
    seconds, stride = recording.time_s, 1 + len(recording.time_s) // (3 * _MOST_POINTS)
    axes.axvspan(seconds[recording.onset], seconds[recording.end - 1], color=FAINT, alpha=0.5)
    for index, sensor in enumerate(sensors):
        axes.plot(seconds[::stride], recording.values[::stride, sensor], color=colour(index), lw=1)
    low, high = recording.values[:, sensors].min(), recording.values[:, sensors].max()
    if 0 < 30 * low < high:
        axes.set_yscale("log")
        axes.minorticks_off()

"""A page of imported recordings, for the user to check them by eye."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from nidor.data.recording import Dataset, Recording
from nidor.pages.axes import Axis
from nidor.pages.colours import FAINT, PALETTE, Swatch, swatches
from nidor.pages.labels import short
from nidor.pages.page import Page
from nidor.pages.panel import Panel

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
    measure = f"log2 of reading / {start}" if as_ratio else f"{dataset.unit} above the {start}"
    legend, x = _legend(dataset, sensors), Axis("seconds from the onset")
    panels = [Panel(short(label, 40), x, Axis(measure), height_px=170) for label in labels]
    for label, panel in zip(labels, panels, strict=True):
        _draw_responses(panel, _spread(by_label[label], each), sensors, legend, as_ratio)
    page.chart(caption, *panels, across=_ACROSS, legend=legend)


def _add_examples(
    page: Page, dataset: Dataset, recordings: list[Recording], sensors: list[int]
) -> None:
    examples, legend = _spread(recordings, _MOST_EXAMPLES), _legend(dataset, sensors)
    caption = "Single recordings as they were read. The exposure is shaded."
    panels = [_readings(recording, sensors, legend, dataset.unit) for recording in examples]
    page.chart(caption, *panels, across=_ACROSS, legend=legend)


def _spread(items: Sequence[_Item], most: int) -> list[_Item]:
    picks = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [items[index] for index in picks]


def _legend(dataset: Dataset, sensors: list[int]) -> list[Swatch]:
    return swatches(short(dataset.sensors[sensor]) for sensor in sensors)


def _draw_responses(
    panel: Panel,
    recordings: list[Recording],
    sensors: list[int],
    legend: list[Swatch],
    as_ratio: bool,
) -> None:
    lines: list[np.ndarray] = []
    for recording in recordings:
        rows = slice(None, None, 1 + len(recording.time_s) // _MOST_POINTS)
        values = recording.values[rows, sensors]
        baseline = np.median(recording.values[: recording.onset or 1, sensors], axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            changes = np.log2(values / baseline) if as_ratio else values - baseline
        seconds = recording.time_s[rows] - recording.time_s[recording.onset]
        lines += [np.c_[seconds, change][np.isfinite(change)] for change in changes.T]
    names = [f"{recording.name}, {name}" for recording in recordings for _, name in legend]
    panel.upright_rule(0)
    panel.paths(lines, [shade for shade, _ in legend], names, opacity=0.7)


def _readings(recording: Recording, sensors: list[int], legend: list[Swatch], unit: str) -> Panel:
    seconds, stride = recording.time_s, 1 + len(recording.time_s) // (3 * _MOST_POINTS)
    values = recording.values[:, sensors]
    y = Axis(unit, kind="log" if 0 < 30 * values.min() < values.max() else "linear")
    panel = Panel(short(recording.name, 40), Axis("seconds"), y, height_px=170)
    start_s, end_s = seconds[[recording.onset, recording.end - 1]]
    panel.blocks(start_s, end_s, -np.inf, np.inf, FAINT, opacity=0.5)
    for curve, (shade, name) in zip(values[::stride].T, legend, strict=True):
        panel.line(seconds[::stride], curve, shade, name, width=1.4)
    return panel

"""A page of imported recordings, for the user to check them by eye."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from nidor.core.wording import some
from nidor.data.recording import Dataset, Recording
from nidor.pages.axes import EDGES, Axes
from nidor.pages.colours import FAINT, INK, PALETTE, colour
from nidor.pages.page import Page, Swatch, swatches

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
    legend = _legend(dataset, sensors)
    with _panels(page, caption, labels, legend, "seconds from the onset", measure) as panels:
        for label, axes in zip(labels, panels, strict=True):
            _draw_responses(axes, _spread(by_label[label], each), sensors, as_ratio)


def _add_examples(
    page: Page, dataset: Dataset, recordings: list[Recording], sensors: list[int]
) -> None:
    examples = _spread(recordings, _MOST_EXAMPLES)
    names = [recording.name for recording in examples]
    caption = "Single recordings as they were read. The exposure is shaded."
    with _panels(
        page, caption, names, _legend(dataset, sensors), "seconds", dataset.unit
    ) as panels:
        for recording, axes in zip(examples, panels, strict=True):
            _draw_readings(axes, recording, sensors)


def _spread(items: Sequence[_Item], most: int) -> list[_Item]:
    picks = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [items[index] for index in picks]


def _legend(dataset: Dataset, sensors: list[int]) -> list[Swatch]:
    return swatches(dataset.sensors[sensor][:20] for sensor in sensors)


@contextmanager
def _panels(
    page: Page, caption: str, titles: Sequence[str], legend: list[Swatch], x: str, y: str
) -> Iterator[list[Axes]]:
    with page.panels(caption, len(titles), _ACROSS, 2, margin_in=0.3, legend=legend) as panels:
        for place, (axes, title) in enumerate(zip(panels, titles, strict=True)):
            axes.title = some([title])[:40]
            axes.x.set(bins=4, label=x * (place + _ACROSS >= len(titles)))
            axes.y.set(bins=4, label=y * (place % _ACROSS == 0))
        yield panels


def _draw_responses(
    axes: Axes, recordings: list[Recording], sensors: list[int], as_ratio: bool
) -> None:
    axes.vlines(0, *EDGES, INK, 0.6)
    colours = [colour(index) for index in range(len(sensors))]
    for recording in recordings:
        rows = slice(None, None, 1 + len(recording.time_s) // _MOST_POINTS)
        values = recording.values[rows, sensors]
        baseline = np.median(recording.values[: recording.onset or 1, sensors], axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            changes = np.log2(values / baseline) if as_ratio else values - baseline
        seconds = recording.time_s[rows] - recording.time_s[recording.onset]
        changes[np.isinf(changes)] = np.nan
        axes.lines(seconds, changes.T, colours, 0.7, opacity=0.7)


def _draw_readings(axes: Axes, recording: Recording, sensors: list[int]) -> None:
    seconds, stride = recording.time_s, 1 + len(recording.time_s) // (3 * _MOST_POINTS)
    axes.rectangles(seconds[recording.onset], seconds[recording.end - 1], *EDGES, FAINT, 0.5)
    for index, sensor in enumerate(sensors):
        axes.lines(seconds[::stride], recording.values[::stride, sensor], colour(index), 1)
    low, high = recording.values[:, sensors].min(), recording.values[:, sensors].max()
    axes.y.log = bool(0 < 30 * low < high)

"""Plots in a grid, each with its frame and with room for its labels, as one SVG."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nidor.pages.axes import Axes, Box
from nidor.pages.axis import Axis
from nidor.pages.colours import INK
from nidor.pages.svg import FINE, Across, Label, width_em

_POINTS_AN_INCH = 72
_PAD, _TICK, _GAP = 4.0, 3.5, 2.5
_LEAST_ROOM = 0.2  # The share of a figure that its plots keep, however long their labels.
_STRIP_TOP, _STRIP_BOTTOM, _STRIP_INSET = 3, 9, 0.12


class Grid(NamedTuple):
    """Plots that share an axis label it only at the figure's edge."""

    across: int = 1
    share_x: bool = False
    share_y: bool = False
    widths: Sequence[float] = ()  # Of the columns, as ratios.
    heights: Sequence[float] = ()
    pad: float = _PAD  # Points around each plot and its labels.


class Figure:
    def __init__(self, width_in: float, height_in: float, count: int, grid: Grid) -> None:
        self._width, self._height = _POINTS_AN_INCH * width_in, _POINTS_AN_INCH * height_in
        self._grid, self._across = grid, min(grid.across, count)
        self._down = -(-count // self._across)
        x, y = Axis() if grid.share_x else None, Axis() if grid.share_y else None
        self.plots = [Axes(x, y) for _ in range(count)]

    def svg(self, name: str) -> str:
        """`name` tells the figure from the others on its page."""
        frames = [
            _Frame(
                axes,
                x_labelled=not self._grid.share_x or place + self._across >= len(self.plots),
                y_labelled=not self._grid.share_y or place % self._across == 0,
            )
            for place, axes in enumerate(self.plots)
        ]
        for column in range(self._across):
            indent = max(frame.indent for frame in frames[column :: self._across])
            for frame in frames[column :: self._across]:
                frame.indent = indent
        # Labels move with their plots, so the room that they need is measured twice.
        reaches = np.zeros((self._down * self._across, 4))
        for _ in range(2):
            for place, (frame, box) in enumerate(zip(frames, self._boxes(reaches), strict=False)):
                reaches[place] = np.maximum(reaches[place], frame.reach(box))
        boxes = enumerate(zip(frames, self._boxes(reaches), strict=False))
        drawn = "".join(frame.svg(box, f"{name}-{place}") for place, (frame, box) in boxes)
        return (
            f'<svg viewBox="0 0 {self._width:.1f} {self._height:.1f}" fill="{INK}" '
            f'stroke-linejoin="round">{drawn}</svg>'
        )

    def _boxes(self, reaches: np.ndarray) -> Iterator[Box]:
        room = reaches.reshape(self._down, self._across, 4) + self._grid.pad
        columns = _spans(self._width, room[..., ::2].max(axis=0), self._grid.widths)
        rows = _spans(self._height, room[..., 1::2].max(axis=1), self._grid.heights)
        for place, axes in enumerate(self.plots):
            (left, width), (top, height) = (
                columns[place % len(columns)],
                rows[place // len(columns)],
            )
            if axes.aspect:
                fitted = min(width, height / axes.aspect)
                left, top = left + (width - fitted) / 2, top + (height - fitted * axes.aspect) / 2
                width, height = fitted, fitted * axes.aspect
            yield Box(left, top, left + width, top + height)


def _spans(length: float, margins: np.ndarray, ratios: Sequence[float]) -> list[list[float]]:
    """The start and length of each row or column, from the margins before and after each."""
    margins = margins * min(1, (1 - _LEAST_ROOM) * length / max(margins.sum(), 1))
    shares = np.array(ratios or [1.0] * len(margins))
    lengths = (length - margins.sum()) * shares / shares.sum()
    starts = (lengths + margins.sum(axis=1)).cumsum() - lengths - margins[:, 1]
    return np.column_stack([starts, lengths]).tolist()


class _Frame:
    """What surrounds a plot's marks: axes, ticks, titles and a scale of colours."""

    def __init__(self, axes: Axes, x_labelled: bool, y_labelled: bool) -> None:
        self._axes, self._x_labelled, self._y_labelled = axes, x_labelled, y_labelled
        self._x, self._y = _ticks(axes.x), _ticks(axes.y)
        self._right = _ticks(axes.twin.y) if axes.twin else []
        self.indent = _widest(axes.y, self._y) * y_labelled

    def reach(self, box: Box) -> np.ndarray:
        """How far the labels pass the left, top, right and bottom of `box`."""
        labels, headings = self._labels(box)
        bounds = [box, *(label.bounds() for label in labels)]
        # A heading may be longer than its plot, and making room would only shorten the plot.
        for heading in headings:
            left, top, right, bottom = heading.bounds()
            upright = (left, box.top, right, box.bottom)
            bounds.append(upright if heading.degrees else (box.left, top, box.right, bottom))
        return ((np.array(bounds) - box) * [-1, -1, 1, 1]).max(axis=0)

    def svg(self, box: Box, name: str) -> str:
        axes, (left, top, right, bottom) = self._axes, box
        xs = [left + share * (right - left) for share, _ in self._x]
        ys, rights = (
            [bottom - share * (bottom - top) for share, _ in ticks]
            for ticks in (self._y, self._right)
        )
        grid = [f"M{x:.1f} {top:.1f}V{bottom:.1f}" for x in xs if axes.x.grid]
        grid += [f"M{left:.1f} {y:.1f}H{right:.1f}" for y in ys if axes.y.grid]
        lines = [f"M{right:.1f} {y:.1f}h{_TICK}" for y in rights]
        if axes.x.line:
            lines += [f"M{left:.1f} {bottom:.1f}H{right:.1f}"]
            lines += [f"M{x:.1f} {bottom:.1f}v{_TICK}" for x in xs]
        if axes.y.line:
            lines += [f"M{left:.1f} {top:.1f}V{bottom:.1f}"]
            lines += [f"M{left:.1f} {y:.1f}h-{_TICK}" for y in ys]
        over = axes.overhang
        shown = _rectangle(left - over, top - over, right + over, bottom + over)
        marks = axes.marks(box) + (axes.twin.marks(box) if axes.twin else "")
        return (
            f'<path stroke="#e9ecef" stroke-width=".8" d="{"".join(grid)}"/>' * bool(grid)
            + f'<clipPath id="{name}"><rect {shown}/></clipPath><g clip-path="url(#{name})">'
            + f'<g transform="scale({1 / FINE})">{marks}</g></g>'
            + f'<path stroke="#7b8794" stroke-width=".8" d="{"".join(lines)}"/>' * bool(lines)
            + self._strip(box)
            + "".join(label.svg() for labels in self._labels(box) for label in labels)
        )

    def _labels(self, box: Box) -> tuple[list[Label], list[Label]]:
        """Those that need all their room, and the headings."""
        axes, (left, top, right, bottom) = self._axes, box
        centre, middle, below = (left + right) / 2, (top + bottom) / 2, bottom + _TICK + _GAP
        labels, headings = [], []
        if axes.scale:
            texts = axes.scale[1]
            for x, text in zip(_along_strip(box, len(texts)), texts, strict=True):
                labels.append(Label(x, bottom + _STRIP_BOTTOM + _GAP, text, 7.5, down="top"))
        if self._x_labelled:
            for share, text in self._x[:: self._stride(right - left)]:
                label = Label(left + share * (right - left), below, text, axes.x.size, down="top")
                if axes.x.degrees:
                    label = label._replace(across="end", down="middle", degrees=axes.x.degrees)
                labels.append(label)
            if axes.x.label:
                lowest = max((label.bounds()[3] for label in labels), default=bottom)
                headings.append(Label(centre, lowest + _GAP, axes.x.label, down="top"))
        sides: list[tuple[Axis, list[tuple[float, str]], float, float, Across]] = []
        if self._y_labelled:
            sides.append((axes.y, self._y, left - _TICK - _GAP, -self.indent - _PAD, "end"))
        if axes.twin:
            indent = _widest(axes.twin.y, self._right) + _PAD
            sides.append((axes.twin.y, self._right, right + _TICK + _GAP, indent, "start"))
        for axis, ticks, x, indent, across in sides:
            for share, text in ticks:
                labels.append(Label(x, bottom - share * (bottom - top), text, axis.size, across))
            if axis.level_label:
                labels.append(Label(x + indent, middle, axis.label, across=across))
            elif axis.label:
                turned = Label(x + indent, middle, axis.label, down="top", degrees=90)
                headings.append(turned._replace(down="bottom") if indent < 0 else turned)
        if axes.title:
            headings.append(Label(centre, top - _GAP, axes.title, axes.title_size, down="bottom"))
        return labels + axes.labels(box), headings

    def _stride(self, length: float) -> int:
        """Numbers that would touch are thinned. Names are all kept."""
        axis, ticks = self._axes.x, self._x
        if axis.locate or len(ticks) < 3:
            return 1
        closest = length * min(abs(b - a) for (a, _), (b, _) in pairwise(ticks))
        return min(1 + int(_widest(axis, ticks) / closest), len(ticks) - 1)

    def _strip(self, box: Box) -> str:
        if not self._axes.scale:
            return ""
        shades = self._axes.scale[0]
        top, bottom = box.bottom + _STRIP_TOP, box.bottom + _STRIP_BOTTOM
        edges = pairwise(_along_strip(box, len(shades) + 1))
        return "".join(
            f'<rect {_rectangle(left, top, right + 0.5, bottom)} fill="{shade}"/>'
            for (left, right), shade in zip(edges, shades, strict=True)
        )


def _ticks(axis: Axis) -> list[tuple[float, str]]:
    """Each with its share of the way along the axis."""
    ticks = axis.ticks()
    shares = axis.shares([value for value, _ in ticks]).tolist()
    return [(share, text) for share, (_, text) in zip(shares, ticks, strict=True)]


def _widest(axis: Axis, ticks: Sequence[tuple[float, str]]) -> float:
    return axis.size * max((width_em(text) for _, text in ticks), default=0)


def _along_strip(box: Box, count: int) -> list[float]:
    inset = _STRIP_INSET * (box.right - box.left)
    return np.linspace(box.left + inset, box.right - inset, count).tolist()


def _rectangle(left: float, top: float, right: float, bottom: float) -> str:
    return f'x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" height="{bottom - top:.1f}"'

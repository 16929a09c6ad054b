"""One plot. Marks are given in the data's units, and later ones lie on top."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nidor.pages import svg
from nidor.pages.axis import Axis
from nidor.pages.colours import INK

Colours = str | Sequence[str]  # One for all, or one each.
EDGE = np.inf  # As a place, the end of an axis. Its negative is the start.
EDGES = (-EDGE, EDGE)
DASHED, DOTTED = "37 16", "10 16"
_LAYERS = 4  # The dots of one path do not darken each other, so faint ones are dealt to several.


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class _Mark(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    draw: Callable[[np.ndarray, np.ndarray], str]  # From the places on the page.


class Axes:
    def __init__(self, x: Axis | None = None, y: Axis | None = None) -> None:
        self.x, self.y = x or Axis(), y or Axis()
        self.title, self.title_size = "", 10.0
        self.aspect: float | None = None  # Height over width.
        self.overhang = 0.0  # How many points a mark may reach past the frame.
        self.twin: Axes | None = None  # Drawn over this one, with its y axis on the right.
        self.scale: tuple[Sequence[str], Sequence[str]] | None = None  # Colours, and their labels.
        self._marks: list[_Mark] = []
        self._texts: list[tuple[float, float, svg.Label]] = []

    def hide(self) -> None:
        self.x.hide()
        self.y.hide()

    def lines(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colours: Colours = INK,
        width: float = 1.5,
        dashes: str = "",
        opacity: float = 1,
    ) -> None:
        """One line, or one for each row of `x` and `y`. NaN breaks a line."""
        style = f'fill="none" stroke="{{0}}" stroke-width="{svg.FINE * width:g}"'
        style += f' stroke-dasharray="{dashes}"' * bool(dashes) + _faded(opacity)
        self._add(x, y, lambda x, y: svg.paths(svg.outlines(x, y), colours, style))

    def vlines(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, *look: Any, **more: Any
    ) -> None:
        self.lines(_columns(x, x), _columns(low, high), *look, **more)

    def hlines(
        self, y: ArrayLike, low: ArrayLike, high: ArrayLike, *look: Any, **more: Any
    ) -> None:
        self.lines(_columns(low, high), _columns(y, y), *look, **more)

    def polygons(
        self, x: ArrayLike, y: ArrayLike, colours: Colours, opacity: float = 1, seam: float = 0
    ) -> None:
        """One for each row. `seam` widens each, so that no background shows between them."""
        style = 'fill="{0}"' + f' stroke="{{0}}" stroke-width="{svg.FINE * seam:g}"' * bool(seam)
        style += _faded(opacity)
        self._add(x, y, lambda x, y: svg.paths(svg.outlines(x, y), colours, style))

    def rectangles(
        self,
        left: ArrayLike,
        right: ArrayLike,
        bottom: ArrayLike,
        top: ArrayLike,
        colours: Colours,
        opacity: float = 1,
    ) -> None:
        x, y = _columns(left, right, right, left), _columns(bottom, bottom, top, top)
        self.polygons(x, y, colours, opacity)

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, shade: str, opacity: float
    ) -> None:
        """The area between two curves, where both are known."""
        points = _columns(x, low, high)
        runs = np.ma.clump_unmasked(np.ma.masked_invalid(points.sum(axis=1))) if len(points) else []
        rims = [np.vstack([points[run, :2], points[run, ::2][::-1]]) for run in runs]
        self.polygons(*joined(rims), shade, opacity)

    def dots(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colours: Colours = INK,
        size: float = 4,
        shape: svg.Shape = "circle",
        edge: str | None = None,
        opacity: float = 1,
    ) -> None:
        """`size` is the width in points."""
        if shape == "circle" and not edge:
            mark = "h0"
            style = f'stroke="{{0}}" stroke-width="{svg.FINE * size:g}" stroke-linecap="round"'
        else:
            mark = svg.marker(shape, size)
            style = f'fill="{{0}}" stroke="{edge or "{0}"}" stroke-width="9"'
        style += _faded(opacity)

        def draw(x: np.ndarray, y: np.ndarray) -> str:
            # Dots within half a point of a later one would add only to the file's size.
            spots = (np.rint(2 * x) + 1j * np.rint(2 * y)).ravel()[::-1]
            seen = np.sort(len(spots) - 1 - np.unique(spots, return_index=True)[1])
            shapes = svg.outlines(x.reshape(-1, 1)[seen], y.reshape(-1, 1)[seen], mark)
            shades = [colours] * len(seen) if isinstance(colours, str) else np.array(colours)[seen]
            layers = _LAYERS if opacity < 1 else 1
            return "".join(
                svg.paths(shapes[first::layers], list(shades[first::layers]), style)
                for first in range(layers)
            )

        self._add(x, y, draw)

    def picture(self, pixels: np.ndarray, x: ArrayLike, y: ArrayLike, smooth: bool = False) -> None:
        """Rows x columns of RGBA bytes, from the first `x` and `y` to the second."""
        self.x.margin = self.y.margin = 0
        self._add(x, y, lambda x, y: svg.picture(pixels, x[0], y[0], smooth))

    def text(
        self, x: float, y: float, text: str, right: float = 0, down_by: float = 0, **look: Any
    ) -> None:
        """`right` and `down_by` move it by points, and `look` has the fields of `svg.Label`."""
        self._texts.append((x, y, svg.Label(right, down_by, text, **look)))

    def places(self, box: Box, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        return (
            box.left + (box.right - box.left) * self.x.shares(x),
            box.bottom - (box.bottom - box.top) * self.y.shares(y),
        )

    def labels(self, box: Box) -> list[svg.Label]:
        if not self._texts:
            return []
        xs, ys, labels = zip(*self._texts, strict=True)
        across, down = self.places(box, xs, ys)
        return [
            svg.Label(label.x + x, label.y + y, *label[2:])
            for label, x, y in zip(labels, across.tolist(), down.tolist(), strict=True)
            if abs(x + y) < EDGE
        ]

    def marks(self, box: Box) -> str:
        return "".join(mark.draw(*self.places(box, mark.x, mark.y)) for mark in self._marks)

    def _add(self, x: ArrayLike, y: ArrayLike, draw: Callable[..., str]) -> None:
        x, y = np.broadcast_arrays(np.array(x, float, ndmin=2), np.array(y, float, ndmin=2))
        if x.size:
            self.x.include(x)
            self.y.include(y)
            self._marks.append(_Mark(x, y, draw))


def joined(lines: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Lines of any lengths, each points x 2, as the x and y of one broken line."""
    gap = np.full((1, 2), np.nan)
    x, y = np.vstack([gap, *(part for line in lines for part in (line, gap))]).T
    return x, y


def _columns(*values: ArrayLike) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(*(np.asarray(each, float) for each in values)))


def _faded(opacity: float) -> str:
    return f' opacity="{opacity:g}"' * (opacity < 1)

"""Shapes, pictures and text as SVG. Places are in points, from the top left."""

import base64
import cmath
import io
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple
from unicodedata import east_asian_width

import numpy as np
from markupsafe import escape
from PIL import Image

FINE = 10  # Paths are in whole tenths of a point, which keeps them short.
Shape = Literal["circle", "square", "diamond", "up", "down", "cross", "dash", "star"]
Across = Literal["start", "middle", "end"]
Down = Literal["top", "middle", "bottom"]
_SHARES = {"start": 0, "top": 0, "middle": 0.5, "end": 1, "bottom": 1}
_LINE_EM, _BASELINE_EM = 1.2, 0.95
# The reader's font is unknown, so these are the widths of a broad one.
_WIDTHS_EM = dict.fromkeys("fijlrtI.,:;'|!()[]/- ", 0.38) | dict.fromkeys("mwMW%@…<>=+#", 1.0)
_OUTLINES = {
    "square": 1.2 * 1j ** (np.arange(5) + 0.5),
    "diamond": 1.3 * 1j ** np.arange(5),
    "up": -1.2j * 1j ** (np.arange(4) * 4 / 3),
    "down": 1.2j * 1j ** (np.arange(4) * 4 / 3),
    "cross": np.array([-1 - 1j, 1 + 1j, 0, 1 - 1j, -1 + 1j, 0]),
    "dash": np.array([-1, 1]),
    "star": -1j * 1j ** (np.arange(11) * 0.4) * np.resize([1, 0.4], 11),
}


class Label(NamedTuple):
    """`across` and `down` name the part of the text that lies at x and y, and that it turns on."""

    x: float
    y: float
    text: str
    size: float = 9
    across: Across = "middle"
    down: Down = "middle"
    degrees: float = 0
    style: str = ""

    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        width, height = self.size * width_em(self.text), self._height()
        left, top = -_SHARES[self.across] * width, -_SHARES[self.down] * height
        turn = cmath.rect(1, -math.radians(self.degrees))
        corners = [turn * complex(x, y) for x in (left, left + width) for y in (top, top + height)]
        xs, ys = [self.x + c.real for c in corners], [self.y + c.imag for c in corners]
        return min(xs), min(ys), max(xs), max(ys)

    def svg(self) -> str:
        first = self.y - _SHARES[self.down] * self._height() + _BASELINE_EM * self.size
        look = f'font-size="{self.size:g}" text-anchor="{self.across}"'
        if self.degrees:
            look += f' transform="rotate({-self.degrees:g} {self.x:.1f} {self.y:.1f})"'
        if self.style:
            look += f' style="{self.style}"'
        return "".join(
            f'<text x="{self.x:.1f}" y="{first + row * _LINE_EM * self.size:.1f}" {look}>'
            f"{escape(line)}</text>"
            for row, line in enumerate(self.text.split("\n"))
            if line
        )

    def _height(self) -> float:
        return self.size * _LINE_EM * (1 + self.text.count("\n"))


@lru_cache(4096)
def width_em(text: str) -> float:
    def of(letter: str) -> float:
        usual = 1.15 if east_asian_width(letter) in "WF" else 0.75 if letter.isupper() else 0.64
        return _WIDTHS_EM.get(letter, usual)

    return max(sum(map(of, line)) for line in text.split("\n"))


def outlines(x: np.ndarray, y: np.ndarray, mark: str = "") -> list[str]:
    """The path through each row of points, which breaks at NaN. `mark` follows each start."""
    known = ~np.isnan(x + y)
    starts = known.copy()
    starts[:, 1:] &= ~known[:, :-1]
    points = np.rint(FINE * np.stack([x[known], y[known]], axis=1)).astype(np.int64)
    steps = np.where(starts[known, None], points, points - np.roll(points, 1, axis=0))
    moves = np.array(["", "l%d %d", f"M%d %d{mark}"], object)[known.astype(int) + starts]
    return ("\n".join(map("".join, moves.tolist())) % tuple(steps.ravel().tolist())).split("\n")


def marker(shape: Shape, size: float) -> str:
    """The path of a shape around the current point."""
    radius = FINE * size / 2
    if shape == "circle":
        arc = f"a{radius:g} {radius:g} 0 1 0"
        return f"m{-radius:g} 0{arc} {2 * radius:g} 0{arc} {-2 * radius:g} 0"
    steps = np.diff(np.round(radius * _OUTLINES[shape]), prepend=0)
    return "m" + " ".join(f"{step.real:g} {step.imag:g}" for step in steps)


def paths(shapes: Sequence[str], colours: str | Sequence[str], style: str) -> str:
    """One element for each colour, in the order of first use. `style` has {0} for the colour."""
    by_colour: dict[str, list[str]] = {}
    if isinstance(colours, str):
        by_colour[colours] = list(shapes)
    else:
        for shape, shade in zip(shapes, colours, strict=False):
            by_colour.setdefault(shade, []).append(shape)
    return "".join(
        f'<path {style.format(shade)} d="{"".join(own)}"/>' for shade, own in by_colour.items()
    )


def picture(pixels: np.ndarray, x: np.ndarray, y: np.ndarray, smooth: bool) -> str:
    """RGBA bytes, stretched from the first `x` and `y` to the second."""
    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "png", compress_level=3)
    width, height = FINE * (x[1] - x[0]), FINE * (y[1] - y[0])
    return (
        f'<image width="1" height="1" preserveAspectRatio="none" transform="matrix({width:.1f} 0 0 '
        f'{height:.1f} {FINE * x[0]:.1f} {FINE * y[0]:.1f})" '
        + 'style="image-rendering: pixelated" ' * (not smooth)
        + f'href="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"/>'
    )

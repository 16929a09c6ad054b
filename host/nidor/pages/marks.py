"""What is drawn on a panel, and how that is put to the browser in few bytes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nidor.pages.axes import Axis, Options

Texts = str | Sequence[str] | np.ndarray  # One for all, or one for each.
_FIGURES = 4  # Kept of each number, and of its place along the axis.


@dataclass(frozen=True)
class Mark:
    """One series of ECharts. An infinite coordinate stands for the end of its axis."""

    options: Options
    x: np.ndarray
    y: np.ndarray
    colours: Texts
    names: Texts | None = None  # What the pointer is told. With None it is told nothing.
    values: ArrayLike | None = None  # Told after each name. For a point, by default its y.

    def series(self, x: Axis, y: Axis) -> Options:
        places: dict[str, int] = {}
        shades = [places.setdefault(shade, len(places)) for shade in _listed(self.colours)]
        series = self.options | {"x": _along(x, self.x), "y": _along(y, self.y)}
        series |= {"colours": list(places), "shades": shades, "clip": True, "progressive": 0}
        if self.names is None:
            return series | {"silent": True, "tooltip": {"show": False}}
        if self.values is not None:
            series["values"] = _rounded(np.asarray(self.values, float).ravel())
        return series | {"names": _listed(self.names)}


def _listed(texts: Texts) -> list[str]:
    return np.asarray(texts, object).ravel().tolist()


def _along(axis: Axis, values: np.ndarray) -> list[float]:
    low, high = axis.limits
    values = np.nan_to_num(values.ravel(), nan=np.nan, neginf=low, posinf=high)
    if axis.kind == "log":
        return _rounded(np.where(values > 0, values, np.nan))
    return _rounded(values, high - low - sum(end - start for start, end in axis.cuts))


def _rounded(values: np.ndarray, span: float = np.inf) -> list[float]:
    sizes = np.fmin(np.abs(values), span / 10)
    sizes = np.where(np.isfinite(sizes) & (sizes > 1e-20), sizes, 1)
    scales = 10 ** np.maximum(_FIGURES - 1 - np.floor(np.log10(sizes)), 0)
    return (np.rint(values * scales) / scales).tolist()

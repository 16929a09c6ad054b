"""One direction of a plot: its range, its ticks and how values become places."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Ticks = list[tuple[float, str]]
STEPS = (1, 2, 2.5, 5)
_FAR = 1e3  # In lengths of the axis. Browsers lose shapes that reach much further.


@dataclass(slots=True)
class Axis:
    """An end that is None follows the data. Infinite values are drawn at the ends."""

    start: float | None = None
    end: float | None = None
    margin: float = 0.05
    log: bool = False
    label: str = ""
    level_label: bool = False  # On an upright axis, the label is not turned.
    bins: int = 7  # The most gaps between ticks.
    integer: bool = False
    format: Callable[[float], str] | None = None
    locate: Callable[[float, float], Ticks] | None = None  # In place of round numbers.
    size: float = 9
    degrees: float = 0
    line: bool = True
    grid: bool = False
    least: float = math.inf
    most: float = -math.inf

    def set(self, **settings: Any) -> None:
        for name, value in settings.items():
            setattr(self, name, value)

    def span(self, start: float, end: float, **settings: Any) -> None:
        self.set(start=float(start), end=float(end), **settings)

    def mark(self, places: Iterable[float], labels: Iterable[object], **settings: Any) -> None:
        """Put ticks at these places alone."""
        ticks = list(zip(map(float, places), map(str, labels), strict=True))
        self.set(locate=lambda low, high: ticks, **settings)

    def name(self, labels: Sequence[object], **settings: Any) -> None:
        """A tick for each label, at 0, 1 and so on."""
        self.mark(range(len(labels)), labels, **settings)

    def hide(self) -> None:
        self.name((), line=False)

    def include(self, values: ArrayLike) -> None:
        values = np.asarray(values, float)
        if (finite := values[np.isfinite(values)]).size:
            self.least = min(self.least, float(finite.min()))
            self.most = max(self.most, float(finite.max()))

    def limits(self) -> tuple[float, float]:
        if self.start is not None and self.end is not None and self.start != self.end:
            return self.start, self.end
        ends = [v for v in (self.least, self.most, self.start, self.end) if v is not None]
        ends = [end for end in ends if math.isfinite(end)] or [1.0]
        low, high = min(ends), max(ends)
        if self.log:
            room = (high / low) ** self.margin if high > low else 2
            low, high = low / room, high * room
        else:
            flat = high - low <= 1e-12 * abs(high)
            room = (0.05 * abs(high) or 0.05) if flat else self.margin * (high - low)
            low, high = low - room, high + room
        if self.start is not None and self.start == self.end:
            return low, high
        return low if self.start is None else self.start, high if self.end is None else self.end

    def shares(self, values: ArrayLike) -> np.ndarray:
        """How far along the axis each value lies, from 0 to 1."""
        values, (start, end) = np.asarray(values, float), self.limits()
        with np.errstate(all="ignore"):
            if self.log:
                shares = np.log(values / start) / math.log(end / start)
            else:
                shares = (values - start) / (end - start)
        return np.where(np.isinf(values), values > 0, np.clip(shares, -_FAR, _FAR))

    def ticks(self) -> Ticks:
        low, high = sorted(self.limits())
        if self.locate:
            ticks = self.locate(low, high)
        elif self.log and high > 3 * low:
            ticks = [(value, f"{value:,g}") for value in _log_values(low, high, self.bins + 1)]
        else:
            values = round_values(low, high, self.bins, integer=self.integer)
            ticks = list(zip(values, _alike(values), strict=True))
        slack = 1e-9 * (high - low)
        return [
            (value, self.format(value) if self.format else text)
            for value, text in ticks
            if low - slack <= value <= high + slack
        ]


def round_values(
    low: float, high: float, bins: int, steps: Sequence[float] = STEPS, integer: bool = False
) -> list[float]:
    """Even steps from `low` or under to `high` or over, with about `bins` gaps between the two."""
    rough = (high - low) / bins
    power = math.floor(math.log10(rough))
    sizes = [step * 10.0**exponent for exponent in range(power - 1, power + 2) for step in steps]
    if integer:
        sizes = [size for size in sizes if size >= 1 and size % 1 == 0] or [1]
    fitting = next((i for i, size in enumerate(sizes) if size >= rough * (1 - 1e-9)), 0)
    for size in sizes[fitting::-1]:
        if math.floor(high / size) > math.ceil(low / size):  # One tick gives no scale.
            break
    first, last = math.floor(low / size + 1e-9), math.ceil(high / size - 1e-9)
    return [count * size for count in range(first, last + 1)]


def _alike(values: Sequence[float]) -> list[str]:
    """With as many figures as tell them apart."""
    largest, step = max(map(abs, values)) or 1, (values[-1] - values[0]) / max(len(values) - 1, 1)
    figures, power = f"{step or 1:.1e}".split("e")
    decimals = (figures[-1] != "0") - int(power)
    if 1e-4 <= largest < 1e8:
        return [f"{value:,.{max(decimals, 0)}f}".replace("-", "−") for value in values]
    digits = max(decimals + math.floor(math.log10(largest)), 0)
    return [f"{value:.{digits}e}" if value else "0" for value in values]


def _log_values(low: float, high: float, most: int) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 2, 5), (1,)):
        values = [step * 10.0**power for power in powers for step in steps]
        values = [value for value in values if low <= value <= high]
        if len(values) <= most:
            break
    return values[:: 1 + (len(values) - 1) // most]

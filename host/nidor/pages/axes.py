"""An axis of a chart: its limits, its ticks, and the room that their labels need."""

import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from nidor.pages.colours import INK

Options = dict[str, Any]  # For ECharts. draw.js reads the keys that are not ECharts' own.
FONT_PX, LINE_PX = 12, 14
_LETTER_PX = 7.2
_MARGIN = 0.04
_CUT_WIDTH = "1.5%"
_CUT_STYLE = {"color": "#fff", "opacity": 1, "borderColor": "#7b8794", "borderType": [3, 2]}
_LINE, _GRID = {"color": "#7b8794"}, {"color": "#e9ecef"}
_TEXT = {"color": INK, "fontSize": FONT_PX, "lineHeight": LINE_PX}
_TYPES = {"log": "log", "date": "time", "clock": "time"}


@dataclass(frozen=True)
class Axis:
    """A date is in milliseconds since 1970, and a clock shows milliseconds as h:mm:ss."""

    name: str = ""
    low: float | None = None  # By default, a little beyond what is drawn.
    high: float | None = None
    kind: Literal["linear", "whole", "log", "date", "clock"] = "linear"
    unit: str = ""  # Follows each number.
    ticks: Mapping[float, str] | None = None  # In place of numbers.
    turn: int = 0  # Of the labels, in degrees.
    cuts: Sequence[Sequence[float]] = ()  # The start and end of each stretch to leave out.
    grid: bool = False
    flipped: bool = False
    labelled: bool = True
    shown: bool = True

    def around(self, values: np.ndarray) -> "Axis":
        """With the limits that it lacks taken from `values`."""
        log = self.kind == "log"
        given = [limit for limit in (self.low, self.high) if limit is not None]
        values = np.append(values[np.isfinite(values) & ((values > 0) | (not log))], given)
        ends = np.array([values.min(), values.max()] if len(values) else [1, 1], float)
        ends = np.log(ends) if log else ends
        flat = np.ptp(ends) <= 1e-12 * abs(ends[0])
        ends += np.array([-1, 1]) * _MARGIN * ((abs(ends[0]) or 1) if flat else np.ptp(ends))
        low, high = (np.exp(ends) if log else ends).tolist()
        low = low if self.low is None else self.low
        return replace(self, low=low, high=high if self.high in (None, low) else self.high)

    @property
    def limits(self) -> tuple[float, float]:
        assert self.low is not None
        assert self.high is not None
        return float(self.low), float(self.high)

    def labels_px(self, upright: bool) -> int:
        """How far the labels reach from the axis. `upright` is for a y axis."""
        if not (self.shown and self.labelled) or self.ticks == {}:
            return 0
        if self.ticks is None and not upright:
            return 8 + LINE_PX * (1 + (self.kind == "date"))
        labels = list(self.ticks.values()) if self.ticks else self._widest_numbers()
        width_px, height_px = max(map(text_px, labels)), LINE_PX * max(map(_lines, labels))
        turn = math.radians(90 if upright else self.turn)
        return round(8 + width_px * math.sin(turn) + height_px * math.cos(turn))

    def room_px(self, upright: bool) -> int:
        named = self.name and self.shown and self.labelled
        return self.labels_px(upright) + 6 + (LINE_PX * _lines(self.name) + 4 if named else 0)

    def _widest_numbers(self) -> list[str]:
        low, high = self.limits
        if self.kind == "log":
            return [f"{at:,.10g}" for at in self._log_ticks(math.inf) or [high]]
        decimals = max(0, -math.floor(math.log10(self._step(5))))
        return [f"{end:,.{decimals}f}{self.unit}" for end in (low, high)]

    def options(self, upright: bool, length_px: float) -> Options:
        (low, high), steps = self.limits, max(1.5, min(length_px / (28 if upright else 55), 8))
        ticks: Options = {"show": self.ticks != {}}
        labels: Options = {
            "show": self.labelled,
            "rotate": self.turn,
            "hideOverlap": not self.ticks,
        }
        options: Options = {}
        if self.ticks is not None:
            ticks["customValues"] = labels["customValues"] = list(self.ticks)
        elif self.kind == "log":
            ticks["customValues"] = labels["customValues"] = self._log_ticks(steps)
        elif self.kind in ("date", "clock"):
            labels |= {"showMinLabel": bool(self.cuts) or low == 0, "showMaxLabel": False}
            options["splitNumber"] = round(steps)
        else:  # ECharts would label both ends, however odd they are, and may count in threes.
            step = self._step(steps)
            for end, key in ((low, "showMinLabel"), (high, "showMaxLabel")):
                labels[key] = abs(math.remainder(end / step, 1)) < 1e-6
            options |= {"splitNumber": max(2, int((high - low) / step)), "maxInterval": step}
        if self.cuts:
            options["breaks"] = [{"start": a, "end": b, "gap": _CUT_WIDTH} for a, b in self.cuts]
            area = {"zigzagAmplitude": 0, "expandOnClick": False, "itemStyle": _CUT_STYLE}
            options |= {"breakArea": area, "breakLabelLayout": {"moveOverlap": False}}
        return options | {
            "show": self.shown,
            "type": _TYPES.get(self.kind, "value"),
            "min": low,
            "max": high,
            "minInterval": int(self.kind == "whole"),
            "inverse": self.flipped,
            "z": 0 if self.grid else 4,
            "name": self.name * self.labelled,
            "nameLocation": "middle",
            "nameGap": self.labels_px(upright) + 4,
            "nameTextStyle": _TEXT,
            "axisLine": {"show": True, "onZero": False, "lineStyle": _LINE},
            "axisTick": ticks | {"length": 3, "lineStyle": _LINE},
            "axisLabel": labels | _TEXT | {"margin": 6, "textMargin": [0, 2]},
            "splitLine": {"show": self.grid, "showMaxLine": False, "lineStyle": _GRID},
            "kind": self.kind,
            "unit": self.unit,
            "ticks": self.ticks if self.ticks is None else list(self.ticks.items()),
        }

    def _step(self, most: float) -> float:
        """A round step that fits at `most` so many times, unless it would leave a single tick."""
        low, high = self.limits
        power = 10.0 ** math.floor(math.log10((high - low) / most))
        steps = [digit * power for digit in (0.2, 0.5, 1, 2, 5, 10)]
        steps = [step for step in steps if math.floor(high / step) > math.ceil(low / step)]
        step = next((step for step in steps if high - low <= most * step), steps[-1])
        return max(float(f"{step:.0e}"), self.kind == "whole")

    def _log_ticks(self, most: float) -> list[float]:
        """ECharts marks only powers of ten, and a short axis may hold none."""
        low, high = self.limits
        decades = math.log10(high / low)
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        ticks = [float(f"{d}e{p}") for p in powers for d in ((1,) if decades > 2 else (1, 2, 5))]
        return [at for at in ticks if low <= at <= high][:: max(1, math.ceil(decades / most))]


HIDDEN = Axis(shown=False)


def percent(name: str = "", high: float = 100, grid: bool = False) -> Axis:
    return Axis(name, 0, high, unit="%", grid=grid)


def columns(labels: Iterable[str], name: str = "", turn: int = 0) -> Axis:
    """A label at 0, and at each whole number after it."""
    ticks: dict[float, str] = dict(enumerate(labels))
    return Axis(name, -0.6, len(ticks) - 0.4, ticks=ticks, turn=turn)


def rows(labels: Iterable[str], name: str = "") -> Axis:
    """As `columns`, from the top down."""
    return replace(columns(labels, name), flipped=True)


def text_px(text: str) -> float:
    """About how wide the reader's font will draw it."""
    return _LETTER_PX * max(
        sum(1.7 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)
        for line in text.split("\n")
    )


def _lines(text: str) -> int:
    return text.count("\n") + 1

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
CUT_SHARE = 0.015  # Of an axis, for each stretch that is cut out of it.
_LETTER_PX = 7.2
_MARGIN = 0.04
_LINE = {"color": "#7b8794"}
_TEXT = {"color": INK, "fontSize": FONT_PX, "lineHeight": LINE_PX}
_TYPES = {"log": "log", "date": "time", "clock": "time"}
_DAY, _MINUTE = "{d} {MMM}", "{HH}:{mm}"
_DATES = {"year": "{yyyy}", "month": "{MMM}", "day": _DAY, "hour": _MINUTE, "minute": _MINUTE}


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
        ends += np.array([-1, 1]) * _MARGIN * (np.ptp(ends) or abs(ends[0]) or 1)
        low, high = (np.exp(ends) if log else ends).tolist()
        low = low if self.low is None else self.low
        return replace(self, low=low, high=self.high if self.high not in (None, low) else high)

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
            return 8 + LINE_PX
        labels = list(self.ticks.values()) if self.ticks else self._widest_numbers()
        width_px, height_px = max(map(text_px, labels)), LINE_PX * max(map(_lines, labels))
        turn = math.radians(90 if upright else self.turn)
        return round(8 + width_px * math.sin(turn) + height_px * math.cos(turn))

    def room_px(self, upright: bool) -> int:
        named = self.name and self.shown and self.labelled
        return self.labels_px(upright) + 6 + (LINE_PX * _lines(self.name) + 4 if named else 0)

    def _widest_numbers(self) -> list[str]:
        low, high = self.limits
        step = low if self.kind == "log" else (high - low) / 5
        decimals = max(0, -math.floor(math.log10(step))) * (self.kind != "whole")
        return [f"{end:,.{decimals}f}{self.unit}" for end in (low, high)]

    def options(self, upright: bool, length_px: float) -> Options:
        low, high = self.limits
        places = list(map(float, self.ticks)) if self.ticks is not None else self._log_ticks()
        fixed = {} if places is None else {"customValues": places}
        labels = {"show": self.labelled and places != [], **_TEXT}
        labels |= {
            "rotate": self.turn,
            "hideOverlap": not self.ticks,
            "margin": 6,
            "textMargin": [0, 2],
            **fixed,
        }
        if places is None:  # ECharts would label both ends, however odd they are.
            labels |= {"showMinLabel": _is_round(low), "showMaxLabel": _is_round(high)}
        options = {
            "show": self.shown,
            "type": _TYPES.get(self.kind, "value"),
            "min": low,
            "max": high,
            "inverse": self.flipped,
            "name": self.name * self.labelled,
            "nameLocation": "middle",
            "nameGap": self.labels_px(upright) + 4,
            "nameTextStyle": _TEXT,
            "splitNumber": max(2, min(round(length_px / (45 if upright else 65)), 8)),
            "minInterval": int(self.kind == "whole"),
            "axisLine": {"show": True, "onZero": False, "lineStyle": _LINE},
            "axisTick": {"show": places != [], "length": 3, "lineStyle": _LINE, **fixed},
            "axisLabel": labels | ({"formatter": _DATES} if self.kind == "date" else {}),
            "splitLine": {"show": self.grid, "lineStyle": {"color": "#e9ecef"}},
            "kind": self.kind,
            "unit": self.unit,
            "ticks": self.ticks if self.ticks is None else list(self.ticks.items()),
        }
        if len(self.cuts):
            gap = f"{CUT_SHARE:.1%}"
            options["breaks"] = [{"start": a, "end": b, "gap": gap} for a, b in self.cuts]
            style = {"color": "#fff", "opacity": 1, "borderColor": "#9aa5b1", "borderType": "solid"}
            options["breakArea"] = {
                "zigzagAmplitude": 2,
                "expandOnClick": False,
                "itemStyle": style,
            }
        return options

    def _log_ticks(self) -> list[float] | None:
        """ECharts marks only powers of ten, and a short axis may hold none."""
        low, high = self.limits
        if self.kind != "log" or high > 100 * low:
            return None
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
        return [float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5)]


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


def _is_round(value: float) -> bool:
    return value == 0 or f"{value:.6e}".lstrip("-")[1:8] == ".000000"

"""The kinds of chart that several reports draw, and what they need: short labels and dates."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import ArrayLike

from nidor.pages.axes import Axes, Colours
from nidor.pages.axis import Ticks
from nidor.pages.colours import INK, NO_DATA, Ramp, ramp_colours, to_bytes
from nidor.pages.svg import Shape

BOX_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_SHARE_PIXELS = 100
_SCALE_STEPS = 24
_DAY_S, _MONTH_DAYS, _EPOCH = 86_400, 30.4, datetime(1970, 1, 1)
_MOST_DATES = 10
_STEPS_S = (
    *(1, 5, 15, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720)),
    *(_DAY_S * days for days in (1, 2, 4, 7, 14)),
)
SCALE_IN = 0.3  # The room that `draw_scale` needs.


def short(text: str, most: int = 24) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


def across_for(count: int, most: int) -> int:
    """As few panels to a row as gives the fewest rows."""
    return math.ceil(count / math.ceil(count / most))


def box_statistics(groups: Sequence[np.ndarray]) -> np.ndarray:
    """Groups x BOX_QUANTILES, with NaN for a group that has no values."""
    known = [group[~np.isnan(group)] for group in groups]
    return np.array([np.quantile(k, BOX_QUANTILES) if len(k) else [np.nan] * 5 for k in known])


def draw_bars(
    axes: Axes,
    places: ArrayLike,
    bottoms: ArrayLike,
    tops: ArrayLike,
    colours: Colours,
    width: float = 0.8,
) -> None:
    places = np.asarray(places)
    axes.rectangles(places - width / 2, places + width / 2, bottoms, tops, colours)


def draw_rows(
    axes: Axes, names: Sequence[str], lengths: ArrayLike, colours: Colours, height: float = 0.8
) -> None:
    """A level bar for each name, from the top down."""
    rows = np.arange(len(names))
    axes.rectangles(0, lengths, rows - height / 2, rows + height / 2, colours)
    axes.y.name(names, start=len(names) - 0.4, end=-0.6)


def draw_curve(
    axes: Axes, x: ArrayLike, y: ArrayLike, shade: str, size: float = 5, shape: Shape = "circle"
) -> None:
    """A line with a mark at each point."""
    axes.lines(x, y, shade)
    axes.dots(x, y, shade, size, shape)


def draw_scale(axes: Axes, ramp: Ramp, labels: Sequence[str]) -> None:
    """A strip of colours under a tile, with labels evenly spaced from end to end."""
    axes.scale = ramp_colours(ramp, np.linspace(0, 1, _SCALE_STEPS)), labels


def draw_boxes(axes: Axes, statistics: np.ndarray, colours: Colours, first: int = 1) -> None:
    """A box for each row of five quantiles, at `first` and the whole numbers after it."""
    places = first + np.arange(len(statistics))
    lowest, low, median, high, highest = statistics.T
    axes.vlines(places, lowest, highest, INK, 0.7)
    draw_bars(axes, places, low, high, colours, 0.66)
    axes.hlines(median, places - 0.33, places + 0.33, INK, 1.2)
    axes.x.span(first - 0.6, places[-1] + 0.6)
    axes.y.bins = 4


def share_image(shares: np.ndarray, colours: Sequence[str]) -> np.ndarray:
    """Periods x shares as the pixels of stacked bars, bottom row first. What is left is grey."""
    heights = (np.arange(_SHARE_PIXELS) + 0.5) / _SHARE_PIXELS
    layer = (shares.cumsum(axis=1) <= heights[:, None, None]).sum(axis=2)
    return to_bytes([*colours, NO_DATA])[layer]


def draw_shares(
    axes: Axes, image: np.ndarray, left: float, right: float, bottom: float = 0
) -> None:
    axes.picture(image, (left, right), (bottom, bottom + 100))
    axes.y.bins = 5


def draw_stacked_bars(
    axes: Axes, places: ArrayLike, amounts: np.ndarray, colours: Sequence[str]
) -> None:
    """`amounts` is places x layers."""
    for layer, top, shade in zip(amounts.T, amounts.cumsum(axis=1).T, colours, strict=True):
        shown = layer > 0
        at, bottom = np.asarray(places)[shown], (top - layer)[shown]
        draw_bars(axes, at, bottom, top[shown], shade, 0.85)
    axes.y.start = 0


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def label_degrees(axes: Axes, aspect: float) -> None:
    """Widen a plot of longitude and latitude until a metre is as long either way."""
    (west, east), (south, north) = axes.x.limits(), axes.y.limits()
    longitude, latitude = (axes.x.least + axes.x.most) / 2, (axes.y.least + axes.y.most) / 2
    narrowing = max(math.cos(math.radians(latitude)), 0.05)
    # Along a parallel or a meridian, the other direction's limits are arbitrary.
    wide = (east - west) * narrowing * aspect * (axes.x.most > axes.x.least)
    reach = max(wide, (north - south) * (axes.y.most > axes.y.least), 1e-3) / 2
    half = reach / narrowing / aspect
    axes.x.span(longitude - half, longitude + half, label="longitude")
    axes.y.span(latitude - reach, latitude + reach, label="latitude")
    axes.aspect = aspect


def date_ticks(first: float, last: float) -> Ticks:
    """For an axis of days since 1970. The first tick also says what the others leave out."""
    room_s = (last - first) * _DAY_S / _MOST_DATES
    if step_s := next((step for step in _STEPS_S if step >= room_s), None):
        counts = range(math.ceil(first * _DAY_S / step_s), int(last * _DAY_S // step_s) + 1)
        times = [_EPOCH + timedelta(seconds=count * step_s) for count in counts]
        clock = "%H:%M" if step_s >= 60 else "%H:%M:%S"
        forms = [clock if (at - _EPOCH).seconds else "%d %b" for at in times]
        forms[:1] = [form + ("\n%d %b %Y" if form == clock else "\n%Y") for form in forms[:1]]
    else:
        room = room_s / _DAY_S / _MONTH_DAYS
        step = next((n for n in (1, 2, 3, 6) if n >= room), 12 * math.ceil(room / 12))
        start, end = (_EPOCH + timedelta(days) for days in (first, last))
        months = range(12 * start.year + start.month, 12 * end.year + end.month)
        times = [datetime(month // 12, month % 12 + 1, 1) for month in months if month % step == 0]
        forms = ["%Y" if at.month == 1 else "%b" for at in times]
        forms[:1] = [form.replace("%b", "%b\n%Y") for form in forms[:1]]
    return [
        ((at - _EPOCH) / timedelta(1), at.strftime(form))
        for at, form in zip(times, forms, strict=True)
    ]

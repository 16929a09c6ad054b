"""An axis of time, from which the long pauses between campaigns are cut."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nidor.pages import charts
from nidor.survey.observations import DAY_S, HOUR_S, Observations, Site

_CUT_SHARE = 0.015  # The width of a cut, beside that of all campaigns.
_MOST_TICKS = 9
_TICK_STEPS_S = (
    60,
    600,
    HOUR_S,
    3 * HOUR_S,
    12 * HOUR_S,
    *(DAY_S * d for d in (1, 2, 7, 14, 28, 91, 364)),
)
_FAR_S = 1e10
_PIXELS = 1600


def _knots(observations: Observations) -> tuple[np.ndarray, np.ndarray]:
    """Times and their places, between which the axis is straight."""
    edges_s = observations.campaigns_s.ravel()
    edges_s = np.r_[edges_s[0] - _FAR_S, edges_s, edges_s[-1] + _FAR_S]
    widths_s = np.diff(edges_s)
    widths_s[2:-1:2] = _CUT_SHARE * widths_s[1::2].sum()
    places_s = edges_s[0] + np.append(0, widths_s.cumsum())
    return edges_s, places_s / (DAY_S if observations.dated else HOUR_S)


def on_axis(observations: Observations, seconds: Any) -> Any:
    """Times as `label_time` expects them. With no cut, they are Matplotlib's days, or hours."""
    return np.interp(seconds, *_knots(observations))


def _seconds_at(observations: Observations, places: np.ndarray) -> np.ndarray:
    return np.interp(places, *_knots(observations)[::-1])


def label_time(axes: Axes, observations: Observations, elapsed: str = "hours") -> None:
    """Label the lowest of a figure's axes, and mark the cuts on all of them."""
    campaigns_s, zone = observations.campaigns_s, observations.zone_name
    words = [zone] if observations.dated else [elapsed]
    if len(campaigns_s) > 1:
        ends = on_axis(observations, campaigns_s)
        for each in axes.figure.axes:
            cuts = [(left, right - left) for left, right in ends.ravel()[1:-1].reshape(-1, 2)]
            style: dict[str, Any] = {
                "facecolor": "white",
                "edgecolor": "#9aa5b1",
                "linewidth": 0,
                "zorder": 5,
            }
            each.broken_barh(
                cuts, (0, 1), transform=each.get_xaxis_transform(), hatch="////", **style
            )
        _label_campaigns(axes, observations)
        axes.set_xlim(ends[0, 0], ends[-1, 1])
        words.append("long pauses are cut out where it is hatched")
    elif observations.dated:
        charts.label_dates(axes)
    if label := "; ".join(filter(None, words)):
        axes.set_xlabel(label)


def _label_campaigns(axes: Axes, observations: Observations) -> None:
    """The start of each campaign that has room, and round times within the long ones."""
    campaigns_s = observations.campaigns_s
    room_s = np.diff(campaigns_s).sum() / _MOST_TICKS
    step_s = next((step for step in _TICK_STEPS_S if step >= room_s), room_s)
    rounded_s = [np.arange(-(-start // step_s) * step_s, end, step_s) for start, end in campaigns_s]
    room = 1.1 * room_s / (DAY_S if observations.dated else HOUR_S)
    ticks: dict[float, float] = {}
    for second in np.concatenate([campaigns_s[:, 0], *rounded_s]):
        place = on_axis(observations, second)
        if all(abs(place - taken) > room for taken in ticks):
            ticks[place] = second
    labels = [observations.stamp(second).removeprefix("hour ") for second in ticks.values()]
    labels = [label.replace(" ", "\n") if step_s < DAY_S else label.split()[0] for label in labels]
    axes.set_xticks(list(ticks), labels, size=8)


def draw_periods(
    axes: Axes,
    observations: Observations,
    image: np.ndarray,
    start_s: float,
    period_s: float,
    bottom: float = 0,
) -> None:
    """An image from `charts.share_image`, which has a column for each period from `start_s`."""
    left, right = on_axis(observations, [start_s, start_s + period_s * image.shape[1]])
    if len(observations.campaigns_s) > 1:
        middles = left + (right - left) * (np.arange(_PIXELS) + 0.5) / _PIXELS
        image = image[:, ((_seconds_at(observations, middles) - start_s) // period_s).astype(int)]
    charts.draw_shares(axes, image, left, right, bottom)


def envelope(
    observations: Observations, site: Site, seconds: np.ndarray, values: np.ndarray, bins: int = 700
) -> np.ndarray:
    """The place, least, mean and greatest value of even bins. A gap is NaN, and so is not drawn."""
    ends = on_axis(observations, seconds[[0, -1]])
    step = observations.steps_s[site.name] / (DAY_S if observations.dated else HOUR_S)
    edges = np.linspace(ends[0], ends[1], 1 + int(np.clip(np.ptp(ends) / (3 * step), 1, bins)))
    cuts = on_axis(observations, observations.campaigns_s.ravel())
    edges = np.append(np.union1d(edges[:-1], cuts[(cuts > ends[0]) & (cuts < ends[1])]), ends[1])
    firsts = np.searchsorted(seconds, _seconds_at(observations, edges[:-1]) - 1e-3)
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        mean = np.add.reduceat(np.where(known, values, 0), firsts) / np.add.reduceat(
            known, firsts, dtype="f4"
        )
    curves = np.array([np.fmin.reduceat(values, firsts), mean, np.fmax.reduceat(values, firsts)])
    curves[:, np.diff(firsts, append=len(seconds)) == 0] = np.nan
    return np.vstack([(edges[1:] + edges[:-1]) / 2, curves])

"""An axis of time, from which the long pauses between campaigns are cut."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from nidor.pages.axes import Axis
from nidor.pages.colours import NO_DATA, Swatch
from nidor.pages.panel import Panel
from nidor.survey.observations import HOUR_S, Observations, Site

_MARGIN = 0.004
_MOST_STEPS = 2000


def on_axis(observations: Observations, seconds: ArrayLike) -> np.ndarray:
    """Times as `time_axis` expects them."""
    return np.multiply(seconds, 1000 if observations.dated else 1 / HOUR_S)


def time_axis(observations: Observations, elapsed: str = "hours") -> Axis:
    """`elapsed` names it if the times have no date."""
    ends = on_axis(observations, observations.campaigns_s)
    cuts = ends.ravel()[1:-1].reshape(-1, 2).tolist()
    margin = 0 if cuts else _MARGIN * np.ptp(ends)  # With cuts, the start is labelled.
    words = [observations.zone_name if observations.dated else elapsed]
    words += ["long pauses are cut out between dashed lines"] * bool(cuts)
    name, low, high = "; ".join(filter(None, words)), ends[0, 0] - margin, ends[-1, 1] + margin
    return Axis(name, low, high, "date" if observations.dated else "linear", cuts=cuts)


def draw_shares(
    panel: Panel, edges: np.ndarray, shares: np.ndarray, legend: Sequence[Swatch]
) -> None:
    """`shares` is periods x layers, and what is left of each period is grey."""
    firsts = np.flatnonzero(np.diff(shares, axis=0, prepend=np.nan).any(axis=1))
    bounds = np.append(firsts[:: 1 + len(firsts) // _MOST_STEPS], len(shares))
    means = np.add.reduceat(shares, bounds[:-1]) / np.diff(bounds)[:, None]
    panel.blocks(edges[0], edges[-1], 0, 100, NO_DATA)
    panel.layers(edges[bounds], (100 * means).round(1), legend)


def envelope(
    observations: Observations, site: Site, seconds: np.ndarray, values: np.ndarray, bins: int = 700
) -> np.ndarray:
    """The place, least, mean and greatest value of bins that look even on the axis.

    A gap is NaN, and so is not drawn.
    """
    campaigns_s = observations.campaigns_s.clip(seconds[0], seconds[-1])
    lengths_s = np.diff(campaigns_s).ravel()
    bin_s = max(lengths_s.sum() / bins, 3 * observations.steps_s[site.name])
    counts = np.maximum(lengths_s // bin_s, 1).astype(int) + 1
    edges_s = np.unique(np.concatenate(list(map(np.linspace, *campaigns_s.T, counts))))
    edges_s = np.append(edges_s[: max(len(edges_s) - 1, 1)], seconds[-1])
    firsts = np.searchsorted(seconds, edges_s[:-1])
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        mean = np.add.reduceat(np.where(known, values, 0), firsts) / np.add.reduceat(
            known, firsts, dtype="f4"
        )
    curves = np.array([np.fmin.reduceat(values, firsts), mean, np.fmax.reduceat(values, firsts)])
    curves[:, np.diff(firsts, append=len(seconds)) == 0] = np.nan
    return np.vstack([on_axis(observations, (edges_s[1:] + edges_s[:-1]) / 2).round(4), curves])

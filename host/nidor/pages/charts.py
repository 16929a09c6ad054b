"""The kinds of chart that several reports draw, and what they need: short labels and dates."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.transforms import BboxTransformTo, ScaledTranslation, blended_transform_factory
from numpy.typing import ArrayLike

from nidor.pages.colours import INK, NO_DATA

BOX_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_SHARE_PIXELS = 100
_SCALE_STEPS = 24
SCALE_IN = 0.3  # The room that `draw_scale` needs.


def box_statistics(groups: Sequence[np.ndarray]) -> np.ndarray:
    """Groups x BOX_QUANTILES, with NaN for a group that has no values."""
    known = [group[~np.isnan(group)] for group in groups]
    return np.array([np.quantile(k, BOX_QUANTILES) if len(k) else [np.nan] * 5 for k in known])


def draw_bars(
    axes: Axes,
    places: ArrayLike,
    bottoms: ArrayLike,
    tops: ArrayLike,
    colours: str | Sequence[str],
    width: float = 0.8,
) -> None:
    """As one artist, where Matplotlib's own bars are one each."""
    x, low, high = np.broadcast_arrays(places, bottoms, tops)
    corners = (
        np.array([x + side * width / 2 for side in (-1, 1, 1, -1)]),
        np.array([low, low, high, high]),
    )
    bars = PolyCollection(list(np.transpose(corners)), facecolors=colours, linewidths=0, zorder=2)
    axes.add_collection(bars)
    axes.autoscale_view()


def draw_scale(axes: Axes, cmap: str, labels: Sequence[str]) -> None:
    """A strip of colours under a tile, with labels evenly spaced from end to end."""
    inches = axes.figure.dpi_scale_trans + ScaledTranslation(0, 0, BboxTransformTo(axes.bbox))
    place = blended_transform_factory(axes.transAxes, inches)
    edges = np.linspace(0.12, 0.88, _SCALE_STEPS + 1)
    steps = [[(a, -0.04), (b, -0.04), (b, -0.12), (a, -0.12)] for a, b in pairwise(edges)]
    shades = colormaps[cmap](np.linspace(0, 1, _SCALE_STEPS))
    strip = PolyCollection(steps, color=shades, linewidths=0.3, transform=place, clip_on=False)
    axes.add_collection(strip, autolim=False)
    for x, label in zip(np.linspace(edges[0], edges[-1], len(labels)), labels, strict=True):
        axes.text(x, -0.25, label, transform=place, ha="center", size=7.5)


def draw_boxes(axes: Axes, statistics: np.ndarray, colours: Sequence[str], first: int = 1) -> None:
    """A box for each row of five quantiles, at `first` and the whole numbers after it."""
    places = first + np.arange(len(statistics))
    lowest, low, median, high, highest = statistics.T
    axes.use_sticky_edges = False
    axes.vlines(places, lowest, highest, color=INK, linewidth=0.7, zorder=1)
    draw_bars(axes, places, low, high, colours, 0.66)
    axes.hlines(median, places - 0.33, places + 0.33, color=INK, linewidth=1.2, zorder=3)
    axes.set_xlim(first - 0.6, places[-1] + 0.6)
    axes.locator_params(axis="y", nbins=4)


def share_image(shares: np.ndarray, colours: Sequence[str]) -> np.ndarray:
    """Periods x shares as the pixels of stacked bars, bottom row first. What is left is grey."""
    heights = (np.arange(_SHARE_PIXELS) + 0.5) / _SHARE_PIXELS
    layer = (shares.cumsum(axis=1) <= heights[:, None, None]).sum(axis=2)
    return (255 * to_rgba_array([*colours, NO_DATA])).astype(np.uint8)[layer]


def draw_shares(
    axes: Axes, image: np.ndarray, left: float, right: float, bottom: float = 0
) -> None:
    extent = (left, right, bottom, bottom + 100)
    axes.imshow(image, extent=extent, origin="lower", aspect="auto", interpolation="none")


def draw_stacked_bars(
    axes: Axes, places: ArrayLike, amounts: np.ndarray, colours: Sequence[str]
) -> None:
    """`amounts` is places x layers."""
    for layer, top, shade in zip(amounts.T, amounts.cumsum(axis=1).T, colours, strict=True):
        shown = layer > 0
        at, bottom = np.asarray(places)[shown], (top - layer)[shown]
        draw_bars(axes, at, bottom, top[shown], shade, 0.85)
    axes.set_ylim(bottom=0)


def label_dates(axes: Axes) -> None:
    locator = AutoDateLocator(minticks=4, maxticks=12)
    # The default offset names the last month, which reads as if it were the only one.
    offsets = ["", "%Y", "%Y", "%Y-%m-%d", "%Y-%m-%d", "%Y-%m-%d %H:%M"]
    ticks = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
    firsts = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]
    formatter = ConciseDateFormatter(locator, None, ticks, offsets, firsts)
    axes.xaxis.set(major_locator=locator, major_formatter=formatter)

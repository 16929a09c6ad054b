"""Wind dials: polar plots, conditional probabilities and roses. North is up."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import pairwise

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import map_coordinates

from nidor.pages import charts
from nidor.pages.colours import INK, Swatch
from nidor.pages.labels import titles
from nidor.pages.layout import across_for
from nidor.pages.page import Page, number
from nidor.survey.origins import HIGH_PERCENTILE, RINGS, SPOKES, Origin, PolarGrid, SiteOrigins
from nidor.survey.wind import CALM_M_S, SPEED_BANDS_M_S, Wind

_CMAP = "YlOrRd"
_PIXELS = 128
_REACH = 1.22  # Of a tile, in radii of its dial.
_CIRCLE = np.exp(2j * np.pi * np.linspace(0, 1, 49))
_HALO = {"facecolor": "#ffffffa0", "linewidth": 0, "pad": 0.4}
_MOST_SITES = 4
_LEAST_SECTOR_ROWS = 5


def add_origins(page: Page, found: Sequence[SiteOrigins], colours: Sequence[str]) -> None:
    """A table and polar plots for each site, and chances for the first."""
    page.text(
        "Directions are where the wind came from. A source near the ground shows in light winds, "
        "and a chimney or a distant one in stronger winds from one side. A direction can also mark "
        "a kind of weather, so compare it with the hours and seasons."
    )
    for place, at in enumerate(found[:_MOST_SITES]):
        if place == 0:
            if len(found) > 1:
                page.subsection(at.site.name)
            _add_site(page, at, colours)
        else:
            with page.details(at.site.name):
                _add_site(page, at, colours, chances=at.wind.speeds is None)
    if len(found) > _MOST_SITES:
        page.text(f"The first {_MOST_SITES} sites are drawn, and directions.csv has all of them.")


def _add_site(page: Page, at: SiteOrigins, colours: Sequence[str], chances: bool = True) -> None:
    rows = []
    for origin, shade in zip(at.origins, colours, strict=True):
        row = {
            "": Swatch(shade, origin.name),
            "Likeliest in wind from": at.direction(origin) or "none stands out",
        }
        row |= {"Chance then": "", "95% interval": ""}
        if origin.likeliest is not None:
            chance, low, high = (f"{part[origin.likeliest]:.0%}" for part in origin.chances)
            row |= {"Chance then": chance, "95% interval": f"{low} to {high}"}
        rows.append(row | {"Chance in any wind": f"{origin.overall:.0%}"})
    is_type = [origin.values.dtype == bool for origin in at.origins]
    meanings = ["is of that air type"] * any(is_type)
    meanings += [f"is in that factor's top {100 - HIGH_PERCENTILE}% at the site"] * (
        not all(is_type)
    )
    chance = f"The chance that a row {', or '.join(meanings)}"
    calm = f" Calms (under {CALM_M_S:g} m/s; {np.mean(at.wind.band == 0):.0%}) are left out."
    page.records(rows, f"{chance}. A wind is named only if it stands out by more than luck.")
    names = [origin.name for origin in at.origins]
    if at.wind.speeds is not None:
        means = ["each type's share of the rows"] * any(is_type) + ["each factor's mean"] * (
            not all(is_type)
        )
        add_polar_plots(
            page,
            at.wind,
            names,
            [o.values for o in at.origins],
            " and ".join(means),
            from_zero=True,
        )
    if not chances:
        return
    caption = (
        f"Conditional probability. {chance}, in each wind. A line is the 95% interval, and the "
        f"dashed ring the chance in any wind. A wind with under {_LEAST_SECTOR_ROWS} rows is blank."
        + calm
        * (at.wind.speeds is not None)
    )
    with _dials(page, caption, names) as dials:
        for axes, origin, shade in zip(dials, at.origins, colours, strict=True):
            _draw_chances(axes, at, origin, shade)


def add_polar_plots(
    page: Page,
    wind: Wind,
    names: Sequence[str],
    columns: Sequence[np.ndarray],
    what: str,
    from_zero: bool = False,
) -> None:
    """Each column has a value for each of the wind's rows."""
    if wind.speeds is None:
        return
    grid = PolarGrid(wind, wind.speeds)
    x, y = np.meshgrid(*[np.linspace(-1, 1, _PIXELS)] * 2)
    radius = np.hypot(x, y)
    places = [radius * RINGS - 0.5, np.arctan2(x, y) % (2 * np.pi) * SPOKES / (2 * np.pi)]
    caption = (
        f"Polar plots of {what}, smoothed over wind direction and speed. The rings are metres a "
        "second. White is wind that seldom blew, and colours near it rest on few rows."
    )
    with _dials(page, caption, names, below_in=charts.SCALE_IN) as dials:
        for axes, values in zip(dials, columns, strict=True):
            _draw_compass(axes, grid.top_m_s, "{:g}", 5)
            means = grid.means(values)
            if np.isnan(means).all():
                continue
            low, high = np.nanmin(means), np.nanmax(means)
            # A scale that fitted a flat surface would show its noise as a source.
            if from_zero:
                twice = 2 * np.nanmean(values)
                low, high = 0, max(high, min(twice, 1) if values.dtype == bool else twice)
            else:
                quartiles = np.nanquantile(values, [0.25, 0.75])
                low, high = min(low, quartiles[0]), max(high, quartiles[1])
            pixels = map_coordinates(
                np.hstack([means, means[:, :1]]), places, order=1, mode="nearest"
            )
            pixels[radius > 1] = np.nan
            shades = colormaps[_CMAP]((pixels - low) / ((high - low) or 1), bytes=True)
            axes.imshow(shades, extent=(-1, 1, -1, 1), origin="lower", interpolation="none")
            label = "{:.0%}".format if values.dtype == bool else number
            charts.draw_scale(axes, _CMAP, [label(tick) for tick in np.linspace(low, high, 3)])


def add_roses(page: Page, wind: Wind, groups: np.ndarray, names: Sequence[str], what: str) -> None:
    """`groups` has the index of a name for each of the wind's rows."""
    counts = wind.counts(groups, len(names))
    shares = counts / np.maximum(counts.sum(axis=(1, 2), keepdims=True), 1)
    bands = [f"{low:g} to {high:g} m/s" for low, high in pairwise(SPEED_BANDS_M_S)]
    bands = ["any speed"] if wind.speeds is None else [*bands, f"over {SPEED_BANDS_M_S[-1]:g} m/s"]
    shades = list(map(to_hex, colormaps["Blues"](np.linspace(0.35, 1, len(SPEED_BANDS_M_S)))))
    caption = f"Wind roses of {what}. A petal's length is how often the wind came from there."
    with _dials(page, caption, names, legend=list(map(Swatch, shades, bands))) as dials:
        for axes, rose in zip(dials, shares, strict=True):
            reaches = rose[1:].cumsum(axis=0)
            rim = 1.05 * reaches.max() or 1
            _draw_compass(axes, 100 * rim, "{:g}%")
            for reach, shade in reversed(list(zip(reaches, shades[: len(bands)], strict=False))):
                _draw_petals(axes, wind, reach / rim, shade)
            if wind.speeds is not None:
                axes.text(_REACH, -1.1, f"calm {rose[0].sum():.0%}", size=7.5, ha="right")


def _dials(
    page: Page,
    caption: str,
    names: Sequence[str],
    below_in: float = 0,
    legend: Sequence[Swatch] = (),
) -> AbstractContextManager[list[Axes]]:
    across = across_for(len(names), 5)
    width_in = min(9, 2.4 * across)
    labels = titles(names, int(12 * width_in / across))
    return page.tiles(caption, labels, across, below_in=below_in, width_in=width_in, legend=legend)


def _draw_chances(axes: Axes, at: SiteOrigins, origin: Origin, shade: str) -> None:
    wind = at.wind
    chance, low, high = np.where(at.sector_rows >= _LEAST_SECTOR_ROWS, origin.chances, 0)
    rim = min(1, 1.3 * chance.max()) or 1
    _draw_compass(axes, 100 * rim, "{:g}%")
    _draw_petals(axes, wind, chance / rim, shade)
    whiskers = np.minimum(np.column_stack([low, high]) / rim, 1) * _towards(wind.bearings)[:, None]
    lines = LineCollection(_points(whiskers), colors=INK, linewidths=0.6, zorder=3)
    axes.add_collection(lines, autolim=False)
    ring = _CIRCLE * origin.overall / rim
    axes.plot(ring.real, ring.imag, "--", color=INK, linewidth=0.9, zorder=3)


def _draw_petals(axes: Axes, wind: Wind, reach: np.ndarray, shade: str) -> None:
    sides = np.array([-1, -1, 0, 1]) * 0.45 * 360 / wind.sectors
    petals = np.outer(reach, [0, 1, 1, 1]) * _towards(np.add.outer(wind.bearings, sides))
    axes.add_collection(
        PolyCollection(_points(petals), facecolors=shade, linewidths=0), autolim=False
    )


def _draw_compass(axes: Axes, rim: float, label: str, most_rings: int = 3) -> None:
    """A dial of radius 1, which stands for `rim`."""
    rings = [
        tick
        for tick in MaxNLocator(most_rings, steps=[1, 2, 5, 10]).tick_values(0, rim)
        if 0 < tick <= rim * 1.001
    ]
    lines = _points(np.outer([*rings, rim], _CIRCLE) / rim) + _points(
        np.array([[-1, 1], [-1j, 1j]])
    )
    axes.add_collection(
        LineCollection(lines, colors="#7b879480", linewidths=0.5, zorder=2), autolim=False
    )
    for name, at in zip("NESW", 1.12 * _towards(90.0 * np.arange(4)), strict=True):
        axes.text(at.real, at.imag, name, size=8, ha="center", va="center")
    for tick, at in zip(rings, np.array(rings) / rim * _towards(np.array(315)), strict=True):
        axes.text(
            at.real, at.imag, label.format(tick), size=7, ha="center", va="center", bbox=_HALO
        )
    axes.set(xlim=(-_REACH, _REACH), ylim=(-_REACH, _REACH))


def _towards(degrees: np.ndarray) -> np.ndarray:
    return 1j * np.exp(-1j * np.radians(degrees))


def _points(lines: np.ndarray) -> list[np.ndarray]:
    return list(np.stack([lines.real, lines.imag], axis=-1))

"""Wind dials: polar plots, conditional probabilities and roses. North is up."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nidor.pages.axes import Axis
from nidor.pages.colours import BLUES, HEAT, INK, Swatch, shades_of
from nidor.pages.labels import short_names
from nidor.pages.layout import across_for
from nidor.pages.page import Page, number
from nidor.pages.panel import Dial, Scale
from nidor.survey.origins import HIGH_PERCENTILE, RINGS, SPOKES, Origin, PolarGrid, SiteOrigins
from nidor.survey.wind import CALM_M_S, SPEED_BANDS_M_S, Wind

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
    dials = [_chances(at, origin, shade) for origin, shade in zip(at.origins, colours, strict=True)]
    _add_dials(page, caption, names, dials)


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
    caption = (
        f"Polar plots of {what}, smoothed over wind direction and speed. The rings are metres a "
        "second. White is wind that seldom blew, and colours near it rest on few rows."
    )
    _add_dials(page, caption, names, [_polar_plot(grid, values, from_zero) for values in columns])


def _polar_plot(grid: PolarGrid, values: np.ndarray, from_zero: bool) -> Dial:
    dial, means = Dial(x=Axis("", 0, grid.top_m_s)), grid.means(values)
    ring, spoke = np.nonzero(~np.isnan(means))
    if not len(means := means[ring, spoke]):
        return dial
    # A scale that fitted a flat surface would show its noise as a source.
    if from_zero:
        twice = 2 * np.nanmean(values)
        low, high = 0, max(means.max(), min(twice, 1) if values.dtype == bool else twice)
    else:
        quartiles = np.nanquantile(values, [0.25, 0.75])
        low, high = min(means.min(), quartiles[0]), max(means.max(), quartiles[1])
    inner, outer = (ring + np.array([[0], [1]])) * grid.top_m_s / RINGS
    first, last = (spoke + np.array([[-0.5], [0.5]])) * 360 / SPOKES
    shades = shades_of(HEAT, means, low, high)
    dial.blocks(inner, outer, first, last, shades, "mean", means, seam=0.7)
    label = "{:.0%}".format if values.dtype == bool else number
    dial.scale = Scale(HEAT, [label(tick) for tick in np.linspace(low, high, 3)])
    return dial


def add_roses(page: Page, wind: Wind, groups: np.ndarray, names: Sequence[str], what: str) -> None:
    """`groups` has the index of a name for each of the wind's rows."""
    counts = wind.counts(groups, len(names))
    shares = 100 * counts / np.maximum(counts.sum(axis=(1, 2), keepdims=True), 1)
    bands = [f"{low:g} to {high:g} m/s" for low, high in pairwise(SPEED_BANDS_M_S)]
    bands = ["any speed"] if wind.speeds is None else [*bands, f"over {SPEED_BANDS_M_S[-1]:g} m/s"]
    legend = list(map(Swatch, shades_of(BLUES, np.linspace(0.35, 1, len(SPEED_BANDS_M_S))), bands))
    dials = []
    for rose in shares:
        reaches = rose[1:].cumsum(axis=0)
        dials.append(dial := Dial(x=Axis("", 0, 1.05 * reaches.max() or 100, unit="%")))
        for reach, (shade, band) in reversed(list(zip(reaches, legend, strict=False))):
            dial.petals(wind.bearings, reach, shade, f"{band}, with any slower")
        if wind.speeds is not None:
            dial.title = f"calm {rose[0].sum():.0f}%"
    caption = f"Wind roses of {what}. A petal's length is how often the wind came from there."
    _add_dials(page, caption, names, dials, legend)


def _add_dials(
    page: Page,
    caption: str,
    names: Sequence[str],
    dials: Sequence[Dial],
    legend: Sequence[Swatch] = (),
) -> None:
    across = across_for(len(names), 5)
    for dial, name in zip(dials, short_names(names, 44), strict=True):
        dial.title = f"{name}\n{dial.title}".strip()
    page.chart(caption, *dials, across=across, width_px=256 * across, legend=legend)


def _chances(at: SiteOrigins, origin: Origin, shade: str) -> Dial:
    chance, low, high = 100 * np.where(at.sector_rows >= _LEAST_SECTOR_ROWS, origin.chances, 0)
    rim, bearings = min(100, 1.3 * chance.max()) or 100, at.wind.bearings
    dial = Dial(x=Axis("", 0, rim, unit="%"))
    dial.petals(bearings, chance, shade, "chance")
    dial.segments(np.minimum(low, rim), np.minimum(high, rim), bearings, bearings, width=0.8)
    if 100 * origin.overall <= rim:
        ring = [(100 * origin.overall, bearing) for bearing in np.linspace(0, 360, 49)]
        dial.paths([ring], INK, width=1.2, dash="dashed")
    return dial

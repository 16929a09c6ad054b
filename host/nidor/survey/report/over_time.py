"""When each air type comes: day by day, by the clock, and through one day."""

import calendar
from dataclasses import replace

import numpy as np

from nidor.core.errors import Option
from nidor.pages import axes
from nidor.pages.axes import Axis, percent
from nidor.pages.colours import DUSK, INK, NO_DATA, Swatch, colour, shades_of
from nidor.pages.labels import short_names
from nidor.pages.page import Page
from nidor.pages.panel import Panel, Scale, share
from nidor.som import hexagons
from nidor.survey.coverage import Coverage
from nidor.survey.cycles import phases_of
from nidor.survey.observations import DAY_S, HOUR_S, Site, duration_text
from nidor.survey.plots.series import add_cycles
from nidor.survey.plots.time_axis import draw_shares, on_axis, time_axis
from nidor.survey.report import drawing
from nidor.survey.result import Survey

_YEAR_S = 366 * DAY_S
_MONTH_STARTS = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30])
_YEAR = Axis("", 0, 366, ticks=dict(zip(_MONTH_STARTS, calendar.month_abbr[1:], strict=True)))
_MOST_YEARS = 12
_MOST_CYCLES = 12
_PATH_POINTS = 48


def add_over_time(page: Page, survey: Survey, moment_s: float | None) -> None:
    page.section("Air types over time")
    page.text(
        f"Each thin bar is {duration_text(survey.coverage[0].period_s)}, split by how long each "
        "type lasted. Light grey is time with no data." + drawing.full_bar(survey.coverage)[1]
    )
    _shares(page, survey, survey.coverage[0])
    if len(survey.coverage) > 1:
        with page.details("The other sites"):
            for coverage in survey.coverage[1 : drawing.MOST_SITES]:
                _shares(page, survey, coverage)
        _by_site(page, survey)
    _rhythms(page, survey)
    if moment_s is not None:
        _trajectory(page, survey, _row_to_show(survey, moment_s))
    elif survey.observations.dated:
        page.text(f"{Option('at')} with a time draws that day's path across the map.")


def add_channel_cycles(page: Page, survey: Survey) -> None:
    if not survey.cycles.empty:
        page.section("Daily and weekly cycles")
        page.text("Traffic follows the clock and the week; heating and sunlight, the season.")
        names = survey.air_map.variables[:_MOST_CYCLES]
        add_cycles(page, survey.observations, survey.cycles, names, "Each variable's mean")
        if len(survey.air_map.variables) > len(names):
            page.text(f"The first {len(names)} variables are drawn, and cycles.csv has them all.")


def _shares(page: Page, survey: Survey, coverage: Coverage) -> None:
    observations, air_map = survey.observations, survey.air_map
    legend = [*drawing.type_legend(air_map, described=True), Swatch(drawing.FAILED, "left out")]
    full, scaled = drawing.full_bar(survey.coverage)
    shares = coverage.shares / full
    years = coverage.starts_s.astype("datetime64[s]").astype("datetime64[Y]")
    by_year = (
        observations.dated
        and observations.span_s > 1.2 * _YEAR_S
        and len(observations.campaigns_s) == 1
    )
    shown = np.unique(years[coverage.covered > 0])[-_MOST_YEARS:] if by_year else years[:0]
    caption = f"The share of each air type at {coverage.site.name}."
    stack = []
    for year in shown:
        starts_s = coverage.starts_s[years == year] - year.astype("datetime64[s]").astype(float)
        edges = np.append(starts_s, starts_s[-1] + coverage.period_s) / DAY_S
        stack.append(Panel(str(year), _YEAR, replace(percent(), shown=False), height_px=48))
        draw_shares(stack[-1], edges, shares[years == year], legend)
    if not stack:
        y = percent("share of a full bar" if scaled else "share of the time")
        stack.append(Panel("", time_axis(observations), y, height_px=200))
        draw_shares(stack[-1], on_axis(observations, coverage.edges_s), shares, legend)
    page.stack(caption, *stack, legend=[*legend, Swatch(NO_DATA, "no data")])


def _by_site(page: Page, survey: Survey) -> None:
    rows = []
    for coverage in survey.coverage[: 4 * drawing.MOST_SITES]:
        counts = coverage.counts[:, :-1].sum(axis=0)
        rows.append([coverage.site.name, *(f"{n / max(counts.sum(), 1):.1%}" for n in counts)])
    page.table(
        ["Site", *survey.air_map.names], rows, "Each type's share of each site's sound rows."
    )


def _rhythms(page: Page, survey: Survey) -> None:
    observations, air_map = survey.observations, survey.air_map
    if not (phases := phases_of(observations, survey.sample)):
        return
    labels = {
        "hour": [str(hour) if hour % 6 == 0 else "" for hour in range(24)],
        "weekday": [name[:2] for name in calendar.day_abbr],
        "month": [name[0] for name in calendar.month_abbr[1:]],
    }
    zone = f" ({observations.zone_name})" if observations.zone_name else ""
    count, legend, panels = len(air_map.names), drawing.type_legend(air_map), []
    pooled = ", at all sites together" * (len(observations.sites) > 1)
    caption = f"Each type's share of the rows by {', '.join(phases)}{pooled}."
    for name, phase in phases.items():
        bins, ticks = phase * count + survey.types[survey.sample], labels[name]
        counts = np.bincount(bins, minlength=len(ticks) * count).reshape(-1, count)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        x = axes.columns(ticks, f"hour of the day{zone}" if name == "hour" else name)
        panels.append(Panel("", x, percent("share of the rows"), height_px=160))
        draw_shares(panels[-1], np.arange(len(ticks) + 1) - 0.5, shares, legend)
    share(panels, "y", labelled=0)
    page.chart(caption, *panels, width_px=480 * len(panels), legend=legend)


def _row_to_show(survey: Survey, moment_s: float) -> int:
    """The row nearest to the moment asked for."""
    observations, rows, nearest = survey.observations, survey.observations.present, []
    for site in observations.sites:
        own = site.rows.start + np.flatnonzero(rows[site.rows])
        after = np.searchsorted(observations.seconds[own], moment_s)
        nearest += own[max(after - 1, 0) : after + 1].tolist()
    return min(nearest, key=lambda row: abs(observations.seconds[row] - moment_s))


def _day_around(survey: Survey, site: Site, row: int) -> np.ndarray:
    observations = survey.observations
    length_s = DAY_S * np.ceil(8 * observations.steps_s[site.name] / DAY_S)
    start_s = observations.seconds[row] // length_s * length_s
    rows = np.r_[observations.rows_between(site, start_s, start_s + length_s - 1e-3)]
    return rows[observations.present[rows]]


def _trajectory(page: Page, survey: Survey, row: int) -> None:
    observations, air_map = survey.observations, survey.air_map
    site = observations.sites[int(observations.site_of(row))]
    rows = _day_around(survey, site, row)
    rows = rows[:: 1 + (len(rows) - 1) // _PATH_POINTS]
    seconds = observations.seconds[rows]
    hours = (observations.wall_s(seconds) - seconds[0] // DAY_S * DAY_S) / HOUR_S
    points = hexagons.cell_points(air_map.som.grid_)[survey.cells[rows]]
    page.subsection("One day on the map")
    caption = (
        f"Left: the air at {site.name} moves across the map from {observations.stamp(seconds[0])} "
        f"to {observations.stamp(seconds[-1])}, in dots coloured by the hour. Right: the single "
        f"row at {observations.stamp(observations.seconds[row])} (the star) beside its cell."
    )
    map_px = min(630, 420 / hexagons.map_aspect(air_map.som.grid_))
    path = replace(drawing.type_map(air_map, strength=0.45), weight=map_px / 230)
    path.paths([np.column_stack([points.real, points.imag])], INK)
    shades, stamps = shades_of(DUSK, hours, hours[0], hours[-1]), map(observations.stamp, seconds)
    path.dots(points.real, points.imag, shades, list(stamps), size=8, edge="white")
    path.scale = Scale(DUSK, [f"{hour:.0f} h" for hour in np.linspace(hours[0], hours[-1], 5)])
    star = hexagons.cell_points(air_map.som.grid_)[survey.cells[row]]
    path.dots(star.real, star.imag, "white", None, size=20, symbol="star", edge=INK)
    page.chart(caption, path, _row_beside_cell(survey, row), width_px=map_px + 330)


def _row_beside_cell(survey: Survey, row: int) -> Panel:
    air_map, cell = survey.air_map, survey.cells[row]
    names = air_map.variables[:12]
    places, shown = np.arange(len(names)), slice(len(names))
    x, y = Axis("s.d. from the mean"), axes.rows(short_names(names, 20))
    panel = Panel("The row (dots) and its cell (bars)", x, y, height_px=max(200, 20 * len(names)))
    panel.bars(places, air_map.som.prototypes_[cell, shown], colour(air_map.cell_types[cell]))
    panel.upright_rule(0)
    panel.dots(air_map.scores(survey.observations.values[[row]])[0, shown], places, INK, "the row")
    return panel

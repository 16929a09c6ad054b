"""When each air type comes: day by day, by the clock, and through one day."""

import calendar

import numpy as np
from matplotlib.axes import Axes

from nidor.core.errors import Option
from nidor.pages import charts
from nidor.pages.colours import INK, NO_DATA, Swatch, colour
from nidor.pages.labels import short_names
from nidor.pages.page import Page
from nidor.som import hexagons
from nidor.survey.coverage import Coverage
from nidor.survey.cycles import phases_of
from nidor.survey.observations import DAY_S, HOUR_S, Site, duration_text
from nidor.survey.plots.series import add_cycles
from nidor.survey.plots.time_axis import draw_periods, label_time
from nidor.survey.report import drawing
from nidor.survey.result import Survey

_YEAR_S = 366 * DAY_S
_MONTH_STARTS = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30])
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
    image = charts.share_image(coverage.shares / full, [swatch.colour for swatch in legend])
    years = coverage.starts_s.astype("datetime64[s]").astype("datetime64[Y]")
    by_year = (
        observations.dated
        and observations.span_s > 1.2 * _YEAR_S
        and len(observations.campaigns_s) == 1
    )
    shown = np.unique(years[coverage.covered > 0])[-_MOST_YEARS:] if by_year else years[:0]
    caption = f"The share of each air type at {coverage.site.name}."
    height_in = max(1.8, 0.55 * len(shown)) + 0.6
    with page.plot(caption, 9, height_in, [*legend, Swatch(NO_DATA, "no data")]) as axes:
        if len(shown):
            _draw_years(axes, coverage, image, years, shown)
        else:
            draw_periods(axes, observations, image, coverage.start_s, coverage.period_s)
            label_time(axes, observations)
            axes.set_ylabel("% of a full bar" if scaled else "% of the time")


def _draw_years(
    axes: Axes, coverage: Coverage, image: np.ndarray, years: np.ndarray, shown: np.ndarray
) -> None:
    for row, year in enumerate(shown):
        starts_s = coverage.starts_s[years == year] - year.astype("datetime64[s]").astype(float)
        left, right = starts_s[0] / DAY_S, (starts_s[-1] + coverage.period_s) / DAY_S
        charts.draw_shares(axes, image[:, years == year], left, right, -112 * row)
    axes.set(xlim=(0, 366), ylim=(112 - 112 * len(shown), 100), frame_on=False)
    axes.set_yticks(50 - 112 * np.arange(len(shown)), list(map(str, shown)))
    axes.set_xticks(_MONTH_STARTS, calendar.month_abbr[1:], ha="left")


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
    count, colours = len(air_map.names), drawing.type_colours(air_map)
    pooled = ", at all sites together" * (len(observations.sites) > 1)
    caption = f"Each type's share of the rows by {', '.join(phases)}{pooled}."
    legend, width_in = drawing.type_legend(air_map), min(9, 4.5 * len(phases))
    with page.panels(
        caption, len(phases), 3, 2.1, width_in=width_in, legend=legend, sharey=True
    ) as grid:
        for axes, (name, phase) in zip(grid, phases.items(), strict=True):
            bins, ticks = phase * count + survey.types[survey.sample], labels[name]
            counts = np.bincount(bins, minlength=len(ticks) * count).reshape(-1, count)
            shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            charts.draw_shares(axes, charts.share_image(shares, colours), -0.5, len(ticks) - 0.5)
            axes.set_xticks([i for i, tick in enumerate(ticks) if tick], list(filter(None, ticks)))
            axes.set_xlabel(f"hour of the day{zone}" if name == "hour" else name)
        grid[0].set_ylabel("% of rows")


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
    path = np.column_stack([points.real, points.imag])
    page.subsection("One day on the map")
    caption = (
        f"Left: the air at {site.name} moves across the map from {observations.stamp(seconds[0])} "
        f"to {observations.stamp(seconds[-1])}. Right: the single row at "
        f"{observations.stamp(observations.seconds[row])} (the star) beside its cell."
    )
    height_in = max(2.8, 1 + 5.4 * hexagons.map_aspect(air_map.som.grid_))
    with page.figure(caption, height_in=min(height_in, 5)) as figure:
        axes, profile = figure.subplots(1, 2, width_ratios=[2.3, 1])
        drawing.draw_types(axes, air_map, 0.45)
        axes.plot(*path.T, color=INK, linewidth=0.7)
        dots = axes.scatter(
            *path.T, c=hours, s=24, cmap="magma", edgecolors="white", linewidths=0.5, zorder=3
        )
        star = hexagons.cell_points(air_map.som.grid_)[survey.cells[row]]
        axes.plot(star.real, star.imag, "*", color="white", mec=INK, markersize=14, zorder=4)
        label = "hour of the day" if observations.dated else "hours into that day"
        figure.colorbar(dots, location="bottom", shrink=0.6, aspect=30, pad=0.02, label=label)
        _draw_row(profile, survey, row)


def _draw_row(axes: Axes, survey: Survey, row: int) -> None:
    air_map, cell = survey.air_map, survey.cells[row]
    names = air_map.variables[:12]
    places, shown = np.arange(len(names)), slice(len(names))
    shade = colour(air_map.cell_types[cell])
    scores = air_map.scores(survey.observations.values[[row]])[0]
    axes.barh(places, air_map.som.prototypes_[cell, shown], color=shade, label="its cell")
    axes.plot(scores[shown], places, "o", c=INK, ms=4, label="the row")
    axes.axvline(0, color=INK, linewidth=0.6)
    axes.set_yticks(places, short_names(names, 20))
    axes.locator_params(axis="x", nbins=4)
    axes.set(xlabel="s.d. from the mean", ylim=(len(names) - 0.4, -0.6))
    axes.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, columnspacing=0.8, handlelength=1
    )

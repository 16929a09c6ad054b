"""The report's first section: when there is data, and whether it can be trusted."""

import numpy as np
from matplotlib.axes import Axes

from nidor.core.wording import counted
from nidor.pages import charts
from nidor.pages.colours import INK, NO_DATA, Swatch, colour
from nidor.pages.labels import short_names, titles
from nidor.pages.page import Page
from nidor.survey import health
from nidor.survey.coverage import covered_share
from nidor.survey.failures import Failure
from nidor.survey.observations import Observations, Site, duration_text
from nidor.survey.plots.time_axis import draw_periods, envelope, label_time, on_axis
from nidor.survey.report import drawing
from nidor.survey.report.drawing import ALARM
from nidor.survey.result import Survey, crowded_cells

_MOST_SHOWN = 4
_MOST_CURVES = 10
_RECORDED, _DOUBT = colour(5), "#f0a000"


def add_warnings(page: Page, survey: Survey) -> None:
    """For the top of the page, before any finding that they may undermine."""
    for text in health.warnings(survey):
        page.notice(text, "note" if text.startswith("Doubtful") else "warning")
    page.notice(health.scope(survey), "good" if health.is_all_clear(survey) else "note")


def add_health(page: Page, survey: Survey) -> None:
    page.section("Coverage and failures")
    _coverage(page, survey)
    _capture(page, survey)
    troubled = {failure.site for failure in survey.failures or survey.doubtful}
    sites = sorted(survey.observations.sites, key=lambda site: site not in troubled)
    _readings(page, survey, sites[0])
    for failure in [failure for failure in survey.left_out if failure.whole][:_MOST_SHOWN]:
        _projection(page, survey, failure)
    if survey.doubtful:
        with page.details(f"{counted(len(survey.doubtful), 'doubtful period')}, with values kept"):
            page.bullets(health.describe(survey.observations, d) for d in survey.doubtful[:50])
    if sites[1:]:
        with page.details("The readings at the other sites"):
            for site in sites[1 : 2 * _MOST_SHOWN]:
                _readings(page, survey, site)
    if survey.notes:
        page.subsection("How the data was read")
        page.bullets(survey.notes)


def _coverage(page: Page, survey: Survey) -> None:
    observations, shown = survey.observations, survey.coverage[: 4 * drawing.MOST_SITES]
    colours = [_RECORDED, ALARM]
    full, scale = drawing.full_bar(survey.coverage)
    caption = f"The share of the time with readings. Gaps are never filled in.{scale}"
    legend = list(map(Swatch, [*colours, NO_DATA], ["readings", "left out", "no data"]))
    with page.plot(caption, 9, 0.8 + 0.35 * len(shown), legend) as axes:
        axes.set_facecolor(NO_DATA)
        for row, coverage in enumerate(shown):
            shares = np.column_stack([coverage.shares[:, :-1].sum(axis=1), coverage.shares[:, -1]])
            image = charts.share_image(shares / full, colours)
            draw_periods(axes, observations, image, coverage.start_s, coverage.period_s, -120 * row)
        limits_s = [(c.start_s, c.starts_s[-1] + c.period_s) for c in shown]
        axes.set_xlim(*on_axis(observations, [np.min(limits_s), np.max(limits_s)]))
        axes.set_ylim(120 - 120 * len(shown), 100)
        axes.set_yticks(50 - 120 * np.arange(len(shown)), short_names(c.site.name for c in shown))
        label_time(axes, observations)
    rows = []
    for coverage in shown:
        site, lengths_s = coverage.site, np.diff(coverage.gaps_s).ravel()
        first_s, last_s = observations.seconds[site.rows][[0, -1]]
        rows.append(
            {
                "Site": site.name,
                "From": observations.stamp(first_s),
                "To": observations.stamp(last_s),
                "Rows": site.rows.stop - site.rows.start,
                "Step": duration_text(observations.steps_s[site.name]),
                "Any reading": f"{covered_share(observations, coverage):.0%}",
                "Gaps": len(lengths_s),
                "Longest gap": duration_text(lengths_s.max()) if len(lengths_s) else "",
            }
        )
    page.records(rows)


def _capture(page: Page, survey: Survey) -> None:
    capture = survey.capture
    worst = capture.groupby("sensor", sort=False)["sound"].min().nsmallest(drawing.MOST_VARIABLES)
    sites = [site.name for site in survey.observations.sites[: drawing.MOST_SITES]]
    shown = capture[capture["sensor"].isin(worst.index) & capture["site"].isin(sites)]

    def share(read: float, sound: float) -> str:
        return f"{read:.0%}" + (f" ({sound:.0%} sound)" if sound < read else "")

    rows = [
        [sensor, *map(share, shares["capture"], shares["sound"])]
        for sensor, shares in shown.groupby("sensor", sort=False)
    ]
    caption = "Capture: the share of the time for which each channel has readings."
    page.table(["Channel", *(sites if sites[1:] else ["Capture"])], rows, caption)


def _readings(page: Page, survey: Survey, site: Site) -> None:
    observations = survey.observations
    failures = [failure for failure in survey.failures + survey.doubtful if failure.site == site]
    failed = [index for failure in failures if not failure.whole for index in failure.sensors]
    shown = list(dict.fromkeys([*failed, *range(len(observations.variables))]))[:_MOST_CURVES]
    caption = f"The readings at {site.name}: their mean as a line and their range as a band."
    if failures:
        caption += " A failure is shaded red, and a doubt amber."
    with page.panels(caption, len(shown), 1, 0.52, margin_in=0.6, sharex=True) as stack:
        for axes, index in zip(stack, shown, strict=True):
            _draw_curve(axes, observations, site, index)
            for failure in failures:
                if failure.whole or index in failure.sensors:
                    ends = on_axis(observations, [failure.start_s, failure.end_s])
                    shade = _DOUBT if failure.doubtful else ALARM
                    axes.axvspan(*ends, color=shade, alpha=0.18, linewidth=0)
        label_time(stack[-1], observations)
        stack[0].figure.align_ylabels()


def _draw_curve(axes: Axes, observations: Observations, site: Site, index: int) -> None:
    seconds, values = observations.seconds[site.rows], observations.values[site.rows, index]
    when, least, mean, most = envelope(observations, site, seconds, values)
    axes.fill_between(when, least, most, color=colour(0), alpha=0.5, linewidth=0)
    beside_gap = np.flatnonzero(np.isnan(np.roll(mean, 1)) & np.isnan(np.roll(mean, -1)))
    axes.plot(when, mean, ".-", color=INK, linewidth=0.6, markersize=1.5, markevery=beside_gap)
    if np.isfinite(mean).any():  # One wild reading must not flatten the curve.
        low, high = np.nanquantile(least, 0.01), np.nanquantile(most, 0.99)
        if high > low:
            axes.set_ylim(low - 0.1 * (high - low), high + 0.1 * (high - low))
    axes.set_ylabel(titles(observations.variables, 18)[index], rotation=0, ha="right", va="center")
    axes.locator_params(axis="y", nbins=2)
    axes.tick_params(axis="y", labelsize=7)
    axes.dataLim.intervalx = on_axis(observations, seconds[[0, -1]])
    axes.margins(x=0.005)


def _projection(page: Page, survey: Survey, failure: Failure) -> None:
    observations, air_map = survey.observations, survey.air_map
    failed = survey.hits_of(failure.rows(observations))
    if not failed.any():
        return
    caption = (
        f"The period from {observations.stamp(failure.start_s)}, placed on the map that was made "
        'without it (see "The map" below). The more rows land on a cell, the larger its dark mark. '
        f"Nine in ten of its rows land on {counted(crowded_cells(failed), 'cell')}, where the "
        f"sound rows need {crowded_cells(survey.hits):,}."
    )
    with drawing.map_panels(page, caption, air_map, ["Sound rows", "Rows left out"], 2) as panels:
        for axes, hits in zip(panels, (survey.hits, failed), strict=True):
            drawing.draw_hits(axes, air_map, hits)

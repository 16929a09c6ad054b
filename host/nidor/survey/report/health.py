"""The report's first section: when there is data, and whether it can be trusted."""

from dataclasses import replace

import numpy as np

from nidor.core.wording import counted
from nidor.pages.axes import Axis, percent
from nidor.pages.colours import INK, NO_DATA, Swatch, colour
from nidor.pages.labels import short_names
from nidor.pages.page import Page
from nidor.pages.panel import Panel
from nidor.survey import health
from nidor.survey.coverage import covered_share
from nidor.survey.failures import Failure
from nidor.survey.observations import Observations, Site, duration_text
from nidor.survey.plots.time_axis import draw_shares, envelope, on_axis, time_axis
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
    full, scale = drawing.full_bar(survey.coverage)
    caption = f"The share of the time with readings. Gaps are never filled in.{scale}"
    legend = [Swatch(_RECORDED, "readings"), Swatch(ALARM, "left out")]
    stack, x, y = [], time_axis(observations), replace(percent(), shown=False)
    for coverage, name in zip(shown, short_names(c.site.name for c in shown), strict=True):
        stack.append(panel := Panel(name, x, y, height_px=24 + 40 // len(shown)))
        panel.blocks(-np.inf, np.inf, 0, 100, NO_DATA)
        shares = np.column_stack([coverage.shares[:, :-1].sum(axis=1), coverage.shares[:, -1]])
        draw_shares(panel, on_axis(observations, coverage.edges_s), shares / full, legend)
    page.stack(caption, *stack, legend=[*legend, Swatch(NO_DATA, "no data")])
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
    stack, names = [], short_names(observations.variables, 36)
    for index in shown:
        stack.append(panel := _curve(observations, site, index, names[index]))
        for failure in failures:
            if failure.whole or index in failure.sensors:
                start, end = on_axis(observations, [failure.start_s, failure.end_s])
                shade = _DOUBT if failure.doubtful else ALARM
                panel.blocks(start, end, -np.inf, np.inf, shade, opacity=0.18)
    page.stack(caption, *stack)


def _curve(observations: Observations, site: Site, index: int, name: str) -> Panel:
    seconds, values = observations.seconds[site.rows], observations.values[site.rows, index]
    when, least, mean, most = envelope(observations, site, seconds, values)
    panel = Panel(name, time_axis(observations), height_px=46)
    panel.band(when, least, most, colour(0), 0.5)
    panel.line(when, mean, INK, name, width=0.9)
    if np.isfinite(mean).any():  # One wild reading must not flatten the curve.
        low, high = np.nanquantile(least, 0.01), np.nanquantile(most, 0.99)
        if high > low:
            panel.y = Axis("", low - 0.1 * (high - low), high + 0.1 * (high - low))
    return panel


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
    hits = {"Sound rows": survey.hits, "Rows left out": failed}
    drawing.add_maps(page, caption, [drawing.hit_map(air_map, *each) for each in hits.items()], 2)

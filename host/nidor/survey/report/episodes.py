"""Episodes: when the air was like nothing on the map."""

import numpy as np
from matplotlib.axes import Axes

from nidor.core.wording import counted
from nidor.pages.colours import colour
from nidor.pages.labels import short
from nidor.pages.page import Page, number
from nidor.survey.observations import Site, duration_text
from nidor.survey.plots.time_axis import envelope, label_time, on_axis
from nidor.survey.report import drawing
from nidor.survey.result import Survey

_MOST_LISTED = 10


def add_episodes(page: Page, survey: Survey) -> None:
    observations, episodes = survey.observations, survey.episodes
    fence = survey.air_map.outlier_distance
    page.section("Unusual episodes")
    far = f"more than {number(fence)} standard deviations"
    if survey.novel is not None and len(survey.novel):
        page.text(
            f"The unit itself found {counted(int(survey.novel['records'].sum()), 'record')} unlike "
            f"anything it knew, in {counted(len(survey.novel), 'episode')}. The strangest are "
            "listed under What was smelled."
        )
    if episodes.empty:
        page.text(f"The map found none: no row lay {far} from its closest cell.")
        return
    page.text(
        "A row far from even its closest cell is air that the map has no pattern for: a spill, "
        f"fireworks, desert dust, or a glitch. {counted(int(episodes['rows'].sum()), 'row')} lay "
        f"{far} away, in {counted(len(episodes), 'episode')}."
    )
    _errors(page, survey)
    names = dict(zip(survey.air_map.variables, survey.air_map.labels, strict=True))
    rows = [
        {
            "": rank,
            "Site": e.site,
            "Start": observations.stamp(e.start_s),
            "Length": duration_text(e.end_s - e.start_s + observations.steps_s[e.site]),
            "Distance": e.peak_error,
            "Closest type": e.air_type,
            "Oddest variable": names[e.variable],
            "Read": e.reading,
            "Its cell has": e.expected,
        }
        for rank, e in enumerate(episodes.head(_MOST_LISTED).itertuples(), 1)
    ]
    page.records(rows, "The largest episodes, by distance and length, each at its peak.")


def _errors(page: Page, survey: Survey) -> None:
    observations, sites = survey.observations, survey.observations.sites[: drawing.MOST_SITES]
    fence = survey.air_map.outlier_distance
    caption = (
        "The greatest distance from the map at each time (the quantization error). Above the "
        "dashed line is an episode, and the numbers are those of the table."
    )
    with page.panels(caption, len(sites), 1, 1, margin_in=0.9, sharex=True, sharey=True) as stack:
        for axes, site in zip(stack, sites, strict=True):
            distances = np.where(survey.sound[site.rows], survey.distances[site.rows], np.nan)
            when, *_, worst = envelope(
                observations, site, observations.seconds[site.rows], distances
            )
            shades = np.where(worst > fence, drawing.ALARM, colour(5))
            axes.vlines(when, 0, worst, list(shades), linewidth=0.9, rasterized=True)
            axes.axhline(fence, color=drawing.ALARM, linestyle="--", linewidth=0.7)
            axes.set_title(short(site.name, 80) * (len(sites) > 1), loc="left", size=9)
            axes.set_ylabel("s.d.")
            _number_peaks(axes, survey, site)
            axes.margins(x=0.01, y=0.2)
        stack[0].set_ylim(bottom=0)
        label_time(stack[-1], observations)


def _number_peaks(axes: Axes, survey: Survey, site: Site) -> None:
    observations, taken = survey.observations, [np.inf]
    room = np.ptp(on_axis(observations, observations.campaigns_s)) / 60
    for rank, episode in enumerate(survey.episodes.head(_MOST_LISTED).itertuples(), 1):
        when = on_axis(observations, observations.seconds[episode.peak_row])
        if episode.site == site.name and np.abs(when - taken).min() > room:
            taken.append(when)
            axes.text(when, episode.peak_error, str(rank), ha="center", va="bottom", size=8)

"""Episodes: when the air was like nothing on the map."""

import numpy as np

from nidor.core.wording import counted
from nidor.pages.axes import Axis
from nidor.pages.colours import colour
from nidor.pages.labels import short
from nidor.pages.page import Page, number
from nidor.pages.panel import Panel, share
from nidor.survey.observations import Site, duration_text
from nidor.survey.plots.time_axis import envelope, on_axis, time_axis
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
    stack, x = [], time_axis(observations)
    for site in sites:
        distances = np.where(survey.sound[site.rows], survey.distances[site.rows], np.nan)
        when, *_, worst = envelope(observations, site, observations.seconds[site.rows], distances)
        title, y = short(site.name, 40) * (len(sites) > 1), Axis("s.d.", 0)
        stack.append(panel := Panel(title, x, y, height_px=90 + 60 // len(sites)))
        shades = np.where(worst > fence, drawing.ALARM, colour(5))
        panel.segments(when, when, 0, worst, shades, "s.d.", worst, width=1.3)
        panel.level_rule(fence, drawing.ALARM, dash="dashed")
        _number_peaks(panel, survey, site)
    share(stack, "y")
    page.stack(caption, *stack)


def _number_peaks(panel: Panel, survey: Survey, site: Site) -> None:
    observations, taken_s = survey.observations, [np.inf]
    room_s = np.diff(observations.campaigns_s).sum() / 60
    for rank, episode in enumerate(survey.episodes.head(_MOST_LISTED).itertuples(), 1):
        at_s = observations.seconds[episode.peak_row]
        if episode.site == site.name and np.abs(at_s - taken_s).min() > room_s:
            taken_s.append(at_s)
            panel.text(on_axis(observations, at_s), episode.peak_error, str(rank), offset=[0, -6])

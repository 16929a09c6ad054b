"""What came with each air type: other measurements, the wind, and where a vehicle was."""

import numpy as np

from nidor.pages.page import Page
from nidor.pages.panel import geographic
from nidor.survey.plots import wind
from nidor.survey.report import drawing
from nidor.survey.report.air_types import BOXES, add_tests, boxes_by_variable
from nidor.survey.result import Survey

_MOST_POLAR_PLOTS = 10


def add_context(page: Page, survey: Survey) -> None:
    if survey.ancillary:
        page.section("Other measurements")
        page.text(
            "These played no part in the map, so they are independent clues to what each type is."
        )
        columns = dict(list(survey.ancillary.items())[: drawing.MOST_VARIABLES])
        caption = f"Other measurements at the times of each air type. {BOXES}"
        boxes_by_variable(page, survey, columns, survey.types[survey.sample], caption)
        add_tests(page, survey.ancillary_tests[0], "rows")
    if survey.origins:
        page.section("Where it comes from")
        _origins(page, survey)
    if survey.route:
        page.section("Route")
        _route(page, survey)


def _origins(page: Page, survey: Survey) -> None:
    air_map, first = survey.air_map, survey.origins[0]
    shades = [*drawing.type_colours(air_map), *[drawing.FACTOR] * len(survey.factor_amounts)]
    wind.add_origins(page, survey.origins, shades)
    where = f" at {first.site.name}" * (len(survey.observations.sites) > 1)
    with page.details(f"The wind in each air type, and each variable by wind{where}"):
        wind.add_roses(
            page, first.wind, survey.types[first.wind.rows], air_map.names, "each air type"
        )
        names = air_map.variables[:_MOST_POLAR_PLOTS]
        columns = list(survey.sample_values[first.picks, : len(names)].T)
        wind.add_polar_plots(page, first.wind, names, columns, "each variable's mean")


def _route(page: Page, survey: Survey) -> None:
    air_map, colours = survey.air_map, drawing.type_colours(survey.air_map)
    # The rarest types go on top, or repeated trips would bury them.
    legs = sorted(survey.route, key=lambda leg: -survey.type_rows[leg.air_type])
    shades, lines = [colours[leg.air_type] for leg in legs], [leg.points for leg in legs]
    longitude, latitude = np.transpose([line[0] for line in lines])
    caption = "Where each air type was met. A map viewer shows route.geojson over the streets."
    panel, names = geographic(*np.vstack(lines).T), [air_map.names[leg.air_type] for leg in legs]
    panel.paths(lines, shades, names, width=2.4)
    panel.dots(longitude, latitude, shades, names, size=5)
    page.chart(caption, panel, legend=drawing.type_legend(air_map, described=True))

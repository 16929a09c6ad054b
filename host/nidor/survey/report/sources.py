"""The factors that PMF finds in the map, and where on the map each is strong."""

import numpy as np

from nidor.pages.colours import PURPLES, shades_of
from nidor.pages.layout import across_for
from nidor.pages.page import Page, number
from nidor.pages.panel import Scale
from nidor.som import hexagons
from nidor.survey.plots.series import add_cycles, add_series
from nidor.survey.pmf.analysis import Apportionment
from nidor.survey.pmf.figures import add_profiles
from nidor.survey.report import drawing
from nidor.survey.result import Survey


def add_sources(page: Page, survey: Survey, factors: Apportionment) -> None:
    air_map, names = survey.air_map, factors.factor_names
    strengths = survey.cell_contributions
    by_type = np.array([np.nanmean(cells, axis=0) for cells in air_map.by_type(strengths)])
    page.section("Sources")
    page.text(
        "Air is usually a blend. Positive matrix factorization (PMF) explains every cell of the "
        f"map as a sum of {len(names)} factors, each with a fixed recipe. A factor is a candidate "
        "source, to be named from what it carries."
    )
    page.notice(" ".join(factors.warnings))
    page.records(
        [
            {
                "Factor": name,
                "Variables that owe most to it": factors.main_species(k),
                "Strongest in": air_map.names[by_type[:, k].argmax()],
                "Found again": factors.bootstrap and f"{factors.bootstrap.mapped_pct[k]:.0f}%",
            }
            for k, name in enumerate(names)
        ],
        '"Found again" is the share of bootstrap refits that gave the same factor; 80% is stable.',
    )
    caption = "Each factor on the map: dark where it is strong. The lines part the air types."
    grid, maps = air_map.som.grid_, []
    for name, strength in zip(names, strengths.T, strict=True):
        maps.append(panel := hexagons.map_panel(grid, name))
        top = np.nanquantile(strength, 0.98)
        hexagons.draw_cells(panel, grid, shades_of(PURPLES, strength, 0, top), "", strength)
        drawing.draw_borders(panel, air_map)
        panel.scale = Scale(PURPLES, ["0", number(top / 2), f"{number(top)}+"])
    drawing.add_maps(page, caption, maps, across_for(len(names), 4))
    caption = "Each factor's share of each variable. A line holds 90% of the bootstrap refits."
    add_profiles(page, factors, caption, [drawing.FACTOR] * len(names), amounts=False)
    observations = survey.observations
    caption = "Each factor over time. A row has its cell's amount, and the mean cell has 1."
    add_series(page, observations, survey.sample, survey.factor_amounts, caption)
    add_cycles(page, observations, survey.cycles, names, "Each factor's mean")

"""The map itself: how to read it, each variable on it, and how well it fits."""

import numpy as np

from nidor.pages.colours import ORANGES, SEA
from nidor.pages.layout import across_for
from nidor.pages.page import Page, number
from nidor.som.sizing import FittedMap
from nidor.survey.report import drawing
from nidor.survey.result import Survey


def add_map(page: Page, survey: Survey) -> None:
    som = survey.air_map.som
    page.section("The map")
    made = "are summed up by" if survey.fitting else "are placed on a saved map of"
    page.text(
        f"The {survey.type_rows.sum():,} sound rows {made} {som.grid_.cells:,} typical readings, "
        "drawn as hexagonal cells. The cells are arranged so that neighbours are alike (a "
        "self-organizing map), and each row belongs to the cell that it most resembles. It is a "
        "map of kinds of air, not of places, and its axes have no meaning. Every picture of "
        "hexagons on this page is the same map, coloured in another way."
    )
    _planes(page, survey)
    _fit(page, survey)


def _planes(page: Page, survey: Survey) -> None:
    air_map = survey.air_map
    names = air_map.variables[: drawing.MOST_VARIABLES]
    caption = (
        "Each variable on the map (component planes). Colours go by rank, so the middle of a scale "
        "is the median cell. Variables with the same pattern rise and fall together."
    )
    across = across_for(len(names), 3 if len(names) < 10 else 4)
    labels = drawing.variable_titles(survey.observations, names, max(across, 3))
    planes = [
        drawing.plane(air_map, label, values, SEA, 5 if across < 4 else 3)
        for label, values in zip(labels, air_map.codebook.T, strict=False)
    ]
    drawing.add_maps(page, caption, planes, across)


def _structure(page: Page, survey: Survey) -> None:
    air_map, som, cells = survey.air_map, survey.air_map.som, survey.cells[survey.sample]
    hits = np.bincount(cells, minlength=som.grid_.cells)
    summed = np.bincount(cells, survey.distances[survey.sample], len(hits))
    errors = summed / np.where(hits, hits, np.nan)
    caption = (
        "Left: dark cells differ sharply from their neighbours, so a ridge parts two kinds of "
        "air (the U-matrix). Middle: the larger the mark, the more rows land there. Right: dark "
        "cells stand for their rows only loosely. The lines and pale colours are the air types."
    )
    ridges = drawing.plane(air_map, "Step to the neighbours (s.d.)", som.u_matrix(), ORANGES)
    crowd = drawing.hit_map(air_map, "How often it occurs (hits)", survey.hits)
    loose = drawing.plane(air_map, "Quantization error (s.d.)", errors, ORANGES)
    for panel in (ridges, loose):
        drawing.draw_borders(panel, air_map)
    drawing.add_maps(page, caption, [ridges, crowd, loose], 3)


def _fit(page: Page, survey: Survey) -> None:
    som, quality = survey.air_map.som, survey.quality
    page.text(
        f"A row lies {number(quality.quantization_error)} standard deviations from its cell on "
        f"average (the quantization error). For {quality.topographic_error:.1%} of the rows the "
        "two closest cells are not neighbours (the topographic error); under about 10%, nearness "
        "on the map can be trusted."
    )
    rows = [
        {
            "Map": "{} × {}".format(*fitted.som.shape_) + " (used)" * (fitted.som is som),
            "Cells": fitted.som.grid_.cells,
            "Variance kept": f"{fitted.explained:.1%}",
            "Quantization error": fitted.quality.quantization_error,
            "Squared": fitted.quality.squared_quantization_error,
            "Topographic error": f"{fitted.quality.topographic_error:.1%}",
            "Distribution error": fitted.quality.distribution_error,
            "Variables that differ": f"{fitted.quality.mismatched_share:.0%}",
        }
        for fitted in (survey.fitting.maps if survey.fitting else [FittedMap(som, quality)])
    ]
    with page.details("How well the map fits"):
        _structure(page, survey)
        page.records(
            rows,
            "A larger map is used only if it keeps two more points of the variance without folding "
            "more. The distribution error is the mean Kolmogorov-Smirnov distance between the "
            "cells and the rows, and a variable differs if that is significant at 5%.",
        )

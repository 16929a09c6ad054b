"""For a field log: what the unit smelled, how often, when and where."""

import numpy as np
import pandas as pd

from nidor.field.smells import when
from nidor.pages import axes
from nidor.pages.colours import FAINT, Swatch
from nidor.pages.labels import short
from nidor.pages.page import Page
from nidor.pages.panel import Panel, geographic
from nidor.survey.field_log import FieldLog
from nidor.survey.observations import duration_text
from nidor.survey.plots.time_axis import on_axis, time_axis
from nidor.survey.report.verdicts import verdict_colours

_MOST_LANES, _MOST_LISTED, _MOST_POINTS = 16, 10, 50_000


def add_smells(page: Page, log: FieldLog) -> None:
    if not log.smelled:
        return
    page.section("What was smelled")
    shades, hours = verdict_colours(log), log.running_s / 3600
    rows = [
        {
            "Smell": Swatch(shades[one.smell], one.smell),
            "Times": one.times,
            "In 10 hours": 10 * one.times / hours if hours else None,
            "Records": one.records,
            "First": one.first,
            "Last": one.last,
        }
        | ({"Most often near": one.where} if one.place else {})
        for one in log.smelled
    ]
    page.records(rows, f"Records in a row with one verdict count as one time. Zone: {log.zone}.")
    _when(page, log, shades)
    _where(page, log, shades)
    _unknown(page, log)


def _when(page: Page, log: FieldLog, shades: dict[str, str]) -> None:
    met, lanes = log.encounters.dropna(subset="start_s"), log.smelled[:_MOST_LANES]
    y = axes.rows(short(one.smell) for one in lanes)
    panel = Panel("", time_axis(log.observations), y, height_px=26 * len(lanes) + 10)
    for lane, one in enumerate(lanes):
        own = met[met["smell"] == one.smell]
        starts, ends = on_axis(log.observations, own[["start_s", "end_s"]].to_numpy(float)).T
        # The seam shows a smell that is briefer than a pixel.
        panel.blocks(starts, ends, lane - 0.3, lane + 0.3, shades[one.smell], one.smell, seam=1.4)
    page.chart("When each smell was met.", panel)


def _where(page: Page, log: FieldLog, shades: dict[str, str]) -> None:
    met = log.smells.dropna(subset=["latitude", "longitude"])
    if met.empty:
        page.text("The unit logged no position for these. A GPS on the board would add it.")
        return
    passed = log.records[["longitude", "latitude"]].dropna()
    passed = passed[:: 1 + len(passed) // _MOST_POINTS].to_numpy()
    # The rarest go on top, or repeated trips would bury them.
    met = met.iloc[np.argsort(-met["smell"].map(met["smell"].value_counts()), kind="stable")]
    legend = [Swatch(shades[name], short(name)) for name in met["smell"].unique()[:_MOST_LANES]]
    caption = "Where each smell was met. A map viewer shows smells.geojson over the streets."
    places = met[["longitude", "latitude"]].to_numpy(float)
    panel, colours = geographic(*np.vstack([passed, places]).T), met["smell"].map(shades).tolist()
    panel.dots(passed[:, 0], passed[:, 1], FAINT, None, size=4)
    panel.dots(places[:, 0], places[:, 1], colours, met["smell"].tolist(), size=11, edge="white")
    page.chart(caption, panel, legend=legend)


def _unknown(page: Page, log: FieldLog) -> None:
    rows = [
        {
            "Start": when(met, log.zone),
            "Length": duration_text(met["duration_s"]) if met["duration_s"] else None,
            "Records": met["records"],
            "Novelty": met["novelty"],
            "Nearest class": met["nearest"] if pd.notna(met["nearest"]) else None,
            "First record": met["first_record"],
        }
        | ({"Place": _place(met)} if pd.notna(met["latitude"]) else {})
        for _, met in log.novel.head(_MOST_LISTED).iterrows()
    ]
    caption = (
        f"Unknown smells, the strangest first: {len(rows)} of {len(log.novel):,}. A novelty of 1 "
        "is the edge of what was trained. nidor label can name them."
    )
    page.records(rows, caption)


def _place(met: pd.Series) -> str:
    return f"{met['latitude']:.4f}, {met['longitude']:.4f}"

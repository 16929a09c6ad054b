"""For a field log: what the unit smelled, how often, when and where."""

import math
from typing import Any

import numpy as np
import pandas as pd

from nidor.field.smells import when
from nidor.pages.colours import FAINT, Swatch
from nidor.pages.labels import short
from nidor.pages.page import Page
from nidor.survey.field_log import FieldLog
from nidor.survey.observations import duration_text
from nidor.survey.plots.time_axis import label_time, on_axis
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
    with page.plot("When each smell was met.", 9, 0.7 + 0.24 * len(lanes)) as axes:
        for lane, one in enumerate(lanes):
            own = met[met["smell"] == one.smell]
            starts, ends = (
                on_axis(log.observations, own[n].to_numpy()) for n in ("start_s", "end_s")
            )
            style: dict[str, Any] = {"color": shades[one.smell], "rasterized": True}
            axes.hlines(np.full(len(own), lane), starts, ends, linewidth=9, **style)
            axes.vlines(starts, lane - 0.35, lane + 0.35, linewidth=1, **style)
        whole = on_axis(log.observations, log.observations.campaigns_s).ravel()
        axes.update_datalim(np.column_stack([whole, np.zeros_like(whole)]))
        axes.autoscale_view()
        axes.set_yticks(range(len(lanes)), [short(one.smell) for one in lanes])
        axes.set_ylim(len(lanes) - 0.4, -0.6)
        label_time(axes, log.observations)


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
    with page.plot(caption, 9, 4.5, legend) as axes:
        axes.scatter(passed[:, 0], passed[:, 1], 6, FAINT, linewidths=0, rasterized=True)
        colours = met["smell"].map(shades).tolist()
        axes.scatter(met["longitude"], met["latitude"], 45, colours, ec="white", rasterized=True)
        narrowing = max(math.cos(math.radians(met["latitude"].mean())), 0.05)
        axes.set_aspect(1 / narrowing, adjustable="datalim")
        axes.set(xlabel="longitude", ylabel="latitude")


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

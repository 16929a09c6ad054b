"""A log's verdicts on a timeline, above the readings and beside the truth."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from nidor.core.wording import clock_text
from nidor.data.importer.air_log import AirLog
from nidor.pages.axes import Axis
from nidor.pages.colours import INK, Swatch, colour
from nidor.pages.labels import short
from nidor.pages.page import Page
from nidor.pages.panel import Panel
from nidor.signal.readings import sensor_columns
from nidor.signal.scoring import Judged, Score
from nidor.signal.stream import StreamVerdict
from nidor_codegen.model import Model

TITLE = "Smells in a log"
_RESERVED = {"unknown": "#9aa5b1", "fault": "#b3261e"}
_MARKS = {"missed": "circle", "misnamed": "cross", "invented": "wedge"}
_ROW_S, _MOST_ROWS = 7200, 8
_POINTS_A_ROW, _MOST_CURVES, _MOST_LISTED = 1200, 6, 500


def draw_timeline(
    name: str,
    model: Model,
    log: AirLog,
    verdicts: Sequence[StreamVerdict],
    score: Score | None,
    warnings: Sequence[str],
) -> Page:
    simulated = " It rests on simulated data." * (model.simulated or log.kind.simulated)
    page = Page(TITLE, f"{name}, as a unit with model {model.hash} would judge it.{simulated}")
    facts: dict[str, object] = {"Hours": log.seconds / 3600, "Verdicts": len(verdicts)}
    if score:
        facts |= {"Smells found": f"{score.found} of {len(score.smells)}", "Missed": score.missed}
        facts |= {"Named rightly": score.right, "Misnamed": score.misnamed}
        facts |= {"Withheld": score.withheld, "Invented an hour": score.invented_per_hour}
    page.facts(facts)
    for warning in warnings:
        page.notice(warning, "warning")
    names = dict.fromkeys([*model.labels, *(smell.label for smell in log.smells or ())])
    shades = {name: colour(index) for index, name in enumerate(names)} | _RESERVED
    _add_rows(page, model, log, verdicts, score, shades)

    stamp = partial(clock_text, zero=log.zero)

    def swatch(label: str | None) -> Swatch | None:
        return Swatch(shades[label], label) if label else None

    if score:
        page.section("Each smell")
        rows = [
            (
                stamp(s.start_s),
                s.end_s - s.start_s,
                swatch(s.label),
                swatch(s.verdict),
                s.result,
            )
            for s in score.smells[:_MOST_LISTED]
        ]
        page.table(["Start", "Seconds", "Truth", "Verdict", "Result"], rows, _listed(score.smells))
    page.section("Each verdict")
    invented_s = set(score.invented_at_s if score else ())
    page.table(
        ["Start", "Verdict", "Nearest", "Confidence", "Novelty", "Notes"],
        [
            (
                *(stamp(v.start_s), swatch(v.label), v.best, f"{v.confidence:.0%}", v.novelty),
                ", ".join(
                    ["invented"] * (v.start_s in invented_s)
                    + [*map(" ".join, v.fault_kinds.items())]
                ),
            )
            for v in verdicts[:_MOST_LISTED]
        ],
        _listed(verdicts),
    )
    return page


def _listed(items: Sequence[object]) -> str:
    return f"The first {_MOST_LISTED} of {len(items):,}." * (len(items) > _MOST_LISTED)


def _add_rows(
    page: Page,
    model: Model,
    log: AirLog,
    verdicts: Sequence[Judged],
    score: Score | None,
    shades: dict[str, str],
) -> None:
    start_s, end_s = log.runs[0].time_s[0], log.runs[-1].time_s[-1]
    count = min(math.ceil((end_s - start_s) / _ROW_S), _MOST_ROWS)
    edges_s = np.linspace(start_s, end_s, count + 1)
    time_s, curves = _curves(model, log, (end_s - start_s) / count / _POINTS_A_ROW)
    lanes: dict[str, Sequence[Judged]] = {"verdict": verdicts}
    caption = "The readings of the model's first sensors, each on its own scale, and the verdicts."
    marked_s: dict[str, list[float]] = {}
    if score:
        lanes["truth"] = score.smells
        caption += " A ring marks a smell missed, a cross one misnamed, and a wedge one invented."
        marked_s = {mark: [s.start_s for s in score.smells if s.result == mark] for mark in _MARKS}
        marked_s["invented"] = score.invented_at_s
    used = {span.label for lane in lanes.values() for span in lane}
    legend = [Swatch(shade, short(name)) for name, shade in shades.items() if name in used]
    zero_s = (log.zero - datetime(1970, 1, 1)).total_seconds() if log.zero else 0

    def on_axis(seconds: ArrayLike) -> np.ndarray:
        return 1000 * np.add(seconds, zero_s)

    places = -0.23 - 0.3 * np.arange(len(lanes))
    y = Axis("", -0.95 if score else -0.45, 1.05, ticks=dict(zip(places, lanes, strict=True)))
    panels = []
    for left_s, right_s in pairwise(edges_s):
        left, right = on_axis([left_s, right_s])
        x = Axis("", left, right, "date" if log.zero else "clock")
        panels.append(panel := Panel("", x, y, height_px=130))
        shown = (time_s >= left_s) & (time_s <= right_s) | np.isnan(time_s)
        for curve in curves[shown].T:
            panel.line(on_axis(time_s[shown]), curve, "#1f293399", None, width=0.6)
        for place, lane in zip(places, lanes.values(), strict=True):
            spans = [span for span in lane if span.end_s > left_s and span.start_s < right_s]
            starts, ends = on_axis([[s.start_s for s in spans], [s.end_s for s in spans]])
            labels = [span.label for span in spans]
            colours = [shades[label] for label in labels]
            panel.blocks(starts, ends, place - 0.12, place + 0.12, colours, labels, seam=0.5)
        for mark, at_s in marked_s.items():
            panel.dots(on_axis(at_s), -0.8, "none", mark, symbol=_MARKS[mark], edge=INK)
    panel.x = replace(x, name=f"from {clock_text(start_s, log.zero)}" if log.zero else "h:mm:ss")
    page.chart(caption, *panels, across=1, legend=legend)


def _curves(model: Model, log: AirLog, step_s: float) -> tuple[np.ndarray, np.ndarray]:
    """From 0 to 1, with the usual air low, and a hole between runs."""
    columns = sensor_columns(log.kind, model.sensors[:_MOST_CURVES], model.trace)
    times, parts = [], []
    for run in log.runs:
        at = np.unique(
            np.searchsorted(run.time_s, np.arange(run.time_s[0], run.time_s[-1], step_s))
        )
        around = [run.rows[np.clip(at + lag, 0, len(run.rows) - 1)] for lag in (-1, 0, 1)]
        parts += [np.median([log.readings(rows)[:, columns] for rows in around], axis=0)]
        parts += [np.full((1, len(columns)), np.nan)]
        times += [run.time_s[at], np.array([np.nan])]
    values = np.concatenate(parts)
    values = np.log(np.maximum(values, 1)) if log.kind.unit == "ohms" else values
    low, usual, high = np.nanquantile(values, [0, 0.5, 1], axis=0)
    curves = (values - low) / np.maximum(high - low, 1e-9)
    return np.concatenate(times), np.where(high - usual < usual - low, 1 - curves, curves)

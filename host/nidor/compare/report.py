"""The report of `nidor compare`: one offline page, with its tables beside it as CSV."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from nidor import progress
from nidor.compare.exhaust import ExhaustResult
from nidor.compare.samples import FEATURES
from nidor.compare.studies import Findings
from nidor.compare.windows import SET_ASIDE_A_CLASS
from nidor.core.wording import counted, some
from nidor.pages import axes
from nidor.pages.colours import FAINT, Swatch
from nidor.pages.page import Page
from nidor.pages.panel import Panel, share
from nidor.reports.folder import Tables, write_folder
from nidor.training.evaluation import Score
from nidor.training.paper import FOLDS

ABOUT = {
    "exhaust.csv": "each feature and choice of sensors, under both protocols",
    "windows.csv": "each window and classifier",
    "classes.csv": "the same, class by class",
    "default.csv": "nidor's default method",
}
_THEIRS, _VALIDATION, _OURS = "#e69f00", "#cc79a7", "#0072b2"
_MOST_SENSORS = 16
_STAGES = ("training", "validation", "held_out")
Table = tuple[Sequence[str], Sequence[Sequence[object]]]  # Headings and rows, to be read.


def write_report(findings: Findings, folder: Path) -> Path:
    with progress.task("Drawing the report"):
        noun = "simulated recording" if findings.simulated else "recording"
        page = Page(
            "The papers' studies, repeated",
            f"{counted(findings.recordings, noun)} of {len(findings.classes)} classes, with "
            f"{counted(len(findings.sensors), 'sensor')} and {findings.exposure_seconds:.3g} s of "
            f"exposure. Seed {findings.plan.seed}.",
        )
        _summary(page, findings)
        if findings.exhaust:
            _exhaust(page, findings)
        if findings.windows:
            _windows(page, findings)
    return write_folder(folder, page, _csv_files(findings), ABOUT)


def _summary(page: Page, findings: Findings) -> None:
    page.section("Summary")
    if findings.simulated:
        page.notice("This data is simulated. Real sensors and real smells may score lower.")
    for warning in findings.warnings:
        page.notice(warning, "warning")
    page.text(
        "For each paper, the recipe that its own protocol would publish, and the one that does "
        "best when whole groups are held out. The second is picked with hindsight, so its figure "
        f"is somewhat too high. Guessing gets {findings.chance_accuracy:.1%}."
    )
    # Among equals the first wins: the fewest sensors, or the best fit to the training rows.
    exhaust = sorted(findings.exhaust, key=lambda result: len(result.sensors))
    windows = sorted(findings.windows, key=lambda result: -result.training.overall)
    studies = {
        "Exhaust paper": [
            (f"{t.feature}, {_choice_name(t)}", t.paper_accuracy, t.held_out) for t in exhaust
        ],
        "Windows paper": [
            (f"{t.window}, {t.classifier}", t.validation.overall, t.held_out_recordings)
            for t in windows
        ],
    }
    rows = []
    for paper, recipes in studies.items():
        if recipes:
            published = max(recipes, key=lambda recipe: recipe[1])
            in_hindsight = max(recipes, key=lambda recipe: recipe[2].value)
            rows += [_row(paper, *published), _row(f"{paper}, in hindsight", *in_hindsight)]
    for keep, score in findings.default_method.items():
        rows.append(_row("nidor's default", counted(keep, "sensor"), None, score))
    page.table(
        ("method", "recipe", "its paper's protocol", "groups held out", "95% interval"),
        rows,
        "Held-out figures are shares of recordings, on the same folds. Where intervals overlap "
        "widely, the data cannot rank the recipes.",
    )


def _row(method: str, recipe: str, theirs: float | None, ours: Score) -> tuple[str | None, ...]:
    return method, recipe, _percent(theirs), _percent(ours.value), _interval(ours)


def _add_dots(
    page: Page,
    caption: str,
    names: Sequence[str],
    legend: Sequence[Swatch],
    shares: Mapping[str, Sequence[Sequence[float]]],
) -> None:
    """Under each title of `shares`, a line for each name, with a dot for each of the legend."""
    panels, lines = [], np.arange(len(names))
    x, y = axes.Axis(unit="%", grid=True), axes.rows(names)
    for title, own in shares.items():
        panels.append(panel := Panel(title, x, y, height_px=28 * len(names) + 20))
        values = 100 * np.transpose(own)
        panel.segments(values.min(axis=0), values.max(axis=0), lines, lines, FAINT, width=3)
        for index, (row, (shade, name)) in enumerate(zip(values, legend, strict=True)):
            # Later dots are smaller, to hide none.
            panel.dots(row, lines, shade, name, size=5 * (len(legend) - index + 0.3))
    share(panels, "x")
    share(panels, "y", labelled=0)
    page.chart(caption, *panels, legend=legend)


def _exhaust(page: Page, findings: Findings) -> None:
    choices = _by_choice(findings)
    page.section("The exhaust paper")
    page.text(
        "One feature a sensor, and a forest of 100 trees. The paper chooses sensors once, on two "
        f"thirds of the recordings, and then averages {findings.plan.repeats} x {FOLDS} shuffled "
        "folds of all of them. Our protocol holds out whole groups, and chooses again in each fold."
    )
    caption = "The longer a line, the more the two protocols disagree."
    legend = Swatch(_THEIRS, "the paper's protocol"), Swatch(_OURS, "groups held out")
    shares = {
        results[0].feature: [(t.paper_accuracy, t.held_out.value) for t in results]
        for results in zip(*choices.values(), strict=True)
    }
    _add_dots(page, caption, list(choices), legend, shares)
    page.table(
        *exhaust_table(findings),
        "The paper's protocol / groups held out. Mean and integral agree, as in the paper, "
        "because every exposure is cut to one length.",
    )
    with page.details("The sensors chosen under the paper's protocol"):
        rows = [
            (result.feature, _choice_name(result), some(result.sensors, _MOST_SENSORS))
            for result in findings.exhaust
            if result.selector != "none"
        ]
        page.table(("feature", "choice", "sensors"), rows)


def _windows(page: Page, findings: Findings) -> None:
    page.section("The windows paper")
    page.text(
        "Rise, intermediate and peak are the first, middle and last half of the exposure. Every "
        "reading is classified by itself, by LDA or by a network with "
        f"{counted(findings.plan.hidden, 'tanh unit')}. The paper reports the rate on its training "
        f"rows, and on {SET_ASIDE_A_CLASS} recordings of each class set aside for validation."
    )
    caption = "The share of readings named rightly, averaged over the classes."
    stages = ("training", "validation", "groups held out")
    legend = list(map(Swatch, (_THEIRS, _VALIDATION, _OURS), stages))
    shares: dict[str, list[list[float]]] = {}
    for result in findings.windows:
        overall = [getattr(result, stage).overall for stage in _STAGES]
        shares.setdefault(result.classifier, []).append(overall)
    windows = list(dict.fromkeys(result.window for result in findings.windows))
    _add_dots(page, caption, windows, legend, shares)
    page.table(
        *windows_table(findings),
        "Wilks' lambda is near 0 when the classes' means lie far apart. In the last column, a "
        "held-out recording is named by most of its readings.",
    )
    page.subsection("By class, with groups held out")
    page.table(*_class_table(findings, "held_out"))
    for stage in ("training", "validation"):
        with page.details(f"By class, in the paper's {stage}"):
            page.table(*_class_table(findings, stage))


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def _interval(score: Score) -> str:
    return f"{score.low:.1%} to {score.high:.1%}"


def _choice_name(result: ExhaustResult) -> str:
    if result.selector == "none":
        return f"all {result.keep}"
    return f"{result.selector}, {result.keep or 'its own number'}"


def _by_choice(findings: Findings) -> dict[str, list[ExhaustResult]]:
    """The results of each way to choose sensors, in the order of FEATURES."""
    choices: dict[str, list[ExhaustResult]] = {}
    for result in findings.exhaust:
        choices.setdefault(_choice_name(result), []).append(result)
    return choices


def exhaust_table(findings: Findings) -> Table:
    """In each cell, the paper's protocol and then ours."""
    rows = [
        (name, *(f"{t.paper_accuracy:.1%} / {t.held_out.value:.1%}" for t in results))
        for name, results in _by_choice(findings).items()
    ]
    return ("sensors", *FEATURES), rows


def windows_table(findings: Findings) -> Table:
    rows = [
        (
            result.classifier,
            result.window,
            None if result.wilks_lambda is None else f"{result.wilks_lambda:.3g}",
            *(_percent(getattr(result, stage).overall) for stage in _STAGES),
            _percent(result.held_out_recordings.value),
        )
        for result in findings.windows
    ]
    stages = ("training", "validation", "held out", "by recording")
    return ("classifier", "window", "Wilks' lambda", *stages), rows


def _class_table(findings: Findings, stage: str) -> Table:
    results = findings.windows
    rows = [
        (name, *(_percent(getattr(result, stage).by_class[name]) for result in results))
        for name in findings.classes
    ]
    return ("class", *(f"{result.classifier} {result.window}" for result in results)), rows


def default_table(findings: Findings) -> Table:
    rows = [(n, _percent(s.value), _interval(s)) for n, s in findings.default_method.items()]
    return ("sensors", "accuracy", "95% interval"), rows


def _score_columns(name: str, score: Score) -> dict[str, float]:
    return {name: score.value, f"{name}_low": score.low, f"{name}_high": score.high}


def _csv_files(findings: Findings) -> Tables:
    """A study that was not run has none."""
    exhaust = [
        {
            "feature": result.feature,
            "selector": result.selector,
            "keep": str(result.keep or "auto"),
            "paper_sensors": ", ".join(result.sensors),
            "paper_accuracy": result.paper_accuracy,
            "paper_sd": result.paper_sd,
            **_score_columns("held_out", result.held_out),
        }
        for result in findings.exhaust
    ]
    windows = [
        {
            "classifier": result.classifier,
            "window": result.window,
            "wilks_lambda": result.wilks_lambda,
        }
        | {stage: getattr(result, stage).overall for stage in _STAGES}
        | _score_columns("held_out_recordings", result.held_out_recordings)
        for result in findings.windows
    ]
    classes = [
        {"classifier": result.classifier, "window": result.window, "class": name}
        | {stage: getattr(result, stage).by_class[name] for stage in _STAGES}
        for result in findings.windows
        for name in findings.classes
    ]
    ours = [{"keep": n} | _score_columns("held_out", s) for n, s in findings.default_method.items()]
    named = {"exhaust": exhaust, "windows": windows, "classes": classes, "default": ours}
    for name, rows in named.items():
        if rows:
            yield f"{name}.csv", pd.DataFrame(rows).assign(simulated=findings.simulated)

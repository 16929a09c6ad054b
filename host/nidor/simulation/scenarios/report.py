"""The scenarios' scores as a page, with the same table as CSV."""

from itertools import cycle
from pathlib import Path

import pandas as pd

from nidor.pages.axes import Axis
from nidor.pages.colours import Swatch, colour
from nidor.pages.page import Page
from nidor.pages.panel import Panel
from nidor.reports.folder import write_folder
from nidor.simulation.scenarios.catalogue import DIFFICULTIES, SCENARIOS
from nidor.simulation.scenarios.runs import Setup
from nidor.simulation.scenarios.scoring import MEASURES

_ACROSS = 4
_MARKERS = ("circle", "rect", "diamond", "triangle", "wedge")
_COLOURS = (5, 2, 1, 4, 3)


def contender_names(scores: pd.DataFrame) -> list[str]:
    return list(scores.columns[3:])


def mean_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Scenarios x contenders, over the five difficulties."""
    return scores.groupby("scenario", sort=False)[contender_names(scores)].mean()


def write_report(scores: pd.DataFrame, setup: Setup, folder: Path) -> Path:
    names, means = contender_names(scores), 100 * mean_scores(scores)
    page = Page(
        "Synthetic benchmarks",
        f"Simulated: {setup.sensors:,} polymer sensors, {setup.repeats} pulses of each gas, "
        f"seed {setup.seed}",
    )
    page.section("Scores")
    page.text(
        "nidor is the integer model that would run on a board, with the sensors that its training "
        "keeps. The others see every sensor's steady response, and are trained again with any "
        "reference pulses."
    )
    _plot_scores(page, scores)
    page.table(["Scenario", *names], means.itertuples(), "Means over the five difficulties (%).")
    with page.details("Every score"):
        in_percent = scores.assign(**{name: 100 * scores[name] for name in names})
        page.table(["Scenario", "Difficulty", "Level", *names], in_percent.itertuples(index=False))
    page.section("What each scenario asks")
    about = [(n, SCENARIOS[n].about, MEASURES[SCENARIOS[n].task]) for n in means.index]
    page.table(["Scenario", "Task", "Score"], about)
    about_files = {"scores.csv": "Every score, from 0 to 1."}
    return write_folder(folder, page, [("scores.csv", scores)], about_files)


def _plot_scores(page: Page, scores: pd.DataFrame) -> None:
    scenarios = scores.groupby("scenario", sort=False)
    legend = list(map(Swatch, map(colour, cycle(_COLOURS)), contender_names(scores)))
    caption = "Scores in percent, from the easiest level to the hardest. Higher is better."
    panels = []
    for scenario, rows in scenarios:
        x = Axis(ticks=dict(zip(DIFFICULTIES, map("{:g}".format, rows["level"]), strict=True)))
        panels.append(panel := Panel(scenario, x, Axis("", -3, 105, grid=True), height_px=160))
        for index, ((tint, name), symbol) in enumerate(zip(legend, cycle(_MARKERS))):
            # Each contender's markers are smaller than the last's, so that ties stay visible.
            size = max(11 - 4 * index, 5)
            panel.line(DIFFICULTIES, 100 * rows[name], tint, name, symbol=symbol, size=size)
    page.chart(caption, *panels, across=_ACROSS, legend=legend)

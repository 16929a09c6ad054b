"""The scenarios' scores as a page, with the same table as CSV."""

from itertools import cycle
from pathlib import Path

import pandas as pd

from nidor.pages.colours import Swatch, colour
from nidor.pages.page import Page
from nidor.reports.folder import write_folder
from nidor.simulation.scenarios.catalogue import DIFFICULTIES, SCENARIOS
from nidor.simulation.scenarios.runs import Setup
from nidor.simulation.scenarios.scoring import MEASURES

_ACROSS = 4
_MARKERS = "osD^v"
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
    with page.panels(caption, scenarios.ngroups, _ACROSS, 2.1, legend=legend) as panels:
        for axes, (scenario, rows) in zip(panels, scenarios, strict=True):
            for index, (tint, name) in enumerate(legend):
                # Each contender's markers are smaller than the last's, so that ties stay visible.
                size, style = max(7 - 2.5 * index, 3), f"{_MARKERS[index % len(_MARKERS)]}-"
                axes.plot(DIFFICULTIES, 100 * rows[name], style, color=tint, markersize=size)
            axes.set(title=scenario, ylim=(-3, 105))
            axes.set_xticks(DIFFICULTIES, [f"{level:g}" for level in rows["level"]], size=8)
            axes.grid(axis="y")

"""The report of `nidor pmf`: one offline page, with its tables beside it as CSV."""

from pathlib import Path

import numpy as np
import pandas as pd

from nidor import progress
from nidor.pages.colours import colour, swatches
from nidor.pages.page import Page
from nidor.reports.folder import Tables, write_folder
from nidor.survey.origins import direction_table
from nidor.survey.plots import series, wind
from nidor.survey.pmf import figures
from nidor.survey.pmf.analysis import Apportionment
from nidor.survey.pmf.bootstrap import PERCENTILES, STABLE_PCT
from nidor.survey.pmf.estimator import PMF
from nidor.survey.pmf.scan import WORTH_A_FACTOR
from nidor.survey.pmf.search import SEARCH_ROWS

ABOUT = {
    "profiles.csv": "Each factor's mean amount and share of each species, with error ranges.",
    "contributions.csv": "Each factor's strength in each sample; 1 is its mean.",
    "mass-contributions.csv": "Each factor's part of the total in each sample, in its unit.",
    "cycles.csv": "Each factor's mean by hour, weekday and month.",
    "directions.csv": "The chance of each factor being high in each wind.",
    "species.csv": "Each species' class, and how well it is modelled.",
    "residuals.csv": "Measured minus modelled, in uncertainties.",
    "starts.csv": "The Q that each random start reached.",
    "scan.csv": "The fit with each number of factors.",
    "bootstrap.csv": "How often each refitted factor maps to each base factor.",
    "constraints.csv": "Each constrained value, before and after.",
    "rotated-profiles.csv": "The profiles after each rotation.",
    "rotated-contributions.csv": "The contributions after each rotation.",
}


def write_report(result: Apportionment, folder: Path, source: str) -> Path:
    with progress.task("Drawing the report"):
        page = Page("Sources in the air", f"Positive matrix factorization of {source}")
        for section in (
            _overview,
            _profiles,
            _contributions,
            _origins,
            _number,
            _fit,
            _errors,
            _rotations,
        ):
            section(page, result)
    return write_folder(folder, page, _csv_files(result), ABOUT)


def _overview(page: Page, result: Apportionment) -> None:
    model = result.model
    page.section("Summary")
    page.facts(
        {
            "Samples": len(result.samples.values),
            "Species fitted": result.samples.values.shape[1],
            "Factors": model.n_factors,
            "Q(true)": model.q_true_,
            "Q(robust)": model.q_robust_,
            "Q(expected)": result.q_expected,
        }
    )
    page.text(
        "Each sample is explained as a sum of a few factors. A factor has a fixed profile, the mix "
        "of species that it brings, and a contribution that changes from sample to sample. It may "
        "be one source, or several that come and go together. Q adds up the squared misses, each "
        "measured in its value's uncertainty; a sound model has a Q near the expected one."
    )
    for warning in result.warnings:
        page.notice(warning, "warning")
    rows = zip(swatches(result.factor_names), result.factor_rows(), strict=True)
    page.records(
        [
            {name[0].upper() + name[1:]: cell for name, cell in (row | {"factor": swatch}).items()}
            for swatch, row in rows
        ]
    )
    page.bullets([*result.findings(), *result.checks_made()])
    if result.samples.notes:
        page.subsection("How the data was read")
        page.bullets(result.samples.notes)


def _colours(result: Apportionment) -> list[str]:
    return list(map(colour, range(result.model.n_factors)))


def _profiles(page: Page, result: Apportionment) -> None:
    page.section("What each factor is made of")
    caption = (
        "Bars: the share of each species that comes from the factor; tall bars are its tracers. "
        "Diamonds: the mean amount, in the data's unit, on the right-hand log scale."
    )
    if result.bootstrap:
        caption += " Lines: where 90% of bootstrap runs put the share."
    figures.add_profiles(page, result, caption, _colours(result))
    caption = "The same shares, species by species."
    figures.add_fingerprints(page, result, result.model.components_, caption)
    if result.samples.values.shape[1] > figures.MOST_SPECIES:
        page.notice(f"Figures show the {figures.MOST_SPECIES} most abundant species.")


def _contributions(page: Page, result: Apportionment) -> None:
    page.section("When each factor is present")
    if timeline := result.samples.timeline:
        observations, rows = timeline.observations, np.arange(len(timeline.samples))
        unit = f"as {result.total_label}" if result.total else "with a mean of 1"
        caption = f"Each factor's contribution, {unit}."
        series.add_series(page, observations, rows, result.timed_amounts, caption, "sample")
        what = f"The mean contribution, {unit}," if result.total else "The mean contribution"
        series.add_cycles(page, observations, result.cycles, result.factor_names, what)
    if result.model.n_factors > 1:
        figures.add_g_space(page, result)


def _origins(page: Page, result: Apportionment) -> None:
    if result.origins:
        page.section("Where each factor comes from")
        wind.add_origins(page, result.origins, _colours(result))


def _number(page: Page, result: Apportionment) -> None:
    if result.scan is None:
        return
    page.section("How many factors")
    first, last = result.scan["factors"].iloc[[0, -1]]
    page.text(
        f"The scan tried {first} to {last} factors, and suggests {result.model.n_factors}. It "
        "passes over fits that are not unique, are unstable or give each species a factor, and "
        f"asks each further factor to lower the misfit by about {WORTH_A_FACTOR:.0%}. This is "
        "a suggestion: keep the number whose factors you can explain."
    )
    if result.scan_warning:
        page.notice(result.scan_warning, "warning")
    figures.add_scan(page, result.scan, result.model.n_factors)
    headings = {
        "factors": "Factors",
        "q_true": "Q(true)",
        "q_robust": "Q(robust)",
        "misfit": "Misfit",
        "worst_species_mean": "IM",
        "worst_species_deviation": "IS",
        "held_out_error": "Hidden-value error",
        "least_mapped_pct": "Least stable (%)",
    }
    page.table(
        [*headings.values(), "Verdict"],
        result.scan[list(headings)].assign(verdict=result.scan_verdicts).itertuples(index=False),
        "IM and IS are the largest mean and deviation of any species' scaled residuals.",
    )


def _fit(page: Page, result: Apportionment) -> None:
    page.section("How well the model fits")
    figures.add_residuals(page, result)
    figures.add_fits(page, result)
    headings = {
        "category": "Class",
        "signal_to_noise": "Signal to noise",
        "mean": "Mean",
        "r2": "r²",
        "slope": "Slope",
        "q_per_value": "Q a value",
        "beyond_3_pct": "Beyond ±3 (%)",
    }
    with page.details("Species by species"):
        page.table(
            ["Species", *headings.values()],
            result.species().reindex(columns=list(headings)).itertuples(),
            "A weak species has its uncertainties tripled, and a bad one is left out.",
        )
    q = result.model.starts_["q_robust" if result.plan.robust else "q_true"]
    sampled = f", on {SEARCH_ROWS:,} of the samples" * (len(result.samples.values) > SEARCH_ROWS)
    page.text(
        f"{(q <= 1.01 * q.min()).sum()} of {len(q)} random starts came within 1% of their lowest "
        f"Q{sampled}. The best were then improved one factor at a time."
    )


def _errors(page: Page, result: Apportionment) -> None:
    if not (result.bootstrap or result.disp):
        return
    page.section("How sure the profiles are")
    ranges = {}
    if resampled := result.bootstrap:
        ranges["Bootstrap, 5 to 95%"] = resampled.share_intervals[[0, -1]]
        page.text(
            f"The bootstrap refitted {len(resampled.homes)} redraws of the samples, in blocks "
            f"of {resampled.block_rows}. A factor that is found again in at least {STABLE_PCT}% of "
            "them does not hang on a few samples."
        )
        table = _mapping_table(result, resampled.mapping)
        page.table(list(table), table.itertuples(index=False), "Runs, by the factor they map to.")
    if disp := result.disp:
        ranges[f"DISP, dQ {disp.levels[0]:g}"] = disp.share_ends[:, 0]
        page.text(
            "DISP pushed each profile value of the strong species up and down, refitting the rest, "
            "until Q rose by dQ. Factors that swap places at the smallest dQ are not well defined. "
            f"The largest fall in Q was {disp.q_drop_pct:.2f}%."
        )
        swaps = [(level, *row) for level, row in zip(disp.levels, disp.swaps, strict=True)]
        page.table(["dQ", *result.factor_names], swaps, "Swaps.")
    if both := result.bs_disp:
        ranges["BS-DISP, 5 to 95%"] = both.share_ends
        page.text(f"BS-DISP did both at once. It accepted {both.accepted} of {both.runs} runs.")
    if len(ranges) > bool(resampled):
        figures.add_intervals(page, result, ranges)


def _rotations(page: Page, result: Apportionment) -> None:
    if not result.rotations:
        return
    page.section("Other solutions that fit almost as well")
    page.text(
        "Fpeak above zero sharpens the profiles and smooths the contributions; below zero it does "
        "the reverse. What stays the same under a rise in Q of a few percent can be relied on."
    )
    solutions = {"none": result.model, **result.rotations}
    rows = [(n, m.q_true_, m.q_robust_, result.rise_pct(m)) for n, m in solutions.items()]
    caption = (
        "The rise is in the Q that the fit minimises. In robust mode that lies between the other "
        "two, and either of them may fall."
    )
    page.table(["Rotation", "Q(true)", "Q(robust)", "Rise (%)"], rows, caption)
    if result.constraints is not None:
        page.table(["Constraint", "Before", "After"], result.constraints.itertuples(index=False))
    for name, model in result.rotations.items():
        with page.details(name):
            figures.add_fingerprints(page, result, model.components_, f"Shares: {name}.")


def _csv_files(result: Apportionment) -> Tables:
    residuals = result.samples.values * 0 + result.model.solution_.residuals.T
    yield "profiles.csv", profile_table(result)
    yield "contributions.csv", _contribution_table(result, result.model)
    if result.total:
        masses = pd.DataFrame(result.amounts, result.samples.values.index, result.factor_names)
        measured = result.samples.values[result.total]
        masses = masses.assign(measured=measured, unexplained=measured - masses.sum(axis=1))
        yield "mass-contributions.csv", _labelled(result, masses)
    if not result.cycles.empty:
        yield "cycles.csv", result.cycles
    if result.origins:
        yield "directions.csv", direction_table(result.origins)
    yield "species.csv", result.species().reset_index()
    yield "residuals.csv", _labelled(result, residuals.round(4))
    yield "starts.csv", result.model.starts_
    if result.scan is not None:
        yield "scan.csv", result.scan
    if result.bootstrap:
        yield "bootstrap.csv", _mapping_table(result, result.bootstrap.mapping)
    if result.constraints is not None:
        yield "constraints.csv", result.constraints
    if result.rotations:
        for name, build in (("profiles", _amount_table), ("contributions", _contribution_table)):
            parts = {label: build(result, model) for label, model in result.rotations.items()}
            table = pd.concat(parts, names=["rotation"]).reset_index(0, allow_duplicates=True)
            yield f"rotated-{name}.csv", table


def profile_table(result: Apportionment) -> pd.DataFrame:
    """One row for each factor and species."""
    columns = {"share_pct": result.shares.to_numpy()}
    if result.bootstrap:
        intervals = zip(PERCENTILES, result.bootstrap.intervals, strict=True)
        columns |= {f"bootstrap_p{percentile}": values for percentile, values in intervals}
    if disp := result.disp:
        for level, low, high in zip(disp.levels, disp.low, disp.high, strict=True):
            columns |= {f"disp_min_dq{level:g}": low, f"disp_max_dq{level:g}": high}
    if result.bs_disp:
        columns |= {"bs_disp_p5": result.bs_disp.low, "bs_disp_p95": result.bs_disp.high}
    if result.bootstrap:
        shares = zip(PERCENTILES, result.bootstrap.share_intervals, strict=True)
        columns |= {f"share_pct_p{percentile}": values for percentile, values in shares}
    flat = {name: values.ravel() for name, values in columns.items()}
    return _amount_table(result, result.model).assign(**flat)


def _mapping_table(result: Apportionment, mapping: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame(mapping, result.factor_names, [*result.factor_names, "Unmapped"])
    return table.reset_index(names="Refitted")


def _amount_table(result: Apportionment, model: PMF) -> pd.DataFrame:
    pairs = [range(1, model.n_factors + 1), result.samples.values.columns]
    table = pd.MultiIndex.from_product(pairs, names=["factor", "species"]).to_frame(index=False)
    return table.assign(amount=model.components_.ravel())


def _contribution_table(result: Apportionment, model: PMF) -> pd.DataFrame:
    values = model.contributions_.round(6)
    return _labelled(result, pd.DataFrame(values, result.samples.values.index, result.factor_names))


def _labelled(result: Apportionment, table: pd.DataFrame) -> pd.DataFrame:
    labels = result.samples.labels
    if labels.columns.empty:
        return table.reset_index(allow_duplicates=True)
    labels = labels.rename(columns=lambda name: f"{name} (label)" if name in table else name)
    return labels.join(table).reset_index(drop=True)

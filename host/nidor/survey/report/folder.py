"""Writing the report's folder: the page, and the files beside it."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow.parquet

from nidor import progress
from nidor.core.files import all_or_nothing, replacing, write_text
from nidor.core.wording import some
from nidor.data.spreadsheet import write_csv
from nidor.field.smells import headline
from nidor.pages.page import Page, number
from nidor.reports.folder import claim_report, write_folder
from nidor.survey.events import EventRates
from nidor.survey.field_log import FieldLog
from nidor.survey.observations import Observations, duration_text
from nidor.survey.origins import origin_findings
from nidor.survey.report import csv_files
from nidor.survey.report.air_types import add_types
from nidor.survey.report.context import add_context
from nidor.survey.report.drawing import MOST_SITES, MOST_VARIABLES, type_colours
from nidor.survey.report.episodes import add_episodes
from nidor.survey.report.events import add_events
from nidor.survey.report.health import add_health, add_warnings
from nidor.survey.report.over_time import add_channel_cycles, add_over_time
from nidor.survey.report.smells import add_smells
from nidor.survey.report.sources import add_sources
from nidor.survey.report.the_map import add_map
from nidor.survey.report.verdicts import add_verdicts, verdict_colours
from nidor.survey.result import Survey
from nidor.survey.route import geojson, smell_points

MAP = "map.json"
SPREADSHEET_ROWS = 1_048_575


@all_or_nothing()
def write_report(
    survey: Survey,
    folder: Path,
    log: FieldLog | None = None,
    moment_s: float | None = None,
    events: EventRates | None = None,
) -> Path:
    """`moment_s` chooses the day and the row that are shown on the map. Returns the page."""
    claim_report(folder, "survey", csv_files.ABOUT)
    with progress.task("Drawing the report"):
        page = _page(survey, log, moment_s, events)
    with progress.task("Writing the map and the rows"):
        survey.air_map.save(folder / MAP)
        written = [MAP, _write_rows(survey, folder)]
        if survey.route:
            written.append(_write_route(survey, folder))
        written += _write_smells(log, folder) if log else []
    tables = chain(
        csv_files.survey_tables(survey, events), csv_files.verdict_tables(log) if log else ()
    )
    return write_folder(folder, page, tables, csv_files.ABOUT, written)


@all_or_nothing()
def write_unmapped(log: FieldLog, folder: Path, reason: str) -> Path:
    """The report of a log that is too short for a map."""
    claim_report(folder, "survey", csv_files.ABOUT)
    page = _drive_page(log, len(log.novel))
    page.notice(reason)
    add_smells(page, log)
    add_verdicts(page, log)
    written = _write_smells(log, folder)
    return write_folder(folder, page, csv_files.verdict_tables(log), csv_files.ABOUT, written)


def _titled(observations: Observations, columns: Iterable[str]) -> Page:
    return Page(
        ("Simulated air survey: " if observations.simulated else "Air survey: ")
        + some((site.name for site in observations.sites), 4),
        f"{some(columns, 12)}, {observations.period_text}",
    )


def _drive_page(log: FieldLog, unusual: int) -> Page:
    page = _titled(log.observations, log.observations.variables)
    facts = {"Running": duration_text(log.running_s), "Trips": len(log.trips)}
    page.facts(facts | {"Smells met": len(log.smells), "Unusual episodes": unusual})
    page.text(headline(log.smelled))
    return page


def _page(
    survey: Survey, log: FieldLog | None, moment_s: float | None, events: EventRates | None
) -> Page:
    observations, air_map = survey.observations, survey.air_map
    facts = {
        "Length": duration_text(observations.span_s),
        "Rows": len(observations),
        "Sites": len(observations.sites),
        "Failures": len(survey.failures),
        "Air types": len(air_map.names),
    }
    findings = chain(
        _findings(survey), origin_findings(survey.origins), events.findings() if events else ()
    )
    if log and log.judges:
        page = _drive_page(log, len(survey.unusual))
        if survey.failures:  # They bear on the verdicts.
            add_warnings(page, survey)
        add_smells(page, log)
        add_verdicts(page, log)
        page.section("The air, whatever the verdicts")
        page.facts(facts)
        if not survey.failures:
            add_warnings(page, survey)
        page.bullets(findings)
        add_health(page, survey)
    else:
        page = _titled(observations, air_map.labels)
        page.facts(facts | {"Unusual episodes": len(survey.unusual)})
        add_warnings(page, survey)
        page.bullets(findings)
        add_health(page, survey)
        if log:
            add_verdicts(page, log)
    add_channel_cycles(page, survey)
    add_map(page, survey)
    add_types(page, survey)
    add_over_time(page, survey, moment_s)
    if events:
        add_events(page, survey, events)
    add_episodes(page, survey)
    if survey.factors:
        add_sources(page, survey, survey.factors)
    add_context(page, survey)
    if len(air_map.variables) > MOST_VARIABLES or len(observations.sites) > MOST_SITES:
        page.notice(
            f"Figures show at most {MOST_VARIABLES} variables and {MOST_SITES} sites. "
            "The map and the files below have all of them."
        )
    return page


def _findings(survey: Survey) -> Iterator[str]:
    observations, air_map = survey.observations, survey.air_map
    shares = survey.type_rows / survey.type_rows.sum()
    for word, index in (("commonest", shares.argmax()), ("rarest", shares.argmin())):
        yield (
            f"The {word} air is {air_map.names[index]} ({air_map.descriptions[index]}), "
            f"in {shares[index]:.1%} of the rows."
        )
    for episode in survey.episodes.head(1).itertuples():
        name = air_map.labels[air_map.variables.index(episode.variable)]
        yield (
            f"The episode farthest from the map began at {observations.stamp(episode.start_s)} "
            f"({episode.site}), with {name} at {number(episode.reading)}."
        )


def _write_route(survey: Survey, folder: Path) -> str:
    air_map = survey.air_map
    route = geojson(survey.route, survey.observations, air_map.names, type_colours(air_map))
    write_text(folder / "route.geojson", json.dumps(route, ensure_ascii=False))
    return "route.geojson"


def _write_smells(log: FieldLog, folder: Path) -> list[str]:
    if not (points := smell_points(log.smells, verdict_colours(log)))["features"]:
        return []
    write_text(folder / "smells.geojson", json.dumps(points, ensure_ascii=False))
    return ["smells.geojson"]


def _write_rows(survey: Survey, folder: Path) -> str:
    starts = range(0, len(survey.observations), SPREADSHEET_ROWS)
    parts = (
        csv_files.row_table(survey, slice(start, start + SPREADSHEET_ROWS)) for start in starts
    )
    first = next(parts)
    if len(starts) == 1:
        write_csv(folder / "rows.csv", first)
        return "rows.csv"
    with (
        replacing(folder / "rows.parquet") as scratch,
        pyarrow.parquet.ParquetWriter(scratch, first.schema) as writer,
    ):
        for part in chain([first], parts):
            writer.write_table(part)
    return "rows.parquet"

"""Months of air as air types and failures, and the sources that add up to it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from nidor.api.outputs import SURVEY_MODEL
from nidor.api.reading import AnyTable, read_options
from nidor.api.results import Document, Result
from nidor.api.signatures import File, Files, Help, ReportFolder, checked, paths
from nidor.core.errors import NidorError, Option
from nidor.core.files import all_or_nothing, claim, write_text

if TYPE_CHECKING:
    from nidor.field.smells import Smelled
    from nidor.survey.context import Joining
    from nidor.survey.events import EventRates
    from nidor.survey.pmf.analysis import Apportionment
    from nidor.survey.result import Survey

# One number for all columns, or one for each, with the key "" for the others.
ByColumn = Mapping[str, float] | float | None
_Species = Annotated[Sequence[str], Help("Set its class; repeatable.", "SPECIES")]
_Context = Annotated[Files, Help("Weather or other data to join by time; repeatable.")]
_Wind = Annotated[Sequence[str], Help("The columns of the wind.", "DIRECTION,SPEED")]
_Zone = Annotated[str | None, Help("Show times in this zone, such as Europe/Rome or +02:00.", "Z")]
_PeriodEnding = Annotated[
    Literal["data", "context", "both"] | None, Help("Whose times mark the end of a period.")
]
_RowHours = Annotated[
    float | None,
    Help("How long a row lasts. Default: a step, at most a day.", min=0.0001, max=10_000),
]


@dataclass
class SurveyResult(Result):
    """In the JSON, undated times are in seconds.

    - `quantization_error` is a row's mean distance from its cell, in z-scores. SOMEnv and kohonen
      report `squared_quantization_error`. `topographic_error` is the share of rows whose two
      nearest cells are not neighbours.
    - `capture` is the share of a site's time for which a channel has readings. `still_sites` are
      instruments that seem never to have worked.
    - An episode is a run of rows far from every cell, or an `unknown` smell in a pulled log.
    - `origins` has each type's and factor's likeliest wind, or null. A factor counts as present
      above its 75th percentile.
    - In `events`, `ratio` is a rate over that in all other air, and is null if infinite. It is
      `clear` if its interval, corrected for the number of types, lies above 1.
    """

    survey: "Survey | None"  # None for a pulled log that is too short for a map.
    health: list[str]  # Each failure and doubt, and then what was looked for.
    report: Path
    model: Path | None
    events: "EventRates | None"
    smells: "list[Smelled] | None" = None  # Of a pulled log, if the unit had a model.

    def findings(self) -> list[str]:
        """A sentence on the winds and on the events, for each of the first sites."""
        from nidor.survey.origins import origin_findings

        return [
            *origin_findings(self.survey.origins if self.survey else []),
            *(self.events.findings() if self.events else ()),
        ]

    def document(self) -> Document:
        events = {"events": self.events and self.events.summary()}
        smells = {} if self.smells is None else {"smells": [*map(asdict, self.smells)]}
        unknown = sum(one.times for one in self.smells or () if one.smell == "unknown")
        unmapped = {"episodes": unknown, "warnings": self.warnings}
        summary = self.survey.summary() if self.survey else unmapped
        return smells | summary | events | self._fields("report", "model")


@checked
@all_or_nothing()
def survey(
    files: Annotated[Files, Help("Timestamped tables, or folders from nidor pull.")],
    *,
    output: ReportFolder = "survey",
    columns: Annotated[
        Sequence[str], Help("What to map. Default: the sensors or pollutants.", "A,B")
    ] = (),
    site: Annotated[
        str | None, Help('What tells sites apart: a column, or "file".', "COLUMN")
    ] = None,
    context: _Context = (),
    wind: _Wind = (),
    zone: _Zone = None,
    period_ending: _PeriodEnding = None,
    row_hours: _RowHours = None,
    events: Annotated[File | None, Help("A table of complaints, each with its time.")] = None,
    events_period: Annotated[
        str | None, Help("When they were collected. Default: throughout.", "START/END")
    ] = None,
    exclude: Annotated[Sequence[str], Help("Leave out a period; repeatable.", "START/END")] = (),
    keep_failures: Annotated[bool, Help("Map failed periods too.")] = False,
    scale: Annotated[
        Literal["auto", "linear", "log"] | None,
        Help("auto is linear, but tames wild tails. Default: log for a unit, else auto."),
    ] = None,
    size: Annotated[
        Literal["auto", "small", "regular", "big"], Help("The map's size by Vesanto's rule.")
    ] = "auto",
    shape: Annotated[tuple[int, int] | None, Help("Rows and columns of cells.", "30x12")] = None,
    epochs: Annotated[int | None, Help("Default: 10 or more.", min=1, max=10_000)] = None,
    neighbourhood: Annotated[Literal["gaussian", "plateau", "bubble"], Help()] = "gaussian",
    radius: Annotated[float | None, Help("In the first epoch, in cells.")] = None,
    final_radius: Annotated[float, Help("In the last epoch.")] = 1.0,
    method: Annotated[
        Literal["kmeans", "ward"], Help("How cells are grouped into air types.")
    ] = "kmeans",
    clusters: Annotated[
        int | None, Help("How many air types. Default: by Davies-Bouldin.", min=2, max=12)
    ] = None,
    order: Annotated[Sequence[int], Help("Renumber the air types.", "2,1,3")] = (),
    air_types: Annotated[Sequence[str], Help("A name for each type.", "A,B")] = (),
    map: Annotated[File | None, Help("Place the data on an earlier survey's map.json.")] = None,
    at: Annotated[str | None, Help("The day and row to show.", "TIME")] = None,
    factors: Annotated[
        int | None, Help("How many sources PMF seeks; 0 for none. Default: by PCA.", min=0)
    ] = None,
    error_pct: Annotated[ByColumn, Help("Uncertainty for PMF. Default: 10.", "[COLUMN=]N")] = None,
    model: Annotated[
        File | None, Help("Also write a model, for a unit to report these air types.")
    ] = None,
    unit: Annotated[
        Literal["volts", "ohms", "counts"] | None,
        Help("Of a table's readings, for {}.", mentions=Option("model")),
    ] = None,
    **reading: Unpack[AnyTable],
) -> SurveyResult:
    """Turn months of air into air types, failures and sources, in one report."""
    from nidor.reports.folder import claim_report
    from nidor.som.estimator import SOM
    from nidor.survey import health
    from nidor.survey.air_map import AirMap
    from nidor.survey.analysis import MIN_ROWS, Settings, survey
    from nidor.survey.context import for_other_table
    from nidor.survey.device_model import Sensing, air_type_model
    from nidor.survey.events import event_rates, read_events
    from nidor.survey.inputs import read_inputs
    from nidor.survey.report.csv_files import ABOUT
    from nidor.survey.report.folder import write_report, write_unmapped

    output, model = Path(output), Path(model) if model else None
    report_files = claim_report(output, "survey", ABOUT, paths(files, context, map, events))
    claim(model, SURVEY_MODEL)
    if model and model.resolve() in [path.resolve() for path in (output, *report_files)]:
        cause = f"The report would replace the model {model}."
        raise NidorError(cause, "Give another {}.", Option("model"))
    if events_period and not events:
        raise NidorError(f"{Option('events_period')} needs events.", "Add {}.", Option("events"))
    air_map = AirMap.load(Path(map)) if map else None
    mapped = air_map.variables if air_map and not columns else tuple(columns)
    options = read_options(reading)
    joining = _joining(columns, wind, zone, period_ending, row_hours)
    observations, log = read_inputs(paths(files), mapped, site, paths(context), options, joining)
    smells = log.smelled if log and log.judges else None
    if log and log.judges and observations.present.sum() < MIN_ROWS and not (model or air_map):
        reason = f"There is no map of air types, since that needs {MIN_ROWS} records."
        page = write_unmapped(log, output, reason)
        return SurveyResult(None, [], page, None, None, smells, warnings=[reason])
    happened = (
        read_events(Path(events), for_other_table(options), observations, events_period)
        if events
        else None
    )
    sensing = None
    if model and not (sensing := log.sensing() if log else unit and Sensing.of_table(unit)):
        cause = f"{Option('model')} needs to know what the readings are."
        raise NidorError(cause, "Add {}, ohms or counts.", Option("unit", "volts"))
    if model and air_types and not (log or map or scale):
        raise NidorError(
            "A model's map is made in logarithms, so its types may not be those that you named.",
            "Read a report made with {}, and give that option here too.",
            Option("scale", "log"),
        )
    som = SOM(shape, epochs, neighbourhood=neighbourhood, radius=radius, final_radius=final_radius)
    settings = Settings(
        som=som if size == "auto" else som.set_params(size=size),
        choose_size=size == "auto",
        scale=scale or ("log" if log or model else "auto"),
        method=method,
        clusters=clusters or len(air_types) or None,
        order=list(order),
        names=tuple(air_types),
        keep_failures=keep_failures,
        excluded_s=[observations.period_s(period) for period in exclude],
        factors=factors,
        uncertainty_pct=_by_column(error_pct),
    )
    moment_s = observations.moment_s(at) if at else None
    found = survey(observations, settings, air_map)
    found.novel = log.novel_outside(settings.excluded_s) if log else None
    rates = event_rates(found, happened) if happened else None
    if model and sensing:
        write_text(model, air_type_model(found.air_map, sensing, observations.simulated).to_json())
    page = write_report(found, output, log, moment_s, rates)
    checks = [*health.warnings(found), health.scope(found)]
    return SurveyResult(found, checks, page, model, rates, smells, warnings=found.notes)


@dataclass
class PmfResult(Result):
    """Contributions have a mean of 1, so a profile is the mean amount that its factor brings.

    With a total, `mass-contributions.csv` and the JSON's `total` give them in its unit.
    `profiles.csv` has the ranges. `scan_at_edge` says that the scanned range was too narrow.
    """

    apportionment: "Apportionment"
    report: Path

    def document(self) -> Document:
        return self.apportionment.summary() | self._fields("report")


@checked
@all_or_nothing()
def pmf(
    concentrations: Annotated[File, Help("A row for each sample, a column a species.")],
    uncertainties: Annotated[
        File | None,
        Help("A table of the same shape, or EPA's two rows: detection limit and percent."),
    ] = None,
    *,
    output: ReportFolder = "pmf",
    factors: Annotated[
        range | int | None, Help("A range is scanned. Default: 2 to at most 8.", "N|LOW-HIGH")
    ] = None,
    columns: Annotated[
        Sequence[str], Help("Default: all numbers but time, weather and place.", "A,B")
    ] = (),
    error_pct: Annotated[
        ByColumn, Help("With no table of uncertainties. Default: 10.", "[SPECIES=]N")
    ] = None,
    detection_limit: Annotated[
        ByColumn, Help("With no table of uncertainties.", "[SPECIES=]N")
    ] = None,
    extra_pct: Annotated[float, Help("Modelling uncertainty added to every value.")] = 0,
    classify: Annotated[bool, Help("Class species by their signal-to-noise ratio.")] = True,
    strong: _Species = (),
    weak: _Species = (),
    bad: _Species = (),
    total: Annotated[str | None, Help("The sum of the others, such as PM2.5.", "SPECIES")] = None,
    skip_line: Annotated[
        Sequence[int], Help("Leave out this line's sample; repeatable.", "N")
    ] = (),
    context: _Context = (),
    wind: _Wind = (),
    zone: _Zone = None,
    period_ending: _PeriodEnding = None,
    row_hours: _RowHours = None,
    starts: Annotated[int, Help("Random starts.")] = 100,
    robust: Annotated[bool, Help("Trust outliers less.")] = True,
    bootstrap: Annotated[int, Help("0 skips the bootstrap.", "RUNS")] = 100,
    block: Annotated[int | None, Help("Default: from the data's autocorrelation.", "ROWS")] = None,
    min_correlation: Annotated[
        float, Help("For a bootstrap factor to map to a base factor.", min=0, max=1)
    ] = 0.6,
    disp: Annotated[bool, Help("Displace every strong profile value.")] = False,
    bs_disp: Annotated[
        Sequence[str], Help("Displace it in every bootstrap run; repeatable.", "SPECIES")
    ] = (),
    fpeak: Annotated[Sequence[float], Help("Rotate, as with 0.5; repeatable.")] = (),
    constrain: Annotated[
        Sequence[str], Help("2:Benzene=0, 2:Benzene=max or 2:Benzene/Toluene=0.5.", "RULE")
    ] = (),
    constraint_dq_pct: Annotated[float, Help("The rise in Q each rule may cost.")] = 0.5,
    seed: Annotated[int, Help(min=0, max=2**32 - 1)] = 0,
    **reading: Unpack[AnyTable],
) -> PmfResult:
    """Find the sources in a table of concentrations, by positive matrix factorization."""
    from nidor.reports.folder import claim_report
    from nidor.survey.pmf.analysis import Plan, apportion
    from nidor.survey.pmf.reading import read_samples
    from nidor.survey.pmf.report import ABOUT, write_report

    output, concentrations = Path(output), Path(concentrations)
    claim_report(output, "pmf", ABOUT, paths(concentrations, uncertainties, context))
    plan = Plan(
        factors=[factors] if isinstance(factors, int) else factors or (),
        starts=starts,
        robust=robust,
        seed=seed,
        categories={
            **dict.fromkeys(strong, "strong"),
            **dict.fromkeys(weak, "weak"),
            **dict.fromkeys(bad, "bad"),
        },
        classify=classify,
        total=total,
        extra_pct=extra_pct,
        bootstrap_runs=bootstrap,
        block_rows=block,
        min_correlation=min_correlation,
        disp=disp,
        bs_disp=bs_disp,
        fpeaks=fpeak,
        constraints=constrain,
        constraint_dq_pct=constraint_dq_pct,
    )
    samples = read_samples(
        concentrations,
        Path(uncertainties) if uncertainties else None,
        read_options(reading),
        columns=columns,
        error_pct=_by_column(error_pct),
        detection_limit=_by_column(detection_limit),
        skip_lines=skip_line,
        context=paths(context),
        joining=_joining(columns, wind, zone, period_ending, row_hours),
    )
    found = apportion(samples, plan)
    page = write_report(found, output, concentrations.name)
    return PmfResult(found, page, warnings=found.summary()["warnings"])


def _joining(
    columns: Sequence[str],
    wind: _Wind,
    zone: _Zone,
    period_ending: _PeriodEnding,
    row_hours: _RowHours,
) -> "Joining":
    from nidor.data.clock import zone_of
    from nidor.data.roles import WIND_DIRECTION, wind_role
    from nidor.survey.context import Joining

    for name in columns:
        if name in wind[:1] or wind_role(name) == WIND_DIRECTION:
            raise NidorError(
                f"{name} is a wind direction, in which 359 is next to 1, so it is no amount.",
                "Leave it out of {}. The report shows the wind by itself.",
                Option("columns"),
            )
    row_s = row_hours and 3600 * row_hours
    return Joining(tuple(wind), zone_of(zone) if zone else None, period_ending, row_s)


def _by_column(numbers: ByColumn) -> dict[str, float]:
    return {"": numbers} if isinstance(numbers, float | int) else dict(numbers or {})

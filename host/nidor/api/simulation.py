"""A unit and data to try nidor on, with no hardware."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from nidor.api.results import Document, NextStep, Result
from nidor.api.signatures import BoardName, File, Help, ReportFolder, checked
from nidor.core.errors import NidorError, Option
from nidor.core.files import all_or_nothing

if TYPE_CHECKING:
    import pandas as pd

    from nidor.simulation.board.lab import Lab
    from nidor.simulation.drive import Plume

_SLOWEST, _FASTEST = 0.01, 1e6
_Seed = Annotated[int, Help("The same seed gives the same data.", min=0)]
_Seconds = Annotated[float, Help("", "SECONDS")]
_Sensors = Annotated[int, Help("The size of the array, up to 1020.")]
_Repeats = Annotated[int, Help("Pulses of each gas, in training and in validation.")]
_Level = Annotated[float, Help("From 0 to 1.")]


@dataclass
class SimulatedUnit(Result):
    """It is served until the `with` block ends."""

    port: str
    board: str
    interpreter: str
    _lab: "Lab"
    plumes: "Sequence[Plume] | None" = None  # Of a drive, by the board's time.

    def wait(self) -> None:
        """Until Ctrl-C, or until the work is cancelled."""
        self._lab.port.wait()

    @property
    def has_valve(self) -> bool:
        return bool(self._lab.sim.board and self._lab.sim.board.has_valve)

    @property
    def smells(self) -> tuple[str, ...]:
        """Those that it can breathe, clean air first."""
        return self._lab.assistant.smells

    @property
    def smell(self) -> str | None:
        """Set it to give the unit one of `smells`, or None for each in turn."""
        return self._lab.assistant.smell

    @smell.setter
    def smell(self, smell: str | None) -> None:
        self._lab.assistant.breathe(smell)

    @property
    def speed(self) -> float:
        return self._lab.sim.speed

    @speed.setter
    def speed(self, speed: float) -> None:
        if not _SLOWEST <= speed <= _FASTEST:
            remedy = f"Give {{}} from {_SLOWEST:g} to {_FASTEST:g}."
            raise NidorError(f"{speed!r} is not a speed.", remedy, Option("speed"))
        self._lab.sim.speed = speed

    def drive(self, hours: float) -> "Sequence[Plume]":
        """Restart it on a new road, and return its plumes once that is driven, flat out."""
        return self._lab.assistant.drive(hours).plumes

    def plug(self, plugged: bool = True) -> None:
        """Put its cable in, or pull it. The power stays on."""
        self._lab.port.plug() if plugged else self._lab.port.unplug()

    def document(self) -> Document:
        truth = {} if self.plumes is None else {"plumes": [*map(asdict, self.plumes)]}
        return self._fields("port", "board", "interpreter") | truth


@checked
@contextmanager
def sim(
    *,
    board: Annotated[BoardName, Help("A stock board or a board file.")] = "esp32-devkit",
    flash: Annotated[
        File | None, Help("Keep the board's files in this file from run to run.")
    ] = None,
    air: Annotated[
        File | None,
        Help("A dataset to smell, one recording a valve opening. Default: exhaust, or drinks."),
    ] = None,
    unit: Annotated[
        str | None, Help("The unit of an {} table: volts, ohms or counts.", mentions=Option("air"))
    ] = None,
    drive: Annotated[
        float | None, Help("Breathe a simulated drive of this length, from power-up.", "HOURS")
    ] = None,
    speed: Annotated[
        float, Help("Run its clock up to this many times as fast.", min=_SLOWEST, max=_FASTEST)
    ] = 1.0,
    socket: Annotated[bool, Help("Serve a loopback socket, not a pseudo-terminal.")] = False,
    fault: Annotated[
        Mapping[str, str] | None,
        Help(
            "Break a sensor (open, shorted, saturated, stuck, noisy, warming), or pump=dead.",
            "SENSOR=KIND",
        ),
    ] = None,
) -> Iterator[SimulatedUnit]:
    """Serve a simulated ESP32 on a serial port, for any nidor command or mpremote."""
    from nidor.data.dataset import load_dataset
    from nidor.simulation.board.air import RoadAir
    from nidor.simulation.board.lab import open_lab
    from nidor_codegen.board import load_board

    if air and drive is not None:
        raise NidorError(f"{Option('air')} and {Option('drive')} both give the air.", "Give one.")
    wiring = load_board(board)
    dataset = load_dataset(Path(air), unit) if air else None
    faults = [f"{sensor}={kind}".rstrip("=") for sensor, kind in (fault or {}).items()]
    image = Path(flash) if flash else None
    with open_lab(wiring, dataset, image, speed, socket, faults, drive) as lab:
        simulated, port, _ = lab
        yield SimulatedUnit(
            port.name,
            wiring.name,
            simulated.interpreter.description,
            lab,
            simulated.air.drive.plumes if isinstance(simulated.air, RoadAir) else None,
            warnings=dataset.warnings if dataset else (),
            next_steps=[NextStep("doctor", port=port.name)],
        )


@dataclass
class _Simulated(Result):
    output: Path

    def _marked(self, *names: str) -> Document:
        return {"simulated": True} | self._fields("output", *names)


@dataclass
class ExhaustResult(_Simulated):
    recordings: int  # That were written.
    skipped: int  # Since the dataset had them already.
    sensors: tuple[str, ...]
    unit: str

    def document(self) -> Document:
        return self._marked("recordings", "sensors", "unit")


@checked
def simulate_exhaust(
    *,
    output: Annotated[File, Help("A dataset folder, or a .csv, .csv.gz or .parquet.")] = "exhaust",
    smells: Annotated[Sequence[str], Help("Default: the paper's five engine states.", "A,B")] = (),
    sensors: Annotated[Sequence[str], Help("Default: the paper's twelve.", "A,B")] = (),
    repeats: Annotated[int, Help("Recordings of each smell.")] = 45,
    blanks: Annotated[int, Help("Further recordings of clean air.")] = 0,
    mixtures: Annotated[int, Help("Further recordings of two smells at once.")] = 0,
    days: Annotated[int, Help("Days over which the recordings are spread.")] = 5,
    after_days: Annotated[int, Help("Days of drift before the first recording.")] = 0,
    rate: Annotated[float, Help("Readings a second.", "HZ")] = 50,
    baseline: _Seconds = 10,
    exposure: _Seconds = 90,
    recovery: _Seconds = 0,
    purge: Annotated[float, Help("Clean air between exposures.", "SECONDS")] = 210,
    board_number: Annotated[
        int, Help("Another number is another unit, with its own sensors.", min=0)
    ] = 0,
    fault: Annotated[
        Mapping[str, str] | None,
        Help("KIND is stuck, open, short, noisy, floating, frozen or poisoned.", "SENSOR=KIND"),
    ] = None,
    seed: _Seed = 0,
) -> ExhaustResult:
    """Simulate the exhaust paper's experiment: 12 sensors, 5 engine states, 45 recordings each."""
    from nidor.simulation.exhaust import simulate_exhaust
    from nidor.simulation.gases import ENGINE_STATES
    from nidor.simulation.saving import save_dataset
    from nidor.simulation.sensor_types import PAPER_SENSORS

    dataset = simulate_exhaust(
        smells=smells or ENGINE_STATES,
        sensors=sensors or PAPER_SENSORS,
        repeats=repeats,
        blanks=blanks,
        mixtures=mixtures,
        days=days,
        first_day=after_days,
        rate_hz=rate,
        baseline_s=baseline,
        exposure_s=exposure,
        recovery_s=recovery,
        purge_s=purge,
        unit=board_number,
        faults=dict(fault or {}),
        seed=seed,
    )
    output = Path(output)
    written = save_dataset(output, dataset)
    skipped = len(dataset.recordings) - written
    step = NextStep("train", output, unit=None if output.is_dir() else "ohms", output="model.json")
    return ExhaustResult(output, written, skipped, dataset.sensors, dataset.unit, next_steps=[step])


@dataclass
class DriveResult(_Simulated):
    hours: float
    sensors: tuple[str, ...]
    unit: str
    plumes: "Sequence[Plume]"

    def document(self) -> Document:
        return self._marked("hours", "sensors", "unit") | {"plumes": [*map(asdict, self.plumes)]}


@checked
def simulate_drive(
    *,
    output: Annotated[File, Help("A .csv or .csv.gz.")] = "simulated-drive.csv",
    hours: Annotated[float, Help()] = 8,
    rate: Annotated[float, Help("Readings a second.", "HZ")] = 5,
    smells: Annotated[Sequence[str], Help("Default: the paper's five engine states.", "A,B")] = (),
    sensors: Annotated[Sequence[str], Help("Default: the paper's twelve.", "A,B")] = (),
    without: Annotated[
        Sequence[str],
        Help("Leave out strength, gusts, short, second, false-start, humidity or drift.", "A,B"),
    ] = (),
    after_days: Annotated[int, Help("Days of drift before the drive.")] = 0,
    board_number: Annotated[
        int, Help("Another number is another unit, with its own sensors.", min=0)
    ] = 0,
    seed: _Seed = 0,
) -> DriveResult:
    """Simulate a log of open air, in which plumes come and go, with the truth as its labels."""
    from nidor.simulation.drive import HAZARDS, Drive
    from nidor.simulation.gases import ENGINE_STATES
    from nidor.simulation.saving import save_drive
    from nidor.simulation.sensor_types import PAPER_SENSORS

    drive = Drive(
        hours,
        smells=smells or ENGINE_STATES,
        sensors=sensors or PAPER_SENSORS,
        hazards=set(HAZARDS) ^ set(without),  # A misspelt one stays in, to be refused.
        unit=board_number,
        day=after_days,
        seed=seed,
    )
    output = Path(output)
    save_drive(output, drive, rate)
    steps = [NextStep("predict", "model.json", output, stream=True)]
    return DriveResult(output, hours, drive.sensors, "ohms", drive.plumes, next_steps=steps)


@dataclass
class OutdoorResult(_Simulated):
    rows: int
    sensors: Sequence[str]
    failure_start: str | None

    def document(self) -> Document:
        return self._marked("rows", "sensors", "failure_start")


@checked
def simulate_survey(
    *,
    output: Annotated[File, Help("A .csv or .csv.gz.")] = "simulated-survey.csv",
    days: Annotated[int, Help()] = 83,
    step: Annotated[int, Help("Time between rows.", "SECONDS")] = 60,
    failure: Annotated[bool, Help("The sensors lose their response.")] = True,
    failure_day: Annotated[
        int | None, Help("Default: day 48 of 83, or as far through the survey.")
    ] = None,
    gaps: Annotated[bool, Help("The power fails now and then.")] = True,
    seed: _Seed = 0,
) -> OutdoorResult:
    """Simulate months of outdoor air: 10 sensors, the weather, power gaps and a failure."""
    from nidor.simulation.saving import SURVEY, save_table
    from nidor.simulation.survey import simulate_survey

    day = round(days * 48 / 83) if failure_day is None else failure_day
    made = simulate_survey(
        days=days, step_s=step, failure_day=day if failure else None, gaps=gaps, seed=seed
    )
    output = Path(output)
    save_table(output, made.table, SURVEY)
    start = made.failure_start.isoformat() if made.failure_start else None
    steps = [NextStep("survey", output, output="report")]
    return OutdoorResult(output, len(made.table), made.sensors, start, next_steps=steps)


@dataclass
class ScenarioResult(_Simulated):
    rows: int
    sensors: int

    def document(self) -> Document:
        return self._marked("rows")


@checked
def simulate_scenario(
    name: Annotated[
        str,
        Help(
            "classification, segmentation, sensor-damage, quantification, habituation, "
            "event-detection, novelty, drift-1, drift-2, replacement-1 or replacement-2."
        ),
    ],
    *,
    difficulty: Annotated[int, Help("From 1 to 5.")] = 3,
    output: Annotated[
        File | None, Help("A .csv or .csv.gz. Default: named after the scenario.")
    ] = None,
    sensors: _Sensors = 1020,
    repeats: _Repeats = 30,
    concentration_noise: _Level = 0.1,
    sensor_noise: _Level = 0.1,
    drift_noise: _Level = 0.1,
    seed: _Seed = 0,
) -> ScenarioResult:
    """Write one of the benchmarks paper's scenarios, in that paper's columns."""
    from nidor.simulation.saving import SCENARIO, save_table
    from nidor.simulation.scenarios.polymer import Noise
    from nidor.simulation.scenarios.runs import Setup, simulate_scenario

    setup = Setup(sensors, repeats, Noise(concentration_noise, sensor_noise, drift_noise), seed)
    table = simulate_scenario(name, difficulty, setup).table()
    output = Path(output or f"simulated-{name}-{difficulty}.csv")
    save_table(output, table, SCENARIO)
    steps = [NextStep("import_", output, unit="ohms", output=name)]
    return ScenarioResult(output, len(table), sensors, next_steps=steps)


@dataclass
class ScoreResult(Result):
    scores: "pd.DataFrame"
    means: "pd.DataFrame"  # Over the difficulties: scenarios by contenders.
    sensors: int
    report: Path

    def document(self) -> Document:
        rows = json.loads(self.scores.to_json(orient="records"))
        return {"simulated": True, "scores": rows} | self._fields("report")


@checked
@all_or_nothing()
def simulate_score(
    scenarios: Annotated[Sequence[str], Help("Default: all eleven.")] = (),
    *,
    output: ReportFolder = "scores",
    estimator: Annotated[
        Sequence[str],
        Help(
            "Also score this, such as sklearn.svm:SVC or mine.py:estimator; repeatable.",
            "WHERE:NAME",
        ),
    ] = (),
    keep: Annotated[int, Help("Sensors that nidor keeps.", min=1)] = 16,
    sensors: _Sensors = 1020,
    repeats: _Repeats = 30,
    concentration_noise: _Level = 0.1,
    sensor_noise: _Level = 0.1,
    drift_noise: _Level = 0.1,
    seed: Annotated[int, Help(min=0, max=2**32 - 1)] = 0,
) -> ScoreResult:
    """Score nidor, a plain forest and your own estimators on the scenarios, and plot the table."""
    from nidor.reports.folder import claim_report
    from nidor.simulation.scenarios.catalogue import SCENARIOS
    from nidor.simulation.scenarios.contenders import Estimators, load_estimator
    from nidor.simulation.scenarios.polymer import Noise
    from nidor.simulation.scenarios.report import mean_scores, write_report
    from nidor.simulation.scenarios.runs import Setup
    from nidor.simulation.scenarios.scoring import score_scenarios, usual_contenders

    setup = Setup(sensors, repeats, Noise(concentration_noise, sensor_noise, drift_noise), seed)
    claim_report(Path(output), "simulate score", ["scores.csv"])
    contenders = usual_contenders(setup, keep)
    contenders |= {name: Estimators.of(load_estimator(name)) for name in estimator}
    scores = score_scenarios(contenders, list(scenarios or SCENARIOS), setup)
    page = write_report(scores, setup, Path(output))
    return ScoreResult(scores, mean_scores(scores), sensors, page)

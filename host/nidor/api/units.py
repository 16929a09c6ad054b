"""A unit on a port: flashing it, asking how it is, and pulling its log."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from nidor.api.results import Document, NextStep, Result
from nidor.api.signatures import AppFile, BoardName, File, Files, Help, Port, checked, paths
from nidor.core.errors import NidorError, Option
from nidor.core.files import all_or_nothing, claim, write_text

if TYPE_CHECKING:
    from nidor.device.doctor import Finding
    from nidor.device.flash import Flashed
    from nidor.device.fleet import Collected
    from nidor.device.pull import Pulled
    from nidor.device.pull_summary import Summary


@dataclass
class FlashResult(Result):
    flashed: "Flashed"

    def document(self) -> Document:
        return asdict(self.flashed)


@checked
def flash(
    model: Annotated[File | None, Help("From `nidor train`. Without one, a recorder.")] = None,
    *,
    board: Annotated[BoardName, Help("A board's name or TOML file; see `nidor boards`.")],
    port: Port = None,
    app: AppFile = None,
    remove_app: Annotated[bool, Help("Take the unit's app off it. Otherwise it stays.")] = False,
    firmware: Annotated[
        File | None, Help("MicroPython's .bin file, instead of downloading it.")
    ] = None,
    install: Annotated[bool, Help("Install MicroPython over whatever the chip holds.")] = False,
    ask_password: Callable[[str], str] | None = None,
) -> FlashResult:
    """Put a model or a recorder on a board, and test it there."""
    from nidor.device.flash import flash
    from nidor_codegen.app import load_app
    from nidor_codegen.board import load_board
    from nidor_codegen.model import load_model

    if app and remove_app:
        raise NidorError("", "Give {} or {}, not both.", Option("app"), Option("remove_app", True))
    loaded = load_model(Path(model)) if model else None
    image = Path(firmware) if firmware else None
    wired = load_board(board)
    program = load_app(Path(app), wired.arch) if app else None
    flashed = flash(
        loaded, wired, port, image, install, app=program, keep_app=not remove_app, ask=ask_password
    )
    steps = [] if model else [NextStep("doctor"), NextStep("record")]
    return FlashResult(flashed, warnings=flashed.warnings, next_steps=steps)


@dataclass
class StatusResult(Result):
    unit: dict[str, Any]  # As the unit and its log report themselves.

    def document(self) -> Document:
        return self.unit

    def lines(self) -> dict[str, str]:
        """In words, by subject."""
        status = self.unit
        lines = {
            "Unit": f"{status['unit']} on {status['port']}",
            "Chip": f"{status['chip']}, MicroPython {status['micropython']}",
        }
        if not status["board"]:
            return lines | {"Model": "nidor is not installed; run `nidor flash`"}
        calibrated = ", calibrated" if status["calibrated_for"] == status["model"] else ""
        lost = f", {status['unlogged']:,} not logged" if status["unlogged"] else ""
        network = {"Network": status["network"]} if status["network"] else {}
        lines |= {
            "Board": f"{status['board']} ({status['arch']})",
            "Model": status["model"] + calibrated if status["model"] else "none: it is a recorder",
            **({"App": status["app"]} if status["app"] else {}),
            "Sensors": ", ".join(
                pin if pin == sensor else f"{sensor} on {pin}"
                for sensor, pin in status["wiring"].items()
            ),
            "Log": f"{status['records']:,} records, {status['unpulled']:,} not yet pulled{lost}",
            "Space": f"{status['space']}, {status['free_bytes'] // 1000:,} kB free",
        }
        return lines | network


@checked
def status(*, port: Port = None) -> StatusResult:
    """Summarise a unit: its chip, model and log."""
    from nidor.device.app import trouble_text
    from nidor.device.network import advice
    from nidor.device.status import SPACE_TROUBLES, unit_status

    unit = unit_status(port)
    warnings = list(filter(None, (unit["cannot_start"], SPACE_TROUBLES.get(unit.get("space", "")))))
    if troubles := [f"{name} is {kind}" for name, kind in unit["faults"].items()]:
        warnings.append(f"{'; '.join(troubles)}. Run `nidor doctor`.")
    if alarms := [alarm for alarm in unit["alarms"] if alarm != "sensor fault"]:
        warnings.append(f"The unit's alarms: {', '.join(alarms)}.")
    if unit["app_trouble"]:
        warnings.append(trouble_text(unit["app"], unit["app_trouble"]))
    if unit.get("network") not in (None, "connected", "connecting"):
        trouble = unit["network"]
        warnings.append(f"The unit was not publishing: {trouble}. {advice(trouble)}".strip())
    if unit["rolled_back"]:
        warnings.append(f"The last update was rolled back: {unit['rolled_back']}.")
    if unit["model"] and unit["calibrated_for"] not in (None, unit["model"]):
        warnings.append(
            "The unit's calibration is for another model, and is set aside. Flashing again "
            "uses it or says why not; `nidor calibrate` replaces or clears it."
        )
    if unit["on_trial"]:
        warnings.append(
            "The last update has not yet started well. If it cannot, it will be rolled back."
        )
    return StatusResult(unit, warnings=warnings)


@dataclass
class DoctorResult(Result):
    """`ok` is false, and the exit code 1, if any of `findings` is a fault. Warnings do not count.

    A report is JSON of the format `nidor-doctor`, version 1. It has `computer`, `unit`, `board`,
    `resources`, `sampling`, `channels`, `findings` and any `failure`. It holds no port, path, chip
    id, date, network, model or name that you chose.
    """

    ok: bool
    findings: list["Finding"]
    report: Path | None = None

    def document(self) -> Document:
        findings = [asdict(finding) for finding in self.findings]
        return self._fields("ok", "report") | {"findings": findings}


@checked
def doctor(
    *,
    port: Port = None,
    seconds: Annotated[
        int, Help("How long to read the sensors, in clean air.", min=1, max=600)
    ] = 10,
    report: Annotated[
        File | None, Help("Also write versions, timings and noise, with nothing personal.", "FILE")
    ] = None,
) -> DoctorResult:
    """Check the port, the firmware and each sensor, and say what to fix."""
    from nidor.device.doctor import examine
    from nidor.device.report import KIND, Report

    file, facts, failure = Path(report) if report else None, Report(), None
    with all_or_nothing():
        claim(file, KIND)
        try:
            findings = examine(port, seconds, facts if file else None)
        except NidorError as error:  # A board that cannot be reached is worth a report too.
            facts.add_failure(failure := error)
        if file:
            write_text(file, facts.text())
    if failure:
        raise failure
    ok = not any(finding.severity == "fault" for finding in findings)
    return DoctorResult(ok, findings, file)


@dataclass
class PullResult(Result):
    output: Path
    files: list[Path]
    summary: "Summary"
    pulled: "Pulled | None"  # From a unit on a port.
    collected: "Collected | None" = None  # From a broker.

    def document(self) -> Document:
        source = self.pulled or self.collected
        transfer = asdict(source) if source else {}
        return asdict(self.summary) | transfer | {"files": list(map(str, self.files))}


@checked
def pull(
    *,
    output: Annotated[File, Help("Folder to add to. Several units may share it.", "DIR")] = "field",
    port: Port = None,
    from_: Annotated[
        Files,
        Help("Instead of a unit, merge another pulled folder or a copy of a unit's /log.", "DIR"),
    ] = (),
    broker: Annotated[
        str | None,
        Help(
            "Instead, collect every unit from an MQTT broker: a board file, or [USER@]HOST[:PORT]."
        ),
    ] = None,
    keep: Annotated[bool, Help("Do not let the unit reuse the space of what is pulled.")] = False,
    ask_password: Callable[[str], str] | None = None,
) -> PullResult:
    """Copy what is new in a unit's field log, and write it as Parquet and CSV."""
    from nidor.device.pull import pull
    from nidor.device.pull_summary import summarize
    from nidor.field.store import FieldStore

    sources = {"port": port, "from_": from_, "broker": broker}
    if len(given := [Option(name) for name, value in sources.items() if value]) > 1:
        raise NidorError("", "Give {} or {}, not both.", *given[:2])
    output = Path(output)
    store = FieldStore(output, may_be_new=True)
    known = store.exported()
    for source in paths(from_):
        store.merge(source)
    pulled = None if from_ or broker else pull(store, port, release=not keep)
    collected = None
    if broker:
        from nidor.device.broker import Broker, broker_address
        from nidor.device.fleet import collect

        with Broker(broker_address(str(broker)), ask_password) as connection:
            collected = collect(store, connection)
    files = list(store.export())
    summary = summarize(store, known, pulled)
    steps = [NextStep("survey", output, output="report"), NextStep("label", output)]
    steps = steps if summary.records else []
    summary.warnings.extend(collected.warnings if collected else ())
    return PullResult(
        output, files, summary, pulled, collected, warnings=summary.warnings, next_steps=steps
    )

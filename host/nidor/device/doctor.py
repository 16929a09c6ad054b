"""Checks a unit from its port to each of its sensors, and says what to fix."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nidor import progress
from nidor.device import digital_checks as digital
from nidor.device import network
from nidor.device.bench import Bench, Stream, at_rail
from nidor.device.errors import BoardError
from nidor.device.flash import OLDEST_MICROPYTHON
from nidor.device.link import Link
from nidor.device.neighbours import start_obstacle
from nidor.device.report import Report
from nidor.device.resources import Resources, measure_resources
from nidor.device.status import SPACE_TROUBLES
from nidor.device.upload import Uploader
from nidor.signal.levels import from_levels
from nidor_codegen.board.schedule import READING_SHARE
from nidor_codegen.bundle import WORKING_HEAP_BYTES
from nidor_codegen.errors import Option
from nidor_codegen.layout import slot_folder
from nidor_codegen.parts import OPTIONAL_PARTS
from nidor_fw.channels import Channels, count
from nidor_fw.levels import NO_READING
from nidor_fw.verdict import fault_name

Severity = Literal["ok", "warning", "fault"]

_PERIOD_US = 20_000
_RESTART_AFTER_S = 60
_LOOKS = 4
_WARMING_PCT_A_MINUTE = 2.0
_SIGNIFICANT = 4  # Standard errors.
_OFTEN = 0.02
_CROWDED = 0.75  # Of the ceiling.
_FAINT = 1.3  # Times the floor.

_ADVICE = {
    "no reply": "Check the converter's power, its bus wires and its address.",
    "open": "Seat the sensor, and check its 5 V and its wire to the input. If they are sound, "
    "fit a larger load resistor, or read an MQ module through an ADS1115.",
    "shorted": "Look for a bridge across the sensor, or a load resistor that misses ground. On a "
    "module, the wire goes to AO, not DO.",
    "saturated": "Give it clean air and time to warm. If it stays there, fit a smaller load "
    "resistor or a stronger divider.",
    "intermittent": "Look for a loose socket or jumper.",
    "stuck": "Check that the wire goes to the sensor, and not to a fixed voltage.",
    "flat": "A quiet converter can do that. If a smell does not move it, check the wire.",
    "noisy": "If the input floats, connect it. Otherwise put 100 nF from it to ground, shorten the "
    "wire, and join the grounds at one point.",
    "warming": "Leave it powered in clean air: a few minutes after a smell, half an hour from "
    "cold, or days if the sensor is new.",
    "near ceiling": "A strong smell will saturate it. Fit a smaller load resistor.",
    "near floor": "Cleaner air will read as an open sensor. Fit a larger load resistor, or read "
    "an MQ module through an ADS1115.",
}
_DIGITAL_FAULTS = ("no reply", "open", "saturated", "intermittent", "too cold")
_SCAN = "b._i2c().scan() if hasattr(b, '_i2c') else None"  # Bench has imported the board as b.


@dataclass(frozen=True)
class Finding:
    subject: str
    severity: Severity
    state: str
    detail: str
    advice: str = ""


@dataclass(frozen=True)
class ChannelLimits:
    """A channel's limits, in volts at its converter."""

    floor_v: float
    ceiling_v: float
    supply_v: float
    divider_ratio: float
    load_ohm: float  # 0 if unknown.


def examine(
    port: str | None = None, seconds: float = 10, report: Report | None = None
) -> list[Finding]:
    """A port with no MicroPython behind it raises NidorError, which says what to do."""
    with Link(port, _RESTART_AFTER_S + round(seconds)) as link:
        if report:
            report.add_unit(link)
        findings = [_port(link), *_firmware(link)]
        if link.slot and not any(finding.severity == "fault" for finding in findings):
            try:
                findings += _at_work(link, seconds, report)
            except BoardError as error:
                advice = "Check that the board file fits this board, and run `nidor flash` again."
                findings.append(Finding("sensors", "fault", "unreadable", error.exception, advice))
    if report:
        report.add_states((finding.subject, finding.state) for finding in findings)
    return findings


def _at_work(link: Link, seconds: float, report: Report | None) -> list[Finding]:
    with progress.task("Measuring the unit"):
        resources = measure_resources(link)
    if report:
        report.add_board(link)
        report.add_resources(resources)
    bench = Bench(link, "voltage")
    findings = _hardware(bench, seconds)
    if report:
        report.add_channels(bench, max(_PERIOD_US, bench.easy_period_us))
    findings += [_pace(bench, resources)] if bench.read_us else []
    return [*findings, _memory(resources), _log(resources), *_network(link)]


def _network(link: Link) -> Iterator[Finding]:
    if not network.has_radio(link):
        return
    with progress.task("Connecting to the broker"):
        trouble = network.try_connection(link)
    if trouble:
        yield Finding(
            "network", "warning", trouble, "records wait in the log", network.advice(trouble)
        )
    else:
        yield Finding("network", "ok", "ok", "the broker took a message")


def _pace(bench: Bench, resources: Resources) -> Finding:
    period_us = resources.model_period_us or max(_PERIOD_US, bench.rig.shortest_period_us)
    read_us, share = bench.read_us, bench.read_us / period_us
    detail = (
        f"{read_us / 1000:.1f} ms a reading, {share:.0%} of the time at {1e6 / period_us:.3g} Hz"
    )
    if share <= READING_SHARE:
        return Finding("pace", "ok", "ok", detail)
    slower = Option("rate", 1_000_000 // bench.easy_period_us)
    advice = f"Record at {slower} or less, and train on that."
    is_fault = share > 1 and resources.model_period_us
    return Finding("pace", "fault" if is_fault else "warning", "slow", detail, advice)


def _memory(resources: Resources) -> Finding:
    detail = f"{resources.free_heap_bytes // 1000} kB of heap free"
    if resources.free_heap_bytes >= WORKING_HEAP_BYTES:
        return Finding("memory", "ok", "ok", detail)
    advice = f"Train with a smaller {Option('keep')}, and see that boot.py loads nothing large."
    return Finding("memory", "warning", "short", detail, advice)


def _log(resources: Resources) -> Finding:
    detail = f"{resources.log_free_bytes // 1000:,} kB free"
    if advice := SPACE_TROUBLES.get(resources.log_space):
        return Finding("log", "fault", resources.log_space, detail, advice)
    if resources.log_space == "low":
        return Finding("log", "warning", "low", detail, "Run `nidor pull`.")
    return Finding("log", "ok", "ok", detail)


def _port(link: Link) -> Finding:
    device = link.device
    detail = f"{link.port}: {device.chip}, MicroPython {device.version_text}"
    if device.version < OLDEST_MICROPYTHON:
        oldest = ".".join(map(str, OLDEST_MICROPYTHON))
        return Finding(
            "port", "fault", "too old", detail, f"Install MicroPython {oldest} or later."
        )
    return Finding("port", "ok", "ok", detail)


def _firmware(link: Link) -> Iterator[Finding]:
    if failure := link.state.get("failure"):
        advice = "Run `nidor flash` again, with the board file that fits this board."
        yield Finding("update", "warning", "rolled back", failure, advice)
    if not link.slot:
        flash = f"nidor flash {Option('board', 'NAME')}"
        advice = f"Run `{flash}` to make it a recorder, then `nidor doctor` again."
        yield Finding("firmware", "warning", "not installed", "the sensors are unchecked", advice)
        return
    if obstacle := start_obstacle(link):
        yield Finding("start", "fault", "blocked", obstacle.cause, obstacle.remedy)
    try:
        manifest, damaged = link.manifest(), Uploader(link).stale(slot_folder(link.slot))
    except BoardError:
        manifest, damaged = {}, ["its manifest"]
    if damaged:
        yield Finding("firmware", "fault", "damaged", ", ".join(damaged), "Run `nidor flash`.")
    else:
        holds = f"model {manifest['model']}" if manifest["model"] else "a recorder"
        yield Finding("firmware", "ok", "ok", f"{holds} for {manifest['board']}")


def _hardware(bench: Bench, seconds: float) -> list[Finding]:
    # The unit may have been stopped in an exposure, and should get the chance to recover.
    for _ in range(_LOOKS):
        findings = list(_look(bench, seconds))
        if not any(finding.state == "warming" for finding in findings):
            break
    return findings


def _look(bench: Bench, seconds: float) -> Iterator[Finding]:
    period_us = max(_PERIOD_US, bench.easy_period_us)
    with progress.task("Reading the sensors", seconds) as advance:
        stream = bench.stream(period_us, round(seconds * 1e6 / period_us), advance)
    facts = bench.inspect()
    is_missing = None in facts["pins_uv"] or facts["failing"]
    facts["i2c"] = bench.link.evaluate(_SCAN) if is_missing else None
    limits = [_limits(facts, index) for index in range(len(bench.rig.sensors))]
    faults = channel_faults(stream.levels, limits, facts["pins_uv"])
    for index, (sensor, socket) in enumerate(zip(bench.rig.sensors, bench.rig.inputs, strict=True)):
        state, detail, advice = _channel(stream, facts, index, limits[index], faults[index])
        is_fault = faults[index] or state in _DIGITAL_FAULTS
        severity: Severity = "fault" if is_fault else "ok" if state == "ok" else "warning"
        subject = sensor if sensor.partition("-")[0] == socket else f"{sensor} on {socket}"
        yield Finding(subject, severity, state, detail, advice)
    yield _timing(stream)
    yield from _other_parts(stream, facts)


def _limits(facts: dict[str, Any], index: int) -> ChannelLimits | None:
    """None for a digital sensor, which the firmware of nidor 0.1 does not know."""
    if "digital" in facts and facts["digital"][index]:
        return None
    floor_uv, ceiling_uv, supply_uv, ratio, load_ohm = facts["circuits"][index]
    return ChannelLimits(floor_uv / 1e6, ceiling_uv / 1e6, supply_uv / 1e6, ratio, load_ohm)


def channel_faults(
    levels: NDArray[np.uint16],
    limits: Sequence[ChannelLimits | None],
    last_uv: Sequence[int | None],
) -> list[str]:
    """What a running unit would call each channel, from rows of voltage levels; "" if sound."""
    channels = Channels([(1, 1e6 * each.supply_v if each else 0) for each in limits])
    ratios = [each.divider_ratio if each else np.inf for each in limits]
    pins_uv = np.rint(1e6 * from_levels(levels * ~at_rail(levels), "volts") / ratios).astype(int)
    for readings, row in zip(pins_uv.tolist(), levels.tolist(), strict=True):
        count(channels.words, readings, row, len(limits))
    channels.judge(len(levels), array("I", [NO_READING if uv is None else uv for uv in last_uv]))
    return [fault_name(state) if state else "" for state in channels.states]


def _channel(
    stream: Stream, facts: dict[str, Any], index: int, limits: ChannelLimits | None, fault: str
) -> tuple[str, str, str]:
    """Its state, the evidence, and what to do."""
    levels = stream.levels[:, index]
    if not limits:
        chip, in_volts = digital.Chip(*facts["digital"][index]), bool(facts["circuits"][index])
        state, detail = digital.diagnose_digital(
            stream.time_s, levels, chip, in_volts, facts["pins_uv"][index] is None, facts["i2c"]
        )
        return state, detail, (_ADVICE | digital.ADVICE).get(state, "")
    state, detail = diagnose(stream.time_s, levels, limits, fault)
    return state, detail + _bus_note(facts) * (state == "no reply"), _ADVICE.get(state, "")


def _bus_note(facts: dict[str, Any]) -> str:
    return "" if facts["i2c"] is None else f"; {digital.bus_text(facts['i2c'])}"


def diagnose(
    time_s: NDArray[np.float64], levels: NDArray[np.uint16], limits: ChannelLimits, fault: str
) -> tuple[str, str]:
    """A channel's fault, or else any warning, and the evidence, from its levels in clean air."""
    railed = at_rail(levels)
    at_a_rail = {
        "no reply": "its converter does not answer",
        "open": f"at or under {limits.floor_v:.3f} V, the least that can be read",
        "shorted": f"{limits.supply_v:.3f} V, the whole supply",
        "saturated": f"at or over {limits.ceiling_v:.3f} V, the most that can be read",
        "intermittent": f"{railed.mean():.0%} of readings are out of range or missing",
    }
    if fault in at_a_rail:
        return fault, at_a_rail[fault]
    volts = from_levels(levels[~railed], "volts") / limits.divider_ratio
    rest_v = float(np.median(volts))
    drift_v_s, error_v_s, noise_v = _trend(time_s[~railed], volts)
    drift_pct = 100 * 60 * drift_v_s / rest_v
    detail = f"{rest_v:.3f} V, noise {1000 * noise_v:.1f} mV"
    if limits.load_ohm:
        detail += f", {limits.load_ohm * (limits.supply_v / rest_v - 1) / 1000:.1f} kohm"
    if np.ptp(volts) == 0:
        return fault or "flat", f"every reading is {rest_v:.3f} V"
    if fault:
        return fault, detail
    if abs(drift_pct) > _WARMING_PCT_A_MINUTE and abs(drift_v_s) > _SIGNIFICANT * error_v_s:
        return "warming", f"{detail}, moving {drift_pct:+.1f}% a minute"
    if rest_v > _CROWDED * limits.ceiling_v:
        return "near ceiling", f"{detail}; the top is {limits.ceiling_v:.2f} V"
    if rest_v < _FAINT * limits.floor_v:
        return "near floor", f"{detail}; the bottom is {limits.floor_v:.3f} V"
    return "ok", detail


def _trend(time_s: NDArray[np.float64], volts: NDArray[np.float64]) -> tuple[float, float, float]:
    """Slope, its standard error, and scatter. Medians keep spikes out of all three."""
    half = len(volts) // 2
    slopes = (volts[half : 2 * half] - volts[:half]) / (time_s[half : 2 * half] - time_s[:half])
    slope = float(np.median(slopes))
    # Second differences, a little apart, see hum as well as hiss, but not a smooth curve.
    lag = max(1, len(volts) // 50)
    bends = volts[2 * lag :] - 2 * volts[lag:-lag] + volts[: -2 * lag]
    noise = 1.48 / np.sqrt(6) * float(np.median(np.abs(bends - np.median(bends))))
    return slope, 1.25 * noise * np.sqrt(2 / half) / (time_s[half] - time_s[0]), noise


def _timing(stream: Stream) -> Finding:
    ticks = len(stream.ticks) + stream.lost_ticks
    often_late = stream.late_ticks if stream.late_ticks > _OFTEN * ticks else 0
    troubles = (
        (stream.lost_ticks, "readings lost on the cable", "Try another, shorter USB cable."),
        (stream.bus_errors, "bus errors", "Shorten the converters' wires and check the pull-ups."),
        (often_late, "late readings", "Lower the rate."),
    )
    for times, what, advice in troubles:
        if times:
            return Finding("sampling", "warning", "unsteady", f"{times} {what}", advice)
    return Finding("sampling", "ok", "ok", f"{ticks} readings at {1e6 / stream.period_us:.3g} Hz")


def _other_parts(stream: Stream, facts: dict[str, Any]) -> Iterator[Finding]:
    for heading in facts["failing"]:
        detail = f"the unit works without it{_bus_note(facts)}"
        advice = f"Check its wires, or take [{heading}] out of the board file if it is not fitted."
        yield Finding(heading, "warning", "no reply", detail, advice)
    measured = facts | {"temperature_c": stream.temperature_c, "humidity_pct": stream.humidity_pct}
    for heading, part in OPTIONAL_PARTS.items():
        match part.examine(measured):
            case detail, "":
                yield Finding(heading, "ok", "ok", detail)
            case detail, advice:
                yield Finding(heading, "warning", "out of range", detail, advice)

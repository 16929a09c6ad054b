"""A log's frames as tables: one of records, and one of notes."""

import struct
from binascii import crc32
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nidor.core.wording import amount_text
from nidor.field.segments import Frame, Segment
from nidor_fw import log_format, verdict
from nidor_fw.log_format import AMBIENT, CYCLE, HEAD_BYTES, NOTE, SHORT, Layout
from nidor_fw.trace import BASELINE, EXTREME, FIRST_BIN, LEVELS_PER_OCTAVE
from nidor_fw.verdict import amount, bound_of

Columns = dict[str, Any]
Bytes = NDArray[np.uint8]

KINDS = {CYCLE: "cycle", SHORT: "short", AMBIENT: "ambient"}
TIME_SOURCES = {1: "clock", 2: "gps", log_format.HOST_TIME: "host"}
_NOTES = {
    log_format.BOOT: "boot",
    log_format.READY: "ready",
    log_format.HEALTH: "health",
    log_format.TIME: "clock",
    log_format.ERROR: "error",
    log_format.STOP: "stop",
    log_format.PARTS: "parts",
    log_format.APP: "app",
}
# A context's attribute, its column, and how many of the one make the other.
CONTEXT_COLUMNS = {
    "temperature_cdeg": ("temperature_c", 100),
    "humidity_cpct": ("humidity_pct", 100),
    "latitude_udeg": ("latitude", 1e6),
    "longitude_udeg": ("longitude", 1e6),
    "rpm": ("rpm", 1),
    "load_pct": ("load_pct", 1),
    "supply_mv": ("supply_v", 1000),
}
_JUDGEMENT = np.dtype([("", "<" + code) for code in log_format.JUDGEMENT[1:]])


def setup_id(layout: Layout) -> str:
    return f"{crc32(layout.text):08x}"


def record_tables(segments: Sequence[Segment]) -> Iterator[pd.DataFrame]:
    """A table for each description and kind of record."""
    alike: dict[bytes, list[Segment]] = {}
    for segment in segments:
        if segment.layout:
            alike.setdefault(segment.layout.text, []).append(segment)
    for group in alike.values():
        layout = group[0].layout
        assert layout
        data = np.frombuffer(b"".join(segment.data for segment in group), np.uint8)
        frames = np.array([f for segment in group for f in segment.frames], np.int64).reshape(-1, 5)
        sizes = np.array([len(segment.data) for segment in group])
        frames[:, 0] += np.repeat(np.cumsum(sizes) - sizes, [len(s.frames) for s in group])
        for kind in KINDS:
            if len(chosen := frames[frames[:, 1] == kind]):
                yield _table(layout, kind, data, chosen)


def _table(layout: Layout, kind: int, data: Bytes, frames: NDArray[np.int64]) -> pd.DataFrame:
    about = layout.description
    starts, _, numbers, boots, uptimes_s = frames.T
    bodies = data[starts[:, None] + HEAD_BYTES + np.arange(layout.body_bytes[kind])]
    columns: Columns = {
        "unit": about["unit"],
        "log": about["log"],
        "boot": boots,
        "number": numbers,
        "uptime_s": uptimes_s,
        "kind": KINDS[kind],
        "model": about["model"],
        "setup": setup_id(layout),
    }
    columns |= _ambient(about, bodies) if kind == AMBIENT else _cycles(about, bodies, kind)
    columns |= _context(data, starts, HEAD_BYTES + layout.body_bytes[kind])
    return pd.DataFrame(columns)


def _ambient(about: dict[str, Any], bodies: Bytes) -> Columns:
    levels = _words(bodies[:, 2:])
    return {
        "exposure_s": 0.0,
        "air_type": _names(about, bodies[:, 0]) if about["air_types"] else None,
        "faults": _sensor_names(about, levels == 0),
        "alarms": _alarm_names(bodies[:, 1]),
        "trainable": False,
        **_by_sensor(about, "level", levels, levels == 0),
    }


def _cycles(about: dict[str, Any], bodies: Bytes, kind: int) -> Columns:
    sensors, targets = len(about["sensors"]), about["estimates"]
    ends = np.cumsum([_JUDGEMENT.itemsize, (sensors + 1) // 2, 2 * len(targets)])
    judgement, packed_faults, estimates, trace = np.split(bodies, ends, axis=1)
    fields = np.ascontiguousarray(judgement).view(_JUDGEMENT)[:, 0]
    judged = [fields[name] for name in _JUDGEMENT.names or ()]
    faulty = _unpack_faults(packed_faults, sensors) != verdict.SOUND
    levels = _words(trace).reshape(len(bodies), sensors, -1)
    steps = levels.astype(np.int32) - levels[:, :, BASELINE, None]
    columns: Columns = {
        "kind": np.where(judged[log_format.ALARMS] & log_format.CUT, "cut", KINDS[kind]),
        "exposure_s": about["bin_ends"][-1] * about["period_us"] / 1e6,
        **_verdicts(about, judged),
        "faults": _sensor_names(about, faulty),
        "alarms": _alarm_names(judged[log_format.ALARMS]),
        "late_ticks": judged[log_format.LATE_TICKS].astype(float),
        # Drifted cycles are the very ones to retrain on.
        "trainable": (kind == CYCLE)
        & (judged[log_format.ALARMS] | log_format.DRIFT == log_format.DRIFT),
        **_estimates(targets, _words(estimates)),
        **_by_sensor(about, "level", levels[:, :, BASELINE], faulty),
        **_by_sensor(about, "response", steps[:, :, EXTREME], faulty),
    }
    for slot in range(FIRST_BIN, levels.shape[2]):
        columns |= _by_sensor(about, f"bin{slot - FIRST_BIN + 1:02}", steps[:, :, slot], faulty)
    if kind == CYCLE:
        columns["trace"] = [row.tobytes() for row in trace]
    return columns


def _verdicts(about: dict[str, Any], judged: list[NDArray[Any]]) -> Columns:
    if not about["model"]:
        return {}
    facts = verdict.decode(judged, lambda codes: _names(about, codes))
    labels, cells = facts.pop("label"), judged[verdict.BMU]
    bmu = np.where(cells == verdict.NO_CELL, np.nan, cells)
    if not about["classifier"]:
        return {"air_type": labels, "bmu": bmu, "novelty": facts["novelty"]}
    ends_s = np.array([np.nan, *about["bin_ends"]]) * about["period_us"] / 1e6
    return facts | {
        "verdict": labels,
        "bmu": bmu,
        "early_seconds": ends_s.take(judged[verdict.EARLY_BINS], mode="clip"),
        "mixture": _blends(about, *judged[log_format.BLEND : log_format.BLEND + 3]),
    }


def _blends(about: dict[str, Any], first: Bytes, second: Bytes, percent: Bytes) -> list[str | None]:
    blends = zip(_names(about, first), _names(about, second), percent.tolist(), strict=True)
    return [f"{pct}% {a}; {100 - pct}% {b}" if a != b else None for a, b, pct in blends]


def _estimates(targets: list[Any], codes: NDArray[np.uint16]) -> Columns:
    columns: Columns = {}
    for (name, scale), column in zip(targets, codes.T.tolist(), strict=True):
        columns[f"estimate_{name}"] = np.array([amount(code, scale) for code in column], float)
        bounds = [amount_text(None, bound_of(code, scale)) for code in column]
        if any(bounds):
            columns[f"bound_{name}"] = bounds
    return columns


def _context(data: Bytes, starts: NDArray[np.int64], offset: int) -> Columns:
    columns = {}
    at = starts + offset
    for bit, group in enumerate(log_format.CONTEXT):
        present = (data[starts] >> bit & 1).astype(bool)
        for attribute, size, lowest, step in group:
            steps = data[at[present, None] + np.arange(size)] @ 256 ** np.arange(size)
            name, per_unit = CONTEXT_COLUMNS[attribute]
            columns[name] = np.full(len(starts), np.nan)
            columns[name][present] = np.where(
                steps == 256**size - 1, np.nan, (lowest + step * steps) / per_unit
            )
            at = at + size * present
    return columns


def _words(pairs: Bytes) -> NDArray[np.uint16]:
    return np.ascontiguousarray(pairs).view("<u2")


def _unpack_faults(packed: Bytes, sensors: int) -> Bytes:
    return np.stack([packed & 15, packed >> 4], axis=-1).reshape(len(packed), -1)[:, :sensors]


def _names(about: dict[str, Any], labels: Bytes) -> NDArray[np.object_]:
    return _by_byte(lambda code: verdict.label_name(about["classes"], code), labels)


def _alarm_names(alarms: Bytes) -> NDArray[np.object_]:
    return _by_byte(lambda bits: "; ".join(log_format.alarm_names(bits)), alarms)


def _by_byte(name: Callable[[int], str | None], codes: Bytes) -> NDArray[np.object_]:
    return np.array([name(code) for code in range(256)], object)[codes]


def _sensor_names(about: dict[str, Any], chosen: NDArray[np.bool_]) -> NDArray[np.object_]:
    names, sensors = np.full(len(chosen), "", object), np.array(about["sensors"], object)
    for row in np.flatnonzero(chosen.any(axis=1)):
        names[row] = "; ".join(sensors[chosen[row]])
    return names


def _by_sensor(
    about: dict[str, Any], prefix: str, levels: NDArray[Any], faulty: NDArray[np.bool_]
) -> Columns:
    octaves = np.where(faulty, np.nan, levels / LEVELS_PER_OCTAVE).astype(np.float32)
    return {f"{prefix}_{name}": octaves[:, index] for index, name in enumerate(about["sensors"])}


def note_rows(segments: Sequence[Segment]) -> Iterator[Columns]:
    for segment in segments:
        for frame in segment.frames:
            if segment.layout and frame.kind == NOTE:
                yield _note_row(segment.layout.description, frame, *segment.note(frame))


def _note_row(about: dict[str, Any], frame: Frame, code: int, payload: bytes) -> Columns:
    row: Columns = {"unit": about["unit"], "log": about["log"], "boot": frame.boot}
    row |= {"number": frame.number, "uptime_s": frame.uptime_s, "note": _NOTES.get(code, "other")}
    text = payload.decode(errors="replace")  # A long one is cut, even within a letter.
    match code:
        case log_format.BOOT:
            _, unlogged, cause, since_s, warming_s = struct.unpack(log_format.BOOT_NOTE, payload)
            row |= {"unlogged": unlogged, "since_s": since_s, "warming_s": warming_s}
            row["text"] = log_format.RESET_CAUSES[cause]
        case log_format.TIME:
            _, row["unix_s"], source = struct.unpack(log_format.TIME_NOTE, payload)
            row["text"] = TIME_SOURCES[source]
        case log_format.HEALTH:
            row["text"] = _health_text(about["sensors"], payload)
        case log_format.PARTS:
            row["text"] = f"not answering: {text}" if text else "all answering"
        case _:
            row["text"] = text
    return row


def _health_text(sensors: list[str], payload: bytes) -> str:
    faults = _unpack_faults(np.frombuffer(payload[1:], np.uint8)[None], len(sensors))[0]
    troubles = log_format.alarm_names(payload[0] & ~log_format.SENSOR_FAULT)
    for sensor, fault in zip(sensors, faults.tolist(), strict=True):
        if fault:
            troubles.append(f"{sensor} {verdict.fault_name(fault)}")
    return "; ".join(troubles) or "sound"

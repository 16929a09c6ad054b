"""Field logs for tests: written byte by byte on the host, or by a unit on the simulated board."""

import json
import struct
from array import array
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace

from nidor.field.store import FieldStore
from nidor.simulation.board.air import RecordedAir
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen.board import load_board
from nidor_codegen.bundle import build_bundle
from nidor_fw import log_format
from nidor_fw.log_format import AMBIENT, CYCLE, NOTE, Layout
from tests.support.trained import exhaust_model, short_exhaust

DESCRIPTION = {
    "unit": "a1b2c3d4e5f6",
    "log": "0000beef",
    "model": "0123456789abcdef",
    "sensors": ["A", "B", "C", "D", "E", "F"],
    "classes": ["diesel", "=SUM(A1)", "柴油"],
    "classifier": True,
    "air_types": False,
    "estimates": [],
    "signal": "conductance",
    "pedestal": 0,
    "period_us": 1_000_000,
    "baseline_ticks": 10,
    "bin_ends": list(range(9, 91, 9)),
    "purge_s": 200,
}
CONTEXT = [field[0] for group in log_format.CONTEXT for field in group]


def context(**known):
    return SimpleNamespace(**dict.fromkeys(CONTEXT) | known)


class LogWriter:
    """`segments` holds the bytes, and `spans` each record's (segment, start, end)."""

    def __init__(self, **description):
        self.number = self.boot = 0
        self.segments, self.spans = [], []
        self.rotate(**description)

    def rotate(self, **description):
        self.about = getattr(self, "about", DESCRIPTION) | description
        self.layout = Layout(self.about, json.dumps(self.about).encode())
        header = self.layout.header(self.number, self.boot)
        self.segments.append(bytearray(header * log_format.HEADER_COPIES))

    def start(self, since_s=0, warming_s=0, cause=0):
        self.boot += 1
        facts = (self.boot, 0, cause, since_s, warming_s)
        self.note(log_format.BOOT, 0, struct.pack(log_format.BOOT_NOTE, *facts))

    def clock(self, uptime_s, unix_s, source=1):
        payload = struct.pack(log_format.TIME_NOTE, self.boot, unix_s, source)
        self.note(log_format.TIME, uptime_s, payload)

    def note(self, code, uptime_s, payload=b""):
        body = bytes([code, len(payload)]) + payload
        self.segments[-1] += self.layout.frame(NOTE << 4, self.number, self.boot, uptime_s, body)

    def cycle(self, uptime_s, label=0, trace=None, faults=None, alarms=0, blend=(0, 0, 0), **known):
        sensors = len(self.about["sensors"])
        slots = 2 + len(self.about["bin_ends"])
        trace = range(30_000, 30_000 + sensors * slots) if trace is None else trace
        judged = (label, min(label, 2), 900, 7, 40, label, 3, 0, *blend, alarms, 0)
        body = struct.pack(log_format.JUDGEMENT, *judged)
        body += log_format.pack_faults(faults or bytes(sensors))
        body += bytes(2 * len(self.about["estimates"])) + array("H", trace).tobytes()
        self._record(CYCLE, uptime_s, body, known)

    def ambient(self, uptime_s, levels=(30_000,) * 6, **known):
        self._record(AMBIENT, uptime_s, bytes([254, 0]) + array("H", levels).tobytes(), known)

    def store(self, path):
        store = FieldStore(path, may_be_new=True)
        store.note()
        for serial, data in enumerate(self.segments, 1):
            place = store.segment_path(self.about["unit"], self.about["log"], serial)
            store.keep(place, bytes(data))
        return store

    def _record(self, kind, uptime_s, body, known):
        mask, packed = log_format.pack_context(context(**known))
        frame = self.layout.frame(kind << 4 | mask, self.number, self.boot, uptime_s, body + packed)
        start = len(self.segments[-1])
        self.segments[-1] += frame
        self.spans.append((len(self.segments) - 1, start, start + len(frame)))
        self.number += 1


def vehicle_board(model=None, **sections):
    board = load_board("esp32-devkit")
    if model:
        board = board.fit(model).with_circuits_of(load_board("lab-rig"))
    return board.model_copy(update=sections)


@cache
def exhaust_air():
    return short_exhaust(seed=1, adc=None, days=1, repeats=8)


@contextmanager
def installed_unit(model=None, air=None, **sections):
    """A simulated board that boots into the application; by default with the exhaust model."""
    model = exhaust_model() if model is None else model or None
    board = vehicle_board(model, **sections)
    with SimulatedBoard(board, air or RecordedAir(exhaust_air())) as sim:
        sim.install(build_bundle(model, board, sim.interpreter.arch))
        yield sim


def events(printed, *kinds):
    found = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    return [event for event in found if not kinds or event["event"] in kinds]


def segments_on(sim):
    return [data for path, data in sorted(sim.files().items()) if path.endswith(".log") and data]


def store_of(sim, path):
    """The unit's log, read straight from its flash."""
    copy = path / "copy"
    copy.mkdir(parents=True, exist_ok=True)
    for name, data in sim.files().items():
        if name.endswith(".log"):
            (copy / name.rpartition("/")[2]).write_bytes(data)
    store = FieldStore(path / "field", may_be_new=True)
    store.note()
    store.merge(copy)
    return store

"""Three months in a vehicle, on the simulated board: power cuts, tick wraps, bus errors, faults.

    python benchmarks/soak.py [--days N] [--seed N] [--mode timed|ambient|steady]

The unit's own firmware runs on MicroPython with real littlefs and an ESP32-sized heap. What it
announces on its console is the ledger, and what `nidor pull` brings back must match it.

It samples at 1 Hz through days of 8 hours, with about 13 power cuts a day, some in a flash write.
It also breaks sensors, stops the pump and freezes the array for a day. The modes with no valve run
on a simulated drive. It exits with 1 if a committed record is lost or duplicated, a boot does not
resume, the heap shrinks, a fault goes unflagged, or over 1% of sound cycles are flagged.
"""

import argparse
import json
import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from nidor.data.recording import Dataset, Recording
from nidor.device.pull import pull
from nidor.field.store import FieldStore
from nidor.simulation.board.air import RecordedAir, RoadAir
from nidor.simulation.board.port import serve
from nidor.simulation.board.simulated import SimulatedBoard
from nidor.simulation.drive import MAX_HOURS, Drive
from nidor.simulation.exhaust import simulate_exhaust
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_codegen.board import Board, load_board
from nidor_codegen.bundle import build_bundle
from nidor_codegen.model import Model
from nidor_fw.despike import LEAD_TICKS

DAY_S = 8 * 3600
TRIPS_A_DAY = 8
CUTS_A_DAY = 1000 / 90
PULL_EVERY_DAYS = 90
TICKS_US_WRAP_S = 2**30 / 1e6
TICKS_MS_WRAP_AFTER_S = 600  # The counters start so that each boot this long sees ticks_ms wrap.
FIRST_RECORD_WITHIN_S = 2100  # A cold warm-up, and a cycle.
HEAP_SLACK_BYTES = 256  # The collector is conservative, so what is free wavers a little.
MAX_FALSE_ALARMS = 0.01
BUS_ERRORS_EVERY_S = 860
LONGEST_PARKED_S = 3 * 3600
STEADY_WINDOW_TICKS = 30
CLIMATE_ADDRESS = 0x44
Event = dict[str, Any]


@dataclass(frozen=True)
class Trip:
    seconds: float
    cold: bool = False
    fault: str | None = None
    cut_at_write: int | None = None


@dataclass
class Report:
    counts: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)

    def require(self, holds: object, failure: str) -> None:
        if not holds and failure not in self.failures:
            self.failures.append(failure)


def vehicle(mode: str, days: int = 1) -> tuple[Model, Board, RecordedAir]:
    """The stock board at 1 Hz: on the paper's five-minute cycle, or with no valve on a road."""
    board = load_board("esp32-devkit")
    sensors = [channel.suggested for channel in board.channels]
    if mode == "steady":
        model = fit(_plateaus(sensors), Recipe(keep=6))
    else:
        model = fit(simulate_exhaust(sensors=sensors, repeats=20, rate_hz=1), Recipe(keep=6))
        model = model.replace(trace=model.trace.model_copy(update={"purge_s": 196}))
    board = board.fit(model).with_circuits_of(load_board("lab-rig"))
    bench = simulate_exhaust(sensors=sensors, repeats=20, days=1, rate_hz=1, adc=None, seed=1)
    if mode == "timed":
        return model, board, RecordedAir(bench)
    # The road goes on while the vehicle is parked, on average for half of the longest time.
    hours = (days + 1) * (DAY_S + 0.7 * TRIPS_A_DAY * LONGEST_PARKED_S) / 3600
    road = RoadAir(bench, Drive(min(hours, MAX_HOURS), sensors=sensors, seed=1), has_valve=False)
    return model, board.model_copy(update={"valve": None}), road


def _plateaus(sensors: list[str]) -> Dataset:
    """Data with no baseline: the end of each exposure, and the clean air before some."""
    ticks = STEADY_WINDOW_TICKS + LEAD_TICKS
    bench = simulate_exhaust(sensors=sensors, repeats=20, rate_hz=1, baseline_s=ticks)

    def window(recording: Recording, end: int, **changes: str) -> Recording:
        time_s, values = recording.time_s[:ticks], recording.values[end - ticks : end]
        return replace(recording, time_s=time_s, values=values, onset=0, end=ticks, **changes)

    smells = [window(each, each.end) for each in bench.recordings]
    air = [window(r, r.onset, label="air", name=f"before {r.name}") for r in bench.recordings[::5]]
    return replace(bench, recordings=smells + air)


def itinerary(days: int, mode: str, dice: random.Random) -> Iterator[Trip]:
    """Short trips, and now and then a long one. The faults take turns, and a sensor dies last."""
    passing = ["open", "shorted", "stuck", "noisy", "climate unplugged"]
    passing += ["dead pump"] if mode == "timed" else []
    collapse_day = round(days * 48 / 83) if days > 2 else None
    for day in range(days):
        if day == collapse_day:
            yield from [Trip(DAY_S / 4, fault="no dynamics")] * 4
            continue
        if day % 10 == 1 and day < days - 1:
            yield Trip(DAY_S, cold=True)
            continue
        faults = passing if day % 20 == 0 else []
        trips = [Trip(2700, fault=fault) for fault in faults]
        last = [Trip(1800, fault="dies")] if day == days * 9 // 10 else []
        weights = [dice.expovariate(1) for _ in range(TRIPS_A_DAY)]
        left_s = DAY_S - sum(trip.seconds for trip in trips + last)
        for index, weight in enumerate(weights):
            cut_at = round(dice.expovariate(1 / 120)) + 1
            trips.append(Trip(left_s * weight / sum(weights), index == 0, cut_at_write=cut_at))
        yield from trips + last


class Soak:
    def __init__(self, sim: SimulatedBoard, model: Model, mode: str, dice: random.Random) -> None:
        self.sim, self.sensors, self.mode, self.dice = sim, model.sensors, mode, dice
        self.report = Report()
        self.ledger: list[tuple[int, int, int, str | None]] = []  # Number, boot, uptime, verdict.
        self.flagged: list[tuple[int, str]] = []  # What the log must say too, and in which boot.
        self._dead: str | None = None
        self._boot = 0

    def drive(self, trip: Trip, following: Trip | None) -> None:
        sim, counts = self.sim, self.report.counts
        expected = self._break(trip)
        torn = self.dice.random() < 0.7
        sim.cut_power_at_write(trip.cut_at_write or 1 << 29, torn)
        boots_before = len(sim.resets)
        events = self._run(trip.seconds, parked_s=self.dice.uniform(60, LONGEST_PARKED_S))
        cut_in_write = len(sim.resets) - boots_before > 1
        sim.cut_power()

        counts["power cuts"] += 1 + cut_in_write
        counts["  in a flash write"] += cut_in_write
        counts["  of those, torn"] += cut_in_write and torn
        boots = self._by_boot(events)
        for boot in boots:
            self._audit_boot(boot)
        self._audit_resumed(trip, boots, cut_in_write)
        self._audit_health(trip, following, expected, events)

    def _break(self, trip: Trip) -> str | None:
        """Set the trip's faults. Returns the words that must flag the new one."""
        sim = self.sim
        victim = self.dice.choice([name for name in self.sensors if name != self._dead])
        sim.sensor_faults = dict.fromkeys(self.sensors, "warming") if trip.cold else {}
        sim.pump_dead = trip.fault == "dead pump"
        sim.unplugged = {CLIMATE_ADDRESS} if trip.fault == "climate unplugged" else set()
        expected = trip.fault
        match trip.fault:
            case "open" | "shorted" | "stuck" | "noisy":
                sim.sensor_faults[victim] = trip.fault
                expected = f"{victim} {trip.fault}"
            case "no dynamics":
                sim.sensor_faults = dict.fromkeys(self.sensors, "stuck")
                if self.mode == "steady":  # It judges all the time, and so names each sensor.
                    expected = f"{victim} stuck"
            case "climate unplugged":
                expected = "not answering: climate"
            case "dies":
                self._dead, expected = victim, f"{victim} open"
        if self._dead:
            sim.sensor_faults[self._dead] = "open"
        return expected

    def _run(self, seconds: float, parked_s: float) -> list[Event]:
        sim = self.sim
        sim.cut_power(parked_s)
        printed = [sim.run_for(parked_s)]
        while seconds > 0:
            stretch_s = min(seconds, self.dice.uniform(0.5, 1.5) * BUS_ERRORS_EVERY_S)
            printed.append(sim.run_for(stretch_s))
            seconds -= stretch_s
            sim.bus_errors = errors = self.dice.choice([0, 1, 2])
            self.report.counts["bus errors"] += errors
        lines = "".join(printed).splitlines()
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("}")]

    def _by_boot(self, events: list[Event]) -> list[list[Event]]:
        boots: list[list[Event]] = []
        for event in events:
            if event["event"] == "boot":
                boots.append([])
            boots[-1].append(event)
        return boots

    def _audit_boot(self, events: list[Event]) -> None:
        report, boot = self.report, events[0]["boot"]
        report.require(boot > self._boot, f"boot {boot} followed boot {self._boot}")
        self._boot = boot
        kinds = [event["event"] for event in events]
        report.require("error" not in kinds, f"boot {boot} ended in an error: {events[-1]}")
        if "verdict" in kinds:
            warm = "ready" in kinds[: kinds.index("verdict")]
            report.require(warm, f"boot {boot} gave a verdict before its warm-up ended")
        records = [event for event in events if event.get("logged") is not None]
        for record in records:
            report.require(record["logged"], f"boot {boot} had no room for a record")
            self.ledger.append((record["number"], boot, record["uptime_s"], record.get("label")))
        uptime_s = max(event.get("uptime_s", 0) for event in events)
        report.counts["ticks_us wraps"] += int(uptime_s / TICKS_US_WRAP_S)
        report.counts["ticks_ms wraps"] += uptime_s > TICKS_MS_WRAP_AFTER_S
        kind = "ambient" if self.mode == "ambient" else "verdict"
        self._audit_heap(boot, [r["free_heap"] for r in records if r["event"] == kind])

    def _audit_heap(self, boot: int, free_bytes: list[int]) -> None:
        if len(free_bytes) < 12:
            return
        quarter = len(free_bytes) // 4
        shrink = round(median(free_bytes[quarter : 2 * quarter]) - median(free_bytes[-quarter:]))
        counts = self.report.counts
        counts["boots with their heap checked"] += 1
        counts["most heap lost in a boot (B)"] = max(counts["most heap lost in a boot (B)"], shrink)
        self.report.require(shrink <= HEAP_SLACK_BYTES, f"boot {boot} lost {shrink} B of heap")

    def _audit_resumed(self, trip: Trip, boots: list[list[Event]], cut_in_write: bool) -> None:
        if trip.seconds > 10:
            self.report.require(boots, f"the unit did not start after boot {self._boot}")
        # A cut in a write splits the trip in two, and one half is at least this long.
        if trip.seconds / (1 + cut_in_write) > FIRST_RECORD_WITHIN_S:
            logged = any(event.get("logged") for boot in boots for event in boot)
            self.report.require(logged, f"boot {self._boot} never got to a record")

    def _audit_health(
        self, trip: Trip, following: Trip | None, expected: str | None, events: list[Event]
    ) -> None:
        report, said = self.report, set()
        for event in events:
            if event["event"] == "health":
                said |= {*event["alarms"], *map(" ".join, event["faults"].items())}
            elif event["event"] == "parts":
                said |= {f"not answering: {part}" for part in event["failing"]}
        if expected and expected in said:
            self.flagged.append((self._boot, expected))
        # A loss of dynamics lasts several trips, and must be flagged by the last of them.
        if expected and not (following and following.fault == trip.fault):
            report.counts["faults injected"] += 1
            report.counts["faults flagged"] += expected in said
            report.require(expected in said, f"boot {self._boot} did not flag: {expected}")
        if not trip.fault:
            for verdict in (e for e in events if e["event"] == "verdict" and e["logged"]):
                named = set(verdict["faults"]) - {self._dead}
                alarms = set(verdict["alarms"]) & {"dead pump", "no dynamics"}
                report.counts["cycles with no fault injected"] += 1
                report.counts["  of those, flagged"] += bool(named or alarms)

    def audit_store(self, store: FieldStore) -> None:
        report, records, notes = self.report, store.records(), store.notes()
        verdicts = records["verdict"].astype(object).where(records["verdict"].notna(), None)
        pulled = set(
            zip(records["number"], records["boot"], records["uptime_s"], verdicts, strict=True)
        )
        numbers = Counter(number for number, *_ in self.ledger)
        losses = {
            "records lost": len(set(self.ledger) - pulled),
            "records duplicated": sum(count - 1 for count in numbers.values()),
            "gaps in the numbering": int(records["number"].max()) + 1 - len(records),
            "damaged bytes": store.damage.bytes,
            "records shortened": int((records["kind"] == "short").sum()),
            "records undated": int(records["time"].isna().sum()),
            "late ticks": int(records["late_ticks"].sum()),
            "resets other than by power": sum(c not in ("power", "soft") for c in self.sim.resets),
            "flags missing from the log": sum(
                not notes["text"][notes["boot"] == boot].str.contains(text, regex=False).any()
                for boot, text in self.flagged
            ),
        }
        report.counts["records committed"] = len(self.ledger)
        report.counts["records pulled"] = len(records)
        report.counts["most erases of one block"] = max(self.sim.erases.values())
        for name, count in losses.items():
            report.counts[name] = count
            report.require(not count, f"{name}: {count}")
        sound = report.counts["cycles with no fault injected"]
        false_alarms = report.counts["  of those, flagged"]
        report.require(false_alarms <= MAX_FALSE_ALARMS * sound, f"false alarms: {false_alarms}")

    def pull_into(self, store: FieldStore) -> None:
        self.sim.cut_power_at_write(1 << 29)
        with serve(self.sim, speed=20) as port:
            pulled = pull(store, port.name)
        self.sim.cut_power()
        self.report.counts["log bytes pulled"] += pulled.log_bytes
        self.report.counts["bytes on the wire"] += pulled.wire_bytes


def soak(days: int = 90, seed: int = 0, mode: str = "timed") -> Report:
    dice = random.Random(seed)
    model, board, air = vehicle(mode, days)
    uptime_s = 2**30 / 1000 - TICKS_MS_WRAP_AFTER_S
    with SimulatedBoard(board, air, uptime_s=uptime_s) as sim, TemporaryDirectory() as folder:
        sim.install(build_bundle(model, board, sim.interpreter.arch))
        run, store = Soak(sim, model, mode, dice), FieldStore(folder, may_be_new=True)
        trips = list(itinerary(days, mode, dice))
        driven_s = 0.0
        for trip, following in zip(trips, [*trips[1:], None], strict=True):
            run.drive(trip, following)
            day, driven_s = int(driven_s / DAY_S + 1e-6), driven_s + trip.seconds
            if int(driven_s / DAY_S + 1e-6) > day:
                print(f"day {day + 1} of {days}: {len(run.ledger):,} records", file=sys.stderr)
                if (day + 1) % PULL_EVERY_DAYS == 0 or not following:
                    run.pull_into(store)
        run.audit_store(store)
    cuts = run.report.counts["power cuts"]
    run.report.require(days < 90 or cuts >= CUTS_A_DAY * days, f"only {cuts} power cuts")
    return run.report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--days", type=int, default=90, help="days of eight hours")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mode", choices=("timed", "ambient", "steady"), default="timed")
    arguments = parser.parse_args()
    if arguments.days < 1:
        parser.error("--days must be at least 1")
    start_s = time.perf_counter()
    report = soak(arguments.days, arguments.seed, arguments.mode)
    for name, count in report.counts.items():
        print(f"{name:<34}{count:>10,}")
    for failure in report.failures:
        print(f"FAILED: {failure}")
    outcome = "FAILED" if report.failures else "Passed"
    print(f"{outcome}: {arguments.days} simulated days in {time.perf_counter() - start_s:.0f} s.")
    return bool(report.failures)


if __name__ == "__main__":
    sys.exit(main())

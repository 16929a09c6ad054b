"""A unit that publishes: a simulated week against a real mosquitto, and a chip's memory.

With --port and --peer radio=BOARD.toml it flashes that board file, which must be of a classic
ESP32 with a valve, and whose network and broker must be there.
"""

import random
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.device import default_model
from benchmarks.harness import Cells, Options, judged, run_alone
from benchmarks.soak import vehicle
from nidor.device.calibration import store_calibration
from nidor.device.flash import flash
from nidor.device.link import Link, event_in
from nidor.device.network import last_state
from nidor.simulation.board.simulated import SimulatedBoard
from nidor.simulation.exhaust import simulate_exhaust
from nidor.training.robustness.calibration import calibrate
from nidor_codegen.board import Board, load_board
from nidor_codegen.bundle import build_bundle
from tests.support.field import events, store_of
from tests.support.mqtt import Mosquitto, mosquitto

DAYS = 7
SPARE_BYTES = 16_000
SPELL_S = 1800  # On average.
SMELL_S = 40
SETTLING_S = 3600
HOST = "depot.local"
SOUND = {
    "in_wifi_range": True,
    "wifi_password": None,
    "broker_silent": False,
    "hosts": {HOST: "127.0.0.1"},
}
OUTAGES = {
    "out of range": {"in_wifi_range": False},
    "wrong password": {"wifi_password": "changed"},
    "name unknown": {"hosts": {HOST: None}},
    "packets lost": {"broker_silent": True},
}
# With their odds. A seventh of the run, out of range, comes first.
SPELLS = {"sound": 30, **dict.fromkeys(OUTAGES, 5), "broker stopped": 4, "broker crashed": 2}
SPELLS["broker wiped"] = 1

# The radio allocates from the IDF's heap, and MicroPython's own is carved out of that. The unit
# runs as it is: a probe of 4 kB in its heap is enough to starve the radio.
_RUN = "import nidor_fw.app\nnidor_fw.app.main(lambda:None)"
_LOWEST = "sum(heap[3] for heap in esp32.idf_heap_info(esp32.HEAP_DATA))"
_SENDING_S = 20


def _spell(sim: SimulatedBoard, broker: Mosquitto, kind: str, seconds: float) -> str:
    sim.world |= SOUND | OUTAGES.get(kind, {})
    if kind.startswith("broker"):
        broker.stop(crash=kind != "broker stopped")
    if kind == "broker wiped":
        broker.database.unlink(missing_ok=True)
    sim.held_to_sample = not sim.board.has_valve  # Such a unit meets one smell in each spell.
    printed = sim.run_for(min(seconds, SMELL_S))
    sim.held_to_sample = False
    printed += sim.run_for(max(seconds - SMELL_S, 0))
    if kind.startswith("broker"):
        broker.start()
    return printed


def week_row(mode: str, days: float = DAYS, seed: int = 0) -> Cells:
    """What `pull` collects must equal the log, and a subscriber must hear every verdict."""
    dice, outages = random.Random(seed), 1
    model, board, air = vehicle(mode)
    with mosquitto() as broker, TemporaryDirectory() as folder:
        board = board.model_copy(update=broker.sections(host=HOST))
        with SimulatedBoard(board, air) as sim:
            sim.install(build_bundle(model, board, sim.interpreter.arch))
            printed = _spell(sim, broker, "out of range", days * 86_400 / 7)
            while sim.time_s < days * 86_400:
                (kind,) = dice.choices(list(SPELLS), list(SPELLS.values()))
                outages += kind != "sound"
                if dice.random() < 0.2:
                    sim.cut_power()
                elif dice.random() < 0.2:
                    sim.cut_power_at_write(dice.randint(1, 40), torn=dice.random() < 0.7)
                printed += _spell(sim, broker, kind, dice.expovariate(1 / SPELL_S))
                print(f"\rday {sim.time_s / 86_400:.1f}", end="", file=sys.stderr)
            sim.cut_power_at_write(1 << 29)
            printed += _spell(sim, broker, "sound", SETTLING_S)
            logged = store_of(sim, Path(folder))
            sim.run_for(2)  # For a record that had only just been made.
            sent, collected = broker.pull(Path(folder, "sent"))
            records, heard = logged.records(), [v["recording"] for v in broker.verdicts]
            pulled = sent.records()[: len(records)], sent.notes()[: len(logged.notes())]
    cycles = records.loc[records["kind"] != "ambient", "record"].tolist()
    checks = {
        "the broker's records differ from the log's": pulled[0].equals(records),
        "its notes differ": pulled[1].equals(logged.notes()),
        "pull warns": not collected.warnings,
        "verdicts are missing or out of order": list(dict.fromkeys(heard))[: len(cycles)] == cycles,
        "there were no verdicts": bool(cycles),
        "a tick was late": not records["late_ticks"].any(),
        "the unit restarted by itself": set(sim.resets) == {"power"},
        "a sink failed": not any(event["failing"] for event in events(printed, "parts")),
    }
    failures = [failure for failure, holds in checks.items() if not holds]
    return {
        f"{days:g} days, simulated board and real mosquitto": mode,
        "outages": str(outages),
        "power cuts": str(len(sim.resets) - 1),
        "records": f"{len(records):,}",
        "verdicts": f"{len(cycles):,}",
        "repeats": str(len(heard) - len(set(heard))),
        "equal to the log, in order, no late tick": judged(
            "; ".join(failures) or "yes", not failures
        ),
    }


def _run_until(link: Link, **facts: object) -> bool:
    """Whether the unit is still connected, a while after an event with these facts."""
    with closing(link.lines(_RUN, timeout_s=600)) as lines:
        for line in lines:
            print(line, file=sys.stderr)
            if facts.items() <= event_in(line).items():
                break
        time.sleep(_SENDING_S)
    link.reset()
    return last_state(link) == "connected"


def heap_row(board: Board, port: str, calibrated: bool = False) -> Cells:
    """A verdict is published as it is made, and again from the log, which takes more memory.

    With no valve the unit needs a smell for a verdict, so it publishes those that its log holds.
    """
    model = default_model()
    flash(model, board, port)
    references = simulate_exhaust(seed=3, days=1, repeats=3)
    store_calibration(model, calibrate(model, references) if calibrated else None, port)
    with Link(port) as link:
        connected = _run_until(link, event="verdict" if board.has_valve else "ambient")
        link.run("import os,nidor_fw.log as l\nos.remove(l.home()+'/sent')")
        link.reset()
        connected &= _run_until(link, event="network", trouble=None)
        link.run("import esp32")
        lowest_bytes = link.evaluate(_LOWEST)
        where = f"{link.device.chip}, MicroPython {link.device.version_text}"
    return {
        f"publishing the default model's verdicts ({where})": (
            ("with a valve" if board.has_valve else "with none") + ", calibrated" * calibrated
        ),
        f"lowest IDF heap so far (at least {SPARE_BYTES:,} B)": judged(
            f"{lowest_bytes:,} B" + ("" if connected else "; lost its broker"),
            connected and lowest_bytes >= SPARE_BYTES,
        ),
    }


def measure(options: Options) -> Iterator[Cells]:
    if options.port and "radio" in options.peers:
        board = load_board(options.peers["radio"])
        yield heap_row(board, options.port)
        for calibrated in (False, True):
            yield heap_row(board.model_copy(update={"valve": None}), options.port, calibrated)
    yield week_row("timed")
    yield week_row("ambient")


if __name__ == "__main__":
    run_alone(measure)

"""A week of a unit that publishes, through outages and power cuts, to a real mosquitto.

    python -m benchmarks.radio_week [--days N] [--seed N] [--mode timed|ambient]

The simulated board runs day and night. What `nidor pull` collects from the broker at the end must
equal the log on its flash, and a subscriber must have heard every verdict, in order.
"""

import argparse
import random
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.soak import vehicle
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen.bundle import build_bundle
from tests.support.field import events, store_of
from tests.support.mqtt import Mosquitto, mosquitto

SPELL_S = 1800  # On average.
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


def _spell(sim: SimulatedBoard, broker: Mosquitto, kind: str, seconds: float) -> str:
    sim.world |= SOUND | OUTAGES.get(kind, {})
    if kind.startswith("broker"):
        broker.stop(crash=kind != "broker stopped")
    if kind == "broker wiped":
        broker.database.unlink(missing_ok=True)
    printed = sim.run_for(seconds)
    if kind.startswith("broker"):
        broker.start()
    return printed


def run(days: float, mode: str, seed: int) -> tuple[Counter[str], list[str]]:
    dice, counts = random.Random(seed), Counter[str]()
    model, board, air = vehicle(mode)
    with mosquitto() as broker, TemporaryDirectory() as folder:
        board = board.model_copy(update=broker.sections(host=HOST))
        with SimulatedBoard(board, air) as sim:
            sim.install(build_bundle(model, board, sim.interpreter.arch))
            printed = _spell(sim, broker, "out of range", days * 86_400 / 7)
            while sim.time_s < days * 86_400:
                (kind,) = dice.choices(list(SPELLS), list(SPELLS.values()))
                counts[f"spells: {kind}"] += 1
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
    counts["power cuts"] = len(sim.resets) - 1
    counts["records"], counts["verdicts"] = len(records), len(cycles)
    counts["verdicts heard again"] = len(heard) - len(set(heard))
    counts["late ticks"] = int(records["late_ticks"].sum())
    counts["erases of the busiest flash block"] = max(sim.erases.values())
    counts["erases"] = sum(sim.erases.values())
    counts.update(f"shown: {e['trouble'] or 'publishing'}" for e in events(printed, "network"))
    checks = {
        "the broker's records differ from the log's": pulled[0].equals(records),
        "its notes differ": pulled[1].equals(logged.notes()),
        "pull warns": not collected.warnings,
        "verdicts are missing or out of order": list(dict.fromkeys(heard))[: len(cycles)] == cycles,
        "a tick was late": not counts["late ticks"],
        "the unit restarted by itself": set(sim.resets) == {"power"},
        "a sink failed": not any(event["failing"] for event in events(printed, "parts")),
    }
    return counts, [failure for failure, holds in checks.items() if not holds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=float, default=7)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mode", choices=("timed", "ambient"), default="timed")
    arguments = parser.parse_args()
    counts, failures = run(arguments.days, arguments.mode, arguments.seed)
    print("", *(f"{count:>8,}  {what}" for what, count in sorted(counts.items())), sep="\n")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()

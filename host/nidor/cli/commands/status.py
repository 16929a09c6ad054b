from typing import Any

from nidor import api
from nidor.api.units import StatusResult
from nidor.cli.options import shows
from nidor.cli.output import say, warn


@shows(api.status, warns=False)
def command(result: StatusResult) -> None:
    for name, text in _lines(result.unit).items():
        say(f"{name:<9}{text}")
    warn(*result.warnings)


def _lines(status: dict[str, Any]) -> dict[str, str]:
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

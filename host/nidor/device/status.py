"""What a unit holds, in brief. It imports nothing heavy, so that `nidor status` starts at once."""

import json
from typing import Any

from nidor.device import network
from nidor.device.link import Device, Link
from nidor.device.listener import Listener
from nidor.device.neighbours import start_obstacle
from nidor_fw.calibration import PATH as CALIBRATION

RESTART_AFTER_S = 60
_CALIBRATED_FOR = f"""import json
try:print(json.loads(open({CALIBRATION!r}).readline())['model'])
except (OSError,ValueError,KeyError,TypeError):pass"""
SPACE_TROUBLES = {
    "full": "The log is full, and the unit keeps no records. Run `nidor pull`.",
    "failing": "The unit cannot write its log, though there is room. Run `nidor pull` to save what "
    "it holds; its flash may be worn or damaged.",
}


def unit_status(port: str | None = None) -> dict[str, Any]:
    """`model` is None for a recorder, and `board` too if nidor is not installed."""
    with Listener(port) as listener:
        facts = listener.describe(with_log=True)
    if not facts:
        return _stopped_status(listener.port)
    said = {event["event"]: event for event in map(json.loads, facts["events"])}
    connection = said["network"]["trouble"] or "connected" if "network" in said else "connecting"
    return _summary(listener.port, facts["device"], facts["manifest"], facts["state"]) | {
        "calibrated_for": facts["calibrated_for"],
        "cannot_start": None,
        "network": connection if facts["radio"] else None,
        **{key: said["health"][key] for key in ("faults", "alarms") if "health" in said},
        **facts["log"],
    }


def _stopped_status(port: str) -> dict[str, Any]:
    """Of a board that cannot be asked, which is stopped for it and then started."""
    with Link(port, RESTART_AFTER_S) as link:
        manifest = link.manifest() if link.slot else {}
        obstacle = start_obstacle(link) if link.slot else None
        log = {"records": 0}
        if link.slot:
            link.start_service()
            log = link.evaluate("status()")
        return _summary(port, link.device, manifest, link.state) | {
            "calibrated_for": link.run(_CALIBRATED_FOR).strip() or None,
            "cannot_start": obstacle and str(obstacle),
            "network": network.last_state(link) if network.has_radio(link) else None,
            **log,
        }


def _summary(
    port: str, device: Device, manifest: dict[str, Any], state: dict[str, Any]
) -> dict[str, Any]:
    return {
        "port": port,
        "unit": device.unit_id,
        "chip": device.chip,
        "micropython": device.version_text,
        "board": manifest.get("board"),
        "model": manifest.get("model"),
        "app": manifest.get("app"),
        "app_trouble": None,
        "faults": {},
        "alarms": [],
        "arch": manifest.get("arch"),
        "wiring": manifest.get("wiring", {}),
        "on_trial": "trial" in state,
        "rolled_back": state.get("failure"),
    }

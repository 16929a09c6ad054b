"""What a unit holds, in brief. It imports nothing heavy, so that `nidor status` starts at once."""

from typing import Any

from nidor.device import network
from nidor.device.link import Link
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
    with Link(port, RESTART_AFTER_S) as link:
        manifest = link.manifest() if link.slot else {}
        obstacle = start_obstacle(link) if link.slot else None
        log = {"records": 0}
        if link.slot:
            link.start_service()
            log = link.evaluate("status()")
        return {
            "port": link.port,
            "unit": link.device.unit_id,
            "chip": link.device.chip,
            "micropython": link.device.version_text,
            "board": manifest.get("board"),
            "model": manifest.get("model"),
            "app": manifest.get("app"),
            "app_trouble": None,
            "arch": manifest.get("arch"),
            "wiring": manifest.get("wiring", {}),
            "calibrated_for": link.run(_CALIBRATED_FOR).strip() or None,
            "on_trial": "trial" in link.state,
            "rolled_back": link.state.get("failure"),
            "cannot_start": obstacle and str(obstacle),
            "network": network.last_state(link) if network.has_radio(link) else None,
            **log,
        }

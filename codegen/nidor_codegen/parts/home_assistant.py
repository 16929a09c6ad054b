"""The messages by which Home Assistant finds a unit's entities. Each reads the topic `state`."""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from zlib import crc32

from nidor_codegen.parts.part import BareBoard

if TYPE_CHECKING:
    from nidor_codegen.model import Model

UNIT_MARK = "\ue000"  # The unit puts its id in place of this, which `_printable` never lets by.
_TROUBLES = "value_json.alarms or value_json.failing or value_json.log in ['full', 'failing']"
_DETAILS = ", ".join(f"'{key}': value_json.{key}" for key in ("faults", "alarms", "failing", "log"))

Entity = tuple[str, str, str, str, dict[str, Any]]  # Platform, key, name, value, other settings.


def discovery(board: BareBoard, model: "Model | None") -> Iterator[str]:
    """A topic, a space and a payload for each entity."""
    device, state = f"nidor_{UNIT_MARK}", f"nidor/{UNIT_MARK}/state"
    for platform, key, name, value, settings in _entities(model):
        config = {
            "name": _printable(name),
            "unique_id": f"{device}_{key}",
            "state_topic": state,
            "value_template": f"{{{{ {value} }}}}",
            "availability_topic": f"nidor/{UNIT_MARK}/availability",
            "device": {
                "identifiers": [device],
                "name": f"nidor {UNIT_MARK}",
                "model": _printable(board.name),
            },
            **settings,
        }
        payload = json.dumps(config, ensure_ascii=False, separators=(",", ":"))
        yield f"homeassistant/{platform}/{device}/{key}/config {payload}"


def _entities(model: "Model | None") -> Iterator[Entity]:
    # A template that gives None makes the state unknown.
    measurement = {"state_class": "measurement"}
    if model and model.classes:
        yield "sensor", "smell", "Smell", "value_json.label or 'none'", {"icon": "mdi:scent"}
        percent = "(100 * value_json.confidence) | round if value_json.label else None"
        yield "sensor", "confidence", "Confidence", percent, {"unit_of_measurement": "%"}
    if model and model.map and model.map.air_types:
        air_type = "value_json.air_type" + ("" if model.classes else " or value_json.label")
        yield "sensor", "air_type", "Air type", air_type, {}
    for target in model.targets if model else ():
        # Past its range an amount rests at its bound, or the strongest smell would trigger nothing.
        value, bound = (
            f"(value_json.{key} or {{}}).get({_literal(target.name)})"
            for key in ("amounts", "bounds")
        )
        amount = f"({bound} or {{0: {value}}}).values() | first"
        key = f"amount_{crc32(target.name.encode()):08x}"
        yield "sensor", key, target.name, amount, measurement
    diagnostic = {"entity_category": "diagnostic"}
    yield "binary_sensor", "ready", "Warmed up", _on_if("value_json.ready"), diagnostic
    details = {
        "device_class": "problem",
        "json_attributes_topic": f"nidor/{UNIT_MARK}/state",
        "json_attributes_template": f"{{{{ {{{_DETAILS}}} | tojson }}}}",
    }
    yield "binary_sensor", "problem", "Problem", _on_if(_TROUBLES), diagnostic | details


def _on_if(condition: str) -> str:
    return f"'ON' if {condition} else 'OFF'"


def _literal(text: str) -> str:
    """As a Jinja string, in which no letter of the user's can end it or begin a statement."""
    return "'" + re.sub(r"(?a)\W", lambda letter: f"\\U{ord(letter[0]):08x}", text) + "'"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)

"""The broker that a unit publishes to."""

import json
import math
import re
from collections.abc import Iterable
from ipaddress import IPv4Address
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field, StrictBool, StrictInt

from nidor_codegen.parts import home_assistant
from nidor_codegen.parts.part import BareBoard, Item, Part
from nidor_codegen.parts.schema import Name

if TYPE_CHECKING:
    from nidor_codegen.model import Model

SETTINGS = "mqtt.txt"  # A line of settings as JSON, then a line for each discovery message.
_LEAST_KEEPALIVE_S = 60  # Twice the unit's heartbeat.
_RECORDER_BUSY_S = 100
_LABEL = r"[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?"


def _host(text: str) -> str:
    host = text.strip().lower().removesuffix(".")
    try:
        if host.replace(".", "").isdigit():
            return str(IPv4Address(host))
        if len(host) <= 253 and re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", host):
            return host
    except ValueError:
        pass
    raise ValueError("should be only a name or an IPv4 address, such as homeassistant.local")


class Mqtt(Part):
    driver = "broker"
    needs = "wifi"
    host: Annotated[str, AfterValidator(_host)]
    port: StrictInt = Field(default=1883, ge=1, le=65535)
    user: Name | None = None
    position: StrictBool = False

    def setup(self, board: BareBoard) -> str:
        return "Broker(__file__)"

    def sink(self, opener: str) -> tuple[str, str]:
        return "mqtt", f"Mqtt({opener})"

    def files(self, board: Any, model: "Model | None") -> dict[str, bytes]:
        # The unit is silent through a baseline and an exposure.
        busy_s = model.trace.baseline_s + model.trace.exposure_s if model else _RECORDER_BUSY_S
        keepalive_s = min(_LEAST_KEEPALIVE_S + math.ceil(busy_s), 0xFFFF)
        settings = [board.wifi.ssid, self.host, self.port, self.user, keepalive_s, self.position]
        lines = [json.dumps(settings, ensure_ascii=False), *home_assistant.discovery(board, model)]
        return {SETTINGS: "\n".join([*lines, ""]).encode()}

    def module(self, board: BareBoard) -> None:
        return None

    def items(self) -> Iterable[Item]:
        return ()

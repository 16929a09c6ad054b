"""Passwords: from the environment or a person, to a unit's slot or a broker, and nowhere else."""

import json
import os
import re
from collections.abc import Callable

from nidor.core.errors import NidorError
from nidor_codegen.board import Board

WIFI = "NIDOR_WIFI_PASSWORD"
MQTT = "NIDOR_MQTT_PASSWORD"
_MAX_BYTES = 1000  # A broker's token may be long, and the unit holds it whole.

Ask = Callable[[str], str]  # Takes a prompt.


def _given(variable: str, what: str, ask: Ask | None) -> str:
    password = os.environ.get(variable)
    if password is None and not ask:
        raise NidorError(
            f"The password of {what} is needed.",
            f"Set {variable} to it, or to nothing if there is none. In a terminal, nidor asks.",
        )
    if password is None and ask:
        password = ask(f"Password of {what}: ")
    if not (password or "").isprintable() or len((password or "").encode()) > _MAX_BYTES:
        raise NidorError(
            f"The password of {what} is too long, or holds a line end or other control character.",
            f"Check {variable}.",
        )
    return password or ""


def broker_password(user: str | None, host: str, ask: Ask | None) -> str:
    return _given(MQTT, f"{user} at {host}", ask) if user else ""


def passwords_file(board: Board, ask: Ask | None) -> bytes | None:
    """What a unit with this board needs beside its bundle. None if it has no radio."""
    if not (board.wifi and board.mqtt):
        return None
    network = f"the network {board.wifi.ssid}"
    wifi = _given(WIFI, network, ask)
    if wifi and not 8 <= len(wifi.encode()) <= 63 and not re.fullmatch("[0-9a-fA-F]{64}", wifi):
        raise NidorError(
            f"That cannot be the password of {network}: WPA takes 8 to 63 characters.",
            f"Check {WIFI}, or what you typed.",
        )
    broker = broker_password(board.mqtt.user, board.mqtt.host, ask)
    return json.dumps([wifi, broker], ensure_ascii=False).encode()

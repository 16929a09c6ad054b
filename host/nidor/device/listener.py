"""A session with a unit that goes on running: it is asked and heard, and never stopped.

Opening the port does not restart it. A board's EN pin is pulled low only while RTS is asserted
without DTR, and mpremote's transport asserts DTR first and releases it last.
"""

import json
import struct
import time
from contextlib import suppress
from typing import Any, Self

from nidor import progress
from nidor.device.errors import LinkLost
from nidor.device.link import LOADER_RUNS, Device, frame_in
from nidor.device.ports import find_port
from nidor.device.repl import Repl
from nidor_codegen.layout import LOADER_STARTS
from nidor_fw import wire
from nidor_fw.bench_frames import (
    DESCRIBE,
    FACTS,
    LISTENING,
    MANIFEST,
    MANIFEST_END,
    REQUEST_MARK,
    ROW_NUMBER,
)

# A unit listens before every reading. It is deaf for 1.5 s at most, but for an app's slow call.
ANSWER_S = 3.0
START_S = 30.0  # The loader's own limit.
_LOADING_S = 8.0
_POLL_S = 0.25
_ASK_AGAIN_S = 1.5


def split_frame(line: str, port: str) -> tuple[str, str, bytes]:
    """The text before a frame, and its kind and payload. An app may print with no line end."""
    text, mark, rest = line.rpartition(wire.MARK)
    frame = frame_in(mark + rest, port)
    return (text, *frame) if frame else (line, "", b"")


class Listener:
    def __init__(self, port: str | None = None) -> None:
        self.port = find_port(port)
        self._repl = Repl(self.port)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._repl.close()

    def ask(self, kind: str, number: int = 0) -> None:
        frame = wire.encode(kind, struct.pack(ROW_NUMBER, number))
        self._repl.line.write(f"{REQUEST_MARK}{frame}\n".encode())

    def line(self, timeout_s: float) -> str:
        port, give_up_s = self._repl.line, time.monotonic() + timeout_s
        while True:  # In short waits, so that a silent unit does not hold up a cancel.
            progress.stop_if_cancelled()
            port.allow(min(timeout_s, _POLL_S))
            try:
                return port.read_through(b"\n").rstrip(b"\r\n").decode(errors="replace")
            except LinkLost:
                if port.unplugged or time.monotonic() >= give_up_s:
                    raise

    def describe(self, with_log: bool, timeout_s: float = ANSWER_S) -> dict[str, Any] | None:
        """What the unit says of itself. None if no nidor is running, or that of version 0.1.

        `with_log` also gives it this computer's time.
        """
        give_up_s, ask_at_s, manifest = time.monotonic() + timeout_s, 0.0, b""
        heard_s = 0.0
        while (now_s := time.monotonic()) < give_up_s:
            if now_s >= ask_at_s:
                self.ask(DESCRIBE, round(time.time()) * with_log)
                ask_at_s = now_s + _ASK_AGAIN_S
            try:
                text, kind, payload = split_frame(self.line(_POLL_S), self.port)
            except LinkLost:
                if self._repl.line.unplugged:
                    raise
                if f"{REQUEST_MARK}{wire.MARK}".encode() in self._repl.line.heard:
                    return None  # A prompt has echoed the request.
                continue
            if text.startswith(LOADER_STARTS) and timeout_s < START_S:
                give_up_s, timeout_s = now_s + START_S, START_S  # Once, or a boot loop never ends.
            elif text.startswith(LOADER_RUNS):
                give_up_s, ask_at_s = time.monotonic() + ANSWER_S * 2, 0
            elif text.endswith(LISTENING) or kind == MANIFEST:
                manifest += payload
                # Once, since a unit that lacks the memory to answer begins again at each request.
                heard_s = heard_s or now_s
                give_up_s, ask_at_s = heard_s + _LOADING_S, now_s + _LOADING_S / 2
            elif kind == FACTS:
                with suppress(ValueError):  # A frame of the manifest was lost.
                    return _facts(manifest, payload)
                manifest, ask_at_s = b"", 0
        return None


def _facts(manifest: bytes, payload: bytes) -> dict[str, Any]:
    head = manifest.partition(MANIFEST_END.encode())[0]
    facts = json.loads(payload)
    machine, version, mpy, unit_id = facts["device"]
    device = Device(machine, tuple(version), mpy, unit_id)
    return dict(facts, device=device, manifest=json.loads(head + b"}"))

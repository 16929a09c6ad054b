"""Wi-Fi and an MQTT 5 connection that only publishes, in steps that never wait.

A method that needs an answer is a generator: it yields None until the answer is there, and raises
OSError if none comes. Version 5, because an older broker acknowledges even what it refuses to keep.
"""

import errno
import gc
import json
import socket
import struct
from time import ticks_diff, ticks_ms

import machine
import network

from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any

    # A step yields True if the next may follow at once.
    Steps = Generator[bool | None, None, Any]

# Beside nidor_board, from nidor_codegen/parts/mqtt.py and nidor/device/passwords.py.
SETTINGS = const("mqtt.txt")
PASSWORDS = const("passwords.json")
UNIT_MARK = const("\ue000")

# Why there is no connection. nidor/device/network.py explains each.
CONNECTING = const("connecting")
NO_RADIO = const("no radio")
NO_NETWORK = const("no network")
NOT_JOINED = const("not joined")
NO_HOST = const("unknown host")
NO_BROKER = const("no broker")
NO_LOGIN = const("login refused")
REFUSED = const("message refused")

_PATIENCE_MS = const(15_000)
_REJOINS = const(2)
_CONNECT = const(0x10)
_PUBLISH = const(0x32)  # At least once.
_FAILURES = const(0x80)  # Reason codes from here up.


class Broker:
    def __init__(self, board_path: str) -> None:
        folder = board_path[: board_path.rfind("/") + 1]
        # It stays open, since opening it between two readings would delay the second.
        self._file = open(folder + SETTINGS, "rb")  # noqa: SIM115
        self._settings = json.loads(self._file.readline())
        try:
            with open(folder + PASSWORDS) as file:
                self._passwords = json.load(file)
        except OSError:  # A bundle that was copied by hand has none.
            self._passwords = "", ""
        self.position = self._settings[5]
        self.unit = machine.unique_id().hex()
        self.trouble = NO_RADIO  # What it will mean if the present step fails.
        self._socket: Any = None
        self._joining = False
        self._look_up = None
        if not self._settings[1].replace(".", "").isdigit():
            from nidor_fw.drivers.resolver import look_up

            self._look_up = look_up

    def start(self) -> None:
        """Switch the radio on. This does wait, so it comes before the first reading."""
        network.WLAN(network.AP_IF).active(False)
        self._wlan = network.WLAN(network.STA_IF)
        self._wlan.active(False)  # It outlives a soft reset, perhaps on another network.
        self._wlan.active(True)
        # A write to the flash can spoil one try. With no limit, it never says what is wrong.
        self._wlan.config(reconnects=_REJOINS)
        self._join(self._settings[0], self._passwords[0])

    def stop(self) -> None:
        self.close()
        self._wlan.active(False)

    def connect(self, client: str) -> "Steps":
        """Returns whether the broker remembers `client`. With no name, it leaves no trace."""
        _, host, port, user, keepalive_s, _ = self._settings
        self.trouble = NO_NETWORK
        if not self._joining and not self._wlan.isconnected():
            self._join()
        try:
            yield from wait_for(self._wlan.isconnected)
        except OSError:
            if self._wlan.status() != network.STAT_NO_AP_FOUND:
                self.trouble = NOT_JOINED
            self._wlan.disconnect()
            raise
        finally:
            self._joining = False
        if self._look_up:
            self.trouble = NO_HOST
            host = yield from self._look_up(host, self._wlan.ifconfig()[3])
        self.trouble = NO_BROKER
        self._socket = socket.socket()
        self._socket.setblocking(False)
        try:
            self._socket.connect((host, port))  # It would wait if it were given a name.
        except OSError as error:
            if error.errno != errno.EINPROGRESS:
                raise
        flags, rest = 0x02, b"\0\0\0"  # A clean start, no properties and no name.
        if client:
            # A session that never expires, and a retained will.
            flags, rest = 0x2C, b"\x05\x11\xff\xff\xff\xff" + _sized(client) + b"\0"
            rest += _sized("nidor/%s/availability" % self.unit) + _sized("offline")
        if user:
            flags, rest = flags | 0xC0, rest + _sized(user) + _sized(self._passwords[1])
        head = b"\0\x04MQTT\x05" + struct.pack(">BH", flags, keepalive_s)
        reply = yield from self._ask(_CONNECT, head, rest)
        if reply[3]:
            self._fail(NO_LOGIN if reply[3] in (0x86, 0x87) else NO_BROKER)
        return reply[2] & 1

    def publish(self, topic: str, payload: "Any", retain: bool = True) -> "Steps":
        """Ends once the broker has taken the message. `topic` is under the unit's own."""
        if not (yield from self._offer("nidor/%s/%s" % (self.unit, topic), payload, retain)):
            self._fail(REFUSED)

    def announce(self) -> "Steps":
        """Home Assistant's discovery. A broker that forbids it may still take the records."""
        self._file.seek(0)
        self._file.readline()
        # As bytes, since the heap has few gaps that can take a copy of a line.
        while line := self._file.readline().replace(UNIT_MARK.encode(), self.unit.encode()):
            topic, line = line.split(b" ", 1)
            yield from self._offer(topic.decode(), line, True)
            line = b""

    def close(self) -> None:
        """Without a goodbye, so that the broker publishes the will."""
        if self._socket:
            self._socket.close()
        self._socket = None

    def _join(self, *credentials: str) -> None:
        network.hostname("nidor-" + self.unit)  # For the router's list.
        self._wlan.connect(*credentials)
        # MicroPython starts an mDNS responder once it has joined. With no name, it answers nothing.
        network.hostname("")
        self._joining = True

    def _offer(self, topic: str, payload: "Any", retain: bool) -> "Steps":
        if isinstance(payload, str):
            payload = payload.encode()
        # One message is in flight at a time, so each can be number 1.
        reply = yield from self._ask(_PUBLISH | retain, _sized(topic) + b"\0\x01\0", payload)
        return len(reply) == 4 or reply[4] < _FAILURES

    def _ask(self, kind: int, head: bytes, payload: "Any") -> "Steps":
        """Send a packet, and return its acknowledgement. Anything else ends the connection."""
        yield True
        # Garbage that built up would scatter the heap, which would then grow into the radio's.
        gc.collect()
        size, packet = len(head) + len(payload), bytearray((kind,))
        while size > 127:
            packet.append(size & 127 | 128)
            size >>= 7
        packet += bytes((size,)) + head
        packet += payload
        unsent = memoryview(packet)
        while unsent:
            unsent = unsent[(yield from wait_for(self._socket.write, unsent)) :]
        reply = b""
        while len(reply) < 4 or len(reply) < 2 + reply[1]:
            reply += yield from wait_for(self._read)
        if reply[0] != (kind & 0xF0) + 0x10:
            self._fail(NO_BROKER)
        return reply

    def _read(self) -> "bytes | None":
        received = self._socket.read(64)
        if received == b"":
            self._fail(NO_BROKER)
        return received

    def _fail(self, trouble: str) -> None:
        self.trouble = trouble
        raise OSError(errno.ECONNABORTED)


def wait_for(attempt: "Callable[..., Any]", *arguments: "Any") -> "Steps":
    """The first true result. After an exposure, it is tried again before the time is found up."""
    began_ms = ticks_ms()
    while not (result := attempt(*arguments)):
        if ticks_diff(ticks_ms(), began_ms) > _PATIENCE_MS:
            raise OSError(errno.ETIMEDOUT)
        yield None
    return result


def _sized(text: str) -> bytes:
    encoded = text.encode()
    return struct.pack(">H", len(encoded)) + encoded

"""Stands in for `socket`. It reaches the board file's broker, for real, and nothing else.

A call that would block on an ESP32 raises. The board's clock stands still while the real broker
answers, so that a fast board does not outrun it.
"""

import errno
import select
import socket
import struct
import sys

from .wifi import DNS_SERVER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .wiring import Spec, Wiring

_BROKER = "192.168.4.3"  # As the board sees it, if the board file gives a name.
_MDNS = ("224.0.0.251", 5353)
_ROUND_TRIP_US = 20_000
_REAL_WAIT_S = 5
_MOST_SENT_BYTES = 536  # lwIP too may take only part of a write.


class Sockets:
    AF_INET, SOCK_STREAM, SOCK_DGRAM = 2, 1, 2

    def __init__(self, wiring: "Wiring", host: str, port: int) -> None:
        self.world, self.wlan = wiring.world, wiring.modules["network"]
        self.host, self.port = host, port

    def socket(self, family: int = AF_INET, kind: int = SOCK_STREAM) -> "_Socket":
        return _Tcp(self) if kind == self.SOCK_STREAM else _Udp(self)

    def real_address(self) -> "Any":
        """None if this computer does not know the name."""
        host = self.world.hosts.get(self.host, self.host)
        try:
            return host and socket.getaddrinfo(host, self.port, socket.AF_INET)[0][-1]
        except OSError:
            return None


class _Socket:
    def __init__(self, sockets: Sockets) -> None:
        self._sockets = sockets
        self._blocks = True
        self._reply_us = 0

    def setblocking(self, blocks: bool) -> None:
        self._blocks = blocks

    def close(self) -> None:
        pass

    def _send(self) -> None:
        if self._blocks:
            raise RuntimeError("the simulated board has no blocking sockets")
        self._reply_us = self._sockets.world.now_us() + _ROUND_TRIP_US

    def _can_hear(self) -> bool:
        return self._sockets.wlan.isconnected() and self._sockets.world.now_us() >= self._reply_us


class _Udp(_Socket):
    """The router answers for any name but a .local one, and the broker's computer for that."""

    _reply = b""

    def sendto(self, query: bytes, to: "tuple[str, int]") -> None:
        self._send()
        host = self._sockets.host
        name = b"".join(bytes((len(label),)) + label.encode() for label in host.split("."))
        answerer = _MDNS if host.endswith(".local") else (DNS_SERVER, 53)
        if to == answerer and query[12:] == name + b"\0\0\1\0\1" and self._sockets.real_address():
            record = struct.pack(">HHHIH", 0xC00C, 1, 1, 10, 4) + bytes(
                map(int, _BROKER.split("."))
            )
            self._reply = query[:2] + b"\x81\x80\0\1\0\1\0\0\0\0" + query[12:] + record

    def recv(self, size: int) -> bytes:
        if not (self._reply and self._can_hear()):
            raise OSError(errno.EAGAIN)
        return self._reply[:size]


class _Tcp(_Socket):
    _real: "Any" = None

    def connect(self, to: "tuple[str, int]") -> None:
        self._send()
        sockets = self._sockets
        if not to[0].replace(".", "").isdigit():
            raise RuntimeError("looking up a name would block")
        if to[0] in (_BROKER, sockets.host) and to[1] == sockets.port:
            self._real = socket.socket()
            self._real.settimeout(_REAL_WAIT_S)
            try:
                self._real.connect(sockets.real_address())
            except (OSError, TypeError):
                self.close()
        raise OSError(errno.EINPROGRESS, "")

    def write(self, data: "Any") -> "int | None":
        if not self._real:
            raise OSError(errno.ECONNRESET)
        self._send()
        data = data[:_MOST_SENT_BYTES]
        if self._sockets.wlan.isconnected() and not self._sockets.world.broker_silent:
            return self._real.send(data)
        self._reply_us = 1 << 58  # Lost on the way, as is all that follows.
        return len(data)

    def read(self, size: int) -> "bytes | None":
        if not self._can_hear():
            return None
        if _is_readable(self._real):
            return self._real.recv(size)
        self._reply_us = 1 << 58
        return None

    def close(self) -> None:
        if self._real:
            self._real.close()
        self._real = None


def _is_readable(real: "Any") -> bool:
    if sys.implementation.name != "micropython":  # Windows has no poll.
        return bool(select.select([real], [], [], _REAL_WAIT_S)[0])
    poller = select.poll()
    poller.register(real, select.POLLIN)
    return bool(poller.poll(1000 * _REAL_WAIT_S))


def connect(wiring: "Wiring", spec: "Spec") -> None:
    wiring.modules["socket"] = Sockets(wiring, spec["host"], spec["port"])

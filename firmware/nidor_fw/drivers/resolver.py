"""A host's address, found without waiting. MicroPython's own look-up blocks for 5 s and more."""

import errno
import os
import socket
import time

from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nidor_fw.drivers.broker import Steps

_TRIES = const(3)
_TRY_MS = const(2000)


def look_up(host: str, server: str) -> "Steps":
    """Ask the DNS server, and for a .local name the whole network too (RFC 6762, section 5.1)."""
    query = os.urandom(2) + b"\1\0\0\1\0\0\0\0\0\0"
    for label in host.split("."):
        query += bytes((len(label),)) + label.encode()
    query += b"\0\0\1\0\1"
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        udp.setblocking(False)
        for _ in range(_TRIES):
            for to in (("224.0.0.251", 5353), (server, 53))[not host.endswith(".local") :]:
                try:
                    udp.sendto(query, to)
                except OSError:  # The other may yet answer.
                    pass
            began_ms = time.ticks_ms()
            while True:
                yield None
                try:
                    reply = udp.recv(512)
                    if reply[:2] == query[:2]:
                        return address_in(reply)
                except (OSError, IndexError):  # Nothing has come, or no address.
                    pass
                if time.ticks_diff(time.ticks_ms(), began_ms) > _TRY_MS:
                    break
    finally:
        udp.close()
    raise OSError(errno.ETIMEDOUT)


def address_in(reply: bytes) -> str:
    """The first IPv4 address among the answers. Raises IndexError if there is none."""
    at = 12
    for entry in range(reply[5] + reply[7]):
        while 0 < reply[at] < 0xC0:
            at += 1 + reply[at]
        at += 2 if reply[at] else 1  # A name ends in a pointer or a zero.
        if entry < reply[5]:
            at += 4
        elif reply[at + 1] == 1 and reply[at + 9] == 4:
            return ".".join(str(reply[at + 10 + byte]) for byte in range(4))
        else:
            at += 10 + (reply[at + 8] << 8) + reply[at + 9]
    raise IndexError

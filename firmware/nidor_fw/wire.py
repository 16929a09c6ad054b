"""Checksummed frames of text, which pass through the REPL unharmed (docs/reference/wire.md)."""

import struct
from binascii import a2b_base64, b2a_base64, crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

MARK = "@"
VERSION = "1"
MAX_PAYLOAD = 4096


def encode(kind: str, payload: "bytes | bytearray | memoryview | array[int]") -> str:
    """One line, without its end. `kind` is an ASCII letter."""
    head = MARK + VERSION + kind
    body = bytes(payload)
    if len(body) > MAX_PAYLOAD:
        raise ValueError("frame too long")
    checksum = struct.pack("<I", crc32(body, crc32(head.encode())))
    return head + b2a_base64(body + checksum)[:-1].decode()


def decode(line: str) -> "tuple[str, bytes]":
    """The kind and payload of a line. Raises ValueError unless `encode` made it."""
    body = a2b_base64(line[3:].encode())
    payload = body[:-4]
    if body[-4:] != struct.pack("<I", crc32(payload, crc32(line[:3].encode()))):
        raise ValueError("damaged frame")
    if line[:2] != MARK + VERSION:
        raise ValueError("frame of a newer version")
    return line[2], payload


def send(kind: str, payload: "bytes | bytearray | memoryview | array[int]") -> None:
    print(encode(kind, payload))

"""The chip's own radio, on one network."""

from collections.abc import Iterable
from typing import Annotated, ClassVar

from pydantic import AfterValidator

from nidor_codegen.parts.part import BareBoard, Item, Part

MAX_SSID_BYTES = 32
# MicroPython grows its heap by doubling, or else by all that the chip has left, which starves the
# radio. On these chips the heap's second piece is therefore made as large as the radio can allow.
_TIGHT_CHIPS = ("esp32", "esp32c3")
_SECOND_PIECE_BYTES = 29 * 2048  # One of the IDF's sizes, so that it fits again after a soft reset.
_PIECE_OVERHEAD_BYTES = 2048
# As a bundle estimates it. With a piece 4 kB larger, 110,300 starved the radio on the emulator.
_MOST_HEAP_BYTES = 104_000


def _ssid(name: str) -> str:
    if not 0 < len(name.encode()) <= MAX_SSID_BYTES or "\0" in name:
        raise ValueError(f"should be the network's name, of 1 to {MAX_SSID_BYTES} bytes")
    return name


class Wifi(Part):
    driver = "wifi"
    needs = "mqtt"
    current_ma = 200  # While it sends, over what the chip draws anyway.
    ram_bytes: ClassVar = 49_000  # The driver, TCP/IP and mDNS, once joined.
    ssid: Annotated[str, AfterValidator(_ssid)]

    def most_heap_bytes(self, board: BareBoard) -> int | None:
        return _MOST_HEAP_BYTES if board.chip in _TIGHT_CHIPS else None

    def preamble(self, board: BareBoard) -> Iterable[str]:
        if board.chip in _TIGHT_CHIPS:
            yield "try:  # Sizes the heap. A piece that held less than two blocks would be freed."
            yield f"    _piece = [None] * {(_SECOND_PIECE_BYTES - _PIECE_OVERHEAD_BYTES) // 4}"
            yield "    _piece.clear()"
            yield "    _piece += [None] * 8"
            yield "except MemoryError:"
            yield "    pass"

    def module(self, board: BareBoard) -> None:
        return None

    def items(self) -> Iterable[Item]:
        return ()

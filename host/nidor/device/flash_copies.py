"""Copies of a chip's whole flash, kept on this computer from before an install."""

import hashlib
import time
from pathlib import Path

from platformdirs import user_data_path

from nidor import progress
from nidor.core.errors import NidorError
from nidor.core.files import head, write_working_file
from nidor.device import partitions
from nidor.device.rom import Rom

_PIECE_BYTES = 1 << 19  # A lost byte costs one piece, which takes 46 s at the slowest baud rate.


def _folder() -> Path:
    return user_data_path("nidor") / "flash-copies"


def save_copy(rom: Rom) -> Path:
    """Its digest is in its name, so a second try never replaces the first one's copy."""
    folder, content = _folder(), b""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)  # A flash may hold passwords.
        with progress.task(f"Saving the flash in {folder}", rom.flash_bytes) as advance:
            for address in range(0, rom.flash_bytes, _PIECE_BYTES):
                content += rom.read(address, _PIECE_BYTES, fast=True)
                advance(_PIECE_BYTES)
        digest = hashlib.sha256(content).hexdigest()[:8]
        path = folder / f"{rom.mac}-{time.strftime('%Y%m%d-%H%M%S')}-{digest}.bin"
        write_working_file(path, content)
    except OSError as error:
        raise NidorError(
            f"Cannot save a copy of the chip's flash in {folder}: {error.strerror}.",
            "The chip is unchanged. Make room there, and run the command again.",
        ) from error
    return path


def earlier_partitions(rom: Rom) -> list[partitions.Partition]:
    """Of this chip's copies, newest first. An install that was cut short may have left no table."""
    copies = sorted(_folder().glob(f"{rom.mac}-*.bin"), reverse=True)
    return [each for copy in copies for each in partitions.parse(head(copy)[partitions.TABLE :])]

"""Installing MicroPython through the chip's ROM loader, around the files that the board has."""

import re
import ssl
import time
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import truststore
from platformdirs import user_cache_path

from nidor import progress
from nidor.core.errors import NidorError, Option
from nidor.core.files import write_working_file
from nidor.device import partitions
from nidor.device.errors import LinkLost
from nidor.device.flash_copies import earlier_partitions, save_copy
from nidor.device.partitions import BLOCK, TABLE, TABLE_BYTES, Partition
from nidor.device.ports import find_port
from nidor.device.repl import Repl
from nidor.device.rom import INSTALL, Rom

SITE = "https://micropython.org"
NEWEST_RELEASE = (1, 29)  # mpy-cross's. A later one may not load what it compiles.
# By chip: MicroPython's name for the board, the image's address, and the chip's id in an image.
CHIPS = {
    "esp32": ("ESP32_GENERIC", 0x1000, 0),
    "esp32s3": ("ESP32_GENERIC_S3", 0, 9),
    "esp32c3": ("ESP32_GENERIC_C3", 0, 5),
    "esp32c6": ("ESP32_GENERIC_C6", 0, 13),
}
FILESYSTEM = 0x200000  # Where the official builds have theirs.
DOWNLOAD_TIMEOUT_S = 20
FIRST_BOOT_TIMEOUT_S = 20
_AT_PARTITION = "at_customize"  # Only Espressif's AT firmware has it.
_FIRMWARE = Option("firmware", "FILE")
_CLEARED = b"\xff" * (2 * BLOCK)
_SAVE_AND_ERASE = (
    "Press EN or RESET, save them with `nidor pull` and `mpremote cp -r : saved`, clear the board "
    "with `esptool erase-flash`, and flash again."
)


def read_image(path: Path, chip: str) -> bytes:
    with path.open("rb") as file:
        return _checked(file.read(FILESYSTEM + 1), chip, str(path))


def _checked(image: bytes, chip: str, source: str) -> bytes:
    name, address, chip_id = CHIPS[chip]
    advice = f"Use the .bin file of a release from {SITE}/download/{name}/."
    if image[:1] != b"\xe9":
        raise NidorError(f"{source} is not a firmware image.", advice)
    if image[12:14] != chip_id.to_bytes(2, "little"):
        raise NidorError(f"{source} is for another chip than {chip}.", advice)
    if not partitions.parse(image[TABLE - address :]):
        raise NidorError(f"{source} has no partition table, so it is not a whole image.", advice)
    if address + len(image) > FILESYSTEM:
        raise NidorError(f"{source} is so large that it would overwrite the log.", advice)
    return image


def _fetch(path: str) -> bytes:
    # The system's own certificates, since python.org's Python for macOS comes with none.
    trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        with urlopen(SITE + path, timeout=DOWNLOAD_TIMEOUT_S, context=trust) as response:
            return bytes(response.read())
    except (OSError, HTTPException) as error:
        raise NidorError(
            f"Cannot download {SITE}{path}: {error}.",
            "Fetch MicroPython's .bin file another way and give it as {}.",
            _FIRMWARE,
        ) from error


def _newest(name: str, text: str) -> str | None:
    """The newest usable release that `text` names. A name holds its build date, so look it up."""
    releases = {
        version: match[0]
        for match in re.finditer(rf"\b{name}-\d{{8}}-v(\d+)\.(\d+)\.(\d+)\.bin", text)
        if (version := tuple(map(int, match.groups())))[:2] <= NEWEST_RELEASE
    }
    return releases[max(releases)] if releases else None


def official_image(chip: str, single_core: bool = False) -> bytes:
    """Downloaded once, into the user's cache."""
    board = CHIPS[chip][0]
    # The usual build for the classic chip needs both cores.
    name = f"{board}-UNICORE" if single_core and chip == "esp32" else board
    cache = user_cache_path("nidor") / "firmware"
    if cached := _newest(name, " ".join(path.name for path in cache.glob(f"{name}*"))):
        return read_image(cache / cached, chip)
    with progress.task("Downloading MicroPython"):
        release = _newest(name, _fetch(f"/download/{board}/").decode(errors="replace"))
        if not release:
            raise NidorError(f"{SITE} lists no release for {name}.", "Give one as {}.", _FIRMWARE)
        image = _checked(_fetch(f"/resources/firmware/{release}"), chip, release)
    write_working_file(cache / release, image)
    return image


def install_micropython(port: str, chip: str, image: bytes | None, replace: bool) -> list[str]:
    """Write `image`, or the official one, to a new chip, or with `replace` to any.

    Returns warnings.
    """
    address = CHIPS[chip][1]
    with progress.task("Looking for the chip's loader"):
        rom = Rom(port, chip)
        held = rom.read(address, TABLE + TABLE_BYTES - address)
    table = partitions.parse(held[TABLE - address :])
    from_factory = any(each.label == _AT_PARTITION for each in table)
    is_blank = set(held) == {0xFF}
    if not (is_blank or from_factory or replace):
        if rom.resets_itself:
            rom.restart()  # So that the next run learns that too, and copies at full speed.
        raise NidorError(
            f"The chip on {port} holds a program that does not answer as MicroPython, such as a "
            "sketch or its maker's demo.",
            "Add {} to replace it; a copy is saved first, and a nidor log is kept. "
            "Or press EN or RESET to start it again.",
            INSTALL,
        )
    image = image or official_image(chip, rom.single_core)
    new_table = partitions.parse(image[TABLE - address :])
    usual = partitions.filesystem(new_table, rom.flash_bytes)
    if usual.size <= 0 or usual.end > rom.flash_bytes:
        raise NidorError(
            f"This MicroPython needs more than the board's {rom.flash_bytes >> 20} MB of flash.",
            "Use a board with 4 MB or more, or give a smaller build as {}.",
            _FIRMWARE,
        )
    with progress.task("Looking for files to keep"):
        files = _find_files(rom, [*table, usual, *earlier_partitions(rom)])
        has_leftovers = not files and rom.read(usual.start, len(_CLEARED)) != _CLEARED
    if files and files != usual:
        image = _with_entry(image, TABLE - address, files)
    warnings = []
    if from_factory:
        warnings.append(
            "The module held Espressif's AT firmware, as new ones do. MicroPython replaced it."
        )
    elif has_leftovers or not is_blank:
        outcome = "The board's files are kept" if files else "MicroPython starts with no files"
        warnings.append(
            f"{outcome}. All that the chip held is saved as {save_copy(rom)}, "
            "which `esptool write-flash 0 FILE` puts back."
        )
    with progress.task("Installing MicroPython"):
        # MicroPython would neither mount nor format another program's leftovers.
        rom.write({address: image} | ({usual.start: _CLEARED} if has_leftovers else {}))
        rom.restart()
    return warnings


def _find_files(rom: Rom, candidates: list[Partition]) -> Partition | None:
    """The first that starts with a filesystem, at the size that this was made with."""
    places: dict[int, Partition] = {}
    for each in candidates:
        if each.holds_files and each.start < rom.flash_bytes:
            places.setdefault(each.start, each)
    for place in places.values():
        size = partitions.formatted_bytes(rom.read(place.start, 2 * BLOCK))
        if size is None:
            continue
        files = place._replace(size=size or place.size)
        if files.end > rom.flash_bytes:
            raise NidorError(
                f"The board's files reach to {files.end / (1 << 20):g} MB, but esptool finds only "
                f"{rom.flash_bytes >> 20} MB of flash.",
                _SAVE_AND_ERASE,
            )
        return files
    return None


def _with_entry(image: bytes, table_at: int, files: Partition) -> bytes:
    """Releases differ in the room that they give the filesystem, so say where the board's lies."""
    programs = [each for each in partitions.parse(image[table_at:]) if not each.holds_files]
    if any(each.start < files.end and files.start < each.end for each in programs):
        raise NidorError(
            f"This MicroPython would overwrite the board's files, which start at {files.start:#x}.",
            _SAVE_AND_ERASE,
        )
    return image[:table_at] + partitions.pack([*programs, files]) + image[table_at + TABLE_BYTES :]


def await_first_boot(port: str | None) -> str:
    """The port, once MicroPython has formatted its filesystem, which Ctrl-C would cut short.

    A chip with its own USB drops off the bus as it restarts, and may return under another name.
    """
    give_up_s = time.monotonic() + FIRST_BOOT_TIMEOUT_S
    with progress.task("Starting MicroPython"):
        while (left_s := give_up_s - time.monotonic()) > 0:
            progress.stop_if_cancelled()
            try:
                repl = Repl(find_port(port))
            except NidorError:
                time.sleep(0.5)
                continue
            with suppress(LinkLost):
                repl.line.allow(left_s)
                repl.line.write(b"\r")  # In case the first prompt came before the port was open.
                repl.line.read_through(b">>> ", b"nidor: ", b'"event"')
                give_up_s = 0
            repl.close()
    return find_port(port)

"""What a screen needs to set a unit up: the ports, and a board as text and as a picture."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nidor.api.board_files import WiringResult, boards_show
from nidor.api.signatures import BoardName, File
from nidor.core.errors import NidorError
from nidor.core.files import write_text
from nidor.device.ports import looks_like_esp32, usb_ports
from nidor_codegen.board import board_path
from nidor_codegen.board.diagram import wiring_svg


class SerialPort(NamedTuple):
    name: str
    description: str


def ports() -> list[SerialPort]:
    """The USB serial ports, those that look like an ESP32's first."""
    found = sorted(usb_ports(), key=looks_like_esp32, reverse=True)
    return [SerialPort(info.device, info.description) for info in found]


def board_svg(name: BoardName) -> str:
    """A board's wiring diagram."""
    return wiring_svg(boards_show(name).board)


def board_text(name: BoardName) -> str:
    """A board's file as it stands, sound or not."""
    return board_path(name).read_text(encoding="utf-8-sig", errors="replace")


def check_board(text: str, file: File) -> WiringResult:
    """What `boards_show` would say if `file` held `text`."""
    with TemporaryDirectory() as folder:
        draft = Path(folder, Path(file).name)
        draft.write_bytes(text.encode(errors="replace"))
        try:
            return boards_show(draft)
        except NidorError as error:
            cause, *rest = error.args
            raise NidorError(cause.replace(str(draft), draft.name), *rest) from None


def save_board(text: str, file: File, *, was: str) -> WiringResult:
    """Write a sound board over `file`, if that still holds the text that the edit began from."""
    checked = check_board(text, file)
    if board_text(file) != was:
        raise NidorError(
            f"{file} has changed since this edit began.",
            "Copy what you want to keep, discard the edit, and make it again.",
        )
    write_text(Path(file), text)
    return checked

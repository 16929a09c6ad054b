"""What can go wrong between the host and a board."""

from nidor.core.errors import NidorError


class LinkLost(NidorError):
    """The board fell silent, restarted or was unplugged."""


class NoAnswer(LinkLost):
    """The port opened, but no MicroPython answered on it."""


class Restarted(LinkLost):
    """The board restarted, and not for want of power as far as it said."""


class DamagedFrame(NidorError):
    """A frame failed its checksum."""


class FilesystemFull(NidorError):
    """An upload does not fit."""


class BoardError(NidorError):
    """Code raised an exception on the board."""

    def __init__(self, traceback: str) -> None:
        self.traceback = traceback
        self.exception = traceback.strip().splitlines()[-1]
        super().__init__(
            f"The board reported {self.exception}.",
            "Run `nidor doctor` to check it, or `nidor flash` to install its software again.",
        )

"""Installed as the module `nidor_fw`, so that the firmware is imported from a single file.

littlefs gives every file whole blocks of 4 kB, and gets slower with each name in a folder. Dozens
of small modules, twice over, would take a tenth of the log's room.

The file has a line of "/name=offset" for each entry, an empty line, and then the .mpy files. A
folder's offset is 0.
"""

import errno
import gc

import vfs

_FOLDER = 0x4000
_FILE = 0x8000


class _Pack:
    """Just enough of a filesystem for `import`."""

    def __init__(self, path: str) -> None:
        self.path = path

    def _offset(self, name: str) -> int:
        """The index is read each time, and by lines: a running unit's heap has no large gaps."""
        name += "="
        with open(self.path) as file:
            while (line := file.readline()) != "\n":
                if line.startswith(name):
                    return int(line[len(name) :])
        raise OSError(errno.ENOENT)

    def mount(self, read_only: bool, make: bool) -> None:
        pass

    def stat(self, name: str) -> "tuple[int, ...]":
        return (_FILE if self._offset(name) else _FOLDER,) + (0,) * 9

    def open(self, name: str, mode: str) -> object:
        offset = self._offset(name)
        gc.collect()  # Or each import's garbage leaves holes between the modules.
        # A .mpy file says where it ends, so what follows it is never read as part of it.
        file = open(self.path, "rb")  # noqa: SIM115
        file.seek(offset)
        return file


__path__ = "/nidor_fw"  # type: ignore[assignment]
vfs.mount(_Pack(__file__.replace(".mpy", ".pack")), __path__)

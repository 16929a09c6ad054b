"""The folder that the studio works in, and the user's present choices."""

import json
import os
from pathlib import Path
from threading import Lock
from typing import Any

from nidor import api
from nidor.core.files import write_working_file

OWN_FOLDER = ".studio"
DROPPED = f"{OWN_FOLDER}/dropped"
KEPT = "models"  # Has a copy of every model that was flashed or trained over.
_VERSION = 1
_FILE_CHOICES = ("dataset", "model", "field", "board")


class Project:
    """Files are named by their path from the folder, with forward slashes."""

    def __init__(self, folder: Path) -> None:
        self.root = folder.resolve()
        self._file = self.path(f"{OWN_FOLDER}/choices.json")
        self._choices = self._stored() if self._file.exists() else {}
        self._saving = Lock()

    def path(self, name: str | Path) -> Path:
        """The place of `name`, unless it or a link within it leads out of the folder."""
        if "\0" in str(name):
            raise api.NidorError(f"{name!r} is not a file's name.", "Choose another.")
        path = Path(os.path.normpath(self.root / name))
        self._require_inside(path, {self.root})
        return path

    def _require_inside(self, path: Path, searched: set[Path]) -> None:
        real = Path(os.path.realpath(path))
        if not (path.is_relative_to(self.root) and real.is_relative_to(self.root)):
            raise api.NidorError(
                f"{path} leads out of the project folder.", "The studio keeps to its folder."
            )
        if real not in searched and real.is_dir():
            searched.add(real)
            for entry in list(os.scandir(real)):
                if entry.is_symlink() or entry.is_dir():
                    self._require_inside(Path(entry.path), searched)

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def scratch(self, name: str) -> Path:
        """A folder of the studio's own, such as one for files that wait to be imported."""
        folder = self.path(f"{OWN_FOLDER}/{name}")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def choice(self, key: str, default: Any = None) -> Any:
        return self._choices.get(key, default)

    def choose(self, key: str, value: object) -> None:
        """Remember plain data from one run of the studio to the next."""
        with self._saving:
            self._choices[key] = value
            document = {"version": _VERSION, "choices": self._choices}
            write_working_file(self._file, json.dumps(document, indent=1).encode())

    def _stored(self) -> dict[str, Any]:
        try:
            document = json.loads(self._file.read_bytes())
            version, choices = document["version"], dict(document["choices"])
            if not all(isinstance(choices.get(key) or "", str) for key in _FILE_CHOICES):
                raise TypeError("a file's name is not text")
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            cause = f"{self._file} is damaged ({error})."
            raise api.NidorError(cause, "Delete it: it holds only your last choices.") from None
        if version != _VERSION:
            raise api.NidorError(f"{self._file} is from another version.", "Upgrade nidor.")
        return choices

    def datasets(self) -> list[str]:
        return [*map(self.name, api.contents(self.root).datasets)]

    def models(self) -> list[str]:
        return [*map(self.name, api.contents(self.root).models)]

    def boards(self) -> list[str]:
        return [*map(self.name, api.contents(self.root).boards)]

    def fields(self) -> list[str]:
        return [*map(self.name, api.contents(self.root).pulled)]

    @property
    def dataset(self) -> Path:
        """The chosen dataset, which like the model and the pulled folder may not exist yet."""
        return self.path(self.choice("dataset") or _usual("lab", self.datasets()))

    @property
    def model(self) -> Path:
        return self.path(self.choice("model") or _usual("model.json", self.models()))

    @property
    def field(self) -> Path:
        return self.path(self.choice("field") or _usual("field", self.fields()))

    @property
    def board_name(self) -> str:
        return self.choice("board") or _usual("esp32-devkit", self.boards())

    @property
    def board(self) -> str | Path:
        """A stock board's name, or a board file."""
        name = self.board_name
        return name if name.replace("-", "").isalnum() else self.path(name)


def _usual(default: str, found: list[str]) -> str:
    return found[0] if found and default not in found else default

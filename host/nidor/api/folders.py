"""What a folder holds that commands can use, known by content and not by name."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nidor.api.signatures import File
from nidor.core.files import marked

_MODEL = marked("a model", r'"format":\s*"nidor-model"')
_BOARD = marked("a board file", r"(?m)^\s*(chip|\[\[channels\]\])")
_MAX_DEPTH = 2  # Of folders inside the folder, which may be somebody's whole home.


@dataclass
class Contents:
    datasets: list[Path] = field(default_factory=list)
    models: list[Path] = field(default_factory=list)
    boards: list[Path] = field(default_factory=list)
    pulled: list[Path] = field(default_factory=list)


def contents(folder: File) -> Contents:
    """List the datasets, models, board files and pulled logs. Links are not followed."""
    found = Contents()
    for place, folders, files in os.walk(folder):
        here = Path(place)
        is_store = False
        for marker, stores in (("dataset.json", found.datasets), ("field.json", found.pulled)):
            if marker in files:
                stores.append(here)
                is_store = here != Path(folder)
        deeper = not is_store and len(here.relative_to(folder).parts) < _MAX_DEPTH
        folders[:] = sorted(name for name in folders if deeper and not name.startswith("."))
        kinds = {".json": (_MODEL, found.models), ".toml": (_BOARD, found.boards)}
        for path in (here / name for name in sorted(files) if not name.startswith(".")):
            if not is_store and path.suffix in kinds and path.is_file() and not path.is_symlink():
                kind, listed = kinds[path.suffix]
                with suppress(OSError):
                    listed += [path] if kind.is_one(path) else []
    return found

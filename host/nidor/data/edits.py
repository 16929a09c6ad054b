"""Labels and exclusions, kept as a history beside the raw data that they describe."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import with_config
from typing_extensions import TypedDict

from nidor.core import documents
from nidor.core.errors import NidorError


@with_config(extra="forbid")
class Change(TypedDict, total=False):
    label: str | None
    group: str | None
    excluded: bool
    reason: str
    targets: dict[str, float]
    # A moved onset: rows, and the times that follow from them.
    onset: int
    end: int
    baseline_s: float
    exposure_s: float


States = dict[str, dict[str, Any]]  # What edits come to, by id.


class Edit(documents.Document):
    made: datetime
    description: str
    changes: dict[str, Change]  # By the id of a recording or a field record.


class EditHistory:
    """A file for each edit, so that adding or undoing one cannot harm another."""

    def __init__(self, owner: Path) -> None:
        self._owner = owner
        self._folder = owner / "edits"

    def edits(self) -> list[Edit]:
        return [self._read(path) for path in documents.numbered(self._folder, ".json")]

    def add(self, description: str, changes: Mapping[str, Change]) -> None:
        now = datetime.now(UTC).replace(microsecond=0)
        edit = Edit(made=now, description=description, changes=dict(changes))
        documents.save(documents.next_numbered(self._folder, ".json"), edit)

    def undo(self) -> Edit:
        """Take back the latest edit. Its file stays, under another suffix."""
        paths = documents.numbered(self._folder, ".json")
        if not paths:
            raise NidorError(
                f"{self._owner} has no edit to undo.", "Check that it is the right folder."
            )
        edit = self._read(paths[-1])
        paths[-1].rename(paths[-1].with_suffix(".undone"))
        return edit

    def current(self) -> States:
        return _outcome(self.edits())

    def stamp(self) -> str:
        """Names the edits that stand, as in "edits 1-3 5", so that `at` can find them later."""
        spans: list[list[int]] = []
        for number in map(_number, documents.numbered(self._folder, ".json")):
            if not spans or number > spans[-1][-1] + 1:
                spans.append([])
            spans[-1][1:] = [number]
        return " ".join(["edits", *("-".join(map(str, span)) for span in spans or [[0]])])

    def at(self, stamp: str) -> States:
        """What the edits came to when `stamp` was taken, though some may be undone since."""
        spans = [(int(a), int(b or a)) for a, b in re.findall(r"(\d{1,6})(?:-(\d{1,6}))?", stamp)]
        paths = sorted(
            documents.numbered(self._folder, ".json") + documents.numbered(self._folder, ".undone")
        )
        return _outcome(self._read(p) for p in paths if any(a <= _number(p) <= b for a, b in spans))

    @staticmethod
    def _read(path: Path) -> Edit:
        return documents.parse(Edit, path.read_bytes(), path)


def _number(path: Path) -> int:
    return int(path.name.partition("-")[0])


def _outcome(edits: Iterable[Edit]) -> States:
    """Targets add up; anything else is replaced."""
    states: States = {}
    for edit in edits:
        for key, change in edit.changes.items():
            before = states.get(key, {})
            targets = before.get("targets", {}) | change.get("targets", {})
            states[key] = {**before, **change, "targets": targets}
    return states

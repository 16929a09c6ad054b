"""All that the server knows. A tab only shows it."""

from collections.abc import Callable
from threading import RLock
from typing import Any, TypeVar

from nidor.studio.connection import Connection
from nidor.studio.jobs import Jobs
from nidor.studio.project import Project

_Part = TypeVar("_Part")


class Studio:
    def __init__(self, project: Project) -> None:
        self.project, self.jobs, self.connection = project, Jobs(), Connection()
        self._parts: dict[object, Any] = {}
        self._making = RLock()

    def shared(self, kind: Callable[["Studio"], _Part]) -> _Part:
        """The one `kind(studio)` of all tabs. Its `close`, if any, is called at the end."""
        with self._making:
            if kind not in self._parts:
                self._parts[kind] = kind(self)
            return self._parts[kind]

    def close(self) -> None:
        self.jobs.close()
        for part in reversed(self._parts.values()):
            if hasattr(part, "close"):
                part.close()
        self.connection.close()

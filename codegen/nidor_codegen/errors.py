"""The one error that users see, and the options that it can ask them for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Option:
    """A parameter of a `nidor.api` function, with the value to give it if there is just one.

    In a message it reads as its user would write it: `unit='ohms'`, or `--unit ohms`.
    """

    name: str
    value: object = None

    def __str__(self) -> str:
        return _spelling.get()(self)


def _as_keyword(option: Option) -> str:
    return f"{option.name}={'...' if option.value is None else repr(option.value)}"


_spelling: ContextVar[Callable[[Option], str]] = ContextVar("spelling", default=_as_keyword)


@contextmanager
def options_spelled_by(spelling: Callable[[Option], str]) -> Iterator[None]:
    """Inside it, messages name each option as `spelling` does."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


class NidorError(ValueError):
    """A problem that the user can fix: its cause, and the next step.

    `fillers` go into the remedy's `{}`: options, and any text of the user's own.
    """

    def __init__(self, cause: str, remedy: str = "", *fillers: object) -> None:
        super().__init__(cause, remedy, *fillers)
        self.cause, self._remedy, self._fillers = cause, remedy, fillers

    @property
    def remedy(self) -> str:
        return self._remedy.format(*self._fillers) if self._fillers else self._remedy

    @property
    def options(self) -> list[Option]:
        """The options that would settle the problem."""
        return [filler for filler in self._fillers if isinstance(filler, Option)]

    def at(self, place: object) -> "NidorError":
        """The same problem, said of a file, a row or a recording."""
        return NidorError(f"{place}: {self.cause}", self._remedy, *self._fillers)

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


def require_known_version(version: object, newest: int, origin: object) -> None:
    """Refuse what a later nidor stored, before its other fields are taken for damage."""
    if isinstance(version, int) and version > newest:
        raise NidorError(
            f"{origin} has format version {version}, and this nidor reads version {newest}.",
            "Upgrade nidor.",
        )

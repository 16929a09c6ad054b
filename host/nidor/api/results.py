"""What every command returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Document = dict[str, Any]


class NextStep:
    """A call of a `nidor.api` function that is likely to follow. Keywords of None are left out."""

    def __init__(self, command: str, /, *arguments: object, **keywords: object) -> None:
        self.command, self.arguments = command, arguments
        self.keywords = {name: value for name, value in keywords.items() if value is not None}

    def __repr__(self) -> str:
        keywords = (f"{name}={value!r}" for name, value in self.keywords.items())
        return f"{self.command}({', '.join([*map(repr, self.arguments), *keywords])})"


@dataclass(kw_only=True)
class Result:
    """What a command returns. `next_steps` are the calls that are likely to follow."""

    warnings: Sequence[str] = ()
    next_steps: Sequence[NextStep] = ()

    def document(self) -> Document:
        """The result as plain data, which the command prints as its JSON."""
        return self._fields(*(name for name in vars(self) if name not in Result.__annotations__))

    def _fields(self, *names: str) -> Document:
        values = {name: getattr(self, name) for name in names}
        return {name: str(v) if isinstance(v, Path) else v for name, v in values.items()}

"""A command's options stand once, in its function's signature. Each face builds its own from it.

Parameters before the `*` are the command's arguments, and the rest are its options. Of a union of
types, the first is the one that a face asks its user for.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from inspect import signature
from pathlib import Path
from types import UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    ParamSpec,
    TypeVar,
    Union,
    get_args,
    get_origin,
)

from nidor.core.errors import NidorError, Option
from nidor.core.packages import missing_packages_explained

File = Path | str
Files = Sequence[File] | File
BoardName = str | Path

_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")


class Help:
    """What a parameter means, how its value looks, and its bounds. `mentions` fills a `{}`."""

    def __init__(
        self,
        text: str = "",
        placeholder: str | None = None,
        *,
        min: float | None = None,
        max: float | None = None,
        mentions: Option | None = None,
    ) -> None:
        self.placeholder, self.min, self.max = placeholder, min, max
        self._text, self._mentions = text, mentions

    def __str__(self) -> str:
        return self._text.format(self._mentions)


class Parameter(NamedTuple):
    name: str
    type: Any
    default: Any  # `inspect.Parameter.empty` if it must be given.
    help: Help
    positional: bool


ModelFile = Annotated[File, Help("A model from nidor train.", "MODEL")]
Port = Annotated[str | None, Help("Serial port. Found if left out.")]
AppFile = Annotated[File | None, Help("Your MicroPython program, with on_verdict.", "FILE")]
ReportFolder = Annotated[File, Help("The report's folder.")]


def parameters(function: Callable[..., object]) -> Iterator[Parameter]:
    """What a user can give to a command. Callbacks are for programs, and are left out."""
    for given in signature(function).parameters.values():
        positional = given.kind is given.POSITIONAL_OR_KEYWORD
        hints, default = {given.name: given.annotation}, given.default
        if given.kind is given.VAR_KEYWORD:  # Unpack[a TypedDict]
            hints, default = get_args(given.annotation)[0].__annotations__, None
        for name, hint in hints.items():
            if get_origin(hint) is Annotated:
                kind, about = get_args(hint)
                kind = get_args(kind)[0] if get_origin(kind) in (Union, UnionType) else kind
                yield Parameter(name, kind, default, about, positional)


def checked(function: Callable[_Arguments, _Returned]) -> Callable[_Arguments, _Returned]:
    """Hold a caller to the choices and bounds that the signature states."""

    @wraps(function)
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Returned:
        known, declared = {p.name: p for p in parameters(function)}, signature(function).parameters
        for name, value in (dict(zip(declared, arguments, strict=False)) | keywords).items():
            if name not in known and name not in declared:
                raise TypeError(f"{function.__name__}() has no parameter {name!r}")
            if name in known and value is not None:
                _check(known[name], value)
        with missing_packages_explained():
            return function(*arguments, **keywords)

    return call


def _check(parameter: Parameter, value: Any) -> None:
    kind, least, most = parameter.type, parameter.help.min, parameter.help.max
    if kind == Sequence[str] and isinstance(value, str):  # It would be read letter by letter.
        wanted = f"a list, such as {[value]}"
    elif get_origin(kind) is Literal and value not in get_args(kind):
        wanted = f"one of {', '.join(get_args(kind))}"
    elif least is not None and not least <= value:
        wanted = f"{least} or more"
    elif most is not None and not value <= most:
        wanted = f"{most} or less"
    else:
        return
    cause = f"{value!r} is not a value for {parameter.name}."
    raise NidorError(cause, "Give {} as {}.", Option(parameter.name), wanted)


def paths(*files: Files | None) -> list[Path]:
    """Those that are given, as one list."""
    groups = ([file] if isinstance(file, File) else file or () for file in files)
    return [Path(file) for group in groups for file in group]

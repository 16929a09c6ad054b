"""Writing results without harming what the user already has. Two rules hold for every command.

It replaces only its own earlier output, and its output is all old or all new:

    @all_or_nothing()
    def train(...):
        claim(output, MODEL, inputs)  # Before the work, so that a refusal comes early.
        ...
        write_text(output, model.to_json())  # Takes its place when the function returns.

A file that was not claimed may be made, but not replaced.
"""

import filecmp
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from nidor.core.errors import NidorError

_HEAD_BYTES = 1 << 16


class Kind(NamedTuple):
    """One sort of output, and how to tell it from other files."""

    noun: str  # As in "which is not a training report".
    is_one: Callable[[Path], object]
    # The files that belong to one, by name from its folder. Each has its `digest`, if it is known.
    members: Callable[[Path], Mapping[str, str | None]] = lambda _: {}


def head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def marked(noun: str, pattern: str) -> Kind:
    """A kind of file whose beginning matches a regular expression."""
    return Kind(noun, lambda path: re.search(pattern.encode(), head(path)))


class _Output:
    """What a command has written so far, in hidden files beside their places."""

    def __init__(self) -> None:
        self.claims: dict[Path, Kind] = {}
        self.scratches: dict[Path, Path | None] = {}  # In the order of claiming or writing.
        self.new_folders: list[Path] = []
        self.inputs: list[Path] = []

    def commit(self) -> None:
        """Old files step aside, the first new one takes its place, and the others follow.

        That one rename decides: an interruption before it is undone, and one after it finishes
        the rest. Even a power cut leaves no old file beside a new one.
        """
        new = {path: scratch for path, scratch in self.scratches.items() if scratch}
        if not new:
            return
        earlier = [file for path, kind in self.claims.items() for file in _own(path, kind)]
        for path, scratch in new.items():
            if path not in earlier and not (path.is_file() and filecmp.cmp(path, scratch, False)):
                _require_free(path, self.claims.get(path))
        _protect(earlier, self.inputs)
        first = next(iter(new))
        aside = {path: _hidden(path, "old") for path in reversed(earlier) if path != first}
        try:
            for path, hidden in aside.items():
                path.replace(hidden)
            for path, scratch in new.items():
                scratch.replace(path)
        finally:
            decided = not new[first].exists()
            for path, hidden in new.items() if decided else reversed(aside.items()):
                if hidden.exists():
                    hidden.replace(path)
            for path in {*earlier, *new} if decided else ():
                for hidden in path.parent.glob(".nidor-*"):  # With any that a killed command left.
                    if hidden.name.split(".", 2)[-1] == path.name:
                        hidden.unlink(missing_ok=True)

    def tidy(self) -> None:
        for scratch in filter(None, self.scratches.values()):
            scratch.unlink(missing_ok=True)
        for folder in reversed(self.new_folders):
            with suppress(OSError):  # It holds the output.
                folder.rmdir()


_output: ContextVar[_Output | None] = ContextVar("output", default=None)


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """Hold back every file written inside, until the outermost such block succeeds."""
    if _output.get():
        yield
        return
    token = _output.set(output := _Output())
    try:
        yield
        output.commit()
    finally:
        _output.reset(token)
        output.tidy()


def claim(path: Path | None, kind: Kind | None, inputs: Iterable[Path] = ()) -> None:
    """Refuse to go on unless `path` is free, or holds a `kind` that is not one of the `inputs`.

    The earlier output then goes, with all its members, even those that are not written again.
    """
    output = _output.get()
    assert output, "claim() belongs inside all_or_nothing()"
    if path is None:
        return
    output.inputs += inputs
    path = _place(path)
    earlier = _own(path, kind) if kind else []
    _protect(earlier or [path], output.inputs)
    if not earlier:
        _require_free(path, kind)
    if kind:
        output.claims[path] = kind
        output.scratches.setdefault(path, None)


def digest(path: Path) -> str:
    """Of what this command wrote to `path`, or else of what is there."""
    output = _output.get()
    return _digest_on_disk((output and output.scratches.get(_place(path))) or path)


def _digest_on_disk(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _own(path: Path, kind: Kind) -> list[Path]:
    """The files of an earlier output. A member that was changed since is the user's."""
    try:
        if not (path.is_file() and kind.is_one(path)):
            return []
        members = {path.parent / name: known for name, known in kind.members(path).items()}
    except (NidorError, OSError, ValueError, LookupError, TypeError, AttributeError):
        return []  # What cannot be read as one is not one.
    return [path] + [
        member
        for member, known in members.items()
        if member.is_file()
        and member.resolve().is_relative_to(path.parent.resolve())
        and _digest_on_disk(member).startswith(known or "")
    ]


def _protect(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    sources = [path for path in inputs if path.exists()]
    for output in outputs:
        if output.exists() and any(output.samefile(source) for source in sources):
            raise NidorError(f"{output} is an input of this command.", "Choose another output.")


def _require_free(path: Path, kind: Kind | None) -> None:
    _require_file_name(path)
    if os.path.lexists(path) and not (path.is_file() and path.stat().st_size == 0):
        why = f"is not {kind.noun}" if kind else "may hold your own work"
        raise NidorError(
            f"This would replace {path}, which already exists and {why}.",
            "Choose another output, or move that file away.",
        )


def _require_file_name(path: Path) -> None:
    if path.is_dir():
        raise NidorError(f"{path} is a folder.", "Give the name of a file to write.")
    for parent in path.parents:
        if parent.is_file():
            raise NidorError(f"{parent} is a file.", "Give the name of a folder.")


def _place(path: Path) -> Path:
    """The spelling by which the command first knew this file."""
    output = _output.get()
    known = (other for other in (output.scratches if output else ()) if other.name == path.name)
    return next((other for other in known if other.parent.resolve() == path.parent.resolve()), path)


def _hidden(path: Path, age: str) -> Path:
    # The suffix stays last because writers choose their format by it.
    return path.with_name(f".nidor-{age}-{os.getpid()}.{path.name}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` in one step, if the block succeeds."""
    _require_file_name(path)
    path, output = _place(path), _output.get()
    scratch = _hidden(path, "new")
    if output:
        output.new_folders += [folder for folder in reversed(path.parents) if not folder.exists()]
        output.scratches[path] = scratch
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield scratch
        # Or a power cut could leave the renamed file empty.
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        if not output:
            scratch.replace(path)
    except BaseException:
        scratch.unlink(missing_ok=True)
        raise


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_working_file(path: Path, content: bytes) -> None:
    """Write at once a file that is no part of a command's output, such as a cache."""
    token = _output.set(None)
    try:
        write_bytes(path, content)
    finally:
        _output.reset(token)

"""A command line from the signature of a `nidor.api` function, and how its parts are spelled."""

import getpass
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, get_args, get_origin

import typer

from nidor import api
from nidor.api.signatures import File
from nidor.cli.output import AsJson, plain, print_json, warn

# Turns what was typed into a parameter's value. Its own annotation says what is to be typed.
Parser = Callable[[Any], object]
Command = Callable[..., None]

_ALSO = {"output": ["-o"], "yes": ["-y"], "language": ["--to", "-l"]}
_OPPOSITE = {"day_first": "--month-first", "exclude": "--include"}


def _long_flag(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")


def as_flag(option: api.Option) -> str:
    flag, value = "-o" if option.name == "output" else _long_flag(option.name), option.value
    if value is False:
        return _OPPOSITE.get(option.name, f"--no-{flag[2:]}")
    return flag if value is None or value is True else f"{flag} {_typed(value)}"


def as_command(step: api.NextStep) -> str:
    words = ["nidor", *step.command.rstrip("_").split("_")]
    for argument in step.arguments:
        words += map(str, argument if isinstance(argument, list) else [argument])
    for name, value in step.keywords.items():
        words += [as_flag(api.Option(name)), *([] if value is True else [_typed(value)])]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _typed(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def listed(text: str) -> list[str]:
    """The items of an option such as `--names A,B`."""
    return [item.strip() for item in text.split(",")] if text else []


def pairs(items: list[str]) -> dict[str, str]:
    return dict(item.partition("=")[::2] for item in items)


def by_column(items: list[str]) -> dict[str, float]:
    """`NO2=6.2` is for one column, and a bare number for all the others."""
    try:
        return {name: float(value) for name, _, value in (item.rpartition("=") for item in items)}
    except ValueError:
        raise api.NidorError(
            f"Cannot read {', '.join(items)}.", "Write 10 or SPECIES=10."
        ) from None


def _usual_parser(parameter: api.Parameter) -> Parser | None:
    if parameter.type == Sequence[str] and "," in (parameter.help.placeholder or ""):
        return listed
    return {Mapping[str, str]: pairs, Mapping[str, float]: by_column}.get(parameter.type)


def _declared(parameter: api.Parameter, parser: Parser | None) -> Parameter:
    """The parameter as typer wants it."""
    name, kind, default, about, positional = parameter
    if parser:
        (text,) = signature(parser).parameters.values()
        kind, default = text.annotation, None if default is None else _typed(default) or None
    elif get_origin(kind) is Sequence:
        (item,) = get_args(kind)
        kind = list[get_args(File)[0] if item == File else item]  # type: ignore[misc]
        default = default or None
    flags = [_long_flag(name), *_ALSO.get(name, ())]
    if kind is bool and default is not False:
        flags = [f"{flags[0]}/{as_flag(api.Option(name, False))}"]
    with api.options_spelled_by(as_flag):  # A command is made once, whoever imports it first.
        shown: dict[str, Any] = {"help": str(about) or None, "metavar": about.placeholder}
    shown |= {"min": about.min, "max": about.max}
    info = typer.Argument(**shown) if positional else typer.Option(*flags, **shown)
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info]
    )


def runs(function: Callable[..., object], **parsers: Parser) -> Callable[[Command], Command]:
    """Make a command of `run(as_json, **arguments)`, whose arguments are those of `function`."""

    def make(run: Command) -> Command:
        # The reader's options come after a command's own, but --dry-run stays beside --json.
        parameters = sorted(api.parameters(function), key=lambda p: p.name == "dry_run")
        parser_of = {p.name: parsers.get(p.name) or _usual_parser(p) for p in parameters}

        def command(as_json: bool = False, **typed: object) -> None:
            given = {name: value for name, value in typed.items() if value is not None}
            given = {n: parse(v) if (parse := parser_of[n]) else v for n, v in given.items()}
            if "ask_password" in signature(function).parameters and sys.stdin.isatty():
                given["ask_password"] = lambda prompt: getpass.getpass(plain(prompt))
            run(as_json, **given)

        declared = [_declared(parameter, parser_of[parameter.name]) for parameter in parameters]
        declared += [Parameter("as_json", Parameter.KEYWORD_ONLY, default=False, annotation=AsJson)]
        command.__signature__ = Signature(declared)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in declared}
        command.__doc__ = function.__doc__
        return command

    return make


def shows(
    function: Callable[..., api.Result], *, warns: bool = True, **parsers: Parser
) -> Callable[[Command], Command]:
    """Make a command that calls `function`, and prints the result as JSON or by `show(result)`.

    Warnings come first, unless `warns` is false and `show` finds them a better place.
    """

    def make(show: Command) -> Command:
        @runs(function, **parsers)
        def run(as_json: bool, **arguments: object) -> None:
            result = function(**arguments)
            if warns:
                warn(*result.warnings)
            print_json(result.document()) if as_json else show(result)

        return run

    return make

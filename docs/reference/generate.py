"""Writes commands.md and python.md from the code: python docs/reference/generate.py"""

import ast
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from textwrap import dedent
from typing import Any, Literal, get_args, get_origin

from typer.main import get_command

import nidor
from nidor import api
from nidor.api.reading import AnyTable
from nidor.cli.app import build_app
from nidor.cli.options import as_flag

NOTICE = "<!-- Written by generate.py from the code. Do not edit. -->"
# In the order of the work.
COMMANDS = """
    demo studio boards flash doctor status record monitor import label train predict calibrate
    compare build export pull survey pmf sim simulate
"""
# What lies beneath the commands, for those who want the objects themselves.
BENEATH = """
    data.dataset.load_dataset data.recording_table.write_recording_table data.table.read_table
    training.recipe.Recipe training.train.train training.train.fit field.store.FieldStore
    device.link.Link device.replay.replay survey.analysis.survey survey.pmf.analysis.apportion
    survey.pmf.bootstrap.bootstrap compare.studies.compare simulation.faults.with_fault
    simulation.scenarios.scoring.score_scenarios simulation.scenarios.contenders.Contender
    simulation.board.simulated.SimulatedBoard simulation.board.port.serve
"""
PLACEHOLDERS = {int: "N", float: "N", Path: "PATH"}
TABLE_OPTIONS = AnyTable.__annotations__


def commands() -> dict[str, Any]:
    """Each command by the words that call it."""
    found = {}
    for name in sorted(get_command(build_app([])).commands, key=COMMANDS.split().index):
        command = get_command(build_app([name])).commands[name]
        members = getattr(command, "commands", {"": command})
        found |= {f"{name} {member}".strip(): each for member, each in members.items()}
    return found


def function_name(words: str) -> str:
    return "import_" if words == "import" else words.replace(" ", "_")


def link(words: str, page: str = "") -> str:
    return f"[{words}]({page}#nidor-{words.replace(' ', '-')})"


def docstring(thing: Any) -> str:
    """As it is written: a dataclass or a named tuple makes one up if it has none."""
    return ast.get_docstring(definition(thing)) or ""


def definition(thing: Any) -> Any:
    return ast.parse(dedent(inspect.getsource(thing))).body[0]


def option_row(option: Any, kind: Any) -> str:
    if option.param_type_name == "argument":
        shown = option.metavar or option.name.upper()
    else:
        choices = "|".join(get_args(kind)) if get_origin(kind) is Literal else ""
        value = (
            "" if option.is_flag else option.metavar or choices or PLACEHOLDERS.get(kind, "TEXT")
        )
        shown = f"{', '.join(option.opts + option.secondary_opts)} {value}".strip()
    default = "" if option.default in (None, "") or option.default is False else option.default
    cells = f"`{shown}`", "required" if option.required else str(default), option.help or ""
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def option_table(options: list[Any], function: Any) -> list[str]:
    kinds = {each.name: each.type for each in api.parameters(function)} if function else {}
    rows = [option_row(option, kinds.get(option.name)) for option in options]
    return ["\n".join(["| option | default | meaning |", "|---|---|---|", *rows])] if rows else []


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield (
        "Each takes `--help` and `--json`. An error exits with 1. Its JSON has `error`, and if you "
        "can fix it, also its `cause`, a `remedy` and the `options` that would settle it."
    )
    known = commands()
    yield ", ".join(map(link, known))
    for words, command in known.items():
        yield f"## nidor {words}"
        yield inspect.cleandoc(command.help)
        shared = [option for option in command.params if option.name in TABLE_OPTIONS]
        own = [o for o in command.params if o not in shared and o.name != "as_json"]
        function = getattr(api, function_name(words), None)
        yield from option_table(own, function)
        if shared:
            flags = ", ".join(f"`{option.opts[0]}`" for option in shared)
            yield f"For [reading tables](#reading-tables): {flags}."
        if function:
            result = inspect.signature(function).return_annotation
            if inspect.isclass(result) and docstring(result):
                yield f"**The result.** {docstring(result)}"
    yield "## Reading tables"
    shared = [option for option in known["import"].params if option.name in TABLE_OPTIONS]
    yield from option_table(shared, api.import_)


def call(function: Any, name: str) -> str:
    """Its signature as written, without the annotations."""
    arguments = definition(function).args
    for positional in (arguments.posonlyargs, arguments.args):
        positional[:] = [each for each in positional if each.arg not in ("self", "cls")]
    for each in ast.walk(arguments):
        if isinstance(each, ast.arg):
            each.annotation = None
    return f"`{name}({ast.unparse(arguments)})`"


def members(kind: type) -> Iterator[str]:
    """Its fields, and the methods and properties that have a docstring."""
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("nidor")]
    fields = [n for base in ours for n in inspect.get_annotations(base) if not n.startswith("_")]
    if fields:
        yield f"- Fields: {', '.join(f'`{name}`' for name in fields)}."
    for name, member in {n: m for base in ours for n, m in vars(base).items()}.items():
        function = getattr(member, "fget", getattr(member, "__func__", member))
        own = inspect.isfunction(function) and function.__module__.startswith("nidor")
        if own and not name.startswith("_") and function.__doc__:
            shown = f"`{name}`" if isinstance(member, property) else call(function, name)
            yield f"- {shown}: {' '.join(function.__doc__.split())}"


def entry(name: str, thing: Any) -> Iterator[str]:
    yield f"### {name}"
    if inspect.isfunction(thing):
        yield call(thing, thing.__name__)
    elif any(getattr(each, "name", "") == "__init__" for each in definition(thing).body):
        yield call(thing.__init__, thing.__name__)
    yield docstring(thing)
    if inspect.isclass(thing):
        yield "\n".join(members(thing))


def python_page() -> Iterator[str]:
    yield "# The Python API"
    yield "[Use nidor from Python](../guides/python.md) has examples."
    yield "## Commands, in nidor.api"
    named = {function_name(words): words for words in commands() if words != "studio"}
    yield "\n".join(
        f"- {link(words, 'commands.md')}: {call(getattr(api, name), name)}"
        for name, words in named.items()
    )
    yield "## The rest of nidor.api"
    for name in sorted(set(dir(api)) - {*named, "boards"}, key=str.lower):
        thing = getattr(api, name)
        is_defined = inspect.isfunction(thing) or inspect.isclass(thing)
        if is_defined and thing.__module__.startswith("nidor") and not name.startswith("_"):
            yield from entry(name, thing)
    yield "## Estimators and export, in nidor"
    for name in nidor.__all__:
        if not hasattr(api, name):
            yield from entry(name, getattr(nidor, name))
    yield "## Beneath the commands"
    for name in BENEATH.split():
        yield from entry(f"nidor.{name}", resolve_name(f"nidor.{name}"))


@api.options_spelled_by(as_flag)
def pages() -> dict[Path, str]:
    parts = {"commands.md": commands_page(), "python.md": python_page()}
    texts = {name: "\n\n".join([NOTICE, *filter(None, part)]) for name, part in parts.items()}
    return {
        Path(__file__).with_name(name): re.sub(r"docs/reference/(\S+\.md)", r"[\1](\1)", text)
        + "\n"
        for name, text in texts.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")

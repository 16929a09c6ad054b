"""Writes nidor_fw/spent.py, which deletes the functions that a started unit cannot reach.

They are those that only its start calls, or only a host's scripts. It goes by names alone, so a
function stays if any code that stays uses its name, on whatever object.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from nidor_codegen.emit.linking import Meaning

_MAIN, _START = "main", "_start_unit"  # In nidor_fw/app.py.
_ALWAYS = "*"


@dataclass
class _Uses:
    calls: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    functions: list[str] = field(default_factory=list)  # Native code is never freed.
    imports: list[str] = field(default_factory=list)
    # Each with its class, and the name that keeps it. A class's name keeps its __init__.
    methods: list[tuple[str, str, str]] = field(default_factory=list)


def _note(uses: _Uses, node: ast.AST, key: str) -> None:
    """What `node` calls stays if `key` does. What it only refers to may be called at any time."""
    match node:
        case ast.Call(callee, arguments, keywords) if name := _name(callee):
            uses.calls[key].add(name)
            for child in (*ast.iter_child_nodes(callee), *arguments, *keywords):
                _note(uses, child, key)
            return
        case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()):
            uses.calls[_ALWAYS].add(_name(node))
        case ast.alias(name, asname):
            uses.calls[key].add(name)
            uses.calls[asname or name].add(name)
        case ast.Lambda() | ast.GeneratorExp() | ast.FunctionDef():  # They may outlive their maker.
            key = _ALWAYS
        case ast.Yield() | ast.YieldFrom():
            uses.calls[_ALWAYS].add(key)
        case ast.arg():  # Annotations are not run.
            return
    for child in ast.iter_child_nodes(node):
        _note(uses, child, key)


def _name(node: ast.AST) -> str:
    """That of an attribute starts with a dot."""
    match node:
        case ast.Name(name) | ast.Attribute(ast.Name("nidor_board"), name):
            return name
        case ast.Attribute(_, name):
            return f".{name}"
    return ""


def _note_function(uses: _Uses, function: ast.FunctionDef, key: str) -> None:
    for node in (function.args, *function.body):
        _note(uses, node, key)


@lru_cache(maxsize=64)
def _uses(source: str) -> _Uses:
    uses = _Uses()
    for statement in ast.parse(source).body:
        match statement:
            case ast.FunctionDef(name):
                uses.functions += [] if statement.decorator_list else [name]
                _note_function(uses, statement, name)
            case ast.ClassDef(owner, bases):
                uses.calls[owner].update(map(ast.unparse, bases))
                for member in statement.body:
                    match member:
                        case ast.FunctionDef(name) if name == "__init__" or name[:2] != "__":
                            key = owner if name == "__init__" else f".{name}"
                            _note_function(uses, member, key)
                            if key == owner or name[0] != "_":  # The build renames private ones.
                                uses.methods.append((owner, name, key))
                        case _:
                            _note(uses, member, _ALWAYS)
            case ast.ImportFrom(str(module), aliases) if module.startswith("nidor_fw."):
                uses.imports += [alias.asname or alias.name for alias in aliases]
                _note(uses, statement, "import")
            case _:
                _note(uses, statement, _ALWAYS)
    return uses


def spent_source(
    held: Mapping[str, str], others: Iterable[str], origins: Mapping[Meaning, Meaning]
) -> str:
    """`held` has the source of each module that a started unit holds, by name, and `others` of
    those that it may load too.
    """
    calls: defaultdict[str, set[str]] = defaultdict(set)
    whole = list(map(_uses, others))
    pending = [
        _MAIN,
        _ALWAYS,
        *(name for uses in whole for it in uses.calls.values() for name in it),
    ]
    for uses in [*map(_uses, held.values()), *whole]:
        for key, names in uses.calls.items():
            calls[key] |= names
    del calls[_START]
    reached = set()
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += calls[name]
    functions = {name for source in held.values() for name in _uses(source).functions}
    lines = []
    for module, source in held.items():
        uses = _uses(source)
        # After `del`, MicroPython's table would still point to a function, and keep it.
        lines.append(f"import {module} as it")
        spent = (name for name in uses.functions + uses.imports if name not in reached)
        lines += [f"it.{name} = None" for name in spent if name in functions]
        for owner, name, key in uses.methods:
            if key not in reached:
                origin, written = origins.get((module, owner), (module, owner))
                lines += [f"from {origin} import {written} as it", f"it.{name} = None"]
    return "def _0():\n" + "".join(f"    {line}\n" for line in lines) + "_0()\n"

"""Many firmware modules as one, since each costs a unit about 300 B beside its code.

A group takes the name of its lead. Each other member is left as a stub that imports its names from
the lead, for a host's scripts: nothing in a bundle loads one. Lines depend on no name, so those of
a traceback hold for the readable source too.

Classes and viper functions are in no traceback, so the compiled firmware numbers them, as
`emit/names.py` does attributes. Those of a lead keep their names.
"""

import ast
import builtins
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from graphlib import TopologicalSorter

from nidor_codegen.emit.edits import Replacement, name_of, replaced, walk
from nidor_codegen.firmware import module_name, module_path

# MicroPython finds a built-in only after a search of all the globals, unless it is one of them.
_BUSY_BUILTINS = ("abs", "len", "max", "min")
_FIRST_NUMBER = 12  # Parameters have those below.

Groups = Sequence[Sequence[str]]  # Of paths, each with its lead first.
# What a global stands for: a module and a name in it, a module and "", or "" and a constant.
Meaning = tuple[str, str]
# By each definition of a group's member: the group's lead, and the name that it has there.
Homes = dict[Meaning, Meaning]


@dataclass(frozen=True)
class _Module:
    tree: ast.Module
    bindings: dict[ast.stmt, dict[str, Meaning]]  # The globals that each statement sets.
    inner_imports: list[ast.ImportFrom]
    reads: set[str]

    @property
    def globals(self) -> dict[str, Meaning]:
        return {name: it for names in self.bindings.values() for name, it in names.items()}


def _bound(statement: ast.stmt, module: str) -> dict[str, Meaning]:
    match statement:
        case ast.Import(aliases):
            return {a.asname or a.name: (a.name, "") for a in aliases}
        case ast.ImportFrom(str(source), aliases):
            return {a.asname or a.name: (source, a.name) for a in aliases}
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name("const"), [ast.Constant(value)])):
            return {name: ("", repr(value))}
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return {name: (module, name)}
    names = (node for node in walk(statement) if isinstance(node, ast.Name))
    return {name.id: (module, name.id) for name in names if isinstance(name.ctx, ast.Store)}


@cache
def _parsed(module: str, source: str) -> _Module:
    tree = ast.parse(source)
    nodes = walk(tree)
    return _Module(
        tree,
        {statement: _bound(statement, module) for statement in tree.body},
        [node for node in nodes if isinstance(node, ast.ImportFrom) and node.col_offset],
        {node.id for node in nodes if isinstance(node, ast.Name)},
    )


def _nameless(module: str, source: str) -> Iterator[Meaning]:
    for node in _parsed(module, source).tree.body:
        match node:
            case ast.ClassDef(name) | ast.FunctionDef(
                name, decorator_list=[ast.Attribute(_, "viper")]
            ):
                yield module, name


def _namespace(members: Mapping[str, _Module], numbered: set[Meaning]) -> dict[str, dict[str, str]]:
    """For each member, what its globals are called. The first member keeps its own names."""
    taken: dict[str, Meaning] = {name: ("builtins", name) for name in vars(builtins)}
    numbers: dict[Meaning, int] = {}
    called: dict[str, dict[str, str]] = {module: {} for module in members}
    for module, member in members.items():
        for name, meaning in member.globals.items():
            free = name
            if meaning in numbered:
                free = f"_{numbers.setdefault(meaning, _FIRST_NUMBER + len(numbers))}"
            while taken.setdefault(free, meaning) != meaning:
                free += "_" + (meaning[0] or module).rpartition(".")[2]
            called[module][name] = free
    return called


def _renamed(tree: ast.Module, names: Mapping[str, str]) -> Iterator[Replacement]:
    """A local of the same name is renamed too, which changes nothing."""
    for node in walk(tree) if names else ():
        match node:
            case ast.Name(name) if name in names:
                yield node, names[name]
            case ast.arg(name) if name in names:
                yield name_of(node), names[name]
            case ast.FunctionDef(name) | ast.ClassDef(name) if name in names and node in tree.body:
                yield name_of(node), names[name]
            case ast.Global(listed) if names.keys() & listed:
                yield node, f"global {', '.join(names.get(name, name) for name in listed)}"


def _import_line(wanted: Mapping[str, Meaning], homes: Homes, within: str = "") -> str:
    """Binds each name. Definitions of the group `within` need no import."""
    imports: dict[str, list[str]] = {}
    statements = []
    for name, meaning in wanted.items():
        module, there = homes.get(meaning, meaning)
        if module != within:
            imports.setdefault(module, []).append(there if there == name else f"{there} as {name}")
        elif there != name:
            statements.append(f"{name} = {there}")
    statements += [f"from {module} import {', '.join(names)}" for module, names in imports.items()]
    return "; ".join(statements)


def _edited(
    module: str, source: str, called: Mapping[str, str], done: set[str], homes: Homes, lead: str
) -> str:
    """`done` has the globals that are set already, and gains this module's."""
    parsed = _parsed(module, source)
    changed = {name: new for name, new in called.items() if new != name}
    lines = replaced(source, _renamed(parsed.tree, changed)).splitlines()
    edits: list[tuple[ast.stmt, str]] = []
    for inner in parsed.inner_imports:
        wanted = {called.get(name, name): it for name, it in _bound(inner, module).items()}
        edits.append((inner, " " * inner.col_offset + _import_line(wanted, homes)))
    for statement, bound in parsed.bindings.items():
        new = {called[name]: it for name, it in bound.items() if called[name] not in done}
        done.update(new)
        if isinstance(statement, ast.ImportFrom):
            edits.append((statement, _import_line(new, homes, lead)))
        elif bound and not new and all(origin != module for origin, _ in bound.values()):
            edits.append((statement, ""))
    for statement, line in sorted(edits, key=lambda edit: -edit[0].lineno):
        lines[statement.lineno - 1 : statement.end_lineno] = [line]
    return "\n".join(lines) + "\n"


def _merged(sources: Mapping[str, str], homes: Homes, numbered: set[Meaning]) -> dict[str, str]:
    """By module: the lead, which comes first in `sources`, and the stubs. It adds to `homes`."""
    members = {module: _parsed(module, source) for module, source in sources.items()}
    lead, called = next(iter(members)), _namespace(members, numbered)
    stubs = {}
    for module, member in members.items():
        own = {name: it for name, it in member.globals.items() if it[0] == module}
        homes |= {meaning: (lead, called[module][name]) for name, meaning in own.items()}
        stubs[module] = _import_line(own, homes) + "\n"
    needs = {
        module: [
            origin for origin, _ in member.globals.values() if origin in members.keys() - {module}
        ]
        for module, member in members.items()
    }
    # The lead's plain imports come first: nidor_board must size the heap before it fills.
    first = [s for s in members[lead].tree.body if isinstance(s, ast.Import)]
    done = {name for statement in first for name in _bound(statement, lead)}
    busy = [name for name in _BUSY_BUILTINS if any(name in m.reads for m in members.values())]
    parts = [
        "".join(f"{line}\n" for line in (*map(ast.unparse, first), *(f"{n} = {n}" for n in busy)))
    ]
    for module in TopologicalSorter(needs).static_order():
        text = _edited(module, sources[module], called[module], done, homes, lead)
        parts.append(f"# ---- {module_path(module)}\n{text}")
    return stubs | {lead: "\n\n".join(parts)}


@lru_cache(maxsize=16)
def _linked(
    sources: tuple[tuple[str, str], ...], groups: tuple[tuple[str, ...], ...], few_names: bool
) -> tuple[dict[str, str], Homes]:
    text_of = dict(sources)
    homes: Homes = {}
    texts: dict[str, str] = {}
    others = (path for group in groups for path in group[1:] if few_names)
    numbered = {it for path in others for it in _nameless(module_name(path), text_of[path])}
    for group in groups:
        texts |= _merged({module_name(path): text_of[path] for path in group}, homes, numbered)
    return texts, homes


def _link(
    sources: Mapping[str, str], groups: Groups, few_names: bool
) -> tuple[dict[str, str], Homes]:
    members = tuple((path, sources[path]) for group in groups for path in group)
    return _linked(members, tuple(map(tuple, groups)), few_names)


def origins(sources: Mapping[str, str], groups: Groups) -> dict[Meaning, Meaning]:
    """Where each definition of a merged module was written."""
    return {home: origin for origin, home in _link(sources, groups, False)[1].items()}


def linked(sources: Mapping[str, str], groups: Groups, few_names: bool = False) -> dict[str, str]:
    """`sources`, by path, with each group's in its first. A group may import only earlier ones."""
    if not groups:
        return dict(sources)
    texts, homes = _link(sources, groups, few_names)
    result = {}
    for path, source in sources.items():
        module = module_name(path)
        if module not in texts and "from nidor_fw." in source:
            called = {name: name for name in _parsed(module, source).globals}
            source = _edited(module, source, called, set(), homes, module)
        result[path] = texts.get(module, source)
    return result

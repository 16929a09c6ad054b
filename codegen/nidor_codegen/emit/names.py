"""Fewer names in the compiled firmware, since a board keeps every distinct one in RAM.

Parameters, private attributes and private methods become `_0`, `_1` and so on, which all modules
share. Other functions keep their names, for tracebacks.
"""

import ast
from collections.abc import Iterator, Sequence
from functools import cache

from nidor_codegen.emit.edits import Replacement, name_of, replaced, walk
from nidor_codegen.firmware import board_text, module_path


def _renamed(scope: Sequence[ast.AST], names: dict[str, str]) -> Iterator[Replacement]:
    for node in (inner for outer in scope for inner in walk(outer)):
        match node:
            case ast.Name(name) if name in names:
                yield node, names[name]
            case ast.arg(name) if name in names:
                yield name_of(node), names[name]


def _hidden_constants(module: ast.Module) -> Iterator[Replacement]:
    """MicroPython keeps a const() in RAM, name and all, unless the name starts with an underscore.

    Nothing on a board reads another module's, since imported ones are folded in.
    """
    names = {}
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("const"))):
                names[name] = f"_{name}"
    return _renamed([module], names)


def _numbered_parameters(scope: ast.Module | ast.ClassDef) -> Iterator[Replacement]:
    """Only one that has a default, or follows a `*`, can still be passed by name."""
    for function in scope.body:
        if isinstance(function, ast.FunctionDef):
            required = function.args.args[: len(function.args.args) - len(function.args.defaults)]
            names = (parameter.arg for parameter in required if parameter.arg != "self")
            numbers = {name: f"_{at}" for at, name in enumerate(names)}
            yield from _renamed([*required, *function.body], numbers)


def _attributes(module: ast.Module, name: str) -> list[str]:
    """The private attributes that a class sets, after those of its bases."""
    for statement in module.body:
        match statement:
            case ast.ImportFrom(str(source), aliases) if any(a.name == name for a in aliases):
                path = module_path(source)
                return _attributes(ast.parse(board_text(path)), name) if path else []
            case ast.ClassDef() if statement.name == name:
                found = [a for b in statement.bases for a in _attributes(module, ast.unparse(b))]
                for node in walk(statement):
                    match node:
                        case ast.Attribute(ast.Name("self"), key, ast.Store()) if key[0] == "_":
                            found.append(key)
                        case ast.FunctionDef(key) if key[0] == "_" != key[1]:
                            found.append(key)
                return list(dict.fromkeys(found))
    return []


def _numbered_attributes(module: ast.Module, owner: ast.ClassDef) -> Iterator[Replacement]:
    attributes = _attributes(module, owner.name)
    for node in walk(owner):
        match node:
            case ast.Attribute(ast.Name("self"), name) if name in attributes:
                yield node, f"self._{attributes.index(name)}"
            case ast.FunctionDef(name) if name in attributes:
                yield name_of(node), f"_{attributes.index(name)}"


@cache
def with_few_names(source: str) -> str:
    module = ast.parse(source)
    replacements = [*_hidden_constants(module), *_numbered_parameters(module)]
    for owner in module.body:
        if isinstance(owner, ast.ClassDef):
            replacements += [*_numbered_parameters(owner), *_numbered_attributes(module, owner)]
    return replaced(source, replacements)

"""The firmware's `pointer = skip(pointer, count)`, as a board runs it without allocating."""

import ast
from collections.abc import Iterator
from textwrap import indent

from nidor_codegen.emit.edits import walk

Edit = tuple[ast.stmt, list[str]]


def _skips(function: ast.FunctionDef) -> Iterator[tuple[ast.Assign, str, str, str]]:
    for node in walk(function):
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("skip"), [ast.Name(start), count])):
                yield node, name, start, ast.unparse(count)


def as_addresses(function: ast.FunctionDef) -> Iterator[Edit]:
    """For viper, each skip is one addition."""
    for node, name, start, count in _skips(function):
        yield node, [f"{' ' * node.col_offset}{name} = ptr16(2 * ({count}) + int({start}))"]


def as_indices(function: ast.FunctionDef) -> Iterator[Edit]:
    """For bytecode, each pointer is an array and an index into it, named with `_at`."""
    if not any(_skips(function)):
        return
    arguments = function.args.args
    pointers = [a.arg for a in arguments if a.annotation and ast.unparse(a.annotation) == "ptr16"]
    rewriter = _Indexer(set(pointers))
    statements = function.body[1:] if ast.get_docstring(function) else function.body
    opening = "".join(f"{name}_at = " for name in pointers) + "0\n"
    for statement in statements:
        text = opening + ast.unparse(rewriter.visit(ast.parse(ast.unparse(statement))))
        yield statement, indent(text, " " * statement.col_offset).splitlines()
        opening = ""


class _Indexer(ast.NodeTransformer):
    def __init__(self, pointers: set[str]) -> None:
        self._pointers = pointers

    def visit_Assign(self, node: ast.Assign) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("skip"), [ast.Name(start), count])):
                index = f"{start}_at + ({ast.unparse(count)})"
            case ast.Assign([ast.Name(name)], ast.Name(start)) if start in self._pointers:
                index = f"{start}_at"
            case _:
                return node
        self._pointers.add(name)
        rebound = "" if name == start else f"{name} = {start}"
        return ast.parse(f"{name}_at = {index}\n{rebound}").body

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.value, ast.Name) and node.value.id in self._pointers:
            node.slice = ast.BinOp(ast.Name(f"{node.value.id}_at"), ast.Add(), node.slice)
        return node

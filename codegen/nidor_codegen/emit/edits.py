"""Changing source in place.

ast.unparse would not do: it writes `a, b = (b, a)`, for which MicroPython allocates a tuple.
"""

import ast
from collections.abc import Iterable

Replacement = tuple[ast.expr | ast.arg | ast.Global, str]


def walk(root: ast.AST) -> list[ast.AST]:
    """As ast.walk, which took most of a build's time, but with no `ctx` nodes."""
    nodes = [root]
    for node in nodes:
        if type(node) is not ast.Name:
            for field in node._fields:
                value = getattr(node, field, None)
                if type(value) is list:
                    nodes += [item for item in value if isinstance(item, ast.AST)]
                elif field != "ctx" and isinstance(value, ast.AST):
                    nodes.append(value)
    return nodes


def name_of(node: ast.FunctionDef | ast.ClassDef | ast.arg) -> ast.Name:
    """The place of the name that a definition gives."""
    keyword = {ast.FunctionDef: "def ", ast.ClassDef: "class ", ast.arg: ""}[type(node)]
    name, start = (
        node.arg if isinstance(node, ast.arg) else node.name,
        node.col_offset + len(keyword),
    )
    return ast.Name(name, lineno=node.lineno, col_offset=start, end_col_offset=start + len(name))


def replaced(source: str, replacements: Iterable[Replacement]) -> str:
    """Each node must lie on one line, and overlap no other."""
    lines = source.encode().splitlines(keepends=True)  # Offsets count bytes.
    for node, text in sorted(replacements, key=lambda pair: -pair[0].col_offset):
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = (
            line[: node.col_offset] + text.encode() + line[node.end_col_offset :]
        )
    return b"".join(lines).decode()

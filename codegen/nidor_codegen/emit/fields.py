"""The firmware's `stage.trees`, as a board reads it from a plain tuple."""

import ast
from collections.abc import Iterator

from nidor_codegen.emit.edits import Replacement, replaced, walk
from nidor_fw import tables

# By the name of its variable. On a board `Tables` is a module, which keeps its names.
_FIELDS: dict[str, tuple[str, ...]] = {
    name.lower(): table._fields
    for name, table in vars(tables).items()
    if hasattr(table, "_fields") and table is not tables.Tables
}


def _reads(tree: ast.Module) -> Iterator[Replacement]:
    for node in walk(tree):
        if isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            if owner in _FIELDS:
                yield node, f"{owner}[{_FIELDS[owner].index(node.attr)}]"
            elif owner != "self" and any(node.attr in fields for fields in _FIELDS.values()):
                # CPython would run it, and a board would not.
                raise ValueError(f"{ast.unparse(node)} must be read through its table's name")


def with_indices(source: str) -> str:
    """Only a module that imports a table is taken to read any."""
    if f"from {tables.__name__} import" not in source:
        return source
    return replaced(source, _reads(ast.parse(source)))

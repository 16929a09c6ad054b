"""The firmware's source, made ready for a board."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files

from nidor_codegen.emit.edits import walk
from nidor_codegen.emit.fields import with_indices
from nidor_codegen.emit.pointers import as_addresses, as_indices

PACKAGE = "nidor_fw"
_SHIM = f"{PACKAGE}.viper"
_EMITTERS = ("micropython.viper", "micropython.native")


@cache
def module_path(module: str) -> str | None:
    """The file of a firmware module, such as nidor_fw/trace.py, or None for any other name."""
    package, *names = module.split(".")
    if package != PACKAGE or module == _SHIM:
        return None
    options = ["/".join([*names, "__init__.py"]), "/".join(names) + ".py"]
    return next(
        (f"{PACKAGE}/{path}" for path in options if (files(PACKAGE) / path).is_file()), None
    )


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _text(path: str) -> str:
    return (files(PACKAGE) / path.removeprefix(f"{PACKAGE}/")).read_text(encoding="utf-8")


@cache
def _constants(module: str) -> dict[str, int | str]:
    """The names that a firmware module sets with const()."""
    path = module_path(module)
    known: dict[str, int | str] = {}
    for statement in ast.parse(_text(path)).body if path else ():
        match statement:
            case ast.ImportFrom(module=str(source)) if source.startswith(f"{PACKAGE}."):
                theirs = _constants(source)
                known |= {
                    a.asname or a.name: theirs[a.name] for a in statement.names if a.name in theirs
                }
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("const"), [expression])):
                known[name] = eval(ast.unparse(expression), {}, known)
    return known


def _import_lines(statement: ast.ImportFrom) -> list[str]:
    """Imported constants become const() here too: viper compiles those into its instructions."""
    constants = _constants(statement.module or "")
    others = [ast.unparse(alias) for alias in statement.names if alias.name not in constants]
    lines = [f"from {statement.module} import {', '.join(others)}"] if others else []
    folded = (alias for alias in statement.names if alias.name in constants)
    return lines + [f"{a.asname or a.name} = const({constants[a.name]!r})" for a in folded]


def _edits(lines: list[str], viper: bool) -> Iterator[tuple[ast.stmt | ast.expr, list[str]]]:
    tree = ast.parse("\n".join(lines))
    for statement in tree.body:
        match statement:
            case ast.ImportFrom(module=module) if module == _SHIM:
                yield statement, []
            case ast.ImportFrom(module=str(module)) if module.startswith(f"{PACKAGE}."):
                yield statement, _import_lines(statement)
            case ast.If(ast.Name("TYPE_CHECKING")) | ast.Assign([ast.Name("TYPE_CHECKING")]):
                yield statement, []
    for node in walk(tree):
        if isinstance(node, ast.FunctionDef):
            yield from as_addresses(node) if viper else as_indices(node)
            emitters = [d for d in node.decorator_list if ast.unparse(d) in _EMITTERS]
            if not viper:
                yield from ((decorator, []) for decorator in emitters)
            elif emitters and isinstance(node.returns, ast.Constant):
                # Viper takes only names as annotations.
                yield node.returns, [lines[node.returns.lineno - 1].replace(" -> None:", ":")]


@cache
def board_text(path: str, viper: bool = True) -> str:
    """A firmware file without what only CPython and the type checker need."""
    lines = with_indices(_text(path)).splitlines()
    edits = sorted(_edits(lines, viper), key=lambda edit: -edit[0].lineno)
    for node, replacement in edits:
        lines[node.lineno - 1 : node.end_lineno] = replacement
    return "\n".join(lines) + "\n"


@cache
def imports(source: str, in_functions: bool = True) -> list[str]:
    """Each module or name that `source` imports, in full."""
    modules, tree = [], ast.parse(source)
    for node in walk(tree) if in_functions else tree.body:
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules += [f"{node.module}.{alias.name}" for alias in node.names]
    return modules


def firmware_sources(
    modules: Iterable[str],
    importers: Iterable[str] = (),
    viper: bool = True,
    in_functions: bool = True,
) -> dict[str, str]:
    """By path: `modules`, and all firmware that they or the sources in `importers` import.

    Without `in_functions`, what the firmware imports only when it needs it is left out.
    """
    pending = [*modules, *(module for source in importers for module in imports(source))]
    sources: dict[str, str] = {}
    while pending:
        module = pending.pop()
        if "." in module:
            pending.append(module.rpartition(".")[0])
        path = module_path(module)
        if path and path not in sources:
            sources[path] = board_text(path, viper)
            pending += imports(sources[path], in_functions)
    return dict(sorted(sources.items()))

"""The user's own MicroPython program, checked as far as a computer can check it."""

import ast
import symtable
from dataclasses import dataclass
from pathlib import Path

from nidor_codegen.emit.mpy import compile_source
from nidor_codegen.errors import NidorError

MODULE = "nidor_app"  # What nidor_fw/sinks/app.py imports.
COPY = "app.py.gz"  # In a slot, so that a later flash can compile it again.
MAX_FILE_BYTES = 64 * 1024  # Far more than a unit has RAM for, unless most of it is comments.
_HANDLERS = ("on_verdict", "on_ambient")


@dataclass(frozen=True)
class App:
    name: str  # Of its file.
    source: str

    def compiled(self, arch: str) -> bytes:
        """With its line numbers and its asserts."""
        try:
            return compile_source(self.source, MODULE, arch, debug=True)
        except NidorError as error:
            _, at_line, report = error.cause.partition('", line ')
            if not at_line:
                raise
            line, _, reason = report.partition("\n")
            cause = f"MicroPython refuses this ({reason.strip()})."
            raise self._at(int(line.split(",")[0]), cause) from None

    def check(self, arch: str) -> None:
        try:
            module = ast.parse(self.source)
            names = symtable.symtable(self.source, self.name, "exec").get_symbols()
        except SyntaxError as error:
            line = error.lineno or self.source.partition("\0")[0].count("\n") + 1
            raise self._at(line, f"{error.msg}.") from None
        if not any(name.get_name() == _HANDLERS[0] and name.is_local() for name in names):
            raise NidorError(
                f"{self.name} has no on_verdict.", "Add `def on_verdict(verdict):`, not indented."
            )
        for node in module.body:
            if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                continue
            if node.name in _HANDLERS and (problem := _uncallable(node)):
                raise self._at(node.lineno, f"{node.name} {problem}.")
        self.compiled(arch)

    def _at(self, line: int, cause: str) -> NidorError:
        text = "".join(self.source.split("\n")[line - 1 : line]).strip()[:100]
        return NidorError(f"{self.name}, line {line}: {cause}\n  {text}")


def _uncallable(function: ast.FunctionDef | ast.AsyncFunctionDef) -> str | None:
    if function.decorator_list:  # What is called is then something else.
        return None
    if isinstance(function, ast.AsyncFunctionDef) or _yields(function):
        return "would never run, since the unit only calls it: leave out async and yield"
    given = function.args
    places = len(given.posonlyargs + given.args)
    if places - len(given.defaults) > 1 or not (places or given.vararg):
        return "must take one argument"
    return None


def _yields(node: ast.AST) -> bool:
    return any(
        isinstance(child, ast.Yield | ast.YieldFrom)
        or (not isinstance(child, ast.FunctionDef | ast.Lambda) and _yields(child))
        for child in ast.iter_child_nodes(node)
    )


def load_app(path: Path, arch: str) -> App:
    if not path.is_file():
        raise NidorError(f"There is no file {path}.", "Give the path of your MicroPython program.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise NidorError(f"{path} is over {MAX_FILE_BYTES // 1024} kB, too large for a unit.")
    try:
        app = App(path.name, path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise NidorError(f"{path}, line {line}: this is not UTF-8.", "Save it as UTF-8.") from None
    app.check(arch)
    return app

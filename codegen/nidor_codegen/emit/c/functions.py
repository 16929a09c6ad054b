"""Python's functions and statements in C. Each is translated when a call to it is."""

import ast
import io
import re
import tokenize
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from nidor_codegen.emit.c import values
from nidor_codegen.emit.c.data import Data, Section
from nidor_codegen.emit.c.expressions import NONE, Expressions
from nidor_codegen.emit.c.values import (
    Number,
    OutsideSubset,
    Place,
    Pointer,
    Static,
    Unreachable,
    Value,
    literal,
)

_C_WORDS = re.compile(
    "auto|case|char|const|default|do|double|enum|extern|float|goto|inline|long|register|restrict"
    "|short|signed|sizeof|static|struct|switch|typedef|union|unsigned|void|volatile"
)
_RESULTS = {"None": "void", "int": "int32_t", "bool": "bool"}
_HALT = "for (;;) {}  // Python would raise. The firmware never comes here."
_AUGMENTED = re.compile(r"^(.+) = \1 (\S+) ")
_ENDS = re.compile(r"(return|break|continue)\b|for \(;;\)")


@cache
def _parsed(file: str) -> tuple[list[ast.FunctionDef], dict[int, str]]:
    """A file's functions, and its comments by line."""
    text = Path(file).read_text(encoding="utf-8")
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    comments = {t.start[0]: t.string[2:] for t in tokens if t.type == tokenize.COMMENT}
    for_people = {n: c for n, c in comments.items() if not c.startswith(("type:", "noqa", "fmt:"))}
    nodes = ast.walk(ast.parse(text))
    return [node for node in nodes if isinstance(node, ast.FunctionDef)], for_people


def _assigned(nodes: Iterable[ast.AST]) -> Counter[str]:
    names = (inner for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Name))
    return Counter(name.id for name in names if isinstance(name.ctx, ast.Store))


def _mentions(code: str, name: str) -> bool:
    return bool(re.search(rf"(?<![.>\w]){name}\b", re.sub(r"//.*", "", code)))


def _declared_in_place(body: list[str], name: str, declaration: str) -> list[str] | None:
    """`body` with a declaration wherever the name starts anew. None if a value outlives a block."""
    lines, depth = [], None  # That of the declaration in force.
    for line in body:
        indent = len(line) - len(line.lstrip())
        if depth is not None and indent < depth:
            depth = None
        if depth is None and _mentions(line, name):
            start = re.match(rf" *(for \()?{name} = ([^;]*)", line)
            if not start or _mentions(start[2], name):
                return None
            line, depth = line.replace(f"{name} =", f"{declaration} =", 1), indent + bool(start[1])
        lines.append(line)
    return lines


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


class Translation:
    """The C for whatever is asked of some live objects."""

    def __init__(self, root: object, names: Mapping[str, Any]) -> None:
        self.data = Data(root)
        self.lengths: list[tuple[Place, str]] = []
        self.functions: dict[Any, Function | None] = {}
        self._names = names

    def expression(self, python: str, **variables: Any) -> str:
        """`variables` are C's own. Each is like the number or the array that is given for it."""
        scope = Expressions(self, self._names, python)
        for name, like in variables.items():
            if isinstance(like, int):
                scope.locals[name] = Number(
                    name, type="bool" if isinstance(like, bool) else "int32_t"
                )
            else:
                scope.locals[name] = self.data.pointer(name, [like], Place(len(like)))
        value = scope.value(ast.parse(python, mode="eval").body)
        return "NULL" if isinstance(value, Static) else value.code

    def function(self, python: Any, arguments: Mapping[str, Value]) -> "Function":
        if python not in self.functions:
            self.functions[python] = None
            self.functions[python] = Function(self, python, arguments)
        if not (function := self.functions[python]):
            raise OutsideSubset("a function may not call itself")
        return function

    def source(self, user: str) -> str:
        """Everything that the C in `user` mentions."""
        for place, where in self.lengths:
            if len(place.lengths()) > 1:  # A later call may have brought another array.
                raise OutsideSubset(f"{where}: len() needs arrays of one length")
        return self.data.source(user)


class Function:
    def __init__(self, translation: Translation, python: Any, arguments: Mapping[str, Value]):
        file, first_line = python.__code__.co_filename, python.__code__.co_firstlineno
        definitions, self._comments = _parsed(file)
        node = min((n for n in definitions if n.lineno >= first_line), key=lambda n: n.lineno)
        self.node, self.file, self.translated = node, file, set[ast.stmt]()
        self._scope = scope = Expressions(translation, python.__globals__, file)
        self._data, self._about = translation.data, ast.get_docstring(node) or ""
        self._assignments = _assigned(node.body) + Counter(list(arguments))
        self._variables: dict[str, Value] = {}
        self._line = node.body[0].end_lineno or 0 if self._about else node.lineno
        with scope.at(node):
            self._result = _RESULTS.get(ast.unparse(node.returns) if node.returns else "", "")
            if not self._result or node.name == "__init__":
                raise OutsideSubset("a function must return None, an int or a bool")
            for parameter in (*node.args.args, *node.args.kwonlyargs):
                kind = ast.unparse(parameter.annotation or node).strip("'")
                first = literal(0) if kind in ("int", "int | None") else arguments[parameter.arg]
                self._fitted(self._declare(parameter.arg, first), first)
            self._parameters = dict(scope.locals)
        self._body = self._block(node.body[bool(self._about) :])
        self.writes = scope.writes > 0
        owner = python.__qualname__.rpartition(".")[0] or python.__module__.rpartition(".")[2]
        name = f"{owner.lstrip('_')}_{node.name.strip('_')}"
        self._name = self._data.define(python, name, Section.FUNCTIONS, self._text)

    def called_with(self, arguments: Mapping[str, Value]) -> Number:
        given = (self._fitted(self._parameters[name], value) for name, value in arguments.items())
        return Number(f"{self._name}({', '.join(filter(None, given))})", type=self._result)

    def _text(self) -> str:
        parameters, opening, body = [], [], self._body
        reads = re.sub(r"//.*|^ *\w+ \S*= ", "", "\n".join(body), flags=re.MULTILINE)
        for name, variable in self._variables.items():
            if isinstance(variable, Static):
                continue
            declaration = self._data.declaration(variable.code, variable)
            is_read = _mentions(reads, variable.code)
            if name in self._parameters:
                parameters.append(declaration)
            elif is_read and (declared := _declared_in_place(body, variable.code, declaration)):
                body = declared
            else:
                opening.append(f"{declaration} = 0;")
            opening += [] if is_read else [f"(void){variable.code};"]
        about = [f"// {line}".rstrip() for line in self._about.splitlines()]
        head = f"static {self._result} {self._name}({', '.join(parameters) or 'void'})"
        return "\n".join([*about, head, "{", *_indented([*opening, *body]), "}\n"])

    def _declare(self, name: str, like: Value) -> Value:
        if name not in self._variables:
            code = f"{name}_" if _C_WORDS.fullmatch(name) else name
            if isinstance(like, Pointer):
                like = replace(like, code=code, place=Place(), truth=None)
            elif isinstance(like, Number):
                like = Number(code, type="bool" if like.type == "bool" else "int32_t")
            self._variables[name] = like
        self._scope.locals[name] = self._variables[name]
        return self._variables[name]

    def _fitted(self, variable: Value, value: Value) -> str:
        """The code that gives `value` to a variable or a parameter; none to a static one."""
        match variable, value:
            case Number(), Number() if variable.type != "bool" or value.type == "bool":
                return value.code
            case Number(), Static(None):
                return self._data.constant("NONE", NONE).code
            case Pointer(), Static(None):
                return "NULL"
            case Pointer(), Pointer() if variable.target == value.target:
                variable.place.take(value.place)
                return value.code
            case Static(), Static() if variable.it is value.it:
                return ""
        raise OutsideSubset("a name must keep to one type")

    def _block(self, statements: Sequence[ast.stmt]) -> list[str]:
        lines: list[str] = []
        for statement in statements:
            last = statement.lineno if hasattr(statement, "body") else statement.end_lineno or 0
            remarks = map(self._comments.get, range(self._line + 1, last + 1))
            lines += [f"// {remark}" for remark in remarks if remark]
            self._line = last
            try:
                with self._scope.at(statement):
                    lines += self._statement(statement)
                self.translated.add(statement)
            except Unreachable:
                lines.append(_HALT)
            self._line = statement.end_lineno or 0
            if lines and _ENDS.match(lines[-1]):
                break
        return lines

    def _statement(self, node: ast.stmt) -> list[str]:
        scope = self._scope
        match node:
            case ast.Pass():
                return []
            case ast.Break() | ast.Continue() | ast.Return(None):
                return [f"{type(node).__name__.lower()};"]
            case ast.Return(ast.expr() as value):
                result = scope.test(value) if self._result == "bool" else scope.number(value)
                return [f"return {result.code};"]
            case ast.Raise():
                return [_HALT]
            case ast.Expr(ast.Call() as call):
                return [f"{scope.number(call).code};"]
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)):
                return self._assign_each(targets, sources)
            case ast.Assign(targets, source):
                # A name first, so that the others can read from it.
                first, *others = sorted(targets, key=lambda t: not isinstance(t, ast.Name))
                lines = self._assign(first, source)
                again = source if isinstance(source, ast.Constant | ast.Name) else first
                return lines + [line for other in others for line in self._assign(other, again)]
            case ast.AugAssign(target, kind, source):
                total = ast.copy_location(ast.BinOp(target, kind, source), node)
                return [_AUGMENTED.sub(r"\1 \2= ", line) for line in self._assign(target, total)]
            case ast.If():
                return self._if(node)
            case ast.While(test, body, []):
                return [f"while ({scope.test(test).code}) {{", *_indented(self._block(body)), "}"]
            case ast.For(ast.Name(name), over, body, []):
                return self._for(name, over, body)
        raise OutsideSubset(f"C has no such {type(node).__name__}")

    def _assign_each(self, targets: Sequence[ast.expr], sources: Sequence[ast.expr]) -> list[str]:
        lines: list[str] = []
        for at, (target, source) in enumerate(zip(targets, sources, strict=True)):
            reads = self._scope.reads
            lines += self._assign(target, source)
            names = {node.id for node in ast.walk(source) if isinstance(node, ast.Name)}
            stored = not all(isinstance(earlier, ast.Name) for earlier in targets[:at])
            if names & set(_assigned(targets[:at])) or (stored and self._scope.reads > reads):
                raise OutsideSubset("C assigns these one by one, so none may read an earlier one")
        return lines

    def _assign(self, target: ast.expr, source: ast.expr) -> list[str]:
        scope = self._scope
        match target:
            case ast.Name(name):
                return self._bind(name, scope.value(source))
            case ast.Subscript(owner, index):
                array, at, value = scope.operands([owner, index, source])
                if not isinstance(array, Pointer) or not isinstance(at, Number):
                    raise OutsideSubset("only an item of an array can be assigned")
                stored = scope.item(array, at)
                scope.reads -= 1
                array.place.write()
            case ast.Attribute(owner, name):
                holder, value = scope.operands([owner, source])
                reads, stored = scope.reads, scope.attribute(holder, name)
                scope.reads = reads
                it = holder.samples[0] if isinstance(holder, Pointer) else getattr(holder, "it", 0)
                if not self._data.is_variable(it, name):
                    raise OutsideSubset("after __init__, an attribute can take only a number")
            case _:
                raise OutsideSubset("C cannot unpack")
        if not isinstance(stored, Number) or not isinstance(value, Number):
            raise OutsideSubset("only a number can be stored")
        scope.writes += 1
        if stored.type not in ("int32_t", "bool") and value.known is None:
            value = value.cast(stored.type)
        return [f"{stored.code} = {self._fitted(stored, value)};"]

    def _bind(self, name: str, value: Value) -> list[str]:
        variable = self._declare(name, value)
        code = self._fitted(variable, value)
        if isinstance(variable, Static):
            return []
        if self._assignments[name] == 1:  # What is known of its one value is known of the name.
            if isinstance(variable, Pointer):
                self._scope.locals[name] = replace(variable, truth=value.truth)
            elif isinstance(value, Number):
                self._scope.locals[name] = replace(variable, known=value.known)
        return [f"{variable.code} = {code};"]

    def _if(self, node: ast.If) -> list[str]:
        test = self._scope.test(node.test)
        if test.truth is not None:
            if not test.truth:
                self._line = node.body[-1].end_lineno or 0
            return self._block(node.body if test.truth else node.orelse)
        lines = [f"if ({test.code}) {{", *_indented(self._block(node.body))]
        others = self._block(node.orelse)
        starts = [line for line in others if not line.startswith((" ", "}"))]
        if len(starts) == 1 and starts[0].startswith("if ("):
            return [*lines, f"}} else {others[0]}", *others[1:]]
        return [*lines, "} else {", *_indented(others), "}"] if others else [*lines, "}"]

    def _for(self, name: str, over: ast.expr, body: Sequence[ast.stmt]) -> list[str]:
        scope, changed = self._scope, _assigned(body)
        if name == "_":
            name = f"turn{sum(known.startswith('turn') for known in scope.locals) or ''}"
        if name in changed or name in scope.locals:
            raise OutsideSubset("only the loop may give its variable a value")
        match over:
            case ast.Call(ast.Name("range"), bounds):
                given = [scope.number(bound) for bound in bounds]
                start, end, step = [literal(0), *given, literal(1)][len(given) > 1 :][:3]
                counter, first_lines = self._declare(name, start), []
                assert isinstance(counter, Number)
            case _:
                items = scope.value(over)
                start, end, step = literal(0), scope.length(items), literal(1)
                if not end.known:
                    return []
                counter = Number(f"{name}_at")
                self._declare(counter.code, counter)
                first_lines = self._bind(name, scope.item(items, counter))
        if not step.known:
            raise OutsideSubset("a range's step must be a constant")
        lines = []
        if end.known is None and (end.code not in scope.locals or end.code in changed):
            lines = self._bind(f"{name}_end", end)  # Python reckons it once.
            end = Number(f"{name}_end")
        test = values.comparison(ast.Lt if step.known > 0 else ast.Gt, counter, end).code
        advance = {1: "++", -1: "--"}.get(step.known, f" += {step.code}")
        lines.append(f"for ({counter.code} = {start.code}; {test}; {counter.code}{advance}) {{")
        lines += _indented([*first_lines, *self._block(body)])
        del scope.locals[name]  # After the loop, C would leave it one step further on.
        return [*lines, "}"]

"""Python's expressions in C."""

import ast
import builtins
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, Protocol

from nidor_codegen.emit.c import values
from nidor_codegen.emit.c.data import Data, is_record
from nidor_codegen.emit.c.values import (
    Number,
    OutsideSubset,
    Place,
    Pointer,
    Static,
    Unreachable,
    Value,
    condition,
    literal,
)
from nidor_fw.viper import skip

NONE = -0x7FFFFFFF  # For None in place of an int. No number of the firmware's leaves 31 bits.


class Callee(Protocol):
    writes: bool

    def called_with(self, arguments: Mapping[str, Value]) -> Number: ...


class Translation(Protocol):
    data: Data
    lengths: list[tuple[Place, str]]  # Each that len() was taken of, and where.

    def function(self, python: Any, arguments: Mapping[str, Value]) -> Callee: ...


class Expressions:
    def __init__(self, translation: Translation, names: Mapping[str, Any], file: str) -> None:
        self.translation, self.data = translation, translation.data
        self.locals: dict[str, Value] = {}
        self.reads = self.writes = 0  # Of arrays and attributes, so far.
        self.where = file
        self._names, self._file = names, file

    @contextmanager
    def at(self, node: ast.stmt | ast.expr) -> Iterator[None]:
        """A refusal inside names the innermost line."""
        self.where = f"{self._file}:{node.lineno}"
        try:
            yield
        except OutsideSubset as refusal:
            if len(refusal.args) > 1:
                raise
            text = ast.unparse(node).partition("\n")[0]
            raise OutsideSubset(f"{self._file}:{node.lineno}: {refusal}", text) from None

    def value(self, node: ast.expr) -> Value:
        with self.at(node):
            return self._value(node)

    def number(self, node: ast.expr) -> Number:
        with self.at(node):
            return _as_number(self._value(node))

    def test(self, node: ast.expr) -> Number:
        match node:
            case ast.BoolOp(kind, operands):
                return self._tests(isinstance(kind, ast.Or), operands)
        return condition(self.value(node))

    def operands(self, nodes: Sequence[ast.expr]) -> list[Value]:
        """C takes these in any order, so none may depend on what another changes."""
        found, readers, writers = [], 0, 0
        for node in nodes:
            reads, writes = self.reads, self.writes
            found.append(self.value(node))
            readers += self.reads > reads
            writers += self.writes > writes
        if writers and readers > 1:
            raise OutsideSubset("a call that changes something needs a statement of its own")
        return found

    def length(self, pointer: Value) -> Number:
        if not isinstance(pointer, Pointer) or len(lengths := pointer.place.lengths()) != 1:
            raise OutsideSubset("len() needs arrays of one length")
        if (length := lengths.pop()) is None:
            raise OutsideSubset("a pointer that has skipped has no length")
        self.translation.lengths.append((pointer.place, self.where))
        return literal(length)

    def item(self, owner: Value, index: Number) -> Value:
        if owner.truth is False:
            raise Unreachable
        if not isinstance(owner, Pointer) or is_record(owner.samples[0]):
            raise OutsideSubset("only arrays and tuples have items")
        if (index.known or 0) < 0:
            index = literal((self.length(owner).known or 0) + (index.known or 0))
        code = f"{owner.code}[{index.code}]"
        if owner.target.endswith("*"):
            items = [item for sample in owner.samples for item in sample]
            place = self.data.place_of((id(owner.samples[0]), "items"), items)
            return self.data.pointer(code, items, place)
        self.reads += 1
        return Number(code, type=owner.target)

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(None):
                return Static(None)
            case ast.Constant(int(number)):
                return literal(number)
            case ast.Name(name):
                return self._name(name)
            case ast.Attribute(owner, name):
                return self.attribute(self.value(owner), name)
            case ast.Subscript(owner, index):
                array, at = self.operands([owner, index])
                item = self.item(array, _as_number(at))
                # Or C would make unsigned whatever it meets.
                is_unsigned = isinstance(item, Number) and item.type == "uint32_t"
                return _as_number(item).cast("int32_t") if is_unsigned else item
            case ast.BinOp(left, kind, right) if type(kind) in values.ARITHMETIC:
                return values.arithmetic(type(kind), *map(_as_number, self.operands([left, right])))
            case ast.UnaryOp(ast.Not(), operand):
                return values.negation(self.test(operand))
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return literal(-number)
            case ast.UnaryOp(ast.USub() | ast.Invert() as kind, operand):
                sign = "-" if isinstance(kind, ast.USub) else "~"
                inner = self.number(operand).cast("int32_t")
                known = inner.known if inner.known is None else -inner.known - (sign == "~")
                return Number(sign + inner.inside(""), "negative", known)
            case ast.Compare(left, kinds, others):
                pairs = zip(kinds, [left, *others], others, strict=False)
                writes = self.writes
                tests = [self._comparison(*pair) for pair in pairs]
                self._require_pure(writes if len(tests) > 1 else self.writes)
                return values.joined("&&", tests)
            case ast.BoolOp(kind, [first, *others]):
                rest = others[0] if len(others) == 1 else ast.BoolOp(kind, others)
                return self._either(isinstance(kind, ast.Or), first, ast.copy_location(rest, node))
            case ast.IfExp(test, yes, no):
                if (chosen := self.test(test)).truth is not None:
                    return self.value(yes if chosen.truth else no)
                return values.choice(chosen, *(self._lazy(self.number, n) for n in (yes, no)))
            case ast.Call(function, arguments, keywords):
                named = {keyword.arg or "": keyword.value for keyword in keywords}
                callee, given = self._callee(function), self.operands([*arguments, *named.values()])
                by_name = dict(zip(named, given[len(arguments) :], strict=True))
                return self._call(*callee, given[: len(arguments)], by_name)
        raise OutsideSubset(f"C has no such {type(node).__name__}")

    def _name(self, name: str) -> Value:
        if name in self.locals:
            return self.locals[name]
        if name in self._names:
            return self.data.value(self._names[name], name)
        if hasattr(builtins, name):
            return Static(getattr(builtins, name))
        raise OutsideSubset(f"{name} has no value here")

    def attribute(self, owner: Value, name: str) -> Value:
        if owner.truth is False:
            raise Unreachable
        if isinstance(owner, Static):
            found = self.data.attribute(owner.it, name)
        elif isinstance(owner, Pointer) and is_record(owner.samples[0]):
            found = self.data.field(owner, name)
        else:
            raise OutsideSubset("only objects and tables have attributes")
        self.reads += isinstance(found, Number) and found.known is None
        return found

    def _lazy(self, translate: Callable[[ast.expr], Number], node: ast.expr) -> Number:
        """For an operand that Python may never come to."""
        try:
            return translate(node)
        except Unreachable:
            return literal(False)

    def _require_pure(self, writes_before: int) -> None:
        if self.writes > writes_before:
            raise OutsideSubset("C would make this call twice, and it changes something")

    def _tests(self, is_or: bool, operands: Sequence[ast.expr]) -> Number:
        tests: list[Number] = []
        writes = self.writes
        for operand in operands:
            test = self._lazy(self.test, operand)
            if test.truth is is_or and self.writes == writes:
                return literal(is_or)
            if test.truth is not (not is_or):
                tests.append(test)
            if test.truth is is_or:
                break
        return values.joined("||" if is_or else "&&", tests) if tests else literal(not is_or)

    def _either(self, is_or: bool, left: ast.expr, right: ast.expr) -> Value:
        """`and` or `or`, for its value."""
        writes = self.writes
        first = self.value(left)
        if first.truth is not None:
            return first if first.truth is is_or else self.value(right)
        first, is_pure = _as_number(first), self.writes == writes
        second = self._lazy(self.number, right)
        if first.type == second.type == "bool":
            return values.joined("||" if is_or else "&&", [first, second])
        if not is_or:
            return values.choice(condition(first), second, literal(0))
        self._require_pure(self.writes if is_pure else writes)
        return values.choice(condition(first), first, second)

    def _comparison(self, kind: ast.cmpop, left: ast.expr, right: ast.expr) -> Number:
        match kind, right:
            case ast.In() | ast.NotIn(), ast.Tuple(options):
                writes = self.writes
                test = values.joined("||", [self._comparison(ast.Eq(), left, o) for o in options])
                self._require_pure(writes)
            case ast.Is() | ast.IsNot(), ast.Constant(None):
                if isinstance(value := self.value(left), Number):
                    test = values.comparison(ast.Eq, value, self.data.constant("NONE", NONE))
                else:
                    test = values.negation(condition(value))
            case _ if type(kind) in values.COMPARISONS:
                return values.comparison(type(kind), *map(_as_number, self.operands([left, right])))
            case _:
                raise OutsideSubset("`in` takes a tuple that is written out, and `is` takes None")
        return values.negation(test) if isinstance(kind, ast.NotIn | ast.IsNot) else test

    def _callee(self, node: ast.expr) -> tuple[Any, list[Value]]:
        """The function, and its `self` if it takes one."""
        if isinstance(node, ast.Attribute):
            owner = self.value(node.value)
            kind = type(owner.samples[0]) if isinstance(owner, Pointer) else None
            if inspect.isfunction(method := getattr(kind, node.attr, None)):
                return method, [owner]
            called = self.attribute(owner, node.attr)
        else:
            called = self.value(node)
        if isinstance(called, Pointer):
            return type(called.samples[0]).__call__, [called]
        it = getattr(called, "it", None)
        return (
            (it.__func__, [self.data.value(it.__self__, "")]) if inspect.ismethod(it) else (it, [])
        )

    def _call(
        self, python: Any, receiver: list[Value], given: list[Value], named: dict[str, Value]
    ) -> Value:
        if not inspect.isfunction(python) or python is skip:
            return self._builtin(getattr(python, "__name__", ""), given)
        bound = inspect.signature(python).bind(*receiver, *given, **named)
        bound.apply_defaults()
        arguments = {
            name: it if isinstance(it, Value) else Static(it) if it is None else literal(it)
            for name, it in bound.arguments.items()
        }
        callee = self.translation.function(python, arguments)
        self.reads += 1
        self.writes += callee.writes
        return callee.called_with(arguments)

    def _builtin(self, name: str, given: list[Value]) -> Value:
        match name, given:
            case "len", [array]:
                return self.length(array)
            case "int", [Number() as number]:
                return number
            case "bool", [value]:
                return condition(value)
            case "abs", [Number(code)]:
                return Number(f"abs32({code})")
            case "min" | "max", [_, _, *_]:
                codes = (_as_number(value).code for value in given)
                return Number(reduce(lambda left, right: f"{name}32({left}, {right})", codes))
            case "skip", [Pointer() as pointer, Number() as count]:
                code = f"{pointer.code} + {count.inside('+', False)}"
                return Pointer(
                    code, pointer.target, pointer.samples, Place(sources=[pointer.place, Place()])
                )
        raise OutsideSubset(f"C has no {name or 'such function'}")


def _as_number(value: Value) -> Number:
    if not isinstance(value, Number):
        raise OutsideSubset("a number is needed here")
    return value

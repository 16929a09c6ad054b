"""What an expression has become in C, and the operators that keep Python's meaning there."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any


class OutsideSubset(Exception):
    """Firmware that cannot be translated. It is a fault of nidor's, never of a user's model."""

    def __str__(self) -> str:
        """Where and why, and then the Python, once `Expressions.at` has added them."""
        return "\n    ".join(self.args)


class Unreachable(Exception):
    """Python would raise here with this model, so the firmware never comes here."""


@dataclass(eq=False)
class Place:
    """An array, or a variable or field that points to arrays."""

    length: int | None = None  # Of an array.
    sources: list["Place"] = field(default_factory=list)
    written: bool = False  # What is never written is const, and so stays in flash.

    def take(self, source: "Place") -> None:
        self.sources.append(source)
        if self.written:
            source.write()

    def write(self) -> None:
        if not self.written:
            self.written = True
            for source in self.sources:
                source.write()

    def lengths(self) -> set[int | None]:
        """Of all the arrays that can come here. None stands for one that has been skipped into."""
        found, pending = set(), [self]
        while pending:
            found.add(place := pending.pop())
            pending += set(place.sources) - found
        return {place.length for place in found if not place.sources}


@dataclass(frozen=True)
class Number:
    code: str
    operator: str = ""  # The outermost, if there is one.
    known: int | None = None
    # Its C type. `int` may have 16 bits, so arithmetic needs one operand that is an int32_t.
    type: str = "int32_t"

    @property
    def truth(self) -> bool | None:
        return None if self.known is None else bool(self.known)

    @property
    def is_natural(self) -> bool:
        return self.type.startswith(("uint", "bool")) or (self.known or -1) > 0

    def inside(self, outer: str, is_left: bool = True) -> str:
        """With the brackets that C needs, and those that its compilers ask for."""
        bare = _BARE_INSIDE.get(outer, ())
        chains = is_left and self.operator == outer and outer in ("*", "|", "&&", "||")
        sums = is_left and {self.operator, outer} <= {"+", "-"}
        is_plain = not self.operator or self.operator in bare or chains or sums
        return self.code if is_plain else f"({self.code})"

    def cast(self, to: str) -> "Number":
        return self if self.type == to else Number(f"({to}){self.inside('')}", "", self.known, to)


@dataclass(frozen=True)
class Pointer:
    """To a struct, or to the items of an array or a tuple."""

    code: str
    target: str  # Its C type.
    samples: tuple[Any, ...]  # Live objects of the kind that it points to.
    place: Place
    truth: bool | None = None


@dataclass(frozen=True)
class Static:
    """What needs no code: None, a module, a function, or the only object of its class."""

    it: Any

    @property
    def truth(self) -> bool:
        return self.it is not None


Value = Number | Pointer | Static

COMPARISONS: dict[type, tuple[str, Callable[[int, int], int]]] = {
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
}
ARITHMETIC: dict[type, tuple[str, Callable[[int, int], int]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.FloorDiv: ("/", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
}
_SIGNS = tuple(sign for sign, _ in COMPARISONS.values())
_BARE_INSIDE = {
    **dict.fromkeys(("+", "-"), ("*", "/", "%")),
    **dict.fromkeys(_SIGNS, ("*", "/", "%", "+", "-")),
    **dict.fromkeys(("&&", "||"), ("!", *_SIGNS)),
    "?": ("!", "*", "/", "%", "+", "-", *_SIGNS),
}
# Where C and Python part ways over a negative number, a function of `HELPERS` stands in.
_STAND_INS = {"/": "floor_div", "%": "floor_mod", "<<": "shift_left"}
HELPERS = {
    "floor_div": ("int32_t a, int32_t b", "a / b - (a % b != 0 && (a < 0) != (b < 0))"),
    "floor_mod": ("int32_t a, int32_t b", "a - floor_div(a, b) * b"),
    "shift_left": ("int32_t a, int32_t bits", "a * ((int32_t)1 << bits)"),
    "min32": ("int32_t a, int32_t b", "a < b ? a : b"),
    "max32": ("int32_t a, int32_t b", "a > b ? a : b"),
    "abs32": ("int32_t a", "a < 0 ? -a : a"),
}


def literal(value: int) -> Number:
    if isinstance(value, bool):
        return Number(str(value).lower(), known=value, type="bool")
    return Number(str(value), "negative" if value < 0 else "", value, "int")


def arithmetic(kind: type, left: Number, right: Number) -> Number:
    sign, function = ARITHMETIC[kind]
    if sign in "/%" and right.known == 0:
        raise Unreachable
    known = None if left.known is None or right.known is None else function(left.known, right.known)
    if sign in _STAND_INS and not (left.is_natural and (right.is_natural or sign == "<<")):
        return Number(f"{_STAND_INS[sign]}({left.code}, {right.code})", known=known)
    if right.type != "int32_t" or sign in ("<<", ">>"):
        left = left.cast("int32_t")
    return Number(f"{left.inside(sign)} {sign} {right.inside(sign, False)}", sign, known)


def comparison(kind: type, left: Number, right: Number) -> Number:
    sign, function = COMPARISONS[kind]
    if left.known is not None and right.known is not None:
        return literal(function(left.known, right.known))
    if {left.type, right.type} == {"int", "uint16_t"} and min(
        left.known or 0, right.known or 0
    ) < 0:
        # With a 16-bit int, C would compare them as unsigned.
        left, right = left.cast("int32_t"), right.cast("int32_t")
    return Number(f"{left.inside(sign)} {sign} {right.inside(sign, False)}", sign, type="bool")


def joined(sign: str, tests: list[Number]) -> Number:
    """With && or ||."""
    if len(tests) == 1:
        return tests[0]
    return Number(f" {sign} ".join(test.inside(sign) for test in tests), sign, type="bool")


def condition(value: Value) -> Number:
    """A number that is 0 or 1."""
    if value.truth is not None or isinstance(value, Static):
        return literal(bool(value.truth))
    if isinstance(value, Pointer):
        return Number(f"{value.code} != NULL", "!=", type="bool")
    return value if value.type == "bool" else comparison(ast.NotEq, value, literal(0))


def negation(test: Number) -> Number:
    if test.truth is not None:
        return literal(not test.truth)
    if test.operator == "!=":
        left, _, right = test.code.rpartition(" != ")
        if right in ("0", "NULL"):
            return replace(test, code=f"{left} == {right}", operator="==")
    return Number(f"!{test.inside('!')}", "!", type="bool")


def choice(test: Number, yes: Number, no: Number) -> Number:
    kind = "bool" if yes.type == no.type == "bool" else "int32_t"
    if no.type != kind:
        yes = yes.cast(kind)
    return Number(f"{test.inside('?')} ? {yes.inside('?')} : {no.inside('?')}", "?", type=kind)

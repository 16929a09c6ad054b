"""The firmware's live objects as C's constants, structs and arrays.

The only object of a class needs no struct: each attribute is a variable of its own, or a constant
if no method assigns it. Only what translated code mentions is written out.
"""

import ast
import inspect
import re
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from functools import cache
from textwrap import fill
from typing import Any

from nidor_codegen.emit.c.values import (
    HELPERS,
    Number,
    OutsideSubset,
    Place,
    Pointer,
    Static,
    Value,
)
from nidor_codegen.emit.tables import Voter
from nidor_fw.tables import Tables

Section = IntEnum("Section", "CONSTANTS TYPES DATA HELPERS FUNCTIONS")
_ITEM_TYPES = {"H": "uint16_t", "h": "int16_t", "I": "uint32_t", "i": "int32_t", "B": "uint8_t"}
_SEQUENCES = (array, bytes, bytearray, tuple)


@cache
def _assigned_in(module: str) -> set[str]:
    """The attributes that a module assigns after construction."""
    return {
        node.attr
        for function in ast.walk(ast.parse(inspect.getsource(sys.modules[module])))
        if isinstance(function, ast.FunctionDef) and function.name != "__init__"
        for node in ast.walk(function)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    }


def is_record(it: object) -> bool:
    """Whether it is a table, or an object of the firmware's."""
    is_ours = type(it).__module__.startswith(("nidor_fw.", __name__.rpartition(".")[0]))
    return is_ours or isinstance(it, Voter)


def _members(it: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(it, Voter):
        return [("nodes", it.nodes)]
    if isinstance(it, tuple):
        return zip(getattr(it, "_fields", range(len(it))), it, strict=True)
    return vars(it).items() if is_record(it) else ()


def class_name(kind: type) -> str:
    return "Model" if kind is Tables else kind.__name__.lstrip("_")


def _target(samples: tuple[Any, ...]) -> str:
    """The C type that a pointer to any of `samples` points to."""
    first = samples[0]
    if is_record(first):
        return class_name(type(first))
    if not isinstance(first, tuple):
        return _ITEM_TYPES[first.typecode if isinstance(first, array) else "B"]
    items = tuple(item for sample in samples for item in sample)
    if all(isinstance(item, int) for item in items):
        return "int32_t"
    return f"{_target(items)} const *"


class Data:
    def __init__(self, root: object) -> None:
        self._objects: dict[type, list[Any]] = defaultdict(list)
        self._structs: set[type] = set()
        self._paths: dict[int, str] = {}
        self._count(root, False)
        self._name(root, "")
        modules = {kind.__module__ for kind in self._objects}
        self._assigned = set().union(*map(_assigned_in, modules))
        self._names: dict[object, str] = {}
        self._places: dict[object, Place] = defaultdict(Place)
        self._fields: dict[type, dict[str, Value]] = defaultdict(dict)
        self._definitions: dict[str, tuple[Section, Callable[[], str]]] = {}
        self._resets: dict[str, Callable[[], Iterator[str]]] = {}
        for name, (parameters, result) in HELPERS.items():
            text = f"static inline int32_t {name}({parameters})\n{{\n    return {result};\n}}\n"
            self.define(name, name, Section.HELPERS, text.__str__)

    def _count(self, it: Any, in_table: bool) -> None:
        in_table |= isinstance(it, tuple) and not isinstance(it, Tables)
        if is_record(it):
            others = self._objects[type(it)]
            if any(other is it for other in others):
                return
            if in_table or others:
                self._structs.add(type(it))
            others.append(it)
        for _, member in _members(it):
            self._count(member, in_table)

    def _name(self, it: Any, path: str) -> None:
        if id(it) not in self._paths and (is_record(it) or isinstance(it, _SEQUENCES)):
            self._paths[id(it)] = path = path if self._needs_pointer(it) else class_name(type(it))
            for key, member in _members(it):
                self._name(member, f"{path}_{str(key).lstrip('_').lower()}")

    def define(self, key: object, name: str, section: Section, text: Callable[[], str]) -> str:
        """Give `key` a name like `name` that is free. Its text is asked for last of all."""
        if key not in self._names:
            while name in self._definitions:
                name += "_"
            self._names[key], self._definitions[name] = name, (section, text)
        return self._names[key]

    def constant(self, name: str, value: int) -> Number:
        key = (name := name.lstrip("_").upper()), value

        def text() -> str:
            return f"#define {self._names[key]} ((int32_t){int(value)})"

        return Number(self.define(key, name, Section.CONSTANTS, text), known=value)

    def value(self, it: Any, name: str) -> Value:
        """What never changes: a name of a module, or an attribute of a class's only object."""
        if isinstance(it, int):
            return self.constant(name, it)
        if self._needs_pointer(it):
            self._paths.setdefault(id(it), f"{name}_table".lstrip("_").capitalize())
            code = self._address(it)
            return self.pointer(code, (it,), self._places[id(it)])
        if isinstance(it, float | str | list | dict):
            raise OutsideSubset(f"{name} is a {type(it).__name__}")
        return Static(it)

    def pointer(self, code: str, samples: Iterable[Any], place: Place) -> Value:
        truths = {bool(sample) for sample in samples}
        present = tuple(sample for sample in samples if sample is not None)
        if not present:
            return Static(None)
        if is_record(present[0]):
            present = tuple(self._objects[type(present[0])])
        truth = truths.pop() if len(truths) == 1 else None
        return Pointer(code, _target(present), present, place, truth)

    def declaration(self, name: str, value: Value) -> str:
        if not isinstance(value, Pointer):
            return f"{'bool' if getattr(value, 'type', '') == 'bool' else 'int32_t'} {name}"
        is_open = value.place.written or self._changes(type(value.samples[0]))
        return f"{value.target} {'' if is_open else 'const '}*{name}"

    def is_variable(self, it: Any, name: str) -> bool:
        is_number = isinstance(getattr(it, name, None), int)
        return is_number and name in self._assigned and not isinstance(it, tuple)

    def attribute(self, it: Any, name: str) -> Value:
        """Of a module, or of a class's only object."""
        first = getattr(it, name)
        label = name if inspect.ismodule(it) else f"{class_name(type(it))}_{name.lstrip('_')}"
        if not self.is_variable(it, name):
            return self.value(first, label)
        kind, key = "bool" if isinstance(first, bool) else "int32_t", (id(it), name)
        code = self.define(key, label, Section.DATA, lambda: f"static {kind} {self._names[key]};")
        self._resets[code] = lambda: iter([f"{code} = {str(first).lower()};"])
        return Number(code, type=kind)

    def field(self, owner: Pointer, name: str) -> Value:
        kind, code = type(owner.samples[0]), f"{owner.code}->{name.lstrip('_')}"
        code = code.removeprefix("&").replace("->", ".", code.startswith("&"))
        samples = [getattr(it, name) for it in owner.samples]
        value: Value
        if isinstance(samples[0], int):
            is_fixed = len(set(samples)) == 1 and not self.is_variable(owner.samples[0], name)
            number = "bool" if isinstance(samples[0], bool) else "int32_t"
            value = Number(code, known=samples[0] if is_fixed else None, type=number)
        elif all(sample is None or self._needs_pointer(sample) for sample in samples):
            value = self.pointer(code, samples, self.place_of((kind, name), samples))
        else:
            raise OutsideSubset(
                f"there are several {kind.__name__}s, and C cannot hold their {name}"
            )
        if not isinstance(value, Static):
            self._fields[kind][name] = value
        return value

    def place_of(self, key: object, samples: Iterable[Any]) -> Place:
        """For a field or an item that may hold any of `samples`."""
        place = self._places[key]
        for sample in samples if not place.sources else ():
            self._address(sample)
            place.take(self._places[id(sample)])
        return place

    def _needs_pointer(self, it: object) -> bool:
        return type(it) in self._structs if is_record(it) else isinstance(it, _SEQUENCES)

    def _changes(self, kind: type) -> bool:
        return any(self.is_variable(self._objects[kind][0], n) for n in self._fields.get(kind, ()))

    def _address(self, it: Any) -> str:
        if is_record(it):
            kind, path = type(it), self._paths[id(it)]
            self.define(kind, class_name(kind), Section.TYPES, lambda: self._struct_type(kind))
            name = self.define(id(it), path, Section.DATA, lambda: self._struct(it))
            self._resets[name] = lambda: self._reset_struct(it)
            return f"&{name}"
        self._places[id(it)].length = len(it or ())
        if not it:
            return "NULL"
        name = self.define(id(it), self._paths[id(it)], Section.DATA, lambda: self._array(it))
        self._resets[name] = lambda: self._reset_array(it)
        return name

    def _initial(self, it: Any) -> str:
        return str(it).lower() if isinstance(it, int) else self._address(it)

    def _struct_type(self, kind: type) -> str:
        fields = [self.declaration(n.lstrip("_"), v) for n, v in self._fields[kind].items()]
        body = "".join(f"    {field};\n" for field in fields or ["char unused"])
        return f"typedef struct {{\n{body}}} {self._names[kind]};\n"

    def _struct(self, it: Any) -> str:
        kind = type(it)
        items = [f".{n.lstrip('_')} = {self._initial(getattr(it, n))}" for n in self._fields[kind]]
        head = f"static {self._names[kind]} {'' if self._changes(kind) else 'const '}"
        body = "".join(f"    {item},\n" for item in items or ["0"])
        return f"{head}{self._names[id(it)]} = {{\n{body}}};"

    def _array(self, it: Any) -> str:
        name = f"{self._names[id(it)]}[{len(it)}]"
        if self._places[id(it)].written:
            return f"static {_target((it,))} {name};"
        items = fill(", ".join(map(self._initial, it)), 96).replace("\n", "\n    ")
        return f"static {_target((it,))} const {name} = {{\n    {items}\n}};"

    def _reset_struct(self, it: Any) -> Iterator[str]:
        for name in self._fields[type(it)]:
            if self.is_variable(it, name):
                first = self._initial(getattr(it, name))
                yield f"{self._names[id(it)]}.{name.lstrip('_')} = {first};"

    def _reset_array(self, it: Any) -> Iterator[str]:
        if self._places[id(it)].written:
            name, [(usual, _)] = self._names[id(it)], Counter(it).most_common(1)
            yield f"for (size_t at = 0; at < {len(it)}; at++) {name}[at] = {usual};"
            yield from (f"{name}[{at}] = {item};" for at, item in enumerate(it) if item != usual)

    def source(self, user: str) -> str:
        """All that the C in `user` needs, and `reset_state()`, which makes it as it was built."""
        texts: dict[str, str] = {}
        seen: set[str] = set()

        def need(text: str) -> None:
            for name in re.findall(r"[A-Za-z_]\w*", re.sub(r'"[^"\n]*"|//.*', "", text)):
                if name in self._definitions and name not in seen:
                    seen.add(name)
                    need(own := self._definitions[name][1]())
                    texts[name] = own

        need(user)
        sections = [[t for n, t in texts.items() if self._definitions[n][0] is s] for s in Section]
        resets = (line for name in texts if name in self._resets for line in self._resets[name]())
        reset = "".join(f"    {line}\n" for line in resets)
        parts = ["\n".join(section).rstrip() for section in sections]
        return "\n\n".join([*parts, f"static void reset_state(void)\n{{\n{reset}}}"])

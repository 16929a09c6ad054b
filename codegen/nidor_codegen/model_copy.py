"""The model that a unit carries, so that any computer can retrain from it.

Most of a model's numbers are on the unit already, as 16-bit words in the compiled `nidor_model`.
The rest is the model's JSON, in which each run of such numbers gives way to a `_Run`. Reading it
needs the layout of a row and of a forest, and of no other table.
"""

import json
import lzma
import struct
from typing import Any, NamedTuple

from nidor_codegen.emit.forest import forest_of, table_words
from nidor_codegen.errors import require_known_version
from nidor_codegen.model.trees import Forest
from nidor_fw.projection import BIAS_LOW_BITS, ROW_HEADER, SIGN_OFFSET

WHOLE = "model.json.gz"  # Of nidor 0.1, and beside a model that is not compiled.
REST = "model.rest.xz"
TABLES = "nidor_model.mpy"
_VERSION = 1
_FREE_FORM = "training"  # It could hold anything, even what looks like a run.
_FILTERS = [{"id": lzma.FILTER_LZMA2, "dict_size": 1 << 16, "pb": 0}]
_SHORTEST = 4
_STRIDES = (1, 2, 3)  # Some tables interleave their lists.


class _Run(NamedTuple):
    gap: int  # In words, from the end of the run before.
    size: int
    stride: int
    offset: int  # It was added to each number.


class _Tables:
    def __init__(self, compiled: bytes) -> None:
        self._words = struct.unpack_from(f"<{len(compiled) // 2}H", compiled)
        self._at = 0
        # As text, which is quick to search.
        text = "".join(map(chr, self._words))
        self._lanes = [(n, first, text[first::n]) for n in _STRIDES for first in range(n)]

    def find(self, numbers: list[int]) -> _Run | None:
        for offset in (0, SIGN_OFFSET):
            if min(numbers) + offset < 0 or max(numbers) + offset > 0xFFFF:
                continue
            wanted = "".join(chr(number + offset) for number in numbers)
            for stride, first, lane in self._lanes:
                place = lane.find(wanted, self._at // stride)
                if place >= 0 or (place := lane.find(wanted)) >= 0:
                    run = _Run(first + place * stride - self._at, len(numbers), stride, offset)
                    self._at += run.gap + run.size * stride
                    return run
        return None

    def read(self, run: _Run) -> list[int]:
        start = self._at + run.gap
        self._at = start + run.size * run.stride
        return [word - run.offset for word in self._words[start : self._at : run.stride]]


def _without(value: Any, tables: _Tables) -> Any:
    match value:
        case {"weights": weights, "bias": bias, "shift": shift}:
            high, low = divmod(bias, 1 << BIAS_LOW_BITS)
            if run := tables.find([high, low - SIGN_OFFSET, shift - SIGN_OFFSET, *weights]):
                return {"row": run}
        case {"trees": _}:
            if run := tables.find(table_words(Forest.model_validate(value))):
                return {"nodes": run}
        case dict():
            return {k: v if k == _FREE_FORM else _without(v, tables) for k, v in value.items()}
        case list() if len(value) >= _SHORTEST and all(type(item) is int for item in value):
            for size in (len(value), len(value) - 1):  # A gate keeps its last apart.
                if run := tables.find(value[:size]):
                    return {"run": run, "then": value[size:]}
        case list():
            return [_without(item, tables) for item in value]
    return value


def _with(value: Any, tables: _Tables) -> Any:
    match value:
        case {"row": run}:
            numbers = tables.read(_Run(*run))
            high, low, shift = numbers[:ROW_HEADER]
            bias = (high << BIAS_LOW_BITS) + low + SIGN_OFFSET
            return {"weights": numbers[ROW_HEADER:], "bias": bias, "shift": shift + SIGN_OFFSET}
        case {"nodes": run}:
            return forest_of(tables.read(_Run(*run))).model_dump()
        case {"run": run, "then": others}:
            return tables.read(_Run(*run)) + others
        case dict():
            return {k: v if k == _FREE_FORM else _with(v, tables) for k, v in value.items()}
        case list():
            return [_with(item, tables) for item in value]
    return value


def rest_of(model_json: str, compiled: bytes) -> bytes:
    rest = _without(json.loads(model_json), _Tables(compiled))
    text = json.dumps({"version": _VERSION, "model": rest}, separators=(",", ":"))
    return lzma.compress(text.encode(), filters=_FILTERS)


def whole_of(rest: bytes, compiled: bytes) -> str:
    document = json.loads(lzma.decompress(rest))
    require_known_version(document["version"], _VERSION, "The unit's model")
    return json.dumps(_with(document["model"], _Tables(compiled)))

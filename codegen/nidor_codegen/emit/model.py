"""A model's tables as the MicroPython module `nidor_model`.

Users' text enters it only through `ascii`, so a name can never become code.
"""

import struct
from array import array
from collections.abc import Collection, Sequence

from nidor_codegen.emit.forest import vote_source
from nidor_codegen.emit.tables import Voter, tables_of
from nidor_codegen.firmware import board_text
from nidor_codegen.model import Model

_WORDS_PER_LINE = 11
_READ_BY_BYTECODE = ("LIMITS",)
# No table of these is read in an exposure, and two are never needed at once.
_SELDOM_READ = ("ESTIMATORS", "MIXTURES", "REGRESSORS")
_LEAST_SHELVED_WORDS = 48  # A smaller one is not worth a read.


class _Writer:
    """Renders values, and gathers the imports and functions that they need."""

    def __init__(self, native_stages: Collection[int]) -> None:
        self.imports: set[str] = set()
        self.forests: list[str] = []
        self.shelf: list[array[int]] = []  # From the file's end backwards.
        self.shelving = self.as_bytes = False  # How the present table is written.
        self._native_stages = native_stages

    def literal(self, value: object, indent: str = "") -> str:
        match value:
            case array():
                return self._words(value, indent)
            case Voter():
                return self._vote(value)
            case tuple() if hasattr(value, "_fields"):
                return self._tuple(value, [f"  # {field}" for field in value._fields], indent)
            case tuple() if any(isinstance(item, tuple | array) for item in value):
                return self._tuple(value, [""] * len(value), indent)
        return ascii(value)

    def _tuple(self, items: Sequence[object], remarks: Sequence[str], indent: str) -> str:
        inner, lines, opening, closing = indent + "    ", [], "(", ")"
        for item, remark in zip(items, remarks, strict=True):
            if self.shelving and isinstance(item, array) and len(item) >= _LEAST_SHELVED_WORDS:
                end = -2 * sum(map(len, self.shelf))
                text = f"range({end - 2 * len(item)}, {end})"
                self.shelf.append(item)
                opening, closing = "Shelved(SHELF, (", "))"
            else:
                text = self.literal(item, inner)
            first, *rest = f"{text},".split("\n")
            lines += [inner + first + remark, *rest]
        return "\n".join([opening, *lines, indent + closing])

    def _words(self, words: Sequence[int], indent: str) -> str:
        lines = []
        for start in range(0, len(words), _WORDS_PER_LINE):
            chunk = words[start : start + _WORDS_PER_LINE]
            digits = struct.pack(f"<{len(chunk)}H", *chunk).hex(" ").replace(" ", "\\x")
            lines.append(f'{indent}    b"\\x{digits}"')
        text = "\n".join(["(", *lines, f"{indent})"]) if lines else 'b""'
        if self.as_bytes:  # Viper reads 16-bit words from bytes in place, which saves a copy.
            return text
        self.imports.add("from array import array")
        return f'array("H", {text})'

    def _vote(self, voter: Voter) -> str:
        stage = len(self.forests)
        name, nodes = f"vote_{stage}", f"FOREST_{stage}"
        if stage in self._native_stages:
            self.forests.append(vote_source(voter.forest, name, voter.feature_names))
        else:
            self.imports.add("from nidor_fw.votes import walk")
            function = f"def {name}(x, votes):\n    walk({nodes}, x, votes)"
            self.forests.append(f"{nodes} = {self.literal(voter.nodes)}\n\n\n{function}")
        return name


def model_source(model: Model, viper: bool = False, native_stages: Collection[int] = ()) -> str:
    """`viper` says whether the firmware is native. The forests of `native_stages` become if/else
    code and the others tables.
    """
    return model_module(model, viper, native_stages, shelve=False)[0]


def model_module(
    model: Model, viper: bool, native_stages: Collection[int], shelve: bool
) -> tuple[str, list[bytes]]:
    """Its source, and with `shelve` the tables that must follow it in its compiled file."""
    writer, tables, shelving = _Writer(native_stages), [], []
    for name, value in tables_of(model)._asdict().items():
        writer.shelving = shelve and name in _SELDOM_READ
        writer.as_bytes = viper and name not in _READ_BY_BYTECODE
        tables.append(f"{name} = {writer.literal(value)}")
    if writer.shelf:
        opening = f"SHELF = Shelf(__file__, {max(map(len, writer.shelf))})"
        shelving = [board_text("nidor_fw/shelf.py"), opening]
    data = "simulated" if model.simulated else "recorded"
    head = [
        f'"""Model {model.hash}, trained on {data} data. Written by nidor build; do not edit."""',
        "# nidor_fw/tables.py, in nidor's own source, describes each name and field.",
        *sorted(writer.imports),
    ]
    source = "\n\n\n".join(["\n".join(head), *shelving, *writer.forests, "\n".join(tables)]) + "\n"
    return source, [struct.pack(f"<{len(words)}H", *words) for words in reversed(writer.shelf)]

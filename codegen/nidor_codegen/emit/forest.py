"""A forest as MicroPython: if/else trees in viper functions, or a table for the walker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil
from textwrap import indent

from nidor_codegen.emit.counting import Counting, PackedVotes, counting_for
from nidor_codegen.errors import NidorError
from nidor_codegen.model.trees import LEAF, Forest, Tree
from nidor_fw import votes

# Executable RAM comes in pieces, and a very long viper function can hang a board. A model shares
# those pieces with the firmware, so its functions stay under 4 kB. A call costs as much as a dozen
# trees, so an exported forest's are larger: under 20 kB, with the counting that `predict` adds.
MODEL_FUNCTION_BYTES = 3900
EXPORT_FUNCTION_BYTES = 16_000
# Shares of the trees after which `predict` looks whether the leader can still be caught.
_CHECKPOINTS = (0.53, 0.62, 0.76)


@dataclass(frozen=True)
class _Sizes:
    """Bytes of machine code that each piece takes, at most."""

    split: int
    packed_vote: int
    stored_vote: int
    call: int
    function: int

    def vote(self, counting: Counting) -> int:
        return self.packed_vote if isinstance(counting, PackedVotes) else self.stored_vote


_SIZES = {
    "xtensawin": _Sizes(split=28, packed_vote=11, stored_vote=14, call=60, function=100),
    "rv32imc": _Sizes(split=36, packed_vote=14, stored_vote=20, call=80, function=110),
}
_LARGEST = _SIZES["rv32imc"]


@dataclass
class _Function:
    name: str
    body: list[str] = field(default_factory=list)
    code_bytes: int = _LARGEST.function
    trees: int = 0
    inlined: bool = False


class _Writer:
    """Packs trees into groups, a function each. A subtree that does not fit gets its own."""

    def __init__(
        self,
        forest: Forest,
        prefix: str,
        function_bytes: int,
        feature_names: Sequence[str] = (),
        checkpoints: Sequence[int] = (),
    ) -> None:
        self.counting = counting_for(forest)
        self.groups: list[_Function] = []
        self.branches: list[_Function] = []
        self._prefix = prefix
        self._function_bytes = function_bytes
        self._feature_names = feature_names
        for number, tree in enumerate(forest.trees):
            self._add(tree, number, new_group=number in checkpoints)

    def definitions(self) -> Iterator[str]:
        counting = self.counting
        for function in (*self.branches, *self.groups):
            if not function.inlined:
                body = [*counting.opening, *function.body, *counting.closing]
                yield _viper(function.name + counting.signature, body)

    def tally(self, groups: Sequence[_Function], x: str, count: str) -> list[str]:
        """Statements that let `groups` vote, and add their votes to each class's `count`."""
        counting, lines = self.counting, list(self.counting.opening)
        held = 0
        for group in groups:
            if held + group.trees > counting.capacity:
                lines += [*counting.flush(count), *counting.opening]
                held = 0
            lines += group.body if group.inlined else [counting.call(group.name, x)]
            held += group.trees
        return lines + counting.flush(count)

    def _add(self, tree: Tree, number: int, new_group: bool) -> None:
        code_bytes, apart = self._divided(tree)
        last = self.groups[-1] if self.groups and not new_group else None
        if (
            last is None
            or last.trees == self.counting.capacity
            or last.code_bytes + code_bytes > self._function_bytes
        ):
            last = _Function(f"{self._prefix}_trees_{number}")
            self.groups.append(last)
        last.trees += 1
        last.code_bytes += code_bytes
        names = {node: f"{self._prefix}_tree_{number}_node_{node}" for node in apart}
        ends = tree.ends()
        last.body += [f"# Tree {number}", *self._statements(tree, ends, 0, names)]
        for node in apart:
            name = names.pop(node)  # Only the nodes below it, which come later, stay calls.
            self.branches.append(_Function(name, self._statements(tree, ends, node, names)))

    def _divided(self, tree: Tree) -> tuple[int, list[int]]:
        """The size of the tree's top, and the nodes that begin functions of their own."""
        room = self._function_bytes - _LARGEST.function
        ends, apart = tree.ends(), []
        sizes = [_LARGEST.vote(self.counting)] * len(ends)
        for node in reversed(range(len(ends))):
            if tree.features[node] == LEAF:
                continue
            children = (node + 1, ends[node + 1])
            while (size := _LARGEST.split + sum(sizes[child] for child in children)) > room:
                apart.append(max(children, key=sizes.__getitem__))
                sizes[apart[-1]] = _LARGEST.call
            sizes[node] = size
        return sizes[0], sorted(apart)

    def _statements(
        self, tree: Tree, ends: list[int], node: int, calls: dict[int, str]
    ) -> list[str]:
        """The smaller side of each split is nested, so that even a deep tree stays shallow."""
        lines: list[str] = []
        while tree.features[node] != LEAF and node not in calls:
            feature, left, right = tree.features[node], node + 1, ends[node + 1]
            left_is_smaller = ends[left] - left <= ends[right] - right
            test = f"x[{feature}] {'<=' if left_is_smaller else '>'} {tree.values[node]}"
            remark = f"  # {self._feature_names[feature]!a}" if self._feature_names else ""
            nested, node = (left, right) if left_is_smaller else (right, left)
            lines.append(f"{'elif' if lines else 'if'} {test}:{remark}")
            lines += (f"    {line}" for line in self._statements(tree, ends, nested, calls))
        if node in calls:
            last = self.counting.call(calls[node], "uint(x)")
        else:
            last = self.counting.vote(tree.values[node])
        return [*lines, "else:", f"    {last}"] if lines else [last]


def _viper(signature: str, body: Sequence[str]) -> str:
    return f"@micropython.viper\ndef {signature}\n" + indent("\n".join(body), "    ")


def native_bytes(forest: Forest, arch: str = "xtensawin") -> int:
    """About how much machine code `vote_source` makes, and seldom less."""
    if arch not in _SIZES:
        return 0
    counting, sizes = counting_for(forest), _SIZES[arch]
    splits, leaves = forest.splits, forest.splits + len(forest.trees)
    largest = splits * _LARGEST.split + leaves * _LARGEST.vote(counting)
    functions = ceil(1.25 * largest / MODEL_FUNCTION_BYTES)  # Whole trees leave some room unused.
    flushes = ceil(len(forest.trees) / counting.capacity) * len(counting.flush(""))
    glue = (functions + 1) * sizes.function + functions * sizes.call + flushes * sizes.split
    return splits * sizes.split + leaves * sizes.vote(counting) + glue


def vote_source(forest: Forest, name: str, feature_names: Sequence[str] = ()) -> str:
    """Source of `name(x, votes)`, which adds every tree's vote to an array("H")."""
    writer = _Writer(forest, f"_{name}", MODEL_FUNCTION_BYTES, feature_names)
    driver = _viper(f"{name}(x, votes: ptr16):", writer.tally(writer.groups, "x", "votes[{}]"))
    return "\n\n\n".join([*writer.definitions(), driver])


_PREDICT_HEAD = '''\
"""A random forest of {trees} trees. predict(x) takes an array("H") of {features} features."""

import sys
from array import array

if sys.implementation.name != "micropython":

    def uint(pointer):
        return pointer

    ptr16 = uint

    class micropython:
        viper = staticmethod(uint)


_votes = array("H", [0] * {classes})'''


def predict_source(forest: Forest, features: int, classes: int) -> str:
    """A module whose `predict(x)` gives the winning class, and stops once it cannot be caught."""
    trees = uncounted = len(forest.trees)
    checkpoints = sorted({int(share * trees) + 1 for share in _CHECKPOINTS} | {trees})
    writer = _Writer(forest, "", EXPORT_FUNCTION_BYTES, checkpoints=checkpoints)
    writer.groups[0].inlined = True
    body, batch = writer.counting.start_counts(), []
    for group in writer.groups:
        batch.append(group)
        uncounted -= group.trees
        if trees - uncounted in checkpoints:
            body += [*writer.tally(batch, "uint(x)", "votes_{}"), *writer.counting.find_leader()]
            if uncounted:
                body += [f"if most - next_most > {uncounted}:", "    return best"]
            batch = []
    predict = _viper("predict(x: ptr16) -> int:", [*body, "return best"])
    head = _PREDICT_HEAD.format(trees=trees, features=features, classes=classes)
    return "\n\n\n".join([head, *writer.definitions(), predict]) + "\n"


def table_words(forest: Forest) -> list[int]:
    """The forest as the firmware's `walk` reads it."""
    if forest.splits > votes.LEAF:
        raise NidorError(
            f"The forest has {forest.splits:,} splits, and a board can hold {votes.LEAF:,}.",
            "Train with the default method, which keeps the forest small.",
        )
    roots: list[int] = []
    splits: list[int] = []
    for tree in forest.trees:
        ends = tree.ends()
        inner = [node for node, feature in enumerate(tree.features) if feature != LEAF]
        links = [votes.LEAF + value for value in tree.values]
        for number, node in enumerate(inner, len(splits) // votes.SPLIT_WORDS):
            links[node] = number
        roots.append(links[0])
        for node in inner:
            splits += (tree.features[node], tree.values[node])
            splits += (links[node + 1], links[ends[node + 1]])
    return [len(roots), *roots, *splits]


def forest_of(words: Sequence[int]) -> Forest:
    """The reverse of `table_words`."""
    trees = []
    for root in words[1 : 1 + words[0]]:
        nodes, pending = [], [root]
        while pending:
            if (link := pending.pop()) >= votes.LEAF:
                nodes.append((LEAF, link - votes.LEAF))
                continue
            at = 1 + words[0] + link * votes.SPLIT_WORDS
            feature, threshold, left, right = words[at : at + votes.SPLIT_WORDS]
            nodes.append((feature, threshold))
            pending += (right, left)
        features, values = zip(*nodes, strict=True)
        trees.append(Tree(features=features, values=values))
    return Forest(trees=tuple(trees))

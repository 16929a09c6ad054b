"""Counting a forest's votes, and a walker for forests too large to be native code."""

from nidor_fw.viper import const, micropython, ptr16

LEAF = const(0xFF00)  # A link of this or more is a leaf, and its class is the excess.
SPLIT_WORDS = const(4)  # Feature, threshold, left link, right link.


@micropython.viper
def walk(table: ptr16, features: ptr16, votes: ptr16) -> None:
    """Add each tree's vote. The table holds the count of trees, a link to each root, and splits."""
    splits = table[0] + 1
    tree = 1
    while tree < splits:
        link = table[tree]
        while link < LEAF:
            at = splits + link * SPLIT_WORDS
            link = table[at + 2] if features[table[at]] <= table[at + 1] else table[at + 3]
        votes[link - LEAF] += 1
        tree += 1


@micropython.viper
def leader(votes: ptr16, classes: int) -> int:
    """The class with most votes, the lowest on a tie."""
    best = 0
    for index in range(classes):
        if votes[index] > votes[best]:
            best = index
    return best


@micropython.viper
def probability(votes: ptr16, odds: ptr16, classes: int, best: int) -> int:
    """That a class is the right one, per mille."""
    total = 0
    for index in range(classes):
        total += odds[votes[index]]
    return odds[votes[best]] * 1000 // total


@micropython.viper
def fill(words: ptr16, at: int, end: int, value: int) -> None:
    while at < end:
        words[at] = value
        at += 1

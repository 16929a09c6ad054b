"""Long names as labels that fit and can still be told apart."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable

_WORD = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|[^\s_,;:/]+")
_KEPT_AT_END = 0.35


def short(text: str, most: int = 24) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


def short_names(names: Iterable[str], most: int = 24) -> list[str]:
    """Each in `most` characters. A long one first loses the words that most others share."""
    whole = [" ".join(name.split()) for name in names]
    words = [_WORD.findall(name) for name in whole]
    sharing = Counter(word.casefold() for own in words for word in set(own))
    labels, long = list(whole), sum(len(name) > most for name in whole)
    for least in sorted(set(sharing.values()) - {1}, reverse=True):
        # Words that few names share are worth keeping, if the names can be told apart with them.
        if 2 * least <= long and len({_elided(label, most) for label in labels}) == len(labels):
            break
        rare = {word for word, count in sharing.items() if count < least}
        tried = [
            label if len(label) <= most else _only(rare, own) or label
            for label, own in zip(labels, words, strict=True)
        ]
        if len(set(tried)) < len(set(whole)):
            break
        labels = tried
    labels = [_elided(label, most) for label in labels]
    uses = Counter(labels)
    return [
        label if uses[label] == 1 else f"{_elided(label, most - 2 - len(str(place)))} #{place}"
        for place, label in enumerate(labels, 1)
    ]


def titles(names: Iterable[str], width: int) -> list[str]:
    """Each on two lines of `width` characters, or three if its words fall badly."""
    return [textwrap.fill(label, width) for label in short_names(names, 2 * width)]


def _only(wanted: set[str], words: list[str]) -> str:
    kept = [place for place, word in enumerate(words) if word.casefold() in wanted]
    if kept and not any(re.search(r"[^\W\d]", words[place]) for place in kept):
        kept = list(range(max(kept[0] - 1, 0), min(kept[-1] + 2, len(words))))  # As "under 10 µm".
    return " ".join(words[place] for place in kept)


def _elided(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    end = max(1, int(most * _KEPT_AT_END))
    return f"{text[: most - end - 1]}…{text[-end:]}"

"""Choosing recordings by name, label or group, and field records by their time or smell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import translate

import pandas as pd

from nidor.core.errors import NidorError, Option
from nidor.core.wording import some
from nidor.data.clock import zone_of
from nidor.data.reader.cells import tidy
from nidor.field.labelling.book import LabelBook
from nidor.field.labelling.likeness import Likeness
from nidor.field.labelling.suggestions import grouped


@dataclass(frozen=True)
class Selection:
    """What is chosen meets every condition that is given."""

    names: Sequence[str] = ()  # Each a name, or a pattern with * and ?.
    label: str | None = None  # "" chooses those without one.
    group: str | None = None
    verdict: str | None = None
    trip: str | None = None
    start: str | None = None  # A date and time, or with `trip`, seconds of uptime.
    until: str | None = None
    zone: str | None = None
    like: str | None = None  # The name of a field record.

    @property
    def is_everything(self) -> bool:
        conditions = (self.label, self.group, self.verdict, self.trip, self.start, self.until)
        return not (self.names or self.like) and all(condition is None for condition in conditions)


def select(book: LabelBook, selection: Selection) -> pd.DataFrame:
    items = book.items
    if not book.is_field and (selection.start or selection.until):
        raise NidorError(
            f"{book.path} is a dataset, which keeps no dates.", "Choose by name or group."
        )
    names, known = [*map(tidy, selection.names)], set(items["name"].tolist())
    chosen = items["name"].isin(names) | (not names)
    for pattern in (name for name in names if name not in known):
        chosen |= _matching(book, pattern)
    for column in ("label", "group", "verdict", "trip"):
        if (wanted := getattr(selection, column)) is not None:
            chosen &= _having(book, column, tidy(wanted))
    if selection.like:
        chosen &= _like(book, tidy(selection.like))
    if selection.start:
        moments, start, _ = _bounds(items, selection.start, selection)
        chosen &= moments >= start
    if selection.until:
        moments, _, end = _bounds(items, selection.until, selection)
        chosen &= moments < end
    return items[chosen]


def nothing_chosen(book: LabelBook) -> NidorError:
    times = book.items["time"].dropna() if book.is_field else []
    span = (
        f" Its times run from {min(times):%F %T} to {max(times):%F %T} UTC." if len(times) else ""
    )
    return NidorError(
        f"No {book.noun} in {book.path} matches.{span}", "List them with `nidor label`."
    )


def _matching(book: LabelBook, pattern: str) -> pd.Series:
    names = book.items["name"]
    found = names.map(re.compile(translate(pattern)).match).notna()
    if not found.any():
        raise NidorError(
            f"{book.path} has no {book.noun} named {pattern}. It has {some(names)}.",
            "Check the name.",
        )
    return found


def _like(book: LabelBook, name: str) -> pd.Series:
    """Alike cycles, less those that were excluded or given another label than this one has."""
    if not book.is_field:
        raise NidorError(
            f"{Option('like')} is for pulled field logs; {book.path} is not one.",
            "Choose by name or group.",
        )
    items = book.items
    cycles = items[items["trainable"]]
    if name not in cycles.index:
        raise NidorError(
            f"{book.path} has no whole, sound cycle named {name}.",
            "Take a name from the suggestions of `nidor label`.",
        )
    free = cycles["label"].isna() | cycles["label"].eq(cycles["label"][name])
    alike = cycles.index[Likeness(cycles).around(cycles.index.get_loc(name))]
    smell = grouped(cycles[free].assign(label=None))[1]["alike"].get(name, [])
    chosen = cycles.index.isin([*alike, *smell]) & free & ~cycles["excluded"]
    return items["name"].isin(cycles.index[chosen])


def _having(book: LabelBook, column: str, wanted: str) -> pd.Series:
    if column not in book.items:
        raise NidorError(
            f"The {book.noun}s in {book.path} have no {column} to choose by.", "Leave it out."
        )
    values = book.items[column].astype("str").fillna("")
    if wanted and wanted not in set(values):
        known = some(sorted(set(values) - {""}), 12) or "none"
        raise NidorError(
            f"No {book.noun} in {book.path} has the {column} {wanted}. It has {known}.",
            "Check the spelling.",
        )
    return values == wanted


def _bounds(
    items: pd.DataFrame, text: str, selection: Selection
) -> tuple[pd.Series, object, object]:
    """The column to compare, and the span that `text` names: 14:05 lasts until 14:06."""
    if re.fullmatch(r"\d+(\.\d+)?", text):
        if selection.trip is None:
            raise NidorError(
                f"{text} is taken as seconds of uptime, which need a trip.",
                "Add {}.",
                Option("trip"),
            )
        return items["uptime_s"], float(text), float(text) + 1
    shape = re.fullmatch(
        r"\d{4}-\d\d-\d\d(?:[T ]\d\d?:\d\d(:\d\d(?:\.\d+)?)?(?:Z|[+-][\d:]+)?)?", text
    )
    start = pd.to_datetime(text if shape else "", format="ISO8601", errors="coerce")
    if not shape or pd.isna(start):
        raise NidorError(f"{text} is not a time.", "Write it like 2025-03-04 or 2025-03-04T14:05.")
    end = start + pd.Timedelta(1, "s" if shape[1] else "min" if ":" in text else "D")
    if start.tz is None:
        zone = zone_of(selection.zone)
        # An hour that comes twice, as summer time ends, is taken whole.
        start = start.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
        end = end.tz_localize(zone, ambiguous=False, nonexistent="shift_forward")
    return items["time"], start, end

"""Lists and counts as they read in a message."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

_LONGEST_ITEM = 80


def some(items: Iterable[object], most: int = 5) -> str:
    """A list, cut short if it is long."""
    texts = [str(item) for item in items]
    shown = (t if len(t) <= _LONGEST_ITEM else t[: _LONGEST_ITEM - 3] + "..." for t in texts[:most])
    return ", ".join(shown) + (f" and {len(texts) - most:,} more" if texts[most:] else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def clock_text(seconds: float, zero: datetime | None = None) -> str:
    """The date and time that long after `zero`; or hours, minutes and seconds, as in 1:05:09."""
    if zero:
        return f"{zero + timedelta(seconds=float(seconds) + 0.5):%Y-%m-%d %H:%M:%S}"
    minutes, rest = divmod(round(abs(seconds)), 60)
    return f"{'-' if seconds < -0.5 else ''}{minutes // 60}:{minutes % 60:02}:{rest:02}"


def amount_text(amount: float | None, bound: Mapping[str, float] | None = None) -> str | None:
    """An estimate, or what a verdict's `bounds` say in its place."""
    if bound:
        return ", ".join(f"{side.replace('_', ' ')} {amount_text(v)}" for side, v in bound.items())
    # Three figures, but 13500 and not 1.35e+04.
    return None if amount is None else f"{float(f'{amount:.3g}'):g}"

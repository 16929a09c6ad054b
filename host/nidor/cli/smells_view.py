"""What a unit smelled, as `pull` and `survey` print it first."""

from collections.abc import Sequence
from typing import Any

from nidor.cli.output import print_table, say


def print_smells(smells: Sequence[Any]) -> None:
    """Each is a nidor.field.smells.Smelled."""
    if not smells:
        return say("Nothing was smelled.")
    headings = ["smelled", "times", "records", "first", "last"]
    headings += ["most often near"] * any(one.place for one in smells)
    rows = [(s.smell, f"{s.times:,}", f"{s.records:,}", s.first, s.last, s.where) for s in smells]
    print_table(headings, [row[: len(headings)] for row in rows])
    say()

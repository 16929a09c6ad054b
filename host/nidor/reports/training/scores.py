"""A training's figures, which its report carries so that a program can read them later."""

import html
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nidor.core import documents

if TYPE_CHECKING:
    from nidor.training.result import TrainingResult


class HeldOut(NamedTuple):
    """One recording, as the fold that held its group out judged it."""

    recording: str
    source: str  # The name of its folder or table. A report is shared, so it holds no path.
    label: str
    best: str  # The class with most votes; "" for a smell that was not found.
    verdict: str


class Scores(documents.Document):
    summary: dict[str, Any]  # As `nidor train --json` prints it.
    board: str  # The name of the board that the figures are for.
    held_out: list[HeldOut]

    @classmethod
    def of(cls, result: "TrainingResult") -> "Scores":
        summary, traces = result.summary(), result.traces
        sources = [Path(source).name for source in result.sources] or [""] * len(traces)
        for suspect in summary["suspects"]:
            suspect["source"] = sources[suspect["row"]]
        rows = zip(traces.names, sources, traces.labels, result.held_out, strict=True)
        held_out = [HeldOut(str(n), s, str(label), v.best, v.label) for n, s, label, v in rows]
        return cls(summary=summary, board=Path(result.recipe.board).name, held_out=held_out)

    @classmethod
    def in_report(cls, report: Path) -> "Scores | None":
        """None for a report of nidor 0.1."""
        found = re.search('<template id="data">([^<]*)', report.read_text("utf-8", "replace"))
        return documents.parse(cls, html.unescape(found[1]).encode(), report) if found else None

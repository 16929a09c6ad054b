"""A report as one HTML file that needs no network and no other file.

Every string given to a page is text, whatever it holds.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from nidor import progress
from nidor.core.files import write_text
from nidor.core.packages import missing
from nidor.pages import script
from nidor.pages.colours import Swatch
from nidor.pages.layout import PAGE_PX, in_rows
from nidor.pages.panel import Panel, share

_TEMPLATE = Environment(
    autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
).from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))


def number(value: float) -> str:
    """Three significant figures, or every figure before the point. NaN is blank."""
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


class Page:
    """Call its methods in reading order, then `write`."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self._title, self._subtitle = title, subtitle
        self._sections: list[str] = []
        self._blocks: list[dict[str, Any]] = []
        self._panels: list[dict[str, Any]] = []

    def section(self, heading: str) -> None:
        self._sections.append(heading)
        self._add("section", heading=heading, index=len(self._sections))

    def subsection(self, heading: str) -> None:
        self._add("subsection", heading=heading)

    def text(self, paragraph: str) -> None:
        self._add("text", text=paragraph)

    def bullets(self, lines: Iterable[str]) -> None:
        self._add("bullets", lines=list(lines))

    def notice(self, text: str, kind: Literal["good", "warning", "note"] = "note") -> None:
        self._add("notice", text=text, kind=kind)

    def facts(self, facts: Mapping[str, object]) -> None:
        self._add("facts", facts=[(name, _cell(value)["text"]) for name, value in facts.items()])

    def links(
        self, descriptions: Mapping[str, str], digests: Mapping[str, str] | None = None
    ) -> None:
        """List files that lie beside the page, each with what it holds and an unseen digest."""
        links = [(quote(name), name, what) for name, what in descriptions.items()]
        self._add("links", links=links, digests=digests or {})

    def table(
        self, headings: Sequence[object], rows: Iterable[Sequence[object]], caption: str = ""
    ) -> None:
        cells = [[_cell(value) for value in row] for row in rows]
        numeric = [all(row[i]["numeric"] for row in cells) for i in range(len(headings))]
        self._add("table", headings=headings, rows=cells, numeric=numeric, caption=caption)

    def records(self, rows: Sequence[Mapping[str, object]], caption: str = "") -> None:
        """A table whose rows name their own columns. With no rows there is no table."""
        if headings := list(dict.fromkeys(heading for row in rows for heading in row)):
            self.table(headings, ([row.get(name) for name in headings] for row in rows), caption)

    @contextmanager
    def details(self, summary: str) -> Iterator[None]:
        """Fold what is added inside behind one line."""
        self._add("fold", summary=summary)
        yield
        self._add("unfold")

    def chart(
        self,
        caption: str,
        *panels: Panel | None,
        across: int = 6,
        width_px: float = PAGE_PX,
        legend: Sequence[Swatch] = (),
    ) -> None:
        """Panels in rows, where None leaves a hole. The caption says how to read them."""
        self._chart("grid", caption, panels, across, min(width_px, PAGE_PX), legend)

    def stack(self, caption: str, *panels: Panel, legend: Sequence[Swatch] = ()) -> None:
        """Panels over one x axis, each with its title beside it. They zoom together."""
        share(panels, "x", labelled=-1)
        self._chart("stack", caption, panels, 1, PAGE_PX, legend)

    def _chart(
        self,
        kind: str,
        caption: str,
        panels: Sequence[Panel | None],
        across: int,
        width_px: float,
        legend: Sequence[Swatch],
    ) -> None:
        progress.stop_if_cancelled()
        rows = list(in_rows(panels, across, width_px))
        self._panels += [placed.options for row in rows for placed in row if placed.panel]
        self._add("chart", kind=kind, caption=caption, rows=rows, width_px=width_px, legend=legend)

    def data(self, text: str) -> None:
        """Text for programs, which a browser does not show."""
        self._add("data", text=text)

    def html(self) -> str:
        echarts = script.packed_echarts() if self._panels else None
        return _TEMPLATE.render(
            title=self._title,
            subtitle=self._subtitle,
            sections=self._sections,
            blocks=self._blocks,
            echarts=echarts,
            panels=self._panels and script.packed(self._panels),
            script=script,
            no_echarts=missing("nicegui"),
        )

    def write(self, path: Path) -> None:
        write_text(path, self.html())

    def _add(self, block: str, **fields: object) -> None:
        self._blocks.append({"type": block, **fields})


def _cell(value: object) -> dict[str, Any]:
    if isinstance(value, Swatch):
        return {"text": value.text, "colour": value.colour, "numeric": False}
    if isinstance(value, bool):
        text = "yes" if value else "no"
    elif isinstance(value, Real):
        text = f"{value:,}" if isinstance(value, Integral) else number(float(value))
    else:
        text = "" if value is None else str(value)
    numeric = re.fullmatch(r"(< ?)?[-+\d.,e]* ?%?", text) is not None
    return {"text": text, "colour": None, "numeric": numeric}

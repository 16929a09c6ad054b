"""A report as one HTML file that needs no network, no script and no other file.

Every string given to a page is text, whatever it holds. Figures are inline SVG whose labels stay
text too, so the reader's own fonts draw any script.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from nidor import progress
from nidor.core.files import write_text
from nidor.pages.axes import Axes
from nidor.pages.colours import colour
from nidor.pages.figure import Figure, Grid

_TILE_GAP_IN, _TITLE_LINE_IN = 0.24, 0.16
_TEMPLATE = Environment(
    autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
).from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))


class Swatch(NamedTuple):
    """A patch of colour before its text, in a table or a legend."""

    colour: str
    text: str


def swatches(names: Iterable[str]) -> list[Swatch]:
    """Each name with the next colour of the palette."""
    return [Swatch(colour(index), name) for index, name in enumerate(names)]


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

    @contextmanager
    def panels(
        self,
        caption: str,
        count: int,
        across: int,
        row_in: float,
        *,
        margin_in: float = 0,
        width_in: float = 9,
        legend: Sequence[Swatch] = (),
        **grid: Any,
    ) -> Iterator[list[Axes]]:
        """Yield `count` plots to draw on. The caption says how to read them.

        `grid` has the other fields of a `Grid`.
        """
        progress.stop_if_cancelled()
        height_in = math.ceil(count / across) * row_in + margin_in
        figure = Figure(width_in, height_in, count, Grid(across, **grid))
        yield figure.plots
        svg = Markup(figure.svg(f"plot-{len(self._blocks)}"))
        self._add("figure", svg=svg, caption=caption, width_in=width_in, legend=legend)

    @contextmanager
    def plot(
        self, caption: str, width_in: float = 9, height_in: float = 3, legend: Sequence[Swatch] = ()
    ) -> Iterator[Axes]:
        """Yield the plot of a figure that has no others."""
        with self.panels(caption, 1, 1, height_in, width_in=width_in, legend=legend) as (axes,):
            yield axes

    @contextmanager
    def tiles(
        self,
        caption: str,
        titles: Sequence[str],
        across: int,
        aspect: float = 1,
        *,
        below_in: float = 0,
        width_in: float = 9,
        legend: Sequence[Swatch] = (),
    ) -> Iterator[list[Axes]]:
        """Yield a plot with no axes under each title.

        `aspect` is height over width, and `below_in` leaves room for a colour scale.
        """
        above_in = 0.16 + _TITLE_LINE_IN * max(title.count("\n") + 1 for title in titles)
        row_in = above_in + aspect * (width_in / across - _TILE_GAP_IN) + below_in
        with self.panels(
            caption, len(titles), across, row_in, width_in=width_in, legend=legend
        ) as tiles:
            for axes, title in zip(tiles, titles, strict=True):
                axes.hide()
                axes.title, axes.title_size, axes.aspect = title, 9, aspect
            yield tiles

    def data(self, text: str) -> None:
        """Text for programs, which a browser does not show."""
        self._add("data", text=text)

    def html(self) -> str:
        return _TEMPLATE.render(
            title=self._title, subtitle=self._subtitle, sections=self._sections, blocks=self._blocks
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

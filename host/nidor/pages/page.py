"""A report as one HTML file that needs no network, no script and no other file.

Every string given to a page is text, whatever it holds. Figures are inline SVG whose labels stay
text too, so the reader's own fonts draw any script.
"""

import io
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

import matplotlib
import matplotlib.style
import numpy as np
from cycler import cycler
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from nidor import progress
from nidor.core.files import write_text
from nidor.core.packages import missing
from nidor.pages import script
from nidor.pages.colours import INK, PALETTE, Swatch
from nidor.pages.layout import PAGE_PX, in_rows
from nidor.pages.panel import Panel, share

_FIGURE_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # Finding a place for each title would measure every tick again.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.edgecolor": "#7b8794",
    "grid.color": "#e9ecef",
    "legend.frameon": False,
    "date.converter": "concise",
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}
_RASTER_DPI = 150
_PAD = 0.6  # Of the tight layout, which suits a plain grid and measures it once, not twice.
_TILE_GAP_IN, _TITLE_LINE_IN = 0.24, 0.16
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

    @contextmanager
    def figure(
        self, caption: str, width_in: float = 9, height_in: float = 3, legend: Sequence[Swatch] = ()
    ) -> Iterator[Figure]:
        """Yield a figure to draw on. The caption says how to read it."""
        progress.stop_if_cancelled()
        # Identifiers are hashed with this salt, so they are repeatable and differ between figures.
        style = {**_FIGURE_STYLE, "svg.hashsalt": str(len(self._blocks))}
        with matplotlib.style.context(["default", style]), warnings.catch_warnings():
            # Matplotlib's font only measures the labels. The browser draws them.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure = Figure((width_in, height_in), layout="constrained")
            FigureCanvasAgg(figure)
            yield figure
            self._add("figure", svg=_svg(figure), caption=caption, width_in=width_in, legend=legend)

    @contextmanager
    def plot(
        self, caption: str, width_in: float = 9, height_in: float = 3, legend: Sequence[Swatch] = ()
    ) -> Iterator[Axes]:
        """Yield the axes of a figure that has no others."""
        with self.figure(caption, width_in, height_in, legend) as figure:
            figure.set_layout_engine("tight", pad=_PAD)
            yield figure.subplots()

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
        **options: Any,
    ) -> Iterator[list[Any]]:
        """Yield the axes of a figure of `count` panels. `options` are those of `subplots`."""
        down = math.ceil(count / across)
        with self.figure(caption, width_in, down * row_in + margin_in, legend) as figure:
            figure.set_layout_engine("tight", pad=_PAD, h_pad=_PAD * (1 + (across > 1)))
            grid = figure.subplots(down, min(across, count), squeeze=False, **options).ravel()
            for unused in grid[count:]:
                unused.remove()
            yield list(grid[:count])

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
        """Yield bare axes under each title. With no ticks to lay out, they are quick.

        `aspect` is height over width, and `below_in` leaves room for a colour scale.
        """
        wide_in = width_in / across - _TILE_GAP_IN
        above_in = 0.16 + _TITLE_LINE_IN * max(title.count("\n") + 1 for title in titles)
        row_in, down = above_in + aspect * wide_in + below_in, math.ceil(len(titles) / across)
        with self.figure(caption, width_in, down * row_in + 0.05, legend) as figure:
            figure.set_layout_engine(None)
            tiles = []
            for place, title in enumerate(titles):
                row, column = divmod(place, across)
                left_in = column * width_in / across + _TILE_GAP_IN / 2
                bottom_in = (down - 1 - row) * row_in + below_in + 0.05
                box_in = np.array([[left_in, bottom_in], [wide_in, aspect * wide_in]])
                tiles.append(figure.add_axes(tuple((box_in / figure.get_size_inches()).ravel())))
                tiles[-1].set_axis_off()
                tiles[-1].set_title(title, size=9, pad=4)
            yield tiles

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


def _svg(figure: Figure) -> Markup:
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if axis.get_scale() in ("log", "symlog"):  # Their default labels are mathtext.
            axis.set_major_formatter("{x:,g}")
            axis.set_minor_formatter(NullFormatter())
    # With an engine still set, saving would draw everything twice.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    drawn = io.StringIO()
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(drawn, format="svg", dpi=_RASTER_DPI, metadata=metadata)
    svg = drawn.getvalue()
    # Inline SVG needs no prologue or namespaces, and group names would repeat across figures.
    svg = re.sub(r' (xmlns(:xlink)?|width|height)="[^"]*"', "", svg[svg.index("<svg") :], count=4)
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg))

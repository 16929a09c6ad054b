"""A chart, described here and drawn by the browser.

Marks lie in the order of the calls. A mark's `name` is what the reader sees on pointing at it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nidor.pages.axes import FONT_PX, Axis, Options
from nidor.pages.colours import INK, Ramp, Swatch
from nidor.pages.marks import Mark, Texts

Dash = Literal["solid", "dashed", "dotted"]
_SYMBOLS = {
    "cross": "path://M0 0L50 49L100 0L51 50L100 100L50 51L0 100L49 50Z",
    "wedge": "path://M0 0H2L1 2Z",
    "star": "path://M50 0L62 36H100L69 58L81 95L50 72L19 95L31 58L0 36H38Z",
}
_BOX, _DIAGONAL = ((0, 0), (1, 0), (1, 1), (0, 1)), ((0, 0), (1, 1))
_PETAL = ((0, 0.5), (1, 0), (1, 0.5), (1, 1))
_BARE_MARGINS_PX = dict.fromkeys(("left", "right", "top", "bottom"), 4)
_MANY_DOTS = 200  # More than this, of one colour, go on a canvas all at once.
_DISTINCT = 1000  # Places along an axis. Of many dots that share one, only the last is drawn.


class Scale(NamedTuple):
    """A strip of colours under a panel, with labels evenly spaced from end to end."""

    ramp: Ramp
    labels: Sequence[str]


@dataclass
class Panel:
    title: str = ""
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    _: KW_ONLY
    height_px: float = 180  # Within the axes.
    aspect: float | None = None  # Height over width, in place of `height_px`.
    weight: float = 1  # Its share of a row's width.
    right: Axis | None = None  # A second y axis.
    scale: Scale | None = None
    marks: list[Mark] = field(default_factory=list)

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str,
        name: Texts | None = "",
        *,
        width: float = 1.6,
        dash: Dash = "solid",
        symbol: str = "none",
        size: float = 6,
    ) -> None:
        """It breaks at NaN, and a point that this leaves alone is a dot."""
        x, y = _arrays(x, y)
        style = {"lineStyle": {"width": width, "type": dash}, "symbol": symbol, "symbolSize": size}
        self.marks.append(Mark({"type": "line", **style}, x, y, colour, name))
        known = np.pad(np.isfinite(x + y), 1)
        if symbol == "none" and (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():
            self.dots(x[alone], y[alone], colour, None, size=2 + width)

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, opacity: float = 0.2
    ) -> None:
        """It breaks at NaN."""
        x, low, high = _arrays(x, low, high)
        known = np.pad(np.isfinite(x + low + high), 1)
        runs = [np.arange(*ends) for ends in np.flatnonzero(np.diff(known)).reshape(-1, 2)]
        lower, upper = np.column_stack([x, low]), np.column_stack([x, high])
        outlines = [np.vstack([lower[run], upper[run[::-1]]]) for run in runs if len(run) > 1]
        self.paths(outlines, colour, width=0, opacity=opacity)
        alone = [run[0] for run in runs if len(run) == 1]
        self.segments(x[alone], x[alone], low[alone], high[alone], colour, width=3, opacity=opacity)

    def layers(self, edges: ArrayLike, amounts: np.ndarray, legend: Sequence[Swatch]) -> None:
        """Stacked steps. `amounts` is steps x layers, and `edges` has one more than the steps."""
        amounts = np.vstack([amounts, amounts[-1:]])
        style = {"type": "line", "step": "end", "symbol": "none", "lineStyle": {"width": 0}}
        style |= {"areaStyle": {"opacity": 1}}
        layers = zip(amounts.T, amounts.cumsum(axis=1).T, legend, strict=True)
        for own, top, (colour, name) in reversed(list(layers)):
            tops = np.where(own > 0, top, 0)  # Or an absent layer would tint the edge below it.
            self.marks.append(Mark(style, np.asarray(edges, float), tops, colour, name, own))

    def dots(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colours: Texts,
        name: Texts | None = "",
        *,
        size: float = 6,
        symbol: str = "circle",
        opacity: float = 1,
        edge: str | None = None,
        on_right: bool = False,
    ) -> None:
        """`symbol` is one of ECharts', or a cross, wedge or star."""
        x, y = _arrays(x, y)
        kept = np.flatnonzero(np.isfinite(x + y))
        if len(kept) > _DISTINCT:
            places = [np.rint(_DISTINCT * v[kept] / (np.ptp(v[kept]) or 1)) for v in (x, y)]
            lasts = np.unique((places[0] + 1j * places[1])[::-1], return_index=True)[1]
            kept = np.sort(kept[::-1][lasts])
        style = {"opacity": opacity, "borderColor": edge, "borderWidth": 1.3 * bool(edge)}
        options = {"type": "scatter", "symbol": _SYMBOLS.get(symbol, symbol), "symbolSize": size}
        options |= {"itemStyle": style, "yAxisIndex": int(on_right), "largeThreshold": 0}
        options["large"] = len(kept) > _MANY_DOTS and isinstance(colours, str) and not edge
        self.marks.append(Mark(options, x[kept], y[kept], _of(colours, kept), _of(name, kept)))

    def text(
        self, x: ArrayLike, y: ArrayLike, texts: Texts, colour: str = INK, **style: Any
    ) -> None:
        """Centred on each point, unless `style`, that of an ECharts label, says otherwise."""
        label = {"show": True, "color": colour, "fontSize": FONT_PX, "position": "inside", **style}
        options = {"type": "scatter", "symbolSize": 1, "itemStyle": {"opacity": 1}, "z": 5}
        options |= {"label": label, "texts": np.asarray(texts, object).ravel().tolist()}
        x, y = _arrays(x, y)
        self.marks.append(Mark(options, x, y, "transparent"))

    def paths(
        self,
        paths: Sequence[ArrayLike],
        colours: Texts,
        name: Texts | None = None,
        *,
        width: float = 1,
        opacity: float = 1,
        dash: Dash = "solid",
    ) -> None:
        """Each path is points x 2. With a `width` of 0 it is filled."""
        if len(paths):
            arrays = [np.asarray(path, float) for path in paths]
            options = _shapes(width, opacity, dash)
            options["starts"] = np.cumsum([0, *map(len, arrays)]).tolist()
            x, y = np.concatenate(arrays).T
            self.marks.append(Mark(options, x, y, colours, name))

    def stamps(
        self,
        outline: ArrayLike,
        box: tuple[ArrayLike, ArrayLike, ArrayLike, ArrayLike],
        colours: Texts,
        name: Texts | None = None,
        values: ArrayLike | None = None,
        *,
        width: float = 0,
        opacity: float = 1,
        dash: Dash = "solid",
        seam: float = 0,
    ) -> None:
        """An outline within the unit square, stretched over each (left, right, bottom, top).

        `seam` widens a filled one by so many pixels, to close the cracks between neighbours.
        """
        sides = np.column_stack(_arrays(*box))
        if len(sides):
            options = _shapes(width, opacity, dash, seam) | {"stamp": np.asarray(outline).tolist()}
            self.marks.append(Mark(options, sides[:, :2], sides[:, 2:], colours, name, values))

    def blocks(
        self,
        left: ArrayLike,
        right: ArrayLike,
        bottom: ArrayLike,
        top: ArrayLike,
        colours: Texts,
        name: Texts | None = None,
        values: ArrayLike | None = None,
        **style: Any,
    ) -> None:
        self.stamps(_BOX, (left, right, bottom, top), colours, name, values, **style)

    def segments(
        self,
        x0: ArrayLike,
        x1: ArrayLike,
        y0: ArrayLike,
        y1: ArrayLike,
        colours: Texts = INK,
        name: Texts | None = None,
        values: ArrayLike | None = None,
        **style: Any,
    ) -> None:
        self.stamps(_DIAGONAL, (x0, x1, y0, y1), colours, name, values, **{"width": 1, **style})

    def upright_rule(self, x: float, colour: str = INK, **style: Any) -> None:
        self.segments(x, x, -np.inf, np.inf, colour, **style)

    def level_rule(self, y: float, colour: str = INK, **style: Any) -> None:
        self.segments(-np.inf, np.inf, y, y, colour, **style)

    def bars(
        self,
        places: ArrayLike,
        amounts: ArrayLike,
        colours: Texts,
        name: Texts = "",
        *,
        base: ArrayLike = 0,
        width: float = 0.8,
    ) -> None:
        """Upright, or along the rows if the y axis is one of `rows`."""
        places, amounts, base = _arrays(places, amounts, base)
        across, along = (places - width / 2, places + width / 2), (base, base + amounts)
        ticks = (self.y if self.y.flipped else self.x).ticks
        if ticks and isinstance(name, str):
            name = [", ".join(filter(None, (ticks.get(place), name))) for place in places]
        (left, right), (bottom, top) = (along, across) if self.y.flipped else (across, along)
        self.blocks(left, right, bottom, top, colours, name, amounts)

    def stacked_bars(
        self, places: ArrayLike, amounts: np.ndarray, legend: Sequence[Swatch], width: float = 0.85
    ) -> None:
        """`amounts` is places x layers."""
        bases = amounts.cumsum(axis=1) - amounts
        for layer, base, (colour, name) in zip(amounts.T, bases.T, legend, strict=True):
            on = layer > 0
            self.bars(np.asarray(places)[on], layer[on], colour, name, base=base[on], width=width)

    def boxes(self, quantiles: np.ndarray, colours: Texts, names: Sequence[str]) -> None:
        """A box for each row of five quantiles, at 0 and the whole numbers after it."""
        at, (lowest, low, median, high, highest) = np.arange(len(quantiles)), quantiles.T
        self.segments(at, at, lowest, highest)
        medians = [f"{name}, median" for name in names]
        self.blocks(at - 0.33, at + 0.33, low, high, colours, medians, median)
        self.segments(at - 0.33, at + 0.33, median, median, width=1.6)

    def cells(
        self, x: ArrayLike, y: ArrayLike, colours: Texts, name: Texts, values: ArrayLike | None
    ) -> None:
        """A heatmap: a unit square around each point."""
        x, y = _arrays(x, y)
        self.blocks(x - 0.5, x + 0.5, y - 0.5, y + 0.5, colours, name, values, seam=0.5)

    def drawn(self, along: Literal["x", "y", "right"]) -> np.ndarray:
        """Every coordinate on one axis."""
        parts = [
            (mark.x if along == "x" else mark.y).ravel()
            for mark in self.marks
            if along == "x" or bool(mark.options.get("yAxisIndex")) == (along == "right")
        ]
        return np.concatenate([[], *parts])

    def settled(self) -> "Panel":
        """With all its limits known."""
        right = self.right and self.right.around(self.drawn("right"))
        x, y = self.x.around(self.drawn("x")), self.y.around(self.drawn("y"))
        return replace(self, x=x, y=y, right=right)

    def margins_px(self) -> dict[str, int]:
        if not (self.x.shown or self.y.shown):
            return _BARE_MARGINS_PX
        overhang = 40 if self.x.cuts else 24 if self.x.kind == "date" else 10  # Of an end label.
        right = self.right.room_px(True) if self.right else overhang
        left, bottom = max(self.y.room_px(True), overhang), self.x.room_px(False)
        return {"left": left, "right": right, "top": 8, "bottom": bottom}

    def options(self, margins_px: Mapping[str, int], width_px: float) -> Options:
        """For a panel that is settled, and about so wide within its axes."""
        height_px = self.aspect * width_px if self.aspect else self.height_px
        y_axes = [self.y, self.right] if self.right else [self.y]
        # Rows of names stay whole, as does the height of a series in time.
        both = self.aspect is not None or all(m.options["type"] == "scatter" for m in self.marks)
        return {
            "grid": margins_px,
            "xAxis": [self.x.options(False, width_px)],
            "yAxis": [axis.options(True, height_px) for axis in y_axes],
            "series": [
                mark.series(self.x, y_axes[mark.options.get("yAxisIndex", 0)])
                for mark in self.marks
            ],
            "dataZoom": [{"xAxisIndex": 0}, *[{"yAxisIndex": 0}] * (both and not self.y.ticks)],
        }


@dataclass
class Dial(Panel):
    """A panel whose x is a radius, and whose y is a bearing in degrees from north, which is up."""

    def __post_init__(self) -> None:
        self.aspect = 1
        # The radius is labelled where the circle starts, which is between two letters.
        self.y = Axis("", -45, 315, ticks=dict(zip((0, 90, 180, 270), "NESW", strict=True)))

    def petals(
        self, bearings: np.ndarray, reaches: np.ndarray, colour: str, name: Texts = ""
    ) -> None:
        """At even bearings, all the way round."""
        half = 0.45 * 360 / len(bearings)
        box = (0, reaches, bearings - half, bearings + half)
        self.stamps(_PETAL, box, colour, name, reaches)

    def margins_px(self) -> dict[str, int]:
        return _BARE_MARGINS_PX

    def options(self, margins_px: Mapping[str, int], width_px: float) -> Options:
        over: Options = {"z": 4, "splitLine": {"show": True, "lineStyle": {"color": "#7b879470"}}}
        radius, angle = self.x.options(True, 0.55 * width_px) | over, self.y.options(True, 0) | over
        halo = {"fontSize": FONT_PX - 2, "backgroundColor": "#ffffffa0", "showMinLabel": False}
        radius["axisLabel"] |= {**halo, "margin": 0, "align": "center", "verticalAlign": "middle"}
        radius |= {"axisLine": {"show": False}, "axisTick": {"show": False}}
        angle["axisTick"]["show"], angle["axisLabel"]["margin"] = False, 3
        series = [mark.series(self.x, self.y) | {"clip": False} for mark in self.marks]
        return {
            "polar": {"radius": "76%"},
            "radiusAxis": [radius],
            "angleAxis": [angle | {"startAngle": 135}],
            "series": [one | {"coordinateSystem": "polar"} for one in series],
            "dataZoom": [],
        }


def geographic(longitudes: ArrayLike, latitudes: ArrayLike, aspect: float = 0.5) -> Panel:
    """A panel that holds these places, on which a kilometre is as long one way as the other."""
    x = Axis("longitude").around(np.asarray(longitudes) + np.array([[-1e-4], [1e-4]]))
    y = Axis("latitude").around(np.asarray(latitudes) + np.array([[-1e-4], [1e-4]]))
    tall = aspect * max(np.cos(np.radians(np.mean(y.limits))), 0.05)
    reach = max(np.ptp(x.limits), np.ptp(y.limits) / tall) / 2
    x, y = (
        replace(axis, low=np.mean(axis.limits) - half, high=np.mean(axis.limits) + half)
        for axis, half in ((x, reach), (y, reach * tall))
    )
    return Panel("", x, y, aspect=aspect)


def share(panels: Sequence[Panel], along: Literal["x", "y"], labelled: int | None = None) -> None:
    """Give an axis the same limits on all the panels, and if asked label it on only one."""
    values = np.concatenate([panel.drawn(along) for panel in panels])
    for panel in panels:
        axis = getattr(panel, along).around(values)
        setattr(panel, along, replace(axis, labelled=labelled is None or panel is panels[labelled]))


def _arrays(*columns: ArrayLike) -> list[np.ndarray]:
    return [np.array(column, float).ravel() for column in np.broadcast_arrays(*columns)]


def _of(texts: Any, kept: np.ndarray) -> Any:
    return texts if texts is None or isinstance(texts, str) else np.asarray(texts, object)[kept]


def _shapes(width: float, opacity: float, dash: Dash, seam: float = 0) -> Options:
    style = {"lineWidth": width or seam, "opacity": opacity, "lineDash": dash, "lineJoin": "round"}
    return {"type": "custom", "filled": not width, "pen": style}

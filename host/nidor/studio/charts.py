"""ECharts in the studio's look. All their text is drawn on a canvas, so none is read as HTML."""

from collections.abc import Iterable
from typing import Any

from nicegui import ui

from nidor.studio.kit import PALETTE

Options = dict[str, Any]
INK, SOFT, LINE = "#1f2933", "#52606d", "#e4e8ec"


def axis(name: str = "", kind: str = "value", *, upright: bool = False, **more: Any) -> Options:
    """`upright` is for a y axis, whose name stands above it."""
    place = {"nameLocation": "middle", "nameGap": 26}
    return {
        "type": kind,
        "name": name,
        "scale": True,
        "nameTextStyle": {"color": SOFT, "align": "left" if upright else "center"},
        "axisLabel": {"color": SOFT, "hideOverlap": True},
        "axisLine": {"onZero": False, "lineStyle": {"color": "#9aa5b1"}},
        "splitLine": {"lineStyle": {"color": LINE}},
        **({} if upright else place),
        **more,
    }


def line(name: str, points: Iterable[Any], colour: str | None = None, **more: Any) -> Options:
    series = {"type": "line", "name": name, "data": list(points), "showSymbol": False}
    return series | {"lineStyle": {"width": 1.5}} | ({"color": colour} if colour else {}) | more


def legend(**more: Any) -> Options:
    return {"type": "scroll", "top": 0, "right": 0, "icon": "circle", "itemWidth": 10} | more


def chart(description: str, options: Options, height_px: int = 280) -> ui.echart:
    """`description` is for those who cannot see it. Put no user's text in a key that starts ':'."""
    usual = {
        "animation": False,
        "color": PALETTE,
        "textStyle": {"fontFamily": "Roboto, sans-serif", "color": INK},
        "grid": {"left": 52, "right": 18, "top": 34, "bottom": 42},
    }
    if "tooltip" in options:
        options["tooltip"] |= {"renderMode": "richText", "confine": True}
    drawn = ui.echart(usual | options).classes("chart").style(f"height: {height_px}px")
    drawn.props.update({"role": "img", "aria-label": description})
    return drawn

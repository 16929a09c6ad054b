"""Panels in rows, with their axes in line."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nidor.pages.axes import Options
from nidor.pages.panel import Panel

PAGE_PX = 960


class Placed(NamedTuple):
    """A panel, or the room for one."""

    panel: Panel | None
    weight: float
    margins_px: dict[str, int]
    options: Options


def across_for(count: int, most: int) -> int:
    """As few panels to a row as gives the fewest rows."""
    return math.ceil(count / math.ceil(count / most))


def in_rows(panels: Sequence[Panel | None], across: int, width_px: float) -> Iterator[list[Placed]]:
    """Panels in one column get the same sides, and those in one row the same top and bottom."""
    across = min(across, len(panels))
    settled = [panel and panel.settled() for panel in panels] + [None] * (-len(panels) % across)
    margins = [panel.margins_px() if panel else {} for panel in settled]
    weights = [panel.weight if panel else 1 for panel in settled[:across]]

    def widest(sides: Sequence[str], among: Sequence[dict[str, int]]) -> dict[str, int]:
        return {side: max(own.get(side, 0) for own in among) for side in sides}

    columns = [widest(("left", "right"), margins[column::across]) for column in range(across)]
    unit_px = (width_px - sum(sum(sides.values()) for sides in columns)) / sum(weights)
    for first in range(0, len(settled), across):
        ends = widest(("top", "bottom"), margins[first : first + across])
        yield [
            Placed(panel, weight, box, panel.options(box, weight * unit_px) if panel else {})
            for panel, weight, sides in zip(settled[first:], weights, columns, strict=False)
            for box in [sides | ends]
        ]

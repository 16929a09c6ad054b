"""The colours of a page: one for each thing, and ramps for amounts."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
PALETTE = (
    *("#56b4e9", "#009e73", "#e69f00", "#d55e00", "#cc79a7", "#0072b2", "#f0e442"),
    *("#6a3d9a", "#8c564b", "#b2df8a", "#882255", "#117777"),
)
INK = "#1f2933"
FAINT = "#d9dee3"
NO_DATA = "#eceff2"

Ramp = tuple[str, ...]  # Evenly spaced, from the least amount to the most.
BLUES = ("#f6faff", "#c4daee", "#6aadd5", "#2270b4", "#0a306a")
ORANGES = ("#fff4ea", "#fdd0a3", "#fc8c3c", "#d84a04", "#7e2806")
PURPLES = ("#fbfafd", "#d9d9ea", "#9d99c7", "#6950a2", "#40047c")
SEA = ("#ffffda", "#c6e8b4", "#42b5c3", "#235ea7", "#0a1e58")
HEAT = ("#ffffcd", "#fed878", "#fc8c3c", "#e21c1e", "#800428")
DUSK = ("#04040a", "#52147b", "#b6387a", "#fb8862", "#fcf6b8")
COLD_TO_HOT = ("#083262", "#68abd0", "#f7f7f7", "#e58268", "#680422")
_STEPS = 64  # The browser draws each shade as one path.


class Swatch(NamedTuple):
    """A patch of colour before its text, in a table or a legend."""

    colour: str
    text: str


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def swatches(names: Iterable[str]) -> list[Swatch]:
    """Each name with the next colour of the palette."""
    return [Swatch(colour(index), name) for index, name in enumerate(names)]


def shades_of(ramp: Ramp, values: ArrayLike, low: float = 0, high: float = 1) -> np.ndarray:
    """The ramp's colour for each value, or "none" for NaN."""
    stops = np.array([list(bytes.fromhex(stop[1:])) for stop in ramp])
    places = np.linspace(0, len(ramp) - 1, _STEPS + 1)
    steps = np.transpose([np.interp(places, range(len(ramp)), part) for part in stops.T])
    table = np.array([*(f"#{bytes(step).hex()}" for step in steps.round().astype("u1")), "none"])
    shares = np.clip((np.asarray(values, float) - low) / ((high - low) or 1), 0, 1)
    return table[np.nan_to_num(np.rint(_STEPS * shares), nan=-1).astype(int)]


def paled(shade: str, strength: float) -> str:
    """Mixed with white."""
    return str(shades_of(("#ffffff", shade), strength))

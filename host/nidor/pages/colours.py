"""The colours of every page, and ramps of colour for amounts."""

from collections.abc import Sequence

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
HATCHED = "url(#hatched)"  # page.html has the pattern.

# After Cynthia Brewer's schemes. Each darkens steadily, or to both sides, so it reads in grey.
Ramp = Sequence[str]
BLUES = ("#f6faff", "#c4daee", "#6aacd5", "#2070b4", "#0a306a")
ORANGES = ("#fff4ea", "#fdcfa0", "#fb8c3c", "#d84a05", "#802806")
PURPLES = ("#fbfafd", "#d9d9ea", "#9d99c7", "#6a50a2", "#40047c")
YELLOW_TO_BLUE = ("#ffffd8", "#c6e8b4", "#42b5c3", "#2460a8", "#0a1e58")
YELLOW_TO_RED = ("#ffffca", "#fed874", "#fc8c3c", "#e21c1e", "#800428")
BLUE_TO_RED = ("#083260", "#6aaad0", "#f7f7f7", "#e48268", "#680420")
_RAMP_STEPS = 100


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def to_bytes(colours: Sequence[str]) -> np.ndarray:
    """Colours x RGBA."""
    return np.array([list(bytes.fromhex(f"{shade[1:]}ff")) for shade in colours], np.uint8)


def ramp_bytes(ramp: Ramp, shares: ArrayLike) -> np.ndarray:
    """RGBA for each share of the way along the ramp. NaN is clear."""
    shares, stops = np.asarray(shares, float), np.linspace(0, 1, len(ramp))
    fine = np.linspace(0, 1, _RAMP_STEPS + 1)
    table = np.array([np.interp(fine, stops, channel) for channel in to_bytes(ramp).T]).T
    table = np.vstack([table.round(), [255, 255, 255, 0]]).astype(np.uint8)
    steps = np.where(np.isnan(shares), -1, np.rint(_RAMP_STEPS * shares.clip(0, 1)))
    return table[steps.astype(int)]


def ramp_colours(ramp: Ramp, shares: ArrayLike) -> list[str]:
    return [f"#{code:08x}" for code in ramp_bytes(ramp, shares).view(">u4").ravel().tolist()]


def paler(shade: str, strength: float) -> str:
    return ramp_colours(("#ffffff", shade), [strength])[0]

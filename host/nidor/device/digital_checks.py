"""What nidor doctor says of a channel of a digital sensor, which has no circuit to blame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidor.device.bench import LEVELS_A_PERCENT, at_rail
from nidor.signal.levels import TOP_LEVEL, from_levels

_NOISY_PCT = 5.0
_MOVED_PCT = 1.0
_SIGNIFICANT = 5  # Times the scatter. One step of a coarse converter makes 4.
_ROUNDS_TO_BE_STUCK = 3
_MOST_PARTS = 100  # Of the 112 addresses that a scan tries.

ADVICE = {
    "no reply": "Check its 3.3 V and ground, that SDA and SCL are not swapped, and its kind and "
    "address in the board file.",
    "too cold": "Make that step of the profile longer, or less hot.",
    "open": "Give it a minute to warm. If it stays there, that element is dead.",
    "saturated": "Give it clean air and time to warm.",
    "intermittent": "Look for a loose jumper, and shorten the bus wires.",
    "stuck": "Switch it off and on. If it is a heater step that reads 100 megohms, make it hotter.",
    "noisy": "Shield it from draughts, and check its 3.3 V.",
}


class Chip(NamedTuple):
    """What its driver says of it."""

    address: int
    round_ms: int
    trouble: str


def bus_text(answering: Sequence[int]) -> str:
    if len(answering) > _MOST_PARTS:
        return "every I2C address seems to answer, as when SDA is shorted to ground"
    addresses = ", ".join(f"{address:#04x}" for address in answering)
    return f"I2C has parts at {addresses}" if answering else "nothing answers on I2C"


def diagnose_digital(
    time_s: NDArray[np.float64],
    levels: NDArray[np.uint16],
    chip: Chip,
    in_volts: bool,
    is_silent: bool,
    answering: Sequence[int],
) -> tuple[str, str]:
    """The state and the evidence. Each reading is held for a round, so ticks are not samples."""
    railed = at_rail(levels)
    if is_silent and chip.trouble:
        return "too cold" if "heater" in chip.trouble else "no reply", chip.trouble
    if is_silent and len(answering) > _MOST_PARTS:
        return "no reply", bus_text(answering)
    if is_silent and chip.address in answering:
        return "no reply", f"a part is at {chip.address:#04x}, but it gives no reading"
    if is_silent:
        return "no reply", f"nothing is at {chip.address:#04x}; {bus_text(answering)}"
    if railed.mean() > 0.5:
        is_high = np.median(levels[railed]) == TOP_LEVEL
        return ("saturated", "at the top of its range") if is_high else ("open", "it reads 0")
    if railed.any():
        return "intermittent", f"{railed.mean():.0%} of readings are out of range or missing"

    percent = levels / LEVELS_A_PERCENT
    line = np.polynomial.Polynomial.fit(time_s, percent, 1)
    noise_pct, moved_pct = np.std(percent - line(time_s)), line(time_s[-1]) - line(time_s[0])
    rest = from_levels(np.median(levels), "volts" if in_volts else "ohms")
    detail = f"{rest:.3f} V" if in_volts else f"{rest / 1000:,.{1 if rest > 1e4 else 3}f} kohm"
    rounds = 1000 * np.ptp(time_s) / chip.round_ms
    # Ten bits of a voltage can well stand still in clean air.
    if not np.ptp(levels) and rounds >= _ROUNDS_TO_BE_STUCK and not in_volts:
        return "stuck", f"every reading is {detail}"
    detail += f", noise {noise_pct:.1f}%"
    if abs(moved_pct) > max(_MOVED_PCT, _SIGNIFICANT * noise_pct):
        return "warming", f"{detail}, moving {60 * moved_pct / np.ptp(time_s):+.1f}% a minute"
    return "noisy" if noise_pct > _NOISY_PCT else "ok", detail

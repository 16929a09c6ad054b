"""A verdict, which is an array("H") so that it can be logged and sent as it is, and its meaning."""

from nidor_fw.responses import TOP
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from nidor_fw.tables import Tables

LABEL = const(0)  # A class, UNKNOWN or FAULT.
BEST = const(1)  # The class with most votes, whatever the label.
CONFIDENCE = const(2)  # The probability that it is right, per mille.
BMU = const(3)  # The map's best-matching cell, or NO_CELL.
NOVELTY = const(4)  # Distance from what was trained, in percent of the limit for unknown.
EARLY_LABEL = const(5)
EARLY_BINS = const(6)  # Bins filled when the first answer came; 0 until it has.
DRIFT = const(7)  # Drift from the training data, in percent of what calls for recalibration.
MIXTURE = const(8)  # For an unknown smell, the blend of two classes that explains it, or NO_BLEND.
FIELDS = const(9)

UNKNOWN = const(254)
FAULT = const(255)
NO_CELL = const(0xFFFF)
NO_BLEND = const(0xFFFF)
NO_ESTIMATE = const(0xFFFF)  # In place of an amount's 15-bit code.
# Or one of these, plus a quarter of the code that the amount lies beyond.
AT_MOST = const(0x8000)
AT_LEAST = const(0xA000)

# A sensor's state in Nose.faults.
SOUND = const(0)
OPEN = const(1)
SHORTED = const(2)
STUCK = const(3)
UNRESPONSIVE = const(4)
NOISY = const(5)
# Only a running unit finds these, in raw readings or over many cycles.
INTERMITTENT = const(6)
NO_REPLY = const(7)
_FAULT_NAMES = "sound,open,shorted,stuck,unresponsive,noisy,intermittent,no reply"
SATURATED = const(14)
DRIFTING = const(15)


def fault_name(code: int) -> str:
    if code <= NO_REPLY:
        return _FAULT_NAMES.split(",")[code]
    return {SATURATED: "saturated", DRIFTING: "drifting"}.get(code, "faulty")


# From nothing, codes are spaced by the ratio of an amount plus this part of the highest.
RATIO_SPAN = const(1000)


def label_name(labels: "Sequence[str]", code: int) -> "str | None":
    """None on a unit with no model, which has no opinion of any smell."""
    if code < len(labels):
        return labels[code]
    return "fault" if code == FAULT else "unknown" if labels else None


def amount(code: int, scale: "tuple[float, float, bool]") -> "float | None":
    """`scale` is the lowest and highest amount, and whether codes are spaced by ratio."""
    if code > TOP:
        return None
    low, high, by_ratio = scale
    if by_ratio and not low:
        return high * (RATIO_SPAN ** (code / TOP) - 1) / (RATIO_SPAN - 1)
    return low * (high / low) ** (code / TOP) if by_ratio else low + (high - low) * code / TOP


def bound_of(code: int, scale: "tuple[float, float, bool]") -> "dict[str, Any] | None":
    """What is known of an amount outside the trained range."""
    if code <= TOP or code == NO_ESTIMATE:
        return None
    return {"at_most" if code < AT_LEAST else "at_least": amount(code << 2 & TOP, scale)}


def decode(verdict: "Any", name: "Callable[[Any], Any]") -> "dict[str, Any]":
    """The fields that need no model, only a `name` for each label's code.

    Each field of `verdict` may be one number, or a NumPy column of a whole log.
    """
    return {
        "label": name(verdict[LABEL]),
        "best": name(verdict[BEST]),
        "confidence": verdict[CONFIDENCE] / 1000,
        "early_label": name(verdict[EARLY_LABEL]),
        "novelty": verdict[NOVELTY] / 100,
        "drift": verdict[DRIFT] / 100,
    }


def explain(
    model: "Tables", verdict: "Sequence[int]", faults: "Sequence[int]", estimates: "Sequence[int]"
) -> "dict[str, Any]":
    """What a nose holds after a cycle, under the keys of `nidor predict`. It allocates."""
    facts = decode(verdict, lambda code: label_name(model.CLASSES, code))
    cell = verdict[BMU]
    som = None if cell == NO_CELL else model.MAP
    facts["bmu"] = cell if som else None
    facts["air_type"] = som.air_types[som.cell_types[cell]] if som and som.air_types else None
    facts["early_seconds"] = model.BIN_ENDS[verdict[EARLY_BINS] - 1] * model.PERIOD_US / 1e6
    facts["amounts"] = dict(zip(model.TARGETS, map(amount, estimates, model.TARGET_SCALES)))
    bounds = zip(model.TARGETS, map(bound_of, estimates, model.TARGET_SCALES))
    facts["bounds"] = {name: bound for name, bound in bounds if bound}
    names = facts["faults"] = []
    kinds = facts["fault_kinds"] = {}
    for sensor, fault in zip(model.SENSORS, faults):
        if fault:
            names.append(sensor)
            kinds[sensor] = fault_name(fault)
    shares = facts["mixture"] = {}
    first, second, first_pct = blend_of(model, verdict)
    if first != second:
        shares[model.CLASSES[first]] = first_pct / 100
        shares[model.CLASSES[second]] = (100 - first_pct) / 100
    return facts


def blend_of(model: "Tables", verdict: "Sequence[int]") -> bytes:
    """Two classes, and the percent of the first; all 0 if the smell is no blend."""
    at = 3 * verdict[MIXTURE]
    mixtures = None if verdict[MIXTURE] == NO_BLEND else model.MIXTURES
    return mixtures.blends[at : at + 3] if mixtures else bytes(3)

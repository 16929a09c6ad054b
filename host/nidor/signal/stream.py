"""Unbroken air through the firmware's own loop, which finds the smells and judges them."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidor.signal.readings import median_of_five
from nidor.signal.verdicts import Outcome, Verdict, load_nose
from nidor_codegen.emit.tables import tables_of
from nidor_codegen.model import Model
from nidor_fw.cycle import ONSET, VERDICT
from nidor_fw.despike import LEAD_TICKS
from nidor_fw.loop import Loop
from nidor_fw.verdict import explain

Levels = NDArray[np.uint16]  # Ticks x the model's sensors, as the converters give them.


class Block(NamedTuple):
    levels: Levels
    climate: tuple[int, int] | None = None  # As `climate_reading` gives it.


class Finding(NamedTuple):
    """The ticks that a verdict is about, counted from the first that was given."""

    first_tick: int
    last_tick: int
    outcome: Outcome


@dataclass(frozen=True)
class StreamVerdict(Verdict):
    start_s: float
    end_s: float


def findings(model: Model, blocks: Iterable[Block], calibration: bytes = b"") -> Iterator[Finding]:
    """What a unit with no valve concludes, from its boot on."""
    nose = load_nose(model, calibration)
    loop = Loop(nose.model, False, nose)
    held = np.empty((0, len(model.sensors)), np.uint16)
    tick, first_tick = LEAD_TICKS, 0
    for raw, climate in blocks:
        nose.set_climate(*climate or (None, None))
        held = np.concatenate([held[-LEAD_TICKS:], raw])
        if len(held) <= LEAD_TICKS:
            continue
        words, width = array("H", median_of_five(held).tobytes()), len(model.sensors)
        for at in range(0, len(words), width):
            news = loop.feed(words[at : at + width])
            if news == ONSET and loop.ambient:
                first_tick = tick + 1 - loop.ambient.lead_ticks
            elif news == VERDICT:
                if model.trace.steady:
                    first_tick = tick + 1 - model.trace.bin_ends[-1]
                features = nose.features[: nose.model.FEATURES]
                trace, faults = loop.cycle.trace.values, loop.watch.faults
                state = (trace, features, nose.verdict, faults, nose.estimates)
                yield Finding(first_tick, tick, Outcome(*map(tuple, state)))
            tick += 1


def describe(model: Model, found: Iterable[Finding], zero_s: float = 0) -> list[StreamVerdict]:
    """`zero_s` is the time of the first tick."""
    tables, period_s, verdicts = tables_of(model), model.trace.period_us / 1e6, []
    for first_tick, last_tick, outcome in found:
        start_s = round(zero_s + first_tick * period_s, 3)
        verdicts.append(
            StreamVerdict(
                recording=f"{start_s:.0f} s",
                features=list(outcome.features),
                start_s=start_s,
                end_s=round(zero_s + (last_tick + 1) * period_s, 3),
                **explain(tables, outcome.verdict, outcome.faults, outcome.estimates),
            )
        )
    return verdicts


def stream_verdicts(
    model: Model, levels: Iterable[Levels], calibration: bytes = b""
) -> list[StreamVerdict]:
    """For blocks of levels at the model's rate, which begin with 90 s of air to warm up in."""
    return describe(model, findings(model, map(Block, levels), calibration))

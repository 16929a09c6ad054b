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
from nidor_fw.verdict import CONFIDENCE, LABEL, explain

Levels = NDArray[np.uint16]  # Ticks x the model's sensors, as the converters give them.


class Block(NamedTuple):
    levels: Levels
    climate: tuple[int, int] | None = None  # As `climate_reading` gives it.


class News(NamedTuple):
    tick: int  # Counted from the first that the loop's spike filter was given.
    event: int  # Of nidor_fw.cycle.
    lead_ticks: int  # At an onset, how long ago the smell began.
    outcome: Outcome


class Finding(NamedTuple):
    """A verdict, and the ticks that it is about."""

    first_tick: int
    last_tick: int
    outcome: Outcome


@dataclass(frozen=True)
class StreamVerdict(Verdict):
    start_s: float
    end_s: float


def feed(loop: Loop, blocks: Iterable[Block]) -> Iterator[tuple[int, int, int]]:
    """The tick, event and lead of each onset and verdict, while the loop holds its outcome."""
    width = len(loop.model.SENSORS)
    held, tick = np.empty((0, width), np.uint16), LEAD_TICKS
    for raw, climate in blocks:
        loop.cycle.nose.set_climate(*climate or (None, None))
        held = np.concatenate([held[-LEAD_TICKS:], raw])
        if len(held) <= LEAD_TICKS:
            continue
        words = array("H", median_of_five(held).tobytes())
        for at in range(0, len(words), width):
            if (event := loop.feed(words[at : at + width])) in (ONSET, VERDICT):
                yield tick, event, loop.ambient.lead_ticks if event == ONSET and loop.ambient else 0
            tick += 1


def follow(model: Model, blocks: Iterable[Block], calibration: bytes = b"") -> Iterator[News]:
    """The onsets and verdicts of a unit with no valve, from its boot on."""
    nose = load_nose(model, calibration)
    loop = Loop(nose.model, False, nose)
    for head in feed(loop, blocks):
        features = nose.features[: nose.model.FEATURES]
        held = (loop.cycle.trace.values, features, nose.verdict, loop.watch.faults, nose.estimates)
        yield News(*head, Outcome(*map(tuple, held)))


def findings(model: Model, news: Iterable[News]) -> Iterator[Finding]:
    first_tick = 0
    for tick, event, lead_ticks, outcome in news:
        if event == ONSET:
            first_tick = tick + 1 - lead_ticks
        elif event == VERDICT:
            window = tick + 1 - model.trace.bin_ends[-1]
            yield Finding(window if model.trace.steady else first_tick, tick, outcome)


def joined(found: Iterable[Finding]) -> Iterator[Finding]:
    """A steady model's windows that agree, as one finding with the surest of their verdicts."""
    held = None
    for finding in found:
        new = finding.outcome
        if held and (new.verdict[LABEL], new.faults) == (
            held.outcome.verdict[LABEL],
            held.outcome.faults,
        ):
            surest = max(held.outcome, new, key=lambda outcome: outcome.verdict[CONFIDENCE])
            held = Finding(held.first_tick, finding.last_tick, surest)
        else:
            yield from [held] if held else []
            held = finding
    yield from [held] if held else []


def describe(model: Model, found: Iterable[Finding], zero_s: float = 0) -> list[StreamVerdict]:
    """`zero_s` is the time of the first tick."""
    tables, period_s, verdicts = tables_of(model), model.trace.period_us / 1e6, []
    for first_tick, last_tick, outcome in joined(found) if model.trace.steady else found:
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
    return describe(model, findings(model, follow(model, map(Block, levels), calibration)))

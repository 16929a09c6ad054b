"""A logger's file as a unit would have breathed it: on the model's ticks, and already warm."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from nidor import progress
from nidor.core.errors import NidorError, Option
from nidor.core.wording import counted, some
from nidor.data.importer.air_log import AirLog
from nidor.data.importer.row_times import usual_step
from nidor.data.importer.runs import Run
from nidor.signal.levels import TOP_LEVEL, to_levels
from nidor.signal.readings import MIN_COVERAGE, median_of_five, resample, sensor_columns
from nidor.signal.responses import climate_reading
from nidor.signal.stream import Block, Levels, News, StreamVerdict, describe, findings
from nidor.signal.timing import LONGEST_BASELINE_S
from nidor.signal.verdicts import withheld
from nidor_codegen.model import Model
from nidor_codegen.model.timing import TraceSpec
from nidor_fw.despike import LEAD_TICKS
from nidor_fw.watch import WARM_UP_WINDOW_S

Follow = Callable[[Iterable[Block]], Iterable[News]]  # One boot of a unit, wherever it runs.

MAX_TICKS = 500_000_000  # 115 days at 50 Hz.
_BLOCK_S = 30  # Each has a climate of its own.
_WARM_UP_WINDOWS = 4


@dataclass(frozen=True)
class Ticks:
    """A run of a log as levels. Before and after it, its first and last air go on."""

    run: Run
    levels: Callable[[np.ndarray], Levels]  # Of rows.
    spec: TraceSpec

    @property
    def period_s(self) -> float:
        return self.spec.period_us / 1e6

    @property
    def count(self) -> int:
        return 1 + int((self.run.time_s[-1] - self.run.time_s[0]) / self.period_s + 1e-6)

    @property
    def first_air(self) -> int:
        """How many ticks at the start are taken to be clean air."""
        ticks = self.spec.baseline_ticks or self.spec.bin_ends[0]
        return max(1, min(ticks, round(LONGEST_BASELINE_S / self.period_s), self.count))

    @property
    def lead(self) -> int:
        return LEAD_TICKS + _WARM_UP_WINDOWS * self._window

    @property
    def zero_s(self) -> float:
        return float(self.run.time_s[0]) - self.lead * self.period_s

    @property
    def _window(self) -> int:
        return max(1, WARM_UP_WINDOW_S * 1_000_000 // self.spec.period_us)

    def blocks(self) -> Iterator[tuple[Levels, np.ndarray]]:
        """Levels, and the rows that they come from."""
        first, rows = self._between(0, self.first_air)
        # Windows that are all alike pass the firmware's own warm-up at once.
        window = _continued(_levelled(first), self._window)
        yield window[np.arange(-LEAD_TICKS, self.lead - LEAD_TICKS) % len(window)], rows
        size, count = max(100, round(_BLOCK_S / self.period_s)), self.count
        for start in range(0, count, size):
            yield self._between(start, min(start + size, count))
        if not self.spec.steady:  # So that a smell at the very end is reported.
            last, rows = self._between(max(0, count - 1 - LEAD_TICKS), count)
            yield _continued(last, self.spec.bin_ends[-1] + LEAD_TICKS), rows

    def _between(self, start: int, stop: int) -> tuple[Levels, np.ndarray]:
        time_s = self.run.time_s
        ticks_s = time_s[0] + np.arange(start, stop) * self.period_s
        first, last = np.searchsorted(time_s, ticks_s[[0, -1]])
        near = slice(max(0, first - LEAD_TICKS), last + LEAD_TICKS)
        rows, time_s = self.run.rows[near], time_s[near]
        levels = self.levels(rows)
        if np.median(np.diff(time_s)) > 1.499 * self.period_s:
            # Stretched over several ticks, a spike would pass the unit's filter.
            levels = median_of_five(np.pad(levels, ((2, 2), (0, 0)), mode="edge"))
        return resample(time_s, levels, ticks_s, self.period_s), rows


def _levelled(levels: Levels) -> Levels:
    """Without their trend, which would come and go like a smell if they were repeated."""
    ticks = np.arange(len(levels))
    slopes = np.polyfit(ticks, levels, 1)[0] if len(levels) > 2 else 0
    return np.rint(levels - np.outer(ticks, slopes)).clip(0, TOP_LEVEL).astype(np.uint16)


def _continued(levels: Levels, ticks: int) -> Levels:
    return np.pad(levels, ((0, ticks), (0, 0)), mode="symmetric")[-ticks:]


def judge_log(model: Model, log: AirLog, follow: Follow) -> tuple[list[StreamVerdict], list[str]]:
    """The verdicts, and what to tell of them."""
    spec, columns = model.trace, sensor_columns(log.kind, model.sensors, model.trace)
    warnings = list(_check_pace(model, log))
    verdicts, cut_off = [], []

    def levels(rows: np.ndarray) -> Levels:
        return to_levels(log.readings(rows)[:, columns], log.kind.unit, spec.pedestal)

    def blocks(ticks: Ticks, advance: progress.Advance) -> Iterator[Block]:
        for block, rows in ticks.blocks():
            yield Block(block, climate_reading(*log.climate(rows)))
            advance(len(block))

    runs = [Ticks(run, levels, spec) for run in log.runs]
    with progress.task("Following the log", sum(run.lead + run.count for run in runs)) as advance:
        for ticks in runs:
            start_s, end_s = ticks.run.time_s[[0, -1]]
            found = findings(model, follow(blocks(ticks, advance)))
            within = (
                finding._replace(first_tick=max(finding.first_tick, ticks.lead))
                for finding in found
                if (finding.first_tick if spec.steady else finding.last_tick) >= ticks.lead
            )
            for verdict in describe(model, within, ticks.zero_s):
                if verdict.start_s >= end_s:
                    continue
                early = verdict.start_s < start_s + ticks.first_air * ticks.period_s / 2
                share = (end_s - verdict.start_s) / (verdict.end_s - verdict.start_s)
                if not spec.steady and (early or share < MIN_COVERAGE):
                    cut_off.append(f"{verdict.start_s:,.0f} s")
                    verdict = withheld(verdict)
                verdicts.append(verdict)
    if cut_off:
        warnings.append(
            f"The log lacks the clean air before {counted(len(cut_off), 'smell')}, or the whole "
            f"{spec.exposure_s:g} s after the onset, so the verdict is unknown: {some(cut_off)}. "
            "Sensors that are still warming up look the same."
        )
    unknown = sum(verdict.label == "unknown" for verdict in verdicts) > len(cut_off)
    if unknown and (trouble := model.trouble_with_no_valve()):
        warnings.append(f"A stream has no valve, and {trouble}")
    return verdicts, warnings


def _check_pace(model: Model, log: AirLog) -> Iterator[str]:
    spec = model.trace
    step_s = usual_step(max((run.time_s for run in log.runs), key=len))
    apart = f"The log's readings are {step_s:.3g} s apart"
    if step_s > spec.exposure_s or log.seconds * spec.rate_hz > MAX_TICKS:
        raise NidorError(
            f"{apart} over {log.seconds / 3600:,.1f} h. The model needs several in "
            f"{spec.exposure_s:g} s, and can follow {MAX_TICKS / spec.rate_hz / 3600:,.0f} h.",
            "Check the time's unit with {}, or split the log.",
            Option("time_unit"),
        )
    spare_s = model.onset.spare_ms / 1000 if model.onset else 0  # It spans a row of its own data.
    if step_s > max(1.499 * spec.seconds(1), spare_s):
        yield f"{apart}, too far for a model whose first bin lasts {spec.seconds(1):g} s."
    if all(np.ptp(run.time_s) < spec.exposure_s * MIN_COVERAGE for run in log.runs):
        yield f"No run of the log lasts the {spec.exposure_s:g} s that a verdict needs."

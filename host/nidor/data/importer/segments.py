"""Cutting a table into recordings, by whatever marks it has."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from nidor import progress
from nidor.core.errors import NidorError, Option
from nidor.core.wording import counted, some
from nidor.data.importer import marks
from nidor.data.importer.marks import BASELINE, EXPOSURE, IDLE, OTHER, Banner, Coded, coded
from nidor.data.importer.metadata import Metadata
from nidor.data.importer.onset import find_pulses, is_settled
from nidor.data.importer.options import Detector, ImportOptions
from nidor.data.importer.row_times import RowTimes, usual_step
from nidor.data.importer.runs import runs_of
from nidor.data.importer.sensors import Sensors
from nidor.data.table import Table

_PAUSE_STEPS = 20  # A logger that stops for this many readings was stopped on purpose.


@dataclass(frozen=True)
class Segment:
    """The rows of one recording, in the order of time."""

    rows: np.ndarray
    name: str | None = None
    banner: Banner | None = None
    exposure: tuple[int, int] | None = None  # Positions in `rows`, if marks give them.


class Segmenter:
    """Once it has cut, `cut_by` and `phases_by` say how, and `columns` with what."""

    def __init__(
        self,
        table: Table,
        times: RowTimes,
        metadata: Metadata,
        sensors: Sensors,
        options: ImportOptions,
    ) -> None:
        self.table, self.times, self.metadata = table, times, metadata
        self._unit, self.options = sensors.unit, options
        self.seconds = times.seconds
        self.cut_by = ""
        self._banners = marks.banners_of(table)
        self._markers = self._marker_columns()
        self.readings = sensors.take_from(table)
        self._phases: np.ndarray | None
        found = ((by, phases) for by, phases in self._phase_sources() if phases is not None)
        self.phases_by, self._phases = next(found, ("", None))

    @property
    def columns(self) -> list[str]:
        causes = (*self.cut_by.split(" and "), self.phases_by)
        return [name for name in self.table.roles if self.table.title(name) in causes]

    @cached_property
    def is_switched(self) -> bool:
        """Whether the marks tell exposures from air, but leave open where a baseline starts."""
        return self._phases is not None and IDLE in self._phases and BASELINE not in self._phases

    def segments(self) -> list[Segment]:
        segments = [self._in_order(segment) for segment in self._stretches()]
        if (phases := self._phases) is None:
            return segments
        exposures = [found for segment in segments for found in self._exposures(segment, phases)]
        if len(exposures) > len(segments):
            self.cut_by = " and ".join(filter(None, (self.cut_by, self.phases_by)))
        return exposures

    def _marker_columns(self) -> dict[str, Coded]:
        table, options = self.table, self.options
        names = [table.column(options.marker)] if options.marker else []
        names += sorted(table.with_role("phase"), key=lambda name: name.lower() != "phase")
        return {name: coded(table, name) for name in names}

    def _stretches(self) -> list[Segment]:
        """Recordings, or stretches that phases will cut further."""
        options = self.options
        # By a column that counts recordings, unlike one that gives phases.
        marked = options.marker and self.phases_by != self.table.title(next(iter(self._markers)))
        if marked and (options.banner or options.cycle_s):
            other = Option("banner" if options.banner else "cycle")
            raise NidorError(f"{Option('marker')} and {other} both cut the log.", "Leave out one.")
        if options.banner:
            return self._at_banners(self._stated_banners(options.banner))
        if options.cycle_s:
            return self._at_cycles(options.cycle_s)
        named = self.table.with_role("recording")
        if named and not marked:
            self.cut_by = self.table.title(named[0])
            return list(self._by_name(coded(self.table, named[0]).filled()))
        if not marked and (banners := marks.starting_banners(self.table, self._banners)):
            return self._at_banners(banners)
        starts = {cause: rows for cause, rows in self._starts() if len(rows)}
        self.cut_by = " and ".join(starts)
        return self._at(np.concatenate([[], *starts.values()]))

    def _starts(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each cause for a new recording, with the rows where it occurs."""
        table, options = self.table, self.options
        phased = self._phases is not None
        counters = {name: coded(table, name) for name in table.with_role("cycle")}
        counters |= {n: c for n, c in self._markers.items() if self._as_phases(n, c) is None}
        if options.marker:
            marker = table.column(options.marker)
            counters = {name: column for name, column in counters.items() if name == marker}
        elif phased:
            counters = {}  # A cycle's number often changes at its onset, after its baseline.
        for name, column in counters.items():
            rows = column.changes() if (ticks := column.ticks()) is None else ticks[ticks > 0]
            if options.marker or len(rows) < len(table.frame) / 5:
                yield table.title(name), rows
        if self.metadata.labels and not phased:
            yield "changes of label", self.metadata.labels.filled().changes()
        own = self.times.clock.seconds if options.rate_hz and self.times.clock else self.seconds
        known = np.flatnonzero(np.isfinite(own))
        steps, step_s = np.diff(own[known]), usual_step(own)
        if np.sum(steps < 0) < np.sum(steps > 0):  # Else the newest row comes first.
            yield "restarts of the time", known[1:][steps < -3 * step_s]
        pauses = known[1:][steps > max(_PAUSE_STEPS * step_s, 10)]
        spans = np.diff(pauses, prepend=0, append=len(own))
        if not counters and not phased and spans.min() > 0.7 * np.median(spans):
            yield "pauses", pauses

    def _at(self, starts: np.ndarray) -> list[Segment]:
        edges = np.unique([0, *starts, len(self.seconds)]).astype(int)
        return [Segment(np.arange(start, stop, dtype=np.int32)) for start, stop in pairwise(edges)]

    def _at_cycles(self, cycle_s: float) -> list[Segment]:
        self.cut_by = str(Option("cycle", f"{cycle_s:g}"))
        known = np.flatnonzero(np.isfinite(self.seconds))
        # Half a step early, so that jitter does not move a first reading to the cycle before.
        elapsed_s = self.seconds[known] - self.seconds[known[0]] + usual_step(self.seconds) / 2
        segments = self._at(known[1:][np.diff(elapsed_s // cycle_s) != 0])
        usual = np.median([len(segment.rows) for segment in segments])
        return segments[:-1] if len(segments[-1].rows) < usual / 2 else segments

    def _stated_banners(self, text: str) -> list[Banner]:
        found = [banner for banner in self._banners if text.casefold() in banner.text.casefold()]
        if not found:
            seen = some(dict.fromkeys(banner.text.strip("#=-* ") for banner in self._banners))
            raise NidorError(
                f"{self.table.source} has no line with {text}.",
                "Give {} a part of one of its banners: {}.",
                Option("banner"),
                seen or "it has none",
            )
        return found

    def _at_banners(self, banners: list[Banner]) -> list[Segment]:
        """From each banner to the next, or to one that announces the end."""
        self.cut_by = (
            f"banners such as {some([banners[0].text.strip('#=-*~_ ') or banners[0].text])}"
        )
        by_row = {banner.row: banner for banner in sorted(banners, key=lambda b: bool(b.label))}
        ends = np.array([b.row for b in self._banners if b.ends and b.phase is None], int)
        segments = []
        for segment in self._at(np.array(list(by_row))):
            start = segment.rows[0]
            stop = ends[np.searchsorted(ends, start, "right") :][:1]
            rows = segment.rows[: stop[0] - start] if len(stop) else segment.rows
            segments.append(Segment(rows, banner=by_row.get(start)))
        usual = np.median([len(segment.rows) for segment in segments[1:] or segments])
        is_lead_in = segments[0].banner is None and not 0.7 < len(segments[0].rows) / usual < 1.5
        return segments[is_lead_in:]

    def _by_name(self, names: Coded) -> Iterator[Segment]:
        """The rows of each name, wherever they are. A name that is used twice gives two."""
        order = np.argsort(names.codes, kind="stable").astype(np.int32)
        starts = np.searchsorted(
            names.codes[order], np.arange(len(names.words), dtype=names.codes.dtype)
        )
        blank, *named = np.split(order, starts)
        if len(blank) and self.options.strict:
            raise self._fault(blank[0], "the recording has no name.", "Fill it in.")
        for rows in sorted(filter(len, named), key=lambda rows: rows[0]):
            name = names.words[names.codes[rows[0]]]
            restarts = np.flatnonzero(np.diff(self.seconds[rows]) < 0) + 1
            if len(restarts) and len(np.unique(self.seconds[rows])) < 0.8 * len(rows):
                yield from (Segment(part, name) for part in np.split(rows, restarts))
            else:
                yield Segment(rows, name)

    def _in_order(self, segment: Segment) -> Segment:
        rows = segment.rows[np.isfinite(self.seconds[segment.rows])]
        seconds = self.seconds[rows]
        if np.any(seconds[1:] < seconds[:-1]):
            rows = rows[np.argsort(seconds, kind="stable")]
        return replace(segment, rows=rows)

    def _as_phases(self, name: str, column: Coded) -> np.ndarray | None:
        phases = marks.column_phases(column, name, self.options.phases)
        if phases is None or not np.all(phases == EXPOSURE):
            return phases
        # A pump that is always on says nothing.
        return phases if name.lower() == "phase" and self.options.baseline_s is None else None

    def _phase_sources(self) -> Iterator[tuple[str, np.ndarray | None]]:
        table, options = self.table, self.options
        if options.stream:
            yield str(Option("stream", True)), self._detected(options.stream)
        if options.pulses:
            marker = options.marker and table.column(options.marker)
            if marker and self._as_phases(marker, self._markers[marker]) is not None:
                stated = f"{Option('marker')} and {Option('pulses', True)}"
                raise NidorError(f"{stated} both give the phases.", "Leave out one.")
            yield str(Option("pulses", True)), self._pulses()
        for name, column in self._markers.items():
            phases = self._as_phases(name, column)
            if name.lower() == "phase":
                self._check_phases(name, column, phases)
            yield table.title(name), phases
        if options.phases:
            raise NidorError(
                f"{table.source}: no phase column holds {options.phases[1]}.",
                "Check {}, and name the column with {}.",
                Option("phases"),
                Option("marker"),
            )
        if options.baseline_s is None:
            yield "banners", marks.banner_phases(self._banners, len(table.frame))
        if options.baseline_s is None or table.simulated:
            for source, phases in self._implied_phases():
                yield source, None if phases is None or self._are_blanks(phases) else phases

    def _implied_phases(self) -> Iterator[tuple[str, np.ndarray | None]]:
        """Where the table says that there is something to smell."""
        labels, targets = self.metadata.labels, self.metadata.targets
        present = np.logical_or.reduce([amount > 0 for amount in targets.values()])
        if present.any() and not present.all():
            phases = np.where(present, np.int8(EXPOSURE), np.int8(IDLE))
            yield f"the concentration of {some(targets)}", phases
        if labels and labels.ticks() is None:
            yield "clean air between labels", marks.air_between(labels)

    def _are_blanks(self, phases: np.ndarray) -> bool:
        """Whether the stretches of clean air are whole recordings, rather than baselines."""
        rows = np.flatnonzero(np.diff(phases)) + 1
        starts = self.seconds[rows] < self.seconds[rows - 1]
        for name in self.table.with_role("recording", "cycle"):
            starts |= np.isin(rows, coded(self.table, name).changes())
        return bool(starts.all())

    def _check_phases(self, name: str, column: Coded, phases: np.ndarray | None) -> None:
        if phases is None and self.options.baseline_s is None:
            raise NidorError(
                f"{self.table.source}: column {name} has no exposure, only {some(column.words)}.",
                "Write baseline, exposure and recovery, or give `nidor import` your own words "
                "for them with {}.",
                Option("phases"),
            )
        if phases is not None and self.options.strict and (phases == OTHER).any():
            row = int(np.argmax(phases == OTHER))
            word = column.word(np.array([row])) or "blank"
            raise self._fault(row, f"the phase is {word}.", "Write baseline, exposure or recovery.")

    def _pulses(self) -> np.ndarray:
        values = self.readings(np.arange(len(self.seconds)))
        whole = np.flatnonzero(np.isfinite(values).all(axis=1))
        phases = np.full(len(values), IDLE, np.int8)
        for onset, end in find_pulses(values[whole]):
            phases[whole[onset] : whole[end - 1] + 1] = EXPOSURE
        return phases

    def _detected(self, detect: Detector) -> np.ndarray:
        values = self.readings(np.arange(len(self.seconds)))
        rows = np.flatnonzero(np.isfinite(values).all(axis=1) & np.isfinite(self.seconds))
        phases = np.full(len(values), IDLE, np.int8)
        quiet = []
        for run in progress.track([*runs_of(rows, self.seconds[rows], [])], "Finding smells"):
            for span_s in detect(run, values.__getitem__, self._unit):
                onset, end = np.searchsorted(run.time_s, span_s)
                if 0 < onset < end:
                    first, last = sorted(run.rows[[onset, end - 1]])
                    phases[first : last + 1] = EXPOSURE
                    phases[run.rows[onset - 1]] = IDLE  # Parts it from a smell just before.
            if EXPOSURE not in phases[run.rows]:
                quiet.append(self.table.frame.index[run.rows.min()])
        if quiet:
            self.table.notes.append(
                f"The firmware finds no smell in {counted(len(quiet), 'run')} of the log, from "
                f"line {some(quiet)}. A weak one may need {Option('pulses', True)} or a mark."
            )
        if EXPOSURE not in phases:
            cause = f"The firmware finds no smell in {self.table.source}."
            raise NidorError(cause, "Check its sensors, or try {}.", Option("pulses", True))
        return phases

    def _exposures(self, segment: Segment, phases: np.ndarray) -> Iterator[Segment]:
        """One segment for each exposure, with the baseline before it and the recovery after."""
        rows = segment.rows[phases[segment.rows] != OTHER]
        own = phases[rows]
        edges = np.flatnonzero(np.diff(own == EXPOSURE, prepend=False, append=False))
        onsets, ends = edges[0::2].tolist(), edges[1::2].tolist()
        if len(onsets) != 1 and self.options.strict:
            cause = "more than one exposure" if onsets else "no row in the phase exposure"
            line = rows[onsets[1]] if onsets else segment.rows[0] if len(segment.rows) else 0
            raise self._fault(line, f"recording {segment.name} has {cause}.", "Correct its phases.")
        starts = [
            after
            + self._baseline_start(rows[after:onset], own[after:onset], rows[onset:end], after)
            for after, onset, end in zip([0, *ends], onsets, ends, strict=False)
        ]
        for start, onset, end, stop in zip(
            starts, onsets, ends, [*starts[1:], len(rows)], strict=False
        ):
            yield replace(segment, rows=rows[start:stop], exposure=(onset - start, end - start))

    def _baseline_start(
        self, gap: np.ndarray, phases: np.ndarray, exposure: np.ndarray, follows: int
    ) -> int:
        """Where the baseline begins in the rows before an exposure."""
        if not len(gap):
            return 0
        if self.options.baseline_s is not None and self.is_switched:
            start_s = self.seconds[exposure[0]] - self.options.baseline_s - 1e-6
            return int(np.searchsorted(self.seconds[gap], start_s))
        if phases[-1] == BASELINE or len(set(phases[[0, -1]])) > 1:
            return int(np.append(-1, np.flatnonzero(phases != phases[-1]))[-1]) + 1
        if not follows or is_settled(self.readings(gap), self.readings(exposure)):
            return 0
        return len(gap) * 3 // 4

    def _fault(self, row: int, cause: str, remedy: str) -> NidorError:
        return NidorError(cause, remedy).at(
            f"{self.table.source}, line {self.table.frame.index[row]}"
        )

"""Runs a recording campaign on a unit, saving each exposure as it ends."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from nidor import progress
from nidor.core.errors import NidorError, Option
from nidor.data.folder import DatasetFolder
from nidor.data.recording import Dataset, Recording
from nidor.device import record_checks as checks
from nidor.device.bench import LEVELS_A_PERCENT, Bench, Stream
from nidor.device.errors import DamagedFrame
from nidor.device.history import History
from nidor.device.link import Link
from nidor.device.origin import remember_board
from nidor.device.record_plan import Campaign, Patience, Step, Timing, save_campaign
from nidor.signal.levels import from_levels

Choice = Literal["redo", "keep"]

MAX_UNATTENDED_TRIES = 3
_WATCH_PERIOD_US = 100_000
_WATCH_S = 10


@dataclass(frozen=True)
class Attempt:
    """One try at a step."""

    step: Step
    recording: Recording
    problems: list[str]
    strongest: str
    response_pct: float


class Operator:
    """Whoever tends the rig. This one assumes that the samples change by themselves."""

    def fetch(self, step: Step) -> None:
        """Return when the step's sample is at the valve."""

    def get_ready(self, step: Step) -> None:
        """With no valve: return when someone is ready to present the sample."""

    def cue(self, step: Step, present: bool) -> None:
        """With no valve: the sample should be presented now, or taken away."""

    def see(self, history: History) -> None:
        """New readings have come."""

    def decide(self, attempt: Attempt, tries: int) -> Choice:
        """What to do about an exposure with problems, which is saved but excluded so far."""
        if tries < MAX_UNATTENDED_TRIES:
            return "redo"
        raise NidorError(
            f"{tries} tries at {attempt.step.label} went wrong: {'; '.join(attempt.problems)}.",
            "Run `nidor doctor`, mend it and resume; or resume with {}.",
            Option("keep_flawed", True),
        )

    def kept(self, attempt: Attempt) -> None:
        """The step is done."""

    def run_ended(self, run: str) -> None:
        """Another run follows."""

    def warn(self, text: str) -> None:
        """Something is less than it should be, and the campaign goes on."""


def run_campaign(
    campaign: Campaign,
    steps: Sequence[Step],
    folder: DatasetFolder,
    operator: Operator,
    port: str | None = None,
    patience: Patience | None = None,
    any_rate: bool = False,
) -> None:
    """Record `steps`. However it ends, every exposure that finished is in the folder.

    With `any_rate`, a rate that the unit cannot keep is lowered, not refused.
    """
    if not steps:
        return
    with Link(port) as link:
        bench = Bench(link)
        if any_rate:
            campaign = campaign.no_faster_than(bench.easy_period_us)
        settings = campaign.settings
        session = Session(bench, folder, settings.timing, operator, patience or settings.patience)
        save_campaign(folder, campaign)
        remember_board(link, folder)
        if not session.warm_up():
            minutes = session.patience.max_warm_up_s / 60
            operator.warn(f"The sensors still drift after {minutes:g} minutes.")
        for before, step in pairwise([*steps[:1], *steps]):
            if before.run != step.run and not settings.quick:
                operator.run_ended(before.run)
            session.record(step)


class Session:
    """Exposures one after another on an open bench, each saved as it ends."""

    def __init__(
        self,
        bench: Bench,
        folder: DatasetFolder,
        timing: Timing,
        operator: Operator,
        patience: Patience,
    ) -> None:
        self._simulated = bench.link.device.simulated
        bench.check_rate(timing.period_us)
        folder.check(bench.rig.sensors, bench.unit, self._simulated)
        self._bench, self._folder, self._timing = bench, folder, timing
        self._operator = operator
        self.patience = patience
        self._history = History(bench.rig.sensors, bench.unit, simulated=self._simulated)
        self._at_valve: str | None = None
        self._last: tuple[checks.Levels, checks.Floats] | None = None  # Baseline and response.

    def warm_up(self) -> bool:
        """False if the sensors still drift when patience runs out."""
        steady_for_s, longest_s = 2 * self.patience.steady_for_s, self.patience.max_warm_up_s
        return self._settle("Warming up", steady_for_s, longest_s and max(longest_s, steady_for_s))

    def record(self, step: Step) -> None:
        tries = 1
        while not self._try(step, tries):
            tries += 1

    def _try(self, step: Step, tries: int) -> bool:
        self._prepare(step)
        attempt = self._expose(step)
        bench, folder = self._bench, self._folder
        dataset = Dataset(bench.rig.sensors, bench.unit, [attempt.recording], self._simulated)
        names = folder.append(dataset, excluded_for="; ".join(attempt.problems))
        if attempt.problems:
            if self._operator.decide(attempt, tries) == "redo":
                return False
            flawed = [entry for entry in folder.entries() if entry.name in names]
            folder.edit(flawed, f"keep {step.name} despite its check", excluded=False)
        self._operator.kept(attempt)
        return True

    def _prepare(self, step: Step) -> None:
        """The sample is changed first, since the purge can go on meanwhile."""
        self._bench.announce(step.label)
        if self._bench.rig.has_valve and step.label != self._at_valve:
            self._operator.fetch(step)
            self._at_valve = step.label
        doing = "Purging" if self._bench.rig.has_valve else "Airing: keep every sample away"
        longest_s = self.patience.max_purge_s
        if self._last and not self._settle(doing, self.patience.steady_for_s, longest_s):
            self._operator.warn(f"The baseline had not returned after {longest_s:g} s.")
        if not self._bench.rig.has_valve:
            self._operator.get_ready(step)

    def _see(self, passed_s: float, rows: checks.Levels) -> None:
        self._history.add(passed_s, rows[-1])
        self._operator.see(self._history)

    def _settle(self, doing: str, steady_for_s: int, longest_s: float) -> bool:
        """Wait until the last baseline is back, or the sensors have come to rest at another."""
        period_us = max(_WATCH_PERIOD_US, self._bench.easy_period_us)
        ticks = _WATCH_S * 1_000_000 // period_us
        recent: deque[checks.Levels] = deque(maxlen=steady_for_s // _WATCH_S)
        patience = self.patience
        with progress.task(doing, longest_s) as advance:
            for _ in range(int(np.ceil(longest_s / _WATCH_S))):
                recent.append(self._bench.stream(period_us, ticks, advance, see=self._see).levels)
                if self._last and checks.has_returned(
                    recent[-1], *self._last, patience.returned_share
                ):
                    return True
                if len(recent) == recent.maxlen and checks.is_steady(
                    np.concatenate(recent), steady_for_s, patience.steady_pct_a_minute
                ):
                    return True
        return not longest_s

    def _expose(self, step: Step) -> Attempt:
        (period_us, onset, end, ticks), rig = self._timing, self._bench.rig

        def cue(present: bool) -> None:
            if not rig.has_valve:
                self._operator.cue(step, present)

        with progress.task(f"Recording {step.label}", ticks * period_us / 1e6) as advance:
            stream = self._bench.stream(period_us, ticks, advance, (onset, end), cue, self._see)
        baseline, exposure = checks.phases(stream, onset, end)
        if not len(baseline) or len(exposure) < 2:
            raise DamagedFrame("Most of an exposure was lost on the way.", "Try another USB cable.")
        response = checks.response_of(baseline, exposure)
        self._last = baseline, response
        return Attempt(
            step,
            self._recording(step, stream, len(baseline), len(baseline) + len(exposure)),
            checks.problems_of(stream, baseline, exposure, rig.sensors, step.is_blank),
            strongest=rig.sensors[int(response.argmax())],
            response_pct=100 * (1.01 ** (response.max() / LEVELS_A_PERCENT) - 1),
        )

    def _recording(self, step: Step, stream: Stream, onset: int, end: int) -> Recording:
        return Recording(
            name=step.name,
            label=step.label,
            group=step.run,
            time_s=stream.time_s,
            values=from_levels(stream.levels, self._bench.unit).astype(np.float32),
            onset=onset,
            end=end,
            temperature_c=stream.temperature_c,
            humidity_pct=stream.humidity_pct,
        )

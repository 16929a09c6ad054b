"""How the verdicts on a stream of air compare with what was in it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

Result = Literal["right", "misnamed", "withheld", "missed"]
NO_NAME = ("unknown", "fault")
# A label is typed, or a sample lifted, a little before or after the sensors feel it.
SLACK_S = 10.0


@dataclass(frozen=True)
class Smell:
    label: str
    start_s: float
    end_s: float


class Judged(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...


@dataclass(frozen=True)
class ScoredSmell(Smell):
    result: Result
    verdict: str | None
    late_s: float | None  # From the smell's start to the start of its first verdict.


@dataclass(frozen=True)
class Score:
    hours: float
    found: int  # The sum of the next three.
    right: int
    misnamed: int
    withheld: int  # Called unknown or fault.
    missed: int
    invented: int  # Verdicts that name a smell where there was none.
    invented_per_hour: float
    smells: list[ScoredSmell]
    invented_at_s: list[float]


def score(
    verdicts: Sequence[Judged], smells: Sequence[Smell], seconds: float, clean: Collection[str] = ()
) -> Score:
    """Give each verdict to the smells that it is about, and each smell the label that covers most
    of it. `clean` holds the model's classes that mean no smell."""
    starts_s, ends_s = np.array([(s.start_s, s.end_s) for s in smells]).reshape(-1, 2).T
    cover_s = defaultdict[int, defaultdict[str, float]](lambda: defaultdict(float))
    first_s: dict[int, float] = {}
    invented_at_s = []
    for verdict in verdicts:
        shared_s = np.minimum(ends_s + SLACK_S, verdict.end_s)
        shared_s -= np.maximum(starts_s - SLACK_S, verdict.start_s)
        # One that starts too early counts only if the smell fills half of it.
        about = (shared_s > 0) & (starts_s - SLACK_S <= verdict.start_s)
        about |= 2 * (shared_s - SLACK_S) >= verdict.end_s - verdict.start_s
        for at in np.flatnonzero(about).tolist():
            cover_s[at][verdict.label] += shared_s[at]
            first_s.setdefault(at, verdict.start_s)
        if not about.any() and verdict.label not in (*NO_NAME, *clean):
            invented_at_s.append(verdict.start_s)
    scored = []
    for at, smell in enumerate(smells):
        label = max(cover_s[at], key=cover_s[at].__getitem__, default=None)
        late_s = round(first_s[at] - smell.start_s, 3) if label else None
        result = _result(smell.label, label, clean)
        scored.append(ScoredSmell(smell.label, smell.start_s, smell.end_s, result, label, late_s))
    tally, hours = Counter(smell.result for smell in scored), seconds / 3600
    return Score(
        hours=hours,
        found=len(scored) - tally["missed"],
        right=tally["right"],
        misnamed=tally["misnamed"],
        withheld=tally["withheld"],
        missed=tally["missed"],
        invented=len(invented_at_s),
        invented_per_hour=len(invented_at_s) / hours,
        smells=scored,
        invented_at_s=invented_at_s,
    )


def _result(truth: str, label: str | None, clean: Collection[str]) -> Result:
    if label is None or label in clean:
        return "missed"
    return "right" if label == truth else "withheld" if label in NO_NAME else "misnamed"

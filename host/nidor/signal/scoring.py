"""How the verdicts on a stream of air compare with what was in it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from nidor.data.importer.air_log import Smell

Result = Literal["right", "misnamed", "withheld", "missed"]
NO_NAME = ("unknown", "fault")
# A label is typed, or a sample lifted, a little before or after the sensors feel it.
SLACK_S = 10.0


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
    truths: list[str | None]  # For each verdict, the smell that fills most of it.


def score(
    verdicts: Sequence[Judged],
    smells: Sequence[Smell],
    seconds: float,
    clean: Collection[str] = (),
    exposure_s: float = np.inf,
) -> Score:
    """Give each verdict to the smells that it is about, and each smell the name that covers most
    of it. `clean` holds the model's classes that mean no smell, and `exposure_s` is the
    model's, for verdicts that last longer."""
    starts_s, ends_s = np.array([(s.start_s, s.end_s) for s in smells]).reshape(-1, 2).T
    cover_s = defaultdict[int, defaultdict[str, float]](lambda: defaultdict(float))
    first_s: dict[int, float] = {}
    invented_at_s, truths = [], []
    for verdict in verdicts:
        shared_s = np.minimum(ends_s + SLACK_S, verdict.end_s)
        shared_s -= np.maximum(starts_s - SLACK_S, verdict.start_s)
        during = (shared_s > 0) & (starts_s - SLACK_S <= verdict.start_s)
        # One that starts too early, or as the smell ends, counts only if that fills half of it.
        about = during & (verdict.start_s <= (starts_s + ends_s) / 2 + SLACK_S)
        about |= 2 * (shared_s - SLACK_S) >= min(verdict.end_s - verdict.start_s, exposure_s)
        if verdict.label in NO_NAME:  # A steady model that never knows the air has found nothing.
            about &= starts_s - verdict.start_s <= exposure_s + SLACK_S
        for at in np.flatnonzero(about).tolist():
            cover_s[at][verdict.label] += shared_s[at]
            first_s.setdefault(at, verdict.start_s)
        truths.append(smells[int(np.argmax(shared_s * about))].label if about.any() else None)
        if not (about | during).any() and verdict.label not in (*NO_NAME, *clean):
            invented_at_s.append(verdict.start_s)
    scored = []
    for at, smell in enumerate(smells):
        named = [label for label in cover_s[at] if label not in (*NO_NAME, *clean)]
        label = max(named or cover_s[at], key=cover_s[at].__getitem__, default=None)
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
        truths=truths,
    )


def _result(truth: str, label: str | None, clean: Collection[str]) -> Result:
    if label is None or label in clean:
        return "missed"
    return "right" if label == truth else "withheld" if label in NO_NAME else "misnamed"

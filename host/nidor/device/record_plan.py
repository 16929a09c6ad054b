"""The schedule of a recording campaign, and how far a folder has got through it."""

import math
import random
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from nidor.core import documents
from nidor.core.errors import NidorError, Option
from nidor.data.folder import DatasetFolder
from nidor.simulation.gases import CLEAN_AIR, is_clean_air
from nidor_codegen.model import RESERVED_LABELS

MIN_RUNS = 5
MAX_EXPOSURES = 100_000
MAX_TICKS = 1_000_000
MIN_EXPOSURE_TICKS = 10

_QUICK_TIMING = {"baseline": 5, "exposure": 20, "recovery": 5, "rate": 10}
_QUICK_COUNTS = {"quick": True, "repeats": MIN_RUNS, "runs": MIN_RUNS, "block": 1}

_LONGEST_LABEL = 100
_Label = Annotated[str, Field(min_length=1, max_length=_LONGEST_LABEL)]


def check_class_name(label: str) -> None:
    if not 0 < len(label) <= _LONGEST_LABEL:
        raise NidorError(f"A class needs a name of 1 to {_LONGEST_LABEL} characters.")
    if label.casefold() in RESERVED_LABELS:
        raise NidorError(f"{label} is a verdict, not a class.", "Choose another name.")
    if label != label.strip() or not label.isprintable():
        raise NidorError(
            f"The class {label!r} holds blanks or unprintable characters.", "Choose another name."
        )


class Patience(NamedTuple):
    """How nearly the sensors must come to rest before an exposure, and how long that may take."""

    steady_pct_a_minute: float
    steady_for_s: int  # Twice this in the warm-up.
    returned_share: float  # Of the last response.
    max_warm_up_s: int
    max_purge_s: int
    usual_purge_s: int  # For the estimate only.

    def at_most(self, warm_up_minutes: int | None, purge_s: int | None) -> Self:
        return self._replace(
            max_warm_up_s=self.max_warm_up_s if warm_up_minutes is None else 60 * warm_up_minutes,
            max_purge_s=self.max_purge_s if purge_s is None else purge_s,
        )


THOROUGH = Patience(0.5, 60, 0.02, 1800, 600, 200)
HASTY = Patience(2.0, 30, 0.1, 600, 120, 50)


class Timing(NamedTuple):
    period_us: int
    onset: int  # In ticks; likewise the exposure's end, and the recording's.
    end: int
    ticks: int


class CampaignDesign(BaseModel, frozen=True, allow_inf_nan=False, extra="forbid"):
    """Each is named as its option is. The defaults are the exhaust paper's experiment."""

    classes: tuple[_Label, ...] = Field(min_length=1, max_length=200)
    repeats: int = Field(default=45, ge=MIN_RUNS)
    runs: int = Field(default=MIN_RUNS, ge=MIN_RUNS)
    block: int = Field(default=3, ge=1)
    blanks: int = Field(default=1, ge=0)
    baseline: float = Field(default=10, ge=1)
    exposure: float = Field(default=90, ge=1)
    recovery: float = Field(default=30, ge=0)
    rate: float = Field(default=50, ge=1, le=1000)
    seed: int = 0
    quick: bool = False

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        for label in self.classes:
            check_class_name(label)
        if len({label.casefold() for label in self.classes}) < len(self.classes):
            raise NidorError("A class is named twice.", "Name each once.")
        if self.repeats < self.runs:
            raise NidorError(
                f"{self.runs} runs cannot each hold every class.",
                "Give {} or more.",
                Option("repeats", self.runs),
            )
        if self.repeats * len(self.classes) + self.blanks * self.runs > MAX_EXPOSURES:
            raise NidorError(
                f"That is over {MAX_EXPOSURES:,} exposures.", "Give fewer {}.", Option("repeats")
            )
        if (self.baseline + self.exposure + self.recovery) * self.rate > MAX_TICKS:
            raise NidorError(
                f"A recording would have over {MAX_TICKS:,} rows.", "Lower the {}.", Option("rate")
            )
        if self.exposure * self.rate < MIN_EXPOSURE_TICKS:
            raise NidorError(
                f"An exposure needs {MIN_EXPOSURE_TICKS} readings.",
                "Raise {} or {}.",
                Option("exposure"),
                Option("rate"),
            )
        return self

    @property
    def patience(self) -> Patience:
        return HASTY if self.quick else THOROUGH

    @property
    def period_us(self) -> int:
        return round(1e6 / self.rate)

    @property
    def timing(self) -> Timing:
        onset = round(self.baseline * self.rate)
        end = onset + round(self.exposure * self.rate)
        return Timing(self.period_us, onset, end, end + round(self.recovery * self.rate))


class Step(BaseModel, frozen=True):
    name: str
    label: str
    run: str  # The recording's group.

    @property
    def is_blank(self) -> bool:
        return is_clean_air(self.label)


def remaining(steps: Sequence[Step], folder: DatasetFolder) -> list[Step]:
    """The steps with no good recording. One excluded since is recorded again."""
    entries = folder.entries() if folder.exists else []
    # The folder marks a second take of a name with "~2".
    done = {entry.name.partition("~")[0] for entry in entries if not entry.excluded}
    return [step for step in steps if step.name not in done]


class Campaign(documents.Document):
    settings: CampaignDesign
    steps: list[Step]

    def remaining(self, folder: DatasetFolder) -> list[Step]:
        return remaining(self.steps, folder)

    def hours(self, steps: Sequence[Step]) -> float:
        timing = self.settings
        purge_s = max(timing.recovery, timing.patience.usual_purge_s)
        return len(steps) * (timing.baseline + timing.exposure + purge_s) / 3600

    def no_faster_than(self, period_us: int) -> Self:
        least = max(1, math.ceil(MIN_EXPOSURE_TICKS / self.settings.exposure))
        rate = min(self.settings.rate, max(least, 1_000_000 // period_us))
        settings = CampaignDesign(**self.settings.model_dump() | {"rate": rate})
        return self.model_copy(update={"settings": settings})

    def blocks(self) -> list[tuple[str, str, int]]:
        """Run, class and count of each stretch of one class."""
        stretches = groupby(self.steps, lambda step: (step.run, step.label))
        return [(run, label, len(list(steps))) for (run, label), steps in stretches]


def schedule(settings: CampaignDesign, prefix: str = "") -> list[Step]:
    """Every run holds every class and its blanks, in shuffled blocks of one class.

    Sensors drift, so a class recorded all at once could be told by its hour and not its smell.
    """
    chance = random.Random(f"{prefix}{settings.seed}" if prefix else settings.seed)
    blank = next(filter(is_clean_air, settings.classes), CLEAN_AIR)
    steps: list[Step] = []
    for run in range(settings.runs):
        share = len(range(run, settings.repeats, settings.runs))
        sizes = [min(settings.block, share - done) for done in range(0, share, settings.block)]
        blocks: list[list[str]] = []
        # Each round holds every class once, so that none can bunch at one end of the run.
        for size in sizes:
            last = blocks[-1][0] if blocks else None
            blocks += [[label] * size for label in _round(settings.classes, last, chance)]
        for _ in range(settings.blanks):
            blocks.insert(chance.randint(0, len(blocks)), [blank])
        group = f"{prefix}run{run + 1}"
        for label in (label for block in blocks for label in block):
            steps.append(Step(name=f"{group}-{len(steps) + 1:03}", label=label, run=group))
    return steps


def _round(classes: Sequence[str], last: str | None, chance: random.Random) -> list[str]:
    """The classes in a random order that does not start with `last` and so lengthen its block."""
    order = chance.sample(classes, len(classes))
    return order[::-1] if order[0] == last else order


def open_campaign(folder: DatasetFolder, extend: bool = False, **given: Any) -> Campaign:
    """The folder's campaign if `given` agrees with it, else a new one, not yet saved.

    With `extend`, a finished campaign is followed by a full one even so.
    """
    if folder.path.is_file():
        raise NidorError(f"{folder.path} is a file.", "Give the name of a folder for the dataset.")
    earlier, output = saved_campaigns(folder), Option("output", str(folder.path))
    held: dict[str, Any] = {}
    if earlier:
        last = earlier[-1]
        held, left = last.settings.model_dump(), len(last.remaining(folder))
        changed = [name for name, value in given.items() if value != held[name]]
        if extend and held["quick"] and "quick" not in given:
            changed.append("repeats")
        if not changed and (left or not extend):
            return last
        if 0 < left < len(last.steps):
            raise NidorError(
                f"{folder.path} holds a campaign with {left} exposures to go and other "
                f"{', '.join(dict.fromkeys(changed))}.",
                "Resume it with `nidor record {}`, or choose another folder.",
                output,
            )
    if extend:
        held = {name: value for name, value in held.items() if name not in _QUICK_COUNTS}
    if given.get("quick"):
        # Recordings of one timing train together, so a folder that has some keeps theirs.
        held |= _QUICK_COUNTS | ({} if folder.exists and held else _QUICK_TIMING)
    if "classes" in given and tuple(given["classes"]) != held.get("classes"):
        # A class that is clean air does the blanks' job.
        given = {"blanks": int(not any(map(is_clean_air, given["classes"])))} | given
    given = held | given
    if not given.get("classes"):
        raise NidorError(
            f"{folder.path} holds no campaign to resume.",
            "Name the classes to record, as in `nidor record diesel gasoline {}`.",
            output,
        )
    try:
        settings = CampaignDesign(**given)
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            raise first["ctx"]["error"] from None
        name = str(first["loc"][0])
        option = "the classes" if name == "classes" else Option(name)
        raise NidorError(f"{first['msg']}.", "Change {}.", option) from None
    prefix = f"campaign{len(earlier) + 1}-" if earlier else ""
    return Campaign(settings=settings, steps=schedule(settings, prefix))


def save_campaign(folder: DatasetFolder, campaign: Campaign) -> None:
    if campaign not in saved_campaigns(folder):
        documents.save(documents.next_numbered(folder.path / "campaigns", ".json"), campaign)


def saved_campaigns(folder: DatasetFolder) -> list[Campaign]:
    paths = documents.numbered(folder.path / "campaigns", ".json")
    return [documents.parse(Campaign, path.read_bytes(), path) for path in paths]


def finished_classes(folder: DatasetFolder) -> set[str]:
    """The classes, blanks among them, that have every exposure that a campaign planned."""
    finished = (campaign for campaign in saved_campaigns(folder) if not campaign.remaining(folder))
    return {step.label for campaign in finished for step in campaign.steps}

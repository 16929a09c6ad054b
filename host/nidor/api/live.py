"""Commands that stay with a unit as it works: recording a campaign, and watching."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from nidor.api.results import Document, NextStep, Result
from nidor.api.signatures import File, Help, Port, checked
from nidor.core.errors import NidorError, Option

if TYPE_CHECKING:
    from nidor.api.watch import History, Watch
    from nidor.device.record_plan import Campaign

Answer = Literal["redo", "keep", "always keep", "stop"]


@dataclass
class Exposures(Result):
    """How far a plan of exposures has got."""

    done: int  # Exposures saved, in this call or before.
    total: int
    recorded: list[str] = field(default_factory=list)  # In this call.
    redone: int = 0
    interrupted: bool = False

    def document(self) -> Document:
        return self._fields("recorded", "redone", "done", "total", "warnings")


@dataclass(kw_only=True)
class RecordResult(Exposures):
    campaign: "Campaign"
    only_planned: bool
    roughness: str | None = None  # What a finished quick campaign can and cannot show.

    def document(self) -> Document:
        if not self.only_planned:
            return super().document() | self._fields("roughness")
        hours = self.campaign.hours(self.campaign.steps)
        return self.campaign.model_dump(mode="json", exclude={"version"}) | {"hours": hours}


class Person:
    """Whoever tends the rig, as `record` and `calibrate` see them. Override what yours can do."""

    def tell(self, news: str) -> None:
        """Something that needs no answer."""

    def warn(self, warning: str) -> None:
        """The result lists these too."""

    def cue(self, label: str, present: bool) -> None:
        """With no valve: the sample should be presented now, or taken away."""

    def see(self, history: "History") -> None:
        """New readings have come. `history.curves(points)` has the last few minutes."""

    def count(self, so_far: Exposures) -> None:
        """At the start, and after each exposure that is saved."""

    def do(self, request: str) -> None:
        """Return when it is done."""
        raise self.absent()

    def choose(self, problems: Sequence[str]) -> Answer:
        """What to do with an exposure that failed its check."""
        raise self.absent()

    def failed(self, so_far: Exposures) -> None:
        """An error follows, and this much is saved."""

    def absent(self) -> NidorError:
        remedy = "Run this in a terminal, or give {} if the samples change by themselves."
        return NidorError("There is nobody to answer.", remedy, Option("yes", True))


def _setting(text: str, default: int, quick: int | None = None, min: int | None = None) -> Help:
    """Left out, a setting comes from the campaign being resumed before it takes its default."""
    return Help(f"{text} [default: {default}{f'; quick: {quick}' if quick else ''}]", min=min)


@checked
def record(
    classes: Annotated[Sequence[str], Help("The smells. Leave them out to resume.", "CLASS")] = (),
    *,
    output: Annotated[File, Help("The dataset folder.")],
    port: Port = None,
    quick: Annotated[bool, Help("A rough first model, from about 20 minutes.")] = False,
    extend: Annotated[bool, Help("Follow a finished campaign with a full one.")] = False,
    repeats: Annotated[int | None, _setting("Exposures of each class.", 45, 5)] = None,
    runs: Annotated[int | None, _setting("Runs, each with every class; 5 or more.", 5)] = None,
    block: Annotated[int | None, _setting("Exposures of one class in a row.", 3, 1)] = None,
    blanks: Annotated[int | None, _setting("Exposures to clean air in each run.", 1)] = None,
    baseline: Annotated[float | None, _setting("Seconds of clean air first.", 10, 5)] = None,
    exposure: Annotated[float | None, _setting("Seconds of the sample.", 90, 20)] = None,
    recovery: Annotated[float | None, _setting("Seconds recorded afterwards.", 30, 5)] = None,
    rate: Annotated[float | None, _setting("Readings a second.", 50, 10)] = None,
    seed: Annotated[int | None, _setting("Fixes the order.", 0)] = None,
    warm_up: Annotated[
        int | None, _setting("Most minutes to wait for the sensors to settle.", 30, 10, min=0)
    ] = None,
    purge: Annotated[
        int | None, _setting("Most seconds to wait for the baseline to return.", 600, 120, min=0)
    ] = None,
    stop_after: Annotated[int | None, Help("Stop after this many exposures.", min=1)] = None,
    yes: Annotated[bool, Help("Ask nothing: the samples change by themselves.")] = False,
    keep_flawed: Annotated[bool, Help("Keep an exposure that fails its check.")] = False,
    plan: Annotated[bool, Help("Show the schedule and stop.")] = False,
    person: Person | None = None,
) -> RecordResult:
    """Record labelled exposures to a randomised schedule. Run it again to resume."""
    from nidor.api.operator import tended_by
    from nidor.data.folder import DatasetFolder
    from nidor.device.record import run_campaign
    from nidor.device.record_plan import open_campaign

    settings = {"classes": tuple(classes) or None, "repeats": repeats, "runs": runs}
    settings |= {"block": block, "blanks": blanks, "seed": seed, "quick": quick or None}
    timing = {"baseline": baseline, "exposure": exposure, "recovery": recovery, "rate": rate}
    given = {name: value for name, value in (settings | timing).items() if value is not None}
    output, person = Path(output), person or Person()
    folder = DatasetFolder(output)
    campaign = open_campaign(folder, extend, **given)
    steps, total = campaign.remaining(folder), len(campaign.steps)
    hours = campaign.hours(steps)
    length = f"{hours:.1f} hours" if hours >= 1 else f"{hours * 60:.0f} minutes"
    person.tell(f"{len(steps)} of {total} exposures to go: about {length}.")
    result = RecordResult(total - len(steps), total, campaign=campaign, only_planned=plan)
    if plan:
        return result
    result.next_steps = [NextStep("record", output=output, port=port)]
    patience = campaign.settings.patience.at_most(warm_up, purge)
    any_rate = rate is None and not folder.exists
    with tended_by(person, result, attended=not yes, keep_flawed=keep_flawed) as operator:
        run_campaign(campaign, steps[:stop_after], folder, operator, port, patience, any_rate)
    if result.done == total:
        result.next_steps = [NextStep("train", output, output="model.json")]
        if campaign.settings.quick:
            result.roughness = _roughness(sum(not e.excluded for e in folder.entries()))
            result.next_steps += [NextStep("record", output=output, port=port, extend=True)]
    return result


def _roughness(exposures: int) -> str:
    # The lower end of the exact 95% interval of a score with no error.
    proven = 0.025 ** (1 / exposures)
    return (
        f"A model from {exposures} exposures is rough. Even if it names them all, that at best "
        f"shows it right {proven:.0%} of the time, and only in the air that they were recorded "
        "in. It may also miss that a smell is new to it."
    )


@checked
@contextmanager
def monitor(
    *,
    port: Port = None,
    seconds: Annotated[
        int | None, Help("Stop after this long, by the unit's clock.", min=1)
    ] = None,
    verdicts: Annotated[int | None, Help("Stop after this many.", min=1)] = None,
    stream: Annotated[bool, Help("Give only the events, each as a line of JSON at once.")] = False,
) -> Iterator["Watch"]:
    """Show a unit's live curves and verdicts. It is not stopped or restarted."""
    from nidor.api.watch import Watch
    from nidor.device.monitor import watched

    with watched(port) as (source, facts):
        yield Watch(source, facts, seconds, verdicts, stream)

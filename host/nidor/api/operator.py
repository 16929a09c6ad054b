"""Between a campaign and its `Person`: what to ask of them, and the count of what is done."""

from collections.abc import Iterator
from contextlib import contextmanager

from nidor.api.live import Exposures, Person
from nidor.core.errors import NidorError
from nidor.device.history import History
from nidor.device.record import Attempt, Choice, Operator
from nidor.device.record_plan import Step


@contextmanager
def tended_by(
    person: Person, result: Exposures, attended: bool, keep_flawed: bool
) -> Iterator[Operator]:
    """Ctrl-C ends the block, and `result` says so."""
    person.count(result)
    try:
        yield PersonAsOperator(person, result, attended, keep_flawed)
    except KeyboardInterrupt:
        result.interrupted = True
    except NidorError:
        person.failed(result)
        raise


class PersonAsOperator(Operator):
    def __init__(
        self, person: Person, result: Exposures, attended: bool, keep_flawed: bool
    ) -> None:
        self._person, self._result = person, result
        self._attended, self._keep_flawed = attended, keep_flawed
        self._accepted: set[str] = set()

    def fetch(self, step: Step) -> None:
        sample = "clean air, for a blank," if step.is_blank else step.label
        self._request(f"Connect {sample} to the sample inlet")

    def get_ready(self, step: Step) -> None:
        if step.is_blank:
            self._request("A blank is next: keep every sample away")
        else:
            self._request(f"Have {step.label} ready, but away from the sensors until the bell")

    def cue(self, step: Step, present: bool) -> None:
        if not step.is_blank:
            self._person.cue(step.label, present)

    def see(self, history: History) -> None:
        self._person.see(history)

    def decide(self, take: Attempt, tries: int) -> Choice:
        for problem in take.problems:
            self.warn(f"{take.step.name}: {problem}")
        if self._keep_flawed or self._accepted.issuperset(take.problems):
            return "keep"
        match self._person.choose(take.problems) if self._attended else super().decide(take, tries):
            case "stop":
                raise KeyboardInterrupt
            case "redo":
                self._result.redone += 1
                return "redo"
            case "always keep":
                self._accepted.update(take.problems)
        return "keep"

    def kept(self, take: Attempt) -> None:
        result, step = self._result, take.step
        result.done += 1
        result.recorded.append(step.name)
        response = f"{take.strongest} moved most, by {take.response_pct:.0f}%"
        response = response if take.response_pct >= 1 else "no sensor moved"
        count = f"[{result.done}/{result.total}]"
        self._person.tell(f"{count} {step.name} {step.label}: saved; {response}.")
        self._person.count(result)

    def run_ended(self, run: str) -> None:
        self._person.tell(
            f"That ends {run}. Runs on different days make a better test: Ctrl-C, resume later."
        )

    def warn(self, text: str) -> None:
        self._result.warnings = [*self._result.warnings, text]
        self._person.warn(text)

    def _request(self, what: str) -> None:
        if self._attended:
            self._person.do(what)
        else:
            self._person.tell(f"{what}.")

"""The scenarios. The first three are the paper's Table 1; it only names the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from nidor.core.errors import NidorError, Option
from nidor.simulation.scenarios.polymer import ANALYTES

DIFFICULTIES = (1, 2, 3, 4, 5)
AIR = "air"

Task = Literal["name", "resolve", "measure", "detect", "reject"]


class Gas(NamedTuple):
    """Percent of each analyte's maximum. `kind` is its class, where that is not its own name."""

    a: float = 0
    b: float = 0
    c: float = 0
    kind: str | None = None

    @property
    def label(self) -> str:
        parts = [(name, amount) for name, amount in zip(ANALYTES, self[:3], strict=True) if amount]
        if len(parts) == 1 and parts[0][1] == 100:
            return parts[0][0]
        return self.kind or "".join(f"{name}{amount:g}" for name, amount in parts) or AIR


CLEAN = Gas()


@dataclass(frozen=True)
class Conditions:
    """One scenario at one difficulty. All but `training` concern the validation set."""

    training: tuple[Gas, ...]
    validation: tuple[Gas, ...]
    background: Gas = CLEAN
    pause_runs: float = 0  # Time that passes after training, in standard runs.
    damaged: float = 0
    replaced: float = 0
    references: int = 0  # Of each training gas, in the interim set.


@dataclass(frozen=True)
class Scenario:
    task: Task
    about: str
    levels: tuple[float, ...]
    at_level: Callable[[float], Conditions]

    def conditions(self, difficulty: int) -> Conditions:
        if difficulty not in DIFFICULTIES:
            raise NidorError(
                f"There is no difficulty {difficulty}.",
                "Give {} from 1 to 5.",
                Option("difficulty"),
            )
        return self.at_level(self.levels[difficulty - 1])


def _mirrored(a: float) -> tuple[Gas, Gas]:
    return Gas(a=a, c=100 - a), Gas(a=100 - a, c=a)


def _pure(*amounts: float) -> tuple[Gas, ...]:
    return (*(Gas(a=x, kind="A") for x in amounts), *(Gas(c=x, kind="C") for x in amounts))


_PAIR = _mirrored(67)
_PAUSES = (4, 16, 64, 128, 256)
_SWAPS = (20, 40, 60, 80, 100)

SCENARIOS: Mapping[str, Scenario] = {
    "classification": Scenario(
        "name",
        "Tell a mixture of A and C from its mirror image. Level: percent of A.",
        (100, 83, 67, 60, 55),
        lambda a: Conditions(_mirrored(a), _mirrored(a)),
    ),
    "segmentation": Scenario(
        "resolve",
        "Having smelled pure A and pure C, resolve their mixture. Level: percent of A.",
        (50, 45, 60, 67, 83),
        lambda a: Conditions(_mirrored(100), (Gas(a=a, c=100 - a),)),
    ),
    "sensor-damage": Scenario(
        "name",
        "Classify after sensors stop responding. Level: percent of sensors.",
        (6.25, 12.5, 18.75, 25, 31.25),
        lambda pct: Conditions(_PAIR, _PAIR, damaged=pct / 100),
    ),
    "quantification": Scenario(
        "measure",
        "Trained at 2, 10, 40 and 100%, measure A or C in between. Level: the concentration.",
        (85, 60, 30, 20, 5),
        lambda amount: Conditions(_pure(2, 10, 40, 100), _pure(amount)),
    ),
    "habituation": Scenario(
        "name",
        "Classify over a lasting background of B. Level: percent of B.",
        (5, 10, 20, 40, 80),
        lambda b: Conditions(_PAIR, _PAIR, background=Gas(b=b)),
    ),
    "event-detection": Scenario(
        "detect",
        "Trained on air and on A and C at 1 and 10%, say which stretches of a stream hold a pulse. "
        "Level: the concentration.",
        (5, 2, 1, 0.5, 0.25),
        lambda amount: Conditions((CLEAN, *_pure(1, 10)), (CLEAN, CLEAN, *_pure(amount))),
    ),
    "novelty": Scenario(
        "reject",
        "Name the known mixtures, and reject them when they hold B. Level: percent of B.",
        (100, 50, 25, 12, 6),
        lambda b: Conditions(_PAIR, (*_PAIR, *(gas._replace(b=b) for gas in _PAIR))),
    ),
    "drift-1": Scenario(
        "name",
        "Classify after a pause. Level: its length, in runs of 120 pulses.",
        _PAUSES,
        lambda runs: Conditions(_PAIR, _PAIR, pause_runs=runs),
    ),
    "drift-2": Scenario(
        "name",
        "Classify after a pause and three references a class. Level: runs of 120 pulses.",
        _PAUSES,
        lambda runs: Conditions(_PAIR, _PAIR, pause_runs=runs, references=3),
    ),
    "replacement-1": Scenario(
        "name",
        "Classify after sensors are swapped for others of their type. Level: percent of sensors.",
        _SWAPS,
        lambda pct: Conditions(_PAIR, _PAIR, replaced=pct / 100),
    ),
    "replacement-2": Scenario(
        "name",
        "As replacement-1, with three reference pulses of each class after the swap.",
        _SWAPS,
        lambda pct: Conditions(_PAIR, _PAIR, replaced=pct / 100, references=3),
    ),
}


def find_scenario(name: str) -> Scenario:
    if name not in SCENARIOS:
        raise NidorError(f"There is no scenario {name!r}.", f"Choose from {', '.join(SCENARIOS)}.")
    return SCENARIOS[name]

"""Recording the references of a calibration, on the unit that runs the model."""

import math
from collections.abc import Sequence

import numpy as np

from nidor.core.errors import NidorError, Option
from nidor.data.folder import DatasetFolder
from nidor.device.bench import Bench
from nidor.device.link import Link
from nidor.device.record import Operator, Session
from nidor.device.record_checks import BLANK_LEVELS
from nidor.device.record_plan import Patience, Step, Timing
from nidor_codegen.model import Model
from nidor_fw.responses import ZERO

REPEATS = 2
# As steady as a unit must be before it gives verdicts.
PATIENCE = Patience(1.0, 60, 0.02, 1800, 600, 200)
_LONGEST_PERIOD_US = 500_000  # The checks need a few dozen rows.
_LEAST_BASELINE_S = 10
_SPARE_S = 2  # With no valve, the exposure starts when the smell arrives.
_STEADY_AFTER_S = 90  # A steady model knows only the level at which a smell comes to rest.
_FAINT_SHARE = 0.1  # Of the strongest class's response.


class _Air(Step, frozen=True):
    """Of a class that is clean air, by whatever name."""

    @property
    def is_blank(self) -> bool:
        return True


def reference_steps(model: Model, folder: DatasetFolder) -> list[Step]:
    """Each class in turn and then again, so that no class has the first minutes to itself."""
    sizes = np.abs(np.array(model.signatures) - ZERO).max(axis=1)
    is_air = sizes < min(BLANK_LEVELS, _FAINT_SHARE * sizes.max())
    classes = [*zip(model.classes, is_air, strict=True)] * REPEATS
    steps = [
        (_Air if air else Step)(name=f"reference-{number:03}", label=label, run="references")
        for number, (label, air) in enumerate(classes, 1)
    ]
    planned = {(step.name, step.label) for step in steps}
    entries = folder.entries() if folder.exists else []
    if folder.path.is_file() or any(
        (entry.name.partition("~")[0], entry.label) not in planned for entry in entries
    ):
        raise NidorError(
            f"{folder.path} holds something other than this model's references.",
            "Choose another {}.",
            Option("recordings"),
        )
    return steps


def exposure_s(model: Model) -> float:
    spec = model.trace
    return spec.exposure_s + (_STEADY_AFTER_S if spec.steady else _SPARE_S)


def record_references(
    model: Model,
    steps: Sequence[Step],
    folder: DatasetFolder,
    operator: Operator,
    port: str | None,
    patience: Patience,
) -> None:
    """However it ends, every exposure that finished is in the folder."""
    if not steps:
        return
    with Link(port) as link:
        link.require_bundle()
        link.require_model(model.hash)
        bench, spec = Bench(link), model.trace
        period_us = max(min(spec.period_us, _LONGEST_PERIOD_US), bench.easy_period_us)
        onset = math.ceil(max(spec.baseline_s, _LEAST_BASELINE_S) * 1e6 / period_us)
        end = onset + math.ceil(exposure_s(model) * 1e6 / period_us)
        session = Session(bench, folder, Timing(period_us, onset, end, end + 1), operator, patience)
        if not session.warm_up():
            raise NidorError(
                "The sensors have not settled, and references from cold sensors would spoil every "
                "verdict.",
                "Leave the unit on in clean air, and try again. nidor doctor names the sensor.",
            )
        for step in steps:
            session.record(step)

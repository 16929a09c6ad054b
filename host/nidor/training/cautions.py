"""What a user should know before trusting a model, in plain words."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nidor.core.arrays import Flags, Floats
from nidor.core.wording import counted, some
from nidor.signal.traces import Traces
from nidor.training.evaluation import Score
from nidor.training.folds import group_indices, groups_per_class
from nidor.training.result import TrainingResult
from nidor_fw.trace import FIRST_BIN

SURE = 0.9  # A confidence that a user would act on.
_FEW_RECORDINGS = 10
_CONFOUNDED_SHARE = 0.9  # Of recordings that belong to their group's commonest class.
_TELLING_GAIN = 0.15  # Of the way from chance to perfect.
_LARGE_GAP = 0.1
_OFTEN_WITHHELD = 0.25
_CLEAR_OF_LUCK = 3  # Standard errors of a guesser's score.
_MIX_THEM = "Record every class in each session, in a mixed order."


def cautions(result: TrainingResult) -> list[str]:
    checks = (
        _about_mode,
        _about_sensors,
        _about_labels,
        _about_controls,
        _about_accuracy,
        _about_board,
    )
    return [*about_groups(result.traces), *(text for check in checks for text in check(result))]


def objections(result: TrainingResult) -> tuple[str, ...]:
    """Why not to flash it. A class that one group holds was not tested, and has no say."""
    tested = groups_per_class(result.y, result.groups)[result.y] > 1
    if not tested.any():
        return (
            f"Nothing shows that it beats guessing, since each class has one group. {_MIX_THEM}",
        )
    said = np.array([verdict.label for verdict in result.held_out])
    return tuple(about_guessing(result.traces.labels[tested], said[tested]))


def about_guessing(truth: NDArray, said: NDArray) -> Iterator[str]:
    """Classes weigh equally, so that always naming a common one earns nothing."""
    _, y, counts = np.unique(truth, return_inverse=True, return_counts=True)
    score, chance = (np.bincount(y, truth == said) / counts).mean(), 1 / max(len(counts), 2)
    luck = _CLEAR_OF_LUCK * np.sqrt(chance * (1 - chance) * (1 / counts).sum()) / len(counts)
    # A handful of recordings can rule no luck out, so halfway to perfect will do.
    if score <= chance + min(luck, (1 - chance) / 2):
        yield (
            f"It is no better than guessing: its held-out verdicts name {score:.0%} of a class on "
            f"average, where a guess gets {chance:.0%}. Check the labels and that the sensors "
            "respond, and record more."
        )


def _about_labels(result: TrainingResult) -> Iterator[str]:
    if suspects := result.suspects:
        named = some(f"{s.recording} ({s.label}, but like {s.looks_like})" for s in suspects)
        yield (
            f"{counted(len(suspects), 'label')} may be wrong: {named}. Correct or exclude any that "
            "you cannot vouch for, and train again."
        )


def about_groups(traces: Traces) -> Iterator[str]:
    classes, y = np.unique(traces.labels, return_inverse=True)
    names, groups = traces.groups, group_indices(y, traces.groups)
    if len(set(names)) == 1:
        yield (
            "The data has no groups to hold out, so runs of consecutive recordings stood in for "
            "them, and the accuracy may not hold on another day. Record on several days, and put "
            "the day in the group column."
        )
        return
    if ungrouped := int((names == "").sum()):
        yield (
            f"There is no group for {counted(ungrouped, 'recording')}, so runs of consecutive "
            "recordings stood in, and the accuracy may be too high. Give each its day or run."
        )
    cells, counts = np.unique([groups, y], axis=1, return_counts=True)
    commonest = np.zeros(groups.max() + 1)
    np.maximum.at(commonest, cells[0], counts)
    largest_class = np.bincount(y).max()
    explained = (commonest.sum() - largest_class) / (len(y) - largest_class)
    if explained >= _CONFOUNDED_SHARE and len(set(groups)) < len(y):
        yield (
            "The classes are confounded with the groups: a group holds one class, so the model may "
            f"have learned the day or the run instead of the smell. {_MIX_THEM}"
        )
    elif len(set(groups)) == len(y):
        yield (
            "Each recording is a group of its own, so the accuracy is that of a shuffle and may "
            "not hold on another day. Put the day or the run in the group column."
        )
    if (lone := classes[groups_per_class(y, groups) == 1]).size:
        yield (
            f"Only one group holds {some(lone)}. With that group held out there is nothing to "
            "learn from, so those recordings count as errors, though the model has learned them. "
            "Record them on another day to find out whether they carry over."
        )


def _about_mode(result: TrainingResult) -> Iterator[str]:
    if result.model.trace.steady:
        why = "" if result.recipe.mode else "The data has no clean air, so this is a steady model. "
        yield (
            f"{why}A steady model reads the sensors' levels, so it follows their drift and suits "
            "only the unit that recorded. Levels also tell the day: believe its accuracy only if "
            "each class was recorded on several days, with the day as the group."
        )


def _about_sensors(result: TrainingResult) -> Iterator[str]:
    kept = result.traces.of_sensors(result.model.sensors)
    still = np.array(kept.sensors)[np.ptp(kept.levels[:, :, FIRST_BIN:], axis=(0, 2)) == 0]
    if still.size:
        yield (
            f"The reading of {some(still)} never changes, and the model expects that: once it "
            "responds, every smell may be called unknown. Mend it and record again, or leave it "
            "out of the data."
        )


def _is_telling(control: Score, chance: float) -> bool:
    return control.low > chance and control.value > chance + _TELLING_GAIN * (1 - chance)


def _about_controls(result: TrainingResult) -> Iterator[str]:
    controls = (
        ("The baseline alone, before any smell arrives,", result.baseline_only),
        ("Humidity alone", result.humidity_only),
    )
    for subject, control in controls:
        if control and _is_telling(control, result.chance):
            yield (
                f"{subject} names {control.value:.0%} of the recordings, where guessing would get "
                f"{result.chance:.0%}. The classes are confounded with when or how they were "
                f"recorded, so some of the accuracy may not come from the smell. {_MIX_THEM}"
            )


def _about_accuracy(result: TrainingResult) -> Iterator[str]:
    score = result.score
    if result.shuffled_accuracy - score.value > _LARGE_GAP:
        yield (
            f"The model does not carry over well to another group: {result.shuffled_accuracy:.0%} "
            f"when shuffled, but {score.value:.0%} with groups held out. Expect the lower figure, "
            "and record more groups."
        )
    if score.low <= result.chance:
        # A score that is nearer to perfect than to chance lacks only evidence.
        promising = score.value > (1 + result.chance) / 2
        remedy = (
            "Record" if promising else "Check the labels and that the sensors respond, and record"
        )
        yield (
            f"With groups held out, the model cannot be shown to beat guessing: {score.value:.0%} "
            f"({score.low:.0%} to {score.high:.0%}) against {result.chance:.0%}. {remedy} "
            "more groups."
        )
    yield from about_confidence(result.confidences, result.right)
    if result.withheld_share > _OFTEN_WITHHELD:
        yield (
            f"With groups held out, {result.withheld_share:.0%} of the recordings were called "
            "unknown or fault. Record more groups, so that the model knows how much they vary."
        )
    scarce = np.array(result.model.classes)[np.bincount(result.y) < _FEW_RECORDINGS]
    scarce = scarce[~np.isin(scarce, list(result.recipe.scheduled))]
    if scarce.size:
        yield (
            f"There are fewer than {_FEW_RECORDINGS} recordings of {some(scarce)}, so the figures "
            "are rough and a strange smell may not be called unknown. Record more."
        )


def about_confidence(confidences: Floats, right: Flags) -> Iterator[str]:
    sure = confidences >= SURE
    count, errors = sure.sum(), (~right[sure]).sum()
    if errors > (1 - SURE + _LARGE_GAP) * count + np.sqrt(count):
        yield (
            f"Do not rely on its confidence: with groups held out, {errors} of the {count} "
            f"recordings that it was {SURE:.0%} sure of got a wrong best class. Some groups pass "
            "for another class. Check their labels, and record more groups."
        )


def _about_board(result: TrainingResult) -> Iterator[str]:
    if result.misfit:
        yield f"This model cannot be built for {Path(result.recipe.board).name}. {result.misfit}"

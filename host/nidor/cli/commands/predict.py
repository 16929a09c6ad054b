import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from nidor import api
from nidor.api.prediction import PredictResult, StreamResult
from nidor.cli.options import runs
from nidor.cli.output import note, print_json, print_table, say, warn
from nidor.core.wording import amount_text, clock_text, counted

_MARKS = {"right": "+", "withheld": "?", "misnamed": "x", "missed": "o", "invented": "!"}
_COLUMNS, _MOST_LINES = 60, 24


@runs(api.predict)
def command(as_json: bool, **arguments: Any) -> None:
    result = api.predict(**arguments)
    if result.interpreter:
        note(f"Ran on the simulated board: {result.interpreter}.")
    warn(*result.warnings)
    if as_json:
        return print_json(result.document())
    if isinstance(result, StreamResult):
        _print_stream(result)
    else:
        _print_verdicts(result, {"recording": [v.recording for v in result.verdicts]})
        _print_matches(result)
    if result.simulated:
        say("These results rest on simulated data.")


def _print_stream(result: StreamResult) -> None:
    verdicts, score = result.verdicts, result.score
    if verdicts:
        starts = [clock_text(v.start_s, result.zero) for v in verdicts]
        lengths = [f"{v.end_s - v.start_s:,.0f} s" for v in verdicts]
        _print_verdicts(result, {"start": starts, "length": lengths})
        say()
    tally = Counter(verdict.label for verdict in verdicts).most_common()
    names = ", ".join(f"{label} {count:,}" for label, count in tally)
    length = clock_text(result.span_s[1] - result.span_s[0])
    say(f"{counted(len(verdicts), 'verdict')} in {length}{f': {names}' if names else ''}.")
    if score:
        events = [(smell.start_s, str(smell.result)) for smell in score.smells]
        _print_timeline(result, events + [(at, "invented") for at in score.invented_at_s])
        say(
            f"Found {score.found:,} of {counted(len(score.smells), 'smell')}: {score.right:,} "
            f"right, {score.misnamed:,} misnamed, {score.withheld:,} withheld. Missed "
            f"{score.missed:,}. Invented {score.invented:,}, or "
            f"{score.invented_per_hour:.2f} an hour."
        )
    if result.report:
        say(f"Report: {result.report}")


def _print_timeline(result: StreamResult, events: list[tuple[float, str]]) -> None:
    """Where events share a column, the worst shows."""
    start_s, length_s = result.span_s[0], result.span_s[1] - result.span_s[0]
    step_s = 60 * math.ceil(length_s / 60 / _COLUMNS / _MOST_LINES)
    step_s = min(step_s, math.ceil(length_s / _COLUMNS))
    cells = ["."] * math.ceil(length_s / step_s)
    for at_s, event in sorted(events, key=lambda event: list(_MARKS).index(event[1])):
        cells[min(max(int((at_s - start_s) / step_s), 0), len(cells) - 1)] = _MARKS[event]
    say()
    for at in range(0, len(cells), _COLUMNS):
        when = clock_text(start_s + at * step_s, result.zero)
        say(f"{when:>8}  {''.join(cells[at : at + _COLUMNS])}")
    key = "  ".join(f"{mark} {event}" for event, mark in _MARKS.items())
    say(f"{key}; a column is {step_s:,} s\n")


def _print_verdicts(result: PredictResult, first: dict[str, Sequence[object]]) -> None:
    verdicts, truths = result.verdicts, result.truths
    columns: dict[str, Sequence[object]] = {
        **first,
        "truth": truths,
        "verdict": [v.label for v in verdicts],
        "nearest": [v.best if v.best != v.label else None for v in verdicts],
        "confidence": [f"{v.confidence:.0%}" for v in verdicts],
        "first answer": [f"{v.early_label} at {v.early_seconds:g} s" for v in verdicts],
        "mixture of": [
            " + ".join(f"{share:.0%} {name}" for name, share in v.mixture.items()) or None
            for v in verdicts
        ],
        "map cell": [v.bmu for v in verdicts],
        "air type": [v.air_type for v in verdicts],
        "faults": [", ".join(map(" ".join, v.fault_kinds.items())) or None for v in verdicts],
    }
    for name in verdicts[0].amounts:
        columns[f"{name} (estimate)"] = [
            amount_text(v.amounts[name], v.bounds.get(name)) for v in verdicts
        ]
    shown = {name: cells for name, cells in columns.items() if set(cells) != {None}}
    print_table(list(shown), zip(*shown.values(), strict=True))


def _print_matches(result: PredictResult) -> None:
    verdicts, truths = result.verdicts, result.truths
    judged = [(v.label, truth) for v, truth in zip(verdicts, truths, strict=True) if truth]
    if judged:
        right = sum(label == truth for label, truth in judged)
        unknown, fault = (
            sum(label == word for label, _ in judged) for word in ("unknown", "fault")
        )
        say(f"\n{right} of {len(judged)} match their labels; {unknown} unknown, {fault} fault.")

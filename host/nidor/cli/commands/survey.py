import re
from collections.abc import Sequence

from nidor import api
from nidor.api.surveys import SurveyResult
from nidor.cli.options import listed, shows
from nidor.cli.output import note, print_table, say
from nidor.cli.smells_view import print_smells
from nidor.core.wording import counted, some


def _shape(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d{1,6})\s*[x×,]\s*(\d{1,6})\s*", text.lower())):
        raise api.NidorError(
            f"Cannot read --shape {text}.", "Give rows and columns, such as 30x12."
        )
    return int(match[1]), int(match[2])


def _order(text: str) -> list[int]:
    return [int(number) if number.isdecimal() else 0 for number in listed(text)]


@shows(api.survey, warns=False, shape=_shape, order=_order)
def command(result: SurveyResult) -> None:
    for warning in result.warnings:
        note(f"Note: {warning}")
    if result.smells is not None:
        print_smells(result.smells)
    if result.survey:
        _print_air(result, result.survey.air_map.labels)
    say(f"Report: {result.report}" + (f"\nModel: {result.model}" if result.model else ""))


def _print_air(result: SurveyResult, names: Sequence[str]) -> None:
    summary = result.document()
    say(
        f"{counted(summary['rows'], 'simulated row' if summary['simulated'] else 'row')} of "
        f"{some(names, 12)} at {counted(len(summary['sites']), 'site')}, with "
        f"{counted(summary['gaps'], 'gap')} and {counted(summary['episodes'], 'unusual episode')}."
    )
    say("\n".join(result.health))
    say(
        "Map of {} x {} cells: ".format(*summary["shape"])
        + f"quantization error {summary['quantization_error']:.3f}, "
        f"topographic error {summary['topographic_error']:.1%}."
    )
    print_table(
        ["air type", "share", "marked by"],
        [
            (t["name"], f"{t['rows'] / summary['rows_mapped']:.1%}", t["description"])
            for t in summary["air_types"]
        ],
    )
    for line in result.findings():
        say(line)

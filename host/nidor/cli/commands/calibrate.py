from typing import Any

import typer

from nidor import api
from nidor.api.calibration import CalibrateResult
from nidor.cli.options import runs
from nidor.cli.output import note, print_json, print_table, say, show_above_bars, warn
from nidor.cli.record_view import Person, standing


@runs(api.calibrate)
def command(as_json: bool, **arguments: Any) -> None:
    try:
        result = api.calibrate(**arguments, person=Person())
    finally:
        show_above_bars()
    if result.exposures and result.exposures.interrupted:
        note("")
        print_json(result.document()) if as_json else say(standing(result.exposures))
        raise typer.Exit(130)
    if result.calibrated:  # Those of the recording were shown as they came.
        warn(*result.calibrated.warnings)
    print_json(result.document()) if as_json else _show(result)


def _show(result: CalibrateResult) -> None:
    if not (found := result.calibrated):
        return say(f"The unit on {result.port} has no calibration now.")
    print_table(["sensor", "gain"], ((name, f"{gain:.2f}") for name, gain in found.gains.items()))
    count = len(found.calibration.references)
    say(f"\nOf {count} references, {found.right_before} are named rightly without a calibration.")
    if found.right_after is not None:
        say(f"{found.right_after} are with this one, each judged by a fit made without it.")
    if result.file:
        say(f"Wrote {result.file}. nidor predict takes it as --calibration.")
    if result.port:
        say(f"Stored the calibration on {result.port}.")

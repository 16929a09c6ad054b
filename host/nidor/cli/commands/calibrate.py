from nidor import api
from nidor.api.calibration import CalibrateResult
from nidor.cli.options import shows
from nidor.cli.output import print_table, say


@shows(api.calibrate)
def command(result: CalibrateResult) -> None:
    if not (found := result.calibrated):
        return say(f"The unit on {result.port} has no calibration now.")
    print_table(["sensor", "gain"], ((name, f"{gain:.2f}") for name, gain in found.gains.items()))
    count = len(found.calibration.references)
    say(f"\nOf {count} references, {found.right_before} were named rightly before.")
    if found.right_after is not None:
        say(f"{found.right_after} are now, each judged by a calibration made without it.")
    if result.file:
        say(f"Wrote {result.file}. nidor predict takes it as --calibration.")
    if result.port:
        say(f"Stored the calibration on {result.port}.")

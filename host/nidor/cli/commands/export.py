from nidor import api
from nidor.api.models import EDGE_IMPULSE, ExportResult, LibraryResult
from nidor.cli.options import shows
from nidor.cli.output import note, say


@shows(api.export)
def command(result: ExportResult | LibraryResult) -> None:
    if isinstance(result, LibraryResult):
        return _show_library(result)
    if result.language == EDGE_IMPULSE:
        return say(f"Wrote the recordings to {result.file}. Upload that folder to Edge Impulse.")
    written = f"Wrote the forest in {result.language} to {result.file}."
    say(written if result.file else result.source.rstrip())
    note(
        f"It takes the {result.features} features that nidor predict --json gives, and not "
        "readings. For the whole nose in C, export with --library DIR."
    )


def _show_library(result: LibraryResult) -> None:
    calibrated = " and its calibration" * result.calibrated
    say(f"Wrote the C library of model {result.model}{calibrated} to {result.library}.")
    say(
        f"Every {result.period_us / 1000:g} ms it takes a reading of {', '.join(result.sensors)}: "
        f"in {result.unit}, or from a converter whose circuit you describe."
    )
    say("Begin with examples/Nose/Nose.ino, or src/nidor.h.")

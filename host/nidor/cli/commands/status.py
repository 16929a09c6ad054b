from nidor import api
from nidor.api.units import StatusResult
from nidor.cli.options import shows
from nidor.cli.output import say, warn


@shows(api.status, warns=False)
def command(result: StatusResult) -> None:
    for name, text in result.lines().items():
        say(f"{name:<9}{text}")
    warn(*result.warnings)

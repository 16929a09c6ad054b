from nidor import api
from nidor.api.units import FlashResult
from nidor.cli.options import as_command, shows
from nidor.cli.output import print_table, say


@shows(api.flash)
def command(result: FlashResult) -> None:
    flashed = result.flashed
    if flashed.installed_micropython:
        say(f"Installed MicroPython {flashed.micropython}.")
    what = f"Model {flashed.model}" if flashed.model else "The recorder"
    sent = f"{len(flashed.uploaded)} files sent" if flashed.changed else "it was already there"
    say(f"{what} is verified and running on {flashed.port} ({sent}).")
    if flashed.app_kept:
        say(f"The unit keeps its app, {flashed.app}. Add --remove-app to take it off.")
    elif flashed.app:
        say(f"Its app is {flashed.app}.")
    if flashed.clock_set:
        say("The unit's clock is set.")
    if flashed.model:
        print_table(("sensor", "input"), flashed.wiring.items())
    if result.next_steps:
        say(f"Next: {', then '.join(f'`{as_command(step)}`' for step in result.next_steps)}.")

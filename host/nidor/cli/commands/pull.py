from nidor import api
from nidor.api.units import PullResult
from nidor.cli.options import as_command, shows
from nidor.cli.output import say
from nidor.cli.smells_view import print_smells


@shows(api.pull)
def command(result: PullResult) -> None:
    summary, output = result.summary, result.output
    units = f" from {len(summary.units)} units" if len(summary.units) > 1 else ""
    if summary.smells is not None:
        print_smells(summary.smells)
    say(f"New records: {summary.new_records:,}. {output} now holds {summary.records:,}{units}.")
    for unit, online in result.collected.online.items() if result.collected else ():
        say(f"Unit {unit} is {'online' if online else 'offline'}.")
    if summary.start:
        say(f"Dated records run from {summary.start} to {summary.end}.")
    if result.next_steps:
        say(f"Next: {', or '.join(f'`{as_command(step)}`' for step in result.next_steps)}.")

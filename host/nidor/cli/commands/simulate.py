import typer

from nidor import api
from nidor.api.simulation import (
    DriveResult,
    ExhaustResult,
    OutdoorResult,
    ScenarioResult,
    ScoreResult,
)
from nidor.cli.options import as_command, shows
from nidor.cli.output import print_table, say

command = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


@command.command("exhaust")
@shows(api.simulate_exhaust)
def _exhaust(made: ExhaustResult) -> None:
    sensors = len(made.sensors)
    say(f"Wrote {made.recordings} simulated recordings of {sensors} sensors to {made.output}.")
    if made.skipped:
        say(f"{made.skipped} were there already. Another --seed gives new ones.")
    say(f"Next: {as_command(made.next_steps[0])}")


@command.command("drive")
@shows(api.simulate_drive)
def _drive(made: DriveResult) -> None:
    say(f"Wrote {made.hours:g} h of simulated air to {made.output}. Plumes: {len(made.plumes):,}.")
    say(f"Next: {as_command(made.next_steps[0])}")


@command.command("survey")
@shows(api.simulate_survey)
def _survey(made: OutdoorResult) -> None:
    say(f"Wrote {made.rows:,} simulated rows of {len(made.sensors)} sensors to {made.output}.")
    if made.failure_start:
        say(f"The sensors fail at {made.failure_start}.")
    say(f"Next: {as_command(made.next_steps[0])}")


@command.command("scenario")
@shows(api.simulate_scenario)
def _scenario(made: ScenarioResult) -> None:
    say(f"Wrote {made.rows:,} simulated rows of {made.sensors:,} sensors to {made.output}.")
    say(f"Next: {as_command(made.next_steps[0])}")


@command.command("score")
@shows(api.simulate_score)
def _score(result: ScoreResult) -> None:
    say(f"Simulated, {result.sensors:,} sensors. Mean score over the five difficulties:")
    means = result.means.map("{:.1%}".format, na_action="ignore").fillna("-")
    print_table(["scenario", *means], means.itertuples())
    say(f"Report: {result.report}")

from pathlib import Path
from typing import TYPE_CHECKING

from nidor import api
from nidor.api.datasets import LabelResult, rows_of
from nidor.cli.options import as_command, pairs, shows
from nidor.cli.output import print_table, say
from nidor.core.wording import counted

if TYPE_CHECKING:
    import pandas as pd


def _lag(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


@shows(api.label, lag=_lag, target=pairs)
def command(result: LabelResult) -> None:
    if edit := result.edit:
        chosen, undo = (
            counted(edit.chosen, result.noun),
            " --undo takes it back." * bool(edit.changed),
        )
        say(f"Changed {edit.changed:,} of {chosen}: {edit.description}.{undo}")
    elif result.undone is not None:
        say(f"Undid: {result.undone}")
    elif result.file:
        say(f"Wrote {result.file}. Edit it, then run: {as_command(result.next_steps[0])}")
    elif result.listing is not None:
        _print(result.listing)
    elif result.suggestions is not None:
        _print_suggestions(result.suggestions, result.folder)
    elif result.edits:
        print_table(("made (UTC)", "changed", "edit"), (list(e.values()) for e in result.edits))
    else:
        say("No edits yet.")
    say(f"{result.folder}: {result.tally}.")


def _print_suggestions(episodes: "pd.DataFrame", folder: Path) -> None:
    if episodes.empty:
        return say("No unlabelled cycle is left to suggest. --all lists every record.")
    counts = {
        name: episodes[name].map(len, na_action="ignore").astype("Int64")
        for name in ("records", "alike")
    }
    hidden = ["novel", "trip", "start_uptime_s", "until_uptime_s"]
    shown = episodes.assign(**counts).drop(columns=hidden)
    _print(shown[list(dict.fromkeys(["smell", "alike", "like", *shown]))])
    first = rows_of(episodes.head(1))[0]
    label = as_command(api.NextStep("label", folder))
    say(f"\nLabel the first with: {label} {first['choose']} --set LABEL")
    if len(first["alike"] or ()) > len(first["records"]):
        say(f"Or all that smell like it: {label} --like {first['like']} --set LABEL")


def _print(frame: "pd.DataFrame") -> None:
    """As a table, without the columns that say nothing."""
    rows = rows_of(frame.round(dict.fromkeys(frame.select_dtypes("float"), 2)))
    names = [name for name in frame if any(row[name] not in (None, "", False) for row in rows)]
    words = {True: "yes", False: ""}
    cells = ([words[v] if isinstance(v := row[n], bool) else v for n in names] for row in rows)
    print_table(names, cells)

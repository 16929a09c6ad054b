from contextlib import suppress
from typing import Any

from nidor import api
from nidor.cli.options import runs
from nidor.cli.output import note, print_json


@runs(api.monitor)
def command(as_json: bool, **arguments: Any) -> None:
    from nidor.cli import monitor_view

    with api.monitor(**arguments) as watch:
        note(f"Watching {watch.port}. Ctrl-C stops watching; the unit runs on.")
        with suppress(KeyboardInterrupt):
            monitor_view.show(watch, as_json)
    if as_json and not watch.stream:
        print_json(watch.document())

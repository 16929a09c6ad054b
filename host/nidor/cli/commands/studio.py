import signal
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from nidor.cli.output import AsJson, note, print_json, say
from nidor.studio.server import opened


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The project's folder. Made if it is missing.")
    ] = Path(),
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), opened(folder) as studio:
        print_json({"url": studio.url}) if as_json else say(studio.url)
        note("The studio is at this address. Ctrl-C stops it.")
        if not no_browser:  # Some browsers do not return until they are closed.
            Thread(target=webbrowser.open, args=[studio.url_once], daemon=True).start()
        studio.serve()

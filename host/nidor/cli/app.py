"""The `nidor` program: finds the commands and turns errors into one message."""

import atexit
import gc
import io
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import nidor
from nidor import api
from nidor.cli import commands, output
from nidor.cli.options import as_flag
from nidor.core.packages import missing_packages_explained

_GROUPS = {
    "boards": "List the boards, and check, draw, price, prune or copy one.",
    "simulate": "Make simulated recordings, drives, surveys and benchmarks.",
}
_STUDIO = "Open a project folder in the browser: watch, record, label, train and flash."


def _print_version(asked: bool) -> None:
    if asked:
        output.say(f"nidor {nidor.__version__}")
        raise typer.Exit


_Version = Annotated[
    bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
]


def _about(version: _Version = False) -> None:
    """An electronic nose for the ESP32. Start with `nidor demo`, which needs no hardware."""


def build_app(arguments: Sequence[str]) -> typer.Typer:
    """Load the command that `arguments` name, or list them all for help."""
    app = typer.Typer(
        callback=_about,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    # A trailing underscore keeps a module such as import_ clear of Python's keywords.
    modules = {m.name.rstrip("_"): m.name for m in pkgutil.iter_modules(commands.__path__)}
    for name in [arguments[0]] if arguments and arguments[0] in modules else modules:
        if name in arguments:
            command = import_module(f"{commands.__name__}.{modules[name]}").command
        else:  # Only its summary is shown, and its options take time to build.
            command = typer.Typer() if name in _GROUPS else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=_GROUPS[name])
        else:
            summary = _STUDIO if name == "studio" else getattr(api, modules[name]).__doc__
            app.command(name, help=summary)(command)
    return app


def _details(error: Exception) -> dict[str, object]:
    if not isinstance(error, api.NidorError):
        return {}
    return {"cause": error.cause, "remedy": error.remedy, "options": list(map(str, error.options))}


@api.options_spelled_by(as_flag)
def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        # What is imported lasts as long as the program, yet the collector would walk it again and
        # again while it loads, and once more at the end.
        gc.set_threshold(20_000, 50)
        atexit.register(gc.freeze)
        arguments = sys.argv[1:]
    arguments = list(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A Windows pipe cannot hold every label.
    try:
        with missing_packages_explained(), api.shown_by(output.show_task):
            build_app(arguments)(arguments, prog_name="nidor")
    except (api.NidorError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}. Check the path and try again."
        output.note(f"Error: {message}")
        if "--json" in arguments:
            output.print_json({"error": message} | _details(error))
        sys.exit(1)

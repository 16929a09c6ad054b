"""Opens a project folder to the browser, and closes it again."""

import os
import secrets
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout

from nidor import api
from nidor.core.files import write_working_file
from nidor.core.packages import missing
from nidor.studio.project import Project
from nidor.studio.state import Studio


@dataclass
class Opened:
    url: str
    url_once: str  # For a browser's command line, which other users of the computer can read.
    serve: Callable[[], None]  # Until Ctrl-C.


@contextmanager
def opened(folder: Path) -> Iterator[Opened]:
    """The address is good at once: a browser that comes early waits until `serve` answers."""
    if not find_spec("nicegui"):
        raise missing("nicegui")
    if folder.exists() and not folder.is_dir():
        raise api.NidorError(f"{folder} is a file.", "Give the project's folder.")
    project = Project(folder)
    with ExitStack() as stack:
        project.scratch("")
        write_working_file(project.path(".studio/.gitignore"), b"*\n")
        try:
            stack.enter_context(FileLock(project.path(".studio/lock"), timeout=0))
        except Timeout:
            raise api.NidorError(
                f"A studio is already open on {project.root}.",
                "Use the address that it printed, or stop it first.",
            ) from None
        temporary = project.scratch("temporary")
        stack.callback(shutil.rmtree, temporary, ignore_errors=True)
        # The system picks a free port, so studios never compete for one.
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        studio, keys = Studio(project), (secrets.token_urlsafe(24), secrets.token_urlsafe(24))
        stack.callback(studio.close)
        url, url_once = ("http://{}:{}/?key={}".format(*listener.getsockname(), k) for k in keys)
        yield Opened(url, url_once, partial(_serve, studio, listener, keys, temporary))


def _serve(studio: Studio, listener: socket.socket, keys: tuple[str, str], temporary: Path) -> None:
    # Uploads pass through temporary files, and NiceGUI reads its storage as it is imported.
    tempfile.tempdir = os.environ["NICEGUI_STORAGE_PATH"] = str(temporary)
    os.environ.pop("NICEGUI_REDIS_URL", None)
    os.environ["MATPLOTLIB"] = "false"  # Or NiceGUI imports it, if it is installed.

    import uvicorn

    from nidor.studio.frame import application
    from nidor.studio.guard import Guard

    config = uvicorn.Config(
        Guard(application(studio), listener.getsockname()[1], *keys),
        log_level="warning",
        ws="wsproto",
        proxy_headers=False,
        workers=1,
        timeout_graceful_shutdown=2,
    )
    with api.shown_by(None):  # What a page reads is no news for the terminal.
        uvicorn.Server(config).run([listener])

"""Files that are dropped on a page. Their copies wait in the studio's folder to be imported."""

import filecmp
import shutil
from collections.abc import Callable
from pathlib import Path

from fastapi import Request
from fastapi.responses import PlainTextResponse
from nicegui import ui
from starlette.requests import ClientDisconnect

from nidor import api
from nidor.core.files import replacing
from nidor.studio import kit
from nidor.studio.guard import MAX_UPLOAD_BYTES
from nidor.studio.project import DROPPED
from nidor.studio.state import Studio

STORE = "data.store"  # The job that imports them, and then clears them away.
MAX_FILES, MAX_BYTES = 20_000, 5_000_000_000  # Of all that wait.


class Dropped:
    def __init__(self, studio: Studio) -> None:
        self._project, self._jobs = studio.project, studio.jobs
        self.folder = studio.project.path(DROPPED)
        self.sizes = {
            path: path.stat().st_size for path in self.folder.rglob("*") if path.is_file()
        }

    def paths(self) -> list[Path]:
        """The files and folders, as they were dropped."""
        tops = {path.relative_to(self.folder).parts[0] for path in self.sizes}
        return [self._project.path(self.folder / name) for name in sorted(tops)]

    def clear(self) -> None:
        self.sizes = {}
        shutil.rmtree(self.folder, ignore_errors=True)

    async def receive(self, name: str, request: Request) -> PlainTextResponse:
        size = int(request.headers.get("content-length", 0))
        try:
            path = self._project.path(self.folder / name)
            if self.folder not in path.parents:
                raise api.NidorError(f"{name!r} is not a file's name.")
            if self._jobs.get(STORE) in self._jobs.running():
                raise api.NidorError("An import is running.", "Add these files when it is done.")
            if len(self.sizes) >= MAX_FILES or sum(self.sizes.values()) + size > MAX_BYTES:
                cause = f"At most {MAX_FILES:,} files, of {MAX_BYTES // 10**9} GB in all, can wait."
                raise api.NidorError(cause, "Import them in parts.")
            # Loggers reuse names, so a namesake must not silently take a waiting file's place.
            with replacing(path) as scratch:
                with scratch.open("wb") as file:
                    async for chunk in request.stream():
                        file.write(chunk)
                if path.exists() and not filecmp.cmp(path, scratch, shallow=False):
                    cause = f"Another {name} is waiting already."
                    raise api.NidorError(cause, "Import or discard that first.")
        except (api.NidorError, OSError, ClientDisconnect) as error:
            return PlainTextResponse(str(error), 400)
        self.sizes[path] = size
        return PlainTextResponse("")


def accept(then: Callable[[], object]) -> None:
    """Let the whole page take files. `then` is called when all of them have come."""
    script = Path(__file__).with_suffix(".js").read_text()
    ui.add_body_html(f"<script>const MAX_FILE_BYTES = {MAX_UPLOAD_BYTES};\n{script}</script>")
    news = kit.stack()

    def tell(words: str, tone: kit.Tone) -> None:
        with news.clear():
            if words:
                kit.notice(words, tone)

    ui.on("sending", lambda event: tell(event.args, "info"))
    ui.on("sent", lambda event: tell(event.args, "fault"))
    ui.on("sent", lambda: then())


def pickers(primary: bool = False) -> None:
    """A browser opens its picker only from within the click itself."""
    files = ui.button("Add files", icon="upload_file").props("" if primary else "outline")
    files.on("click", js_handler="() => pickFiles(false)")
    folder = ui.button("Add a folder", icon="drive_folder_upload").props("outline")
    folder.on("click", js_handler="() => pickFiles(true)")

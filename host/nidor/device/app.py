"""The user's own program on a unit: reading it back, and what has gone wrong with it."""

import base64
import gzip
import zlib
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from nidor.core.errors import NidorError, Option
from nidor.device.errors import BoardError
from nidor.device.link import Link
from nidor_codegen import layout

if TYPE_CHECKING:
    from nidor_codegen.app import App

# It needs nothing of the bundle, which may be damaged.
_READ = """import binascii
with open({!r},'rb') as _f:
 while _b:=_f.read(768):print(binascii.b2a_base64(_b).decode())"""
_FORGET = "from nidor_fw.log import load,store\nif load('app'):store('app',b'')"


def installed_app(link: Link, name: str | None) -> "App | None":
    """`name` is what the unit's manifest calls it, if that could be read."""
    from nidor_codegen.app import COPY, App

    try:
        text = link.run(_READ.format(f"{layout.slot_folder(link.require_bundle())}/{COPY}"))
    except BoardError:  # There is no such file.
        text = ""
    if not text and not name:
        return None
    name = name or "app.py"
    with suppress(OSError, EOFError, ValueError, zlib.error):
        if source := gzip.decompress(base64.b64decode(text)).decode():
            return App(name, source)
    raise NidorError(
        f"The unit's app, {name}, cannot be read back, and would be lost.",
        "Give its file with {}, or add {}.",
        Option("app"),
        Option("remove_app", True),
    )


def forget_trouble(link: Link) -> None:
    """So that a program which was stopped runs again."""
    link.run(_FORGET)


def trouble_text(name: str | None, trouble: dict[str, Any]) -> str:
    """`name` is None where the functions are those of the user's own main.py."""
    text = f"In {name or 'main.py'}, {trouble['text']}."
    if trouble["stopped"]:
        text += " It is stopped until the next power-up or flash, and the nose goes on."
    return text

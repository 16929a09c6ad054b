"""Where things are on a board's filesystem. nidor_fw/loader.py holds the same names."""

import hashlib
import json
from importlib.resources import files
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nidor_codegen.bundle import Bundle

LOADER = "/nidor_loader.py"
MAIN = "/main.py"
# Under 129 bytes, so that it takes no block. A main.py that imports the loader is left as it is.
MAIN_FILE = b"from nidor_loader import run\n\nrun()\n"
OLD_MAIN_MARK = b'"""nidor\'s loader'  # In nidor 0.1, main.py was the loader itself.
LOADER_STARTS = "nidor: starting"  # The first that it prints.
HOME = "/nidor"
STATE = f"{HOME}/state.json"
STATE_FORMAT = 1
MANIFEST = "manifest.json"
FIRMWARE = "nidor_fw.pack"
BOARD_COPY = "board.toml"  # In a slot, so that a dataset can tell where it was recorded.
PASSWORDS = "passwords.json"  # In a slot, but in no bundle: a manifest would hold its hash.


def slot_folder(slot: str) -> str:
    return f"{HOME}/{slot}"


def spare_slot(active: str | None) -> str:
    return "b" if active == "a" else "a"


def state_file(active: str | None, trial: str | None = None) -> bytes:
    state = {"format": STATE_FORMAT, "active": active}
    return json.dumps(state | {"trial": trial, "starts": 0} if trial else state).encode()


def loader_file() -> bytes:
    return files("nidor_fw").joinpath("loader.py").read_bytes()


def digest(content: bytes) -> str:
    """The start of the SHA-256: enough to tell damage, and a quarter of the bytes to send."""
    return hashlib.sha256(content).hexdigest()[:16]


def with_manifest(content_of: dict[str, bytes], facts: dict[str, Any]) -> dict[str, bytes]:
    digests = {path: digest(content) for path, content in content_of.items()}
    manifest = json.dumps(facts | {"files": digests}, separators=(",", ":"))
    return {**content_of, MANIFEST: manifest.encode()}


def slot_files(bundle: "Bundle") -> dict[str, bytes]:
    """What a slot holds, by path within it."""
    from nidor_codegen.packing import packed  # It needs the compiler, and a link does not.

    return with_manifest(packed(bundle.files), bundle.manifest)


def installed_files(bundle: "Bundle") -> dict[str, bytes]:
    """Every file of a unit that runs `bundle`, by absolute path."""
    slot = {f"{slot_folder('a')}/{path}": data for path, data in slot_files(bundle).items()}
    return {**slot, STATE: state_file("a"), LOADER: loader_file(), MAIN: MAIN_FILE}

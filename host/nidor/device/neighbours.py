"""What else is on a board that was not empty, and whether it stands in nidor's way."""

from itertools import count

from nidor import progress
from nidor.core.errors import NidorError
from nidor.device.link import Link
from nidor.device.upload import SLOT_TIMEOUT_S, Uploader
from nidor_codegen import layout
from nidor_fw.log import OTHER_HOME

SLOW_BOOT_S = 45  # A boot.py may be waiting for a network.
_LISTING = "os.listdir({0!r}) if os.stat({0!r})[0]&0x4000 else None"
_OPENING = "open({!r},'rb').read({})=={!r}"
_IMPORTS_LOADER = (
    "any(l.split()[:2] in([b'from',b'nidor_loader'],[b'import',b'nidor_loader'])"
    f"for l in open({layout.MAIN!r},'rb'))"
)
_MEND_BOOT = "Mend it, or save it with `mpremote cp :boot.py .` and run `mpremote rm :boot.py`."


def _names(link: Link, folder: str) -> list[str] | None:
    """None if it is a file."""
    return link.evaluate(_LISTING.format(folder))


def _main_py(link: Link) -> str | None:
    """Whose it is, if there is one: "ours" if it imports the loader, "old" or "another's"."""
    if "main.py" not in (_names(link, "/") or ()):
        return None
    mark = layout.OLD_MAIN_MARK
    if link.evaluate(_OPENING.format(layout.MAIN, len(mark), mark)):
        return "old"
    return "ours" if link.evaluate(_IMPORTS_LOADER) else "another's"


def boot_py_obstacle(link: Link) -> NidorError | None:
    """MicroPython runs main.py only once boot.py has ended without an exception."""
    if link.boot_py_stalled:
        with progress.task("Waiting for the board's boot.py"):
            link.reset(boot_timeout_s=SLOW_BOOT_S)
    if link.boot_py_stalled:
        trouble = f"has not ended after {SLOW_BOOT_S} s"
    elif link.boot_py_error:
        trouble = f"fails with {link.boot_py_error}"
    elif (folder := link.evaluate("os.getcwd()")) != "/":
        trouble = f"changes to the folder {folder}, away from main.py"
    else:
        return None
    return NidorError(f"The board's boot.py {trouble}, so nothing after it starts.", _MEND_BOOT)


def start_obstacle(link: Link) -> NidorError | None:
    """Why a unit with a bundle would not start it by itself."""
    if (owner := _main_py(link)) not in ("ours", "old"):
        found = "another program's main.py" if owner else "no main.py"
        cause = f"The board has {found}, so nidor does not start."
        return NidorError(cause, "Run `nidor flash`.")
    return boot_py_obstacle(link)


def require_home(link: Link) -> None:
    """Refuse a board where the names that an update writes under are another program's."""
    if link.state or layout.HOME[1:] not in (_names(link, "/") or ()):
        return
    names = _names(link, layout.HOME)
    taken = [layout.HOME] if names is None else []
    if names:
        taken += [layout.STATE] * _is_foreign_state(names)
        taken += [OTHER_HOME] * ("log" in names and _is_foreign_log(link))
        slots = (layout.slot_folder(slot) for slot in "ab" if slot in names)
        taken += [folder for folder in slots if not _is_slot(_names(link, folder))]
    if taken:
        raise NidorError(
            f"The board has a {taken[0]} that is not nidor's, where nidor keeps its software.",
            "Rename or remove it with mpremote.",
        )


def _is_foreign_state(names: list[str]) -> bool:
    """Beside a slot it is ours, and damaged."""
    return "state.json" in names and "a" not in names and "b" not in names


def _is_foreign_log(link: Link) -> bool:
    """The firmware logs there whenever it exists. Its own has a state that counts the boots."""
    names = _names(link, OTHER_HOME)
    if names and "state" in names:
        return not link.evaluate(f"""b'"boot":' in open('{OTHER_HOME}/state','rb').read(256)""")
    return names != []


def _is_slot(names: list[str] | None) -> bool:
    """The manifest is sent first, so even a first flash that was cut short left nothing else."""
    return names is not None and (not names or any(n.startswith(layout.MANIFEST) for n in names))


def install_loader(link: Link, uploader: Uploader) -> list[str]:
    """Another program's main.py is copied aside first, so the board always has one that runs."""
    if not uploader.holds(layout.LOADER, layout.loader_file()):
        uploader.put(layout.LOADER, layout.loader_file())
    if uploader.holds(layout.MAIN, layout.MAIN_FILE):
        return []
    owner, warnings = _main_py(link), []
    if owner == "another's":
        names, theirs = _names(link, "/") or (), uploader.digest(layout.MAIN)
        asides = (f"/main.old{n}.py" for n in count(1))
        # An earlier try may have made the copy.
        aside = next(p for p in asides if p[1:] not in names or uploader.digest(p) == theirs)
        link.run(f"copy({layout.MAIN!r},{aside!r})", SLOT_TIMEOUT_S)
        warnings.append(f"The board had another main.py, which is now {aside}.")
    if owner != "ours":
        uploader.put(layout.MAIN, layout.MAIN_FILE)
    return warnings

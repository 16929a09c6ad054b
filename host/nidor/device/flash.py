"""Installing a model, or a recorder, so that the unit works wherever the update is cut off."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nidor import progress
from nidor.core.errors import NidorError
from nidor.device import install, neighbours
from nidor.device.app import forget_trouble, installed_app, trouble_text
from nidor.device.errors import BoardError, DamagedFrame, FilesystemFull, LinkLost, NoAnswer
from nidor.device.link import Device, Link, event_in
from nidor.device.passwords import Ask, passwords_file
from nidor.device.ports import find_port
from nidor.device.rom import INSTALL, wrong_chip
from nidor.device.upload import Uploader
from nidor_codegen import layout
from nidor_codegen.app import App
from nidor_codegen.board import Board
from nidor_codegen.board.file import board_toml
from nidor_codegen.board.fit import moved_sensors, remembered_wiring
from nidor_codegen.bundle import Bundle, as_source, build_bundle
from nidor_codegen.emit.mpy import BYTECODE
from nidor_codegen.model import Model
from nidor_fw import vectors
from nidor_fw.calibration import PATH as CALIBRATION

OLDEST_MICROPYTHON = (1, 23)
MPY_VERSION = (6, 3)  # What mpy-cross writes. Bytecode needs only the first number to match.
RESTART_AFTER_S = 90
WORK_TIMEOUT_S = 80
# The loader gives a bundle that hangs three starts of 30 s.
START_TIMEOUT_S = 110
_MAKE_ROOM = "import nidor_fw.log\nnidor_fw.log.FieldLog().make_room({})"


@dataclass
class Flashed:
    port: str
    model: str | None  # Its hash. None for a recorder.
    board: str
    micropython: str
    arch: str
    wiring: dict[str, str]
    app: str | None = None  # The name of its file.
    app_kept: bool = False  # It is the one that the unit had.
    verified: bool = False
    changed: bool = False
    uploaded: list[str] = field(default_factory=list)
    wire_bytes: int = 0
    clock_set: bool = False
    installed_micropython: bool = False
    warnings: list[str] = field(default_factory=list)


def flash(
    model: Model | None,
    board: Board,
    port: str | None = None,
    firmware: Path | None = None,
    reinstall: bool = False,
    app: App | None = None,
    keep_app: bool = True,
    ask: Ask | None = None,
) -> Flashed:
    """Put `model` on the unit at `port`, or a recorder if there is no model.

    A new chip gets MicroPython first, and with `reinstall` any chip does: the image in
    `firmware`, or else the official one. The log and the calibration are never touched.
    With no `app` the unit keeps the one that it has, unless `keep_app` is false.
    A password that the board needs and the environment lacks is asked for with `ask`.
    """
    if model:
        board.fit(model)
    image = install.read_image(firmware, board.chip) if firmware else None
    passwords = passwords_file(board, ask)
    link = None if reinstall else _connect(port)
    installing, warnings = link is None, []
    if link is None:
        warnings = install.install_micropython(find_port(port), board.chip, image, reinstall)
        link = _connect_after_install(port)
    with link:
        try:
            result = _update(link, model, board, app, keep_app, passwords)
        except LinkLost as error:
            advice = "The unit holds either its old software or the new, whole."
            raise LinkLost(error.cause, f"{error.remedy} {advice}") from error
    result.installed_micropython = installing
    result.warnings[:0] = warnings
    if firmware and not installing:
        result.warnings.append(
            f"{firmware} was not used, since the board has MicroPython. Add {INSTALL} to use it."
        )
    return result


def _connect(port: str | None) -> Link | None:
    try:
        return Link(port, RESTART_AFTER_S)
    except NoAnswer:
        return None
    except BoardError as error:
        raise NidorError(
            f"The board's Python fails with {error.exception}, as CircuitPython or a very old "
            "MicroPython does.",
            "Add {} to replace it; a copy is saved first.",
            INSTALL,
        ) from error


def _connect_after_install(port: str | None) -> Link:
    try:
        return Link(install.await_first_boot(port), RESTART_AFTER_S)
    except NidorError as error:
        raise NidorError(
            f"MicroPython is installed, but nidor cannot reach it yet. {error.cause}",
            "Press EN or RESET, and run the command again without {}. "
            "A chip with its own USB may come back under another port's name.",
            INSTALL,
        ) from error


def _update(
    link: Link,
    model: Model | None,
    board: Board,
    app: App | None,
    keep_app: bool,
    passwords: bytes | None,
) -> Flashed:
    _check_device(link.device, board)
    neighbours.require_home(link)
    if obstacle := neighbours.boot_py_obstacle(link):
        raise obstacle
    (before, firmware), as_given = _close_boot(link), board_toml(board)
    known_wiring = before.get("known_wiring", before.get("wiring", {}))
    may_have_app = link.slot and (before.get("app") or not before)
    kept_app = (
        installed_app(link, before.get("app")) if may_have_app and keep_app and not app else None
    )
    if model:
        board = board.fit(model, wired=known_wiring)
    with progress.task("Compiling"):
        bundle = bundle_for(link.device, model, board, app or kept_app)
    bundle.files[layout.BOARD_COPY] = as_given.encode()
    bundle.manifest["known_wiring"] = remembered_wiring(known_wiring, board.wiring)
    result = Flashed(
        port=link.port,
        model=model.hash if model else None,
        board=board.name,
        micropython=link.device.version_text,
        arch=bundle.manifest["arch"],
        wiring=board.wiring,
        app=bundle.manifest["app"],
        app_kept=bool(kept_app),
        warnings=[*board.warnings(model), *moved_sensors(known_wiring, board.wiring)],
    )
    files = layout.slot_files(bundle)
    same_firmware = layout.FIRMWARE in files and firmware == layout.digest(files[layout.FIRMWARE])
    _install(link, Uploader(link, from_bundle=same_firmware), files, passwords, model, result)
    result.wire_bytes = link.wire_bytes
    return result


def _close_boot(link: Link) -> tuple[dict[str, Any], str | None]:
    """Date the run that was interrupted. Returns its manifest, and its firmware's digest."""
    manifest, firmware = {}, None
    if link.slot:
        # The bundle may be damaged, which flashing mends. A lost link shows again at the reset.
        with suppress(BoardError, DamagedFrame, LinkLost):
            manifest = link.manifest()
            link.start_service()
            path = f"{layout.slot_folder(link.slot)}/{layout.FIRMWARE}"
            firmware = Uploader(link, from_bundle=True).digest(path)
        link.reset()
    return manifest, firmware


def _check_device(device: Device, board: Board) -> None:
    if device.chip != board.chip:
        raise wrong_chip(device.chip, board.chip)
    if device.version < OLDEST_MICROPYTHON or (device.mpy and device.mpy & 0xFF != MPY_VERSION[0]):
        raise NidorError(
            f"The board has MicroPython {device.version_text}, which cannot load nidor's code.",
            "Add {} to replace it; the files on the board are kept.",
            INSTALL,
        )


def bundle_for(device: Device, model: Model | None, board: Board, app: App | None = None) -> Bundle:
    """Native code if the device can load it, else bytecode, else source."""
    native = board.arch != BYTECODE and device.mpy_version == MPY_VERSION
    bundle = build_bundle(model, board, (native and device.arch) or BYTECODE, app)
    return bundle if device.mpy else as_source(bundle)


def _install(
    link: Link,
    uploader: Uploader,
    files: dict[str, bytes],
    passwords: bytes | None,
    model: Model | None,
    result: Flashed,
) -> None:
    """Fill the spare slot, test it, switch to it and see it start. Notes each step in `result`."""
    kept: str | None = link.state.get("active") or link.state.get("trial")
    if "trial" in link.state:  # The loader must not try a slot that is being rewritten.
        uploader.put(layout.STATE, layout.state_file(kept))
    slot = kept if kept and _is_current(uploader, kept, files) else layout.spare_slot(kept)
    result.changed = slot != kept
    if result.changed:
        result.uploaded = _fill(link, uploader, slot, files)
    if passwords:
        uploader.put(f"{layout.slot_folder(slot)}/{layout.PASSWORDS}", passwords)
    _verify(link, slot, model)
    link.reset()  # The tests took the heap that the rest needs.
    result.clock_set = link.start_service()
    uploader = Uploader(link, from_bundle=True)
    calibrated = uploader.digest(CALIBRATION) is not None
    forget_trouble(link)
    uploader.put(layout.STATE, layout.state_file(kept, slot if result.changed else None))
    result.warnings += neighbours.install_loader(link, uploader)
    troubles = [event for event in _start(link, slot) if event.get("event") == "app"]
    result.warnings += [trouble_text(result.app, trouble) for trouble in troubles]
    result.verified = True
    if model and calibrated:  # Only now, since a model that was rolled back would lose its own.
        from nidor.device.calibration import refit_calibration  # Slow, and seldom needed.

        link.reset()
        result.warnings += refit_calibration(link, model)


def _fill(link: Link, uploader: Uploader, slot: str, files: dict[str, bytes]) -> list[str]:
    """If the files do not fit, let the log drop what has been pulled, and try once more."""
    folder, other = layout.slot_folder(slot), layout.slot_folder(layout.spare_slot(slot))
    with suppress(FilesystemFull):
        return uploader.fill(folder, files, other)
    with suppress(BoardError):  # The installed bundle may be broken, or absent.
        link.run(_MAKE_ROOM.format(sum(map(len, files.values()))), WORK_TIMEOUT_S)
    return uploader.fill(folder, files, other)


def _start(link: Link, slot: str) -> list[dict[str, Any]]:
    """Returns the events of the start."""
    with progress.task("Starting"):
        word, printed = link.start(START_TIMEOUT_S)
    if word != f"running {slot}":
        raise NidorError(
            f"The new software did not start, and the unit {word}.",
            "Check the board file against the wiring, and flash again.",
        )
    return list(map(event_in, printed.splitlines()))


def _is_current(uploader: Uploader, slot: str, files: dict[str, bytes]) -> bool:
    folder, manifest = layout.slot_folder(slot), files[layout.MANIFEST]
    return uploader.holds(f"{folder}/{layout.MANIFEST}", manifest) and not uploader.stale(folder)


def _verify(link: Link, slot: str, model: Model | None) -> None:
    """The bundle must load whole, and judge the test vectors as this computer does."""
    untouched, renew = "The unit keeps its old software.", "Add {} to renew MicroPython."
    with progress.task("Testing on the board"):
        link.reset(slot)
        try:
            link.run("import nidor_fw.app", WORK_TIMEOUT_S)
            if model is None:
                return
            link.run("import nidor_model,nidor_fw.vectors as v", WORK_TIMEOUT_S)
            answers = link.evaluate("v.answers(nidor_model)", WORK_TIMEOUT_S)
        except BoardError as error:
            cause = f"The new software fails on this board with {error.exception}. {untouched}"
            if error.exception.startswith("MemoryError"):
                raise NidorError(cause, "Train a smaller model.") from error
            raise NidorError(cause, renew, INSTALL) from error
    from nidor.signal.verdicts import load_nose  # Slow, so it must not delay news of a bad port.

    if answers != vectors.answers(load_nose(model).model):
        raise NidorError(
            f"The board's verdicts on the test vectors differ from this computer's. {untouched}",
            renew,
            INSTALL,
        )

"""A bundle: the firmware, a model and a board, compiled for one chip."""

import gzip
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from nidor_codegen import app as apps
from nidor_codegen import model_copy, resident
from nidor_codegen.board import Board
from nidor_codegen.emit.board import board_source
from nidor_codegen.emit.forest import native_bytes, vote_source
from nidor_codegen.emit.linking import Groups, linked
from nidor_codegen.emit.model import model_module, model_source
from nidor_codegen.emit.mpy import BYTECODE, compile_source, measure, with_even_tables
from nidor_codegen.emit.names import with_few_names
from nidor_codegen.errors import NidorError, Option
from nidor_codegen.firmware import PACKAGE, firmware_sources, module_name
from nidor_codegen.model import Model

MANIFEST_VERSION = 1
ENTRY_POINTS = tuple(
    f"{PACKAGE}.{name}" for name in ("app", "replay", "bench", "service", "update", "vectors")
)

# A classic ESP32 has about 165 kB of heap. The firmware takes 70 kB, and loading needs room too.
MAX_MODEL_HEAP_BYTES = 55_000
# A C3 has about 148 kB, and its native code comes out of that. The other chips have more.
SHARED_RAM_BYTES = {"esp32c3": 148_000}
WORKING_HEAP_BYTES = 25_000  # For buffers, the log and the garbage of a cycle: a generous guess.
# Two bundles must leave most of the 2 MiB filesystem to the log.
MAX_FLASH_BYTES = 400_000
DEFAULT_NATIVE_BUDGET_BYTES = 24_000
# Of the budget, forests leave this to an app's viper code. As tables the default model's are a
# few percent slower, and make an update 2 kB smaller.
_SPARE_NATIVE_BYTES = 4_000
# A unit that would take more leaves seldom-read tables in flash, which slows a verdict.
CROWDED_HEAP_BYTES = 92_000


@dataclass(frozen=True)
class Bundle:
    sources: dict[str, str]
    files: dict[str, bytes]
    manifest: dict[str, Any]
    native_bytes: int
    heap_bytes: int  # An estimate for a running unit.
    model_bytes: int  # Of that.
    largest_function_bytes: int

    @property
    def ram_bytes(self) -> int:
        return self.native_bytes + self.heap_bytes

    @property
    def flash_bytes(self) -> int:
        return sum(map(len, self.files.values()))


def _compiled(sources: dict[str, str], arch: str, groups: Groups = ()) -> dict[str, bytes]:
    """By the path of each source."""
    short = {p: with_few_names(s) if p.startswith(f"{PACKAGE}/") else s for p, s in sources.items()}
    # Tracebacks give the module's name, which is in RAM anyway, and not its file's.
    return {
        path: compile_source(text, module_name(path), arch)
        for path, text in linked(short, groups, few_names=True).items()
    }


def _native_size(files: Iterable[bytes]) -> int:
    return sum(sum(measure(file).native_functions) for file in files)


def _native_stages(model: Model, arch: str, room_bytes: int) -> list[int]:
    """As many forests as `room_bytes` holds as if/else code, the last stage's first."""
    native = []
    for number, stage in reversed(list(enumerate(model.stages))):
        if native_bytes(stage.forest, arch) > 2 * room_bytes:
            continue
        size = _native_size([compile_source(vote_source(stage.forest, "vote"), "forest", arch)])
        if size <= room_bytes:
            native.append(number)
            room_bytes -= size
    return native


def _sources(
    model: Model | None, board: Board | None, viper: bool, shelve: bool
) -> tuple[dict[str, str], Groups, list[bytes]]:
    """The last is the tables that stay in flash."""
    generated = {"nidor_board.py": board_source(board)} if board else {}
    entry_points = ENTRY_POINTS if board else ("nidor_fw.replay",)
    # A model imports only what the nose does.
    firmware = firmware_sources(entry_points, generated.values(), viper)
    groups = resident.groups_of(model, board, generated["nidor_board.py"]) if board else ()
    native: list[int] = []
    # Native code takes the radio's RAM, and five times a table's.
    if model and viper and not (board and board.wifi):
        # The simulated board gets the forests that the chip would.
        chip = board.arch if board and board.arch != BYTECODE else "xtensawin"
        budget = board.native_budget_bytes if board else DEFAULT_NATIVE_BUDGET_BYTES
        taken_bytes = _native_size(_compiled(firmware, chip, groups).values())
        native = _native_stages(model, chip, budget - _SPARE_NATIVE_BYTES - taken_bytes)
    shelf: list[bytes] = []
    if model:
        generated["nidor_model.py"], shelf = model_module(model, viper, native, shelve)
    return firmware | generated, groups, shelf


def _calibration_bytes(model: Model, files: dict[str, bytes]) -> int:
    """The heap that a calibration takes. Any unit may be given one after it is flashed."""
    sensors = len(model.sensors)
    words = sensors * (1 + len(model.trace.bin_ends)) * (sensors + 4)
    return measure(files[f"{PACKAGE}/calibration.mpy"]).heap_bytes + 2 * words


def _check_fit(bundle: Bundle, model: Model, board: Board) -> None:
    model_bytes, room_bytes = bundle.model_bytes, MAX_MODEL_HEAP_BYTES
    others_bytes = bundle.heap_bytes - model_bytes + _calibration_bytes(model, bundle.files)
    if shared_bytes := SHARED_RAM_BYTES.get(board.chip):
        spare_bytes = shared_bytes - WORKING_HEAP_BYTES - bundle.native_bytes
        room_bytes = min(room_bytes, spare_bytes - others_bytes)
    if board.wifi and (most_bytes := board.wifi.most_heap_bytes(board)):
        room_bytes = min(room_bytes, most_bytes - others_bytes)
    radio = " beside its radio" if board.wifi else ""
    needs = (
        ("model", "RAM", model_bytes, room_bytes),
        ("bundle", "flash", bundle.flash_bytes, MAX_FLASH_BYTES),
    )
    for what, memory, needed_bytes, spare_bytes in needs:
        if needed_bytes > spare_bytes:
            raise NidorError(
                f"The {what} needs {-(-needed_bytes // 1000)} kB of {memory}, and {board.name} "
                f"can spare {spare_bytes // 1000} kB{radio}.",
                "Train with the default method, with fewer classes, or with a smaller {}.{}",
                Option("keep"),
                " Or drop a part, or use an ESP32-S3." if board.wifi else "",
            )


def _gzipped(text: str) -> bytes:
    """The header's time and system byte are fixed, so that the same text gives the same bytes."""
    packed = gzip.compress(text.encode(), mtime=0)
    return packed[:9] + b"\xff" + packed[10:]


def build_bundle(
    model: Model | None, board: Board | None, arch: str | None = None, app: apps.App | None = None
) -> Bundle:
    """With no model the bundle is a recorder. With no board it can only replay recordings."""
    if model and board:
        board = board.fit(model)
    arch = arch or (board.arch if board else BYTECODE)
    bundle = _built(model, board, arch, app, shelve=False)
    if model and board:
        if arch != BYTECODE and bundle.heap_bytes > CROWDED_HEAP_BYTES:
            bundle = _built(model, board, arch, app, shelve=True)
        try:
            _check_fit(bundle, model, board)
        except NidorError:
            if board.chip not in SHARED_RAM_BYTES or not board.native_budget_bytes:
                raise
            # There a forest's native code comes out of the heap, and a table takes a fifth of it.
            as_tables = board.model_copy(update={"native_budget_bytes": 0})
            return build_bundle(model, as_tables, arch, app)
    if board and board.wifi:
        return replace(bundle, heap_bytes=bundle.heap_bytes + board.wifi.ram_bytes)
    return bundle


def _built(
    model: Model | None, board: Board | None, arch: str, app: apps.App | None, shelve: bool
) -> Bundle:
    modules, groups, shelf = _sources(model, board, arch != BYTECODE, shelve)
    if board:
        modules = resident.with_spent(modules, groups)
    sources = linked(modules, groups)
    compiled = _compiled(modules, arch, groups)
    files = {f"{path.removesuffix('.py')}.mpy": content for path, content in compiled.items()}
    if app:
        sources[f"{apps.MODULE}.py"], files[f"{apps.MODULE}.mpy"] = app.source, app.compiled(arch)
    footprints = [measure(content) for content in files.values()]
    functions = [size for footprint in footprints for size in footprint.native_functions]
    if model and board:
        tables = with_even_tables(files[model_copy.TABLES])
        files[model_copy.TABLES] = tables = tables + bytes(len(tables) % 2) + b"".join(shelf)
        files[model_copy.REST] = model_copy.rest_of(model.to_json(), tables)
    if app:
        files[apps.COPY] = _gzipped(app.source)
    for part in board.parts.values() if board else ():
        files |= part.files(board, model)
    manifest = {
        "format": "nidor-bundle",
        "version": MANIFEST_VERSION,
        "arch": arch,
        "model": model.hash if model else None,
        "sensors": list(model.sensors if model else board.sensors if board else ()),
        "classes": list(model.labels) if model else [],
        "board": board.name if board else None,
        "app": app.name if app else None,
        "wiring": board.wiring if board else {},
        "files": {path: hashlib.sha256(content).hexdigest() for path, content in files.items()},
    }
    # Buffers and objects are left out, and about make up for what is shared or freed.
    idle = resident.idle(sources, groups, model, board, bool(app)) if board else set()
    pairs = zip(sources, footprints, strict=True)
    held = {path: footprint.heap_bytes for path, footprint in pairs if path not in idle}
    model_bytes = held.pop("nidor_model.py", 0) + max(map(len, shelf), default=0)
    heap_bytes, largest_bytes = sum(held.values()) + model_bytes, max(functions, default=0)
    return Bundle(sources, files, manifest, sum(functions), heap_bytes, model_bytes, largest_bytes)


def as_source(bundle: Bundle) -> Bundle:
    """For an interpreter that cannot load compiled files."""
    data = {path: content for path, content in bundle.files.items() if not path.endswith(".mpy")}
    if rest := data.pop(model_copy.REST, None):
        whole = model_copy.whole_of(rest, bundle.files[model_copy.TABLES])
        data[model_copy.WHOLE] = _gzipped(whole)
    sources = {path: text.encode() for path, text in bundle.sources.items()}
    return replace(bundle, files=sources | data)


def check_model_fits(model: Model, board: Board) -> None:
    """Raise what `build_bundle` would. Only a model near the limit takes as long as that."""
    board.fit(model)
    as_tables = {"nidor_model.py": model_source(model, viper=board.arch != BYTECODE)}
    (compiled,) = _compiled(as_tables, board.arch).values()
    if board.wifi or measure(compiled).heap_bytes > MAX_MODEL_HEAP_BYTES:
        build_bundle(model, board)

"""How long a unit can log before it must be pulled."""

import json
from dataclasses import dataclass

from nidor.signal.verdicts import load_nose
from nidor_codegen import layout
from nidor_codegen.board import Board
from nidor_codegen.bundle import Bundle
from nidor_codegen.model import Model
from nidor_fw import log, log_format
from nidor_fw.log_format import AMBIENT, AMBIENT_S, CYCLE, NOTE, SEGMENT_BYTES, Layout
from nidor_fw.recorder import Recorder
from nidor_fw.steady import FIRST_RECORDS, RECORD_S

FILESYSTEM_BLOCKS = 512  # The 2 MiB that stock MicroPython leaves of a 4 MiB flash.
DAY_S = 8 * 3600
TRIPS_A_DAY = 4
SMELLS_A_DAY = 3000 / 90  # For a unit with no valve.
# A folder takes two blocks: the root, /nidor, two slots, and /log, which may split in two.
_FOLDER_BLOCKS = 12
_TRIP_NOTES = (15, 0, 9, 9)  # The payloads of its boot, its end of warm-up, and two times.


@dataclass(frozen=True)
class Sizes:
    """Bytes in the log, with the context that the board has parts for."""

    header: int
    cycle: int
    ambient: int
    day: float


def log_sizes(model: Model | None, board: Board) -> Sizes:
    on_board = load_nose(model).model if model else Recorder(board.sensors, board.signal)
    about = log_format.describe(on_board, unit="0" * 12) | {"log": "0" * 8}
    frames = Layout(about, json.dumps(about, separators=(",", ":"), ensure_ascii=False).encode())
    parts = (board.climate, board.gps, board.obd, board.supply)
    mask = sum(1 << bit for bit, part in enumerate(parts) if part)
    cycle, ambient = (frames.frame_bytes(kind << 4 | mask) for kind in (CYCLE, AMBIENT))
    if not on_board.BASELINE_TICKS:
        day = cycle * (DAY_S / RECORD_S + TRIPS_A_DAY * FIRST_RECORDS)
    elif board.has_valve:
        sampling_s = (on_board.BASELINE_TICKS + on_board.BIN_ENDS[-1]) * on_board.PERIOD_US / 1e6
        day = cycle * DAY_S / (sampling_s + on_board.PURGE_S)
    else:
        day = ambient * DAY_S / AMBIENT_S + cycle * SMELLS_A_DAY
    day += TRIPS_A_DAY * sum(frames.frame_bytes(NOTE << 4, size) for size in _TRIP_NOTES)
    return Sizes(len(frames.header(0, 0)) * log_format.HEADER_COPIES, cycle, ambient, day)


def capacity_days(model: Model | None, board: Board, bundle: Bundle) -> float:
    """Days of eight hours that fit beside two such bundles, before any record is shortened."""
    sizes = log_sizes(model, board)
    slot = sum(log.file_blocks(len(file)) for file in layout.slot_files(bundle).values())
    taken = 2 * slot + log.file_blocks(len(layout.loader_file()))
    blocks = FILESYSTEM_BLOCKS - taken - _FOLDER_BLOCKS - log.SLACK_BLOCKS - log.LOW_BLOCKS
    segments = blocks / log.file_blocks(SEGMENT_BYTES)
    return max(0.0, segments * (SEGMENT_BYTES - sizes.header - sizes.cycle / 2) / sizes.day)


def capacity_text(model: Model | None, board: Board, bundle: Bundle) -> str:
    sizes = log_sizes(model, board)
    records = f"{sizes.cycle} B a cycle"
    if model and model.trace.steady:
        records = f"{sizes.cycle} B a record, at most one in {RECORD_S // 60} minutes on average"
    elif not board.has_valve:
        records = f"{sizes.ambient} B a minute, and {SMELLS_A_DAY:.0f} smells a day"
    return f"{int(capacity_days(model, board, bundle))} days of 8 hours ({records})"

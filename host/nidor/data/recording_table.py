"""Writing the recording table: one row for each reading."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from nidor.core.errors import NidorError
from nidor.core.files import replacing
from nidor.data.recording import PHASES, SIMULATED_PREFIX, Dataset, Recording
from nidor.data.spreadsheet import write_csv_parts

_PART_CELLS = 2_000_000  # Bounds the memory that writing needs.


def write_recording_table(path: Path, dataset: Dataset) -> None:
    """Write CSV, gzipped CSV or Parquet, as the name says."""
    if not path.name.lower().endswith((".csv", ".csv.gz", ".parquet")):
        raise NidorError(
            f"{path} is not named as a table.", "End its name with .csv, .csv.gz or .parquet."
        )
    recordings = [_marked(r) if dataset.simulated else r for r in dataset.recordings]
    if path.suffix.lower() == ".parquet":
        with replacing(path) as scratch:
            write_parquet(scratch, dataset.sensors, recordings, {})
    else:
        words = (word for r in recordings for word in (r.name, r.label, r.group))
        write_csv_parts(path, _parts(dataset.sensors, recordings), words)


def write_parquet(
    path: Path, sensors: Sequence[str], recordings: Sequence[Recording], metadata: dict[str, str]
) -> None:
    """Write row groups that each hold whole recordings."""
    parts = _parts(sensors, recordings)
    first = next(parts)
    # Readings are noise to a dictionary, and their ranges help no reader.
    repeated = [name for name in first.column_names if name not in (*sensors, "time_s")]
    with pq.ParquetWriter(
        path,
        first.schema.with_metadata(metadata),
        use_dictionary=repeated,
        write_statistics=False,
        write_page_checksum=True,
    ) as writer:
        writer.write_table(first, len(first))
        for part in parts:
            writer.write_table(part, len(part))


def _marked(recording: Recording) -> Recording:
    return replace(recording, name=SIMULATED_PREFIX + recording.name.removeprefix(SIMULATED_PREFIX))


def _parts(sensors: Sequence[str], recordings: Sequence[Recording]) -> Iterator[pa.Table]:
    facts = [_facts(recording) for recording in recordings]
    known = list(dict.fromkeys(name for fact in facts for name in fact))
    for start, stop in _batches(recording.values.size for recording in recordings):
        batch = recordings[start:stop]
        owner = np.repeat(np.arange(len(batch), dtype=np.int32), [len(r.time_s) for r in batch])
        phase_rows = [(r.onset, r.end - r.onset, len(r.time_s) - r.end) for r in batch]
        phase = np.repeat(np.tile(np.arange(3, dtype=np.int32), len(batch)), np.ravel(phase_rows))
        columns = {
            "recording": _repeated([r.name for r in batch], owner),
            "label": _repeated([r.label for r in batch], owner),
            "group": _repeated([r.group for r in batch], owner),
            "phase": _repeated(PHASES, phase),
            "time_s": np.concatenate([r.time_s for r in batch]).round(6),
        }
        for name in known:
            per_recording = [fact.get(name) for fact in facts[start:stop]]
            columns[name] = pa.array(per_recording, pa.float64()).take(owner)
        values = np.concatenate([r.values.T for r in batch], axis=1, dtype=np.float32)
        yield pa.table(columns | dict(zip(sensors, values, strict=True)))


def _facts(recording: Recording) -> dict[str, float]:
    facts = {"temperature_c": recording.temperature_c, "humidity_pct": recording.humidity_pct}
    facts |= {f"target_{name}": value for name, value in recording.targets.items()}
    return {name: value for name, value in facts.items() if value is not None}


def _batches(sizes: Iterable[int]) -> Iterator[tuple[int, int]]:
    start = stop = cells = 0
    for stop, size in enumerate(sizes, 1):
        cells += size
        if cells >= _PART_CELLS:
            yield start, stop
            start, cells = stop, 0
    if start < stop:
        yield start, stop


def _repeated(words: Sequence[str | None], owner: np.ndarray) -> pa.DictionaryArray:
    return pa.array(words, pa.string()).dictionary_encode().take(owner)

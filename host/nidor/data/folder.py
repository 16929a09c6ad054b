"""The dataset folder.

dataset.json names the sensors and the unit. Each append adds one Parquet file to raw/, which is
never written again; its footer lists its recordings, and one with an earlier recording's id takes
its place. Relabels, exclusions and moved onsets go to edits/.
"""

import hashlib
import os
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Unpack

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from nidor.core import documents
from nidor.core.errors import NidorError, damaged
from nidor.core.files import all_or_nothing, replacing
from nidor.core.wording import counted, some
from nidor.data.columns import key_of
from nidor.data.edits import Change, EditHistory, States
from nidor.data.recording import Dataset, Recording, Unit, unique_names
from nidor.data.recording_table import write_parquet


class Description(documents.Document):
    sensors: tuple[str, ...]
    unit: Unit
    simulated: bool


class Entry(BaseModel, frozen=True):
    """A recording without its readings."""

    id: str  # Edits refer to this.
    digest: str  # Of the readings.
    name: str
    label: str | None
    group: str | None
    rows: int
    onset: int
    end: int
    baseline_s: float
    exposure_s: float
    temperature_c: float | None
    humidity_pct: float | None
    targets: dict[str, float]
    excluded: bool = False
    reason: str = ""


class _Index(documents.Document):
    entries: list[Entry]


class DatasetFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.history = EditHistory(path)
        self._description_file = path / "dataset.json"
        self._raw = path / "raw"

    @property
    def exists(self) -> bool:
        return self._description_file.is_file()

    def description(self) -> Description:
        if not self.exists:
            raise NidorError(
                f"{self.path} is not a dataset folder: it has no dataset.json.",
                "Make one from your files with `nidor import`.",
            )
        return documents.parse(
            Description, self._description_file.read_bytes(), self._description_file
        )

    def check(self, sensors: Sequence[str], unit: Unit, simulated: bool) -> None:
        """Refuse recordings that do not belong with those already here."""
        if self.path.is_file():
            raise NidorError(
                f"{self.path} is a file.", "Give the name of a folder for the dataset."
            )
        if not self.exists:
            if documents.numbered(self._raw, ".parquet"):
                raise damaged(self.path, "dataset.json is missing")
            return
        held = self.description()
        held_kind = Dataset(held.sensors, held.unit, (), held.simulated)
        if clash := clash_between(held_kind, Dataset(tuple(sensors), unit, (), simulated)):
            raise NidorError(
                f"{self.path} holds {clash}.", "Use another folder for these recordings."
            )

    def append(
        self,
        dataset: Dataset,
        excluded_for: str = "",
        retimed: Mapping[str, Recording] | None = None,
    ) -> list[str]:
        """Add all the recordings or none, and return the names that they were given.

        One that is here already, with the same name and readings, is skipped. With a reason in
        `excluded_for`, they are kept but start out excluded. `retimed` gives, by id, new times and
        phases for recordings that are here; they keep their names, labels and edits.
        """
        self.check(dataset.sensors, dataset.unit, dataset.simulated)
        sensors = self.description().sensors if self.exists else dataset.sensors
        held = self._unedited()
        present = {(entry.name, entry.digest) for entry in held.values()}
        offered = [(r, digest_of(r, sensors)) for r in in_order(dataset, sensors)]
        fresh = [(r, digest) for r, digest in offered if (r.name, digest) not in present]
        names = list(unique_names((r.name for r, _ in fresh), {name for name, _ in present}))
        recordings = [replace(r, name=name) for (r, _), name in zip(fresh, names, strict=True)]
        entries = [
            _entry(r, digest, excluded_for)
            for r, (_, digest) in zip(recordings, fresh, strict=True)
        ]
        for key, recording in (retimed or {}).items():
            timing = {name: getattr(recording, name) for name in _TIMING_FIELDS}
            entries.append(held[key].model_copy(update=timing))
            (recording,) = in_order(replace(dataset, recordings=[recording]), sensors)
            recordings.append(_recording(entries[-1], recording.time_s, recording.values))
        if entries:
            described = Description(sensors=sensors, unit=dataset.unit, simulated=dataset.simulated)
            self._store(described, entries, recordings)
        return names

    @all_or_nothing()
    def _store(
        self, described: Description, entries: list[Entry], recordings: list[Recording]
    ) -> None:
        if not self.exists:
            documents.save(self._description_file, described)
        with replacing(documents.next_numbered(self._raw, ".parquet")) as scratch:
            footer = {"nidor": _Index(entries=entries).model_dump_json()}
            write_parquet(scratch, described.sensors, recordings, footer)

    def entries(self, edited: States | None = None) -> list[Entry]:
        """Every recording as it is labelled now, excluded ones too, in the order of arrival."""
        changes = self.history.current() if edited is None else edited
        entries = []
        for entry in self._unedited().values():
            if change := changes.get(entry.id):
                targets = entry.targets | change["targets"]
                entry = entry.model_copy(update=change | {"targets": targets})
            entries.append(entry)
        return entries

    def _unedited(self) -> dict[str, Entry]:
        segments = documents.numbered(self._raw, ".parquet")
        return {entry.id: entry for segment in segments for entry in _index(segment)}

    def load(self) -> Dataset:
        held = self.description()
        entries = self.entries()
        recordings = {e.id: r for e, r in self.read(e for e in entries if not e.excluded)}
        excluded = len(entries) - len(recordings)
        warnings = (
            (f"{self.path}: left out {counted(excluded, 'excluded recording')}.",)
            if excluded
            else ()
        )
        return Dataset(held.sensors, held.unit, list(recordings.values()), held.simulated, warnings)

    def read(
        self, entries: Iterable[Entry], sensors: Sequence[str] | None = None
    ) -> Iterator[tuple[Entry, Recording]]:
        """These recordings, in the order of their files. One that was timed anew comes again."""
        wanted, sensors = {e.id: e for e in entries}, sensors or self.description().sensors
        for segment in documents.numbered(self._raw, ".parquet"):
            if any(entry.id in wanted for entry in _index(segment)):
                for key, time_s, values in self._readings(segment, sensors, wanted):
                    yield wanted[key], _recording(wanted[key], time_s, values)

    def edit(self, entries: Iterable[Entry], description: str, **change: Unpack[Change]) -> None:
        self.history.add(description, {entry.id: change for entry in entries})

    def _readings(
        self, segment: Path, sensors: Sequence[str], wanted: Container[str]
    ) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        entries = iter(_index(segment))
        try:
            with pq.ParquetFile(segment, page_checksum_verification=True) as file:
                for group in range(file.num_row_groups):
                    places, start = {}, 0
                    while start < file.metadata.row_group(group).num_rows:
                        entry = next(entries)
                        if entry.id in wanted:
                            places[entry.id] = slice(start, start + entry.rows)
                        start += entry.rows
                    if not places:
                        continue
                    part = file.read_row_group(group, ["time_s", *sensors])
                    time_s = np.array(part["time_s"])
                    values = np.stack([part[name].to_numpy() for name in sensors], axis=1)
                    for key, rows in places.items():
                        yield key, time_s[rows], values[rows]
        except (pa.ArrowException, OSError, KeyError) as error:
            raise damaged(segment, error) from None


def _index(segment: Path) -> list[Entry]:
    try:
        written = segment.stat()
        return _footer(segment, written.st_ino, written.st_mtime_ns, written.st_size)
    except (pa.ArrowException, OSError) as error:
        raise damaged(segment, error) from None


@lru_cache(maxsize=20_000)  # `record` makes a file of each recording, and the studio asks often.
def _footer(segment: Path, *_version: object) -> list[Entry]:
    footer = (pq.read_schema(segment).metadata or {}).get(b"nidor", b"")
    return documents.parse(_Index, footer, segment).entries


def in_order(dataset: Dataset, sensors: Sequence[str]) -> Sequence[Recording]:
    """The recordings with their columns as in `sensors`, all of which the dataset has."""
    order = np.array([dataset.sensor_index(name) for name in sensors])
    if np.array_equal(order, np.arange(len(dataset.sensors))):
        return dataset.recordings
    return [replace(r, values=r.values[:, order]) for r in dataset.recordings]


def clash_between(held: Dataset, offered: Dataset) -> str | None:
    """What `held` has and `offered` lacks, if their recordings cannot be mixed."""
    if len(held.sensors) != len(offered.sensors) or None in map(offered.sensor_index, held.sensors):
        return f"the sensors {some(held.sensors, 16)}, not {some(offered.sensors, 16)}"
    if held.unit != offered.unit:
        return f"readings in {held.unit}, not {offered.unit}"
    if held.simulated != offered.simulated:
        kinds = ("real", "simulated")
        return f"{kinds[held.simulated]} recordings, not {kinds[offered.simulated]} ones"
    return None


def digest_of(recording: Recording, sensors: Sequence[str]) -> str:
    """The same for the same readings, whatever their file, name, label or order of columns."""
    order = sorted(range(len(sensors)), key=lambda index: key_of(sensors[index]))
    values = np.ascontiguousarray(recording.values[:, order], "<f4")
    return hashlib.sha256(values.data).hexdigest()[:20]


_TIMING_FIELDS = ("onset", "end", "baseline_s", "exposure_s")
_SHARED_FIELDS = ("name", "label", "group", "onset", "end", "temperature_c", "humidity_pct")


def _entry(recording: Recording, digest: str, excluded_for: str) -> Entry:
    return Entry(
        id=os.urandom(8).hex(),
        digest=digest,
        excluded=bool(excluded_for),
        reason=excluded_for,
        rows=len(recording.time_s),
        baseline_s=recording.baseline_s,
        exposure_s=recording.exposure_s,
        targets=dict(recording.targets),
        **{name: getattr(recording, name) for name in _SHARED_FIELDS},
    )


def _recording(entry: Entry, time_s: np.ndarray, values: np.ndarray) -> Recording:
    shared = {name: getattr(entry, name) for name in _SHARED_FIELDS}
    return Recording(time_s=time_s, values=values, targets=entry.targets, **shared)

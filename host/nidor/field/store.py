"""Pulled logs on the host. The raw segments are the truth, and every table is made from them."""

import json
from binascii import crc32
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nidor.core.errors import NidorError, Option
from nidor.core.files import Kind, all_or_nothing, claim, digest, replacing, write_bytes, write_text
from nidor.data.spreadsheet import write_csv
from nidor.field import dating
from nidor.field.records import setup_id
from nidor.field.segments import Segment, find_header, read_log
from nidor_codegen.errors import require_known_version
from nidor_codegen.model import Model, load_model
from nidor_fw.log_format import MAGIC

FORMAT = "nidor-field"
VERSION = 1
MARKER = "field.json"
_PARQUET = "records.parquet"
_TABLES = (_PARQUET, "records.csv", "notes.csv", "trips.csv")
_SEGMENT_NAME = "[0-9]" * 6 + "*.log"
_SENT = ".mqtt"
MAX_SEGMENT_BYTES = 1 << 20  # Thirty times what a unit writes.


def is_store(path: Path | str) -> bool:
    return (Path(path) / MARKER).is_file()


def _exported_tables(marker: Path) -> dict[str, str | None]:
    digests = _read_marker(marker.parent).get("digests", {})
    return {name: digests.get(name) for name in _TABLES}


_STORE = Kind("from nidor pull", lambda marker: _read_marker(marker.parent), _exported_tables)


@dataclass(frozen=True)
class Damage:
    records: int
    bytes: int


class FieldStore:
    def __init__(self, path: Path | str, may_be_new: bool = False) -> None:
        """A new store is made when something is first put in it."""
        self.path = Path(path)
        self._about: dict[str, Any] = {"format": FORMAT, "version": VERSION}
        if is_store(path):
            self._about = _read_marker(self.path)
        elif not may_be_new:
            raise NidorError(f"{path} holds no pulled field log.", "Make one with nidor pull.")
        elif self.path.is_file() or any(self.path.glob("[!.]*")):
            raise NidorError(
                f"{path} exists and is not a pulled field log.", "Name a new or empty folder."
            )

    def records(self) -> pd.DataFrame:
        """One row for each cycle or minute of ambient air. docs/reference/log.md has more."""
        return self._tables.records.copy(deep=False)

    def notes(self) -> pd.DataFrame:
        """One row for each boot, change of health, error and so on."""
        return self._tables.notes[dating.NOTE_COLUMNS].copy(deep=False)

    def trips(self) -> pd.DataFrame:
        """One row for each boot."""
        return dating.trips(self._tables)

    @property
    def descriptions(self) -> dict[str, dict[str, Any]]:
        """The sensors, classes and timing behind each `setup` of the records."""
        return {setup_id(s.layout): s.layout.description for s in self._segments if s.layout}

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(name for about in self.descriptions.values() for name in about["sensors"])
        )

    @property
    def simulated(self) -> bool:
        return bool(self._about.get("simulated"))

    @property
    def damage(self) -> Damage:
        lost, found = set(), set(self._tables.records["record"])
        for folder, segments in self._logs.items():
            log = folder.rpartition("-")[2]
            lost |= {dating.record_id(log, n) for segment in segments for n in segment.lost}
        return Damage(len(lost - found), sum(s.damaged_bytes for s in self._segments))

    @property
    def absent_segments(self) -> int:
        """How many a unit had freed before this store was given them."""
        folders = (self.path / "segments").glob("*-*")
        serials = ({_serial(file) for file in _segment_files(folder)} for folder in folders)
        return sum(max(held, default=0) - len(held) for held in serials)

    @property
    def lacks_valve(self) -> bool:
        """Whether the last trip logged the air between smells, as only such a unit does."""
        records = self._tables.records
        return "ambient" in set(records["kind"][records["trip"].isin(records["trip"].tail(1))])

    def deployed_model(self) -> Model | None:
        """The model that the unit pulled last was running."""
        digest = self._about.get("deployed")
        return load_model(self.model_path(digest)) if digest else None

    def model_path(self, digest: str) -> Path:
        # A log or a marker from elsewhere names it, and must not lead out of the folder.
        return self.path / "models" / Path(f"{digest}.json").name

    def segment_path(self, unit: str, log: str, serial: int, sent: bool = False) -> Path:
        """What was `sent` to a broker lies apart, since it may lack the positions."""
        return self.path / "segments" / f"{unit}-{log}" / f"{serial:06}{_SENT * sent}.log"

    def note(self, **facts: object) -> None:
        """Keep facts that the log itself does not hold, such as `deployed` and `simulated`."""
        self._about |= facts
        write_text(self.path / MARKER, json.dumps(self._about))

    def keep(self, path: Path, data: bytes) -> None:
        """Store a segment, or a longer copy of one. A copy that differs is kept beside it."""
        held = path.read_bytes() if path.exists() else b""
        if held.startswith(data):
            return
        if not data.startswith(held):
            write_bytes(path.with_name(f"{path.stem}-{crc32(held):08x}.log"), held)
        write_bytes(path, data)
        for cache in ("_logs", "_tables"):
            self.__dict__.pop(cache, None)

    def merge(self, source: Path) -> None:
        """Take in another store, or segments that were copied from a unit's /log folder."""
        files = _segment_files(source, "**/")
        if source.is_file() and source.match(_SEGMENT_NAME):
            files = [source]
        files = [file for file in files if file.stat().st_size <= MAX_SEGMENT_BYTES]
        files = [file for file in files if MAGIC in file.read_bytes()]  # Not a user's own logs.
        homes = {}
        for file in files:
            if header := find_header(file.read_bytes()):
                homes[file.parent] = header.layout.description
        if not homes:
            raise NidorError(
                f"{source} holds no field log.",
                "Give a folder made by nidor pull, "
                "or a copy of a unit's /log folder with its files' names unchanged.",
            )
        self.note()
        for file in files:
            if about := homes.get(file.parent):
                path = self.segment_path(
                    about["unit"], about["log"], _serial(file), _SENT in file.name
                )
                self.keep(path, file.read_bytes())
        for file in source.glob("models/*.json"):
            self.keep_model(load_model(file))
        if is_store(source):
            self._merge_facts(source)

    def keep_model(self, model: Model) -> None:
        write_text(self.model_path(model.hash), model.to_json())

    @all_or_nothing()
    def export(self) -> list[Path]:
        """Write the tables for other programs."""
        claim(self.path / MARKER, _STORE)
        records = self._tables.records.drop(columns="trace")
        parquet, *csvs = files = [self.path / name for name in _TABLES]
        with replacing(parquet) as scratch:
            records.to_parquet(scratch, index=False)
        for path, table in zip(csvs, (records, self.notes(), self.trips()), strict=True):
            write_csv(path, table)
        self.note(digests={path.name: digest(path) for path in csvs})
        return files

    def exported(self) -> pd.Series:
        """The records of the last finished export. What a cut-off pull copied is not among them."""
        try:
            return pd.read_parquet(self.path / _PARQUET, columns=["record"])["record"]
        except (OSError, ValueError):  # The next export writes it afresh.
            return pd.Series(dtype="str")

    def _merge_facts(self, source: Path) -> None:
        try:
            other = FieldStore(source)
        except NidorError:  # Merging is also how a store with a damaged marker is rebuilt.
            return
        deployed = self._about.get("deployed") or other._about.get("deployed")
        self.note(deployed=deployed, simulated=self.simulated or other.simulated)

    @cached_property
    def _logs(self) -> dict[str, list[Segment]]:
        return {
            folder.name: read_log([file.read_bytes() for file in _segment_files(folder)])
            for folder in sorted((self.path / "segments").glob("*-*"))
        }

    @property
    def _segments(self) -> list[Segment]:
        return [segment for segments in self._logs.values() for segment in segments]

    @cached_property
    def _tables(self) -> dating.Tables:
        return dating.from_segments(self._segments)


def _segment_files(folder: Path, within: str = "") -> list[Path]:
    return sorted(folder.glob(within + _SEGMENT_NAME))


def _serial(file: Path) -> int:
    return int(file.name[:6])


def _read_marker(path: Path) -> dict[str, Any]:
    try:
        about = dict(json.loads((path / MARKER).read_bytes()))
        version = int(about["version"])
    except (ValueError, KeyError, TypeError):
        raise NidorError(
            f"{path / MARKER} is damaged.",
            "The log itself is not in it: rebuild with `nidor pull {} {}`.",
            Option("from_", str(path)),
            Option("output", "NEW"),
        ) from None
    require_known_version(version, VERSION, path)
    return about

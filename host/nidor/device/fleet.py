"""Collecting every unit's log from a broker. Anyone may have written what it holds."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nidor import progress
from nidor.device.broker import Broker
from nidor.field import dating
from nidor.field.segments import find_header, read_log
from nidor.field.store import FieldStore
from nidor_codegen.model import MAX_CLASSES
from nidor_codegen.model.schema import Name
from nidor_codegen.parts.part import MAX_CHANNELS
from nidor_fw.log_format import MAX_ESTIMATES, SEGMENT_BYTES
from nidor_fw.trace import MAX_BINS

# These become the names of a folder and a file.
_UNIT = re.compile(r"nidor/([0-9a-f]{12,16})/availability")
_SEGMENT = re.compile(r"nidor/\w+/log/([0-9a-f]{8})/([1-9][0-9]{0,5})")
_OFFSET = re.compile(r"[0-9]{1,5}")
_Count = Annotated[int, Field(ge=0, lt=1 << 31)]


class _Cover(BaseModel):
    """What a unit says of a segment."""

    format: Literal[1]
    machine: str = ""
    bytes: int | None = None  # Once it has ended.


class _Description(BaseModel):
    """A header's description, as far as the tables rely on it."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False)
    model: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")] | None
    sensors: list[Name] = Field(min_length=1, max_length=MAX_CHANNELS)
    classes: list[Name] = Field(max_length=MAX_CLASSES)
    classifier: bool
    air_types: bool
    estimates: list[tuple[Name, tuple[float, float, bool]]] = Field(max_length=MAX_ESTIMATES)
    signal: Literal["conductance", "voltage", "count"]
    pedestal: _Count
    period_us: _Count
    baseline_ticks: _Count
    bin_ends: list[_Count] = Field(min_length=1, max_length=MAX_BINS)
    purge_s: _Count


@dataclass
class Collected:
    online: dict[str, bool] = field(default_factory=dict)  # Of each unit that the broker knows.
    log_bytes: int = 0  # That the store did not have.
    partial: list[str] = field(default_factory=list)  # Segments, by topic.
    unreadable: list[str] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if not self.online:
            warnings.append(
                "The broker holds nothing from any unit. `nidor doctor` tests a unit's connection."
            )
        if self.partial:
            warnings.append(
                f"The broker has only part of {len(self.partial)} segments, such as "
                f"{self.partial[0]}. A unit sends again what a broker has lost: pull later."
            )
        if self.unreadable:
            warnings.append(
                f"{len(self.unreadable)} segments on the broker, such as {self.unreadable[0]}, "
                "were left out. They are no unit's log, or are from a newer nidor."
            )
        return warnings


def collect(store: FieldStore, broker: Broker) -> Collected:
    """Nothing is taken off the broker, so any number of folders can be filled from it."""
    collected, covers = Collected(), dict[str, bytes]()
    for topic, word in sorted(broker.retained("nidor/+/availability").items()):
        if unit := _UNIT.fullmatch(topic):
            collected.online[unit[1]] = word == b"online"
            covers |= broker.retained(f"nidor/{unit[1]}/log/+/+")
    store.note()
    for topic in progress.track(sorted(filter(_SEGMENT.fullmatch, covers)), "Pulling the logs"):
        try:
            cover = _Cover.model_validate_json(covers[topic])
        except ValidationError:
            collected.unreadable.append(topic)
        else:
            _collect_segment(store, broker, topic, cover, collected)
    return collected


def _collect_segment(
    store: FieldStore, broker: Broker, topic: str, cover: _Cover, collected: Collected
) -> None:
    _, unit, _, log, serial = topic.split("/")
    by_cable, path = (store.segment_path(unit, log, int(serial), sent) for sent in (False, True))
    held = path.read_bytes() if path.exists() else b""
    cable_bytes = by_cable.stat().st_size if by_cable.exists() else 0
    held_bytes = max(len(held), cable_bytes)
    if cover.bytes and held_bytes >= cover.bytes:
        return
    data, is_whole = _joined(held, broker.retained(f"{topic}/+"))
    if not is_whole or len(data) < (cover.bytes or 0):
        collected.partial.append(topic)
    if data == held or len(data) <= cable_bytes:
        return
    if not _is_readable(data, unit, log):
        collected.unreadable.append(topic)
        return
    store.note(simulated=store.simulated or "simulated" in cover.machine)
    store.keep(path, data)
    collected.log_bytes += len(data) - held_bytes


def _joined(held: bytes, messages: dict[str, bytes]) -> tuple[bytes, bool]:
    """`held`, overlaid with the blocks up to the first gap; and whether there is no gap."""
    ends = ((topic.rpartition("/")[2], block) for topic, block in messages.items())
    for offset, block in sorted((int(end), block) for end, block in ends if _OFFSET.fullmatch(end)):
        if offset > len(held) or offset + len(block) > SEGMENT_BYTES:
            return held, False
        held = held[:offset] + block + held[offset + len(block) :]
    return held, True


def _is_readable(data: bytes, unit: str, log: str) -> bool:
    """One segment that broke the tables would break every later pull into the folder."""
    try:
        if not (header := find_header(data)):
            return False
        _Description.model_validate_json(header.layout.text)
        dating.trips(dating.from_segments(read_log([data])))
    except Exception:  # Checksums keep out damage, but not what was made up.
        return False
    return (header.layout.description["unit"], header.layout.description["log"]) == (unit, log)

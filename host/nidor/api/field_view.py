"""A pulled log as a screen shows it: trips, routes, traces and the smells that want a name."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from nidor.api.datasets import label
from nidor.api.signatures import File
from nidor.core.arrays import Floats
from nidor.core.errors import NidorError
from nidor.data.reader.cells import tidy
from nidor.field.labelling.book import LabelBook
from nidor.field.labelling.suggestions import grouped
from nidor.field.smells import FAINT, smells_of
from nidor.field.store import MARKER, FieldStore, is_store
from nidor.signal.responses import responses_of
from nidor.signal.traces import Traces
from nidor_codegen.model import RESERVED_LABELS, load_model
from nidor_codegen.model.timing import TraceSpec
from nidor_fw.responses import ZERO
from nidor_fw.trace import LEVELS_PER_OCTAVE

_KM_PER_DEGREE = 111.2


class UnknownSmell(NamedTuple):
    typical: str  # The record at the middle of the group.
    records: list[str]
    trips: int
    nearest: str | None  # The class that the unit voted for.


@dataclass
class RecordTrace:
    """Responses are sensors x bins, as ratios to the baseline, or to a steady model's reference."""

    sensors: tuple[str, ...]
    time_s: list[float]  # The middle of each bin, from the onset.
    steady: bool
    ratios: Floats
    # Each class's usual ratios: the one with most votes, then by distance. Empty if the folder
    # lacks the model that judged the record.
    nearest: dict[str, Floats] = field(default_factory=dict)


class FieldView:
    """A folder from `pull`, as it stood when this was made.

    `records` is indexed by name. It has the columns of docs/reference/log.md, with `label`,
    `excluded`, `smell` (the label, or else what the unit said), `running_s` (the unit's trips laid
    end to end), and `east_km` and `north_km` from the middle of all its positions.
    """

    def __init__(self, folder: File) -> None:
        self.folder = Path(folder)
        book = LabelBook(self.folder)
        self._store = store = book.store or FieldStore(self.folder)  # Which says what is wrong.
        self.simulated, self.tally = store.simulated, book.tally()
        self.latest_edit = next((edit.description for edit in book.history.edits()[::-1]), None)
        deployed = store.deployed_model()
        self.deployed = store.model_path(deployed.hash) if deployed else None
        self.classes = deployed.classes if deployed else ()

        trips = store.trips().set_index("trip")
        # An erased unit starts a new log, whose name says nothing of its age.
        began = trips.groupby("log")["start"].transform("min")
        trips = trips.assign(began=began).sort_values(["unit", "began", "log", "boot"])
        ends_s = trips.groupby("unit")["duration_s"].cumsum()
        self.trips = trips.drop(columns="began").assign(running_s=ends_s - trips["duration_s"])
        records = book.items
        self.records = records.assign(
            smell=records["label"].astype("str").fillna(smells_of(records)),
            running_s=self.trips["running_s"][records["trip"]].to_numpy() + records["uptime_s"],
            **_positions_km(records),
        )

    @staticmethod
    def stamp(folder: Path) -> tuple[int, ...]:
        """Quick, and different after each pull, edit or undo. Empty if nothing was pulled."""
        files = [folder / MARKER, *folder.glob("edits/*.json")] if is_store(folder) else []
        return tuple(sorted(file.stat().st_mtime_ns for file in files))

    def is_dated(self, trips: pd.DataFrame) -> bool:
        """Whether a calendar can show these trips: each has a date, and none is inside another."""
        trips = trips.sort_values("start")
        # Clocks are set by whole seconds, and drift.
        late = trips.groupby("unit")["end"].shift() - trips["start"] > pd.Timedelta(minutes=1)
        return bool(trips["start"].notna().all() and not late.any())

    def unknown_smells(self, most: int) -> list[UnknownSmell]:
        """The unlabelled groups that `label` suggests, in its order, less plain air."""
        records = self.records
        _, smells = grouped(records[records["smell"] != FAINT])
        firsts = smells.sort_values(["weight", "like"], ascending=False)["alike"].head(most)
        return [
            UnknownSmell(
                like, alike, records["trip"][alike].nunique(), _text(records["best"][like])
            )
            for like, alike in firsts.items()
        ]

    def name(self, records: list[str], smell: str) -> None:
        """As `label` does, but a name that no model could learn is refused now."""
        if tidy(smell).casefold() in ("", FAINT, *RESERVED_LABELS):
            cause = (
                f"“{smell}” is the unit's own word." if tidy(smell) else "The smell needs a name."
            )
            raise NidorError(cause, "Say what it was, such as solvent.")
        label(self.folder, records, set=smell)

    def trace(self, name: str) -> RecordTrace | None:
        """None for a minute of ambient air, and for a cycle that was shortened to save space."""
        record = self.records.loc[name]
        if record["trace"] is None:
            return None
        about = self._store.descriptions[record["setup"]]
        spec = TraceSpec(**{key: about[key] for key in TraceSpec.model_fields})
        sensors, names = tuple(about["sensors"]), np.array([name])
        levels = np.frombuffer(record["trace"], "<u2").reshape(1, len(sensors), -1)
        warmth, damp = np.array([[record["temperature_c"]], [record["humidity_pct"]]])
        traces = Traces(spec, sensors, levels, names, names, names, warmth, damp)
        file = self._store.model_path(record["model"])
        model = load_model(file) if file.is_file() else None
        own = _octaves(responses_of(traces, model.compensation if model else None)[0])
        own[record[[f"level_{sensor}" for sensor in sensors]].isna().to_numpy()] = np.nan  # Faulty.
        middles = np.subtract(spec.bin_ends, np.divide(spec.bin_ticks, 2)) / spec.rate_hz
        trace = RecordTrace(sensors, middles.tolist(), spec.steady, np.exp2(own))
        if model and model.signatures:
            usual = _octaves(np.reshape(model.signatures, (len(model.classes), len(sensors), -1)))
            distances = np.nansum((usual - own) ** 2, axis=(1, 2))
            order = np.lexsort((distances, np.array(model.classes) != record["best"]))
            trace.nearest = {model.classes[index]: np.exp2(usual[index]) for index in order}
        return trace


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _octaves(responses: np.ndarray) -> Floats:
    """The bins alone: each sensor's first response is its extreme."""
    return (responses[..., 1:] - float(ZERO)) / LEVELS_PER_OCTAVE


def _positions_km(records: pd.DataFrame) -> dict[str, pd.Series]:
    north, east = records["latitude"], records["longitude"]
    fixed = (north.abs() + east.abs()) > 1e-4  # Receivers give 0, 0 before their first fix.
    north, east = north.where(fixed), east.where(fixed)
    east = (east - east.max() + 180) % 360 - 180  # A route may cross the date line.
    narrowing = np.cos(np.radians(north.mean()))
    return {
        "east_km": (east - east.mean()) * _KM_PER_DEGREE * narrowing,
        "north_km": (north - north.mean()) * _KM_PER_DEGREE,
    }

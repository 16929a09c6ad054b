"""The open log, and the user's place in it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any, TypeVar

from nidor import api
from nidor.studio.state import Studio

if TYPE_CHECKING:
    import pandas as pd

PAGE_ROWS = 8
_SUGGESTED = 40
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Place:
    unit: str = ""
    trip: str = ""  # Empty for all of the unit's.
    record: str = ""
    smell: str = ""  # Narrows the list of records.
    group: str = ""  # Likewise, by an unknown smell's typical record.
    page: int = 0  # Of that list: the one with `record`.


class Log:
    """A pulled folder as it stood at one time."""

    def __init__(self, folder: Path) -> None:
        self.view = view = api.FieldView(folder)
        self.unknown = {smell.typical: smell for smell in view.unknown_smells(_SUGGESTED)}
        self.units = view.trips["unit"].unique().tolist()

    def trips(self, place: Place) -> "pd.DataFrame":
        trips = self.view.trips
        return trips.loc[[place.trip]] if place.trip else trips[trips["unit"] == place.unit]

    def records(self, place: Place) -> "pd.DataFrame":
        records = self.view.records
        return records[records["trip"].isin(self.trips(place).index)]

    def listed(self, place: Place) -> "pd.DataFrame":
        """A group spans all units and trips. Minutes of plain air are left out."""
        if place.group:
            return self.view.records.loc[self.unknown[place.group].records]
        records = self.records(place)
        if place.smell:
            return records[records["smell"] == place.smell]
        return records[records["smell"].notna() | (records["kind"] != "ambient")]

    def settled(self, place: Place) -> Place:
        """The nearest place that this log has."""
        view = self.view
        unit = place.unit
        if unit not in self.units:
            unit = view.records["unit"].get(place.record, next(iter(self.units), ""))
        trip = place.trip if view.trips["unit"].get(place.trip) == unit else ""
        place = replace(
            place, unit=unit, trip=trip, group=place.group * (place.group in self.unknown)
        )
        if place.smell and not (self.records(place)["smell"] == place.smell).any():
            place = replace(place, smell="")
        if place.record not in (names := self.listed(place).index):
            groups = ([smell.typical, *smell.records] for smell in self.unknown.values())
            unknown = (name for group in groups for name in group if name in names)
            place = replace(place, record=next(unknown, next(iter(names), "")))
        row = names.get_loc(place.record) if place.record else 0
        return replace(place, page=row // PAGE_ROWS)


class Browsing:
    def __init__(self, studio: Studio) -> None:
        self._studio, self._reading = studio, RLock()
        self._stamp: object = None
        self.folder = studio.project.field
        # The folder itself until it has been read, and None if nothing was pulled into it.
        self.opened: Log | Exception | Path | None = self.folder
        self.place = Place()

    @property
    def log(self) -> Log | None:
        return opened if isinstance(opened := self.opened, Log) else None

    def choose(self, folder: Path) -> None:
        if folder != self.folder or isinstance(self.opened, Exception):
            self.folder = self.opened = folder
            self._stamp = None

    def go(self, **changes: Any) -> None:
        if log := self.log:
            self.place = log.settled(replace(self.place, **changes))

    def refresh(self) -> None:
        """Read the folder again if anyone, the command line too, has changed it. May take long."""
        if not self._reading.acquire(blocking=False):  # Whoever holds it will show the outcome.
            return
        try:
            stamp = api.FieldView.stamp(folder := self.folder)
            if (folder, stamp) != self._stamp:
                self._stamp = folder, stamp
                log = Log(self.path()) if stamp else None
                self.place = log.settled(self.place) if log else Place()
                self.opened = log
        except Exception as error:  # Shown as any job's is.
            if not isinstance(error, api.NidorError | OSError):
                logging.getLogger(__name__).exception("Reading %s failed", self.folder)
            self.opened = error
        finally:
            self._reading.release()

    def path(self) -> Path:
        """The folder, once it is seen to hold no link that leads out of the project."""
        return self._studio.project.path(self.folder)

    def edit(self, change: Callable[[Path], _Result]) -> _Result:
        """Change the folder, which is shown again once, when that is done."""
        with self._reading:
            result = change(self.path())
            self.refresh()
        return result

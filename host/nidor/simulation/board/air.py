"""What the simulated board's sensors smell."""

from collections import Counter
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from nidor.data.recording import Dataset, Recording, Unit
from nidor.simulation.drive import Drive

Times = NDArray[np.float64]
Rows = NDArray[np.float64]
ROOM = (20.0, 50.0)  # Degrees Celsius and percent humidity.
_RECOVERY_S = 4.0  # Short, so that nothing of one recording is left in the baseline of the next.
_RESTING_S = 10.0
_WAFT_EVERY_S = 600.0
_ROAD_AHEAD_S = 600.0


class Air(Protocol):
    sensors: tuple[str, ...]
    unit: Unit
    period_s: float  # The board holds each row this long.

    def switch(self, time_s: float, sampling: bool) -> None:
        """The sample starts, or stops, reaching the sensors."""

    def read(self, times_s: Times) -> Rows:
        """Rows x sensors if nothing is switched meanwhile. The board asks ahead of time."""

    def climate(self, time_s: float) -> tuple[float, float]:
        """Degrees Celsius and percent humidity."""


class RecordedAir:
    """Plays the next recording each time the valve opens, and its baseline until then."""

    def __init__(self, dataset: Dataset, made_for_board: bool = False) -> None:
        """Recordings of other sensors than the board's are scaled into its range."""
        self.made_for_board = made_for_board
        self.sensors, self.unit = dataset.sensors, dataset.unit
        self._recordings = dataset.recordings
        steps = [np.median(np.diff(recording.time_s)) for recording in dataset.recordings]
        self.period_s = float(np.median(steps))
        self.played: list[Recording] = []
        self._turns: Counter[str | None] = Counter()
        self._label: str | None = None
        self._sampling = False
        self._switched_s = 0.0
        self._left_over = np.zeros(len(self.sensors))
        self._coming = self._choose()

    def present(self, label: str | None) -> None:
        """From now on play recordings of this class; with None, all in turn.

        A class that the dataset lacks is clean air.
        """
        self._label = label
        self._coming = self._choose()

    def span(self) -> Rows:
        """Each sensor's lowest and highest value, aside from spikes and from times it was dead."""
        edges = np.array([np.percentile(r.values, (2, 98), axis=0) for r in self._recordings])
        flat = edges[:, :1] == edges[:, 1:]
        alive = np.where(flat & ~flat.all(axis=0), np.nan, edges)
        return np.array([np.nanmin(alive[:, 0], axis=0), np.nanmax(alive[:, 1], axis=0)])

    def switch(self, time_s: float, sampling: bool) -> None:
        if sampling and (self._label is None or self._label == self._coming.label):
            self.played.append(self._coming)
            self._turns[self._label] += 1
            self._sampling, self._switched_s = True, time_s
        elif self._sampling:
            last = self.read(np.array([time_s]))[0]
            self._coming = self._choose()
            self._left_over = last - _resting(self._coming)
            self._sampling, self._switched_s = False, time_s

    def read(self, times_s: Times) -> Rows:
        since_s = times_s - self._switched_s
        if self._sampling:
            return _exposed(self.played[-1], since_s)
        fading = np.exp(-since_s / _RECOVERY_S)[:, None]
        return _resting(self._coming) + fading * self._left_over

    def climate(self, time_s: float) -> tuple[float, float]:
        recording = self.played[-1] if self._sampling else self._coming
        if recording.temperature_c is None or recording.humidity_pct is None:
            return ROOM
        return recording.temperature_c, recording.humidity_pct

    def _choose(self) -> Recording:
        of_class = self._label and [r for r in self._recordings if r.label == self._label]
        choices = of_class or self._recordings
        return choices[self._turns[self._label] % len(choices)]


class OpenAir(RecordedAir):
    """For a board with no valve: until a class is presented, the recordings drift by in turn."""

    def __init__(self, dataset: Dataset, made_for_board: bool = False) -> None:
        super().__init__(dataset, made_for_board)
        self.wafts = dataset.recordings

    def read(self, times_s: Times) -> Rows:
        if self._label or self._sampling:
            return super().read(times_s)
        resting = _resting(self._recordings[0])
        rows = np.tile(resting.astype(np.float64), (len(times_s), 1))
        turns, since_s = np.divmod(times_s - _WAFT_EVERY_S / 2, _WAFT_EVERY_S)
        for turn in np.unique(turns[turns >= 0]):
            recording, during = self.wafts[int(turn) % len(self.wafts)], turns == turn
            # All start from one baseline, since a step to another would itself be a smell.
            ratios = _exposed(recording, since_s[during]) / np.maximum(_resting(recording), 1e-9)
            over_s = np.maximum(since_s[during] - recording.exposure_s, 0)
            rows[during] *= 1 + (ratios - 1) * np.exp(-over_s / _RECOVERY_S)[:, None]
        return rows


class RoadAir(RecordedAir):
    """A drive, from `start_s` of the board's time on, whenever no class is presented.

    `dataset` is the bench for the same sensors, in the same order.
    """

    def __init__(
        self, dataset: Dataset, drive: Drive, has_valve: bool, made_for_board: bool = False
    ) -> None:
        super().__init__(dataset, made_for_board)
        self.drive, self.start_s = drive, 0.0
        self._has_valve = self._shut = has_valve
        self._course, self._known_until_s = drive.course(0, 0), 0.0

    def switch(self, time_s: float, sampling: bool) -> None:
        if self._label or self._sampling:
            super().switch(time_s, sampling)
        elif self._has_valve:
            self._shut = not sampling
            self._look_ahead(self._on_road(np.array([time_s])))

    def read(self, times_s: Times) -> Rows:
        if self._label:
            return super().read(times_s)
        if (times_s := self._on_road(times_s))[-1] > self._known_until_s:
            self._look_ahead(times_s)
        return self.drive.ohms(times_s, self._course).astype(np.float64)

    def climate(self, time_s: float) -> tuple[float, float]:
        if self._label:
            return super().climate(time_s)
        temperature_c, humidity_pct = self.drive.climate(self._on_road(np.array([time_s])))
        return float(temperature_c[0]), float(humidity_pct[0])

    def _on_road(self, times_s: Times) -> Times:
        return np.maximum(times_s - self.start_s, 0)

    def _look_ahead(self, times_s: Times) -> None:
        self._known_until_s = times_s[-1] + _ROAD_AHEAD_S
        self._course = self.drive.course(times_s[0], self._known_until_s, self._course, self._shut)


def _resting(recording: Recording) -> Rows:
    """The level just before the onset. Looping a real baseline would make it drift for ever."""
    time_s = recording.time_s[: max(recording.onset, 1)]
    return np.median(recording.values[: len(time_s)][time_s >= time_s[-1] - _RESTING_S], axis=0)


def _exposed(recording: Recording, since_s: Times) -> Rows:
    """The exposure, and then its last reading for as long as the valve stays open."""
    # A board opens its valve just after the last reading of the baseline.
    rows = slice(max(recording.onset - 1, 0), recording.end)
    time_s = recording.time_s[rows] - recording.time_s[rows.start]
    return np.column_stack([np.interp(since_s, time_s, one) for one in recording.values[rows].T])

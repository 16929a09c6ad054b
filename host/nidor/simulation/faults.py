"""Ways in which a sensor breaks, applied to simulated or real recordings."""

from dataclasses import replace

import numpy as np

from nidor.core.errors import NidorError
from nidor.data.recording import Dataset, Recording, Unit
from nidor.simulation.adc import Readings
from nidor.simulation.dynamics import stream

FAULTS = ("stuck", "open", "short", "noisy", "floating", "frozen", "poisoned")

# What an open and a shorted sensor read, as multiples of the lowest and highest sound readings.
_OPEN_OR_SHORT = 100.0
_SUPPLY_V = 5.0
_LOOSE_CONTACT = 0.5  # Standard deviation of the logarithm.
_POISONED_RESPONSE = 0.03
# A floating input forgets its sensor, and wanders to a new level in these seconds.
_FLOATING_S = 5.0
_FLOATING = 0.3  # Standard deviation of the logarithm.


def with_fault(dataset: Dataset, sensor: str, kind: str, seed: int = 0) -> Dataset:
    """A copy of `dataset` in which `sensor` is broken throughout; or frozen halfway through."""
    if kind not in FAULTS:
        raise NidorError(f"There is no fault {kind!r}.", f"Choose from {', '.join(FAULTS)}.")
    if sensor not in dataset.sensors:
        raise NidorError(
            f"There is no sensor {sensor!r}.", f"Choose from {', '.join(dataset.sensors)}."
        )
    column = dataset.sensors.index(sensor)
    rails = _rails(dataset, column)
    random = stream("fault", seed, sensor)

    def broken(recording: Recording) -> Recording:
        values = recording.values.copy()
        sound = values[:, column]
        if kind == "frozen":
            halfway = (recording.onset + recording.end) // 2
            sound[halfway:] = sound[halfway]
        elif kind == "floating":
            turns_s = np.arange(recording.time_s[0], recording.time_s[-1], _FLOATING_S)
            wander = np.interp(recording.time_s, turns_s, random.normal(0, _FLOATING, len(turns_s)))
            sound[:] = sound[0] * np.exp(wander)
        else:
            sound[:] = rails[kind] if kind in rails else _degraded(sound, kind, random)
        return replace(recording, values=values)

    return replace(dataset, recordings=[broken(recording) for recording in dataset.recordings])


def _rails(dataset: Dataset, column: int) -> dict[str, float]:
    """The constant readings of a stuck, an open and a shorted sensor."""
    columns = [recording.values[:, column] for recording in dataset.recordings]
    low, high = min(float(c.min()) for c in columns), max(float(c.max()) for c in columns)
    ends: dict[Unit, tuple[float, float]] = {
        "ohms": (high * _OPEN_OR_SHORT, low / _OPEN_OR_SHORT),
        "volts": (0.0, max(high, _SUPPLY_V)),
        "counts": (0.0, 2.0 ** int(high).bit_length() - 1),
    }
    when_open, when_shorted = ends[dataset.unit]
    return {"stuck": float(columns[0][0]), "open": when_open, "short": when_shorted}


def _degraded(sound: Readings, kind: str, random: np.random.Generator) -> Readings:
    if kind == "noisy":
        return sound * random.lognormal(0, _LOOSE_CONTACT, len(sound)).astype(np.float32)
    return deadened(sound, sound[0], _POISONED_RESPONSE, _noise(sound), random)


def _noise(readings: Readings) -> float:
    """The standard deviation of white noise, from the median step, which ignores the response."""
    return float(np.median(np.abs(np.diff(readings)))) / 0.954


def deadened(
    sound: Readings,
    baseline: Readings | float,
    response_left: float,
    noise: float,
    random: np.random.Generator,
) -> Readings:
    """Readings that stay at the baseline but for a share of the response, and noise."""
    jitter = noise * random.standard_normal(sound.shape, dtype=np.float32)
    return np.abs(baseline + response_left * (sound - baseline) + jitter)

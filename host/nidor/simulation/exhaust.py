"""The exhaust paper's experiment, simulated: engines on a bench, sampled over several days."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nidor import progress
from nidor.core.arrays import Floats
from nidor.core.errors import NidorError
from nidor.data.recording import Dataset, Recording
from nidor.simulation.adc import Adc
from nidor.simulation.chamber import Chamber
from nidor.simulation.dynamics import stream
from nidor.simulation.faults import with_fault
from nidor.simulation.gases import (
    CLEAN_AIR,
    ENGINE_STATES,
    GASES,
    Climate,
    pollutants,
    smell_ppm,
)
from nidor.simulation.oxide import MAX_DAY
from nidor.simulation.sensor_types import PAPER_SENSORS, sensor_type

MAX_READINGS = 500_000_000  # 2 GB
MAX_RECORDINGS = 100_000
ESP32_ADC = Adc()
_NIGHT_S = 12 * 3600
# Assumed: an engine does not repeat itself. Standard deviations of each gas's logarithm.
_SCATTER_BY_DAY = 0.05
SCATTER_BY_SAMPLE = 0.05

Shares = Mapping[str, float]  # Of each smell in one sample.


@dataclass(frozen=True)
class _Timing:
    rate_hz: float
    baseline_s: float
    exposure_s: float
    recovery_s: float
    purge_s: float

    def __post_init__(self) -> None:
        if not (np.isfinite(list(vars(self).values())).all() and self.rate_hz > 0):
            raise NidorError(
                "The rate or a time is out of range.",
                "Give a rate above zero, and times that are finite.",
            )
        if min(self.rows(self.baseline_s), self.rows(self.exposure_s)) < 2 or self.recovery_s < 0:
            raise NidorError(
                "The baseline and the exposure need two readings each, and the recovery cannot "
                "be negative.",
                "Raise the rate or the times.",
            )
        if self.unrecorded_s < 0:
            raise NidorError(
                f"The baseline and the recovery are parts of the {self.purge_s:g} s purge, and do "
                "not fit in it.",
                "Shorten them or lengthen the purge.",
            )

    def rows(self, seconds: float) -> int:
        return round(seconds * self.rate_hz)

    @property
    def unrecorded_s(self) -> float:
        return self.purge_s - self.baseline_s - self.recovery_s


def simulate_exhaust(
    *,
    smells: Sequence[str] = ENGINE_STATES,
    repeats: int = 45,
    blanks: int = 0,
    mixtures: int = 0,
    sensors: Sequence[str] = PAPER_SENSORS,
    days: int = 5,
    first_day: int = 0,
    rate_hz: float = 50,
    baseline_s: float = 10,
    exposure_s: float = 90,
    recovery_s: float = 0,
    purge_s: float = 210,
    unit: int = 0,
    faults: Mapping[str, str] | None = None,
    adc: Adc | None = ESP32_ADC,
    seed: int = 0,
) -> Dataset:
    """Record each smell `repeats` times, in random order, spread evenly over `days`.

    `unit` picks the physical sensors and `first_day` their age, while `seed` changes only the
    experiment. `blanks` adds recordings of clean air, and `mixtures` blends of two smells.
    `faults` maps a sensor to a kind of fault. With `adc=None` the resistances are the true ones.
    """
    timing = _Timing(rate_hz, baseline_s, exposure_s, recovery_s, purge_s)
    if days < 1 or not 0 <= first_day <= MAX_DAY + 1 - days:
        raise NidorError(
            f"Cannot simulate {days} days from day {first_day}.",
            f"Simulate at least one day, between day 0 and day {MAX_DAY}.",
        )
    samples = _samples(smells, repeats, blanks, mixtures, seed)
    readings = len(samples) * len(sensors) * timing.rows(baseline_s + exposure_s + recovery_s)
    if readings > MAX_READINGS:
        raise NidorError(
            f"That is {readings:,} readings, and the limit is {MAX_READINGS:,}.",
            "Lower the rate, the times or the repeats.",
        )

    chamber = Chamber(sensors, unit, first_day, seed)
    load_ohm = np.array([load_ohm_for(name) for name in sensors], dtype=np.float32)
    noise = stream("adc", seed, unit, first_day)
    work = (
        sample
        for day in range(days)
        for sample in _bring_samples(chamber, first_day + day, samples[day::days], seed)
    )
    recordings = []
    for position, shares, ppm in progress.track(work, "Simulating exhaust", len(samples)):
        true = _record(chamber, timing, position, "+".join(shares), ppm)
        values = adc.measure(true.values, load_ohm, noise) if adc else true.values
        components = {smell: shares.get(smell, 0.0) for smell in smells if mixtures}
        recordings.append(replace(true, values=values, targets={**true.targets, **components}))
    dataset = Dataset(tuple(sensors), "ohms", recordings, simulated=True)
    for sensor, kind in (faults or {}).items():
        dataset = with_fault(dataset, sensor, kind, seed)
    return dataset


def _samples(
    smells: Sequence[str], repeats: int, blanks: int, mixtures: int, seed: int
) -> list[Shares]:
    total = len(smells) * repeats + blanks + mixtures
    if min(repeats, blanks, mixtures) < 0 or not 1 <= total <= MAX_RECORDINGS:
        raise NidorError(
            "Cannot make these numbers of recordings.",
            f"Ask for 1 to {MAX_RECORDINGS:,} recordings, and no negative number.",
        )
    different = sorted(set(smells))
    if mixtures and len(different) < 2:
        raise NidorError("A mixture needs two different smells.", "Name another one.")
    samples: list[Shares] = [{smell: 1.0} for smell in smells for _ in range(repeats)]
    samples += [{CLEAN_AIR: 1.0}] * blanks
    random = stream("mixtures", seed)
    for _ in range(mixtures):
        first, second = sorted(random.choice(different, 2, replace=False).tolist())
        share = round(random.uniform(0.2, 0.8), 2)
        samples.append({first: share, second: round(1 - share, 2)})
    return samples


def _bring_samples(
    chamber: Chamber, day: int, samples: Sequence[Shares], seed: int
) -> Iterator[tuple[int, Shares, Floats]]:
    """Each sample's place in the day, shares and ppm, with the chamber in that hour's weather."""

    def today(smell: str) -> Floats:
        engine = stream("engine", seed, day, smell)
        return smell_ppm(smell) * engine.lognormal(0, _SCATTER_BY_DAY, len(GASES))

    random = stream("day", seed, day)
    morning_c, morning_pct = random.normal(20, 3), np.clip(random.normal(55, 10), 25, 85)
    chamber.day = day
    chamber.breathe(CLEAN_AIR, _NIGHT_S, rate_hz=0)
    for position, index in enumerate(random.permutation(len(samples))):
        # The room warms towards the afternoon, and the same water is then a lower humidity.
        warming_c = 3 * np.sin(np.pi * position / len(samples)) + random.normal(0, 0.1)
        humidity_pct = morning_pct * np.exp(-0.06 * warming_c) + random.normal(0, 0.5)
        chamber.climate = Climate(morning_c + warming_c, humidity_pct)
        ppm = np.sum([share * today(smell) for smell, share in samples[index].items()], axis=0)
        yield position, samples[index], ppm * random.lognormal(0, SCATTER_BY_SAMPLE, len(GASES))


def _record(chamber: Chamber, timing: _Timing, position: int, label: str, ppm: Floats) -> Recording:
    """The true resistances."""
    baseline = chamber.breathe(CLEAN_AIR, timing.baseline_s, timing.rate_hz)
    exposure = chamber.breathe(ppm, timing.exposure_s, timing.rate_hz)
    recovery = chamber.breathe(CLEAN_AIR, timing.recovery_s, timing.rate_hz)
    chamber.breathe(CLEAN_AIR, timing.unrecorded_s, rate_hz=0)
    ohms = np.ascontiguousarray(np.concatenate([baseline, exposure, recovery]))
    group = f"day-{chamber.day + 1:03}"
    return Recording(
        name=f"{group}-{position + 1:03}",
        label=label,
        group=group,
        time_s=np.arange(len(ohms)) / timing.rate_hz,
        values=ohms,
        onset=len(baseline),
        end=len(baseline) + len(exposure),
        temperature_c=round(float(chamber.climate.temperature_c), 1),
        humidity_pct=round(float(chamber.climate.humidity_pct), 1),
        targets={name: round(value, 1) for name, value in pollutants(ppm).items()},
    )


def load_ohm_for(sensor: str) -> float:
    """The paper gives no loads. These leave room on the side to which each sensor moves."""
    kind = sensor_type(sensor)
    made_for_no2 = min(kind.gases, key=lambda gas: kind.gases[gas][0]) == "NO2"
    return kind.air_ohm * (2 if made_for_no2 else 1 / 3)

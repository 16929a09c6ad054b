"""A drive through open air, with its truth: smells come and go, and no valve marks them."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidor.core.arrays import Floats
from nidor.core.errors import NidorError
from nidor.data.importer.air_log import Smell
from nidor.simulation.adc import Adc
from nidor.simulation.chamber import DILUTION
from nidor.simulation.dynamics import Kinetics, stream
from nidor.simulation.exhaust import ESP32_ADC, MAX_READINGS, SCATTER_BY_SAMPLE, load_ohm_for
from nidor.simulation.gases import ENGINE_STATES, GASES, smell_ppm, water_g_m3
from nidor.simulation.oxide import MAX_DAY, OxideArray
from nidor.simulation.sensor_types import PAPER_SENSORS

# What the road has and a bench has not. Each can be left out, to see what it costs.
HAZARDS = ("strength", "gusts", "short", "second", "false-start", "humidity", "drift")
MAX_HOURS = 24 * 100
BLOCK_ROWS = 1 << 15

# All assumed. A pair is a range, which is drawn from evenly on a log scale.
_FIRST_PLUME_S = 300.0
_CLEAR_S = (240, 900)
_LASTS_S = (90, 240)
_STRENGTH = (0.3, 2)  # Of a sample at the bench.
_GUST_S = (2, 10)
_GUST_SCATTER = 0.3  # Of the concentration's logarithm.
_SHORT_SHARE, _SHORT_S = 0.2, (15, 60)
_SECOND_SHARE, _SECOND_AFTER_S = 0.15, (20, 120)
_FALSE_START_SHARE, _FALSE_START_S, _FALSE_START_AHEAD_S = 0.15, (1, 4), (15, 60)
_FALSE_START_STRENGTH = (0.05, 0.3)
_HUMIDITY_HOLDS_S, _HUMIDITY_TURNS_S, _HUMIDITY_STEP_PCT = (1200, 5400), (10, 60), (8, 25)
_WEATHER = (20.0, 55.0)  # Degrees Celsius and percent humidity.
_DAY_SWING_C = 4.0
# Each baseline wanders as a sum of waves, whose height grows as a random walk's would.
_WAVES_S = 600 * 1.9 ** np.arange(7)
_WANDER_IN_AN_HOUR = 0.02  # Of ln(G).


@dataclass(frozen=True)
class Plume(Smell):
    strength: float  # 1 is a sample at the bench.
    hazards: tuple[str, ...]  # Any of "short", "second" and "false-start".


class Course(NamedTuple):
    """How the sensors respond to the gusts of some time: see `Kinetics.approach`."""

    starts_s: Floats
    steady: Floats
    gaps: Floats
    lags_s: Floats

    def at(self, time_s: Floats) -> tuple[Floats, Floats]:
        """The steady responses, and the gaps that are left."""
        gust = np.maximum(np.searchsorted(self.starts_s, time_s, "right") - 1, 0)
        since_s = np.maximum(time_s - self.starts_s[gust], 0)[:, None, None]
        return self.steady[gust], self.gaps[gust] * np.exp(-since_s / self.lags_s[gust])


def _between(random: np.random.Generator, bounds: tuple[float, float]) -> float:
    return float(np.exp(random.uniform(*np.log(bounds))))


class Drive:
    """The air is a function of time, so every rate samples the same drive, and a longer drive
    begins with the shorter one. After its end the air is clean.

    `unit` picks the physical sensors and `day` their age, as in `simulate_exhaust`.
    """

    def __init__(
        self,
        hours: float = 1,
        *,
        smells: Sequence[str] = ENGINE_STATES,
        sensors: Sequence[str] = PAPER_SENSORS,
        hazards: Collection[str] = HAZARDS,
        unit: int = 0,
        day: int = 0,
        seed: int = 0,
    ) -> None:
        if not (0 < hours <= MAX_HOURS and 0 <= day <= MAX_DAY and smells):
            raise NidorError(
                f"Cannot simulate {hours:g} hours on day {day}, with {len(smells)} smells.",
                f"Give up to {MAX_HOURS:,} hours, a day from 0 to {MAX_DAY}, and a smell.",
            )
        if strange := sorted(set(hazards) - set(HAZARDS)):
            raise NidorError(
                f"A drive has no hazard {strange[0]!r}.", f"Choose from {', '.join(HAZARDS)}."
            )
        self.sensors, self.seconds = tuple(sensors), hours * 3600
        self.plumes: list[Plume] = []
        self.false_starts: list[Plume] = []  # Whiffs too brief to count as smells.
        self._sources = {smell: smell_ppm(smell) for smell in smells}
        self._hazards, self._day, self._seed = hazards, day, seed
        self._array = OxideArray(sensors, unit)
        self._phases = np.array(
            [stream("wander", seed, name).uniform(0, 2 * np.pi, len(_WAVES_S)) for name in sensors]
        )
        self._plan_plumes()
        self._plan_humidity()
        self._passing = sorted(self.plumes + self.false_starts, key=lambda plume: plume.start_s)

    def climate(self, time_s: Floats) -> tuple[Floats, Floats]:
        """Degrees Celsius and percent humidity."""
        warming_c = _DAY_SWING_C * np.sin(2 * np.pi * time_s / 86_400) * ("drift" in self._hazards)
        humidity_pct = np.interp(time_s, *self._humidity) * np.exp(-0.06 * warming_c)
        return _WEATHER[0] + warming_c, np.minimum(humidity_pct, 100)

    def ohms(self, time_s: Floats, course: Course | None = None) -> NDArray[np.float32]:
        """True resistances, rows x sensors. With no `course`, the sensors lie in the open."""
        steady, gaps = (course or self._open_course).at(time_s)
        temperature_c, humidity_pct = self.climate(time_s)
        response = self._array.climate_response(
            temperature_c, water_g_m3(temperature_c, humidity_pct)
        )
        response += steady + gaps.sum(axis=1)
        if "drift" in self._hazards:
            angles = 2 * np.pi * time_s[:, None] / _WAVES_S
            heights = _WANDER_IN_AN_HOUR * np.sqrt(_WAVES_S / 3600) / 2
            response += np.sin(angles) @ (heights * np.cos(self._phases)).T
            response += np.cos(angles) @ (heights * np.sin(self._phases)).T
        return (self._array.air_ohm(self._day) * np.exp(-response)).astype(np.float32)

    def blocks(
        self, rate_hz: float, adc: Adc | None = ESP32_ADC
    ) -> Iterator[tuple[Floats, NDArray[np.float32]]]:
        """Times and measured resistances, some rows at a time. With no `adc` they are true."""
        if not 2 <= self.seconds * rate_hz <= MAX_READINGS / len(self.sensors):
            raise NidorError(
                f"A drive has two rows or more, and at most {MAX_READINGS:,} readings.",
                "Change the rate or the hours.",
            )
        rows, noise = round(self.seconds * rate_hz), stream("drive adc", self._seed)
        load_ohm = np.array([load_ohm_for(name) for name in self.sensors], dtype=np.float32)
        for first in range(0, rows, BLOCK_ROWS):
            time_s = np.arange(first, min(first + BLOCK_ROWS, rows)) / rate_hz
            ohms = self.ohms(time_s)
            yield time_s, adc.measure(ohms, load_ohm, noise) if adc else ohms

    def _plan_plumes(self) -> None:
        smells, clear_from_s = list(self._sources), 0.0
        shares = {"short": _SHORT_SHARE, "second": _SECOND_SHARE, "false-start": _FALSE_START_SHARE}
        for number in count():
            random = stream("plume", self._seed, number)
            drawn = [name for name, share in shares.items() if random.random() < share]
            met = [name for name in drawn if name in self._hazards]
            # A second smell needs a first, and leaves no room for a false start.
            barred = "second" if not number else "false-start" if "second" in met else None
            met = [name for name in met if name != barred]
            gap_s = _between(random, _SECOND_AFTER_S if "second" in met else _CLEAR_S)
            start_s = round(clear_from_s + gap_s if number else _FIRST_PLUME_S, 1)
            end_s = round(start_s + _between(random, _SHORT_S if "short" in met else _LASTS_S), 1)
            if end_s + _LASTS_S[0] > self.seconds:  # A smell needs time to be judged.
                return
            strength = _between(random, _STRENGTH) ** ("strength" in self._hazards)
            smell, other = random.choice(smells, 2).tolist()
            self.plumes.append(Plume(smell, start_s, end_s, strength, tuple(met)))
            if "false-start" in met:
                at_s = start_s - _between(random, _FALSE_START_AHEAD_S)
                until_s = at_s + _between(random, _FALSE_START_S)
                faint = _between(random, _FALSE_START_STRENGTH)
                self.false_starts.append(Plume(other, at_s, until_s, faint, ()))
            clear_from_s = end_s

    def _plan_humidity(self) -> None:
        """Rain, a tunnel or an opened window: a step, which tends back towards the usual."""
        random, times_s, levels_pct = stream("humidity", self._seed), [0.0], [_WEATHER[1]]
        while "humidity" in self._hazards:
            at_s = times_s[-1] + _between(random, _HUMIDITY_HOLDS_S)
            if at_s > self.seconds:
                break
            way = 1 if random.normal(_WEATHER[1], 5) > levels_pct[-1] else -1
            times_s += [at_s, at_s + _between(random, _HUMIDITY_TURNS_S)]
            step_pct = way * _between(random, _HUMIDITY_STEP_PCT)
            levels_pct += [levels_pct[-1], levels_pct[-1] + step_pct]
        self._humidity = np.array(times_s), np.array(levels_pct)
        self.humidity_steps_s = times_s[1::2]

    def _gusts(self, from_s: float, until_s: float) -> Iterator[tuple[float, float, Floats]]:
        """When the air changes, the share of it that then comes from a source, and that's ppm."""
        clean = np.zeros(len(GASES))
        yield 0.0, 0.0, clean
        first = bisect_right(self._passing, from_s, key=lambda plume: plume.end_s)
        last = bisect_right(self._passing, until_s, key=lambda plume: plume.start_s)
        for plume in self._passing[first:last]:
            random = stream("gusts", self._seed, round(10 * plume.start_s))
            ppm = self._sources[plume.label] * random.lognormal(0, SCATTER_BY_SAMPLE, len(GASES))
            scatter, at_s = _GUST_SCATTER * ("gusts" in self._hazards), plume.start_s
            while at_s < plume.end_s:
                gust = random.lognormal(-(scatter**2) / 2, scatter)
                yield at_s, min(plume.strength * gust / DILUTION, 1) * ppm.any(), ppm
                at_s += _between(random, _GUST_S)
            yield plume.end_s, 0.0, clean

    @cached_property
    def _open_course(self) -> Course:
        return self.course(0, self.seconds)

    def course(
        self, from_s: float, until_s: float, before: Course | None = None, shut: bool = False
    ) -> Course:
        """The sensors' way on from where `before` left them. Behind a `shut` valve they recover."""
        gusts = list(self._gusts(from_s, -np.inf if shut else until_s))
        del gusts[: bisect_right(gusts, from_s, key=lambda gust: gust[0]) - 1]
        starts_s = np.maximum([at_s for at_s, _, _ in gusts], from_s)
        lasts_s = np.diff(starts_s, append=np.inf)
        array, kinetics, ways = self._array, Kinetics(len(self.sensors)), []
        if before:
            steady, gaps = before.at(np.array([from_s]))
            kinetics.resume(steady[0], gaps[0])
        temperature_c, humidity_pct = self.climate(starts_s)
        for at, (_, share, source_ppm) in enumerate(gusts):
            # What comes from the source is saturated, as a sample at the bench is.
            damp_pct = humidity_pct[at] + np.array([0, share]) * (100 - humidity_pct[at])
            dry, damp = array.climate_response(
                temperature_c[at], water_g_m3(temperature_c[at], damp_pct)
            )
            ppm = source_ppm * share
            steady = array.gas_response(ppm, self._day) + damp - dry
            way = kinetics.approach(steady, array.rise_s(ppm, self._day), lasts_s[at])
            ways.append((steady, *way))
        return Course(starts_s, *map(np.array, zip(*ways, strict=True)))

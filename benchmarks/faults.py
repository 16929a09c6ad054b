"""Faults injected into real records: how many a survey finds and dates, and how many it invents.

The sizes below were fixed before the checks were tuned, and the checks were tuned on TUNING alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.harness import Cells, Options, judged, run_alone
from nidor.survey.failures import find_failures
from nidor.survey.faults.clock import time_order
from nidor.survey.observations import DAY_S, Observations, Site
from nidor.survey.reading import read_observations

TUNING, HELD_OUT = ("Aotizhongxin", "Dingling"), ("Dongsi", "Huairou")
TRIALS = 12  # Of each fault in each record.
LEAST_DATED = 0.9
YEAR_S = 365.25 * DAY_S
FADE_S = 30 * DAY_S


@dataclass(frozen=True)
class Fault:
    name: str
    kind: str
    size: float = 0
    days: float | None = None  # None lasts to the end. A step or gain does so in half the trials.
    every_channel: bool = False


FAULTS = (
    Fault("baseline up by 3 s.d.", "step", 3, 30),
    Fault("gain times or over 5", "gain", 5, 30),
    Fault("unit times or over 1,000", "gain", 1000, 30),
    Fault("one channel fades to 10% in 30 days", "fade", 0.1),
    Fault("all channels fade to 10% in 30 days", "fade", 0.1, every_channel=True),
    Fault("all channels keep 2% of their swing", "collapse", 0.02, 14, every_channel=True),
    Fault("noise for 14 days", "noise", days=14),
    Fault("rail for 5 days", "rail", days=5),
    Fault("rows frozen for 2 days", "frozen", days=2, every_channel=True),
    Fault("dead channel", "dead"),
    Fault("clock back by 10 days", "jump", -10 * DAY_S),
    Fault("three dates 140 years ahead", "stray", 140 * YEAR_S),
)
# These show where the checks give out, and have no target.
SMALL_FAULTS = (
    Fault("baseline up by 1 s.d.", "step", 1, 30),
    Fault("gain times or over 2", "gain", 2, 30),
)


def measure(options: Options) -> Iterator[Cells]:
    pair, uci = stations(options.data, HELD_OUT), options.data / "as-saved" / "AirQualityUCI.csv"
    records = {
        "Dongsi and Huairou together": [pair],
        "each alone": [part_of(pair, [site]) for site in pair.sites],
        "AirQualityUCI": [read_observations([uci])],
    }
    heading, totals = f"of {TRIALS}: dated (found)", dict.fromkeys(records, 0)
    for fault in FAULTS + SMALL_FAULTS:
        cells = {heading: fault.name + ("" if fault in FAULTS else " (no target)")}
        for name, group in records.items():
            outcomes = trials(fault, group)
            dated, found = outcomes.count("dated"), TRIALS - outcomes.count("missed")
            totals[name] += dated * (fault in FAULTS)
            met = dated >= LEAST_DATED * TRIALS or fault not in FAULTS
            cells[name] = judged(f"{dated} ({found})", met)
        yield cells
    shares = {name: total / (TRIALS * len(FAULTS)) for name, total in totals.items()}
    yield {heading: "all with a target"} | {
        name: judged(f"{share:.1%}", share >= LEAST_DATED) for name, share in shares.items()
    }
    for name, group in records.items():
        doubtful = [failure.doubtful for record in group for failure in find_failures(record)]
        years = sum(np.ptp(r.seconds[site.rows]) for r in group for site in r.sites) / YEAR_S
        failures = len(doubtful) - sum(doubtful)
        yield {
            "nothing injected": name,
            "site-years": f"{years:.1f}",
            "failures": judged(str(failures), failures <= years / 10),
            "doubts": str(sum(doubtful)),
        }


def stations(data: Path, names: Sequence[str]) -> Observations:
    return read_observations([data / "beijing" / f"{name}.csv.gz" for name in names])


def part_of(
    record: Observations, sites: Sequence[Site], start_s: float = -np.inf, end_s: float = np.inf
) -> Observations:
    spans = [record.rows_between(site, start_s, end_s) for site in sites]
    stops = np.cumsum([0, *(span.stop - span.start for span in spans)]).tolist()
    rows = np.r_[tuple(spans)]
    kept = tuple(Site(site.name, slice(*stops[at : at + 2])) for at, site in enumerate(sites))
    return Observations(record.variables, record.values[rows], record.seconds[rows], kept)


def trials(fault: Fault, records: Sequence[Observations], count: int = TRIALS) -> list[str]:
    """Each takes a year of a record at random, and the channels in turn."""
    random, outcomes = np.random.default_rng(list(fault.name.encode())), []
    for trial in range(count):
        record = records[random.integers(len(records))]
        start_s = record.seconds[0] + random.uniform(0, max(0, record.span_s - YEAR_S))
        year = part_of(record, record.sites, start_s, start_s + YEAR_S)
        outcomes.append(_trial(fault, year, trial % len(year.variables), random))
    return outcomes


def _trial(fault: Fault, year: Observations, channel: int, random: np.random.Generator) -> str:
    site = year.sites[random.integers(len(year.sites))]
    channels = list(range(len(year.variables))) if fault.every_channel else [channel]
    rows = np.r_[site.rows][~np.isnan(year.values[site.rows, channels]).all(axis=1)]
    if fault.kind in ("step", "gain") and random.random() < 0.5:
        fault = replace(fault, days=None)
    sound = year.values[np.ix_(rows, channels)]
    rows = rows[int(len(rows) * random.uniform(0.1 if fault.days else 0.4, 0.85)) :]
    if fault.kind in ("jump", "stray"):
        return _clock_trial(fault, year, site, rows[0])
    rows = rows[year.seconds[rows] < year.seconds[rows[0]] + (fault.days or np.inf) * DAY_S]
    seconds, cells = year.seconds[rows], np.ix_(rows, channels)
    failed = _failed(fault, year.values[cells], sound, seconds - seconds[0], random)
    year.values[cells] = np.where(np.isnan(year.values[cells]), np.nan, failed)
    found = [
        failure
        for failure in find_failures(year)
        if (failure.site, failure.doubtful) == (site, False)
        and (failure.whole if fault.every_channel else failure.sensors == (channel,))
        and failure.start_s <= seconds[-1]
        and failure.end_s >= seconds[0]
    ]
    if not found:
        return "missed"
    starts = abs(found[0].start_s - seconds[0]) <= (FADE_S / 5 if fault.kind == "fade" else DAY_S)
    late_s = found[0].end_s - seconds[-1]
    ends = late_s >= -DAY_S and (late_s <= DAY_S or not fault.days)
    return "dated" if starts and ends else "misdated"


def _failed(
    fault: Fault,
    air: np.ndarray,
    sound: np.ndarray,
    elapsed_s: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray | float:
    match fault.kind:
        case "step":
            return air + fault.size * np.nanstd(sound, axis=0)
        case "gain":
            return air * fault.size ** random.choice([-1.0, 1.0])
        case "fade":
            return air * np.interp(elapsed_s, [0, FADE_S], [1, fault.size])[:, None]
        case "collapse":
            stuck_at = np.nanquantile(sound, random.uniform(0.1, 0.97), axis=0)
            return stuck_at + fault.size * (air - stuck_at)
        case "noise":
            return random.choice(sound, len(air))
        case "rail":
            return np.nanmax(sound, axis=0)
        case "frozen":
            return air[0]
    return np.nan


def _clock_trial(fault: Fault, year: Observations, site: Site, row: int) -> str:
    year.seconds[row : row + 3 if fault.kind == "stray" else site.rows.stop] += fault.size
    codes, names = year.site_of(np.arange(len(year))), [site.name for site in year.sites]
    _, faults = time_order(year.seconds, codes, names, list(year.values.T), True, [])
    starts_s = [f.start_s for f in faults if (f.site, f.kind) == (site.name, fault.kind)]
    if not starts_s:
        return "missed"
    return "dated" if abs(starts_s[0] - year.seconds[row]) <= DAY_S else "misdated"


if __name__ == "__main__":
    run_alone(measure)

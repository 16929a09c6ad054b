"""Ninety days of a vehicle's log, written on the host in seconds. A unit would take an hour."""

from pathlib import Path

import numpy as np

from nidor.signal.traces import traces_of
from nidor.simulation.exhaust import simulate_exhaust
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_fw.verdict import UNKNOWN
from tests.support.field import LogWriter

TRIPS_A_DAY, TRIP_S, CYCLE_S = 8, 3600, 300
_KNOWN, _STRANGE = ("gasoline", "diesel-29Nm", "lpg"), ("solvent", "alcohol")
_SENSORS = ("TGS2600", "TGS2602", "TGS2610", "TGS2611", "TGS2612", "TGS2620")
_FIRST_DAY_S = 1_750_053_600


def write_long_log(
    folder: Path,
    days: int = 90,
    ambient: bool = False,
    unit: str = "a1b2c3d4e5f6",
    fitted: bool = True,
) -> None:
    """A cycle every five minutes, two in five of them unknown; if `ambient`, a record for each
    minute between them too. A `fitted` unit has a clock and a GPS."""
    model = fit(simulate_exhaust(smells=_KNOWN, sensors=_SENSORS, repeats=10, rate_hz=1), Recipe())
    road = simulate_exhaust(smells=_KNOWN + _STRANGE, sensors=_SENSORS, rate_hz=1, seed=1)
    traces, random = traces_of(road, model.trace, model.sensors), np.random.default_rng(0)
    about = {"model": model.hash, "sensors": model.sensors, "classes": model.classes}
    log = LogWriter(unit=unit, log=unit[:8], **about, **model.trace.model_dump())
    codes = {name: code for code, name in enumerate(model.classes)}
    for trip in range(days * TRIPS_A_DAY):
        log.start()
        if fitted:
            day, turn = divmod(trip, TRIPS_A_DAY)
            log.clock(0, _FIRST_DAY_S + day * 86_400 + turn * (TRIP_S + 1800))
        headings = random.uniform(0, 7) + random.normal(0, 0.3, TRIP_S // 60).cumsum()
        places = (45_650_000 + 13_780_000j + 3000 * np.exp(1j * headings).cumsum()).tolist()
        for uptime_s, place in zip(range(0, TRIP_S, 60), places, strict=True):
            where = {"latitude_udeg": int(place.real), "longitude_udeg": int(place.imag)}
            where = where if fitted else {}
            if uptime_s % CYCLE_S == 0:
                row = random.integers(len(traces))
                levels = traces.levels[row] + random.integers(0, 8, traces.levels[row].shape)
                code = codes.get(traces.labels[row], UNKNOWN)
                log.cycle(uptime_s, code, levels.ravel().tolist(), **where)
            elif ambient:
                log.ambient(uptime_s, **where)
        if len(log.segments[-1]) > 28_000:
            log.rotate()
    store = log.store(folder)
    store.keep_model(model)
    store.note(deployed=model.hash, simulated=True)

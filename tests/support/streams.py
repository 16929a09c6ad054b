"""Recordings as unbroken air, and what the C library's own Python makes of it."""

from array import array

import numpy as np

from nidor.signal.readings import readings
from nidor.signal.stream import News
from nidor.signal.verdicts import Outcome
from nidor_codegen.emit.c.library import build_nose
from nidor_codegen.emit.tables import tables_of
from nidor_fw.cycle import ONSET


def unbroken_air(model, dataset):
    """Levels: a warm-up, and then each recording after three minutes of its own first reading."""
    rest_ticks, random = round(180 * model.trace.rate_hz) + 4, np.random.default_rng(0)
    rows = []
    for recording in dataset.recordings:
        levels = readings(dataset, recording, model.sensors, model.trace).astype(int)
        if rows and not model.trace.steady:  # A step between two days' baselines would be a smell.
            levels += rows[0][0] - levels[0]
        rest = levels[0] + random.integers(-3, 4, (rest_ticks, len(model.sensors)))
        rows += [rest, levels, levels[::-1]]
    return np.concatenate(rows).clip(0, 0xFFFF).astype(np.uint16)


def in_python(model, air, calibration=b""):
    tables = tables_of(model)
    feeder = build_nose(tables, calibration).feeder
    trace, nose, found = feeder.loop.cycle.trace, feeder.loop.cycle.nose, []
    for tick, levels in enumerate(air.tolist()):
        if event := feeder.feed_levels(array("H", levels)):
            features, faults = nose.features[: tables.FEATURES], feeder.loop.watch.faults
            held = (trace.values, features, nose.verdict, faults, nose.estimates)
            lead_ticks = feeder.loop.ambient.lead_ticks if event == ONSET else 0
            found.append(News(tick, event, lead_ticks, Outcome(*map(tuple, held))))
    return found

"""What a row's time stands for: in which zone, and over which period."""

from dataclasses import replace
from datetime import tzinfo

import numpy as np

from nidor.core.errors import NidorError, Option
from nidor.data.clock import Clock
from nidor.data.table import Table
from nidor.survey.observations import DAY_S, Observations, duration_text, zone_offsets_s
from nidor.survey.reading import check_same_kind


def in_zone(observations: Observations, zone: tzinfo | None) -> Observations:
    """Times that state a zone are converted. The others are taken to be in `zone` already."""
    if zone is None:
        if observations.zone_name:
            observations.notes.append(
                f"Times, hours and days are {observations.zone_name}. "
                f"{Option('zone')} converts them."
            )
        return observations
    if not observations.dated:
        raise NidorError("The rows have no dates, and so no zone.", "Leave out {}.", Option("zone"))
    if observations.utc_offset_s is None:
        observations.notes.append(f"The times state no zone, so they are taken as {zone}.")
        return replace(observations, zone=zone)
    # Days are cut by the earliest of the zone's clocks, so that each starts on its own date.
    offset_s = float(zone_offsets_s(zone, observations.seconds - observations.utc_offset_s).min())
    shift_s = offset_s - observations.utc_offset_s
    faults = [
        replace(fault, start_s=fault.start_s + shift_s, end_s=fault.end_s + shift_s)
        for fault in observations.clock_faults
    ]
    seconds = observations.seconds + shift_s
    busy_s = {site: times_s + shift_s for site, times_s in observations.busy_s.items()}
    shifted = replace(observations, seconds=seconds, busy_s=busy_s, clock_faults=faults)
    return replace(shifted, utc_offset_s=offset_s, zone=zone)


def with_periods(observations: Observations, row_s: float | None, ending: bool) -> Observations:
    """With each row timed by the start of its period, which is a step unless `row_s` is given."""
    steps_s = observations.steps_s
    if row_s is None and observations.dated and min(steps_s.values()) > DAY_S:
        row_s = DAY_S  # Filters are run for one day in three or six.
    if not ending:
        return replace(observations, row_s=row_s)
    seconds = observations.seconds.copy()
    for site in observations.sites:
        seconds[site.rows] -= row_s or steps_s[site.name]
    observations.notes.append(
        "Each row is reported at the start of its period, "
        f"{duration_text(row_s or max(steps_s.values()))} before its own time."
    )
    return replace(observations, seconds=seconds, row_s=row_s)


def seconds_of(clock: Clock, table: Table, observations: Observations) -> np.ndarray:
    """Another table's times by the survey's clock. One with no zone is in the survey's."""
    check_same_kind(clock, table, observations.dated)
    if clock.utc_offset_s is None:
        if observations.zone_name and not observations.zone:
            table.notes.append(
                f"{table.path.name} states no zone, so it is taken as {observations.zone_name}. "
                f"If it is in local time, add {Option('zone')}."
            )
        return observations.from_wall_s(clock.seconds)
    utc_s = clock.seconds - clock.utc_offset_s
    if observations.utc_offset_s is not None:
        return utc_s + observations.utc_offset_s
    if observations.zone:
        return utc_s + zone_offsets_s(observations.zone, utc_s)
    table.notes.append(
        f"{table.path.name} states its zone and the readings do not, so their clocks are taken to "
        f"agree. If they do not, add {Option('zone')}."
    )
    return clock.seconds

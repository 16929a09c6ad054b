"""A vehicle's route, cut wherever the air type changes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nidor.data import roles
from nidor.survey.observations import Observations

MAX_POINTS = 200_000
_MIN_EXTENT_DEG = 0.002  # About 200 m. A fixed station's GPS wanders less.
_BREAK_STEPS = 5


@dataclass(frozen=True)
class Leg:
    rows: np.ndarray
    points: np.ndarray  # Longitude and latitude. A leg runs on to where the next one starts.
    air_type: int


def route_of(observations: Observations, types: np.ndarray, sound: np.ndarray) -> list[Leg]:
    """No legs unless some site moved."""
    longitude, latitude = map(observations.context.get, (roles.LONGITUDE, roles.LATITUDE))
    if longitude is None or latitude is None:
        return []
    # Receivers give 0, 0 before their first fix.
    fixed = sound & ((latitude != 0) | (longitude != 0))
    fixed &= (abs(latitude) <= 90) & (abs(longitude) <= 180)
    stride, legs = 1 + fixed.sum() // MAX_POINTS, []
    for site in observations.sites:
        rows = site.rows.start + np.flatnonzero(fixed[site.rows])[::stride]
        points = np.column_stack([longitude[rows], latitude[rows]]).astype(np.float64)
        if not len(rows) or np.ptp(points, axis=0).max() < _MIN_EXTENT_DEG:
            continue
        limit_s = _BREAK_STEPS * stride * observations.steps_s[site.name]
        joined = np.diff(observations.seconds[rows]) <= limit_s
        joined &= abs(np.diff(points[:, 0])) < 180
        stops = np.append(np.flatnonzero(~joined | (np.diff(types[rows]) != 0)) + 1, len(rows))
        runs_on = np.append(joined, False)[stops - 1]
        for start, stop, extra in zip(np.append(0, stops[:-1]), stops, runs_on, strict=True):
            legs.append(
                Leg(rows[start:stop], points[start : stop + extra], int(types[rows[start]]))
            )
    return legs


def smell_points(encounters: pd.DataFrame, colours: dict[str, str]) -> dict[str, Any]:
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [met["longitude"], met["latitude"]]},
            "properties": {
                **{name: met[name] for name in ("smell", "unit", "records", "first_record")},
                "start": met["start"].isoformat() if pd.notna(met["start"]) else None,
                "marker-color": colours[met["smell"]],
            },
        }
        for met in encounters.dropna(subset=["latitude", "longitude"]).to_dict("records")
    ]
    return {"type": "FeatureCollection", "features": features}


def geojson(
    legs: list[Leg], observations: Observations, names: tuple[str, ...], colours: list[str]
) -> dict[str, Any]:
    """RFC 7946, with the `stroke` and `marker-color` that map viewers paint by."""

    def feature(leg: Leg) -> dict[str, Any]:
        points, alone = leg.points.round(6).tolist(), len(leg.points) == 1
        start, end = map(observations.json_time, observations.seconds[leg.rows[[0, -1]]])
        return {
            "type": "Feature",
            "geometry": {
                "type": "Point" if alone else "LineString",
                "coordinates": points[0] if alone else points,
            },
            "properties": {
                "air_type": names[leg.air_type],
                "site": observations.sites[int(observations.site_of(leg.rows[0]))].name,
                "start": start,
                "end": end,
                "marker-color" if alone else "stroke": colours[leg.air_type],
            },
        }

    return {"type": "FeatureCollection", "features": [feature(leg) for leg in legs]}

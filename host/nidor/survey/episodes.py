"""Episodes: stretches of air that no cell of the map resembles, or that a unit did not know."""

import numpy as np
import pandas as pd

from nidor.survey.air_map import AirMap
from nidor.survey.failures import Failure, without_failed_sensors
from nidor.survey.observations import Observations

_BREAK_STEPS = 3  # Outlying rows this close together are one episode.
_BREAK_S = 600


def outlier_distance(distances: np.ndarray) -> float:
    """Tukey's far fence, but never so near that more than one row in 200 lies beyond it."""
    low, high, rare = np.nanquantile(distances, [0.25, 0.75, 0.995])
    return float(max(high + 3 * (high - low), rare))


def with_novel(episodes: pd.DataFrame, novel: pd.DataFrame | None) -> pd.DataFrame:
    """A unit's novel encounters, and then the map's episodes that are not among them.

    The map cannot stand in for the unit. It is made from the same air, so it gives a strange smell
    that recurs a cell of its own; and it never sees the cycles of a log that is mostly ambient.
    """
    episodes = episodes.drop(columns="peak_row").assign(found_by="map")
    if novel is None or novel.empty:
        return episodes
    novel = novel.rename(columns={"unit": "site", "records": "rows"}).assign(found_by="unit")
    is_new = [
        not (
            (novel["site"] == site) & (novel["start_s"] <= end_s) & (novel["end_s"] >= start_s)
        ).any()
        for site, start_s, end_s in episodes[["site", "start_s", "end_s"]].to_numpy()
    ]
    novel = novel[["site", "start_s", "end_s", "rows", "found_by", "novelty"]]
    both = pd.concat([novel, episodes.loc[is_new]], ignore_index=True)
    return both[[*episodes, "novelty"]]


def find_episodes(
    observations: Observations,
    air_map: AirMap,
    cells: np.ndarray,
    distances: np.ndarray,
    sound: np.ndarray,
    left_out: list[Failure],
) -> pd.DataFrame:
    """A row for each episode. The one that lies farthest out for longest comes first."""
    rows = np.flatnonzero(sound & (distances > air_map.outlier_distance))
    sites, seconds = observations.site_of(rows), observations.seconds[rows]
    steps_s = np.array([observations.steps_s[site.name] for site in observations.sites])[sites]
    break_s = np.maximum(_BREAK_STEPS * steps_s, min(_BREAK_S, observations.span_s / 200))
    starts = (np.diff(seconds, prepend=-np.inf) > break_s) | (np.diff(sites, prepend=-1) != 0)
    excess = (distances[rows] / air_map.outlier_distance - 1) * steps_s
    episodes = pd.DataFrame({"second": seconds, "excess": excess}, rows).groupby(starts.cumsum())
    peaks = episodes["excess"].idxmax().to_numpy(int)
    readings = without_failed_sensors(observations, peaks, left_out)
    residuals = air_map.scores(readings) - air_map.som.prototypes_[cells[peaks]]
    oddest = np.nan_to_num(np.abs(residuals)).argmax(axis=1)
    table = pd.DataFrame(
        {
            "site": [observations.sites[index].name for index in observations.site_of(peaks)],
            "start_s": episodes["second"].min().to_numpy(),
            "end_s": episodes["second"].max().to_numpy(),
            "rows": episodes.size().to_numpy(),
            "peak_row": peaks,
            "peak_error": distances[peaks],
            "air_type": np.array(air_map.names)[air_map.cell_types[cells[peaks]]],
            "variable": np.array(air_map.variables)[oddest],
            "reading": observations.values[peaks, oddest],
            "expected": air_map.codebook[cells[peaks], oddest],
        }
    )
    return table.iloc[np.argsort(-episodes["excess"].sum().to_numpy(), kind="stable")]

"""When and where: a unit's trips on a timeline and a route, with what it smelled."""

from typing import Any

import pandas as pd
from nicegui import events, ui

from nidor.core.wording import clock_text, counted
from nidor.studio import charts, kit
from nidor.studio.screens.field.browsing import Browsing, Log, Place

_MOST_LANES, _MOST_ROUTE_POINTS = 12, 3000
_SPOTS_ALONG, _SPOTS_ACROSS = 300, 40  # One mark stands for all of a smell on one spot.
_HIGH_PX, _TRACK = 270, "#c3ccd5"
_LEAST_REACH_KM = 0.1


def moment(time: Any, boot: int, uptime_s: float = 0) -> str:
    return f"boot {boot} at {clock_text(uptime_s)}" if pd.isna(time) else f"{time:%Y-%m-%d %H:%M}"


def choices(browsing: Browsing, log: Log, place: Place) -> None:
    trips = log.trips(Place(place.unit))
    names = {"": "All trips"}
    for trip in trips[::-1].itertuples():
        start = f"Boot {trip.boot}" if pd.isna(trip.start) else moment(trip.start, 0)
        names[trip.Index] = f"{start}, {counted(trip.records, 'record')}"
    with kit.row():
        if len(log.units) > 1:
            ui.select(log.units, label="Unit", value=place.unit).on_value_change(
                lambda event: browsing.go(unit=event.value, group="")
            )
        ui.select(names, label="Trip", value=place.trip).classes("w-72").on_value_change(
            lambda event: browsing.go(trip=event.value, group="")
        )


def show(browsing: Browsing, log: Log, place: Place) -> None:
    trips, records = log.trips(place), log.records(place)
    if place.group:  # Only that smell, so that its times and places stand out.
        records = records.assign(
            smell=records["smell"].where(records.index.isin(log.listed(place).index))
        )
    smells = records["smell"].value_counts().index.tolist()
    lanes = sorted([smell for smell in smells if smell not in kit.NO_CLASS][:_MOST_LANES])
    lanes += [smell for smell in kit.NO_CLASS if smell in smells]

    def choose(event: events.EChartPointClickEventArguments) -> None:
        if event.name in trips.index:
            browsing.go(trip=event.name, group="")
        elif event.name in records.index:
            browsing.go(record=event.name, smell="")

    with kit.columns("aside").classes("items-stretch"):
        only = f" of smell {[*log.unknown].index(place.group) + 1}" if place.group else ""
        with kit.card(f"Timeline{only}", "Click a mark to open that trip or record."):
            _timeline(trips, records, lanes, log.view.is_dated(trips)).on_point_click(choose)
            if len(smells) > len(lanes):
                kit.hint(f"The {len(smells) - len(lanes)} rarest smells are only in the list.")
        with kit.card("Route", "From the GPS, with north at the top."):
            if len(placed := records.dropna(subset="east_km")):
                _route(placed, lanes).on_point_click(choose)
            else:
                advice = "The unit logged no position here. A GPS on its board would add one."
                kit.empty("location_off", "No route", advice)


def _marks(name: str, colour: str, points: pd.DataFrame, **style: Any) -> charts.Options:
    # Tuples, since NiceGUI would watch each list for changes.
    data = tuple(points.assign(name=points.index).itertuples(index=False, name=None))
    series = {"type": "scatter", "name": name, "color": colour, "data": data, "progressive": 0}
    return series | {"z": 3, "encode": {"x": 0, "y": 1, "itemName": 2, "tooltip": []}} | style


def _timeline(
    trips: pd.DataFrame, records: pd.DataFrame, lanes: list[str], dated: bool
) -> ui.echart:
    if dated:
        starts, times = (_unix_ms(each) for each in (trips["start"], records["time"]))
        ends = starts + 1000 * trips["duration_s"]
        along = charts.axis("Date and time, UTC", "time")
    else:
        starts, times = trips["running_s"] / 3600, (records["running_s"] / 3600).round(4)
        ends = starts + trips["duration_s"] / 3600
        along = charts.axis("Hours of running, since the unit's dates are missing or overlap")
    # A line leaves a gap at each None, and takes no click, so a mark begins each trip.
    edges = zip(starts.tolist(), ends.tolist(), strict=True)
    spans = [point for start, end in edges for point in ((start, 0), (end, 0), (end, None))]
    bar = {"symbol": "rect", "symbolSize": [4, 16]}
    series = [
        charts.line("Trips", spans, _TRACK, lineStyle={"width": 10}, silent=True),
        _marks("Trip", charts.SOFT, starts.to_frame().assign(lane=0), **bar),
    ]
    spots = (times * _SPOTS_ALONG / max(ends.max() - starts.min(), 1e-6)).round()
    for lane, smell in enumerate(lanes, 1):
        own = times[spots[records["smell"] == smell].drop_duplicates().index]
        series.append(_marks(smell, kit.colour(smell), own.to_frame().assign(lane=lane), **bar))
    across = charts.axis(kind="category", data=["Trips", *lanes], inverse=True)
    across["axisLabel"] |= {"width": 100, "overflow": "truncate", "interval": 0}
    options = {
        "useUTC": True,
        "grid": {"left": 110, "right": 18, "top": 6, "bottom": 42},
        "xAxis": along | {"splitLine": {"show": True, "lineStyle": {"color": charts.LINE}}},
        "yAxis": across | {"splitLine": {"show": False}},
        "series": series,
        "tooltip": {"formatter": "{a}\n{b}"},
    }
    return charts.chart("Trips and smells over time", options, max(_HIGH_PX, 80 + 24 * len(lanes)))


def _unix_ms(times: pd.Series) -> pd.Series:
    return (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds() * 1000


def _route(placed: pd.DataFrame, lanes: list[str]) -> ui.echart:
    points = placed[["east_km", "north_km"]]
    points = (points - (points.min() + points.max()) / 2).round(3)
    reach_km = max(1.08 * points.abs().max(axis=None), _LEAST_REACH_KM)
    thinned = points[:: 1 + len(points) // _MOST_ROUTE_POINTS]
    track: list[tuple[float | None, ...]] = []
    for rows in thinned.groupby(placed["trip"]).indices.values():
        track += [*map(tuple, thinned.to_numpy()[rows].tolist()), (None, None)]
    series = [charts.line("Route", track, _TRACK, silent=True)]
    # Each spot shows its rarest smell, which repeated trips would otherwise bury.
    smells = placed["smell"][placed["smell"].isin(lanes)]
    rarest = points.loc[smells.map(smells.value_counts()).sort_values(kind="stable").index]
    shown = rarest[~(rarest * _SPOTS_ACROSS / (2 * reach_km)).round().duplicated()]
    size = 9 if len(shown) < 200 else 5
    for smell, own in shown.groupby(smells):
        series.append(_marks(smell, kit.colour(smell), own, symbolSize=size))
    axes = charts.axis("km east"), charts.axis("km north", upright=True)
    for axis in axes:
        axis |= {"min": -reach_km, "max": reach_km}
        axis["axisLabel"] |= {"showMinLabel": False, "showMaxLabel": False}
    square = dict.fromkeys(("width", "height"), _HIGH_PX - 70)  # A kilometre is as long either way.
    options = {
        "grid": {"left": "center", "top": 28, "outerBoundsMode": "none"} | square,
        "xAxis": axes[0],
        "yAxis": axes[1],
        "series": series,
        "tooltip": {"formatter": "{a}\n{b}"},
    }
    return charts.chart("The route, with where each smell was met", options, _HIGH_PX)

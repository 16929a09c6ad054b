"""Groups of unknown smells and single records: what each looks like, and giving it a name."""

import asyncio
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from nicegui import ui

from nidor import api
from nidor.core.wording import counted
from nidor.studio import charts, kit
from nidor.studio.screens.field.browsing import PAGE_ROWS, Browsing, Log, Place
from nidor.studio.screens.field.trips import moment

_NEAREST = 2


def _choice(chosen: Callable[[], bool], choose: Callable[[], None]) -> ui.element:
    """It is marked where it stands, since a new one would take the keyboard's focus away."""

    def mark() -> None:
        if choice.props.get("aria-pressed") != (pressed := str(chosen()).lower()):
            choice.props["aria-pressed"] = pressed

    with ui.element("button").props("type=button").on("click", choose) as choice:
        ui.timer(kit.POLL_S, mark)
    mark()
    return choice


def groups(browsing: Browsing, log: Log) -> None:
    about = "Records that smell alike, the strongest first. Look at when and where, then name them."
    with kit.card("Unknown smells", about):
        records = log.view.records
        if unfit := int((records["smell"].eq("unknown") & ~records["trainable"]).sum()):
            kit.notice(
                f"{counted(unfit, 'unknown record')} cannot be named or trained on, for an alarm "
                "or a partial trace. Show “unknown” under Records to see why.",
                "warning",
            )
        elif not log.unknown:
            kit.empty("task_alt", "Nothing waits for a name", "Pull again after the next trip.")
        with ui.element("div").classes("choices"):
            for number, smell in enumerate(log.unknown.values(), 1):
                _group(browsing, number, smell)


def _group(browsing: Browsing, number: int, smell: "api.UnknownSmell") -> None:
    members = set(smell.records)
    with _choice(
        lambda: browsing.place.record in members,
        lambda: browsing.go(group=smell.typical, record=smell.typical, smell=""),
    ):
        kit.text(f"Smell {number}", "font-medium")
        nearest = f"; nearest to {smell.nearest}" if smell.nearest else ""
        kit.hint(f"{counted(len(members), 'record')} on {counted(smell.trips, 'trip')}{nearest}")


def undo(browsing: Browsing, log: Log) -> None:
    async def take_back() -> None:
        button.disable()  # A double click would take back two.
        with problem.caught():
            await asyncio.to_thread(browsing.edit, lambda _: api.label(log.view.folder, undo=True))

    with kit.card("Labels"):
        with kit.row():
            for name, count in log.view.tally.labels.items():
                kit.swatch(name).text += f" ({count:,})"
        if log.view.latest_edit is None:
            kit.hint("None yet. The log itself is never changed, and every name can be undone.")
            return
        with kit.row().classes("justify-between no-wrap"):
            kit.hint(f"Last change: {log.view.latest_edit}").classes("break-all")
            button = kit.button("Undo", take_back, "undo").props("no-wrap")
        problem = kit.Problem()


def record(browsing: Browsing, log: Log, place: Place) -> None:
    if not place.record:
        with kit.card():
            kit.empty("air", "No smell was logged here", "Choose another trip, or pull again.")
        return
    found = log.view.records.loc[place.record]
    with kit.card(f"Record {place.record}", _about(found)):
        if trace := log.view.trace(place.record):
            _traces(trace)
        else:
            kit.notice("The unit kept no whole trace of this record, so it cannot be trained on.")
        if troubles := "; ".join(filter(None, (found["alarms"], found["faults"]))):
            unfit = "" if found["trainable"] else " It cannot be trained on."
            kit.notice(f"The unit flagged this record: {troubles}.{unfit}", "warning")
        if found["trainable"]:
            _name_field(browsing, log, place)


def _about(found: pd.Series) -> str:
    facts = [
        moment(found["time"], found["boot"], found["uptime_s"]) + " UTC" * pd.notna(found["time"])
    ]
    wordings = {
        "verdict": "the unit said {}",
        "air_type": "air type {}",
        "novelty": "novelty {:.2f} (unknown from 1)",
        "label": "you named it {}",
    }
    facts += [words.format(found[key]) for key, words in wordings.items() if pd.notna(found[key])]
    if pd.notna(found["east_km"]):
        facts.append(f"at {found['latitude']:.4f}, {found['longitude']:.4f}")
    return " · ".join(facts + ["excluded"] * bool(found["excluded"]))


def _traces(trace: "api.RecordTrace") -> None:
    """Side by side on one scale, with a colour for each sensor."""
    nearest = list(trace.nearest.items())[:_NEAREST]
    panels = [("This record", trace.ratios)]
    panels += [
        (f"{'Next' if n else 'Nearest'}: {name}", usual) for n, (name, usual) in enumerate(nearest)
    ]
    changes = [100 * (ratios - 1) for _, ratios in panels]
    low, high = np.nanmin([0, *np.ravel(changes)]), np.nanmax([1, *np.ravel(changes)])
    start: list[Any] = [] if trace.steady else [[0, 0]]
    base = "the model's reference" if trace.steady else "the baseline"
    options: charts.Options = {"title": [], "grid": [], "xAxis": [], "yAxis": [], "series": []}
    width = 92 / len(panels)
    for index, ((title, _), change) in enumerate(zip(panels, changes, strict=True)):
        left = f"{8 + index * width}%"
        style = {"fontSize": 13, "fontWeight": 500, "width": 200, "overflow": "truncate"}
        options["title"].append(
            {"text": title, "left": left, "top": 4, "padding": 0, "textStyle": style}
        )
        options["grid"].append(
            {
                "left": left,
                "width": f"{width - 3}%",
                "top": 28,
                "bottom": 70,
                "outerBoundsMode": "none",
            }
        )
        options["xAxis"].append(charts.axis("Seconds", gridIndex=index, min=0, splitNumber=3))
        upright = charts.axis(gridIndex=index, min=low, max=high)
        upright["axisLabel"] |= {
            "show": not index,
            "formatter": "{value}%",
            "showMinLabel": not low,
            "showMaxLabel": False,
        }
        options["yAxis"].append(upright)
        for sensor, row in zip(trace.sensors, change.round(1).tolist(), strict=True):
            points = start + [
                [s, None if np.isnan(v) else v] for s, v in zip(trace.time_s, row, strict=True)
            ]
            on: charts.Options = {
                "xAxisIndex": index,
                "yAxisIndex": index,
                "showSymbol": len(points) == 1,
            }
            options["series"].append(charts.line(sensor, points, **on))
    options["legend"] = charts.legend(top="bottom", right=None, left="center")
    charts.chart(
        "The record's responses beside its nearest classes'",
        options | {"tooltip": {"trigger": "axis"}},
        270,
    )
    beside = (
        "Classes are their training medians."
        if nearest
        else "No model with classes is at hand for it."
    )
    kit.hint(f"Each sensor's change from {base}, before any calibration. {beside}")


def _name_field(browsing: Browsing, log: Log, place: Place) -> None:
    async def give(records: list[str]) -> None:
        with problem.caught("set"):
            await asyncio.to_thread(browsing.edit, lambda _: log.view.name(records, name.value))

    def naming(records: list[str]) -> Callable[[], Any]:
        return lambda: give(records)

    whole = next((s.records for s in log.unknown.values() if place.record in s.records), [])
    one, smell = [place.record], log.view.records["smell"][place.record]
    known = [*dict.fromkeys([*log.view.tally.labels, *log.view.classes])]
    with kit.row().classes("items-start"):
        name = ui.input("Name", value=smell if smell in known else "", autocomplete=known)
        name.classes("w-64").props("maxlength=100").on("keydown.enter", naming(whole or one))
        make = kit.primary if whole and not log.view.tally.labels else kit.button
        if len(whole) > 1:
            make(f"Name all {len(whole):,} alike", naming(whole), "label").classes("h-10")
            make = kit.button
        make("Name this record", naming(one)).classes("h-10")
    problem = kit.Problem({"set": name})


def listing(browsing: Browsing, log: Log, place: Place) -> None:
    def turn(step: int) -> None:
        if 0 <= (row := (browsing.place.page + step) * PAGE_ROWS) < len(listed):
            browsing.go(record=listed.index[row])

    def rows(page: int) -> None:
        first = page * PAGE_ROWS
        shown = listed[first : first + PAGE_ROWS]
        extent.text = f"{first + 1:,} to {first + len(shown):,} of {len(listed):,}"
        earlier.set_enabled(page > 0)
        later.set_enabled(first + PAGE_ROWS < len(listed))
        with ui.element("div").classes("choices rows"):
            for name, found in shown.iterrows():
                _row(browsing, str(name), found)

    if (listed := log.listed(place)).empty:
        return
    number = [*log.unknown].index(place.group) + 1 if place.group else 0
    with kit.card("Records"):
        with kit.row().classes("justify-between"):
            smells = sorted(log.records(place)["smell"].dropna().unique())
            options: dict[str | None, str] = {None: f"Smell {number}"} if number else {}
            options |= {"": "Any smell"} | {smell: smell for smell in smells}
            ui.select(options, label="Show", value=None if number else place.smell).on_value_change(
                lambda event: browsing.go(smell=event.value or "", group="")
            )
            with kit.row():
                extent = kit.hint("")
                earlier = kit.button("Earlier", lambda: turn(-1))
                later = kit.button("Later", lambda: turn(1))
        kit.watch(lambda: browsing.place.page, rows)


def _row(browsing: Browsing, name: str, found: pd.Series) -> None:
    with _choice(lambda: browsing.place.record == name, lambda: browsing.go(record=name)):
        kit.text(moment(found["time"], found["boot"], found["uptime_s"]))
        kit.swatch(found["smell"] if pd.notna(found["smell"]) else None)
        sure = f"{found['confidence']:.0%} sure" if found["verdict"] == found["best"] else ""
        kit.hint("named by you" if pd.notna(found["label"]) else sure)
        kit.text(name, "hint mono")

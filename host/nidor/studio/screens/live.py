"""The unit at work: its curves, and what it makes of them."""

from collections.abc import Sequence
from contextlib import suppress

from nicegui import ui

from nidor import api
from nidor.core.wording import amount_text
from nidor.studio import charts, curves, kit, simulator
from nidor.studio.connection import Connection, Event
from nidor.studio.state import Studio

_SPANS = {60: "1 min", 180: "3 min", 360: "6 min"}
_RECENT = 8
_HEXAGON = "path://M0 -1L.866 -.5L.866 .5L0 1L-.866 .5L-.866 -.5Z"
_CELL_PX = 38
_MAP_PX = 330
# The keys that show an event of each kind to be a trouble that still stands.
_TROUBLES = {
    "health": ("faults", "alarms"),
    "parts": ("failing",),
    "app": ("text",),
    "network": ("trouble",),
    "error": ("text",),
}


def show(studio: Studio) -> None:
    kit.title("Live", "What the unit smells now. It goes on judging and logging meanwhile.")
    curves.with_unit(studio, lambda: _watching(studio))


def _watching(studio: Studio) -> None:
    connection, project = studio.connection, studio.project
    simulator.show(studio)
    curves.cable_notice(studio)
    kit.watch(lambda: _troubles(connection), kit.warnings)
    with kit.columns("aside"):
        with kit.card():
            with kit.row():
                kit.text("Sensors", tag="h2")
                kit.watch(lambda: _standing(connection), _badges).classes("badges")
                ui.space()
                span = ui.toggle(_SPANS, value=project.choice("span_s", 180)).props("size=12px")
                span.on_value_change(lambda change: project.choose("span_s", change.value))
            curves.live(lambda: connection.watch, lambda: span.value, 440)
        kit.watch(
            lambda: [connection.watch.model] if connection.watch else None,
            lambda known: _judging(studio, known),
        )
    kit.watch(lambda: _verdicts(connection)[-_RECENT:], _recent)


def _standing(connection: Connection) -> tuple[str, bool, bool]:
    return connection.summary, connection.state == "watching", connection.is_simulated


def _badges(standing: tuple[str, bool, bool]) -> None:
    summary, watching, simulated = standing
    kit.badge(summary, "good" if watching and summary != "Warming up" else "warning")
    if simulated:
        kit.simulated()


def _troubles(connection: Connection) -> list[str]:
    news = connection.news.copy()
    standing = [
        news[kind] for kind, keys in _TROUBLES.items() if any(map(news.get(kind, {}).get, keys))
    ]
    if news.get("ambient", {}).get("logged") is False:
        standing.append(news["ambient"])
    return [text for event in standing if (text := api.event_text(event))]


def _verdicts(connection: Connection) -> list[Event]:
    model = connection.watch and connection.watch.model
    return [
        verdict for verdict in connection.verdicts.copy() if model and verdict["model"] == model
    ]


def _judging(studio: Studio, known: Sequence[str | None] | None) -> None:
    connection = studio.connection

    def now() -> tuple[bool, Event | None, str | None, list[Event]]:
        news = connection.news
        air_type = news.get("ambient", {}).get("air_type")
        return (
            connection.summary == "Warming up",
            news.get("early"),
            air_type,
            _verdicts(connection)[-1:],
        )

    with kit.card("Verdict").props("aria-live=polite"):
        if known and not known[0]:
            advice = "It records its cycles, but cannot name them. Record smells and train on them."
            kit.watch(lambda: now()[0], _warm_up)
            with kit.empty("air", "This unit has no model", advice):
                kit.primary("Record smells", lambda: kit.go("record"))
        else:
            kit.watch(now, lambda state: _verdict(*state))
    if known and known[0] and (cells := _cells(studio, known[0])) != []:
        with kit.card("Map", "Neighbours smell alike. The ring is the last verdict."):
            if cells is None:
                kit.hint("The map is in the model's file, and this folder lacks the unit's model.")
            else:
                _map(cells, connection)


def _warm_up(warming: bool) -> None:
    if warming:
        kit.notice("Warming up. Keep smells away until the curves lie flat.")


def _verdict(warming: bool, early: Event | None, air_type: str | None, last: list[Event]) -> None:
    _warm_up(warming)
    if early:
        kit.notice(api.event_text(early) or "")
    if air_type:
        kit.facts({"The air is": air_type})
    if not last:
        kit.hint("None yet. One follows each smell that the unit samples.")
        return
    (verdict,) = last
    with ui.element("div").classes("verdict"):
        if verdict["label"] == "fault":
            kit.text("fault", "name text-negative")
        else:
            kit.swatch(verdict["label"]).classes("name")
        kit.hint(_sureness(verdict))
    if verdict["label"] == verdict["best"]:
        ui.linear_progress(verdict["confidence"], show_value=False, size="6px").props("rounded")
    kit.facts(_facts(verdict))
    if verdict.get("drift", 0) >= 1:
        kit.notice("The sensors have drifted. Calibrate on the Field screen.", "warning")
    if verdict["logged"] is False:
        kit.notice("It was not logged. See the unit's status.", "warning")


def _sureness(verdict: Event) -> str:
    if verdict["label"] == verdict["best"]:
        return f"{verdict['confidence']:.0%} sure"
    return "Too few sound sensors" if verdict["label"] == "fault" else f"Nearest: {verdict['best']}"


def _amounts(verdict: Event) -> dict[str, str]:
    bounds = verdict.get("bounds", {})  # Older firmware sends fewer keys.
    texts = {
        name: amount_text(value, bounds.get(name)) for name, value in verdict["estimates"].items()
    }
    return {name: text for name, text in texts.items() if text}


def _facts(verdict: Event) -> dict[str, str]:
    kinds, shares = verdict.get("fault_kinds", {}), verdict.get("mixture", {})
    early = (
        "early_label" in verdict
        and f"{verdict['early_label']}, after {verdict['early_seconds']:.3g} s"
    )
    facts = {
        "At": f"{verdict['time']:%H:%M:%S}",
        "Early label": early,
        "Novelty": f"{verdict['novelty']:.2f} (unknown past 1)",
        "Could be": " and ".join(f"{share:.0%} {name}" for name, share in shares.items()),
        "Air type": verdict.get("air_type"),
        "Amounts": ", ".join(map("\N{NO-BREAK SPACE}".join, _amounts(verdict).items())),
        "Faults": ", ".join(f"{name} is {kinds.get(name, 'faulty')}" for name in verdict["faults"]),
    }
    return {name: value for name, value in facts.items() if value}


def _recent(verdicts: list[Event]) -> None:
    if not verdicts:
        return
    with kit.card("Recent verdicts"), ui.element("div").classes("recent"):
        for verdict in reversed(verdicts):
            kit.hint(f"{verdict['time']:%H:%M:%S}")
            kit.swatch(
                verdict["label"] if verdict["label"] != "fault" else "unknown"
            ).text = verdict["label"]
            kit.text(_sureness(verdict))
            facts = _facts(verdict)
            kit.hint(
                "; ".join(facts[key] for key in ("Could be", "Amounts", "Faults") if key in facts)
            )


def _cells(studio: Studio, model_hash: str) -> "list[api.Cell] | None":
    for name in studio.project.models():
        with suppress(api.NidorError, OSError):  # A damaged file is not the unit's model.
            if (cells := api.model_map(studio.project.path(name), model_hash)) is not None:
                return cells
    return None


def _map(cells: "list[api.Cell]", connection: Connection) -> None:
    right, top = max(cell.x for cell in cells), max(cell.y for cell in cells)
    pitch_px = min(_CELL_PX, _MAP_PX / (max(right, top) + 1))
    hexagons = [
        {"value": cell[:2], "itemStyle": {"color": kit.colour(cell.name), "opacity": 0.45}}
        for cell in cells
    ]
    ring = {"color": "#fff", "borderColor": charts.INK, "borderWidth": 4, "opacity": 1}
    series: list[charts.Options] = [
        {
            "data": hexagons,
            "symbol": _HEXAGON,
            "symbolRotate": 90,
            "symbolSize": [0.94 * pitch_px, 1.09 * pitch_px],
        },
        {"symbolSize": pitch_px / 5, "color": charts.INK},
        {"symbolSize": pitch_px / 2, "itemStyle": ring},
    ]
    options = {
        "grid": {
            "left": "center",
            "top": "middle",
            "width": right * pitch_px,
            "height": top * pitch_px,
        },
        "xAxis": {"show": False, "min": 0, "max": right},
        "yAxis": {"show": False, "min": 0, "max": top},
        "series": [{"type": "scatter", "silent": True, "clip": False} | one for one in series],
    }
    height_px = round((top + 1.2) * pitch_px)
    chart = charts.chart("The model's map, with the last verdicts", options, height_px)

    def mark(verdicts: list[Event]) -> None:  # In place, since a new chart would blink.
        places = [None if v.get("bmu") is None else cells[v["bmu"]][:2] for v in verdicts]
        _, trail, last = chart.options["series"]
        trail["data"], last["data"] = [*filter(None, places)], [*filter(None, places[-1:])]

    kit.watch(lambda: _verdicts(connection)[-_RECENT:], mark)
    with kit.row():
        for name in dict.fromkeys(cell.name for cell in cells if cell.name):
            kit.swatch(name)

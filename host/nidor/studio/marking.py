"""Marking a stretch of the live curves by hand, and naming it."""

from dataclasses import dataclass, field
from pathlib import Path

from nicegui import events, ui

from nidor import api
from nidor.studio import charts, curves, kit, simulator
from nidor.studio.state import Studio

_POINTS = 900
_BRUSH = {"type": "takeGlobalCursor", "key": "brush", "brushOption": {"brushType": "lineX"}}


@dataclass
class _Marks:
    """In the server, so that a reload loses neither the frozen minutes nor the mark."""

    studio: Studio
    frozen: "api.History | None" = None
    start_s: float | None = None
    end_s: float | None = None
    label: str = ""
    saved: list[tuple[float, float, str]] = field(default_factory=list)

    def freeze(self, history: "api.History | None") -> None:
        self.frozen = history.frozen() if history and history.history else None
        self.start_s, self.end_s, self.saved = None, None, []


def show(studio: Studio) -> None:
    marks, connection = studio.shared(_Marks), studio.connection

    def build(frozen: "api.History | None") -> None:
        if frozen:
            _frozen(marks, frozen)
            return
        simulator.show(studio)
        curves.cable_notice(studio)
        with kit.card():
            with kit.row():
                kit.hint("Let the curves lie flat, present a smell and take it away. Then mark it.")
                ui.space()
                kit.primary("Freeze and mark", lambda: marks.freeze(connection.watch), "pause")
            curves.live(lambda: connection.watch, lambda: api.History.history_s)

    kit.watch(lambda: marks.frozen, build)


def _frozen(marks: _Marks, history: "api.History") -> None:
    def shade() -> None:
        marks.start_s, marks.end_s, marks.label = start.value, end.value, name.value or ""
        marked = [(marks.start_s, marks.end_s, "")] * (None not in (marks.start_s, marks.end_s))
        chart.options["series"][0]["markArea"]["data"] = [
            [{"xAxis": start_s, "name": label, "itemStyle": _tint(label)}, {"xAxis": end_s}]
            for start_s, end_s, label in [*marks.saved, *marked]
        ]

    def dragged(event: events.GenericEventArguments) -> None:
        for area in event.args["areas"]:
            start.value, end.value = (round(time_s, 1) for time_s in area["coordRange"])
        chart.run_chart_method("dispatchAction", {"type": "brush", "areas": []})

    def save() -> None:
        outcome.clear()
        with problem.caught():
            if marks.start_s is None or marks.end_s is None:
                raise api.NidorError("Drag across the smell, or type when it came and went.")
            dataset, label = marks.studio.project.dataset, marks.label.strip()
            saved = api.record_stretch(
                history, dataset, start_s=marks.start_s, end_s=marks.end_s, label=label
            )
            marks.saved.append((marks.start_s, marks.end_s, saved.label))
            start.value = end.value = None
            with outcome:
                _stored(dataset, saved)

    span_s = min(history.history_s, history.time_s + 1)
    options = curves.options(history.sensors)
    options["dataset"]["source"] = curves.source(history, _POINTS, span_s)
    options["xAxis"] |= {"min": "dataMin", "max": "dataMax"}
    naming = {"position": "insideTop", "color": charts.INK, "textBorderWidth": 0}
    options["series"][0]["markArea"] = {"silent": True, "label": naming}
    options |= {"brush": {"xAxisIndex": 0, "outOfBrush": {}}, "toolbox": {"show": False}}
    with kit.card():
        with kit.row():
            kit.hint("Drag from where the curves start to rise to where they start to fall.")
            if history.simulated:
                kit.simulated()
            ui.space()
            kit.button("Back to live", lambda: marks.freeze(None), "play_arrow")
        chart = charts.chart("The frozen curves", options | {"legend": charts.legend()}, 340)
        chart.on("chart:brushEnd", dragged, ["areas"])
        # The brush can be picked up only once the chart is there.
        pick_up = f"getElement({chart.id}).chart?.dispatchAction({_BRUSH})"
        chart.on("pointerdown", js_handler=f"() => {pick_up}")
        with kit.row().classes("items-start"):
            start = ui.number("Start", suffix="s", value=marks.start_s)
            end = ui.number("End", suffix="s", value=marks.end_s)
            name = ui.input("Label", placeholder="coffee", value=marks.label).on(
                "keydown.enter", save
            )
            kit.primary("Save recording", save).classes("h-10")
        for box in (start, end, name):
            box.classes("w-44").on_value_change(shade)
        problem = kit.Problem({"start_s": start, "end_s": end, "label": name})
        outcome = kit.stack()
    shade()


def _tint(label: str) -> charts.Options:
    return {"color": kit.colour(label), "opacity": 0.2}


def _stored(dataset: Path, saved: "api.StretchResult") -> None:
    def set_aside(excluded: bool) -> None:
        with problem.caught():
            reason = "marked by mistake" * excluded
            api.label(dataset, [saved.name], exclude=excluded, reason=reason)
            state(excluded, reason)

    def state(excluded: bool, reason: str) -> None:
        with box.clear():
            if excluded:
                kit.notice(f"{saved.name} is set aside: {reason}.", "warning")
            else:
                kit.notice(f"Saved {saved.name} as {saved.label}, with its baseline.", "good")
                kit.warnings(saved.warnings)
            with kit.row():
                kit.button(
                    "Keep it anyway" if excluded else "Undo", lambda: set_aside(not excluded)
                )
                ui.link("See it on the Data screen", "/data")

    box, problem = kit.stack(), kit.Problem()
    state(bool(saved.problems), "; ".join(saved.problems))

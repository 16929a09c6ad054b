"""How well a model holds: what to trust first, then the evidence."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui

from nidor import api
from nidor.core.wording import counted, some
from nidor.studio import charts, kit
from nidor.studio.project import Project

_MODES = {
    "timed": "with a valve",
    "ambient": "with no valve, which must find each smell itself",
    "steady": "that reads steady levels",
}


def headline(trained: api.Trained) -> None:
    model = trained.model
    if not trained.scores:
        kit.facts({"Names": ", ".join(model.labels), "Sensors": ", ".join(model.sensors)})
        kit.notice("No report beside this model carries its figures. Train again to see them.")
        return
    summary = trained.scores.summary
    low, high = summary["accuracy_interval"]
    sources = some(dict.fromkeys(row.source for row in trained.scores.held_out))
    with kit.row().classes("figures"):
        kit.figure(f"{summary['label_accuracy']:.1%}", "named rightly")
        kit.figure(f"{summary['wrong_share']:.1%}", "named wrongly")
        kit.figure(f"{summary['withheld_share']:.1%}", "withheld: unknown or fault")
        kit.figure(
            f"{summary['accuracy']:.1%}",
            f"right if it must choose; 95% interval {low:.1%} to {high:.1%}",
        )
        kit.figure(f"{summary['chance_accuracy']:.1%}", "by guessing")
    kit.hint(
        f"Each of {counted(summary['recordings'], 'recording')} in {sources} was judged by a model "
        f"that never saw its group, on a unit {_MODES[summary['mode']]} ({trained.scores.board})."
        + " Real sensors and smells may score lower than simulated ones."
        * model.simulated
    )
    for objection in summary["objections"]:
        kit.notice(f"Not recommended for a unit. {objection}", "fault")
    kit.warnings(summary["warnings"])
    if summary["suspects"]:
        ui.link(f"Check {counted(len(summary['suspects']), 'label')} that may be wrong", "/data")


def evidence(project: Project, trained: api.Trained) -> None:
    assert trained.scores
    summary = trained.scores.summary
    if summary["comparison"]:
        _comparison(summary["comparison"], summary["recommended"])
    with kit.columns() if len(trained.model.classes) <= 12 else kit.stack():
        about = "Each row is a smell, and each column the class with most votes. Open any cell."
        with kit.card("What is taken for what", about):
            _confusion(project, trained.model.classes, trained.scores.held_out)
        about = "Held out too. Fewer are worse at faint or strange smells, and if one fails."
        with kit.card("Sensors against accuracy", about):
            _pruning(summary)


def _comparison(versus: dict[str, Any], recommended: bool) -> None:
    about = (
        f"It is {versus['deployed']}. Both judge recordings that they were not trained on, cut at "
        "the mark. The test is made fair to both, so it may differ from the one above."
    )
    with kit.card("Against the deployed model", about):
        with kit.row():
            kit.figure(f"{versus['accuracy']:.1%}", "right by this model")
            kit.figure(f"{versus['deployed_accuracy']:.1%}", "right by the deployed one")
            if recommended:
                kit.badge("Recommended", "good")
        counts = ("recordings", "right", "wrong", "deployed_right", "deployed_wrong")
        kit.table(
            ("Class", "Recordings", "Right", "Wrong", "Deployed: right", "Deployed: wrong"),
            [
                (each["label"] + " (new)" * each["is_new"], *(each[key] for key in counts))
                for each in versus["classes"]
            ],
        )


def _confusion(project: Project, classes: Sequence[str], held_out: Sequence[Any]) -> None:
    cells, totals = defaultdict(list), dict.fromkeys(classes, 0)
    for row in held_out:
        cells[row.label, row.best].append(row)
        totals[row.label] += 1
    columns = [*classes, *[""] * any(not best for _, best in cells)]
    with ui.element("div").classes("confusion").style(f"--across: {len(columns)}"):
        for across, best in enumerate(columns, 2):
            kit.text(best or "not found", "across").style(f"grid-area: 1 / {across}")
        for down, label in enumerate(classes, 2):
            kit.swatch(label).style(f"grid-area: {down} / 1")
            ui.element("div").classes("band").style(f"grid-area: {down} / 2 / auto / -1")
            for across, best in enumerate(columns, 2):
                if rows := cells.get((label, best)):
                    share = len(rows) / totals[label]
                    cell = kit.text(str(len(rows)), "right" if label == best else "wrong", "button")
                    cell.style(f"grid-area: {down} / {across}; --share: {share:.0%}")
                    said = f"{len(rows)} of {label} taken for {best or 'nothing'}"
                    cell.props.update({"aria-label": said, "title": said})
                    cell.on("click", partial(_open_cell, project, said, rows), [])


def _open_cell(project: Project, said: str, rows: list[Any]) -> None:
    datasets, sources = project.datasets(), {row.source for row in rows}
    here = [name for name in datasets if Path(name).name in sources]

    def browse(dataset: str) -> None:
        project.choose("dataset", dataset)
        kit.go("data", label=rows[0].label, taken_for=rows[0].best)

    def visit(field: str, chosen: Any) -> None:
        project.choose("field", field)
        kit.go("field", record=chosen.value)

    if len(here) == len(sources) == 1:
        return browse(here[0])
    with ui.context.client.content, ui.dialog(value=True) as dialog, kit.card(said):
        listed = [(row.recording, row.source, row.verdict) for row in rows]
        kit.table(("Recording", "From", "Verdict"), listed, pagination=10)
        with kit.row():
            for dataset in here:
                kit.button(f"Open those in {dataset}", partial(browse, dataset))
            for field in project.fields():
                if names := [row.recording for row in rows if row.source == Path(field).name]:
                    choice = ui.select(names, label=f"Open a record in {field}").classes("w-64")
                    choice.on_value_change(partial(visit, field))
            kit.button("Close", dialog.close)
    dialog.on("hide", dialog.delete)


def _pruning(summary: dict[str, Any]) -> None:
    steps, kept = summary["pruning"], len(summary["sensors"])
    if len(steps) > 1:
        points = [(step["n_sensors"], round(100 * step["accuracy"], 1)) for step in steps]
        mark = {"data": [{"xAxis": kept}], "symbol": "none", "label": {"formatter": "kept"}}
        options = {
            "xAxis": charts.axis("sensors", minInterval=1, min="dataMin", max="dataMax"),
            "yAxis": charts.axis("% right", upright=True, max=100),
            "tooltip": {"trigger": "axis"},
            "series": [charts.line("% right", points, showSymbol=True, markLine=mark)],
        }
        charts.chart("Accuracy by the number of sensors", options, 190)
    rows, before = [], 0
    for step in steps:
        count, price_usd, heater_mw = step["n_sensors"], step["price_usd"], step["heater_mw"]
        rows.append(
            (
                f"{count}{' (kept)' * (count == kept)}",
                ", ".join(step["sensors"][before:]),
                f"{step['accuracy']:.1%}",
                "" if price_usd is None else f"${price_usd:.0f}",
                "" if heater_mw is None else f"{heater_mw / 1000:.2f} W",
            )
        )
        before = count
    kit.facts({"Kept": ", ".join(summary["sensors"])})
    if len(rows) > 1:
        headings = ["Sensors", "Adds", "Right", "Price", "Heaters"]
        with kit.fold("Each step"):
            kit.table(headings if any(row[3] or row[4] for row in rows) else headings[:3], rows)

"""A dataset's recordings, the suspect ones first, and the edits that `nidor label` makes."""

import asyncio
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from nicegui import ui

from nidor import api
from nidor.core.wording import counted
from nidor.studio import kit
from nidor.studio.screens import data_curves
from nidor.studio.state import Studio

_COLUMNS = {"name": "Recording", "label": "Class", "group": "Group", "note": "Note"}
_CLASS_CELL = """<q-td :props="props"><span class="swatch" :style="{'--colour': props.row.colour}">
{{ props.value || "no label" }}</span></q-td>"""
_NAME_CELL = """<q-td :props="props"><button class="name"
:aria-current="props.value === props.col.opened">{{ props.value }}</button></q-td>"""
_NOTE_CELL = """<q-td :props="props" :class="props.row.excluded ? 'hint' : 'doubt'">
{{ props.value }}</q-td>"""


class View:
    """What is being looked at, which a reload keeps. A label or a group of None means any."""

    def __init__(self, studio: Studio) -> None:
        self._project = studio.project
        self.reset()

    def reset(self, cell: tuple[str, str] | None = None) -> None:
        self.dataset = self._project.dataset
        self.cell = cell  # Of the confusion matrix: a class, and what it was taken for.
        self.label: str | None = None
        self.group: str | None = None
        self.sensor: str | None = None
        self.opened: str | None = None
        self.ticked: set[str] = set()
        self.typed: dict[tuple[str, str], Any] = {}  # Unsaved, by recording and field.


class Browser:
    def __init__(self, studio: Studio) -> None:
        self.project, self.view = studio.project, studio.shared(View)
        self.dataset = studio.project.dataset
        if self.view.dataset != self.dataset:
            self.view.reset()
        self.doubts: dict[str, list[str]] = {}
        self.shown: list[Any] = []
        self._stored_at: list[int] | None = None
        self._drawing = asyncio.Lock()
        # What the fields were built for. Building them again would take the keyboard's focus.
        self._one_for: object = None
        self._bulk_for: object = None
        self.problem = kit.Problem()
        with kit.columns():
            with kit.card():
                self.heading = kit.row()
                self.filters = kit.row()
                self._add_table()
                self.bulk = kit.row()
            with kit.stack():
                self.one, self.many = kit.card(), kit.card()
        # Timers wait for the browser to load the page, and the first reading need not.
        self._ahead = asyncio.gather(self._list(), return_exceptions=True)
        ui.timer(kit.POLL_S, self._follow)

    async def _list(self) -> api.Listing:
        return await asyncio.to_thread(api.recordings_in, self.dataset)

    def _add_table(self) -> None:
        columns = [
            {"name": key, "field": key, "label": heading, "align": "left", "sortable": True}
            for key, heading in _COLUMNS.items()
        ]
        self.table = ui.table(
            columns=columns, rows=[], row_key="name", selection="multiple", pagination=18
        )
        self.table.props('wrap-cells no-data-label="No recordings"').classes("recordings")
        for key, cell in {"name": _NAME_CELL, "label": _CLASS_CELL, "note": _NOTE_CELL}.items():
            self.table.add_slot(f"body-cell-{key}", cell)
        self.table.on("rowClick", lambda event: self._open(event.args[1]["name"]), [[], ["name"]])
        self.table.on_select(lambda: self._tick({row["name"] for row in self.table.selected}))

    async def _follow(self) -> None:
        """Show the folder anew when it changes, whether here, in another tab or by a command."""
        if self._stored_at == (now := _changed_at(self.dataset)):
            return
        self._stored_at = now
        with self.problem.caught():
            await self._ahead
            self.listing = await self._list()
            self.scores = await asyncio.to_thread(self._scores)
            self._head(checking=not self.doubts)
            self._filter()
            await self._narrow()
            before, self.doubts = self.doubts, await asyncio.to_thread(api.doubts_in, self.dataset)
            if self.doubts != before:
                await self._narrow()
            self._head(checking=False)

    def _scores(self) -> Any:
        try:
            return api.trained_model(self.project.model).scores
        except (api.NidorError, OSError):  # Train says what is wrong with a model.
            return None

    def _notes(self) -> dict[str, str]:
        """Why each suspect recording is, the worst first."""
        entries, notes = {e.name: e for e in self.listing.entries if not e.excluded}, {}
        for suspect in self.scores.summary["suspects"] if self.scores else ():
            entry = entries.get(suspect["recording"])
            if entry and (suspect["source"], suspect["label"]) == (self.dataset.name, entry.label):
                notes[entry.name] = [f"It looks like {suspect['looks_like']}."]
        for name in (name for name in self.doubts if name in entries):
            notes.setdefault(name, []).extend(self.doubts[name])
        return {name: " ".join(reasons) for name, reasons in notes.items()}

    def _head(self, checking: bool) -> None:
        async def take_back() -> None:
            undo.disable()  # A double click would take back two.
            await self._edit([], undo=True)

        entries, edits = self.listing.entries, self.listing.edits
        counts = {
            "suspect": len(self._notes()),
            "unlabelled": sum(not (entry.label or entry.excluded) for entry in entries),
            "excluded": sum(entry.excluded for entry in entries),
        }
        with self.heading.clear():
            name = self.project.name(self.dataset)
            kit.text(f"{name}: {counted(len(entries), 'recording')}", tag="h2")
            if self.listing.simulated:
                kit.simulated()
            for what, count in counts.items():
                if count:
                    kit.badge(f"{count:,} {what}", "info" if what == "excluded" else "warning")
            if checking:
                kit.hint("Checking…")
            ui.space()
            undo = kit.button("Undo", take_back, "undo")
            undo.enabled = bool(edits)
            if edits:
                kit.hint(f"Last edit: {edits[-1]}").classes("w-full text-right")

    def _known(self, key: str) -> list[str]:
        return sorted({getattr(entry, key) for entry in self.listing.entries} - {None})

    def _filter(self) -> None:
        view = self.view

        async def choose(key: str, value: object) -> None:
            setattr(view, key, value)
            if key == "cell":
                self._filter()
            await self._narrow()

        with self.filters.clear():
            for key in ("label", "group"):
                options = {name: name for name in self._known(key)}
                if any(not getattr(entry, key) for entry in self.listing.entries):
                    options[""] = f"no {key}"
                if getattr(view, key) not in options:
                    setattr(view, key, None)
                words = f"Show {_COLUMNS[key].lower()}"
                choice = ui.select(options, label=words, value=getattr(view, key), clearable=True)
                choice.classes("grow").on_value_change(lambda e, key=key: choose(key, e.value))
            if view.cell:
                words = f"{view.cell[0]} taken for {view.cell[1] or 'nothing'}, when held out."
                with kit.notice(words).classes("w-full items-center"):
                    ui.space()
                    kit.button("Show all", partial(choose, "cell", None)).props("dense flat")

    async def _narrow(self) -> None:
        view, notes = self.view, self._notes()
        in_cell = {
            row.recording
            for row in (self.scores.held_out if self.scores and view.cell else ())
            if (row.label, row.best) == view.cell and row.source == self.dataset.name
        }
        places = {name: place for place, name in enumerate(notes)}
        self.shown = [
            entry
            for entry in sorted(self.listing.entries, key=lambda e: places.get(e.name, len(places)))
            if view.label in (None, entry.label or "")
            and view.group in (None, entry.group or "")
            and (not view.cell or entry.name in in_cell)
        ]
        colours = {label: kit.colour(label) for label in [None, *self._known("label")]}
        self.table.rows = [
            {"name": e.name, "label": e.label, "group": e.group, "colour": colours[e.label]}
            | {"excluded": e.excluded, "note": _excluded(e) or notes.get(e.name, "")}
            for e in self.shown
        ]
        self._tick(view.ticked)
        await self._draw()

    async def _open(self, name: str) -> None:
        self.view.opened = name
        await self._draw()

    async def _draw(self) -> None:
        async with self._drawing:
            view, sensors, unit = self.view, self.listing.sensors, self.listing.unit
            self.one.visible = self.many.visible = bool(self.shown)
            if not self.shown:
                return
            entry = next((e for e in self.shown if e.name == view.opened), self.shown[0])
            sensor = view.sensor if view.sensor in sensors else sensors[0]
            self.table.columns[0]["opened"] = entry.name
            usable = [each for each in self.shown if not each.excluded]
            names = {entry.name, *_spread(usable)}
            read, first = partial(api.curves_in, self.dataset), sensors[: data_curves.MOST_SENSORS]
            with self.problem.caught():
                (curve,) = await asyncio.to_thread(read, [entry.name], first)
                curves = await asyncio.to_thread(read, names, [sensor])
                if self._one_for != (now := (entry, curve.onset_s, self._known("label"))):
                    self._one_for = now
                    with self.one.clear():
                        self._show_one(entry, curve)
                with self.note.clear():
                    if note := _excluded(entry) or self._notes().get(entry.name):
                        kit.notice(note, "info" if entry.excluded else "warning")
                with self.many.clear():
                    with kit.row():
                        kit.text("Overlaid", tag="h2")
                        kit.hint(f"{len(curves)} of {len(self.shown):,}. Click a curve to open it.")
                        ui.space()
                        choice = ui.select(list(sensors), label="Sensor", value=sensor)
                        choice.on_value_change(lambda event: self._overlay(event.value))
                    data_curves.overlaid(curves, sensor, unit, entry.name, self._open)

    async def _overlay(self, sensor: str) -> None:
        self.view.sensor = sensor
        await self._draw()

    def _show_one(self, entry: Any, curve: api.Curve) -> None:
        def stay() -> None:
            self.view.opened = entry.name  # Once mended or checked, it may not be the first.

        async def edit(**change: Any) -> None:
            stay()
            await self._edit([entry.name], problem, **change)

        with kit.row():
            kit.text(entry.name, tag="h2")
            ui.space()
            words = "Include" if entry.excluded else "Exclude"
            kit.button(words, partial(edit, exclude=not entry.excluded))
        self.note = kit.stack()
        data_curves.single(curve, self.listing.unit, lambda onset_s: edit(onset=onset_s))
        with kit.row().classes("fields"):
            onset = ui.number("Onset", value=(was_s := round(curve.onset_s, 3)), suffix="s")
            label = ui.input("Class", value=entry.label or "", autocomplete=self._known("label"))
            group = ui.input("Group", value=entry.group or "", autocomplete=self._known("group"))

            async def save() -> None:
                change = {
                    "onset": (onset.value, was_s),
                    "set": (label.value, entry.label or ""),
                    "set_group": (group.value, entry.group or ""),
                }
                if new := {key: now for key, (now, was) in change.items() if now != was}:
                    await edit(**new)

            kit.button("Save", save)
        fields: dict[str, Any] = {"onset": onset, "set": label, "set_group": group}
        for key, field in fields.items():
            self._keep_typing(field, entry.name, key)
            field.on_value_change(stay).on("keydown.enter", save)
        problem = kit.Problem(fields)

    def _keep_typing(self, field: Any, name: str, key: str) -> None:
        def keep() -> None:
            typed[name, key] = field.value
            if field.value == stored:  # Or it would later pass for a change.
                del typed[name, key]

        typed, stored = self.view.typed, field.value
        field.value = typed.get((name, key), stored)
        field.on_value_change(keep)

    def _tick(self, names: set[str]) -> None:
        """Only rows that are shown, so that an edit reaches nothing unseen."""
        self.table.selected = [row for row in self.table.rows if row["name"] in names]
        self.view.ticked = {row["name"] for row in self.table.selected}
        if self._bulk_for != (now := (self.view.ticked, len(self.shown))):
            self._bulk_for = now
            self._offer_bulk()

    def _offer_bulk(self) -> None:
        names = [row["name"] for row in self.table.selected]
        with self.bulk.clear():
            if len(names) < len(self.shown):
                kit.button(f"Select all {len(self.shown):,}", self._select_all).props("flat")
            if names:
                words = ui.input(f"Name for {counted(len(names), 'recording')}")
                self._keep_typing(words, "", "name")
                for action, key in (("Set class", "set"), ("Set group", "set_group")):
                    button = kit.button(action, lambda k=key: self._edit(names, **{k: words.value}))
                    button.bind_enabled_from(words, "value", bool)
                kit.button("Exclude these", partial(self._edit, names, exclude=True))
                kit.button("Include these", partial(self._edit, names, exclude=False))

    def _select_all(self) -> None:
        self._tick({entry.name for entry in self.shown})

    async def _edit(self, names: list[str], at: kit.Problem | None = None, **change: Any) -> None:
        with (at or self.problem).caught():
            await asyncio.to_thread(api.label, self.project.path(self.dataset), names, **change)
            for name, key in product(names, change):
                self.view.typed.pop((name, key), None)
            if names and not at:
                self.view.typed.pop(("", "name"), None)
                self._tick(set())
            self._stored_at = None


def _changed_at(dataset: Path) -> list[int]:
    """Recordings and edits each arrive as a new file in one of its folders."""
    return [path.stat().st_mtime_ns for path in dataset.glob("*/")]


def _excluded(entry: Any) -> str:
    return f"Excluded{f': {entry.reason}' if entry.reason else '.'}" * entry.excluded


def _spread(entries: list[Any]) -> list[str]:
    """As many as can be told apart: from each class in turn, and from all of its days."""
    by_label: dict[str | None, list[str]] = {}
    for entry in entries:
        by_label.setdefault(entry.label, []).append(entry.name)
    each = max(data_curves.MOST_OVERLAID // max(len(by_label), 1), 1)
    picks = {names[n * len(names) // each] for names in by_label.values() for n in range(each)}
    return sorted(picks)[: data_curves.MOST_OVERLAID]

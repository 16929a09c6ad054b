"""The pieces that screens are made of. Each shows its text as text. style.css has their looks."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from time import monotonic
from typing import Any, Literal, TypeVar
from urllib.parse import quote, urlencode

from nicegui import app, ui

from nidor import api
from nidor.studio.jobs import Job, spelled
from nidor.studio.project import DROPPED
from nidor.studio.state import Studio

Tone = Literal["info", "good", "warning", "fault"]
Fields = Mapping[str, ui.element]  # By the name of the api's parameter that each one gives.
_Value = TypeVar("_Value")

POLL_S = 0.2
_ICONS = {"info": "info", "good": "check_circle", "warning": "warning", "fault": "error"}
# The reports' colours, less a yellow that a thin line cannot carry. The first six are Okabe and
# Ito's, which colour-blind readers can tell apart.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"),
    *("#6a3d9a", "#8c564b", "#7a9a01", "#882255", "#117777", "#332288"),
)
_PLACES = {
    "flash": "“Flash” on the Unit screen",
    "doctor": "“Check the sensors” on the Unit screen",
    "status": "“Read the status” on the Unit screen",
    "sim": "“Try without hardware”",
    "boards": "the Unit screen",
    "label": "the Data or Field screen",
    "record": "the Record screen",
    "import": "the Data screen",
    "train": "“Train”",
    "pull “From": "a pull from this folder into a new one, in a terminal",
    "pull": "“Pull the log” on the Field screen",
    "calibrate": "“Calibrate” on the Field screen",
}
_COMMAND = re.compile(
    r"`nidor ({0})\b[^`]*`|(?:(?<=with )|(?<=run ))nidor ({0})\b".format("|".join(_PLACES))
)
GREY = "#7b8794"
NO_CLASS = {"unknown": GREY, "too faint to name": "#c3ccd5", "fault": "#b3261e"}


def set_defaults() -> None:
    app.colors(primary="#0b6b70", positive="#17734d", negative="#b3261e", warning="#9a5b00")
    ui.button.default_props("no-caps unelevated")
    for field in (ui.input, ui.number, ui.select, ui.textarea):
        field.default_props("outlined dense stack-label hide-bottom-space no-error-icon")
    ui.select.default_props("options-dense")
    ui.checkbox.default_props("dense")
    # A filled button is the next step, so a toggle's choice is only tinted.
    ui.toggle.default_props("no-caps unelevated toggle-color=teal-1 toggle-text-color=primary")
    ui.tooltip.default_props('anchor="top middle" self="bottom middle"')  # Outcomes come below.
    ui.tabs.default_props("no-caps dense align=left")
    ui.table.default_props("flat dense")


def _studio() -> Studio:
    return ui.context.client.storage["studio"]


def go(screen: str, **query: object) -> None:
    """Open another screen, which finds the keywords in `asked()`."""
    ui.navigate.to(f"/{screen}?{urlencode(query)}".rstrip("?"))


def open_page(page: Path) -> None:
    """Show a report of the project's in a new tab."""
    ui.navigate.to(f"/files/{quote(_studio().project.name(page))}", new_tab=True)


def asked() -> Mapping[str, str]:
    return ui.context.client.request.query_params


def text(words: str, classes: str = "", tag: str = "div") -> ui.label:
    label = ui.label(words).classes(classes)
    label.tag = tag
    return label


def hint(words: str) -> ui.label:
    return text(words, "hint")


def title(name: str, purpose: str) -> ui.row:
    """A screen's heading. Enter it to put the screen's choices and next step on its right."""
    with ui.element("div").classes("title"):
        with ui.element("div"):
            text(name, tag="h1")
            hint(purpose)
        return row()


def row() -> ui.row:
    return ui.row().classes("line")


def columns(kind: Literal["even", "side", "aside", "thirds"] = "even") -> ui.element:
    """Children abreast, or stacked on a tablet. `side` is narrow first, `aside` narrow last."""
    return ui.element("div").classes(f"columns {kind}")


def stack() -> ui.column:
    return ui.column().classes("stack")


def card(heading: str = "", about: str = "") -> ui.element:
    with ui.element("div").classes("card") as section:
        if heading:
            with ui.element("div"):
                text(heading, tag="h2")
                if about:
                    hint(about)
    return section


def fold(words: str, is_open: bool = False) -> ui.expansion:
    return ui.expansion(words, value=is_open).props("dense").classes("fold")


def primary(words: str, on_click: Callable[..., Any], icon: str | None = None) -> ui.button:
    """The next step. A screen has one."""
    return ui.button(words, on_click=on_click, icon=icon)


def button(words: str, on_click: Callable[..., Any], icon: str | None = None) -> ui.button:
    return primary(words, on_click, icon).props("outline")


def empty(icon: str, heading: str, advice: str) -> ui.element:
    """Stands where there is nothing yet. Enter it to add the button that changes that."""
    with ui.element("div").classes("empty") as box:
        ui.icon(icon)
        if heading:
            text(heading, tag="h2")
        hint(advice)
    return box


def notice(words: str, tone: Tone = "info") -> ui.element:
    with ui.element("div").classes(f"notice {tone}") as box:
        ui.icon(_ICONS[tone])
        ui.label(worded(words))
    return box.props("role=alert") if tone == "fault" else box


def warnings(messages: Iterable[str]) -> None:
    for message in messages:
        notice(message, "warning")


def badge(words: str, tone: Tone = "info") -> ui.label:
    return text(words, f"badge {tone}")


def simulated() -> ui.label:
    return text("Simulated", "badge simulated")


def figure(value: str, meaning: str) -> ui.label:
    """A headline number. Returns the label of the value."""
    with ui.element("div").classes("figure"):
        shown = text(value, "value")
        hint(meaning)
    return shown


def facts(pairs: Mapping[str, object]) -> None:
    with ui.element("dl").classes("facts"):
        for name, value in pairs.items():
            text(name, tag="dt")
            text(str(value), tag="dd")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], **more: Any) -> ui.table:
    """A plain table. Each row has its place in `rows` as `id`."""
    columns = [
        {"name": f"c{i}", "field": f"c{i}", "label": heading, "align": "left"}
        for i, heading in enumerate(headings)
    ]
    cells = [{"id": n} | {f"c{i}": v for i, v in enumerate(row)} for n, row in enumerate(rows)]
    return ui.table(columns=columns, rows=cells, **more).props("wrap-cells")


def colour(label: str | None) -> str:
    """A class's colour, the same on every screen and every day."""
    if not label or label in NO_CLASS:
        return NO_CLASS[label or "unknown"]
    project = _studio().project
    if label not in (known := project.choice("colours", [])):
        project.choose("colours", known := [*known, label])
    return PALETTE[known.index(label) % len(PALETTE)]


def swatch(label: str | None) -> ui.label:
    """A class's name, after a dot of its colour."""
    return text(label or "no label", "swatch").style(f"--colour: {colour(label)}")


def watch(read: Callable[[], _Value], build: Callable[[_Value], object]) -> ui.column:
    """Build from the server's state, and again whenever `read()`, which must be quick, differs."""
    box, shown = stack(), read()

    def rebuild() -> None:
        with box.clear():
            try:
                build(shown)
            except (api.NidorError, OSError) as error:
                notice(explained(error), "fault")

    def poll() -> None:
        nonlocal shown
        if (now := read()) != shown:
            shown = now
            rebuild()

    rebuild()
    ui.timer(POLL_S, poll, immediate=False)
    return box


def seldom(read: Callable[[], _Value], quick: Callable[[], object]) -> Callable[[], _Value]:
    """For `watch`: a `read` that searches the folder runs each 2 s, or when `quick()` differs."""
    cached = lru_cache(1)(lambda *_: read())
    return lambda: cached(quick(), monotonic() // 2)


def worded(words: str) -> str:
    """A message of the library, with files named from the folder and commands by their screens."""
    for folder in (DROPPED, ""):
        words = words.replace(str(_studio().project.root / folder / "_")[:-1], "")
    return _COMMAND.sub(_place, words)


def _place(command: re.Match[str]) -> str:
    place, before = _PLACES[command[1] or command[2]], command.string[: command.start()]
    return place[0].upper() + place[1:] if before[-2:] in ("", ". ") else place


def options_of(error: Exception | None) -> list[str]:
    return [option.name for option in getattr(error, "options", ())]


def explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return worded(f"{error.filename}: {error.strerror}.")
    if not isinstance(error, api.NidorError | OSError):
        return f"nidor itself failed ({error!r}). The terminal has the details to report."
    with api.options_spelled_by(spelled):
        return worded(str(error))


class Problem:
    """Shows an error under the field that would settle it, or else where this stands."""

    def __init__(self, fields: Fields | None = None) -> None:
        self.fields, self._box = dict(fields or {}), stack()

    def show(self, error: Exception | None, blame: str | None = None) -> None:
        """`blame` names the field for an error that names none. None clears the last error."""
        self._box.clear()
        for field in self.fields.values():
            field.props(remove="error error-message")
        if error is None:
            return
        names = [*options_of(error), blame]
        named = (self.fields.get(name or "") for name in names)
        if beside := [f for f in named if isinstance(f, ui.input | ui.number | ui.select)]:
            beside[0].props.update({"error": True, "error-message": explained(error)})
        else:
            with self._box:
                notice(explained(error), "fault")

    @contextmanager
    def caught(self, blame: str | None = None) -> Iterator[None]:
        """For quick calls, made in a click's handler."""
        self.show(None)
        try:
            with api.options_spelled_by(spelled):
                yield
        except (api.NidorError, OSError) as error:
            self.show(error, blame)


def progress(job: Job) -> None:
    def update() -> None:
        doing, share = job.progress()
        label.text = "Stopping…" if job.stopping.is_set() else worded(doing or job.title)
        bar.value = round(share or 0, 2)
        if bar.props.get("indeterminate") != (share is None):
            bar.props["indeterminate"] = share is None

    with ui.element("div").classes("progress"):
        label = hint("")
        bar = ui.linear_progress(show_value=False, size="6px").props("rounded instant-feedback")
        button("Cancel", job.cancel)
    update()
    ui.timer(POLL_S, update)
    watch(lambda: job.prompt, lambda prompt: _password(job, prompt) if prompt else None)


def _password(job: Job, prompt: str) -> None:
    def answer() -> None:
        if field.enabled:  # A second press must not answer the next question.
            field.disable()
            job.answers.put(field.value)

    field = ui.input(prompt.rstrip(": "), password=True).props("autofocus autocomplete=off")
    field.on("keydown.enter", answer)
    with row():
        primary("Continue", answer)
        hint("The studio does not keep it.")


def outcome(
    key: str,
    show: Callable[[Any], object] | None = None,
    *,
    fields: Fields | None = None,
    buttons: Sequence[ui.button] = (),
) -> None:
    """The latest job under `key`: its progress, then its error, or its warnings and `show(result)`.

    `buttons` are disabled while it runs.
    """
    jobs, problem = _studio().jobs, Problem(fields)

    def build(state: tuple[Job | None, bool]) -> None:
        job, running = state
        for each in buttons:
            each.set_enabled(not running)
        problem.show(job.error if job and not running else None)
        if job and running:
            progress(job)
        elif job and job.cancelled:
            notice(f"{job.title} was cancelled.")
        elif job and job.succeeded:
            if show:
                show(job.result)
            warnings(getattr(job.result, "warnings", ()))

    watch(lambda: (job := jobs.get(key), bool(job and job.running)), build)

"""How dropped files were read, and the fields that settle it. Nothing is stored until Import."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from nicegui import ui

from nidor import api
from nidor.core.wording import counted, some
from nidor.studio import kit
from nidor.studio.dropping import STORE, Dropped
from nidor.studio.forms import Form
from nidor.studio.jobs import Job, spelled
from nidor.studio.screens import data_curves
from nidor.studio.state import Studio

READ = "data.read"
_USUAL = ("output", "unit", "label", "group", "baseline")


@dataclass
class _Reading:
    """What a dry run found, without the readings, which may be large."""

    options: dict[str, Any]
    facts: dict[str, str]
    warnings: list[str]
    curves: list[api.Curve]
    unit: str
    simulated: bool
    added: int
    retimed: int


def _options(studio: Studio) -> dict[str, Any]:
    project = studio.project
    return {"output": project.name(project.dataset)} | project.choice("import", {})


def _import(studio: Studio, options: dict[str, Any], dry_run: bool) -> Any:
    output = studio.project.path(options["output"])
    if output == studio.project.root or studio.project.name(output).startswith("."):
        raise api.NidorError("", "Give a folder's name, such as lab, as {}.", api.Option("output"))
    files = studio.shared(Dropped).paths()
    options = options | {"output": output}
    return api.import_(files, dry_run=dry_run, **options)


def read(studio: Studio) -> None:
    options, earlier = _options(studio), studio.jobs.get(READ)

    def work() -> _Reading:
        found = _import(studio, options, dry_run=True)
        facts = {name.capitalize(): fact for name, fact in found.facts}
        kind, curves = found.batch.dataset, api.curves_read(found, data_curves.MOST_OVERLAID)
        about = kind.unit, kind.simulated, found.added, found.retimed
        return _Reading(options, facts, list(found.warnings), curves, *about)

    if earlier and earlier.running:  # It lacks the files that came since.
        earlier.cancel()
        ui.timer(kit.POLL_S, partial(read, studio), once=True)
    elif studio.shared(Dropped).sizes:
        studio.jobs.forget(STORE)
        studio.jobs.start(READ, "Reading", work)


def _discard(studio: Studio) -> None:
    studio.shared(Dropped).clear()
    studio.project.choose("import", {})
    studio.jobs.forget(READ)


def _store(studio: Studio, options: dict[str, Any]) -> str:
    done = _import(studio, options, dry_run=False)
    name = studio.project.name(done.output)
    studio.project.choose("dataset", name)
    _discard(studio)
    retimed = f" Gave new times to {counted(done.retimed, 'recording')}." * bool(done.retimed)
    return f"Added {counted(done.added, 'recording')} to {name}.{retimed}"


def stored(studio: Studio) -> None:
    """Tell of an import once."""
    if job := studio.jobs.get(STORE):
        job.finished.wait()  # The files are gone, which is its last step.
        if job.succeeded:
            kit.notice(job.result, "good")
        studio.jobs.forget(STORE)


def show(studio: Studio) -> None:
    def state() -> tuple[Job | None, bool]:
        job = studio.jobs.get(READ)
        return job, bool(job and job.running)

    kit.watch(state, lambda now: _show(studio, now[0], now[1]) if now[0] else None)


def _show(studio: Studio, job: Job, running: bool) -> None:
    reading: _Reading | None = None if running else job.result
    dropped, form = studio.shared(Dropped), Form(api.import_, _options(studio))
    error = None if running else job.error
    offered: list[api.Option] = getattr(error, "options", [])

    def read_again(**settled: object) -> None:
        studio.project.choose("import", form.values | settled)
        read(studio)

    with kit.columns("side"):
        about = some((path.name for path in dropped.paths()), 4)
        with kit.card(f"{counted(len(dropped.sizes), 'file')} to import", about) as card:
            form.add(option.name for option in offered)
            with kit.row():
                for option in (option for option in offered if option.value is not None):
                    words = spelled(option).replace("“", "").replace("”", "")
                    kit.button(words, partial(read_again, **{option.name: option.value}))
            warned = " ".join(reading.warnings if reading else ())
            named = (name for name in form.parameters if spelled(api.Option(name)) in warned)
            form.add([*_USUAL, *form.values, *named])
            with kit.fold("More options"):
                form.add(name for name in form.parameters if name not in ("files", "dry_run"))
            card.on("keydown.enter", lambda: read_again(), js_handler=_IF_TYPING)
            with kit.row():
                again = (kit.button if reading else kit.primary)("Read again", lambda: read_again())
                discard = kit.button("Discard", partial(_discard, studio))
            again.enabled = discard.enabled = not running
            output = studio.project.root / form.values.get("output", "")
            blame = "output" if str(error).startswith(f"{output} ") else None
            kit.Problem(form.fields).show(error, blame)
        with kit.card("How they were read", "Nothing is stored yet."):
            if running:
                kit.progress(job)
            elif not reading:
                advice = "Settle what the files leave open, then read them again."
                kit.empty("help_outline", "Cancelled" if job.cancelled else "Not clear yet", advice)
            else:
                _understood(studio, reading, form, [again, discard])


# In a list, Enter chooses, and on a button it clicks.
_IF_TYPING = "(e) => e.target.matches('.q-input input') && emit()"


def _understood(studio: Studio, reading: _Reading, form: Form, others: list[ui.button]) -> None:
    def store() -> None:
        if form.values == reading.options:  # Only what has been seen is stored.
            studio.jobs.start(STORE, "Importing", partial(_store, studio, reading.options))

    def follow() -> None:
        changed.visible = form.values != reading.options
        button.enabled = not changed.visible

    with kit.row():
        buttons = list(others)
        if reading.added or reading.retimed:
            words = f"Import {counted(reading.added + reading.retimed, 'recording')}"
            buttons.append(button := kit.primary(words, store, "check"))
            changed = kit.hint("The options have changed, so read the files again.")
            changed.visible = False
            for field in form.fields.values():
                field.on_value_change(follow)
        else:
            kit.notice("The dataset has all of these already.")
        if reading.simulated:
            kit.simulated()
    kit.outcome(STORE, buttons=buttons)
    kit.facts(reading.facts)
    kit.warnings(reading.warnings)
    sensors = list(reading.curves[0].lines)
    sensor = ui.select(sensors, label="Sensor", value=sensors[0]).classes("w-48")
    kit.watch(
        lambda: sensor.value, lambda name: data_curves.overlaid(reading.curves, name, reading.unit)
    )
    kit.text(f"{reading.curves[0].name}, as it was read", tag="h2")
    data_curves.single(reading.curves[0], reading.unit)

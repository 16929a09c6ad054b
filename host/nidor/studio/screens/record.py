"""Recording smells: a guided campaign, or stretches of the live curves."""

from pathlib import Path
from typing import Any

from nicegui import ui

from nidor import api
from nidor.core.wording import counted
from nidor.studio import curves, guide, kit, marking, simulator
from nidor.studio.state import Studio

_JOB = "record.campaign"
_MOST_BLOCKS = 200  # That the schedule shows.
_WAYS = {"guided": "Guided campaign", "marked": "Mark a stretch"}
_KINDS = {True: "Quick", False: "Full"}
_ABOUT = {
    True: "Five short exposures of each smell: a rough first model, to see that all works.",
    False: "Enough for a model and an honest accuracy. Best spread over several days.",
}
_SETTINGS = "repeats runs block blanks baseline exposure recovery rate warm_up purge".split()  # noqa: SIM905


def show(studio: Studio) -> None:
    project = studio.project

    def choose(name: str) -> None:
        with problem.caught("output"):
            project.path(name)
            project.choose("dataset", name)
            studio.jobs.forget(_JOB)

    with kit.title("Record", "Show the unit each smell, so that a model can learn it."):
        way = ui.toggle(_WAYS, value=project.choice("record_way", "guided"))
        way.on_value_change(lambda change: project.choose("record_way", change.value))
        name = project.name(project.dataset)
        names = sorted({name, *project.datasets()})
        dataset = ui.select(names, label="Dataset", value=name, new_value_mode="add-unique")
        dataset.on_value_change(lambda change: choose(change.value)).classes(
            "w-44"
        ).without_auto_validation()
        dataset.tooltip("Type a name and press Enter to start another.")
    problem = kit.Problem({"output": dataset})

    def build(state: tuple[bool, str, object]) -> None:
        running, way_now, _ = state
        for control in (way, dataset):
            control.set_enabled(not running)
        if running or way_now == "guided":
            simulator.show(studio, air=False)
            guide.panel(studio, _JOB, _recorded, more=lambda person: _redo(studio, person))
            if not running:
                _next_campaign(studio)
        else:
            marking.show(studio)

    def state() -> tuple[bool, str, object]:
        job = studio.jobs.get(_JOB)
        return bool(job and job.running), way.value, project.choice("dataset")

    curves.with_unit(studio, lambda: kit.watch(state, build))


def _start(studio: Studio, output: Path, **asked: Any) -> None:
    def work(port: str, person: guide.Guide) -> object:
        result = api.record(output=output, port=port, person=person, **asked)
        # Those that were sent back meanwhile.
        while not result.interrupted and api.record(output=output, plan=True).done < result.total:
            asked.update(again)
            result = api.record(output=output, port=port, person=person, **asked)
        return result

    again = dict.fromkeys(_SETTINGS[:-2]) | {"classes": (), "quick": False, "extend": False}
    guide.start(studio, _JOB, "Recording", work)


def _redo(studio: Studio, person: guide.Guide) -> None:
    def send_back(name: str) -> None:
        output = studio.project.dataset
        entries = api.recordings_in(output).entries
        takes = [e.name for e in entries if e.name.partition("~")[0] == name and not e.excluded]
        if takes:
            api.label(output, takes, exclude=True, reason="to be recorded again")
        person.tell(f"{name} is set aside, and will be recorded again at the end.")
        button.disable()

    if person.so_far and person.so_far.recorded:
        last = person.so_far.recorded[-1]
        button = kit.button("Redo the last", lambda: send_back(last), "replay")


def _recorded(result: Any) -> None:
    if result.interrupted:
        kit.notice("Stopped. Every exposure that had ended is saved.")
    elif result.roughness:
        kit.notice(result.roughness)


def _next_campaign(studio: Studio) -> None:
    output = studio.project.dataset
    try:
        last = api.record(output=output, plan=True)
    except api.NidorError:  # There is none. Any other cause shows in the form's own plan.
        last = None
    curves.cable_notice(studio)
    if last and last.done:
        settings = last.campaign.settings
        heading = f"{_KINDS[settings.quick]} campaign: {last.done} of {last.total} exposures saved"
        with kit.card(heading):
            _classes(settings.classes)
            with kit.row():
                if last.done < last.total:
                    kit.primary(
                        "Resume", lambda: _start(studio, output, yes=yes.value), "play_arrow"
                    )
                    yes = _unattended(studio)
                    kit.hint(_length(last))
                    return
                kit.primary("Train a model", lambda: kit.go("train"))
                kit.button("Look at the recordings", lambda: kit.go("data"))
    _Form(studio, output, last)


def _classes(labels: tuple[str, ...]) -> None:
    with kit.row():
        for label in labels:
            kit.swatch(label)


def _unattended(studio: Studio) -> ui.checkbox:
    box = ui.checkbox("The samples change by themselves", value=studio.project.choice("yes", False))
    return box.on_value_change(lambda change: studio.project.choose("yes", change.value))


def _length(plan: Any) -> str:
    left = plan.total - plan.done
    hours = plan.campaign.hours(plan.campaign.steps[:left])
    length = f"{hours:.1f} hours" if hours >= 1 else f"{hours * 60:.0f} minutes"
    return f"{counted(left, 'exposure')} to go: about {length}, after the warm-up."


def _draft(studio: Studio) -> dict[str, Any]:
    """What has been typed into the form, which a reload must not lose."""
    return {}


class _Form:
    def __init__(self, studio: Studio, output: Path, last: Any) -> None:
        self._studio, self._output, follows = studio, output, bool(last and last.done)
        self._draft = draft = studio.shared(_draft)
        unit = studio.connection.simulated
        smells = last.campaign.settings.classes if last else unit.smells[1:3] if unit else ()
        with kit.columns("even"):
            with kit.card("Another campaign" if follows else "A new campaign"):
                classes = ui.input(
                    "Smells",
                    placeholder="coffee, whisky",
                    value=draft.get("classes", ", ".join(smells)),
                )
                classes.props(
                    'hint="With commas between. Clean air is added for you." debounce=200'
                )
                with kit.row():
                    self._quick = ui.toggle(_KINDS, value=draft.get("quick", not follows))
                    kit.hint("").bind_text_from(self._quick, "value", _ABOUT.get).classes("flex-1")
                self._yes = _unattended(studio)
                with kit.fold("More options") as self._more:
                    self._numbers = self._settings()
                self._classes = classes
                self._problem = kit.Problem({"classes": classes, **self._numbers})
                with kit.row():
                    (kit.button if follows else kit.primary)(
                        "Start recording", self._start, "fiber_manual_record"
                    )
            with kit.card(
                "Schedule", "Shuffled, so that a sensor's drift cannot pass for a smell."
            ):
                self._schedule = kit.stack()
        for name, field in {"classes": classes, "quick": self._quick, **self._numbers}.items():
            field.on_value_change(lambda change, name=name: self._changed(name, change.value))  # type: ignore[misc]
        boxes: list[ui.input | ui.number] = [classes, *self._numbers.values()]
        for box in boxes:
            box.without_auto_validation()  # Or the change that causes an error would clear it.
        self._plan()

    def _settings(self) -> dict[str, ui.number]:
        known = {parameter.name: parameter for parameter in api.parameters(api.record)}
        numbers = {}
        with ui.element("div").classes("settings"):
            for name in _SETTINGS:
                label = name.replace("_", " ").capitalize()
                numbers[name] = ui.number(label, value=self._draft.get(name)).props("debounce=200")
                numbers[name].props["hint"] = str(known[name].help)
        return numbers

    def _changed(self, name: str, value: object) -> None:
        self._draft[name] = value
        self._plan()

    def _asked(self) -> dict[str, Any]:
        given = {name: n.value for name, n in self._numbers.items() if n.value is not None}
        numbers = {name: int(value) if value % 1 == 0 else value for name, value in given.items()}
        classes = [name.strip() for name in self._classes.value.split(",") if name.strip()]
        return numbers | {"classes": classes, "quick": self._quick.value, "extend": True}

    def _plan(self, insist: bool = False) -> bool:
        """Show the schedule, or what stands in its way."""
        asked = self._asked()
        with self._schedule.clear(), self._problem.caught("classes"):
            if asked["classes"]:
                _schedule(api.record(output=self._output, plan=True, **asked))
                return True
            kit.hint("It appears once you name the smells.")
            if insist:
                raise api.NidorError("Name at least one smell.")
        if any(number.props.get("error") for number in self._numbers.values()):
            self._more.open()
        return False

    def _start(self) -> None:
        if self._plan(insist=True):
            self._draft.clear()
            _start(self._studio, self._output, yes=self._yes.value, **self._asked())


def _schedule(plan: Any) -> None:
    settings, blocks = plan.campaign.settings, plan.campaign.blocks()
    kit.text(_length(plan))
    kit.hint(
        f"Each is {settings.baseline:g} s of clean air, {settings.exposure:g} s of the smell and "
        f"{settings.recovery:g} s of recovery, at up to {settings.rate:g} Hz."
    )
    _classes(tuple(dict.fromkeys(label for _, label, _ in blocks)))
    runs: dict[str, list[tuple[str, int]]] = {}
    for run, label, count in blocks[:_MOST_BLOCKS]:
        runs.setdefault(run, []).append((label, count))
    with ui.element("div").classes("schedule"):
        for number, run_blocks in enumerate(runs.values(), 1):
            kit.hint(f"Run {number}")
            with ui.element("div"):
                for label, count in run_blocks:
                    block = ui.element("div").style(
                        f"flex: {count}; background: {kit.colour(label)}"
                    )
                    block.props["title"] = f"{label} × {count}"
    if blocks[_MOST_BLOCKS:]:
        kit.hint("And so on.")

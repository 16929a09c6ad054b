"""Guides a person through exposures, for `api.record` and `api.calibrate`.

    guide.start(studio, "field.calibrate", "Calibrating", lambda port, person: api.calibrate(...))
    guide.panel(studio, "field.calibrate", show_result)

The question that waits is in the server, so any tab may answer it, after a reload too.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any, cast

from nicegui import ui

from nidor import api
from nidor.studio import curves, kit
from nidor.studio.jobs import Job
from nidor.studio.state import Studio

_SPAN_S = 180
_NEWS_SHOWN = 5
_CHOICES = {
    "redo": "Redo it",
    "keep": "Keep it",
    "always keep": "Always keep ones like it",
}
# A browser allows sound only once its user has touched the page.
_BELL = """if (navigator.userActivation?.hasBeenActive) {
  const audio = (window.bell ??= new AudioContext());
  const tone = new OscillatorNode(audio, {frequency: 880});
  tone.connect(new GainNode(audio, {gain: 0.15})).connect(audio.destination);
  tone.start(); tone.stop(audio.currentTime + 0.2);
}"""


@dataclass(eq=False)
class _Question:
    """Each has its own replies, so that a late click cannot answer the next."""

    heading: str
    detail: str
    answers: Mapping[str, str]  # The words on each one's button.
    replies: SimpleQueue[str] = field(default_factory=SimpleQueue)


class Guide(api.Person):
    def __init__(self) -> None:
        self.question: _Question | None = None
        self.holding: tuple[str, bool] | None = None  # The last cue of this exposure.
        self.history: api.History | None = None
        self.so_far: api.Exposures | None = None
        self.news: deque[str] = deque(maxlen=_NEWS_SHOWN)

    def tell(self, news: str) -> None:
        self.news.append(news.replace("Ctrl-C,", "stop, and"))

    def warn(self, warning: str) -> None:
        self.holding = None
        self.tell(f"Warning: {warning}")

    def cue(self, label: str, present: bool) -> None:
        self.holding = label, present

    def see(self, history: "api.History") -> None:
        self.history = history

    def count(self, so_far: "api.Exposures") -> None:
        self.so_far, self.holding = so_far, None

    def do(self, request: str) -> None:
        self._ask(_Question(request, "", {"ready": "Ready"}))

    def choose(self, problems: Sequence[str]) -> "api.Answer":
        question = _Question("This exposure failed its check", "; ".join(problems), _CHOICES)
        return cast("api.Answer", self._ask(question))

    def _ask(self, question: _Question) -> str:
        self.question = question
        try:
            while True:
                api.stop_if_cancelled()
                try:
                    return question.replies.get(timeout=kit.POLL_S)
                except Empty:
                    continue
        finally:
            self.question = None


def _guides(studio: Studio) -> dict[str, Guide]:
    return {}


def start(studio: Studio, key: str, title: str, work: Callable[[str, Guide], object]) -> Job:
    """`work(port, person)` is called again after a pulled cable, so it must resume, not restart."""
    if (job := studio.jobs.get(key)) and job.running:
        return job
    guide = studio.shared(_guides)[key] = Guide()
    return studio.jobs.start(
        key, title, lambda: studio.connection.resuming(title, lambda port: work(port, guide))
    )


def panel(
    studio: Studio,
    key: str,
    show: Callable[[Any], object] | None = None,
    *,
    fields: kit.Fields | None = None,
    more: Callable[[Guide], object] | None = None,
) -> None:
    """The job while it runs, with `more(guide)` beside its Stop. Afterwards, as `kit.outcome`."""

    def build(job: Job | None) -> None:
        if job:
            _running(studio, job, studio.shared(_guides)[key], more)
        else:
            kit.outcome(key, show, fields=fields)

    kit.watch(lambda: job if (job := studio.jobs.get(key)) and job.running else None, build)


def _running(
    studio: Studio, job: Job, guide: Guide, more: Callable[[Guide], object] | None
) -> None:
    def counts() -> tuple[int, int] | None:
        return (guide.so_far.done, guide.so_far.total) if guide.so_far else None

    def header(counted: tuple[int, int] | None) -> None:
        done, total = counted or (0, 0)
        with kit.row():
            kit.text(f"{done} of {total} exposures saved" if total else job.title, tag="h2")
            ui.space()
            if more:
                more(guide)
            kit.button("Stop", job.cancel, "stop")
        _bar().value = done / (total or 1)

    def now() -> _Question | tuple[str, bool] | str:
        if job.stopping.is_set():
            return "Stopping…"
        if studio.connection.state == "lost":
            return "Waiting for the unit"
        return guide.question or guide.holding or job.progress()[0] or "Getting ready"

    with kit.card():
        kit.watch(counts, header)
        curves.cable_notice(studio)
        with ui.element("div").props("aria-live=assertive"):
            kit.watch(now, lambda step: _prompt(step, job))
        curves.live(lambda: guide.history, lambda: _SPAN_S, 240)
        kit.watch(lambda: guide.news.copy(), lambda news: [*map(kit.hint, reversed(news))]).classes(
            "news"
        )


def _prompt(step: _Question | tuple[str, bool] | str, job: Job) -> None:
    with ui.element("div").classes("prompt") as box:
        if isinstance(step, _Question):
            box.classes("asking")
            kit.text(step.heading, "words")
            if step.detail:
                kit.text(step.detail)
            with kit.row():
                buttons = [
                    (kit.button if place else kit.primary)(
                        words, lambda a=answer: step.replies.put(a)
                    )
                    for place, (answer, words) in enumerate(step.answers.items())
                ]
            ui.timer(
                0, lambda: ui.run_javascript(f"getHtmlElement({buttons[0].id})?.focus()"), once=True
            )
        else:
            if isinstance(step, tuple):
                box.classes("cue")
            words = (
                step
                if isinstance(step, str)
                else f"Present {step[0]} now"
                if step[1]
                else "Take it away"
            )
            kit.text(words, "words")
            bar = _bar()
            ui.timer(kit.POLL_S, lambda: bar.set_value(round(job.progress()[1] or 0, 2)))
    if not isinstance(step, str):
        ui.run_javascript(_BELL)


def _bar() -> ui.linear_progress:
    return ui.linear_progress(show_value=False, size="6px").props("rounded instant-feedback")

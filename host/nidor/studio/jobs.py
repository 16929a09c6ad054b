"""Long work. It runs in the server's threads, so it outlives the tab that started it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread
from typing import Any

from nidor import api

_present: ContextVar["Job"] = ContextVar("job")


def spelled(option: api.Option) -> str:
    """An option as a message names it: by the words on its field."""
    words = f"“{option.name.removesuffix('_s').strip('_').replace('_', ' ').capitalize()}”"
    if option.value is None or option.value is True:
        return words
    return f"{words} off" if option.value is False else f"{words}: {option.value}"


def ask_password(prompt: str) -> str:
    """For an api call in a job, which waits until the password is typed beside its progress."""
    job = _present.get()
    job.prompt = prompt
    try:
        while not job.stopping.is_set():
            with suppress(Empty):
                return job.answers.get(timeout=0.1)
        raise api.Cancelled
    finally:
        job.prompt = None


@dataclass(eq=False)
class _Task:
    description: str
    total: float | None
    done: float = 0


@dataclass(eq=False)
class Job:
    title: str
    screen: str  # Where its outcome is shown.
    result: Any = None
    error: Exception | None = None
    cancelled: bool = False
    seen: bool = False  # Its screen has been shown since it ended.
    prompt: str | None = None  # For the password that it waits for.
    answers: SimpleQueue[str] = field(default_factory=SimpleQueue)
    stopping: Event = field(default_factory=Event)
    finished: Event = field(default_factory=Event)
    _tasks: list[_Task] = field(default_factory=list)

    @property
    def running(self) -> bool:
        return not self.finished.is_set()

    @property
    def succeeded(self) -> bool:
        return not (self.running or self.error or self.cancelled)

    def progress(self) -> tuple[str, float | None]:
        """What it is doing, and the share of that which is done, if that is known."""
        tasks = list(self._tasks)
        for task in tasks:
            if task.total:
                return task.description, min(task.done / task.total, 1)
        return tasks[-1].description if tasks else "", None

    def cancel(self) -> None:
        self.stopping.set()

    @contextmanager
    def _show(self, description: str, total: float | None) -> Iterator[Callable[[float], None]]:
        def advance(amount: float) -> None:
            task.done += amount

        self._tasks.append(task := _Task(description, total))
        try:
            yield advance
        finally:
            self._tasks.remove(task)

    def _run(self, work: Callable[[], object]) -> None:
        _present.set(self)
        try:
            with (
                api.shown_by(self._show),
                api.cancelled_by(self.stopping),
                api.options_spelled_by(spelled),
            ):
                self.result = work()
        except api.Cancelled:
            self.cancelled = True
        except Exception as error:
            self.error = error
            if not isinstance(error, api.NidorError | OSError):
                logging.getLogger(__name__).exception("%s failed", self.title)
        finally:
            self.finished.set()


class Jobs:
    """The latest job under each key. A key is `SCREEN` or `SCREEN.WHAT`, such as `unit.flash`."""

    def __init__(self) -> None:
        self._latest: dict[str, Job] = {}
        self._starting = Lock()

    def start(self, key: str, title: str, work: Callable[[], object]) -> Job:
        """Run `work`, which must not touch a page. A second click gets the job of the first."""
        with self._starting:
            if (job := self._latest.get(key)) and job.running:
                return job
            job = self._latest[key] = Job(title, key.partition(".")[0])
        Thread(target=job._run, args=[work], name=key, daemon=True).start()
        return job

    def get(self, key: str) -> Job | None:
        return self._latest.get(key)

    def forget(self, key: str) -> None:
        """Drop an outcome that no longer holds."""
        if (job := self.get(key)) and not job.running:
            del self._latest[key]

    def latest(self) -> list[Job]:
        return list(self._latest.values())

    def running(self) -> list[Job]:
        return [job for job in self.latest() if job.running]

    def close(self) -> None:
        """Cancel everything, and wait until each job has left its files whole."""
        for job in (running := self.running()):
            job.cancel()
        for job in running:
            job.finished.wait()

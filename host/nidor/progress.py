"""Progress of long work. The library reports it here; its caller can show it, and cancel it."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]
_Item = TypeVar("_Item")

_display: ContextVar[Display | None] = ContextVar("display", default=None)
_cancel: ContextVar[Event | None] = ContextVar("cancel", default=None)


class Cancelled(KeyboardInterrupt):
    """The caller stopped the work. Whatever is kept safe from Ctrl-C is safe from this."""


@contextmanager
def shown_by(display: Display | None) -> Iterator[None]:
    """Send the tasks that this thread starts inside to `display`; None hides them.

    `display(description, total)` is a context manager, which yields a function that takes each
    amount done. `total` is None for a task with no steps.
    """
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def cancelled_by(event: Event) -> Iterator[None]:
    """Once `event` is set, from any thread, the work inside raises `Cancelled` at its next step."""
    token = _cancel.set(event)
    try:
        yield
    finally:
        _cancel.reset(token)


def stop_if_cancelled() -> None:
    """For a loop that waits, and so has no steps to report."""
    if (event := _cancel.get()) and event.is_set():
        raise Cancelled


@contextmanager
def task(description: str, total: float | None = None) -> Iterator[Advance]:
    """Open a task. Call the yielded function with each amount of work done."""
    stop_if_cancelled()
    display = _display.get()
    with display(description, total) if display else nullcontext(None) as show:

        def advance(amount: float) -> None:
            if show:
                show(amount)
            stop_if_cancelled()

        yield advance


def track(items: Iterable[_Item], description: str, total: int | None = None) -> Iterator[_Item]:
    """Yield `items`, counting each as one step of a task."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    with task(description, total) as advance:
        for item in items:
            yield item
            advance(1)

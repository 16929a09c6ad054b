"""The terminal's side of the conversation with whoever tends the rig."""

import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nidor import api
from nidor.api.live import Answer, Exposures, RecordResult
from nidor.cli.options import as_command
from nidor.cli.output import console, note, plain, show_above_bars, warn

if TYPE_CHECKING:
    from nidor.api.watch import History

_ANSWERS: dict[str, Answer] = {
    "": "redo",
    "r": "redo",
    "k": "keep",
    "a": "always keep",
    "s": "stop",
}


class Person(api.Person):
    _drawn_at = 0.0
    _holding: str | None = None

    def tell(self, news: str) -> None:
        note(news)

    def warn(self, warning: str) -> None:
        warn(warning)

    def cue(self, label: str, present: bool) -> None:
        _ring()
        note(f"Present {label} NOW." if present else "Take it away NOW.")
        self._holding = label if present else None

    def see(self, history: "History") -> None:
        if not sys.stderr.isatty():
            return
        from rich.text import Text

        from nidor.cli.monitor_view import REDRAW_S, chart

        if time.monotonic() - self._drawn_at > REDRAW_S:
            self._drawn_at = time.monotonic()
            hold = f" Hold {self._holding} at the sensors " if self._holding else ""
            picture = chart(history, *console(stderr=True).size)
            show_above_bars(picture, Text(plain(hold), "bold reverse"))

    def do(self, request: str) -> None:
        self._ask(f"{request}, then press Enter. ")

    def choose(self, problems: Sequence[str]) -> Answer:
        while True:
            answer = self._ask("[R]edo it, [k]eep it, [a]lways keep ones like it, or [s]top? ")
            if (letter := answer.strip().lower()[:1]) in _ANSWERS:
                return _ANSWERS[letter]

    def failed(self, so_far: Exposures) -> None:
        if so_far.recorded:
            note(standing(so_far))

    def _ask(self, question: str) -> str:
        _ring()
        _drop_typed_ahead()
        print(plain(question), end="", file=sys.stderr, flush=True)
        if answer := sys.stdin.readline():
            return answer
        note("")
        raise self.absent()


def standing(result: Exposures) -> str:
    then = "Resume with" if result.done < result.total else "Next"
    saved = f"{result.done} of {result.total} exposures are saved."
    first, *later = map(as_command, result.next_steps)
    lines = [f"{saved} {then}: {first}"]
    if isinstance(result, RecordResult) and result.roughness:
        lines += [result.roughness, f"To make it a full campaign, best on other days: {later[0]}"]
    return "\n".join(lines)


def _ring() -> None:
    if sys.stderr.isatty():
        print("\a", end="", file=sys.stderr, flush=True)


def _drop_typed_ahead() -> None:
    """An Enter pressed minutes ago must not vouch for a sample that nobody has connected."""
    if not sys.stdin.isatty():
        return
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)

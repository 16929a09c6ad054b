"""The studio's one hold on a unit. It watches the unit, and lends its port to one job at a time.

Choosing, lending and closing wait for the unit, so they belong in a job's thread.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from time import monotonic
from typing import Any, Literal, TypeVar

from nidor import api

State = Literal["none", "connecting", "watching", "busy", "lost", "idle"]
Event = dict[str, Any]
_Result = TypeVar("_Result")

_KEPT_EVENTS = 50
_RETRY_S = 0.5
_QUIET_S = 5.0  # A unit sends ten frames a second, and is deaf for 1.5 s at most.


class Connection:
    def __init__(self) -> None:
        self.port: str | None = None
        self.simulated: api.SimulatedUnit | None = None
        self.lent_to: str | None = None  # What the unit is busy with, such as "Flashing".
        self.trouble: api.NidorError | None = None  # Why it is "lost" or "idle".
        self.watch: api.Watch | None = None  # The latest, which stays when the unit has gone.
        # Each has the computer's "time" too, and the hash of the "model" that gave it.
        self.verdicts: deque[Event] = deque(maxlen=_KEPT_EVENTS)
        self.news: dict[str, Event] = {}  # The watch's last event of each kind.
        self._state: State = "none"
        self._heard_s = 0.0
        self._turn = threading.Lock()
        self._served = ExitStack()
        self._stop = threading.Event()
        self._watcher: threading.Thread | None = None

    @property
    def state(self) -> State:
        """An "idle" unit cannot be watched, as when it has no nidor yet. A "lost" one is sought."""
        patience_s = _QUIET_S + (self.watch.period_s if self.watch else 0)
        quiet = self._state == "watching" and monotonic() - self._heard_s > patience_s
        return "lost" if quiet else self._state

    @property
    def is_simulated(self) -> bool:
        """Also if it is another program's `nidor sim`."""
        return bool(self.simulated or (self.watch and self.watch.simulated))

    @property
    def summary(self) -> str:
        return {
            "none": "No unit",
            "connecting": "Connecting",
            "watching": self.watch.phase.capitalize() if self.watch else "",
            "busy": self.lent_to or "",
            "lost": "No answer: check the cable",
            "idle": "Not running",
        }[self.state]

    def use(self, port: str | None) -> None:
        """Watch the unit on `port`. With None, leave the port to other programs."""
        with self._alone("Connecting"):
            self._forget()
            self.port = port

    def simulate(self, board: str | Path, flash: Path | None = None) -> None:
        """Serve a simulated `board`, whose files are kept in `flash`."""
        with self._alone("Starting the simulated board"):
            self._forget()
            self.simulated = self._served.enter_context(api.sim(board=board, flash=flash))
            self.port = self.simulated.port

    def close(self) -> None:
        """After any job has been cancelled."""
        with self._turn:
            self._stop_watching()
            self._forget()

    @contextmanager
    def lend(self, doing: str) -> Iterator[str]:
        """The port, for `api.flash` and its like. The watch goes on afterwards."""
        with self._alone(doing):
            if not self.port:
                raise api.NidorError("No unit is chosen.", "Choose one on the Unit screen.")
            if (unit := self.simulated) and unit.smell and not unit.has_valve:
                unit.smell = unit.smells[0]  # Nobody holds a sample up through a job.
            yield self.port

    def resuming(self, doing: str, work: Callable[[str], _Result]) -> _Result:
        """Lend the port to `work`, which is called again when a pulled cable is back."""
        with self.lend(doing) as port:
            while True:
                try:
                    return work(port)
                except api.LinkLost as error:
                    self._state, self.trouble = "lost", error
                api.await_unit(port)
                self._state, self.trouble = "busy", None

    def drive(self, hours: float) -> int:
        """Send the simulated board on a drive. Returns how many plumes it passed."""
        with self.lend("Driving"):
            if not self.simulated:
                raise api.NidorError("Only the simulated board can be sent on a drive.")
            return len(self.simulated.drive(hours))

    def retry(self) -> None:
        """Try again to watch an idle unit."""
        with self._alone("Connecting"):
            pass

    @contextmanager
    def _alone(self, doing: str) -> Iterator[None]:
        if not self._turn.acquire(blocking=False):
            cause = f"The unit is busy: {(self.lent_to or 'closing').lower()}."
            raise api.NidorError(cause, "Wait for that to end, or stop it.")
        try:
            self.lent_to = doing
            self._stop_watching()
            self._state, self.trouble = "busy", None
            yield
        finally:
            self._state, self.lent_to = "connecting" if self.port else "none", None
            if self.port:
                self._stop.clear()
                self._watcher = threading.Thread(target=self._keep_watching, daemon=True)
                self._watcher.start()
            self._turn.release()

    def _forget(self) -> None:
        self.port = self.simulated = self.watch = None
        self.verdicts.clear()
        self._served.close()

    def _stop_watching(self) -> None:
        self._stop.set()
        if self._watcher:
            self._watcher.join()

    def _keep_watching(self) -> None:
        heard = False
        with suppress(api.Cancelled), api.cancelled_by(self._stop):
            while not self._stop.is_set():
                try:
                    with api.monitor(port=self.port) as watch:
                        heard = True
                        self._follow(watch)
                except api.NidorError as error:
                    # Asking stops a board's own program, so a stranger is not asked twice.
                    absent = api.Option("port") in error.options
                    self._state, self.trouble = "lost" if heard or absent else "idle", error
                    if self._state == "idle":
                        return
                self._stop.wait(_RETRY_S)

    def _follow(self, watch: "api.Watch") -> None:
        self.watch, self.news, self._heard_s = watch, {}, monotonic()
        self._state, self.trouble = "watching", None
        for event in watch:
            self._heard_s = monotonic()
            if not event:
                continue
            self.news[event["event"]] = event
            if event["event"] == "verdict":
                self.news.pop("early", None)
                self.verdicts.append(event | {"time": datetime.now(), "model": watch.model})

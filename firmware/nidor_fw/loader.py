"""nidor's loader: starts the installed bundle, and rolls back a new one that does not start."""

import json
import os
import sys
import time

import machine

HOME = "/nidor/"
STATE = HOME + "state.json"
MAX_TRIAL_STARTS = 3
START_TIMEOUT_MS = 30_000
# An ESP32's watchdog cannot be stopped, only given longer.
STOPPED_TIMEOUT_MS = 7 * 24 * 3600 * 1000
RETRY_DELAY_MS = 2000
PAUSE_MS = 200  # For a host's Ctrl-C, in case the bundle crashes as it loads.


class Loader:
    """`active` is the slot known to work; `trial` is a new one that has yet to confirm."""

    def __init__(self) -> None:
        with open(STATE) as file:
            self.state = json.load(file)

    def save(self, **state: object) -> None:
        self.state = dict(state, format=self.state["format"])
        with open(STATE + ".new", "w") as file:
            json.dump(self.state, file)
        os.rename(STATE + ".new", STATE)

    def choose(self) -> "str | None":
        trial = self.state.get("trial")
        if trial:
            # Counted first, since a hang or a crash leaves no chance to do it later.
            starts = self.state["starts"] + 1
            if starts <= MAX_TRIAL_STARTS:
                self.save(active=self.state["active"], trial=trial, starts=starts)
                return trial
            self.roll_back("it hung, crashed or lost power at every start")
        return self.state["active"]

    def confirm(self) -> None:
        if "trial" in self.state:
            self.save(active=self.state["trial"])
        print("nidor: running", self.state["active"])

    def roll_back(self, failure: str) -> None:
        self.save(active=self.state["active"], failure=failure)
        print("nidor: rolled back:", failure)

    def run(self, slot: str) -> None:
        print("nidor: starting", slot)
        time.sleep_ms(PAUSE_MS)
        sys.path.insert(0, HOME + slot)
        try:
            machine.WDT(timeout=START_TIMEOUT_MS)
            from nidor_fw.app import main

            main(self.confirm)
            raise RuntimeError("the application ended")
        except Exception as error:
            sys.print_exception(error)
            if "trial" in self.state:
                self.roll_back(repr(error))
        time.sleep_ms(RETRY_DELAY_MS)
        machine.reset()


class Handlers:
    """Stands in for the module of `nidor flash --app`."""


def run(on_verdict: "object" = None, on_ambient: "object" = None) -> None:
    """Run the unit until it is interrupted. The functions are called as those of an app are."""
    for name, handler in (("on_verdict", on_verdict), ("on_ambient", on_ambient)):
        if handler:
            setattr(Handlers, name, handler)
            sys.modules["nidor_app"] = Handlers  # type: ignore[assignment]
    try:
        loader = Loader()
        slot = loader.choose()
        if slot:
            loader.run(slot)
        else:
            print("nidor: nothing is installed; run nidor flash")
    except KeyboardInterrupt:
        # Whoever stopped the unit, with any tool, must not be rebooted while they work.
        machine.WDT(timeout=STOPPED_TIMEOUT_MS)

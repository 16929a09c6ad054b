"""Power-up: replace the interpreter's view of the world, then start as an ESP32 does."""

import json
import sys
from collections import namedtuple

from . import clock, console, host, machine, messages, ticks, world
from .flash import Flash
from .repl import Repl, say
from .runtime import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_REACH_THE_HOST = ("VfsPosix", "system", "getenv", "putenv", "unsetenv", "executable", "atexit")
_Uname = namedtuple("_Uname", ("sysname", "nodename", "release", "version", "machine"))


class _Module:
    """A built-in module with some of its names replaced."""

    def __init__(self, original: "Any", **replaced: "Any") -> None:
        for name in dir(original):
            if name not in _REACH_THE_HOST and not name.startswith("_"):
                setattr(self, name, getattr(original, name))
        for name, value in replaced.items():
            setattr(self, name, value)


def _read_settings(size: int) -> "dict[str, Any]":
    text = bytearray(size)
    runtime.read_into(text, size)
    return json.loads(text)


def _adjust(flash: Flash, settings: "dict[str, Any]") -> None:
    if settings["brown_out"]:
        clock.halt("brown-out")
    flash.cut_at, flash.torn = settings["cut_at"], settings["torn"]
    world.adjust(settings)
    console.dry = False
    clock.stop_us = settings["stop_us"]
    clock.set_speed(settings["speed"])
    clock.reschedule()


def _take_settings(flash: Flash, size: int) -> None:
    depth = runtime.unlock_heap()
    _adjust(flash, _read_settings(size))
    runtime.lock_heap(depth)


def _install_modules(flash: Flash, uname: _Uname) -> "dict[str, Any]":
    modules = runtime.mount(flash)
    streams = {"stdin": console.stdin, "stdout": console.stdout, "stderr": console.stdout}
    replaced: dict[str, dict[str, Any]] = {
        "sys": dict(streams, platform="esp32"),
        "os": {"uname": lambda: uname, "sync": lambda: None},
        "micropython": {"kbd_intr": console.kbd_intr},
    }
    for name, module in modules.items():
        modules[name] = _Module(module, **replaced.get(name, {}))
    modules.update(machine=machine, time=ticks, select=console)
    modules.update(world.wiring.modules if world.wiring else {})
    return runtime.install(modules)


def _power_up(settings: "dict[str, Any]") -> Repl:
    clock.now_us, clock.kept = settings["now_us"], settings["kept"]
    clock.watchdog_us = clock.kept["watchdog_us"]
    ticks.zero_us, machine.cause = clock.kept["ticks_zero_us"], settings["cause"]
    world.build(settings)
    flash = Flash(runtime.open_image(settings["image"]), settings["writes"])
    _adjust(flash, settings)
    host.handlers[messages.SETTINGS] = lambda size: _take_settings(flash, size)

    release = ".".join(str(part) for part in sys.implementation.version[:3])
    board = "nidor simulated board with " + settings["chip"].upper()
    namespace = _install_modules(flash, _Uname("esp32", "esp32", release, "v" + release, board))
    name = "MicroPython" if sys.implementation.name == "micropython" else "CPython"
    return Repl(namespace, "%s v%s; %s\n" % (name, release, board))


def _run_file(repl: Repl, name: str) -> bool:
    """False if it raises."""
    try:
        file = runtime.open_file(name, "rb")
    except OSError:
        return True
    with file:
        source = file.read()
    traceback = repl.run(source, name)
    say(traceback)
    return not traceback


def main() -> None:
    settings: dict[str, Any] = {}
    host.handlers[messages.SETTINGS] = lambda size: settings.update(_read_settings(size))
    host.wait_for(messages.SETTINGS)
    repl = _power_up(settings)
    script, heap_bytes = settings["script"], settings["heap_bytes"]
    settings.clear()
    runtime.limit_heap(heap_bytes)
    try:
        if script is not None:
            clock.kept["traceback"] = repl.run(script)
            clock.halt("finished")
        if machine.cause == "soft":
            say("MPY: soft reboot\n")
        if _run_file(repl, "boot.py") and not clock.kept["raw_repl"]:
            _run_file(repl, "main.py")
        repl.serve()
    except SystemExit:
        clock.halt("soft")

"""A warm unit that a host stops takes up its work with no new warm-up. Only then is this loaded.

It leaves a mark in the RTC's memory, which is lost with the power, as the heaters' warmth is.
"""

import struct

import machine

from nidor_fw.housekeeping import unload
from nidor_fw.sinks.log import RTC_BYTES
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nidor_fw.app import Unit

_MARK = b"warm"
_AIR_US = const(10_000_000)  # For a unit with no valve to take as its baseline.


def leave(unit: "Unit", fit_s: int) -> None:
    """Note how long the sensors still need to recover from the last smell."""
    # Only the unit keeps a digital sensor's heater going, so that will cool.
    if not any(unit.frontend.digital):
        left_s = unit.model.PURGE_S if unit.cycle.exposing else fit_s - unit.events.uptime_s()
        rtc = machine.RTC()
        rtc.memory(rtc.memory()[:RTC_BYTES] + _MARK + struct.pack("<I", max(0, left_s)))


def take() -> "int | None":
    """Those seconds, once; None unless the unit was stopped warm and has had power since."""
    rtc = machine.RTC()
    kept = rtc.memory()
    if kept[RTC_BYTES:-4] != _MARK:
        return None
    rtc.memory(kept[:RTC_BYTES])
    # The memory outlives a brown-out, which MicroPython calls a power-on.
    had_power = machine.reset_cause() != machine.PWRON_RESET
    return struct.unpack("<I", kept[-4:])[0] if had_power else None


def resume(unit: "Unit", fit_s: int) -> None:
    unit.housekeeping.rest(fit_s - unit.events.uptime_s())
    unit.sampler.start()
    for _ in range(1 + _AIR_US // unit.model.PERIOD_US):
        unit.sampler.tick()
        unit.loop.window.add(unit.sampler.levels)
    unit.loop.window.close()
    unit.loop.begin()
    unload("resume")

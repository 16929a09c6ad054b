"""Stands in for `machine`. Each transfer takes the time that it takes on an ESP32."""

import json

from . import clock, host, messages, ticks, world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PWRON_RESET, HARD_RESET, WDT_RESET, DEEPSLEEP_RESET, SOFT_RESET = 1, 2, 3, 4, 5
_CAUSES = {
    "power": PWRON_RESET,
    "brown-out": PWRON_RESET,
    "hard": HARD_RESET,
    "watchdog": WDT_RESET,
    "soft": SOFT_RESET,
}
_ADC_READ_US = 100  # Assumed: reports give 35 for an older driver.
_PYTHON_CALL_US = 20  # Assumed.
_RTC_MEMORY_BYTES = 2048
_ENODEV = 19

cause = "power"


def reset() -> None:
    clock.halt("hard")


def soft_reset() -> None:
    raise SystemExit


def reset_cause() -> int:
    return _CAUSES[cause]


def unique_id() -> bytes:
    return b"nidor0"


def freq() -> int:
    return 160_000_000


def idle() -> None:
    ticks.sleep_ms(1)


lightsleep = ticks.sleep_ms


def _wiring() -> "Any":
    if world.wiring is None:
        raise OSError(_ENODEV)
    return world.wiring


def _gpio(pin: "Any") -> int:
    return pin.gpio if isinstance(pin, Pin) else Pin(pin).gpio


class Pin:
    IN, OUT, OPEN_DRAIN = 1, 3, 7
    PULL_DOWN, PULL_UP = 1, 2

    def __init__(self, gpio: int, mode: int = -1, pull: int = -1, value: "Any" = None) -> None:
        if not 0 <= gpio < len(world.levels):
            raise ValueError("invalid pin")
        self.gpio = gpio
        self._latch = world.pin_level(gpio)
        self._drives = world.levels[gpio] is not None
        self._floats_to = 0
        self.init(mode, pull, value)

    def init(self, mode: int = -1, pull: int = -1, value: "Any" = None) -> None:
        if mode != -1:
            self._drives = mode != Pin.IN
        if pull != -1:
            self._floats_to = int(pull == Pin.PULL_UP)
        self.value(self._latch if value is None else value)

    def value(self, level: "Any" = None) -> "int | None":
        if level is None:
            return world.pin_level(self.gpio) if self._drives else self._floats_to
        self._latch = 1 if level else 0
        world.drive(self.gpio, self._latch if self._drives else None)
        return None

    __call__ = value

    def on(self) -> None:
        self.value(1)

    def off(self) -> None:
        self.value(0)


def disable_irq() -> int:
    return 0


def enable_irq(state: int) -> None:
    pass


def time_pulse_us(pin: Pin, level: int, timeout_us: int = 1_000_000) -> int:
    """Only high pulses are modelled, on a line that rests high."""
    clock.spend(_PYTHON_CALL_US)
    line = _wiring().lines.get(pin.gpio)
    pulse = line.next_high() if line and level else None
    if pulse is None or pulse[0] - clock.now_us > timeout_us:
        clock.spend(timeout_us)
        return -1 if level and pulse is None else -2
    width_us = pulse[1] - max(pulse[0], clock.now_us)
    clock.spend(pulse[1] - clock.now_us)
    return width_us


class ADC:
    ATTN_11DB = 3  # The only range that the parts model.

    def __init__(self, pin: "Any", atten: int = ATTN_11DB) -> None:
        self._gpio = _gpio(pin)
        self._converter = _wiring().adc

    def read_uv(self) -> int:
        clock.spend(_ADC_READ_US)
        return self._converter.read_uv(self._gpio)

    def read(self) -> int:
        clock.spend(_ADC_READ_US)
        return self._converter.read(self._gpio)

    def read_u16(self) -> int:
        code = self.read()
        return code << 4 | code >> 8


class I2C:
    def __init__(
        self,
        bus: int = 0,
        scl: "Any" = None,
        sda: "Any" = None,
        freq: int = 400_000,
        timeout: int = 50_000,
    ) -> None:
        self._bus = _wiring().i2c
        self._byte_us = 9_000_000 // freq  # Eight bits and the acknowledgement.
        self._timeout_us = timeout

    def _take(self, size: int) -> None:
        clock.spend(self._timeout_us if self._bus.fail_next else (1 + size) * self._byte_us)

    def scan(self) -> "list[int]":
        return self._bus.scan()

    def writeto(self, address: int, data: "Any", stop: bool = True) -> int:
        self._take(len(data))
        self._bus.writeto(address, data)
        return len(data)

    def readfrom_into(self, address: int, buffer: "Any") -> None:
        self._take(len(buffer))
        self._bus.readfrom_into(address, buffer)

    def writeto_mem(self, address: int, register: int, data: "Any") -> None:
        self._take(1 + len(data))
        clock_error_s = world.wiring.world.clock_error_s
        self._bus.writeto_mem(address, register, data)
        if world.wiring.world.clock_error_s != clock_error_s:
            error = json.dumps(world.wiring.world.clock_error_s)
            host.send(messages.CLOCK_SET, clock.now_us, error.encode())

    def readfrom_mem_into(self, address: int, register: int, buffer: "Any") -> None:
        self._take(2 + len(buffer))
        self._bus.readfrom_mem_into(address, register, buffer)

    def readfrom(self, address: int, size: int) -> bytes:
        buffer = bytearray(size)
        self.readfrom_into(address, buffer)
        return bytes(buffer)

    def readfrom_mem(self, address: int, register: int, size: int) -> bytes:
        buffer = bytearray(size)
        self.readfrom_mem_into(address, register, buffer)
        return bytes(buffer)


class SPI:
    def __init__(self, bus: int = 1, baudrate: int = 500_000, **pins_and_mode: "Any") -> None:
        self._bus = _wiring().spi
        self._byte_us = max(1, 8_000_000 // baudrate)

    def write_readinto(self, sent: "Any", received: "Any") -> None:
        clock.spend(len(sent) * self._byte_us)
        self._bus.write_readinto(sent, received)


SoftI2C, SoftSPI = I2C, SPI


def UART(bus: int, baudrate: int = 115_200, rx: "Any" = None, **settings: "Any") -> "Any":
    return _wiring().uart(_gpio(rx))


class WDT:
    """As on an ESP32, it cannot be stopped, but a second one changes the time-out."""

    def __init__(self, id: int = 0, timeout: int = 5000) -> None:
        if timeout <= 0:
            raise ValueError("WDT timeout too short")
        clock.kept["watchdog_ms"] = timeout
        host.send_number(messages.WATCHDOG, clock.now_us, timeout)
        self.feed()

    def feed(self) -> None:
        clock.watchdog_us = clock.now_us + 1000 * clock.kept["watchdog_ms"]
        clock.reschedule()


class RTC:
    def memory(self, data: "Any" = None) -> "bytes | None":
        if data is None:
            return bytes(clock.kept["rtc_memory"])
        data = data.encode() if isinstance(data, str) else bytes(data)
        if len(data) > _RTC_MEMORY_BYTES:
            raise ValueError("buffer too long")
        clock.kept["rtc_memory"] = list(data)
        host.send(messages.RTC_MEMORY, clock.now_us, data)
        return None

    def datetime(self, date: "Any" = None) -> "tuple[int, ...] | None":
        if date is None:
            now = ticks.gmtime()
            return now[:3] + now[6:7] + now[3:6] + (ticks.time_ns() // 1000 % 1_000_000,)
        seconds = ticks.mktime(tuple(date[:3]) + tuple(date[4:7]))
        clock.kept["rtc_zero_us"] = clock.now_us - 1_000_000 * seconds - date[7]
        return None

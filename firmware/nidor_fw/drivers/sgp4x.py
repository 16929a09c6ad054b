"""Sensirion's SGP40 and SGP41. Their raw signals go as the logarithm of a resistance.

The scale is not published. 2 ** (ticks / 2048) ohms is a guess, which no model depends on.
"""

from array import array
from time import sleep_ms

from nidor_fw.drivers.digital import TOP_READING, DigitalSensor
from nidor_fw.drivers.sht import checked_word
from nidor_fw.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from machine import I2C

# A command is this byte and one of those below. 50% and 25 C turn the chip's humidity compensation
# off, so that it reads the same with or without a hygrometer.
_COMMAND = const(0x26)
_MEASURE_SGP40 = b"\x0f\x80\x00\xa2\x66\x66\x93"
_MEASURE_SGP41 = b"\x19\x80\x00\xa2\x66\x66\x93"
_CONDITION = b"\x12\x80\x00\xa2\x66\x66\x93"
_MEASURING_MS = const(55)  # The SGP41 takes up to 50.
_PERIOD_MS = const(1000)
_CONDITIONING_MS = const(9000)  # More than 10 s damages the NOx pixel.
_NOX = const(2)  # Its bit of `wanted`.
_TOP_TICKS = const(10240)  # Which give TOP_READING, and 2048 more halve it.


class Sgp4x(DigitalSensor):
    # Sensirion gives no scale, so the resistance is taken as 2 ** (ticks / 2048) ohms.
    ns_per_unit = 1e9 / 32 / TOP_READING

    def __init__(self, i2c: "I2C", address: int, pixels: int) -> None:
        super().__init__(i2c, address, pixels, _PERIOD_MS)
        self._command = _MEASURE_SGP41 if pixels == 2 else _MEASURE_SGP40
        self._reply = bytearray(3 * pixels)
        self._halving = array("H", (round(32768 * 0.5 ** (at / 32)) for at in range(33)))
        self._measuring = self._conditioned = False

    def step(self, resumed: bool) -> int:
        measuring, self._measuring = self._measuring and not resumed, False
        if not measuring:
            self.i2c.writeto_mem(self.address, _COMMAND, self._command)
            self._measuring = self._command is not _CONDITION
            return _MEASURING_MS if self._measuring else _PERIOD_MS
        self.i2c.readfrom_into(self.address, self._reply)
        for pixel in range(len(self.values)):
            ticks = checked_word(self._reply, 3 * pixel)
            if ticks < 0:
                self.errors += 1
            elif self._started:  # The first measurement only turns the heater on.
                self._put(pixel, ticks)
        self._started = True
        return _PERIOD_MS - _MEASURING_MS

    def prepare(self, wait: "Callable[[int], None]") -> None:
        """Only another command ends the conditioning, so it is never left to the ticks."""
        if self._conditioned or not self.wanted & _NOX:
            return
        self._conditioned, self._command = True, _CONDITION
        try:
            wait(_CONDITIONING_MS)
        finally:
            self._command = _MEASURE_SGP41
            sleep_ms(_MEASURING_MS)  # It hears nothing while it is busy.
            self._measuring, self._wait_ms = False, 0
            self.poll()
            self._begin_round(False)

    def linear(self, value: int) -> int:
        ticks = value - _TOP_TICKS
        if ticks <= 0:
            return TOP_READING
        above = self._halving[ticks >> 6 & 31]
        fall = (above - self._halving[(ticks >> 6 & 31) + 1]) * (ticks & 63)
        return ((above << 13) - (fall << 7)) >> (ticks >> 11)

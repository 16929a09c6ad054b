"""The pins that switch. Safe means the pump off, the valve on clean air, and each relay at rest."""

from machine import Pin


class Switch:
    """An output that starts off, without a glitch, whichever level turns it on."""

    def __init__(self, gpio: int, active_low: bool) -> None:
        self._off = int(active_low)
        self._pin = Pin(gpio, Pin.OUT, value=self._off)

    def set(self, on: bool) -> None:
        self._pin.value(1 - self._off if on else self._off)


class Outputs:
    def __init__(self, pump: "Switch | None", valve: "Switch | None", *relays: Switch) -> None:
        self._pump = pump
        self._valve = valve
        self._relays = relays  # Their sinks switch them.

    def pump(self, on: bool) -> None:
        if self._pump:
            self._pump.set(on)

    def valve(self, sample: bool) -> None:
        """Let in the sample gas, or clean air."""
        if self._valve:
            self._valve.set(sample)

    def safe(self) -> None:
        self.valve(False)
        self.pump(False)
        for relay in self._relays:
            relay.set(False)

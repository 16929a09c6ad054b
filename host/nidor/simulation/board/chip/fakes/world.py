"""The conditions that the fake parts measure."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class World:
    def __init__(self, now_us: "Callable[[], int]") -> None:
        self.now_us = now_us
        self.temperature_c = 20.0
        self.humidity_pct = 50.0
        self.supply_v = 5.0
        self.unix_s = 1_767_225_600  # The true time when now_us() was 0.
        self.clock_error_s: int | None = 0  # How far ahead the DS3231 is; None if it has stopped.
        self.latitude: float | None = 45.65  # None while the GPS has no fix.
        self.longitude: float | None = 13.78
        self.rpm: float | None = 800  # None while the engine's computer is off.
        self.load_pct = 20
        self.unplugged_uarts: list[int] = []  # By the GPIO that receives.
        self.in_wifi_range = True
        self.wifi_password: str | None = None  # None takes any.
        self.broker_silent = False  # What is sent to it vanishes.
        self.hosts: dict[str, str | None] = {}  # Addresses by name, before this computer is asked.

    def time_s(self) -> int:
        return int(self.unix_s) + self.now_us() // 1_000_000

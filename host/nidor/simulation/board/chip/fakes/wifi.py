"""Stands in for `network`: one access point, which the world can move away or lock."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .wiring import Spec, Wiring
    from .world import World

DNS_SERVER = "192.168.4.1"
_JOIN_US = 2_500_000
_IDLE, _CONNECTING, _GOT_IP = 1000, 1001, 1010
_HANDSHAKE_TIMEOUT = 15  # What a wrong password most often gives.


class Network:
    """The module, and its station too."""

    STA_IF, AP_IF = 0, 1
    STAT_NO_AP_FOUND = 201

    def __init__(self, world: "World", ssid: str) -> None:
        self._world, self._ssid = world, ssid
        self._credentials: tuple[str, ...] = ()
        self._active = False
        self._status = _IDLE
        self._due_us = 0

    def WLAN(self, interface: int = 0) -> "Network":
        return Network(self._world, "") if interface else self

    def hostname(self, name: str) -> None:
        pass

    def config(self, **settings: object) -> None:
        pass

    def active(self, on: bool) -> None:
        self._active, self._status = on, _IDLE

    def connect(self, *credentials: str) -> None:
        if not self._active or self.status() in (_CONNECTING, _GOT_IP):
            raise OSError("Wifi Internal Error")
        self._credentials = credentials or self._credentials
        self._status, self._due_us = _CONNECTING, self._world.now_us() + _JOIN_US

    def disconnect(self) -> None:
        self._status = _IDLE

    def status(self) -> int:
        world = self._world
        if self._status == _CONNECTING and world.now_us() >= self._due_us:
            ssid, password = self._credentials
            self._status = _GOT_IP if ssid == self._ssid else self.STAT_NO_AP_FOUND
            if world.in_wifi_range and world.wifi_password not in (None, password):
                self._status = _HANDSHAKE_TIMEOUT
        if self._status == _GOT_IP and not world.in_wifi_range:
            self._status = self.STAT_NO_AP_FOUND
        return self._status

    def isconnected(self) -> bool:
        return self.status() == _GOT_IP

    def ifconfig(self) -> "tuple[str, ...]":
        return "192.168.4.2", "255.255.255.0", DNS_SERVER, DNS_SERVER


def connect(wiring: "Wiring", spec: "Spec") -> None:
    wiring.modules["network"] = Network(wiring.world, spec["ssid"])

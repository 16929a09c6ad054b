"""Reading what an MQTT broker has retained."""

import time
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from nidor import progress
from nidor.core.errors import NidorError, Option
from nidor.device.passwords import MQTT, Ask, broker_password
from nidor_codegen.board import load_board

TIMEOUT_S = 15
MAX_MESSAGE_BYTES = 1 << 16  # The broker withholds a larger one. No unit sends any.
MAX_MESSAGES = 100_000  # Under one topic filter.
_BAD_LOGIN = (0x86, 0x87)


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    user: str | None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def broker_address(text: str) -> Address:
    """From a board file with an [mqtt] section, or [mqtt://][USER@]HOST[:PORT]."""
    if text.endswith(".toml"):
        if not (section := load_board(text).mqtt):
            raise NidorError(f"{text} has no [mqtt] section.", "Give {}.", Option("broker", "HOST"))
        return Address(section.host, section.port, section.user)
    try:
        url = urlsplit(text if "://" in text else f"mqtt://{text}")
        if (
            url.scheme == "mqtt"
            and url.hostname
            and url.password is None
            and not url.path.strip("/")
        ):
            return Address(url.hostname, url.port or 1883, unquote(url.username or "") or None)
    except ValueError:
        pass
    # What was given is not repeated, in case it holds a password.
    raise NidorError(
        "That is not a broker's address.",
        f"Give {{}} as a board file, or as [USER@]HOST[:PORT]. A password goes in {MQTT}.",
        Option("broker"),
    )


class Broker:
    """Use as `with Broker(address) as broker:`. It publishes nothing, and leaves no session."""

    def __init__(self, address: Address, ask: Ask | None = None) -> None:
        self._address = address
        self._answers: list[Any] = []
        self._messages: dict[str, bytes] = {}
        self._client = client = mqtt.Client(CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5)
        if address.user:
            client.username_pw_set(address.user, broker_password(address.user, address.host, ask))
        client.on_connect = lambda _, __, flags, reason, ___: self._answers.append(reason)
        client.on_subscribe = lambda _, __, number, reasons, ___: self._answers.append(reasons[0])
        client.on_unsubscribe = lambda *_: self._answers.append(None)
        client.on_message = self._take
        client.connect_timeout = TIMEOUT_S

    def __enter__(self) -> Self:
        limits = Properties(PacketTypes.CONNECT)
        limits.MaximumPacketSize = MAX_MESSAGE_BYTES
        try:
            self._client.connect(self._address.host, self._address.port, properties=limits)
        except (OSError, UnicodeError) as error:
            raise NidorError(
                f"Cannot reach a broker at {self._address}: {error}.",
                "Check the address, and that the broker runs.",
            ) from None
        if (reason := self._answer()).is_failure:
            login = f"Check the user, as in USER@HOST, and {MQTT}."
            raise NidorError(
                f"The broker at {self._address} refused the connection: {reason}.",
                login if reason.value in _BAD_LOGIN else "It must speak MQTT 5.",
            )
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()

    def retained(self, topics: str) -> dict[str, bytes]:
        """By topic. Ask for a few hundred at most: a broker drops what overfills its queue."""
        self._messages = {}
        self._client.subscribe(topics)
        if self._answer().is_failure:
            raise NidorError(
                f"The broker at {self._address} refused a subscription.",
                "Let this user read nidor/#.",
            )
        # Nothing marks the last retained message, but this answer is queued behind it.
        self._client.unsubscribe(topics)
        self._answer()
        messages = self._messages.items()
        return {name: data for name, data in messages if mqtt.topic_matches_sub(topics, name)}

    def _take(self, _: object, __: object, message: mqtt.MQTTMessage) -> None:
        if len(self._messages) < MAX_MESSAGES and len(message.payload) <= MAX_MESSAGE_BYTES:
            self._messages[message.topic] = bytes(message.payload)

    def _answer(self) -> Any:
        give_up_s = time.monotonic() + TIMEOUT_S
        while not self._answers:
            progress.stop_if_cancelled()
            try:
                failed = self._client.loop(0.2)
            except Exception:  # What is no MQTT fails paho's parser in many ways.
                failed = mqtt.MQTT_ERR_PROTOCOL
            if not self._answers and (failed or time.monotonic() > give_up_s):
                raise NidorError(
                    f"{self._address} does not answer as an MQTT 5 broker, or has stopped.",
                    "Check the address, and run the command again. What has come is kept.",
                )
        return self._answers.pop(0)

"""A real mosquitto on the loopback, and a unit that publishes to it."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from paho.mqtt import client as mqtt

from nidor.device.broker import Address, Broker
from nidor.device.fleet import collect
from nidor.field.store import FieldStore
from nidor_codegen.parts import Mqtt, Wifi

SEARCHED = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"])
PROGRAM = shutil.which("mosquitto", path=SEARCHED)
needs_mosquitto = pytest.mark.skipif(not PROGRAM, reason="mosquitto is not installed")
UNIT = b"nidor0".hex()


class Mosquitto:
    """With its default limits. `heard` is what a subscriber that is always there has heard."""

    def __init__(self, folder, login=None, acl=None):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.login, self.heard = login, []
        self.database, self.log = folder / "mosquitto.db", folder / "log"
        self._config = folder / "mosquitto.conf"
        lines = [f"listener {self.port} 127.0.0.1", f"user {getpass.getuser()}"]
        lines += ["persistence true", f"persistence_location {folder}{os.sep}"]
        lines += [f"allow_anonymous {'false' if login else 'true'}", "set_tcp_nodelay true"]
        lines.append(f"log_dest file {self.log}")
        if login:
            tool = shutil.which("mosquitto_passwd", path=SEARCHED)
            subprocess.run([tool, "-c", "-b", folder / "users", *login], check=True)
            lines.append(f"password_file {folder / 'users'}")
        if acl:
            (folder / "acl").write_text(acl)
            lines.append(f"acl_file {folder / 'acl'}")
        self._config.write_text("\n".join(lines) + "\n")
        self._process = None

    def start(self):
        self._process = subprocess.Popen([PROGRAM, "-c", self._config], stderr=subprocess.DEVNULL)
        self._listener = client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        client.username_pw_set(*self.login or (None,))
        client.on_message = lambda _, __, m: self.heard.append((m.topic, m.payload))
        for _ in range(500):
            with suppress(ConnectionRefusedError):
                client.connect("127.0.0.1", self.port, keepalive=0xFFFF)
                break
            time.sleep(0.01)
        client.subscribe("#")
        client.loop_start()
        self.settle()

    def stop(self, crash=False):
        """A crash loses all that has come since the last orderly stop."""
        if self._process:
            self.settle()
            self._listener.disconnect()
            self._listener.loop_stop()
            self._process.kill() if crash else self._process.terminate()
            self._process.wait()
        self._process = None

    def publish(self, topic, payload, retain=True):
        self._listener.publish(topic, payload, qos=1, retain=retain).wait_for_publish(10)

    def settle(self):
        self.publish("$settle", "", retain=False)

    def messages(self, topic):
        """Under the simulated unit's own topic."""
        self.settle()
        return [payload for name, payload in self.heard if name == f"nidor/{UNIT}/{topic}"]

    @property
    def verdicts(self):
        return list(map(json.loads, self.messages("verdict")))

    def retained(self, topics):
        with self._reader() as broker:
            return broker.retained(topics)

    def pull(self, folder):
        store = FieldStore(folder, may_be_new=True)
        with self._reader() as broker:
            return store, collect(store, broker)

    def _reader(self):
        user, password = self.login or (None, None)
        return Broker(Address("127.0.0.1", self.port, user), lambda prompt: password)

    def sections(self, **keys):
        """For a board that publishes here. An S3, which has room for any other part too."""
        keys = {"host": "127.0.0.1", "port": self.port} | keys
        return {"chip": "esp32s3", "wifi": Wifi(ssid="depot"), "mqtt": Mqtt(**keys)}


@contextmanager
def mosquitto(**options):
    with TemporaryDirectory() as folder:
        broker = Mosquitto(Path(folder), **options)
        broker.start()
        try:
            yield broker
        finally:
            broker.stop()

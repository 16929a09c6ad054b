"""The commands of a unit that publishes, and what `pull` makes of a broker's messages."""

import json

import pytest

from nidor import api
from nidor.core.errors import NidorError
from nidor.device.broker import Address, broker_address
from nidor.field.store import FieldStore
from nidor_codegen.board import board_path, load_board
from nidor_codegen.board.file import board_toml
from nidor_codegen.bundle import build_bundle
from nidor_fw import log_format
from tests.support.device import served
from tests.support.field import LogWriter
from tests.support.mqtt import UNIT, mosquitto, needs_mosquitto
from tests.support.trained import exhaust_model

WIFI, MQTT = "wifi-sécret-'1\"", "mqtt-secret-\\2"
RADIO = '[wifi]\nssid = "depot"\n[mqtt]\nhost = "127.0.0.1"\n'


def board_file(folder, text=RADIO, stock="esp32-devkit"):
    path = folder / "van.toml"
    path.write_text(board_path(stock).read_text() + text)
    return path


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[wifi]\nssid = "depot"', "[wifi] needs a section [mqtt]"),
        ('[mqtt]\nhost = "depot"', "[mqtt] needs a section [wifi]"),
        (RADIO + '[supply]\npin = 4\ndivider_ohm = ["56k", "47k"]', "is on ADC2"),
        (RADIO.replace("depot", "é" * 17), "1 to 32 bytes"),
        (RADIO.replace("127.0.0.1", "10.0.0.256"), "only a name or an IPv4 address"),
        (RADIO.replace("127.0.0.1", "mqtt://me:hunter2@depot"), "only a name or an IPv4 address"),
        (RADIO + 'password = "hunter2"', "NIDOR_MQTT_PASSWORD"),
        (RADIO + "password = hunter2", "not valid TOML"),
        (RADIO + 'psk = "hunter2"', "NIDOR_WIFI_PASSWORD"),
        (RADIO + "wifi_key: hunter2", "not valid TOML"),
        (RADIO + 'pwd = "\\hunter2"', "not valid TOML"),
        (RADIO + 'user = {name = "me", token = "hunter2"}', "user"),
        (RADIO + 'position = "no"', "position"),
    ],
)
def test_a_board_file_is_refused_without_repeating_a_password(tmp_path, text, complaint):
    with pytest.raises(NidorError) as refusal:
        load_board(board_file(tmp_path, text))
    assert complaint in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_build_counts_the_radio_and_only_a_board_that_asks_carries_it(tmp_path):
    board = load_board(board_file(tmp_path))
    (tmp_path / "copy.toml").write_text(board_toml(board))
    assert load_board(tmp_path / "copy.toml") == board
    with_radio = build_bundle(exhaust_model(), board)
    without = build_bundle(exhaust_model(), load_board("esp32-devkit"))
    assert with_radio.heap_bytes > without.heap_bytes + 50_000
    assert not any("import network" in source for source in without.sources.values())
    calls = (".bind(", ".listen(", ".accept(", "getaddrinfo")
    assert not any(call in source for source in with_radio.sources.values() for call in calls)


def test_a_model_that_would_starve_the_radio_is_refused(tmp_path):
    model, board = exhaust_model(), load_board(board_file(tmp_path))
    padding = [f"{number:0100}" for number in range(30)]
    large = model.replace(
        targets=[model.targets[0].model_copy(update={"name": n}) for n in padding]
    )
    with pytest.raises(NidorError, match="beside its radio"):
        build_bundle(large, board)
    assert build_bundle(large, board.model_copy(update={"wifi": None, "mqtt": None})).files


def test_a_missing_or_impossible_password_stops_flash_before_the_port(cli, tmp_path, monkeypatch):
    command = ("flash", "--board", board_file(tmp_path), "--port", tmp_path / "none")
    monkeypatch.delenv("NIDOR_WIFI_PASSWORD", raising=False)
    assert "Set NIDOR_WIFI_PASSWORD" in cli(*command).error
    for password in ("hunter2", "hunter2 and a line end\n"):
        monkeypatch.setenv("NIDOR_WIFI_PASSWORD", password)
        assert "NIDOR_WIFI_PASSWORD" in (error := cli(*command).error)
        assert "hunter2" not in error


@needs_mosquitto
def test_from_flash_to_pull_no_password_is_written_or_shown(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NIDOR_WIFI_PASSWORD", raising=False)
    monkeypatch.setenv("NIDOR_MQTT_PASSWORD", MQTT)
    (tmp_path / "model.json").write_text(exhaust_model().to_json())
    shown = []

    def run(*arguments):
        shown.append(outcome := cli(*arguments))
        return outcome

    with mosquitto(login=("nose", MQTT)) as broker:
        path = board_file(tmp_path, RADIO + f'port = {broker.port}\nuser = "nose"\n')
        with served(load_board(path), speed=300) as (sim, port):
            sim.world["wifi_password"] = "changed since"
            on_port = ("--port", port.name)
            api.flash("model.json", board=path, port=port.name, ask_password=lambda prompt: WIFI)
            assert "Not publishing: not joined" in run("monitor", *on_port, "--seconds", 25).stdout
            assert "password is probably wrong" in run("doctor", *on_port, "--seconds", 1).stdout
            sim.world["wifi_password"] = WIFI
            found = run("doctor", *on_port, "--seconds", 1, "--report", "report.json", "--json")
            assert json.loads(found.stdout)["findings"][-1]["detail"] == "the broker took a message"
            watched = run("monitor", *on_port, "--verdicts", 2, "--seconds", 600).stdout
            assert "Publishing" in watched
            assert watched.count("Verdict") == 2, watched
            assert run("status", *on_port, "--json").json["network"] in ("connected", "connecting")

            by_broker = run("pull", "--broker", path, "--json").json
            by_cable = run("pull", *on_port, "--json").json
            again = run("pull", "--broker", f"nose@127.0.0.1:{broker.port}", "--json").json
            on_unit = sim.files()
        assert by_broker["new_records"] > 0
        assert list(by_broker["online"]) == [UNIT]
        pulls = sum(pull["new_records"] for pull in (by_broker, by_cable, again))
        assert FieldStore("field").records()["number"].tolist() == list(range(pulls))
        assert run("build", "model.json", "--board", path).code == 0
        monkeypatch.setenv("NIDOR_MQTT_PASSWORD", WIFI)
        assert "refused the connection" in run("pull", "--broker", path).error

    assert json.loads(on_unit.pop("/nidor/a/passwords.json")) == [WIFI, MQTT]
    written = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    written += [*on_unit.values(), *(payload for _, payload in broker.heard)]
    written += [(outcome.stdout + outcome.stderr).encode() for outcome in shown]
    assert len(written) > 50
    assert not any(b"cret-" in content for content in written)


@pytest.mark.parametrize("text", ["me:hunter2@depot", "https://depot", "depot:port", "", "[::"])
def test_an_address_takes_no_password(text):
    assert broker_address("mqtt://a%40b@depot.local:8883/") == Address("depot.local", 8883, "a@b")
    with pytest.raises(NidorError, match="not a broker's address") as refusal:
        broker_address(text)
    assert "hunter2" not in str(refusal.value)


def publish(broker, writer, unit=None, log="0000beef", serial=1, skip=None):
    unit, (data,) = unit or writer.about["unit"], writer.segments
    topic = f"nidor/{unit}/log/{log}/{serial}"
    broker.publish(f"nidor/{unit}/availability", "online")
    broker.publish(topic, json.dumps({"format": 1, "bytes": len(data)}))
    starts = [0, *(start for _, start, _ in writer.spans)]
    for start, end in zip(starts, [*starts[1:], len(data)], strict=True):
        if start != skip:
            broker.publish(f"{topic}/{start}", bytes(data[start:end]))


def written(records=3, **description):
    writer = LogWriter(**description)
    writer.start()
    for number in range(records):
        writer.cycle(100 * number)
    return writer


@needs_mosquitto
def test_a_fleet_is_collected_whatever_else_the_broker_holds(tmp_path):
    with mosquitto() as broker:
        publish(broker, written())
        other = written(unit="0123456789ab", log="0000cafe")
        publish(broker, other, log="0000cafe", skip=other.spans[1][1])

        publish(broker, written(unit=".."))
        publish(broker, written(), log="..")
        publish(broker, written(), serial="..")
        short_note = written()
        short_note.note(log_format.BOOT, 0, b"\1\0\0\0")
        made_up = [written(unit="../../x"), written(unit="0123456789ab"), short_note]
        made_up += [written(classes=[1, 2, 3]), written(model="../x"), written(period_us="1")]
        for serial, writer in enumerate(made_up, 2):
            publish(broker, writer, unit="a1b2c3d4e5f6", serial=serial)
        broker.publish("nidor/a1b2c3d4e5f6/log/0000beef/20", '{"format": 2}')
        broker.publish("nidor/a1b2c3d4e5f6/log/0000beef/21", b"\xff[")
        broker.publish("nidor/a1b2c3d4e5f6/log/0000beef/1/-1", "x")
        broker.publish("nidor/a1b2c3d4e5f6/log/0000beef/1/9", bytes(100_000))

        store, collected = broker.pull(tmp_path / "a" / "field")
        store.export()
        assert store.records()["unit"].tolist() == ["0123456789ab"] + ["a1b2c3d4e5f6"] * 3
        assert collected.partial == ["nidor/0123456789ab/log/0000cafe/1"]
        assert len(collected.unreadable) == len(made_up) + 2
        assert len(list(tmp_path.rglob("*.log"))) == 2

        publish(broker, other, log="0000cafe")
        store, collected = broker.pull(tmp_path / "a" / "field")
        assert (len(store.records()), collected.partial) == (6, [])

import re
import socket

import pytest
from playwright.sync_api import expect

from nidor import api
from tests.support.studio import choose, click, visit

RADIO = """
[wifi]
ssid = "<b>shed</b>"

[mqtt]
host = "127.0.0.1"
"""


@pytest.fixture
def broker_port():
    """The simulated radio really connects, so it is given a port of the test's own."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def test_the_unit_screen(broker_port, page, studio):
    """One test, since a studio and a tab are slow to start."""
    check_a_unit_on_a_port(page)
    edit_a_board_and_flash_it_with_a_password(page, studio, broker_port)


def edit_a_board_and_flash_it_with_a_password(page, studio, broker_port):
    choose(page, "Board", "mq-starter")
    click(page, "Copy and edit")
    page.get_by_label("Name").fill("../outside")
    click(page, "Copy")
    expect(page.get_by_role("dialog")).to_contain_text("leads out of the project folder")
    page.get_by_label("Name").fill("shed")
    click(page, "Copy")

    def append(text):
        page.locator(".cm-content").click()
        page.keyboard.press("Control+End")
        page.keyboard.insert_text(text)

    append(RADIO + "port = ")
    mistake = page.get_by_text("shed.toml is not valid TOML")
    expect(mistake).to_be_visible()
    visit(page, "/unit")  # The edit outlasts the page.
    expect(mistake).to_be_visible()
    expect(page.get_by_role("button", name="Save")).to_be_disabled()
    append(f"{broker_port}\n")
    click(page, "Save")
    expect(page.get_by_text("channels. Saved.")).to_be_visible()
    assert (studio.folder / "shed.toml").read_text().endswith(f"port = {broker_port}\n")

    click(page, "Try without hardware")
    click(page, "Flash")
    page.get_by_label("Password of the network <b>shed</b>").fill("short")
    click(page, "Continue")
    expect(page.get_by_text("WPA takes 8 to 63 characters")).to_be_visible()
    click(page, "Flash")
    page.get_by_label("Password of the network").fill("correct horse")
    click(page, "Continue")
    expect(page.get_by_text("The recorder is verified and running.")).to_be_visible()
    assert "horse" not in (studio.folder / ".studio/choices.json").read_text()


def check_a_unit_on_a_port(page):
    page.get_by_label("Port").fill("loop://")
    click(page, "Connect")
    expect(page.locator(".q-field--error")).to_contain_text("not a port of this computer")

    with api.sim(speed=8, socket=True, fault={"GPIO33": "open"}) as unit:
        page.get_by_label("Port").fill(unit.port)
        for step in ("Connect", "Flash"):
            click(page, step)
        expect(page.get_by_text("verified and running")).to_be_visible()
        click(page, "Check the sensors")
        expect(page.locator(".findings .fault")).to_have_text(["open"])
        expect(page.locator(".findings")).to_contain_text(re.compile(r"GPIO33open[^G]*Seat the"))
        click(page, "Read the status")
        expect(page.locator(".facts")).to_contain_text("it is a recorder")
        page.get_by_text("More options").click()
        page.get_by_label("Firmware").fill("../image.bin")
        click(page, "Flash")
        expect(page.locator(".q-field--error")).to_contain_text("leads out of the project folder")
        page.get_by_label("Firmware").clear()
        click(page, "Disconnect")
        expect(page.locator("header")).to_contain_text("No unit")
        assert api.doctor(port=unit.port, seconds=1).findings[0].state == "ok"  # The port is free.

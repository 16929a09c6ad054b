import numpy as np
import pytest
from playwright.sync_api import expect

from nidor import api
from nidor.studio import curves
from tests.support.studio import click, visit

SMELL = "<b>tea</b>"
SETTINGS = {"Warm up": 0, "Purge": 0, "Blanks": 0, "Baseline": 1, "Exposure": 3, "Recovery": 0}


@pytest.fixture
def unit(page):
    """On a socket, a pulled cable fails at once, as on USB."""
    with api.sim(board="mq-starter", socket=True, speed=1e3) as served:
        api.flash(board="mq-starter", port=served.port)
        served.smell, served.speed = served.smells[0], 30
        page.get_by_label("Port").fill(served.port)
        page.keyboard.press("Enter")
        click(page, "Connect")
        expect(page.get_by_role("button", name="Disconnect")).to_be_visible()
        yield served


def see(page, words):
    expect(page.get_by_text(words).first).to_be_visible()


def await_curves(page, seconds):
    """Until this much more is drawn. Returns the time of the last point."""
    last = "getElement(document.querySelector('.live') ?? -1)?.chart?.getOption().dataset[0].source"
    last += ".at(-1)[0]"
    start_s = page.wait_for_function(last).json_value()
    return page.wait_for_function(f"(t => t > {start_s + seconds} && t)({last})").json_value()


def test_a_campaign_outlasts_its_tab_and_its_cable_and_a_stretch_is_marked(page, studio, unit):
    lab = studio.folder / "lab"
    visit(page, "/record")
    page.get_by_label("Smells").fill(SMELL)
    page.get_by_text("More options").click()
    page.get_by_label("Repeats").fill("2")
    expect(page.locator(".q-field--error")).to_contain_text("greater than or equal to 5")
    for name, value in {"Repeats": 5, **SETTINGS}.items():
        page.get_by_label(name, exact=True).fill(str(value))
    see(page, "3 s of the smell and 0 s of recovery")
    click(page, "Start recording")
    see(page, f"Have {SMELL} ready")

    context = page.context
    page.close()
    page = context.new_page()
    visit(page, "/record")
    click(page, "Ready")
    see(page, "1 of 5 exposures saved")
    click(page, "Redo the last")
    see(page, "is set aside")

    unit.plug(False)
    click(page, "Ready")
    see(page, "Check its cable")
    unit.plug()
    see(page, "0 of 5 exposures saved")
    click(page, "Ready")
    see(page, "1 of 5 exposures saved")
    click(page, "Stop")
    see(page, "Resume")
    takes = [(take.name, take.label, take.excluded) for take in api.recordings_in(lab).entries]
    assert takes == [("run1-001", SMELL, True), ("run1-001~2", SMELL, False)]

    click(page, "Mark a stretch")
    start_s = await_curves(page, 15)
    unit.smell = "whisky"
    end_s = await_curves(page, 15)
    unit.plug(False)
    see(page, "Check its cable")
    click(page, "Freeze and mark")
    chart = page.get_by_role("img", name="The frozen curves").locator("canvas")
    chart.drag_to(chart, source_position={"x": 400, "y": 99}, target_position={"x": 800, "y": 99})
    expect(page.get_by_label("End", exact=True)).not_to_be_empty()
    unit.plug()
    page.get_by_label("Start", exact=True).fill(str(start_s))
    page.get_by_label("End", exact=True).fill(str(end_s))
    page.get_by_label("Label", exact=True).fill("whisky")
    click(page, "Save recording")
    see(page, "Saved marked-003 as whisky")
    marked = api.recordings_in(lab).entries[-1]
    assert marked.baseline_s == pytest.approx(10, abs=0.2)
    assert marked.exposure_s == pytest.approx(end_s - start_s, abs=0.2)

    click(page, "Back to live")
    await_curves(page, 1)
    expect(page.get_by_text("Check its cable")).to_have_count(0)


def test_a_sensor_that_falls_in_a_smell_rests_with_the_others():
    history = api.History(("up", "up too", "down", "open"), "ohms")
    for second in range(100):
        swing = 2048 * (second >= 70)
        history.add(1, np.array([30_000 + swing, 20_000 + swing, 25_000 - swing, 0], np.uint16))
    first, *_, last = curves.source(history, 100, 100)
    assert (first[1:], last[1:]) == ([0, 0, 0, None], [1, 1, -1, None])

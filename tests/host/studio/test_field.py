"""The Field screen, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.long_log import write_long_log
from nidor import api
from tests.support.studio import choose, click, visit

SENSORS = ["TGS2600", "TGS2602", "TGS2610", "TGS2611", "TGS2612", "TGS2620"]
MARKUP = '<img src="x">'


def go(page, screen):
    page.get_by_role("link", name=screen, exact=True).click()
    expect(page.get_by_role("heading", name=screen, exact=True)).to_be_visible()


def until_new(page, words, act):
    """Do `act`, and wait for a notice with `words` that differs from the one before."""
    notice = page.get_by_text(words)
    before = notice.all_inner_texts()
    act()
    expect(notice).not_to_have_text(before[0]) if before else expect(notice).to_be_visible()


def drive_and_pull(page, hours):
    click(page, "Take a drive")
    until_new(page, "The drive passed", page.get_by_text(hours, exact=True).click)
    until_new(page, re.compile("^Pulled [0-9]"), lambda: click(page, "Pull the log"))


@pytest.fixture
def trained(studio):
    lab = studio.folder / "lab"
    timing = {"rate": 1, "baseline": 5, "exposure": 20, "purge": 60}
    diesels = ["diesel-29Nm", "diesel-153Nm"]
    api.simulate_exhaust(output=lab, smells=diesels, sensors=SENSORS, repeats=8, days=2, **timing)
    api.train(lab, output=studio.folder / "model.json", no_report=True)


@pytest.mark.usefixtures("trained")
def test_a_unit_learns_a_smell_from_the_road(studio, page):
    """Both roads pass gasoline, which is the strongest smell on them and is not in the lab."""
    click(page, "Try without hardware")
    expect(page.get_by_role("button", name="Disconnect")).to_be_visible()
    click(page, "Flash")
    expect(page.get_by_text(re.compile("^Model .* verified"))).to_be_visible()

    go(page, "Field")
    drive_and_pull(page, "4 hours")
    page.get_by_role("button", name=re.compile("^Smell 1 ")).click()
    expect(page.get_by_role("heading", name="Timeline of smell 1")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("petrol")
    page.get_by_role("button", name="Name all").click()
    expect(page.get_by_text("New to the unit: petrol.")).to_be_visible()

    click(page, "Retrain")
    expect(page.get_by_role("checkbox", name="labelled records from field")).to_be_checked()
    expect(page.get_by_role("checkbox", name="Compare with the deployed")).to_be_checked()
    click(page, "Train")
    expect(page.locator(".screen")).to_contain_text("petrol")
    until_new(page, "verified and running", lambda: click(page, "Flash"))

    page.get_by_role("button", name="of petrol taken for").first.click()
    record = page.get_by_role("dialog").get_by_role("cell").first.inner_text()
    choose(page, "Open a record in field", record)
    expect(page.get_by_role("heading", name=f"Record {record}", exact=True)).to_be_visible()
    click(page, "Use named records")
    expect(page.get_by_text("The unit is calibrated")).to_be_visible()
    drive_and_pull(page, "1 hour")
    click(page, "Make the survey")
    with page.expect_popup() as opened:
        click(page, "Open the survey")
    expect(opened.value.get_by_text("Smelled:")).to_contain_text("petrol")
    expect(opened.value.locator(".chart svg").first).to_be_visible()
    with opened.value.expect_download():
        opened.value.get_by_role("link", name="rows.csv").click()

    records = api.FieldView(studio.folder / "field").records
    last = records[records["trip"] == records["trip"].iloc[-1]]
    in_gasoline = last[last["uptime_s"].between(310, 470)]  # The second road's first plume.
    assert set(in_gasoline["verdict"]) == {"petrol"}
    assert in_gasoline["label"].isna().all()


def test_two_units_share_a_folder_and_its_labels_with_the_command_line(studio, page):
    field = studio.folder / "field"
    write_long_log(field, days=1)
    write_long_log(field, days=1, unit="ffee00112233", fitted=False)
    visit(page, "/field")
    expect(page.get_by_role("img", name="The route")).to_be_visible()
    choose(page, "Unit", "ffee00112233")
    expect(page.get_by_text("The unit logged no position")).to_be_visible()
    expect(page.get_by_text(re.compile("^Record ffee"))).to_be_visible()

    name = page.get_by_label("Name", exact=True)
    name.fill("Unknown")
    name.press("Enter")
    expect(page.locator(".q-field--error")).to_contain_text("the unit's own word")
    name.fill(MARKUP)
    name.press("Enter")
    expect(page.get_by_text(f"Last change: label {MARKUP}")).to_be_visible()
    assert api.label(field, with_label=MARKUP).listing["record"].str[:4].nunique() == 2

    api.label(field, verdict="lpg", set="gas")
    expect(page.get_by_text("Last change: label gas")).to_be_visible()
    click(page, "Undo")
    expect(page.get_by_text(f"Last change: label {MARKUP}")).to_be_visible()
    assert list(api.label(field, history=True).tally.labels) == [MARKUP]

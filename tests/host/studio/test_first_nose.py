from playwright.sync_api import expect

from nidor import api
from tests.support.studio import choose, click


def follow(page, step):
    """A newcomer presses the one filled button."""
    filled = page.locator(".screen .q-btn.bg-primary:visible")
    expect(filled).to_have_count(1)
    expect(filled).to_have_accessible_name(step)
    click(page, step)


def test_from_an_empty_folder_to_a_unit_that_names_a_smell(page, studio):
    click(page, "Try without hardware")  # Not the next step where a real unit is plugged in.
    for step in ("Flash", "Watch it live", "Record smells"):
        follow(page, step)
    unattended = page.get_by_role("checkbox", name="The samples change by themselves")
    unattended.click()
    expect(unattended).to_be_checked()  # The server ticks it, so `check` could look too soon.
    click(page, "300×")
    follow(page, "Start recording")
    expect(page.get_by_text("Quick campaign: 15 of 15 exposures saved")).to_be_visible()
    click(page, "1×")
    follow(page, "Train a model")
    page.wait_for_url("**/train")
    follow(page, "Train")
    follow(page, "Flash")
    follow(page, "Watch it live")
    click(page, "300×")
    for smell in ("diesel-104Nm", "diesel-29Nm"):
        choose(page, "Air", smell)
        page.locator(".verdict .name", has_text=smell).wait_for()
    expect(page.locator("header")).to_contain_text("Simulated")

    # The command line can take its turn with the same files.
    verdicts = api.predict(studio.folder / "model.json", studio.folder / "lab").verdicts
    assert {verdict.label for verdict in verdicts} >= {"diesel-104Nm", "diesel-29Nm"}

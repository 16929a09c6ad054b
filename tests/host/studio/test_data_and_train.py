import io
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

from nidor import api
from tests.support.studio import click, served, tab, visit

HOSTILE = "<img src=x onerror=alert(1)>{{7*7}}"


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """One for both tests, since starting it takes longer than either."""
    with served(tmp_path_factory.mktemp("data") / "project") as running:
        yield running


@pytest.fixture(scope="module")
def page(browser, studio):
    with tab(browser, studio) as opened:
        yield opened


def write_smells(folder, seed=0):
    """Two smells, as a logger with no unit and no labels writes them. Both start after 10 s."""
    seconds, rng = np.arange(40), np.random.default_rng(seed)
    rise = 1 - np.exp(-np.clip(seconds - 9, 0, None) / 3)
    for smell, sizes in {"lime": (900, 200), "mint": (200, 900)}.items():
        (folder / smell).mkdir(parents=True)
        for take in range(4):
            readings = 1000 + np.outer(rise, sizes) + rng.normal(0, 2, (40, 2))
            table = np.c_[seconds, readings]
            file = folder / smell / f"{smell}-{take}.csv"
            np.savetxt(file, table, "%d", ",", header="time_s,MQ2,MQ3", comments="")
    return folder


def entry(dataset, name):
    return next(each for each in api.recordings_in(dataset).entries if each.name == name)


def test_a_folder_is_settled_imported_edited_and_trained(page, studio, tmp_path):
    lab, model = studio.folder / "lab", studio.folder / "model.json"
    visit(page, "/data")
    with page.expect_file_chooser() as picker:
        click(page, "Add a folder")
    picker.value.set_files(write_smells(tmp_path / "smells"))
    unit = page.locator(".q-field--error", has=page.get_by_label("Unit", exact=True))
    expect(unit).to_contain_text("smells/lime/lime-0.csv does not state the unit")
    click(page, "Unit: counts")
    expect(page.get_by_text("lime (4), mint (4), from the folders' names")).to_be_visible()
    assert not lab.exists()
    click(page, "Import 8 recordings")
    expect(page.get_by_text("lab: 8 recordings")).to_be_visible()

    # Dragged to the middle of the axis, the onset is suspect until that is undone.
    click(page, "mint-2")
    expect(page.get_by_role("heading", name="mint-2")).to_be_visible()
    imported_s = entry(lab, "mint-2").baseline_s
    page.locator(".onset .q-slider__thumb").drag_to(page.locator(".onset"))
    expect(page.locator(".recordings tbody tr").first).to_contain_text("before its onset")
    assert entry(lab, "mint-2").baseline_s == 20
    click(page, "Undo")
    expect(page.get_by_label("Onset", exact=True)).to_have_value(f"{imported_s:g}")
    assert entry(lab, "mint-2").baseline_s == imported_s

    page.get_by_label("Class", exact=True).fill(HOSTILE)
    click(page, "Save")
    expect(page.get_by_role("cell", name=HOSTILE)).to_be_visible()

    # What is ticked and typed outlasts a change from outside.
    page.get_by_role("row", name="lime-1").get_by_role("checkbox").click()
    page.get_by_label("Name for 1 recording").fill("lem")
    page.get_by_label("Group", exact=True).fill("Tues")
    api.label(lab, with_label="mint", set=HOSTILE)
    expect(page.get_by_role("cell", name=HOSTILE)).to_have_count(4)
    expect(page.get_by_role("row", name="lime-1").get_by_role("checkbox")).to_be_checked()
    expect(page.get_by_label("Name for 1 recording")).to_have_value("lem")
    expect(page.get_by_label("Group", exact=True)).to_have_value("Tues")
    click(page, "Exclude these")
    expect(page.get_by_text("1 excluded")).to_be_visible()

    assert "lab: left out 1 excluded recording." in api.train(lab, output=model).warnings
    assert str(studio.folder) not in model.with_suffix(".html").read_text() + model.read_text()
    before = model.read_bytes()
    visit(page, "/train")
    expect(page.locator(".confusion .swatch").first).to_have_text(HOSTILE)
    with page.expect_download() as download:
        click(page, "Download C library")
    names = zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes())).namelist()
    assert "nidor/nidor-library.json" in names

    page.get_by_text("More options").click()
    page.get_by_label("Seed").fill("1")
    click(page, "Train")
    page.get_by_role("button", name="Cancel", exact=True).click()  # At once, before it ends.
    expect(page.get_by_text("Training was cancelled.")).to_be_visible()
    assert model.read_bytes() == before
    assert [file.read_bytes() for file in studio.folder.glob("models/*.json")] == [before]

    click(page, f"4 of {HOSTILE} taken for {HOSTILE}")
    expect(page.locator(".recordings tbody tr")).to_have_count(4)
    assert page.locator("img").count() == 0


def test_a_dropped_file_stays_among_those_that_wait(page, studio):

    if not page.url.endswith("/data"):
        visit(page, "/data")

    def put(name, text):
        request = {"params": {"name": name}, "headers": {"Origin": studio.origin}}
        return page.request.put("/dropped", data=text, **request)

    for name in ("../../a.csv", "../../../a.csv", str(studio.folder / "a.csv"), ""):
        assert put(name, "1").status == 400
    assert not [*studio.folder.parent.rglob("a.csv")]
    assert [put("a.csv", text).status for text in "112"] == [200, 200, 400]
    assert [file.read_text() for file in studio.folder.rglob("a.csv")] == ["1"]
    page.evaluate("sendFiles([])")  # As when the last file of a drop has gone.
    click(page, "Discard")
    expect(page.get_by_text("1 file to import")).to_be_hidden()
    assert not [*studio.folder.rglob("a.csv")]

import joblib
import pytest

from nidor.data.recording_table import write_recording_table
from nidor.pages.page import Page
from nidor.reports.training import TITLE
from tests.support.trained import short_exhaust

SENSORS = ("TGS2600", "TGS2602", "MP135")
LAB = {"sensors": SENSORS, "smells": ("gasoline", "diesel-29Nm"), "repeats": 12, "days": 3}


@pytest.fixture(autouse=True)
def in_this_process():
    with joblib.parallel_config("sequential"):
        yield


@pytest.fixture
def lab(tmp_path):
    write_recording_table(tmp_path / "lab.csv", short_exhaust(**LAB))
    return tmp_path / "lab.csv"


def test_the_text_gives_the_figures_and_what_each_sensor_costs(cli, lab, tmp_path):
    shown = cli("train", lab, "--unit", "ohms", "--keep", 2, "-o", tmp_path / "m.json").stdout
    assert "24 simulated recordings of 2 classes" in shown
    assert "groups held out  100.0%" in shown
    assert "0.0% get a wrong class" in shown
    assert any("2 (kept)" in line and "$" in line for line in shown.splitlines())
    assert "Training report" in (tmp_path / "m.html").read_text(encoding="utf-8")


def test_it_does_not_write_over_its_data(cli, lab):
    before = lab.read_bytes()
    assert "is an input" in cli("train", lab, "--unit", "ohms", "-o", lab).error
    assert lab.read_bytes() == before


def test_the_report_replaces_an_earlier_one_but_no_other_page(cli, lab, tmp_path):
    page = tmp_path / "m.html"
    arguments = ("train", lab, "--unit", "ohms", "-o", tmp_path / "m.json", "--keep", 0)
    page.write_text("My notes")
    assert "not a training report" in cli(*arguments).error
    assert page.read_text() == "My notes"
    Page(TITLE).write(page)
    assert "Cannot keep 0" in cli(*arguments).error  # The next check, which spares the training.


def test_datasets_are_joined_on_the_sensors_they_share(cli, lab, tmp_path):
    more = short_exhaust(**LAB | {"sensors": ("MP135", "TGS2600")}, first_day=3)
    write_recording_table(tmp_path / "more.csv", more)
    arguments = (lab, tmp_path / "more.csv", "--unit", "ohms", "--keep", 2, "--no-report", "--json")
    summary = cli("train", *arguments, "-o", tmp_path / "m.json").json
    assert (summary["recordings"], summary["sensors"]) == (48, ["TGS2600", "MP135"])
    assert "Left out TGS2602" in summary["warnings"][0]


@pytest.mark.parametrize(("name", "unit"), [("condiments", "volts"), ("hops", "ohms")])
def test_the_default_halves_the_papers_errors_on_real_data(cli, shared_data, tmp_path, name, unit):
    arguments = (
        shared_data / f"{name}.csv.gz",
        "--unit",
        unit,
        "--keep",
        6,
        "--no-report",
        "--json",
    )
    ours, paper = (
        cli("train", *arguments, "--method", method, "-o", tmp_path / "m.json").json
        for method in ("default", "paper")
    )
    assert 1 - ours["accuracy"] <= (1 - paper["accuracy"]) / 2
    assert ours["early_accuracy"] >= paper["accuracy"]
    assert ours["early_seconds"] <= ours["exposure_seconds"] / 3


def test_a_model_that_the_board_cannot_take_is_not_advised(cli, tmp_path):
    write_recording_table(tmp_path / "wide.csv", short_exhaust(repeats=2, days=2))
    arguments = (tmp_path / "wide.csv", "--unit", "ohms", "--keep", 12, "--no-report")
    shown = cli("train", *arguments, "-o", tmp_path / "m.json")
    assert "cannot be built for esp32-devkit" in shown.stderr
    assert "nidor flash" not in shown.stdout

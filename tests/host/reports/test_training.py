from dataclasses import replace

import joblib
import numpy as np

from nidor.data.dataset import load_dataset
from nidor.reports.training.report import _amount_outcomes, write_report
from nidor.training.recipe import Recipe
from nidor.training.train import train
from tests.support.browser import open_page
from tests.support.made_up import made_up


def rendered(data, recipe, folder):
    with joblib.parallel_config(backend="sequential"):
        result = train(data, recipe)
    write_report(result, folder / "report.html")
    assert [file.name for file in folder.iterdir()] == ["report.html"]
    page = open_page(folder / "report.html")
    assert (page.errors, page.overflows) == ([], [])
    return result, page


def test_real_data_shows_its_figures_and_warnings_before_anything_else(shared_data, tmp_path):
    hops = load_dataset(shared_data / "hops.csv.gz", "ohms")
    result, page = rendered(hops, Recipe(keep=6), tmp_path)
    top = page.text[: page.text.rindex("Responses")]
    assert result.warnings
    for expected in (f"{result.accuracy:.1%}", f"{result.score.low:.1%}", *result.warnings):
        assert expected in top
    assert "simulated" not in page.text
    assert "Amounts" not in page.headings


def test_every_recording_with_an_amount_is_accounted_for():
    y, ppm = np.arange(24) % 2, np.linspace(40, 60, 24)
    traces = made_up(ppm[:, None] * np.array([[20, 40], [40, 20]])[y], y, np.arange(24) // 2 % 2)
    with joblib.parallel_config(backend="sequential"):
        result = train(replace(traces, targets={"ppm": ppm}))
    estimated = sum(verdict.amounts["ppm"] is not None for verdict in result.held_out)
    bounded = sum(bool(verdict.bounds) for verdict in result.held_out)
    assert estimated
    assert bounded
    assert _amount_outcomes(result, "ppm") == (24, estimated, bounded, 0, 24 - estimated - bounded)


def test_odd_names_stay_text_on_a_model_with_one_sensor_and_two_classes(tmp_path):
    names, y = np.array(["<b>$x$</b>", '_柴油"']), np.arange(24) % 2
    traces = made_up(500.0 + 300 * y[:, None], names[y], np.arange(24) // 8)
    traces = replace(traces, sensors=("<i>S",), targets={"<u>ppm": 10.0 + y})
    _, page = rendered(traces, Recipe(method="paper"), tmp_path)
    assert {*names, "<i>S", "<u>ppm"} <= set(page.labels)
    assert not {"b", "i", "u"} & set(page.tags)
    assert "no early verdict" in page.text
    assert "False bound" in page.text

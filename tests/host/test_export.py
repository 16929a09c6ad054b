import json
import re
import shutil
import subprocess
from array import array
from pathlib import Path

import numpy as np
import pytest

from nidor.signal.verdicts import predict
from nidor.training.recipe import Recipe
from nidor.training.train import fit
from nidor_codegen.emit.export import LANGUAGES, export_model
from tests.support.trained import exhaust_model, short_exhaust

HOSTILE = ("a\\u000a b", "?> x", "*/ \\", "柴油", "line\nbreak")

# For each language: its tool, a program around score() that prints votes, and how to run it.
RUNNERS = {
    "c": (
        "cc",
        "#include <stdio.h>\nint main(){double x[]={X},v[5];score(x,v);"
        'printf("[%g,%g,%g,%g,%g]",v[0],v[1],v[2],v[3],v[4]);}',
        [["cc", "forest.c", "-o", "forest"], ["./forest"]],
    ),
    "javascript": ("node", "console.log(score([X]));", [["node", "forest.js"]]),
    "rust": (
        "rustc",
        'fn main(){print!("{:?}",score(vec![X]));}',
        [["rustc", "forest.rs"], ["./forest"]],
    ),
}


@pytest.fixture(scope="module")
def verdict():
    stranger = short_exhaust(smells=["alcohol"], repeats=1, days=1)
    return predict(exhaust_model(), stranger)[0]


@pytest.mark.parametrize("language", RUNNERS)
def test_exported_code_casts_the_boards_votes(language, verdict, tmp_path):
    tool, program, commands = RUNNERS[language]
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    model = exhaust_model()
    features = ",".join(f"{value}.0" for value in verdict.features)
    source = export_model(model.replace(classes=HOSTILE), language) + program.replace("X", features)
    (tmp_path / f"forest{LANGUAGES[language][0]}").write_text(source)
    for command in commands:
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, timeout=120)
    votes = json.loads(run.stdout)
    assert sum(votes) == len(model.stages[-1].forest.trees)
    assert model.classes[votes.index(max(votes))] == verdict.best
    odds = [model.stages[-1].odds[int(count)] for count in votes]
    assert max(odds) / sum(odds) == pytest.approx(verdict.confidence, abs=0.001)


def test_the_micropython_export_predicts(verdict):
    namespace = {}
    exec(export_model(exhaust_model(), "micropython"), namespace)
    assert (
        exhaust_model().classes[namespace["predict"](array("H", verdict.features))] == verdict.best
    )


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_label_can_leave_its_comment(language):
    source = export_model(exhaust_model().replace(classes=HOSTILE), language)
    assert "0: a%5Cu000a b" in source
    assert not any(label in source for label in HOSTILE)


def test_the_command_takes_the_language_from_the_suffix(cli, tmp_path):
    model = tmp_path / "model.json"
    model.write_text(exhaust_model().to_json())
    assert cli("export", model, "-o", tmp_path / "f.rs", "--json").json["language"] == "rust"
    assert "fn score" in (tmp_path / "f.rs").read_text()
    assert "is an input" in cli("export", model, "-l", "c", "-o", model).error
    assert "Choose from c," in cli("export", model, "-l", "cobol").error


def test_the_guides_formula_feeds_a_forest_of_the_papers_method():
    data = short_exhaust(smells=["gasoline", "diesel-153Nm", "solvent"], repeats=6, days=2)
    model, forest = fit(data, Recipe(method="paper", keep=3)), {}
    exec(export_model(model, "python"), forest)
    guide = (Path(__file__).parents[2] / "docs/guides/export.md").read_text("utf-8")
    formula = re.search(r"\| ohms.*`(.*)`", guide)[1]
    for recording, verdict in zip(data.recordings, predict(model, data), strict=True):
        ohms = recording.values[:, [data.sensors.index(name) for name in model.sensors]]
        baseline, exposed = ohms[: recording.onset].mean(axis=0), ohms[recording.onset :]
        extreme = exposed[np.abs(np.log(exposed / baseline)).argmax(axis=0), range(3)]
        maxima = eval(formula, {"log2": np.log2, "baseline": baseline, "extreme": extreme})
        votes = forest["score"](np.c_[maxima, np.zeros((3, 2))].ravel())
        assert model.classes[np.argmax(votes)] == verdict.best

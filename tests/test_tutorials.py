"""Each tutorial's commands run out of its page, and print what the page shows."""

import re
import shlex
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from joblib import parallel_config

from nidor import api
from nidor.data.dataset import load_dataset
from tests.support.device import smelt

DOCS = Path(__file__).parents[1] / "docs"
# The commands that need the port, and what stands in for a reader's Enter and Ctrl-C.
ON_A_UNIT = {
    "flash": [],
    "doctor": [],
    "pull": [],
    "record": ["--yes"],
    "monitor": ["--verdicts", 12, "--seconds", 20_000],
}


def without_figures(text):
    """Times and decimals vary with the noise. Whole numbers in names stay."""
    return " ".join(re.sub(r"(?<![\w-])(?<!Type )\d[\d.:,e+-]*", "#", text).split())


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Run a page's `sh` blocks. Each line of a `text` block must be in the last one's output."""
    monkeypatch.chdir(tmp_path)

    def run(name):
        unit, printed = None, ""
        page = (DOCS / "tutorials" / name).read_text("utf-8")
        for kind, block in re.findall(r"```(sh|text)\n(.*?)```", page, re.DOTALL):
            if kind == "text":
                for line in block.splitlines():
                    assert without_figures(line) in without_figures(printed), printed
                continue
            printed = ""
            for _, command, *words in map(shlex.split, block.splitlines()):
                if command == "sim":
                    options = {flag[2:]: words[words.index(flag) + 1] for flag in words[::2]}
                    unit = stack.enter_context(api.sim(**options | {"speed": 1}))
                    continue
                if command in ON_A_UNIT:
                    words = ["--port", unit.port, *ON_A_UNIT[command], *words]
                if unit:  # Its clock races only while a command waits for it.
                    unit.speed = 1e5 if command in ON_A_UNIT else 1
                outcome = cli(command, *words)
                assert outcome.code == 0, outcome.stderr
                # A reader meets no warning that the page does not speak of.
                assert "Warning" not in outcome.stderr or "warns" in page, outcome.stderr
                printed += outcome.stdout
        return unit

    # Starting workers would take longer than these small fits.
    with parallel_config("sequential"), ExitStack() as stack:
        yield run


def test_a_first_nose(follow, cli):
    unit = follow("first-nose.md")
    assert Path("wiring.svg").read_text("utf-8") == (DOCS / "mq-starter.svg").read_text("utf-8")
    # MQ-3 falls by a sixth within a second of each cue.
    for recording in (r for r in load_dataset("drinks").recordings if r.label == "whisky"):
        assert recording.values[recording.onset + 10, 1] < recording.values[0, 1] / 1.2
    for smell in ("coffee", "whisky"):
        assert smelt(cli, unit._lab.sim, unit._lab.port, smell) == smell


def test_exhaust_from_the_lab_to_the_vehicle(follow):
    follow("exhaust.md")
    verdicts = api.predict("better.json", "road").verdicts
    truth = {recording.name: recording.label for recording in load_dataset("road").recordings}
    assert sum(verdict.label == truth[verdict.recording] for verdict in verdicts) >= 33


def test_a_survey(follow):
    follow("survey.md")
    types = pd.read_csv("report/air-types.csv").query("variable == 'tvoc_ppm'")
    assert types.set_index("air_type")["p50"].idxmax() == "plant"
    winds = pd.read_csv("report/directions.csv").query("of == 'plant'")
    assert winds.set_index("direction")["chance"].idxmax() in (30, 60)  # The north-east.

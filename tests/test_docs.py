"""The manual is current, its links lead somewhere, and its Python runs, as does the release's."""

import re
import shutil
from contextlib import ExitStack
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.ensemble import RandomForestClassifier

from docs.reference import generate
from nidor.data.dataset import load_dataset
from nidor_codegen.board import load_board
from nidor_codegen.model import load_model
from tests.released.test_stored import ARCHIVES, unpack
from tests.support.device import served

ROOT = Path(__file__).parents[1]
MANUAL = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [*MANUAL, ROOT / "tests/released/examples.md"]
PORT = "/dev/ttyUSB0"


def test_the_generated_pages_are_current():
    for path, text in generate.pages().items():
        assert path.read_text("utf-8") == text, "Run: python docs/reference/generate.py"


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_has_one():
    reached = {ROOT / "README.md"}
    for page in MANUAL:
        for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose(page)):
            name, _, anchor = link.partition("#")
            target = (page.parent / name).resolve() if name else page
            assert target.exists(), f"{page.name}: {link}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {link}"
            reached.add(target)
    assert set(MANUAL) <= reached


def test_the_code_names_only_pages_that_exist():
    for folder in ("benchmarks", "codegen", "firmware", "host"):
        for source in (ROOT / folder).rglob("*.py"):
            for name in re.findall(r"docs/[\w/-]+\.md", source.read_text("utf-8")):
                assert (ROOT / name).exists(), source


def test_every_command_that_is_shown_has_those_options():
    known = generate.commands()
    for page in MANUAL:
        for line in re.findall(r"(?m)(?:^|`)nidor ([a-z][^`#|\n]*)", page.read_text("utf-8")):
            words = line.split()
            if flags := {word for word in words if re.fullmatch(r"--?[a-z][a-z-]*", word)}:
                command = known.get(words[0]) or known[" ".join(words[:2])]
                taken = {
                    flag for each in command.params for flag in each.opts + each.secondary_opts
                }
                assert flags - {"--help"} <= taken, f"{page.name}: {line}"


def examples():
    """Each distinct block, named by where it first stands."""
    found = {}
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for block in re.finditer(r"^ *```python\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL):
            line = text.count("\n", 0, block.start()) + 1
            found.setdefault(dedent(block[1]), f"{page.name}:{line}")
    return found


def free_names():
    """What an example may use without defining it."""
    random = np.random.default_rng(0)
    y, groups = np.arange(36) % 3, np.arange(36) // 12
    columns = [f"s{sensor}:{feature}" for sensor in range(7) for feature in ("max", "mean")]
    sources = random.uniform(1, 5, (36, 3)) * (0.1 + np.eye(3)[y])
    readings = sources @ random.uniform(0, 1, (3, 14)) * random.normal(1, 0.02, (36, 14))
    X = pd.DataFrame(readings, columns=columns)
    forest = RandomForestClassifier(3, random_state=0).fit((100 * readings).astype(int), y)
    return {
        **dict.fromkeys(["X", "X_train", "X_references", "X_today", "X_new", "new_rows"], X),
        **dict.fromkeys(["y", "y_train", "y_references"], y),
        **dict.fromkeys(["U", "U_new"], X * 0.1),
        **dict.fromkeys(["dataset", "lab"], load_dataset("lab")),
        "groups": groups,
        "forest": forest,
        "model": load_model("model.json"),
        "board": load_board("esp32-devkit"),
    }


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """A folder with the files that examples name: lab, smells, field, air.csv and the rest."""
    monkeypatch.chdir(tmp_path)
    unpack(ARCHIVES[0], tmp_path)
    shutil.copytree("lab", "smells")
    shutil.copy("air.csv", "station.csv")
    pd.read_csv("station.csv").iloc[:60, :4].to_csv("air.csv", index=False)  # Fewer figures.


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize("code", examples(), ids=examples().values())
def test_an_example_runs(code):
    names = free_names()
    # Starting workers would take longer than these small fits.
    with parallel_config("sequential"), ExitStack() as stack:
        if PORT in code:
            _, port = stack.enter_context(served(model=names["model"]))
            code = code.replace(PORT, port.name)
        exec(code, names)

    # As in: result = train(lab)  # result.model, .score
    for name, comment in re.findall(r"^(\w+) = .*#(.*)", code, re.MULTILINE):
        for member in re.findall(rf"(?: |\b{name})\.(\w+)", comment):
            assert hasattr(names[name], member)

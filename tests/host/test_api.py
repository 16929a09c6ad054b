import ast
import subprocess
import sys
import threading
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest
from joblib import parallel_config
from typer.main import get_command

from nidor import api
from nidor.cli.app import build_app
from nidor.cli.options import as_command, as_flag

ROOT = Path(__file__).parents[2]
EVERY = get_command(build_app([])).commands


def commands(group=None, prefix=""):
    """Each command that has no subcommands, by the name of its function."""
    found = {}
    for name, command in (group or get_command(build_app(["--help", *EVERY]))).commands.items():
        if hasattr(command, "commands"):
            found |= commands(command, f"{name}_")
        elif name != "studio":  # It is the api's other face.
            found[{"import": "import_"}.get(name, prefix + name)] = command
    return found


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api") / "lab"
    smells, sensors = ["lpg", "gasoline"], ["MP135", "TGS2600", "TGS2602"]
    api.simulate_exhaust(output=str(folder), smells=smells, sensors=sensors, repeats=10, rate=2)
    return folder


def test_each_command_is_a_function_whose_keywords_are_its_flags():
    for name, command in commands().items():
        flags = {flag for parameter in command.params for flag in parameter.opts}
        for parameter in api.parameters(getattr(api, name)):
            assert parameter.positional or as_flag(api.Option(parameter.name)) in flags


def test_type_checkers_see_each_function_where_it_is():
    nodes = ast.walk(ast.parse(Path(api.__file__).read_text()))
    seen = {a.name: n.module for n in nodes if isinstance(n, ast.ImportFrom) for a in n.names}
    for name in [*commands(), "boards", "Person"]:
        assert seen[name] == getattr(api, name).__module__


def test_the_api_and_the_help_import_nothing_heavy():
    code = "import sys, nidor; nidor.api.train; import nidor.cli.app as a; a.build_app([]); "
    loaded = subprocess.check_output(
        [sys.executable, "-c", code + "print(*sys.modules)"], text=True
    )
    assert not {"numpy", "pandas", "pydantic", "rich.console"} & set(loaded.split())


def test_version(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert cli("--version").stdout == f"nidor {version}\n"


def test_a_call_prints_nothing_and_its_document_is_the_commands_json(lab, cli, capsys):
    result = api.label(str(lab), with_label="lpg")
    assert capsys.readouterr() == ("", "")
    assert len(result.listing) == 10
    assert result.document() == cli("label", lab, "--with-label", "lpg", "--json").json


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        (lambda: api.train("lab", method="best"), "method=... as one of default, paper"),
        (lambda: api.train("lab", decimal=","), "decimal=... as one of point, comma"),
        (lambda: api.train("lab", must_keep="MQ3"), r"a list, such as \['MQ3'\]"),
        (lambda: api.label("lab", "day1"), r"a list, such as \['day1'\]"),
        (lambda: api.pmf("air.csv", min_correlation=2), "1 or less"),
        (lambda: api.sim(speed=float("nan")), "0.01 or more"),
    ],
)
def test_a_value_that_the_signature_rules_out_is_refused(call, wanted):
    with pytest.raises(api.NidorError, match=wanted):
        call()


def test_a_misspelled_reader_option_is_refused():
    with pytest.raises(TypeError, match="'shet'"):
        api.train("lab", shet="Sheet1")


def test_an_error_names_options_as_each_face_spells_them(lab, cli):
    with pytest.raises(api.NidorError, match="or add all=True") as raised:
        api.label(lab, set="tea")
    assert raised.value.options == [api.Option("all", True)]
    outcome = cli("label", lab, "--set", "tea", "--json")
    assert outcome.error == "Error: Say which recordings to change, or add --all.\n"
    assert '"options": ["--all"]' in outcome.stdout


@pytest.mark.parametrize(
    ("name", "value", "flag"),
    [
        ("output", None, "-o"),
        ("from_", 12, "--from 12"),
        ("day_first", False, "--month-first"),
        ("exclude", False, "--include"),
        ("robust", False, "--no-robust"),
        ("must_keep", ["A", "B"], "--must-keep A,B"),
        ("factors", 0, "--factors 0"),
    ],
)
def test_an_option_as_a_flag(name, value, flag):
    assert as_flag(api.Option(name, value)) == flag


@pytest.mark.skipif(sys.platform == "win32", reason="its shell quotes otherwise")
def test_a_next_step_can_be_pasted_into_a_shell():
    step = api.NextStep("import_", Path("my $air.csv"), unit=None, output="lab")
    assert as_command(step) == "nidor import 'my $air.csv' -o lab"


def test_training_reports_its_progress(lab, tmp_path):
    totals, done = {}, {}

    @contextmanager
    def show(description, total):
        totals[description], done[description] = total, []
        yield done[description].append

    with api.shown_by(show), parallel_config("sequential"):
        result = api.train(lab, output=str(tmp_path / "m.json"), no_report=True)
    assert list(tmp_path.iterdir()) == [result.output]
    counted = {description: total for description, total in totals.items() if total}
    assert len(counted) > 1
    assert {description: sum(done[description]) for description in counted} == counted


@pytest.mark.parametrize("task", ["Computing", "Writing"])
def test_another_thread_stops_training_with_nothing_half_written(lab, tmp_path, task):
    stop, steps_after = threading.Event(), []

    @contextmanager
    def show(description, total):
        if description.startswith(task):
            canceller = threading.Thread(target=stop.set)
            canceller.start()
            canceller.join()
        yield lambda amount: stop.is_set() and steps_after.append(description)

    watched, alone = api.shown_by(show), parallel_config("sequential")
    with watched, alone, api.cancelled_by(stop), pytest.raises(api.Cancelled):
        api.train(lab, output=tmp_path / "m.json")
    assert len(steps_after) <= 1
    assert not list(tmp_path.iterdir())

import re
import subprocess
import sys
import tomllib
from pathlib import Path

from nidor.core.packages import _OPTIONAL

PROJECT = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]


def without(module, *arguments):
    code = f"import sys; sys.modules[{module!r}] = None; from nidor.cli.app import main; main()"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def test_whatever_pip_may_leave_out_is_explained_and_in_the_full_extra():
    marked = {line.partition(";")[0] for line in PROJECT["dependencies"] if ";" in line}
    full = set(PROJECT["optional-dependencies"]["full"])
    assert {line for line in marked if "<" not in line} == full
    assert {re.split("[>=~]", line)[0] for line in full} == {each[0] for each in _OPTIONAL.values()}


def test_a_command_that_misses_a_package_names_it():
    assert without("littlefs", "sim").stderr.startswith("Error: This needs littlefs-python")

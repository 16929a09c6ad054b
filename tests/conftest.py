import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from nidor.cli.app import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait on a port, a broker or a browser."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # The workers' idle threads would spin.
    return (os.cpu_count() or 1) + 1


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public datasets are not in ../shared/data")
    return SHARED_DATA


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.code == 0, self.stderr
        return json.loads(self.stdout)

    @property
    def error(self):
        assert self.code != 0, self.stdout
        return self.stderr


@pytest.fixture
def cli(capsys):
    """Run `nidor` in this process: cli("train", path, "--json").json"""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run

import pytest

from tests.support.studio import CHROMIUM, chromium, served, tab


@pytest.fixture(scope="module")
def browser():
    """A thread can run one Playwright at a time, and the reports' tests start their own."""
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def studio(tmp_path):
    """A studio on an empty folder. Files put in `studio.folder` show at the next `visit`."""
    with served(tmp_path / "project") as running:
        yield running


@pytest.fixture
def page(browser, studio):
    with tab(browser, studio) as opened:
        yield opened

"""A studio of a test's own, and a browser tab on it. tests/host/studio/conftest.py has fixtures."""

import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.browser import CHROMIUM

PATIENCE_MS = 90_000  # Only a failure waits this long.


@dataclass
class Served:
    folder: Path
    url: str  # With the key.
    process: subprocess.Popen

    @property
    def origin(self):
        return self.url.partition("/?")[0]


@contextmanager
def served(folder):
    """Run `nidor studio`. It must stop cleanly, having logged no exception."""
    command = [sys.executable, "-m", "nidor", "studio", str(folder), "--no-browser", "--json"]
    log = Path(folder).with_name(f"{Path(folder).name}.log")
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, cwd=log.parent) as process,
    ):
        try:
            yield Served(Path(folder), json.loads(process.stdout.readline())["url"], process)
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()
                print(log.read_text(), file=sys.stderr)
    assert process.returncode == 0
    assert "Traceback" not in log.read_text()


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    flags = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@contextmanager
def tab(browser, studio, width=1366):
    """A page on the first screen. Any console error or outside request fails the test."""
    faults, own = [], (f"{studio.origin}/", "data:", "blob:")
    with browser.new_context(
        base_url=studio.origin, viewport={"width": width, "height": 800}, reduced_motion="reduce"
    ) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", lambda said: said.type == "error" and faults.append(said.text))
        context.on("weberror", lambda failure: faults.append(str(failure.error)))
        context.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        page = context.new_page()
        visit(page, studio.url)
        yield page
        assert not faults, faults


def visit(page, address):
    """Open a screen, such as "/data", and wait until it answers clicks."""
    page.goto(address)
    page.wait_for_function("window.did_handshake")


def click(page, name):
    """A redraw that is still due would replace the button, and the click would go with it."""
    page.wait_for_function("window.did_handshake")
    button = page.get_by_role("button", name=name, exact=True)
    outlasts_a_poll = "it => new Promise(say => setTimeout(() => say(it.isConnected), 300))"
    assert any(button.evaluate(outlasts_a_poll) for _ in range(50)), f"{name} is always redrawn"
    button.click()


def choose(page, label, option):
    """Pick from a drop-down list."""
    page.wait_for_function("window.did_handshake")
    page.locator(".q-select").filter(has=page.get_by_label(label, exact=True)).click()
    page.get_by_role("option", name=option).first.click()


def photograph(page, stem):
    """Save the whole screen at a laptop's width and a tablet's, as STEM-WIDTH.png."""
    for width in (820, 1366):
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate("scrollTo(0, 0)")
        page.wait_for_timeout(400)  # Charts follow a resize with no event to wait for.
        page.screenshot(path=f"{stem}-{width}.png", full_page=True)

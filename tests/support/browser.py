"""Opens a page in headless Chromium and reports what a reader would see."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
_SEEN = """async () => {
  const all = query => [...document.querySelectorAll(query)];
  for (const fold of all('details:not([open])'))
    await new Promise(done => Object.assign(fold, {ontoggle: done, open: true}));
  const outside = (inner, outer) => inner.left < outer.left - 2 || inner.right > outer.right + 2
    || inner.top < outer.top - 2 || inner.bottom > outer.bottom + 2;
  const cut = all('svg text').filter(label =>
    outside(label.getBoundingClientRect(), label.closest('svg').getBoundingClientRect()));
  const wide = document.documentElement.scrollWidth > innerWidth ? ['the page'] : [];
  return {
    text: document.body.innerText,
    headings: all('h2').map(heading => heading.textContent),
    labels: all('svg text, figure .title').map(label => label.textContent),
    figures: all('figure').filter(figure => !figure.querySelector('.chart:empty')).length,
    tags: [...new Set(all('main *').map(element => element.localName))],
    overflows: [...wide, ...cut.map(label => label.textContent)],
  };
}"""


@dataclass
class Rendered:
    text: str
    headings: list[str]
    labels: list[str]  # The text inside figures.
    figures: int  # Those that are wholly drawn.
    tags: list[str]
    overflows: list[str]  # Labels cut off by their figure's edge.
    errors: list[str]  # The console's messages, and every request for something else.


@contextmanager
def opened(path, width=1100):
    """Yield Playwright's page, and the list that collects its errors."""
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH")
    address, errors = Path(path).resolve().as_uri(), []
    flags = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        page = browser.new_page(viewport={"width": width, "height": 900})
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda r: r.url.startswith((address, "blob:")) or errors.append(r.url))
        page.goto(address, timeout=120_000)
        yield page, errors


def seen_on(page, errors):
    return Rendered(**page.evaluate(_SEEN), errors=errors)


def open_page(path):
    with opened(path) as tab:
        return seen_on(*tab)

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from nidor.pages import script
from nidor.pages.axes import Axis, rows
from nidor.pages.colours import Swatch, swatches
from nidor.pages.labels import short_names
from nidor.pages.page import Page, number
from nidor.pages.panel import Panel
from tests.support.browser import opened, seen_on

AWKWARD = ["<b>bold</b>", "{a|{c}}", 'a"b', "柴油", "</script><script>x", "{{ 7 * 7 }}"]


def awkward_page():
    page = Page(AWKWARD[0], AWKWARD[1])
    for label in AWKWARD:
        page.section(label)
    page.facts(dict.fromkeys(AWKWARD, 1234))
    page.bullets(AWKWARD)
    page.notice(AWKWARD[4], "warning")
    with page.details(AWKWARD[0]):
        page.table(AWKWARD, [AWKWARD, [Swatch("red", AWKWARD[0]), 1, 0.12345, None, True, 1e6]])
    bars = Panel(AWKWARD[4], Axis(AWKWARD[1], 0, 1000), rows(AWKWARD))
    bars.bars(range(6), [1000, 10, 100, 1, 10, 1], "red", AWKWARD[1])
    bars.text(500, range(6), AWKWARD)
    page.chart(AWKWARD[4], bars)
    stack = [Panel(name, height_px=60) for name in AWKWARD[:2]]
    stack[0].line([0, 500, 1000], [1, 2.5, 3], "red", AWKWARD[0])
    stack[1].layers([0, 600, 1000], np.array([[7], [9]]), swatches(AWKWARD[:1]))
    page.stack("", *stack)
    return page


def test_a_page_draws_offline_on_a_tablet_and_users_text_stays_text(tmp_path):
    awkward_page().write(tmp_path / "page.html")
    with opened(tmp_path / "page.html", width=768) as (page, errors):
        seen = seen_on(page, errors)
        assert seen.headings == AWKWARD
        assert all(seen.labels.count(label) >= 2 for label in AWKWARD)
        assert "0.123" in seen.text

        bars, upper, lower = page.locator(".chart").all()
        bars.hover(position={"x": 300, "y": 25})
        expect(page.get_by_text("<b>bold</b>, {a|{c}}: 1,000")).to_be_visible()
        lower.hover()  # In the first step, but nearer to where the second starts.
        expect(page.get_by_text("<b>bold</b>: 7")).to_be_visible()
        upper.hover()
        expect(page.get_by_text("<b>bold</b>: 2.5")).to_be_visible()

        page.keyboard.down("Control")
        page.mouse.wheel(0, -500)
        expect(lower).not_to_contain_text("1,000")
        upper.dblclick()
        expect(lower).to_contain_text("1,000")
        seen = seen_on(page, errors)
    assert not {"b", "script"} & set(seen.tags)
    assert (seen.figures, seen.errors, seen.overflows) == (2, [], [])


def test_a_million_dots_stay_few_and_keep_the_one_that_stands_out():
    x, y = np.random.default_rng(0).normal(size=(2, 1_000_000))
    y[1234] = 500
    panel = Panel()
    panel.dots(x, y, "red")
    assert len(panel.drawn("y")) < 20_000
    assert panel.drawn("y").max() == 500


def test_without_nicegui_a_page_says_why_its_figures_are_blank(monkeypatch):
    monkeypatch.setattr(script, "packed_echarts", lambda: None)
    assert "The figures are blank. This needs nicegui" in awkward_page().html()


def test_a_page_is_repeatable_and_names_no_other_place():
    html = awkward_page().html()
    assert html == awkward_page().html()
    assert "://" not in html


def test_numbers_keep_three_figures():
    values = [0.0012345, 12.345, 99.96, 123456.7, math.nan]
    assert [number(value) for value in values] == ["0.00123", "12.3", "100", "123,457", ""]


def test_records_fill_missing_columns_with_blanks_and_none_make_no_table():
    by_name, by_place = Page("t"), Page("t")
    by_name.records([], "Nothing")
    by_name.records([{"a": 1}, {"b": 2, "a": 3}])
    by_place.table(["a", "b"], [[1, None], [3, 2]])
    assert by_name.html() == by_place.html()


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["NO2", "Air temperature"], ["NO2", "Air temperature"]),
        (
            [f"Particles smaller than {size} µm in ambient air" for size in (1, 10)],
            ["than 1 µm", "than 10 µm"],
        ),
        (
            [f"site_4.analyser/{gas}/hourly_mean_value" for gas in ("NO", "NO2", "O3")],
            ["NO", "NO2", "O3"],
        ),
    ],
)
def test_long_names_keep_what_tells_them_apart(names, labels):
    assert short_names(names, 20) == labels


@given(st.lists(st.text("ab _(", min_size=1, max_size=40), unique=True, max_size=12))
def test_labels_always_fit_and_differ(names):
    labels = short_names(names, 12)
    assert len(set(labels)) == len(names)
    assert all(len(label) <= 12 for label in labels)

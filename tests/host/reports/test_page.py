import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nidor.pages.labels import short_names
from nidor.pages.page import Page, Swatch, number, swatches
from tests.support.browser import open_page

AWKWARD = ["<b>bold</b>", "$x^{$", 'a"b', "柴油", "<script>alert(1)</script>", "{{ 7 * 7 }}"]


def awkward_page():
    page = Page(AWKWARD[0], AWKWARD[1])
    for label in AWKWARD:
        page.section(label)
    page.facts(dict.fromkeys(AWKWARD, 1234))
    page.bullets(AWKWARD)
    page.notice(AWKWARD[4], "warning")
    with page.details(AWKWARD[0]):
        page.table(AWKWARD, [AWKWARD, [Swatch("red", AWKWARD[0]), 1, 0.12345, None, True, 1e6]])
    with page.figure(AWKWARD[4]) as figure:
        axes = figure.subplots()
        axes.barh(AWKWARD, [1, 10, 100, 1000, 10, 1], log=True)
    return page


def test_users_text_stays_text_in_the_browser(tmp_path):
    awkward_page().write(tmp_path / "page.html")
    seen = open_page(tmp_path / "page.html")
    assert seen.headings == AWKWARD
    assert set(seen.labels) == {*AWKWARD, "1", "10", "100", "1,000"}
    assert not {"b", "script"} & set(seen.tags)
    assert "0.123" in seen.text
    assert (seen.figures, seen.errors, seen.overflows) == (1, [], [])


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


def test_a_long_legend_takes_no_room_from_the_panels():
    heights_in = []
    for count in (1, 30):
        legend = swatches(f"a long name, number {index}" for index in range(count))
        with Page("t").panels("", 5, 3, 2, legend=legend) as panels:
            assert len(panels[0].figure.axes) == 5
        heights_in.append(panels[0].get_position().height * panels[0].figure.get_figheight())
    assert math.isclose(*heights_in, rel_tol=0.05)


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

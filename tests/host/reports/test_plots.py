import re
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nidor.pages.axes import EDGES, Axes, Box
from nidor.pages.axis import Axis
from nidor.pages.charts import date_ticks, label_degrees
from nidor.pages.colours import ramp_colours

BOX = Box(0, 0, 10, 10)


def drawn(axes):
    return re.findall(r' d="([^"]*)"', axes.marks(BOX))


def ten_by_ten():
    return Axes(Axis(0, 10), Axis(0, 10))


def test_a_line_breaks_at_a_gap_and_an_infinite_place_is_the_edge():
    axes = ten_by_ten()
    axes.lines([0, 1, 2, 3, 4], [0, 2, np.nan, 5, 4])
    axes.hlines(3, *EDGES)
    axes.band([0, 1, 2, 3], 0, [1, 1, np.nan, 2], "red", 1)
    assert drawn(axes) == [
        "M0 100l10 -20M30 50l10 10",
        "M0 70l100 0",
        "M0 100l10 0l0 -10l-10 0M30 100l0 -20",
    ]


def test_of_dots_in_one_place_the_last_is_kept_with_its_own_colour():
    axes = ten_by_ten()
    axes.dots([1, 1, np.nan, 2], 5, ["red", "green", "green", "blue"])
    found = re.findall(r'stroke="(\w+)"[^>]* d="([^"]*)"', axes.marks(BOX))
    assert found == [("green", "M10 50h0"), ("blue", "M20 50h0")]


@given(st.floats(-1e4, 1e4), st.floats(0, 1), st.integers(-15, 15), st.integers(2, 10))
def test_every_range_has_ticks_that_differ_and_say_their_values(low, length, power, bins):
    axis = Axis(bins=bins)
    axis.include(np.array([low, low + length]) * 10.0**power)
    start, end = axis.limits()
    values, labels = zip(*axis.ticks(), strict=True)
    assert 2 <= len(set(labels)) == len(labels) <= bins + 1
    read = [float(label.replace(",", "").replace("−", "-")) for label in labels]
    assert np.allclose(read, values, rtol=0, atol=(end - start) / 100)


@pytest.mark.parametrize(
    ("days", "labels"),
    [
        (0.5, ["12:00\n04 Oct 2024", "14:00", "16:00", "18:00", "20:00", "22:00", "05 Oct"]),
        (30, ["08 Oct\n2024", "12 Oct", "16 Oct", "20 Oct", "24 Oct", "28 Oct", "01 Nov"]),
        (170, ["Nov\n2024", "Dec", "2025", "Feb", "Mar"]),
        (2000, ["2025", "2026", "2027", "2028", "2029", "2030"]),
    ],
)
def test_dates_are_round_and_the_first_says_the_rest(days, labels):
    ticks = date_ticks(20_000.5, 20_000.5 + days)
    assert [label for _, label in ticks] == labels
    assert all(20_000.5 <= a < b <= 20_000.5 + days for (a, _), (b, _) in pairwise(ticks))


def test_a_metre_is_as_long_to_the_north_as_to_the_east():
    axes = Axes()
    axes.dots([10, 10.2], [59.95, 60.05])
    label_degrees(axes, 0.5)
    x, y = axes.places(Box(0, 0, 200, 100), [10, 10.2], [59.95, 60.05])
    assert x[1] - x[0] == pytest.approx(y[0] - y[1])


def test_a_ramp_stops_at_its_ends_and_leaves_the_unknown_clear():
    shades = ramp_colours(("#000000", "#c8c8c8"), [-1, 0.5, 2, np.nan])
    assert shades == ["#000000ff", "#646464ff", "#c8c8c8ff", "#ffffff00"]

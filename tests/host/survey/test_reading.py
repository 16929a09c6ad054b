import numpy as np
import pandas as pd
import pytest

from nidor import NidorError
from nidor.data import roles
from nidor.survey.inputs import read_inputs
from nidor.survey.wind import wind_at
from tests.support.surveys import planted_types, table_of


@pytest.fixture
def table():
    return table_of(*planted_types(100)[:2])


@pytest.fixture
def read(tmp_path):
    def run(*tables, context=(), **options):
        paths = [tmp_path / f"{name}.csv" for name in "abcd"[: len(tables) + len(context)]]
        for path, table in zip(paths, [*tables, *context], strict=True):
            table.to_csv(path, index=False)
        return read_inputs(paths[: len(tables)], context=paths[len(tables) :], **options)[0]

    return run


@pytest.mark.parametrize(
    ("others", "air"),
    [
        ("TEMP PRES DEWP RAIN WSPM", "PM2.5 PM10 SO2 NO NO2 CO O3"),
        ("CO(GT) NOx(GT) T RH AH", "PT08.S1(CO) PT08.S2(NMHC) PT08.S3(NOx)"),
        ("TVC Humidity lat lon battery", "MQ135 MQ2 MQ3"),
        ("wind_speed pressure_hpa", "PM1 PM2.5 PM4 PM10 CO2 TVOC"),
        ("", "temperature humidity"),
    ],
)
def test_the_default_columns_are_the_air(others, air):
    assert roles.air_columns([*others.split(), *air.split()]) == air.split()


def test_rows_are_ordered_by_site_and_time_without_repeats(read, table):
    both = pd.concat([table.assign(Station="north"), table.assign(Station="south", S1=9.5)])
    observations = read(pd.concat([both, both[:5]]).sample(frac=1, random_state=0))
    sites = {site.name: observations.values[site.rows] for site in observations.sites}
    assert np.allclose(sites["north"], table.iloc[:, 1:])
    assert (sites["south"][:, 0] == 9.5).all()
    assert "Rows left out for repeating a time and its readings: 5." in observations.notes


def test_a_sites_name_may_vary_in_case(read, table):
    assert [site.name for site in read(table.assign(site=["North", "north"] * 50)).sites] == [
        "North"
    ]


def test_files_are_sites_unless_they_follow_one_another(read, table):
    assert [site.name for site in read(table, table).sites] == ["a", "b"]
    reordered = table[50:].iloc[:, ::-1].rename(columns=str.lower)
    joined = read(table[:50], reordered)
    assert len(joined.sites) == 1
    assert np.allclose(joined.values, table.iloc[:, 1:])
    assert len(read(table[:50], table[50:], site="file").sites) == 2


def test_two_instruments_at_one_site_are_parted_but_not_two_downloads_of_one(read, table):
    def sites(*tables):
        return [site.name for site in read(*(each.assign(site="Rome") for each in tables)).sites]

    other = table.assign(**{name: table[name] + 1 for name in table.columns[1:]})
    assert sites(table, other) == sites(table[::2], other[1::2]) == ["Rome (a)", "Rome (b)"]
    assert sites(table[:70], table[20:]) == sites(table[:50], other[50:]) == ["Rome"]


def test_context_is_joined_by_time_and_site(read, table):
    hours = table["time"][::6]
    weather = pd.concat(
        pd.DataFrame({"time": hours, "site": site, "Wind speed (km/h)": speed, "wd": "SW"})
        for site, speed in (("a", 36), ("b", 18))
    )
    context = read(table, table, context=[weather]).context
    assert context["wind_speed"] == pytest.approx([10] * 100 + [5] * 100)
    assert (context["wind_direction"] == 225).all()
    with pytest.raises(NidorError, match="no measurement"):
        read(table, context=[weather.assign(time=weather["time"] + pd.Timedelta(days=99))])


@pytest.mark.parametrize("step", [10, 22.5, 45])
def test_a_coarse_vane_gives_an_even_rose(step):
    degrees = np.arange(0, 360, step)
    wind = wind_at(np.arange(len(degrees)), {"wind_direction": degrees})
    assert len(set(np.bincount(wind.sector, minlength=wind.sectors))) == 1


def test_unusable_tables_name_the_cause(read, table):
    with pytest.raises(NidorError, match="with time="):
        read(table.drop(columns="time"))
    with pytest.raises(NidorError, match="no column S9"):
        read(table, columns=["S1", "S9"])
    with pytest.raises(NidorError, match="lacks S1, S2, S3"):
        read(table, table[["time", "S4"]])
    with pytest.raises(NidorError, match="elapsed"):
        read(table, table.assign(time=np.arange(100) / 2))


def test_sites_keep_their_names_among_numbers_and_spellings_are_joined(read, table):
    observations = read(table.assign(site=np.resize(["North", "north.", "1.1", "11"], len(table))))
    assert [site.name for site in observations.sites] == ["North", "1.1", "11"]
    assert '"north." is taken to be the site "North".' in observations.notes

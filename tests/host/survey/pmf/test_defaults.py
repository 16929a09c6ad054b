from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nidor.survey.pmf.analysis import Plan, apportion
from nidor.survey.pmf.bootstrap import Bootstrap
from nidor.survey.pmf.reading import read_samples
from nidor.survey.pmf.samples import Samples
from tests.support.sources import mixture

QUICK = Plan([2], starts=2, bootstrap_runs=0)


def samples_of(air, **fields):
    return Samples(air.values, air.uncertainty.to_numpy(), air.values[[]], **fields)


def test_a_value_below_its_limit_is_half_of_it_and_five_sixths_uncertain(tmp_path):
    cells = {"Cd": ["<0.6", "<1.2", "<0.6", "3"], "Ni": ["<LOD", "2", "4", "BDL"], "Zn": 5}
    table = pd.DataFrame({"date": pd.date_range("2025-01-13", periods=4), **cells})
    table.to_csv(tmp_path / "con.csv", index=False)
    samples = read_samples(tmp_path / "con.csv", detection_limit={"ni": 1.8})
    assert samples.values.T.to_numpy()[:2].tolist() == [[0.3, 0.6, 0.3, 3], [0.9, 2, 4, 0.9]]
    assert samples.uncertainty[:, 0] == pytest.approx([0.5, 1, 0.5, np.hypot(0.3, 0.3)])
    assert samples.uncertainty[0, 1] == pytest.approx(1.5)
    table.assign(Cd=[None, 7, 7, 7], Ni=1).to_csv(tmp_path / "unc.csv", index=False)
    paired = read_samples(tmp_path / "con.csv", tmp_path / "unc.csv")
    assert paired.uncertainty[:2, 0] == pytest.approx([0.5, 7])


def test_a_site_with_a_name_keeps_it_among_numbered_ones(tmp_path):
    sites = np.repeat(["101", "102", "7B"], [150, 150, 5])
    table = pd.DataFrame({"date": pd.date_range("2025-01-13", periods=305), "site": sites})
    for name in ("con", "unc"):
        table.assign(Zn=5.5, Ni=2.5).to_csv(tmp_path / f"{name}.csv", index=False)
    samples = read_samples(tmp_path / "con.csv", tmp_path / "unc.csv")
    assert samples.labels["site"].tolist() == sites.tolist()


def test_whiskers_come_from_each_runs_own_shares():
    # The runs differ only in how much there is, so no share is in doubt.
    profiles = np.linspace(0.5, 2, 9)[:, None, None] * np.array([[9, 1], [1, 3.0]])
    runs = Bootstrap(1, np.arange(9), np.tile([0, 1], (9, 1)), profiles, np.zeros(9))
    assert runs.share_intervals[[0, -1]] == pytest.approx(np.array([[[90, 25], [10, 75]]] * 2))


def test_displaced_shares_enclose_the_fit_and_stay_shares():
    result = apportion(samples_of(mixture(30, 4, 2)), replace(QUICK, disp=True))
    (low, high), shares = result.disp.share_ends[:, 0], result.shares.to_numpy()
    assert np.all((low >= 0) & (low <= shares + 1e-9) & (shares <= high + 1e-9) & (high <= 100))
    assert (high - low)[:, 2:].min() > 1


def test_a_scan_says_where_it_ended():
    result = apportion(samples_of(mixture(60, 9, 4)), replace(QUICK, factors=[2, 3]))
    assert result.summary()["scan_at_edge"]
    assert "3 factors, and no more were tried" in " ".join(result.warnings)
    within = apportion(samples_of(mixture(60, 9, 2)), replace(QUICK, factors=[2, 3]))
    assert (within.model.n_factors, within.scan_warning) == (2, None)


def test_a_scan_does_not_advise_a_factor_for_each_species():
    own = np.random.default_rng(0).lognormal(0, 1, (80, 4))
    values = pd.DataFrame(np.column_stack([own, own.sum(axis=1)]), columns=list("ABCDE"))
    result = apportion(Samples.estimated(values), replace(QUICK, factors=()))
    assert result.model.n_factors < 4
    assert result.scan_verdicts[-1] == "a factor for each species"


@pytest.mark.parametrize(
    ("names", "units", "warned"),
    [
        ("CH4 NO2 SO2 O3", {}, False),
        ("MQ2 MQ3 TGS2600 MQ7", {}, True),
        ("a b c d", dict.fromkeys("abcd", "kohm"), True),
    ],
)
def test_only_metal_oxide_data_is_warned_of(names, units, warned):
    air = mixture(30, 4, 2)
    air = air._replace(values=air.values.set_axis(names.split(), axis=1))
    assert (
        "metal-oxide" in " ".join(apportion(samples_of(air, units=units), QUICK).warnings)
    ) == warned


def test_the_console_gives_masses_winds_and_every_check(cli, tmp_path):
    air = mixture(90, 5, 2, noise=0.02)
    days = pd.date_range("2025-01-13", periods=90)
    table = air.values.assign(**{"PM (ug/m3)": air.values.sum(axis=1), "date": days})
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "con.csv", index=False)
    strong = air.contributions[:, 0] > np.quantile(air.contributions[:, 0], 0.75)
    met = pd.DataFrame({"time": pd.date_range(days[0], periods=90 * 24, freq="h"), "ws": 3})
    met.assign(wd=np.where(strong, 270, 45).repeat(24)).to_csv(tmp_path / "met.csv", index=False)
    options = (
        "--factors 2 --starts 2 --bootstrap 2 --total PM --disp --fpeak 1 --constrain 1:gasC=max"
    )
    files = [tmp_path / "con.csv", "--context", tmp_path / "met.csv", "-o", tmp_path / "out"]
    printed = cli("pmf", *files, *options.split()).stdout
    for words in (
        "mean PM (ug/m3)",
        "DISP: 0",
        "Fpeak +1: Q",
        "Constraint 1:gasC=max: from",
        "(W)",
    ):
        assert words in printed
    masses = pd.read_csv(tmp_path / "out/mass-contributions.csv").sort_values("date")
    truth = air.contributions * air.profiles.sum(axis=1)
    found = masses[["Factor 1", "Factor 2"]].to_numpy()
    assert np.sort(found.mean(axis=0)) == pytest.approx(np.sort(truth.mean(axis=0)), rel=0.1)
    assert found.sum(axis=1) + masses["unexplained"].to_numpy() == pytest.approx(
        table["PM (ug/m3)"]
    )

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import ks_2samp
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from nidor import SOM, NidorError
from nidor.som.grid import HexGrid, map_shape


def cloud(rows, seed=0):
    rng = np.random.default_rng(seed)
    sources = rng.lognormal(sigma=0.6, size=(rows, 2))
    mixed = sources @ [[1, 0.2, 0.6, 0], [0.1, 1, 0.5, 0.3]] + rng.normal(0, 0.05, (rows, 4))
    return mixed * [1, 1000, 0.001, 5] + [0, 1e6, 0, -20]


@pytest.mark.parametrize(
    ("rows", "elongation", "size", "shape"),
    [(80_017, 2.1, "small", (30, 12)), (45_503, 1.6, "small", (22, 12)),
     (31_996, 1.6, "regular", (41, 22))],
)  # fmt: skip
def test_the_size_rule_gives_the_papers_maps(rows, elongation, size, shape):
    assert map_shape(rows, elongation, size) == shape
    correlation = (elongation**2 - 1) / (elongation**2 + 1)
    covariance = [[1, correlation], [correlation, 1]]
    values = np.random.default_rng(0).multivariate_normal([0, 0], covariance, rows) * [1, 50]
    assert SOM(size=size, epochs=1).fit(values).shape_ == shape


@given(st.integers(1, 7), st.integers(1, 7), st.floats(0.3, 5))
def test_the_grid_agrees_with_plane_geometry(rows, columns, radius):
    grid = HexGrid(rows, columns)
    apart = cdist(grid.positions, grid.positions)
    assert sorted(grid.edges.tolist()) == np.argwhere(np.triu(np.isclose(apart, 1))).tolist()
    values = np.random.default_rng(0).random((2, grid.cells))
    gaussian = np.exp(-(apart**2) / (2 * radius**2))
    assert np.allclose(grid.gaussian_sums(values, radius), values @ gaussian)
    plateau = gaussian - np.eye(grid.cells) / 3
    assert np.allclose(grid.plateau_sums(values, radius), values @ plateau)
    assert np.allclose(grid.bubble_sums(values, radius), values @ (apart.round(12) <= radius))


@pytest.mark.parametrize("missing", [0, 0.2])
def test_an_epoch_is_the_batch_formula(missing):
    values = cloud(400)
    values[np.random.default_rng(1).random(values.shape) < missing] = np.nan
    values = values[~np.isnan(values).all(axis=1)]
    before = SOM((6, 4), 1, neighbourhood="gaussian", final_radius=2).fit(values)
    after = SOM((6, 4), 2, neighbourhood="gaussian", radius=2, final_radius=1, subsample=False)
    after.fit(values)
    winners = np.nansum((before.scaled(values)[:, None] - before.prototypes_) ** 2, 2).argmin(1)
    pull = np.exp(-(cdist(before.grid_.positions, before.grid_.positions[winners]) ** 2) / 2)
    expected = pull @ np.nan_to_num(values) / (pull @ ~np.isnan(values))
    assert np.allclose(after.prototypes_, after.scaled(expected), atol=1e-5)


def test_quality_and_u_matrix_follow_their_definitions():
    values = cloud(1500)
    som = SOM((9, 6)).fit(values)
    distances = cdist(som.scaled(values), som.prototypes_)
    best, second = distances.argsort(axis=1).T[:2]
    neighbours = np.isclose(cdist(som.grid_.positions, som.grid_.positions), 1)
    tests = ks_2samp(values, som.codebook_)
    assert (som.predict(values) == best).all()
    assert som.quality(values) == pytest.approx(
        (
            distances.min(axis=1).mean(),
            (distances.min(axis=1) ** 2).mean(),
            1 - neighbours[best, second].mean(),
            tests.statistic.mean(),
            (tests.pvalue < 0.05).mean(),
        )
    )
    between = np.where(neighbours, cdist(som.prototypes_, som.prototypes_), np.nan)
    assert np.allclose(som.u_matrix(), np.nanmedian(between, axis=1))


def test_threads_change_nothing_and_subsampling_costs_no_quality():
    values = cloud(30_000)
    codebooks = []
    for count in (1, 3):
        with threadpool_limits(count):
            som = SOM((16, 10)).fit(values)
        codebooks.append(som.codebook_.tobytes())
    assert codebooks[0] == codebooks[1]
    full = SOM((16, 10), subsample=False).fit(values).quality(values)
    assert som.quality(values).quantization_error < 1.02 * full.quantization_error
    assert som.quality(values).topographic_error < 0.1


def test_a_constant_column_and_an_empty_row_do_no_harm():
    values = cloud(300)
    padded = np.column_stack([values, np.full(300, 0.1)])
    som = SOM((5, 4)).fit(padded)
    assert (som.codebook_[:, -1] == 0.1).all()
    assert np.allclose(som.codebook_[:, :-1], SOM((5, 4)).fit(values).codebook_)
    assert som.predict([[np.nan] * 5]).tolist() == [-1]


@pytest.mark.parametrize(
    ("settings", "values", "cause"),
    [
        ({}, [[1.0, 2.0]], "1 sample"),
        ({}, [[1, np.nan], [2, np.nan]], "Column 1 has no values"),
        ({}, [[1, np.inf], [2, 3]], "infinity"),
        ({"shape": (0, 3)}, cloud(9), "shape"),
        ({"shape": (1000, 1000)}, cloud(9), "at most"),
        ({"epochs": 0}, cloud(9), "epoch"),
        ({"size": "huge"}, cloud(9), "size"),
    ],
)
def test_bad_input_names_its_cause(settings, values, cause):
    with pytest.raises(NidorError, match=cause):
        SOM(**settings).fit(values)


def test_it_keeps_scikit_learns_conventions():
    check_estimator(SOM((3, 2), 2), on_skip=None)

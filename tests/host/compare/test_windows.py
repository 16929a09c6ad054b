import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from nidor.compare.classifiers import MOST_INPUTS, discriminant_scores
from nidor.compare.network import Network, fit_network
from nidor.compare.samples import Samples
from nidor.compare.windows import rates, windows_study
from nidor.training.folds import group_folds


@pytest.mark.parametrize("seed", range(3))
def test_lda_is_scikit_learns_and_lambda_the_ratio_of_determinants(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, 300, p=(0.2, 0.3, 0.5))
    X = (rng.normal(size=(300, 4)) + rng.normal(size=(3, 4))[y]) @ rng.normal(size=(4, 4))
    with_useless = np.column_stack([X, X[:, 0], np.ones(300)])
    scores, wilks_lambda = discriminant_scores(with_useless, y, with_useless)
    assert (
        scores.argmax(axis=1) == LinearDiscriminantAnalysis().fit(X, y).predict(X)
    ).mean() > 0.99
    within = sum(np.cov(X[y == k].T, ddof=0) * (y == k).mean() for k in range(3))
    assert wilks_lambda == pytest.approx(np.linalg.det(within) / np.linalg.det(np.cov(X.T, ddof=0)))


def test_the_factored_normal_equations_are_those_of_the_jacobian():
    rng = np.random.default_rng(0)
    network = Network(rng.normal(size=(5, 4)), rng.normal(size=(2, 6)))
    X, targets = rng.normal(size=(3, 20)), rng.normal(size=(2, 20))
    nudged = network.weights + 1e-7 * np.eye(len(network.weights))
    J = np.array(
        [(network.with_weights(w).outputs(X) - network.outputs(X)).ravel() for w in nudged]
    )
    curvature, gradient = network.normal_equations(X, targets)
    assert curvature == pytest.approx(J @ J.T * 1e14, abs=1e-3)
    assert gradient == pytest.approx(J @ (network.outputs(X) - targets).ravel() * 1e7, abs=1e-3)


def test_the_network_does_not_learn_noise():
    rng = np.random.default_rng(0)
    X, noise = rng.uniform(-1, 1, (5, 60)), rng.normal(size=(1, 60))
    assert fit_network(X, noise, 7, rng).outputs(X).std() < 0.5 * noise.std()


def test_the_overall_rate_is_the_mean_of_the_classes_that_have_readings():
    found = rates(np.array([[0, 0], [0, 0], [0, 0], [1, 0]]), np.array([0, 0, 0, 1]), tuple("abc"))
    assert found.by_class == {"a": 1, "b": 0.5, "c": None}
    assert found.overall == 0.75


def held_out_of(curves, y):
    groups = np.arange(len(y)) // 8
    samples = Samples((), ("a", "b"), y, groups, group_folds(y, groups, 2, 0), None, curves)
    return {(t.window, t.classifier): t.held_out.overall for t in windows_study(samples, 4, 0)}


def test_only_the_network_finds_a_late_difference_that_no_line_divides():
    corners = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])[np.arange(32) % 4]
    curves = np.random.default_rng(0).normal(0, 0.1, (32, 8, 2))
    curves[:, 4:] += corners[:, None]
    found = held_out_of(curves, np.arange(32) % 2)
    assert found["peak", "network"] > 0.95
    assert max(found["peak", "LDA"], found["rise", "network"]) < 0.7


def test_a_wide_array_reaches_the_network_as_components(monkeypatch):
    monkeypatch.setattr("nidor.compare.network.MAX_EPOCHS", 10)
    y = np.arange(16) % 2
    curves = np.random.default_rng(0).normal(0, 0.1, (16, 12, 3 * MOST_INPUTS)) + y[:, None, None]
    assert held_out_of(curves, y)["complete", "network"] > 0.9

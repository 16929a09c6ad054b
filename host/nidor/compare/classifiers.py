"""The windows paper's two classifiers of single readings.

Workers import this, so it keeps clear of pandas and scikit-learn, which are slow to load.
"""

from typing import NamedTuple

import numpy as np

from nidor.compare.network import fit_network
from nidor.core.arrays import Floats, Integers
from nidor.training.discriminant import fit_discriminant
from nidor.training.folds import Fold

MOST_INPUTS = 32  # The network's work grows with the square of their number.
_FITTED_SHARE = 0.7  # Of the rows. The paper's software held back the rest.
_MOST_FITTED_ROWS = 5000  # Over twice the paper's. Neighbouring readings add little but time.
_NO_VARIANCE = 1e-10


class Named(NamedTuple):
    """The class given to each reading, recordings x readings."""

    train: Integers
    test: Integers
    wilks_lambda: float | None


def name_readings(
    curves: Floats, y: Integers, fold: Fold, classifier: str, hidden: int, seed: int
) -> Named:
    train, test = fold
    recordings, readings, sensors = curves.shape
    known, labels = np.unique(np.repeat(y[train], readings), return_inverse=True)
    X, everything = curves[train].reshape(-1, sensors), curves.reshape(-1, sensors)
    wilks_lambda = None
    if classifier == "LDA":
        scores, wilks_lambda = discriminant_scores(X, labels, everything)
    else:
        scores = _network_scores(X, labels, everything, hidden, seed)
    named = known[scores.argmax(axis=1)].reshape(recordings, readings)
    return Named(named[train], named[test], wilks_lambda)


def _principal_axes(X: Floats) -> tuple[Floats, Floats]:
    """Of the standardised columns, strongest first, with their variances; none without any."""
    spread = np.maximum(X.std(axis=0), 1e-9)
    scores = (X - X.mean(axis=0)) / spread
    variances, axes = np.linalg.eigh(scores.T @ scores / len(X))
    order = np.flatnonzero(variances > _NO_VARIANCE)[::-1]
    return axes[:, order] / spread[:, None], variances[order]


def discriminant_scores(X: Floats, labels: Integers, unseen: Floats) -> tuple[Floats, float]:
    """Each class's linear function at each row of `unseen`, and Wilks' lambda of `X`.

    As in the paper there is no shrinkage, and a class's prior is its share of the rows. Lambda is
    det(within) / det(total), and on whitened rows the total is the identity.
    """
    axes, variances = _principal_axes(X)
    whitening = axes / np.sqrt(variances)
    fitted = fit_discriminant(X @ whitening, labels, shrinkage=0)
    scores = fitted.scores(unseen @ whitening) + np.log(np.bincount(labels) / len(X))
    residuals = X @ whitening - fitted.means[labels]
    return scores, max(np.linalg.det(residuals.T @ residuals / len(X)), 0.0)


def _network_scores(X: Floats, labels: Integers, unseen: Floats, hidden: int, seed: int) -> Floats:
    if X.shape[1] > MOST_INPUTS:
        axes = _principal_axes(X)[0][:, :MOST_INPUTS]
        X, unseen = X @ axes, unseen @ axes
    middle = (X.min(axis=0) + X.max(axis=0)) / 2
    reach = np.maximum(np.ptp(X, axis=0) / 2, 1e-9)
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(X))[: min(round(_FITTED_SHARE * len(X)), _MOST_FITTED_ROWS)]
    targets = np.eye(labels.max() + 1)[labels[rows]]
    network = fit_network(((X[rows] - middle) / reach).T, targets.T, hidden, rng)
    return network.outputs(((unseen - middle) / reach).T).T

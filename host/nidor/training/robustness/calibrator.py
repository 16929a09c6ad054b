"""Calibration for tables whose columns are named `sensor:feature`."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from nidor.core.arrays import Flags, Floats, Integers
from nidor.core.errors import NidorError
from nidor.training.discriminant import fit_discriminant
from nidor.training.robustness.transfer import KNEE_SHARE, UNKNOWN, Transfer, View, fit_transfer

_USUAL_LEVELS = 1000  # A column's median size stands for a response of this many levels.
_KNOWN_SHARE = 0.99  # Of the training rows. A pattern further from its class is unknown.
_MOST_COLUMNS = 2000  # For a discriminant, whose memory grows with their square.


def _logs(responses: Floats) -> Floats:
    return np.arcsinh(responses / (KNEE_SHARE * _USUAL_LEVELS)).reshape(len(responses), -1)


class Calibrator(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Makes a drifted or second array's features look like those that a model was trained on.

    `fit` learns each class's usual features. `calibrate` takes a few labelled exposures of the
    array as it is now, and `transform` then corrects its rows, in their own units. Before
    `calibrate`, `transform` changes nothing, so a Calibrator can head a Pipeline.

    It is the correction that `nidor calibrate` gives a unit, with features in place of bins.
    After `calibrate`, `share_` is how much of it the references vouch for, from 0 to 1.
    """

    def fit(self, X: Any, y: Any) -> Self:
        values, labels = validate_data(self, X, y, dtype=np.float64)
        sizes = np.median(np.abs(values), axis=0)
        self.scales_ = (
            np.where(sizes > 0, sizes, np.abs(values).mean(axis=0) + 1e-12) / _USUAL_LEVELS
        )
        self.classes_, classes = np.unique(labels, return_inverse=True)
        self.signatures_ = np.array([np.median(values[labels == c], axis=0) for c in self.classes_])
        self.axes_: Floats | None = None
        if len(self.classes_) > 1 and self.n_features_in_ <= _MOST_COLUMNS:
            self.axes_ = fit_discriminant(_logs(self._responses(values)), classes).axes
        own = self._distances(self._responses(values))[np.arange(len(values)), classes]
        self.limit_ = float(np.quantile(own, _KNOWN_SHARE))
        self.transfer_: Transfer | None = None
        return self

    def calibrate(self, X: Any, y: Any) -> Self:
        """Replace the correction with one from these reference exposures."""
        check_is_fitted(self)
        values, labels = validate_data(self, X, y, dtype=np.float64, reset=False)
        if strange := sorted(set(labels) - set(self.classes_)):
            raise NidorError(
                f"The references hold {strange[0]}, which is not a trained class.", "Leave it out."
            )
        classes = np.searchsorted(self.classes_, labels)
        views: list[View] = [_logs]
        if (axes := self.axes_) is not None:
            views.append(lambda responses: _logs(responses) @ axes)
        seen, signatures = self._responses(values), self._responses(self.signatures_)

        def judge(transfer: Transfer, rows: Flags) -> Integers:
            distances = self._distances(transfer(seen[rows]))
            return np.where(distances.min(axis=1) > self.limit_, UNKNOWN, distances.argmin(axis=1))

        self.transfer_ = fit_transfer(seen, signatures, classes, views, judge)
        self.share_ = self.transfer_.share
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False, copy=True)
        if self.transfer_:
            grid = self._grid()
            values[:, grid] = self.transfer_(self._responses(values)) * self.scales_[grid]
        return pd.DataFrame(values, X.index, X.columns) if isinstance(X, pd.DataFrame) else values

    def _distances(self, responses: Floats) -> Floats:
        """Rows x classes, between patterns: strength makes no smell unknown."""
        both = np.concatenate([responses, self._responses(self.signatures_)])
        sizes = np.exp(np.log(np.abs(both) + 1).mean(axis=(1, 2), keepdims=True))
        patterns = _logs(both * _USUAL_LEVELS / sizes)
        return cdist(patterns[: len(responses)], patterns[len(responses) :])

    def _responses(self, values: Floats) -> Floats:
        return (values / self.scales_)[:, self._grid()]

    def _grid(self) -> Integers:
        """Column numbers as sensors x features. Unless every sensor has the same features, each
        column is a sensor by itself."""
        alone = np.arange(self.n_features_in_)[:, None]
        names = [name.rpartition(":") for name in getattr(self, "feature_names_in_", ())]
        if not names or not all(sensor for sensor, _, _ in names):
            return alone
        columns = pd.Series(range(len(names)), pd.MultiIndex.from_tuples([n[::2] for n in names]))
        grid = columns.unstack()
        return alone if grid.isna().any(axis=None) else grid.to_numpy()

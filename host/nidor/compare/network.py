"""The windows paper's network: one hidden layer of tanh units, with Bayesian regularisation.

Levenberg-Marquardt steps lower the squared errors plus a decay times the squared weights. After
each, MacKay's evidence rule sets the decay from how many weights the data determines.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from nidor.core.arrays import Floats

MAX_EPOCHS = 100  # The paper's networks were at their best after 26 to 83.
_FIRST_DECAY = 0.01
_LEAST_DECAY = 1e-6  # Keeps the curvature invertible when the errors vanish.
_MOST_DAMPING = 1e10
_SETTLED = 1e-4  # A step that lowers the cost by a smaller share is the last.


@dataclass(frozen=True)
class Network:
    """Samples are columns, so that NumPy's loops are long. A unit's last weight is its bias."""

    first: Floats  # Hidden units x inputs + 1.
    second: Floats  # Outputs x hidden units + 1.

    @property
    def weights(self) -> Floats:
        return np.concatenate([self.first.ravel(), self.second.ravel()])

    def with_weights(self, weights: Floats) -> "Network":
        first, second = weights[: self.first.size], weights[self.first.size :]
        return Network(first.reshape(self.first.shape), second.reshape(self.second.shape))

    def hidden(self, inputs: Floats) -> Floats:
        return np.tanh(self.first[:, :-1] @ inputs + self.first[:, -1:])

    def outputs(self, inputs: Floats) -> Floats:
        return self.second[:, :-1] @ self.hidden(inputs) + self.second[:, -1:]

    def squared_errors(self, inputs: Floats, targets: Floats) -> float:
        return float(((self.outputs(inputs) - targets) ** 2).sum())

    def normal_equations(self, inputs: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """J'J and J'e, for the Jacobian J of the outputs by `weights` and the errors e.

        The outputs are linear and share the hidden layer, so J'J factors into one product over
        the samples, whatever the number of outputs, and J is never formed.
        """
        hidden, first = _with_ones(self.hidden(inputs)), self.first.size
        errors = self.second @ hidden - targets
        slopes = ((1 - hidden[:-1, None] ** 2) * _with_ones(inputs)).reshape(first, -1)
        # From each weight of the first layer to each output.
        reach = np.repeat(self.second[:, :-1].T, self.first.shape[1], axis=0)
        curvature = np.zeros((first + self.second.size,) * 2)
        np.multiply(slopes @ slopes.T, reach @ reach.T, out=curvature[:first, :first])
        cross = (reach[:, :, None] * (slopes @ hidden.T)[:, None]).reshape(first, -1)
        curvature[:first, first:], curvature[first:, :first] = cross, cross.T
        of_output = hidden @ hidden.T
        for start in range(first, len(curvature), len(hidden)):
            curvature[start : start + len(hidden), start : start + len(hidden)] = of_output
        by_first = ((slopes @ errors.T) * reach).sum(axis=1)
        return curvature, np.concatenate([by_first, (errors @ hidden.T).ravel()])


def _with_ones(rows: Floats) -> Floats:
    return np.concatenate([rows, np.ones((1, rows.shape[1]))])


def _root(curvature: Floats, added: float) -> Floats:
    """Cholesky's lower factor of the curvature with more on its diagonal."""
    raised = curvature.copy()
    raised.ravel()[:: len(raised) + 1] += added
    root, failed = lapack.dpotrf(raised.T, lower=True, overwrite_a=True)
    # Rounding can leave a flat direction a little below zero.
    return _root(curvature, 10 * added) if failed else root


def fit_network(inputs: Floats, targets: Floats, hidden: int, rng: np.random.Generator) -> Network:
    """Samples are columns, and `inputs` should be scaled to about -1 to 1."""
    inputs, targets = np.ascontiguousarray(inputs), np.ascontiguousarray(targets)
    shapes = ((hidden, len(inputs) + 1), (len(targets), hidden + 1))
    network = Network(*(rng.normal(0, shape[1] ** -0.5, shape) for shape in shapes))
    errors, decay, damping = network.squared_errors(inputs, targets), _FIRST_DECAY, 1.0
    for _ in range(MAX_EPOCHS):
        weights = network.weights
        cost = errors + decay * weights @ weights
        curvature, gradient = network.normal_equations(inputs, targets)
        while True:
            root = _root(curvature, decay + damping)
            stepped = weights - lapack.dpotrs(root, gradient + decay * weights, lower=True)[0]
            errors = network.with_weights(stepped).squared_errors(inputs, targets)
            if (gain := cost - errors - decay * stepped @ stepped) > 0:
                break
            if (damping := damping * 10) > _MOST_DAMPING:
                return network
        network, damping = network.with_weights(stepped), damping / 10
        if gain < _SETTLED * cost:
            break
        decay = _evident_decay(curvature, decay, errors, float(stepped @ stepped), targets.size)
    return network


def _evident_decay(
    curvature: Floats, decay: float, squared_errors: float, squared_weights: float, n_errors: int
) -> float:
    # Each eigenvalue e counts e / (e + decay). The trace of an inverse gives their sum sooner.
    inverse = lapack.dtrtri(_root(curvature, decay), lower=True, overwrite_c=True)[0].ravel("K")
    determined = len(curvature) - decay * float(inverse @ inverse)
    noise = squared_errors / max(n_errors - determined, 1)
    return max(noise * determined / max(squared_weights, 1e-12), _LEAST_DECAY)

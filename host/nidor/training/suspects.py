"""Labels that look wrong."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from nidor.core.arrays import Flags, Floats
from nidor.field.labelling.likeness import patterns_of
from nidor.signal.responses import responses_of
from nidor.signal.traces import Traces
from nidor.training.design import Design
from nidor.training.folds import group_indices, shuffled_folds
from nidor.training.inputs import Examples, Inputs
from nidor_codegen.model import Model
from nidor_fw.responses import ZERO

# Of log likelihood. It is so large because real errors have far longer tails than normal ones.
# benchmarks/labels.py measures what it finds, and what it accuses falsely.
LEAST_EVIDENCE = 40
_TIMES_NEARER = 3
_FOLDS = 10
_FEWEST_WITNESSES = 2  # Other recordings of its class, without which a class has no scatter.


@dataclass(frozen=True)
class Suspect:
    recording: str  # Or a field record.
    label: str
    looks_like: str
    evidence: float  # How much better `looks_like` fits than `label`, in log likelihood.
    group: str
    row: int  # In the traces that were trained on.
    source: str | None = None  # The folder or table that holds it, if known.


def find_suspects(traces: Traces, model: Model, misnamed: Flags) -> tuple[Suspect, ...]:
    """Recordings that fit another class far better than their own, the worst first.

    The fit is a discriminant's that has seen the rest of the group, so an odd day accuses nobody.
    It needs a second opinion: the recording was `misnamed` when held out, or its pattern is astray.
    """
    y = np.searchsorted(model.classes, traces.labels)
    responses = responses_of(traces.read_by(model), model.compensation)
    examples = Examples(responses, y, group_indices(y, traces.groups))
    inputs = Inputs(examples, model.trace.bins, Design())
    astray = _astray(examples)
    # Wrong labels blur the classes and so hide each other. The second fit goes without them.
    fitting = _held_out_scores(inputs, ~astray).argmax(axis=1) == y
    scores = _held_out_scores(inputs, fitting & ~astray)
    own = scores[np.arange(len(y)), y]
    evidence = scores.max(axis=1) - own
    accused = (misnamed | astray) & (np.bincount(y)[y] > _FEWEST_WITNESSES) & np.isfinite(own)
    rows = np.flatnonzero(accused & (evidence > LEAST_EVIDENCE))
    return tuple(
        Suspect(
            recording=str(traces.names[row]),
            label=str(traces.labels[row]),
            looks_like=model.classes[scores[row].argmax()],
            evidence=round(float(evidence[row]), 1),
            group=str(traces.groups[row]),
            row=int(row),
        )
        for row in rows[np.argsort(-evidence[rows], kind="stable")]
    )


def _astray(examples: Examples) -> Flags:
    """Whose sensors respond in the proportions of another class, and not in those of their own.

    A run of wrong labels teaches any classifier to agree with it, but cannot move a median.
    """
    y, patterns = examples.y, patterns_of((examples.responses[:, :, 1:] - ZERO).mean(axis=2))
    gaps = cdist(patterns, [np.median(patterns[y == label], axis=0) for label in np.unique(y)])
    return gaps[np.arange(len(y)), y] > _TIMES_NEARER * gaps.min(axis=1)


def _held_out_scores(inputs: Inputs, witnesses: Flags) -> Floats:
    """Recordings x classes: log likelihoods, from the `witnesses` in the other folds."""
    examples = inputs.examples
    scarce = np.bincount(examples.y, witnesses) <= _FEWEST_WITNESSES
    witnesses = witnesses | scarce[examples.y]
    scores = np.full((len(examples.y), examples.n_classes), -np.inf)
    for train, test in shuffled_folds(examples.y, _FOLDS, seed=0):
        fitted = inputs.discriminant(train[witnesses[train]])
        scores[np.ix_(test, fitted.labels)] = fitted.scores(inputs.values[test].astype(float))
    return scores

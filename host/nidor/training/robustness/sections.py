"""Giving a trained classifier the other sections of a model."""

from collections.abc import Sequence

import numpy as np

from nidor import progress
from nidor.core.arrays import Integers
from nidor.signal.compression import compressed
from nidor.signal.projection import project
from nidor.signal.responses import Responses
from nidor.signal.traces import Traces
from nidor.som.estimator import SOM
from nidor.training.dilution import lacking_reach
from nidor.training.robustness.amounts import fit_targets
from nidor.training.robustness.cycles import Cycles, WithCopies
from nidor.training.robustness.health import fit_health
from nidor.training.robustness.mixtures import fit_mixtures
from nidor.training.robustness.novelty import fit_novelty
from nidor.training.robustness.onset import fit_onset, partly_as_found
from nidor.training.robustness.regions import Design
from nidor.training.robustness.sensitivity import sensitivity_spans
from nidor_codegen.model import Model
from nidor_codegen.model.sections import Map, Novelty
from nidor_fw.som import INPUT_TOP

# Small, because the search is a dear step of a verdict.
MAP_SHAPE = (8, 6)
MAP_WIDTH = 8


def _fit_map(cycles: Cycles, novelty: Novelty) -> Map:
    inputs = compressed(cycles.responses, novelty.curve, cycles.traces.spec.bins)
    points = project(novelty.gates[-1].axes[:MAP_WIDTH], inputs, INPUT_TOP)
    som = SOM(MAP_SHAPE, 20, neighbourhood="gaussian", final_radius=0.6, standardize=False)
    som.fit(points)
    codebook = np.rint(som.codebook_).clip(0, INPUT_TOP).astype(int).tolist()
    return Map(source="axes", shape=MAP_SHAPE, codebook=codebook)


def add_sections(
    model: Model,
    traces: Traces,
    held_out_votes: Integers | None,
    diluted: Sequence[Responses] = (),
    least_votes: int = 0,
) -> Model:
    """Add the map, novelty, health, amounts and mixtures, each tuned on held-out groups.

    Novelty also knows the `diluted` copies of the responses.
    """
    cycles = Cycles.of(model, traces)
    with progress.task("Fitting the map, novelty and health"), progress.shown_by(None):
        onset, jitter_s = (None, 0.0) if model.trace.steady else fit_onset(cycles)
        seen = Cycles.of(model, partly_as_found(cycles, onset)) if onset else cycles
        if diluted:
            seen = WithCopies.of_cycles(seen, diluted)
        elif onset and lacking_reach(cycles.responses, cycles.classes)[~cycles.is_air].min() > 0:
            onset = onset.model_copy(update={"one_strength": True})
        novelty, leeway_pct = fit_novelty(model, seen, held_out_votes, Design(), jitter_s)
        return model.replace(
            onset=onset,
            map=_fit_map(cycles, novelty),
            health=fit_health(cycles, leeway_pct),
            novelty=novelty.model_copy(update={"least_votes": least_votes or None}),
            targets=fit_targets(cycles, novelty.curve),
            mixtures=fit_mixtures(cycles),
            signatures=cycles.signatures.reshape(len(model.classes), -1).tolist(),
            sensitivities=sensitivity_spans(cycles),
        )

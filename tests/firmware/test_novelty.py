from array import array

import numpy as np

from nidor_fw.novelty import MOST_PCT, RIVALLED, SLOPE_BITS, WEIGHT_BITS
from nidor_fw.projection import SIGN_OFFSET
from tests.support.int31 import checked_module


def test_the_search_that_stops_early_agrees_with_whole_sums():
    random, strangeness = np.random.default_rng(0), checked_module("nidor_fw.novelty").strangeness
    outcomes = set()
    for _ in range(400):
        classes, axes = random.integers(1, 6, 2).tolist()
        # Each class's first three words, and then three for each axis.
        lines = random.integers(0, 4096, (classes, 1 + axes, 3))
        lines[:, 1:, 1] = SIGN_OFFSET + random.integers(-999, 999, (classes, axes))
        lines[:, 1:, 2] *= random.choice([1, 16])
        point, strength = random.integers(0, 4096, axes), int(random.integers(4096))
        (usual, weight, weakest), (centres, slopes, weights) = lines[:, 0].T, lines[:, 1:].T
        expected = centres + ((slopes - SIGN_OFFSET) * (strength - usual) >> SLOPE_BITS)
        patterns = (np.abs(point[:, None] - expected).clip(0, 4095) * weights).sum(axis=0)
        whole = np.minimum(patterns + np.abs(strength - usual) * weight >> WEIGHT_BITS, MOST_PCT)
        table, point = array("H", lines.ravel().tolist()), array("H", point.tolist())

        assert strangeness(table, point, classes, classes, axes, strength) == whole.min()
        for named, own in enumerate(patterns):
            rivals = (strength < weakest) & (patterns < own + own // 4)
            rivalled = np.delete(rivals, named).any() and whole[named] < MOST_PCT
            found = strangeness(table, point, named, classes, axes, strength)
            assert found == whole[named] + RIVALLED * rivalled
            outcomes.add(rivalled)
    assert outcomes == {False, True}

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import ExtraTreeClassifier

from nidor.signal.forest import FlatForest
from nidor.training.extra_trees import tree_grower
from nidor.training.forest import grow_forest


@given(st.integers(0, 2**31))
def test_exported_trees_vote_as_the_grown_ones_do(seed):
    rng = np.random.default_rng(seed)
    features, read = rng.integers(12, size=(80, 5)), np.array([4, 0, 2])
    forest = grow_forest(features[:40, read], rng.integers(3, size=40), 3, seed, n_trees=5)
    exported = FlatForest.of(forest.stored(read), 3)
    assert (exported.votes(features) == forest.votes(features[:, read])).all()


@pytest.mark.parametrize(("rows", "columns", "classes"), [(30, 200, 5), (400, 4, 2), (25, 9, 20)])
def test_the_private_builder_grows_the_estimators_trees(rows, columns, classes):
    rng = np.random.default_rng(0)
    y = np.r_[:classes, rng.integers(classes, size=rows - classes)]
    seen = np.tile(np.arange(rows), 2 if rows < 2 * classes else 1)
    grow = tree_grower(y, columns, 0.2, 24, np.random.RandomState(1))
    estimator = ExtraTreeClassifier(
        max_features=0.2, max_leaf_nodes=24, random_state=np.random.RandomState(1)
    )
    for table in rng.integers(50, size=(3, rows, columns)).astype(np.float32):
        ours = grow(table)
        theirs = estimator.fit(table[seen], y[seen], 1 / np.bincount(y)[y[seen]]).tree_
        assert ours.node_count > 1
        for name in ("children_left", "children_right", "feature", "threshold", "value"):
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))

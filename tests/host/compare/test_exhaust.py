import numpy as np

from nidor.compare import exhaust, selection
from nidor.compare.exhaust import exhaust_study
from nidor.compare.samples import Samples
from nidor.compare.selection import Choice, choose, ranked_by_loadings
from nidor.training.folds import group_folds


def study_of(X, y, groups):
    features = np.stack([X, X, 90 * X, X], axis=1)
    sensors = tuple(f"S{sensor}" for sensor in range(X.shape[1]))
    samples = Samples(sensors, ("a", "b"), y, groups, group_folds(y, groups, 3, 0), features, None)
    return samples, exhaust_study(samples, sizes=[2], repeats=2, seed=0)


def test_the_forests_find_the_two_sensors_that_matter():
    y = np.arange(60) % 4
    X = np.random.default_rng(0).normal(size=(60, 5))
    X[:, 1] += 9 * (y % 2)
    X[:, 4] += 9 * (y // 2)
    chosen = choose(X, y, None, [2], seed=0)
    for choice in (Choice("RFECV", None), Choice("RFECV", 2), Choice("RFFS", 2)):
        assert chosen[choice] == (1, 4)


def test_pca_ranks_a_constant_sensor_last():
    X = np.random.default_rng(0).normal(size=(30, 4))
    X[:, 0] = 7
    assert ranked_by_loadings(X)[-1] == 0


def test_classes_that_differ_only_by_day_pass_the_papers_protocol_and_fail_ours():
    rng, groups = np.random.default_rng(1), np.arange(120) // 5
    X = rng.normal(size=(24, 3))[groups] + rng.normal(0, 0.01, (120, 3))
    trials = study_of(X, groups % 2, groups)[1]
    assert np.mean([trial.paper_accuracy for trial in trials]) > 0.9
    assert np.mean([trial.held_out.value for trial in trials]) < 0.7


def test_held_out_rows_have_no_part_in_the_choice(monkeypatch):
    seen = []

    def spying(X, *others):
        seen.append(X[:, 0].astype(int).tolist())
        return choose(X, *others)

    for module in (exhaust, selection):
        monkeypatch.setattr(module, "choose", spying)
    rows = np.arange(18)
    samples, _ = study_of(np.column_stack([rows, rows % 2, rows % 5]), rows % 2, rows // 6)
    assert len(seen[0]) == 12
    assert seen[1:] == [train.tolist() for train, _ in samples.folds]


def test_only_a_multiple_of_a_table_shares_its_forests():
    table = np.array([[1.0, 2.0], [3.0, 5.0]])
    assert exhaust.first_multiples([table, table * [1, 2], table * 90, table * 0]) == [0, 1, 0, 3]

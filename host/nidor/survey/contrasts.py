"""Whether air types differ: Kruskal-Wallis tests, then pairwise Wilcoxon rank-sum tests."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

BOX_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def box_statistics(groups: Sequence[np.ndarray]) -> np.ndarray:
    """Groups x BOX_QUANTILES, with NaN for a group that has no values."""
    known = [group[~np.isnan(group)] for group in groups]
    return np.array([np.quantile(k, BOX_QUANTILES) if len(k) else [np.nan] * 5 for k in known])


def contrast_tests(
    columns: Mapping[str, np.ndarray], types: np.ndarray, names: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each variable, and a row for each variable and pair of types.

    Pairwise p-values carry Bonferroni's correction for the number of pairs.
    """
    overall, pairwise = [], []
    for variable, column in columns.items():
        known = np.isfinite(column)
        groups = {name: column[known & (types == index)] for index, name in enumerate(names)}
        groups = {name: group for name, group in groups.items() if len(group)}
        if len(groups) < 2 or np.ptp(column[known]) == 0:
            continue
        statistic, p = stats.kruskal(*groups.values())
        pairs = list(combinations(groups, 2))
        tests = [stats.mannwhitneyu(groups[first], groups[second]) for first, second in pairs]
        us, ps = np.array(tests, float).T
        corrected = np.fmin(1, len(pairs) * ps)  # Where every value ties, p is NaN.
        pairwise += [
            (variable, *pair, u, q) for pair, u, q in zip(pairs, us, corrected, strict=True)
        ]
        effect = statistic / (known.sum() - 1)
        overall.append((variable, statistic, p, effect, int((corrected < 0.05).sum()), len(pairs)))
    return (
        pd.DataFrame(
            overall, columns=["variable", "H", "p", "epsilon_squared", "differing", "pairs"]
        ),
        pd.DataFrame(pairwise, columns=["variable", "first", "second", "U", "p_bonferroni"]),
    )

"""The linear tests and the whole of ICP, straight from their definitions on the rows, to test against."""

from itertools import combinations

import numpy as np
from scipy import stats


def _fit(design, y):
    coef, _, rank, _ = np.linalg.lstsq(design, y, rcond=1e-7)
    residuals = y - design @ coef
    return residuals, residuals @ residuals, rank


def classic(X, y, e):
    r = _fit(np.column_stack([np.ones(len(y)), X]), y)[0]
    smallest = 1
    for label in np.unique(e):
        a, b = r[e == label], r[e != label]
        ratio = stats.f(len(a) - 1, len(b) - 1).cdf(a.var(ddof=1) / b.var(ddof=1))
        smallest = min(smallest, stats.ttest_ind(a, b, equal_var=False).pvalue, 2 * ratio, 2 * (1 - ratio))
    return min(1, 2 * smallest * (len(np.unique(e)) - 1))


def robust(X, y, e):
    groups = e[:, None] == np.unique(e)
    (N, K), n = groups.shape, groups.sum(axis=0)
    r, rss0, k0 = _fit(np.column_stack([np.ones(N), X]), y)
    _, rss1, k1 = _fit(np.column_stack([groups, X]), y)
    _, rss2, k2 = _fit(np.column_stack([groups, *(X * g[:, None] for g in groups.T)]), y)
    gamma = max(N * (r**4).sum() / rss0**2 - 3, 0) / 2
    intercept_c = 1 + gamma * ((1 / n).sum() - K**2 / N) / (K - 1)
    parts = [
        stats.f.sf(1 + (gain / df1 / (rss / df2) - 1) / np.sqrt(c), df1, df2)
        for gain, rss, df1, df2, c in [
            (rss0 - rss1, rss1, k1 - k0, N - k1, intercept_c),
            (rss1 - rss2, rss2, k2 - k1, N - k2, 1 + gamma),
        ]
        if df1 > 0 and df2 > 0
    ]
    inverse = np.linalg.pinv(X - X.mean(axis=0), rcond=1e-7)
    nu = np.array([g.sum() - 1 - np.sum(((X[g] - X[g].mean(axis=0)) @ inverse) ** 2) for g in groups.T])
    W = np.array([g.sum() * r[g].var() for g in groups.T])
    t = np.maximum(W / nu / (W.sum() / nu.sum()), 0.25)
    B = nu @ (t - 1 - np.log(t)) / (1 + ((1 / nu).sum() - 1 / nu.sum()) / (3 * (K - 1)))
    parts.append(stats.chi2.sf(B / (1 + gamma), K - 1))
    return min(1, len(parts) * min(parts))


def all_subsets(count):
    return [list(s) for size in range(count + 1) for s in combinations(range(count), size)]

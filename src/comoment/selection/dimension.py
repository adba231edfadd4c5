"""Rules for how many components to keep, from their variances in descending order."""

import math

import numpy as np

from comoment.runtime.threads import map_threads
from comoment.shapes import EPSILON, Vector

RULES = ("mle", "kaiser", "elbow", "parallel")
# Sums and ties are compared with this slack, so that rounding never decides.
_SLACK = 1e-12
_PARALLEL_QUANTILE = 0.95


def by_share(variances: Vector, total: float, share: float) -> int:
    """The fewest components that explain at least this share of the total."""
    return int(np.searchsorted(np.cumsum(variances), total * (share - _SLACK))) + 1


def kaiser(variances: Vector, column_variances: Vector) -> int:
    """Those above the average column's variance, which is 1 when columns are standardised."""
    average = column_variances[column_variances > 0].mean()
    return max(1, int((variances > average * (1 + _SLACK)).sum()))


def elbow(variances: Vector) -> int:
    """Those before the point of the scree plot that lies farthest below its chord."""
    chord = np.linspace(variances[0], variances[-1], len(variances))
    return max(1, int((chord - variances).argmax()))


def parallel(variances: Vector, column_variances: Vector, n_rows: int, seed: int = 0) -> int:
    """Horn's analysis: those ahead of the first that independent columns could have given."""
    beaten = variances <= chance_variances(column_variances, n_rows, seed)[: len(variances)]
    return max(1, int(beaten.argmax()) if beaten.any() else len(variances))


def chance_variances(column_variances: Vector, n_rows: int, seed: int = 0) -> Vector:
    """The 95th percentile of each eigenvalue, for independent Gaussian columns of this spread."""
    deviations = np.sqrt(np.sort(column_variances[column_variances > 0]))
    side = min(n_rows - 1, len(deviations))

    def draw(index: int) -> Vector:
        # Bartlett's triangle has the cross-products of n rows, at a cost that n does not enter.
        rng = np.random.default_rng([seed, index])
        triangle = np.triu(rng.standard_normal((side, len(deviations))))
        triangle[np.diag_indices(side)] = np.sqrt(rng.chisquare(n_rows - 1.0 - np.arange(side)))
        triangle *= deviations / np.linalg.norm(triangle, axis=0)
        return np.linalg.eigvalsh(triangle @ triangle.T)[::-1]

    # The larger the matrix, the less its eigenvalues vary between draws.
    n_draws = int(np.clip(2e9 / (side**2 * len(deviations)), 20, 200))
    chance = np.quantile(map_threads(draw, range(n_draws)), _PARALLEL_QUANTILE, axis=0)
    return np.pad(chance, (0, len(column_variances) - side), constant_values=np.inf)


def minka(variances: Vector, n_rows: int) -> int:
    """The count with the most evidence under probabilistic PCA, by Minka's (2000) approximation."""
    d, rank = len(variances), int(np.count_nonzero(variances))
    if rank < d or d == 1:
        return rank
    values = variances / variances[0]
    logs, evidence = np.log(values), []
    prior = curvature = 0.0
    for k in range(1, d):
        newest, noise = values[k - 1], values[k:].mean()
        prior += math.lgamma((d - k + 1) / 2) - (d - k + 1) / 2 * math.log(math.pi) - math.log(2)
        curvature += _log_gaps(newest, values[k:]) + _log_gaps(1 / newest, 1 / values[: k - 1])
        to_noise = (d - k) * _log_gaps(1 / noise, 1 / values[:k])
        parameters = d * k - k * (k + 1) / 2 + k
        misfit = n_rows * (logs[:k].sum() + (d - k) * math.log(noise))
        volume = curvature + to_noise + parameters * math.log(n_rows / (2 * math.pi))
        evidence.append(prior - (misfit + volume) / 2)
    return int(np.argmax(evidence)) + 1


def _log_gaps(larger: float, smaller: Vector) -> float:
    return float(np.log(np.maximum(larger - smaller, EPSILON * larger)).sum())

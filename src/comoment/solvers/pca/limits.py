"""Control limits: the values of T² and Q that a share α of in-control Gaussian rows exceed.

Rows that were fitted lie closer to the model than new rows do, so each kind has its own limits.
"""

import math
from typing import NamedTuple

import numpy as np

from comoment.errors import InputError
from comoment.solvers.pca.components import Components

# The limit of Q uses third moments, which exist only with this many rows beyond the components.
SPARE_ROWS = 8


class Limits(NamedTuple):
    t2: float
    q: float


def has_limits(components: Components) -> bool:
    return components.columns.n_samples >= int(np.count_nonzero(components.variances)) + SPARE_ROWS


def control_limits(components: Components, alpha: float, *, training: bool) -> Limits:
    from scipy.special import betainccinv

    n, k = components.columns.n_samples, int(np.count_nonzero(components.variances))
    if not has_limits(components):
        raise InputError(
            f"control limits for {k} component(s) need at least {k + SPARE_ROWS} rows, and the "
            f"fit had {n}. Keep fewer components."
        )
    share = float(betainccinv(k / 2, (n - k - training) / 2, alpha)) if k else 0.0
    t2 = (n - 1) ** 2 / n * share if training else (n * n - 1) / n * share / (1 - share)
    return Limits(t2, _q_limit(components, n, k, alpha, training))


def _q_limit(components: Components, n: int, k: int, alpha: float, training: bool) -> float:
    """Q is (1 ∓ leverage) Σ θⱼ χ²₁, as in a regression on the scores. Match three moments."""
    from scipy.special import gammainccinv, ndtri

    residual = components.residual_variance
    if residual == 0:
        # Rows in the span still miss it by the rounding of their numbers.
        columns, total = components.columns, components.total_variance
        mean = columns.mean if columns.scale is None else columns.mean / columns.scale
        return float(1e-14 * total + (total + mean @ mean) * (4 * columns.resolution) ** 2)
    free = n - 1 - k
    second, third = _population_powers(components, free)
    own = 1.0, 1 + 2 * second, 1 + 6 * second + 8 * third
    m1, m2, m3 = (
        moment * _leverage_moment(n, k, j, training) * _scale_moment(free / second, j, training)
        for j, moment in enumerate(own, start=1)
    )
    deviation = math.sqrt(max(m2 - m1**2, 1e-30))
    skew = (m3 - 3 * m1 * m2 + 2 * m1**3) / deviation**3
    if abs(skew) < 1e-3:
        distance = -ndtri(alpha)
    else:
        shape = 4 / skew**2
        distance = (gammainccinv(shape, alpha if skew > 0 else 1 - alpha) - shape) * skew / 2
    return float((m1 + distance * deviation) * residual * (n - 1) / free)


def _population_powers(components: Components, free: int) -> tuple[float, float]:
    """Σθ² and Σθ³ with Σθ = 1, without the spread that sampling adds to the eigenvalues."""
    residual = components.residual_variance
    shares, ratio = components.spectrum[components.k :] / residual, components.total_variance
    ratio /= residual
    p2, p3 = (np.sum(shares**j) + components.beyond[j - 1] * ratio**j for j in (2, 3))
    second = (p2 - 1 / free) * free**2 / ((free - 1) * (free + 2))
    third = (p3 - 3 * p2 / free + 2 / free**2) * free**4
    third /= (free - 1) * (free - 2) * (free + 2) * (free + 4)
    second = max(second, 1 / len(components.axes))
    return float(second), float(np.clip(third, second**2, second**1.5))


def _leverage_moment(n: int, k: int, power: int, training: bool) -> float:
    """E(1 − h)ᵖ for a fitted row, or E(1 + h)ᵖ for a new one. Both are moments of a beta law."""
    if training:
        return math.prod((1 - 1 / n) * (n - 1 - k + 2 * i) / (n - 1 + 2 * i) for i in range(power))
    return math.prod((1 + 1 / n) * (n - 2 * i) / (n - k - 2 * i) for i in range(1, power + 1))


def _scale_moment(freedom: float, power: int, training: bool) -> float:
    """The effect of dividing by an estimate of Σθ, a χ² that holds only fitted rows."""
    steps = range(power) if training else range(-power, 0)
    return math.prod(freedom / (freedom + 2 * step) for step in steps)

"""Seeded inputs, and the error measure that most races use."""

from typing import Any

import numpy as np

from comoment.shapes import Matrix, Vector


def regression(
    n_rows: int, n_columns: int, *, informative: int | None = None, seed: int = 0
) -> tuple[Matrix, Vector]:
    """Features of pairwise correlation 0.5 and mean 1, and a linear target with unit noise."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    X += rng.standard_normal((n_rows, 1))
    X *= 0.5**0.5
    X += 1.0
    slopes = rng.standard_normal(n_columns)
    slopes[n_columns if informative is None else informative :] = 0.0
    return X, X @ slopes + 3.0 + rng.standard_normal(n_rows)


def relative_error(answer: Any, exact: Any) -> float:
    return float(np.abs(np.asarray(answer) - exact).max() / np.abs(exact).max())

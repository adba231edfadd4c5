"""Jobs beside the planner's boundaries, on tables that suit scikit-learn's solvers.

Their goal is not to be slower, and they have no floor.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import comoment as cm
from benchmarks.problems import relative_error
from benchmarks.race import Race
from comoment.datasets import load_example

_DIGITS = 1e-6


def words(n_rows: int, n_columns: int) -> tuple[Any, Any]:
    """The tf-idf weights of 100 words a row, drawn by Zipf's law, and a noisy target."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    rng, shares = np.random.default_rng(0), 1 / np.arange(5, n_columns + 5)
    drawn = rng.choice(n_columns, 100 * n_rows, p=shares / shares.sum()).astype(np.int32)
    layout = np.ones(len(drawn)), drawn, np.arange(0, len(drawn) + 1, 100, dtype=np.int32)
    counts = sparse.csr_matrix(layout, shape=(n_rows, n_columns))
    counts.sum_duplicates()
    X = TfidfTransformer().fit_transform(counts)
    return X, X @ rng.standard_normal(n_columns) + rng.standard_normal(n_rows)


def one_hot(n_rows: int, n_levels: int, skewed: bool) -> tuple[Any, Any]:
    """Five factors as `OneHotEncoder` gives them, with levels drawn by Zipf's law or evenly."""
    from sklearn.preprocessing import OneHotEncoder

    rng, shape = np.random.default_rng(0), (n_rows, 5)
    drawn = rng.zipf(1.2, shape) if skewed else rng.integers(1, n_levels + 1, shape)
    X = OneHotEncoder().fit_transform(np.minimum(drawn, n_levels))
    return X, X @ rng.standard_normal(X.shape[1]) + rng.standard_normal(n_rows)


def scattered(n_rows: int, n_columns: int) -> tuple[Any, Any]:
    """About ten independent entries a row."""
    from scipy import sparse

    rng = np.random.default_rng(0)
    X = sparse.random(n_rows, n_columns, 10 / n_columns, "csr", None, rng, rng.standard_normal)
    return X, X @ rng.standard_normal(n_columns) + rng.standard_normal(n_rows)


def independent(n_rows: int, n_columns: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns))
    return X, X[:, :20].sum(axis=1) + rng.standard_normal(n_rows)


def raw(n_rows: int, n_columns: int) -> tuple[Any, Any]:
    """Skewed amounts in units from 1 to 10,000, and three one-hot factors with rare levels."""
    rng, quarter = np.random.default_rng(0), n_columns // 4
    amounts = rng.lognormal(size=(n_rows, quarter)) * 10 ** rng.uniform(0, 4, quarter)
    levels = np.minimum(rng.zipf(1.4, (3, n_rows)), quarter) - 1
    X = np.hstack([amounts, *np.eye(quarter)[levels]])
    return X, (X[:, :5] / X[:, :5].std(axis=0)).sum(axis=1) + rng.standard_normal(n_rows)


def expanded(degree: int | None, standardised: bool = False) -> tuple[Any, Any]:
    """The housing example with polynomial terms up to a degree, or with 22 splines a column."""
    from sklearn.preprocessing import PolynomialFeatures, SplineTransformer, scale

    data = load_example("housing")
    X = scale(data.X) if standardised else data.X
    return (PolynomialFeatures(degree) if degree else SplineTransformer(20)).fit_transform(
        X
    ), data.y


def dummies(n_rows: int, n_levels: int) -> tuple[Any, Any]:
    """The skewed one-hot table, as the frame of booleans that `get_dummies` gives."""
    import pandas as pd

    X, y = one_hot(n_rows, n_levels, skewed=True)
    return pd.DataFrame(X.toarray() > 0).add_prefix("x"), y


def _race(name: str, ours: Callable[[], Any], peer: Callable[[float], Any]) -> Race:
    """The peer runs at the loosest tolerance that agrees with us."""
    error = partial(relative_error, exact=ours())
    tol = next((tol for tol in 0.1 ** np.arange(4, 12) if error(peer(tol)) <= _DIGITS), 1e-12)
    return Race(name, ours, {f"sk, tol={tol:.0e}": partial(peer, tol)}, error, _DIGITS, 0, 1)


def _linear(name: str, kind: str, table: tuple[Any, Any], *alpha: float, **options: Any) -> Race:
    from sklearn import linear_model as sk

    return _race(
        f"{kind}, {table[0].shape[0]:,} × {table[0].shape[1]:,}, {name}",
        lambda: getattr(cm, kind)(*alpha).fit(*table).coef_,
        lambda tol: getattr(sk, kind)(*alpha, tol=tol, **options).fit(*table).coef_,
    )


def _direct(name: str, kind: str, table: tuple[Any, Any]) -> Race:
    """Against a peer with no tolerance to loosen. The columns' units differ, so fits compare."""
    from sklearn import linear_model as sk

    X, alphas = table[0], [[0.1, 1.0, 10.0]] if kind == "RidgeCV" else []
    ours, peer = (partial(getattr(library, kind)(*alphas).fit, *table) for library in (cm, sk))
    exact = ours().predict(X)
    return Race(
        f"{kind}, {X.shape[0]:,} × {X.shape[1]:,}, {name}",
        ours,
        {"sk": peer},
        lambda model: relative_error(model.predict(X), exact),
        _DIGITS,
        0,
        1,
    )


def _leading(n_rows: int, n_columns: int, k: int) -> Race:
    from sklearn.decomposition import PCA

    X = independent(n_rows, n_columns)[0] / np.arange(1, n_columns + 1) ** 0.5
    return _race(
        f"PCA, {n_rows:,} × {n_columns:,}, k = {k}, variances that fall as 1/i",
        lambda: np.abs(cm.PCA(k).fit(X).components_),
        lambda tol: np.abs(PCA(k, svd_solver="arpack", tol=tol).fit(X).components_),
    )


def edges() -> Iterator[Race]:
    for shape in (2000, 30_000), (5000, 50_000), (20_000, 1000):
        yield _linear("words", "Ridge", words(*shape), 1.0)
    yield _linear("words", "LinearRegression", words(2000, 30_000))
    for kind in "LinearRegression", "Ridge":
        for shape in (20_000, 200), (100_000, 1000):
            yield _linear("skewed one-hot", kind, one_hot(*shape, skewed=True))
        yield _linear("even one-hot", kind, one_hot(20_000, 200, skewed=False))
        for n_rows in 10_000, 40_000:
            yield _linear("scattered", kind, scattered(n_rows, 2000))
    yield _linear("independent", "Ridge", independent(8000, 2500), 1.0, solver="sparse_cg")
    for alpha in 0.3, 0.02:
        yield _linear(f"independent, α = {alpha}", "Lasso", independent(600, 500), alpha)
    for shape in (200, 250), (400, 500), (1500, 400):
        yield _leading(*shape, 1)
    for shape in (20_000, 280), (1500, 280), (200, 600):
        for kind in "LinearRegression", "Ridge", "RidgeCV":
            yield _direct("raw units and one-hot", kind, raw(*shape))
    for kind in "LinearRegression", "Ridge", "RidgeCV":
        yield _direct("get_dummies", kind, dummies(20_000, 200))
        yield _direct("splines", kind, expanded(None))
    yield _direct("quadratic terms", "Ridge", expanded(2))
    for kind in "Ridge", "RidgeCV":
        yield _direct("cubic terms of standardised columns", kind, expanded(3, standardised=True))


ROWS = {"edges": edges}

"""Redundant indicator columns get the shortest coefficients, on every route and in any storage."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import comoment
from comoment.errors import InputError, Notice
from comoment.plan import Plan
from comoment.solvers.lasso.path import Stopping
from comoment.solvers.linear import fit_linear
from comoment.solvers.problem import Settings, pose
from comoment.sources.arrays import as_rows

N = 3000
PLAIN = "null directions apart"


def indicators(*factors):
    return np.hstack([np.equal.outer(factor, np.unique(factor)) for factor in factors]) * 1.0


def design(kind, rng):
    """Whole numbers, so that each redundancy is exact."""
    skewed, amounts = np.minimum(rng.zipf(1.3, (3, N)), 60), rng.integers(0, 1000, (N, 2))
    if kind == "even":
        return indicators(*rng.integers(0, 50, (3, N)))
    if kind == "nested":
        town = np.minimum(rng.zipf(1.15, N), 150)
        return indicators(town, town % 23, skewed[0])
    beside = {
        "skewed": amounts[:, :0],
        "empty": np.zeros((N, 2)),
        "amounts": amounts * [2.0**-10, 16],
        "total": np.column_stack([amounts, amounts.sum(axis=1)]),
    }
    return np.hstack([indicators(*skewed), beside[kind]])


def by_svd(X, y, weights, centred=True, alpha=0.0):
    """The coefficients, the intercept and the rank."""
    x_mean, y_mean = (centred * np.average(one, axis=0, weights=weights) for one in (X, y))
    roots = np.sqrt(weights)
    left, values, right = np.linalg.svd((X - x_mean) * roots[:, None], full_matrices=False)
    real = values > 1e-6
    found = ((y - y_mean) * roots @ left * values)[real] / (values[real] ** 2 + alpha) @ right[real]
    return found, y_mean - x_mean @ found, int(real.sum())


KINDS = ["even", "skewed", "nested", "empty", "amounts", "total"]


@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", KINDS)
def test_the_summary_gives_the_shortest_fit(kind, store, centred, rng):
    X, y, weights = design(kind, rng), rng.standard_normal(N), rng.integers(1, 4, N) * 1.0
    model = comoment.LinearRegression(fit_intercept=centred).fit(store(X), y, weights)
    coefficients, intercept, rank = by_svd(X, y, weights, centred)
    assert model.diagnostics_.method.count(PLAIN) == (kind != "total")
    assert model.rank_ == rank == np.count_nonzero(model.singular_)
    assert_allclose(model.coef_, coefficients, atol=1e-9)
    assert_allclose(model.intercept_, intercept, atol=1e-9)


def test_only_the_redundant_columns_are_named_and_lack_standard_errors(rng):
    X, y = design("amounts", rng), rng.standard_normal(N)
    model = comoment.LinearRegression().fit(X, y)
    assert model.diagnostics_.redundant == tuple(f"x{j}" for j in range(X.shape[1] - 2))
    full = np.column_stack([np.ones(N), X])
    inverse = np.linalg.pinv(full, rtol=1e-11)
    noise = np.square(y - full @ (inverse @ y)).sum() / (N - 1 - model.rank_)
    errors = model.summary().columns["std_error"]
    assert np.isnan(errors[:-2]).all()
    assert_allclose(errors[-2:], np.linalg.norm(inverse[-2:], axis=1) * noise**0.5, rtol=1e-8)


@pytest.mark.parametrize("gap", [1e-4, 1e-8, 1e-11])
def test_a_column_that_nearly_repeats_is_not_taken_for_redundant(gap, rng):
    X, amount = design("skewed", rng), rng.standard_normal(N)
    rank = comoment.LinearRegression().fit(X, amount).rank_
    X = np.column_stack([X, amount, amount + gap * rng.standard_normal(N)])
    assert comoment.LinearRegression().fit(sparse.csr_array(X), amount).rank_ == rank + 2


@pytest.mark.parametrize("alpha", [0.0, 1e-7, 1e-4])
@pytest.mark.parametrize("kind", KINDS)
def test_iteration_gives_the_shortest_fit(kind, alpha, rng):
    X, y, weights = design(kind, rng), rng.standard_normal((N, 2)), rng.integers(1, 4, N) * 1.0
    problem = pose(as_rows(sparse.csr_array(X), y, weights), plan=Plan("operator", "asked for"))
    fit = fit_linear(problem, alpha, Stopping(most_iterations=10_000))  # So that it never factors.
    assert fit.shortfall is None
    for found, target in zip(fit.coefficients, y.T, strict=True):
        exact = by_svd(X, target, weights, alpha=alpha)[0]
        assert np.linalg.norm(found - exact) < 1e-6 * np.linalg.norm(exact)


@pytest.mark.parametrize("flaw", ["weak", "float32 total", "unpenalised", "units"])
def test_what_iteration_cannot_settle_has_the_answer_of_the_summary(flaw, rng):
    X, amounts, y = design("skewed", rng), rng.standard_normal((N, 2)), rng.standard_normal(N)
    settings, alpha = Settings(), 0.0
    if flaw == "weak":
        X = np.column_stack([X, amounts @ [[1, 1], [0, 3e-8]]])
    elif flaw == "float32 total":
        X = np.column_stack([X, amounts, amounts.sum(axis=1)]).astype(np.float32)
    elif flaw == "unpenalised":
        settings, alpha = Settings(factors=1.0 * (np.arange(X.shape[1]) >= 60)), 1.0
    else:
        X = X * 2.0 ** rng.integers(-8, 8, X.shape[1])
    plan = Plan("operator", "asked for")
    fit = fit_linear(pose(as_rows(sparse.csr_array(X), y), settings, plan=plan), alpha)
    exact = fit_linear(pose(as_rows(X, y), settings), alpha).coefficients
    assert fit.shortfall is None
    assert np.linalg.norm(fit.coefficients - exact) < 1e-6 * np.linalg.norm(exact)


def test_each_factor_of_a_large_sparse_table_has_effects_that_sum_to_zero(rng):
    codes = np.minimum(rng.zipf(1.1, (20_000, 3)), 900) - 1 + [0, 900, 1800]
    X = sparse.csr_array((np.ones(codes.size), codes.ravel(), np.arange(0, codes.size + 1, 3)))
    y = X @ rng.standard_normal(2700)
    model = comoment.LinearRegression().fit(X, y)
    assert model.diagnostics_.route == "operator"
    assert_allclose(model.predict(X), y, atol=1e-6)
    assert_allclose(model.coef_.reshape(3, 900).sum(axis=1), 0, atol=1e-6)
    with pytest.warns(Notice, match="did not settle"):
        assert_allclose(comoment.Ridge(0, max_iter=80).fit(X, y).predict(X), y, atol=1e-6)


def test_leave_one_out_on_sparse_rows_matches_the_hat_matrix(rng):
    X = indicators(*np.minimum(rng.zipf(1.2, (2, N)), 400))
    X[:, 0] = 1e9 + rng.integers(0, 9, N)
    y, weights, alphas = rng.standard_normal(N), rng.integers(1, 4, N) * 1.0, [1e-4, 1.0]
    model = comoment.RidgeCV(alphas, store_cv_results=True).fit(sparse.csr_array(X), y, weights)
    X[:, 0] -= 1e9
    A, b = np.column_stack([np.ones(N), X]) * weights[:, None] ** 0.5, y * weights**0.5
    for alpha, found in zip(alphas, model.cv_results_.T, strict=True):
        Q = np.linalg.qr(np.vstack([A, alpha**0.5 * np.eye(A.shape[1])[1:]])).Q[:N]
        left_out = (b - Q @ (Q.T @ b)) / (1 - np.vecdot(Q, Q))
        assert_allclose(np.sqrt(found), np.abs(left_out), atol=1e-7)


@pytest.mark.parametrize("n", [40, 400])
def test_a_frame_of_dummies_and_nullable_numbers_is_read_as_its_values(n, rng):
    frame = pd.get_dummies(pd.Series(rng.choice(list("abc"), n)))
    frame["count"], frame["size"] = pd.array(np.arange(n), "Int64"), rng.random(n)
    values = np.array(frame.to_numpy().tolist(), dtype=float)
    assert_allclose(comoment.Covariance().fit(frame).covariance_, np.cov(values.T))
    with pytest.raises(InputError, match=r"Complex.*'size'"):
        comoment.Covariance().fit(frame.astype({"size": complex}))
    frame.loc[7, "count"] = pd.NA
    with pytest.raises(InputError, match="column 'count', row 7"):
        comoment.Covariance().fit(frame)

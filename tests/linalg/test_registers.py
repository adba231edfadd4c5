"""The loops written on vector registers, at sizes that leave lanes and tiles part full."""

import os
import subprocess
import sys
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from comoment.kernels.bisection import largest_by_bisection
from comoment.kernels.columns import column_totals
from comoment.kernels.products import products_of_rows, turned_products
from comoment.kernels.residuals import residual_products
from comoment.linalg.sparse import sparse_times

STORAGE = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "float32 slice": lambda X: np.repeat(X.astype(np.float32), 2, axis=1)[:, ::2],
}
exactly = np.vectorize(Fraction, otypes=[object])


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize(("n", "d", "n_targets"), [(3, 2, 1), (139, 9, 3), (256, 2, 9)])
@pytest.mark.parametrize("weighted", [False, True])
def test_residual_products_have_thirty_digits(n, d, n_targets, weighted, storage, rng):
    X = STORAGE[storage](rng.standard_normal((n, d)))
    y, weights = rng.standard_normal((n, n_targets)), rng.random(n * weighted)
    high = rng.standard_normal((d + n_targets + 1, n_targets))
    low = 1e-17 * rng.standard_normal(high.shape)
    *found, rss = residual_products(X, y, weights, high, low)
    columns = exactly(np.column_stack([X, y, np.ones(n)]))
    residuals = columns @ (exactly(high) + exactly(low))
    scaled = residuals * (exactly(weights)[:, None] if weighted else 1)
    products = columns.T @ scaled
    errors = exactly(found[0]) + exactly(found[1]) - products
    assert np.abs(errors).max() <= 1e-30 * np.abs(products).max()
    assert_array_equal(found[0], products.astype(float))
    assert_allclose(rss, (residuals * scaled).sum(axis=0).astype(float), rtol=1e-14)


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize(("d", "k"), [(2, 1), (3, 4), (7, 5), (12, 9), (30, 26)])
def test_turned_products_of_whole_numbers_are_exact(d, k, storage, rng):
    X, y, roots, origin, turn = (
        rng.integers(1, 9, shape).astype(float)
        for shape in [(301, d), (301, 1), 301, d + 1, (d + 2, k)]
    )
    columns = np.column_stack([np.hstack([X, y]) - origin, np.ones(301)]) * roots[:, None]
    turned = columns @ turn
    found = turned_products(STORAGE[storage](X), y, roots, origin, turn)
    assert_array_equal(found, turned.T @ np.hstack([columns, turned]))
    wide = (X.T - y.T) * roots
    found = products_of_rows(STORAGE[storage](X.T), y[:, 0], roots, turn[:d])
    assert_array_equal(found, turn[:d].T @ wide @ wide.T @ turn[:d])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", [(3, 131), (4, 131), (8, 129), (203, 3), (16_411, 133)])
def test_column_totals_of_whole_numbers_are_exact(shape, weighted, order, rng):
    X, origin = rng.integers(-99, 99, shape).astype(float), np.arange(float(shape[1]))
    weights = rng.integers(1, 5 if weighted else 2, len(X)).astype(float)
    expected = weights @ (X - origin), weights @ (X - origin) ** 2, X.min(axis=0), X.max(axis=0)
    found = column_totals(np.asarray(X, order=order), weights if weighted else weights[:0], origin)
    assert_array_equal(found, expected)


BANDS = {
    "random": lambda rng: (rng.uniform(-1, 1, 37), rng.uniform(-1, 1, 36)),
    "pairs that nearly meet": lambda _: (np.abs(np.linspace(-1, 1, 37)), np.full(36, 1 / 18)),
    "graded": lambda _: (0.1 ** np.arange(37), 0.1 ** np.arange(1, 37)),
    "uncoupled, at the first guesses": lambda _: (np.repeat([0, 1, -1, 0.5], 9), np.zeros(35)),
    "widest": lambda _: (np.ones(37), np.ones(36)),
}


@pytest.mark.parametrize("name", BANDS)
def test_bisection_matches_mpmath(name, rng):
    diagonal, beside = BANDS[name](rng)
    with mpmath.workdps(30):
        matrix = mpmath.matrix(np.diag(diagonal) + np.diag(beside, 1) + np.diag(beside, -1))
        exact = sorted(map(float, mpmath.eigsy(matrix, eigvals_only=True)), reverse=True)
    for count in (1, len(exact)):
        found = largest_by_bisection(diagonal, beside, count)
        assert_allclose(found, exact[:count], rtol=0, atol=1e-15)
        assert (np.diff(found) <= 0).all()


@pytest.mark.parametrize("k", [2, 7, 8, 11, 64])
def test_sparse_rows_times_whole_numbers_are_exact(k, rng):
    X = rng.integers(1, 9, (30_011, 50)) * (rng.random((30_011, 50)) < 0.2) * 1.0
    X[::7] = X[-2:] = 0.0
    V, levels = rng.integers(-9, 9, (50, k)) * 1.0, np.arange(float(k))
    assert_array_equal(sparse_times(sparse.csr_array(X), V, levels), X @ V + levels)


def test_all_of_these_hold_on_a_processor_without_wide_registers():
    others = [sys.executable, "-m", "pytest", __file__, "-k", "not (wide_registers or slice)"]
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    done = subprocess.run(others, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout

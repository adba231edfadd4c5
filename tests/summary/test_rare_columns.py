"""A dense table of indicators or counts is summarised from its departures, to the same answer."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import comoment
from comoment.sources.arrays import as_rows
from comoment.summary import part
from comoment.summary.rare_columns import Rare, rare_columns
from comoment.summary.scan import scan

STORAGE = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "part of each row": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "float32": lambda X: np.asfortranarray(X, np.float32),
    "int64": lambda X: X.astype(np.int64),
    "uint8": lambda X: np.asfortranarray(X, np.uint8),
    "bool": lambda X: X > 0,
}


def table(rng, n, d):
    """Counts about 0 or 7, among columns that vary throughout, are empty or are constant."""
    X = rng.integers(1, 5, (n, d)) * (rng.random((n, d)) < 2 / d)
    X[:, 5::9] = 7 - X[:, 5::9]
    X[:, [0, 64, d - 2]] = rng.integers(0, 100, (n, 3))
    X[:, 3], X[:, 4] = 0, 9
    return X.astype(float), rng.integers(-20, 20, (n, 2)).astype(float)


def assert_summarises(summary, Z, weights):
    """Whole numbers this small multiply and add exactly."""
    n, sums, counted = weights.sum(), weights @ Z, Z[weights > 0]
    exact = (n * (Z.T * weights) @ Z - np.outer(sums, sums)) / n
    lengths = np.sqrt(exact.diagonal())
    assert (np.abs(summary.comoments - exact) <= 1e-13 * np.outer(lengths, lengths)).all()
    assert_allclose(summary.mean, sums / n, rtol=1e-14, atol=1e-14)
    assert_array_equal(summary.minimum, counted.min(axis=0))
    assert_array_equal(summary.maximum, counted.max(axis=0))


@pytest.mark.parametrize("shape", [(9001, 129), (601, 300), (9000, 448)])
@pytest.mark.parametrize("storage", STORAGE)
def test_every_storage_matches_exact_integers(storage, shape, rng):
    X, y = table(rng, *shape)
    X, n = STORAGE[storage](X), len(y)
    assert rare_columns(as_rows(X, y)) is not None
    for weights in None, rng.integers(1, 4, n), rng.integers(0, 3, n):
        found = scan(as_rows(X, y, weights))
        assert_summarises(found, np.hstack([X, y]), np.ones(n) if weights is None else weights)


def test_chosen_rows_and_no_target(rng):
    X, chosen = table(rng, 9000, 200)[0], rng.permutation(9000)[:7000]
    assert_summarises(scan(as_rows(X).take(chosen)), X[chosen], np.ones(7000))


@pytest.mark.parametrize("storage", ["rows", "columns"])
def test_a_misleading_sample_costs_no_digits(storage, rng, monkeypatch):
    X, y = table(rng, 700, 130)
    X[:, 10] = rng.integers(0, 3, 700)
    offsets = np.where(np.isin(np.arange(130), [4, 10]), 2.0**40, 0.0)
    monkeypatch.setattr(part, "rare_columns", lambda _: Rare(np.ones(130, bool), np.zeros(130)))
    found = part.summarize_part(as_rows(STORAGE[storage](X + offsets), y), True)
    assert_allclose(found.comoments, np.cov(np.hstack([X, y]).T) * 699, atol=1e-9, rtol=1e-13)
    assert_array_equal(found.minimum[:130], X.min(axis=0) + offsets)
    assert found.constant[4]


def test_a_step_that_is_added_many_times_does_not_drift():
    n, step = 400_000, 0.7
    X = np.zeros((n, 100), np.float64)
    X[::10, :2] = step
    assert rare_columns(as_rows(X)) is not None
    found = part.summarize_part(as_rows(X), True).comoments[:2, :2]
    assert_allclose(found, math.prod([n, 0.1, 0.9, step, step]), rtol=2e-14)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("storage", ["rows", "columns"])
@pytest.mark.parametrize("rows", [slice(4321, 4322), slice(None)])
def test_a_cell_that_is_no_number_is_named(rows, storage, bad, rng):
    X, y = table(rng, 5000, 150)
    X[rows, 149] = bad
    with pytest.raises(comoment.InputError, match=f"column 149, row {rows.start or 0:,}"):
        comoment.Ridge().fit(STORAGE[storage](X), y)


def test_ordinary_and_scattered_tables_multiply_every_cell(rng):
    X = rng.standard_normal((5000, 200))
    assert rare_columns(as_rows(X)) is None
    assert rare_columns(as_rows(X > 0.3)) is None
    assert rare_columns(as_rows(np.zeros((5000, 400))[:, ::2])) is None


def test_true_is_one_whatever_its_byte(rng):
    mask = (rng.random((5000, 256)) < 0.01).astype(np.uint8)
    assert_summarises(scan(as_rows((mask * 255).view(bool))), mask * 1.0, np.ones(5000))

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from comoment import InputError, gradient_descent


def literal(X, y, rate=0.01, n_steps=1000, tol=0):
    theta, losses = 0 * X[0], []
    for _ in range(n_steps):
        error = X @ theta - y
        losses.append(np.mean(error**2))
        gradient = 2 * X.T @ error / len(y)
        if gradient @ gradient < tol**2:
            break
        theta = theta - rate * gradient
    return theta.astype(float), np.array(losses, dtype=float)


def assert_same_run(ours, theirs, rtol=1e-10):
    np.testing.assert_allclose(ours[0], theirs[0], rtol=0, atol=rtol * np.abs(theirs[0]).max())
    # The literal loop's own residuals are rounded at the size of y.
    rounding = 1e-15 * np.sqrt(theirs[1][:1].sum())
    np.testing.assert_allclose(np.sqrt(ours[1]), np.sqrt(theirs[1]), rtol=rtol / 2, atol=rounding)


@given(
    st.sampled_from([(200, 3), (300, 60), (20, 90), (5, 1), (60, 300)]),
    st.sampled_from([0, 1, 2, 256, 700]),
    st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array]),
    st.sampled_from([0.001, 1.0]),
)
def test_any_shape_and_storage_matches_the_literal_loop(shape, n_steps, storage, noise):
    rng = np.random.default_rng(1)
    X = rng.normal(0.5, 1, shape)
    y = X @ rng.normal(size=shape[1]) + noise * rng.normal(size=shape[0])
    rate = 0.3 * len(X) / np.linalg.norm(X, 2) ** 2
    assert_same_run(gradient_descent(storage(X), y, rate, n_steps), literal(X, y, rate, n_steps))


def test_defaults_match_the_literal_loop_on_diabetes(data):
    table = np.loadtxt(data / "diabetes.tsv", skiprows=1)
    X, y = table[:, :-1], table[:, -1]
    X = np.column_stack([np.ones(len(X)), (X - X.mean(axis=0)) / X.std(axis=0)])
    assert_same_run(gradient_descent(X, y), literal(X, y))


@pytest.mark.parametrize("shape", [(30, 3), (3, 12)])
def test_losses_stay_accurate_near_a_perfect_fit(rng, shape):
    X = rng.normal(size=shape)
    y = X[:, :3] @ [1.0, -2.0, 3.0]
    with mpmath.workdps(50):
        precise = np.vectorize(mpmath.mpf)
        exact = literal(precise(X), precise(y), 0.1, 175)
    assert exact[1][-1] < 1e-20
    assert_same_run(gradient_descent(X, y, 0.1, 175), exact, rtol=1e-3)


@pytest.mark.parametrize("shape", [(100, 4), (10, 80)])
def test_tolerance_stops_where_the_literal_loop_does(rng, shape):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    ours = gradient_descent(X, y, tol=1e-3)
    assert len(ours[1]) < 1000
    assert_same_run(ours, literal(X, y, tol=1e-3))


def test_repeated_rows_that_disagree_stop_where_the_literal_loop_does(rng):
    X, y = np.tile(rng.normal(size=(4, 30)), (2, 1)), rng.normal(size=8)
    assert_same_run(gradient_descent(X, y, tol=1e-10), literal(X, y, tol=1e-10))


@pytest.mark.parametrize("shape", [(50, 2), (5, 8)])
def test_a_diverging_run_is_returned(rng, shape):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    assert_same_run(gradient_descent(X, y, 2.0, 100), literal(X, y, 2.0, 100))
    assert not np.isfinite(gradient_descent(X, y, 50.0)[1][-1])


@pytest.mark.parametrize("shape", [(100, 4), (10, 80)])
def test_a_gap_is_refused_with_its_place(rng, shape):
    X = rng.normal(size=shape)
    X[7, 2] = np.nan
    with pytest.raises(InputError, match="column 2, row 7"):
        gradient_descent(X, np.ones(len(X)))

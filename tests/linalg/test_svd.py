import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

from comoment.linalg.bases import orthonormalized
from comoment.linalg.svd import graded_svd, svd_from_products

LENGTHS = {
    "graded": np.geomspace(1, 1e-9, 26),
    "with a close pair": np.r_[np.geomspace(1, 1e-4, 25), 1e-4 * (1 - 1e-9)],
    "with a column of rounding": np.r_[np.geomspace(1, 1e-4, 25), 1e-16],
}


@pytest.mark.parametrize("name", LENGTHS)
@pytest.mark.parametrize("lean", [0, 1e-12, 1e-8, 5e-6, 1e-2])
def test_singular_values_of_nearly_orthogonal_columns_match_mpmath(name, lean, rng):
    lengths = LENGTHS[name]
    Z = (np.linalg.qr(rng.standard_normal((30, 26))).Q + lean * rng.random((30, 26))) * lengths
    singular, turn = svd_from_products(Z.T @ Z, np.linalg.norm(Z, axis=0))
    with mpmath.workdps(40):
        exact = sorted(map(float, mpmath.svd_r(mpmath.matrix(Z), compute_uv=False)), reverse=True)
    assert_allclose(singular, exact, rtol=1e-12)
    assert_allclose(turn.T @ turn, np.eye(26), atol=1e-14)
    turned = (Z @ turn / singular)[:, singular > 1e-10]
    assert_allclose(turned.T @ turned, np.eye(turned.shape[1]), atol=1e-11)


@pytest.mark.parametrize("shape", [(34, 27), (25, 30)])
@pytest.mark.parametrize("span", [1e9, 1e14])
def test_each_singular_pair_of_columns_in_mixed_units_matches_mpmath(shape, span, rng, monkeypatch):
    A = rng.standard_normal(shape) * rng.permutation(np.geomspace(1, span, shape[1]))
    A[:, 4], rank = 0.0, min(shape[0], shape[1] - 1)
    if span < 1e10:  # Jacobi's method takes four times as long.
        monkeypatch.delattr("scipy.linalg.lapack.dgejsv")
    singular, vectors = graded_svd(A)
    with mpmath.workdps(60):
        values, axes = mpmath.eigsy(mpmath.matrix(A).T * mpmath.matrix(A))
        exact = np.array([float(value) for value in values])[::-1][:rank] ** 0.5
    axes = np.array(axes.tolist(), float)[:, ::-1][:, :rank]
    assert_allclose(singular[:rank], exact, rtol=1e-12)
    assert_allclose(vectors.T @ vectors, np.eye(shape[1]), atol=1e-14)
    errors = vectors[:, :rank] - axes * np.sign(np.vecdot(axes.T, vectors.T[:rank]))
    assert_allclose(errors * np.linalg.norm(A, axis=0)[:, None] / exact, 0, atol=1e-9)


@pytest.mark.parametrize("lean", [1e-9, 1e-2, 1e3])
def test_orthonormal_columns_keep_each_leading_span(lean, rng):
    Q = np.linalg.qr(rng.standard_normal((200, 6))).Q
    found = orthonormalized(Q + Q[:, :1] * lean * np.arange(6))
    assert_allclose(np.abs(found.T @ Q), np.eye(6), atol=1e-15 * (4 + 10 * lean))

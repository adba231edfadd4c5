import numpy as np
import pytest
from scipy import sparse

from comoment.linalg.bases import completed, leading_signs
from comoment.linalg.krylov import Effort, top_eigenpairs
from comoment.linalg.normal import normal_product
from comoment.linalg.operators import Standardized
from comoment.linalg.tiles import TiledSymmetric

SIZE = 400
SPECTRA = {
    "decaying": 1 / np.arange(1, SIZE + 1),
    "flat": np.linspace(1, 0.9, SIZE),
    "repeated more often than the block is wide": np.r_[[3.0] * 11, np.linspace(2, 1, SIZE - 11)],
    "three distinct values": np.repeat([3.0, 2.0, 1.0], [10, 10, SIZE - 20]),
    "lower rank than asked for": np.r_[5.0, 4.0, np.zeros(SIZE - 2)],
    "larger negative values": np.linspace(1, -10, SIZE),
    "zero": np.zeros(SIZE),
}


@pytest.mark.parametrize("width", [2, 8])
@pytest.mark.parametrize("name", SPECTRA)
def test_leading_pairs_are_those_planted(rng, name, width):
    values, basis = SPECTRA[name], np.linalg.qr(rng.standard_normal((SIZE, SIZE))).Q
    matrix = (basis * values) @ basis.T
    found = top_eigenpairs(lambda block: block @ matrix, SIZE, 14, Effort(width))
    np.testing.assert_allclose(found.values, values[:14], atol=1e-12)
    np.testing.assert_allclose(found.vectors.T @ found.vectors, np.eye(14), atol=1e-12)
    np.testing.assert_allclose(matrix @ found.vectors, found.vectors * found.values, atol=1e-8)


def test_no_answer_is_given_before_convergence():
    values = SPECTRA["flat"]
    assert top_eigenpairs(lambda block: block * values, SIZE, 5, Effort(max_products=4)) is None


def test_residual_check_refuses_an_operator_that_is_not_symmetric(rng):
    matrix = np.diag(SPECTRA["decaying"]) + 1e-4 * rng.standard_normal((SIZE, SIZE))
    assert top_eigenpairs(lambda block: block @ matrix, SIZE, 3, Effort(max_products=200)) is None


@pytest.mark.parametrize("storage", ["rows", "columns", "few entries", "many entries"])
@pytest.mark.parametrize("width", [1, 2, 5, 8, 11])
def test_normal_product_equals_the_formed_matrix(rng, storage, width):
    X = rng.standard_normal((2003, 701)) * (rng.random((2003, 701)) < 0.4)
    X = X[:90] if storage == "few entries" else X
    centre, scale, roots = rng.random(701), 1 + rng.random(701), rng.random(len(X))
    stored = {"rows": X, "columns": np.asfortranarray(X)}.get(storage, sparse.csr_array(X))
    A, block = (X - centre) / scale * roots[:, None], rng.standard_normal((width, 701))
    product = normal_product(Standardized(stored, centre, scale, roots), block)
    np.testing.assert_allclose(product, block @ A.T @ A, atol=1e-8)


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_normal_product_of_short_uneven_rows_keeps_each_with_its_weight(rng, width, index):
    X = rng.standard_normal((40_000, 60)) * (rng.random((40_000, 60)) < rng.random((40_000, 1)) / 3)
    centre, scale, roots = rng.random(60), 1 + rng.random(60), rng.random(len(X))
    stored = sparse.csr_array(X)
    stored.indices, stored.indptr = stored.indices.astype(index), stored.indptr.astype(index)
    A, block = (X - centre) / scale * roots[:, None], rng.standard_normal((width, 60))
    product = normal_product(Standardized(stored, centre, scale, roots), block)
    np.testing.assert_allclose(product, block @ A.T @ A, atol=1e-8)


@pytest.mark.parametrize("size", [1, 256, 257, 1000, 1503])
def test_tiles_hold_the_matrix(rng, size):
    matrix = rng.standard_normal((size, size))
    matrix += matrix.T
    tiled = TiledSymmetric(size, lambda rows, columns, out: np.copyto(out, matrix[rows, columns]))
    block = rng.standard_normal((11, size))
    np.testing.assert_array_equal(tiled.dense(), matrix)
    np.testing.assert_array_equal(tiled.diagonal(), matrix.diagonal())
    np.testing.assert_allclose(tiled.times(block), block @ matrix, atol=1e-11)


def test_rounding_does_not_decide_a_tie_of_signs():
    vectors = np.array([[-1.0, -1.0], [1 + 1e-13, 1 - 1e-13]])
    assert leading_signs(vectors).tolist() == [-1, -1]


def test_completion_depends_only_on_the_span(rng):
    vectors = np.linalg.qr(rng.standard_normal((9, 3))).Q
    turned = vectors @ np.linalg.qr(rng.standard_normal((3, 3))).Q
    whole = completed(vectors, 9)
    np.testing.assert_allclose(whole.T @ whole, np.eye(9), atol=1e-14)
    np.testing.assert_allclose(np.abs(completed(turned, 9)[:, 3:]), np.abs(whole[:, 3:]))

"""Every route that applies a learned map to rows gives the plain formula's answer."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse, stats
from sklearn.metrics import r2_score

import comoment
from comoment.errors import InputError
from comoment.sources.arrays import as_rows
from comoment.summary.affine import narrowed, project_rows
from comoment.summary.directions import ProductsAlong
from comoment.summary.moments import column_moments
from comoment.summary.rescaling import rescale_rows

SHAPES = [(7, 3), (70_001, 1), (30_011, 5), (4_099, 37), (9, 12_007), (60_013, 19)]
STORAGE = {
    "rows": lambda X: X,
    "columns": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "every other row": lambda X: np.repeat(X, 2, axis=0)[::2],
    "integers": lambda X: X.astype(np.int32),
}


def table(shape, rng):
    """Whole numbers far from zero, which every storage holds exactly."""
    return rng.integers(0, 100, shape) + 1e6


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("shape", SHAPES)
def test_projection_centres_before_it_multiplies(shape, storage, rng):
    X, centre = table(shape, rng), np.full(shape[1], 1e6 + 0.5)
    for outputs in [(), (3,), (5,), (24,)]:
        matrix, levels = rng.standard_normal((shape[1], *outputs)), rng.standard_normal(outputs)
        stored, expected = STORAGE[storage](X), (X - centre) @ matrix + levels
        found = project_rows(stored, matrix, centre, levels)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)
        narrow = project_rows(stored, matrix, None, levels, np.float32)
        assert narrow.dtype == np.float32
        np.testing.assert_allclose(narrow, X @ matrix + levels, rtol=2e-7, atol=1e-5)


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("shape", SHAPES)
def test_moments_and_rescaling_match_the_formula(shape, storage, rng):
    X = table(shape, rng)
    X[0, 0] = 1.6e7  # An outlier among the rows from which the origin is sampled.
    stored = STORAGE[storage](X)
    moments = column_moments(as_rows(stored))
    np.testing.assert_allclose(moments.variance(0), np.var(X.T.copy(), axis=1), rtol=1e-12)
    centre, scale = moments.mean, moments.scale()
    scaled = rescale_rows(stored, centre, scale)
    np.testing.assert_array_equal(scaled, ((X - centre) / scale).astype(scaled.dtype))
    restored = rescale_rows(scaled, centre, scale, undo=True)
    np.testing.assert_allclose(restored, X, rtol=4 * np.finfo(scaled.dtype).eps)


@pytest.mark.parametrize("storage", ["rows", "columns", "float32"])
@pytest.mark.parametrize("outputs", [1, 3, 24, 400])
def test_a_cell_that_is_not_finite_is_named_on_every_route(storage, outputs, rng):
    X = STORAGE[storage](table((4_099, 37), rng))
    X[4_098, 36] = np.nan
    with pytest.raises(InputError, match="column 36, row 4,098: found NaN"):
        project_rows(X, np.zeros((37, outputs)), np.ones(37))
    assert np.isnan(rescale_rows(X, np.ones(37), np.ones(37))).sum() == 1
    X[4_098, 36] = -np.inf
    with pytest.raises(InputError, match="column 36, row 4,098: found infinity"):
        rescale_rows(X, np.ones(37), np.ones(37))


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array])
def test_sparse_entries_that_repeat_add_up_and_are_left_as_given(kind):
    X = kind(([1.0, 2.0, 3.0, 5.0], [1, 0, 1, 0], [0, 3, 4]), shape=(2, 2))
    dense, y = X.toarray(), np.array([1.0, 4.0])
    model, scaler = comoment.Ridge().fit(dense, y), comoment.StandardScaler(with_mean=False)
    np.testing.assert_allclose(model.predict(X), model.predict(dense))
    scaled = scaler.fit_transform(X)
    assert type(scaled) is kind
    np.testing.assert_allclose(scaled.toarray(), dense / dense.std(axis=0))
    scaled.sum_duplicates()
    assert X.indices.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("n", [20, 50_000])
def test_score_is_r_squared_at_any_offset(n, rng):
    X, weights = rng.standard_normal((n, 3)), rng.random(n)
    y = np.column_stack([X[:, 0] + rng.standard_normal(n) + 1e9, X[:, 1], np.full(n, 2.0)])
    model = comoment.Ridge().fit(X[:10], y[:10])
    expected = r2_score(y - y[0], model.predict(X) - y[0], sample_weight=weights)
    assert model.score(X, y, weights) == pytest.approx(expected, abs=1e-12)


def test_a_polars_frame_keeps_track_of_its_float32_columns():
    frame = pl.DataFrame({"a": [1.0, 2.0], "b": pl.Series([1.0, 3.0], dtype=pl.Float32)})
    assert as_rows(frame, order=["b", "a"]).singles.tolist() == [True, False]


@pytest.mark.parametrize("shape", [(40, 701), (900, 203)])
def test_products_shared_among_threads_by_columns_are_whole(shape, rng):
    X, weights = table(shape, rng), rng.integers(1, 4, shape[0])
    found = comoment.covariance(X, sample_weight=weights)
    np.testing.assert_allclose(found, np.cov(X.T, fweights=weights), rtol=0, atol=1e-10)
    np.testing.assert_array_equal(found, found.T)


@pytest.mark.parametrize("shape", [(30, 8, 5), (3000, 40, 5), (3000, 5, 40)])
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e4, 1), (0, 1e-33)])
def test_a_float32_map_keeps_the_digits_that_the_rows_have(offset, unit, shape, rng):
    n, d, k = shape
    X = ((rng.standard_normal((n, d)) + offset) * unit).astype(np.float32)
    matrix, centre = rng.standard_normal((d, k)) / unit * 1e6, X.mean(axis=0, dtype=np.float64)
    found = project_rows(X, narrowed(matrix, X, np.float32), centre, 2.0, np.float32)
    exact = (X - centre) @ matrix + 2
    assert found.dtype == np.float32
    assert np.abs(found - exact).max() < 5e-7 * np.abs(exact).max()


@pytest.mark.parametrize("storage", ["rows", "columns", "float32"])
@pytest.mark.parametrize("shape", [(33, 5_003), (700, 90)])
def test_scores_of_long_rows_near_zero_match_the_formula(shape, storage, rng):
    X = STORAGE[storage](rng.standard_normal(shape) + 1.5)
    model = comoment.PCA(6).fit(X)
    wide = X.astype(np.float64)
    exact = (wide - wide.mean(axis=0)) @ model.components_.T
    error = 1e-5 if storage == "float32" else 1e-13
    np.testing.assert_allclose(model.transform(X), exact, rtol=0, atol=error * np.abs(exact).max())
    X[-1, 40] = np.nan
    with pytest.raises(InputError, match=f"column 40, row {len(X) - 1}: found NaN"):
        model.transform(X)


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize(
    ("n", "d", "k"), [(90, 3, 2), (9_001, 6, 1), (2_003, 37, 35), (700, 150, 9)]
)
def test_products_along_directions_match_the_formula(n, d, k, storage, rng):
    X, y, weights = table((n, d), rng), rng.standard_normal(n), rng.integers(0, 3, n)
    origin, offset = np.append(X[0], 0.0), rng.standard_normal(d + 1)
    centred, directions = np.c_[X, y] - origin - offset, rng.standard_normal((d, k))
    turned = centred[:, :d] @ directions
    expected = turned.T * weights @ np.c_[centred, turned]
    found = ProductsAlong(directions, origin, offset)(as_rows(STORAGE[storage](X), y, weights))
    np.testing.assert_allclose(found, expected, atol=1e-13 * np.abs(expected).max())


@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_large_sparse_table_gives_the_dense_answers(weighted, form, rng):
    X = rng.integers(-9, 10, (3001, 400)) * (rng.random((3001, 400)) < 0.25) * 1.0
    X[:9] = X[:, -2:] = 0.0
    stored, v = sparse.csr_array(X).asformat(form), rng.standard_normal(400)
    weights = rng.uniform(1, 2, 3001) if weighted else None
    np.testing.assert_allclose(project_rows(stored, v), X @ v, atol=1e-12)
    moments = column_moments(as_rows(stored, None, weights, keep_csc=True))
    centred = X - np.average(X, axis=0, weights=weights)
    np.testing.assert_allclose(moments.variance(0), np.average(centred**2, 0, weights), rtol=1e-13)
    np.testing.assert_array_equal([moments.minimum, moments.maximum], [X.min(0), X.max(0)])
    stored.data[77] = np.nan
    with pytest.raises(InputError, match="found NaN"):
        column_moments(as_rows(stored, None, weights, keep_csc=True))


@pytest.mark.parametrize("storage", ["rows", "columns", "float32"])
@pytest.mark.parametrize(("d", "outputs"), [(2, ()), (7, (2,)), (40, ()), (40, (5,))])
def test_a_large_product_is_the_same_on_our_threads(d, outputs, storage, rng):
    X = STORAGE[storage](rng.integers(0, 9, (2_200_003 // d, d)).astype(float))
    matrix, levels = (
        rng.integers(0, 9, shape).astype(X.dtype) for shape in [(d, *outputs), outputs]
    )
    found = project_rows(X, matrix, None, levels, X.dtype)
    np.testing.assert_array_equal(found, X @ matrix + levels)
    X[-1, -1] = np.inf
    with pytest.raises(InputError, match="found infinity"):
        project_rows(X, matrix, None, levels, X.dtype)


@pytest.mark.parametrize("far", [0, 6, 1e9])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array, sparse.csc_matrix])
def test_scores_lose_no_digits_to_one_far_mean(far, kind, rng):
    X = rng.standard_normal((3_001, 60)) * (rng.random((3_001, 60)) < 0.5)
    X[:, 7] = far + rng.standard_normal(3_001)
    model = comoment.PCA(5).fit(X)
    expected = (X - model.mean_) @ model.components_.T
    np.testing.assert_allclose(model.transform(kind(X)), expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("width", [3, 300])
def test_a_frame_of_any_width_shows_its_dates_and_single_precision(width, rng):
    frame = pl.DataFrame(rng.standard_normal((4, width)))
    assert as_rows(frame).singles is None
    narrow = frame.with_columns(pl.nth(1).cast(pl.Float32))
    for one in (narrow, narrow.to_pandas()):
        assert np.flatnonzero(as_rows(one).singles).tolist() == [1]
    for kind in (pl.Date, pl.Datetime("us"), pl.Duration("ns")):
        for first in (None, 2**30 + 1):
            dated = frame.with_columns(column_1=pl.Series([first, first, 3, 4]).cast(kind))
            for one in (dated, dated.to_arrow()):
                with pytest.raises(InputError, match=r"column 'column_1'.* not numbers"):
                    as_rows(one)


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize(("shape", "k"), [((30_011, 5), 4), ((4_099, 37), 7), ((333, 301), 101)])
def test_distances_of_many_rows_match_the_formulas(shape, k, storage, rng):
    X = table(shape, rng)
    model, stored = comoment.PCA(k, standardize=True).fit(X), STORAGE[storage](X)
    scaled = (X - model.mean_) / model.scale_
    scores = scaled @ model.components_.T
    t2 = (scores**2 / model.explained_variance_).sum(axis=1)
    q = ((scaled - scores @ model.components_) ** 2).sum(axis=1)
    np.testing.assert_allclose(model.hotelling_t2(stored), t2, rtol=1e-11)
    np.testing.assert_allclose(model.q_residuals(stored), q, rtol=1e-11, atol=1e-14)
    density = stats.multivariate_normal(model.mean_, model.get_covariance())
    np.testing.assert_allclose(model.score_samples(stored), density.logpdf(X), rtol=1e-11)
    covariance = comoment.Covariance().fit(X)
    centred = X - covariance.location_
    squares = (centred * np.linalg.solve(np.cov(centred.T), centred.T).T).sum(axis=1)
    np.testing.assert_allclose(covariance.mahalanobis(stored), squares, rtol=1e-9)


@pytest.mark.parametrize("used", [200, 201])
def test_products_along_sparse_rows_lose_nothing_to_a_far_column(used, rng):
    X = rng.integers(0, 100, (5000, 200)) * (rng.random((5000, 200)) < 0.02) * 1.0
    X[:, 0] = 1e15 + rng.integers(0, 100, 5000)
    y, weights = rng.standard_normal((5000, 1)), rng.random(5000)
    origin, offset = np.append(X[0], 0.0), rng.random(201)
    directions = rng.standard_normal((used, 3))
    centred = (np.hstack([X, y]) - origin - offset) * np.sqrt(weights)[:, None]
    turned = centred[:, :used] @ directions
    found = ProductsAlong(directions, origin, offset)(as_rows(sparse.csr_array(X), y, weights))
    np.testing.assert_allclose(found, turned.T @ np.hstack([centred, turned]), rtol=1e-9)


@pytest.mark.parametrize("bad", [np.nan, -np.inf])
@pytest.mark.parametrize("method", ["transform", "score_samples", "hotelling_t2", "q_residuals"])
def test_a_bad_cell_among_many_rows_is_named(method, bad, rng):
    X = table((9_001, 12), rng)
    X[:, 7] = 3.0  # No axis has a part in this column.
    model = comoment.PCA(5).fit(X)
    X[9_000, 7] = bad
    with pytest.raises(InputError, match="column 7, row 9,000"):
        getattr(model, method)(X)

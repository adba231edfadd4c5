"""What is read off a fitted PCA: how many to keep, the tables, rotations and control limits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn import decomposition
from statsmodels.multivariate.factor_rotation import rotate_factors

from comoment import PCA, InputError
from comoment.datasets import load_example
from comoment.selection import dimension


def planted(rng, n_rows, n_columns, noise=1.0):
    """A source of rows with three strong directions."""
    axes = np.linalg.qr(rng.standard_normal((n_columns, 3))).Q * [2, 1.7, 1.5] * n_columns**0.5
    return (
        rng.standard_normal((n_rows, 3)) @ axes.T + rng.standard_normal((n_rows, n_columns)) * noise
    )


@pytest.fixture(scope="module")
def states():
    example = load_example("states")
    return pd.DataFrame(example.X, columns=example.names)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("rule", ["kaiser", "elbow", "parallel"])
def test_each_rule_finds_the_planted_components(rng, rule, standardize):
    assert PCA(rule, standardize=standardize).fit(planted(rng, 500, 20)).n_components_ == 3


@pytest.mark.parametrize("rule", ["elbow", "parallel"])
def test_rules_work_on_wide_tables(rng, rule):
    assert PCA(rule).fit(planted(rng, 40, 300)).n_components_ == 3


@pytest.mark.parametrize("seed", range(8))
def test_mle_equals_scikit_learn_in_any_units(seed):
    X = np.random.default_rng(seed).standard_normal((60, 12)) * np.r_[3, 2.5, 2, 1.6, 1.3, [1] * 7]
    expected = decomposition.PCA("mle").fit(X).n_components_
    assert [PCA("mle").fit(X * unit).n_components_ for unit in (1, 1e-12)] == [expected] * 2


def test_share_keeps_the_fewest_that_reach_it():
    X = np.vstack([np.eye(4), -np.eye(4)])
    assert [PCA(share).fit(X).n_components_ for share in (0.1, 0.5, 0.51, 1 - 1e-16)] == [
        1,
        2,
        3,
        4,
    ]


@pytest.mark.parametrize("shape", [(30, 6), (6, 30)])
def test_chance_variances_equal_those_of_simulated_tables(rng, shape):
    draws = [np.linalg.eigvalsh(np.corrcoef(rng.standard_normal(shape).T)) for _ in range(2000)]
    expected = np.quantile(draws, 0.95, axis=0)[::-1][:5]
    assert_allclose(
        dimension.chance_variances(np.ones(shape[1]), shape[0])[:5], expected, rtol=0.06
    )


def test_tables_are_labelled_and_agree_with_the_scores(states):
    pca = PCA(4, standardize=True).fit(states)
    scores, table = pca.transform(states), pca.variance_table()
    correlations = np.corrcoef(states.T, scores.T)[:15, 15:]
    assert pca.loadings().columns == ["feature", "PC1", "PC2", "PC3", "PC4"]
    assert pca.loadings()["feature"].to_list() == list(states)
    assert_allclose(pca.loadings().drop("feature"), pca.components_.T)
    assert_allclose(pca.loadings(scaled=True).drop("feature"), correlations)
    assert_allclose(pca.cos2().drop("feature"), correlations**2)
    assert_allclose(pca.contributions().drop("feature"), correlations**2 / (correlations**2).sum(0))
    assert_allclose(table["sd"], scores.std(axis=0, ddof=1))
    assert_allclose(table["cumulative"], scores.var(axis=0, ddof=1).cumsum() / 15)


def test_cos2_of_unscaled_columns_is_their_squared_correlation(states):
    pca = PCA(2).fit(states)
    correlations = np.corrcoef(states.T, pca.transform(states).T)[:15, 15:]
    assert_allclose(pca.cos2().drop("feature"), correlations**2, atol=1e-12)


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("k", [2, 3, 4])
def test_varimax_equals_statsmodels(states, k, normalize):
    pca = PCA(k, standardize=True).fit(states)
    loadings = pca.loadings(scaled=True).drop("feature").to_numpy()
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True) if normalize else 1
    expected = rotate_factors(loadings / lengths, "varimax", tol=1e-7)[0] * lengths
    expected = expected[:, np.argsort(-(expected**2).sum(axis=0))]
    rotated, rotation = pca.varimax(normalize=normalize)
    assert_allclose(np.abs(rotated.drop("feature")), np.abs(expected), atol=1e-5)
    assert_allclose(rotated.drop("feature"), loadings @ rotation)
    assert_allclose(rotation.T @ rotation, np.eye(k), atol=1e-14)


@pytest.mark.parametrize("shape", [(60, 6), (12, 100)])
def test_reconstruction_errors_equal_those_of_refits(rng, shape):
    X, new = np.split(planted(rng, 2 * shape[0], shape[1]), 2)
    pca = PCA(4).fit(X)
    for k in range(1, 5):
        fewer = PCA(k).fit(X)
        for rows, errors in (X, pca.reconstruction_error()), (new, pca.reconstruction_error(new)):
            rebuilt = fewer.inverse_transform(fewer.transform(rows))
            assert errors[k] == pytest.approx(((rows - rebuilt) ** 2).sum(axis=1).mean())


@pytest.mark.parametrize("n_columns", [8, 2100])
def test_q_is_the_distance_to_the_reconstruction_in_any_storage(rng, n_columns):
    X = planted(rng, 40, n_columns) * (rng.random((40, n_columns)) < 0.3)
    X[:, 0] += 1e6
    pca = PCA(3, standardize=True).fit(X)
    distances = (((X - pca.inverse_transform(pca.transform(X))) / pca.scale_) ** 2).sum(axis=1)
    assert_allclose(pca.q_residuals(X), distances, rtol=1e-7)
    assert_allclose(pca.q_residuals(sparse.csr_array(X)), distances, rtol=1e-7)


def test_all_components_give_mahalanobis_distance_and_the_gaussian_density(rng):
    X = planted(rng, 50, 5) * [1, 10, 100, 0.1, 1]
    pca, centred = PCA(standardize=True, whiten=True).fit(X), X - X.mean(axis=0)
    distances = (centred @ np.linalg.inv(np.cov(X.T)) * centred).sum(axis=1)
    assert_allclose(pca.hotelling_t2(X), distances)
    assert_allclose(pca.get_covariance(), np.cov(X.T))
    assert_allclose(
        pca.score_samples(X), stats.multivariate_normal(X.mean(0), np.cov(X.T)).logpdf(X)
    )
    assert not (pca.q_residuals(X) > pca.control_limits().q).any()


@pytest.mark.parametrize(
    ("shape", "uneven", "solver", "n_fits"),
    [
        ((500, 10), False, "auto", 60),
        ((500, 10), True, "auto", 60),
        ((30, 8), False, "auto", 800),
        ((50, 400), True, "auto", 300),
        ((600, 200), True, "arpack", 40),
    ],
)
def test_limits_flag_the_stated_share_of_in_control_rows(rng, shape, uneven, solver, n_fits):
    noise = np.geomspace(1, 0.05, shape[1]) if uneven else 0.5
    alphas, flagged = np.array([0.05, 0.01]), []
    for _ in range(n_fits):
        fitted, new = np.split(planted(rng, 2 * shape[0], shape[1], noise), 2)
        pca = PCA(3, svd_solver=solver).fit(fitted)
        for rows in fitted, new:
            limits = np.array([pca.control_limits(a, training=rows is fitted) for a in alphas])
            found = np.c_[pca.hotelling_t2(rows), pca.q_residuals(rows)]
            flagged.append((found[:, None] > limits).mean(axis=0) / alphas[:, None])
    ratios = np.reshape(flagged, (n_fits, 2, 2, 2)).mean(axis=0)
    assert_allclose(ratios[:, 0], 1, atol=0.12)
    assert_allclose(ratios[:, 1], 1, atol=0.25)


@pytest.mark.parametrize(("kind", "step"), [(np.float64, 1e-6), (np.float32, 1e-2)])
def test_rows_of_an_exact_plane_are_in_control_and_one_off_it_is_not(rng, kind, step):
    X = (rng.standard_normal((100, 2)) @ rng.standard_normal((2, 5)) + 1000).astype(kind)
    pca = PCA(2).fit(X)
    limit = pca.control_limits().q
    assert pca.q_residuals(X).max() <= limit < pca.q_residuals(X + np.eye(5)[0] * step).min()


def test_limits_need_spare_rows(rng):
    with pytest.raises(InputError, match="at least 11 rows"):
        PCA(3).fit(rng.random((9, 5))).control_limits()

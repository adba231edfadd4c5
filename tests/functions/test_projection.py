import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from comoment import PCA, InputError, project, projected_variance, summarize


@pytest.mark.parametrize("length", [1e-200, 1, 1e200])
def test_projection_ignores_the_length_of_the_direction(length):
    assert_allclose(project([[3, 4], [4, -3]], np.array([3, 4]) * length), [5, 0], atol=1e-15)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, summarize])
def test_projected_variance_is_the_quadratic_form(rng, store):
    X, u = rng.standard_normal((50, 3)) @ rng.random((3, 3)) + 1e9, rng.standard_normal(3)
    expected = u @ np.cov((X - 1e9).T) @ u / (u @ u)
    assert projected_variance(store(X), u) == pytest.approx(expected, rel=1e-12)


def test_principal_axes_give_scores_and_variances(rng):
    X, weights = rng.standard_normal((50, 3)) @ rng.random((3, 3)), rng.integers(0, 4, 50)
    pca, weighted = PCA().fit(X), PCA().fit(X, sample_weight=weights)
    assert_allclose(project(X, pca.components_, center=True), pca.transform(X), atol=1e-13)
    variances = projected_variance(X, weighted.components_, sample_weight=weights)
    assert_allclose(variances, weighted.explained_variance_)


@pytest.mark.parametrize("u", [[0, 0], [1, np.nan], [1, 2, 3], 1.0])
def test_what_is_no_direction_is_refused(u):
    with pytest.raises(InputError, match="direction"):
        project(np.eye(2), u)

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from comoment.linalg.symmetric import Reduced, largest_eigenpairs

SPECTRA = {
    "decaying": lambda size: 1 / np.arange(1, size + 1),
    "one dominant": lambda size: np.r_[1e5, np.linspace(2, 1, size - 1)],
    "copies": lambda size: np.repeat([3.0, 2.0, 1.0], [7, 13, size - 20]),
    "equal": np.ones,
    "low rank": lambda size: np.r_[2.0, 1.0, np.zeros(size - 2)],
    "indefinite": lambda size: np.linspace(1, -50, size),
    "zero": np.zeros,
}


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize(
    ("size", "count"), [(60, 5), *((120, k) for k in (1, 5, 30, 31)), (190, 40)]
)
@pytest.mark.parametrize(("rotated", "unit"), [(True, 1e-250), (True, 1e250), (False, 1.0)])
def test_largest_pairs_are_those_planted(rng, name, size, count, rotated, unit):
    planted = SPECTRA[name](size)
    basis = np.linalg.qr(rng.standard_normal((size, size))).Q if rotated else np.eye(size)
    basis = rng.permutation(basis)
    matrix, rounding = (basis * planted) @ basis.T, 1e-13 * np.abs(planted).max()
    values, vectors = largest_eigenpairs(matrix * unit, count, with_scipy=True)
    assert_allclose(values / unit, planted[:count], atol=rounding)
    assert_allclose(matrix @ vectors, vectors * planted[:count], atol=rounding)
    assert_allclose(vectors.T @ vectors, np.eye(count), atol=1e-13)
    assert_allclose(Reduced(matrix * unit).values / unit, planted, atol=rounding)


def test_result_does_not_depend_on_what_was_imported():
    script = """
import sys, numpy as np, comoment
def fits():
    found = [comoment.reduce("example:digits", components=3)]
    found += [comoment.reduce("example:iris", components=2, kernel="rbf")]
    return np.concatenate([one.explained_variance_ratio for one in found])
before = fits()
assert "scipy.linalg" not in sys.modules
import scipy.linalg
assert (before == fits()).all()
"""
    subprocess.run([sys.executable, "-c", script], check=True)

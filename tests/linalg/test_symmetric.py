import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from comoment.linalg.symmetric import Reduced, largest_eigenpairs

SIZE = 120
SPECTRA = {
    "decaying": 1 / np.arange(1, SIZE + 1),
    "one dominant": np.r_[1e5, np.linspace(2, 1, SIZE - 1)],
    "copies": np.repeat([3.0, 2.0, 1.0], [7, 13, SIZE - 20]),
    "equal": np.ones(SIZE),
    "low rank": np.r_[2.0, 1.0, np.zeros(SIZE - 2)],
    "indefinite": np.linspace(1, -50, SIZE),
    "zero": np.zeros(SIZE),
}


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("count", [1, 5, 30, 31])
@pytest.mark.parametrize(("rotated", "unit"), [(True, 1e-250), (True, 1e250), (False, 1.0)])
def test_largest_pairs_are_those_planted(rng, name, count, rotated, unit):
    planted = SPECTRA[name]
    basis = np.linalg.qr(rng.standard_normal((SIZE, SIZE))).Q if rotated else np.eye(SIZE)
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

"""Kernels are compiled once, and load in later processes without numba."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import comoment
from comoment.kernels.kernel import kernel

SCRIPT = """
import sys
import numpy as np
from comoment import summarize

X = np.random.default_rng(0).random((30_000, 21))
np.testing.assert_allclose(summarize(X).covariance(), np.cov(X.T), rtol=1e-9, atol=1e-15)
print("numba" in sys.modules)
"""


@pytest.fixture
def install(tmp_path):
    """A copy of the package with nothing compiled."""
    left_out = shutil.ignore_patterns("__pycache__", "*.gz")
    return shutil.copytree(Path(comoment.__file__).parent, tmp_path / "comoment", ignore=left_out)


def compiles(install, **variables):
    home = str(install.parent / "home")
    found = {"PYTHONPATH": str(install.parent), "HOME": home, "XDG_CACHE_HOME": home}
    environment = os.environ | found | variables
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.strip() == b"True"


def test_code_is_reused_until_it_is_damaged_or_its_source_changes(install):
    assert compiles(install)
    assert not compiles(install)
    kept = min(install.rglob("*.kernel"))
    kept.write_bytes(kept.read_bytes()[:500])
    assert compiles(install, NUMBA_DISABLE_JIT="1")
    with (install / "kernels" / "intrinsics.py").open("a") as source:
        source.write("\n")
    assert compiles(install)


def test_code_goes_to_the_users_cache_when_the_package_cannot_hold_it(install):
    (install / "kernels" / "__pycache__").write_text("")
    assert compiles(install)
    assert not compiles(install)
    assert list((install.parent / "home").rglob("*.kernel"))


def test_pass_is_right_on_a_processor_without_wide_registers(install):
    assert compiles(install, NUMBA_CPU_NAME="generic")


@kernel()
def weighted_sum(X, terms, scale):
    (weights, offset), total = terms, 0.0
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            total += (i + 1) * X[i, j] * weights[j]
    return scale * total + offset


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
@pytest.mark.parametrize("view", [np.asarray, np.asfortranarray, lambda X: X[::-2, 1::2]])
def test_kernel_sees_what_python_sees(view, dtype):
    X = view(np.arange(48).reshape(6, 8).astype(dtype))
    arguments = X, (np.arange(X.shape[1], dtype=float), -7), 0.5
    assert weighted_sum(*arguments) == weighted_sum.function(*arguments)


def test_kernel_that_raises_is_not_silent():
    @kernel()
    def refuse(x):
        if x > 0:
            raise ValueError("positive")
        return x

    assert refuse(-1.0) == -1
    with pytest.raises(RuntimeError, match="refuse"):
        refuse(1.0)

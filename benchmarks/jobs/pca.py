"""PCA and kernel PCA, for each shape of table.

A peer's iterations are set to the fewest that reach the race's tolerance. Its default is run too.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

import comoment
from benchmarks.problems import regression
from benchmarks.race import Race
from comoment.runtime.threads import thread_count
from comoment.shapes import Matrix, Vector

Answer = tuple[Vector, Matrix]  # Variances, and one axis per row.


def low_rank(n_rows: int, n_columns: int) -> Matrix:
    """200 directions whose variances fall as 1/i, plus noise and a mean of 1."""
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((n_rows, 200)) / np.sqrt(np.arange(1, 201))
    X = scores @ rng.standard_normal((200, n_columns))
    X += rng.standard_normal(X.shape)
    X += 1.0
    return X


def fitted(make: Callable[..., Any], X: Any, *arguments: Any, **options: Any) -> Answer:
    model = make(*arguments, **options).fit(X)
    if hasattr(model, "eigenvectors_"):
        return model.eigenvalues_, model.eigenvectors_.T
    return model.explained_variance_, model.components_


def by_fbpca(X: Any, k: int, **options: Any) -> Answer:
    import fbpca

    _, singular, axes = fbpca.pca(X, k, **options)
    return singular**2 / (X.shape[0] - 1), axes


def with_one_blas_thread(call: Callable[[], Answer]) -> Callable[[], Answer]:
    """ARPACK can be faster so, since NumPy's and SciPy's BLAS threads compete for the cores."""
    return threadpool_limits.wrap(limits=1)(call)


def error_against(variances: Vector, axes: Matrix) -> Callable[[Answer], float]:
    """The worst relative error of a variance, or the worst distance between unit axes."""

    def error(answer: Answer) -> float:
        signs = np.sign(np.einsum("ij,ij->i", answer[1], axes))[:, None]
        distances = np.linalg.norm(answer[1] * signs - axes, axis=1)
        return float(max(np.abs(answer[0] / variances - 1).max(), distances.max()))

    return error


def exact(X: Matrix, k: int) -> Callable[[Answer], float]:
    centred = X - X.mean(axis=0)
    wide = X.shape[1] > len(X)
    values, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    values, axes = values[::-1][:k], vectors.T[::-1][:k]
    axes = axes @ centred / np.sqrt(values)[:, None] if wide else axes
    return error_against(values / (len(X) - 1), axes)


def tall(n_rows: int, n_columns: int, floor: float, goal: float) -> Iterator[Race]:
    from sklearn.decomposition import PCA
    from sklearnex.decomposition import PCA as IntelPCA

    X, _ = regression(n_rows, n_columns)
    peers = {"scikit-learn": partial(fitted, PCA, X, 10), "intel": partial(fitted, IntelPCA, X, 10)}
    name = f"PCA, {n_rows:,} × {n_columns:,}"
    yield Race(name, partial(fitted, comoment.PCA, X, 10), peers, exact(X, 10), 1e-8, floor, goal)


def small() -> Iterator[Race]:
    from sklearn.decomposition import PCA, KernelPCA
    from sklearnex.decomposition import PCA as IntelPCA

    X, _ = regression(150, 4)
    peers = {"scikit-learn": partial(fitted, PCA, X, 2), "intel": partial(fitted, IntelPCA, X, 2)}
    yield Race(
        "PCA fit, 150 × 4", partial(fitted, comoment.PCA, X, 2), peers, exact(X, 2), 1e-9, 2, 5
    )
    for name, makes, options in (
        ("PCA", (comoment.PCA, PCA), {}),
        ("kernel PCA", (comoment.KernelPCA, KernelPCA), {"kernel": "rbf"}),
    ):
        ours, peer = (partial(make(2, **options).fit(X).transform, X[:1]) for make in makes)
        error = partial(lambda scores, right: float(np.abs(scores - right).max()), right=peer())
        yield Race(f"{name} transform, one row", ours, {"scikit-learn": peer}, error, 1e-9, 2, 5)
    ours, peer = (partial(fitted, make, X, 2, kernel="rbf") for make in makes)
    peers = {"scikit-learn": peer}
    yield Race("kernel PCA fit, 150 × 4", ours, peers, error_against(*peer()), 1e-8, 2, 5)


def wide() -> Iterator[Race]:
    from sklearn.decomposition import PCA
    from sklearnex.decomposition import PCA as IntelPCA

    X = low_rank(400, 20_000)
    arpack = partial(fitted, PCA, X, 80, svd_solver="arpack", tol=1e-4)
    peers = {
        "scikit-learn, full": partial(fitted, PCA, X, 80, svd_solver="full"),
        "scikit-learn, ARPACK": arpack,
        "the same, one thread": with_one_blas_thread(arpack),
        "intel, default": partial(fitted, IntelPCA, X, 80),
        "fbpca, default": partial(by_fbpca, X, 80),
    }
    ours = partial(fitted, comoment.PCA, X, 80)
    yield Race("PCA, 400 × 20,000, k = 80", ours, peers, exact(X, 80), 1e-8, 3, 6)


def top_ten() -> Iterator[Race]:
    from sklearn.decomposition import PCA
    from sklearnex.decomposition import PCA as IntelPCA

    X = low_rank(6000, 2000)
    peers = {
        "scikit-learn, ARPACK": partial(fitted, PCA, X, 10, svd_solver="arpack", tol=5e-4),
        "scikit-learn, randomised": partial(
            fitted, PCA, X, 10, iterated_power=11, n_oversamples=22
        ),
        "scikit-learn, default": partial(fitted, PCA, X, 10),
        "intel, covariance": partial(fitted, IntelPCA, X, 10, svd_solver="covariance_eigh"),
        "fbpca": partial(by_fbpca, X, 10, n_iter=12, l=32),
    }
    ours, error = partial(fitted, comoment.PCA, X, 10), exact(X, 10)
    with one_thread():
        yield Race("PCA, 6000 × 2000, k = 10, one thread", ours, peers, error, 1e-6, 1.2, 2)


@contextmanager
def one_thread() -> Iterator[None]:
    import daal4py

    n_threads = thread_count()
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"), threadpool_limits(1):
        thread_count.cache_clear()
        daal4py.daalinit(1)
        yield
    thread_count.cache_clear()
    daal4py.daalinit(n_threads)


def kernel() -> Iterator[Race]:
    from sklearn.decomposition import KernelPCA

    X, _ = regression(5000, 20)
    peer = partial(fitted, KernelPCA, X, 10, kernel="rbf", eigen_solver="arpack")
    ours, error = partial(fitted, comoment.KernelPCA, X, 10, kernel="rbf"), error_against(*peer())
    loose = partial(peer, tol=2e-7)
    peers = {"scikit-learn, ARPACK": loose, "the same, one thread": with_one_blas_thread(loose)}
    yield Race("kernel PCA, RBF, 5000 × 20, k = 10", ours, peers, error, 1e-6, 1.5, 3)


def sparse() -> Iterator[Race]:
    from scipy.sparse import random_array
    from sklearn.decomposition import PCA

    X = random_array((100_000, 50_000), density=1e-3, format="csr", rng=0)
    peer = partial(fitted, PCA, X, 10, svd_solver="arpack")
    ours, error = partial(fitted, comoment.PCA, X, 10), error_against(*with_one_blas_thread(peer)())
    peers = {"scikit-learn, ARPACK": with_one_blas_thread(partial(peer, tol=1e-5))}
    yield Race("PCA, sparse 100,000 × 50,000, k = 10", ours, peers, error, 1e-6, 1.2, 2)


ROWS = {
    3: partial(tall, 2_000_000, 20, 2, 4),
    4: partial(tall, 400_000, 100, 1.5, 2.5),
    5: partial(tall, 40_000, 1000, 1, 1.3),
    6: small,
    11: wide,
    12: top_ten,
    13: kernel,
    17: sparse,
}

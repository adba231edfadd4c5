"""PCA and ridge on a Dask cluster against dask-ml."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

import comoment
from benchmarks.problems import regression, relative_error
from benchmarks.race import Race

_COMPONENTS = 5


def _exact(X: Any, y: Any) -> tuple[Any, Any]:
    """The leading variances, and ridge's slopes at α = 1, by the textbook's two passes."""
    centred = X - X.mean(axis=0)
    gram = centred.T @ centred
    slopes = np.linalg.solve(gram + np.eye(len(gram)), centred.T @ (y - y.mean()))
    return np.linalg.eigvalsh(gram)[::-1][:_COMPONENTS] / (len(X) - 1), slopes


def on_dask() -> Iterator[Race]:
    """The partitions are already in the workers' memory, so only the fit is timed."""
    from distributed import Client

    workers = {"n_workers": 2, "threads_per_worker": 1, "silence_logs": logging.ERROR}
    with Client(host="127.0.0.1", dashboard_address=None, **workers) as client:
        for shape in ((2_000_000, 20), (400_000, 100)):
            yield from _dask_races(client, *shape)


def _dask_races(client: Any, n_rows: int, n_columns: int) -> Iterator[Race]:
    import dask.array as da
    from dask_ml.decomposition import PCA
    from dask_ml.linear_model import LinearRegression

    def spread(values: Any) -> Any:
        parts, names = np.split(values, 8), list(client.nthreads())
        held = [client.scatter(part, names[at % 2], direct=True) for at, part in enumerate(parts)]
        return da.concatenate([da.from_delayed(one, parts[0].shape, float) for one in held])

    arrays = regression(n_rows, n_columns)
    (variances, slopes), (X, y) = _exact(*arrays), map(spread, arrays)
    size = f"{n_rows:,} × {n_columns}"

    def peer_pca(solver: str) -> Any:
        return lambda: PCA(_COMPONENTS, svd_solver=solver, random_state=0).fit(X)

    def peer_ridge(solver: str) -> Any:
        return lambda: LinearRegression(solver=solver, max_iter=30).fit(X, y)

    yield Race(
        f"PCA on 2 workers, {size}",
        lambda: comoment.PCA(_COMPONENTS).fit(X),
        {f"dask-ml {solver}": peer_pca(solver) for solver in ("full", "randomized")},
        lambda fitted: relative_error(fitted.explained_variance_, variances),
        1e-6,
        floor=2,
        goal=5,
    )
    yield Race(
        f"ridge on 2 workers, {size}",
        lambda: comoment.Ridge().fit(X, y),
        {f"dask-ml {solver}": peer_ridge(solver) for solver in ("lbfgs", "newton")},
        lambda fitted: relative_error(fitted.coef_, slopes),
        1e-4,  # dask-ml also penalises the intercept, and scales the columns.
        floor=2,
        goal=5,
    )


ROWS = {18: on_dask}

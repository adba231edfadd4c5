"""Seeded random jobs that nobody tuned to, against scikit-learn: `python -m benchmarks.sweep`.

Both sides run with default settings, so scikit-learn is often the less accurate of the two.
"""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn import covariance, decomposition, linear_model, preprocessing

import comoment
from benchmarks.problems import regression

# Each model's peer, and the most cells that it is given, which keeps the slowest peers to seconds.
PEERS = {
    "LinearRegression": (linear_model.LinearRegression, 1e7),
    "Ridge": (linear_model.Ridge, 2e7),
    "Lasso": (linear_model.Lasso, 1e7),
    "ElasticNet": (linear_model.ElasticNet, 1e7),
    "RidgeCV": (linear_model.RidgeCV, 3e6),
    "LassoCV": (linear_model.LassoCV, 2e5),
    "ElasticNetCV": (linear_model.ElasticNetCV, 1e5),
    "PCA": (decomposition.PCA, 1e7),
    "KernelPCA": (decomposition.KernelPCA, 1e5),
    "StandardScaler": (preprocessing.StandardScaler, 2e7),
    "Covariance": (covariance.EmpiricalCovariance, 1e7),
}
STORAGE = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "sparse": sparse.csr_array,
}


def draw(seed: int) -> tuple[str, Callable[[], Any], Callable[[], Any]]:
    """A job's description, our call and the peer's."""
    rng = np.random.default_rng(seed)
    name = list(PEERS)[seed % len(PEERS)]
    peer, most_cells = PEERS[name]
    n, d = int(1e7), int(1e5)
    while n * d > most_cells or max(n * (name == "KernelPCA"), d * (name == "Covariance")) > 2000:
        n, d = int(10 ** rng.uniform(1, 7)), int(10 ** rng.uniform(0, 5))
    X, y = regression(n, d, informative=min(d, 20), seed=seed)
    dense_only = name in ("Covariance", "StandardScaler") or min(n, d) < 3
    storage = rng.choice(list(STORAGE)[: -1 if dense_only else None])
    traits, options, fit_options = [storage], {}, {}
    if storage == "sparse":
        X *= rng.random(X.shape) < max(0.02, 5 / n, 2 / d)
        y = X[:, :20].sum(axis=1) + rng.standard_normal(n)
    elif rng.random() < 0.25:
        X *= 10 ** rng.uniform(-2, 2, d)
        traits.append("mixed units")
    if name in ("Lasso", "ElasticNet"):
        options["alpha"] = np.abs(X.T @ (y - y.mean())).max() / n * 10 ** rng.uniform(-2.5, -0.5)
    if name.endswith("PCA"):
        options["n_components"] = int(max(1, min(n - 1, d - 1, 10 ** rng.uniform(0.3, 1.7))))
        options |= {"kernel": "rbf"} if name == "KernelPCA" else {}
    elif name != "Covariance" and rng.random() < 0.25:
        fit_options["sample_weight"] = rng.uniform(0.5, 2, n)
        traits.append("weights")
    if name in ("LinearRegression", "Ridge", "RidgeCV") and rng.random() < 0.25:
        y = y[:, None] + rng.standard_normal((n, 3))
        traits.append("3 targets")
    table = STORAGE[storage](X)

    def job(model: Any) -> Callable[[], Any]:
        if hasattr(model, "transform"):
            return lambda: model(**options).fit_transform(table, **fit_options)
        if hasattr(model, "predict"):
            return lambda: model(**options).fit(table, y, **fit_options).predict(table)
        return lambda: model().fit(table).precision_

    return f"{name} {n:,} × {d:,}, {', '.join(traits)}", job(getattr(comoment, name)), job(peer)


def best_time(call: Callable[[], Any]) -> float:
    time.sleep(0.1)
    times: list[float] = []
    while len(times) < 2 or (sum(times) < 0.1 and len(times) < 20):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first job's seed")
    parser.add_argument("--jobs", type=int, default=110)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    ratios = {}
    for seed in range(options.seed, options.seed + options.jobs):
        name, ours, peer = draw(seed)
        our_time, peer_time = best_time(ours), best_time(peer)
        line = f"{peer_time / our_time:7.2f}×  {our_time * 1e3:9.2f} ms  seed {seed}: {name}"
        ratios[line] = peer_time / our_time
        print(line, flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios.values()):.2f}×.", end=" ")
    print(f"Slower in {sum(ratio < 1 for ratio in ratios.values())} of {len(ratios)}. The worst:")
    print("\n".join(sorted(ratios, key=ratios.__getitem__)[:5]))


if __name__ == "__main__":
    main()

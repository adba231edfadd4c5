"""A random table: its shape, what it holds and how it is stored."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.problems import regression
from comoment.datasets import load_example

_EXAMPLES = ("diabetes", "digits", "faces", "housing", "iris", "mnist")
_CONTENTS = {
    "correlated": 0.2,
    "independent": 0.15,
    "decaying": 0.15,
    "mixed units": 0.2,
    "ill-conditioned": 0.15,
    "real": 0.15,
}


@dataclass(frozen=True)
class Needs:
    """What a kind of job can take. The sizes keep its slowest peer to a few seconds."""

    cells: float
    rows: float = 1e7
    columns: float = 1e5
    tall: bool = False
    sparse: bool = False
    weights: bool = False
    targets: bool = False


@dataclass(frozen=True)
class Case:
    X: Any  # As the contenders get it.
    values: np.ndarray  # The same numbers in a plain array.
    y: np.ndarray
    weights: dict[str, np.ndarray]  # Keyword arguments for `fit`.
    storage: str
    description: str
    rng: np.random.Generator

    @property
    def tolerance(self) -> float:
        """Equal accuracy, relative to the answer's size."""
        return 1e-4 if self.storage == "float32" else 1e-6

    def log_uniform(self, least: float, most: float) -> float:
        return float(np.exp(self.rng.uniform(np.log(least), np.log(most))))

    def n_components(self) -> int:
        return int(max(1, min(min(self.values.shape) - 1, self.log_uniform(2, 50))))

    def largest_alpha(self) -> float:
        return float(np.abs(self.values.T @ (self.y - self.y.mean())).max() / len(self.y))


def draw_case(seed: int, needs: Needs) -> Case:
    rng = np.random.default_rng(seed)
    content = rng.choice(list(_CONTENTS), p=list(_CONTENTS.values()))
    if content == "real":
        content, X, y = _real(rng, needs)
    else:
        X, y = _synthetic(rng, needs, content)
    n, d = X.shape
    storages = ["rows", "columns", "float32", "pandas", "polars"]
    storage = rng.choice(storages + ["sparse"] * (needs.sparse and min(n, d) > 2))
    traits, weights = [content, storage], {}
    if storage == "sparse":
        X *= rng.random(X.shape) < max(0.02, 5 / n, 2 / d)
        y = (X[:, :20] / (np.abs(X[:, :20]).max(axis=0) + 1e-9)).sum(axis=1) + rng.normal(0, 0.2, n)
    if needs.weights and rng.random() < 0.25:
        weights = {"sample_weight": rng.uniform(0.5, 2, n)}
        traits.append("weights")
    if needs.targets and rng.random() < 0.25:
        y = y[:, None] + y.std() * rng.standard_normal((n, 3)) / 4
        traits.append("3 targets")
    description = f"{n:,} × {d:,}, {', '.join(traits)}"
    return Case(_stored(X, storage), X, y, weights, storage, description, rng)


def _allowed(n: int, d: int, needs: Needs) -> bool:
    small = n * d <= needs.cells and n <= needs.rows and d <= needs.columns
    return small and (n > 2 * d + 10 or not needs.tall)


def _synthetic(rng: np.random.Generator, needs: Needs, content: str) -> tuple[Any, Any]:
    n = d = 10**8
    while not _allowed(n, d, needs):
        n, d = int(10 ** rng.uniform(1, 7)), int(10 ** rng.uniform(0, 5))
    X, y = regression(n, d, informative=min(d, 20), seed=int(rng.integers(1 << 30)))
    if content in ("independent", "decaying"):  # Iterative peers are at their best on these.
        X = np.random.default_rng([n, d]).standard_normal((n, d))
        X /= np.arange(1, d + 1) ** (0.5 if content == "decaying" else 0.0)
        y = X[:, :20] @ np.cos(np.arange(min(d, 20))) + rng.standard_normal(n)
    if content == "mixed units":
        X *= 10 ** rng.uniform(-2, 2, d)
    if content == "ill-conditioned":  # Each column differs ever less from the one before.
        X = np.cumsum(X * np.geomspace(1, 1e-5, d), axis=1)
        y = X[:, :: 1 + d // 5].sum(axis=1) + rng.standard_normal(n)
    return X, y


def _real(rng: np.random.Generator, needs: Needs) -> tuple[str, Any, Any]:
    """An example table, whose most varied column is the target if it has none."""
    while True:
        data = load_example(name := str(rng.choice(_EXAMPLES)))
        X = np.nan_to_num(data.X)
        if _allowed(*X.shape, needs):
            if data.y is not None:
                return name, X, data.y
            target = X.var(axis=0).argmax()
            return name, np.delete(X, target, axis=1), X[:, target].copy()


def _stored(X: np.ndarray, storage: str) -> Any:
    if storage == "pandas":
        import pandas as pd

        return pd.DataFrame(X).add_prefix("x")
    if storage == "polars":
        import polars as pl

        return pl.DataFrame(X, orient="row")
    if storage == "sparse":
        from scipy import sparse

        return sparse.csr_matrix(X)
    dtype = np.float32 if storage == "float32" else np.float64
    return np.array(X, dtype, order="F" if storage == "columns" else "C")

"""A random table: its shape, what it holds and how it is stored."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.problems import regression
from comoment.datasets import load_example

_EXAMPLES = ("diabetes", "digits", "faces", "housing", "iris", "mnist")
_CONTENTS = {
    "correlated": 0.15,
    "independent": 0.1,
    "decaying": 0.1,
    "mixed units": 0.15,
    "ill-conditioned": 0.1,
    "one-hot": 0.15,
    "counts": 0.1,
    "real": 0.15,
}
_MOSTLY_ZEROS = ("one-hot", "counts")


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
    if storage == "sparse" and content not in _MOSTLY_ZEROS:
        X *= rng.random(X.shape) < max(0.02, 5 / n, 2 / d)
        y = (X[:, :20] / (np.abs(X[:, :20]).max(axis=0) + 1e-9)).sum(axis=1) + rng.normal(0, 0.2, n)
    if needs.weights and rng.random() < 0.25:
        weights = {"sample_weight": rng.uniform(0.5, 2, n)}
        traits.append("weights")
    if needs.targets and rng.random() < 0.25:
        y = y[:, None] + y.std() * rng.standard_normal((n, 3)) / 4
        traits.append("3 targets")
    description = f"{n:,} × {d:,}, {', '.join(traits)}"
    stored = _stored(X, storage, whole_numbers=content in _MOSTLY_ZEROS)
    return Case(stored, X, y, weights, storage, description, rng)


def _allowed(n: int, d: int, needs: Needs) -> bool:
    small = n * d <= needs.cells and n <= needs.rows and d <= needs.columns
    return small and (n > 2 * d + 10 or not needs.tall)


def _synthetic(rng: np.random.Generator, needs: Needs, content: str) -> tuple[Any, Any]:
    n = d = 10**8
    while not _allowed(n, d, needs):
        n, d = int(10 ** rng.uniform(1, 7)), int(10 ** rng.uniform(0, 5))
    if content in _MOSTLY_ZEROS:
        X = _one_hot(rng, n, d) if content == "one-hot" else _counts(rng, n, d)
        slopes = rng.standard_normal(d) / np.maximum(X.std(axis=0), 0.5)
        return X, X @ slopes + rng.standard_normal(n)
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


def _one_hot(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    """Up to a third are skewed amounts in raw units. The rest are the levels of a few factors."""
    X, start = np.zeros((n, d)), min(30, int(rng.integers(d // 3 + 1)))
    X[:, :start] = rng.lognormal(size=(n, start)) * 10 ** rng.uniform(0, 4, start)
    dropped, skew = rng.integers(2), rng.choice([0.0, 1.0])
    for columns in np.array_split(np.arange(start, d), rng.integers(1, min(8, d // 3) + 2)):
        shares = np.arange(1.0, len(columns) + 1 + (dropped or len(columns) == 1)) ** -skew
        levels = rng.choice(len(shares), n, p=shares / shares.sum())
        rows = np.flatnonzero(levels < len(columns))
        X[rows, columns[levels[rows]]] = 1.0
    return X


def _counts(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    """Words, by Zipf's law, in texts of uneven length."""
    shares = 1 / np.arange(5, d + 5)
    lengths = 50 * rng.lognormal(0, 0.5, (n, 1))
    return rng.poisson(lengths * shares / shares.sum()).astype(np.float64)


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


def _stored(X: np.ndarray, storage: str, whole_numbers: bool) -> Any:
    """With `whole_numbers`, a frame holds such columns as integers, and an array if all are."""
    floats = np.count_nonzero((X % 1).any(axis=0)) if whole_numbers else X.shape[1]
    amounts, integers = X[:, :floats], X[:, floats:].astype(np.int64)
    if storage == "pandas":
        import pandas as pd

        blocks = [pd.DataFrame(block) for block in (amounts, integers) if block.size]
        return pd.concat(blocks, axis=1, ignore_index=True).add_prefix("x")
    if storage == "polars":
        import polars as pl

        return pl.DataFrame([*amounts.T, *integers.T], orient="col")
    if storage == "sparse":
        from scipy import sparse

        return sparse.csr_matrix(X)
    dtype = np.float32 if storage == "float32" else np.float64 if floats else np.int64
    return np.array(X, dtype, order="F" if storage == "columns" else "C")

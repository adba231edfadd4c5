"""`comoment fit` as a whole process, against the script that one would write in its place."""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.problems import regression, relative_error
from benchmarks.race import Race
from comoment.selection.splits import RandomSplit

_NUMERIC_SCRIPT = """
import json, sys
import pandas as pd
from sklearn.linear_model import LassoCV, LinearRegression, RidgeCV
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

X = pd.read_csv(sys.argv[1])
y = X.pop("y")
train, test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
scaler = StandardScaler().fit(train)
train, test = scaler.transform(train), scaler.transform(test)
models = [model.fit(train, y_train) for model in (LinearRegression(), RidgeCV(), LassoCV())]
best = max(models, key=lambda model: model.score(test, y_test))
print(json.dumps({"coefficients": dict(zip(X, best.coef_ / scaler.scale_))}))
"""

_AMES_SCRIPT = """
import json, sys
import numpy as np, pandas as pd
from sklearn.compose import make_column_selector as columns, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

X = pd.read_csv(sys.argv[1], sep="\\t", dtype={"MS SubClass": str}, keep_default_na=False,
                na_values=["", "NA"]).drop(columns=["Order", "PID"])
y, parts = X.pop("SalePrice"), np.load(sys.argv[2])
train = parts < 5
prepare = make_column_transformer(
    (make_pipeline(SimpleImputer(), StandardScaler()), columns(dtype_include="number")),
    (OneHotEncoder(handle_unknown="ignore", sparse_output=False), columns(dtype_exclude="number")),
)
search = GridSearchCV(
    Pipeline([("prepare", prepare), ("reduce", "passthrough"), ("model", LinearRegression())]),
    [
        {"model": [LinearRegression()]},
        {"model": [Ridge()], "model__alpha": np.logspace(-1, 3, 13)},
        {"model": [Lasso()], "model__alpha": np.logspace(0.5, 3.5, 13)},
        {"reduce": [PCA()], "reduce__n_components": range(25, 251, 25)},
    ],
    scoring="neg_mean_squared_error",
    cv=PredefinedSplit(parts[train]),
).fit(X[train], y[train])
search.score(X[~train], y[~train])
search.best_estimator_.fit(X, y)
best = {"model": "best", "cv_mse": -search.best_score_}
print(json.dumps({"model": "best", "candidates": [best]}))
"""


def _run(*arguments: Any) -> dict[str, Any]:
    command = [sys.executable, *map(str, arguments)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def _fit_command(path: Path, target: str) -> list[Any]:
    return ["-m", "comoment", "fit", path, "--target", target, "--json"]


def _write_table(path: Path, n_rows: int, n_features: int) -> np.ndarray:
    """Write a CSV of features and y, and return its least-squares slopes."""
    X, y = regression(n_rows, n_features)
    names = [f"x{j}" for j in range(n_features)]
    pl.DataFrame(X, names).with_columns(y=y).write_csv(path, float_precision=5)
    X -= X.mean(axis=0)
    return np.linalg.solve(X.T @ X, X.T @ y)


def _numeric(n_rows: int, n_features: int, tolerance: float, *ratios: float) -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        slopes = _write_table(path, n_rows, n_features)
        yield Race(
            f"comoment fit, {n_rows:,} × {n_features + 1}, {path.stat().st_size / 1e6:.3g} MB",
            lambda: _run(*_fit_command(path, "y")),
            {"pandas + scikit-learn": lambda: _run("-c", _NUMERIC_SCRIPT, path)},
            lambda answer: relative_error(list(answer["coefficients"].values()), slopes),
            tolerance,
            *ratios,
        )


def ames() -> Iterator[Race]:
    """Both use the same folds. The error is how far the choice's RMSE is above the script's."""
    if "COMOMENT_TEST_DATA" not in os.environ:
        print("Set COMOMENT_TEST_DATA to the folder that holds AmesHousing.txt.")
        return
    path = Path(os.environ["COMOMENT_TEST_DATA"], "AmesHousing.txt")

    def rmse(answer: dict[str, Any]) -> float:
        errors = {candidate["model"]: candidate["cv_mse"] for candidate in answer["candidates"]}
        return errors[answer["model"]] ** 0.5

    with tempfile.TemporaryDirectory() as folder:
        np.save(parts := Path(folder, "parts.npy"), RandomSplit(5, 0.2, 0).parts(np.arange(2930)))
        ours = functools.partial(_run, *_fit_command(path, "SalePrice"))
        script = functools.partial(_run, "-c", _AMES_SCRIPT, path, parts)
        to_beat = rmse(script())
        print(f"Cross-validated RMSE: {rmse(ours()):,.0f}, and the script's {to_beat:,.0f}")
        yield Race(
            "comoment fit, Ames housing",
            ours,
            {"pandas + scikit-learn": script},
            lambda answer: max(rmse(answer) / to_beat - 1, 0.0),
            tolerance=1e-9,
            floor=10,
            goal=20,
        )


def memory() -> Iterator[Race]:
    """Not a race: the time and peak private memory (Linux) as the rows grow tenfold."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        _write_table(path, 60_000, 100)
        rows, copies = path.read_bytes().partition(b"\n")[2], 1
        for wanted in (10, 100):
            with path.open("ab") as file:
                file.writelines([rows] * (wanted - copies))
            copies = wanted
            seconds, peak = _watch(_fit_command(path, "y"))
            size = path.stat().st_size / 1e9
            print(f"{size:.1f} GB, 101 columns: {seconds:.1f} s, {peak / 1e6:.0f} MB", flush=True)
    yield from ()


def _watch(arguments: list[Any]) -> tuple[float, int]:
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("RssAnon:")[2]
            peak = max(peak, 1024 * int(status.split()[0]) if status else 0)
            time.sleep(0.01)
    if process.returncode:
        raise RuntimeError("comoment fit failed")
    return time.perf_counter() - start, peak


ROWS = {
    1: lambda: _numeric(1_500_000, 40, 0.01, 6, 10),
    2: lambda: _numeric(400, 10, 0.1, 2, 4),
    "ames": ames,
    "memory": memory,
}

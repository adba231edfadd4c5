"""Each command as a whole process, against the pandas and scikit-learn script for its job."""

import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchmarks.sweep.cases import Case
from benchmarks.sweep.job import Job, kind

_READ = """
import pickle, sys
import pandas as pd
path = sys.argv[1]
X = pd.read_parquet(path) if path.endswith("parquet") else pd.read_csv(path)
"""
_SCRIPTS = {
    "describe": "print(X.describe(), X.cov(), X.corr())",
    "pca": """
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale
print(PCA(min(2, X.shape[1])).fit(scale(X)).components_)
""",
    "fit": """
from sklearn.linear_model import LassoCV, LinearRegression, RidgeCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
y = X.pop("y")
train, test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
models = [make_pipeline(StandardScaler(), one()) for one in (LinearRegression, RidgeCV, LassoCV)]
best = max(models, key=lambda model: model.fit(train, y_train).score(test, y_test))
pickle.dump(best, open(path + ".pickle", "wb"))
""",
    "predict": """
model = pickle.load(open(path + ".pickle", "rb"))
pd.Series(model.predict(X.drop(columns="y")), name="prediction").to_csv(sys.stdout, index=False)
""",
}


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def _run(*arguments: Any) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=True)


def command(name: str, case: Case) -> Job:
    """The two sides choose their models differently, so the answers are not compared."""
    import polars as pl

    frame = pl.DataFrame(case.values, orient="row").with_columns(y=case.y)
    path = Path(_folder().name, "table.parquet" if case.storage == "polars" else "table.csv")
    (frame.write_parquet if case.storage == "polars" else frame.write_csv)(path)
    model = path.with_suffix(".comoment")
    arguments = {
        "describe": [path],
        "pca": [path, "--components", 2],
        "fit": [path, "--target", "y", "--output", model],
        "predict": [model, path],
    }
    ours = {one: partial(_run, "-m", "comoment", one, *arguments[one]) for one in arguments}
    scripts = {one: partial(_run, "-c", _READ + _SCRIPTS[one], path) for one in arguments}
    if name == "predict":
        ours["fit"](), scripts["fit"]()
    return Job(lambda: ours[name], {"sk and pandas": [lambda: scripts[name]]}, lambda *_: 0.0)


for name, columns in {"describe": 1000, "pca": 1e5, "fit": 1e4, "predict": 1e4}.items():
    kind(f"comoment {name}", 3e6, columns=columns)(partial(command, name))

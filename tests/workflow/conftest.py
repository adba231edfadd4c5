import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def messy():
    """Makes a table with gaps, a late gap, common and rare levels, weights, groups and times."""

    def make(n=400, seed=0):
        rng = np.random.default_rng(seed)
        a, b, c = rng.standard_normal((3, n)) + rng.standard_normal(n)
        colour = rng.choice(["red", "green", "blue", "teal"], n, p=[0.3, 0.3, 0.3, 0.1])
        size = rng.choice(["S", "M", "L"], n).astype(object)
        size[rng.choice(n, 4, replace=False)] = ["XS", "XL", "XL", "XXL"]
        y = 3 + a - 2 * b + 2.0 * (colour == "red") - (size == "L") + rng.standard_normal(n)
        frame = pd.DataFrame({"a": 50 + 10 * a, "b": b / 100, "c": c, "colour": colour})
        frame = frame.assign(size=size, noise=rng.standard_normal(n), y=y)
        frame.loc[rng.random(n) < 0.15, "a"] = np.nan
        frame.loc[rng.random(n) < 0.1, "colour"] = None
        frame.loc[: n // 4, "c"] = np.nan
        frame.loc[n - 3, "b"] = np.nan
        return frame

    return make

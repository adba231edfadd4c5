import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of reference tables, whose terms keep them out of the repository."""
    if "COMOMENT_TEST_DATA" not in os.environ:
        pytest.skip("set COMOMENT_TEST_DATA to the folder of reference tables")
    return Path(os.environ["COMOMENT_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def published(data):
    """Published results: `published("iris_pca", "sdev")` gives the values and their precision."""
    entries = json.loads((data / "expected.json").read_text())

    def lookup(entry, name):
        printed = entries[entry]["values"][name]["published"]
        return np.array(printed, dtype=float), np.array([_last_digit(text) for text in printed])

    return lookup


@pytest.fixture(autouse=True)
def small_tables_stay_sparse(monkeypatch):
    """So that quick tests reach the sparse routes, which only large tables would take."""
    monkeypatch.setattr("comoment.sources.inputs.SMALL_SPARSE", 0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def _last_digit(text):
    mantissa, _, exponent = text.lower().partition("e")
    return 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))

"""Files that released versions saved, with what those versions computed. Never rewrite them."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import comoment
from comoment.archive import FORMAT_VERSION

VERSIONS = [Path(__file__).parent / f"version-{n}" for n in range(1, FORMAT_VERSION + 1)]
pytestmark = pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)


@pytest.mark.parametrize(
    "name", ["regression", "regression-shrunk", "pca", "kernel-pca", "autoencoder"]
)
def test_table_model_gives_the_same_outputs(folder, name):
    found = comoment.load(folder / f"{name}.comoment").predict_table(folder / "rows.csv")
    expected = pl.read_csv(folder / f"{name}.csv", schema=found.schema)
    assert_frame_equal(found, expected, rel_tol=1e-10, abs_tol=1e-12)


def test_auto_encoder_and_summary_hold_the_same_numbers(folder):
    rows = pl.read_csv(folder / "rows.csv")
    codes = comoment.load(folder / "array-autoencoder.comoment").transform(rows["c", "a"])
    assert_allclose(codes, pl.read_csv(folder / "array-autoencoder.csv"), rtol=1e-10)
    summary = comoment.load(folder / "summary.comoment")
    assert (summary.names, summary.count, summary.n_targets) == (("a", "c"), 12, 1)
    assert_allclose(summary.covariance(), np.cov(rows["a", "c", "y"].to_numpy().T), rtol=1e-12)

import numpy as np
import pandas as pd
import pytest

from comoment import describe


@pytest.mark.parametrize("block_rows", [None, 17])
def test_statistics_equal_those_of_pandas(messy, block_rows):
    frame = messy().assign(id=[None, *map("r{}".format, range(399))])
    found, numbers = describe(frame, block_rows=block_rows), frame.select_dtypes("number")
    assert list(found.names) == list(numbers)
    expected = numbers.agg(["mean", "std", "min", "max"])
    np.testing.assert_allclose(
        [found.mean, found.sd, found.minimum, found.maximum], expected, 1e-12
    )
    np.testing.assert_allclose(found.correlation, numbers.fillna(numbers.mean()).corr(), atol=1e-12)
    np.testing.assert_allclose(found.covariance.diagonal(), numbers.var(), 1e-12)
    assert {use.name: use.gaps for use in found.account.columns} == frame.isna().sum().to_dict()
    assert found.levels["colour"] == frame.colour.value_counts().to_dict()


def test_a_complete_table_gives_the_textbook_covariance_at_any_offset(rng):
    X = rng.integers(-99, 99, (50, 3)).astype(float)
    np.testing.assert_allclose(describe(X + 1e9).covariance, np.cov(X.T), 1e-12)


def test_pairs_that_share_different_rows_still_give_a_valid_matrix():
    gap = np.nan
    table = {"a": [1, 2, gap, gap, 1, 2], "b": [1, 2, 1, 2, gap, gap], "c": [gap, gap, 1, 2, 2, 1]}
    found = describe(pd.DataFrame(table))
    assert np.linalg.eigvalsh(found.correlation).min() >= -1e-12
    assert np.linalg.eigvalsh(found.covariance).min() >= -1e-12


def test_the_correlation_of_constants_is_undefined_and_says_so():
    table = pd.DataFrame({"a": [0.1] * 7, "b": [0.7] * 7})
    assert [use.role for use in describe(table).account.columns] == ["constant"] * 2
    found = describe(table, features=["a", "b"])
    assert np.isnan(found.correlation).all()
    assert "undefined" in found.notices[-1]


def test_a_table_with_no_numbers_is_described():
    found = describe(pd.DataFrame({"kind": ["a", "b", "a", None], "side": list("lrll")}))
    assert found.to_dict()["columns"][0]["counts"] == {"a": 2, "b": 1}
    assert found.correlation is None

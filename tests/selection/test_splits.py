import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from comoment.selection.splits import RandomSplit, TimeSplit


@settings(max_examples=200)
@given(
    st.integers(1, 3000),
    st.integers(2, 20),
    st.just(0) | st.floats(1e-6, 0.5),
    st.integers(0, 2**70),
)
def test_parts_are_balanced_wherever_the_table_ends(n, folds, test_size, seed):
    split = RandomSplit(folds, test_size, seed)
    parts = split.parts(np.arange(n))
    counts = np.bincount(parts, minlength=folds + 1)
    assert np.ptp(counts[:-1]) <= 1
    assert abs(counts[-1] - n * test_size) <= 1 + test_size
    np.testing.assert_array_equal(split.parts(np.arange(n // 2, n)), parts[n // 2 :])


def test_a_cycle_in_the_rows_is_spread_over_the_parts():
    numbers = np.arange(60_000)
    parts = RandomSplit(5, 0.2, 0).parts(numbers)
    for period in (2, 5, 6, 25):
        table = np.histogram2d(parts, numbers % period, bins=(6, period))[0]
        assert np.abs(table / table.mean(axis=1, keepdims=True) - 1).max() < 0.2


def test_periods_follow_one_another_and_keep_ties_together(rng):
    times = rng.integers(0, 300, 2000).astype(float)
    split = TimeSplit.of(times, 4, 0.25)
    parts = split.parts(times)
    assert all(times[parts == k].max() < times[parts == k + 1].min() for k in range(5))
    assert abs(np.mean(parts == 5) - 0.25) < 0.01
    assert all(max(before) < held for before, held in split.rounds([0, 1, 2, 3, 4]))

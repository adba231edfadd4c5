import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comoment import InputError
from comoment.teaching import LCG, MINSTD, RANDU


def walk(a, c, m, seed):
    seen, value = {}, seed % m
    while value not in seen:
        seen[value] = len(seen)
        value = (a * value + c) % m
    return seen[value], len(seen) - seen[value]


@settings(max_examples=300)
@given(st.integers(0, 500), st.integers(0, 500), st.integers(1, 5000), st.integers(0, 500))
def test_period_and_tail_equal_a_walk(a, c, m, seed):
    generator = LCG(a, c, m, seed)
    assert (generator.tail, generator.period) == walk(a, c, m, seed)
    assert all(generator.full_period_conditions.values()) == (generator.period == m)
    assert generator.at(40) == generator.integers(40)[-1]


def test_famous_generators_have_their_published_values():
    assert MINSTD.integers(10_000)[-1] == 1_043_618_065
    assert MINSTD.period == 2**31 - 2
    assert RANDU.period == 2**29
    assert LCG(6364136223846793005, 1442695040888963407, 2**64).period == 2**64


def test_randu_triples_lie_on_planes():
    x = np.array(RANDU.integers(500))
    assert not ((9 * x[:-2] - 6 * x[1:-1] + x[2:]) % 2**31).any()


def test_period_of_a_modulus_with_two_large_primes_combines_theirs():
    p, q = 1_000_003, 999_983
    assert LCG(3, 1, p * q).period == np.lcm(walk(3, 1, p, 1)[1], walk(3, 1, q, 1)[1])


def test_numpy_integers_do_not_wrap_round():
    a, m = 6364136223846793005, 2**62 + 1
    assert LCG(np.int64(a), np.int64(1), np.int64(m), np.int64(a)).integers(1) == [(a * a + 1) % m]


def test_uniform_numbers_stay_below_one():
    assert LCG(1, 0, 2**64, seed=2**64 - 1).uniform(1)[0] < 1


def test_bad_generators_are_refused_by_name():
    with pytest.raises(InputError, match="m must be a whole number"):
        LCG(5, 1, 0)
    with pytest.raises(InputError, match="too large"):
        _ = LCG(5, 1, 2**127 - 1).period

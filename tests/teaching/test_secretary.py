from itertools import permutations

import numpy as np
import pytest

from comoment import InputError
from comoment.teaching import hire, secretary, simulate_secretary


def play(ranks, cutoff):
    bar = min(ranks[:cutoff], default=np.inf)
    return next((i for i in range(cutoff, len(ranks)) if ranks[i] < bar), len(ranks) - 1)


def test_best_cutoff_of_twenty_is_seven():
    assert secretary(20).best_cutoff == 7
    assert secretary(20).best_probability == pytest.approx(0.3842, abs=5e-5)
    assert secretary(10**6).best_probability == pytest.approx(1 / np.e, abs=1e-6)


@pytest.mark.parametrize("n", [1, 2, 3, 6])
def test_exact_curves_equal_playing_every_order(n):
    orders = list(permutations(range(1, n + 1)))
    assert all(hire(order, k) == play(order, k) for order in orders for k in range(n))
    ranks = np.array([[order[play(order, k)] for k in range(n)] for order in orders])
    np.testing.assert_allclose(secretary(n).probability, (ranks == 1).mean(axis=0))
    np.testing.assert_allclose(secretary(n).expected_rank, ranks.mean(axis=0))


def test_simulation_agrees_with_the_exact_curves():
    simulated, exact = simulate_secretary(20, 40_000), secretary(20)
    np.testing.assert_allclose(simulated.probability, exact.probability, atol=0.01)
    np.testing.assert_allclose(simulated.expected_rank, exact.expected_rank, atol=0.12)


def test_a_cutoff_that_rejects_everyone_is_refused():
    with pytest.raises(InputError, match="rejects all 3"):
        hire([2, 1, 3], 3)

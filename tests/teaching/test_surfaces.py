import numpy as np
import pytest

from comoment.optimize import check_gradient, minimize
from comoment.teaching import SURFACES, regression_surface

X = np.linspace(-1, 3, 30)
Y = 2 * X - 1 + np.sin(9 * X)
ALL = {**SURFACES, "regression": regression_surface(X, Y)}


@pytest.mark.parametrize("surface", ALL.values(), ids=ALL)
def test_loss_gradient_hessian_and_grid_agree(surface):
    assert check_gradient(surface.loss, surface.gradient, surface.start) < 1e-8
    centre = np.array(surface.minimum or (0.0, 0.0))
    np.testing.assert_allclose(surface.gradient(centre), 0, atol=1e-12)
    bend = surface.gradient(centre + 1e-7 * np.eye(2)) / 1e-7
    np.testing.assert_allclose(bend, surface.hessian, rtol=1e-5)
    across, up, losses = surface.grid(5)
    assert losses[1, 3] == pytest.approx(surface.loss([across[3], up[1]]))


def test_regression_surface_is_the_mean_squared_error():
    surface, point = ALL["regression"], np.array([0.5, 2.0])
    assert surface.loss(point) == pytest.approx(np.mean((0.5 * X + 2 - Y) ** 2))
    np.testing.assert_allclose(surface.minimum, np.polyfit(X, Y, 1))
    sampled = surface.sampled_gradient(5, 0)
    mean = np.mean([sampled(point) for _ in range(4000)], axis=0)
    np.testing.assert_allclose(mean, surface.gradient(point), atol=0.15)


def test_three_rates_are_too_small_good_and_too_large_on_the_quadratic():
    bowl = SURFACES["quadratic"]
    runs = [
        minimize(bowl.loss, bowl.gradient, bowl.start, learning_rate=rate, max_steps=100)
        for rate in (0.01, 0.1, 0.5)
    ]
    assert [run.status for run in runs] == ["converging", "converged", "diverging"]

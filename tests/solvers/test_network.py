import numpy as np
import pytest
from numpy.testing import assert_allclose

from comoment.kernels import network as kernel
from comoment.optimize import check_gradient
from comoment.solvers.descent.network import ACTIVATIONS
from comoment.solvers.descent.recipe import Recipe


@pytest.mark.parametrize("activation", [*ACTIVATIONS, ("tanh", "elu")])
@pytest.mark.parametrize("code", ["linear", "sigmoid"])
def test_back_propagation_passes_the_gradient_check(activation, code, rng):
    recipe = Recipe(hidden_layer_sizes=(6, 4), activation=activation, code_activation=code)
    shape, X, weights = recipe.architecture(5), rng.normal(size=(9, 5)), rng.random(5)

    def loss(flat):
        return np.sum(weights * (shape.forward(shape.layers(flat), X)[-1] - X) ** 2)

    def gradient(flat):
        slopes = np.empty_like(flat)
        value = shape.backpropagate(shape.layers(flat), X, shape.layers(slopes), weights)
        assert value == pytest.approx(loss(flat))
        return slopes

    assert check_gradient(loss, gradient, rng.normal(0, 0.5, shape.n_parameters)) < 1e-7


@pytest.mark.parametrize("activation", [*ACTIVATIONS, ("tanh", "elu")])
@pytest.mark.parametrize(("d", "spread"), [(1, 1e-3), (5, 1), (37, 30)])
def test_compiled_back_propagation_gives_the_float64_gradient(activation, d, spread, rng):
    shape = Recipe(hidden_layer_sizes=(19, 4), activation=activation).architecture(d)
    drawn = rng.normal(0, spread, (30, d)), rng.random(d), rng.normal(0, 0.3, shape.n_parameters)
    X, weights, theta = (values.astype(np.float32) for values in drawn)
    network = kernel.Network.of(shape.widths, shape.activations, weights, 16)
    found, exact, layers = np.empty_like(theta), np.empty(len(theta)), shape.layers(drawn[2])
    for chosen in (rng.permutation(30)[:count] for count in (16, 1, 7)):
        loss = shape.backpropagate(layers, drawn[0][chosen], shape.layers(exact), drawn[1])
        assert kernel.backpropagate(X, chosen, theta, found, network) == pytest.approx(loss, 1e-5)
        assert_allclose(found, exact, atol=1e-5 * np.abs(exact).max())

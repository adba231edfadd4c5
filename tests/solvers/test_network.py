import numpy as np
import pytest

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

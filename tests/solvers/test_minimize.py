import math

import numpy as np
import pytest
import torch
from torch.optim import lr_scheduler

from comoment import InputError, optimize
from comoment.optimize import check_gradient, learning_rates, minimize
from comoment.teaching import SURFACES, quadratic_surface

ROSENBROCK, VALLEY = SURFACES["rosenbrock"], SURFACES["valley"]


def descend(surface, **options):
    return minimize(surface.loss, surface.gradient, surface.start, **options)


def torch_path(kind, options, scheduler=None):
    point = torch.tensor(ROSENBROCK.start, dtype=torch.float64, requires_grad=True)
    optimizer = kind([point], lr=5e-4, **options)
    schedule, points = scheduler and scheduler(optimizer), [point.tolist()]
    for _ in range(60):
        optimizer.zero_grad()
        ((1 - point[0]) ** 2 + 100 * (point[1] - point[0] ** 2) ** 2).backward()
        optimizer.step()
        if schedule:
            schedule.step()
        points.append(point.tolist())
    return points


@pytest.mark.parametrize(
    ("ours", "kind", "options"),
    [
        ("plain", torch.optim.SGD, {}),
        ("momentum", torch.optim.SGD, {"momentum": 0.9}),
        (optimize.Nesterov(0.8), torch.optim.SGD, {"momentum": 0.8, "nesterov": True}),
        ("rmsprop", torch.optim.RMSprop, {}),
        (optimize.RMSprop(0.9, 0.1), torch.optim.RMSprop, {"alpha": 0.9, "eps": 0.1}),
        ("adam", torch.optim.Adam, {}),
        (optimize.Adam(0.5, 0.9, 0.1), torch.optim.Adam, {"betas": (0.5, 0.9), "eps": 0.1}),
    ],
)
def test_optimizers_take_pytorchs_steps(ours, kind, options):
    path = descend(ROSENBROCK, optimizer=ours, learning_rate=5e-4, max_steps=60)
    np.testing.assert_allclose(path.points, torch_path(kind, options), rtol=1e-12)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (optimize.Step(7, 0.3), lambda base: lr_scheduler.StepLR(base, 7, 0.3)),
        (optimize.Exponential(0.9), lambda base: lr_scheduler.ExponentialLR(base, 0.9)),
        (
            optimize.InverseTime(2),
            lambda base: lr_scheduler.LambdaLR(base, lambda t: 1 / (1 + 2 * t)),
        ),
        ("cosine", lambda base: lr_scheduler.CosineAnnealingLR(base, 60)),
    ],
)
def test_schedules_give_pytorchs_rates(ours, theirs):
    path = descend(ROSENBROCK, schedule=ours, learning_rate=5e-4, max_steps=60)
    np.testing.assert_allclose(path.points, torch_path(torch.optim.SGD, {}, theirs), rtol=1e-12)


@pytest.mark.parametrize(
    ("surface", "options", "status"),
    [
        (VALLEY, {"learning_rate": 0.05, "max_steps": 2000}, "converged"),
        (VALLEY, {"learning_rate": 0.05}, "converging"),
        (VALLEY, {"learning_rate": 0.105}, "oscillating"),
        (VALLEY, {"learning_rate": 1 / 9}, "oscillating"),
        (VALLEY, {"learning_rate": 0.1112}, "diverging"),
        (VALLEY, {"learning_rate": 0.2, "max_steps": 1}, "diverging"),
        (VALLEY, {"learning_rate": 1.0, "max_steps": 5000}, "diverging"),
        (VALLEY, {"learning_rate": 0.02, "optimizer": optimize.Momentum(0.98)}, "oscillating"),
        (quadratic_surface(1, 1), {"learning_rate": 0.95}, "oscillating"),
        (SURFACES["saddle"], {}, "diverging"),
        (ROSENBROCK, {"learning_rate": 0.001}, "converging"),
        (ROSENBROCK, {"learning_rate": 0.1}, "diverging"),
    ],
)
def test_status_names_what_the_path_does(surface, options, status):
    path = descend(surface, **{"max_steps": 60, **options})
    assert path.status == status
    assert np.isfinite(path.losses).all()
    np.testing.assert_allclose(path.gradients, surface.gradient(path.points))


def test_a_zigzag_that_still_descends_is_oscillating():
    path = descend(VALLEY, learning_rate=0.108, max_steps=200)
    assert (np.diff(path.losses) < 0).all()
    assert path.until(30).status == path.status == "oscillating"


@pytest.mark.parametrize("optimizer", [optimize.Plain(), optimize.Momentum(), optimize.Nesterov()])
def test_the_stable_range_is_sharp(optimizer):
    limit = learning_rates(VALLEY.hessian).limit * optimizer.stability / 2
    below, above = (
        descend(VALLEY, optimizer=optimizer, learning_rate=share * limit, max_steps=3000)
        for share in (0.99, 1.01)
    )
    assert (below.status, above.status) == ("converged", "diverging")


def test_the_best_rate_takes_fewest_steps():
    best = learning_rates(VALLEY.hessian).best
    steps = [descend(VALLEY, learning_rate=share * best).n_steps for share in (0.8, 1, 1.01)]
    assert np.argmin(steps) == 1
    with pytest.raises(InputError, match="no minimum"):
        learning_rates(SURFACES["saddle"].hessian)


def test_overflow_in_a_users_function_ends_the_path():
    path = minimize(lambda x: math.cosh(x[0]), lambda x: math.sinh(x[0]), 3.0, learning_rate=5)
    assert path.status == "diverging"


def test_gradient_check_tells_right_from_wrong():
    assert check_gradient(ROSENBROCK.loss, ROSENBROCK.gradient, [0.3, -2]) < 1e-8
    assert check_gradient(ROSENBROCK.loss, ROSENBROCK.gradient, ROSENBROCK.minimum) < 1e-6
    assert check_gradient(ROSENBROCK.loss, lambda x: 1.01 * ROSENBROCK.gradient(x), [0, 1]) > 1e-3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"optimizer": "adagrad"}, "optimizer must be one of"),
        ({"schedule": lambda time: -1}, "schedule's value"),
        ({"learning_rate": math.nan}, "learning_rate"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        descend(VALLEY, **options)

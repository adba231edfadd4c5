"""Rows 14 to 16: stochastic descent, the textbook loop, and the auto-encoder."""

import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import comoment
from benchmarks.problems import regression, relative_error
from benchmarks.race import Race
from comoment.shapes import Matrix, Vector

_HIDDEN, _CODE, _BATCH, _EPOCHS, _RATE = 128, 32, 128, 10, 0.003


def stochastic() -> Iterator[Race]:
    """The error is the training error's excess over least squares. The peer's rate is tuned."""
    from sklearn.linear_model import SGDRegressor

    X, y = regression(500_000, 50)
    design = np.column_stack([X, np.ones(len(X))])
    least = np.mean((design @ np.linalg.solve(design.T @ design, design.T @ y) - y) ** 2)
    fixed = {"max_iter": 3, "tol": None, "random_state": 0}
    yield Race(
        "SGD, 500k × 50, 3 epochs",
        lambda: comoment.GradientDescentRegressor("stochastic", **fixed).fit(X, y),
        {"sk SGDRegressor": lambda: SGDRegressor(penalty=None, eta0=0.002, **fixed).fit(X, y)},
        error=lambda model: np.mean((model.predict(X) - y) ** 2) / least - 1,
        tolerance=0.01,
        floor=2,
        goal=4,
    )


def textbook() -> Iterator[Race]:
    X, y = regression(100_000, 100)
    rate, n_steps = 0.002, 1000

    def loop() -> tuple[Vector, Vector]:
        theta, losses = np.zeros(X.shape[1]), np.empty(n_steps)
        for step in range(n_steps):
            error = X @ theta - y
            losses[step] = error @ error / len(y)
            theta -= rate * 2 / len(y) * (X.T @ error)
        return theta, losses

    theta, losses = loop()
    yield Race(
        "batch descent, 100k × 100, 1000 steps",
        lambda: comoment.gradient_descent(X, y, rate, n_steps),
        {"NumPy loop": loop},
        error=lambda run: max(relative_error(run[0], theta), np.abs(run[1] / losses - 1).max()),
        tolerance=1e-10,
        floor=50,
        goal=300,
    )


def autoencoder() -> Iterator[Race]:
    """All use Adam in float32 on layers of one size. The target is PyTorch's final error.

    We take the fewest epochs that reach it. A peer may end 5% above it.
    """
    from sklearn.neural_network import MLPRegressor

    if "COMOMENT_TEST_DATA" not in os.environ:
        raise SystemExit("set COMOMENT_TEST_DATA to the folder that holds mnist_5k.npz")
    images = np.load(Path(os.environ["COMOMENT_TEST_DATA"]) / "mnist_5k.npz")["images"]
    X = images.reshape(len(images), -1) / 255

    def ours(n_epochs: int) -> Callable[[], Matrix]:
        model = comoment.AutoEncoder(
            _CODE,
            hidden_layer_sizes=_HIDDEN,
            activation="relu",
            learning_rate=_RATE,
            batch_size=_BATCH,
            max_iter=n_epochs,
        ).fit(X)
        return lambda: model.inverse_transform(model.transform(X))

    def sklearn() -> Callable[[], Matrix]:
        centred = (X - X.mean(axis=0)).astype(np.float32)
        model = MLPRegressor(
            hidden_layer_sizes=(_HIDDEN, _CODE, _HIDDEN),
            alpha=0,
            batch_size=_BATCH,
            learning_rate_init=_RATE,
            max_iter=_EPOCHS,
            random_state=0,
        ).fit(centred, centred)
        return lambda: model.predict(centred) + X.mean(axis=0)

    def squared_error(rebuild: Callable[[], Matrix]) -> float:
        return float(np.mean((rebuild() - X) ** 2))

    target = squared_error(_torch_autoencoder(X))
    n_epochs = next(n for n in range(1, 10 * _EPOCHS) if squared_error(ours(n)) <= target)
    yield Race(
        "auto-encoder, 5,000 digits",
        lambda: ours(n_epochs),
        {"PyTorch, fused Adam": lambda: _torch_autoencoder(X), "sk MLPRegressor": sklearn},
        error=lambda rebuild: squared_error(rebuild) / target - 1,
        tolerance=0.05,
        floor=1.2,
        goal=2,
    )


def _torch_autoencoder(X: Matrix) -> Callable[[], Any]:
    import torch
    from torch import nn

    torch.manual_seed(0)
    mean, scale = X.mean(axis=0), X.var(axis=0).mean() ** 0.5
    rows = torch.from_numpy(((X - mean) / scale).astype(np.float32))
    network = nn.Sequential(
        *(nn.Linear(X.shape[1], _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _CODE)),
        *(nn.Linear(_CODE, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, X.shape[1])),
    )
    optimizer = torch.optim.Adam(network.parameters(), _RATE, (0.9, 0.99), fused=True)
    n_steps = _EPOCHS * math.ceil(len(X) / _BATCH)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, n_steps)
    for _ in range(_EPOCHS):
        for chosen in torch.randperm(len(rows)).split(_BATCH):
            batch = rows[chosen]
            optimizer.zero_grad()
            nn.functional.mse_loss(network(batch), batch).backward()
            optimizer.step()
            schedule.step()
    return lambda: network(rows).detach().numpy() * scale + mean


ROWS = {14: stochastic, 15: textbook, 16: autoencoder}

"""Making and turning clouds of points."""

import numpy as np

from comoment.shapes import Matrix


def rotation(degrees: float, dimensions: int = 2) -> Matrix:
    """Turns rows anticlockwise in the plane of their first two columns."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.eye(dimensions)
    turn[:2, :2] = [[cos, sin], [-sin, cos]]
    return turn


def correlated(count: int, correlation: float, seed: int) -> Matrix:
    """Gaussian points whose columns have exactly mean 0, SD 1 and this correlation."""
    noise = np.random.default_rng(seed).standard_normal((count, 2))
    basis, triangle = np.linalg.qr(noise - noise.mean(axis=0))
    white = basis * np.sign(triangle.diagonal()) * np.sqrt(count - 1)
    return white @ np.array([[1, correlation], [0, np.sqrt(1 - correlation**2)]])

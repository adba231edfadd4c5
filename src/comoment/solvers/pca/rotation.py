"""Varimax: turn the loadings so that each column has a few large entries and many near zero."""

import numpy as np

from comoment.linalg.bases import leading_signs
from comoment.shapes import Matrix

_SETTLED_ANGLE = 1e-10
_MOST_SWEEPS = 1000


def varimax_rotation(loadings: Matrix, *, normalize: bool = True) -> Matrix:
    """The orthogonal R that maximises the variance of the squares in each column of loadings @ R.

    `normalize` gives every row an equal say, as Kaiser proposed. Columns come largest first.
    """
    k = loadings.shape[1]
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    varying = lengths[:, 0] > 1e-150
    rows = loadings[varying] / (lengths[varying] if normalize else lengths.max())
    d = len(rows)
    # The rotation rides along behind the loadings, and takes the same turns.
    turned = np.hstack([rows.T, np.eye(k)])
    for _ in range(_MOST_SWEEPS):
        if max((_turn(turned, d, round_) for round_ in range(k)), default=0) < _SETTLED_ANGLE:
            break
    rotation = turned[:, d:].T
    rotated = loadings @ rotation
    order = np.argsort(-np.square(rotated).sum(axis=0), kind="stable")
    return (rotation * leading_signs(rotated))[:, order]


def _turn(turned: Matrix, d: int, round_: int) -> float:
    """Turn disjoint pairs of components, each by its best angle. k rounds meet every pair once."""
    first = np.arange(len(turned))
    second = (round_ - first) % len(turned)
    first, second = first[first < second], second[first < second]
    points = turned[first] + 1j * turned[second]
    squares = points[:, :d] ** 2
    pull = (squares**2).sum(axis=1) - squares.sum(axis=1) ** 2 / d
    angles = np.where(np.abs(pull) > 1e-14, np.angle(pull) / 4, 0.0)
    points *= np.exp(-1j * angles)[:, None]
    turned[first], turned[second] = points.real, points.imag
    return float(np.abs(angles).max(initial=0.0))

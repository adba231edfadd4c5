"""Rows seen along a direction, and the variance that the direction captures."""

from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.shapes import Matrix, Vector
from comoment.sources.arrays import as_rows, as_targets
from comoment.sources.rows import ArrayRows
from comoment.summary.affine import project_rows
from comoment.summary.comoments import Summary
from comoment.summary.kernel_input import sampled_origin
from comoment.summary.moments import column_moments


def project(X: Any, u: Any, *, center: bool = False) -> Vector | Matrix:
    """Each row's coordinate along u, scaled to unit length. A matrix u has a direction per row.

    With `center`, coordinates are measured from the mean, as PCA's scores are.
    """
    rows = as_rows(X)
    coordinates = _coordinates(rows, u, center)
    return coordinates[:, 0] if np.ndim(u) == 1 else coordinates


def projected_variance(
    X: Any, u: Any, *, ddof: int = 1, sample_weight: Any = None
) -> float | Vector:
    """uᵀΣu, for u scaled to unit length: the variance of `project(X, u)`. X may be a Summary."""
    if isinstance(X, Summary):
        if sample_weight is not None:
            raise InputError("a Summary already holds its sample_weight: pass it alone.")
        d = X.n_features
        units = _units(u, d)
        variances = np.einsum("ij,ij->j", X.covariance(ddof)[:d, :d] @ units, units).clip(0)
    else:
        rows = as_rows(X, None, sample_weight)
        if len(rows.gathered()) <= ddof:
            raise InputError(f"a variance needs over {ddof} row(s), but got {len(rows)}.")
        along = ArrayRows(_coordinates(rows, u, center=True), rows.y, rows.weights)
        variances = column_moments(along).variance(ddof)
    return float(variances[0]) if np.ndim(u) == 1 else variances


def _coordinates(rows: ArrayRows, u: Any, center: bool) -> Matrix:
    units = _units(u, rows.n_features)
    if not center or rows.sparse:
        return project_rows(rows.X, units, column_moments(rows).mean if center else None)
    # The mean of the coordinates is the coordinate of the mean, and costs no second read of X.
    coordinates = project_rows(rows.X, units, sampled_origin(rows.X))
    coordinates -= coordinates.mean(axis=0)
    return coordinates


def _units(u: Any, n_features: int) -> Matrix:
    if np.ndim(u) not in (1, 2) or np.shape(u)[-1] != n_features:
        raise InputError(f"u has shape {np.shape(u)}, but a direction has {n_features} entries.")
    directions = as_targets(np.transpose(u), n_features)
    largest = np.abs(directions).max(axis=0)
    if not (np.isfinite(largest) & (largest > 0)).all():
        raise InputError("u must be finite and not zero, or it has no direction.")
    directions = directions / largest
    return directions / np.linalg.norm(directions, axis=0)
